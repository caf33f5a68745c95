"""Judge each member on the rows that it left out (Breiman, 2001)."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import r2_score

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.compressed import canonical_rows
from riata._core.threads import checkpoint, thread_map
from riata.estimators.trees.labels import by_set
from riata.estimators.trees.sample import Sample, as_given

# Members judged at once: more keep more threads busy, and hold more of their answers in memory.
_BATCH = 16


@dataclass(frozen=True)
class OutOfBag:
    """Each function takes a member's number. `used` gives the columns that its answers may depend on."""

    sample: Sample
    seeds: list[int]
    left_out: Callable[[int], Indices]
    answers: Callable[[int, Matrix], Floats]
    used: Callable[[int], Indices]

    def _judged(self, member: int) -> tuple[Indices, Floats]:
        rows = self.left_out(member)
        return rows, self.answers(member, self.sample.X[rows]) if len(rows) else np.empty(
            (0, self.sample.width)
        )

    def predictions(self) -> tuple[Floats, Floats]:
        """Each row's mean answer, or NaN if none left it out; and the error by the number of members."""
        sample, n, n_members = self.sample, len(self.sample.y), len(self.seeds)
        sums, counts, losses, judged = np.zeros((n, sample.width)), np.zeros((n, 1)), np.zeros(n), np.zeros(n)
        weight, errors = sample.weight / sample.weight.max(), []
        for first in range(0, n_members, _BATCH):
            for rows, answers in thread_map(self._judged, range(first, min(first + _BATCH, n_members))):
                sums[rows] = so_far = sums[rows] + answers
                counts[rows] += 1
                losses[rows], judged[rows] = sample.losses(so_far / counts[rows], rows), weight[rows]
                errors.append(losses @ judged / judged.sum() if judged.any() else np.nan)
        return sums / np.where(counts > 0, counts, np.nan), np.array(errors)

    def attributes(self, scorer: Any) -> dict[str, Any]:
        sample, (outputs, errors) = self.sample, self.predictions()
        known, classifies = ~np.isnan(outputs[:, 0]), bool(sample.n_classes or sample.label_sets)
        truth, guess = sample.answers()[known], sample.guesses(outputs[known])
        if known.sum() < 2:
            message = (
                "Fewer than two rows were left out, so oob_score_ is NaN; add members or lower max_samples."
            )
            warnings.warn(message, UserWarning, stacklevel=4)
            score = np.nan
        elif callable(scorer):
            score = scorer(truth, guess)
        elif classifies:
            score = 1 - errors[-1]
        else:
            score = r2_score(truth, guess, sample_weight=sample.weight[known])
        given = np.full((sample.features.matrix.shape[0], sample.width), np.nan)
        given[slice(None) if sample.kept is None else sample.kept] = outputs
        if sample.label_sets:
            parts = by_set(given, sample.label_sets)
            most = max(part.shape[1] for part in parts)
            given = np.dstack([np.pad(part, [(0, 0), (0, most - part.shape[1])]) for part in parts])
        result = {"oob_decision_function_": given} if classifies else {"oob_prediction_": as_given(given)}
        return result | {"oob_score_": float(score), "oob_errors_": errors}

    def _rises(self, member: int) -> Floats:
        """How much shuffling each column raises one member's error."""
        sample, rows = self.sample, self.left_out(member)
        if not len(rows):
            return np.full(sample.X.shape[1], np.nan)
        X: Any = sample.X[rows]
        X = np.asfortranarray(X) if isinstance(X, np.ndarray) else sparse.csc_array(X)
        share, rises = sample.weight[rows] / sample.weight[rows].sum(), np.zeros(X.shape[1])
        random = np.random.default_rng([self.seeds[member], 2])

        def error() -> float:
            checkpoint()
            return float(share @ sample.losses(self.answers(member, canonical_rows(X)), rows))

        base = error()
        for column in self.used(member):
            moved_to = random.permutation(len(rows))
            if isinstance(X, np.ndarray):
                entries = X[:, column]
                before = entries.copy()
                entries[moved_to] = before
            else:
                entries = X.indices[X.indptr[column] : X.indptr[column + 1]]
                before = entries.copy()
                entries[:], X.has_sorted_indices = moved_to[before], False
            rises[column] = error() - base
            entries[:] = before
        return rises

    def importances(self) -> Floats:
        rises = np.array(thread_map(self._rises, range(len(self.seeds))))
        judged = ~np.isnan(rises[:, 0])
        return np.asarray(rises[judged].mean(axis=0) if judged.any() else rises[0])
