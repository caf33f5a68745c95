"""Fitting and predicting again and again keeps no memory."""

import ctypes
from contextlib import suppress
from itertools import cycle, islice

import numpy as np
import pytest
from scipy import sparse

from tests.contract.models import KINDS, each_kind, quick, small_task
from tests.support.leaks import bytes_in_use, counts_memory, leaks
from tests.test_contract import COMPOSITES, output, takes

pytestmark = [counts_memory, pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")]


def test_the_check_sees_one_byte_of_native_memory_or_one_object():
    malloc, kept = ctypes.CDLL(None).malloc, [None] * 4000
    places = iter(range(len(kept)))
    assert leaks(lambda: malloc(1))
    assert leaks(lambda: kept.__setitem__(next(places), object()))
    assert not leaks(lambda: np.ones(1000))


@each_kind
def test_fits_that_succeed_or_fail_keep_no_memory(kind):
    X, y = small_task(kind)
    model, rows = quick(kind), sparse.csr_array(X)

    def work():
        # Copies, so that a reference kept to the input counts too.
        for given in X.copy(), rows.copy():
            output(model.fit(given, y.copy()), given)
        with suppress(ValueError):
            model.fit(X + np.inf, y)

    assert not leaks(work)


def test_ten_thousand_fits_keep_no_memory():
    """Growth may be too rare for the rounds above to see. The models that wrap these would take minutes."""
    plain = [
        kind for kind in KINDS if not (kind in COMPOSITES or takes(kind, "cv") or takes(kind, "n_estimators"))
    ]
    jobs = cycle([(quick(kind), small_task(kind, 12, 2)) for kind in plain])

    def level_after(count):
        for model, (X, y) in islice(jobs, count):
            model.fit(X, y)
        return bytes_in_use()

    before = level_after(1000)
    # A leak would take 16 bytes a fit, at the least.
    assert level_after(10_000) - before < 80_000
