"""Trees and their ensembles, fitted and then asked for the test rows. Most libraries share one interface."""

from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.baselines import trees
from benchmarks.race.entries import Answer, Entry, Task


def answer(classes: Any) -> Answer:
    return Answer(classes=np.asarray(classes))


def estimator(task: Task, module: str, name: str, **options: Any) -> Entry:
    model, y = getattr(import_module(module), name)(random_state=0, **options), task.y.astype(int)
    return lambda: model.fit(task.X, y).predict(task.X_test), answer


def baseline(task: Task, name: str, **options: Any) -> Entry:
    y = task.y.astype(int)
    return lambda: getattr(trees, name)(task.X, y, task.X_test, **options), answer


def ydf_forest(task: Task, n_estimators: int) -> Entry:
    """Trees grown in full, as the others' are, with no out-of-bag scores."""
    import ydf

    def table(X: Any) -> dict[str, Any]:
        return {f"x{j}": np.ascontiguousarray(column, np.float32) for j, column in enumerate(X.T)}

    train, test = table(task.X) | {"y": task.y.astype(int)}, table(task.X_test)
    learner = ydf.RandomForestLearner(
        label="y", num_trees=n_estimators, max_depth=-1, min_examples=1, compute_oob_performances=False
    )
    return lambda: learner.train(train, verbose=0).predict_class(test).astype(int), answer
