"""Choose a descent model's penalty, `l1_ratio` and relaxation by cross-validation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riata._core.arrays import Floats
from riata._core.folds import Fold
from riata.estimators import parameters
from riata.estimators.linear.fold_scores import fold_scorer
from riata.estimators.linear.origin import near_origin, restored
from riata.estimators.linear.path import Path
from riata.estimators.linear.training import Training
from riata.estimators.linear_base import LinearModel
from riata.linear.grid import penalty_grid, reach_every_direction
from riata.linear.path import PathFit
from riata.linear.solution import Solution, joined
from riata.selection.curve import RULES
from riata.selection.validation import (
    Selection,
    cross_validate,
    extend_geometric,
    held_out_weights,
    over_folds,
)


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
    scoring: Any,
    kind: type[LinearModel],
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
    training = near_origin(training)
    score = fold_scorer(training, scoring, kind)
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
        size = training.n_rows, training.rows.total_weight
        grid = reach_every_direction(grid, l1_ratios, problem.whole, max(np.max(eps), 1e-3), *size)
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
    solution = restored(training, fit.solve(grid, [blends[blend]])[0])
    path = Path._of(grid, solution, training, starts_null=bool(grid[0] * l1_ratio >= level * (1 - 1e-9)))
    fold_paths = [
        [
            restored(training, joined([stretch[blend] for stretch in parts], axis=0))
            for parts in zip(*(found[key] for key in sorted(found)), strict=True)
        ]
        for found in stretches.values()
    ]
    gap = float(np.max([*gaps, solution.worst_gap]))
    return Search(
        selection, solution, path, selection.curve.index(rule), l1_ratio, blends[blend], gap, fold_paths
    )
