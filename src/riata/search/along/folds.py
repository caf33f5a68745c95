"""The scores of a model's candidates in every fold, from the fits that they share.

Each fold reads its own training rows just as `fit` would, so its categories, classes, class weights and
scaling are those of a separate fit.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import clone

from riata._core.arrays import Floats, Indices
from riata._core.threads import thread_map, using_threads
from riata.estimators import parameters
from riata.search.along import trees
from riata.search.along.families import Family, family_of
from riata.search.along.scores import Scored
from riata.search.along.stretch import Job, changed
from riata.selection.subsets import params_of, take_rows

# Up to this many values in X, a fold's own steps are too short to share out, so folds run side by side.
# Past it they take turns, and only one copy of the training rows is held.
_SMALL = 1 << 21
# A row and a setting cost about as much as reading this many numbers.
_WORK = 30


def _is_pipeline(estimator: Any) -> bool:
    # A subclass may fit in its own way, as those that resample do.
    return (type(estimator).__module__, type(estimator).__name__) == ("sklearn.pipeline", "Pipeline")


def _last_step(estimator: Any) -> tuple[str, Any, Family | None]:
    """The prefix of the final model's parameters, that model, and its family."""
    prefix = ""
    while _is_pipeline(estimator) and estimator.steps:
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator, family_of(estimator)


def knobs(estimator: Any) -> tuple[str, ...]:
    """The parameters over which one call of `fold_scores` can range."""
    prefix, _, family = _last_step(estimator)
    return () if family is None else tuple(prefix + name for name in family.knobs)


def _fit_earlier_steps(estimator: Any, X: Any, y: Any, params: Mapping[str, Any]) -> tuple[list[Any], Any]:
    """For each level of nesting, the fitted pipeline less its last step; and the rows that come out."""
    heads = []
    while _is_pipeline(estimator):
        (name, last), head = estimator.steps[-1], copy(estimator)
        head.steps = [*estimator.steps[:-1], (name, "passthrough")]
        heads.append(head := clone(head))
        prefix = f"{name}__"
        X = head.fit_transform(
            X, y, **{key: value for key, value in params.items() if not key.startswith(prefix)}
        )
        params = {key.removeprefix(prefix): value for key, value in params.items() if key.startswith(prefix)}
        estimator = last
    return heads, X


def _assembled(heads: list[Any], model: Any) -> Any:
    for head in heads[::-1]:
        model = changed(head, {"steps": [*head.steps[:-1], (head.steps[-1][0], model)]})
    return model


def fold_scores(
    estimator: Any,
    settings: Sequence[Mapping[str, Any]],
    X: Any,
    y: Any,
    folds: Sequence[tuple[Any, Any]],
    scorers: Sequence[Any],
    fit_params: Mapping[str, Any],
    score_params: Mapping[str, Any],
    *,
    train_scores: bool,
) -> Floats | None:
    """The scores of separate fits, as (settings, folds, scorers, test and perhaps train).

    `settings` are over the `knobs`. A scorer is a name, a callable, or None for the model's own score, and
    the params are for all rows. None means that these fits cannot be shared, and an exception that some
    setting fails; either way, fit them one by one.
    """
    prefix, model, family = _last_step(estimator)
    if family is None or not family.shares(model) or y is None or not settings:
        return None
    own = {name.removeprefix(prefix): value for name, value in fit_params.items() if name.startswith(prefix)}
    routed = prefix and not (
        all("__" in name for name in fit_params) and set(score_params) <= {"sample_weight"}
    )
    if (
        routed
        or set(own) - set(signature(model.fit).parameters)
        or set().union(*settings) - set(knobs(estimator))
    ):
        return None
    n_rows, n_jobs = X.shape[0] if hasattr(X, "shape") else len(X), parameters.jobs(model.n_jobs)
    changes = [{name.removeprefix(prefix): value for name, value in setting.items()} for setting in settings]
    score_params = {name: value for name, value in score_params.items() if value is not None}

    def scored(heads: list[Any], rows: Indices) -> Scored:
        given = seen = take_rows(X, rows)
        for head in heads:
            for _, step in head.steps:
                seen = seen if step is None or isinstance(step, str) else step.transform(seen)
        params = params_of(score_params, rows, n_rows)
        return Scored(
            seen, take_rows(y, rows), len(rows), params, given, lambda last: _assembled(heads, last)
        )

    def one_fold(fold: tuple[Any, Any]) -> Floats:
        train, test = (np.arange(n_rows)[rows] for rows in fold)
        blank, known = clone(model), take_rows(y, train)
        heads, seen = _fit_earlier_steps(
            estimator, take_rows(X, train), known, params_of(fit_params, train, n_rows)
        )
        job = Job([changed(blank, change) for change in changes], seen, known, params_of(own, train, n_rows))
        sides = [scored(heads, rows) for rows in (test, train)[: 1 + train_scores]]
        result = np.full((len(settings), len(scorers), len(sides)), np.nan)
        with using_threads(n_jobs):
            for stretch in family.fit(job):
                result[stretch.places] = np.stack([side.scores(stretch, scorers) for side in sides], axis=-1)
        return result

    # Users' transformers and scorers may not be safe on threads, and an ensemble's members share out better.
    in_turn = prefix or any(map(callable, scorers)) or family.fit is trees.bagging
    n_values = X.nnz if hasattr(X, "nnz") else n_rows * getattr(X, "shape", (1,))[-1]
    if in_turn or n_values > _SMALL:
        return np.stack([one_fold(fold) for fold in folds], axis=1)
    with using_threads(n_jobs):
        return np.stack(thread_map(one_fold, folds, _WORK * n_rows * len(settings) * len(folds)), axis=1)
