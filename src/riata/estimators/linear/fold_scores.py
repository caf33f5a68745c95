"""Score a path of linear models on a fold's held-out rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from riata._core.arrays import Floats
from riata._core.folds import Fold
from riata.estimators.linear.origin import Moved, restored
from riata.estimators.linear.training import Training
from riata.estimators.linear_base import LinearModel, regression_attributes
from riata.linear.solution import Solution
from riata.selection.validation import (
    score_loss,
)

# Held-out predictions are scored in blocks of about this many numbers, which stay in cache.
_SCORED_AT_ONCE = 1 << 17


def held_out_losses(training: Training, weights: Floats, solution: Solution, fold: Fold) -> Floats:
    """The family's own loss on a fold's held-out rows, at each penalty."""
    rows = training.rows
    losses = np.zeros(len(solution.values))
    # Picking columns out of a sparse matrix reads all of it, so that is done once.
    height = max(_SCORED_AT_ONCE // solution.intercept.size, 1) if isinstance(rows.X, np.ndarray) else 1 << 16
    for top in range(0, len(fold.test), height):
        block = fold.test[top : top + height]
        link = solution.link(rows.X, block)
        if rows.offset is not None:
            link += rows.offset[block, None, :]
        weight = weights[block]
        losses += weight.sum() * training.family.held_out_loss(link, training.targets[block], weight)
    return losses / weights[fold.test].sum()


def fold_scorer(
    training: Training, scoring: Any, kind: type[LinearModel]
) -> Callable[[Solution, Fold], Floats]:
    """How to score a path on a fold. A scorer sees models of this `kind`."""
    if isinstance(training, Moved) and callable(scoring):
        # The user's own scorer may look at X, so it gets the columns as they were given.
        moved, as_given = training, fold_scorer(training.given, scoring, kind)
        return lambda solution, fold: as_given(restored(moved, solution), fold)
    training = training.folded
    own_losses = getattr(training, "held_out_losses", partial(held_out_losses, training))
    if scoring is None:
        return partial(own_losses, training.rows.weight)
    if isinstance(scoring, str) and scoring == training.family.scorer:
        return partial(own_losses, training.own_weight)
    loss, rows = score_loss(scoring), training.rows

    def model_with(coef: Floats, intercept: Floats) -> LinearModel:
        model, fitted = kind(), {"coef_": coef, "intercept_": intercept}
        if not training.family.classifies:
            fitted = regression_attributes(coef, intercept, training.y.ndim)
        model._store(**training.learnt, **fitted)
        return model

    def losses(solution: Solution, fold: Fold) -> Floats:
        X, y = rows.X[fold.test], rows.y[fold.test]
        weight = None if training.scoring_weight is None else training.scoring_weight[fold.test]
        result = np.empty(len(solution.values))
        for index in range(len(result)):
            model = model_with(solution.coef(index, X.shape[1]), solution.intercept[index])
            model._hold_out(None if rows.offset is None else rows.offset[fold.test])
            result[index] = loss(model, X, y, weight)
        return result

    return losses
