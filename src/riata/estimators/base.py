"""What all estimators have in common."""

from typing import Any

from sklearn.base import BaseEstimator

from riata._core.stored import Stored
from riata.estimators.blocks.methods import take_blocks
from riata.estimators.explained import Explained, remembered


class Estimator(Explained, Stored, BaseEstimator):
    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # A method that a user overrides may no longer go row by row.
        if cls.__module__.startswith("riata."):
            take_blocks(cls)

    def _store(self, **fitted: Any) -> None:
        """Replace the last fit with this one. Call it last, so that a failed fit changes nothing."""
        state, given = self.__dict__.copy(), {}
        for name, value in list(state.items()):
            if name[0] == "_":
                continue
            if name[-1] == "_":
                del state[name]
            else:
                given[name] = remembered(value)
        state.update(fitted, _fitted_with=given)
        # One assignment, which Ctrl-C cannot leave half done.
        self.__dict__ = state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
