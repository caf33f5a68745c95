"""A job too large for memory is refused in advance, by a message that names its size."""

import re
import sys

import pytest

from tests.support.processes import run_python


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_every_oversized_job_is_refused_before_an_allocation_fails():
    outcomes = dict(line.split("\t") for line in run_python("-m", "tests.contract.oversized").splitlines())
    assert len(outcomes) > 50
    # With no cap, an allocation that fails here would have been granted, and the process killed later.
    refusal = re.compile(r"would need about [\d,.]+ GiB|4096 (columns that LARS|rows or columns)")
    assert not {job: outcome for job, outcome in outcomes.items() if not refusal.search(outcome)}
