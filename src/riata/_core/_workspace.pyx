"""Scratch memory, interruption and short bursts of threads, for kernels that run without the GIL."""

from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc

from riata._core.vector cimport copy, padded

import numpy as np

from riata._core.threads import checkpoint, granted_threads

# Numbers touched between looks at Ctrl-C: some tens of milliseconds, since each look takes the GIL.
cdef double WORK_BETWEEN_CHECKS = 5e7
cdef size_t CACHE_LINE = 64


cdef extern from "pythread.h" nogil:
    unsigned long PYTHREAD_INVALID_THREAD_ID
    unsigned long PyThread_start_new_thread(void (*function)(void*) noexcept nogil, void* argument)
    void* PyThread_allocate_lock()
    int PyThread_acquire_lock(void* lock, int wait)
    void PyThread_release_lock(void* lock)
    void PyThread_free_lock(void* lock)


cdef struct Shift:
    # One thread's turn at a task: every `step`-th piece from `first` on.
    Task task
    void* context
    Py_ssize_t first, step, n_pieces
    void* finished


cdef void work_shift(void* argument) noexcept nogil:
    cdef Shift* shift = <Shift*>argument
    cdef Py_ssize_t piece = shift.first
    while piece < shift.n_pieces:
        shift.task(shift.context, piece, shift.n_pieces)
        piece += shift.step
    if shift.finished != NULL:
        PyThread_release_lock(shift.finished)


cdef class Workspace:
    """Base of the solver objects: owns their scratch arrays and counts their work."""

    def __cinit__(self):
        self.n_threads = granted_threads()

    def __dealloc__(self):
        cdef void* block
        while self.newest != NULL:
            block = self.newest
            self.newest = (<void**>block)[0]
            PyMem_RawFree(block)

    cdef void* take(self, Py_ssize_t n_bytes) except NULL nogil:
        """Uninitialised memory that starts on a cache line and lives as long as this object."""
        cdef void* block = PyMem_RawMalloc(n_bytes + CACHE_LINE + sizeof(void*))
        if block == NULL:
            with gil:
                raise MemoryError(f"could not allocate {n_bytes:,} bytes")
        (<void**>block)[0] = self.newest
        self.newest = block
        return <void*>((<size_t>block + sizeof(void*) + CACHE_LINE - 1) & ~(CACHE_LINE - 1))

    cdef double* doubles(self, Py_ssize_t count) except NULL nogil:
        return <double*>self.take(count * sizeof(double))

    cdef Py_ssize_t* indices(self, Py_ssize_t count) except NULL nogil:
        return <Py_ssize_t*>self.take(count * sizeof(Py_ssize_t))

    cdef void share(self, Task task, void* context, Py_ssize_t n_pieces) noexcept nogil:
        """Run every piece of a task that takes under a second, on the threads granted to this object.

        These are bare threads that never take the GIL. Going through `thread_map` would cost more than
        the single passes over a matrix that this is for.
        """
        cdef Shift shifts[MOST_PIECES]
        cdef Py_ssize_t t, count = min(self.n_threads, n_pieces, <Py_ssize_t>MOST_PIECES)
        for t in reversed(range(count)):
            shifts[t] = Shift(task, context, t, count, n_pieces, NULL)
            if t:
                shifts[t].finished = PyThread_allocate_lock()
            if shifts[t].finished == NULL:
                work_shift(shifts + t)
                continue
            PyThread_acquire_lock(shifts[t].finished, True)
            if PyThread_start_new_thread(work_shift, shifts + t) == PYTHREAD_INVALID_THREAD_ID:
                work_shift(shifts + t)
        for t in range(count):
            if shifts[t].finished != NULL:
                PyThread_acquire_lock(shifts[t].finished, True)
                PyThread_release_lock(shifts[t].finished)
                PyThread_free_lock(shifts[t].finished)

    cdef int tick(self, double work) except -1 nogil:
        """Count work done, and now and then raise if the user or the thread pool asks to stop."""
        self.work += work
        if self.work > WORK_BETWEEN_CHECKS:
            self.work = 0
            with gil:
                PyErr_CheckSignals()
                checkpoint()
        return 0


cdef class Square(Workspace):
    """A square matrix that grows in place, up to `limit` vectors."""

    def __init__(self, Py_ssize_t limit):
        self.limit = limit

    cdef int reserve(self, Py_ssize_t size) except -1 nogil:
        """Make room for `size` vectors of that length, keeping the present ones."""
        cdef Py_ssize_t j, stride = padded(min(max(size + size // 8, 2 * self.stride, 56), self.limit))
        cdef double[::1] grown
        cdef double* entries
        if size <= self.stride:
            return 0
        with gil:
            # NumPy asks for huge pages, which make the first touch several times cheaper.
            grown = np.empty(stride * stride + CACHE_LINE // sizeof(double))
            entries = <double*>((<size_t>&grown[0] + CACHE_LINE - 1) & ~(CACHE_LINE - 1))
            for j in range(self.size):
                copy(self.entries + j * self.stride, entries + j * stride, self.size)
            self.storage, self.entries, self.stride = grown, entries, stride
        return 0
