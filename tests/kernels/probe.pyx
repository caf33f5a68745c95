"""Calls riata's C functions with whatever a test asks, on a thread that Python does not know."""

from riata cimport cython_api as api
from riata.cython_api cimport soft_threshold


cdef extern from "pythread.h" nogil:
    unsigned long PyThread_start_new_thread(void (*function)(void*) noexcept nogil, void* argument)
    void* PyThread_allocate_lock()
    int PyThread_acquire_lock(void* lock, int wait)
    int PyThread_acquire_lock_timed(void* lock, long long microseconds, int interruptible)
    void PyThread_release_lock(void* lock)
    void PyThread_free_lock(void* lock)

FUNCTIONS = [
    "elastic_net", "elastic_net_gram", "lars_en_path", "pegasos_epoch", "local_fit", "adaboost_update",
]
STATUSES = {
    api.OK: "OK",
    api.NOT_CONVERGED: "NOT_CONVERGED",
    api.BAD_SIZE: "BAD_SIZE",
    api.BAD_VALUE: "BAD_VALUE",
    api.NO_MEMORY: "NO_MEMORY",
    api.INTERRUPTED: "INTERRUPTED",
}


cdef struct Call:
    # Each argument is in the array of its type, at its place in the signature.
    Py_ssize_t whole[14]
    double real[14]
    double* array[14]
    int function, status
    void* finished


cdef void perform(void* given) noexcept nogil:
    cdef Call* call = <Call*>given
    cdef Py_ssize_t* i = call.whole
    cdef double* r = call.real
    cdef double** a = call.array
    if call.function == 0:
        call.status = api.elastic_net(
            i[0], i[1], a[2], i[3], a[4], a[5], r[6], r[7], i[8], r[9], i[10], a[11], a[12], a[13]
        )
    elif call.function == 1:
        call.status = api.elastic_net_gram(i[0], a[1], a[2], r[3], r[4], r[5], r[6], i[7], a[8], a[9])
    elif call.function == 2:
        call.status = api.lars_en_path(
            i[0], i[1], a[2], i[3], a[4], a[5], r[6], r[7], i[8], i[9], a[10], a[11], a[12],
            <Py_ssize_t*>a[13],
        )
    elif call.function == 3:
        call.status = api.pegasos_epoch(i[0], i[1], a[2], a[3], a[4], r[5], i[6], i[7], a[8], a[9], a[10])
    elif call.function == 4:
        call.status = api.local_fit(i[0], i[1], a[2], a[3], a[4], i[5], i[6], <api.Kernel>i[7], a[8], a[9])
    else:
        call.status = api.adaboost_update(i[0], a[1], i[2], r[3], a[4], a[5], a[6])
    if call.finished != NULL:
        PyThread_release_lock(call.finished)


cdef Call prepared(name, arguments) except *:
    cdef Call call
    call.function, call.finished = FUNCTIONS.index(name), NULL
    for place, value in enumerate(arguments):
        call.array[place] = <double*><size_t>(value.ctypes.data if hasattr(value, "ctypes") else 0)
        if isinstance(value, int):
            call.whole[place] = value
        if isinstance(value, (int, float)):
            call.real[place] = value
    return call


def call_elsewhere(name, arguments, double patience=0):
    """The status, and whether it came within `patience` seconds, for which this thread keeps the GIL."""
    cdef Call call = prepared(name, arguments)
    call.finished = PyThread_allocate_lock()
    PyThread_acquire_lock(call.finished, True)
    PyThread_start_new_thread(perform, &call)
    cdef bint in_time = PyThread_acquire_lock_timed(call.finished, <long long>(1e6 * patience), False) == 1
    if not in_time:
        with nogil:
            PyThread_acquire_lock(call.finished, True)
    PyThread_free_lock(call.finished)
    return STATUSES[call.status], in_time


def call_here(name, arguments, list statuses):
    """Call with the GIL held. The status goes in a list, since an interrupt would lose a return value."""
    cdef Call call = prepared(name, arguments)
    perform(&call)
    statuses.append(STATUSES[call.status])


def shrink(double value, double threshold):
    with nogil:
        value = soft_threshold(value, threshold)
    return value
