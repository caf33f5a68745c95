"""Searches: TPE on a trivial objective, and a cross-validated grid."""

from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.race.entries import Answer, Entry, Task

LOW, HIGH = -5.0, 5.0


def _names(task: Task) -> list[str]:
    return [f"x{number}" for number in range(task.n_parameters)]


def riata_tpe(task: Task) -> Entry:
    import riata

    names = _names(task)

    def search() -> Any:
        space = dict.fromkeys(names, riata.Space.real(LOW, HIGH))
        settings = {"method": "tpe", "n_trials": task.n_trials, "random_state": 0}
        return riata.minimize(lambda params: sum(params[name] ** 2 for name in names), space, **settings)

    return search, lambda result: Answer(best=result.best_value, n_trials=len(result.trials))


def study_tpe(task: Task, module: str) -> Entry:
    """Optuna, or Rustuna, which has its interface."""
    library, names = import_module(module), _names(task)
    if module == "optuna":
        library.logging.set_verbosity(library.logging.ERROR)

    def objective(trial: Any) -> float:
        return sum(trial.suggest_float(name, LOW, HIGH) ** 2 for name in names)

    def search() -> Any:
        study = library.create_study(sampler=library.samplers.TPESampler(seed=0))
        study.optimize(objective, task.n_trials)
        return study

    return search, lambda study: Answer(best=study.best_trial.values[0], n_trials=len(study.trials))


def grid(task: Task, search: str, model: str, space: dict[str, Any], **options: Any) -> Entry:
    """`search` and `model` are dotted names."""
    from sklearn.model_selection import KFold

    searcher, estimator = (
        getattr(import_module(module), name)
        for module, name in (path.rsplit(".", 1) for path in (search, model))
    )
    return (
        lambda: searcher(estimator(), space, cv=KFold(5), **options).fit(task.X, task.y),
        lambda found: Answer(scores=np.array(found.cv_results_["mean_test_score"])),
    )
