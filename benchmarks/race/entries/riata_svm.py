"""riata's support vector machines, at their default settings."""

import riata
from benchmarks.race.entries import Answer, Entry, Task, fitted


def pegasos(task: Task, epochs: int | None = None) -> Entry:
    settings = {} if epochs is None else {"max_iter": epochs, "tol": None}
    return lambda: riata.PegasosClassifier(task.alpha, **settings).fit(task.X, task.y), fitted


def linear(task: Task) -> Entry:
    return lambda: riata.LinearSVC(loss="hinge", C=task.C).fit(task.X, task.y), fitted


def kernel(task: Task) -> Entry:
    model = riata.SVC(C=task.C, gamma=task.gamma)
    return lambda: model.fit(task.X, task.y).predict(task.new), lambda labels: Answer(predicted=labels)
