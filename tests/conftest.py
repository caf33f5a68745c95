"""Settings for the whole suite. `--hypothesis-profile=thorough` searches longer, from a new seed."""

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

_UNTIMED = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=25, derandomize=True, **_UNTIMED)
settings.register_profile("thorough", max_examples=1000, derandomize=False, **_UNTIMED)
settings.load_profile("quick")
