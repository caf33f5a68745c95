"""Solvers for linear models: arrays in, arrays out."""

from riata._core.cpu import load_kernels

load_kernels(
    __name__,
    "_quadratic",
    "_cholesky",
    "_screen",
    "_working_set",
    "_sweeps",
    "_descent",
    "_path",
    "_lars",
    "_direct",
    "_losses",
    "_coupled",
    "_newton",
    "_chances",
    "_unpack",
    "_leave_out",
    "_evidence",
    "_lapack",
    "_eigen",
    "_conjugate",
)
