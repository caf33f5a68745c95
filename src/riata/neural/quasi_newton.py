"""Full-batch training by SciPy's L-BFGS-B, over the same gradient kernel in float64."""

from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize

from riata._core.arrays import Floats
from riata._core.threads import pieces, thread_map
from riata.neural._trainer import Trainer
from riata.neural.descent import DivergenceError, Settings
from riata.neural.model import Model, aligned, layers
from riata.neural.problem import Problem

# Multiplications that take as long as reading one number from memory.
_PRODUCTS_PER_READ = 8
# A span of rows needs a gradient of its own, which costs about as much as some dozens of rows.
_FEWEST_ROWS = 256


class Objective:
    """The mean loss and the penalties, as a smooth function of a flat vector: the weights, then the biases.

    With `l1`, a weight is the difference of two numbers that are held at or above 0, the second of which
    follow the biases. The penalty is then their sum, and the bounds give exact zeros.
    """

    def __init__(self, problem: Problem, model: Model, settings: Settings) -> None:
        self.weights, self.n_rows = model["weights"], len(problem.rows)
        self.decay, self.l1 = settings.alpha / problem.total_weight, settings.l1
        blocks = layers(model["widths"], np.arange(len(self.weights)))
        self.places = np.concatenate(
            [block[:-1].ravel() for block in blocks] + [block[-1] for block in blocks]
        )
        self.n_penalised = len(self.places) - sum(model["widths"][1:])
        row_cost = len(self.weights) - (model["widths"][0] - problem.inputs.row_cost) * model["widths"][1]
        spans = pieces(
            self.n_rows, self.n_rows * row_cost / _PRODUCTS_PER_READ, min(self.n_rows // _FEWEST_ROWS, 8)
        )
        self.parts = [
            (
                Trainer(model, problem.inputs, problem.targets, problem.weight),
                problem.rows[top:bottom],
                aligned(len(self.weights), np.float64),
            )
            for top, bottom in spans
        ]

    def start(self) -> tuple[Floats, Bounds | None]:
        values, n = self.weights[self.places], self.n_penalised
        if not self.l1:
            return values, None
        lower = np.r_[np.zeros(n), np.full(len(values) - n, -np.inf), np.zeros(n)]
        return np.maximum(np.r_[values, -values[:n]], lower), Bounds(lower, np.inf)

    def place(self, point: Floats) -> Floats:
        """Give the model the weights that a point stands for, and return those that are penalised."""
        values, n = point[: len(self.places)], self.n_penalised
        if self.l1:
            values = np.r_[values[:n] - point[-n:], values[n:]]
        self.weights[self.places] = values
        return values[:n]

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        def evaluate(part: tuple[Trainer, Any, Floats]) -> tuple[float, Floats]:
            trainer, rows, gradient = part
            return trainer.loss(rows, gradient), gradient[self.places]

        penalised, n = self.place(point), self.n_penalised
        losses, gradients = zip(*thread_map(evaluate, self.parts), strict=True)
        gradient = sum(gradients[1:], gradients[0]) / self.n_rows
        gradient[:n] += self.decay * penalised
        value = sum(losses) / self.n_rows + self.decay / 2 * (penalised @ penalised)
        if self.l1:
            value += self.l1 * (point[:n].sum() + point[-n:].sum())
            gradient = np.r_[self.l1 + gradient[:n], gradient[n:], self.l1 - gradient[:n]]
        return float(value), gradient


def solve(problem: Problem, model: Model, settings: Settings) -> tuple[float, int, bool]:
    """Train `model` in place. Returns the objective, the number of iterations, and whether it converged."""
    objective = Objective(problem, model, settings)
    start, bounds = objective.start()
    options: Any = {"maxiter": settings.max_iter, "maxfun": settings.max_fun, "gtol": settings.tol}
    # SciPy's own test of the objective's fall would otherwise stop the search well short of a tight `tol`.
    options["ftol"] = min(settings.tol**2, 2.2e-9)
    with np.errstate(over="ignore", invalid="ignore"):
        result = minimize(objective, start, method="L-BFGS-B", jac=True, bounds=bounds, options=options)
    if not np.isfinite(result.fun) or not np.isfinite(result.x).all():
        raise DivergenceError(result.nit + 1)
    objective.place(result.x)
    return float(result.fun), min(int(result.nit), settings.max_iter), result.status != 1
