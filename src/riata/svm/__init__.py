"""Support vector machines: the exact linear and kernel solvers, and Pegasos."""

import riata._core  # noqa: F401  (its kernels load first)
from riata._core.cpu import load_kernels

load_kernels(__name__, "_rows", "_objective", "_machine", "_sweeps", "_newton", "_descent")
load_kernels(__name__, "_steps", "_epoch", "_kernels", "_smo", "_grams")
