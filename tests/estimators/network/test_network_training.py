"""What the networks learn: against scikit-learn, the linear models and the NumPy baseline."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import neural_network
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning

import riata
from benchmarks.baselines import network
from riata import MLPClassifier, MLPRegressor
from riata.neural.problem import held_out
from tests.support import data

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

# Full batches, for long enough to reach the optimum of a convex problem.
LINEAR = {"hidden_layer_sizes": (), "tol": 0, "n_iter_no_change": np.inf, "max_iter": 1500, "random_state": 0}
SOLVERS = [
    {"solver": "adam", "learning_rate_init": 0.01, "epsilon": 1e-2},
    {"solver": "sgd", "learning_rate_init": 0.05},
    {"solver": "sgd", "learning_rate_init": 0.05, "nesterovs_momentum": False},
    {"solver": "lbfgs"},
]


def centred_task(target):
    X, y = data.regression(130)
    X, y = X - X.mean(axis=0), y - y.mean()
    return X, {
        "one target": y,
        "two targets": np.c_[y, X[:, 4]],
        "counts": np.rint(np.exp(y / 3)),
        "two classes": np.where(y > 0, "yes", "no"),
        "five classes": np.digitize(y, [-2, -1, 0, 2]),
        "labels": (X[:, :3] > 0).astype(int),
    }[target]


@pytest.mark.parametrize(
    "target", ["one target", "two targets", "counts", "two classes", "five classes", "labels"]
)
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"activation": "tanh", "beta_1": 0.5, "beta_2": 0.9, "epsilon": 1e-3},
        {"activation": "logistic", "solver": "sgd", "learning_rate": "invscaling", "power_t": 0.1},
        {"activation": "identity", "solver": "sgd", "nesterovs_momentum": False, "momentum": 0.5},
        {"solver": "sgd", "learning_rate": "adaptive", "tol": 10, "n_iter_no_change": 2, "max_iter": 30},
    ],
)
def test_unshuffled_steps_on_centred_data_are_those_of_scikit_learn(target, settings):
    X, y = centred_task(target)
    name = "MLPRegressor" if y.dtype == float else "MLPClassifier"
    options = {
        "hidden_layer_sizes": (20, 9),
        "alpha": 0.3,
        "batch_size": 50,
        "max_iter": 12,
        "shuffle": False,
    }
    options |= {"random_state": 3, "learning_rate_init": 0.005, **settings}
    options |= {"loss": "poisson"} if target == "counts" else {}
    ours = getattr(riata, name)(standardize=False, **options).fit(X, y)
    theirs = getattr(neural_network, name)(**options).fit(X, y)
    for mine, other in zip(ours.coefs_ + ours.intercepts_, theirs.coefs_ + theirs.intercepts_, strict=True):
        assert_allclose(mine, other, atol=1e-4)
    for attribute in ("n_iter_", "t_", "n_layers_", "n_outputs_", "out_activation_"):
        assert getattr(ours, attribute) == getattr(theirs, attribute)
    if name == "MLPClassifier":
        assert_array_equal(ours.predict(X), theirs.predict(X))
        assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-4)
    else:
        assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-3)
    if target != "two targets":
        assert_allclose(ours.loss_curve_, theirs.loss_curve_, rtol=0.02)


def test_the_numpy_baseline_takes_the_same_steps():
    X, y = centred_task("five classes")
    options = {"hidden_layer_sizes": (12, 8), "max_iter": 20, "batch_size": 32, "shuffle": False}
    model = MLPClassifier(standardize=False, random_state=0, **options).fit(X, y)
    assert_allclose(model.predict_proba(X), network.outputs(X, network.train(X, y, **options))[-1], atol=1e-5)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("standardize", [False, True])
def test_no_hidden_layer_reaches_the_weighted_ridge(solver, standardize):
    X, y = data.regression(correlation=0.3)
    weight = data.counted_rows(len(y))[0]
    model = MLPRegressor(alpha=20, standardize=standardize, **LINEAR, **solver).fit(X, y, weight)
    ridge = riata.Ridge(20, standardize=standardize).fit(X, y, weight)
    assert_allclose(model.coefs_[0][:, 0], ridge.coef_, atol=1e-4)
    assert_allclose(model.intercepts_[0], ridge.intercept_, atol=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("standardize", [False, True])
def test_no_hidden_layer_reaches_the_lasso_and_its_zeros(solver, standardize):
    X, y = data.regression(correlation=0.3)
    l1 = 0.2 / y.std() if standardize else 0.2
    model = MLPRegressor(alpha=0, l1=l1, standardize=standardize, **LINEAR, **solver).fit(X, y)
    lasso = riata.Lasso(0.2, standardize=standardize, tol=1e-12).fit(X, y)
    assert_allclose(model.coefs_[0][:, 0], lasso.coef_, atol=1e-4)
    assert_array_equal(model.coefs_[0][:, 0] == 0, [False] * 3 + [True] * 3)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_no_hidden_layer_reaches_the_logistic_regression(solver, n_classes):
    X, y = data.classification(n_classes=n_classes)
    model = MLPClassifier(alpha=5, **LINEAR, **solver).fit(X, y)
    logistic = riata.LogisticRegression(C=1 / 5, standardize=True, tol=1e-12).fit(X, y)
    assert_allclose(model.predict_proba(X), logistic.predict_proba(X), atol=1e-4)


def test_no_hidden_layer_reaches_the_poisson_regression():
    X, y = centred_task("counts")
    model = MLPRegressor("poisson", alpha=0, solver="lbfgs", **LINEAR).fit(X, y)
    poisson = riata.ElasticNet(0, family="poisson", tol=1e-12).fit(X, y)
    assert_allclose(model.predict(X), poisson.predict(X), rtol=1e-5)


@pytest.mark.parametrize("penalty", [{"alpha": 1.0}, {"alpha": 0, "l1": 0.003}])
def test_columns_that_most_batches_lack_still_pay_their_whole_penalty(penalty):
    X, y = data.regression(1000, 5, density=0.03, noise=0.05)
    options = LINEAR | {"batch_size": 10, "max_iter": 400, "solver": "sgd", "learning_rate_init": 0.001}
    model = MLPRegressor(standardize=False, **options, **penalty).fit(sparse.csr_array(X), y)
    linear = (riata.Lasso(0.003) if "l1" in penalty else riata.Ridge(1000 / 10)).fit(X, y)
    assert_allclose(model.coefs_[0][:, 0], linear.coef_, atol=0.03)


def test_small_batches_count_weights_as_repeated_rows():
    X, y = data.regression(400, noise=2)
    weight = np.where(y > 1, 9, 1)
    options = LINEAR | {"batch_size": 2, "max_iter": 30, "alpha": 0.5, "learning_rate_init": 3e-4}
    weighted = MLPRegressor(**options).fit(X, y, weight)
    repeated = MLPRegressor(**options).fit(X.repeat(weight, axis=0), y.repeat(weight))
    weighted.set_params(warm_start=True, max_iter=120).fit(X, y, weight)
    assert np.abs(weighted.predict(X) - repeated.predict(X)).mean() < 0.1


@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
def test_a_full_batch_counts_weights_as_repeated_rows(solver):
    X, y = data.regression()
    weight, rows = data.counted_rows(len(y))
    model = MLPRegressor(activation="tanh", alpha=1, max_iter=15, solver=solver, random_state=0)
    assert_allclose(model.fit(X, y, weight).predict(X), model.fit(X[rows], y[rows]).predict(X), atol=1e-4)


def test_biases_are_not_penalised():
    X, y = data.regression()
    model = MLPClassifier((8,), alpha=100, l1=10, learning_rate_init=0.02, tol=0, random_state=0)
    model.fit(X, y > np.quantile(y, 0.8))
    assert not any(coef.any() for coef in model.coefs_)
    assert_allclose(model.predict_proba(X)[:, 1], 0.2, atol=0.01)


@pytest.mark.parametrize(
    "regulariser", [{"alpha": 10}, {"l1": 0.005}, {"dropout": 0.8}, {"early_stopping": True}], ids=str
)
def test_each_regulariser_narrows_the_gap_and_helps_on_new_rows(regulariser):
    X, y = load_diabetes(return_X_y=True)
    options = {"learning_rate_init": 0.01, "max_iter": 300, "random_state": 0}
    models = [MLPRegressor(**options, **more).fit(X[:250], y[:250]) for more in ({}, regulariser)]
    (plain_train, plain_test), (train, test) = (
        (m.score(X[:250], y[:250]), m.score(X[250:], y[250:])) for m in models
    )
    assert train - test < (plain_train - plain_test) / 2
    assert test > plain_test + 0.1


@pytest.mark.parametrize("target", ["one target", "two targets", "two classes", "five classes", "labels"])
def test_early_stopping_restores_the_weights_of_the_best_epoch(target):
    X, y = centred_task(target)
    kind, weight = MLPRegressor if y.dtype == float else MLPClassifier, np.linspace(1, 2, len(y))
    options = {
        "early_stopping": True,
        "validation_fraction": 0.3,
        "learning_rate_init": 0.03,
        "random_state": 0,
    }
    model = kind(**options).fit(X, y, weight)
    ranking = np.lexsort([model.history_["validation_loss"], -model.history_["validation_score"]])
    assert model.best_epoch_ == ranking[0] + 1 < model.n_iter_ < 200
    assert_array_equal(
        model.predict(X), kind(max_iter=model.best_epoch_, **options).fit(X, y, weight).predict(X)
    )
    strata = np.unique(y, return_inverse=True)[1] if "classes" in target else None
    held = held_out(len(y), 39, strata, model._seed)[1]
    assert_allclose(model.best_validation_score_, model.score(X[held], y[held], weight[held]))


@pytest.mark.parametrize("seed", range(3))
def test_early_stopping_waits_for_a_rare_class_while_the_loss_falls(seed):
    X = np.random.default_rng(seed).normal(size=(1000, 4))
    y = X[:, 0] > 1.6
    model = MLPClassifier(early_stopping=True, random_state=seed).fit(X, y)
    assert model.predict(X[y]).mean() > 0.5


def test_early_stopping_never_holds_out_a_whole_class():
    y = np.r_[np.zeros(20), np.arange(1, 11)]
    for seed in range(5):
        rows, held = held_out(30, 15, y, seed)
        assert (len(held), len(set(y[rows]))) == (15, 11)
    with pytest.raises(ValueError, match=r"validation_fraction=0\.7 .* one of each class"):
        MLPClassifier(early_stopping=True, validation_fraction=0.7).fit(y[:, None], y)


def test_the_validation_loss_is_that_of_the_held_out_rows_without_dropout():
    X, y = data.regression(100)
    model = MLPRegressor(early_stopping=True, dropout=0.5, l1=0.01, max_iter=9, random_state=0).fit(X, y)
    rows, held = held_out(100, 10, None, model._seed)
    expected = np.mean((model.predict(X[held]) - y[held]) ** 2) / y[rows].var() / 2
    assert_allclose(model.history_["validation_loss"][model.best_epoch_ - 1], expected, rtol=1e-5)


@pytest.mark.parametrize("rate", [0.5, 10, 1e30])
@pytest.mark.parametrize("options", [{}, {"early_stopping": True, "activation": "identity"}, {"max_iter": 2}])
def test_a_diverging_fit_names_the_learning_rate_and_keeps_the_last_fit(rate, options):
    X, y = data.regression(400, correlation=0.9)
    model = MLPRegressor(solver="sgd", batch_size=40, warm_start=True, random_state=0, **options).fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match=r"diverged.*learning_rate_init="):
        model.set_params(learning_rate_init=20 * rate).fit(X, y)
    assert_array_equal(model.predict(X), before)


def test_a_decay_that_tiny_weights_blow_up_is_named():
    with pytest.raises(ValueError, match=r"alpha=0\.0001.*sum of sample_weight"):
        MLPRegressor().fit(*data.regression(), sample_weight=1e-100)


def test_an_outlier_among_the_validation_rows_is_not_blamed_on_the_learning_rate():
    X, y = data.regression(100)
    model = MLPRegressor(early_stopping=True, max_iter=1, random_state=0).fit(X, y)
    X[held_out(100, 10, None, model._seed)[1][0]] = 1e50
    with pytest.raises(ValueError, match="drop the outliers"):
        model.fit(X, y)


def test_running_out_of_epochs_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=3"):
        MLPRegressor(max_iter=3).fit(*data.regression())


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_decay_leaves_no_subnormal_number(solver):
    X, y = data.regression(200)
    options = {"alpha": 3, "batch_size": 5, "learning_rate_init": 0.01, "n_iter_no_change": np.inf}
    model = MLPRegressor(
        hidden_layer_sizes=(30, 30), solver=solver, max_iter=100, random_state=0, **options
    ).fit(X, y)
    assert (model.coefs_[1] == 0).any()
    for state in (model._model["weights"], *model._progress["moments"]):
        assert np.abs(state[state != 0]).min() >= np.finfo(np.float32).tiny
