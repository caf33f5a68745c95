"""Print the median best value over many seeds, for each problem and each method and budget."""

import argparse
from collections.abc import Mapping
from fnmatch import fnmatch
from typing import Any

import numpy as np

import riata
from benchmarks.race.table import line
from benchmarks.search.functions import DEVELOPMENT, HELD_OUT, Problem
from benchmarks.search.tuning import TUNING

PROBLEMS = DEVELOPMENT | HELD_OUT | TUNING
COLUMNS = ["auto:50", "tpe:50", "random:50", "optuna:50", "tpe:100", "optuna:100"]


def suggested(trial: Any, space: Mapping[str, Any]) -> dict[str, Any]:
    """The same space in Optuna's terms."""
    params = {}
    for name, values in space.items():
        if isinstance(values, riata.Range):
            suggest = trial.suggest_int if values.integer else trial.suggest_float
            params[name] = suggest(name, values.low, values.high, log=values.log)
        else:
            params[name] = trial.suggest_categorical(name, list(values))
            if isinstance(values, Mapping):
                params |= suggested(trial, values[params[name]])
    return params


def best_value(problem: Problem, method: str, n_trials: int, seed: int, batch_size: int) -> float:
    if method != "optuna":
        settings = {"method": method, "n_trials": n_trials, "random_state": seed, "batch_size": batch_size}
        return riata.minimize(problem.objective, problem.space, **settings).best_value
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(lambda trial: problem.objective(suggested(trial, problem.space)), n_trials)
    return study.best_value


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.search", description=__doc__)
    add = parser.add_argument
    add("problems", nargs="*", default=["*"], help=f"names or patterns, among: {', '.join(PROBLEMS)}")
    add("--columns", nargs="+", default=COLUMNS, metavar="METHOD:TRIALS", help="riata's methods, or optuna")
    add("--seeds", type=int, default=20)
    add("--first-seed", type=int, default=0)
    add("--batch-size", type=int, default=1, help="for riata's methods")
    arguments = parser.parse_args()
    names = [name for name in PROBLEMS if any(fnmatch(name, pattern) for pattern in arguments.problems)]
    if not names:
        parser.error("no problem matches; --help lists them")
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    print(line(["Problem", *arguments.columns]), line(["---"] * (len(arguments.columns) + 1)), sep="\n")
    for name in names:
        medians = [
            np.median(
                [best_value(PROBLEMS[name], method, int(n), seed, arguments.batch_size) for seed in seeds]
            )
            for method, n in (column.split(":") for column in arguments.columns)
        ]
        print(line([name, *(f"{median:.5g}" for median in medians)]), flush=True)


if __name__ == "__main__":
    main()
