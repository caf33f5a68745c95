"""One reading of `random_state` for every family."""

import pytest
from sklearn.datasets import load_iris

import riata
from riata.selection.seeds import draw_seeds

SEEDED = {
    "LassoCV": {},
    "LassoLars": {"jitter": 0.1},
    "RandomForestClassifier": {},
    "AdaBoostClassifier": {},
    "PegasosClassifier": {},
    "MLPRegressor": {},
}


def test_fewer_seeds_are_the_first_of_more():
    assert draw_seeds(3, 5) == draw_seeds(3, 50)[:5]


@pytest.mark.parametrize("name", SEEDED)
@pytest.mark.parametrize("seed", [-1, 2**32, 0.5, "one"])
def test_a_bad_seed_gets_one_message_in_every_family(name, seed):
    with pytest.raises(ValueError, match=f"random_state must be None, .*; got {seed!r}"):
        getattr(riata, name)(random_state=seed, **SEEDED[name]).fit(*load_iris(return_X_y=True))
