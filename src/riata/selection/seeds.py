"""Turn a user's `random_state` into a generator, or into seeds for the solvers."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state


def read_random_state(random_state: Any) -> np.random.RandomState:
    try:
        random: np.random.RandomState = check_random_state(random_state)
    except ValueError:
        raise ValueError(
            f"random_state must be None, a whole number in [0, 2**32) or a RandomState; got {random_state!r}"
        ) from None
    return random


def draw_seeds(random_state: Any, count: int) -> list[int]:
    """Fewer seeds are the first of more."""
    return read_random_state(random_state).randint(2**31 - 1, size=count).tolist()
