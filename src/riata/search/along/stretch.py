"""The models that one fit on one fold stands for."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Stretch:
    """Some of the candidates, fitted. `model(i)` makes the fitted model of the candidate at `places[i]`.

    `answers(X, shares)`, if there is one, predicts with them all. It is shaped (rows, places, targets) for
    regressors. For classifiers it is each class's probability, if `shares`, or else (rows, places) codes.
    """

    places: Sequence[int]
    model: Callable[[int], Any]
    answers: Callable[[Any, bool], NDArray[Any]] | None = None
    #: Whether making one model and predicting with it costs about as much as all the `answers`.
    dear: bool = False

    def predict(self, X: Any, shares: bool) -> NDArray[Any]:
        """The `answers`, from one model after another if there is no quicker way."""
        if self.answers is not None:
            return self.answers(X, shares)

        def answer(model: Any) -> NDArray[Any]:
            if shares:
                return np.asarray(model.predict_proba(X))
            predicted = np.asarray(model.predict(X))
            if hasattr(model, "classes_"):
                return np.asarray(np.searchsorted(model.classes_, predicted))
            return predicted.reshape(len(predicted), -1)

        return np.stack([answer(self.model(index)) for index in range(len(self.places))], axis=1)


@dataclass(frozen=True)
class Job:
    """The unfitted `candidates`, which differ only in their knobs, and a fold's training rows."""

    candidates: Sequence[Any]
    X: Any
    y: Any
    params: Mapping[str, Any]

    @property
    def first(self) -> Any:
        return self.candidates[0]

    def read(self, reader: Callable[..., Any], *more: Any) -> Any:
        """Call a reader of (X, y, sample_weight, offset, options)."""
        weight, offset = self.params.get("sample_weight"), self.params.get("offset")
        return reader(self.X, self.y, weight, offset, vars(self.first), *more)

    def fit(self, place: int, **changes: Any) -> Any:
        return changed(self.candidates[place], changes).fit(self.X, self.y, **self.params)

    def alone(self, place: int) -> Stretch:
        return single(place, self.fit(place))

    def model(self, place: int, attributes: Mapping[str, Any]) -> Any:
        model = changed(self.candidates[place], {})
        model._store(**attributes)
        return model


def changed(model: Any, parameters: Mapping[str, Any]) -> Any:
    """A shallow copy with other parameters, at a hundredth of the cost of `clone` and `set_params`."""
    other = object.__new__(type(model))
    vars(other).update(vars(model), **parameters)
    return other


def learnt(model: Any) -> dict[str, Any]:
    """What `fit` stored."""
    return {
        name: value
        for name, value in vars(model).items()
        if "_" in (name[0], name[-1]) and name != "_fitted_with"
    }


def single(place: int, model: Any) -> Stretch:
    return Stretch([place], lambda _: model)


def grouped(keys: Iterable[Key]) -> dict[Key, list[int]]:
    """The places at which each key occurs."""
    groups = defaultdict(list)
    for place, key in enumerate(keys):
        groups[key].append(place)
    return groups
