"""Neighbour models at every size of neighbourhood, from one search at the greatest."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Floats
from riata.estimators import parameters
from riata.estimators.features import read_features
from riata.estimators.neighbors.k_neighbors import Average, read_weights
from riata.neighbors.averages import means, votes
from riata.neighbors.local import VALUE
from riata.neighbors.storage import by_rows
from riata.neighbors.window import Window
from riata.search.along.stretch import Job, Stretch, grouped, learnt


def k_neighbors(job: Job) -> Iterator[Stretch]:
    counts = np.array(
        [parameters.count("n_neighbors", model.n_neighbors) for model in job.candidates], np.intp
    )
    groups = grouped(read_weights(model.weights) for model in job.candidates)
    fitted = job.fit(int(counts.argmax()))
    # For each weighting: its distinct counts, negated so that they fall, and each candidate's among them.
    plans = {weights: np.unique(-counts[places], return_inverse=True) for weights, places in groups.items()}
    order = [place for places in groups.values() for place in places]

    def answers(X: Any, shares: bool) -> NDArray[Any]:
        average: Average
        if hasattr(fitted, "classes_"):
            average = partial(votes, fitted._codes[0], len(fitted.classes_), shares)
        else:
            average = partial(means, fitted._y.reshape(len(fitted._y), -1))

        def answer(*found: Any) -> list[NDArray[Any]]:
            parts = [average(weights, -sizes, *found)[:, at] for weights, (sizes, at) in plans.items()]
            return [np.concatenate(parts, axis=1)]

        index, queries = fitted._queries(X)
        return np.asarray(index.gathered(queries, int(counts.max()), answer)[0])

    yield Stretch(order, lambda index: job.model(order[index], learnt(fitted)), answers, dear=True)


def local_regression(job: Job) -> Iterator[Stretch]:
    fitted = job.fit(0)
    windows = [model._read_window(fitted.n_samples_fit_) for model in job.candidates]
    smoother = fitted._smoother

    def model(places: list[int], index: int) -> Any:
        own = {"_window": vars(windows[places[index]]), "_statistics": []}
        return job.model(places[index], learnt(fitted) | own)

    def answers(some: list[Window], X: Any, shares: bool) -> Floats:
        features = read_features(fitted, X)
        return smoother.fits(by_rows(features.matrix), some, names=features.names)[..., VALUE]

    for places in grouped(window.kind for window in windows).values():
        yield Stretch(
            places, partial(model, places), partial(answers, [windows[at] for at in places]), dear=True
        )
