"""Draw the course of a network's training."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from riata.plot.canvas import GREY, axes, label_axes, legend, line_style
from riata.plot.models import require_model

# Losses that span more than this factor get a logarithmic axis.
_WIDE_RANGE = 30


def training(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a network's loss by epoch: on the training rows, and with early stopping on the held-out ones.

    Neither includes the penalties. The training loss is the mean over the batches, with dropout on.

    Parameters
    ----------
    model : estimator
        A fitted `MLPClassifier` or `MLPRegressor`, whose solver is Adam or SGD.
    ax : Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_digits
    >>> model = riata.MLPClassifier(early_stopping=True, random_state=0).fit(*load_digits(return_X_y=True))
    >>> ax = riata.plot.training(model)
    """
    if getattr(model, "solver", None) == "lbfgs":
        raise ValueError('solver="lbfgs" has no epochs to draw; fit with solver="adam" or "sgd"')
    require_model(model, "loss_curve_", 'an MLPClassifier or MLPRegressor with solver="adam" or "sgd"')
    history = model.history_
    curves = {
        name: history[f"{name}_loss"] for name in ("training", "validation") if f"{name}_loss" in history
    }
    ax, epochs = axes(ax), np.arange(1, len(model.loss_curve_) + 1)
    marker = "o" if len(epochs) == 1 else None
    lines: list[tuple[Artist, str]] = [
        (ax.plot(epochs, curves[name], marker=marker, **line_style(i))[0], name)
        for i, name in enumerate(curves)
    ]
    if model.best_epoch_:
        lines.append((ax.axvline(model.best_epoch_, color=GREY, linestyle=":"), "best score, kept"))
    losses = np.concatenate(list(curves.values()))
    if 0 < _WIDE_RANGE * np.nanmin(losses) < np.nanmax(losses):
        ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    legend(ax, lines)
    label_axes(ax, "epoch", model._loss_name())
    return ax
