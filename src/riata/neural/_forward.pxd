from libc.stdint cimport uint32_t, uint64_t

from riata._core._workspace cimport Workspace
from riata._core.random cimport draw_bits
from riata._core.vector cimport real
from riata.neural._inputs cimport Inputs, Scaling, Source


cdef struct Layer:
    # Its weights start at `offset`: a row for each input, then the biases. Each row has `n_out` numbers,
    # then zeros up to `span`, and the next is `step` further on. `outputs` and `delta` have rows like those.
    Py_ssize_t n_in, n_out, span, step, offset
    void* outputs
    void* delta


cdef struct Net:
    # The buffers have a slot for each row in hand.
    Layer* layers
    Py_ssize_t n_layers, n_weights
    void* weights
    bint single, without_blas
    int activation, output
    Source source
    Scaling scaling
    # Dense inputs, `input_step` apart; or sparse ones, `count[slot]` of them from `first[slot]` on.
    void* inputs
    Py_ssize_t input_step
    Py_ssize_t* columns
    Py_ssize_t* first
    Py_ssize_t* count
    double keep
    uint64_t dropout_seed


cdef inline uint32_t dropout_key(const Net* net, Py_ssize_t slot, Py_ssize_t layer) noexcept nogil:
    cdef uint64_t state = net.dropout_seed + slot * net.n_layers + layer
    return <uint32_t>draw_bits(&state)


cdef inline Py_ssize_t shares_of(double cost) noexcept nogil:
    """How many threads these multiplications could occupy, each for a few times as long as its start."""
    return <Py_ssize_t>(cost / 2e7)


cdef bint forward(
    const Net* net, const real* weights, const Py_ssize_t* rows, Py_ssize_t slot, Py_ssize_t n
) noexcept nogil


cdef class Network(Workspace):
    cdef Net net
    cdef object owners
    cdef double row_cost
    cdef Py_ssize_t item_size

    cdef int attach(self, model, Inputs inputs) except -1
    cdef int make_slots(self, Py_ssize_t n_slots, Py_ssize_t n_entries) except -1
    cdef void* cleared(self, Py_ssize_t n_bytes, int byte) except NULL nogil
    cdef Py_ssize_t n_pieces(self, double cost) noexcept nogil
