"""Binomial and multinomial logistic regression."""

from functools import partial

import riata
from benchmarks import inputs
from benchmarks.suite.common import Benchmark, load, measured


@measured
class Path(Benchmark):
    def setup(self, layout: str) -> None:
        X, y = load(layout, "binomial")
        self.call = partial(riata.fit_path, X, y, family="binomial", alphas=inputs.penalty_grid(X, y))


@measured
class Fit(Benchmark):
    def setup(self, layout: str) -> None:
        self.call = partial(riata.LogisticRegression(C=1.0).fit, *load(layout, "binomial"))


@measured
class CrossValidation(Benchmark):
    def setup(self, layout: str) -> None:
        X, y = load(layout, "binomial")
        Cs = 1 / (len(y) * inputs.penalty_grid(X, y))
        self.call = partial(riata.LogisticRegressionCV(Cs=Cs, l1_ratios=[1.0], cv=5).fit, X, y)


@measured
class Predict(Benchmark):
    def setup(self, layout: str) -> None:
        X, y = load(layout, "binomial")
        self.call = partial(riata.LogisticRegression(C=1.0).fit(X, y).predict_proba, X)


@measured
class Multinomial(Benchmark):
    params = (["letter"],)
    param_names = ("data",)

    def setup(self, name: str) -> None:
        self.call = partial(riata.LogisticRegression(C=1.0).fit, *inputs.bundled(name))
