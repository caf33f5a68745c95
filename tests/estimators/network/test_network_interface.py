"""The numerical rules, tables, attributes and messages of the networks."""

import copy
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special

from riata import MLPClassifier, MLPRegressor
from tests.support import data
from tests.support.processes import posix_only, run_code
from tests.support.storage import FORMS, left_unchanged

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize(
    "options", [{"batch_size": 7, "dropout": 0.1, "l1": 1e-4}, {"batch_size": 600}, {"solver": "lbfgs"}]
)
def test_dense_storages_agree_to_the_bit_and_sparse_ones_to_rounding(options):
    X, y = data.small_integers(700, 12)
    X[:, 6:] *= np.random.default_rng(0).random((700, 6)) < 0.05
    model = MLPRegressor(hidden_layer_sizes=(9,), max_iter=4, early_stopping=True, random_state=0, **options)
    weight = np.linspace(1, 3, len(y))
    expected = model.fit(X, y, weight).predict(X)
    for name, store in FORMS.items():
        stored = store(X)
        with left_unchanged(stored, y, weight):
            found = model.fit(stored, y, weight).predict(stored)
        assert_allclose(found, expected, rtol=0, atol=1e-5 * y.std() * sparse.issparse(stored), err_msg=name)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("options", [{"dropout": 0.3}, {"batch_size": 700}, {"solver": "lbfgs"}])
def test_threads_change_no_bit_of_layers_wide_enough_to_share(container, options):
    X, y = data.classification(700, 200, n_classes=6, density=0.1)
    models = [
        MLPClassifier((600, 400), max_iter=2, random_state=0, n_jobs=count, **options) for count in (1, 2, 5)
    ]
    serial, *threaded = (model.fit(container(X), y).predict_proba(container(X)) for model in models)
    for result in threaded:
        assert_array_equal(result, serial)


def test_the_order_in_memory_changes_no_bit_of_wide_layers():
    X, y = data.classification(700, 200, n_classes=6)
    model = MLPClassifier((300, 130), max_iter=2, random_state=0)
    assert_array_equal(*(model.fit(rows, y).predict_proba(rows) for rows in (X.copy("C"), X.copy("F"))))


def test_a_rows_prediction_depends_on_the_other_rows_only_by_rounding():
    X, y = data.classification(200, 140, n_classes=5)
    model = MLPClassifier((150, 20), max_iter=3, dropout=0.5, random_state=0).fit(X, y)
    assert_allclose(
        np.vstack([model.predict_proba(row[None]) for row in X]), model.predict_proba(X), atol=1e-6
    )


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("standardize", [False, True])
def test_offsets_of_x_and_y_cost_nothing(container, standardize):
    X, y = data.regression(128)
    model = MLPRegressor(max_iter=50, standardize=standardize, random_state=0)
    expected, shifted = model.fit(X, y).predict(X), container(X + data.UNIX_TIME)
    assert_allclose(
        model.fit(shifted, y + data.UNIX_TIME).predict(shifted) - data.UNIX_TIME, expected, atol=1e-5
    )


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
@pytest.mark.parametrize("unit", [1e-100, 1e6, 1e100])
def test_the_units_of_x_and_y_change_nothing(loss, unit):
    X, y = data.regression(100, 8, density=0.25)
    model, y = MLPRegressor(loss, l1=1e-3, alpha=0.1, max_iter=50, random_state=0), np.c_[y**2, np.abs(y)]
    expected = model.fit(X, y).predict(X)
    assert_allclose(model.fit(X / unit, y * [unit, 1]).predict(X / unit) / [unit, 1], expected, atol=1e-5)


def test_a_rare_column_is_not_blown_up_and_a_constant_one_has_no_effect():
    X = np.c_[np.arange(100) < 2, np.full(100, 7.0), np.zeros(100), np.arange(100)]
    model = MLPRegressor(max_iter=5, random_state=0).fit(X, np.arange(100))
    assert_allclose(1 / model._model["input_scaling"][1, [0, 3]], [1, np.arange(100).std()])
    assert_array_equal(model.predict(X + np.array([0, 1e6, 5, 0])), model.predict(X))


def test_wide_sparse_rows_stay_sparse():
    n, p = 4000, 50_000
    random = np.random.default_rng(0)
    words = np.c_[random.integers(20, size=n), random.integers(20, p, (n, 4))]
    X = sparse.csr_array((np.ones(5 * n), words.ravel(), 5 * np.arange(n + 1)), (n, p))
    tracemalloc.start()
    model = MLPClassifier((8,), max_iter=10, learning_rate_init=0.01, random_state=0).fit(
        X[:3000], words[:3000, 0] % 2
    )
    score, peak = model.score(X[3000:], words[3000:, 0] % 2), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score > 0.95
    assert peak < 25e6  # one dense batch would take 40 MB


def test_sparse_rows_with_no_entries_are_zeros():
    X, y = data.regression()
    model, empty = MLPRegressor(max_iter=3, random_state=0), sparse.csr_array(X.shape)
    assert_allclose(model.fit(X, y).predict(empty), model.predict(0 * X), atol=1e-5)
    assert_array_equal(model.fit(empty, y).predict(X), model.fit(0 * X, y).predict(X))


def test_rows_beyond_float32_are_still_predicted():
    X, y = data.regression()
    model = MLPRegressor(max_iter=20, random_state=0).fit(X, y)
    assert_allclose(model.predict(X * 1e60) / 1e60, model.predict(X * 1e10) / 1e10, atol=1e-4)


def test_the_weights_are_in_the_datas_units_and_can_be_replaced():
    X, y = data.classification(n_classes=3)
    X = 50 * X + 100
    model = MLPClassifier((7,), "tanh", max_iter=20, early_stopping=True, random_state=0).fit(X, y)

    def by_hand(coefs, intercepts):
        return special.softmax(np.tanh(X @ coefs[0] + intercepts[0]) @ coefs[1] + intercepts[1], axis=1)

    assert_allclose(model.predict_proba(X), by_hand(model.coefs_, model.intercepts_), atol=1e-6)
    with pytest.raises(ValueError, match="read-only"):
        model.coefs_[0][0, 0] = 1
    coefs, intercepts = [-coef / 2 for coef in model.coefs_], [bias + 1 for bias in model.intercepts_]
    model.coefs_, model.intercepts_ = coefs, intercepts
    assert_allclose(model.predict_proba(X), by_hand(coefs, intercepts), atol=1e-6)
    model.set_params(warm_start=True, learning_rate_init=1e-12, max_iter=1).fit(X, y)
    assert_allclose(model.predict_proba(X), by_hand(coefs, intercepts), atol=1e-6)
    with pytest.raises(ValueError, match=r"coefs_ must be arrays of the shapes \[\(4, 7\), \(7, 3\)\]"):
        model.coefs_ = coefs[:1]
    with pytest.raises(ValueError, match="intercepts_ must be finite"):
        model.intercepts_ = [bias * np.nan for bias in intercepts]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_log_probabilities_keep_their_tails(n_classes):
    X, y = data.classification(n_classes=n_classes)
    model = MLPClassifier((), max_iter=2, random_state=0).fit(X, y)
    links = 1e6 * X @ model.coefs_[0] + model.intercepts_[0]
    expected = special.log_softmax(np.c_[0 * links, links] if n_classes == 2 else links, axis=1)
    assert_allclose(model.predict_log_proba(1e6 * X), expected, rtol=1e-4, atol=1)


def test_a_row_that_overflows_float64_is_named():
    X, y = data.classification(n_classes=3)
    model = MLPClassifier(max_iter=2, random_state=0).fit(X / 1e20, y)
    X[5] = 1e300
    for method in (model.predict, model.predict_proba):
        with pytest.raises(ValueError, match=r"row 5 .* overflows"):
            method(X)


def test_one_layer_can_be_replaced_and_a_copy_of_the_list_is_no_part_of_the_model():
    X, y = data.regression()
    model = MLPRegressor(max_iter=5, random_state=0).fit(X, y)
    before, coefs = model.predict(X), model.coefs_
    for other in (coefs.copy(), copy.deepcopy(coefs), pickle.loads(pickle.dumps(coefs))):
        other[1] = 0 * other[1]
    assert_array_equal(model.predict(X), before)
    coefs[1] = 0 * coefs[1]
    model.intercepts_[1] = [3.0]
    assert_allclose(model.predict(X), 3, atol=1e-6)
    with pytest.raises(ValueError, match="coefs_ must be arrays of the shapes"):
        coefs[1] = coefs[0]
    model.fit(X, y)
    coefs[1] = coefs[1] + 1
    assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize("names", [("coefs_", "intercepts_"), ("intercepts_", "coefs_")])
def test_weights_copied_from_another_model_survive_columns_of_unix_times(names):
    X, y = data.regression()
    X = X + data.UNIX_TIME
    source, model = (MLPRegressor(max_iter=5, random_state=seed).fit(X, y) for seed in (0, 1))
    for name in names:
        setattr(model, name, getattr(source, name))
    assert_allclose(model.predict(X), source.predict(X), atol=1e-4)


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
@pytest.mark.parametrize("value", [1e-9, 5])
def test_a_constant_target_is_predicted_in_any_units(loss, value):
    X, _ = data.regression()
    assert_allclose(
        MLPRegressor(loss, random_state=0).fit(X, np.full(len(X), value)).predict(X), value, rtol=1e-3
    )


def test_a_table_with_text_is_fitted_summarised_and_matched_by_name():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"shop": random.choice(["a", "b", "c"], 600), "size": random.normal(size=600)})
    table["noise"] = random.normal(size=600)
    y = table["size"] * table["shop"].map({"a": 1, "b": -1, "c": 0})
    model = MLPRegressor(l1=2e-3, learning_rate_init=0.01, random_state=0).fit(table, y)
    assert model.score(table[["noise", "size", "shop"]], y) > 0.97
    norms = model.summary().to_frame().set_index("term")["weight norm"]
    assert norms.index.tolist() == ["shop[a]", "shop[b]", "shop[c]", "size", "noise"]
    assert norms["noise"] < 0.01 < 0.5 < norms["size"]
    assert model.summary().facts["layers"] == "5 → 100 → 1, relu"
    assert model.partial_fit(table[:3], y[:3]).feature_names_in_.tolist() == list(table)
    with pytest.raises(ValueError, match="never saw"):
        model.predict(table.assign(shop="d"))


def test_a_class_of_weight_zero_is_no_class():
    X, y = data.classification(n_classes=3)
    model = MLPClassifier(max_iter=5, early_stopping=True, random_state=0)
    expected = model.fit(X[y > 0], y[y > 0]).predict_proba(X)
    assert_array_equal(model.fit(X, y, y > 0).predict_proba(X), expected)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_nan_is_named_in_whichever_row_it_lies(container):
    X, y = data.regression(10, 9)
    for row in range(10):
        spoilt = X.copy()
        spoilt[row, 8] = np.nan
        with pytest.raises(ValueError, match="NaN in column 8"):
            MLPRegressor(early_stopping=True, validation_fraction=0.5).fit(container(spoilt), y)


@pytest.mark.parametrize(
    ("part", "place", "value"), [("indices", 3, 99), ("indices", 0, -1), ("indptr", 2, 10**6)]
)
def test_a_malformed_sparse_matrix_is_refused_by_predict(part, place, value):
    X, y = data.regression()
    model, spoilt = MLPRegressor(max_iter=1).fit(X, y), sparse.csr_array(X)
    getattr(spoilt, part)[place] = value
    with pytest.raises(ValueError, match="malformed"):
        model.predict(spoilt)


@pytest.mark.parametrize(
    "options",
    [
        {"hidden_layer_sizes": (4, 0)},
        {"hidden_layer_sizes": "wide"},
        {"activation": "gelu"},
        {"solver": "newton"},
        {"l1": -1},
        {"dropout": 1},
        {"dropout": 0.5, "solver": "lbfgs"},
        {"momentum": 1, "solver": "sgd", "l1": 0.1},
        {"batch_size": 0},
        {"learning_rate": 0.1},
        {"learning_rate_init": 0},
        {"n_iter_no_change": 0.5},
        {"validation_fraction": 0.001, "early_stopping": True},
        {"loss": "poisson"},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        MLPRegressor(**options).fit(*data.regression())


def test_several_columns_of_classes_are_refused():
    X, y = data.classification(n_classes=3)
    with pytest.raises(ValueError, match="0 or 1; it holds 2"):
        MLPClassifier().fit(X, np.c_[y, y])


def test_verbose_prints_each_epoch(capsys):
    model = MLPRegressor(max_iter=2, verbose=True).fit(*data.regression())
    assert capsys.readouterr().out.splitlines()[1] == f"Iteration 2, loss = {model.loss_:.8f}"


@posix_only
def test_ctrl_c_stops_an_epoch_and_leaves_no_fit():
    output = run_code("""
        import os, signal, threading

        import numpy as np

        from riata import MLPRegressor

        signal.signal(signal.SIGINT, signal.default_int_handler)
        X = np.random.default_rng(0).normal(size=(3_000_000, 1))
        for options in ({"batch_size": 1}, {"batch_size": len(X)}, {"solver": "lbfgs"}):
            model = MLPRegressor(hidden_layer_sizes=(1500, 1500), **options)
            threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                model.fit(X, X[:, 0])
            except KeyboardInterrupt:
                print(hasattr(model, "coefs_"))
    """)
    assert output.split() == ["False"] * 3
