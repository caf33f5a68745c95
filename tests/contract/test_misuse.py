"""No parameter, changed attribute or malformed matrix crashes or hangs the interpreter."""

import copy
from contextlib import contextmanager, suppress

import dask.array as da
import numpy as np
import pytest
from scipy import sparse

import riata
from tests.contract.models import call, each_kind, methods_of, quick, small_task
from tests.support.malformed import MALFORMED
from tests.test_contract import output, parameters_of

pytestmark = pytest.mark.filterwarnings("ignore")

NONSENSE = [
    None,
    -1,
    0,
    np.nan,
    np.inf,
    1e308,
    5e-324,
    2**31 - 1,
    2**62,
    10**400,
    "?",
    [],
    [[1]],
    {1: 2},
    object(),
]
# These ask for that much work, which a large enough machine would really try.
_AMOUNTS = {"alphas", "Cs", "hidden_layer_sizes", "n_estimators", "robust_iterations"}


def nonsense_for(name):
    return [value for value in NONSENSE if name not in _AMOUNTS or value not in (2**31 - 1, 2**62)]


@contextmanager
def answered_or_refused(case, *errors):
    try:
        with suppress(*errors):
            yield
    except BaseException as error:
        error.add_note(f"with {case}")
        raise


@each_kind
def test_nonsense_for_a_parameter_is_used_or_refused(kind, monkeypatch, tmp_path):
    # Any text will do as the name of a search's journal.
    monkeypatch.chdir(tmp_path)
    X, y = small_task(kind)
    fitted = quick(kind).fit(X, y)
    for name in parameters_of(kind):
        for value in nonsense_for(name):
            for refits in True, False:
                model = copy.copy(fitted)
                setattr(model, name, value)
                with answered_or_refused(
                    f"{name}={value!r:.20}",
                    ValueError,
                    TypeError,
                    MemoryError,
                    *[AttributeError] * (not refits),
                ):
                    output(model.fit(X, y) if refits else model, X[:2])


def changes(value):
    """Values of another shape, type or size."""
    yield from (None, "?")
    if sparse.issparse(value):
        yield from (value[:1], value[:, :1], value.tocoo())
    elif isinstance(value, np.ndarray) and value.ndim:
        yield from (value[:0], value[:1], value[..., :1], value[None], value.T[::-1], np.repeat(value, 9, -1))
        if value.dtype.kind in "iuf":
            yield from (
                value + np.int64(10**9),
                -1 - value.astype(np.int64),
                value * np.nan,
                value.astype("i1"),
            )
    elif isinstance(value, list | tuple):
        yield from (value[:0], value[:1], value * 2, [None] * len(value))
        if value and isinstance(value[0], np.ndarray):
            yield from ([changed, *value[1:]] for changed in changes(value[0]))
    elif isinstance(value, int | float | np.number):
        yield from (-1, 0, value + 1, 10**6, np.nan)


@each_kind
def test_a_replaced_attribute_gives_an_answer_or_an_error(kind):
    X, y = small_task(kind)
    fitted = quick(kind, warm_start=True).fit(X, y)
    expected = output(fitted, X)
    for name in (name for name in dir(fitted) if name[-1] == "_" != name[0] and hasattr(fitted, name)):
        for value in changes(getattr(fitted, name)):
            model = copy.copy(fitted)
            try:
                setattr(model, name, value)
            except (AttributeError, TypeError, ValueError):
                continue
            width = value if name == "n_features_in_" and isinstance(value, int) and 0 < value < 9 else 4
            rows = np.resize(X, (9, width))
            for method in methods_of(fitted):
                for given in rows, sparse.csr_array(rows):
                    with answered_or_refused(f"{name}={value!r}", Exception):
                        call(model, method, given)
            if "warm_start" in parameters_of(kind):
                with answered_or_refused(f"{name}={value!r}", Exception):
                    model.fit(X, y)
    np.testing.assert_array_equal(output(fitted, X), expected)


@each_kind
def test_every_method_refuses_a_malformed_sparse_matrix(kind):
    X, y = small_task(kind)
    model, few = quick(kind).fit(X, y), np.array([0, 1, 2, 0])
    takes_y = ["fit", "partial_fit", "score", "cost_complexity_pruning_path"]
    for fault, make in MALFORMED.items():
        for name in methods_of(model) + [name for name in takes_y if hasattr(model, name)]:
            with answered_or_refused(f"{fault} in {name}"), pytest.raises(ValueError, match="malformed"):
                getattr(model, name)(make(), few) if name in takes_y else call(model, name, make())


@pytest.mark.parametrize("function", [riata.fit_path, riata.lars_en_path])
@pytest.mark.parametrize("fault", MALFORMED)
def test_paths_refuse_a_malformed_sparse_matrix(function, fault):
    with pytest.raises(ValueError, match="malformed"):
        function(MALFORMED[fault](), np.arange(4.0))
    with pytest.raises(ValueError, match="malformed"):
        function(np.eye(4), np.arange(4.0)).predict(MALFORMED[fault]())


@pytest.mark.parametrize("fault", MALFORMED)
def test_whatever_cuts_rows_for_a_model_refuses_a_malformed_sparse_matrix(fault):
    y = np.arange(4.0)
    for use in (
        lambda X: riata.plot.bias_variance(riata.Lasso(), X, y, values=[1, 0.1]),
        lambda X: quick(riata.SearchCV).plan(X, y),
        lambda X: riata.Ridge().fit(X, da.from_array(y, 2)),
        lambda X: riata.Ridge().fit(np.eye(4), y, offset=y).predict(X, offset=da.from_array(y, 2)),
    ):
        with pytest.raises(ValueError, match="malformed"):
            use(MALFORMED[fault]())


@pytest.mark.parametrize("function", [riata.fit_path, riata.lars_en_path])
def test_paths_use_or_refuse_nonsense(function):
    X, y = small_task(riata.Lasso)
    for name in list(parameters_of(function))[2:]:
        for value in nonsense_for(name):
            with answered_or_refused(f"{name}={value!r:.20}", ValueError, TypeError, MemoryError):
                function(X, y, **{name: value})
    path = function(X, y)
    for name in (name for name in vars(path) if name[0] != "_"):
        for value in changes(getattr(path, name)):
            changed = copy.copy(path)
            setattr(changed, name, value)
            for given in X, sparse.csr_array(X), sparse.csc_array(X):
                with answered_or_refused(f"{name}={value!r}", Exception):
                    changed.predict(given)
