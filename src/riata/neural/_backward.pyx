"""Back-propagation, and whole epochs of mini-batch steps.

A batch is taken a chunk of rows at a time, in two phases that threads can share. The first is cut by rows, and
runs forward and back to each layer's deltas. The second is cut by weights: it sums a block's gradient over
the rows and, after the batch's last chunk, updates the block while it is in the cache.

An input that is zero throughout a batch is passed over, and its weights pay the penalties that they owe when
it next appears. So a step on sparse rows costs what their non-zeros cost, and dense rows give the same bits.
"""

from libc.math cimport pow, sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, memset

from riata._core._workspace cimport MOST_PIECES, piece_start
from riata._core.random cimport draw_bits, shuffle
from riata._core.vector cimport LANES, clear_lanes, prefetch, real, sum_lanes
from riata.neural._forward cimport Layer, Net, Network, dropout_key, forward
from riata.neural._inputs cimport Inputs, row_length
from riata.neural._product cimport LINE, Product, add_rows, multiply
from riata.neural._units cimport SOFTMAX, apply_slope, drop, separate_losses, softmax_loss
from riata.neural._update cimport Rule, take_step

cdef enum:
    CHUNK_ROWS = 512  # bounds the buffers, and the time between looks at Ctrl-C
    BLOCK = 48  # rows of weights whose gradient is summed together
    UPDATE_COST = 40  # of one weight's update, in multiplications
    COLUMNS_AHEAD = 4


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
    void* zeros
    void* ones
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


cdef void propagate(Job* job, const real* weights, Py_ssize_t top, Py_ssize_t n) noexcept nogil:
    """The losses, and every layer's deltas, of n of the chunk's rows."""
    cdef Net* net = job.net
    cdef Layer below, layer = net.layers[net.n_layers - 1]
    cdef Py_ssize_t i, row, index
    cdef const real* link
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
        multiply(
            Product(n, layer.n_out, below.span, layer.step, 1, below.step, 0, below.step),
            <real*>layer.delta + top * layer.step, <real*>layer.transposed, <real*>job.zeros,
            <real*>below.delta + top * below.step,
        )
        for i in range(top, top + n):
            delta = <real*>below.delta + i * below.step
            apply_slope(net.activation, <real*>below.outputs + i * below.step, <real>net.keep, delta, below.span)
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


cdef void transpose(const Net* net, const real* weights, Py_ssize_t index, Py_ssize_t top, Py_ssize_t n) noexcept nogil:
    """Copy n rows of a layer's weights to where the backward pass reads them."""
    cdef Layer layer = net.layers[index]
    cdef Py_ssize_t j, k, step = net.layers[index - 1].step
    cdef real* out = <real*>layer.transposed + top
    weights += layer.offset + top * layer.step
    for j in range(layer.n_out):
        for k in range(n):
            out[j * step + k] = weights[k * layer.step + j]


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


cdef real* sum_block(
    const Job* job, const Layer* layer, Py_ssize_t top, Py_ssize_t n, const real* below, Py_ssize_t step,
    real* scratch,
) noexcept nogil:
    """The gradient of n rows of weights, whose inputs are adjacent columns of `below`."""
    cdef real* out = <real*>job.gradient + layer.offset + top * layer.step if job.keeps else scratch
    multiply(
        Product(n, job.n_rows, layer.span, 1, step, layer.step, 0 if job.opens else layer.step, layer.step),
        below, <real*>layer.delta, <real*>job.zeros if job.opens else out, out,
    )
    return out


cdef void descend_dense(
    const Job* job, Py_ssize_t index, Py_ssize_t top, Py_ssize_t n, real* scratch
) noexcept nogil:
    cdef Net* net = job.net
    cdef const Layer* layer = &net.layers[index]
    cdef const real* below = <real*>(net.layers[index - 1].outputs if index else net.inputs)
    cdef Py_ssize_t i, k, step = net.layers[index - 1].step if index else net.input_step
    cdef const real* gradient = sum_block(job, layer, top, n, below + top, step, scratch)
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
        transpose(net, <real*>net.weights, index, top, n)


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
    cdef const Layer* layer
    cdef const real* gradient
    cdef Py_ssize_t index, top, end, count
    cdef bint sparse
    for index in range(job.net.n_layers):
        layer, sparse = &job.net.layers[index], index == 0 and job.net.source.starts != NULL
        count = job.n_present if sparse else layer.n_in
        top, end = piece_start(count, piece, n_pieces), piece_start(count, piece + 1, n_pieces)
        if sparse:
            descend_sparse(job, top, end, scratch)
        while top < end and not sparse:
            descend_dense(job, index, top, min(end - top, <Py_ssize_t>BLOCK), scratch)
            top += BLOCK
        if index % n_pieces == piece:
            gradient = sum_block(job, layer, layer.n_in, 1, <real*>job.ones, 0, scratch)
            if job.updates:
                update(job, layer, layer.n_in, 0, gradient)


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


cdef double penalty_of(const Net* net, const real* weights, double decay, double l1) noexcept nogil:
    cdef double lanes[LANES]
    cdef double size
    cdef Py_ssize_t index, at, lane
    cdef Layer layer
    clear_lanes(lanes)
    for index in range(net.n_layers):
        layer = net.layers[index]
        for at from layer.offset <= at < layer.offset + layer.n_in * layer.step by LANES:
            for lane in range(LANES):
                size = abs(weights[at + lane])
                lanes[lane] += size * (0.5 * decay * size + l1)
    return sum_lanes(lanes)


cdef void* address(array) except NULL:
    cdef unsigned char[::1] view = array.view("B")
    return &view[0]


cdef class Trainer(Network):
    """Works on the model's weights in place. `targets` has a row for each of X's, and classes are numbers."""

    cdef Job job
    cdef object arrays
    cdef Py_ssize_t n_slots, n_entries
    cdef readonly double first_loss

    def __init__(self, model, Inputs inputs, const double[:, ::1] targets, const double[::1] weight):
        self.attach(model, inputs)
        cdef Net* net = &self.net
        cdef Job* job = &self.job
        cdef Layer* layer
        cdef Py_ssize_t index, p = net.source.n_columns, size = self.item_size
        self.arrays, self.n_slots = (targets, weight), min(net.source.n_rows, <Py_ssize_t>CHUNK_ROWS)
        job.net, job.targets, job.weight = net, &targets[0, 0], &weight[0]
        self.make_slots(self.n_slots, 0)
        for index in range(net.n_layers):
            layer = &net.layers[index]
            job.widest = max(job.widest, layer.step)
            layer.delta = self.cleared(self.n_slots * layer.step * size, 0)
            if index:
                layer.transposed = self.cleared(layer.n_out * net.layers[index - 1].step * size, 0)
        job.scratch = self.take(MOST_PIECES * BLOCK * job.widest * size)
        job.zeros, job.ones = self.cleared(job.widest * size, 0), self.take(size)
        if net.single:
            (<float*>job.ones)[0] = 1
        else:
            (<double*>job.ones)[0] = 1
        job.losses, job.seen = self.doubles(self.n_slots), <int64_t*>self.cleared(p * sizeof(int64_t), 0)
        job.present, job.head = self.indices(p + 1), <Py_ssize_t*>self.cleared(p * sizeof(Py_ssize_t), 255)

    cdef void* cleared(self, Py_ssize_t n_bytes, int byte) except NULL nogil:
        return memset(self.take(n_bytes), byte, n_bytes)

    cdef void transpose_all(self) noexcept nogil:
        cdef Py_ssize_t index, top, n
        for index in range(1, self.net.n_layers):
            for top from 0 <= top < self.net.layers[index].n_in by BLOCK:
                n = min(self.net.layers[index].n_in - top, <Py_ssize_t>BLOCK)
                if self.net.single:
                    transpose(&self.net, <float*>self.net.weights, index, top, n)
                else:
                    transpose(&self.net, <double*>self.net.weights, index, top, n)

    cdef int place_entries(self) except -1 nogil:
        """Give each of the chunk's sparse rows room for its entries."""
        cdef Py_ssize_t slot, total = 0
        for slot in range(self.job.n_rows):
            self.net.first[slot] = total
            total += row_length(&self.net.source, self.job.rows[slot]) + self.net.scaling.n_centred
        if total > self.n_entries:
            total = self.n_entries = 2 * total
            self.net.inputs, self.net.columns = self.take(total * self.item_size), self.indices(total)
            self.job.following, self.job.entry_slot = self.indices(total), self.indices(total)
        return 0

    cdef double run(self, const Py_ssize_t* rows, Py_ssize_t n, bint updates, uint64_t seed) except? -1 nogil:
        """Pass a batch through, and return its weighted sum of losses."""
        cdef Job* job = &self.job
        cdef bint sparse = self.net.source.starts != NULL
        cdef Py_ssize_t i, top = 0
        cdef double cost, loss = 0
        job.batch += 1
        while top < n:
            job.rows, job.n_rows = rows + top, min(n - top, self.n_slots)
            job.opens, job.updates = top == 0, updates and top + job.n_rows == n
            self.net.dropout_seed, cost = draw_bits(&seed), job.n_rows * self.row_cost
            if sparse:
                self.place_entries()
            self.share(propagate_piece, job, min(job.n_rows, self.n_pieces(cost)))
            for i in range(job.n_rows):
                loss += job.losses[i]
            if job.differentiates:
                if sparse:
                    link_columns(job)
                i = self.net.layers[0].n_in - job.n_present if sparse else 0
                cost += job.updates * UPDATE_COST * (self.net.n_weights - i * self.net.layers[0].step)
                self.share(descend_piece, job, self.n_pieces(cost))
            self.tick(cost / LINE + 100)
            top += job.n_rows
        return loss

    def loss(self, const Py_ssize_t[::1] rows, gradient=None, double keep=1, uint64_t seed=0):
        """The weighted sum of the rows' losses. Its gradient goes to `gradient`, which must start as zeros."""
        cdef double loss
        cdef void* own = self.job.gradient
        self.net.keep, self.job.share = keep, 1
        self.job.differentiates = self.job.keeps = gradient is not None
        if gradient is not None:
            self.job.gradient = address(gradient)
            self.transpose_all()
        with nogil:
            loss = self.run(&rows[0], rows.shape[0], False, seed)
        self.job.gradient = own
        return loss

    def penalty(self, double decay, double l1):
        """Σ decay·w²/2 + l1·|w| over the weights that are not biases."""
        if self.net.single:
            return penalty_of(&self.net, <float*>self.net.weights, decay, l1)
        return penalty_of(&self.net, <double*>self.net.weights, decay, l1)

    def use_optimiser(self, Rule rule, first_moment, second_moment, int64_t[::1] updated, int64_t n_steps):
        """Take the optimiser's state, which the epochs change in place."""
        self.arrays += first_moment, second_moment, updated
        self.job.rule, self.job.updated, self.job.step = rule, &updated[0], n_steps
        self.job.first_moment, self.job.second_moment = address(first_moment), address(second_moment)
        self.transpose_all()

    def epoch(
        self, Py_ssize_t[::1] rows, Py_ssize_t batch_size, double rate, double decay, double keep, bint shuffles,
        uint64_t seed,
    ):
        """A step for each batch of the rows, whose weights must average 1. Returns their mean loss.

        A batch of m rows has the weight decay `decay`/m. `rows` is shuffled in place.
        """
        cdef Job* job = &self.job
        cdef Py_ssize_t size, top = 0, n = rows.shape[0]
        cdef double loss = 0
        self.net.keep, job.differentiates, job.keeps = keep, True, batch_size > self.n_slots
        if job.keeps and job.gradient == NULL:
            job.gradient = self.take(self.net.n_weights * self.item_size)
        with nogil:
            seed = draw_bits(&seed)
            if shuffles:
                shuffle(&seed, &rows[0], n)
            while top < n:
                size = min(batch_size, n - top)
                job.step += 1
                job.share, job.rule.decay, job.rule.rate = 1.0 / size, decay / size, rate
                if job.rule.adam:
                    job.rule.rate *= sqrt(1 - pow(job.rule.beta_2, job.step)) / (1 - pow(job.rule.beta_1, job.step))
                loss += self.run(&rows[top], size, True, draw_bits(&seed))
                if top == 0:
                    self.first_loss = loss / size
                top += size
        return loss / n
