"""Cross-validate `SearchCV`'s trials: deal out their tasks, and gather the folds into values."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from math import isnan, nan
from typing import Any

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

    def key(self, trial: Trial) -> Hashable:
        return trial.rung, self.problem.group_of(trial.params)

    def _task(self, function: Any, *arguments: Any) -> Any:
        return function, arguments, self.problem.data.params

    def group_task(self, label: Any, trials: list[Trial]) -> Any:
        problem, data = self.problem, self.problem.data
        candidates = [problem.params(trial) for trial in trials]
        knobs, splits = problem.knobs(trials[0].params), problem.splits(trials[0].rung)
        return self._task(fit_group, label, problem.recipe, candidates, knobs, data.X, data.y, splits)

    def fold_task(self, trial: Trial, fold: int, earlier: Any = None, *, raises: bool = False) -> Any:
        problem, data = self.problem, self.problem.data
        ladder = [amount for _, amount in problem.schedule[: trial.rung + 1]]
        return self._task(
            fit_fold,
            *((trial.number, fold), replace(problem.recipe, raises=True) if raises else problem.recipe),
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
            tasks = (self.group_task(number, group) for number, group in enumerate(self.in_time(shared)))
            # riata's kernels release the GIL, and a group often takes less time than a process does to start.
            for number, results in self.results(tasks, prefer="threads"):
                if results is None:
                    alone += shared[number]
                else:
                    self.ledger.finish(*map(self._outcome, shared[number], results))
                tick()
        if alone:
            self._one_by_one(sorted(alone, key=lambda trial: trial.number))

    def _one_by_one(self, trials: list[Trial]) -> None:
        n_folds = len(self.problem.data.splits)
        gathered: dict[int, dict[int, FoldResult]] = {}
        for (number, fold), result in self.results(self._fold_tasks(trials)):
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

    def _outcome(self, trial: Trial, folds: list[FoldResult]) -> tuple[int, float, str | None, Any]:
        value, error = nan, None
        if failure := next((fold.failure for fold in folds if fold.failure), None):
            self.note(trial, failure)
            error = failure.text
        else:
            metric = leading(folds[0].test, self.problem.search.refit)
            value = -sum(fold.test[metric] for fold in folds) / len(folds)
            error = NAN_TEXT if isnan(value) else None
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
