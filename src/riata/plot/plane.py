"""Read two numeric columns, and cover their plane with rows that a model can predict."""

from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from riata._core.arrays import Floats
from riata._core.design import require_finite
from riata.estimators.features import learn_features
from riata.estimators.tables.layout import Layout, array_names
from riata.plot.canvas import short

# The grid passes the outermost rows by this share of their range.
_MARGIN = 0.05


@dataclass(frozen=True)
class Plane:
    """`points` are the rows of X, and `names` those of its columns, ready to draw."""

    points: Floats
    names: list[str]
    layout: Layout | None

    def grid(self, resolution: int) -> tuple[Floats, Floats, Any]:
        """Even steps along each column, and all their pairs, the first changing fastest, held as X was."""
        low, high = self.points.min(axis=0), self.points.max(axis=0)
        margin = _MARGIN * np.where(high > low, high - low, np.maximum(np.abs(high), 1))
        x, y = np.linspace(low - margin, high + margin, resolution).T
        columns = [values.ravel() for values in np.meshgrid(x, y)]
        if self.layout is None:
            return x, y, np.column_stack(columns)
        named = dict(zip(self.layout.labels, columns, strict=True))
        return x, y, nw.from_dict(named, backend=self.layout.library).to_native()  # type: ignore[arg-type]


def read_plane(X: Any) -> Plane:
    features, _ = learn_features(X, {}, coded=True)
    if features.n_given != 2:
        raise ValueError(f"X must have two columns, one for each axis; it has {features.n_given}")
    layout, matrix = features.layout, features.matrix
    if layout is not None and layout.levels:
        label = layout.labels[next(iter(layout.levels))]
        raise ValueError(f"X's column {label!r} holds categories, and an axis needs numbers")
    require_finite(matrix, features.names)
    points = np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix, dtype=np.float64)
    return Plane(points, [short(name) for name in features.names or array_names(2)], layout)
