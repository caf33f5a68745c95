"""What Pegasos keeps between the batches of a stream."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from riata._core.arrays import Floats
from riata._core.threads import thread_map
from riata.estimators.classes import places_among
from riata.estimators.features import Features
from riata.estimators.labels import class_weights, read_labels
from riata.estimators.rows import Rows, read_weight, weighted_rows
from riata.estimators.svm.labelled import linear_attributes, machines, signs
from riata.svm.examples import Examples
from riata.svm.objective import Answer
from riata.svm.pegasos import Pegasos, Progress, Settings
from riata.svm.spaces import LinearSpace

# Columns whose variances are within this ratio are learnt about equally fast.
_LIKE_VARIANCES = 10
# A column is never narrowed to a variance under this many times alpha, so its penalty stays small.
_LEAST_VARIANCE = 1e3


def _narrowing(variance: Floats, alpha: float, n_rows: int) -> Floats:
    """Factors for the columns, without which the widest would take all of each step.

    A narrowed column is penalised more, so the limit rises as the stream goes on and the steps shorten.
    """
    narrowest = variance[variance > 0].min(initial=np.inf)
    limit = max(_LIKE_VARIANCES * narrowest, alpha * np.sqrt(_LEAST_VARIANCE * max(_LEAST_VARIANCE, n_rows)))
    return np.ones(len(variance)) if limit == np.inf else np.sqrt(limit / np.maximum(variance, limit))


def read_batch(
    features: Features, y: Any, sample_weight: Any, classes: NDArray[Any], class_weight: Any
) -> Rows:
    """The batch's rows, with their places in `classes` as y."""
    n = features.matrix.shape[0]
    labels, codes = read_labels(y, n)
    codes = places_among(classes, labels)[codes]
    weight = read_weight(sample_weight, n)
    if class_weight is not None:
        factor = class_weights(class_weight, classes, codes, weight)[codes]
        weight = read_weight(factor if weight is None else factor * weight, n)
    return weighted_rows(features, codes, weight, None)


@dataclass
class Stream:
    """The number, weight, mean and variance of the rows so far, and each machine's state and history."""

    n_rows: int
    weight: float
    mean: Floats
    variance: Floats
    origin: Floats
    progress: list[Progress]
    history: Floats

    @classmethod
    def empty(cls, n_columns: int, n_classes: int) -> "Stream":
        progress = [Progress.starting_at(np.zeros(n_columns + 1)) for _ in machines(n_classes)]
        zeros = np.zeros(n_columns)
        return cls(0, 0.0, zeros, zeros, zeros, progress, np.empty((len(progress), 0)))

    @classmethod
    def after(cls, rows: Rows, examples: Examples, answers: Sequence[Answer], history: Floats) -> "Stream":
        """Ready to go on from a fit."""
        progress = [Progress.starting_at(np.append(a.w, a.intercept), a.n_iter * examples.n) for a in answers]
        moments = examples.mean, examples.deviation**2
        return cls(examples.n, rows.total_weight, *moments, examples.origin, progress, history)

    @classmethod
    def restored(cls, plain: dict[str, Any]) -> "Stream":
        """A copy, so that a batch that fails changes nothing."""
        plain = deepcopy(plain)
        plain["progress"] = [Progress(**state) for state in plain["progress"]]
        return cls(**plain)

    def plain(self) -> dict[str, Any]:
        return vars(self) | {"progress": [vars(state) for state in self.progress]}

    def learn(
        self, rows: Rows, examples: Examples, n_classes: int, settings: Settings, seeds: Sequence[int]
    ) -> None:
        """One epoch over a batch, centred on the mean of all rows so far."""
        self.n_rows, self.weight = self.n_rows + examples.n, self.weight + rows.total_weight
        share, change = rows.total_weight / self.weight, examples.mean - self.mean
        self.variance = (1 - share) * (self.variance + share * change**2) + share * examples.deviation**2
        self.mean = self.mean + share * change
        origin = self.mean * settings.fit_intercept
        scale = _narrowing(self.variance + (self.mean - origin) ** 2, settings.alpha, self.n_rows)
        if scale.min() < 1:
            X = rows.X * scale if isinstance(rows.X, np.ndarray) else rows.X @ sparse.diags_array(scale)
            examples = Examples(X, rows.weight, settings.fit_intercept)
        examples.move_origin(origin * scale)
        space, weight = LinearSpace(examples), rows.weight * (rows.unit * self.n_rows / self.weight)

        def advance(task: tuple[int, Progress, int]) -> list[float]:
            positive, progress, seed = task
            progress.move_origin(origin - self.origin)
            progress.scale_columns(scale)
            machine = Pegasos(space, signs(rows.y, positive), weight, settings, seed + self.n_rows, progress)
            machine.stream(scale)
            progress.scale_columns(1 / scale)
            return machine.history

        tasks = zip(machines(n_classes), self.progress, seeds, strict=True)
        latest = thread_map(advance, tasks, 2 * len(seeds) * examples.n * examples.rows.row_cost)
        self.history, self.origin = np.hstack([self.history, latest]), origin

    def attributes(self, average: bool) -> dict[str, Any]:
        models, epochs = [state.result(average) for state in self.progress], self.history.shape[1]
        parts = ((model[:-1], model[-1]) for model in models)
        answers = [Answer(w, b, w[:0], float(w @ w), np.nan, np.nan, epochs) for w, b in parts]
        return linear_attributes(answers, self.origin)
