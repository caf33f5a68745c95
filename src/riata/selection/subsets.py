"""Take some rows of data as users hold it, for a model that reads its own input."""

from collections.abc import Mapping
from typing import Any

from riata._core.arrays import Indices


def take_rows(values: Any, rows: Indices) -> Any:
    """Some rows of an array, list, sparse matrix, table or column, in the same kind of container."""
    if hasattr(values, "tocsr"):
        return values.tocsr()[rows]
    if isinstance(values, list | tuple):
        return [values[row] for row in rows.tolist()]
    # The `take` of arrays and tensors counts cells and not rows.
    is_table = hasattr(values, "iloc") or type(values).__module__.startswith("pyarrow")
    return values.take(rows) if is_table else values[rows]


def params_of(params: Mapping[str, Any], rows: Indices, n_rows: int) -> dict[str, Any]:
    """Parameters with a value for each row are cut to these rows."""

    def is_by_row(value: Any) -> bool:
        shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
        return shape[:1] == (n_rows,)

    return {name: take_rows(value, rows) if is_by_row(value) else value for name, value in params.items()}
