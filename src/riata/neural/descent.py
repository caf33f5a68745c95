"""Mini-batch Adam and momentum: the schedule of epochs, and when to stop it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf, isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riata._core.progress import Stage
from riata.neural._forward import predict
from riata.neural._trainer import Trainer
from riata.neural.model import BERNOULLI, CLASSES, LINKS, MEANS, Model, aligned
from riata.neural.problem import Problem, by_rows

# A fit that ends with its loss grown by this factor has diverged, though nothing overflowed.
_BLOWN_UP = 1e4
# The adaptive schedule divides the rate by the first, and stops once it is under the second.
_SLOWING, _SLOWEST = 5, 1e-6
_STOPPING = ("max_iter", "max_fun", "tol", "n_iter_no_change")


class DivergenceError(ArithmeticError):
    """The argument is the epoch, counted from 1."""


@dataclass(frozen=True)
class Settings:
    """Named as the estimators' parameters are."""

    solver: str
    alpha: float
    l1: float
    dropout: float
    batch_size: int
    learning_rate: str
    learning_rate_init: float
    power_t: float
    max_iter: int
    max_fun: int
    shuffle: bool
    tol: float
    n_iter_no_change: float
    momentum: float
    nesterovs_momentum: bool
    beta_1: float
    beta_2: float
    epsilon: float

    def signature(self) -> tuple[Any, ...]:
        """All but the rules for stopping."""
        return tuple(value for name, value in vars(self).items() if name not in _STOPPING)


@dataclass
class Progress:
    """All that the next epoch depends on, apart from the weights. Its fields are plain, for storing."""

    solver: str
    moments: list[NDArray[Any]]
    updated: NDArray[np.int64]
    n_steps: int = 0
    n_seen: int = 0
    n_slowings: int = 0
    n_stalled: int = 0
    #: The least objective, or with validation rows their least loss.
    best_loss: float = inf
    best_score: float = -inf
    #: With validation rows: the epoch of the best score, from 1, and the weights after the last epoch.
    best_epoch: int = 0
    last_weights: NDArray[Any] | None = None
    #: Tells whether the objective is the one that those records were set on.
    task: tuple[Any, ...] | None = None
    #: By epoch. Without validation rows, their loss and score are NaN.
    history: dict[str, list[float]] = field(default_factory=dict)

    @classmethod
    def after(cls, stored: dict[str, Any] | None, model: Model, solver: str) -> "Progress":
        """A copy to go on with. The moments start again if the optimiser is another."""
        size, n_moments = len(model["weights"]), 1 + (solver == "adam")
        if stored is not None and stored["solver"] == solver:
            fresh = {
                "moments": [aligned(size, np.float32, moment) for moment in stored["moments"]],
                "updated": stored["updated"].copy(),
            }
        else:
            moments = [aligned(size, np.float32) for _ in range(n_moments)]
            fresh = {"moments": moments, "updated": np.zeros(model["widths"][0], np.int64), "n_steps": 0}
        fields: dict[str, Any] = {**(stored or {}), **fresh, "solver": solver}
        progress = cls(**fields)
        names = ("objective", "training_loss", "validation_loss", "validation_score", "learning_rate")
        progress.history = {name: list(progress.history.get(name, ())) for name in names}
        return progress

    def turn_to(self, task: tuple[Any, ...]) -> None:
        """Records from other rows or penalties would stop a fit at once, so they start again."""
        if task != self.task:
            self.n_slowings = self.n_stalled = self.best_epoch = 0
            self.best_loss, self.best_score, self.last_weights, self.task = inf, -inf, None, task


class Validation:
    """Scores a model on the held-out rows: by accuracy, or by R² averaged over the targets."""

    def __init__(self, problem: Problem) -> None:
        self.inputs, self.y = by_rows(problem.held_X)[1], problem.y[problem.held]
        self.total = problem.weight[problem.held].sum()
        self.weight = problem.weight[problem.held] / self.total
        shifted = self.y - self.y[0]
        self.variance = self.weight @ np.square(shifted - self.weight @ shifted)

    def _accuracy(self, right: NDArray[np.bool_]) -> float:
        """Rounded, so that equally many right rows tie whatever the order of the sum."""
        return round(float(self.weight @ right), 12)

    def score(self, model: Model) -> float:
        if model["output"] >= BERNOULLI and self.y.shape[1] == 1:
            return self._accuracy(predict(model, self.inputs, CLASSES)[0] == self.y[:, 0])
        if model["output"] == BERNOULLI:
            return self._accuracy(((predict(model, self.inputs, LINKS)[0] > 0) == self.y).all(axis=1))
        means = predict(model, self.inputs, MEANS)[0]
        # A constant target has no R², and is judged by its squared error.
        unit = np.where(self.variance > 0, self.variance, model["output_scaling"][1] ** 2)
        with np.errstate(over="ignore", invalid="ignore"):
            return 1 - float((self.weight @ np.square(means - self.y) / unit).mean())


class Descent:
    """Trains `model` in place. With validation rows, it ends with the weights of the best epoch."""

    def __init__(
        self, problem: Problem, model: Model, settings: Settings, progress: Progress, seed: int
    ) -> None:
        self.problem, self.model, self.settings, self.progress, self.seed = (
            problem,
            model,
            settings,
            progress,
            seed,
        )
        self.validation = Validation(problem) if len(problem.held) else None
        if self.validation is None:
            if progress.best_epoch:
                progress.turn_to(())
        else:
            self.best_weights = model["weights"].copy()
            if progress.last_weights is not None:
                model["weights"][:] = progress.last_weights
        self.trainer = Trainer(model, problem.inputs, problem.targets, problem.weight)
        adam = settings.solver == "adam"
        rule = {
            "adam": adam,
            "nesterov": settings.nesterovs_momentum,
            "beta_1": settings.beta_1 if adam else settings.momentum,
            "beta_2": settings.beta_2,
            "epsilon": settings.epsilon,
            "l1": settings.l1,
            "rate": 0,
            "decay": 0,
        }
        first, second = progress.moments[0], progress.moments[-1]
        self.trainer.use_optimiser(rule, first, second, progress.updated, progress.n_steps)
        n = len(problem.rows)
        self.batch_size = min(settings.batch_size, n)
        self.n_batches = -(-n // self.batch_size)
        # alpha is divided by the size that a batch would have if each row were repeated as its weight says.
        self.decay = settings.alpha * self.batch_size / min(settings.batch_size, problem.total_weight)

    def _rate(self) -> float:
        settings, progress = self.settings, self.progress
        schedule = settings.learning_rate if settings.solver == "sgd" else "constant"
        if schedule == "invscaling":
            return float(settings.learning_rate_init * (progress.n_seen + 1) ** -settings.power_t)
        return settings.learning_rate_init / _SLOWING ** (progress.n_slowings * (schedule == "adaptive"))

    def _epoch(self) -> None:
        settings, progress, history, rows = (
            self.settings,
            self.progress,
            self.progress.history,
            self.problem.rows,
        )
        number, rate = len(history["objective"]) + 1, self._rate()
        penalty = self.trainer.penalty(self.decay * self.n_batches / len(rows), settings.l1)
        seed, keep = (self.seed << 32) + number, 1 - settings.dropout
        loss = self.trainer.epoch(
            rows.copy(), self.batch_size, rate, self.decay, keep, settings.shuffle, seed
        )
        loss /= self.problem.emphasis
        objective, held_loss, score = loss + penalty, np.nan, np.nan
        if not isfinite(objective):
            raise DivergenceError(number)
        progress.n_steps += self.n_batches
        progress.n_seen += len(rows)
        if self.validation is None:
            stalled = objective > progress.best_loss - settings.tol
            progress.best_loss = min(progress.best_loss, objective)
        else:
            held_loss = float(self.trainer.loss(self.problem.held) / self.validation.total)
            score = self.validation.score(self.model)
            if not isfinite(held_loss + score):
                if predict(self.model, self.validation.inputs, LINKS)[1]:
                    raise ValueError(
                        "A row of X that early stopping holds out lies so far from the training rows that "
                        "the network overflows; drop the outliers, or set early_stopping=False"
                    )
                raise DivergenceError(number)
            stalled = score < progress.best_score + settings.tol
            if self.model["output"] >= BERNOULLI:
                # On few rows or rare classes, accuracy stands still for many epochs while the network learns.
                stalled &= held_loss > progress.best_loss - settings.tol
            progress.best_loss = min(progress.best_loss, held_loss)
            kept_loss = history["validation_loss"][progress.best_epoch - 1] if progress.best_epoch else inf
            if (score, -held_loss) > (progress.best_score, -kept_loss):
                progress.best_score, progress.best_epoch = score, number
                self.best_weights[:] = self.model["weights"]
        progress.n_stalled = progress.n_stalled + 1 if stalled else 0
        for values, value in zip(history.values(), (objective, loss, held_loss, score, rate), strict=True):
            values.append(value)

    def _has_settled(self) -> bool:
        settings, progress = self.settings, self.progress
        if progress.n_stalled <= settings.n_iter_no_change:
            return False
        if settings.solver == "sgd" and settings.learning_rate == "adaptive" and self._rate() > _SLOWEST:
            progress.n_slowings, progress.n_stalled = progress.n_slowings + 1, 0
            return False
        return True

    def run(self, most: int, report: Callable[[Progress], None] | None = None) -> tuple[int, bool]:
        """Up to `most` more epochs. Returns how many ran, and whether progress had stopped."""
        progress, losses = self.progress, self.progress.history["training_loss"]
        count, settled, sound = 0, False, 0.0
        with Stage(most, lambda: count):
            while count < most and not settled:
                self._epoch()
                sound = sound or _BLOWN_UP * max(self.trainer.first_loss, self.problem.plain_loss())
                count, settled = count + 1, self._has_settled()
                if report is not None:
                    report(progress)
        # NaN and infinity both reach a maximum or a minimum.
        state = [self.model["weights"], *progress.moments]
        finite = all(isfinite(float(array.max()) - float(array.min())) for array in state)
        if not finite or (losses[-1] > sound and not 0 < progress.best_epoch < len(losses)):
            raise DivergenceError(len(losses))
        if self.validation is not None:
            progress.last_weights = self.model["weights"].copy()
            self.model["weights"][:] = self.best_weights
        return count, settled
