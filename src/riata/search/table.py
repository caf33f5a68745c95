"""`cv_results_`, in scikit-learn's layout."""

from typing import Any

import numpy as np

from riata.search.problem import Problem
from riata.search.scoring import SINGLE
from riata.search.trials import Trial


def _column(candidates: list[dict[str, Any]], name: str) -> Any:
    """A parameter's values, masked where it is inactive."""
    mask = [name not in params for params in candidates]
    values = [params[name] for params in candidates if name in params]
    kinds = {type(value) for value in values}
    column = np.zeros(len(candidates), np.asarray(values).dtype if kinds <= {int, float} else object)
    for row, value in zip(np.flatnonzero(np.logical_not(mask)), values, strict=True):
        column[row] = value
    return np.ma.MaskedArray(column, mask)


def _ranks(means: Any, rungs: Any) -> Any:
    """From 1, with ties sharing the better rank. Later rounds of halving come first, and failures last."""
    failed = np.isnan(means)
    keys = np.c_[failed, np.where(failed, 0, -rungs), np.where(failed, 0, -means)]
    _, kind, counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts + 1)[kind.ravel()].astype(np.int32)


def metrics_of(trials: list[Trial]) -> list[str]:
    return next((list(fold["test"]) for trial in trials for fold in trial._details if fold["test"]), [SINGLE])


def results_table(problem: Problem, trials: list[Trial]) -> dict[str, Any]:
    table: dict[str, Any] = {}

    def summarise(name: str, cells: Any) -> None:
        with np.errstate(invalid="ignore"):  # the deviation of infinite scores
            table[f"mean_{name}"], table[f"std_{name}"] = cells.mean(axis=1), cells.std(axis=1)

    rungs, candidates = (
        np.array([trial.rung for trial in trials]),
        [problem.params(trial) for trial in trials],
    )
    if problem.schedule:
        table |= {"iter": rungs, "n_resources": np.array([amount for _, amount in problem.schedule])[rungs]}
    for name in ("fit_time", "score_time"):
        summarise(name, np.array([[fold[name] for fold in trial._details] for trial in trials]))
    for name in dict.fromkeys(name for params in candidates for name in params):
        table[f"param_{name}"] = _column(candidates, name)
    table["params"] = candidates
    failed = np.array([np.isnan(trial.value) for trial in trials])
    for metric in metrics_of(trials):
        for side in ("test", "train")[: 1 + problem.recipe.train_scores]:
            name = f"{side}_{metric}"
            cells = np.array(
                [[fold[side].get(metric, problem.error_score) for fold in trial._details] for trial in trials]
            )
            table |= {f"split{number}_{name}": column for number, column in enumerate(cells.T.copy())}
            summarise(name, cells)
            if side == "test":
                means = table[f"mean_{name}"]
                # A trial that raised is never the best, whatever `error_score` stands in for it.
                raised = failed & [not all(fold["test"] for fold in trial._details) for trial in trials]
                table[f"rank_{name}"] = _ranks(np.where(raised, np.nan, means), rungs)
    table["error"] = np.array([trial.error for trial in trials], object)
    return table
