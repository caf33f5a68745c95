"""Time one small lasso through `riata.kernels` and through the estimators: python -m benchmarks.small."""

import argparse
from functools import partial
from time import perf_counter

import numpy as np
from sklearn.linear_model import Lasso

import riata
from benchmarks import inputs
from riata import kernels

GOAL = 20
PEER = "scikit-learn's `Lasso.fit`"
FITS = {
    "`kernels.lasso`": lambda X, y, alpha: kernels.lasso(X, y, alpha)[:2],
    "`riata.Lasso.fit`": lambda X, y, alpha: _parts(riata.Lasso(alpha).fit(X, y)),
    PEER: lambda X, y, alpha: _parts(Lasso(alpha).fit(X, y)),
}


def _parts(model: Lasso) -> tuple[np.ndarray, float]:
    return model.coef_, model.intercept_


def problems(n_rows: int, n_columns: int) -> list[tuple[np.ndarray, np.ndarray, float]]:
    """Different problems, so that the processor cannot learn the branches of one."""
    X, y = inputs.correlated(100 * n_rows, n_columns, 0.5, n_columns // 2)
    parts = zip(np.split(np.ascontiguousarray(X), 100), np.split(y, 100), strict=True)
    return [(X, y, 0.05 * inputs.largest_penalty(X, y)) for X, y in parts]


def _objective(X: np.ndarray, y: np.ndarray, alpha: float, coef: np.ndarray, intercept: float) -> float:
    return (np.mean((y - X @ coef - intercept) ** 2) / 2 + alpha * np.abs(coef).sum()) / (y.var() / 2)


def _seconds(name: str, cases: list) -> float:
    """The sum of each problem's best time, which a busy machine disturbs least."""
    fit, times = FITS[name], []
    for case in 20 * cases:
        start = perf_counter()
        fit(*case)
        times.append(perf_counter() - start)
    return np.reshape(times, (-1, len(cases))).min(axis=0).sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", nargs=2, type=int, default=(50, 10), metavar=("ROWS", "COLUMNS"))
    cases = problems(*parser.parse_args().shape)
    exact = partial(Lasso, tol=1e-13, max_iter=100_000)
    best = np.array([_objective(X, y, alpha, *_parts(exact(alpha).fit(X, y))) for X, y, alpha in cases])
    seconds = {name: _seconds(name, cases) for name in FITS}
    print(
        f"| Call | Microseconds | Speed-up (goal {GOAL}) | Worst excess of the objective |\n|---|---|---|---|"
    )
    for name, taken in seconds.items():
        values = [_objective(*case, *FITS[name](*case)) for case in cases]
        speed, excess = seconds[PEER] / taken, max(values - best)
        print(f"| {name} | {1e6 * taken / len(cases):.1f} | {speed:.1f} | {excess:.0e} |")


if __name__ == "__main__":
    main()
