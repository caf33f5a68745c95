"""Cross-validate a whole path at a time, extending an automatic grid that ends too soon."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf, nan, prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import get_scorer

from riata._core.arrays import Floats
from riata._core.cluster import Spread
from riata._core.folds import Fold
from riata._core.memory import require_memory
from riata.selection.curve import CVCurve, first_least

_MOST_EXTENSIONS = 5
# Only these named scores mean the same when each row is scored alone.
_ROW_MEANS = {"accuracy", "neg_log_loss", "neg_brier_score"} | {
    f"neg_mean_{name}"
    for name in (
        "squared_error",
        "absolute_error",
        "squared_log_error",
        "absolute_percentage_error",
        "poisson_deviance",
        "gamma_deviance",
    )
}
# A curve has levelled out when its last step gains less than this share of its height, and less than
# the step before.
_LEVEL = 1e-5
# Exact fits can follow a nearly noiseless curve further: while a step gains this share of the loss itself.
_STILL_FALLING = 1e-2

#: Given the grid and which end it needs (0 for simpler models, -1 for richer) and how many extensions
#: came before, the values to add there, simplest first; or None if the grid cannot go on.
Extender = Callable[[NDArray[Any], int, int], NDArray[Any] | None]
ScoreLoss = Callable[[Any, Any, Any, Floats | None], float]


@dataclass(frozen=True)
class Selection:
    """`values` is (*settings, n_values) or broadcasts to it; `losses` is (n_folds, *settings, n_values)."""

    values: NDArray[Any]
    losses: Floats
    setting: tuple[int, ...]
    curve: CVCurve
    #: The weights of the curve's folds.
    fold_weights: Floats


def select(values: NDArray[Any], losses: Floats, fold_weights: Floats) -> Selection:
    """Choose the setting whose curve dips lowest. Folds that no candidate could be scored on are left out."""
    scored = ~np.isnan(losses.reshape(len(losses), -1)).all(axis=1)
    counted, fold_weights = (losses, fold_weights) if scored.all() else (losses[scored], fold_weights[scored])
    with np.errstate(invalid="ignore"):
        mean = (fold_weights / fold_weights.sum() @ counted.reshape(len(counted), losses[0].size)).reshape(
            losses.shape[1:]
        )
    if not scored.any() or np.isnan(mean).all():
        raise ValueError(
            "scoring gave NaN for every candidate; it needs more rows or classes in each fold, so use "
            "fewer folds, or a score that is a mean over rows"
        )
    setting = tuple(int(index) for index in np.unravel_index(first_least(mean), mean.shape)[:-1])
    chosen = np.broadcast_to(values, mean.shape)[setting].copy()
    curve = CVCurve(
        chosen, counted.transpose(*range(1, losses.ndim - 1), 0, -1)[setting].copy(), fold_weights
    )
    return Selection(values, losses, setting, curve, fold_weights)


def _open_end(curve: CVCurve, exact: bool) -> int | None:
    """The end of the grid at which the loss is least and still falling, if there is one."""
    best, count = curve.index(), len(curve.values)
    if count < 3 or 0 < best < count - 1:
        return None
    last, before, earlier = curve.mean[:3] if best == 0 else curve.mean[:-4:-1]
    height = np.abs(curve.mean[np.isfinite(curve.mean)]).max(initial=0)
    level = min(_LEVEL * height, _STILL_FALLING * abs(last) if exact else inf)
    if before - last <= min(level, max(earlier - before, 0)):
        return None
    return 0 if best == 0 else -1


def cross_validate(
    losses_at: Callable[[NDArray[Any]], Floats],
    values: NDArray[Any],
    fold_weights: Floats,
    extend: Extender | None = None,
    *,
    exact: bool = False,
) -> Selection:
    """Select along `values`. `losses_at(values)` gives every fold's losses, as `over_folds` does.

    `exact` says that the fits have no tolerance, so that even the smallest losses mean something.
    """
    selection = select(values, losses_at(values), fold_weights)
    for turn in range(_MOST_EXTENSIONS):
        end = _open_end(selection.curve, exact)
        more = None if extend is None or end is None else extend(selection.values, end, turn)
        if more is None:
            break
        order = -1 if end == 0 else 1
        values = np.concatenate([selection.values, more][::order], axis=-1)
        losses = np.concatenate([selection.losses, losses_at(more)][::order], axis=-1)
        selection = select(values, losses, fold_weights)
    return selection


def over_folds(
    fold_losses: Callable[[Fold, NDArray[Any]], Floats],
    folds: Sequence[Fold],
    cost: float = inf,
    notes: Sequence[Any] = (),
) -> Callable[[NDArray[Any]], Floats]:
    """Run a fold's fit and scoring for every fold. `notes` are what it writes to, as in `Spread`."""
    # The rows of Dask data are on the workers already.
    spread = Spread(fold_losses, folds, cost, notes, local=folds[0].stands_in)

    def losses_at(values: NDArray[Any]) -> Floats:
        # The losses are held by fold, as one array, and again in the curve.
        counts = values.size, len(folds)
        require_memory(24 * prod(counts), "{:,} candidates in {:,} folds", "use fewer of either", *counts)
        return np.array(spread(values))

    return losses_at


def held_out_weights(folds: Sequence[Fold], weight: Floats) -> Floats:
    return np.array([weight[fold.test].sum() for fold in folds])


def extend_geometric(values: NDArray[Any], end: int, turn: int) -> NDArray[Any]:
    """Continue a geometric grid by a third of a hundred values at most, with longer strides at each turn."""
    count = min(max(values.shape[-1] // 3, 2), 33)
    edge, inner = (values[..., :1], values[..., 1:2]) if end == 0 else (values[..., -1:], values[..., -2:-1])
    ratio = np.clip((edge / inner) ** (2 if turn else 1), 10 ** (-8 / count), 10 ** (8 / count))
    more = edge * ratio ** np.arange(1, count + 1)
    return np.asarray(more[..., ::-1] if end == 0 else more)


def score_loss(scoring: Any) -> ScoreLoss:
    """A scikit-learn scorer, or its name, as a loss of (model, X, y, weight).

    The loss is NaN on a fold with too few rows or classes for the scorer.
    """
    if not (isinstance(scoring, str) or callable(scoring)):
        raise ValueError(f"scoring must be a scorer, a scorer's name or None; got {scoring!r}")
    try:
        scorer = get_scorer(scoring)
    except ValueError as error:
        raise ValueError(f"scoring: {error}") from None

    def loss(model: Any, X: Any, y: Any, weight: Floats | None) -> float:
        if len(y) == 1 and isinstance(scoring, str) and scoring not in _ROW_MEANS:
            return nan
        try:
            return -float(scorer(model, X, y, **({} if weight is None else {"sample_weight": weight})))
        except ValueError as error:
            if hasattr(model, "classes_") and len(set(y)) < len(model.classes_):
                return nan
            raise ValueError(f"scoring={scoring!r} failed: {error}") from error

    return loss
