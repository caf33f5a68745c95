"""Sweeps, and each form of Newton's system, reach the optimum on their own."""

from math import inf

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from riata.svm import hessian, linear, updated
from riata.svm.examples import Examples
from riata.svm.objective import Objective
from tests.support import data
from tests.support.svm import dual_optimum

ROUTES = {
    "sweeps": None,
    "small": {},
    "by columns": {"LARGEST_COPY": 25},
    "by rows": {"_FEW_COLUMNS": 0, "_ROWS_TO_KEEP": inf},
    "summed": {"LARGEST_COPY": 0},
    "corrected": {"_FEW_COLUMNS": 0, "_ROWS_TO_KEEP": 0},
    "iterative": {"_LARGEST_DENSE": 0, "_LARGEST_SPARSE": 0},
}


@pytest.mark.parametrize("name", ROUTES)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("squared", "intercept"), [(False, True), (True, True), (False, False)])
def test_each_route_reaches_the_optimum_of_a_general_solver(name, container, squared, intercept, monkeypatch):
    X, y = data.classification(40, 25, density=0.2)
    weight = np.linspace(0.2, 1, 40)
    solver = linear.LinearSolver(Examples(container(X), weight, intercept), 1e-8, 1000)
    solver.tiny = False
    if ROUTES[name] is None:
        monkeypatch.setattr(linear, "sweep_budget", lambda *_: inf)
    else:
        solver.sweeps_crawl = True
        for constant, value in ROUTES[name].items():
            monkeypatch.setattr(hessian, constant, value)
    answer = solver.solve(Objective(2.0 * y - 1, weight, 2.0, squared, intercept))
    assert solver.sweeps_crawl == (name != "sweeps")
    assert answer.gap <= 1e-8
    optimum = dual_optimum(X @ X.T, y, 2 * weight, squared=squared, intercept=intercept)
    assert answer.objective == pytest.approx(optimum, rel=1e-6)


@pytest.mark.parametrize("mild", [False, True])
@pytest.mark.parametrize("largest_copy", [0, inf])
def test_a_kept_system_solves_as_a_new_one_while_rows_and_slopes_change(mild, largest_copy, monkeypatch):
    monkeypatch.setattr(updated, "LARGEST_COPY", largest_copy)
    random, X = np.random.default_rng(0), data.regression(60, 20)[0] + 100
    slope, curved, right = random.uniform(0.5, 2, 60), random.random(60) < 0.5, random.normal(size=20)
    examples = Examples(X, slope, True)
    system = updated.UpdatedSystem(examples)
    for step in range(30):
        slope, curved = slope * (1 if step % 10 else 5), curved ^ (random.random(60) < 0.03)
        mean = np.average(X, 0, slope * curved)
        matrix = np.eye(20) + ((X - mean).T * slope * curved) @ (X - mean)
        found = system.solve(slope, curved, mean - examples.centre, right, mild)
        assert_allclose(matrix @ found, right, atol=1e-8)


@pytest.mark.parametrize("container", [np.asarray, np.float32, sparse.csr_array, sparse.csc_array])
def test_examples_act_as_the_centred_matrix(container):
    X, _ = data.regression(30, 21, density=0.5)
    weight, w, scale = np.linspace(0.1, 1, 30), np.cos(np.arange(21.0)), np.sin(np.arange(30.0))
    examples, centred = Examples(container(X), weight, True), X - np.average(X, 0, weight)
    assert_allclose(examples.scores(w), centred @ w, atol=1e-12)
    assert_allclose(examples.combine(scale), scale @ centred, atol=1e-12)
    assert_allclose(examples.square, np.sum(centred**2, axis=1))
    assert_allclose(examples.deviation**2, np.average(centred**2, 0, weight))
