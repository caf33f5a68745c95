"""Settings for the whole suite. `--hypothesis-profile=thorough` searches longer, from a new seed."""

import pytest
from hypothesis import HealthCheck, settings

from tests.support.routes import ROUTES

_UNTIMED = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=25, derandomize=True, **_UNTIMED)
settings.register_profile("thorough", max_examples=1000, derandomize=False, **_UNTIMED)
settings.load_profile("quick")


@pytest.fixture(params=ROUTES)
def route(request):
    """Each route of the descent in turn. Give it data of `route.shape`, passed through `route.store`."""
    with ROUTES[request.param].taken():
        yield ROUTES[request.param]
