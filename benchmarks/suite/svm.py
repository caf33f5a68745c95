"""Support vector machines."""

from functools import partial

import riata
from benchmarks.suite.common import Benchmark, load, measured


@measured
class Pegasos(Benchmark):
    def setup(self, layout: str) -> None:
        self.call = partial(
            riata.PegasosClassifier(1e-3, max_iter=20, tol=None).fit, *load(layout, "binomial")
        )


@measured
class Linear(Benchmark):
    params = (*Benchmark.params, ["hinge", "squared_hinge"])
    param_names = ("layout", "loss")

    def setup(self, layout: str, loss: str) -> None:
        self.call = partial(riata.LinearSVC(loss=loss).fit, *load(layout, "binomial"))


@measured
class CrossValidation(Benchmark):
    def setup(self, layout: str) -> None:
        self.call = partial(riata.LinearSVCCV().fit, *load(layout, "binomial"))


@measured
class Kernel(Benchmark):
    def setup(self, layout: str) -> None:
        self.call = partial(riata.SVC().fit, *load(layout, "binomial"))


@measured
class KernelPredict(Benchmark):
    def setup(self, layout: str) -> None:
        X, y = load(layout, "binomial")
        self.call = partial(riata.SVC().fit(X, y).predict, X)
