"""Read X as users hold it, and remember its columns for `predict`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from riata._core.arrays import Floats, Matrix
from riata._core.design import column_label


@dataclass(frozen=True)
class Features:
    """X as numbers, with the names of its columns if it had any. Its values are not yet checked."""

    matrix: Matrix
    names: list[str] | None

    def by_column(self, name: str, values: Any, default: float) -> Floats:
        """An option given once or for each column, with None standing for the default."""
        n_columns = self.matrix.shape[1]
        if values is None:
            return np.full(n_columns, default, dtype=np.float64)
        try:
            given = np.asarray(values)
            if given.dtype == object:
                given = np.where(np.equal(given, np.array(None)), default, given)
            result = np.array(np.broadcast_to(given.astype(np.float64), n_columns))
        except (TypeError, ValueError):
            raise ValueError(
                f"{name} must be one number, or one for each of X's {n_columns} columns"
            ) from None
        self.require(name, ~np.isnan(result), "is NaN")
        return result

    def require(self, name: str, valid: Any, fault: str) -> None:
        if not valid.all():
            raise ValueError(f"{name} {fault} for {column_label(int(np.argmin(valid)), self.names)}")


def _as_sparse(X: Any) -> Matrix:
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns; got a sparse array of shape {X.shape}")
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported in X")
    if max(X.shape) >= 2**31:
        raise ValueError(f"sparse X has shape {X.shape}, and each side must be under 2**31")
    if X.format not in ("csr", "csc"):
        return sparse.csc_array(X.astype(np.float64))
    # A new container, since checking the format may change the one checked. The kernels trust its indices.
    container = sparse.csr_array if X.format == "csr" else sparse.csc_array
    try:
        matrix = container((X.data.astype(np.float64, copy=False), X.indices, X.indptr), shape=X.shape)
        matrix.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"X is a malformed sparse matrix: {error}") from None
    return matrix


def _as_dense(X: Any) -> Matrix:
    if np.ma.is_masked(X):
        raise ValueError("X has masked values; drop or impute those rows")
    if type(X) is not np.ndarray or X.ndim != 2 or X.dtype not in (np.float64, np.float32):
        X = np.asarray(
            check_array(
                np.asarray(X) if isinstance(X, np.matrix) else X,
                dtype=[np.float64, np.float32],
                ensure_all_finite=False,
                ensure_min_samples=0,
                ensure_min_features=0,
                input_name="X",
            )
        )
    usable = (X.flags.c_contiguous or X.flags.f_contiguous) and X.flags.aligned
    return X if usable else np.array(X, order="C")


def _read(X: Any) -> Features:
    matrix = _as_sparse(X) if sparse.issparse(X) else _as_dense(X)
    for size, unit in zip(matrix.shape, ("sample(s)", "feature(s)"), strict=True):
        if not size:
            raise ValueError(f"X has 0 {unit} (shape={matrix.shape}) while a minimum of 1 is required.")
    columns = list(getattr(X, "columns", ()))
    return Features(matrix, columns if columns and all(isinstance(name, str) for name in columns) else None)


def learn_features(
    X: Any, options: Mapping[str, Any], *, penalised: bool = True
) -> tuple[Features, dict[str, Any]]:
    """Read X for a fit. Also returns the attributes that a model must store for `read_features`.

    `options` are the model's parameters, and `penalised` says whether it has any penalty at all.
    """
    features = _read(X)
    learnt: dict[str, Any] = {"n_features_in_": features.matrix.shape[1]}
    if features.names is not None:
        learnt["feature_names_in_"] = np.array(features.names, dtype=object)
    return features, learnt


def read_features(model: Any, X: Any) -> Features:
    """Read X for a prediction, checking it against the columns that the model was fitted on."""
    features = _read(X)
    if features.matrix.shape[1] != model.n_features_in_:
        raise ValueError(
            f"X has {features.matrix.shape[1]} features, but {type(model).__name__} is expecting "
            f"{model.n_features_in_} features as input"
        )
    fitted = getattr(model, "feature_names_in_", None)
    if fitted is not None and features.names is not None and features.names != list(fitted):
        raise ValueError(f"X's columns must be those seen in fit, in the same order: {list(fitted)}")
    return features
