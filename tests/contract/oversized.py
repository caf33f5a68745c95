"""Jobs of far more than 2 GiB from small input. Run as a module, it tries each under a cap on memory."""

import resource
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.model_selection import LeavePOut, ShuffleSplit

import riata
from tests.contract.models import KINDS, quick, small_task
from tests.support import data
from tests.test_contract import output, parameters_of

CAP = 2**31
X, y = data.regression(60, 4)


def _spread(rows, n_columns):
    """Sparse rows with empty columns added."""
    rows = sparse.csr_array(rows)
    return sparse.csr_array((rows.data, rows.indices, rows.indptr), (rows.shape[0], n_columns))


def _fit(kind, n_columns=None, **settings):
    X, y = small_task(kind)
    X = X if n_columns is None else _spread(X, n_columns)
    output(quick(kind, **settings).fit(X, y), X)


def _identifiers(kind, n):
    kind().fit(
        pd.DataFrame({"id": [f"user {i}" for i in range(n)], "x": np.arange(n) % 7}), np.sin(np.arange(n))
    )


def _one_row_for_each_label(kind, n):
    quick(kind).fit(*data.regression(2 * n, 1)[:1], np.arange(2 * n) // 2)


def _all_neighbours(kind, n=30_000):
    X, y = data.regression(n, 2)
    kind(n_neighbors=n).fit(X, y).kneighbors(X)


JOBS = {
    **{f"{kind.__name__} on a billion columns": partial(_fit, kind, 10**9) for kind in KINDS},
    **{
        f"{kind.__name__} with a huge {name}": partial(_fit, kind, **{name: 10**9})
        for kind in KINDS
        for name in ("alphas", "Cs", "hidden_layer_sizes", "n_estimators")
        if name in parameters_of(kind)
    },
    "a long path": lambda: riata.fit_path(*data.regression(20, 2000), l1_ratio=0, alphas=200_000),
    "many alphas left out": lambda: riata.RidgeCV(alphas=10**6).fit(*data.regression(2000)),
    "many folds": lambda: riata.LassoCV(cv=ShuffleSplit(10**9)).fit(X, y),
    "all subsets as folds": lambda: riata.DecisionTreeRegressorCV(cv=LeavePOut(30)).fit(X, y),
    "folds times alphas": lambda: riata.LassoCV(alphas=10**5, cv="loo").fit(*data.regression(5000)),
    "classes times columns": lambda: riata.LogisticRegression().fit(_spread(np.eye(400), 10**6), range(400)),
    "classes times rows": partial(_one_row_for_each_label, riata.LogisticRegression, 20_000),
    "targets times columns": lambda: riata.Ridge().fit(_spread(X, 10**6), np.ones((60, 1000))),
    "sigma_": lambda: riata.BayesianRidge().fit(_spread(X, 10**5), y).sigma_,
    "Path.coef": lambda: riata.fit_path(_spread(X, 10**5), y, alphas=5000).coef,
    "Path.predict": lambda: riata.fit_path(X, y, alphas=5000).predict(np.ones((10**5, 4))),
    "two wide layers": partial(_fit, riata.MLPRegressor, hidden_layer_sizes=(20_000, 20_000)),
    "L-BFGS's history": partial(_fit, riata.MLPRegressor, hidden_layer_sizes=(4000, 4000), solver="lbfgs"),
    "neighbours times rows": partial(_all_neighbours, riata.NearestNeighbors),
    "identifiers in LarsEN": partial(_identifiers, riata.LarsEN, 15_000),
    "identifiers in BayesianRidge": partial(_identifiers, riata.BayesianRidge, 15_000),
}


def _outcome(job):
    try:
        job()
    except (MemoryError, ValueError) as error:
        return str(error)
    return "done"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + CAP, used + CAP))
    for name, job in JOBS.items():
        print(name, _outcome(job), sep="\t", flush=True)
