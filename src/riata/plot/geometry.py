"""`constraint`: why the lasso's corners give zeros, and ridge's circle does not."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from riata._core.arrays import Floats
from riata.estimators import parameters
from riata.estimators.linear.elastic_net import ElasticNet
from riata.estimators.linear.fit_path import fit_path
from riata.estimators.rows import row_numbers
from riata.plot.canvas import BLUE, GREY, VERMILION, axes, label_axes, legend
from riata.plot.models import coefficient_label
from riata.plot.plane import read_plane

# The contours' sizes, as multiples of the one that touches the region.
_RINGS = np.array([1 / 3, 2 / 3, 1, 4 / 3])
_RESOLUTION = 400
_TOL = 1e-12


def _outline(coef: Floats, l1_ratio: float) -> Floats:
    """The coefficients whose penalty equals that of `coef`, once round the origin."""
    budget = l1_ratio * np.abs(coef).sum() + (1 - l1_ratio) / 2 * coef @ coef
    angle = np.linspace(0, 2 * np.pi, _RESOLUTION + 1)
    direction = np.array([np.cos(angle), np.sin(angle)])
    linear = l1_ratio * np.abs(direction).sum(axis=0)
    # The root of a quadratic in the radius, in the form that holds for the lasso too.
    return direction * (
        2 * budget / (linear + np.sqrt(linear**2 + 2 * (1 - l1_ratio) * budget)) if budget else 0
    )


def constraint(
    X: Any,
    y: Any,
    *,
    l1_ratio: float = 1.0,
    alpha: float | None = None,
    standardize: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw the contours of the squared error for two coefficients, against the penalty's region.

    The region holds the coefficients whose penalty is at most the fit's. The fit is where a contour first
    touches it.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_samples, 2)
        Two numeric columns.
    y : array-like of shape (n_samples,)
        The target.
    l1_ratio : float, default=1.0
        The shape of the region: 1 is the lasso's diamond and 0 is ridge's disc.
    alpha : float, optional
        The penalty, as in `ElasticNet`. By default, one that about halves the coefficients' length.
    standardize : bool, default=True
        Penalise and draw the coefficients of z-scored columns.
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
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ax = riata.plot.constraint(X[["bmi", "s4"]], y, l1_ratio=1)
    """
    plane, standardize = read_plane(X), parameters.flag("standardize", standardize)
    y = row_numbers("y", y, len(plane.points))
    if not (np.ptp(plane.points, axis=0).all() and np.ptp(y)):
        raise ValueError("X's columns and y must vary: with a constant one there are no contours to draw")
    columns = plane.points - plane.points.mean(axis=0)
    if standardize:
        columns /= columns.std(axis=0)
    free = ElasticNet(0, tol=_TOL).fit(columns, y).coef_
    if alpha is None:
        whole = fit_path(columns, y, l1_ratio=l1_ratio, alphas=200, eps=1e-6)
        alpha = whole.alphas[np.argmin(np.abs(np.hypot(*whole.coef.T) - np.hypot(*free) / 2))]
    coef = ElasticNet(alpha, l1_ratio=l1_ratio, tol=_TOL).fit(columns, y).coef_
    outline, root = _outline(coef, l1_ratio), np.linalg.qr(columns, mode="r")
    # The error exceeds its least by the square of this distance from the least-squares fit.
    touching = np.hypot(*root @ (coef - free)) if alpha else np.hypot(*root @ free) / 2
    reach = np.hypot(*(coef - free)) if alpha else np.hypot(*free) / 2
    extremes = np.column_stack([outline, free - reach, free + reach])
    middle, half = (
        (extremes.max(axis=1) + extremes.min(axis=1)) / 2,
        0.6 * np.ptp(extremes, axis=1).max() or 1,
    )
    across, up = np.linspace(middle - half, middle + half, _RESOLUTION).T
    distance = np.hypot(*np.tensordot(root, np.array(np.meshgrid(across - free[0], up - free[1])), 1))

    ax = axes(ax)
    ax.axhline(0, color=GREY, linewidth=0.6)
    ax.axvline(0, color=GREY, linewidth=0.6)
    [region] = ax.fill(*outline, facecolor=(BLUE, 0.2), edgecolor=BLUE)
    widths = np.where(_RINGS == 1, 1.6, 0.6)
    ax.contour(across, up, distance, (touching or half) * _RINGS, colors=VERMILION, linewidths=widths)
    [least] = ax.plot(*free, "x", color=VERMILION)
    [fitted] = ax.plot(*coef, "o", color="black")
    kind = {0.0: "ridge", 1.0: "lasso"}.get(l1_ratio, f"elastic net, l1_ratio={l1_ratio:g}")
    legend(
        ax,
        [(region, kind), (least, "least squares"), (fitted, f"fit at alpha={alpha:.3g}")],
        loc="best",
        framealpha=1,
    )
    ax.set(xlim=across[[0, -1]], ylim=up[[0, -1]], aspect="equal")
    label_axes(ax, *(f"{coefficient_label(standardize, [])} of {name}" for name in plane.names))
    return ax
