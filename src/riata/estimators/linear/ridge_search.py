"""Choose ridge's penalty: in one pass over the rows, or by refitting in folds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from riata._core.arrays import Floats, Indices
from riata._core.folds import Fold
from riata.estimators.linear.fold_scores import fold_scorer
from riata.estimators.linear.origin import near_origin
from riata.estimators.linear.ridge import Ridge
from riata.estimators.linear.ridge_training import ridge_problem
from riata.estimators.linear.training import Training
from riata.linear.ridge_folds import FoldPaths
from riata.linear.ridge_leave_out import LeftOut, leave_out
from riata.linear.ridge_problem import RidgeProblem
from riata.linear.spectrum import Spectrum
from riata.selection.curve import CVCurve
from riata.selection.pooled import jackknife, recorded
from riata.selection.validation import Extender, cross_validate, held_out_weights, over_folds, score_loss


def search_folds(
    training: Training,
    problem: RidgeProblem,
    folds: Sequence[Fold],
    scoring: Any,
    grid: Floats,
    extend: Extender | None,
) -> tuple[CVCurve, float]:
    """The curve, and the largest gradient that conjugate gradients left in any fold."""
    if (folded := near_origin(training).folded) is not training:
        training, problem = folded, ridge_problem(folded)
    score, rows = fold_scorer(training, scoring, Ridge), training.rows
    paths = FoldPaths(problem, folds, training.settings.max_iter)

    def fold_losses(fold: Fold, alphas: Floats) -> Floats:
        return np.concatenate([score(stretch, fold) for stretch in paths.path(fold, alphas / rows.unit)])

    cost = len(folds) * (rows.X.size * len(grid) / 8 + min(rows.X.shape) ** 3)
    weights = held_out_weights(folds, rows.weight)
    selection = cross_validate(
        over_folds(fold_losses, folds, cost, [paths.errors]),
        grid,
        weights,
        extend,
        exact=problem.decomposable,
    )
    return selection.curve, max(paths.errors, default=0)


class OnePass:
    """Leave-one-out or generalised cross-validation, which need only the fit on all rows."""

    def __init__(
        self,
        training: Training,
        spectrum: Spectrum,
        scoring: Any,
        *,
        generalised: bool,
        per_target: bool,
        needs_se: bool,
        keep_results: bool,
    ) -> None:
        self.training, self.spectrum, self.generalised = training, spectrum, generalised
        self.per_target, self.needs_se, self.keep_results = per_target, needs_se, keep_results
        self.loss = None if scoring is None else score_loss(scoring)
        # Their losses are the scorer's, if there is one, and their errors what `cv_results_` shows.
        self._passes: dict[bytes, LeftOut] = {}

    def _at(self, alphas: Floats) -> LeftOut:
        """Each stretch of the grid is passed over once, however many targets ask for it."""
        key, rows = alphas.tobytes(), self.training.rows
        if key not in self._passes:
            left = leave_out(
                self.spectrum,
                alphas / rows.unit,
                usual_count=len(np.frombuffer(next(iter(self._passes), key))),
                generalised=self.generalised,
                per_target=self.per_target,
                keep_errors=self.keep_results or self.loss is not None,
            )
            if self.loss is None:
                squares = None if left.errors is None else np.square(left.errors)
                self._passes[key] = replace(left, errors=squares)
            else:
                assert left.errors is not None
                self._passes[key] = self._scored(self.training.targets[:, :, None] - left.errors, self.loss)
        return self._passes[key]

    def _scored(self, predictions: Floats, loss: Callable[..., float]) -> LeftOut:
        rows, targets, given = self.training.rows, self.training.targets, self.training.scoring_weight
        every = 0 if rows.y.ndim == 1 else slice(None)
        outputs: list[Any] = list(range(targets.shape[1])) if self.per_target else [every]

        def losses(part: Indices) -> Floats:
            weight = None if given is None else given[part]
            return np.array(
                [
                    [
                        loss(recorded(predicted), predicted, targets[part, output], weight)
                        for predicted in np.moveaxis(predictions[part, output], -1, 0)
                    ]
                    for output in outputs
                ]
            )

        usable = np.flatnonzero(~np.isnan(predictions[:, 0, 0]))
        whole = losses(usable)
        se = np.full_like(whole, np.nan)
        if self.needs_se and len(usable) > 1:
            spread = jackknife(losses, usable)
            se = spread.std(axis=0) / np.sqrt(len(spread) - 1)
        return LeftOut(whole[None], np.ones(1), se, predictions if self.keep_results else None)

    def _gathered(self, field: str, alphas: Floats) -> Floats:
        """A field of the passes so far, with its last axis in the order of `alphas`."""
        if [*self._passes] == [alphas.tobytes()]:
            return np.asarray(getattr(self._at(alphas), field))
        known = np.concatenate([np.frombuffer(key) for key in self._passes])
        order = np.argsort(known)
        joined = np.concatenate([getattr(done, field) for done in self._passes.values()], axis=-1)
        return joined[..., order[np.searchsorted(known[order], alphas)]]

    def curves(self, grid: Floats, extend: Extender | None) -> list[CVCurve]:
        """One curve, or one for each target."""
        first = self._at(grid)

        def curve(output: int) -> CVCurve:
            if self.loss is None:
                plain = CVCurve(grid, first.losses[:, output], first.fold_weights, first.se[output])
                if extend is None or 0 < plain.index() < len(grid) - 1:
                    return plain
            found = cross_validate(
                lambda alphas: self._at(alphas).losses[:, output],
                grid,
                first.fold_weights,
                extend,
                exact=True,
            ).curve
            se = self._gathered("se", found.values)[output]
            return CVCurve(found.values, found.fold_losses, first.fold_weights, se)

        return [curve(output) for output in range(first.losses.shape[1])]

    def results(self, alphas: Floats) -> Floats:
        """Each given row's squared errors, or its predictions under a scorer; NaN if it has no weight."""
        rows, results = self.training.rows, self._gathered("errors", alphas)
        if rows.kept is not None:
            results, kept = np.full((len(self.training.y), *results.shape[1:]), np.nan), results
            results[rows.kept] = kept
        return results[:, 0] if self.training.y.ndim == 1 else results
