"""Weighted means and votes of the first k neighbours, for many k in one pass over each query's list."""

from riata._core._workspace cimport Workspace
from riata._core.vector cimport fill, larger
from riata.neighbors._kernels cimport kernel_weights

ctypedef fused prediction:
    double
    Py_ssize_t

cdef enum:
    # Each vote waits on the one before, so this many queries are counted side by side.
    ABREAST = 8


def weigh_by_kernel(int kernel, const double[:, :] distance, double[:, ::1] out):
    """Each row of `distance` is contiguous, as are those of `index` and `weight` below."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(out.shape[0]):
            kernel_weights(kernel, &distance[i, 0], out.shape[1], 0, &out[i, 0])


def weigh_by_distance(const double[:, :] distance, double[:, ::1] out):
    """Inverse distances relative to the nearest. Rows at no distance take all the weight."""
    cdef Py_ssize_t i, j
    cdef const double* row
    cdef double* weight
    cdef double nearest
    with nogil:
        for i in range(out.shape[0]):
            row, weight, nearest = &distance[i, 0], &out[i, 0], distance[i, 0]
            for j in range(out.shape[1]):
                weight[j] = nearest / row[j] if row[j] > 0 else 1


def running_means(
    const Py_ssize_t[:, :] index, const double[:, ::1] weight, const double[:, ::1] y,
    const Py_ssize_t[::1] counts, double[:, :, ::1] out,
):
    """out[query, c, target] is the mean over the first counts[c] neighbours. The counts fall."""
    cdef Py_ssize_t i, j, c, target
    cdef const Py_ssize_t* rows
    cdef double anchor, total, mass, share
    cdef bint weighted = weight is not None
    with nogil:
        for i in range(out.shape[0]):
            rows = &index[i, 0]
            for target in range(y.shape[1]):
                anchor, total, mass, j = y[rows[0], target], 0, 0, 0
                for c in range(counts.shape[0] - 1, -1, -1):
                    while j < counts[c]:
                        share = weight[i, j] if weighted else 1
                        total += share * (y[rows[j], target] - anchor)
                        mass += share
                        j += 1
                    out[i, c, target] = anchor + total / mass


def running_votes(
    const Py_ssize_t[:, :] index, const double[:, ::1] weight, const Py_ssize_t[::1] codes,
    Py_ssize_t n_classes, const Py_ssize_t[::1] counts, Py_ssize_t[:, ::1] winners, double[:, :, ::1] shares,
):
    """The winning class, the lowest on a tie, for each of the falling `counts`; and the shares, if wanted."""
    cdef Workspace scratch = Workspace()
    cdef double* votes = scratch.doubles(ABREAST * n_classes)
    cdef double mass[ABREAST]
    cdef double most[ABREAST]
    cdef Py_ssize_t best[ABREAST]
    cdef Py_ssize_t lane, j, c, code, size, first = 0
    cdef double share, tally
    cdef bint weighted = weight is not None, detailed = shares is not None
    with nogil:
        while first < winners.shape[0]:
            size, j = min(<Py_ssize_t>ABREAST, winners.shape[0] - first), 0
            fill(votes, 0, size * n_classes)
            for lane in range(ABREAST):
                mass[lane], most[lane], best[lane] = 0, 0, 0
            for c in range(counts.shape[0] - 1, -1, -1):
                while j < counts[c]:
                    for lane in range(size):
                        code = codes[index[first + lane, j]]
                        share = weight[first + lane, j] if weighted else 1
                        tally = votes[code * size + lane] + share
                        votes[code * size + lane] = tally
                        mass[lane] += share
                        best[lane] ^= (code ^ best[lane]) & -<Py_ssize_t>(
                            (tally > most[lane]) | ((tally >= most[lane]) & (code < best[lane]))
                        )
                        most[lane] = larger(tally, most[lane])
                    j += 1
                for lane in range(size):
                    winners[first + lane, c] = best[lane]
                for lane in range(size if detailed else 0):
                    for code in range(n_classes):
                        shares[first + lane, c, code] = votes[code * size + lane] / mass[lane]
            first += ABREAST


def pool_losses(
    const prediction[:, :, ::1] predicted, const prediction[:, ::1] y, const double[::1] share, double unit,
    const Py_ssize_t[::1] runs, double[:, ::1] sums, double[::1] squares,
):
    """Add share·loss to each row's run of `sums`, and share·(loss/unit)² to `squares`.

    The loss is the mean squared error of numbers, and the error rate of class codes.
    """
    cdef Py_ssize_t i, c, target, n_values = predicted.shape[1], n_targets = y.shape[1]
    cdef Workspace scratch = Workspace()
    cdef double* losses = scratch.doubles(n_values)
    cdef const prediction* row
    cdef double* total
    cdef double gap, part, truth, gain = 1 / unit, each = 1.0 / n_targets
    with nogil:
        for i in range(predicted.shape[0]):
            row, total, part = &predicted[i, 0, 0], &sums[runs[i], 0], share[i]
            fill(losses, 0, n_values)
            for target in range(n_targets):
                truth = y[i, target]
                for c in range(n_values):
                    gap = row[c * n_targets + target] - truth
                    losses[c] += each * (gap * gap if prediction is double else gap != 0)
            for c in range(n_values):
                total[c] += part * losses[c]
                squares[c] += part * (gain * losses[c]) * (gain * losses[c])
