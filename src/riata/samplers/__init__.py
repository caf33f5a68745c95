"""Propose the next point of a search, from the points tried and their values.

A sampler sees a unit cube and never a parameter's values. What it proposes depends only on its seed and on
the history, so a search that is read back from a journal goes on as if it had never stopped.
"""

from riata._core.cpu import load_kernels

load_kernels(__name__, "_parzen")
