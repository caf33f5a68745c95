"""Show how time and peak memory grow when each race's input is ten times as large.

Run `python -m benchmarks.growth [patterns]`, on Linux. Each fit has a process of its own.
"""

import argparse
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

import riata
from benchmarks.inputs import Data, as_family, bundled, correlated, largest_penalty, penalty_grid, surface
from benchmarks.race.families.search import NEIGHBORS, NET
from benchmarks.race.families.trees import sphere

FACTOR = 10
Call = Callable[[], Any]


class Job(NamedTuple):
    """`data(factor)` is the input, and `prepare(X, y)` gives the call that is measured."""

    grown: str
    data: Callable[[int], Data]
    prepare: Callable[[Any, Any], Call]


def rows(make: Callable[..., Data], n: int, *shape: Any) -> tuple[str, Callable[[int], Data]]:
    return "rows", lambda factor: make(factor * n, *shape)


def columns(n: int, p: int, *shape: Any) -> tuple[str, Callable[[int], Data]]:
    return "columns", lambda factor: correlated(n, factor * p, *shape)


def copies(name: str) -> tuple[str, Callable[[int], Data]]:
    """Real data, stacked. Every value is disturbed, so that no two rows are the same."""

    def data(factor: int) -> Data:
        (X, y), random = bundled(name), np.random.default_rng(0)
        if sparse.issparse(X):
            X = sparse.vstack([X] * factor, "csr")
            X.data *= random.exponential(size=X.nnz)
        else:
            X = np.tile(X, (factor, 1)) + 0.1 * random.standard_normal((factor * len(X), X.shape[1]))
        return X, np.tile(y, factor)

    return "rows", data


def path(family: str = "gaussian", l1_ratio: float = 1.0, depth: float | None = None) -> Callable[..., Call]:
    def prepare(X: Any, y: Any) -> Call:
        y = as_family(y, family)
        alphas = penalty_grid(X, y, l1_ratio, depth)
        return partial(riata.fit_path, X, y, family=family, l1_ratio=l1_ratio, alphas=alphas)

    return prepare


def one_lasso(X: Any, y: Any) -> Call:
    return partial(riata.Lasso(0.05 * largest_penalty(X, y)).fit, X, y)


def fit(model: Any, family: str = "gaussian") -> Callable[..., Call]:
    return lambda X, y: partial(model.fit, X, as_family(y, family))


def fit_and_predict(model: Any, family: str = "gaussian") -> Callable[..., Call]:
    return lambda X, y: lambda: fit(model, family)(X, y)().predict(X[::4])


def lars(**options: Any) -> Callable[..., Call]:
    return lambda X, y: partial(riata.lars_en_path, X, y, **options)


def jobs() -> dict[str, Job]:
    """Generated data of the same shape stand in for the genes and the images."""
    genes, images, two = columns(128, 12_625, 0.3, 30), rows(correlated, 20_000, 784, 0.5, 50), "binomial"
    forest = fit_and_predict(riata.RandomForestClassifier(random_state=0), "multinomial")
    return {
        "lasso-path-tall": Job(*rows(correlated, 50_000, 500, 0.5, 50), path()),
        "lasso-path-wide": Job(*columns(500, 20_000, 0.5, 30), path()),
        "enet-path-square": Job(*rows(correlated, 2000, 2500, 0.3, 100), path(l1_ratio=0.5, depth=1e-2)),
        "lasso-path-genes": Job(*genes, path()),
        "lasso-path-collinear": Job(*copies("meats"), path(depth=1e-4)),
        "lasso-path-text": Job(*copies("reviews"), path()),
        "lasso-fit-wide": Job(*columns(500, 20_000, 0.5, 30), one_lasso),
        "lasso-fit-text": Job(*copies("reviews"), one_lasso),
        "lasso-cv-tall": Job(*rows(correlated, 50_000, 300, 0.5, 50), fit(riata.LassoCV(cv=10))),
        "lasso-cv-genes": Job(*genes, fit(riata.LassoCV(cv=10))),
        "lars-tall": Job(*rows(correlated, 3000, 600, 0.5, 50), lars(l2=0)),
        "lars-genes": Job(*genes, lars(l2=0)),
        "lars-en-genes": Job(*genes, lars(l2=0.01, max_steps=200)),
        "ridge-loo": Job(*rows(correlated, 20_000, 500, 0.5, 200), fit(riata.RidgeCV())),
        "logistic-path-tall": Job(*copies("spam"), path(two)),
        "logistic-path-large": Job(*rows(correlated, 20_000, 300, 0.5, 50), path(two)),
        "logistic-path-genes": Job(*genes, path(two)),
        "logistic-path-text": Job(*copies("reviews"), path(two)),
        "logistic-cv-tall": Job(*copies("spam"), fit(riata.LogisticRegressionCV(l1_ratios=[1], cv=10), two)),
        "logistic-multinomial": Job(*copies("letter"), fit(riata.LogisticRegression(), "multinomial")),
        "pegasos-epochs": Job(
            *rows(correlated, 200_000, 100, 0.3, 30), fit(riata.PegasosClassifier(1e-3), two)
        ),
        "pegasos-dense": Job(*images, fit(riata.PegasosClassifier(1e-2), two)),
        "pegasos-text": Job(*copies("reviews"), fit(riata.PegasosClassifier(1e-4), two)),
        "linear-svm-dense": Job(*images, fit(riata.LinearSVC(loss="hinge", C=0.01), two)),
        "linear-svm-text": Job(*copies("reviews"), fit(riata.LinearSVC(loss="hinge"), two)),
        "kernel-svm": Job(*copies("letter"), fit(riata.SVC(C=10), two)),
        "knn-3d": Job(*rows(surface, 1_000_000, 3), fit_and_predict(riata.KNeighborsRegressor(10))),
        "knn-6d": Job(*copies("diamonds"), fit_and_predict(riata.KNeighborsRegressor(20))),
        "knn-784d": Job(
            *images, lambda X, y: lambda: riata.KNeighborsRegressor(10).fit(X, y).predict(X[:2000])
        ),
        "local-1d": Job(*rows(surface, 50_000, 1), fit_and_predict(riata.LocalRegression(n_neighbors=1000))),
        "local-3d": Job(*rows(surface, 20_000, 3), fit_and_predict(riata.LocalRegression(n_neighbors=100))),
        "tree": Job(*rows(sphere, 200_000, 20), fit_and_predict(riata.DecisionTreeClassifier(), two)),
        "forest-letter": Job(*copies("letter"), forest),
        "forest-continuous": Job(*rows(sphere, 60_000, 20), forest),
        "adaboost": Job(*rows(sphere, 50_000, 20), fit(riata.AdaBoostClassifier(n_estimators=200), two)),
        "mlp": Job(*copies("letter"), fit(riata.MLPClassifier((128, 64), max_iter=30, tol=0), "multinomial")),
        "search-enet": Job(
            *rows(correlated, 10_000, 100, 0, 30), fit(riata.SearchCV(riata.ElasticNet(), NET))
        ),
        "search-knn": Job(
            *rows(surface, 10_000, 6), fit(riata.SearchCV(riata.KNeighborsRegressor(), NEIGHBORS))
        ),
    }


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure(name: str, factor: int) -> tuple[float, float]:
    """Processor seconds over all threads, and the peak of the memory that the call adds."""
    job = jobs()[name]
    call = job.prepare(*job.data(factor))
    # This sets the peak back to the present size, so that making the data does not count.
    Path("/proc/self/clear_refs").write_text("5")
    before, times = megabytes("VmRSS"), list[float]()
    while sum(times) < 0.5:
        start = process_time()
        call()
        times.append(process_time() - start)
        if len(times) == 1:
            peak = megabytes("VmHWM") - before
    return min(times), peak


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.growth", description=__doc__)
    parser.add_argument("races", nargs="*", default=["*"], help="names or patterns")
    patterns = parser.parse_args().races
    print("| Race | Ten times the | Processor time | Growth | Added memory |\n|---|---|---|---|---|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name, job in jobs().items():
            if any(fnmatch(name, pattern) for pattern in patterns):
                (short, little), (long, much) = pool.map(measure, [name] * 2, [1, FACTOR])
                cells = f"{short:.3g} → {long:.3g} s | {long / short:.0f}x | {little:,.0f} → {much:,.0f} MB"
                print(f"| {name} | {job.grown} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
