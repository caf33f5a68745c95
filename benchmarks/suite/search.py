"""The samplers on a trivial objective, and cross-validated grids."""

import riata
from benchmarks.suite.common import Benchmark, load, measured

TRIALS = {"random": 1000, "refine": 1000, "tpe": 1000, "gp": 50}


@measured
class Minimize(Benchmark):
    params = (list(TRIALS),)
    param_names = ("method",)

    def setup(self, method: str) -> None:
        space = {f"x{number}": riata.Space.real(-5, 5) for number in range(10)}
        settings = {"method": method, "n_trials": TRIALS[method], "random_state": 0}
        self.call = lambda: riata.minimize(
            lambda params: sum(x * x for x in params.values()), space, **settings
        )


@measured
class ElasticNetGrid(Benchmark):
    def setup(self, layout: str) -> None:
        X, y = load(layout)
        space = {"alpha": riata.Space.grid(1e-3, 1, 30, log=True), "l1_ratio": [0.5, 1]}
        self.call = lambda: riata.SearchCV(riata.ElasticNet(), space).fit(X, y)
