"""Preconditioners for the Newton equations: their diagonal, or each output's own block once that pays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas

from riata._core.arrays import Floats
from riata._core.threads import checkpoint, thread_map
from riata.linear._lapack import cholesky

# Rows sampled for a block, for each column: more cost more to form, fewer need more turns.
_ROWS_PER_COLUMN = 3
# Forming a block multiplies this many times faster than a turn, in which reading X costs as much as this many
# outputs. Blocks sample at least as many rows as cost this many turns.
_BLOCK_SPEED, _READING, _LEAST_PRICE = 10, 4, 3
# A block of more columns takes too long to factor. All may hold this many numbers, however small X is.
_WIDEST_BLOCK, _ROOM = 2500, 1 << 25
# Added to a block's diagonal, as a share of its mean: more than single precision loses.
_DAMPING = 1e-5


class Guide:
    """`scores` are the z-scores, if X is dense. `moves` marks the coefficients that are not held at zero."""

    def __init__(self, scores: NDArray[np.float32] | None, moves: NDArray[np.bool_], n_outputs: int) -> None:
        self.scores, self.moves, self.factors = scores, moves, list[NDArray[np.float32]]()
        #: The turns taken since the blocks were formed, and as many as cost the same as forming them.
        self.n_turns, self.price = 0, np.inf
        if scores is not None:
            n, p = scores.shape
            if p <= min(_WIDEST_BLOCK, 2 * n) and n_outputs * p * p <= max(_ROOM, n * p):
                rows_per_turn = _BLOCK_SPEED * n * (n_outputs + _READING) / (n_outputs * p)
                self.n_sampled = min(max(_ROWS_PER_COLUMN * p, _LEAST_PRICE * rows_per_turn), n)
                self.price = _LEAST_PRICE + (self.n_sampled + 2 * p) / rows_per_turn

    @property
    def is_spent(self) -> bool:
        return self.n_turns >= self.price

    def prepare(self, variance: Floats, ridge: Floats) -> None:
        """`variance` is each output's own curvature in each row."""
        self.mass = variance.sum(axis=1)
        if self.is_spent:
            factors = thread_map(lambda own: self._factor(own, ridge), variance)
            self.n_turns, self.factors = 0, [factor for factor in factors if factor is not None]
            self.factored_mass = self.mass
        if len(self.factors) < len(variance):
            self.factors, self.inverse = [], self.moves / (self.mass[:, None] + ridge)

    @np.errstate(all="ignore")
    def _factor(self, variance: Floats, ridge: Floats) -> Any:
        assert self.scores is not None
        checkpoint()
        share, p = variance / variance.sum(), self.scores.shape[1]
        # Systematic sampling, in proportion to each row's curvature.
        chance = np.minimum(self.n_sampled * share, 1)
        rows = np.flatnonzero(np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0))
        root = np.sqrt(share[rows] / chance[rows]).astype(np.float32)
        sampled = np.empty((len(rows), p + 1), np.float32)
        np.multiply(self.scores[rows], root[:, None], out=sampled[:, :-1])
        sampled[:, -1] = root * self.moves[-1]
        block = (sampled.T @ sampled).astype(np.float64)
        diagonal = np.einsum("ii->i", block)
        # A ridge far above the data's curvature would overflow single precision, and only needs to be large.
        diagonal += _DAMPING * (1 + diagonal) + np.minimum(ridge / variance.sum(), 1e30)
        factor = cholesky(block.T)
        return None if factor is None else factor.T.astype(np.float32)

    def __call__(self, remainder: Floats) -> Floats:
        self.n_turns += 1
        if not self.factors:
            return np.asarray(remainder * self.inverse)
        size = np.abs(remainder).max()
        solved = [
            blas.strsv(lower, blas.strsv(lower, vector, lower=1), lower=1, trans=1)
            for lower, vector in zip(self.factors, (remainder / size).astype(np.float32), strict=True)
        ]
        return np.asarray(np.array(solved) * (size / self.factored_mass[:, None]) * self.moves)
