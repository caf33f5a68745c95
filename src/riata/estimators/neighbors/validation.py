"""Cross-validate a model that predicts held-out rows for every value of its knob at once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import LeaveOneOut

from riata._core.arrays import Floats, Indices
from riata._core.folds import MOST_ROW_FOLDS, Fold
from riata.neighbors.tally import LossTally
from riata.selection.curve import CVCurve
from riata.selection.pooled import JACKKNIFE_GROUPS, jackknife, recorded
from riata.selection.splits import make_folds
from riata.selection.validation import Extender, cross_validate, held_out_weights, over_folds, score_loss

#: Takes some held-out rows' places and their predictions, shaped (rows, values, ...).
Sink = Callable[[Indices, NDArray[Any]], None]
#: Feeds the sink a fold's predictions at some values. The fold None leaves out each row in turn.
Predictor = Callable[[Fold | None, NDArray[Any], Sink], None]


def read_folds(
    options: Mapping[str, Any],
    X: Any,
    y: NDArray[Any],
    groups: Any,
    kept: Indices | None,
    *,
    stratify: bool = False,
) -> list[Fold] | None:
    """The folds, or None to leave out each row in turn."""
    cv, n_rows = "loo" if options["cv"] is None else options["cv"], len(y if kept is None else kept)
    if n_rows > 1 and (
        isinstance(cv, LeaveOneOut) or (isinstance(cv, str) and cv == "loo" and groups is None)
    ):
        return None
    return make_folds(cv, X, y, groups, kept, stratify=stratify, random_state=options["random_state"])


def fewest_training_rows(folds: list[Fold] | None, n_rows: int) -> int:
    if folds is None:
        return n_rows - 1
    return min(n_rows - len(fold.test) if fold.listed_train is None else len(fold.train) for fold in folds)


@dataclass(frozen=True)
class Validation:
    """`y` holds targets, or codes of the `classes`.

    A regressor predicts a last axis of targets. A classifier predicts codes, or shares for a `scoring`.
    Leave-one-out pools the rows along `order`, which is cheapest as the order in which it reaches them.
    """

    X: Any
    y: NDArray[Any]
    classes: NDArray[Any] | None
    weight: Floats | None
    scoring: Any
    predict: Predictor
    order: Indices | None = None

    @cached_property
    def _unit(self) -> float:
        return max(float(np.ptp(self.y)) ** 2, float(np.finfo(float).tiny)) if self.classes is None else 1.0

    def curve(self, folds: list[Fold] | None, values: NDArray[Any], extend: Extender | None) -> CVCurve:
        weight = np.ones(len(self.y)) if self.weight is None else self.weight / self.weight.max()
        if folds is not None:
            losses_at, fold_weights = over_folds(self._fold_losses, folds), held_out_weights(folds, weight)
        elif self.scoring is not None:
            losses_at, fold_weights = self._pooled_losses, np.ones(min(JACKKNIFE_GROUPS, len(self.y)))
        else:
            return self._row_by_row(weight, values, extend)
        return cross_validate(losses_at, values, fold_weights, extend, exact=True).curve

    def _row_by_row(self, weight: Floats, values: NDArray[Any], extend: Extender | None) -> CVCurve:
        """Many rows are pooled in runs as they come, so that memory does not grow with rows times values."""
        n, share, errors = len(weight), weight / weight.sum(), dict[float, float]()
        run = np.arange(n) * min(n, MOST_ROW_FOLDS) // n
        if n > MOST_ROW_FOLDS and self.order is not None:
            run[self.order] = run.copy()
        run_shares: Floats = np.bincount(run, share).astype(np.float64)

        def losses_at(values: NDArray[Any]) -> Floats:
            self.predict(None, values, (tally := LossTally(self.y, share, run, self._unit)).add)
            totals, deviation = tally.totals()
            errors.update(zip(values.tolist(), (deviation / np.sqrt(n - 1)).tolist(), strict=True))
            totals /= run_shares[:, None]
            return totals

        def curve(values: NDArray[Any], losses: Floats) -> CVCurve:
            return CVCurve(values, losses, run_shares, np.array([errors[value] for value in values.tolist()]))

        first = curve(values, losses_at(values))
        if extend is None or 0 < first.index() < len(values) - 1:
            return first
        found = cross_validate(
            lambda more: first.fold_losses if more is values else losses_at(more),
            values,
            run_shares,
            extend,
            exact=True,
        ).curve
        return curve(found.values, found.fold_losses)

    def _predictions(self, fold: Fold | None, values: NDArray[Any]) -> Floats:
        n_outputs = self.y[0].size if self.classes is None else len(self.classes)
        predictions = np.empty((len(self.y if fold is None else fold.test), len(values), n_outputs))
        self.predict(fold, values, predictions.__setitem__)
        return predictions

    def _scored(self, rows: Indices, predictions: Floats) -> Floats:
        loss, X, y = score_loss(self.scoring), self.X[rows], self.y[rows]
        weight, by_value = None if self.weight is None else self.weight[rows], predictions.swapaxes(0, 1)
        if self.classes is None:
            by_value = by_value.reshape(-1, *y.shape)
        else:
            y = self.classes[y]
        return np.array([loss(recorded(one, self.classes), X, y, weight) for one in by_value])

    def _fold_losses(self, fold: Fold, values: NDArray[Any]) -> Floats:
        if self.scoring is not None:
            return self._scored(fold.test, self._predictions(fold, values))
        weight = np.ones(len(fold.test)) if self.weight is None else self.weight[fold.test]
        tally = LossTally(
            self.y[fold.test], weight / weight.sum(), np.zeros(len(weight), np.intp), self._unit
        )
        self.predict(fold, values, tally.add)
        return np.asarray(tally.totals()[0][0])

    def _pooled_losses(self, values: NDArray[Any]) -> Floats:
        """The jackknife's pseudo-values, moved to have the score of all rows' predictions as their mean."""
        predictions, every = self._predictions(None, values), np.arange(len(self.y))
        codes = None if self.classes is None else self.y
        spread = jackknife(lambda rows: self._scored(rows, predictions[rows]), every, codes)
        return self._scored(every, predictions) + spread
