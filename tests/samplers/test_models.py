"""The samplers' models against direct formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

import riata
from benchmarks.search.functions import DEVELOPMENT
from riata.samplers._parzen import Parzen
from riata.samplers.gp import log_improvement
from riata.samplers.process import Process, excesses


def fitted(ordered):
    random = np.random.default_rng(0)
    rows = np.where(ordered, random.random((25, 3)), random.integers(3, size=(25, 3)) / 3)
    return Process(rows, excesses(np.exp(3 * rows[:, 0]) + np.sin(5 * rows[:, 1])), np.array(ordered))


def test_the_posteriors_gradient_is_its_derivative():
    process, at = fitted([True, False, True]), np.array([-1, 0, 0.5, -4, 0.3])
    numerical = optimize.approx_fprime(at, lambda logs: process.objective(logs)[0], 1e-6)
    assert_allclose(process.objective(at)[1], numerical, atol=1e-4)


def test_predictions_are_scikit_learns_before_and_after_a_belief():
    process, points = fitted([True] * 3), np.random.default_rng(1).random((9, 3))
    process.objective(np.log([0.5, 0.3, 2, 1e-3, 1]))
    rows, targets = process.rows, np.log1p(process._excess) - process.mean
    for _ in range(2):
        peer = GaussianProcessRegressor(Matern([0.5, 0.3, 2], nu=2.5), alpha=1e-3, optimizer=None)
        mean, deviation = peer.fit(rows, targets).predict(points, return_std=True)
        assert_allclose(process.predict(points)[0], mean + process.mean, atol=1e-9)
        assert_allclose(process.predict(points)[1], deviation * np.sqrt(process.amplitude), atol=1e-9)
        process.believe(points[0])
        rows, targets = np.vstack([rows, points[0]]), np.append(targets, mean[0])


def test_an_axis_that_does_not_matter_gets_the_longest_length():
    assert fitted([True] * 3).precisions.argmin() == 2


def test_the_improvement_is_its_integral_and_keeps_its_order_far_out():
    for gain in (-9, -1, 0, 0.5, 6):
        exact = integrate.quad(lambda x: x * stats.norm.pdf(x, gain, 2), 0, 40, epsabs=0)[0]  # noqa: B023
        assert log_improvement(np.array(gain), np.array(2.0)) == pytest.approx(np.log(exact))
    assert (np.diff(log_improvement(-np.geomspace(1, 1e5, 99), np.array(1.0))) < 0).all()


def test_the_kernels_merits_are_the_log_ratio_of_the_two_mixtures():
    # A choice of three, a real that exists under its first level, and a real that always does.
    random, n = np.random.default_rng(0), 53
    columns, values = random.random((3, n)), random.random(n)
    columns[0] = (np.floor(3 * columns[0]) + 0.5) / 3
    columns[1, columns[0] > 1 / 3], values[::9] = np.nan, np.nan
    parzen = Parzen(np.array([3.0, 0, 0]), np.uint8([0, 1, 1]), np.intp([-1, 0, -1]), np.intp([0, 0, 0]))
    rows, merits = np.empty((40, 3)), np.empty(40)
    assert parzen.propose(columns, values, n, 0, rows, merits) == merits.argmax()
    assert (np.isnan(rows[:, 1]) == (rows[:, 0] >= 1 / 3)).all()

    weights, (afresh, *widths) = (
        np.array(parzen.good_weight[: parzen.n_good]),
        np.asarray(parzen.kernels)[:, 0],
    )
    same = np.floor(3 * rows[:, :1]) == np.floor(3 * columns[0])
    kernels = afresh + 3 * (1 - afresh) * same
    for axis, width in enumerate(widths, 1):
        kernels *= np.nan_to_num(stats.norm.pdf(rows[:, axis, None], columns[axis], width), nan=1)
    good, bad = np.split(np.argsort(values), [len(weights)])
    ratio = (kernels[:, good] @ weights + 1 - weights.sum()) / (
        (kernels[:, bad].sum(axis=1) + 1) / (len(bad) + 1)
    )
    assert_allclose(merits, np.log(ratio), atol=1e-10)


def test_tpe_descends_in_hundreds_of_dimensions():
    space = {f"x{number}": riata.Space.real(0, 1) for number in range(600)}
    result = riata.minimize(lambda p: sum(p.values()), space, method="tpe", n_trials=150, random_state=0)
    assert result.best_value < min(trial.value for trial in result.trials[:10]) - 5


@pytest.mark.parametrize(
    ("name", "method", "n_trials", "goal"),
    [("branin", "auto", 35, 0.417), ("branched", "auto", 40, 0.05), ("branched", "tpe", 100, 0.05)],
)
def test_the_median_result_reaches_its_goal(name, method, n_trials, goal):
    problem, settings = DEVELOPMENT[name], {"method": method, "n_trials": n_trials}
    runs = [
        riata.minimize(problem.objective, problem.space, random_state=seed, **settings) for seed in range(5)
    ]
    assert np.median([run.best_value for run in runs]) < goal
