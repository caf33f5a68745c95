"""`LarsEN`, `LassoLars` and `Lars`: one point on a LARS path."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from riata._core.stored import public
from riata._core.threads import thread_map, using_threads
from riata.estimators import parameters
from riata.estimators.documentation import documented
from riata.estimators.linear.lars_path import as_path, path_cost, read_lars_training, read_stop
from riata.estimators.linear.origin import restored
from riata.estimators.linear.training import Training
from riata.estimators.linear_base import LinearRegressor, regression_attributes
from riata.linear.lars import WORST_GAP, Knots, Stop, trace
from riata.selection.seeds import read_random_state


def knot_attributes(
    training: Training, paths: list[Knots], longer: list[Knots] | None = None
) -> dict[str, Any]:
    """The fitted attributes of each target's last knot. `path_` may be a `longer` one."""

    def each(values: list[Any]) -> Any:
        return values[0] if len(values) == 1 else values

    coef = np.vstack([knots.solution.coef(-1, training.rows.X.shape[1]) for knots in paths])
    intercept = np.hstack([restored(training, knots.solution).intercept[-1] for knots in paths])
    return {
        **training.learnt,
        **regression_attributes(coef, intercept, training.y.ndim),
        "path_": each([as_path(training, knots) for knots in longer or paths]),
        "alphas_": each([knots.alphas for knots in paths]),
        "active_": each([knots.active.tolist() for knots in paths]),
        "n_iter_": each([len(knots.alphas) - 1 for knots in paths]),
        "dual_gap_": each([knots.solution.gap[-1].item() for knots in paths]),
        "_deviation": paths[0].solution.deviation,
    }


class LarsModel(LinearRegressor):
    _lasso = True

    def _course(self) -> tuple[float, Stop, bool]:
        """The ridge penalty, where to stop, and whether to correct the coefficients."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X, y, sample_weight, offset
            As in `ElasticNet.fit`. With several targets, the path's attributes are lists.

        Returns
        -------
        self
            The fitted model.
        """
        l2, stop, corrected = self._course()
        options = vars(self)
        parameters.number("eps", options.get("eps", 0))
        training = read_lars_training(
            X, y, sample_weight, offset, options, penalised=l2 > 0 or stop != Stop()
        )
        if options.get("jitter") is not None:
            noise = read_random_state(options["random_state"]).uniform(size=(len(training.targets), 1))
            training = replace(
                training, targets=training.targets + parameters.number("jitter", options["jitter"]) * noise
            )
        with using_threads(parameters.jobs(self.n_jobs)):
            sample = training.problem(thorough=stop.goes_far(training.rows.X.shape[1])).whole
            paths = thread_map(
                lambda fit: trace(sample, fit, l2, stop, lasso=self._lasso, corrected=corrected, or_end=True),
                range(sample.n_fits),
                path_cost(training),
            )
        reached = max(knots.alphas[-1] for knots in paths)
        if options.get("max_iter") is not None and reached > stop.alpha:
            message = (
                f"max_iter={stop.steps} ended the path at alpha={reached:.3g}; raise it or leave it None"
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        gap = max(knots.solution.worst_gap * knots.skipped for knots in paths)
        if not gap <= WORST_GAP:
            message = (
                f"This model has too many columns for LARS, and the descent stopped at a duality gap of "
                f"{gap:.2g}; use ElasticNet with a larger max_iter"
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        attributes = knot_attributes(training, paths)
        if not parameters.flag("fit_path", options.get("fit_path", True)):
            del attributes["path_"]
        self._store(**attributes)
        if options.get("verbose"):
            print(f"{type(self).__name__}: {self.n_iter_} steps, down to alpha={reached:.4g}")
        return self

    @property
    def coef_path_(self) -> Any:
        """The coefficients at each knot, as (n_features, n_knots)."""
        return [path.coef.T for path in self.path_] if isinstance(self.path_, list) else self.path_.coef.T


@public
@documented
class LarsEN(LarsModel):
    """The elastic net as Zou and Hastie (2005) state it, solved exactly by LARS-EN.

    It minimises ``RSS / 2n + alpha · ‖b‖₁ + l2/2 · ‖b‖²`` on z-scored columns. Give `alpha` or `fraction`;
    with neither, the path runs to its end.

    Parameters
    ----------
    alpha : float, optional
        The L1 penalty.
    fraction : float, optional
        The L1 norm, as a share of its value at ``alpha=0``: the paper's s.
    max_steps : int, optional
        Stop after this many knots, if that comes first.
    max_features : int, optional
        Stop where one more column than this would enter, if that comes first.
    (shared parameters)

    Attributes
    ----------
    coef_, intercept_, dual_gap_
        As in `ElasticNet`. The gap is that of the naive coefficients.
    path_ : Path
        The knots down to this model; or this model alone, if it has too many columns for LARS.
    alphas_ : ndarray of shape (n_knots,)
        Their penalties; the last is this model's.
    active_ : list of int
        The columns in the model, in order of entry.
    n_iter_ : int
        The steps taken.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> riata.LarsEN(l2=1.0, fraction=0.3).fit(X, y).active_
    [2, 8, 3, 7]
    """

    def __init__(
        self,
        l2: float = 0.0,
        *,
        alpha: float | None = None,
        fraction: float | None = None,
        max_steps: int | None = None,
        max_features: int | None = None,
        corrected: bool = True,
        fit_intercept: bool = True,
        standardize: bool = True,
        positive: bool = False,
        unseen: str = "error",
        n_jobs: int | None = None,
    ) -> None:
        self.l2 = l2
        self.alpha = alpha
        self.fraction = fraction
        self.max_steps = max_steps
        self.max_features = max_features
        self.corrected = corrected
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.positive = positive
        self.unseen = unseen
        self.n_jobs = n_jobs

    def _course(self) -> tuple[float, Stop, bool]:
        if self.alpha is not None and self.fraction is not None:
            raise ValueError(f"give alpha or fraction, not both; got {self.alpha!r} and {self.fraction!r}")
        names = ("max_steps", "max_features")
        stop = read_stop(self.alpha, self.fraction, self.max_steps, self.max_features, names)
        return parameters.number("l2", self.l2), stop, parameters.flag("corrected", self.corrected)


@public
@documented
class LassoLars(LarsModel):
    """The lasso, ``mean squared error / 2 + alpha · ‖b‖₁``, solved exactly by LARS.

    It has the attributes of `LarsEN`.

    Parameters
    ----------
    alpha : float, default=1.0
        The penalty.
    max_iter : int, optional
        The most steps; by default, as many as `alpha` needs.
    eps : float
        Has no effect: tolerances follow the data's units.
    (shared parameters)

    Examples
    --------
    >>> import riata
    >>> riata.LassoLars(alpha=0.1).fit([[0, 1], [1, 0], [2, 1]], [0, 1, 2]).coef_.round(2)
    array([0.85, 0.  ])
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        standardize: bool = False,
        positive: bool = False,
        max_iter: int | None = None,
        eps: float = 2.0**-52,
        fit_path: bool = True,
        jitter: float | None = None,
        unseen: str = "error",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.positive = positive
        self.max_iter = max_iter
        self.eps = eps
        self.fit_path = fit_path
        self.jitter = jitter
        self.unseen = unseen
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _course(self) -> tuple[float, Stop, bool]:
        alpha = parameters.number("alpha", self.alpha)
        return 0.0, read_stop(alpha, None, self.max_iter, None, ("max_iter", "")), False


@public
@documented
class Lars(LarsModel):
    """Least-angle regression (Efron, Hastie, Johnstone and Tibshirani 2004): columns enter and never leave.

    It has the attributes of `LarsEN`.

    Parameters
    ----------
    n_nonzero_coefs : int, default=500
        Stop where one more column than this would enter; None or ``inf`` for no limit.
    eps : float
        Has no effect: tolerances follow the data's units.
    (shared parameters)

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> riata.Lars(n_nonzero_coefs=4).fit(*load_diabetes(return_X_y=True)).active_
    [2, 8, 3, 6]
    """

    _lasso = False

    def __init__(
        self,
        *,
        n_nonzero_coefs: Any = 500,
        fit_intercept: bool = True,
        standardize: bool = False,
        eps: float = 2.0**-52,
        fit_path: bool = True,
        jitter: float | None = None,
        unseen: str = "error",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_nonzero_coefs = n_nonzero_coefs
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.eps = eps
        self.fit_path = fit_path
        self.jitter = jitter
        self.unseen = unseen
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _course(self) -> tuple[float, Stop, bool]:
        most = None if self.n_nonzero_coefs == np.inf else self.n_nonzero_coefs
        return 0.0, read_stop(None, None, None, most, ("", "n_nonzero_coefs")), False
