"""Neighbour search, its cross-validation, and local regression."""

from functools import partial

import riata
from benchmarks import inputs
from benchmarks.suite.common import Benchmark, measured

ROUTES = {
    "tree": partial(inputs.surface, 100_000, 3),
    "products": partial(inputs.correlated, 5000, 200, 0.5, 30),
    "sparse": partial(inputs.bundled, "reviews"),
}


@measured
class Search(Benchmark):
    params = (list(ROUTES), ["euclidean", "cosine"])
    param_names = ("route", "metric")

    def setup(self, route: str, metric: str) -> None:
        X, model = ROUTES[route]()[0], riata.NearestNeighbors(n_neighbors=10, metric=metric)
        self.call = lambda: model.fit(X).kneighbors(X[:5000])


@measured
class ChooseK(Benchmark):
    """Compare with "search": one search at the greatest k."""

    params = (["search", "uniform", "distance"],)
    param_names = ("weights",)

    def setup(self, weights: str) -> None:
        X, y = inputs.surface(20_000, 3)
        if weights == "search":
            self.call = lambda: riata.NearestNeighbors(n_neighbors=50).fit(X).kneighbors()
        else:
            self.call = partial(riata.KNeighborsRegressorCV(50, weights=weights).fit, X, y)


@measured
class Local(Benchmark):
    params = ([1, 3], [1, 2])
    param_names = ("columns", "degree")

    def setup(self, columns: int, degree: int) -> None:
        X, y = inputs.surface(20_000, columns)
        self.call = lambda: riata.LocalRegression(200, degree=degree).fit(X, y).predict(X)


@measured
class ChooseSpan(Benchmark):
    params = ([1, 3],)
    param_names = ("columns",)

    def setup(self, columns: int) -> None:
        self.call = partial(riata.LocalRegressionCV().fit, *inputs.surface(5000, columns))
