"""Offsets and units, for the models that have no coefficients to compare too."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import is_regressor

import riata
from tests.contract.models import KINDS, each_kind, quick, small_task
from tests.support import data
from tests.test_contract import output

pytestmark = pytest.mark.filterwarnings("ignore:Training was still making progress")
REGRESSORS = [kind for kind in KINDS if is_regressor(quick(kind))]
# Their objectives hold an L1 penalty in the target's units, or add one to an L2 penalty.
IN_TARGET_UNITS = {riata.Lasso, riata.ElasticNet, riata.ElasticNetCV, riata.LassoLars, riata.LarsEN}


@each_kind
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_moving_a_column_to_unix_times_changes_no_answer(kind, container):
    X, y = small_task(kind, 60)
    moved = container(X + data.UNIX_TIME * np.eye(4)[1])
    assert_allclose(output(quick(kind).fit(moved, y), moved), output(quick(kind).fit(X, y), X), atol=1e-3)


@pytest.mark.parametrize("kind", REGRESSORS, ids=lambda kind: kind.__name__)
def test_predictions_follow_the_targets_origin_and_units(kind):
    X, y = small_task(kind, 60)
    expected = quick(kind).fit(X, y).predict(X)
    assert_allclose(quick(kind).fit(X, y + data.UNIX_TIME).predict(X) - data.UNIX_TIME, expected, atol=1e-4)
    for unit in () if kind in IN_TARGET_UNITS else (2.0**-60, 2.0**60):
        assert_allclose(quick(kind).fit(X, y * unit).predict(X) / unit, expected, atol=1e-4)
