"""Where Pegasos's w lives: among the columns, or as a combination of the rows under a kernel.

Each space has a judge, which bounds the optimum from below by a little ascent on the dual. The ascent
never touches Pegasos's w, unless Pegasos gives up and the judge is asked to finish.
"""

from dataclasses import replace

import numpy as np

from riata._core.arrays import Floats, Indices
from riata.svm._machine import Machine
from riata.svm._rows import GramRows
from riata.svm._smo import OVERFLOW
from riata.svm._steps import Steps
from riata.svm._sweeps import Sweeps
from riata.svm.decomposition import KernelSolver
from riata.svm.examples import Examples
from riata.svm.kernels import Kernel, Points
from riata.svm.linear import LinearSolver
from riata.svm.objective import Answer, Objective

# The iterate joins the average at most this often in an epoch, and only after work enough to hide the cost.
_SNAPSHOTS = 16
_SNAPSHOT_WORK = 5e5
# Rows stepped on with one kernel matrix: more spread the cost of a call, and make each step longer.
_KERNEL_BLOCK = 256
_ROUNDS = 1000
_CACHE_BYTES = 200 * 2**20
# A judge's work as a share of the steps'. With more, it sees sooner that Pegasos has arrived.
_JUDGE_SHARE = 0.7


class LinearJudge:
    def __init__(self, examples: Examples, objective: Objective, start: Answer) -> None:
        self.examples, self.objective = examples, objective
        machine = Machine(examples.rows, examples.square, objective, 0)
        machine.start_from(replace(start, dual=objective.balanced(start.dual), square=0), 1)
        self.sweeps = Sweeps(machine)

    def bound(self, awake: Indices, visits: int, tol: float) -> float:
        """Ascend for a share of the work of `visits` steps, over the rows that are awake or in the dual."""
        return self.sweeps.bound(awake, tol / 2, _JUDGE_SHARE * 2 * visits * self.examples.rows.row_cost)

    def finish(self, start: Answer, tol: float) -> Answer:
        solver = LinearSolver(self.examples, tol, _ROUNDS)
        if start.gap < 1:
            solver.start_from(replace(start, dual=self.sweeps.dual_point()), self.objective.C)
        return solver.solve(self.objective)


class KernelJudge:
    def __init__(self, kernel: Kernel, points: Points, objective: Objective) -> None:
        self.solver = KernelSolver(kernel, points, objective, _CACHE_BYTES)

    def bound(self, awake: Indices, visits: int, tol: float) -> float:
        return self.solver.solve(tol / 4, 1 + int(_JUDGE_SHARE * visits)).bound

    def finish(self, start: Answer, tol: float) -> Answer:
        return self.solver.solve(tol, None)


class LinearSpace:
    def __init__(self, examples: Examples) -> None:
        self.examples, self.size, self.row_squares = examples, examples.p, examples.square
        self.scores = examples.scores

    def square(self, w: Floats) -> float:
        return float(w @ w)

    def stretch(self, count: int) -> int:
        """How many of an epoch's rows to step on at a time."""
        least = (_SNAPSHOT_WORK + 50 * self.size) / self.examples.rows.row_cost
        return -(-count // int(np.clip(count // least, 1, _SNAPSHOTS)))

    def advance(
        self, steps: Steps, w: Floats, order: Indices, facts: Floats, stride: float, out: Floats
    ) -> Floats:
        """w after steps on these rows. `out` gets the scores seen and the shares taken."""
        vector = self.examples.vector(w)
        steps.run(self.examples.rows, order, facts, stride, vector, out[0], out[1])
        return self.examples.coefficients(vector)

    def solve(self, objective: Objective, tol: float) -> Answer:
        return LinearSolver(self.examples, tol, _ROUNDS).solve(objective)

    def judge(self, objective: Objective, start: Answer) -> LinearJudge:
        return LinearJudge(self.examples, objective, start)


class KernelSpace:
    """w is a coefficient for each row."""

    def __init__(self, kernel: Kernel, points: Points) -> None:
        self.kernel, self.points, self.size = kernel, points, len(points)
        self.row_squares = np.abs(kernel.diagonal(points))
        if not np.isfinite(self.row_squares).all():
            raise ValueError(OVERFLOW)

    def scores(self, w: Floats, rows: Indices | None = None) -> Floats:
        support = np.flatnonzero(w)
        return self.kernel.expand(
            self.points[support], w[support], self.points if rows is None else self.points[rows]
        )

    def square(self, w: Floats) -> float:
        support = np.flatnonzero(w)
        return float(w[support] @ self.scores(w, support))

    def stretch(self, count: int) -> int:
        return _KERNEL_BLOCK

    def advance(
        self, steps: Steps, w: Floats, order: Indices, facts: Floats, stride: float, out: Floats
    ) -> Floats:
        chosen, count = self.points[order], len(order)
        vector = np.concatenate([self.scores(w, order), np.zeros(count)])
        rows = GramRows(self.kernel.block(chosen, chosen))
        w = w * steps.run(rows, np.arange(count), facts[order], stride, vector, out[0], out[1])
        w[order] += vector[count:]
        return w

    def solve(self, objective: Objective, tol: float) -> Answer:
        return KernelSolver(self.kernel, self.points, objective, _CACHE_BYTES).solve(tol, None)

    def judge(self, objective: Objective, start: Answer) -> KernelJudge:
        return KernelJudge(self.kernel, self.points, objective)
