"""The one neighbour search, and the averages and local fits that it feeds: arrays in, arrays out."""

from riata._core.cpu import load_kernels

load_kernels(
    __name__,
    "_copy",
    "_pool",
    "_rows",
    "_grow",
    "_walk",
    "_rough",
    "_scan",
    "_panels",
    "_stages",
    "_averages",
    "_local",
    "_single",
    "_sliding",
    "_proxies",
)
