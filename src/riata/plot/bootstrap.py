"""`bias_variance`: the two parts of a model's error along its knob, from bootstrap resamples."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from scipy import sparse
from sklearn.base import is_classifier

from riata._core.arrays import Floats, Indices
from riata._core.lazy import refuse_lazy
from riata._core.progress import Stage, tick
from riata._core.threads import using_threads
from riata.estimators import parameters
from riata.estimators.labels import read_labels
from riata.estimators.matrices import checked_rows
from riata.estimators.rows import read_target
from riata.plot.canvas import axes, label_axes, legend, line_style
from riata.plot.knobs import scale_knob
from riata.plot.sweeps import Sweep, read_sweep
from riata.selection.seeds import read_random_state
from riata.selection.subsets import take_rows


def _decompose(
    sweep: Sweep, X: Any, y: Any, targets: Floats, strata: list[Indices], n_resamples: int, random: Any
) -> tuple[Floats, Floats]:
    """The out-of-bag error and variance at each value, summed over the outputs and averaged over the rows."""
    n, done = len(targets), list[None]()
    counts, squares = np.zeros((n, 1)), np.zeros((n, len(sweep.values)))
    sums = np.zeros((*squares.shape, targets.shape[1]))
    with Stage(n_resamples, done.__len__):
        for _ in range(n_resamples):
            drawn = np.concatenate([random.choice(stratum, len(stratum)) for stratum in strata])
            left = np.flatnonzero(np.bincount(drawn, minlength=n) == 0)
            if len(left):
                # Residuals, unlike predictions, lose no digits to the target's offset when squared.
                residual = (
                    sweep.predict(take_rows(X, drawn), y[drawn], take_rows(X, left)) - targets[left, None]
                )
                counts[left] += 1
                sums[left] += residual
                squares[left] += np.square(residual).sum(axis=2)
            done.append(None)
            tick()
    kept = counts[:, 0] > 1
    if not kept.any():
        raise ValueError(f"no row was left out of two resamples; raise n_resamples={n_resamples} or add rows")
    counts, squares, sums = counts[kept], squares[kept], sums[kept]
    variance = (squares - np.square(sums).sum(axis=2) / counts) / (counts - 1)
    return (squares / counts).mean(axis=0), variance.mean(axis=0)


def bias_variance(
    model: Any,
    X: Any,
    y: Any,
    *,
    knob: str | None = None,
    values: Any = None,
    n_resamples: int = 50,
    random_state: Any = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw a model's squared error along its knob, split into variance and the rest.

    The model is refitted on bootstrap resamples, and each row is predicted by the fits that left it out.
    The variance is that of those predictions. The rest of their error is squared bias plus noise, which one
    data set cannot tell apart. The rest also holds whatever all the resamples overfit in common, so it may
    rise again for the richest models. A resample has about 63% of the distinct rows, so the error is above
    the cross-validated one.

    A classifier is resampled within each class. Its error is half the Brier score of its probabilities or,
    if it gives none, its share of mistakes.

    Parameters
    ----------
    model : estimator
        Any regressor or classifier, riata's or not, fitted or not. It is left unchanged. One of riata's CV
        models stands for the plain model at the other settings that it chose.
    X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
        The rows.
    y : array-like of shape (n_samples,) or (n_samples, n_targets)
        The target.
    knob : str, optional
        The parameter to vary; by default the model's own, such as `alpha` or `C`. Along the knob of one of
        riata's models that has a path, each resample costs one path.
    values : array-like, optional
        Its values, simplest model first. By default, 25 from the grid of the matching CV model.
    n_resamples : int, default=50
        How many resamples to fit.
    random_state : int or RandomState, default=0
        Seeds the resamples.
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
    >>> ax = riata.plot.bias_variance(riata.Lasso(), X[:60], y[:60])
    """
    n_resamples, random = parameters.count("n_resamples", n_resamples, 2), read_random_state(random_state)
    if getattr(model, "_needs_offset", False):
        raise ValueError("model was fitted with an offset, which bias_variance cannot resample")
    refuse_lazy("X", X)
    X = checked_rows(X) if sparse.issparse(X) else X
    rows = X if hasattr(X, "shape") else np.asanyarray(X)
    if is_classifier(model):
        classes, codes = read_labels(y, rows.shape[0])
        y, targets, n_classes = classes[codes], np.eye(len(classes))[codes], len(classes)
        strata = [np.flatnonzero(column) for column in targets.T]
    else:
        y = read_target(y, rows.shape[0])
        targets, n_classes, strata = y.reshape(len(y), -1), 0, [np.arange(len(y))]
    with using_threads(parameters.jobs(getattr(model, "n_jobs", None))):
        sweep = read_sweep(model, knob, values, X, y, n_classes)
        parts = _decompose(sweep, rows, y, targets, strata, n_resamples, random)
    error, variance = np.array(parts) / (2 if n_classes else targets.shape[1])

    ax, x = axes(ax), sweep.values.astype(np.float64)
    scale_knob(ax, x)
    curves = {"error": error, "squared bias + noise": error - variance, "variance": variance}
    entries: list[tuple[Artist, str]] = [
        (ax.plot(x, curve, marker=".", **line_style(index))[0], name)
        for index, (name, curve) in enumerate(curves.items())
    ]
    ax.set_ylim(bottom=min(0, (error - variance).min()))
    legend(ax, entries, loc="best")
    label_axes(ax, sweep.knob, "out-of-bag mean squared error")
    return ax
