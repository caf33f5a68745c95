"""Trees along their pruning, and ensembles along their number of members."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riata.estimators import parameters
from riata.search.along.stretch import Job, Stretch, changed, learnt, single
from riata.trees.pruning import pruned


def pruning(job: Job) -> Iterator[Stretch]:
    alphas = [parameters.number("ccp_alpha", model.ccp_alpha) for model in job.candidates]
    full = job.fit(0, ccp_alpha=0.0)
    for place, alpha in enumerate(alphas):
        yield single(place, job.model(place, learnt(full) | {"tree_": pruned(full.tree_, alpha)}))


def _counts(job: Job) -> list[int]:
    return [parameters.count("n_estimators", model.n_estimators) for model in job.candidates]


def boosting(job: Job) -> Iterator[Stretch]:
    counts = _counts(job)
    longest = job.fit(int(np.argmax(counts)))
    last_rounds = np.minimum(counts, len(longest.estimators_)) - 1

    def model(place: int) -> Any:
        rounds, names = slice(counts[place]), ("estimators_", "estimator_errors_", "estimator_weights_")
        first = {name: getattr(longest, name)[rounds] for name in names}
        first["history_"] = {name: values[rounds] for name, values in longest.history_.items()}
        return job.model(place, learnt(longest) | first)

    def answers(X: Any, shares: bool) -> NDArray[Any]:
        stages = longest.staged_predict_proba(X) if shares else longest.staged_predict(X)
        kept = {last: stage for last, stage in enumerate(stages) if last in last_rounds}
        stacked = np.stack([kept[last] for last in last_rounds], axis=1)
        return stacked if shares else np.searchsorted(longest.classes_, stacked)

    # Votes add up from round to round, but a regressor's median must be found afresh.
    yield Stretch(range(len(counts)), model, answers if hasattr(longest, "classes_") else None)


def bagging(job: Job) -> Iterator[Stretch]:
    """Fewer members are the first of more, so one ensemble grows through every size by warm starts."""
    counts, model = _counts(job), job.first
    parameters.flag("warm_start", model.warm_start)
    for place in sorted(range(len(counts)), key=counts.__getitem__):
        seed = deepcopy(job.first.random_state)
        model = changed(model, {"n_estimators": counts[place], "warm_start": True, "random_state": seed})
        yield single(place, job.model(place, learnt(model.fit(job.X, job.y, **job.params))))
