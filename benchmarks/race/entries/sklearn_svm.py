"""`SGDClassifier`, LIBLINEAR and LIBSVM through scikit-learn, and scikit-learn-intelex's `SVC`."""

from importlib import import_module

from sklearn.linear_model import SGDClassifier
from sklearn.svm import LinearSVC

from benchmarks.race.entries import UNLIMITED, Answer, Entry, Task, fitted


def sgd(task: Task, epochs: int) -> Entry:
    model = SGDClassifier(alpha=task.alpha, max_iter=epochs, tol=None, random_state=0)
    return lambda: model.fit(task.X, task.y), fitted


def liblinear(task: Task, tol: float, scale: float, intercept_scaling: float) -> Entry:
    """`scale` multiplies `tol`, since useful tolerances reach above 1 and lie between powers of ten."""
    settings = {"tol": scale * tol, "intercept_scaling": intercept_scaling, "max_iter": UNLIMITED}
    return lambda: LinearSVC(loss="hinge", C=task.C, random_state=0, **settings).fit(task.X, task.y), fitted


def kernel(task: Task, tol: float, package: str) -> Entry:
    model = import_module(f"{package}.svm").SVC(C=task.C, gamma=task.gamma, tol=10 * tol)
    return lambda: model.fit(task.X, task.y).predict(task.new), lambda labels: Answer(predicted=labels)
