"""The kernels against finite differences and plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special

from riata.neural._forward import predict
from riata.neural._inputs import Inputs
from riata.neural._trainer import Trainer
from riata.neural.model import ACTIVATIONS, LINKS, OUTPUTS, copied, first_weights, in_data_units, layers
from riata.neural.problem import Architecture, Problem, held_out

FUNCTIONS = {"identity": lambda z: z, "relu": lambda z: z.clip(0), "tanh": np.tanh, "logistic": special.expit}


def case(activation, output, widths=(5, 7, 6, 3), n=30, container=np.asarray):
    random = np.random.RandomState(0)
    X = random.normal(1, 2, (n, widths[0])) * (random.rand(n, widths[0]) < np.linspace(1, 0.1, widths[0]))
    y = random.randint(
        2 if output == "logistic" else widths[-1], size=(n, 1 if output == "softmax" else widths[-1])
    )
    shape = Architecture(widths, ACTIVATIONS.index(activation), OUTPUTS.index(output), True)
    problem = Problem(container(X), y * 1.0, random.uniform(0.1, 1, n), 1.0, shape)
    return X, problem, problem.start(first_weights(widths, shape.activation, random, np.float64))[0]


def loss_and_gradient(problem, model, **dropout):
    gradient = np.zeros_like(model["weights"])
    trainer = Trainer(model, problem.inputs, problem.targets, problem.weight)
    return trainer.loss(problem.rows, gradient, **dropout), gradient


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("keep", [1, 0.7])
def test_the_gradient_equals_finite_differences(activation, output, keep):
    _, problem, model = case(activation, output)
    gradient, weights = loss_and_gradient(problem, model, keep=keep)[1], model["weights"]
    numerical = np.zeros_like(gradient)
    for place in np.flatnonzero(weights):
        for step in (1e-6, -1e-6):
            moved = copied(model, np.float64)
            moved["weights"][place] += step
            numerical[place] += loss_and_gradient(problem, moved, keep=keep)[0] / (2 * step)
    assert np.abs(gradient).max() > 0.1
    assert_allclose(gradient, numerical, atol=1e-6)


@given(
    st.sampled_from(ACTIVATIONS),
    st.sampled_from(OUTPUTS),
    st.lists(st.sampled_from([1, 2, 4, 5, 16, 17, 47, 64, 128, 150]), min_size=2, max_size=4),
    st.sampled_from([2, 3, 7, 100, 515, 1030]),
)
def test_layers_of_any_size_agree_with_numpy_in_both_precisions_and_storages(activation, output, widths, n):
    widths[-1] += output == "softmax" and widths[-1] == 1
    X, problem, model = case(activation, output, tuple(widths), n)
    compressed = case(activation, output, tuple(widths), n, sparse.csr_array)[1]
    links = None
    for coef, intercept in zip(*in_data_units(model), strict=True):
        links = (X if links is None else FUNCTIONS[activation](links)) @ coef + intercept
    loss, gradient = loss_and_gradient(problem, model)
    for dtype, tolerance in ((np.float64, 1e-11), (np.float32, 1e-4)):
        rounded = copied(model, dtype)
        assert_allclose(predict(rounded, problem.inputs, LINKS)[0], links, rtol=tolerance, atol=tolerance)
        found = loss_and_gradient(problem, rounded)
        assert_allclose(found[0], loss, rtol=tolerance)
        assert np.linalg.norm(found[1] - gradient) <= 30 * tolerance * np.linalg.norm(gradient)
        difference = loss_and_gradient(compressed, rounded)[1] - gradient
        assert np.linalg.norm(difference) <= 30 * tolerance * np.linalg.norm(gradient)
        assert_allclose(
            predict(rounded, problem.inputs, LINKS, True)[0], links, rtol=tolerance, atol=tolerance
        )


def test_dropout_keeps_the_mean_and_silences_units_independently():
    # With X = 0, eight hidden units of 1, and outputs that add them, the loss shows how many were kept.
    shape, n = Architecture((1, 8, 1), 0, 0, False), 20_000
    problem = Problem(np.zeros((n, 1)), np.zeros((n, 1)), np.ones(n), 1.0, shape)
    model = problem.start(0 * first_weights(shape.widths, 0, np.random.RandomState(0), np.float64))[0]
    hidden, last = layers(shape.widths, model["weights"])
    hidden[-1], last[:-1] = 1, 1
    loss, gradient = loss_and_gradient(problem, model, keep=0.75)
    mean = layers(shape.widths, gradient)[1][-1, 0] / n
    assert_allclose([mean, 2 * loss / n - mean**2], [8, 8 * 0.25 / 0.75], rtol=0.03)


@pytest.mark.parametrize("activation", ["tanh", "logistic"])
def test_the_float32_activations_are_exact_to_rounding(activation):
    x = np.r_[-np.geomspace(1e-9, 15, 500), np.geomspace(1e-9, 1e6, 500)].astype(np.float32)[:, None]
    shape = Architecture((1, 1, 1), ACTIVATIONS.index(activation), 0, False)
    problem = Problem(np.zeros((2, 1)), np.zeros((2, 1)), np.ones(2), 1.0, shape)
    model = problem.start(first_weights(shape.widths, 0, np.random.RandomState(0), np.float32))[0]
    for layer in layers(shape.widths, model["weights"]):
        layer[:, 0] = 1, 0
    found = predict(model, Inputs(x), LINKS)[0]
    assert_allclose(found, FUNCTIONS[activation](x.astype(float)), rtol=5e-7)
    assert np.abs(found).max() == 1


def test_each_class_gives_its_share_of_the_validation_rows():
    strata = np.repeat([0.0, 1, 2], [900, 80, 20])
    rows, held = held_out(1000, 100, strata, 0)
    assert_array_equal(np.bincount(strata[held].astype(int)), [90, 8, 2])
    assert_array_equal(np.sort(np.r_[rows, held]), np.arange(1000))
