"""`fit_path`, the elastic net along a whole grid of penalties."""

from typing import Any

from riata._core.threads import using_threads
from riata.estimators import parameters
from riata.estimators.documentation import documented
from riata.estimators.linear.path import Path
from riata.estimators.linear.training import read_alphas, read_training
from riata.linear.families import FAMILIES
from riata.linear.grid import penalty_grid
from riata.linear.path import PathFit


@documented
def fit_path(
    X: Any,
    y: Any,
    *,
    family: str = "gaussian",
    l1_ratio: float = 1.0,
    alphas: Any = 100,
    eps: float | None = None,
    sample_weight: Any = None,
    offset: Any = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    penalty_factor: Any = None,
    bounds: Any = None,
    positive: bool = False,
    relax: float = 0.0,
    tol: float = 1e-6,
    max_iter: int = 1000,
    unseen: str = "error",
    n_jobs: int | None = None,
) -> Path:
    """Fit the elastic net at every penalty of a grid, for about the price of one fit.

    At each `alpha` it minimises, over the coefficients b and the intercept::

        mean loss + alpha · Σ penalty_factor_j · (l1_ratio · |b_j| + (1 − l1_ratio)/2 · b_j²)

    Parameters
    ----------
    X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
        The rows.
    y : array-like of shape (n_samples,) or (n_samples, n_targets)
        The target, or labels of any type. Several targets are fitted separately, on one grid.
    family : {"gaussian", "binomial", "multinomial", "poisson"}, default="gaussian"
        The loss: half the squared error, log-loss for two or more classes, or half the Poisson deviance.
    l1_ratio : float, default=1.0
        The lasso's share of the penalty: 1 is the lasso and 0 is ridge.
    eps : float, optional
        The smallest penalty of an automatic grid, as a share of the largest. By default 1e-3, or 1e-2
        with more columns than rows.
    sample_weight : array-like of shape (n_samples,), optional
        How many times each row counts.
    offset : array-like of shape (n_samples,), optional
        A known term of the linear predictor.
    (shared parameters)

    Returns
    -------
    Path
        The models, largest penalty first.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> path = riata.fit_path(X, y)
    >>> (path.coef != 0).sum(axis=1)[::20]
    array([ 0,  4,  7,  8, 10])
    >>> path.predict(X[:2], alpha=0.1).round()
    array([203.,  74.])
    """
    options = {
        "fit_intercept": fit_intercept,
        "standardize": standardize,
        "penalty_factor": penalty_factor,
        "bounds": bounds,
        "positive": positive,
        "tol": tol,
        "max_iter": max_iter,
        "unseen": unseen,
        "n_jobs": n_jobs,
    }
    l1_ratio, relax = parameters.share("l1_ratio", l1_ratio), parameters.share("relax", relax)
    grid = read_alphas(alphas)
    training = read_training(
        X, y, sample_weight, offset, options, parameters.choice("family", family, list(FAMILIES))
    )
    if eps is None:
        eps = 1e-2 if training.rows.X.shape[1] > max(training.rows.total_weight, training.n_rows) else 1e-3
    eps = parameters.number("eps", eps, 0, 1, ends="(]")
    with using_threads(parameters.jobs(n_jobs)):
        fit = PathFit(training.problem(thorough=True).whole, l1_ratio)
        level = fit.level()
        if isinstance(grid, int):
            grid = penalty_grid(level, l1_ratio, grid, eps)
        [solution] = fit.solve(grid, [relax])
    training.warn_if_unfinished(solution.worst_gap, solution.separated.any())
    starts_null = bool(grid[0] * l1_ratio >= level * (1 - 1e-9))
    return Path._of(grid, solution, training, starts_null=starts_null)
