"""A least-squares fit on Dask data is the fit in memory."""

import tracemalloc
from collections import Counter

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import KFold, TimeSeriesSplit

import riata
from riata.estimators.blocks import folds
from riata.linear.condensed import Condensed, merged
from tests.support.clusters import assert_same_fit

FACTOR = [0, 1, 2, 1, 0.5, 1]
MODELS = [
    riata.LinearRegression(),
    riata.LinearRegression(fit_intercept=False),
    riata.LinearRegression(positive=True),
    riata.Ridge(30, standardize=True, penalty_factor=FACTOR),
    riata.RidgeCV(cv=4, rule="1se", standardize=True),
    riata.BayesianRidge(standardize=True),
    riata.Lasso(0.1, tol=1e-13, fit_intercept=False),
    riata.ElasticNet(0.1, standardize=True, penalty_factor=FACTOR, bounds=(-0.2, 1), relax=0.5, tol=1e-13),
    riata.LassoCV(cv=10, tol=1e-13, random_state=3),
    riata.ElasticNetCV(l1_ratio=[0.3, 1], relax=[0, 1], standardize=True, alphas=20, tol=1e-13),
    riata.LassoCV(fit_intercept=False, alphas=10, tol=1e-13),
    riata.Lars(n_nonzero_coefs=3),
    riata.LassoLars(0.05),
    riata.LarsEN(0.1, fraction=0.7),
    riata.LarsENCV(l2=[0, 0.1]),
]


def lazy(array, rows=170):
    return da.from_array(array, chunks=(rows, *array.shape[1:]))


def unknown(array, rows=170):
    """The array with chunks of unknown sizes."""
    return lazy(array, rows)[da.ones(len(array), dtype=bool, chunks=rows)]


def never_computed(*shape):
    def fail(block):
        raise AssertionError("the data were read")

    return da.zeros(shape, chunks=(100, *shape[1:])).map_blocks(fail, meta=np.empty((0,) * len(shape)))


@pytest.mark.parametrize("extras", [False, True], ids=["plain", "weights and offset"])
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_every_fitted_attribute_is_as_in_memory(model, extras, data):
    arguments = data if extras else data[:2]
    assert_same_fit(clone(model).fit(*map(lazy, arguments)), clone(model).fit(*arguments))


@pytest.mark.parametrize("function", [riata.fit_path, riata.lars_en_path])
def test_paths_are_as_in_memory(function, data):
    X, y, weight, offset = data
    found = function(lazy(X), lazy(y), sample_weight=lazy(weight), offset=offset)
    assert_same_fit(found, function(X, y, sample_weight=weight, offset=offset), 1e-6)


def test_the_grid_follows_the_number_of_real_rows(data):
    wide, y = np.random.default_rng(0).normal(size=(20, 30)), data[1]
    assert_same_fit(riata.fit_path(lazy(wide, 7), y[:20]), riata.fit_path(wide, y[:20]), 1e-6)
    options = {"family": "binomial", "alphas": 2, "sample_weight": np.full(600, 1e-3)}
    alphas = riata.fit_path(lazy(data[0]), y > 0, **options).alphas
    assert alphas[1] / alphas[0] == pytest.approx(1e-3)


def test_several_targets_are_as_in_memory(data):
    X, y, _, offset = data
    Y = np.column_stack([y, offset, np.full(len(y), 0.1)])
    for model in riata.Ridge([1, 50, 2]), riata.LassoCV(tol=1e-13):
        assert_same_fit(clone(model).fit(lazy(X), da.from_array(Y, (90, 1))), model.fit(X, Y))


CUTS = {
    "one block": lambda X, y: (lazy(X, 600), lazy(y, 600)),
    "split columns": lambda X, y: (da.from_array(X, (250, 4)), lazy(y, 250)),
    "empty blocks": lambda X, y: (
        da.from_array(X, ((0, 1, 299, 0, 300, 0), 6)),
        da.from_array(y, ((0, 0, 600, 0),)),
    ),
    "y cut elsewhere": lambda X, y: (lazy(X), lazy(y, 77)),
    "y in memory": lambda X, y: (lazy(X), y.tolist()),
    "X in memory": lambda X, y: (X, lazy(y)),
    "unknown sizes": lambda X, y: (unknown(X), unknown(y)),
    "unknown sizes that differ": lambda X, y: (unknown(X), unknown(y, 190)),
    "unknown sizes and y in memory": lambda X, y: (unknown(X), y),
    "Series": lambda X, y: (lazy(X), dd.from_pandas(pd.Series(y), 3)),
    "sparse blocks": lambda X, y: (lazy(X).map_blocks(sparse.csc_array), lazy(y)),
    "Fortran blocks": lambda X, y: (lazy(X).map_blocks(np.asfortranarray), lazy(y)),
}


@pytest.mark.parametrize("cut", CUTS)
def test_the_blocks_do_not_matter(cut, data):
    X, y, weight, _ = data
    for model in riata.Ridge(), riata.LassoCV(tol=1e-13, alphas=10):
        assert_same_fit(clone(model).fit(*CUTS[cut](X, y)), model.fit(X, y))
    assert_same_fit(clone(model).fit(*CUTS[cut](X, y), weight), model.fit(X, y, weight))


@given(st.lists(st.integers(0, 40), min_size=1, max_size=12), st.integers(0, 99))
def test_any_blocks_give_the_normal_equations(sizes, seed):
    sizes, random = [*sizes, 8], np.random.default_rng(seed)
    X, y = random.integers(-9, 9, (sum(sizes), 3)).astype(np.float32), random.normal(size=sum(sizes))
    weight = random.random(len(y)) * (random.random(len(y)) < 0.8) + (np.arange(len(y)) == 0)
    model = riata.Ridge(2).fit(da.from_array(X, (tuple(sizes), 2)), lazy(y, 13), weight)
    residual = weight * (y - model.predict(X))
    np.testing.assert_allclose([*(residual @ X - 2 * model.coef_), residual.sum()], 0, atol=1e-10)


@pytest.mark.parametrize("shift", [1.7e9, 1e15])
def test_huge_offsets_cost_no_digits(shift, data):
    X, y = np.round(data[0] * 8), np.round(data[1] * 8)
    for model in riata.LinearRegression(), riata.Lasso(1, tol=1e-14):
        expected = clone(model).fit(X, y).coef_
        found = model.fit(lazy(X + shift * np.array([1, 0, -1, 0, 1, 0])), lazy(y + shift)).coef_
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("shift", [1.7e9, 1e12, 1e15])
@pytest.mark.parametrize(
    "model",
    [
        riata.LassoCV(tol=1e-14, alphas=20),
        riata.LassoCV(tol=1e-14, alphas=5, scoring="r2"),
        riata.RidgeCV(cv=5),
        riata.LarsENCV(l2=[0, 0.1]),
    ],
    ids=["LassoCV", "r2", "RidgeCV", "LarsENCV"],
)
def test_huge_offsets_move_neither_the_losses_nor_the_penalty(model, shift, data):
    X, y, weight = np.round(data[0] * 8), np.round(data[1] * 8), data[2]
    shifts = shift * np.array([1, 0, -1, 0, 1, 0])
    found, expected = clone(model).fit(lazy(X + shifts), y + shift, weight), clone(model).fit(X, y, weight)
    np.testing.assert_allclose(found.cv_.fold_losses, expected.cv_.fold_losses, rtol=1e-11)
    np.testing.assert_allclose(found.coef_, expected.coef_, rtol=1e-9, atol=1e-12)
    assert found.alpha_ == pytest.approx(expected.alpha_, rel=1e-12)
    assert found.intercept_ == pytest.approx(expected.intercept_ + shift - shifts @ expected.coef_, rel=1e-9)


def test_collinear_columns_keep_the_digits_that_a_gram_matrix_loses():
    x = np.linspace(0, 1, 900)
    X = np.vander(x, 13, increasing=True)[:, 1:]
    assert np.linalg.cond(X.T @ X) > 1e15
    model = riata.LinearRegression().fit(lazy(X), X.sum(axis=1))
    assert model.rank_ == 12
    np.testing.assert_allclose(model.coef_, 1, atol=1e-6)


@pytest.mark.parametrize("rows", [9, 170])
def test_dependent_and_constant_columns_are_seen_as_such(rows, data):
    X, y, *_ = data
    X = np.column_stack([X, X[:, 0] - X[:, 1], X[:, 2], np.full(len(y), 0.1), y > 0, y <= 0])
    found = riata.LinearRegression().fit(lazy(X, rows), y)
    assert found.rank_ == 7
    assert_same_fit(found, riata.LinearRegression().fit(X, y))


@pytest.mark.parametrize("known", [True, False], ids=["known categories", "unknown categories"])
@pytest.mark.parametrize(
    "model",
    [riata.LinearRegression(), riata.LassoCV(penalty_factor={"size": 0, "town[York]": 3}, tol=1e-13)],
    ids=["LinearRegression", "LassoCV"],
)
def test_a_table_keeps_its_names_and_levels(model, known, table):
    frame, y = table
    X = dd.from_pandas(frame, 5)
    X = X if known else X.assign(size=X["size"].cat.as_unknown())
    found, expected = clone(model).fit(X, dd.from_pandas(y, 5)), clone(model).fit(frame, y)
    assert_same_fit(found, expected)
    assert found._layout == expected._layout
    assert found.summary().to_frame().index.equals(expected.summary().to_frame().index)


def test_rows_of_no_weight_bring_no_levels(table):
    frame, y = table
    weight = (frame["town"] != "York").astype(float)
    expected = riata.Ridge().fit(frame, y, weight)
    assert_same_fit(riata.Ridge().fit(dd.from_pandas(frame, 4), y, dd.from_pandas(weight, 3)), expected)
    assert_same_fit(riata.Ridge().fit(frame, y, dd.from_pandas(weight, 3)), expected)


def test_a_filtered_table_from_files_fits(table, tmp_path):
    frame = table[0].assign(y=table[1], row=np.arange(600))
    dd.from_pandas(frame, 6).to_parquet(tmp_path)
    read = dd.read_parquet(tmp_path)
    read, frame = read[read["row"] >= 250], frame[frame["row"] >= 250]
    model = riata.LassoCV(tol=1e-13)
    found = clone(model).fit(read.drop(columns="y"), read["y"])
    assert_same_fit(found, model.fit(frame.drop(columns="y"), frame["y"]))


@pytest.mark.parametrize(
    ("options", "grouped"),
    [
        ({"cv": 3}, True),
        ({"cv": "loo"}, True),
        ({"cv": KFold(3)}, False),
        ({"cv": list(KFold(3).split(range(600)))}, False),
        ({"scoring": "r2"}, False),
        ({"scoring": "neg_root_mean_squared_error"}, False),
        ({"scoring": "explained_variance"}, False),
    ],
    ids=["groups", "each group", "splitter", "list", "r2", "rmse", "explained variance"],
)
def test_other_folds_and_scores_are_as_in_memory(options, grouped, data):
    X, y, weight, _ = data
    groups, model = np.arange(600) % 7 if grouped else None, riata.LassoCV(alphas=8, tol=1e-13, **options)
    found = clone(model).fit(lazy(X), y, weight, groups=lazy(groups, 99) if grouped else None)
    assert_same_fit(found, model.fit(X, y, weight, groups=groups))


def test_ridge_takes_five_folds_in_place_of_leave_one_out(data):
    X, y, *_ = data
    assert_same_fit(riata.RidgeCV().fit(lazy(X), y), riata.RidgeCV(cv=5).fit(X, y))


def test_many_rows_are_dealt_as_in_memory(data, monkeypatch):
    X, y, weight, _ = data
    monkeypatch.setattr(folds, "_FEW_ROWS", 0)
    monkeypatch.setattr(folds, "make_folds", None)
    model = riata.RidgeCV(cv=7, random_state=5)
    assert_same_fit(clone(model).fit(lazy(X), y, lazy(weight)), model.fit(X, y, weight))


def test_hashed_folds_are_even_and_ignore_the_blocks(data, monkeypatch):
    X, y, *_ = data
    monkeypatch.setattr(folds, "_MOST_SHUFFLED", 0)
    first, second = (riata.RidgeCV().fit(lazy(X, rows), y) for rows in (50, 333))
    assert_same_fit(first, second)
    assert not np.allclose(first.cv_.mean, riata.RidgeCV(random_state=1).fit(lazy(X), y).cv_.mean)
    dealt = folds._hashed((2**33, 2**33 + 100_000), 10, 0).astype(int)
    np.testing.assert_allclose(np.bincount(10 * dealt[:-1] + dealt[1:]), 1000, rtol=0.15)


@pytest.mark.parametrize("model", [riata.LassoCV(cv=10), riata.LinearRegression()], ids=["CV", "plain"])
def test_each_block_is_read_once_even_where_y_comes_from_it(model, data):
    reads = Counter()

    def counted(block, block_id):
        reads[block_id] += 1
        return block

    X = lazy(data[0]).map_blocks(counted, meta=data[0][:0])
    model.fit(X, X[:, 0] ** 2)
    assert list(reads.values()) == [1] * 4


def test_a_table_of_numbers_is_read_once(table):
    reads = []

    def counted(part):
        reads.append(len(part))
        return part

    frame = table[0][["a", "b", "c"]]
    frame = dd.from_pandas(frame, 3).map_partitions(counted, meta=frame[:0])
    riata.Lasso().fit(frame[["a", "b"]], frame["c"])
    assert reads == [200] * 3


@pytest.mark.parametrize(
    ("model", "width", "message"),
    [
        (riata.Lasso(), 4096, "4,096 columns.* at most 4,096"),
        (riata.LassoCV(cv=10), 1295, "in 10 folds takes at most 1,295"),
        (riata.LogisticRegression(), 10**6, "at most 4,096"),
        (riata.RidgeCV(cv="loo"), 3, "cv='loo' needs all rows in memory"),
        (riata.RidgeCV(cv="gcv"), 3, "cv='gcv' needs all rows in memory"),
        (riata.RidgeCV(store_cv_results=True), 3, "store_cv_results=True needs all rows"),
        (riata.LassoCV(cv=TimeSeriesSplit()), 3, "hold each row out exactly once"),
        (riata.LassoCV(cv=301), 3, "cv=301 needs more than the 300 rows"),
        (riata.LassoCV(scoring="neg_mean_absolute_error"), 3, "use None or one of"),
        (riata.LogisticRegressionCV(scoring="accuracy"), 3, "use None or one of"),
        (riata.Lars(jitter=0.1), 3, "jitter=0.1 needs all rows"),
        (riata.Lasso(penalty_factor=[1, 2]), 3, "one for each of X's 3 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_done_is_refused_before_x_is_read(model, width, message):
    with pytest.raises(ValueError, match=message):
        model.fit(never_computed(300, width), np.arange(300) % 2)


def test_a_model_of_one_target_does_not_collect_a_column_of_them():
    with pytest.raises(ValueError, match="takes one target"):
        riata.BayesianRidge().fit(np.ones((300, 2)), never_computed(300, 1))


def test_a_lazy_number_is_refused(data):
    X, y, weight, _ = data
    for number in lazy(weight).mean(), dd.from_pandas(pd.Series(weight), 2).mean():
        with pytest.raises(ValueError, match=r"pass sample_weight\.compute\(\)"):
            riata.Lasso().fit(lazy(X), y, number)


def test_a_merge_takes_little_more_memory_than_its_parts():
    random = np.random.default_rng(0)
    parts = [
        Condensed(9, 1.0, np.zeros(300), np.zeros(300), random.normal(size=(300, 300))) for _ in range(2)
    ]
    tracemalloc.start()
    try:
        root = merged(parts).root
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 3.5 * root.nbytes
    np.testing.assert_allclose(2 * root.T @ root, sum(part.root.T @ part.root for part in parts), atol=1e-10)


def test_a_column_of_identifiers_is_refused():
    frame = dd.from_pandas(pd.DataFrame({"id": [f"row {i}" for i in range(9000)]}), 3)
    with pytest.raises(ValueError, match="column 'id' has over 4,096 distinct values"):
        riata.Ridge().fit(frame, np.ones(9000))


@pytest.mark.parametrize(
    ("which", "value"), [(0, np.nan), (0, np.inf), (1, np.nan), (2, -1), (2, np.nan), (3, np.inf)]
)
@pytest.mark.parametrize("weight", [0, 1])
@pytest.mark.parametrize("model", [riata.LassoCV(), riata.Lasso(family="poisson")], ids=["moments", "Newton"])
def test_a_bad_value_in_a_late_block_gets_the_usual_error(model, weight, which, value, data):
    data[1][:], data[2][580] = np.abs(data[1]), weight
    data[which][(580, 4) if which == 0 else 580] = value
    with pytest.raises(ValueError, match=r"NaN|infinity|negative") as expected:
        model.fit(*data)
    with pytest.raises(ValueError, match=r"NaN|infinity|negative") as found:
        model.fit(*map(lazy, data))
    assert str(found.value) == str(expected.value)
    assert not hasattr(model, "coef_")


def test_a_bad_value_in_a_table_is_named(table):
    frame, y = table
    for column, message in ("b", "NaN in column 'b'"), ("town", "missing value in column 'town', row 500;"):
        with pytest.raises(ValueError, match=message):
            riata.Ridge().fit(dd.from_pandas(frame.assign(**{column: frame[column].drop(500)}), 4), y)
    with pytest.raises(ValueError, match="y contains NaN in row 50 of block 3"):
        riata.Ridge().fit(dd.from_pandas(frame, 4), dd.from_pandas(y.mask(y.index == 500), 4))


@pytest.mark.parametrize(
    "model",
    [riata.Lasso(), riata.LassoCV(), riata.LogisticRegression(), riata.LogisticRegressionCV()],
    ids=str,
)
def test_bad_shapes_are_named(model, data):
    X, y = data[0], data[1] > 0
    for arguments, message in [
        ((lazy(X), lazy(y[1:])), "y has 599 rows, but X has 600"),
        ((unknown(X), unknown(y[1:])), "y has 599 rows, but X has 600"),
        ((dask.delayed(X), y), "X must be a Dask array with rows"),
        ((lazy(X), None), "y is None"),
        ((lazy(y), y), "X must have rows and columns"),
        ((lazy(X[:0]), y[:0]), "0 sample"),
        ((lazy(X[:, :0]), y), "0 feature"),
        ((lazy(X), y, lazy(np.zeros(600))), "zero for every row"),
        ((lazy(X), y, lazy(y).sum()), "sample_weight must be a Dask array with rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(*arguments)
