"""Fitting and predicting again and again keeps no memory."""

import ctypes
from contextlib import suppress

import numpy as np
import pytest
from scipy import sparse

from tests.contract.models import each_kind, quick, small_task
from tests.support.leaks import counts_memory, leaks
from tests.test_contract import output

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
