"""riata's linear models, at their default settings."""

from typing import Any

from sklearn.model_selection import PredefinedSplit

import riata
from benchmarks.race.entries import Answer, Entry, Task, chosen_ridge, fitted


def path(task: Task) -> Entry:
    return (
        lambda: riata.fit_path(
            task.X, task.y, family=task.family, l1_ratio=task.l1_ratio, alphas=task.alphas
        ),
        lambda result: Answer(coef=result.coef, intercept=result.intercept),
    )


def lasso(task: Task) -> Entry:
    return lambda: riata.Lasso(task.alphas.item()).fit(task.X, task.y), fitted


def cross_validation(task: Task) -> Entry:
    splitter = PredefinedSplit(task.folds)

    def lasso_cv() -> tuple[Any, Any]:
        model = riata.LassoCV(alphas=task.alphas, cv=splitter).fit(task.X, task.y)
        # The judge's Gaussian loss is half the squared error.
        return model, model.cv_.fold_losses / 2

    def logistic_cv() -> tuple[Any, Any]:
        # C weighs the summed loss, so the peers' penalty is one C for a fold and another for all rows.
        n, share = len(task.y), 1 - 1 / splitter.get_n_splits()
        search = riata.LogisticRegressionCV(Cs=1 / (n * share * task.alphas), l1_ratios=[1.0], cv=splitter)
        model = riata.LogisticRegression(C=share * search.fit(task.X, task.y).C_, l1_ratio=1.0)
        return model.fit(task.X, task.y), search.cv_.fold_losses

    return (
        lasso_cv if task.family == "gaussian" else logistic_cv,
        lambda result: Answer(**vars(fitted(result[0])), fold_losses=result[1]),
    )


def knots(task: Task) -> Entry:
    return (
        lambda: riata.lars_en_path(task.X, task.y, l2=task.l2, max_steps=task.max_steps),
        # X and y are centred, so undoing the correction leaves the intercept as it is.
        lambda result: Answer(
            knots=result.alphas, coef=result.coef / (1 + task.l2), intercept=result.intercept
        ),
    )


def ridge(task: Task) -> Entry:
    return lambda: riata.RidgeCV(alphas=task.alphas).fit(task.X, task.y), chosen_ridge


def multinomial(task: Task) -> Entry:
    C = 1 / (len(task.y) * task.alphas.item())
    return lambda: riata.LogisticRegression(C=C).fit(task.X, task.y), fitted
