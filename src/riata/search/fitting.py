"""The tasks that workers run: one candidate in one fold, or a group that shares its fits."""

import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from itertools import pairwise
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state, get_tags

from riata._core.arrays import Indices
from riata.estimators.base import Estimator
from riata.estimators.rows import read_offset
from riata.search.along import fold_scores
from riata.search.candidates import configured, last_step
from riata.search.data import Split
from riata.search.scoring import scores
from riata.search.trials import Failure
from riata.selection.subsets import params_of, take_rows


@dataclass(frozen=True)
class Recipe:
    """What every task of a search shares. `resource` is None unless halving sets a parameter."""

    estimator: Any
    scorers: dict[str, Any]
    train_scores: bool
    raises: bool
    n_rows: int
    resource: str | None = None
    seed: int = 0


@dataclass
class FoldResult:
    test: dict[str, float] = field(default_factory=dict)
    train: dict[str, float] = field(default_factory=dict)
    fit_time: float = 0.0
    score_time: float = 0.0
    failure: Failure | None = None
    #: The fitted model, if a later round of halving may go on from it.
    model: Any = None


def routed(model: Any, params: Mapping[str, Any]) -> dict[str, Any]:
    """A pipeline's last step gets the plain `sample_weight` and `offset`."""
    prefix = last_step(model)[0]
    return {prefix * (name in ("sample_weight", "offset")) + name: value for name, value in params.items()}


def is_pairwise(model: Any) -> bool:
    """Whether X is a matrix of kernels or distances, whose columns are rows too."""
    return hasattr(model, "__sklearn_tags__") and bool(get_tags(model).input_tags.pairwise)


def can_continue(model: Any, resource: str | None) -> bool:
    """Whether the model can go on from a smaller resource, by `warm_start`.

    The earlier steps of a pipeline are fitted again, so they must come out the same.
    """
    prefix, last = last_step(model)
    if resource not in (f"{prefix}n_estimators", f"{prefix}max_iter") or not hasattr(last, "warm_start"):
        return False
    return all(
        value is not None and not isinstance(value, np.random.RandomState)
        for name, value in model.get_params().items()
        if name.endswith("random_state") and not name.startswith(prefix)
    )


@contextmanager
def _seeded(*seed: int) -> Iterator[None]:
    """An unseeded model draws from NumPy's global stream, and must draw the same in any process.

    Threads share that stream, so on them it is left alone.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    stream = check_random_state(None)
    state = stream.get_state(legacy=False)
    stream.seed(seed)
    try:
        yield
    finally:
        stream.set_state(state)


def _rationed(resource: str | None) -> AbstractContextManager[Any]:
    """A round of halving is not meant to converge, and its warning would name only its own iterations."""
    if resource is None or not resource.endswith("max_iter"):
        return nullcontext()
    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)


def _for_folds(model: Any, X: Any) -> Any:
    """A rare level of a table may be in a fold's held-out rows alone, which is no fault of the user's."""
    if hasattr(X, "columns"):
        for part in (model, *model.get_params().values()):
            if isinstance(part, Estimator) and getattr(part, "unseen", None) == "error":
                part.set_params(unseen="ignore")
    return model


def _grow(model: Any, resource: str, amounts: Sequence[int], fit: Any) -> None:
    """Take a model that has had the first of these amounts through each of the others."""
    last = last_step(model)[1]
    last.warm_start = True
    for had, amount in pairwise(amounts):
        # Ensembles count all their members, and other models the iterations of this call alone.
        is_total = resource.endswith("n_estimators") or hasattr(last, "n_trees_per_iteration_")
        model.set_params(**{resource: amount if is_total else amount - had})
        fit(model, amount)


def _part(model: Any, X: Any, rows: Indices, train: Indices) -> Any:
    if not is_pairwise(model):
        return take_rows(X, rows)
    X = X if hasattr(X, "tocsr") else np.asarray(X)
    if X.ndim != 2 or X.shape[0] != X.shape[1]:
        raise ValueError(
            f"X must be a square matrix of precomputed kernels or distances; got shape {X.shape}"
        )
    return X[np.ix_(rows, train)]


def fit_fold(
    label: tuple[int, int],
    recipe: Recipe,
    candidate: Mapping[str, Any],
    ladder: Sequence[int],
    earlier: Any,
    keep: bool,
    X: Any,
    y: Any,
    train: Indices,
    test: Indices,
    /,
    **params: Any,
) -> tuple[Any, FoldResult]:
    """Fit and score a candidate. `label` is the numbers of its trial and of the fold.

    `ladder` is the resource in each round of halving up to this one, and `earlier` the model of the round
    before. Without that model, as after a crash, the rounds are gone through again, to the same end.
    """
    result, began, last_amount = FoldResult(), perf_counter(), max(ladder, default=0)
    try:
        model = _for_folds(configured(recipe.estimator, candidate), X)
        rows = _part(model, X, train, train), *([] if y is None else [take_rows(y, train)])
        fit_params = routed(model, params_of(params, train, recipe.n_rows))

        def fit(model: Any, amount: int) -> None:
            with _seeded(recipe.seed, label[1], amount), _rationed(recipe.resource):
                model.fit(*rows, **fit_params)

        continues = can_continue(model, recipe.resource)
        if recipe.resource is None or not continues:
            fit(model, last_amount)
        elif earlier is None:
            fit(model.set_params(**{recipe.resource: ladder[0]}), ladder[0])
            _grow(model, recipe.resource, ladder, fit)
        else:
            _grow(model := earlier, recipe.resource, ladder[-2:], fit)
        result.fit_time = perf_counter() - began

        def score(part: Indices) -> dict[str, float]:
            given, last = params_of(params, part, recipe.n_rows), last_step(model)[1]
            if getattr(last, "_needs_offset", False):
                # A scorer calls `predict` with the rows alone.
                offset = routed(model, given)[last_step(model)[0] + "offset"]
                last._held_out_offset = read_offset(offset, len(part), len(np.atleast_2d(last.coef_)))
            return scores(
                recipe.scorers,
                model,
                _part(model, X, part, train),
                None if y is None else take_rows(y, part),
                given.get("sample_weight"),
            )

        result.test = score(test)
        result.score_time = perf_counter() - began - result.fit_time
        result.train = score(train) if recipe.train_scores else {}
        result.model = model if keep and continues else None
    except Exception as error:
        if recipe.raises:
            raise
        result.failure, result.fit_time = Failure(error), result.fit_time or perf_counter() - began
    return label, result


def fit_group(
    label: Any,
    recipe: Recipe,
    candidates: Sequence[Mapping[str, Any]],
    knobs: Sequence[str],
    X: Any,
    y: Any,
    splits: Sequence[Split],
    /,
    **params: Any,
) -> tuple[Any, list[list[FoldResult]] | None]:
    """Each candidate's result in each fold, from shared fits; None if they must be fitted one by one."""
    began, names = perf_counter(), list(recipe.scorers)
    settings = [{name: candidate[name] for name in knobs if name in candidate} for candidate in candidates]
    score_params: dict[str, Any] = {
        name: params[name] for name in ("sample_weight", "offset") if name in params
    }
    try:
        model = configured(recipe.estimator, {k: v for k, v in candidates[0].items() if k not in knobs})
        if is_pairwise(model):
            return label, None
        table = fold_scores(
            *(_for_folds(model, X), settings, X, y, splits, list(recipe.scorers.values())),
            *(routed(model, params), score_params),
            train_scores=recipe.train_scores,
        )
    except Exception:
        return label, None
    if table is None:
        return label, None
    seconds = (perf_counter() - began) / (len(candidates) * len(splits))

    def result(test: list[float], train: Sequence[float] = ()) -> FoldResult:
        return FoldResult(dict(zip(names, test, strict=True)), dict(zip(names, train, strict=False)), seconds)

    return label, [[result(*fold) for fold in folds] for folds in table.swapaxes(2, 3).tolist()]
