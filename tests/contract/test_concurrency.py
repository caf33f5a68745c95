"""Every model answers on several threads at once, and fits in a forked child."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from tests.contract.models import KINDS, each_kind, quick, small_task
from tests.support.processes import posix_only, run_code
from tests.test_contract import output

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def _frequent_switches():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


@each_kind
@pytest.mark.usefixtures("_frequent_switches")
def test_threads_that_share_a_new_model_get_the_serial_answers(kind):
    X, y = small_task(kind, 60)
    queries = small_task(kind, 400, seed=1)[0]
    parts = [queries, queries[:1], sparse.csr_array(queries[:50]), queries[7:200]]
    # The shared model has answered nothing yet, so the threads also race for whatever it builds on first use.
    shared, serial = (quick(kind).fit(X, y) for _ in range(2))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda rows: output(shared, rows), parts * 4))
    for answer, expected in zip(found, [output(serial, rows) for rows in parts] * 4, strict=True):
        assert_array_equal(answer, expected)


@posix_only
def test_a_child_forked_after_threaded_fits_repeats_them():
    printed = run_code("""
        import os
        import signal

        from numpy import array_equal

        from riata._core import threads
        from tests.contract.models import KINDS, quick, small_task
        from tests.test_contract import output

        threads._SMALLEST_PIECE = 10
        tasks = [small_task(kind, 60) for kind in KINDS]
        models = [quick(kind, n_jobs=2).fit(X, y) for kind, (X, y) in zip(KINDS, tasks)]
        answers = [output(model, X) for model, (X, _) in zip(models, tasks)]
        if not os.fork():
            # A child that hangs must not outlive the test.
            signal.alarm(100)
            for model, (X, y), answer in zip(models, tasks, answers):
                same = array_equal([output(model, X), output(model.fit(X, y), X)], [answer, answer])
                print(type(model).__name__ * same, flush=True)
            os._exit(0)
        os.wait()
    """)
    assert printed.split() == [kind.__name__ for kind in KINDS]
