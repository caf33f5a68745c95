from libc.stdint cimport int64_t

from riata.neural._forward cimport Net
from riata.neural._update cimport Rule

cdef enum:
    CHUNK_ROWS = 512  # bounds the buffers, and the time between looks at Ctrl-C
    BLOCK = 128  # rows of weights whose gradient is summed together: more leave the cache before their update


cdef struct Job:
    Net* net
    Rule rule
    const double* targets
    const double* weight
    # The chunk. Its rows' gradients are multiplied by `share`.
    const Py_ssize_t* rows
    Py_ssize_t n_rows
    double share
    double* losses
    bint differentiates, opens, updates
    # The batch's gradient goes to `gradient` if it must outlast a chunk, and otherwise to `scratch`.
    bint keeps
    void* gradient
    void* scratch
    Py_ssize_t widest
    void* first_moment
    void* second_moment
    # For each input: the last step that updated its weights, and the last batch that held it.
    int64_t step, batch
    int64_t* updated
    int64_t* seen
    # For sparse rows: the inputs that the batch holds, the first `n_old` from earlier chunks, and each one's
    # entries in this chunk as a linked list.
    Py_ssize_t* present
    Py_ssize_t n_present, n_old
    Py_ssize_t* head
    Py_ssize_t* following
    Py_ssize_t* entry_slot


cdef void propagate_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil
cdef void link_columns(Job* job) noexcept nogil
cdef void descend_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil
