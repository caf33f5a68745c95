"""adelie's paths. Its cross-validation draws its own folds and grid, so it cannot enter those races."""

from typing import Any

import adelie
import joblib
import numpy as np
from scipy import sparse

from benchmarks.race.entries import UNLIMITED, Answer, Entry, Task, by_columns, centred, with_intercept


def path_options(task: Task, tol: float) -> dict[str, Any]:
    return {
        "alpha": task.l1_ratio,
        "lmda_path": task.alphas,
        "tol": tol,
        "max_iters": 100 * UNLIMITED,
        "early_exit": False,
        "progress_bar": False,
    }


def path(task: Task, tol: float, threaded: bool) -> Entry:
    X, n_threads = by_columns(task.X), joblib.cpu_count() if threaded else 1

    def fit() -> Any:
        if sparse.issparse(X):
            matrix = adelie.matrix.sparse(X, n_threads=n_threads)
        else:
            matrix = adelie.matrix.dense(np.asfortranarray(X), n_threads=n_threads)
        glm = getattr(adelie.glm, task.family)(task.y)
        return adelie.grpnet(matrix, glm, n_threads=n_threads, irls_tol=tol, **path_options(task, tol))

    return fit, lambda state: Answer(coef=state.betas.toarray(), intercept=np.array(state.intercepts))


def covariance_path(task: Task, tol: float) -> Entry:
    X, y, _ = centred(task)
    return (
        lambda: adelie.gaussian_cov((X.T @ X).T / len(y), X.T @ y / len(y), **path_options(task, tol)),
        lambda state: with_intercept(task, state.betas.toarray()),
    )
