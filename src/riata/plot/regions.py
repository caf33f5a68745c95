"""`boundary`: a classifier's regions in two dimensions."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from sklearn.utils.validation import check_is_fitted

from riata.estimators import parameters
from riata.estimators.labels import read_labels
from riata.plot.canvas import GREY, axes, colour, label_axes, legend, point_style, short
from riata.plot.machines import draw_margins
from riata.plot.plane import read_plane

_TINT = 0.18
# Past this many rows the points shrink, and are stored as an image so that a vector file stays small.
_FEW_POINTS = 500


def boundary(model: Any, X: Any, y: Any = None, *, resolution: int = 400, ax: Axes | None = None) -> Axes:
    """Shade the plane by the class that a model predicts, and draw the rows on it.

    riata's support vector machines also get rings round their support vectors and, with two classes, margins.

    Parameters
    ----------
    model : a fitted classifier
        Any classifier of two numeric columns, riata's or not; a ``Pipeline`` too.
    X : array-like or DataFrame of shape (n_samples, 2)
        The rows to draw, which also set the limits.
    y : array-like of shape (n_samples,), optional
        Their classes, each of which gets a colour and a marker.
    resolution : int, default=400
        How many places to predict along each axis.
    ax : Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> X = X[["alcohol", "flavanoids"]]
    >>> ax = riata.plot.boundary(riata.LogisticRegression().fit(X, y), X, y)
    """
    check_is_fitted(model)
    if not hasattr(model, "classes_"):
        raise ValueError(f"model must be a classifier; got {type(model).__name__}")
    plane = read_plane(X)
    across, up, grid = plane.grid(parameters.count("resolution", resolution, 2))
    predicted, cells = read_labels(model.predict(grid), resolution**2)
    given, codes = (predicted[:0], None) if y is None else read_labels(y, len(plane.points))
    classes = list(dict.fromkeys([*np.asarray(model.classes_).tolist(), *given.tolist()]))
    cells = np.array([classes.index(label) for label in predicted.tolist()])[cells].reshape(resolution, -1)

    ax = axes(ax)
    tints = ListedColormap([colour(index) for index in range(len(classes))])
    half = np.array([-1, 1]) / (2 * resolution - 2)
    left, right, bottom, top = (end for axis in (across, up) for end in axis[[0, -1]] + half * np.ptp(axis))
    ax.imshow(
        cells,
        tints,
        vmin=-0.5,
        vmax=len(classes) - 0.5,
        alpha=_TINT,
        extent=(left, right, bottom, top),
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )
    # Pale tints are hard to tell apart, so a line divides them too.
    for index in np.unique(cells)[1:]:
        ax.contour(across, up, cells == index, [0.5], colors=GREY, linewidths=0.8)
    crowding = max(len(plane.points) / _FEW_POINTS, 1)
    dots: dict[str, Any] = {"s": max(20 / crowding**0.5, 2), "linewidths": 0, "rasterized": crowding > 1}
    handles: list[Artist] = [Patch(color=colour(index), alpha=2 * _TINT) for index in range(len(classes))]
    if codes is None:
        ax.scatter(*plane.points.T, color=GREY, **dots)
    else:
        # The rarest class goes on top, where the others cannot bury it.
        for code in np.argsort(-np.bincount(codes), kind="stable"):
            index = classes.index(given.tolist()[code])
            members = plane.points[codes == code]
            handles[index] = ax.scatter(members[:, 0], members[:, 1], **point_style(index), **dots)
    entries = list(zip(handles, map(short, classes), strict=True))
    entries += draw_margins(ax, model, plane, X, y, dots["s"])
    legend(ax, entries, loc="best" if crowding == 1 else "upper right", markerscale=(30 / dots["s"]) ** 0.5)
    label_axes(ax, *plane.names)
    return ax
