"""Tables at predict time, and their matrices."""

import pickle
import pickletools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import riata
from riata.estimators.base import Estimator
from riata.estimators.features import learn_features, read_features

COLUMNS = {"size": [3.0, 1, 4, 1, 5, 9], "region": list("enwenw")}
Y = [1.0, 5, -3, 2, 6, 0]


def fitted(table, **options):
    return riata.ElasticNet(0.01, **options).fit(table, Y)


def remembering(learnt, **attributes):
    model = Estimator()
    model._store(**learnt, **attributes)
    return model


def test_a_table_fits_as_its_indicators_do(frame):
    model, X = fitted(frame(COLUMNS)), pd.get_dummies(pd.DataFrame(COLUMNS)).to_numpy(float)
    assert_allclose(model.predict(frame(COLUMNS)), fitted(X).predict(X))
    assert list(model.coef_names_) == ["size", "region[e]", "region[n]", "region[w]"]
    assert (model.n_features_in_, list(model.feature_names_in_)) == (2, ["size", "region"])


def test_columns_match_by_name_across_libraries_and_others_are_ignored(frame):
    model = fitted(pd.DataFrame(COLUMNS))
    later = frame({"note": [[1], [2]], "region": ["w", "n"], "size": [4, 1]})
    assert_allclose(model.predict(later), model.predict(pd.DataFrame(COLUMNS))[[2, 1]])


@pytest.mark.parametrize(
    ("later", "message"),
    [
        ({"Size": [1], "region": ["e"]}, "lacks the column 'size'.*rename 'Size'"),
        ({"size": [1], "region": ["s"]}, "column 'region' has the level 's'.*unseen=\"ignore\""),
        ({"size": [1], "region": [None]}, "missing value in column 'region'"),
        ({"size": [None], "region": ["e"]}, "NaN in column 'size'"),
        ({"size": ["1,5"], "region": ["e"]}, "column 'size' held numbers in fit.*'1,5'"),
        ({"size": [1], "region": [2]}, "column 'region' holds 2, but its levels in fit were of another type"),
    ],
)
def test_a_faulty_table_at_predict_names_the_column(frame, later, message):
    with pytest.raises(ValueError, match=message):
        fitted(frame(COLUMNS)).predict(frame(later))


def test_an_ignored_level_adds_nothing_and_needs_no_refit(frame):
    model = fitted(frame(COLUMNS)).set_params(unseen="ignore")
    assert_allclose(
        model.predict(frame({"size": [2], "region": ["s"]})), model.intercept_ + 2 * model.coef_[0]
    )


@pytest.mark.parametrize("n_levels", [2, 3, 60])
def test_an_ignored_level_is_not_mistaken_for_the_reference(n_levels):
    table, y = pd.DataFrame({"a": [f"v{level}" for level in range(n_levels)]}), np.arange(n_levels) ** 2
    model = riata.Lasso(0, unseen="ignore", tol=1e-12).fit(table, y)
    assert_allclose(model.predict(pd.DataFrame({"a": ["new", "v0", "v1"]})), [y.mean(), 0, 1], atol=1e-6)


def test_a_declared_level_that_no_row_had_is_unseen():
    table = pd.DataFrame(COLUMNS).astype({"region": pd.CategoricalDtype(list("ensw"))})
    model = fitted(table)
    table.loc[0, "region"] = "s"
    with pytest.raises(ValueError, match="has the level 's'"):
        model.predict(table)


def test_numeric_levels_match_plain_numbers(frame):
    model = fitted(pd.DataFrame({"gear": pd.Categorical([3, 4, 5] * 2)}))
    assert_allclose(model.predict(frame({"gear": [5.0, 3.0]})), model.intercept_ + model.coef_[[2, 0]])


@pytest.mark.parametrize("labels", [[0, 1], [7, "a"], [("a", 1), ("b", 2)], pd.date_range("2020", periods=2)])
def test_names_need_not_be_strings(labels):
    X = np.random.default_rng(0).normal(size=(6, 2))
    table = pd.DataFrame(X, columns=labels)
    model = fitted(table)
    assert list(model.coef_names_) == [str(label) for label in labels]
    assert_allclose(model.predict(table.iloc[:, ::-1]), fitted(X).predict(X))
    assert fitted(table, bounds={table.columns[1]: (2, 2)}).coef_[1] == 2


def test_numeric_tables_and_arrays_stand_for_each_other(frame):
    X = np.random.default_rng(0).normal(size=(6, 2))
    table, expected = frame({"b": X[:, 0], "a": X[:, 1]}), fitted(X).predict(X)
    assert_allclose(fitted(table).predict(X), expected)
    assert_allclose(fitted(X).predict(table), expected)
    with pytest.raises(ValueError, match="column 'region' held numbers in fit"):
        fitted(X).predict(frame(COLUMNS))


@pytest.mark.parametrize("width", [2, 4])
def test_an_array_cannot_stand_for_categories(width):
    with pytest.raises(ValueError, match="column 'region'; pass a DataFrame"):
        fitted(pd.DataFrame(COLUMNS)).predict(np.ones((1, width)))


def test_an_array_of_text_or_dates_says_what_to_do():
    with pytest.raises(ValueError, match="pass a DataFrame to use text"):
        fitted(pd.DataFrame(COLUMNS).to_numpy())
    with pytest.raises(ValueError, match="dates"):
        fitted(np.zeros((6, 1), "datetime64[D]"))


def test_a_refit_on_an_array_forgets_the_table():
    model = fitted(pd.DataFrame(COLUMNS)).fit(np.eye(6)[:, :2], Y)
    assert list(model.coef_names_) == ["x0", "x1"]
    assert model.predict(np.ones((3, 2))).shape == (3,)
    assert not hasattr(model, "feature_names_in_")
    assert not hasattr(riata.Lasso(), "coef_names_")


def test_a_pickle_names_no_table_library_or_private_module():
    table = pd.DataFrame({pd.Timestamp(0): pd.cut(Y, 3), np.str_("b"): pd.Categorical(np.arange(6) % 2)})
    stored = pickle.dumps(fitted(table))
    words = [str(argument) for _, argument, _ in pickletools.genops(stored)]
    assert not [word for word in words if word.startswith(("pandas.", "riata.", "narwhals"))]
    assert_array_equal(pickle.loads(stored).predict(table), fitted(table).predict(table))


def test_a_level_absent_from_a_fold_is_no_error(frame):
    table = frame({**COLUMNS, "region": list("enwens")})
    for factor in 1, 0:
        model = riata.LassoCV(cv=3, alphas=5, penalty_factor={"region": factor}).fit(table, Y)
        assert np.isfinite(model.cv_.mean).all()


def test_a_model_readied_for_a_scorer_takes_encoded_rows():
    table = pd.DataFrame(COLUMNS)
    model = fitted(table)
    model._hold_out(None)
    assert_allclose(model.predict(pd.get_dummies(table).to_numpy(float)), model.predict(table))


def test_an_id_column_stays_sparse(frame):
    n = 100_000
    features, learnt = learn_features(frame({"x": np.arange(n) + 1, "id": [f"u{i}" for i in range(n)]}), {})
    assert (features.matrix.shape, features.matrix.nnz) == ((n, n + 1), 2 * n)
    row = read_features(remembering(learnt), frame({"id": ["u77"], "x": [0]})).matrix
    assert [features.names[column] for column in row.nonzero()[1]] == ["id[u77]"]


@given(counts=st.lists(st.integers(0, 70), min_size=1, max_size=4), penalised=st.booleans())
def test_each_column_holds_what_its_name_says(counts, penalised):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({f"c{j}": rng.integers(0, count or 3, 90) for j, count in enumerate(counts)})
    for name, count in zip(table, counts, strict=True):
        table[name] = table[name].map("v{}".format) if count else table[name]
    features, _ = learn_features(table, {"fit_intercept": True}, penalised=penalised)
    matrix = features.matrix.toarray() if sparse.issparse(features.matrix) else features.matrix
    for name, values in zip(features.names, matrix.T, strict=True):
        assert_array_equal(values, table[name[:2]] == name[3:-1] if "[" in name else table[name])


def test_threads_give_the_same_matrix(frame):
    rng = np.random.default_rng(0)
    for n_levels in 20, 200:
        levels = np.array([f"v{level}" for level in range(n_levels)], object)
        table = frame({name: levels[rng.integers(0, n_levels, 80_000)].tolist() for name in "ab"})
        one, two = (learn_features(table, {"n_jobs": n_jobs})[0].matrix for n_jobs in (1, 2))
        assert (one != two).sum() == 0


def test_coded_columns_keep_codes_and_missing_values(frame):
    features, learnt = learn_features(frame({"a": ["y", None, "x"], "b": [1, 2, None]}), {}, coded=True)
    assert (features.names, features.layout.levels) == (["a", "b"], {0: {"x": 0, "y": 1}})
    assert_array_equal(features.matrix, [[1, 1], [np.nan, 2], [0, np.nan]])
    later = read_features(remembering(learnt, unseen="ignore"), frame({"a": ["z", "y"], "b": [0, 0]}))
    assert_array_equal(later.matrix[:, 0], [np.nan, 1])
