"""Going on from a fit, by `warm_start` and by `partial_fit`."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from riata import MLPClassifier, MLPRegressor
from tests.support import data

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

BASE = {"hidden_layer_sizes": (12, 6), "batch_size": 16, "learning_rate_init": 0.01, "random_state": 0}
SETTINGS = [
    {"dropout": 0.2, "l1": 1e-3},
    {"solver": "sgd", "learning_rate": "invscaling", "power_t": 0.1},
    {"solver": "sgd", "learning_rate": "adaptive", "tol": 0.1, "n_iter_no_change": 3},
]


@pytest.mark.parametrize("settings", [*SETTINGS, {"early_stopping": True, "n_iter_no_change": 30}], ids=str)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_warm_start_from_a_pickle_equals_an_unbroken_fit(settings, container):
    X, y = data.classification(150, 20, n_classes=3, density=0.15)
    whole = MLPClassifier(max_iter=20, **BASE, **settings).fit(container(X), y)
    model = MLPClassifier(warm_start=True, **BASE, **settings)
    for epochs in (1, 12, 7):
        model = pickle.loads(pickle.dumps(model.set_params(max_iter=epochs).fit(container(X), y)))
    assert_array_equal(model.predict_proba(X), whole.predict_proba(X))
    assert (model.loss_curve_, model.t_, model.n_iter_) == (whole.loss_curve_, whole.t_, 7)


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("first", ["fit", "partial_fit"])
def test_calls_of_partial_fit_equal_as_many_epochs(settings, first):
    X, y = data.regression()
    model = getattr(MLPRegressor(max_iter=1, **BASE, **settings), first)(X, y)
    for _ in range(14):
        model.partial_fit(X, y)
    assert_array_equal(model.predict(X), MLPRegressor(max_iter=15, **BASE, **settings).fit(X, y).predict(X))


@pytest.mark.parametrize("early_stopping", [False, True])
@pytest.mark.parametrize("change", ["rows", "penalty", "solver"])
def test_a_warm_start_on_another_problem_is_not_stopped_by_the_old_records(change, early_stopping):
    X, y = data.regression(200, noise=0.01)
    model = MLPRegressor(warm_start=True, early_stopping=early_stopping, **BASE).fit(X, y)
    assert model.n_iter_ < 200
    model.set_params(**{"rows": {}, "penalty": {"alpha": 1}, "solver": {"solver": "sgd"}}[change])
    assert model.fit(X, y + (change == "rows") * np.cos(np.arange(200))).n_iter_ > 10


def test_a_stream_of_single_rows_finds_its_own_scale():
    X, y = data.regression(1500, noise=0.1)
    X, y = X * np.geomspace(1e-6, 1e6, 6) + 1e3, 1e7 * y + 1e9
    model = MLPRegressor(random_state=0)
    for row in range(1000):
        model.partial_fit(X[[row]], y[[row]])
    assert model.score(X[1000:], y[1000:]) > 0.97


def test_a_column_has_no_effect_until_a_stream_shows_it_to_vary():
    X, y = data.regression()
    X[:, 0], moved = data.UNIX_TIME, X + data.UNIX_TIME * np.eye(6)[0] + 86_400 * np.eye(6)[0]
    model = MLPRegressor(random_state=0).partial_fit(X, y).partial_fit(X, y)
    assert_array_equal(model.predict(moved), model.predict(X))
    model.partial_fit(moved, y)
    assert (model.coefs_[0][0] * 43_200).std() > 0.1


def test_a_stream_of_single_rows_keeps_their_weights():
    model = MLPClassifier((), solver="sgd", learning_rate_init=0.005, random_state=0)
    for label in [0, 1] * 400:
        model.partial_fit([[0.0]], [label], [1 + 3 * label], classes=[0, 1])
    assert model.predict_proba([[0.0]])[0, 1] == pytest.approx(0.8, abs=0.02)


def test_a_stream_of_classes_needs_them_listed_and_then_holds_to_them():
    X, y = data.classification(n_classes=3)
    labels, model = np.array(["a", "b", "c"])[y], MLPClassifier(random_state=0)
    with pytest.raises(ValueError, match="classes must list two labels"):
        model.partial_fit(X, labels)
    model.partial_fit(X[y == 1], labels[y == 1], classes=["c", "a", "b"]).partial_fit(X, labels)
    assert model.classes_.tolist() == ["a", "b", "c"]
    with pytest.raises(ValueError, match=r"y holds \['d'\]"):
        model.partial_fit(X[:1], ["d"])
    with pytest.raises(ValueError, match=r"classes must be \['a', 'b', 'c'\]"):
        model.partial_fit(X, labels, classes=["a", "b"])
    model.partial_fit(X, labels, classes=set("abc"))
    for classes in (3, "abc", ["a", None]):
        with pytest.raises(ValueError, match="classes must list the labels"):
            model.partial_fit(X, labels, classes=classes)
    with pytest.raises(ValueError, match="with warm_start"):
        model.set_params(warm_start=True).fit(X[y > 0], labels[y > 0])
    with pytest.raises(ValueError, match="one column"):
        model.partial_fit(X, np.eye(3)[y])


@pytest.mark.parametrize(
    ("name", "value"),
    [("hidden_layer_sizes", 5), ("activation", "tanh"), ("loss", "poisson"), ("standardize", False)],
)
def test_a_network_cannot_go_on_in_another_shape(name, value):
    X, y = data.regression()
    model = MLPRegressor(max_iter=2, warm_start=True).fit(X, y**2)
    before = model.predict(X)
    with pytest.raises(ValueError, match=f"{name}=.* differs"):
        model.set_params(**{name: value}).fit(X, y**2)
    assert_array_equal(model.predict(X), before)


def test_lbfgs_polishes_a_fit_by_adam_and_has_no_partial_fit():
    X, y = data.regression()
    model = MLPRegressor(max_iter=30, warm_start=True, random_state=0).fit(X, y)
    rough = model.loss_
    assert model.set_params(solver="lbfgs", max_iter=1).fit(X, y).loss_ < rough
    assert not hasattr(model, "partial_fit")
    assert model.set_params(solver="adam").fit(X, y).loss_ < rough
