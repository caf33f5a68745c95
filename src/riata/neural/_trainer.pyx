"""Whole epochs of mini-batch steps, and the loss and gradient of any rows, without the GIL."""

from libc.math cimport pow, sqrt
from libc.stdint cimport int64_t, uint64_t

from riata._core._workspace cimport MOST_PIECES
from riata._core.random cimport draw_bits, shuffle
from riata._core.vector cimport LANES, clear_lanes, real, sum_lanes
from riata.neural._backward cimport BLOCK, CHUNK_ROWS, Job, descend_piece, link_columns, propagate_piece
from riata.neural._forward cimport Layer, Net, Network, shares_of
from riata.neural._inputs cimport Inputs, row_length
from riata.neural._product cimport LINE
from riata.neural._update cimport Rule

cdef enum:
    UPDATE_COST = 40  # of one weight's update, in multiplications
    FEWEST_ROWS = 96  # in a piece, which must repay BLAS's packing of all the weights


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
        job.scratch = self.take(min(self.n_threads, MOST_PIECES) * BLOCK * job.widest * size)
        job.losses, job.seen = self.doubles(self.n_slots), <int64_t*>self.cleared(p * sizeof(int64_t), 0)
        job.present, job.head = self.indices(p + 1), <Py_ssize_t*>self.cleared(p * sizeof(Py_ssize_t), 255)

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
            self.share(propagate_piece, job, max(1, min(job.n_rows // FEWEST_ROWS, shares_of(cost))))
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
        """The weighted sum of the rows' losses. Its gradient goes to `gradient`, at first zeros."""
        cdef double loss
        cdef void* own = self.job.gradient
        self.net.keep, self.job.share = keep, 1
        self.job.differentiates = self.job.keeps = gradient is not None
        if gradient is not None:
            self.job.gradient = address(gradient)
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

    def epoch(
        self, Py_ssize_t[::1] rows, Py_ssize_t batch_size, double rate, double decay, double keep,
        bint shuffles, uint64_t seed,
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
                    job.rule.rate *= sqrt(1 - pow(job.rule.beta_2, job.step))
                    job.rule.rate /= 1 - pow(job.rule.beta_1, job.step)
                loss += self.run(&rows[top], size, True, draw_bits(&seed))
                if top == 0:
                    self.first_loss = loss / size
                top += size
        return loss / n
