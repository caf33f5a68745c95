"""`smooth`: a fitted curve through its data."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from scipy import stats
from sklearn.base import is_regressor

from riata._core.design import require_finite
from riata.estimators import parameters
from riata.estimators.features import read_features
from riata.estimators.neighbors.local_regression import LocalModel
from riata.estimators.rows import read_target
from riata.neighbors.storage import as_dense
from riata.plot.canvas import BLUE, GREY, axes, label_axes, legend, short
from riata.plot.models import require_model

# Enough for a curve to look smooth, and a step of a neighbour average to look upright.
_POINTS = 500
# Past this many rows the dots fade, and are drawn as a picture so that a vector file stays small.
_MANY_ROWS = 2000


def smooth(model: Any, X: Any, y: Any, *, level: float | None = 0.95, ax: Axes | None = None) -> Axes:
    """Draw the data and a regressor's curve, with a pointwise confidence band for a local regression.

    Parameters
    ----------
    model : fitted regressor of one numeric column and one target
        Such as `LocalRegressionCV` or `KNeighborsRegressor`.
    X : array-like or DataFrame of shape (n_samples, 1)
        The rows to draw. The curve spans them.
    y : array-like of shape (n_samples,)
        Their targets.
    level : float or None, default=0.95
        The band's confidence, from Student's t on the residual degrees of freedom. None draws no band.
    ax : Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> ax = riata.plot.smooth(riata.LocalRegressionCV().fit(X[:, [2]], y), X[:, [2]], y)
    """
    require_model(model, "predict", "a fitted regressor, such as LocalRegression")
    if not is_regressor(model):
        raise ValueError(
            f"model must be a regressor; got {type(model).__name__}, for which see plot.boundary"
        )
    if model.n_features_in_ != 1 or (model._layout and model._layout["levels"]):
        raise ValueError(
            f"model must be fitted on one numeric column; it has {model.coef_names_.tolist()[:9]}"
        )
    level = None if level is None else parameters.number("level", level, 0, 1, ends="()")
    rows: Any = read_features(model, X).matrix
    x = as_dense(rows)[:, 0]
    require_finite(rows, model._layout and model._layout["names"])
    values, first = read_target(y, len(x)), model.predict(x[:1, None])
    if values.size != len(x) or first.size != 1:
        raise ValueError("y and the model must have one target; fit and draw them one by one")
    grid = np.linspace(float(x.min()), float(x.max()), _POINTS)
    curve, margin = model.predict(grid[:, None]).ravel(), None
    if level is not None and isinstance(model, LocalModel) and np.isfinite(model.residual_std_).all():
        errors = model.predict(grid[:, None], return_std=True)[1].ravel()
        margin = stats.t.ppf((1 + level) / 2, model.residual_df_) * errors

    ax = axes(ax)
    alpha = max(0.7 * min(_MANY_ROWS / len(x), 1), 0.05)
    ax.scatter(x, values, s=12, color=GREY, alpha=alpha, linewidths=0, rasterized=len(x) > _MANY_ROWS)
    entries: list[tuple[Artist, str]] = [(ax.plot(grid, curve, color=BLUE)[0], type(model).__name__)]
    if level is not None and margin is not None:
        band = ax.fill_between(grid, curve - margin, curve + margin, color=BLUE, alpha=0.2, linewidth=0)
        entries.append((band, f"{100 * level:g}% pointwise band"))
    series = nw.from_native(y, series_only=True, pass_through=True)
    name = series.name if isinstance(series, nw.Series) else None
    label_axes(ax, short(model.coef_names_[0]) if model._layout else "x", short(name) if name else "y")
    legend(ax, entries)
    return ax
