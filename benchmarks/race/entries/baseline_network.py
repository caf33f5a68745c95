"""The NumPy network, fitted and then asked for the test rows."""

from typing import Any

from benchmarks.baselines import network
from benchmarks.race.entries import Entry, Task
from benchmarks.race.entries.any_trees import answer


def classifier(task: Task, **options: Any) -> Entry:
    y = task.y.astype(int)
    return lambda: network.outputs(task.X_test, network.train(task.X, y, **options))[-1].argmax(1), answer
