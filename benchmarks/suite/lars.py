"""LARS and LARS-EN."""

from functools import partial

import riata
from benchmarks.suite.common import LAYOUTS, Benchmark, load, measured


@measured
class Knots(Benchmark):
    params = (list(LAYOUTS), [0.0, 0.01])
    param_names = ("layout", "l2")

    def setup(self, layout: str, l2: float) -> None:
        self.call = partial(riata.lars_en_path, *load(layout), l2=l2, max_steps=200)
