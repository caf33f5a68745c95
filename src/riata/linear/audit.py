"""Finish on the rows a solution whose columns are too nearly dependent for their Gram matrix to resolve.

Squaring the columns hides directions whose singular value is under about 1e-6 of the largest, and with
them part of the objective. A QR factorisation of the rows sees those directions, and tells them from exact
dependence, which costs nothing. Each Newton step here minimises the penalised model that it gives.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.products import product
from riata._core.threads import checkpoint, interruptible
from riata.linear._newton import Stopping
from riata.linear.active_set import minimise
from riata.linear.basis import triangle_of
from riata.linear.problem import GRAM_LIMIT, Sample
from riata.linear.ridge_problem import Mask, RidgePenalty, RidgeProblem
from riata.linear.shifted import blocks
from riata.linear.solution import Solution, joined
from riata.linear.triangle import ROUNDING

#: A gap under this share of the null loss is rounding, whatever `tol` asks.
ROUNDING_GAP = 1e-12
#: A gain under this share of `tol` is not worth another pass over the rows.
SHARE_OF_TOL = 0.01
#: A lasso penalty above this share of its column's length times the target's makes the huge coefficients of a
#: hidden direction cost more than they could gain. So does a ridge penalty above that share's square.
FAINT_PENALTY = 1e-4
# The condition number of a Gram matrix from which the descent's damping slows it to a halt.
_FAINT_GROWTH = 1e10
#: The search for hidden directions costs a Gram matrix, so it takes no more columns than this.
MOST_SEARCHED = 1024
# A column has a spike if it is wider than this, and this many times as wide as a fair part of a glance at so
# many rows. A smaller ratio would audit fits on columns that are merely skewed.
_SPIKE, _GLANCE = 1e4, 128
_BLOCK_ROWS = 4096
# Newton's steps for one model, and the shares of a step that are tried.
_MOST_STEPS, _STEP_SHARES = 50, 0.5 ** np.arange(30)
# A class counts as having at least this chance, times its residual's square, which bounds a step's target.
_LEAST_CHANCE = 1e-12
# The multiples of a step that are tried on rows that run away. The first leaves them almost no curvature.
_STRETCHES = 128, 16, 1
# So many such steps in a row may promise nothing. The first few only settle the other rows.
_MOST_STRETCHES = 4


def _target_spread(sample: Sample) -> float:
    """The root mean square of the null model's residual, for the widest target. Pulls grow with it."""
    targets = sample.targets
    if sample.settings.fit_intercept or not sample.quadratic:
        targets = targets - sample.weight @ targets
    return float(np.sqrt(np.max(sample.weight @ np.square(targets))))


def hides_directions(sample: Sample, l1: Floats, l2: Floats, among: Indices | None = None) -> Mask | None:
    """Which pairs of falling penalties leave nearly dependent columns free to grow; None if none does.

    Exactly dependent columns, such as all the levels of a category, hide nothing. `among` narrows the search
    to columns whose Gram matrix was affordable.
    """
    if not sample.has_rows:
        return None
    p = len(sample.deviation)
    reach, spread = FAINT_PENALTY * sample.length[:p], _target_spread(sample)
    l1_factor, l2_factor = sample.l1_factor[:p], sample.l2_factor[:p]
    faint = (l2[-1] * l2_factor < reach * reach) & (l1[-1] * l1_factor < spread * reach)
    columns = np.flatnonzero(faint) if among is None else among[faint[among]]
    if not 2 <= len(columns) <= (MOST_SEARCHED if among is None else GRAM_LIMIT):
        return None
    rows = np.flatnonzero(sample.weight)
    X: Any = sample.X
    if len(columns) < p or len(rows) < X.shape[0]:
        X = X[np.ix_(rows, columns)] if isinstance(X, np.ndarray) else X[:, columns][rows]
    free = RidgePenalty(
        sample.settings.fit_intercept, True, np.ones(len(columns)), np.ones(len(columns), bool)
    )
    problem = RidgeProblem(X, np.zeros((len(rows), 1)), sample.weight[rows], free, tall=True)
    if not triangle_of(problem).growth > _FAINT_GROWTH:
        return None
    # It takes two columns to hide a direction.
    lasso, ridge = (
        np.sort(l1_factor[columns] / reach[columns])[1],
        np.sort(l2_factor[columns] / reach[columns] ** 2)[1],
    )
    return np.asarray((l1 * lasso < spread) & (l2 * ridge < 1))


def has_spike(sample: Sample, ratio: float = _SPIKE) -> bool:
    """Whether a few values, such as 999999999 for "unknown", make a column far wider than its other rows.

    The descent's gap vouches only for optima whose links lie near its own, and those rows' may be far off.
    """
    wide = (sample.deviation > ratio).nonzero()[0]
    if not (sample.has_rows and len(wide)):
        return False
    rows = sample.weight.nonzero()[0]
    rows = rows[:: len(rows) // _GLANCE + 1]
    X: Any = sample.X
    glance = np.sort(
        X[np.ix_(rows, wide)] if isinstance(X, np.ndarray) else X[rows][:, wide].toarray(), axis=0
    )
    apart = np.abs(glance - glance[len(rows) // 4])
    close = (apart > 0) & (apart < sample.deviation[wide] / ratio)
    return bool((4 * close.sum(axis=0) > (apart > 0).sum(axis=0)).any())


def _pulls(X: Matrix, residual: Floats) -> Floats:
    if not isinstance(X, np.ndarray):
        return np.asarray(residual @ X)
    return np.asarray(sum(residual[:, top:end] @ X[top:end] for top, end in blocks(0, *X.shape)))


def hessian_roots(residual: Floats, curvature: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """For each row, a B with BᵀB the loss's Hessian there, and a z with Bᵀz its residual.

    Several outputs are the classes of one model, and their `curvature` is the weight times the chance.
    """
    if curvature.shape[1] == 1:
        root = np.sqrt(curvature)
        return root[:, :, None], np.divide(residual, root, out=np.zeros_like(root), where=root > 0)
    least = _LEAST_CHANCE * np.square(residual / weight[:, None]) + 1e-200
    chance, same = np.maximum(curvature / weight[:, None], least), np.eye(curvature.shape[1])
    chance /= chance.sum(axis=1, keepdims=True)
    root, mixing = np.sqrt(weight[:, None] * chance), -chance[:, None, :] * (1 - same)
    # Rows that sum to zero keep the classes exactly dependent, even where one chance is nearly 1.
    mixing -= mixing.sum(axis=2, keepdims=True) * same
    return root[:, :, None] * mixing, residual / root


class _Newton:
    """One solution. `coef` is (outputs, columns), with the link at the sample's centre last.

    `link` is (outputs, rows).
    """

    def __init__(
        self, sample: Sample, fit: int, outputs: Indices, coef: Floats, l1: float, l2: float
    ) -> None:
        self.sample, self.fit, self.outputs, self.coef = sample, fit, outputs, coef
        p = self.p = len(sample.deviation)
        reach = np.inf if sample.settings.fit_intercept else 0
        self.lasso = np.append(l1 * sample.l1_factor[:p], 0)
        self.ridge = np.append(l2 * sample.l2_factor[:p], 0)
        self.lower = np.tile(np.append(sample.lower[:p], -reach), (len(outputs), 1))
        self.upper = np.tile(np.append(sample.upper[:p], reach), (len(outputs), 1))
        self.centre, self.rows = sample.centre[:p], np.flatnonzero(sample.weight)
        self.link, self.moved = self._link(coef), False
        self.objective, self.residual, self.curvature = self._evaluate(coef, self.link)

    def _link(self, coef: Floats) -> Floats:
        used = np.flatnonzero(coef[:, :-1].any(axis=0))
        link = product(self.sample.X, coef[:, used].T, used, centre=self.centre[used])
        return np.ascontiguousarray((link + coef[:, -1]).T)

    def _evaluate(self, coef: Floats, link: Floats) -> tuple[float, Floats, Floats]:
        loss, residual, curvature = self.sample.linearise(self.fit, self.outputs, link)
        return (
            loss + float(np.sum(np.abs(coef) @ self.lasso + np.vecdot(coef * self.ridge, coef) / 2)),
            residual,
            curvature,
        )

    def columns_in_doubt(self, null_loss: float, enough: float) -> Indices:
        """Those in use, and those whose pull might pass their penalty but for rounding and the gain left."""
        size, coef = self.sample.length[: self.p] + np.abs(self.centre), self.coef[:, :-1]
        pull = _pulls(self.sample.X, self.residual) - np.outer(self.residual.sum(axis=1), self.centre)
        rising, falling = self.upper[:, :-1] > 0, self.lower[:, :-1] < 0
        pull = np.maximum(np.where(rising, pull, -np.inf), np.where(falling, -pull, -np.inf))
        margin = np.sqrt(2 * enough) * self.sample.length[: self.p]
        margin += ROUNDING * size * (np.sqrt(2 * null_loss) + np.sum(np.abs(coef) @ size))
        return np.flatnonzero(((coef != 0) | (pull + margin > self.lasso[:-1])).any(axis=0))

    def _triangle(self, columns: Indices) -> Floats:
        """The R of the quadratic model's rows, on these columns and the intercept, with its target last."""
        X, count = self.sample.X, len(self.outputs)
        X = X if isinstance(X, np.ndarray) else X[:, columns].tocsr()
        triangle, height = np.empty((0, count * (len(columns) + 1) + 1)), max(_BLOCK_ROWS // count, 1)
        for top in range(0, len(self.rows), height):
            checkpoint()
            rows = self.rows[top : top + height]
            block = X[np.ix_(rows, columns)] if isinstance(X, np.ndarray) else X[rows].toarray()
            block = np.column_stack([block - self.centre[columns], np.ones(len(rows))])
            root, target = hessian_roots(
                self.residual[:, rows].T, self.curvature[:, rows].T, self.sample.weight[rows]
            )
            model = (root[..., None] * block[:, None, None, :]).reshape(target.size, -1)
            stacked = np.vstack([triangle, np.column_stack([model, target.ravel()])])
            triangle = np.asarray(np.linalg.qr(stacked, mode="r"))
        return triangle

    def propose(self, columns: Indices) -> tuple[Floats, float, bool]:
        """The model's minimum over these columns, what it gains, and whether it was reached."""
        triangle, places, count = self._triangle(columns), np.append(columns, self.p), len(self.outputs)
        lasso, ridge = np.tile(self.lasso[places], count), np.tile(self.ridge[places], count)
        lower, upper = self.lower[:, places].ravel(), self.upper[:, places].ravel()
        start, root = self.coef[:, places].ravel(), np.sqrt(ridge)
        matrix = np.vstack([triangle[:, :-1], np.diag(root)[ridge > 0]])
        found = minimise(
            matrix, np.append(triangle[:, -1], -(root * start)[ridge > 0]), start, lasso, lower, upper
        )
        end = self.coef.copy()
        end[:, places] = found.coef.reshape(count, -1)
        return end, found.gain, found.reached

    def keep_zeros_of(self, penalised: Floats) -> None:
        held = (penalised == 0) & np.append(self.sample.l1_factor[: self.p] > 0, False)
        self.lower[held] = self.upper[held] = 0
        if self.coef[held].any():
            self.objective = np.inf
        self.consider(penalised)

    def consider(self, coef: Floats) -> None:
        self._accept_if_lower(coef, self._link(coef))

    def _accept_if_lower(self, coef: Floats, link: Floats) -> bool:
        trial = self._evaluate(coef, link)
        if lower := trial[0] < self.objective:
            self.coef, self.link, (self.objective, self.residual, self.curvature) = coef, link, trial
            self.moved = True
        return lower

    def advance(self, end: Floats) -> bool:
        """Go as far towards `end` as lowers the objective; false if no step does."""
        # The link is moved, not made afresh, so that its rounding shrinks with the steps.
        change = self._link(end - self.coef)
        for share in _STEP_SHARES:
            coef = end if share == 1 else self.coef + share * (end - self.coef)
            if self._accept_if_lower(coef, self.link + share * change):
                return True
        return False

    def stretch(self, end: Floats) -> bool:
        """Go far past `end` if that lowers the objective and some row is still running away.

        The curvature of a row of huge values holds back all the others, though its loss is all but gone.
        A step then promises next to nothing, however much there is to gain.
        """
        step = end - self.coef
        if self.sample.quadratic or np.abs(self._link(step)[:, self.rows]).max() < Stopping.runaway_move:
            return False
        trials = (np.clip(self.coef + times * step, self.lower, self.upper) for times in _STRETCHES)
        return any(self._accept_if_lower(coef, self._link(coef)) for coef in trials)


def _finished(newton: _Newton, old: Solution, null_loss: float) -> Solution:
    tol = max(newton.sample.settings.tol, ROUNDING_GAP)
    enough, gap = max(SHARE_OF_TOL * tol, ROUNDING_GAP) * null_loss, old.gap.item()
    idle = 0
    for _ in range(_MOST_STEPS):
        columns = newton.columns_in_doubt(null_loss, enough)
        size = len(columns) * len(newton.outputs)
        if size > GRAM_LIMIT:
            break
        end, gain, reached = interruptible(partial(newton.propose, columns), size**3)
        idle = idle + 1 if gain <= enough else 0
        if 0 < idle <= _MOST_STRETCHES and newton.stretch(end):
            continue
        if gain <= enough and not newton.moved and (gap <= tol or not reached):
            return old
        gap = min(gain / null_loss, 1) if reached else max(gap, min(gain / null_loss, 1))
        if gain <= enough or not newton.advance(end) or not reached:
            break
    support = np.flatnonzero(newton.coef[:, :-1].any(axis=0))
    values, intercept = np.zeros((*old.intercept.shape, len(support))), old.intercept.copy()
    values[0, newton.outputs] = newton.coef[:, support]
    intercept[0, newton.outputs] = newton.coef[:, -1] - newton.coef[:, :-1] @ newton.centre
    return replace(old, support=support, values=values, intercept=intercept, gap=np.array([[gap]]))


def _with_level(model: Solution, centre: Floats) -> Floats:
    coef = model.coef(0, len(centre))
    return np.column_stack([coef, model.intercept[0] + coef @ centre])


def audited(
    sample: Sample,
    fit: int,
    outputs: Indices,
    solution: Solution,
    suspect: Mask,
    penalties: tuple[Floats, Floats],
    null_loss: float,
    relaxing: Solution | None = None,
) -> Solution:
    """One fit's path, with its `suspect` models finished. One that is `relaxing` another keeps its zeros."""
    p, parts, done = len(sample.deviation), list[Solution](), 0
    for index in suspect.nonzero()[0].tolist() if null_loss > 0 else ():
        part = solution.part(index, index + 1)
        coef = _with_level(part, sample.centre[:p])[outputs]
        newton = _Newton(sample, fit, outputs, coef, penalties[0][index], penalties[1][index])
        if relaxing is not None:
            newton.keep_zeros_of(_with_level(relaxing.part(index, index + 1), newton.centre)[outputs])
        elif parts and done == index:
            # Where the solver has lost its way, the last finished model is the nearer start.
            newton.consider(_with_level(parts[-1], newton.centre)[outputs])
        if (finished := _finished(newton, part, null_loss)) is not part:
            parts += [solution.part(done, index), finished]
            done = index + 1
    return joined([*parts, solution.part(done, len(suspect))], axis=0)
