"""Soft-thresholding, the elastic net at one penalty, and its exact path."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from riata._core.arrays import Floats
from riata.estimators.parameters import count, flag, number, share
from riata.kernels import _bindings
from riata.kernels._bindings import BAD_SIZE, NOT_CONVERGED, OK
from riata.kernels.arguments import fail, floats, matrix, require, vector
from riata.linear.problem import GRAM_LIMIT

_BAD_SCALE = "y or a column of X is on a scale outside 1e-150 to 1e150; change its units"
_NO_GRAM = (
    "gram, Xy and yy are not the products XᵀX/n, Xᵀy/n and yᵀy/n of any X and y on a scale from 1e-150 to "
    "1e150; gram must be symmetric and positive semi-definite, and all three divided by the same n"
)


class Fit(NamedTuple):
    """A linear model."""

    #: The coefficients, in the data's units. Zeros are exact.
    coef: Floats
    #: The intercept, or 0 if none was fitted.
    intercept: float
    #: A bound on the objective's distance from its optimum, as a share of the null model's half-deviance.
    dual_gap: float


class Knots(NamedTuple):
    """The knots of a path, from the null model on. The solution is linear between them."""

    #: The decreasing penalties.
    alphas: Floats
    #: A row of coefficients for each knot, in the data's units.
    coef: Floats
    #: The intercept at each knot.
    intercept: Floats


def _warn(gap: float, tol: float, max_iter: int, depth: int) -> None:
    message = (
        f"The descent stopped at a duality gap of {gap:.2g}, above tol={tol:g}. Raise max_iter={max_iter}, "
        "or tol if the columns are too collinear for that accuracy."
    )
    warnings.warn(message, RuntimeWarning, stacklevel=depth + 2)


def soft_threshold(value: Any, threshold: Any) -> Any:
    """``sign(value) · max(|value| − threshold, 0)``, the proximal map of the L1 norm.

    Parameters
    ----------
    value : float or array-like
        What to shrink. NaN stays NaN.
    threshold : float or array-like
        How far to shrink it: 0 or more. It broadcasts against `value`.

    Returns
    -------
    float or ndarray
        The shrunken values.

    Examples
    --------
    >>> from riata import kernels
    >>> kernels.soft_threshold([-3, 0.5, 2], 1)
    array([-2.,  0.,  1.])
    """
    values, thresholds = floats("value", value), floats("threshold", threshold)
    require("threshold", thresholds, thresholds >= 0, "0 or more")
    if thresholds.ndim:
        try:
            values, thresholds = np.broadcast_arrays(values, thresholds)
        except ValueError:
            shapes = f"value has shape {values.shape} and threshold {thresholds.shape}"
            raise ValueError(f"{shapes}; give shapes that broadcast together") from None
    out = np.empty(values.size)
    _bindings.soft_threshold(values.ravel(), thresholds.ravel(), out)
    return out.reshape(values.shape)[()]


def _descend(
    X: Any,
    y: Any,
    alpha: Any,
    l1_ratio: float,
    weight: Any,
    fit_intercept: Any,
    standardize: Any,
    tol: Any,
    max_iter: Any,
) -> Fit:
    X = matrix("X", X, by_row=False)
    n, p = X.shape
    y, coef = vector("y", y, n), np.empty(p)
    weight = None if weight is None else vector("sample_weight", weight, n)
    status, intercept, gap = _bindings.elastic_net(
        X,
        y,
        weight,
        number("alpha", alpha),
        l1_ratio,
        flag("fit_intercept", fit_intercept),
        flag("standardize", standardize),
        number("tol", tol),
        count("max_iter", max_iter),
        coef,
    )
    if status == NOT_CONVERGED:
        _warn(gap, tol, max_iter, 2)
    elif status != OK:
        fail(status, _BAD_SCALE, weight, X=X, y=y)
    return Fit(coef, intercept, gap)


def elastic_net(
    X: Any,
    y: Any,
    alpha: float,
    *,
    l1_ratio: float = 0.5,
    sample_weight: Any = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    tol: float = 1e-6,
    max_iter: int = 1000,
) -> Fit:
    """The fit of `riata.ElasticNet`.

    It minimises over the coefficients b and the intercept::

        mean squared error / 2 + alpha · (l1_ratio · ‖b‖₁ + (1 − l1_ratio)/2 · ‖b‖²)

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The rows.
    y : array-like of shape (n_samples,)
        The target.
    alpha : float
        The penalty; 0 gives least squares.
    l1_ratio : float, default=0.5
        The lasso's share of the penalty.
    sample_weight : array-like of shape (n_samples,), optional
        How many times each row counts.
    fit_intercept : bool, default=True
        Whether to fit an unpenalised intercept.
    standardize : bool, default=False
        Whether to penalise the coefficients of z-scored columns.
    tol : float, default=1e-6
        The duality gap to stop at. A `RuntimeWarning` says if it was not reached.
    max_iter : int, default=1000
        The most rounds of the descent.

    Returns
    -------
    Fit
        A named tuple of ``coef``, ``intercept`` and ``dual_gap``. The gap bounds the objective's distance
        from its optimum, as a share of the null model's half-deviance.

    Examples
    --------
    >>> from riata import kernels
    >>> kernels.elastic_net([[0, 1], [1, 0], [2, 1]], [0, 1, 2], 0.1).coef.round(2)
    array([0.86, 0.  ])
    """
    l1_ratio = share("l1_ratio", l1_ratio)
    return _descend(X, y, alpha, l1_ratio, sample_weight, fit_intercept, standardize, tol, max_iter)


def lasso(
    X: Any,
    y: Any,
    alpha: float,
    *,
    sample_weight: Any = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    tol: float = 1e-6,
    max_iter: int = 1000,
) -> Fit:
    """The fit of `riata.Lasso`: `elastic_net` with ``l1_ratio=1``, and with its other parameters.

    Examples
    --------
    >>> from riata import kernels
    >>> coef, intercept, dual_gap = kernels.lasso([[0, 1], [1, 0], [2, 1]], [0, 1, 2], 0.1)
    >>> coef.round(2), round(intercept, 2)
    (array([0.85, 0.  ]), 0.15)
    """
    return _descend(X, y, alpha, 1.0, sample_weight, fit_intercept, standardize, tol, max_iter)


def elastic_net_gram(
    gram: Any,
    Xy: Any,
    yy: float,
    alpha: float,
    *,
    l1_ratio: float = 0.5,
    tol: float = 1e-6,
    max_iter: int = 1000,
) -> Fit:
    """`elastic_net` from the products of X and y. To allow for an intercept, centre those first.

    Parameters
    ----------
    gram : array-like of shape (n_features, n_features)
        XᵀX / n, for n rows.
    Xy : array-like of shape (n_features,)
        Xᵀy / n.
    yy : float
        yᵀy / n, which the duality gap needs.
    alpha, l1_ratio, tol, max_iter
        As in `elastic_net`.

    Returns
    -------
    Fit
        As from `elastic_net`, with an intercept of 0.

    Examples
    --------
    >>> from riata import kernels
    >>> kernels.elastic_net_gram([[1, 0], [0, 1]], [3, 0.5], 10, 1, l1_ratio=1).coef.round(2)
    array([2., 0.])
    """
    gram = matrix("gram", gram, by_row=False)
    if gram.shape[0] != gram.shape[1]:
        raise ValueError(f"gram has shape {gram.shape}; it must be square")
    Xy, coef = vector("Xy", Xy, len(gram)), np.empty(len(gram))
    status, gap = _bindings.elastic_net_gram(
        gram,
        Xy,
        number("yy", yy),
        number("alpha", alpha),
        share("l1_ratio", l1_ratio),
        number("tol", tol),
        count("max_iter", max_iter),
        coef,
    )
    if status == NOT_CONVERGED:
        _warn(gap, tol, max_iter, 1)
    elif status != OK:
        fail(status, _NO_GRAM, gram=gram, Xy=Xy)
    return Fit(coef, 0.0, gap)


def lars_en_path(
    X: Any,
    y: Any,
    *,
    l2: float = 0.0,
    alpha: float = 0.0,
    max_steps: int | None = None,
    corrected: bool = True,
    sample_weight: Any = None,
    fit_intercept: bool = True,
    standardize: bool = True,
) -> Knots:
    """The knots of `riata.lars_en_path`.

    It minimises for every penalty at once::

        mean squared error / 2 + alpha · ‖b‖₁ + l2/2 · ‖b‖²

    Parameters
    ----------
    X, y, sample_weight, fit_intercept
        As in `elastic_net`.
    l2 : float, default=0.0
        The ridge penalty; 0 gives the lasso's path.
    alpha : float, default=0.0
        Stop at this penalty.
    max_steps : int, optional
        Stop after this many knots beyond the first.
    corrected : bool, default=True
        Whether to multiply the coefficients by 1 + `l2`, as Zou and Hastie do.
    standardize : bool, default=True
        Whether to penalise the coefficients of z-scored columns.

    Returns
    -------
    Knots
        A named tuple of ``alphas``, ``coef`` and ``intercept``, with a row for each knot.

    Examples
    --------
    >>> from riata import kernels
    >>> kernels.lars_en_path([[0, 1], [1, 0], [2, 1]], [0, 0, 3]).coef.round(2)
    array([[0.  , 0.  ],
           [0.63, 0.  ],
           [1.5 , 1.5 ]])
    """
    X = matrix("X", X, by_row=False)
    n, p = X.shape
    y, weight = (
        vector("y", y, n),
        None if sample_weight is None else vector("sample_weight", sample_weight, n),
    )
    l2, corrected, centred = (
        number("l2", l2),
        flag("corrected", corrected),
        flag("fit_intercept", fit_intercept),
    )
    options = l2, number("alpha", alpha), flag("standardize", standardize)
    most = 2**63 if max_steps is None else count("max_steps", max_steps, 0) + 1
    too_wide = (
        f"this path needs more than the {GRAM_LIMIT} columns that LARS can hold; stop it sooner (max_steps "
        "or alpha), or use elastic_net, which has no limit"
    )
    if l2 > 0 and alpha == 0 and max_steps is None and np.count_nonzero((X[0] != X).any(axis=0)) > GRAM_LIMIT:
        raise ValueError(too_wide)
    # Most paths have under two knots for each column that enters. A longer one is traced again.
    room = min(2 * min(p, GRAM_LIMIT if l2 > 0 else n) + 16, most)
    while True:
        alphas, coef, intercept = np.empty(room), np.empty((room, p)), np.zeros(room)
        status, size = _bindings.lars_en_path(
            X, y, weight, *options, alphas, coef, intercept if centred else None
        )
        if status not in (OK, NOT_CONVERGED):
            fail(status, too_wide if status == BAD_SIZE else _BAD_SCALE, weight, X=X, y=y)
        if status == OK or size < room or room == most:
            break
        room = min(4 * room, most)
    if status == NOT_CONVERGED and size < room:
        message = (
            f"The path to alpha={alphas[size - 1]:g} is not exact, since some columns are tied or agree to "
            "six digits. Use elastic_net, which resolves them."
        )
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    gain = 1 + l2 * corrected
    return Knots(
        alphas[:size].copy(), gain * coef[:size], intercept[0] + gain * (intercept[:size] - intercept[0])
    )
