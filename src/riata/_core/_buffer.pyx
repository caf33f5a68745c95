"""Look at arrays whose types are not yet known, for a fraction of a typed memoryview's cost."""

cimport cython
from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_IsContiguous, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t

from numpy import ndarray
from scipy import sparse

cdef dict BY_ROW = {
    sparse.csr_array: True, sparse.csr_matrix: True, sparse.csc_array: False, sparse.csc_matrix: False
}


@cython.freelist(8)
cdef class Buffer:
    def __dealloc__(self):
        PyBuffer_Release(&self.view)


cdef Buffer hold(object array):
    """Only a plain, aligned, contiguous array of native floats or integers has a `kind`."""
    cdef Buffer held = Buffer.__new__(Buffer)
    if type(array) is not ndarray:
        return held
    try:
        PyObject_GetBuffer(array, &held.view, PyBUF_RECORDS_RO)
    except ValueError:  # dates have no buffer
        return held
    held.by_row = PyBuffer_IsContiguous(&held.view, c"C")
    held.by_column = PyBuffer_IsContiguous(&held.view, c"F")
    # NumPy marks a foreign byte order or a misaligned array by a prefix.
    cdef char code = held.view.format[0]
    if (held.by_row or held.by_column) and code in b"fdilq":
        held.kind = code if code in b"fd" else c"i" if held.view.itemsize == 4 else c"q"
    return held


@cython.freelist(2)
cdef class Compressed:
    """The arrays of a CSR or CSC matrix, whose lines are its rows or its columns."""


cdef Compressed hold_compressed(object matrix):
    """None unless the arrays have usual types and lengths. What the index arrays hold is not checked."""
    by_row = BY_ROW.get(type(matrix))
    if by_row is None:
        return None
    cdef tuple shape = matrix.shape
    cdef Compressed held = Compressed.__new__(Compressed)
    held.values, held.indices, held.starts = hold(matrix.data), hold(matrix.indices), hold(matrix.indptr)
    if len(shape) != 2 or held.values.kind != c"d" or held.indices.kind not in b"iq":
        return None
    if held.starts.kind != held.indices.kind:
        return None
    if not held.values.view.ndim == held.indices.view.ndim == held.starts.view.ndim == 1:
        return None
    held.by_row = by_row
    held.n_lines, held.line_length = shape[not held.by_row], shape[held.by_row]
    if held.values.view.shape[0] != held.indices.view.shape[0]:
        return None
    return held if held.starts.view.shape[0] == held.n_lines + 1 else None


cpdef enum Order:
    MALFORMED
    UNORDERED
    CANONICAL


cdef Order order_of(
    const index* indices, const index* starts, Py_ssize_t n_entries, Py_ssize_t n_lines, Py_ssize_t length
) noexcept nogil:
    cdef Py_ssize_t i, n_falls = 0
    if starts[0] != 0 or starts[n_lines] != n_entries:
        return MALFORMED
    if not lines_in_range(indices, starts, n_lines, n_entries, length):
        return MALFORMED
    for i in range(1, n_entries):
        n_falls += indices[i] <= indices[i - 1]
    # In a canonical matrix, the indices fail to rise only where a line begins.
    for i in range(n_lines):
        if 0 < starts[i] < starts[i + 1]:
            n_falls -= indices[starts[i]] <= indices[starts[i] - 1]
    return UNORDERED if n_falls else CANONICAL


def sparse_order(matrix):
    """Whether a float64 CSR or CSC matrix is safe to read, and if so whether each line's indices rise."""
    cdef Compressed held = hold_compressed(matrix)
    if held is None:
        return MALFORMED
    cdef void* indices = held.indices.view.buf
    cdef void* starts = held.starts.view.buf
    cdef Py_ssize_t n_entries = held.values.view.shape[0]
    if held.indices.kind == c"i":
        return order_of(<int32_t*>indices, <int32_t*>starts, n_entries, held.n_lines, held.line_length)
    return order_of(<int64_t*>indices, <int64_t*>starts, n_entries, held.n_lines, held.line_length)
