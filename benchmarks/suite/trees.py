"""Trees, forests and AdaBoost."""

import riata
from benchmarks.suite.common import LAYOUTS, Benchmark, load, measured

MODELS = ["DecisionTreeClassifier", "DecisionTreeRegressor", "RandomForestClassifier", "AdaBoostClassifier"]


@measured
class FitAndPredict(Benchmark):
    params = (list(LAYOUTS), MODELS)
    param_names = ("layout", "model")

    def setup(self, layout: str, model: str) -> None:
        X, y = load(layout, "gaussian" if model.endswith("Regressor") else "binomial")
        self.call = lambda: getattr(riata, model)(random_state=0).fit(X, y).predict(X)
