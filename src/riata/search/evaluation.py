"""Cross-validate `SearchCV`'s trials: deal out their tasks, and gather the folds into values."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import chain
from math import isnan, nan
from typing import Any

from sklearn.utils import check_random_state
from sklearn.utils.parallel import Parallel, delayed

from riata._core.progress import tick
from riata.estimators.summary import printable
from riata.search.fitting import FoldResult, fit_fold, fit_group
from riata.search.ledger import Ledger
from riata.search.problem import Problem
from riata.search.running import Runner
from riata.search.scoring import leading
from riata.search.study import NAN_TEXT
from riata.search.trials import Trial
from riata.search.workers import IdleCores


class CrossValidator(Runner):
    """A trial's value is minus its mean score, and its details are a dict for each fold."""

    # scikit-learn's carry its configuration and the warning filters to the workers.
    parallel, delayed = Parallel, staticmethod(delayed)

    def __init__(self, problem: Problem, ledger: Ledger, began: float) -> None:
        super().__init__(ledger, problem.n_jobs, problem.search.time_limit, began)
        self.problem = problem
        #: By (point, fold, rung): the model that the next round of halving goes on from.
        self._models: dict[tuple[Any, int, int], Any] = {}
        self._rung = 0
        is_seeded = problem.search.random_state is not None or ledger.journal is not None
        seed = ledger.seed if is_seeded else check_random_state(None).randint(2**31 - 1)
        self.recipe = replace(problem.recipe, seed=int(seed % 2**32))
        is_free = self.n_jobs is None and self.n_workers == 1
        self.idle_cores = IdleCores([*self.common(), problem.space]) if is_free else None
        self._n_given = self.n_workers

    def common(self) -> list[Any]:
        data = self.problem.data
        return [self.recipe, data.X, data.y, *data.params.values(), *chain.from_iterable(data.splits)]

    def key(self, trial: Trial) -> Hashable:
        return trial.rung, self.problem.group_of(trial.params)

    def _task(self, function: Any, *arguments: Any) -> Any:
        return function, arguments, self.problem.data.params

    def group_task(self, label: Any, trials: list[Trial], folds: slice = slice(None)) -> Any:
        problem, data = self.problem, self.problem.data
        candidates = [problem.params(trial) for trial in trials]
        knobs, splits = problem.knobs(trials[0].params), problem.splits(trials[0].rung)[folds]
        return self._task(fit_group, label, self.recipe, candidates, knobs, data.X, data.y, splits)

    def fold_task(self, trial: Trial, fold: int, earlier: Any = None, *, raises: bool = False) -> Any:
        problem, data = self.problem, self.problem.data
        ladder = [amount for _, amount in problem.schedule[: trial.rung + 1]]
        return self._task(
            fit_fold,
            *((trial.number, fold), replace(self.recipe, raises=True) if raises else self.recipe),
            *(problem.params(trial), ladder, earlier, len(ladder) < len(problem.schedule)),
            *(data.X, data.y, *problem.splits(trial.rung)[fold]),
        )

    def _fold_tasks(self, trials: list[Trial]) -> Iterator[Any]:
        for trial in self.in_time(trials):
            for fold in range(len(self.problem.data.splits)):
                earlier = self._models.pop((self.ledger.point(trial), fold, trial.rung - 1), None)
                yield self.fold_task(trial, fold, earlier)

    def evaluate(self, groups: list[list[Trial]]) -> None:
        self._drop_losers(groups[0][0].rung)
        alone = [group[0] for group in groups if len(group) == 1]
        if shared := [group for group in groups if len(group) > 1]:
            alone += self._together(shared)
        alone.sort(key=lambda trial: trial.number)
        if self.idle_cores is not None:
            self._on_idle_cores(alone, self.idle_cores)
        elif alone:
            self._one_by_one(alone)

    def _together(self, groups: list[list[Trial]]) -> list[Trial]:
        """Returns the trials that turn out not to share their fits."""
        # One group may be the whole search, and only here do its folds spread over the cores by themselves.
        n_folds = len(self.problem.data.splits)
        parts = [slice(None)] if self.client is None else [slice(fold, fold + 1) for fold in range(n_folds)]
        tasks = (
            self.group_task((number, place), group, part)
            for number, group in enumerate(self.in_time(groups))
            for place, part in enumerate(parts)
        )
        gathered: dict[int, dict[int, Any]] = {}
        refused = []
        # riata's kernels release the GIL, and a group often takes less time than a process does to start.
        for (number, place), results in self.results(tasks, self._n_given, prefer="threads"):
            gathered.setdefault(number, {})[place] = results
            if len(gathered[number]) == len(parts):
                found = [results for _, results in sorted(gathered.pop(number).items())]
                if None in found:
                    refused += groups[number]
                else:
                    folds = [list(chain.from_iterable(own)) for own in zip(*found, strict=True)]
                    self.ledger.finish(*map(self._outcome, groups[number], folds))
            tick()
        return refused

    def _on_idle_cores(self, trials: list[Trial], cores: IdleCores) -> None:
        """Run trials here until they show that worker processes would pay, and the rest on those."""
        ledger, n_folds = self.ledger, len(self.problem.data.splits)
        for place, trial in enumerate(self.in_time(trials)):
            if self.n_workers == 1:
                n_fits = (ledger.n_planned - ledger.n_finished) * n_folds
                count = cores.workers_for(n_fits, self.seconds_left)
                # Making an empty result has a worker import all that a fit needs.
                self.n_workers = count if count > 1 and cores.have_started(count, FoldResult) else 1
            if self.n_workers == 1:
                with cores.watching(n_folds):
                    self._one_by_one([trial])
                continue
            try:
                self._one_by_one(trials[place:], self.n_workers)
            except Exception:
                # Nobody asked for workers, so they must fail no search. A fit's own error comes again.
                self.n_workers = 1
                cores.give_up()
            else:
                return
            self._one_by_one([trial for trial in trials if not ledger.is_finished(trial.number)])
            return

    def _one_by_one(self, trials: list[Trial], n_jobs: int | None = None) -> None:
        n_folds = len(self.problem.data.splits)
        gathered: dict[int, dict[int, FoldResult]] = {}
        for (number, fold), result in self.results(self._fold_tasks(trials), n_jobs):
            trial, folds = self.ledger.trials[number], gathered.setdefault(number, {})
            folds[fold] = result
            if result.model is not None:
                self._models[self.ledger.point(trial), fold, trial.rung] = result.model
            if len(folds) == n_folds:
                self.ledger.finish(self._outcome(trial, [folds[fold] for fold in range(n_folds)]))
                del gathered[number]
            tick()

    def _drop_losers(self, rung: int) -> None:
        if rung != self._rung:
            self._rung = rung
            kept = {self.ledger.point(trial) for trial in self.ledger.trials if trial.rung == rung}
            self._models = {key: model for key, model in self._models.items() if key[0] in kept}

    def judged(self, trial: Trial, folds: list[FoldResult]) -> tuple[float, str | None]:
        """A trial's value in these folds, and its error."""
        if failure := next((fold.failure for fold in folds if fold.failure), None):
            self.note(trial, failure)
            return nan, failure.text
        metric = leading(folds[0].test, self.problem.search.refit)
        value = -sum(fold.test[metric] for fold in folds) / len(folds)
        return value, NAN_TEXT if isnan(value) else None

    def _outcome(self, trial: Trial, folds: list[FoldResult]) -> tuple[int, float, str | None, Any]:
        value, error = self.judged(trial, folds)
        if self.problem.search.verbose:
            found = printable(error) if error else f"score {-value:.6g}"
            settings = ", ".join(
                f"{printable(name)}={printable(item)}" for name, item in trial.params.items()
            )
            print(f"SearchCV: trial {trial.number}, {found} at {settings}")
        details = [
            {"test": fold.test, "train": fold.train, "fit_time": fold.fit_time, "score_time": fold.score_time}
            for fold in folds
        ]
        return trial.number, value, error, details

    def repeat(self, trial: Trial) -> None:
        for fold in range(len(self.problem.data.splits)):
            _, arguments, params = self.fold_task(trial, fold, raises=True)
            fit_fold(*arguments, **params)
