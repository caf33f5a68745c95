"""Sparse matrices of shape (4, 4) whose parts contradict each other."""

import numpy as np
from scipy import sparse


def _damaged(form, **parts):
    matrix = sparse.csr_array(np.eye(4)).asformat(form)
    for name, values in parts.items():
        setattr(matrix, name, np.array(values, getattr(matrix, name).dtype))
    return matrix


def _lists(rows, data):
    matrix = sparse.lil_array((4, 4))
    matrix.rows[0], matrix.data[0] = rows, data
    return matrix


MALFORMED = {
    "starts that fall back to none": lambda: _damaged("csr", indptr=[0, 900, 0, 0, 0], indices=[], data=[]),
    "an index past the end": lambda: _damaged("csc", indices=[0, 1, 2, 4]),
    "a negative index": lambda: _damaged("csr", indices=[0, -1, 2, 3]),
    "too few starts": lambda: _damaged("csr", indptr=[0, 1, 4]),
    "too few values": lambda: _damaged("csr", data=[1]),
    "a block past the end": lambda: _damaged("bsr", indices=[0, 1, 2, 10**6]),
    "a coordinate past the end": lambda: _damaged("coo", row=[0, 1, 2, 10**6]),
    "a listed column past the end": lambda: _lists([10**6], [1.0]),
    "lists of two lengths": lambda: _lists([0], [1.0] * 1000),
    "coordinates of two lengths": lambda: _damaged("coo", row=[0]),
    "more diagonals than values": lambda: _damaged("dia", offsets=range(-3, 4)),
    "two-dimensional indices": lambda: _damaged("csr", indices=[[0, 1], [2, 3]]),
}
