"""Each library's column types come out as the right numbers, or as an error that names the column."""

import datetime
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import riata
from riata.estimators.features import learn_features


def read(table, **settings):
    return learn_features(table, {"fit_intercept": True}, **settings)[0]


def one_column(column):
    if isinstance(column, pd.Series):
        return pd.DataFrame({"a": column})
    return (pl.DataFrame if isinstance(column, pl.Series) else pa.table)({"a": column})


def number_columns(values):
    decimals = [None if value is None else Decimal(value) for value in values]
    flags = [None if value is None else bool(value) for value in values]
    pandas = ["Int64", "UInt8", "Float32", "boolean", object, "int64[pyarrow]", "float16", "Sparse[float]"]
    return [
        *(pd.Series(values, dtype=dtype) for dtype in pandas),
        *(make(items) for make in (pd.Series, pl.Series, pa.array) for items in (values, decimals, flags)),
        pd.Series([pd.NA if value is None else value for value in values], dtype=object),
        pd.Series(decimals, dtype=pd.ArrowDtype(pa.decimal128(5, 2))),
        pl.Series(values, dtype=pl.Float32),
        pl.Series(values, dtype=pl.Object),
        pa.chunked_array([values[:1], values[1:]], pa.int8()),
    ]


@pytest.mark.parametrize("column", number_columns([1, 0, 1]))
def test_every_numeric_type_reads_as_its_numbers(column):
    features = read(one_column(column))
    assert features.names == ["a"]
    assert_array_equal(features.matrix, [[1], [0], [1]])


@pytest.mark.parametrize("column", [*number_columns([1, None, 1]), pl.Series([None] * 3), pa.nulls(3)])
def test_a_missing_number_names_its_column(column):
    with pytest.raises(ValueError, match="NaN in column 'a'; drop or impute"):
        riata.Lasso().fit(one_column(column), [1, 2, 3])


def test_integers_beyond_float_precision_round_as_in_an_array(frame):
    values = np.array([2**60 + 1, 3])
    assert_array_equal(read(frame({"a": values})).matrix[:, 0], values.astype(float))


def text_columns(values):
    declared = ["unused", "c", "b", "a"]
    halves = [pa.array(values[:2]).dictionary_encode(), pa.array(values[2:]).dictionary_encode()]
    return [
        *(pd.Series(values, dtype=dtype) for dtype in [None, object, "string", "category"]),
        pd.Series(values, dtype=pd.ArrowDtype(pa.string())),
        pd.Series(pd.arrays.ArrowExtensionArray(pa.chunked_array(halves))),
        pd.Series(pd.Categorical(values, declared)),
        *(pl.Series(values, dtype=dtype) for dtype in [pl.String, pl.Categorical, pl.Enum(declared)]),
        *(pa.array(values, dtype) for dtype in [pa.string(), pa.large_string(), pa.string_view()]),
        pa.chunked_array(halves),
        pa.array([*values, "unused"]).dictionary_encode(null_encoding="encode")[:-1],
        pl.Series(values, dtype=pl.Categorical).to_arrow(),
    ]


@pytest.mark.parametrize("repeats", [1, 1100])
@pytest.mark.parametrize("kind", range(len(text_columns(list("abc")))))
def test_every_text_type_gives_the_same_indicators(kind, repeats):
    values = list("bcab") * repeats
    features = read(one_column(text_columns(values)[kind]))
    assert features.names == ["a[a]", "a[b]", "a[c]"]
    assert_array_equal(features.matrix, np.array(values)[:, None] == list("abc"))
    with pytest.raises(ValueError, match="missing value in column 'a', row 2; drop those rows"):
        read(one_column(text_columns(["b", "c", None, "a"] * repeats)[kind]))


@pytest.mark.parametrize("repeats", [1, 1100])
def test_a_declared_order_chooses_the_reference_level(repeats):
    order, codes = ["unused", "low", "mid", "high"], [3, 1, 2] * repeats
    values = [order[code] for code in codes]
    for column in [
        pd.Series(pd.Categorical(values, order)),
        pl.Series(values, dtype=pl.Enum(order)),
        pa.DictionaryArray.from_arrays(codes, order, ordered=True),
    ]:
        assert read(one_column(column), penalised=False).names == ["a[mid]", "a[high]"]


def test_levels_may_be_numbers_or_intervals():
    table = pd.DataFrame({"gear": pd.Categorical([10, 4, 5]), "age": pd.cut([7, 12, 3], [0, 5, 10, 20])})
    assert read(table).names == [
        "gear[4]",
        "gear[5]",
        "gear[10]",
        "age[(0, 5]]",
        "age[(5, 10]]",
        "age[(10, 20]]",
    ]


DAY = datetime.date(2020, 1, 1)
MOMENT = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)


@pytest.mark.parametrize(
    "value",
    [
        DAY,
        MOMENT,
        datetime.timedelta(1),
        datetime.time(3),
        "2020-01-31",
        "31/01/2020 10:30",
        "31 Jan 2020",
        "January 31, 2020",
        "31-Jan-20",
        "10:30:05",
    ],
)
def test_a_date_column_is_refused(frame, value):
    with pytest.raises(ValueError, match=r"column 'when' holds dates or times.*turn them into numbers"):
        read(frame({"size": [1, 2], "when": [value] * 2}))


def test_periods_are_dates():
    with pytest.raises(ValueError, match="column 'a' holds dates"):
        read(pd.DataFrame({"a": pd.period_range("2020", periods=3)}))


@pytest.mark.parametrize("value", [[1, 2], {"key": 1}])
def test_containers_are_refused(frame, value):
    with pytest.raises(ValueError, match="column 'a' holds lists or other containers"):
        read(frame({"a": [value] * 2}))


def test_complex_numbers_are_refused():
    with pytest.raises(ValueError, match="column 'a' holds complex numbers"):
        read(pd.DataFrame({"a": [1j, 2]}))


def test_a_lazy_frame_must_be_collected():
    with pytest.raises(ValueError, match="collect"):
        read(pl.LazyFrame({"a": [1]}))


def test_an_empty_table_is_refused(frame):
    with pytest.raises(ValueError, match="0 sample"):
        read(frame({"a": []}))


def test_duplicate_names_are_refused():
    for table in pd.DataFrame([[1, 2]], columns=["a", "a"]), pa.table([[1], [2]], names=["a", "a"]):
        with pytest.raises(ValueError, match="'a'"):
            read(table)


def test_sparse_columns_stay_sparse():
    X = sparse.random_array((30, 5), density=0.2, rng=0).toarray()
    table = pd.DataFrame(X).astype(pd.SparseDtype(float, 0)).assign(one=1)
    matrix = read(table).matrix
    assert matrix.nnz == np.count_nonzero(X) + 30
    assert_array_equal(matrix.toarray(), np.c_[X, np.ones(30)])


def test_a_frame_of_one_float_block_is_not_copied():
    for dtype in np.float64, np.float32:
        X = np.ones((10, 3), dtype)
        assert np.shares_memory(read(pd.DataFrame(X, copy=False)).matrix, X)


@pytest.mark.parametrize("dtype", [None, "Float64"])
def test_a_numeric_frame_costs_at_most_one_copy(frame, dtype):
    table = frame({f"c{j}": np.arange(10_000, dtype=[float, int][j % 2]) for j in range(40)})
    table = table.astype(dtype) if dtype and frame is pd.DataFrame else table
    read(table)
    tracemalloc.start()
    matrix = read(table).matrix
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.15 * matrix.nbytes


def row_forms(values):
    forms = [pd.Series(values, dtype=dtype) for dtype in ["Int64", "Float64", object, "int64[pyarrow]"]]
    forms += [pl.Series(values), pa.chunked_array([values])]
    forms.append(pl.Series([None if value is None else Decimal(value) for value in values]))
    return [*forms, *map(one_column, forms)]


@pytest.mark.parametrize("argument", ["y", "sample_weight", "offset"])
@pytest.mark.parametrize("form", range(len(row_forms([1]))))
def test_row_arguments_may_be_series_or_one_column_frames(argument, form):
    X, values = np.random.default_rng(0).normal(size=(5, 2)), [3, 1, 4, 1, 5]

    def fit(given):
        return riata.Lasso(0.01).fit(X, **{"y": X[:, 0], argument: given})

    model, expected = fit(row_forms(values)[form]), fit(np.array(values))
    assert_allclose(model.coef_, expected.coef_, strict=True)
    assert_allclose(model.intercept_, expected.intercept_)
    with pytest.raises(ValueError, match=f"{argument} contains NaN in row 2"):
        fit(row_forms([3, 1, None, 1, 5])[form])


@pytest.mark.parametrize("make", [pd.Series, pl.Series, np.array])
def test_dates_are_no_target(make):
    with pytest.raises(ValueError, match="y holds dates"):
        riata.Lasso().fit([[1], [2]], make(np.array(["2020-01-01", "2021-01-01"], "datetime64[ms]")))
