"""Weighted means and votes of the first k neighbours, for many k in one pass over each query's list."""

from riata._core._workspace cimport Workspace
from riata._core.vector cimport fill
from riata.neighbors._kernels cimport kernel_weights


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
    const Py_ssize_t[:, :] index, const double[:, ::1] weight, const Py_ssize_t[:] codes,
    Py_ssize_t n_classes, const Py_ssize_t[::1] counts, Py_ssize_t[:, :] winners, double[:, :, ::1] shares,
):
    """The winning class, the lowest on a tie, for each of the falling `counts`; and the shares, if wanted."""
    cdef Workspace scratch = Workspace()
    cdef double* votes = scratch.doubles(n_classes)
    cdef Py_ssize_t i, j, c, code, best
    cdef const Py_ssize_t* rows
    cdef double mass, share, most, tally
    cdef bint weighted = weight is not None, detailed = shares is not None
    with nogil:
        fill(votes, 0, n_classes)
        for i in range(winners.shape[0]):
            rows, mass, most, best, j = &index[i, 0], 0, 0, 0, 0
            for c in range(counts.shape[0] - 1, -1, -1):
                while j < counts[c]:
                    code, share = codes[rows[j]], weight[i, j] if weighted else 1
                    tally = votes[code] + share
                    votes[code] = tally
                    mass += share
                    best += (code - best) * ((tally > most) | ((tally == most) & (code < best)))
                    most = tally if tally > most else most
                    j += 1
                winners[i, c] = best
                if detailed:
                    for code in range(n_classes):
                        shares[i, c, code] = votes[code] / mass
            if n_classes <= 4 * j:
                fill(votes, 0, n_classes)
            else:
                for c in range(j):
                    votes[codes[rows[c]]] = 0
