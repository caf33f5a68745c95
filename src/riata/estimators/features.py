"""Read X as users hold it, and remember its columns for `predict`."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import NotFittedError

from riata._core.arrays import Floats, Matrix
from riata._core.design import column_label
from riata._core.lazy import refuse_lazy
from riata._core.memory import require_memory
from riata._core.threads import using_threads
from riata.estimators import parameters
from riata.estimators.matrices import as_dense, as_matrix, require_cells
from riata.estimators.rows import read_weight
from riata.estimators.tables.encoding import encode, match_columns, read_categories
from riata.estimators.tables.layout import Layout, array_names, spread_option
from riata.estimators.tables.levels import learn_layout
from riata.estimators.tables.sources import Table, as_table

_UNSEEN = ("error", "ignore")
_OF_THE_COLUMNS = ("n_features_in_", "feature_names_in_", "coef_names_", "_layout")
# A table with fewer cells than this is encoded before threads would have started.
_FEW_CELLS = 100_000
# The least that any model's fit holds for a column, even an empty one.
_COLUMN_BYTES = 48


@dataclass(frozen=True)
class Features:
    """X as numbers. Its values are not yet checked.

    If X was a table, `names` has a name for each of the matrix's columns and `layout` says where they
    came from.
    """

    matrix: Matrix
    names: list[str] | None
    layout: Layout | None = None

    @property
    def n_given(self) -> int:
        """How many columns the user's X has."""
        return self.matrix.shape[1] if self.layout is None else len(self.layout.labels)

    def by_column(self, name: str, values: Any, default: float) -> Floats:
        """An option given once, for each of X's columns or by name, with None standing for the default."""
        result = spread_option(name, values, default, self.layout, self.matrix.shape[1])
        if values is not None:
            self.require(name, ~np.isnan(result), "is NaN")
        return result

    def require(self, name: str, valid: Any, fault: str) -> None:
        if not valid.all():
            raise ValueError(f"{name} {fault} for {column_label(int(np.argmin(valid)), self.names)}")


class _ArrayNames:
    """Names an array's columns on demand, so that no fit pays for them. A table's stored names hide it."""

    def __get__(self, model: Any, owner: Any = None) -> NDArray[Any]:
        if not hasattr(model, "n_features_in_"):
            raise AttributeError("coef_names_ exists once the model is fitted")
        return np.array(array_names(model.n_features_in_), dtype=object)


class FittedColumns:
    """For anything that stores what `learn_features` returns."""

    n_features_in_: int
    #: A name for each coefficient: ``Age`` and ``Division[W]`` for a table, ``x0`` and on for an array.
    coef_names_ = _ArrayNames()
    _layout: dict[str, Any] | None = None
    # Cross-validation sets this on the models that it hands to a scorer along with rows of the matrix.
    _takes_encoded = False

    def _require_fitted(self) -> None:
        if not hasattr(self, "n_features_in_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first")


def _as_table(X: Any) -> Table | None:
    refuse_lazy("X", X)
    table = None if isinstance(X, np.ndarray | list) or sparse.issparse(X) else as_table(X)
    if table is not None:
        require_cells((table.n_rows, len(table.labels)))
    return table


def _threads_for(table: Table, n_jobs: Any) -> AbstractContextManager[None]:
    few = table.n_rows * len(table.labels) < _FEW_CELLS
    return nullcontext() if few else using_threads(parameters.jobs(n_jobs))


def learn_features(
    X: Any,
    options: Mapping[str, Any],
    *,
    penalised: bool = True,
    sample_weight: Any = None,
    coded: bool = False,
) -> tuple[Features, dict[str, Any]]:
    """Read X for a fit. Also returns the attributes that a model must store for `read_features`.

    `options` are the model's parameters, and `penalised` says whether it has any penalty at all. Rows
    whose `sample_weight` is zero bring no levels. With `coded`, a categorical column becomes one column
    of codes instead of indicators, with NaN for a missing or ignored level; `layout.levels` lists them.
    """
    parameters.choice("unseen", options.get("unseen", "error"), _UNSEEN)
    table = _as_table(X)
    if table is None:
        matrix = as_matrix(X)
        if not isinstance(matrix, np.ndarray):
            p = matrix.shape[1]
            require_memory(
                p * _COLUMN_BYTES, "X's {:,} columns", "drop the empty ones, or hash into fewer", p
            )
        return Features(matrix, None), {"n_features_in_": matrix.shape[1], "_layout": None}
    positions = range(len(table.labels))
    whole = table.whole(positions)
    with _threads_for(table, options.get("n_jobs")):
        columns = read_categories(table, positions) if whole is None else {}
        weight = read_weight(sample_weight, table.n_rows) if columns else None
        kept = None if weight is None or weight.all() else weight > 0
        layout = learn_layout(table, columns, options, penalised=penalised, coded=coded, kept=kept)
        matrix = encode(table, positions, columns, layout, "ignore") if whole is None else as_dense(whole)
    learnt = {
        "n_features_in_": len(table.labels),
        "coef_names_": np.array(layout.names, dtype=object),
        "_layout": vars(layout),
    }
    if all(isinstance(label, str) for label in table.labels):
        learnt["feature_names_in_"] = np.array(table.labels, dtype=object)
    return Features(matrix, layout.names, layout), learnt


def learnt_columns(model: Any) -> dict[str, Any]:
    """The attributes that `learn_features` gave a model, for a fit that goes on from it to store again."""
    return {name: value for name, value in vars(model).items() if name in _OF_THE_COLUMNS}


def _require_width(model: Any, width: int, expected: int) -> None:
    if width != expected:
        raise ValueError(
            f"X has {width} features, but {type(model).__name__} is expecting {expected} features as input"
        )


def read_features(model: Any, X: Any) -> Features:
    """Read X for a prediction. Columns match by name if X and the fit's X are tables, else by position."""
    stored, table = model._layout, _as_table(X)
    if table is None:
        if stored is not None and stored["levels"] and not getattr(model, "_takes_encoded", False):
            label = stored["labels"][next(iter(stored["levels"]))]
            raise ValueError(
                f"{type(model).__name__} was fitted on a table with categories, such as those in column "
                f"{label!r}; pass a DataFrame with the same columns as X, not this {type(X).__name__}"
            )
        matrix, names = as_matrix(X), None if stored is None else stored["names"]
        _require_width(model, matrix.shape[1], model.n_features_in_ if names is None else len(names))
        return Features(matrix, names)
    if stored is None:
        _require_width(model, len(table.labels), model.n_features_in_)
    layout = Layout(table.labels, list(map(str, table.labels))) if stored is None else Layout(**stored)
    positions = match_columns(table, layout.labels)
    whole = None if layout.levels else table.whole(positions)
    if whole is not None:
        return Features(as_dense(whole), layout.names, layout)
    # It acts only now, so a model follows its present setting and needs no refit.
    unseen = parameters.choice("unseen", getattr(model, "unseen", layout.unseen), _UNSEEN)
    with _threads_for(table, getattr(model, "n_jobs", None)):
        columns = read_categories(table, positions, layout.levels)
        return Features(encode(table, positions, columns, layout, unseen), layout.names, layout)
