"""What a fitted network can do: answer for rows, show its weights, and describe itself."""

import weakref
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from riata._core.arrays import Floats
from riata._core.design import require_finite
from riata._core.threads import using_threads
from riata.estimators import parameters
from riata.estimators.base import Estimator
from riata.estimators.features import read_features
from riata.estimators.summary import Terms, figure
from riata.neural._forward import predict, row_step
from riata.neural._inputs import Inputs
from riata.neural.model import ACTIVATIONS, LINKS, Model, copied, from_data_units, in_data_units, layers
from riata.neural.problem import by_rows

# Fewer multiplications than this are done, a row at a time, before BLAS could be held at one thread.
_SMALL_PREDICTION = 2e5
_COMPRESSED_ROWS = (sparse.csr_array, sparse.csr_matrix)


def _read_only(parts: Sequence[Sequence[Floats]]) -> tuple[tuple[Floats, ...], ...]:
    """The network computes with other arrays, so a change to these would silently do nothing."""
    for array in chain(*parts):
        array.flags.writeable = False
    return tuple(map(tuple, parts))


class _Layers(list[Floats]):
    """A fit's weights or biases. Assigning to an item changes that fit, and a copy is a plain list."""

    def __init__(self, network: "FittedNetwork", place: int) -> None:
        super().__init__(network._weights()[place])
        self._network, self._place, self._fit = weakref.ref(network), place, network._fitted_with

    def __setitem__(self, index: Any, value: Any) -> None:
        network = self._network()
        if network is not None and network._fitted_with is self._fit:
            arrays = list(network._weights()[self._place])
            arrays[index] = value
            network._assign(self._place, arrays)
            value = network._weights()[self._place][index]
        super().__setitem__(index, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class FittedNetwork(Estimator):
    n_jobs: int | None
    n_iter_: int
    loss_: float
    history_: dict[str, Floats]
    best_epoch_: int | None
    _model: Model
    _progress: dict[str, Any] | None
    _ending: str
    # The weights in the data's units, once they have been asked for.
    _shown: tuple[tuple[Floats, ...], ...] | None = None
    _knobs = ()
    _settings = ("alpha", "l1", "dropout")

    def _answers(self, X: Any, kind: int) -> NDArray[Any]:
        self._require_fitted()
        model, inputs = self._model, None
        # SciPy's check of a sparse matrix takes several times as long as one row's prediction.
        if type(X) in _COMPRESSED_ROWS and self._layout is None and X.shape[1:] == model["widths"][:1]:
            inputs = Inputs(X) if X.shape[0] else None
        if inputs is None or not inputs.canonical:
            X, inputs = by_rows(read_features(self, X).matrix)
        answers, wild = self._forward(model, inputs, X.shape[0], kind)
        if wild:
            require_finite(X, None if self._layout is None else self._layout["names"])
            # Rows far outside those of the fit might overflow float32.
            model = copied(model, np.float64)
            finite = np.isfinite(self._forward(model, inputs, X.shape[0], LINKS)[0]).all(axis=1)
            if not finite.all():
                raise ValueError(
                    f"X's row {np.argmin(finite)} lies so far from the rows of the fit that the network "
                    "overflows; drop it, or check its units"
                )
            answers = self._forward(model, inputs, X.shape[0], kind)[0]
        return answers

    def _forward(self, model: Model, inputs: Inputs, n_rows: int, kind: int) -> tuple[NDArray[Any], bool]:
        widths = model["widths"]
        row_cost = len(model["weights"]) - (widths[0] - inputs.row_cost) * row_step(widths[1])
        if n_rows == 1 or n_rows * row_cost < _SMALL_PREDICTION:
            return predict(model, inputs, kind, True)
        with using_threads(parameters.jobs(self.n_jobs)):
            return predict(model, inputs, kind)

    def _weights(self) -> tuple[tuple[Floats, ...], ...]:
        self._require_fitted()
        if self._shown is None:
            self._shown = _read_only(in_data_units(self._model))
        return self._shown

    def _assign(self, place: int, values: Any) -> None:
        name = ("coefs_", "intercepts_")[place]
        parts: list[Any] = list(self._weights())
        shapes = [array.shape for array in parts[place]]
        parts[place] = [np.array(array, dtype=np.float64) for array in values]
        if (given := [array.shape for array in parts[place]]) != shapes:
            raise ValueError(f"{name} must be arrays of the shapes {shapes}; got {given}")
        with np.errstate(all="ignore"):
            model = from_data_units(self._model, *parts)
        if not np.isfinite(model["weights"]).all():
            raise ValueError(f"{name} must be finite, and within float32's range on standardised data")
        # Under a column with a large offset, rounding one part before the other is assigned would lose both.
        self._model, self._shown = model, _read_only(parts)
        self._progress = self._progress and self._progress | {"task": None}

    @property
    def coefs_(self) -> list[Floats]:
        """Each layer's weights, in the data's units."""
        return _Layers(self, 0)

    @coefs_.setter
    def coefs_(self, values: Any) -> None:
        self._assign(0, values)

    @property
    def intercepts_(self) -> list[Floats]:
        """Each layer's biases, in the data's units."""
        return _Layers(self, 1)

    @intercepts_.setter
    def intercepts_(self, values: Any) -> None:
        self._assign(1, values)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state | {"_shown": None} if "_shown" in state else state

    def _loss_name(self) -> str:
        name = ("half squared error", "half Poisson deviance", "log loss", "log loss")[self._model["output"]]
        scaled = self._fitted_with["standardize"] and not hasattr(self, "classes_")
        return f"{name} of standardized y" if scaled else name

    def _summary_facts(self) -> dict[str, str]:
        model, given = self._model, self._fitted_with
        blocks = [layer[:-1] for layer in layers(model["widths"], model["weights"])]
        shape = " → ".join(f"{width:,}" for width in model["widths"])
        facts = {"layers": shape + (f", {ACTIVATIONS[model['activation']]}" if blocks[1:] else "")}
        facts |= super()._summary_facts()
        facts["inputs"] = (
            "standardized" if given["standardize"] else "in the data's units (standardize=False)"
        )
        if given["solver"] == "lbfgs":
            facts["trained"] = f"{self.n_iter_:,} iterations of lbfgs, {self._ending}"
            facts["objective"] = figure(self.loss_)
        else:
            losses = self.history_["training_loss"]
            kept = (self.best_epoch_ or len(losses)) - 1
            facts["trained"] = f"{len(losses):,} epochs of {given['solver']}, {self._ending}"
            facts["training loss"] = f"{figure(losses[kept])} ({self._loss_name()})"
            if self.best_epoch_:
                loss, score = (
                    figure(self.history_[f"validation_{name}"][kept]) for name in ("loss", "score")
                )
                facts["validation"] = (
                    f"loss {loss} and score {score} at epoch {self.best_epoch_:,}, which is kept"
                )
        n_used, n_all = sum(map(np.count_nonzero, blocks)), sum(block.size for block in blocks)
        return facts | {"non-zero": f"{n_used:,} of {n_all:,} weights"}

    def _summary_terms(self) -> Terms:
        first = layers(self._model["widths"], self._model["weights"])[0][:-1].astype(np.float64)
        columns = {
            "units fed": np.count_nonzero(first, axis=1) * 1.0,
            "weight norm": np.linalg.norm(first, axis=1),
        }
        return Terms(
            self.coef_names_.tolist(), {name: row[None] for name, row in columns.items()}, "weight norm"
        )
