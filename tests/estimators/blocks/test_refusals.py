"""Functions and options that need their data in memory refuse Dask's collections, and read none."""

import dask.array as da
import numpy as np
import pytest

import riata
from riata import kernels, plot

RANDOM = np.random.default_rng(0)
X, NOISE = RANDOM.normal(size=(60, 2)), RANDOM.normal(size=60)
ROWS = {"X": X, "y": X[:, 0] + NOISE}
CLASSES = {"X": X, "y": np.sign(ROWS["y"])}
WEIGHT = {"sample_weight": np.ones(60)}


def boosted(kind, rows, **options):
    return lambda **given: plot.boosting(kind(n_estimators=2).fit(**rows), **given, **options)


def line(**given):
    return plot.smooth(riata.Ridge().fit(X[:, :1], ROWS["y"]), **given)


CALLS = {
    "bias_variance": (lambda **given: plot.bias_variance(riata.Ridge(), **given), ROWS),
    "constraint": (plot.constraint, ROWS),
    "boundary": (lambda **given: plot.boundary(riata.LinearSVC().fit(**CLASSES), **given), CLASSES),
    "smooth": (line, ROWS | {"X": X[:, :1]}),
    "boosted regressor": (boosted(riata.AdaBoostRegressor, ROWS), ROWS | WEIGHT),
    "boosted classifier": (boosted(riata.AdaBoostClassifier, CLASSES), CLASSES | WEIGHT),
    "boosting round": (boosted(riata.AdaBoostClassifier, CLASSES, round=1), CLASSES | WEIGHT),
    "lasso": (lambda **given: kernels.lasso(alpha=1, **given), ROWS | WEIGHT),
    "lars_en_path": (kernels.lars_en_path, ROWS | WEIGHT),
    "soft_threshold": (kernels.soft_threshold, {"value": X, "threshold": X**2}),
    "adaboost_update": (kernels.adaboost_update, {"weight": np.ones(60), "loss": 1.0 * (NOISE > 1)}),
}


def never_computed(array):
    def fail(block):
        raise AssertionError("the data were read")

    return da.from_array(array, 20).map_blocks(fail, meta=array[:0])


@pytest.mark.parametrize(("call", "name"), [(call, name) for call in CALLS for name in CALLS[call][1]])
def test_plots_and_kernels_refuse(call, name):
    function, arguments = CALLS[call]
    with pytest.raises(ValueError, match=f"^{name} is a Dask collection"):
        function(**arguments | {name: never_computed(arguments[name])})
