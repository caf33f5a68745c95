"""The rows that a network learns from, and the network made ready for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import isclose
from typing import Any
from zlib import crc32

import numpy as np
from scipy import sparse

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.design import require_finite
from riata._core.threads import pieces, thread_map
from riata.neural._inputs import Inputs
from riata.neural.model import BERNOULLI, POISSON, SOFTMAX, Model, copied, first_bound, layers
from riata.neural.scaling import Spread, followed

# The side of the squares in which a matrix is transposed. Two of them should fit in the cache.
_TILE = 128


def by_rows(X: Matrix) -> tuple[Matrix, Inputs]:
    """X in a form that the kernels read, and their view of it."""
    if isinstance(X, np.ndarray):
        return X, Inputs(X)
    X = X.tocsr()
    inputs = Inputs(X)
    if not inputs.canonical:
        X = sparse.csr_array(X, copy=True)
        X.sum_duplicates()
        inputs = Inputs(X)
    return X, inputs


def _in_row_order(X: Matrix) -> Matrix:
    """Batches gather rows at random, which from columns would miss the cache at every number."""
    if not isinstance(X, np.ndarray) or X.flags.c_contiguous:
        return X
    copy, height = np.empty(X.shape, X.dtype), _TILE**2 // min(X.shape[1], _TILE)

    def fill(span: tuple[int, int]) -> None:
        for top, left in product(range(*span, height), range(0, X.shape[1], _TILE)):
            tile = slice(top, min(top + height, span[1])), slice(left, left + _TILE)
            copy[tile] = X[tile]

    thread_map(fill, pieces(len(X), X.size))
    return copy


def held_out(n_rows: int, n_held: int, strata: Floats | None, seed: int) -> tuple[Indices, Indices]:
    """Training and validation rows. Each stratum gives about its share, but never its last row."""
    order = np.random.default_rng(seed).permutation(n_rows)
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
        order = order[1:][np.diff(strata[order]) == 0]
    held = np.zeros(n_rows, bool)
    held[order[(2 * np.arange(n_held) + 1) * len(order) // (2 * n_held)]] = True
    return np.flatnonzero(~held), np.flatnonzero(held)


@dataclass(frozen=True)
class Architecture:
    widths: tuple[int, ...]
    activation: int
    output: int
    standardize: bool

    def strata(self, y: Floats) -> Floats | None:
        """Each row's class, if it has just one."""
        return y[:, 0] if self.output >= BERNOULLI and y.shape[1] == 1 else None


class Problem:
    """`y` has a column for each output, or for softmax one of class numbers. A weight of 1 stands for `unit`.

    `n_held` rows, chosen by the seed, are kept for validation, and no scaling is learnt from them.
    """

    #: The mean of `weight` over the training rows.
    emphasis = 1.0

    def __init__(
        self,
        X: Matrix,
        y: Floats,
        weight: Floats,
        unit: float,
        shape: Architecture,
        names: Sequence[str] | None = None,
        n_held: int = 0,
        seed: int = 0,
    ) -> None:
        X, self.inputs = by_rows(_in_row_order(X))
        self.y, self.shape, self.rows, self.held = y, shape, np.arange(len(y)), np.arange(0)
        if n_held:
            self.rows, self.held = held_out(len(y), n_held, shape.strata(y), seed)
            self.held_X = X[self.held]
            require_finite(self.held_X, names)
        self.spreads = [Spread.of(X, self.inputs, self.rows, weight, unit, names)]
        if shape.output < BERNOULLI:
            self.spreads.append(Spread.of(y, Inputs(y), self.rows, weight, unit, None))
        self.total_weight, self.weight = self.spreads[0].weight, weight / weight[self.rows].mean()

    def _scalings(self, spreads: Sequence[Spread]) -> list[Floats]:
        shape = self.shape
        targets = [part.target_scaling(shape.standardize, shape.output == POISSON) for part in spreads[1:]]
        return [spreads[0].input_scaling(shape.standardize), *targets]

    def _model(
        self, weights: Any, spreads: list[Spread], scalings: list[Floats]
    ) -> tuple[Model, dict[str, Any]]:
        shape, (centre, scale) = self.shape, scalings[0]
        links = np.array([np.zeros(shape.widths[-1]), np.ones(shape.widths[-1])])
        self.targets = self.y
        if shape.output < BERNOULLI:
            self.targets = (self.y - scalings[1][0]) / scalings[1][1]
            links = np.array([np.log(scalings[1][1]), links[1]]) if shape.output == POISSON else scalings[1]
        model = Model(
            widths=shape.widths,
            activation=shape.activation,
            output=shape.output,
            weights=weights,
            input_scaling=np.array([centre, 1 / scale]),
            centred=np.flatnonzero(centre),
            output_scaling=links,
        )
        return model, {"spreads": [vars(spread) for spread in spreads], "scalings": scalings}

    def start(self, weights: Any) -> tuple[Model, dict[str, Any]]:
        """A new model, and what it must remember of the rows."""
        blocks = layers(self.shape.widths, weights)
        # No step would ever reach a constant column's weights, and every penalty wants them at 0.
        blocks[0][:-1][self.spreads[0].variance == 0] = 0
        if self.shape.output < BERNOULLI:
            # A constant target has no scale, in which the error of random weights would be small.
            blocks[-1][:, self.spreads[1].variance == 0] = 0
        return self._model(weights, self.spreads, self._scalings(self.spreads))

    def resume(
        self, model: Model, seen: dict[str, Any], dtype: Any, streaming: bool, seed: int
    ) -> tuple[Model, dict[str, Any]]:
        """A copy of a model that has `seen` other rows, ready for these."""
        before = [Spread(**spread) for spread in seen["spreads"]]
        spreads = list(map(Spread.merged, before, self.spreads))
        scalings = list(map(followed, seen["scalings"], self._scalings(spreads), before, spreads))
        # A batch is weighed against its whole stream, or a single row would lose its weight.
        emphasis = (self.total_weight / len(self.rows)) / (spreads[0].weight / spreads[0].n_rows)
        if streaming and not isclose(emphasis, 1):
            self.emphasis, self.weight = emphasis, self.weight * emphasis
            self.total_weight /= emphasis
        weights = copied(model, dtype)["weights"]
        # A column that varies for the first time gets the random weights that `start` denied it.
        first = layers(self.shape.widths, weights)[0]
        woken = np.flatnonzero((before[0].variance == 0) & (spreads[0].variance > 0))
        if len(woken := woken[~first[woken].any(axis=1)]):
            bound, random = (
                first_bound(first, self.shape.activation),
                np.random.default_rng([seed, before[0].n_rows]),
            )
            first[woken] = random.uniform(-bound, bound, (len(woken), first.shape[1]))
        return self._model(weights, spreads, scalings)

    def signature(self) -> tuple[int, ...]:
        """The same for the same rows in any storage, and for others almost never."""
        parts = self.spreads[0].mean, self.spreads[0].variance, self.y, self.weight
        return len(self.held), *(crc32(np.ascontiguousarray(part).data) for part in parts)

    def plain_loss(self) -> float:
        """About the loss of a network that has learnt nothing, and at least 1."""
        if self.shape.output == SOFTMAX:
            return 1 + float(np.log(self.shape.widths[-1]))
        return self.shape.widths[-1] + float(self.weight @ np.square(self.targets).sum(axis=1)) / len(self.y)
