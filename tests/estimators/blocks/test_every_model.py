"""Every exported model predicts lazily, and none collects Dask data."""

import inspect
import warnings

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import riata
from riata.estimators.linear.logistic import LogisticModel
from riata.estimators.linear_base import LinearRegressor
from tests.support.processes import run_code

KINDS = [getattr(riata, name) for name in riata.__all__]
KINDS = [kind for kind in KINDS if isinstance(kind, type) and issubclass(kind, BaseEstimator)]
REQUIRED = {
    "VotingClassifier": lambda: {"estimators": [("a", riata.LogisticRegression())], "voting": "soft"},
    "VotingRegressor": lambda: {"estimators": [("a", riata.Ridge()), ("b", riata.DecisionTreeRegressor())]},
    "SearchCV": lambda: {"estimator": riata.Ridge(), "space": {"alpha": [1, 2]}},
}
METHODS = "predict predict_proba predict_log_proba decision_function score_samples transform apply kneighbors"
each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)


def small(kind):
    model = kind(**REQUIRED.get(kind.__name__, dict)())
    return model.set_params(n_estimators=4) if "n_estimators" in model.get_params() else model


def arguments_for(model, data):
    X, y, weight, _ = (array[:90] for array in data)
    return X[:, :2], np.where(y > 0, "yes", "no") if is_classifier(model) else y, weight


def fitted(kind, data):
    model = small(kind)
    X, y, weight = arguments_for(model, data)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return model.fit(X, y), X, y, weight


def watched(array, reads):
    def read(block):
        reads.append(len(block))
        return block

    return da.from_array(array, ((50, 0, len(array) - 50), *array.shape[1:])).map_blocks(read, meta=array[:0])


def assert_same_answer(found, expected):
    if isinstance(expected, tuple | list):
        assert type(found) is type(expected)
        for pair in zip(found, expected, strict=True):
            assert_same_answer(*pair)
        return
    assert isinstance(found, da.Array)
    assert found.dtype == expected.dtype
    assert all(np.isnan(a) or a == b for a, b in zip(found.shape, expected.shape, strict=True))
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(found.compute(), expected, rtol=1e-10, atol=1e-12, strict=True)
    else:
        np.testing.assert_array_equal(found.compute(), expected, strict=True)


@each_kind
def test_every_method_answers_lazily_and_scores_by_block(kind, data):
    model, X, y, weight = fitted(kind, data)
    methods = [getattr(model, name) for name in METHODS.split() if hasattr(model, name)]
    assert methods
    for method in methods:
        found = method(watched(X, reads := []))
        assert not reads
        assert_same_answer(found, method(X))
    if hasattr(model, "predict") and "sample_weight" in inspect.signature(model.score).parameters:
        found = model.score(watched(X, []), da.from_array(y, 7), sample_weight=weight)
        assert found == pytest.approx(model.score(X, y, sample_weight=weight), rel=1e-12)


@pytest.mark.parametrize(
    "kind",
    [kind for kind in KINDS if not issubclass(kind, LinearRegressor | LogisticModel)],
    ids=lambda kind: kind.__name__,
)
def test_a_model_that_needs_all_rows_says_so_and_reads_none(kind, data):
    model = small(kind)
    X, y, weight = arguments_for(model, data)
    given = {"X": X, "y": y, "sample_weight": weight + 1, "groups": np.arange(len(y)) % 9}
    for fit in (getattr(model, name) for name in ("fit", "partial_fit") if hasattr(model, name)):
        taken = inspect.signature(fit).parameters
        # A model whose y is optional does not read it.
        names = [name for name in given if name in taken and (name != "y" or taken[name].default is not None)]
        for name in names:
            arguments = {other: given[other] for other in names} | {name: watched(given[name], reads := [])}
            arguments |= {"classes": np.unique(y)} if "classes" in taken else {}
            with pytest.raises(ValueError, match=f"^{name} is a Dask collection"):
                fit(**arguments)
            assert not reads


def test_methods_that_do_not_go_row_by_row_refuse(data):
    for kind, call in [
        (riata.DecisionTreeRegressor, lambda model, X: model.decision_path(X)),
        (riata.AdaBoostRegressor, lambda model, X: next(model.staged_predict(X))),
        (riata.NearestNeighbors, lambda model, X: model.radius_neighbors(X, 1.0)),
        (riata.NearestNeighbors, lambda model, X: model.kneighbors_graph(X)),
        (riata.KNeighborsDensity, lambda model, X: model.score(X)),
    ]:
        model, X, *_ = fitted(kind, data)
        with pytest.raises(ValueError, match="X is a Dask collection"):
            call(model, watched(X, reads := []))
        assert not reads
    model, X, y, _ = fitted(riata.AdaBoostRegressor, data)
    with pytest.raises(ValueError, match="y is a Dask collection"):
        model.staged_score(X, da.from_array(y))


def test_tables_are_predicted_lazily_by_name(table):
    frame, y = table
    X = dd.from_pandas(frame[frame.columns[::-1]].assign(extra="x"), 4)
    vote = riata.VotingRegressor([("a", riata.Ridge())])
    for model in riata.Ridge(), riata.DecisionTreeRegressor(max_depth=4), vote:
        assert_same_answer(model.fit(frame, y).predict(X[X["a"] < 1]), model.predict(frame[frame["a"] < 1]))
    with pytest.raises(ValueError, match="X lacks the column 'b'"):
        model.predict(X.drop(columns="b"))


def test_other_arguments_and_shapes_carry_over(data):
    X, y, weight, offset = data
    blocks, counts = da.from_array(X, (250, 4)), np.abs(y).round()
    model = riata.BayesianRidge().fit(X, y, offset=offset)
    assert_same_answer(model.predict(blocks, True, da.from_array(offset, 99)), model.predict(X, True, offset))
    assert_same_answer(model.predict(X, offset=da.from_array(offset, 99)), model.predict(X, offset=offset))
    with pytest.raises(ValueError, match="fitted with an offset"):
        model.predict(blocks)
    path = riata.fit_path(X, y)
    assert_same_answer(path.predict(blocks), path.predict(X))
    assert_same_answer(path.predict(X=blocks, fraction=0.5), path.predict(X, fraction=0.5))
    model = riata.Lasso(0.1, family="poisson").fit(X, counts, offset=offset)
    assert model.score(blocks, counts, weight, offset) == pytest.approx(
        model.score(X, counts, weight, offset)
    )
    model = riata.KNeighborsClassifier().fit(X, np.column_stack([y > 0, counts]))
    assert_same_answer(model.predict_proba(blocks), model.predict_proba(X))
    members = [("a", riata.LogisticRegression()), ("b", riata.DecisionTreeClassifier())]
    model = riata.VotingClassifier(members, voting="soft", flatten_transform=False).fit(X, y > 0)
    assert_same_answer(model.transform(blocks), model.transform(X))


def test_a_member_that_refuses_made_up_rows_still_predicts():
    X = np.arange(60).reshape(-1, 1) % 3 + 5
    model = riata.VotingRegressor([("a", make_pipeline(OneHotEncoder(), riata.Ridge()))]).fit(X, X[:, 0])
    assert_same_answer(model.predict(da.from_array(X, ((0, 60), 1))), model.predict(X))


def test_a_prediction_does_not_follow_a_later_fit(data):
    X, y, *_ = data
    with pytest.raises(NotFittedError):
        riata.Ridge().predict(da.from_array(X))
    model = riata.Ridge().fit(X, y)
    found, expected = model.predict(da.from_array(X)), model.predict(X)
    model.fit(X, -y)
    assert_same_answer(found, expected)


def test_a_method_exists_only_where_it_did():
    assert not hasattr(riata.VotingClassifier([], voting="hard"), "predict_proba")
    assert list(inspect.signature(riata.Lasso().predict).parameters) == ["X", "offset"]


def test_dask_is_not_imported_for_data_in_memory():
    loaded = run_code("""
        import sys, numpy as np, riata
        X = np.random.default_rng(0).normal(size=(50, 2))
        [getattr(riata, name) for name in riata.__all__]
        for model in riata.LassoCV(), riata.RandomForestRegressor(2):
            model.fit(X, X[:, 0]).score(X, X[:, 0])
        print(*sys.modules)
    """).split()
    assert "riata" in loaded
    assert not {"dask", "distributed"} & set(loaded)
