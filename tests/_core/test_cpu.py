"""Each instruction level that the machine has gives the right answers with its own build."""

import pytest

from riata._core.cpu import LEVEL, available_levels
from tests.support.processes import run_code

EVERY_ROUTE = """
    import sys
    from pathlib import Path

    import numpy as np

    import riata
    from tests.support import data
    from tests.support.optimality import Objective
    from tests.support.routes import ROUTES

    for name, route in ROUTES.items():
        X, y = data.regression(*route.shape, correlation=0.5)
        options = {"l1_ratio": 0.7, "sample_weight": np.linspace(1, 2, len(y)), "bounds": (-1, 9)}
        objective = Objective(X, y, **options)
        for stored in (X, np.asfortranarray(X), np.float32(X), np.asfortranarray(np.float32(X))):
            with route.taken():
                path = riata.fit_path(route.store(stored), y, alphas=10, eps=1e-2, tol=1e-12, **options)
            assert max(map(objective.violation, path.alphas, path.coef)) < 2e-6, name

    for name, module in sys.modules.items():
        if name.startswith("riata.") and name.count(".") == 2 and not module.__file__.endswith(".py"):
            print(Path(module.__file__).name.partition(".")[0])
"""


@pytest.mark.parametrize("level", available_levels())
def test_every_route_is_solved_by_the_kernels_of_the_level(level):
    kernels = run_code(EVERY_ROUTE, RIATA_CPU=level).split()
    assert f"linear_descent_{level}" in kernels
    assert {name.rpartition("_")[2] for name in kernels} == {level}


def test_the_fastest_level_is_the_default():
    assert run_code("from riata._core.cpu import LEVEL; print(LEVEL)", RIATA_CPU="").split() == [
        available_levels()[-1]
    ]


def test_an_unknown_level_is_refused_with_the_choices():
    with pytest.raises(AssertionError, match=rf"ImportError: RIATA_CPU='sse9'.*{LEVEL}"):
        run_code("import riata.linear", RIATA_CPU="sse9")
