"""`LinearSVC`, at one value of C."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, Self

from riata._core.arrays import Floats
from riata._core.stored import public
from riata._core.threads import thread_map, using_threads
from riata.estimators import parameters
from riata.estimators.documentation import documented
from riata.estimators.linear_base import LinearModel
from riata.estimators.summary import figure
from riata.estimators.svm.l1 import L1Solver
from riata.estimators.svm.labelled import (
    Labelled,
    OneVersusRest,
    linear_attributes,
    machines,
    read_labelled,
    separating,
    signs,
    warn_if_unfinished,
)
from riata.svm.examples import Examples
from riata.svm.linear import LinearSolver
from riata.svm.objective import Answer, Objective


@dataclass(frozen=True)
class LinearSettings:
    squared: bool
    fit_intercept: bool
    tol: float
    max_iter: int
    l1: bool

    @classmethod
    def read(cls, options: Mapping[str, Any]) -> "LinearSettings":
        return cls(
            parameters.choice("loss", options["loss"], ["hinge", "squared_hinge"]) != "hinge",
            parameters.flag("fit_intercept", options["fit_intercept"]),
            parameters.number("tol", options["tol"]),
            parameters.count("max_iter", options["max_iter"]),
            parameters.choice("penalty", options.get("penalty", "l2"), ["l2", "l1"]) == "l1",
        )

    def examples(self, data: Labelled) -> Examples:
        return Examples(data.rows.X, data.rows.weight, self.fit_intercept, data.features.names)

    def fit(
        self, data: Labelled, examples: Examples, C: float, solvers: Mapping[int, LinearSolver] | None = None
    ) -> Sequence[Answer]:
        """Each class against the rest. `solvers`, by class, go on from their last answers."""
        rows = data.rows

        def solve(positive: int) -> Answer:
            sign = signs(rows.y, positive)
            objective = Objective(sign, rows.weight, C * rows.unit, self.squared, self.fit_intercept)
            if self.l1:
                return L1Solver(examples, objective, self.tol).solve(self.max_iter)
            with separating(data.classes, positive):
                solver = solvers[positive] if solvers else LinearSolver(examples, self.tol, self.max_iter)
                return solver.solve(objective)

        return thread_map(solve, machines(len(data.classes)), 30 * examples.n * examples.rows.row_cost)


class LinearMachine(OneVersusRest, LinearModel):
    margin_: Any

    def _scores(self, X: Any) -> Floats:
        return self._link(X)

    def _loss_name(self) -> str:
        return f"{self._fitted_with['loss'].replace('_', ' ')} loss"

    def _summary_facts(self) -> dict[str, str]:
        return super()._summary_facts() | {"loss": self._loss_name(), "margin": figure(self.margin_)}


@public
@documented
class LinearSVC(LinearMachine):
    """The linear support vector machine, solved to a duality gap. Several classes each face the rest.

    It minimises, over the coefficients w and an intercept b that is never penalised::

        ‖w‖²/2 + C · Σ weight · loss(1 − y · (w · x + b))

    for y = ±1. The columns need no centring or scaling for it to converge.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        "l1" puts ‖w‖₁ in place of ‖w‖²/2, which zeroes coefficients. It needs the squared hinge.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
        max(0, ·)² or max(0, ·).
    C : float, default=1.0
        The weight of the summed loss; ``inf`` is the hard margin. `LinearSVCCV` chooses it for you.
    tol : float, default=1e-3
        Stop when the objective is provably within this share of its optimum.
    max_iter : int, default=1000
        The most rounds, each of which ends in a check of the gap.
    multi_class : {"ovr"}, default="ovr"
        One machine for each class against the rest.
    random_state : int or RandomState, default=None
        Has no effect: the order of the rows is shuffled with a fixed seed.
    (shared parameters)

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels that have any weight, sorted.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        w: with two classes, for the second.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        b.
    margin_ : float or ndarray of shape (n_classes,)
        2/‖w‖, the distance between the two margins.
    dual_gap_ : float
        A bound on the objective's excess over its optimum, as a share of that: the worst machine's.
    n_iter_ : int
        The most rounds that any machine took.

    Examples
    --------
    >>> import riata
    >>> model = riata.LinearSVC(C=float("inf")).fit([[0, 0], [0, 1], [3, 0], [4, 1]], ["a", "a", "b", "b"])
    >>> round(model.margin_, 3), model.predict([[1, 5], [2, 5]]).tolist()
    (3.0, ['a', 'b'])
    """

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        C: float = 1.0,
        tol: float = 1e-3,
        max_iter: int = 1000,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        unseen: str = "error",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.C = C
        self.tol = tol
        self.max_iter = max_iter
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.unseen = unseen
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            The rows.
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
            If ``C=inf`` and no plane separates the classes.
        """
        parameters.choice("multi_class", self.multi_class, ["ovr"])
        C, settings = parameters.number("C", self.C, ends="(]"), LinearSettings.read(vars(self))
        if settings.l1 and not (settings.squared and inf > C):
            raise ValueError(
                f"penalty='l1' needs loss='squared_hinge' and a finite C; got {self.loss!r}, {C:g}"
            )
        data = read_labelled(X, y, sample_weight, vars(self))
        with using_threads(parameters.jobs(self.n_jobs)):
            examples = settings.examples(data)
            fitted = linear_attributes(settings.fit(data, examples, C), examples.origin)
        warn_if_unfinished(fitted["dual_gap_"], settings.tol)
        self._store(**data.learnt, **fitted, _deviation=examples.deviation)
        if self.verbose:
            print(f"LinearSVC: duality gap {fitted['dual_gap_']:.2g} after {fitted['n_iter_']} rounds")
        return self
