"""`SVC`, the support vector machine with a kernel."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Floats, Indices
from riata._core.design import require_finite
from riata._core.products import product
from riata._core.stored import public
from riata._core.threads import using_threads
from riata.estimators import parameters
from riata.estimators.base import Estimator
from riata.estimators.changed import changed_error
from riata.estimators.documentation import documented
from riata.estimators.features import read_features
from riata.estimators.summary import INTERCEPT, Terms, figure
from riata.estimators.svm.kernels import (
    KernelModel,
)
from riata.estimators.svm.labelled import (
    Classifier,
    read_labelled,
    warn_if_unfinished,
)
from riata.estimators.svm.pairs import class_pairs, pair_scores
from riata.estimators.svm.svc_fit import PairMachines
from riata.svm._kernels import pair_sums, tally

# Pairs' scores held at once in a prediction.
_SCORED_AT_ONCE = 1 << 22


@public
@documented
class SVC(KernelModel, Classifier, Estimator):
    """The support vector machine with a kernel, solved to a duality gap. Several classes vote in pairs.

    It minimises, over f(x) = w · φ(x) + b, where φ(x) · φ(x′) is the kernel and y = ±1::

        ‖w‖²/2 + C · Σ weight · max(0, 1 − y · f(x))

    For probabilities, put it in scikit-learn's ``CalibratedClassifierCV``.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the summed loss; ``inf`` is the hard margin.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
        exp(−gamma·‖x − x′‖²), x·x′, (gamma·x·x′ + coef0)^degree or tanh(gamma·x·x′ + coef0). With
        "precomputed", X holds each row's kernel values with every training row. A function gets two
        blocks of rows, and returns a value for each pair.
    degree : int, default=3
        Of the polynomial kernel.
    gamma : float or {"scale", "auto"}, default="scale"
        "scale" is 1 over the sum of the columns' variances, and "auto" 1 over their number.
    coef0 : float, default=0.0
        Of the polynomial and sigmoid kernels.
    shrinking : bool, default=True
        Let rows that sit firmly at a bound rest between checks. It only changes the speed.
    tol : float, default=1e-3
        Stop when the objective is provably within this share of its optimum.
    cache_size : float, default=200
        The most megabytes of kernel values to keep, for each machine that is being fitted.
    max_iter : int, default=-1
        The most steps of each machine; -1 allows 1,000 for each row, and at least two million. The
        linear kernel counts rounds, as `LinearSVC` does.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        With several classes: a score for each, made of its votes, or one for each pair.
    break_ties : bool, default=False
        Give a tied vote to the class with the higher "ovr" score, and not to the first.
    random_state : int or RandomState, default=None
        Has no effect.
    (shared parameters)

    Attributes
    ----------
    classes_, class_weight_ : ndarray of shape (n_classes,)
        The labels that have any weight, sorted, and their factors.
    support_, n_support_ : ndarray
        The support vectors' places among the rows given, class by class, and their number in each.
    dual_coef_ : ndarray of shape (n_classes - 1, n_support_vectors)
        Their coefficients, in scikit-learn's layout.
    intercept_, n_iter_ : ndarray of shape (n_pairs,)
        Each machine's b, and its steps.
    coef_ : ndarray of shape (n_pairs, n_features)
        w, for the linear kernel only.
    margin_ : float or ndarray of shape (n_pairs,)
        2/‖w‖, the distance between the two margins in the kernel's space.
    dual_gap_ : float
        A bound on the objective's excess over its optimum, as a share of that: the worst machine's. For
        a kernel that is not positive semidefinite, such as the sigmoid, it measures stationarity only.

    Examples
    --------
    >>> import riata
    >>> X, y = [[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]
    >>> model = riata.SVC(C=float("inf")).fit(X, y)
    >>> model.decision_function(X).round(3).tolist(), model.n_support_.tolist()
    ([-1.0, -1.0, 1.0, 1.0], [2, 2])
    """

    classes_: NDArray[Any]
    n_support_: Indices
    dual_coef_: Floats
    coef_: Floats
    intercept_: Floats
    margin_: Any

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        unseen: str = "error",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.unseen = unseen
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            The rows, or for a precomputed kernel their square matrix.
        y : array-like of shape (n_samples,)
            The labels: numbers, text or booleans.
        sample_weight : array-like of shape (n_samples,), optional
            How many times each row counts.

        Returns
        -------
        self
            The fitted model.

        Raises
        ------
        ValueError
            If ``C=inf`` and the kernel cannot separate two of the classes.
        """
        tol, _ = parameters.number("tol", self.tol), self._voting()
        data = read_labelled(X, y, sample_weight, vars(self))
        with using_threads(parameters.jobs(self.n_jobs)):
            fitted = PairMachines(data, vars(self), tol).fit()
        gap = fitted["dual_gap_"]
        warn_if_unfinished(gap, tol, "Scale the columns, lower C, or raise max_iter or tol.")
        self._store(**data.learnt, **fitted)
        if self.verbose:
            print(f"SVC: duality gap {gap:.2g} with {len(self.support_)} support vectors")
        return self

    def _voting(self) -> tuple[bool, bool]:
        """Whether scores are by pair, and whether ties are broken. Both act only when predicting."""
        shape = parameters.choice("decision_function_shape", self.decision_function_shape, ["ovr", "ovo"])
        return shape == "ovo", parameters.flag("break_ties", self.break_ties)

    def _reduced_scores(self, X: Any, reduce: Callable[[Floats], NDArray[Any]]) -> NDArray[Any]:
        """`reduce` of the scores, which have a column for each pair, a block of rows at a time."""
        features, n_classes = read_features(self, X), len(self.classes_)
        n_pairs, intercept = n_classes * (n_classes - 1) // 2, self.intercept_
        if self._kernel["name"] == "linear":
            if np.shape(self.coef_) != (n_pairs, features.matrix.shape[1]) or len(intercept) != n_pairs:
                raise changed_error("coef_, intercept_ or classes_")
            scores = product(features.matrix, self.coef_.T) + intercept
            if not np.isfinite(scores).all():
                require_finite(features.matrix, features.names)
            return reduce(scores)
        self._require_shapes(n_classes - 1, n_pairs)
        if self._monomials is not None:
            return reduce(self._monomial_scores(features))
        counts, coef = np.asarray(self.n_support_).tolist(), np.ascontiguousarray(self.dual_coef_, np.float64)
        if len(counts) != n_classes or min(counts) < 0 or sum(counts) != coef.shape[1]:
            raise changed_error("n_support_")
        if (values := self._few_values(features)) is not None:
            return reduce(pair_sums(values, counts, coef) + intercept)
        (kernel, centres, points), height = (
            self._against_support(features),
            max(_SCORED_AT_ONCE // n_pairs, 1),
        )
        with using_threads(parameters.jobs(self.n_jobs)):
            blocks = (points[top : top + height] for top in range(0, len(points), height))
            parts = (pair_scores(kernel, centres, counts, coef, block) for block in blocks)
            return np.concatenate([reduce(part + intercept) for part in parts])

    def decision_function(self, X: Any) -> Floats:
        """Each row's score. With two classes it is for the second, and ±1 on the margins.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            The rows, or for a precomputed kernel their values with every training row.

        Returns
        -------
        ndarray of shape (n_samples,), (n_samples, n_classes) or (n_samples, n_pairs)
            As `decision_function_shape` says. A pair's score is for the first of its classes.
        """
        self._require_fitted()
        n_classes = len(self.classes_)
        if n_classes == 2:
            return self._reduced_scores(X, np.ravel)
        return self._reduced_scores(
            X, np.asarray if self._voting()[0] else lambda scores: tally(scores, n_classes, True)
        )

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row: the one with the most votes."""
        self._require_fitted()
        n_classes, break_ties = len(self.classes_), parameters.flag("break_ties", self.break_ties)

        def winner(scores: Floats) -> NDArray[Any]:
            return scores[:, 0] > 0 if n_classes == 2 else tally(scores, n_classes, break_ties).argmax(axis=1)

        return np.asarray(self.classes_.take(self._reduced_scores(X, winner)))

    def _summary_facts(self) -> dict[str, str]:
        return super()._summary_facts() | self._kernel_facts() | {"margin": figure(self.margin_)}

    def _summary_terms(self) -> Terms:
        labels = self.classes_.tolist()
        if not hasattr(self, "coef_"):
            return Terms(
                list(map(str, labels)),
                {"support vectors": self.n_support_[None].astype(float)},
                "support vectors",
            )
        pairs = [f"{labels[i]} against {labels[j]}" for i, j in class_pairs(len(labels))]
        names, columns = [INTERCEPT, *self.coef_names_], {"coefficient": np.c_[self.intercept_, self.coef_]}
        return Terms(names, columns, "coefficient", 1, pairs if pairs[1:] else labels[1:], "class")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
