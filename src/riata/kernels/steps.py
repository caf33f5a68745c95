"""Single steps of other learners: a Pegasos epoch, a local fit and a round of AdaBoost."""

from math import inf
from typing import Any, NamedTuple

import numpy as np

from riata._core.arrays import Floats
from riata.estimators.parameters import choice, count, flag, number
from riata.kernels import _bindings
from riata.kernels._bindings import OK
from riata.kernels.arguments import fail, floats, matrix, require, require_weights, vector
from riata.neighbors.averages import KERNELS


class Machine(NamedTuple):
    """A linear classifier, whose score is ``X @ coef + intercept``."""

    #: The coefficients.
    coef: Floats
    #: The intercept, or 0 if none was fitted.
    intercept: float
    #: The rows stepped on so far, which set the length of the next step.
    time: float


class LocalFit(NamedTuple):
    """Local polynomials at their queries."""

    #: The fitted value at each query.
    value: Floats
    #: A row for each query, with the polynomial's slope along each column.
    slopes: Floats


class Boost(NamedTuple):
    """A round of AdaBoost."""

    #: The rows' new weights, which sum to 1.
    weight: Floats
    #: The member's mean loss under the old weights.
    error: float
    #: The member's weight in the vote: infinite if it is perfect, and 0 if it is no better than chance.
    vote: float


def pegasos_epoch(
    X: Any,
    y: Any,
    alpha: float,
    start: Machine | None = None,
    *,
    sample_weight: Any = None,
    batch_size: int = 1,
    fit_intercept: bool = True,
    seed: int = 0,
) -> Machine:
    """Step once on each row, in a random order, towards the least ``mean hinge loss + alpha/2 · ‖coef‖²``.

    These are the steps of `riata.PegasosClassifier`, without its averaging and its stopping rule.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The rows.
    y : array-like of shape (n_samples,)
        Each row's class, as −1 or 1.
    alpha : float
        The penalty, above 0.
    start : Machine, optional
        What the last epoch returned.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts beside the others of this call.
    batch_size : int, default=1
        The rows in each step.
    fit_intercept : bool, default=True
        Whether to fit an unpenalised intercept.
    seed : int, default=0
        With the time of `start`, this decides the order. So one seed serves every epoch.

    Returns
    -------
    Machine
        The last iterate, as a named tuple of ``coef``, ``intercept`` and ``time``, the rows seen so far.

    Examples
    --------
    >>> from riata import kernels
    >>> machine = None
    >>> for _ in range(100):
    ...     machine = kernels.pegasos_epoch([[0], [1], [3], [4]], [-1, -1, 1, 1], 0.1, machine)
    >>> machine.coef.round(1), machine.time
    (array([1.]), 400.0)
    """
    X = matrix("X", X)
    n, p = X.shape
    y, weight = (
        vector("y", y, n),
        None if sample_weight is None else vector("sample_weight", sample_weight, n),
    )
    if start is not None and not (isinstance(start, tuple) and len(start) == 3):
        raise ValueError(f"start must be None or a tuple (coef, intercept, time); got {start!r}")
    given, intercept, time = (np.zeros(p), 0.0, 0.0) if start is None else start
    coef, intercept = (
        vector("start.coef", given, p).copy(),
        number("start.intercept", intercept, -inf, ends="()"),
    )
    if not flag("fit_intercept", fit_intercept) and intercept:
        raise ValueError(f"start.intercept is {intercept:g}; it must be 0 with fit_intercept=False")
    status, intercept, time = _bindings.pegasos_epoch(
        X,
        y,
        weight,
        number("alpha", alpha, ends="()"),
        count("batch_size", batch_size),
        count("seed", seed, 0),
        fit_intercept,
        coef,
        intercept,
        number("start.time", time),
    )
    if status != OK:
        require("y", y, np.abs(y) == 1, "-1 or 1")
        overflow = "the steps overflow; change the units of X, or raise alpha"
        fail(status, overflow, weight, X=X, **{"start.coef": coef})
    return Machine(coef, intercept, time)


def local_fit(
    X: Any, y: Any, queries: Any, n_neighbors: int, *, degree: int = 1, kernel: str = "tricube"
) -> LocalFit:
    """Fit a polynomial to each query's nearest rows, as `riata.LocalRegression` does.

    Each query reads every row. For many queries, the estimator's index is faster.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The rows. Distances are Euclidean, and ties go to the earlier row.
    y : array-like of shape (n_samples,)
        The target.
    queries : array-like of shape (n_queries, n_features)
        Where to fit.
    n_neighbors : int
        The rows in each fit. The farthest sets the kernel's radius.
    degree : {0, 1, 2}, default=1
        The polynomial's degree.
    kernel : {"tricube", "uniform", "epanechnikov", "gaussian"}, default="tricube"
        How a row's weight falls with its distance.

    Returns
    -------
    LocalFit
        A named tuple of ``value`` and ``slopes``, with a row for each query.

    Examples
    --------
    >>> from riata import kernels
    >>> value, slopes = kernels.local_fit([[0], [1], [2], [3], [4]], [0, 1, 4, 9, 16], [[1.5]], 5, degree=2)
    >>> value.round(2), slopes.round(2)
    (array([2.25]), array([[3.]]))
    """
    X, queries = matrix("X", X), matrix("queries", queries)
    n, p = X.shape
    y, values, slopes = vector("y", y, n), np.empty(len(queries)), np.empty(queries.shape)
    if queries.shape[1] != p:
        raise ValueError(f"queries has {queries.shape[1]} columns; it must have the {p} of X")
    if count("n_neighbors", n_neighbors) > n:
        raise ValueError(f"n_neighbors={n_neighbors} exceeds the {n} rows of X; use at most {n}")
    if count("degree", degree, 0) > 2:
        raise ValueError(f"degree must be 0, 1 or 2; got {degree!r}")
    shape = KERNELS.index(choice("kernel", kernel, KERNELS))
    status = _bindings.local_fit(X, y, queries, n_neighbors, degree, shape, values, slopes)
    if status != OK:
        overflow = "y's size is outside 1e-150 to 1e150, or the fit overflows; change the units of y or X"
        fail(status, overflow, X=X, y=y, queries=queries)
    return LocalFit(values, slopes)


def adaboost_update(weight: Any, loss: Any, *, n_classes: int = 2, learning_rate: float = 1.0) -> Boost:
    """Weigh a new member of an AdaBoost ensemble, and move the rows' weights towards its mistakes.

    With ``vote = learning_rate · log((1 − error) / error · (n_classes − 1))``, each weight is multiplied by
    ``exp(vote · loss)``. That is SAMME, and with two classes also AdaBoost.R2. A member that is perfect, or
    no better than chance, leaves the rows' shares as they were: stop there.

    Parameters
    ----------
    weight : array-like of shape (n_samples,)
        The rows' weights, on any scale. A weight of 0 stays 0.
    loss : array-like of shape (n_samples,)
        The member's loss on each row, from 0 to 1. For a classifier, whether it is wrong.
    n_classes : int, default=2
        The number of classes, or 2 for regression.
    learning_rate : float, default=1.0
        The share of a full step to take.

    Returns
    -------
    Boost
        A named tuple of the new ``weight``, which sums to 1, the ``error`` and the ``vote``.

    Examples
    --------
    >>> from riata import kernels
    >>> weight, error, vote = kernels.adaboost_update([1, 1, 1, 1], [False, False, False, True])
    >>> weight.round(3), error, round(vote, 3)
    (array([0.167, 0.167, 0.167, 0.5  ]), 0.25, 1.099)
    """
    weight = floats("weight", weight).copy()
    if weight.ndim != 1 or not weight.size:
        raise ValueError(f"weight has shape {weight.shape}; it must have one axis, which is not empty")
    loss = vector("loss", loss, len(weight))
    status, error, vote = _bindings.adaboost_update(
        loss, count("n_classes", n_classes, 2), number("learning_rate", learning_rate, ends="()"), weight
    )
    if status != OK:
        require_weights("weight", weight)
        require("loss", loss, (loss >= 0) & (loss <= 1), "from 0 to 1")
        fail(status, "loss changed during the call; pass an array that no other thread writes to")
    return Boost(weight, error, vote)
