"""Runs one race: finds each contender's loosest accurate setting, and its best time there."""

import logging
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from scipy import sparse

from benchmarks.race import exchange
from benchmarks.race.model import BASELINE, RIATA, Contender, Judge, Outcome
from benchmarks.race.worker import SETUP_SECONDS, CutOffError, EntryError, Worker

log = logging.getLogger(__name__)

# The time limit for riata, and for a peer until some peer has been accurate.
OPENING_SECONDS = 30.0
# After that a peer may take this multiple of the best time, plus the patience. It is above 1 so that noise
# does not cut off a winner; raising it gives times for more of the losers, in a longer run.
LAG = 1.25
# An accurate setting is run again, at most this often and for about this long: a first run pays for fresh
# memory, and can take three times the best.
MAX_REPEATS = 20
REPEAT_SECONDS = 2.0
LOSER_REPEAT_SECONDS = 0.5
TOLERANCES = tuple(float(f"1e-{exponent}") for exponent in range(1, 17))


class Contest:
    """One race, with its tasks stored in `directory` for the workers to read."""

    def __init__(self, judge: Judge, workers: Mapping[str, Worker], directory: Path, patience: float) -> None:
        self.judge = judge
        self.workers = workers
        self.directory = directory
        self.patience = patience
        self.best_peer = math.inf
        (directory / "answer").mkdir()
        exchange.write(directory / "miniature", judge.miniature)
        exchange.write(directory / "task", judge.task)
        for number, fold in enumerate(judge.folds):
            exchange.write(directory / f"fold-{number}", fold.task)

    def run(self, contenders: Sequence[Contender]) -> list[Outcome]:
        """Each contender's outcome, in the order given."""
        outcomes = []
        for contender in contenders:
            limit = self._limit(contender)
            try:
                outcome = self._search(contender, limit)
            except CutOffError:
                log.info("  %s %s: cut off at %.3g s", contender.label, dict(contender.options), limit)
                outcome = Outcome(contender, "cut off", limit)
            except EntryError as error:
                log.warning("  %s failed: %s", contender.label, error)
                outcome = Outcome(contender, "failed")
            if outcome.status == "accurate" and contender.library not in (RIATA, BASELINE):
                self.best_peer = min(self.best_peer, outcome.seconds)
            outcomes.append(outcome)
        return outcomes

    def _limit(self, contender: Contender) -> float:
        if contender.library == RIATA or math.isinf(self.best_peer):
            return OPENING_SECONDS + self.patience
        return LAG * self.best_peer + self.patience

    def _search(self, contender: Contender, limit: float) -> Outcome:
        """Tighten the tolerance until the contender is accurate or has lost; loosen it while it stays so."""
        ladder = [{"tol": tol} for tol in TOLERANCES] if contender.first_tol else [{}]
        first = ladder.index({"tol": contender.first_tol}) if contender.first_tol else 0
        for setting in ladder[first:]:
            seconds, accurate = self._attempt(contender, setting, limit)
            if accurate:
                break
            # A tighter setting is slower still.
            if setting and seconds > max(LAG * self.best_peer, limit / 2):
                return Outcome(contender, "cut off", seconds)
        else:
            return Outcome(contender, "inaccurate", seconds)

        looser_settings = ladder[:first] if setting is ladder[first] else []
        for looser in reversed(looser_settings):
            looser_seconds, accurate = self._attempt(contender, looser, SETUP_SECONDS)
            if not accurate:
                break
            setting, seconds = looser, min(seconds, looser_seconds)
        return Outcome(contender, "accurate", self._repeat(contender, setting, seconds))

    def _attempt(
        self, contender: Contender, setting: Mapping[str, float], limit: float
    ) -> tuple[float, bool]:
        """The time of one run, and whether it was accurate enough."""
        options = {**contender.options, **setting}
        seconds = self._time(contender, contender.entry, options, "task", limit)
        error = self.judge.error(exchange.read(self.directory / "answer"))
        if error <= 1:
            error = max(error, self._fold_error(contender, options))
        log.info("  %s %s: %.3g s, error %.2g of allowed", contender.label, options, seconds, error)
        return seconds, error <= 1

    def _fold_error(self, contender: Contender, options: Mapping[str, Any]) -> float:
        """The worst error of the folds' paths. CV routines discard them, so they are fitted again."""
        worst = 0.0
        for number, fold in enumerate(self.judge.folds):
            self._time(contender, contender.fold_entry, options, f"fold-{number}", SETUP_SECONDS)
            error = fold.error(exchange.read(self.directory / "answer"))
            if not error <= 1:
                return math.inf if math.isnan(error) else error
            worst = max(worst, error)
        return worst

    def _repeat(self, contender: Contender, setting: Mapping[str, float], seconds: float) -> float:
        in_contention = contender.library == RIATA or seconds <= 2 * self.best_peer
        runs = min(MAX_REPEATS, int((REPEAT_SECONDS if in_contention else LOSER_REPEAT_SECONDS) / seconds))
        if runs == 0:
            return seconds
        options = {**contender.options, **setting}
        return min(seconds, self._time(contender, contender.entry, options, "task", SETUP_SECONDS, runs))

    def _time(
        self,
        contender: Contender,
        entry: str,
        options: Mapping[str, Any],
        task: str,
        limit: float,
        runs: int = 1,
    ) -> float:
        worker, answer = self.workers[contender.library], self.directory / "answer"
        kind = repr((entry, contender.options, sparse.issparse(self.judge.task.X), self.judge.task.family))
        if kind not in worker.warmed_up:
            worker.run(entry, options, self.directory / "miniature", answer, SETUP_SECONDS)
            worker.warmed_up.add(kind)
        return worker.run(entry, options, self.directory / task, answer, limit, runs)
