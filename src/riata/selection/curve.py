"""The result of cross-validating one knob."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Floats
from riata._core.stored import Stored, public

RULES = ("min", "1se")


def first_least(values: Floats) -> int:
    """As `np.nanargmin`, which takes ten times as long where there is no NaN."""
    place = values.argmin()
    return int(np.nanargmin(values) if np.isnan(values.flat[place]) else place)


@public
class CVCurve(Stored):
    """Cross-validated loss along a model's complexity knob: the ``cv_`` of every ``*CV`` model.

    Parameters
    ----------
    values : ndarray of shape (n_values,)
        The knob, simplest model first.
    fold_losses : ndarray of shape (n_folds, n_values)
        Each fold's loss on its held-out rows. Lower is better: a scorer's score is negated.
    fold_weights : ndarray of shape (n_folds,)
        The total weight of each fold's held-out rows.
    se : ndarray of shape (n_values,), optional
        The standard error, where the folds do not show it. A one-pass leave-one-out gives that of its
        single rows, though past 2,048 of them `fold_losses` holds the means of runs of rows.

    Attributes
    ----------
    mean : ndarray of shape (n_values,)
        The folds' losses, averaged by their weights.
    se : ndarray of shape (n_values,)
        The standard error of that mean: the folds' weighted deviation over √(n_folds − 1).
    best : float
        The value with the least mean loss. Ties go to the simpler model.
    best_1se : float
        The simplest value whose mean loss is within one standard error of the least.
    """

    def __init__(
        self, values: NDArray[Any], fold_losses: Floats, fold_weights: Floats, se: Floats | None = None
    ) -> None:
        self.values, self.fold_losses = values, fold_losses
        share = fold_weights / fold_weights.sum()
        with np.errstate(invalid="ignore", over="ignore"):
            self.mean: Floats = share @ fold_losses
            if se is None:
                # Relative deviations keep the squares of very large or small losses in range.
                unit = np.where(np.isfinite(self.mean) & (self.mean != 0), np.abs(self.mean), 1)
                spread = share @ np.square((fold_losses - self.mean) / unit)
                se = unit * np.sqrt(spread / max(len(share) - 1, 1))
        self.se: Floats = se
        self.best, self.best_1se = (values[self.index(rule)].item() for rule in RULES)

    def index(self, rule: str = "min") -> int:
        """The position in `values` that a rule, ``"min"`` or ``"1se"``, picks."""
        best = first_least(self.mean)
        if rule == "min" or not np.isfinite(self.se[best]):
            return best
        return int(np.argmax(self.mean <= self.mean[best] + self.se[best]))

    def __repr__(self) -> str:
        n_folds, n_values = self.fold_losses.shape
        return (
            f"<CVCurve of {n_values} values, {n_folds} folds: best={self.best:g}, best_1se={self.best_1se:g}>"
        )
