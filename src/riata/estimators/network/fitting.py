"""Fit a network, or go on from its last fit."""

import warnings
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from riata._core.arrays import Floats
from riata._core.memory import require_memory
from riata._core.threads import using_threads
from riata.estimators import parameters
from riata.estimators.features import Features, learn_features, learnt_columns, read_features
from riata.estimators.network.fitted import FittedNetwork
from riata.estimators.network.options import read_hidden, read_settings
from riata.estimators.rows import read_weight, weighted_rows
from riata.neural import quasi_newton
from riata.neural._forward import row_step
from riata.neural.descent import Descent, DivergenceError, Progress, Settings
from riata.neural.model import ACTIVATIONS, OUTPUTS, Model, first_weights
from riata.neural.problem import Architecture, Problem
from riata.selection.seeds import draw_seeds, read_random_state

_PARAMETER_OF = {
    "widths": "hidden_layer_sizes",
    "activation": "activation",
    "output": "loss",
    "standardize": "standardize",
}
# A weight and its moments in float32; for L-BFGS, ten pairs of past steps and some more vectors in float64.
_WEIGHT_BYTES = {"sgd": 8, "adam": 12, "lbfgs": 256}
# A column's moments and scaling, and the most rows that the trainer makes room for.
_COLUMN_BYTES, _CHUNK_ROWS = 64, 512


@dataclass(frozen=True)
class Targets:
    """y as `Problem` takes it, the kind and number of outputs that it calls for, and attributes to store."""

    values: Floats
    output: int
    n_outputs: int
    learnt: dict[str, Any]


def _print_epoch(progress: Progress) -> None:
    history = progress.history
    score = f", validation score = {history['validation_score'][-1]:.6f}" if progress.best_epoch else ""
    print(f"Iteration {len(history['objective'])}, loss = {history['objective'][-1]:.8f}{score}")


def _divergence(settings: Settings, problem: Problem, epoch: int) -> ValueError:
    advice = "" if problem.shape.standardize else ", or set standardize=True"
    if settings.solver == "lbfgs":
        return ValueError(f"Training diverged: the loss overflowed. Put X and y in smaller units{advice}")
    if settings.alpha * settings.learning_rate_init > min(settings.batch_size, problem.total_weight):
        advice += (
            f". The weight decay alone overshoots: it is alpha={settings.alpha:g}, divided by the batch size "
            "or, if that is less, by the sum of sample_weight"
        )
    return ValueError(
        f"Training diverged by epoch {epoch}: the learning rate is too high for this data. "
        f"Lower learning_rate_init={settings.learning_rate_init:g}{advice}"
    )


def _require_memory(widths: tuple[int, ...], settings: Settings, n_rows: int) -> None:
    n_weights = sum((n_in + 1) * row_step(min(n_out, 2**62)) for n_in, n_out in pairwise(widths))
    # Each unit has an output and an error for every row of a chunk.
    size = n_weights * _WEIGHT_BYTES[settings.solver] + 8 * sum(widths[1:]) * min(n_rows, _CHUNK_ROWS)
    remedy = "use smaller hidden_layer_sizes, or fewer columns or classes"
    require_memory(
        size + _COLUMN_BYTES * widths[0], "{:,} weights in layers of {}", remedy, n_weights, widths
    )


def _history_attributes(progress: Progress) -> dict[str, Any]:
    history, validated = progress.history, progress.best_epoch > 0
    return {
        "history_": {
            name: np.array(v) for name, v in history.items() if validated or "validation" not in name
        },
        "loss_curve_": list(history["objective"]),
        "loss_": history["objective"][-1],
        "best_loss_": None if validated else progress.best_loss,
        "validation_scores_": list(history["validation_score"]) if validated else None,
        "best_validation_score_": progress.best_score if validated else None,
        "best_epoch_": progress.best_epoch or None,
        "t_": progress.n_seen,
        "_progress": vars(progress),
    }


class Network(FittedNetwork):
    hidden_layer_sizes: Any
    activation: str
    solver: str
    standardize: bool
    early_stopping: bool
    validation_fraction: float
    warm_start: bool
    verbose: bool
    random_state: Any
    _shape: dict[str, Any]
    _seen: dict[str, Any]
    _seed: int

    def _read_targets(
        self, y: Any, n_rows: int, weight: Floats | None, continues: bool, classes: Any
    ) -> Targets:
        """`classes` is None in `fit`, and in `partial_fit` the labels that were listed, perhaps none."""
        raise NotImplementedError

    def _has_steps(self) -> bool:
        if self.solver == "lbfgs":
            raise AttributeError('partial_fit needs solver="adam" or "sgd"; got solver="lbfgs"')
        return True

    def _read_columns(self, X: Any, sample_weight: Any, continues: bool) -> tuple[Features, dict[str, Any]]:
        if continues:
            return read_features(self, X), learnt_columns(self)
        return learn_features(X, vars(self), sample_weight=sample_weight)

    def _architecture(self, n_inputs: int, targets: Targets, continues: bool) -> Architecture:
        shape = Architecture(
            (n_inputs, *read_hidden(self.hidden_layer_sizes), targets.n_outputs),
            ACTIVATIONS.index(parameters.choice("activation", self.activation, ACTIVATIONS)),
            targets.output,
            parameters.flag("standardize", self.standardize),
        )
        if continues and vars(shape) != self._shape:
            if shape.widths[-1] != self._shape["widths"][-1]:
                raise ValueError(
                    f"y has {shape.widths[-1]} outputs, but had {self._shape['widths'][-1]} before"
                )
            name = next(
                _PARAMETER_OF[field] for field, old in self._shape.items() if vars(shape)[field] != old
            )
            raise ValueError(
                f"{name}={getattr(self, name)!r} differs from that of the fit to go on from; "
                "change it back, or call fit with warm_start=False"
            )
        return shape

    def _n_held(self, y: Floats, shape: Architecture, settings: Settings, streaming: bool) -> int:
        fraction = parameters.number("validation_fraction", self.validation_fraction, 0, 1)
        if not parameters.flag("early_stopping", self.early_stopping) or settings.solver == "lbfgs":
            return 0
        if streaming:
            raise ValueError("partial_fit does not support early_stopping=True; use fit with warm_start=True")
        count, strata = ceil(fraction * len(y)), shape.strata(y)
        n_needed = 1 if strata is None else len(np.unique(strata))
        if not 2 <= count <= len(y) - n_needed:
            raise ValueError(
                f"validation_fraction={fraction:g} holds out {count} of n_samples={len(y)}, and early "
                f"stopping needs two rows, and one {'' if strata is None else 'of each class '}to train on; "
                "change it, or set early_stopping=False"
            )
        return count

    def _train(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> None:
        """`partial_fit` passes `classes`, if only an empty list."""
        settings, streaming = read_settings(vars(self)), classes is not None
        continues = (parameters.flag("warm_start", self.warm_start) or streaming) and hasattr(self, "_model")
        features, learnt = self._read_columns(X, sample_weight, continues)
        n, p = features.matrix.shape
        weight = read_weight(sample_weight, n)
        targets = self._read_targets(y, n, weight, continues, classes)
        rows, shape = (
            weighted_rows(features, targets.values, weight, None),
            self._architecture(p, targets, continues),
        )
        n_held = self._n_held(rows.y, shape, settings, streaming)
        _require_memory(shape.widths, settings, len(rows.y))
        dtype = np.float64 if settings.solver == "lbfgs" else np.float32
        with using_threads(parameters.jobs(self.n_jobs)):
            if continues:
                seed, weights = self._seed, None
            else:
                random = read_random_state(self.random_state)
                weights = first_weights(shape.widths, shape.activation, random, dtype)
                seed = draw_seeds(random, 1)[0]
            problem = Problem(rows.X, rows.y, rows.weight, rows.unit, shape, features.names, n_held, seed)
            if weights is None:
                model, seen = problem.resume(self._model, self._seen, dtype, streaming, seed)
            else:
                model, seen = problem.start(weights)
            try:
                fitted, settled = self._solve(problem, model, settings, seed, continues, streaming)
            except DivergenceError as error:
                raise _divergence(settings, problem, *error.args) from None
        if not (settled or streaming):
            limits = f"max_iter={settings.max_iter}" + f" or max_fun={settings.max_fun}" * (
                dtype is np.float64
            )
            message = (
                f"Training was still making progress when it reached {limits}. Raise it to train longer."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self._store(
            **learnt,
            **targets.learnt,
            **fitted,
            n_layers_=len(shape.widths),
            n_outputs_=targets.n_outputs,
            out_activation_=OUTPUTS[shape.output],
            _ending="by partial_fit"
            if streaming
            else "until progress stopped"
            if settled
            else "cut short by max_iter",
            _model=model,
            _shape=vars(shape),
            _seen=seen,
            _seed=seed,
            _shown=None,
        )

    def _solve(
        self, problem: Problem, model: Model, settings: Settings, seed: int, continues: bool, streaming: bool
    ) -> tuple[dict[str, Any], bool]:
        if settings.solver == "lbfgs":
            loss, count, settled = quasi_newton.solve(problem, model, settings)
            if self.verbose:
                print(f"Iteration {count}, loss = {loss:.8f}")
            return {"loss_": loss, "n_iter_": count, "t_": 0, "_progress": None}, settled
        progress = Progress.after(self._progress if continues else None, model, settings.solver)
        if not streaming:
            progress.turn_to(problem.signature() + settings.signature())
        descent = Descent(problem, model, settings, progress, seed)
        count, settled = descent.run(
            1 if streaming else settings.max_iter, _print_epoch if self.verbose else None
        )
        return _history_attributes(progress) | {"n_iter_": count}, settled
