"""Fit `SVC`'s machines, one for each pair of classes."""

from collections.abc import Mapping
from math import inf
from typing import Any

import numpy as np

from riata._core.threads import thread_map
from riata.estimators import parameters
from riata.estimators.svm.kernels import (
    learn_kernel,
    make_kernel,
    monomial_attributes,
    needed_features,
    support_attributes,
    training_points,
)
from riata.estimators.svm.labelled import Labelled, margins, separating, signs
from riata.estimators.svm.pairs import Pairs
from riata.svm._grams import solve_every_pair
from riata.svm.decomposition import KernelSolver, is_blurred
from riata.svm.examples import Examples
from riata.svm.linear import LinearSolver
from riata.svm.objective import HARMLESS_GAP, ROUNDING_GAP, Answer, Objective

_LINEAR_ROUNDS = 1000
# A pair with fewer rows spends its time in Python, where threads only queue.
_THREADED_ROWS = 200
# Such pairs share one kernel matrix. One that needs more steps than this is fitted again, with every remedy.
_SHARED_STEPS = 10_000


class PairMachines:
    """`options` are the parameters of `SVC`."""

    def __init__(self, data: Labelled, options: Mapping[str, Any], tol: float) -> None:
        self.data, self.tol, self.pairs = data, tol, Pairs(data.rows.y, len(data.classes))
        self.stored = learn_kernel(data, options)
        self.C = parameters.number("C", options["C"], ends="(]") * data.rows.unit
        if inf == self.C and self.stored["name"] == "sigmoid":
            raise ValueError(
                "C=inf needs a positive semidefinite kernel, and the sigmoid is not; use a finite C"
            )
        limit = options["max_iter"]
        self.max_iter = None if limit == -1 else parameters.count("max_iter", limit)
        self.n_bytes = parameters.number("cache_size", options["cache_size"], ends="()") * 2**20
        self.shrinking = parameters.flag("shrinking", options["shrinking"])
        self.kernel, self.features = make_kernel(self.stored), needed_features(self.stored, data, self.C)
        linear = self.stored["name"] == "linear"
        self.points = None if linear or self.features else training_points(self.kernel, data)
        self.X = data.rows.X.tocsr() if linear and not isinstance(data.rows.X, np.ndarray) else data.rows.X

    def _solve(self, pair: tuple[int, int]) -> Answer:
        rows, chosen = self.data.rows, self.pairs.rows(*pair)

        def part(whole: Any) -> Any:
            return whole if chosen is None else whole[chosen]

        objective = Objective(signs(part(rows.y), pair[0]), part(rows.weight), self.C)
        with separating(self.data.classes, *pair):
            if self.points is not None:
                solver = KernelSolver(self.kernel, part(self.points), objective, self.n_bytes)
                return solver.solve(self.tol, self.max_iter, self.shrinking)
            if self.features is not None:
                return self.features.solve(chosen, objective, self.tol, self.max_iter)
            examples = Examples(part(self.X), objective.weight, True)
            answer = LinearSolver(examples, self.tol, self.max_iter or _LINEAR_ROUNDS).solve(objective)
        answer.intercept -= float(answer.w @ examples.origin)
        return answer

    def _solve_small(self) -> list[Answer] | None:
        """All pairs from one kernel matrix, if that suits them."""
        points, members, weight = self.points, self.pairs.members, self.data.rows.weight
        if points is None or not members or 8 * len(points) ** 2 > self.n_bytes or inf == self.C:
            return None
        counts, order = np.bincount(self.data.rows.y), np.concatenate(members)
        if counts.max() > _THREADED_ROWS or is_blurred(self.kernel, points, self.C * weight.max()):
            return None
        points, steps = points[order], min(self.max_iter or _SHARED_STEPS, _SHARED_STEPS)
        matrix, tol = self.kernel.block(points, points), max(self.tol, ROUNDING_GAP)
        answers = solve_every_pair(matrix, counts, weight[order], self.C, tol, steps)
        return [
            answer if answer.gap <= max(tol, HARMLESS_GAP) else self._solve(pair)
            for pair, answer in zip(self.pairs.all, answers, strict=True)
        ]

    def _solve_all(self) -> list[Answer]:
        pairs, size = self.pairs.all, 2 * len(self.data.rows.y) / len(self.data.classes)
        small = size < _THREADED_ROWS
        cost = 0 if small or self.stored["name"] == "callable" else len(pairs) * size**2 * 10
        return (small and self._solve_small()) or thread_map(self._solve, pairs, cost)

    def fit(self) -> dict[str, Any]:
        """The fitted attributes."""
        data, answers = self.data, self._solve_all()
        support, dual_coef = self.pairs.packed([answer.dual for answer in answers])
        # With two classes, scores are for the second.
        turn, gap = -1 if len(data.classes) == 2 else 1, max(answer.gap for answer in answers)
        fitted: dict[str, Any] = support_attributes(self.stored, data, support) | {
            "dual_coef_": turn * dual_coef,
            "intercept_": turn * np.array([answer.intercept for answer in answers]),
            "n_support_": np.bincount(data.rows.y[support], minlength=len(data.classes)).astype(np.int32),
            "n_iter_": np.array([answer.n_iter for answer in answers]),
            "margin_": margins([answer.square for answer in answers]),
            "dual_gap_": gap,
            "class_weight_": data.class_weight,
            "fit_status_": int(gap > self.tol),
            "shape_fit_": data.features.matrix.shape,
        }
        if self.points is not None:
            return fitted
        coef = turn * np.array([answer.w for answer in answers])
        if self.features is None:
            return fitted | {"coef_": coef}
        return fitted | monomial_attributes(self.features, coef, fitted["intercept_"])
