"""A two-class problem, and what a solver returns for it."""

from dataclasses import dataclass

from riata._core.arrays import Floats
from riata.svm._objective import Objective, relative_gap

__all__ = ["HARMLESS_GAP", "ROUNDING_GAP", "Answer", "InseparableError", "Objective", "relative_gap"]

#: A gap this small is rounding, whatever `tol` asks.
ROUNDING_GAP = 1e-12
#: One this small may be, so it is no cause for a second attempt or a warning.
HARMLESS_GAP = 1e-9


class InseparableError(ValueError):
    """No hard margin exists."""


@dataclass(slots=True)
class Answer:
    """A model, its dual variables, and its objective's largest possible excess as a share of the optimum."""

    w: Floats
    intercept: float
    dual: Floats
    #: ‖w‖².
    square: float
    objective: float
    gap: float
    n_iter: int = 0

    @property
    def bound(self) -> float:
        """A lower bound on the optimum."""
        return self.objective / (1 + self.gap)
