"""What every solver stands on: the design matrix, vector primitives, threads and CPU dispatch."""

from riata._core.cpu import load_kernels

load_kernels(
    __name__,
    "_workspace",
    "_buffer",
    "_affine",
    "_design",
    "_sketch",
    "_dense",
    "_sparse",
    "_sparse_rows",
    "_sparse_products",
    "_moments",
)
