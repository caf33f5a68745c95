"""Fit Pegasos's machines on all the rows, each class against the rest."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from riata._core.arrays import Floats
from riata._core.threads import thread_map
from riata.estimators.svm.kernels import (
    learn_kernel,
    make_kernel,
    monomial_attributes,
    needed_features,
    support_attributes,
    training_points,
)
from riata.estimators.svm.labelled import Labelled, linear_attributes, machine_attributes, machines, signs
from riata.estimators.svm.streams import Stream
from riata.svm.examples import Examples
from riata.svm.objective import Answer, Objective
from riata.svm.pegasos import Pegasos, Settings
from riata.svm.polynomial import PolynomialFeatures
from riata.svm.spaces import KernelSpace, LinearSpace

# What the exact solver aims at when it must stand in for steps that were given no `tol`.
_EXACT_TOL = 1e-3


def history_attributes(history: Floats, finished_exactly: bool) -> dict[str, Any]:
    """`history` has a row for each machine."""
    return {"objective_": history[0] if len(history) == 1 else history, "finished_exactly_": finished_exactly}


def _step(
    data: Labelled, space: LinearSpace | KernelSpace, settings: Settings, seeds: Sequence[int], cost: float
) -> tuple[list[Answer], dict[str, Any]]:
    weight = data.rows.weight / data.rows.weight.mean()

    def solve(task: tuple[int, int]) -> tuple[Answer, list[float], bool]:
        machine = Pegasos(space, signs(data.rows.y, task[0]), weight, settings, task[1])
        return machine.solve(), machine.history, machine.handed_over

    tasks = zip(machines(len(data.classes)), seeds, strict=True)
    answers, histories, handed_over = zip(*thread_map(solve, tasks, cost), strict=True)
    epochs = max(map(len, histories))
    history = np.array([values + values[-1:] * (epochs - len(values)) for values in histories])
    return list(answers), history_attributes(history, any(handed_over))


def fit_linear(data: Labelled, settings: Settings, seeds: Sequence[int]) -> dict[str, Any]:
    examples = Examples(data.rows.X, data.rows.weight, settings.fit_intercept, data.features.names)
    cost = 30 * examples.n * examples.rows.row_cost
    answers, fitted = _step(data, LinearSpace(examples), settings, seeds, cost)
    stream = Stream.after(data.rows, examples, answers, np.atleast_2d(fitted["objective_"]))
    fitted |= linear_attributes(answers, examples.origin)
    return fitted | {"_deviation": examples.deviation, "_stream": stream.plain()}


def _solve_features(
    data: Labelled, features: PolynomialFeatures, C: float, settings: Settings
) -> tuple[Floats, dict[str, Any]]:
    """Steps on such a kernel would follow its rounding, so none are taken. Gives `dual_coef_` first."""
    rows, tol = data.rows, _EXACT_TOL if settings.tol is None else settings.tol
    sides = [signs(rows.y, positive) for positive in machines(len(data.classes))]
    answers = thread_map(lambda sign: features.solve(None, Objective(sign, rows.weight, C), tol, None), sides)
    fitted: dict[str, Any] = machine_attributes(answers) | {"n_iter_": 1}
    fitted |= history_attributes(np.array([[answer.objective] for answer in answers]) * settings.alpha, True)
    fitted |= monomial_attributes(features, np.array([answer.w for answer in answers]), fitted["intercept_"])
    return np.array(sides) * [answer.dual for answer in answers], fitted


def fit_kernel(
    data: Labelled, settings: Settings, seeds: Sequence[int], options: Mapping[str, Any]
) -> dict[str, Any]:
    stored, C = learn_kernel(data, options), 1 / (settings.alpha * data.rows.weight.sum())
    if (features := needed_features(stored, data, C)) is not None:
        coef, fitted = _solve_features(data, features, C, settings)
    else:
        kernel = make_kernel(stored)
        space = KernelSpace(kernel, training_points(kernel, data))
        cost = 0 if stored["name"] == "callable" else 30 * space.size**2
        answers, fitted = _step(data, space, settings, seeds, cost)
        coef, fitted = np.array([answer.w for answer in answers]), fitted | machine_attributes(answers)
    support = np.flatnonzero(coef.any(axis=0))
    return (
        support_attributes(stored, data, support) | fitted | {"dual_coef_": coef[:, support], "_stream": None}
    )
