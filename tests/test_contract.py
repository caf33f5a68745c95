"""What every estimator promises. A class joins by being listed in `riata.__all__`."""

import inspect
import io
import pickle
import warnings
from functools import partial

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import all_estimators, get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import riata
from riata._core import threads
from riata._core.stored import FORMAT_VERSION
from tests.support import data
from tests.support.storage import FORMS, left_unchanged

PUBLIC = [getattr(riata, name) for name in riata.__all__]
KINDS = [item for item in PUBLIC if inspect.isclass(item) and issubclass(item, BaseEstimator)]
# These have no default members or space. Their own tests hold them to scikit-learn's checks.
COMPOSITES = {
    riata.VotingClassifier: lambda: {
        "estimators": [
            ("line", riata.LogisticRegression(tol=1e-12)),
            ("tree", riata.DecisionTreeClassifier()),
        ],
        "voting": "soft",
    },
    riata.VotingRegressor: lambda: {
        "estimators": [("line", riata.Ridge()), ("tree", riata.DecisionTreeRegressor())]
    },
    # Two candidates share a path, and the third is fitted alone.
    riata.SearchCV: lambda: {
        "estimator": riata.Ridge(),
        "space": [{"alpha": [1, 9]}, {"standardize": [True]}],
    },
}
ESTIMATORS = [kind for kind in KINDS if kind not in COMPOSITES]
NAMESAKES = dict(all_estimators())

# These only pick or tune scikit-learn's own solvers.
SOLVER_PARAMETERS = {"solver", "precompute", "selection", "algorithm", "dual", "copy_X"}
# By class name: the parameters and fitted attributes of its namesake that it lacks for a reason of its own.
LEFT_OUT = {}
# By class name: {check: the numerical rule that forces the waiver}.
WAIVED_CHECKS = {}
# These draw rows, so whole weights equal repeated rows only in distribution.
RESAMPLING = [
    kind for kind in ESTIMATORS if kind.__name__.startswith(("Bagging", "RandomForest", "AdaBoostReg"))
]
# Their batches draw rows too, and their sums are in float32, so a check may pass on one processor alone.
NETWORKS = [riata.MLPClassifier, riata.MLPRegressor]
RESAMPLING += NETWORKS
for kind in (kind for kind in RESAMPLING if "Boost" not in kind.__name__):
    checks = [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")]
    WAIVED_CHECKS[kind.__name__] = dict.fromkeys(checks, "a weight is a count in distribution")
# No rule says when a network has converged, and on these few rows it would learn for ever.
pytestmark = pytest.mark.filterwarnings("ignore:Training was still making progress")


def parameters_of(function):
    return inspect.signature(function).parameters


def takes(kind, name):
    return name in parameters_of(kind) or name in parameters_of(kind.fit)


def takes_nan(kind):
    return get_tags(kind()).input_tags.allow_nan


def each_estimator(*needs, where=lambda kind: True, among=ESTIMATORS):
    """Parametrise `kind` over the classes whose constructor or `fit` takes all of `needs`."""
    kinds = [kind for kind in among if where(kind) and all(takes(kind, name) for name in needs)]
    return pytest.mark.parametrize("kind", kinds, ids=lambda kind: kind.__name__)


each_kind_with = partial(each_estimator, among=KINDS)
each_namesake = each_estimator(where=lambda kind: kind.__name__ in NAMESAKES)


def made(kind, **settings):
    """A model with those of the settings that it takes."""
    settings = COMPOSITES.get(kind, dict)() | settings
    return kind(**{name: value for name, value in settings.items() if name in parameters_of(kind)})


def build(kind, **settings):
    """A tightly solved model whose penalty leaves it something to learn."""
    return made(kind, **{"tol": 1e-12, "alpha": 0.05, "random_state": 0, "n_estimators": 10} | settings)


def task(kind, maker=data.regression, *shape):
    X, y = maker(*shape)
    return X, (y > np.median(y)).astype(int) if is_classifier(made(kind)) else y


def output(model, X, **options):
    """The model's most finely graded answer."""
    names = ("decision_function", "predict_proba", "predict", "score_samples", "kneighbors")
    return getattr(model, next((name for name in names if hasattr(model, name)), "predict"))(X, **options)


def fitted_names(model):
    return {name for name in vars(model) if name.endswith("_") and not name.startswith("_")}


def test_the_contract_finds_the_estimators():
    assert {riata.Lasso, riata.ElasticNetCV} <= set(ESTIMATORS)


# scikit-learn's conventions


@parametrize_with_checks(
    [kind(n_estimators=10) if takes(kind, "n_estimators") else kind() for kind in ESTIMATORS],
    expected_failed_checks=lambda model: WAIVED_CHECKS.get(type(model).__name__, {}),
)
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


@each_namesake
def test_the_parameters_of_the_namesake_are_taken(kind):
    theirs, ours = parameters_of(NAMESAKES[kind.__name__]), parameters_of(kind)
    wanted = {name for name, parameter in theirs.items() if str(parameter.default) != "deprecated"}
    wanted -= SOLVER_PARAMETERS | LEFT_OUT.get(kind.__name__, set())
    assert wanted <= set(ours)
    # A network's solver changes its result.
    assert SOLVER_PARAMETERS & set(ours) == ({"solver"} if kind in NETWORKS else set())

    def positional(parameters):
        return [name for name in parameters if parameters[name].kind != inspect.Parameter.KEYWORD_ONLY]

    expected = [name for name in positional(theirs) if name in wanted]
    assert positional(ours)[: len(expected)] == expected


@each_namesake
def test_the_fitted_attributes_of_the_namesake_are_there(kind):
    X, y = task(kind)
    with warnings.catch_warnings(action="ignore"):
        theirs = NAMESAKES[kind.__name__]().fit(X, y)
    ours = kind().fit(X, y)
    wanted = fitted_names(theirs) - LEFT_OUT.get(kind.__name__, set())
    assert not {name for name in wanted if not hasattr(ours, name)}
    for name in wanted & {"coef_", "intercept_", "classes_"}:
        assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name)), name


@each_estimator(where=lambda kind: hasattr(kind, "predict"))
def test_a_pipeline_in_a_grid_search_equals_the_direct_fit(kind):
    X, y = task(kind)
    pipeline = make_pipeline(StandardScaler(), build(kind))
    search = GridSearchCV(pipeline, {"standardscaler__with_std": [False, True]}, cv=2, error_score="raise")
    search.fit(X, y)
    scaled = search.best_estimator_[0].transform(X)
    assert_allclose(output(search, X), output(build(kind).fit(scaled, y), scaled), atol=1e-9)
    # Trees cannot follow a plane from 40 rows.
    assert search.best_score_ > (0.2 if takes_nan(kind) else 0.6)


@each_estimator()
def test_a_clone_has_the_parameters_and_not_the_fit(kind):
    X, y = task(kind)
    model = build(kind).fit(X, y)
    copy = clone(model)
    assert copy.get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        output(copy, X)
    assert_array_equal(output(copy.fit(X, y), X), output(model, X))


@each_kind_with()
def test_a_second_fit_forgets_the_first(kind):
    X, y = task(kind)
    model = build(kind).fit(*task(kind, data.small_integers)).fit(X, y)
    assert_array_equal(output(model, X), output(build(kind).fit(X, y), X))


# Pickles


class PlainUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        is_public = module == "riata" and name in riata.__all__
        assert is_public or module.partition(".")[0] in ("builtins", "numpy"), f"{module}.{name} is stored"
        return super().find_class(module, name)


@each_kind_with()
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_pickle_holds_only_arrays_built_ins_and_public_names(kind, container):
    X, y = task(kind)
    model = build(kind).fit(container(X), y)
    restored = PlainUnpickler(io.BytesIO(pickle.dumps(model))).load()
    assert vars(restored).keys() == vars(model).keys()
    assert_array_equal(output(restored, X), output(model, X))


@each_kind_with()
def test_a_pickle_from_a_later_format_is_refused(kind):
    state = build(kind).fit(*task(kind)).__getstate__()
    assert state["_format_version"] == FORMAT_VERSION
    with pytest.raises(ValueError, match="upgrade riata"):
        made(kind).__setstate__(state | {"_format_version": FORMAT_VERSION + 1})


# The numerical rules


@each_kind_with()
@pytest.mark.parametrize("form", FORMS)
def test_storage_changes_neither_the_fit_nor_the_input(kind, form):
    X, y = task(kind, data.small_integers)
    weight = {"sample_weight": np.linspace(1, 3, len(y))} if takes(kind, "sample_weight") else {}
    stored = FORMS[form](X)
    with left_unchanged(stored, y, *weight.values()):
        result = output(build(kind).fit(stored, y, **weight), stored)
    assert_allclose(result, output(build(kind).fit(X, y, **weight), X), atol=1e-5)


@each_estimator("fit_intercept")
@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, sparse.csc_array])
@pytest.mark.parametrize("standardize", [False, True])
def test_a_column_of_unix_times_loses_nothing(kind, container, standardize):
    X, y = task(kind)
    shifted = container(X + data.UNIX_TIME * np.eye(X.shape[1])[0])
    plain, model = (build(kind, standardize=standardize).fit(rows, y) for rows in (X, shifted))
    assert_allclose(model.coef_, plain.coef_, atol=1e-5)
    assert_allclose(output(model, shifted), output(plain, X), atol=1e-4)


@each_estimator("standardize")
def test_a_standardised_fit_ignores_the_units_of_the_columns(kind):
    X, y = task(kind)
    scaled = X * np.geomspace(1e-12, 1e12, X.shape[1])
    plain, model = (build(kind, standardize=True).fit(rows, y) for rows in (X, scaled))
    assert_allclose(output(model, scaled), output(plain, X), atol=1e-5)


@each_estimator("offset", where=lambda kind: not is_classifier(kind()))
def test_an_offset_is_a_known_part_of_the_target(kind):
    X, y = task(kind)
    offset = np.cos(np.arange(len(y)))
    model, reference = build(kind).fit(X, y, offset=offset), build(kind).fit(X, y - offset)
    assert_allclose(model.predict(X, offset=offset), reference.predict(X) + offset, atol=1e-6)


@each_estimator("offset")
def test_a_model_fitted_with_an_offset_needs_one_to_predict(kind):
    X, y = task(kind)
    offset = np.cos(np.arange(len(y)))
    model = build(kind).fit(X, y, offset=offset)
    assert_allclose(output(model, X, offset=offset + 2), output(model, X, offset=offset) + 2, atol=1e-9)
    with pytest.raises(ValueError, match="offset"):
        model.predict(X)


@each_kind_with("sample_weight", where=lambda kind: kind not in RESAMPLING)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("standardize", [False, True])
def test_whole_weights_equal_repeated_rows(kind, container, standardize):
    X, y = task(kind)
    weight, rows = data.counted_rows(len(y))
    fold = np.arange(len(y)) % 4
    weighted = build(kind, standardize=standardize, cv=PredefinedSplit(fold))
    repeated = build(kind, standardize=standardize, cv=PredefinedSplit(fold[rows]))
    weighted.fit(container(X), y, sample_weight=weight)
    repeated.fit(container(X[rows]), y[rows])
    assert_allclose(output(weighted, X), output(repeated, X), atol=1e-5)


@each_kind_with("sample_weight")
def test_a_row_of_weight_zero_is_no_row(kind):
    X, y = task(kind)
    weight, _ = data.counted_rows(len(y))
    kept = weight > 0
    spoilt = build(kind).fit(np.where(kept[:, None], X, 1e100), y, sample_weight=weight)
    dropped = build(kind).fit(X[kept], y[kept], sample_weight=weight[kept])
    assert_array_equal(output(spoilt, X), output(dropped, X))


@each_kind_with("n_jobs")
@pytest.mark.parametrize("shape", [(300, 12), (40, 90)], ids=["tall", "wide"])
def test_the_number_of_threads_changes_no_bit(kind, shape, monkeypatch):
    # Data this small would otherwise be one piece, on one thread.
    monkeypatch.setattr(threads, "_SMALLEST_PIECE", 100)
    X, y = task(kind, data.regression, *shape)
    # A search would take seconds to start processes.
    with joblib.parallel_config(backend="threading"):
        serial, *threaded = (output(build(kind, n_jobs=count, tol=1e-6).fit(X, y), X) for count in (1, 2, 5))
    for result in threaded:
        assert_array_equal(result, serial)


# Bad input


def with_entry(array, place, value):
    array = array.astype(float)
    array[place] = value
    return array


BAD_INPUT = {
    "NaN in X": (lambda X, y: {"X": with_entry(X, (7, 4), np.nan)}, r"X .*NaN.*column 4"),
    "infinity in X": (lambda X, y: {"X": with_entry(X, (0, 2), -np.inf)}, r"X .*infinity.*column 2"),
    "NaN in sparse X": (
        lambda X, y: {"X": sparse.csr_array(with_entry(X, (7, 4), np.nan))},
        r"X .*NaN.*column 4",
    ),
    "NaN in y": (lambda X, y: {"y": with_entry(y, 3, np.nan)}, r"\by\b.*(NaN|missing)"),
    "short y": (lambda X, y: {"y": y[:-1]}, r"\by\b.*79.*80"),
    "no rows": (lambda X, y: {"X": X[:0], "y": y[:0]}, r"X has 0 sample"),
    "no columns": (lambda X, y: {"X": X[:, :0]}, r"X has 0 feature"),
    "negative weight": (
        lambda X, y: {"sample_weight": with_entry(np.ones(len(y)), 5, -2)},
        r"sample_weight.*negative.*-2",
    ),
    "NaN weight": (lambda X, y: {"sample_weight": np.full(len(y), np.nan)}, r"sample_weight.*NaN"),
    "zero weights": (lambda X, y: {"sample_weight": np.zeros(len(y))}, r"sample_weight.*zero"),
    "short weights": (lambda X, y: {"sample_weight": np.ones(3)}, r"sample_weight.*3.*80"),
    "infinite offset": (lambda X, y: {"offset": np.full(len(y), np.inf)}, r"offset.*infinity"),
    "short offset": (lambda X, y: {"offset": np.ones(3)}, r"offset.*3.*80"),
    "short groups": (lambda X, y: {"groups": np.arange(3)}, r"groups.*3.*80"),
}
BAD_PARAMETERS = {
    "alpha": [-1, np.nan, "1"],
    "alphas": [0, [1, -1], []],
    "bounds": [(1, 0), 3, (np.nan, 1), ([0, 0], None)],
    "C": [-1, np.nan],
    "cv": [1, 1000, "all", 2.5],
    "eps": [-1],
    "fit_intercept": ["yes"],
    "l1_ratio": [-0.1, 1.5, np.nan],
    "max_iter": [-2, 2.5],
    "n_jobs": [0, 1.5],
    "penalty_factor": [-1, np.nan, [1, 1]],
    "positive": ["yes"],
    "relax": [-0.1, 2],
    "rule": ["2se"],
    "scoring": ["no such scorer", 3],
    "standardize": ["yes"],
    "tol": [-1, np.nan],
}


@pytest.mark.parametrize(
    ("kind", "fault"),
    [
        (kind, fault)
        for kind in ESTIMATORS
        for fault, (spoil, _) in BAD_INPUT.items()
        if all(takes(kind, name) for name in spoil(*data.regression()))
        and (hasattr(kind, "predict") or not fault.endswith(" y"))
        if not (takes_nan(kind) and fault in ("NaN in X", "NaN in sparse X"))
    ],
)
def test_bad_input_is_named_and_leaves_the_last_fit_alone(kind, fault):
    X, y = task(kind)
    model = build(kind).fit(X, y)
    before = output(model, X)
    spoil, message = BAD_INPUT[fault]
    with pytest.raises(ValueError, match=message):
        model.fit(**{"X": X, "y": y} | spoil(X, y))
    assert_array_equal(output(model, X), before)


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind in ESTIMATORS for name in BAD_PARAMETERS if takes(kind, name)]
)
def test_a_parameter_out_of_range_is_named(kind, name):
    for value in BAD_PARAMETERS[name]:
        with pytest.raises(ValueError, match=rf"\b{name}\b"):
            kind(**{name: value}).fit(*task(kind))


@each_estimator(where=lambda kind: not takes_nan(kind))
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_predict_refuses_nan_even_in_a_column_that_the_model_ignores(kind, container):
    X, y = task(kind)
    model = kind().fit(X, y)
    with pytest.raises(ValueError, match=r"X .*NaN.*column 5"):
        output(model, container(with_entry(X, (3, 5), np.nan)))
    with pytest.raises(ValueError, match=r"X has 5 .*6"):
        output(model, container(X[:, :5]))
