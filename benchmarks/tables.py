"""Race riata's reading of a mixed table against scikit-learn's `ColumnTransformer`.

Run `python -m benchmarks.tables`. Both sides learn the levels and write the same matrix.
"""

import argparse
from functools import partial
from timeit import repeat
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import OneHotEncoder

from riata.estimators.features import learn_features

FEW_LEVELS = [2, 3, 3, 4, 5, 6, 8, 10, 12, 20]
MANY_LEVELS = [*FEW_LEVELS[:-1], 100_000]
LIBRARIES = {
    "pandas, text": lambda table, text: table,
    "pandas, objects": lambda table, text: table.astype(dict.fromkeys(text, object)),
    "pandas, categorical": lambda table, text: table.astype(dict.fromkeys(text, "category")),
    "Polars": lambda table, text: pl.from_pandas(table),
    "Arrow": lambda table, text: pa.table(table),
}


def mixed_table(n_rows: int, level_counts: list[int]) -> tuple[pd.DataFrame, list[str]]:
    """A table of 40 numeric columns and a text column for each count, with the text columns' names."""
    rng = np.random.default_rng(0)
    columns: dict[str, Any] = {f"real{j}": rng.standard_normal(n_rows) for j in range(30)}
    columns |= {f"count{j}": rng.integers(0, 100, n_rows) for j in range(5)}
    columns |= {f"flag{j}": rng.random(n_rows) < 0.5 for j in range(5)}
    text = {
        f"text{j}": np.array([f"level{level}" for level in range(count)], object)[
            rng.integers(0, count, n_rows)
        ]
        for j, count in enumerate(level_counts)
    }
    return pd.DataFrame(columns | text), list(text)


def by_riata(table: Any) -> Any:
    return learn_features(table, {"fit_intercept": True})[0].matrix


def by_scikit_learn(table: Any, numbers: list[str], text: list[str]) -> Any:
    # ColumnTransformer cannot pass an Arrow table's columns through.
    table = table.to_pandas() if isinstance(table, pa.Table) else table
    steps = [("numbers", "passthrough", numbers), ("text", OneHotEncoder(drop="if_binary"), text)]
    return ColumnTransformer(steps).fit_transform(table)


def same(ours: Any, theirs: Any) -> bool:
    if sparse.issparse(ours):
        return not (ours != sparse.csc_array(theirs)).nnz
    return np.array_equal(ours, theirs.toarray() if sparse.issparse(theirs) else theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print("| Table | Most levels | riata | `ColumnTransformer` | Ratio |\n|---|---|---|---|---|")
    for level_counts, libraries in (FEW_LEVELS, LIBRARIES), (MANY_LEVELS, ["pandas, text"]):
        source, text = mixed_table(arguments.rows, level_counts)
        numbers = [name for name in source if name not in text]
        for library in libraries:
            table = LIBRARIES[library](source, text)
            calls = partial(by_riata, table), partial(by_scikit_learn, table, numbers, text)
            if not same(*(call() for call in calls)):
                raise SystemExit(f"the two matrices differ for {library}")
            ours, theirs = (min(repeat(call, number=1, repeat=arguments.repeats)) for call in calls)
            times = f"{ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f}x"
            print(f"| {library} | {max(level_counts):,} | {times} |", flush=True)


if __name__ == "__main__":
    main()
