"""Sweeps, and each form of Newton's system, reach the optimum on their own."""

from math import inf

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from riata.svm import hessian, linear
from riata.svm.examples import Examples
from riata.svm.objective import Objective
from tests.support import data
from tests.support.svm import dual_optimum

ROUTES = {
    "sweeps": None,
    "small": {},
    "by columns": {"_LARGEST_COPY": 25},
    "by rows": {"_FEW_COLUMNS": 0},
    "summed": {"_LARGEST_COPY": 0},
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


@pytest.mark.parametrize("container", [np.asarray, np.float32, sparse.csr_array, sparse.csc_array])
def test_examples_act_as_the_centred_matrix(container):
    X, _ = data.regression(30, 21, density=0.5)
    weight, w, scale = np.linspace(0.1, 1, 30), np.cos(np.arange(21.0)), np.sin(np.arange(30.0))
    examples, centred = Examples(container(X), weight, True), X - np.average(X, 0, weight)
    assert_allclose(examples.scores(w), centred @ w, atol=1e-12)
    assert_allclose(examples.combine(scale), scale @ centred, atol=1e-12)
    assert_allclose(examples.square, np.sum(centred**2, axis=1))
    assert_allclose(examples.deviation**2, np.average(centred**2, 0, weight))
