"""The one neighbour search, and the averages and local fits that it feeds: arrays in, arrays out."""

from riata._core.cpu import load_kernels

load_kernels(
    __name__,
    "_pool",
    "_rows",
    "_grow",
    "_walk",
    "_scan",
    "_stages",
    "_averages",
    "_local",
    "_single",
    "_sliding",
)
