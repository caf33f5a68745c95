"""The Gaussian elastic net."""

from functools import partial

import riata
from benchmarks import inputs
from benchmarks.suite.common import LAYOUTS, Benchmark, load, measured


@measured
class Path(Benchmark):
    params = (list(LAYOUTS), [1.0, 0.5])
    param_names = ("layout", "l1_ratio")

    def setup(self, layout: str, l1_ratio: float) -> None:
        X, y = load(layout)
        self.call = partial(
            riata.fit_path, X, y, l1_ratio=l1_ratio, alphas=inputs.penalty_grid(X, y, l1_ratio)
        )


@measured
class Fit(Benchmark):
    params = (list(LAYOUTS), ["float64", "float32"])
    param_names = ("layout", "dtype")

    def setup(self, layout: str, dtype: str) -> None:
        X, y = load(layout)
        self.call = partial(riata.Lasso(0.05 * inputs.largest_penalty(X, y)).fit, X.astype(dtype), y)


@measured
class CrossValidation(Benchmark):
    def setup(self, layout: str) -> None:
        X, y = load(layout)
        self.call = partial(riata.LassoCV(alphas=inputs.penalty_grid(X, y), cv=5).fit, X, y)


@measured
class Predict(Benchmark):
    def setup(self, layout: str) -> None:
        X, y = load(layout)
        self.call = partial(riata.Lasso(0.05 * inputs.largest_penalty(X, y)).fit(X, y).predict, X)
