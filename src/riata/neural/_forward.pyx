"""The forward pass, and predictions by it."""

from libc.string cimport memcpy, memset

from riata._core._workspace cimport MOST_PIECES
from riata._core.elementary cimport exp
from riata._core.vector cimport clip
from riata.neural._inputs cimport read_dense, read_sparse
from riata.neural._product cimport LINE, Product, add_rows, multiply, multiply_rows
from riata.neural._units cimport POISSON, activate, drop, largest_at

import numpy as np

cdef enum:
    # Rows predicted together. Fewer stay in the cache, and more repay BLAS's packing of many weights.
    SHORTEST_BLOCK = 96
    TALLEST_BLOCK = 512
    WEIGHTS_PER_ROW = 256
    FEWEST_PACKED = 4  # fewer rows are multiplied sooner than BLAS has packed the weights
    SPARSE_COST = 6  # of a term from sparse input, in terms from dense input
    UNIT_COST = 16  # of a unit's activation, likewise
    MEANS = 0
    CLASSES = 1

# Multiplications between looks at Ctrl-C: some tens of milliseconds.
cdef double ROUND = 2e9
cdef object empty = np.empty, INDEX = np.dtype(np.intp)


cpdef Py_ssize_t row_step(Py_ssize_t width) noexcept nogil:
    """Numbers from one row of a layer to the next. A large power of two would crowd a few cache sets."""
    cdef Py_ssize_t span = (width + LINE - 1) // LINE * LINE
    return span + LINE * (span % 128 == 0)


cdef bint sparse_layer(
    const Net* net, const real* weights, const Py_ssize_t* rows, Py_ssize_t slot, Py_ssize_t n
) noexcept nogil:
    cdef Layer layer = net.layers[0]
    cdef Py_ssize_t i, first
    cdef real* values = <real*>net.inputs
    cdef real* out
    cdef bint wild = False
    for i in range(slot, slot + n):
        first, out = net.first[i], <real*>layer.outputs + i * layer.step
        wild |= read_sparse(
            &net.source, &net.scaling, rows[i - slot], net.columns + first, values + first, net.count + i
        )
        memcpy(out, weights + layer.n_in * layer.step, layer.span * sizeof(real))
        add_rows(net.count[i], values + first, net.columns + first, weights, layer.step, layer.span, out)
    return wild


cdef bint forward(
    const Net* net, const real* weights, const Py_ssize_t* rows, Py_ssize_t slot, Py_ssize_t n
) noexcept nogil:
    """Fill each layer's outputs for n rows, from this slot on. Returns whether an input is NaN or huge."""
    cdef Py_ssize_t i, index, below_step = net.input_step
    cdef real* below = <real*>net.inputs + slot * below_step
    cdef real* out
    cdef const real* bias
    cdef Layer layer
    cdef Product shape
    cdef bint wild = False, last, sparse = net.source.starts != NULL
    if not sparse:
        wild = read_dense(&net.source, &net.scaling, rows, n, below, below_step)
    for index in range(net.n_layers):
        layer, last = net.layers[index], index == net.n_layers - 1
        out, bias = <real*>layer.outputs + slot * layer.step, weights + layer.offset + layer.n_in * layer.step
        if sparse and index == 0:
            wild = sparse_layer(net, weights, rows, slot, n)
        else:
            for i in range(n):
                memcpy(out + i * layer.step, bias, layer.span * sizeof(real))
            shape = Product(n, layer.n_in, layer.span, c"N", c"N", below_step, layer.step, layer.step)
            if net.without_blas or n < FEWEST_PACKED:
                multiply_rows(shape, below, weights + layer.offset, out)
            else:
                shape.width = layer.n_out
                multiply(shape, below, weights + layer.offset, out)
        if last:
            break
        if layer.span == layer.step:
            activate(net.activation, out, n * layer.span)
        else:
            for i in range(n):
                activate(net.activation, out + i * layer.step, layer.span)
        for i in range(n if net.keep < 1 else 0):
            drop(dropout_key(net, slot + i, index), net.keep, out + i * layer.step, layer.span)
        below, below_step = out, layer.step
    return wild


cdef class Network(Workspace):
    """A model joined to the rows that it will read."""

    cdef int attach(self, model, Inputs inputs) except -1:
        cdef Net* net = &self.net
        cdef tuple widths = model["widths"]
        cdef const unsigned char[::1] weights = model["weights"].view("B")
        cdef const double[:, ::1] scaling = model["input_scaling"]
        cdef const Py_ssize_t[::1] centred
        cdef Layer* layer
        cdef Py_ssize_t index
        self.owners, self.item_size = (model, inputs), model["weights"].itemsize
        net.weights, net.single, net.keep = <void*>&weights[0], self.item_size == 4, 1
        net.activation, net.output, net.source = model["activation"], model["output"], inputs.source
        net.scaling = Scaling(&scaling[0, 0], &scaling[1, 0], NULL, 0)
        net.n_layers = len(widths) - 1
        net.layers = <Layer*>self.cleared(net.n_layers * sizeof(Layer), 0)
        for index in range(net.n_layers):
            layer = &net.layers[index]
            layer.n_in, layer.n_out, layer.offset = widths[index], widths[index + 1], net.n_weights
            layer.span, layer.step = (layer.n_out + LINE - 1) // LINE * LINE, row_step(layer.n_out)
            net.n_weights += (layer.n_in + 1) * layer.step
            self.row_cost += layer.span * (UNIT_COST + (layer.n_in if index else 0))
        if not (
            inputs.canonical
            and net.source.n_columns == net.layers[0].n_in == scaling.shape[1]
            and weights.shape[0] == net.n_weights * self.item_size
        ):
            raise ValueError("the network's weights do not fit its layers or its input")
        if net.source.starts == NULL:
            net.input_step = row_step(net.source.n_columns)
            self.row_cost += inputs.row_cost * (net.layers[0].span + UNIT_COST)
        else:
            centred = model["centred"]
            net.scaling.centred, net.scaling.n_centred = &centred[0], centred.shape[0]
            self.row_cost += SPARSE_COST * (inputs.row_cost + centred.shape[0]) * (net.layers[0].span + LINE)
        return 0

    cdef int make_slots(self, Py_ssize_t n_slots, Py_ssize_t n_entries) except -1:
        """Buffers for that many rows, which if sparse have that many entries in all."""
        cdef Net* net = &self.net
        cdef Py_ssize_t index
        for index in range(net.n_layers):
            net.layers[index].outputs = self.take(n_slots * net.layers[index].step * self.item_size)
        if net.source.starts == NULL:
            net.inputs = self.cleared(n_slots * net.input_step * self.item_size, 0)
        else:
            net.inputs, net.columns = self.take(n_entries * self.item_size), self.indices(n_entries)
            net.first, net.count = self.indices(n_slots), self.indices(n_slots)
        return 0

    cdef void* cleared(self, Py_ssize_t n_bytes, int byte) except NULL nogil:
        return memset(self.take(n_bytes), byte, n_bytes)

    cdef Py_ssize_t n_pieces(self, double cost) noexcept nogil:
        """For work that is already cut by its shape, and that the pieces only deal out."""
        return max(1, min(shares_of(cost), self.n_threads, <Py_ssize_t>MOST_PIECES))


cdef struct Question:
    const Net* net
    int kind
    Py_ssize_t top, n_rows, block, width
    const double* scaling
    void* answers
    bint wild[MOST_PIECES]


cdef inline void answer_row(const Question* question, const real* link, Py_ssize_t row) noexcept nogil:
    cdef Py_ssize_t j, n = question.width
    cdef double* out
    if question.kind == CLASSES:
        (<Py_ssize_t*>question.answers)[row] = largest_at(link, n) if n > 1 else link[0] > 0
        return
    out = <double*>question.answers + row * n
    for j in range(n):
        out[j] = question.scaling[j] + question.scaling[n + j] * link[j]
    for j in range(n if question.kind == MEANS and question.net.output == POISSON else 0):
        out[j] = exp(out[j])


cdef void answer_rows(
    Question* question, const real* weights, Py_ssize_t piece, Py_ssize_t n_pieces
) noexcept nogil:
    cdef const Layer* last = &question.net.layers[question.net.n_layers - 1]
    cdef Py_ssize_t rows[TALLEST_BLOCK]
    cdef Py_ssize_t i, n, slot = piece * question.block
    cdef Py_ssize_t top = question.top + slot, bottom = question.top + question.n_rows
    while top < bottom:
        n = min(question.block, bottom - top)
        for i in range(n):
            rows[i] = top + i
        if forward(question.net, weights, rows, slot, n):
            question.wild[piece] = True
        for i in range(n):
            answer_row(question, <const real*>last.outputs + (slot + i) * last.step, top + i)
        top += n_pieces * question.block


cdef void answer_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef Question* question = <Question*>context
    if question.net.single:
        answer_rows(question, <const float*>question.net.weights, piece, n_pieces)
    else:
        answer_rows(question, <const double*>question.net.weights, piece, n_pieces)


def predict(model, Inputs inputs, int kind, bint without_blas=False):
    """Each row's regression means, class or links, by `kind`; and whether an input was NaN or huge."""
    cdef Network network = Network.__new__(Network)
    network.attach(model, inputs)
    cdef Net* net = &network.net
    cdef const double[:, ::1] scaling = model["output_scaling"]
    cdef Py_ssize_t slot, n = net.source.n_rows, width = net.layers[net.n_layers - 1].n_out
    cdef double height = clip(network.row_cost / WEIGHTS_PER_ROW, SHORTEST_BLOCK, TALLEST_BLOCK)
    cdef Py_ssize_t block = min(<Py_ssize_t>height, n)
    cdef Py_ssize_t n_pieces = min((n + block - 1) // block, network.n_pieces(n * network.row_cost))
    cdef Py_ssize_t longest = net.source.longest_row + net.scaling.n_centred
    cdef Py_ssize_t round_rows = block * n_pieces * <Py_ssize_t>(1 + ROUND / (network.row_cost * block))
    cdef double[:, ::1] numbers
    cdef Py_ssize_t[::1] classes
    cdef Question question
    if scaling.shape[1] != width:
        raise ValueError("the network's outputs do not fit its last layer")
    network.make_slots(n_pieces * block, n_pieces * longest)
    for slot in range(n_pieces * block if net.source.starts != NULL else 0):
        net.first[slot] = slot // block * longest  # a row's entries are used before the next is read
    net.without_blas = without_blas
    question.net, question.kind, question.block, question.scaling = net, kind, block, &scaling[0, 0]
    question.width = width
    if kind == CLASSES:
        classes = result = empty(n, INDEX)
        question.answers = &classes[0]
    else:
        numbers = result = empty((n, question.width))
        question.answers = &numbers[0, 0]
    for slot in range(n_pieces):
        question.wild[slot] = False
    question.top = 0
    with nogil:
        while question.top < n:
            question.n_rows = min(round_rows, n - question.top)
            network.share(answer_piece, &question, n_pieces)
            question.top += question.n_rows
            network.tick(question.n_rows * network.row_cost / LINE)
    for slot in range(n_pieces):
        if question.wild[slot]:
            return result, True
    return result, False
