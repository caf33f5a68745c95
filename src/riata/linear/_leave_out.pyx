"""Ridge's leave-one-out errors at every penalty, a few rows at a time so that they stay in cache.

The error of a row that is left out is its residual over one less its leverage. Both are taken as their
value for least squares plus what the penalty gives back, so neither cancels when the fit interpolates.
"""

from libc.math cimport NAN

from riata._core._workspace cimport Workspace
from riata._core.blas cimport combinations
from riata._core.vector cimport fill, total

from numpy import empty, zeros

# The errors of a tile of rows should stay in the first-level cache.
cdef Py_ssize_t TILE = 2048
# A tile has as many rows as there are directions, within these limits, so that its products pay their way.
cdef Py_ssize_t FEWEST_ROWS = 16, ROWS_FOR_BLAS = 256


cdef class LeftOutErrors:
    """The first `n_free` directions are unpenalised, and the intercept's leverage is `level`·weight.

    A leverage within `noise` of one counts as one, as all do if the fit leaves no `spare_rows`. `generalised`
    gives every row the mean leverage. Losses are those of the targets over `unit`.
    """

    cdef const double[:, ::1] targets
    cdef const double[::1] weight
    # For each direction: its projections, the share that each penalty returns, and the products of the two.
    cdef double* projections
    cdef double* returned
    cdef double* given_back
    cdef double* mean_slack
    cdef Workspace memory
    cdef Py_ssize_t rank, n_free, n_targets, n_alphas, n_outputs
    cdef double unit, level, noise
    cdef bint saturated, generalised, all_slack

    def __init__(
        self, targets, weight, const double[:, :] projections, const double[::1] eigenvalues,
        const double[::1] alphas, *, double unit, double level, double noise, Py_ssize_t spare_rows,
        bint generalised, bint per_target,
    ):
        cdef Py_ssize_t j, t, a, rank = projections.shape[0], n_targets = projections.shape[1]
        cdef Py_ssize_t count = alphas.shape[0]
        cdef double* returned
        self.targets, self.weight, self.unit, self.level, self.noise = targets, weight, unit, level, noise
        self.rank, self.n_free = rank, rank - len(eigenvalues)
        self.n_targets, self.n_alphas = n_targets, count
        self.saturated, self.generalised = spare_rows == 0, generalised
        self.n_outputs, self.memory = n_targets if per_target else 1, Workspace()
        self.projections = self.memory.doubles(rank * n_targets)
        self.returned, self.mean_slack = self.memory.doubles(rank * count), self.memory.doubles(count)
        self.given_back = self.memory.doubles(rank * n_targets * count)
        fill(self.returned, 0, self.n_free * count)
        fill(self.mean_slack, spare_rows, count)
        for j in range(rank):
            returned = self.returned + j * count
            if j >= self.n_free:
                for a in range(count):
                    returned[a] = alphas[a] / (eigenvalues[j - self.n_free] + alphas[a])
                    self.mean_slack[a] += returned[a]
            for t in range(n_targets):
                self.projections[j * n_targets + t] = projections[j, t] / unit
                for a in range(count):
                    self.given_back[(j * n_targets + t) * count + a] = projections[j, t] / unit * returned[a]
        self.all_slack = True
        for a in range(count):
            self.mean_slack[a] /= len(self.weight)
            self.all_slack &= self.mean_slack[a] != 0

    def over(
        self, const double[:, ::1] scores, Py_ssize_t top, double[:, ::1] losses, double[:, :, ::1] errors
    ):
        """Leave out the rows from `top` on, whose coordinates along the directions are `scores`.

        A row's losses are its squared errors, or with one output their mean. They and the errors are written
        to all rows' `losses` and `errors`, unless those are None. Returns each row's weight, which is zero if
        the others cannot predict it, and the weighted sums of the losses and of their squares.
        """
        cdef Py_ssize_t i, first, height, rank = self.rank, count = self.n_alphas, n_targets = self.n_targets
        cdef Py_ssize_t n = scores.shape[0], width = n_targets * count, n_losses = self.n_outputs * count
        cdef Py_ssize_t tall = min(max(TILE // width, min(max(rank, FEWEST_ROWS), ROWS_FOR_BLAS)), n)
        assert scores.shape[1] == rank and top + n <= self.weight.shape[0]
        weights, sums = empty(n), zeros((2, n_losses))
        cdef double[::1] counted = weights
        cdef double[:, ::1] totals = sums
        cdef Workspace workspace = Workspace()
        cdef double* squares = workspace.doubles(tall * rank)
        cdef double* fitted = workspace.doubles(tall * n_targets)
        cdef double* error = workspace.doubles(tall * width)
        cdef double* slack = workspace.doubles(tall * count)
        cdef double* loss = workspace.doubles(n_losses)
        cdef const double* tile = NULL
        with nogil:
            for first from 0 <= first < n by tall:
                height = min(tall, n - first)
                if rank:
                    tile = &scores[first, 0]
                for i in range(height * rank):
                    squares[i] = tile[i] * tile[i]
                combinations(n_targets, height, rank, self.projections, n_targets, tile, fitted, n_targets)
                combinations(width, height, rank, self.given_back, width, tile, error, width)
                combinations(count, height, rank, self.returned, count, squares, slack, count)
                for i in range(height):
                    if losses is not None:
                        loss = &losses[top + first + i, 0]
                    counted[first + i] = self.finish_row(
                        top + first + i, squares + i * rank, fitted + i * n_targets,
                        error + i * width, slack + i * count, loss,
                    )
                    if counted[first + i]:
                        add_powers(counted[first + i], loss, n_losses, &totals[0, 0], &totals[1, 0])
                    if errors is not None:
                        rescale(
                            error + i * width, self.unit if counted[first + i] else NAN, width,
                            &errors[top + first + i, 0, 0],
                        )
                workspace.tick(height * width * (2 + rank / 8.0))
        return weights, sums

    cdef double finish_row(
        self, Py_ssize_t row, const double* squares, const double* fitted, double* error, double* slack,
        double* loss,
    ) noexcept nogil:
        """Turn what the penalties give back of the residuals and of the leverage into errors and losses."""
        cdef Py_ssize_t t, a, count = self.n_alphas
        cdef double weight = self.weight[row], leverage = weight * (total(squares, self.rank) + self.level)
        cdef bint exact = self.saturated or leverage > 1 - self.noise
        cdef double residual, spare = 0 if exact else 1 - leverage
        cdef double share = <double>self.n_outputs / self.n_targets
        cdef double* own
        if self.generalised:
            if not self.all_slack:
                return 0
            for a in range(count):
                slack[a] = 1 / self.mean_slack[a]
        else:
            # A row that an unpenalised column fits on its own has no prediction once it is left out.
            if exact and not weight * (total(squares, self.n_free) + self.level) < 1 - self.noise:
                return 0
            for a in range(count):
                slack[a] = 1 / (spare + weight * slack[a])
        fill(loss, 0, self.n_outputs * count)
        for t in range(self.n_targets):
            residual = 0 if exact else self.targets[row, t] / self.unit - fitted[t]
            own = loss + (t * count if self.n_outputs > 1 else 0)
            for a in range(count):
                error[a] = (error[a] + residual) * slack[a]
                own[a] += share * error[a] * error[a]
            error += count
        return weight


cdef inline void add_powers(
    double weight, const double* x, Py_ssize_t n, double* first, double* second
) noexcept nogil:
    cdef Py_ssize_t a
    for a in range(n):
        first[a] += weight * x[a]
        second[a] += weight * x[a] * x[a]


cdef inline void rescale(const double* x, double scale, Py_ssize_t n, double* out) noexcept nogil:
    cdef Py_ssize_t a
    for a in range(n):
        out[a] = scale * x[a]
