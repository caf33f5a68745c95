"""Turn a solver's slots into columns, and its centred intercepts into the data's."""

from riata._core._buffer cimport Buffer, hold

from numpy import empty, intp, zeros


def unpack(coordinates, by_slot, outputs, centre, base, Py_ssize_t n_columns, Py_ssize_t n_outputs):
    """The support, the values over it, and the intercepts, as a `Solution` holds them.

    The arguments are contiguous arrays from a `Start` and its solver. A column past `n_columns` is the
    intercept's.
    """
    cdef Buffer held_coordinates = hold(coordinates), held_slots = hold(by_slot), held_outputs = hold(outputs)
    cdef Buffer held_centre = hold(centre), held_base = hold(base)
    assert held_slots.kind == held_centre.kind == held_base.kind == c"d"
    assert held_coordinates.kind and held_outputs.kind and held_slots.by_row
    cdef const Py_ssize_t* coordinate = <Py_ssize_t*>held_coordinates.view.buf
    cdef const Py_ssize_t* output = <Py_ssize_t*>held_outputs.view.buf
    cdef const double* solutions = <double*>held_slots.view.buf
    cdef const double* middle = <double*>held_centre.view.buf
    cdef Py_ssize_t count = held_slots.view.shape[0], n_slots = held_slots.view.shape[1]
    cdef Py_ssize_t k, slot, j, row, width = held_centre.view.shape[0], n_used = 0
    cdef double value

    # One more than each column's place in the support, or zero.
    cdef Buffer held_places = hold(zeros(n_columns + 1, intp))
    cdef Py_ssize_t* place = <Py_ssize_t*>held_places.view.buf
    for slot in range(n_slots):
        for k in reversed(range(count)):
            if solutions[k * n_slots + slot] != 0:
                place[coordinate[slot] % width] = 1
                break
    for j in range(n_columns):
        n_used += place[j]
        place[j] *= n_used

    support, values = empty(n_used, intp), zeros((count, n_outputs, n_used))
    intercepts = zeros((count, n_outputs))
    cdef Buffer held_support = hold(support), held_values = hold(values), held_intercepts = hold(intercepts)
    cdef double* intercept = <double*>held_intercepts.view.buf
    for j in range(n_columns):
        if place[j]:
            (<Py_ssize_t*>held_support.view.buf)[place[j] - 1] = j
    for slot in range(n_slots):
        j, row = coordinate[slot] % width, output[coordinate[slot] // width]
        for k in range(count if place[j] else 0):
            value = solutions[k * n_slots + slot]
            if j < n_columns:
                (<double*>held_values.view.buf)[(k * n_outputs + row) * n_used + place[j] - 1] = value
            intercept[k * n_outputs + row] += -value * middle[j] if j < n_columns else value
    for k in range(count):
        for j in range(held_base.view.shape[0]):
            intercept[k * n_outputs + output[j]] += (<double*>held_base.view.buf)[j]
    return support, values, intercepts
