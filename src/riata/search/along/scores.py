"""Score a stretch of models on some rows: all at once by the common scores, and one by one by the others."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import get_scorer

from riata._core.arrays import Floats, Indices
from riata._core.threads import checkpoint
from riata.estimators.labels import read_labels
from riata.estimators.rows import read_target, read_weight
from riata.search.along.stretch import Stretch
from riata.selection.pooled import recorded
from riata.selection.subsets import take_rows

# The most predictions that are held at once (32 MiB). Fewer would repeat each call's overhead more often.
_HELD = 1 << 22
_EPSILON = np.finfo(float).eps

#: For each score, the loss of a row whose mean it needs.
_OF_TARGETS = {
    "r2": "square",
    "neg_mean_squared_error": "square",
    "neg_root_mean_squared_error": "square",
    "neg_mean_absolute_error": "size",
}
_OF_CLASSES = {"accuracy": "hit", "neg_log_loss": "log"}


@dataclass(frozen=True)
class Scored:
    """Rows to score. `X` is as the model takes it, and `given_X` as `whole(model)`, its pipeline, does."""

    X: Any
    y: Any
    n_rows: int
    params: Mapping[str, Any]
    given_X: Any
    whole: Callable[[Any], Any]

    @cached_property
    def _share(self) -> Floats:
        weight = read_weight(self.params.get("sample_weight"), self.n_rows)
        return np.full(self.n_rows, 1 / self.n_rows) if weight is None else weight / weight.sum()

    @cached_property
    def _targets(self) -> Floats:
        return read_target(self.y, self.n_rows).reshape(self.n_rows, -1)

    @cached_property
    def _labels(self) -> tuple[NDArray[Any], Indices]:
        return read_labels(self.y, self.n_rows)

    def _common_name(self, scoring: Any, model: Any) -> str | None:
        """The score's name, unless these rows need the scorer itself, if only for its error or warning."""
        if (
            callable(scoring)
            or set(self.params) - {"sample_weight"}
            or getattr(model, "_needs_offset", False)
        ):
            return None
        if not hasattr(model, "classes_"):
            name = scoring or ("r2" if getattr(model, "_family", "gaussian") == "gaussian" else None)
            return name if name in _OF_TARGETS and self.n_rows > 1 else None
        if isinstance(model.classes_, list):
            return None
        if scoring == "neg_log_loss" and hasattr(model, "predict_proba"):
            known = len(model.classes_) > 1 and np.array_equal(model.classes_, self._labels[0])
            return "neg_log_loss" if known else None
        return "accuracy" if scoring in (None, "accuracy") else None

    def _codes(self, classes: NDArray[Any]) -> Indices:
        """Each row's place in `classes`, or -1."""
        place, (own, codes) = {label: code for code, label in enumerate(classes.tolist())}, self._labels
        return np.array([place.get(label, -1) for label in own.tolist()])[codes]

    def _mean_losses(self, stretch: Stretch, model: Any, kinds: set[str]) -> dict[str, Floats]:
        """Each kind's mean over the rows, as (models, targets)."""
        classes, count = getattr(model, "classes_", None), len(stretch.places)
        truth: NDArray[Any] = self._targets if classes is None else self._codes(classes)
        height = max(_HELD // (count * (truth.shape[1] if classes is None else len(classes))), 1)
        means: dict[str, Any] = dict.fromkeys(kinds, 0)
        for top in range(0, self.n_rows, height):
            checkpoint()
            rows = np.arange(top, min(top + height, self.n_rows))
            X, losses = self.X if len(rows) == self.n_rows else take_rows(self.X, rows), {}
            if "log" in kinds:
                shares = stretch.predict(X, True)[rows - top, :, truth[rows]]
                losses["log"] = np.log(np.clip(shares, _EPSILON, 1 - _EPSILON))
            if "hit" in kinds:
                losses["hit"] = stretch.predict(X, False) == truth[rows, None]
            if classes is None:
                error = stretch.predict(X, False)
                error -= truth[rows, None]
                losses = {"size": np.abs(error)} if "size" in kinds else {}
                losses["square"] = np.square(error, out=error)
            for kind in kinds:
                means[kind] += self._summed(losses[kind].reshape(len(rows), -1), rows).reshape(count, -1)
        return (
            means if "sample_weight" in self.params else {kind: means[kind] / self.n_rows for kind in kinds}
        )

    def _summed(self, losses: NDArray[Any], rows: Indices) -> Floats:
        # Each column is summed alike, which BLAS does not promise, so that equal predictions tie exactly.
        if "sample_weight" in self.params:
            return np.asarray(np.einsum("i,ij->j", self._share[rows], losses))
        return np.asarray(np.einsum("ij->j", losses, dtype=float))

    def _finished(self, name: str, mean: Floats) -> Floats:
        if name == "r2":
            y, weight = self._targets, self.params.get("sample_weight")
            spread = self._share @ np.square(y - np.average(y, axis=0, weights=weight))
            mean = 1 - np.divide(mean, spread, out=(mean > 0).astype(float), where=spread > 0)
        elif name in _OF_TARGETS:
            mean = -(np.sqrt(mean) if "root" in name else mean)
        return np.asarray(mean.mean(axis=1))

    def _one(self, scoring: Any, model: Any) -> float:
        checkpoint()
        if scoring is None:
            return float(model.score(self.X, self.y, **self.params))
        if callable(scoring):
            return float(scoring(self.whole(model), self.given_X, self.y, **self.params))
        return float(get_scorer(scoring)(model, self.X, self.y, **self.params))

    def scores(self, stretch: Stretch, scorers: Sequence[Any]) -> Floats:
        """Shaped (models, scorers)."""
        first, result = stretch.model(0), np.full((len(stretch.places), len(scorers)), np.nan)
        names = {
            column: name for column, one in enumerate(scorers) if (name := self._common_name(one, first))
        }
        if kinds := {(_OF_TARGETS | _OF_CLASSES)[name] for name in names.values()}:
            with np.errstate(over="ignore", invalid="ignore"):
                means = self._mean_losses(stretch, first, kinds)
                for column, name in names.items():
                    result[:, column] = self._finished(name, means[(_OF_TARGETS | _OF_CLASSES)[name]])
        classes, answers, model = getattr(first, "classes_", None), None, lru_cache(1)(stretch.model)
        recordable = stretch.dear and not (
            isinstance(classes, list) or getattr(first, "_needs_offset", False)
        )
        for index, column in np.argwhere(~np.isfinite(result)).tolist():
            # A named scorer asks for nothing but predictions.
            if recordable and isinstance(scorers[column], str):
                answers = stretch.predict(self.X, classes is not None) if answers is None else answers
                own = answers[:, index]
                seen = recorded(own.reshape(np.shape(self.y)) if classes is None else own, classes)
            else:
                seen = model(index)
            result[index, column] = self._one(scorers[column], seen)
        return result
