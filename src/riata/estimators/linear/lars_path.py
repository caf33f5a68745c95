"""`lars_en_path`, and the input handling that the LARS estimators share with it."""

from collections.abc import Mapping
from typing import Any

from riata._core.threads import using_threads
from riata.estimators import parameters
from riata.estimators.documentation import documented
from riata.estimators.linear.origin import restored
from riata.estimators.linear.path import Path
from riata.estimators.linear.training import Training, read_training
from riata.linear.lars import Knots, Stop, trace

# LARS is exact, and takes none of these options of the descent.
_FIXED = {"penalty_factor": None, "bounds": None, "positive": False, "tol": 0.0, "max_iter": 1000}


def read_lars_training(
    X: Any, y: Any, sample_weight: Any, offset: Any, options: Mapping[str, Any], *, penalised: bool = True
) -> Training:
    options = {**options, **_FIXED, "positive": options.get("positive", False)}
    return read_training(X, y, sample_weight, offset, options, penalised=penalised)


def read_stop(alpha: Any, fraction: Any, steps: Any, features: Any, names: tuple[str, str]) -> Stop:
    """`names` are the caller's for the two counts."""
    return Stop(
        0.0 if alpha is None else parameters.number("alpha", alpha),
        1.0 if fraction is None else parameters.share("fraction", fraction),
        None if steps is None else parameters.count(names[0], steps, 0),
        None if features is None else parameters.count(names[1], features, 0),
    )


def path_cost(training: Training) -> float:
    """About the numbers that every target's path reads, by which to judge whether threads would pay."""
    X = training.rows.X
    return float(training.targets.shape[1] * X.size * (1 + min(X.shape) / 4))


def as_path(training: Training, knots: Knots) -> Path:
    return Path._of(knots.alphas, restored(training, knots.solution), training, starts_null=not knots.skipped)


@documented
def lars_en_path(
    X: Any,
    y: Any,
    *,
    l2: float = 0.0,
    max_steps: int | None = None,
    max_features: int | None = None,
    alpha: float | None = None,
    fraction: float | None = None,
    corrected: bool = True,
    method: str = "lasso",
    sample_weight: Any = None,
    offset: Any = None,
    fit_intercept: bool = True,
    standardize: bool = True,
    positive: bool = False,
    unseen: str = "error",
    n_jobs: int | None = None,
) -> Path:
    """The exact elastic-net path at a fixed ridge penalty, by LARS-EN (Zou and Hastie 2005).

    For every `alpha` at once, it minimises on z-scored columns::

        RSS / 2n + alpha · ‖b‖₁ + l2/2 · ‖b‖²

    The solution is linear between the knots, so the path gives it exactly at any `alpha` or `fraction`.

    Parameters
    ----------
    X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
        The rows.
    y : array-like of shape (n_samples,)
        The target.
    max_steps : int, optional
        Stop after this many knots beyond the first.
    max_features : int, optional
        Stop where one more column than this would enter.
    alpha : float, optional
        Stop at this penalty.
    fraction : float, optional
        Stop at this share of the whole path's final L1 norm.
    method : {"lasso", "lar"}, default="lasso"
        With "lar", plain least-angle regression, a coefficient passes through zero instead of leaving.
    sample_weight : array-like of shape (n_samples,), optional
        How many times each row counts.
    offset : array-like of shape (n_samples,), optional
        A known term of the prediction.
    (shared parameters)

    Returns
    -------
    Path
        The knots, from the null model on. `dual_gap` is that of the naive coefficients.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> path = riata.lars_en_path(X, y, l2=1.0)
    >>> (path.coef != 0).sum(axis=1)
    array([ 0,  1,  2,  3,  4,  5,  6,  7,  8,  9, 10])
    >>> path.predict(X[:2], fraction=0.5).round()
    array([196.,  80.])
    """
    l2, corrected = parameters.number("l2", l2), parameters.flag("corrected", corrected)
    lasso = parameters.choice("method", method, ["lasso", "lar"]) == "lasso"
    if not lasso and (positive or fraction is not None):
        raise ValueError('positive and fraction need method="lasso": with "lar", coefficients change sign')
    stop = read_stop(alpha, fraction, max_steps, max_features, ("max_steps", "max_features"))
    options = {
        "fit_intercept": fit_intercept,
        "standardize": standardize,
        "positive": positive,
        "unseen": unseen,
        "n_jobs": n_jobs,
    }
    training = read_lars_training(X, y, sample_weight, offset, options)
    if training.targets.shape[1] > 1:
        raise ValueError("y must be one target, since each has knots of its own; LarsEN takes several")
    with using_threads(parameters.jobs(n_jobs)):
        sample = training.problem(thorough=stop.goes_far(training.rows.X.shape[1])).whole
        return as_path(training, trace(sample, 0, l2, stop, lasso=lasso, corrected=corrected))
