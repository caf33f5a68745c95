"""Scratch memory, interruption and short bursts of threads, for kernels that run without the GIL."""

from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from libc.stdlib cimport free, malloc

from riata._core.vector cimport copy, padded

import numpy as np

from riata._core.threads import checkpoint, granted_threads

# Numbers touched between looks at Ctrl-C: some tens of milliseconds, since each look takes the GIL.
cdef double WORK_BETWEEN_CHECKS = 5e7
cdef size_t CACHE_LINE = 64
# Memory in pages of this size is several times cheaper to touch for the first time.
cdef Py_ssize_t HUGE_PAGE = 1 << 21


cdef extern from "pythread.h" nogil:
    unsigned long PYTHREAD_INVALID_THREAD_ID
    unsigned long PyThread_start_new_thread(void (*function)(void*) noexcept nogil, void* argument)
    void* PyThread_allocate_lock()
    int PyThread_acquire_lock(void* lock, int wait)
    void PyThread_release_lock(void* lock)
    void PyThread_free_lock(void* lock)


cdef extern from *:
    """
    #if defined(__linux__)
    #include <sys/mman.h>
    #define riata_prefer_huge_pages(start, size) ((void)madvise(start, size, MADV_HUGEPAGE))
    #else
    #define riata_prefer_huge_pages(start, size) ((void)0)
    #endif
    """
    void prefer_huge_pages "riata_prefer_huge_pages"(void* start, size_t size) noexcept nogil


cdef struct Crew:
    # A task and the threads at it. The last one to leave frees it, since a helper may start too late to help.
    Task task
    void* context
    Py_ssize_t n_pieces, n_claimed, n_finished, n_present
    void* guard
    void* finished


cdef void disband(Crew* crew) noexcept nogil:
    if crew.guard != NULL:
        PyThread_free_lock(crew.guard)
    if crew.finished != NULL:
        PyThread_free_lock(crew.finished)
    free(crew)


cdef Crew* assemble(Task task, void* context, Py_ssize_t n_pieces, Py_ssize_t n_threads) noexcept nogil:
    """NULL if memory is short."""
    cdef Crew* crew = <Crew*>malloc(sizeof(Crew))
    if crew == NULL:
        return NULL
    crew[0] = Crew(task, context, n_pieces, 0, 0, n_threads, NULL, NULL)
    crew.guard, crew.finished = PyThread_allocate_lock(), PyThread_allocate_lock()
    if crew.guard == NULL or crew.finished == NULL:
        disband(crew)
        return NULL
    PyThread_acquire_lock(crew.finished, True)
    return crew


cdef void take_pieces(Crew* crew) noexcept nogil:
    cdef Py_ssize_t piece
    PyThread_acquire_lock(crew.guard, True)
    while crew.n_claimed < crew.n_pieces:
        piece = crew.n_claimed
        crew.n_claimed += 1
        PyThread_release_lock(crew.guard)
        crew.task(crew.context, piece, crew.n_pieces)
        PyThread_acquire_lock(crew.guard, True)
        crew.n_finished += 1
        if crew.n_finished == crew.n_pieces:
            PyThread_release_lock(crew.finished)
    PyThread_release_lock(crew.guard)


cdef void leave(Crew* crew) noexcept nogil:
    PyThread_acquire_lock(crew.guard, True)
    crew.n_present -= 1
    cdef bint last = crew.n_present == 0
    PyThread_release_lock(crew.guard)
    if last:
        disband(crew)


cdef void help_out(void* crew) noexcept nogil:
    take_pieces(<Crew*>crew)
    leave(<Crew*>crew)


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
        # One line holds the link and the alignment. Any more would hide overruns from a sanitizer.
        cdef void* block = PyMem_RawMalloc(n_bytes + CACHE_LINE)
        if block == NULL:
            with gil:
                raise MemoryError(f"could not allocate {n_bytes:,} bytes")
        if n_bytes >= 2 * HUGE_PAGE:
            prefer_huge_pages(<void*>((<size_t>block | (HUGE_PAGE - 1)) + 1), n_bytes - HUGE_PAGE)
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
        the single passes over a matrix that this is for. The caller works too, so on a busy machine it
        does not wait for a helper that has yet to start.
        """
        cdef Py_ssize_t piece, count = min(self.n_threads, n_pieces)
        cdef Crew* crew = NULL
        if count > 1:
            crew = assemble(task, context, n_pieces, count)
        if crew == NULL:
            for piece in range(n_pieces):
                task(context, piece, n_pieces)
            return
        for _ in range(count - 1):
            if PyThread_start_new_thread(help_out, crew) == PYTHREAD_INVALID_THREAD_ID:
                leave(crew)
        take_pieces(crew)
        PyThread_acquire_lock(crew.finished, True)
        PyThread_release_lock(crew.finished)
        leave(crew)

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
