"""What every function of `riata.kernels` makes of its arguments."""

import doctest
import inspect
from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from riata import kernels
from tests.support.processes import run_code

X = np.random.default_rng(0).integers(0, 9, (20, 3)).astype(float)
y, weight = X @ [1, 2, 0] + np.arange(20) % 2, np.arange(1.0, 21)
ROWS = {"X": X, "y": y, "sample_weight": weight}
CALLS = {
    "lasso": ROWS | {"alpha": 0.1},
    "elastic_net": ROWS | {"alpha": 0.1},
    "elastic_net_gram": {"gram": X.T @ X, "Xy": X.T @ y, "yy": y @ y, "alpha": 0.1},
    "lars_en_path": ROWS,
    "pegasos_epoch": ROWS | {"y": np.sign(y - 12.5), "alpha": 0.1},
    "local_fit": {"X": X, "y": y, "queries": X[:2], "n_neighbors": 15},
    "adaboost_update": {"weight": weight, "loss": 1.0 * (y > 18)},
}
each_function = pytest.mark.parametrize("name", CALLS)


def result(name, **changes):
    return np.concatenate([np.ravel(part) for part in getattr(kernels, name)(**CALLS[name] | changes)])


def arrays(name):
    return {argument: value for argument, value in CALLS[name].items() if isinstance(value, np.ndarray)}


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), offset=1).reshape(array.shape)


STORAGE = {
    "fortran": np.asfortranarray,
    "float32": np.float32,
    "integer": np.int32,
    "object": lambda array: array.astype(object),
    "big-endian": lambda array: array.astype(">f8"),
    "strided": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "read-only": lambda array: np.frombuffer(array.tobytes()).reshape(array.shape),
    "unaligned": unaligned,
    "list": np.ndarray.tolist,
}


@each_function
@pytest.mark.parametrize("store", STORAGE.values(), ids=STORAGE)
def test_storage_does_not_matter(name, store):
    stored = {argument: store(value) for argument, value in arrays(name).items()}
    assert_allclose(result(name, **stored), result(name), rtol=1e-12, atol=1e-12)


@each_function
def test_input_is_never_changed(name):
    copies = {argument: value.copy() for argument, value in arrays(name).items()}
    result(name, **copies)
    for argument, value in copies.items():
        assert_array_equal(value, CALLS[name][argument])


@each_function
def test_a_bad_array_is_refused_by_name(name):
    for argument, good in arrays(name).items():
        holed = np.where(np.arange(good.size).reshape(good.shape) == 1, np.nan, good)
        misshapen = [good[None], good[:0], 1.0, [[1], [1, 2]]]
        for bad in [
            *misshapen,
            holed,
            good + 1j,
            good.astype(str),
            np.ma.masked_invalid(holed),
            sparse.eye(3),
        ]:
            with pytest.raises(ValueError, match=rf"^{argument}\b"):
                result(name, **{argument: bad})
        with pytest.raises(ValueError, match=r"shape|columns"):
            result(name, **{argument: good[:, 1:] if argument == "queries" else good[1:]})


@each_function
@pytest.mark.parametrize("bad", [-1, np.nan, np.inf, "1", [1]])
def test_a_bad_option_is_refused_by_name(name, bad):
    for argument in inspect.signature(getattr(kernels, name)).parameters.keys() - arrays(name).keys():
        with pytest.raises(ValueError, match=rf"^{argument}\b"):
            result(name, **{argument: bad})


@each_function
@pytest.mark.filterwarnings("ignore:The descent stopped")
def test_extreme_numbers_give_a_finite_result_or_an_error(name):
    defaults = {
        key: option.default for key, option in inspect.signature(getattr(kernels, name)).parameters.items()
    }
    for argument, value in (defaults | CALLS[name]).items():
        for size in (
            [5e-324, 1e-160, 1e-140, 1e140, 1e160, 1e308] if isinstance(value, float | np.ndarray) else []
        ):
            with suppress(ValueError):
                found = result(name, **{argument: value / value.max() * size if np.ndim(value) else size})
                # A loss that underflows is that of a perfect member, whose vote is infinite.
                assert np.isfinite(found[:-1] if argument == "loss" else found).all(), (argument, size)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kernels.soft_threshold(1, -1), "threshold is -1; it must be 0 or more"),
        (lambda: kernels.soft_threshold([1, 2], [1, 2, 3]), "broadcast together"),
        (lambda: result("lasso", X=X * 1e200), "change its units"),
        (lambda: result("lasso", sample_weight=0 * weight), "zero for every row"),
        (lambda: result("pegasos_epoch", y=y > 12), r"y\[\d+\] is 0; it must be -1 or 1"),
        (lambda: result("pegasos_epoch", start=([1], 0, 0)), r"start.coef has shape \(1,\)"),
        (lambda: result("pegasos_epoch", start=(X[0], 1, 0), fit_intercept=False), "start.intercept is 1"),
        (lambda: result("local_fit", n_neighbors=21), "exceeds the 20 rows"),
        (lambda: result("local_fit", degree=3), "0, 1 or 2"),
        (lambda: result("adaboost_update", loss=y), "from 0 to 1"),
    ],
)
def test_a_message_gives_the_way_out(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("name", [*CALLS, "soft_threshold"])
def test_the_examples_run(name):
    [example], report = doctest.DocTestFinder().find(getattr(kernels, name), globs={}), []
    outcome = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example, out=report.append)
    assert outcome.attempted
    assert not outcome.failed, "".join(report)


def test_small_and_wide_problems_need_no_scikit_learn():
    code = """
        import sys
        sys.modules["sklearn"] = None
        import numpy as np
        from riata import kernels

        for width in 3, 100:
            X = np.eye(3, width)
            print(kernels.lasso(X, [6, 0, 0], 1, fit_intercept=False).coef.sum().round(6))
            print(kernels.lars_en_path(X, [6, 0, 0], fit_intercept=False).coef.sum().round(6))
    """
    assert run_code(code).split() == ["3.0", "6.0"] * 2
