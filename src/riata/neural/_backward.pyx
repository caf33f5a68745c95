"""Back-propagation, and the step that follows it.

A batch is taken a chunk of rows at a time, in two phases that threads can share. The first is cut by rows,
and runs forward and back to each layer's deltas. The second is cut by weights: it sums a block's gradient
over the rows and, after the batch's last chunk, updates the block while it is in the cache.

An input that is zero throughout a batch is passed over, and its weights pay the penalties that they owe when
it next appears. So a step on sparse rows costs what their non-zeros cost, and dense rows take the same step.
"""

from libc.string cimport memset

from riata._core._workspace cimport piece_start
from riata._core.vector cimport prefetch, real
from riata.neural._forward cimport Layer, dropout_key, forward
from riata.neural._product cimport LINE, Product, add_rows, multiply
from riata.neural._units cimport SOFTMAX, apply_slope, drop, separate_losses, softmax_loss
from riata.neural._update cimport take_step

cdef enum:
    COLUMNS_AHEAD = 4  # inputs whose weights are on their way from memory


cdef void propagate(Job* job, const real* weights, Py_ssize_t top, Py_ssize_t n) noexcept nogil:
    """The losses, and every layer's deltas, of n of the chunk's rows."""
    cdef Net* net = job.net
    cdef Layer below, layer = net.layers[net.n_layers - 1]
    cdef Py_ssize_t i, row, index
    cdef const real* link
    cdef const real* outputs
    cdef real* delta
    cdef double loss, weight
    forward(net, weights, job.rows + top, top, n)
    for i in range(top, top + n):
        row = job.rows[i]
        link, delta = <real*>layer.outputs + i * layer.step, <real*>layer.delta + i * layer.step
        weight = job.weight[row] * job.share
        if net.output == SOFTMAX:
            loss = softmax_loss(link, layer.n_out, layer.span, <Py_ssize_t>job.targets[row], weight, delta)
        else:
            loss = separate_losses(
                net.output, link, layer.n_out, job.targets + row * layer.n_out, weight, delta
            )
        job.losses[i] = job.weight[row] * loss
    for index in range(net.n_layers - 1 if job.differentiates else 0, 0, -1):
        layer, below = net.layers[index], net.layers[index - 1]
        delta = <real*>memset(<real*>below.delta + top * below.step, 0, n * below.step * sizeof(real))
        multiply(
            Product(n, layer.n_out, layer.n_in, c"N", c"T", layer.step, layer.step, below.step),
            <real*>layer.delta + top * layer.step, weights + layer.offset, delta,
        )
        for i in range(top, top + n):
            delta = <real*>below.delta + i * below.step
            outputs = <real*>below.outputs + i * below.step
            apply_slope(net.activation, outputs, <real>net.keep, delta, below.span)
            if net.keep < 1:
                drop(dropout_key(net, i, index - 1), net.keep, delta, below.span)


cdef void propagate_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Py_ssize_t top = piece_start(job.n_rows, piece, n_pieces)
    cdef Py_ssize_t n = piece_start(job.n_rows, piece + 1, n_pieces) - top
    if job.net.single:
        propagate(job, <const float*>job.net.weights, top, n)
    else:
        propagate(job, <const double*>job.net.weights, top, n)


cdef inline void update(
    const Job* job, const Layer* layer, Py_ssize_t row, double owed, const real* gradient
) noexcept nogil:
    cdef Py_ssize_t at = layer.offset + row * layer.step
    take_step(
        &job.rule, owed, gradient, <real*>job.net.weights + at, <real*>job.first_moment + at,
        <real*>job.second_moment + at, layer.span,
    )


cdef inline void update_input(const Job* job, Py_ssize_t column, const real* gradient) noexcept nogil:
    update(job, job.net.layers, column, job.step - job.updated[column], gradient)
    job.updated[column] = job.step


cdef real* sums_so_far(
    const Job* job, const Layer* layer, Py_ssize_t top, Py_ssize_t n, real* scratch
) noexcept nogil:
    """The gradient of n rows of weights, over the batch's earlier chunks."""
    cdef real* sums = <real*>job.gradient + layer.offset + top * layer.step if job.keeps else scratch
    if job.opens:
        memset(sums, 0, n * layer.step * sizeof(real))
    return sums


cdef void descend_biases(const Job* job, const Layer* layer, real* scratch) noexcept nogil:
    cdef real* gradient = sums_so_far(job, layer, layer.n_in, 1, scratch)
    cdef const real* delta = <real*>layer.delta
    cdef Py_ssize_t i, j
    for i in range(job.n_rows):
        for j in range(layer.span):
            gradient[j] += delta[i * layer.step + j]
    if job.updates:
        update(job, layer, layer.n_in, 0, gradient)


cdef void descend_dense(
    const Job* job, Py_ssize_t index, Py_ssize_t top, Py_ssize_t n, real* scratch
) noexcept nogil:
    cdef Net* net = job.net
    cdef const Layer* layer = &net.layers[index]
    cdef const real* below = <real*>(net.layers[index - 1].outputs if index else net.inputs)
    cdef Py_ssize_t i, k, step = net.layers[index - 1].step if index else net.input_step
    cdef real* gradient = sums_so_far(job, layer, top, n, scratch)
    multiply(
        Product(n, job.n_rows, layer.n_out, c"T", c"N", step, layer.step, layer.step),
        below + top, <real*>layer.delta, gradient,
    )
    if index == 0:
        for k in range(top, top + n):
            for i in range(job.n_rows):
                if below[i * step + k] != 0:
                    job.seen[k] = job.batch
                    break
            if job.updates and job.seen[k] == job.batch:
                update_input(job, k, gradient + (k - top) * layer.step)
    elif job.updates:
        for k in range(n):
            update(job, layer, top + k, 1, gradient + k * layer.step)


cdef void descend_sparse(const Job* job, Py_ssize_t start, Py_ssize_t end, real* scratch) noexcept nogil:
    """The first layer, for a span of the inputs that are present."""
    cdef const Layer* layer = job.net.layers
    cdef real values[CHUNK_ROWS]
    cdef Py_ssize_t slots[CHUNK_ROWS]
    cdef Py_ssize_t place, column, entry, count, j, ahead
    cdef real* gradient
    for place in range(start, end):
        column, count = job.present[place], 0
        ahead = job.present[min(place + COLUMNS_AHEAD, end - 1)] * layer.step
        for j from 0 <= j < (layer.span if job.updates else 0) by LINE:
            prefetch(<real*>job.net.weights + ahead + j)
            prefetch(<real*>job.first_moment + ahead + j)
            prefetch(<real*>job.second_moment + ahead + j)
        entry, job.head[column] = job.head[column], -1
        while entry >= 0:
            values[count], slots[count] = (<real*>job.net.inputs)[entry], job.entry_slot[entry]
            entry, count = job.following[entry], count + 1
        gradient = <real*>job.gradient + column * layer.step if job.keeps else scratch
        if place >= job.n_old:
            memset(gradient, 0, layer.span * sizeof(real))
        add_rows(count, &values[0], slots, <real*>layer.delta, layer.step, layer.span, gradient)
        if job.updates:
            update_input(job, column, gradient)


cdef void descend(const Job* job, real* scratch, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    """The pieces take the blocks in turns, so their number changes no block."""
    cdef const Layer* layer
    cdef Py_ssize_t index, top, turn = 0
    for index in range(job.net.n_layers):
        layer = &job.net.layers[index]
        if index == 0 and job.net.source.starts != NULL:
            top = piece_start(job.n_present, piece, n_pieces)
            descend_sparse(job, top, piece_start(job.n_present, piece + 1, n_pieces), scratch)
        else:
            for top from 0 <= top < layer.n_in by BLOCK:
                if turn % n_pieces == piece:
                    descend_dense(job, index, top, min(layer.n_in - top, <Py_ssize_t>BLOCK), scratch)
                turn += 1
        if index % n_pieces == piece:
            descend_biases(job, layer, scratch)


cdef void descend_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef Job* job = <Job*>context
    if job.net.single:
        descend(job, <float*>job.scratch + piece * BLOCK * job.widest, piece, n_pieces)
    else:
        descend(job, <double*>job.scratch + piece * BLOCK * job.widest, piece, n_pieces)


cdef void link_columns(Job* job) noexcept nogil:
    """List each input's entries in the order of the rows."""
    cdef Net* net = job.net
    cdef Py_ssize_t slot, entry, column, count = 0 if job.opens else job.n_present
    job.n_old = count
    for slot in range(job.n_rows - 1, -1, -1):
        for entry in range(net.first[slot], net.first[slot] + net.count[slot]):
            column = net.columns[entry]
            job.present[count] = column
            count += job.seen[column] != job.batch
            job.seen[column] = job.batch
            job.following[entry], job.entry_slot[entry], job.head[column] = job.head[column], slot, entry
    job.n_present = count
