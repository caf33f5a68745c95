"""`LinearSVCCV`, which chooses its own C."""

from numbers import Integral
from typing import Any, Self

import numpy as np

from riata._core.arrays import Floats
from riata._core.folds import Fold
from riata._core.stored import public
from riata._core.threads import using_threads
from riata.estimators import parameters
from riata.estimators.classes import scorable_folds
from riata.estimators.documentation import documented
from riata.estimators.labels import class_weights
from riata.estimators.svm.grid import automatic_grid
from riata.estimators.svm.labelled import (
    Labelled,
    linear_attributes,
    machines,
    read_labelled,
    signs,
    warn_if_unfinished,
)
from riata.estimators.svm.linear import LinearMachine, LinearSettings, LinearSVC
from riata.selection.curve import RULES
from riata.selection.splits import make_folds
from riata.selection.validation import (
    cross_validate,
    extend_geometric,
    held_out_weights,
    over_folds,
    score_loss,
)
from riata.svm.examples import Examples
from riata.svm.linear import LinearSolver
from riata.svm.objective import Objective

# A fit whose loss is under this share of its objective changes little at any larger C.
_NEARLY_HARD = 0.02


class _FoldPaths:
    """Fits and scores a fold's path. Held-out rows get weight zero, so all folds share one matrix."""

    def __init__(
        self, data: Labelled, examples: Examples, settings: LinearSettings, scoring: Any, balanced: bool
    ) -> None:
        self.data, self.examples, self.settings, self.balanced = data, examples, settings, balanced
        self.score = None if scoring is None else score_loss(scoring)
        self.gaps: list[float] = []
        #: Each C, with the loss's share of the objective in some fold.
        self.loss_shares: list[tuple[float, float]] = []

    def extend(self, Cs: Floats, end: int, turn: int) -> Floats | None:
        """Nothing is richer than the hard margin."""
        at_hard_margin = end != 0 and all(
            share < _NEARLY_HARD for C, share in self.loss_shares if Cs[-1] == C
        )
        return None if at_hard_margin else extend_geometric(Cs, end, turn)

    def _training_weight(self, fold: Fold) -> Floats:
        data, rows = self.data, self.data.rows
        counts = np.bincount(fold.train, minlength=len(rows.y)).astype(float)
        if not self.balanced:
            return counts * rows.weight
        own = counts if data.own_weight is None else counts * data.own_weight
        return own * class_weights("balanced", data.classes, rows.y, own)[rows.y] / rows.unit

    def losses(self, fold: Fold, Cs: Floats) -> Floats:
        data, settings, rows, test = self.data, self.settings, self.data.rows, fold.test
        weight, positives = self._training_weight(fold), machines(len(data.classes))
        paths = [
            (signs(rows.y, k), LinearSolver(self.examples, settings.tol, settings.max_iter))
            for k in positives
        ]
        losses, share = np.zeros(len(Cs)), rows.weight[test] / rows.weight[test].sum()
        X = None if self.score is None else rows.X[test]
        for index, C in enumerate(Cs):
            answers = []
            for sign, solver in paths:
                objective = Objective(sign, weight, C * rows.unit, settings.squared, settings.fit_intercept)
                answers.append(solver.solve(objective))
                losses[index] += share @ objective.losses(solver.scores)[test]
            shares = [1 - answer.square / 2 / answer.objective for answer in answers if answer.objective]
            self.loss_shares.extend((C, share) for share in shares)
            self.gaps.append(max(answer.gap for answer in answers))
            if self.score is not None:
                model = LinearSVC()
                model._store(**data.learnt, **linear_attributes(answers, self.examples.origin))
                model._hold_out(None)
                own = None if data.own_weight is None else data.own_weight[test]
                losses[index] = self.score(model, X, data.classes[rows.y[test]], own)
        return losses


@public
@documented
class LinearSVCCV(LinearMachine):
    """`LinearSVC` with `C` chosen by cross-validating a warm-started path.

    The folds are stratified, and scored by the model's own loss, summed over its machines.

    Parameters
    ----------
    Cs : int or array-like, default=16
        The values of `C`, or how many to space geometrically over a factor of 100,000, from a nearly
        constant model on. Such a grid goes further if some columns, or differences of
        columns, are far narrower than the rest. It is extended while its best value is at an end,
        short of the hard margin.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
        As in `LinearSVC`.
    tol : float, default=1e-3
        Stop each fit when its objective is provably within this share of its optimum.
    max_iter : int, default=1000
        The most rounds at any one `C`.
    (shared parameters)

    Attributes
    ----------
    C_ : float
        The chosen value.
    Cs_ : ndarray
        The values tried, increasing.
    cv_ : CVCurve
        The held-out loss along them.
    classes_, coef_, intercept_, margin_, dual_gap_, n_iter_
        As in `LinearSVC`, fitted on all rows at `C_`.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = riata.LinearSVCCV(rule="1se").fit(X / X.std(axis=0), y)
    >>> model.C_ == model.cv_.best_1se, model.score(X / X.std(axis=0), y) > 0.97
    (True, True)
    """

    def __init__(
        self,
        *,
        Cs: Any = 16,
        loss: str = "squared_hinge",
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        fit_intercept: bool = True,
        class_weight: Any = None,
        tol: float = 1e-3,
        max_iter: int = 1000,
        unseen: str = "error",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.Cs = Cs
        self.loss = loss
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.unseen = unseen
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose `C`, and fit it on all rows.

        Parameters
        ----------
        X, y, sample_weight
            As in `LinearSVC.fit`. Weights count in the held-out loss too.
        groups : array-like of shape (n_samples,), optional
            Rows of one group are held out together.

        Returns
        -------
        self
            The fitted model.
        """
        settings, rule = LinearSettings.read(vars(self)), parameters.choice("rule", self.rule, RULES)
        data = read_labelled(X, y, sample_weight, vars(self))
        rows, seed = data.rows, self.random_state
        folds = make_folds(self.cv, X, data.given_y, groups, rows.kept, stratify=True, random_state=seed)
        folds = scorable_folds(folds, rows.y)
        with using_threads(parameters.jobs(self.n_jobs)):
            examples = settings.examples(data)
            if automatic := isinstance(self.Cs, Integral):
                Cs = automatic_grid(data, examples, parameters.grid_size("Cs", self.Cs))
            else:
                Cs = np.sort(parameters.numbers("Cs", self.Cs, ends="()"))
            paths = _FoldPaths(data, examples, settings, self.scoring, isinstance(self.class_weight, str))
            curve = cross_validate(
                over_folds(
                    paths.losses,
                    folds,
                    100 * examples.n * examples.rows.row_cost,
                    [paths.gaps, paths.loss_shares],
                ),
                Cs,
                held_out_weights(folds, rows.weight),
                paths.extend if automatic else None,
            ).curve
            C = float(curve.values[curve.index(rule)])
            fitted = linear_attributes(settings.fit(data, examples, C), examples.origin)
        warn_if_unfinished(max(fitted["dual_gap_"], *paths.gaps), settings.tol)
        self._store(**data.learnt, **fitted, C_=C, Cs_=curve.values, cv_=curve, _deviation=examples.deviation)
        return self
