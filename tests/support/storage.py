"""The ways in which users hold a matrix, and a check that a call leaves its input alone."""

import tempfile
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse


def _read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def _memory_mapped(X):
    with tempfile.TemporaryFile() as file:
        file.write(X.tobytes())
        file.flush()
        return np.memmap(file, X.dtype, "r", shape=X.shape)


def _unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


def _long_indices(container, X):
    matrix = container(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def _unsorted(container, X):
    matrix = container(X)
    line = np.arange(len(matrix.indptr) - 1).repeat(np.diff(matrix.indptr))
    order = np.lexsort((-matrix.indices, line))
    return container((matrix.data[order], matrix.indices[order], matrix.indptr), shape=X.shape)


def _repeated(container, X):
    half = container(X / 2)
    return container((half.data.repeat(2), half.indices.repeat(2), 2 * half.indptr), shape=X.shape)


def _stored_zeros(container, X):
    matrix = container(np.where(X == 0, np.inf, X))
    matrix.data[matrix.data == np.inf] = 0
    return matrix


#: Each form maps a float64 array to the same values, if float32 holds them.
DENSE_FORMS = {
    "C": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "strided": lambda X: np.flipud(np.flipud(X).repeat(2, axis=1))[:, 1::2],
    "read-only": _read_only,
    "memmap": _memory_mapped,
    "unaligned": _unaligned,
    "float32": partial(np.array, dtype=np.float32),
    "float32 fortran": partial(np.array, dtype=np.float32, order="F"),
    "big-endian": partial(np.array, dtype=">f8"),
    "list": np.ndarray.tolist,
    "frame": pd.DataFrame,
}
SPARSE_FORMS = {
    "csr": sparse.csr_array,
    "csc": sparse.csc_array,
    "coo": sparse.coo_array,
    "lil": sparse.lil_array,
    "csr matrix": sparse.csr_matrix,
    "csc float32": partial(sparse.csc_array, dtype=np.float32),
} | {
    f"{layout} {name}": partial(make, container)
    for layout, container in {"csr": sparse.csr_array, "csc": sparse.csc_array}.items()
    for name, make in {
        "int64": _long_indices,
        "unsorted": _unsorted,
        "repeated": _repeated,
        "stored zeros": _stored_zeros,
    }.items()
}
#: These hold only small whole numbers, such as those of `data.small_integers`.
INTEGER_FORMS = {name: partial(np.array, dtype=name) for name in ("uint8", "int64", "float16")} | {
    "csr uint8": partial(sparse.csr_array, dtype=np.uint8)
}
FORMS = DENSE_FORMS | SPARSE_FORMS | INTEGER_FORMS


def _snapshot(item):
    if not sparse.issparse(item):
        parts = [item]
    elif item.format in ("csr", "csc"):
        parts = [item.data, item.indices, item.indptr]
    else:
        parts = [item.tocoo().data, *item.tocoo().coords]
    return [(array.dtype, array.shape, array.tobytes()) for array in map(np.asarray, parts)]


@contextmanager
def left_unchanged(*inputs):
    """Fail if the block changes a byte of any input, be it only the order of a sparse matrix's entries."""
    before = [_snapshot(item) for item in inputs]
    yield
    changed = [place for place, item in enumerate(inputs) if _snapshot(item) != before[place]]
    assert not changed, f"the inputs at {changed} were changed"
