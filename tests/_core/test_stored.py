"""Models that travel with their arrays outside the pickle."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import riata
from riata.estimators.rows import read_target
from tests.support import data


def off_by_one(buffer):
    return memoryview(bytearray(b"\0" + bytes(buffer)))[1:]


def arrays_in(value):
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(item)


@pytest.mark.parametrize("kind", [riata.KNeighborsClassifier, riata.SVC, riata.LogisticRegressionCV])
def test_arrays_that_arrive_at_odd_addresses_are_aligned(kind):
    X, y = data.classification()
    model, buffers = kind().fit(X, y), []
    stream = pickle.dumps(model, protocol=5, buffer_callback=buffers.append)
    arrived = pickle.loads(stream, buffers=[off_by_one(buffer.raw()) for buffer in buffers])
    assert buffers
    assert all(array.flags.aligned for array in arrays_in(vars(arrived)))
    assert_array_equal(arrived.predict(X), model.predict(X))


def test_a_target_at_an_odd_address_is_aligned():
    y = np.frombuffer(off_by_one(np.arange(5.0).tobytes()))
    assert not y.flags.aligned
    assert read_target(y, 5).flags.aligned
