"""Draw the course of a boosted model."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from riata._core.lazy import refuse_lazy
from riata.estimators import parameters
from riata.estimators.labels import read_labels
from riata.estimators.rows import read_weight, row_numbers
from riata.estimators.trees.base import TreeModel
from riata.plot.canvas import GREY, axes, label_axes, legend, line_style
from riata.plot.plane import read_plane
from riata.plot.regions import boundary

# The area, in square points, of all the markers together, and of the largest.
_INK, _LARGEST = 4000, 400


def _errors(model: Any, X: Any, y: Any, sample_weight: Any = None) -> list[float]:
    if hasattr(model, "classes_"):
        return [1 - score for score in model.staged_score(X, y, sample_weight)]
    refuse_lazy("sample_weight", sample_weight)
    return [
        float(np.average((guess - row_numbers("y", y, len(guess))) ** 2, weights=sample_weight))
        for guess in model.staged_predict(X)
    ]


def _round(model: Any, X: Any, y: Any, sample_weight: Any, number: int, ax: Axes | None) -> Axes:
    if not hasattr(model, "classes_") or number > len(model.estimators_):
        raise ValueError(
            f"round={number} needs a classifier with that many; model has {len(model.estimators_)}"
        )
    n = len(read_plane(X).points)
    (classes, codes), given, logs = read_labels(y, n), read_weight(sample_weight, n), np.zeros(n)
    for member, vote in zip(model.estimators_[: number - 1], model.estimator_weights_, strict=False):
        logs += vote * (member.predict(X) != classes[codes])
    weight = np.exp(logs - logs.max()) * (1 if given is None else given)
    ax = boundary(model.estimators_[number - 1], X, y, ax=ax)
    areas = weight * min(_INK / weight.sum(), _LARGEST / weight.max())
    # `boundary` has drawn the classes last, the commonest first.
    for code, dots in zip(
        np.argsort(-np.bincount(codes), kind="stable"), ax.collections[-len(classes) :], strict=True
    ):
        dots.set(sizes=areas[codes == code])
    member = model.estimators_[number - 1]
    if isinstance(member, TreeModel) and member.tree_.node_count == 3:
        # A stump whose sides vote alike would otherwise not show.
        line = ax.axhline if member.tree_.feature[0] else ax.axvline
        line(member.tree_.threshold[0], color=GREY, linestyle="--", linewidth=0.8)
    error, vote = model.estimator_errors_[number - 1], model.estimator_weights_[number - 1]
    ax.set_title(f"round {number}: weighted error {error:.3g}, vote weight {vote:.3g}")
    return ax


def boosting(
    model: Any,
    X: Any,
    y: Any,
    X_test: Any = None,
    y_test: Any = None,
    *,
    sample_weight: Any = None,
    round: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw training and test error by round, against the bound on the first; or one round in the plane.

    Parameters
    ----------
    model : estimator
        A fitted AdaBoost model. The bound is a classifier's exponential loss, drawn for two classes.
    X, y : array-like
        The training rows.
    X_test, y_test : array-like, optional
        Rows that the fit never saw.
    sample_weight : array-like of shape (n_samples,), optional
        The weights that the fit was given.
    round : int, optional
        Draw this round's member instead, counting from 1, with each row's area in proportion to the weight
        that it then had. X must have two columns.
    ax : Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(200, noise=0.1, factor=0.5, random_state=0)
    >>> model = riata.AdaBoostClassifier().fit(X[:100], y[:100])
    >>> ax = riata.plot.boosting(model, X[:100], y[:100], X[100:], y[100:])
    >>> ax = riata.plot.boosting(model, X[:100], y[:100], round=3)
    """
    if not (hasattr(model, "staged_predict") and hasattr(model, "summary")):
        raise ValueError(f"model must be one of riata's AdaBoost models; got {type(model).__name__}")
    model._require_fitted()
    if round is not None:
        return _round(model, X, y, sample_weight, parameters.count("round", round), ax)
    if (X_test is None) != (y_test is None):
        raise ValueError("X_test and y_test go together; pass both or neither")
    curves: dict[str, Any] = {"training": _errors(model, X, y, sample_weight)}
    if X_test is not None:
        curves["test"] = _errors(model, X_test, y_test)
    ax, counts = axes(ax), np.arange(1, len(model.estimators_) + 1)
    lines = [(ax.plot(counts, curves[name], **line_style(i))[0], name) for i, name in enumerate(curves)]
    if len(getattr(model, "classes_", ())) == 2:
        bound = np.minimum(model.history_["exponential_loss"], 1)
        lines.append((ax.plot(counts, bound, ":", color=GREY)[0], "bound on training error"))
    ax.set_ylim(bottom=0)
    legend(ax, lines)
    label_axes(ax, "rounds", model._loss_name())
    return ax
