"""`SearchCV.plan`: count a search's work, and time a sample of it."""

from contextlib import nullcontext
from dataclasses import dataclass
from math import inf
from time import monotonic, perf_counter
from typing import Any

import joblib
import numpy as np

from riata.estimators.summary import figure, printable
from riata.samplers.blind import ModelSampler
from riata.samplers.history import History
from riata.search.candidates import configured
from riata.search.evaluation import CrossValidator
from riata.search.fitting import FoldResult, can_continue
from riata.search.methods import SAMPLERS
from riata.search.problem import ROWS, Problem
from riata.search.trials import Trial
from riata.search.workers import START_SECONDS

# Each round times one fold of at most this many candidates, and of fewer once that has taken this many
# seconds or this share of the estimate, whichever is more. Costs can differ tenfold between candidates.
_MOST_PROBES, _FEWEST_PROBES = 32, 3
_PROBE_SECONDS, _PROBE_SHARE = 0.5, 0.05
# Beyond this many candidates, the groups that share fits are counted in a sample.
_MOST_LISTED = 5000


@dataclass(frozen=True)
class Plan:
    """What a search would do. It prints as a few lines.

    Attributes
    ----------
    method : str
        The method that would run.
    space_size : int or float
        The points in the space.
    n_candidates : int or float
        The points that would be tried; infinite if only the time is limited.
    n_splits : int
        The folds.
    n_fits : int or float
        Candidates times folds over all rounds, without the final refit. Some may share a path.
    schedule : list of (int, int)
        The candidates and the resource in each round of halving; empty without it.
    resource : str or None
        What halving rations.
    seconds : float
        The estimated time of `fit`, from an empty journal.
    """

    method: str
    space_size: int | float
    n_candidates: int | float
    n_splits: int
    n_fits: int | float
    schedule: list[tuple[int, int]]
    resource: str | None
    seconds: float

    def __repr__(self) -> str:
        among = "an endless space" if self.space_size == inf else f"{self.space_size:,} points"
        lines = [f"{self.method}: {self.n_candidates:,} candidates of {among}"]
        if self.n_candidates == inf:
            lines = [f"{self.method}: as many candidates as time allows, of {among}"]
        unit = "rows" if self.resource == ROWS else printable(self.resource)
        lines += [f"  {count:,} with {amount:,} {unit}" for count, amount in self.schedule]
        fits = "" if self.n_fits == inf else f"{self.n_fits:,} fits in "
        size, name = (3600, "h") if self.seconds > 7200 else (60, "min") if self.seconds > 120 else (1, "s")
        time = figure(float(f"{self.seconds / size:.2g}"))
        return "\n".join([*lines, f"{fits}{self.n_splits:,} folds, about {time} {name}"])


def _timed(function: Any, /, *arguments: Any, **params: Any) -> tuple[float, Any]:
    began = perf_counter()
    result = function(*arguments, **params)
    return perf_counter() - began, result


class _Planner:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.ledger = problem, problem.ledger(journalled=False)
        self.runner = CrossValidator(problem, self.ledger, monotonic())
        self.n_folds, self.random = len(problem.data.splits), np.random.default_rng(0)
        on_this_machine = getattr(joblib.parallel.get_active_backend()[0], "client", None) is None
        self.n_workers = self.runner.n_workers
        self.n_cores = joblib.cpu_count() if on_this_machine else self.n_workers
        self.refit_seconds = self.start_seconds = 0.0
        self.failed: list[Trial] = []
        self.has_succeeded = False

    def sample(self) -> list[dict[str, Any]]:
        """The candidates of a grid or a random search; for other methods, blind draws stand in."""
        problem, history = self.problem, History(self.problem.space._domain)
        whole = problem.method == "grid" and problem.n_candidates <= _MOST_LISTED
        sampler = SAMPLERS["grid" if whole else "random"](history, self.ledger.seed, problem.n_candidates)
        candidates = []
        for _ in range(int(min(problem.n_candidates, _MOST_LISTED))):
            history.add(point := sampler.suggest())
            candidates.append(problem.space._params(point))
        return candidates

    def _run(self, tasks: list[Any], **options: Any) -> list[tuple[float, Any]]:
        timed = [(_timed, (function, *arguments), params) for function, arguments, params in tasks]
        return list(self.runner.results(timed, **options))

    def _run_folds(self, tasks: list[Any]) -> list[tuple[float, Any]]:
        cores = self.runner.idle_cores
        with nullcontext() if cores is None else cores.watching(len(tasks)):
            return self._run(tasks)

    def _width(self, n_fits: float, seconds: float) -> int:
        """How many fits would run at once, if each takes so long."""
        cores = self.runner.idle_cores
        if cores is None:
            return int(min(self.n_workers, self.n_cores))
        count = cores.workers_for(n_fits, self.problem.time_limit, seconds)
        self.start_seconds = max(self.start_seconds, START_SECONDS * (count > 1))
        return count

    def _judge(self, trial: Trial, folds: list[FoldResult]) -> None:
        trial.error = self.runner.judged(trial, folds)[1]
        if trial.error is None:
            self.has_succeeded = True
        else:
            self.failed.append(trial)

    def require_success(self) -> None:
        """An estimate is of no use for a search that would end in an error."""
        if not self.has_succeeded:
            self.runner.raise_first_error(sorted({*self.failed}, key=lambda trial: trial.number))

    def _group_seconds(self, group: list[Trial]) -> float | None:
        [(seconds, (_, results))] = self._run([self.runner.group_task(0, group)], prefer="threads")
        if results is None:
            return None
        for trial, folds in zip(group, results, strict=True):
            self._judge(trial, folds)
        return seconds

    def _fold_seconds(self, trials: list[Trial], n_fits: float) -> float:
        """The mean time of a fit among the workers, as they would compete for the cores."""
        times: list[float] = []
        order = [trials[place] for place in self.random.permutation(len(trials))[:_MOST_PROBES]]
        wave, by_number = min(self.n_workers, self.n_cores), {trial.number: trial for trial in order}
        for start in range(0, len(order), wave):
            tasks = [
                self.runner.fold_task(trial, (start + place) % self.n_folds)
                for place, trial in enumerate(order[start : start + wave])
            ]
            results = self._run_folds(tasks)
            if not start and max(seconds for seconds, _ in results) < _PROBE_SECONDS:
                # A first fit also pays for imports and fresh memory.
                results = self._run(tasks)
            for seconds, ((number, _), result) in results:
                times.append(seconds)
                self._judge(by_number[number], [result])
            self.refit_seconds = float(np.median(times))
            enough = max(_PROBE_SECONDS, _PROBE_SHARE * n_fits * float(np.mean(times)))
            if self.has_succeeded and len(times) >= _FEWEST_PROBES and sum(times) > enough:
                break
        return float(np.mean(times))

    def _new_share(self, trial: Trial) -> float:
        """A probe starts from nothing, where a survivor of halving may only have to add to its model."""
        problem = self.problem
        model = configured(problem.recipe.estimator, problem.params(trial))
        if not (trial.rung and can_continue(model, problem.recipe.resource)):
            return 1.0
        return 1 - problem.schedule[trial.rung - 1][1] / problem.schedule[trial.rung][1]

    def round_seconds(self, candidates: list[dict[str, Any]], rung: int, count: float) -> float:
        """The time of `count` trials like these."""
        problem = self.problem
        resource = {problem.halving.resource: problem.schedule[rung][1]} if problem.halving else {}
        # A model's proposals come in batches too small to share much.
        waits = not rung and problem.method in ("tpe", "gp")
        groups: dict[Any, list[Trial]] = {}
        for number, params in enumerate(candidates):
            trial = Trial(number, params | resource, rung=rung)
            groups.setdefault((waits * number // problem.batch_size, self.runner.key(trial)), []).append(
                trial
            )
        shared = [group for group in groups.values() if len(group) > 1]
        alone = [group[0] for group in groups.values() if len(group) == 1]
        times: list[float] = []
        n_probed = n_refused = 0
        for place in self.random.permutation(len(shared))[:_MOST_PROBES]:
            seconds, n_probed = self._group_seconds(shared[place]), n_probed + 1
            if seconds is not None and not times and seconds < _PROBE_SECONDS:
                seconds = self._group_seconds(shared[place])
            if seconds is None:
                alone, n_refused = alone + shared[place], n_refused + len(shared[place])
                continue
            times.append(seconds)
            if sum(times) > max(_PROBE_SECONDS, _PROBE_SHARE * len(shared) * float(np.mean(times))):
                break
        scale, seconds = count / len(candidates), sum(times) * len(shared) / max(n_probed, 1)
        if alone:
            n_alone = len(alone) + n_refused * (len(shared) / max(n_probed, 1) - 1)
            n_fits = n_alone * self.n_folds
            each = self._fold_seconds(alone, n_fits * scale) * self._new_share(alone[0])
            # Workers that one round starts serve the others too.
            width = self._width(self.ledger.n_planned * self.n_folds * n_alone / len(candidates), each)
            seconds += each * n_fits / min(width, (problem.batch_size if waits else n_alone) * self.n_folds)
        return scale * seconds

    def sampler_seconds(self) -> float:
        """The method's own time, from a batch proposed half-way through a made-up history."""
        problem, history = self.problem, History(self.problem.space._domain)
        sampler = SAMPLERS[problem.method](history, 0, problem.n_candidates)
        if not isinstance(sampler, ModelSampler) or sampler.n_opening >= problem.n_candidates:
            return 0.0
        for number in range(int(min((sampler.n_opening + problem.n_candidates) // 2, _MOST_LISTED))):
            history.add(sampler.draw())
            history.finish(number, np.nansum(np.square(history.rows[-1] - 0.3)))
        began, count = perf_counter(), int(min(problem.batch_size, problem.n_candidates - history.count))
        for _ in range(count):
            history.add(sampler.suggest())
        return (perf_counter() - began) * (problem.n_candidates - sampler.n_opening) / count


def make_plan(problem: Problem, began: float) -> Plan:
    setup_seconds, planner = monotonic() - began, _Planner(problem)
    seconds = problem.time_limit
    if problem.n_candidates == inf:
        planner.round_seconds(planner.sample()[:_MOST_PROBES], 0, 1)
    else:
        candidates, work = planner.sample(), planner.sampler_seconds()
        counts = [count for count, _ in problem.schedule] or [int(problem.n_candidates)]
        planner.random.shuffle(candidates)
        for rung, count in enumerate(counts):
            work += planner.round_seconds(candidates[:count], rung, count)
        refit = planner.refit_seconds * problem.data.n_rows / len(problem.splits(len(counts) - 1)[0][0])
        seconds = min(seconds, setup_seconds + planner.start_seconds + work) + refit * bool(
            problem.search.refit
        )
    planner.require_success()
    return Plan(
        *(problem.method, problem.space.size, problem.n_candidates, planner.n_folds),
        *(planner.ledger.n_planned * planner.n_folds, problem.schedule, planner.ledger.resource, seconds),
    )
