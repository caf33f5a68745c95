"""A penalised regression problem, and the quadratic form that suits its shape."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.design import DesignMatrix, require_usable
from riata._core.folds import Fold, is_partition
from riata._core.moments import Moments, group_moments, row_moments
from riata.linear._path import PathSolver
from riata.linear._quadratic import GramQuadratic, RowQuadratic
from riata.linear._screen import Screen
from riata.linear._working_set import WorkingSet

#: The most columns in a Gram matrix (128 MiB). Past it, the descent works on the rows.
GRAM_LIMIT = 4096
# Up to this many columns, screening costs more than it saves.
_FEW_COLUMNS = 64
# One fit uses few columns, so it forms the whole Gram matrix only while that costs a few passes over X.
_CHEAP_GRAM = 300
# With more columns than rows many are never needed, so one path forms it only up to this many.
_SMALL_WIDE = 1000
# A typical count of sweeps at one penalty, by which to judge whether several fits are worth threads.
_PASSES_PER_FIT = 10


@dataclass(frozen=True)
class Settings:
    """`penalty_factor`, `lower` and `upper` have an entry for each column."""

    fit_intercept: bool
    standardize: bool
    penalty_factor: Floats
    lower: Floats
    upper: Floats
    tol: float
    max_iter: int


@dataclass(frozen=True)
class Start:
    """A solver at the null model. It works on columns less `centre`, and adds to the intercept `base`."""

    solver: PathSolver
    centre: Floats
    base: Floats
    #: The sample's outputs that the solver's stand for.
    outputs: Indices = field(default_factory=lambda: np.zeros(1, np.intp))


def row_shares(weight: Floats, fold: Fold | None) -> Floats:
    """Weights that sum to one over a fold's training rows, or over all rows, and are zero elsewhere."""
    if fold is not None:
        weight = weight * np.bincount(fold.train, minlength=len(weight))
    return weight / weight.sum()


class Sample:
    """The rows that one fit trains on, with all that is learnt from them before any penalty is tried."""

    n_fits: int
    #: The numbers that one sweep over every column reads.
    pass_size: int
    #: The root mean square of each column less its centre.
    length: Floats
    n_outputs = 1
    quadratic = True
    #: Whether `linearise` gives this sample's own loss on the rows of `X`, as an audit needs.
    has_rows = True

    def __init__(self, problem: "Problem", fold: Fold | None, variance: Floats, centre: Floats) -> None:
        # The problem keeps its whole sample, so pointing back at it would keep both alive after the fit.
        self.X, self.targets, settings = problem.X, problem.targets, problem.settings
        self._fold, self._all_weights = fold, problem.weight
        self.settings, self.centre, self.deviation = settings, centre, np.sqrt(variance)
        self.lower, self.upper = settings.lower, settings.upper
        constant = variance == 0
        if settings.fit_intercept and constant.any():
            nearest_zero = np.clip(0, self.lower, self.upper)
            self.lower = np.where(constant, nearest_zero, self.lower)
            self.upper = np.where(constant, nearest_zero, self.upper)
        self.l1_factor = self.l2_factor = settings.penalty_factor
        if settings.standardize:
            # Penalising z-scores is penalising each coefficient by its column's deviation.
            scale = np.where(constant, 1, self.deviation)
            self.l1_factor, self.l2_factor = self.l1_factor * scale, self.l2_factor * scale * scale

    @cached_property
    def weight(self) -> Floats:
        """Every row's share of the sample."""
        return row_shares(self._all_weights, self._fold)

    def cost(self, n_penalties: int) -> float:
        """About the numbers that all its fits read, on a path of this many penalties."""
        return _PASSES_PER_FIT * self.n_fits * self.pass_size * (n_penalties + 1)

    def linearise(self, fit: int, outputs: Indices, link: Floats) -> tuple[float, Floats, Floats]:
        """The loss at a link of (outputs, rows), minus its gradient, and its curvature."""
        error = self.targets[:, fit] - link
        return float(np.vdot(self.weight * error, error)) / 2, self.weight * error, self.weight[None]

    def start(
        self, fit: int, screened: bool, kind: type[PathSolver] = PathSolver, tol: float | None = None
    ) -> Start:
        """A solver for one of the separate fits; unless `screened`, it holds every column at once."""
        raise NotImplementedError

    def solver(self, fit: int, kind: type[PathSolver], tol: float | None) -> PathSolver:
        working, null_loss = self.working_set(fit)
        tol = self.settings.tol if tol is None else tol
        return kind(working, null_loss, *self.penalties(), tol, self.settings.max_iter)

    def penalties(self) -> tuple[Floats, Floats, Floats, Floats]:
        return self.l1_factor, self.l2_factor, self.lower, self.upper

    def working_set(self, fit: int) -> tuple[WorkingSet, float]:
        """The quadratic model of one fit at zero coefficients, and its loss there."""
        raise NotImplementedError


class GramSample(Sample):
    """Least squares from second moments alone."""

    def __init__(self, problem: "Problem", fold: Fold | None, moments: Moments) -> None:
        settings = problem.settings
        p = len(settings.lower)
        self.products = moments.scatter[0]
        self.products /= moments.weight[0]
        variance = self.products.diagonal()[:p].copy()
        mean = moments.anchor[0] + moments.offset[0]
        if not settings.fit_intercept:
            self.products += np.outer(mean, mean)
            mean = np.zeros_like(mean)
        super().__init__(problem, fold, variance, mean[:p])
        self.target_mean, self.length = mean[p:], np.sqrt(self.products.diagonal()[:p])
        self.n_fits, self.pass_size = len(self.target_mean), p * p
        self._forced = ((self.lower > 0) | (self.upper < 0)).nonzero()[0]

    def working_set(self, fit: int) -> tuple[WorkingSet, float]:
        p = len(self.centre)
        model = GramQuadratic.given(self.products, self.products[p + fit, :p])
        return WorkingSet(model), self.products[p + fit, p + fit] / 2

    def start(
        self, fit: int, screened: bool, kind: type[PathSolver] = PathSolver, tol: float | None = None
    ) -> Start:
        solver = self.solver(fit, kind, tol)
        solver.start(self._forced, np.zeros(len(self._forced)))
        return Start(solver, self.centre, self.target_mean[fit : fit + 1])


class RowSample(Sample):
    """Least squares on the rows. Rows outside the sample have no weight; a last column is the intercept's."""

    def __init__(self, problem: "Problem", fold: Fold | None) -> None:
        self.weight = problem.shares(fold)
        self.design, centre, self.mean, variance = problem.design.view(self.weight)
        # Folds start from the whole sample's design, so that they seldom need one of their own.
        if fold is None:
            problem.design = self.design
        super().__init__(problem, fold, variance, np.append(centre, 0))
        reach = np.inf if self.settings.fit_intercept else 0
        self.lower, self.upper = np.append(self.lower, -reach), np.append(self.upper, reach)
        self.l1_factor = np.append(self.l1_factor, 0)
        self.l2_factor = np.append(self.l2_factor, 0) if self.settings.standardize else self.l1_factor
        self.length = np.append(np.sqrt(variance + self.mean * self.mean), 1)
        self.n_fits, self.pass_size = problem.targets.shape[1], problem.X.size

    def null_residual(self, fit: int) -> tuple[Floats, float]:
        """The target less its mean, and that mean, which is exact for a constant target."""
        target = self.targets[:, fit]
        if not self.settings.fit_intercept:
            return target, 0.0
        anchor = target[np.argmax(self.weight)]
        shifted = target - anchor
        shift = self.weight @ shifted
        return shifted - shift, anchor + shift

    def around(self, rows: RowQuadratic, short_lived: bool = False) -> WorkingSet:
        screen = Screen(rows, self.weight, self.length, self.l1_factor, self.lower, self.upper)
        return WorkingSet(rows, screen, GRAM_LIMIT, short_lived)

    def first_columns(self, screened: bool, n_outputs: int = 1) -> Indices:
        """The columns that no screen would bring in, or else all that can move."""
        forced = (self.lower > 0) | (self.upper < 0)
        movable = (self.lower < self.upper) & (self.length > 0)
        if screened and n_outputs * len(self.lower) > _FEW_COLUMNS:
            self.design.prepare_screening(self.centre[:-1])
            movable &= self.l1_factor == 0
        return np.flatnonzero(forced | movable)

    def working_set(self, fit: int) -> tuple[WorkingSet, float]:
        residual, _ = self.null_residual(fit)
        weighted = self.weight * residual
        rows = RowQuadratic(self.design.kernel, self.centre, self.weight, weighted)
        return self.around(rows), float(weighted @ residual) / 2

    def start(
        self, fit: int, screened: bool, kind: type[PathSolver] = PathSolver, tol: float | None = None
    ) -> Start:
        solver = self.solver(fit, kind, tol)
        first = self.first_columns(screened)
        solver.start(first, np.zeros(len(first)))
        return Start(solver, self.centre, np.array([self.null_residual(fit)[1]]))


class Problem:
    """Least squares of each column of `targets` on X, with positive weights.

    `thorough` says that most columns will be needed, as on a whole path. Naming the `folds` in advance
    lets them share one pass over X.
    """

    def __init__(
        self,
        X: Matrix,
        targets: Floats,
        weight: Floats,
        settings: Settings,
        *,
        thorough: bool,
        folds: Sequence[Fold] = (),
        names: Sequence[str] | None = None,
    ) -> None:
        self.X, self.targets, self.weight, self.settings, self.names = X, targets, weight, settings, names
        self.folds = list(folds)
        n, p = X.shape
        spare = 1.5 * n if self.folds else min(1.5 * n, _SMALL_WIDE)
        widest = max(_FEW_COLUMNS, max(n, spare) if thorough else min(n, _CHEAP_GRAM))
        self.on_moments = isinstance(X, np.ndarray) and p <= widest and p + targets.shape[1] <= GRAM_LIMIT

    @cached_property
    def design(self) -> DesignMatrix:
        return DesignMatrix(self.X, centred=self.settings.fit_intercept, names=self.names)

    @cached_property
    def _fold_moments(self) -> Moments | None:
        n, p = self.X.shape
        size = len(self.folds) * (p + self.targets.shape[1]) ** 2
        # Merging all other folds for each fold must cost less than reading the rows again.
        if (
            not 0 < len(self.folds) <= n / 8
            or size > max(GRAM_LIMIT**2, n * p)
            or not is_partition(self.folds)
        ):
            return None
        assert isinstance(self.X, np.ndarray)
        return group_moments(self.X, self.targets, self.weight, [fold.test for fold in self.folds])

    def _moments(self, fold: Fold | None) -> Moments:
        assert isinstance(self.X, np.ndarray)
        if self._fold_moments is not None:
            return self._fold_moments.merged(np.array([other is not fold for other in self.folds]))
        rows = np.arange(len(self.X)) if fold is None else fold.train
        return row_moments(self.X, self.targets, self.weight, rows)

    @cached_property
    def whole(self) -> Sample:
        """The sample of all rows. Making it checks X's values."""
        if not self.on_moments:
            return RowSample(self, None)
        p = self.X.shape[1]
        with np.errstate(all="ignore"):
            moments = self._moments(None)
            variance = moments.scatter[0].diagonal()[:p] / moments.weight[0]
            require_usable(self.X, moments.offset[0, :p], variance, self.names)
        return GramSample(self, None, moments)

    def shares(self, fold: Fold | None) -> Floats:
        return row_shares(self.weight, fold)

    def sample(self, fold: Fold) -> Sample:
        if self.on_moments:
            return GramSample(self, fold, self._moments(fold))
        return RowSample(self, fold)
