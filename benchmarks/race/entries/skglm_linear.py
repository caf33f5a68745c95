"""skglm's estimators. A path is a warm-started loop over the penalties."""

import skglm

from benchmarks.race.entries import UNLIMITED, Answer, Entry, Task, by_columns, fitted, stacked

# skglm records every outer iteration, and needs few.
MAX_OUTER_ITERATIONS = 1000


def path(task: Task, tol: float) -> Entry:
    X = by_columns(task.X)
    options = {"tol": tol, "max_iter": MAX_OUTER_ITERATIONS, "max_epochs": UNLIMITED, "warm_start": True}

    def fit() -> list[Answer]:
        if task.family == "binomial":
            model = skglm.SparseLogisticRegression(l1_ratio=task.l1_ratio, **options)
        else:
            model = skglm.ElasticNet(l1_ratio=task.l1_ratio, **options)
        return [fitted(model.set_params(alpha=alpha).fit(X, task.y)) for alpha in task.alphas]

    return fit, stacked
