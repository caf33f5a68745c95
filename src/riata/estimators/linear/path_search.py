"""Choose a descent model's penalty, `l1_ratio` and relaxation by cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from riata._core.arrays import Floats
from riata._core.folds import Fold
from riata.estimators import parameters
from riata.estimators.linear.path import Path
from riata.estimators.linear.training import Training
from riata.estimators.linear_base import LinearModel, regression_attributes
from riata.linear.path import PathFit, penalty_grid, reach_every_column
from riata.linear.solution import Solution, joined
from riata.selection.curve import RULES
from riata.selection.validation import (
    Selection,
    cross_validate,
    extend_geometric,
    held_out_weights,
    over_folds,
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


@dataclass(frozen=True)
class Search:
    """`selection` has axes for `l1_ratio` and `relax`; `solution` is their chosen path on all rows."""

    selection: Selection
    solution: Solution
    path: Path
    index: int
    l1_ratio: float
    relax: float
    worst_gap: float
    #: For each fold and `l1_ratio`, its path at the chosen `relax`; kept only `by_total_weight`.
    fold_paths: list[list[Solution]]


def extend_to_richer(values: Floats, end: int, turn: int) -> Floats | None:
    """The lasso's grid starts at the null model, and nothing is simpler than that."""
    return None if end == 0 else extend_geometric(values, end, turn)


def search_path(
    training: Training,
    folds: list[Fold],
    score: Callable[[Solution, Fold], Floats],
    *,
    alphas: int | Floats,
    eps: float | Floats,
    l1_ratios: Floats,
    relax: Any,
    rule: Any,
    by_total_weight: bool = False,
) -> Search:
    """With `by_total_weight` the penalty stands against the summed loss, so a fold's alpha is larger."""
    rule = parameters.choice("rule", rule, RULES)
    blends = parameters.numbers("relax", relax, 0, 1, ends="[]").tolist()
    problem, weight = training.problem(thorough=True, folds=folds), training.folded.rows.weight
    # Balancing the classes keeps the total of each sample's own weights.
    counted = training.own_weight if training.balanced else weight
    first = PathFit(problem.whole, l1_ratios.max())
    level = first.level()
    grids = [
        penalty_grid(level, ratio, alphas, span) if isinstance(alphas, int) else alphas
        for ratio, span in np.broadcast(l1_ratios, eps)
    ]
    automatic = isinstance(alphas, int) and alphas > 2 and level > 0 and np.max(eps) < 1
    grid = np.array(grids)
    if automatic:
        grid = reach_every_column(grid, l1_ratios, problem.whole, max(np.max(eps), 1e-3))
    gaps: list[float] = []
    stretches: dict[Fold, dict[float, list[list[Solution]]]] = {fold: {} for fold in folds}

    def fold_losses(fold: Fold, values: Floats) -> Floats:
        sample, losses, paths = problem.sample(fold), [], []
        scale = counted.sum() / counted[fold.train].sum() if by_total_weight else 1
        for ratio, [grid] in zip(l1_ratios, values, strict=True):
            solutions = PathFit(sample, ratio).solve(scale * grid, blends)
            gaps.extend(solution.worst_gap for solution in solutions)
            losses.append([score(solution, fold) for solution in solutions])
            if by_total_weight:
                paths.append(solutions)
        stretches[fold][-values.flat[0]] = paths
        return np.array(losses)

    extend = extend_to_richer if l1_ratios.all() else extend_geometric
    selection = cross_validate(
        over_folds(fold_losses, folds, notes=[gaps, stretches]),
        grid[:, None, :],
        held_out_weights(folds, weight),
        extend if automatic else None,
    )
    ratio, blend = selection.setting
    l1_ratio, grid = float(l1_ratios[ratio]), selection.curve.values
    fit = first if l1_ratio == first.l1_ratio else PathFit(problem.whole, l1_ratio)
    [solution] = fit.solve(grid, [blends[blend]])
    path = Path._of(grid, solution, training, starts_null=bool(grid[0] * l1_ratio >= level * (1 - 1e-9)))
    fold_paths = [
        [
            joined([stretch[blend] for stretch in parts], axis=0)
            for parts in zip(*(found[key] for key in sorted(found)), strict=True)
        ]
        for found in stretches.values()
    ]
    gap = float(np.max([*gaps, solution.worst_gap]))
    return Search(
        selection, solution, path, selection.curve.index(rule), l1_ratio, blends[blend], gap, fold_paths
    )
