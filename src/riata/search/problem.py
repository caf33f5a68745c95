"""`SearchCV`'s arguments and data, checked and settled before any fit."""

from collections.abc import Hashable, Mapping
from math import inf, nan
from numbers import Integral, Real
from typing import Any

from sklearn.base import is_classifier
from sklearn.utils import get_tags

from riata._core.lazy import refuse_lazy
from riata.estimators import parameters
from riata.search.along import knobs
from riata.search.candidates import check_names, configured, is_structural, settings_of
from riata.search.data import Split, read_data
from riata.search.fitting import Recipe
from riata.search.halving import Halving, read_factor, read_halving
from riata.search.identity import digest, is_estimator, value_key
from riata.search.ledger import Ledger
from riata.search.methods import SMALL_GRID, choose_method, default_trials
from riata.search.running import read_time_limit
from riata.search.scoring import leading, read_scoring
from riata.search.space import as_space
from riata.search.trials import Trial

ROWS = "n_samples"

# Unless told otherwise, halving starts with at least this many rows, and this many for each class.
_FEWEST_ROWS, _FEWEST_PER_CLASS = 50, 10
# However cheap shared fits make a grid, each of its points must be scored.
_LARGEST_SHARED_GRID = 5000


class Problem:
    def __init__(self, search: Any, X: Any, y: Any, sample_weight: Any, params: Mapping[str, Any]) -> None:
        for name, value in {"X": X, "y": y, "sample_weight": sample_weight, **params}.items():
            refuse_lazy(name, value)
        self.search, estimator = search, search.estimator
        if not (is_estimator(estimator) and hasattr(estimator, "fit")):
            raise ValueError(f"estimator must be a scikit-learn-compatible estimator; got {estimator!r}")
        self.space = as_space(search.space)
        check_names(estimator, self.space)
        self._knobs: dict[Hashable, tuple[str, ...]] = {}
        self.first = self.space._params(self.space._domain.point([0.5] * len(self.space._names)))
        scorers = read_scoring(search.scoring)
        if not (isinstance(search.refit, str) or callable(search.refit)):
            parameters.flag("refit", search.refit)
        leading(scorers, search.refit)
        raises = isinstance(search.error_score, str) and search.error_score == "raise"
        if not (raises or isinstance(search.error_score, Real)):
            raise ValueError(f'error_score must be a number or "raise"; got {search.error_score!r}')
        self.error_score = nan
        if not raises and search.error_score == search.error_score:
            self.error_score = parameters.number("error_score", search.error_score, -inf, ends="[]")
        self.n_jobs, self.batch_size = (
            parameters.jobs(search.n_jobs),
            parameters.count("batch_size", search.batch_size),
        )
        self.time_limit = read_time_limit(search.time_limit)
        self.method, self.n_candidates = self._read_method()

        model = configured(estimator, self.first)
        tagged = hasattr(model, "__sklearn_tags__")
        if y is None and tagged and get_tags(model).target_tags.required:
            raise ValueError("this model requires y to be passed, but the target y is None")
        if None in scorers.values() and not hasattr(model, "score"):
            raise ValueError(f"{type(model).__name__} has no score method; give scoring")
        self.data = read_data(X, y, sample_weight, params, search.cv, tagged and is_classifier(model))
        self.halving = self._read_halving()
        self.schedule = self.halving.schedule(self.n_candidates) if self.halving else []
        self.by_rows = self.halving is not None and self.halving.resource == ROWS
        resource = None if self.halving is None or self.by_rows else self.halving.resource
        train_scores = parameters.flag("return_train_score", search.return_train_score)
        self.recipe = Recipe(estimator, scorers, train_scores, raises, self.data.n_rows, resource)
        self._splits: dict[int, list[Split]] = {}

    def _read_method(self) -> tuple[str, float]:
        search, n_trials = self.search, self.search.n_trials
        if n_trials is None:
            timed = self.time_limit < inf and read_factor(search.halving) is None
            n_trials = default_trials(self.space, search.method, timed)
            if search.method == "auto" and self._is_cheap_grid():
                n_trials = self.space.size
        return choose_method(self.space, search.method, n_trials, resumable=search.journal is not None)

    def _is_cheap_grid(self) -> bool:
        """Whether shared fits make the whole space cost no more fits than a small grid."""
        if self.space.size > _LARGEST_SHARED_GRID:
            return False
        if self.space.size <= SMALL_GRID:
            return True
        return len({self.group_of(params) for params in self.space}) <= SMALL_GRID

    def _read_halving(self) -> Halving | None:
        search, n_rows = self.search, self.data.n_rows
        most, sensible, resource = search.max_resources, 1, search.resource
        if read_factor(search.halving) is None:
            resource = None if resource == ROWS else resource
        elif resource == ROWS:
            most = n_rows if most is None else most
            sensible = max(_FEWEST_ROWS, _FEWEST_PER_CLASS * (int(self.data.strata.max()) + 1))
            if isinstance(most, Integral) and int(most) > n_rows:
                raise ValueError(f"max_resources={most} exceeds the {n_rows} rows; use at most {n_rows}")
        elif isinstance(resource, str):
            own = settings_of(search.estimator, self.space, resource)
            # Where the models differ or have no limit, the user must say.
            if most is None and own.count(own[0]) == len(own) and isinstance(own[0], Integral):
                most = own[0] if int(own[0]) > 0 else None
        return read_halving(search.halving, resource, search.min_resources, most, self.space.names, sensible)

    def ledger(self, *, journalled: bool) -> Ledger:
        search, facts = self.search, None
        journal = search.journal if journalled else None
        if journal is not None:
            scorers = self.recipe.scorers
            steers = (
                search.refit if isinstance(search.refit, str) and len(scorers) > 1 else next(iter(scorers))
            )
            facts = self.data.fingerprints() | {
                "estimator": digest(search.estimator),
                "scoring": digest([scorers, steers]),
                "return_train_score": str(self.recipe.train_scores),
            }
        return Ledger(
            self.space,
            self.method,
            self.n_candidates,
            batch_size=self.batch_size,
            random_state=search.random_state,
            halving=self.halving,
            journal=journal,
            facts=facts,
        )

    def params(self, trial: Trial) -> dict[str, Any]:
        """What the estimator is to be set to."""
        return {name: value for name, value in trial.params.items() if not (self.by_rows and name == ROWS)}

    def splits(self, rung: int) -> list[Split]:
        if not self.by_rows:
            return self.data.splits
        if rung not in self._splits:
            self._splits = {rung: self.data.thinned(self.schedule[rung][1])}
        return self._splits[rung]

    def knobs(self, params: Mapping[str, Any]) -> tuple[str, ...]:
        """The parameters over which this candidate's fits can be shared."""
        parts = {name: value for name, value in params.items() if is_structural(value)}
        key = value_key(parts)
        if key not in self._knobs:
            self._knobs[key] = knobs(configured(self.search.estimator, parts))
        return self._knobs[key]

    def group_of(self, params: Mapping[str, Any]) -> Hashable:
        """Equal for candidates that differ only in their knobs."""
        shared = self.knobs(params)
        return tuple((name, None if name in shared else value_key(value)) for name, value in params.items())
