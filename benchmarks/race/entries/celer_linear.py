"""celer's Gaussian path and lasso.

Its logistic regression has no intercept and its `LassoCV` does not run on scikit-learn 1.9, so neither races.
"""

import celer

from benchmarks.race.entries import Entry, Task, by_columns, centred, fitted, with_intercept

MAX_OUTER_ITERATIONS = 1000


def path(task: Task, tol: float) -> Entry:
    X, y, centring = centred(task)
    options = {"alphas": task.alphas, "l1_ratio": task.l1_ratio, "tol": tol, "max_iter": MAX_OUTER_ITERATIONS}
    return (
        lambda: celer.celer_path(X, y, "lasso", prune=True, **options, **centring),
        lambda result: with_intercept(task, result[1].T),
    )


def lasso(task: Task, tol: float) -> Entry:
    X, model = by_columns(task.X), celer.Lasso(task.alphas.item(), tol=tol, max_iter=MAX_OUTER_ITERATIONS)
    return lambda: model.fit(X, task.y), fitted
