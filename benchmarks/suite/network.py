"""Neural networks."""

import warnings

from sklearn.exceptions import ConvergenceWarning

import riata
from benchmarks.suite.common import LAYOUTS, Benchmark, load, measured

SETTINGS = {
    "adam": {},
    "sgd": {"solver": "sgd"},
    "lbfgs": {"solver": "lbfgs"},
    "regularised": {"l1": 1e-4, "dropout": 0.2, "early_stopping": True},
}


def network(**settings: object) -> riata.MLPClassifier:
    warnings.simplefilter("ignore", ConvergenceWarning)
    return riata.MLPClassifier((64, 32), max_iter=3, random_state=0, **settings)


@measured
class Fit(Benchmark):
    params = (list(LAYOUTS), list(SETTINGS))
    param_names = ("layout", "settings")

    def setup(self, layout: str, settings: str) -> None:
        X, y = load(layout, "binomial")
        self.call = lambda: network(**SETTINGS[settings]).fit(X, y)


@measured
class Predict(Benchmark):
    params = (list(LAYOUTS), ["one", "all"])
    param_names = ("layout", "rows")

    def setup(self, layout: str, rows: str) -> None:
        X, y = load(layout, "binomial")
        model, asked = network().fit(X, y), X[:1] if rows == "one" else X
        self.call = lambda: model.predict_proba(asked)
