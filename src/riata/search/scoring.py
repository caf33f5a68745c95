"""Read `SearchCV`'s `scoring`, and apply it to a fitted model."""

import warnings
from collections.abc import Mapping
from inspect import signature
from typing import Any

from sklearn.metrics import get_scorer, get_scorer_names

from riata.search.space import nearest

#: The name of the only metric, as in ``mean_test_score``.
SINGLE = "score"


def read_scoring(scoring: Any) -> dict[str, Any]:
    """By metric: a scorer's name, a callable, or None for the model's own score."""
    if scoring is None or isinstance(scoring, str) or callable(scoring):
        scorers = {SINGLE: scoring}
    elif isinstance(scoring, list | tuple | set) and all(isinstance(name, str) for name in scoring):
        scorers = {name: name for name in (sorted(scoring) if isinstance(scoring, set) else scoring)}
    else:
        scorers = dict(scoring) if isinstance(scoring, Mapping) else {}
    if not scorers or not all(isinstance(name, str) for name in scorers):
        raise ValueError(f"scoring must be a name, a callable, or a list or dict of them; got {scoring!r}")
    for scorer in scorers.values():
        if getattr(scorer, "__module__", "").startswith("sklearn.metrics") and hasattr(scorer, "__name__"):
            raise ValueError(
                f"scoring has the metric {scorer.__name__}, not a scorer; wrap it in make_scorer"
            )
        if not (scorer is None or callable(scorer) or scorer in get_scorer_names()):
            raise ValueError(
                f"scoring has {scorer!r}, which is no scorer{nearest(scorer, get_scorer_names())}"
            )
    return scorers


def _own_score(model: Any, X: Any, y: Any = None, **params: Any) -> Any:
    return model.score(X, **params) if y is None else model.score(X, y, **params)


def as_callable(scorer: Any) -> Any:
    return _own_score if scorer is None else get_scorer(scorer)


def _apply(scorer: Any, model: Any, X: Any, y: Any, weight: Any) -> Any:
    call = as_callable(scorer)
    arguments = (model, X) if y is None and len(signature(call).parameters) == 2 else (model, X, y)
    if weight is not None:
        try:
            return call(*arguments, sample_weight=weight)
        except TypeError as error:
            # A scorer's signature does not tell whether the metric inside it takes weights.
            if "sample_weight" not in str(error):
                raise
            warnings.warn(
                f"the scorer {scorer!r} takes no sample_weight, so its scores ignore it", stacklevel=2
            )
    return call(*arguments)


def scores(scorers: Mapping[str, Any], model: Any, X: Any, y: Any, weight: Any = None) -> dict[str, float]:
    """Each metric's score. A lone callable may return several, as a dict."""
    found = {name: _apply(scorer, model, X, y, weight) for name, scorer in scorers.items()}
    if list(found) == [SINGLE] and isinstance(found[SINGLE], Mapping):
        found = found[SINGLE]
    try:
        return {name: float(score) for name, score in found.items()}
    except (TypeError, ValueError):
        raise ValueError(f"scoring must return a number for each metric; got {found!r}") from None


def leading(metrics: Any, refit: Any) -> str:
    """The metric that the search follows: the one that `refit` names, or else the first."""
    if not isinstance(refit, str) or list(metrics) == [SINGLE]:
        return str(next(iter(metrics)))
    if refit not in metrics:
        raise ValueError(f"refit={refit!r} is not among the metrics of scoring{nearest(refit, metrics)}")
    return refit
