"""Ridge regression."""

from functools import partial

import numpy as np

import riata
from benchmarks.suite.common import Benchmark, load, measured


@measured
class Fit(Benchmark):
    def setup(self, layout: str) -> None:
        self.call = partial(riata.Ridge(1.0).fit, *load(layout))


@measured
class LeaveOneOut(Benchmark):
    def setup(self, layout: str) -> None:
        self.call = partial(riata.RidgeCV(alphas=np.geomspace(1e5, 1e-2, 100)).fit, *load(layout))
