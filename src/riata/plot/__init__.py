"""Pictures of fitted models. Each function draws on the Matplotlib `Axes` given as `ax`, or on a new one."""

try:
    import matplotlib  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'riata.plot needs Matplotlib; install the "plot" extra: pip install "riata[plot]"', name=error.name
    ) from error

from riata.plot.bars import coefficients
from riata.plot.bootstrap import bias_variance
from riata.plot.branches import tree
from riata.plot.curves import cv
from riata.plot.epochs import training
from riata.plot.geometry import constraint
from riata.plot.margins import losses
from riata.plot.paths import path
from riata.plot.regions import boundary
from riata.plot.rounds import boosting
from riata.plot.smoothing import smooth
from riata.plot.trials import search

__all__ = [
    "bias_variance",
    "boosting",
    "boundary",
    "coefficients",
    "constraint",
    "cv",
    "losses",
    "path",
    "search",
    "smooth",
    "training",
    "tree",
]
