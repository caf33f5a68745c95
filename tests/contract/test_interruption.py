"""Wherever Ctrl-C lands in a fit, the model is the old one or the new one, and the next fit works."""

import copy
import sys
from inspect import CO_GENERATOR
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

import riata
from riata._core import threads
from tests.contract.models import each_kind, quick, small_task
from tests.test_contract import output

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

_SOURCE = str(Path(riata.__file__).parent)


def interrupted(work, point):
    """Raise KeyboardInterrupt at a point where Python could deliver it; returns how many points passed.

    Those are the starts of riata's functions, and the returns from the built-in ones that they call.
    """
    passed = 0

    def watch(frame, event, _):
        nonlocal passed
        code = frame.f_code
        # Python swallows an exception in a generator that is being discarded.
        in_function = code.co_filename.startswith(_SOURCE) and not code.co_flags & CO_GENERATOR
        if event in ("call", "c_return") and in_function:
            passed += 1
            if passed == point:
                raise KeyboardInterrupt

    sys.setprofile(watch)
    try:
        work()
    except KeyboardInterrupt:
        assert passed == point
    else:
        assert not 0 < point <= passed, "the interrupt was swallowed"
    finally:
        sys.setprofile(None)
    return passed


def answer(model, X):
    try:
        return np.asarray(output(model, X)).tobytes()
    except NotFittedError:
        return None


@each_kind
def test_an_interrupted_fit_is_all_or_nothing(kind):
    (X, y), other = small_task(kind), small_task(kind, 24, seed=1)
    starts, new = [quick(kind), quick(kind).fit(*other)], quick(kind).fit(X, y)
    allowed = [{answer(start, X), answer(new, X)} for start in starts]
    for start, answers in zip(starts, allowed, strict=True):
        model = copy.deepcopy(start)
        count = interrupted(lambda: model.fit(X, y), 0)  # noqa: B023
        # The fit is stored last, so the end gets a closer look.
        for point in {*np.linspace(1, count, 15, dtype=int), *range(max(count - 30, 1), count, 3)}:
            model = copy.deepcopy(start)
            interrupted(lambda: model.fit(X, y), point)  # noqa: B023
            assert answer(model, X) in answers, point
            assert vars(model).keys() in (vars(start).keys(), vars(new).keys()), point
    assert_array_equal(output(model.fit(X, y), X), output(new, X))
    assert threads.granted_threads() == 1
