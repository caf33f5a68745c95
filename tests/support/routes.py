"""The solver's routes, and how to send a small problem down each."""

from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import sparse

from riata.linear import problem


@dataclass(frozen=True)
class Route:
    shape: tuple[int, int]
    store: Callable = np.asarray
    gram_limit: int | None = None

    @contextmanager
    def taken(self):
        with pytest.MonkeyPatch.context() as patch:
            if self.gram_limit is not None:
                patch.setattr(problem, "GRAM_LIMIT", self.gram_limit)
            yield


ROUTES = {
    "whole gram": Route((60, 12)),
    "growing gram": Route((40, 150)),
    # The sketch scales each block of 1024 rows on its own. The limit only rules out the whole Gram matrix.
    "sketch in blocks": Route((1100, 70), gram_limit=70),
    "rows": Route((60, 12), gram_limit=2),
    "gram then rows": Route((100, 80), gram_limit=40),
    "sparse": Route((60, 12), sparse.csc_array),
    "sparse screened": Route((40, 150), sparse.csr_array),
    "sparse rows": Route((100, 80), sparse.csc_array, gram_limit=2),
}
