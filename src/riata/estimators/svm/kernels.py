"""Read a model's kernel from its parameters, and evaluate it on new rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.compressed import canonical
from riata._core.design import DesignMatrix, require_finite
from riata.estimators import parameters
from riata.estimators.changed import changed_error
from riata.estimators.features import Features
from riata.estimators.summary import figure, printable
from riata.estimators.svm.labelled import Labelled
from riata.svm.kernels import KINDS, CallableKernel, Kernel, NamedKernel, Points, PrecomputedKernel
from riata.svm.monomials import Monomials
from riata.svm.polynomial import PolynomialFeatures

# A column within this many deviations of zero costs no digits as it is.
_FAR = 32
# Precomputed values that are taken as they are, and not a block at a time.
_FEW_GIVEN = 1 << 19


def read_kernel_name(kernel: Any) -> str:
    if callable(kernel):
        return "callable"
    if not (isinstance(kernel, str) and kernel in (*KINDS, "precomputed")):
        raise ValueError(f"kernel must be a function or one of {[*KINDS, 'precomputed']}; got {kernel!r}")
    return kernel


def _read_gamma(gamma: Any, variance: Floats) -> float:
    if not isinstance(gamma, str):
        return parameters.number("gamma", gamma)
    if parameters.choice("gamma", gamma, ["scale", "auto"]) == "auto":
        return 1 / len(variance)
    return 1 / float(variance.sum() or 1)


def learn_kernel(data: Labelled, options: Mapping[str, Any]) -> dict[str, Any]:
    """The kernel in plain values, for `make_kernel`. This also checks X."""
    name, X, names = read_kernel_name(options["kernel"]), data.rows.X, data.features.names
    if name == "precomputed" and len(set(data.features.matrix.shape)) > 1:
        raise ValueError(f'kernel="precomputed" needs a square matrix as X; got {data.features.matrix.shape}')
    if name not in KINDS:
        require_finite(X, names)
        return {"name": name} | ({"function": options["kernel"]} if name == "callable" else {})
    own = data.own_weight
    weight = np.ones(X.shape[0]) if own is None else own / own.max()
    # A sparse matrix's centre is zero, except in columns that are nearly full and far from it.
    _, origin, _, variance = DesignMatrix(X, centred=True, names=names).view(weight / weight.sum())
    return {
        "name": name,
        "gamma": _read_gamma(options["gamma"], variance),
        "coef0": parameters.number("coef0", options["coef0"], -np.inf, ends="()"),
        "degree": parameters.count("degree", options["degree"], 0),
        "origin": origin if name == "rbf" else None,
    }


def make_kernel(stored: Mapping[str, Any]) -> Kernel:
    if stored["name"] in KINDS:
        return NamedKernel(**stored)
    return CallableKernel(stored["function"]) if stored["name"] == "callable" else PrecomputedKernel()


def training_points(kernel: Kernel, data: Labelled) -> Points:
    if isinstance(kernel, PrecomputedKernel):
        return kernel.points(data.features.matrix)[data.places]
    return kernel.points(data.rows.X)


def needed_features(stored: Mapping[str, Any], data: Labelled, C: float) -> PolynomialFeatures | None:
    """What to solve on in place of a polynomial kernel whose values would be mostly rounding."""
    if stored["name"] != "poly":
        return None
    gamma, coef0, degree = (stored[name] for name in ("gamma", "coef0", "degree"))
    return PolynomialFeatures.if_needed(data.rows.X, data.rows.weight, gamma, coef0, degree, C)


def monomial_attributes(features: PolynomialFeatures, coef: Floats, intercept: Floats) -> dict[str, Any]:
    """Of machines that were solved on the features."""
    monomials = features.monomials
    return {
        "_monomials": (vars(monomials), coef, intercept),
        "intercept_": intercept - coef[:, 0] * monomials.level(),
    }


def support_attributes(stored: Mapping[str, Any], data: Labelled, support: Indices) -> dict[str, Any]:
    """`support` counts among the kept rows."""
    X = data.rows.X
    if stored["name"] == "precomputed":
        vectors: Matrix = np.empty((0, 0))
    elif isinstance(X, np.ndarray):
        vectors = np.ascontiguousarray(X[support], np.float64)
    else:
        vectors = canonical(X.tocsr()[support])
    # SciPy's classes live in private modules, so a pickle gets only their arrays.
    plain = vectors if isinstance(vectors, np.ndarray) else (vectors.data, vectors.indices, vectors.indptr)
    return {
        "_kernel": dict(stored),
        "support_": data.places[support].astype(np.int32),
        "_support_vectors": (plain, vectors.shape),
        "_monomials": None,
    }


class KernelModel:
    """For a model that stores `support_attributes`."""

    support_: Indices
    dual_coef_: Floats
    intercept_: Any
    _kernel: dict[str, Any]
    _support_vectors: tuple[Any, tuple[int, int]]
    _monomials: tuple[dict[str, Any], Floats, Floats] | None = None

    @property
    def support_vectors_(self) -> Matrix:
        """The rows that `support_` names: sparse if X was, and empty for a precomputed kernel."""
        if not hasattr(self, "support_"):
            raise AttributeError("support_vectors_ exists once the model is fitted with a kernel")
        plain, shape = self._support_vectors
        return plain if isinstance(plain, np.ndarray) else sparse.csr_array(plain, shape=shape)

    def _require_shapes(self, n_coefs: int, n_machines: int) -> None:
        """The kernels trust these."""
        count, shape = len(self.support_), self._support_vectors[1]
        for name, fits in (
            ("support_", count == shape[0] or not shape[1]),
            ("dual_coef_", np.shape(self.dual_coef_) == (n_coefs, count)),
            ("intercept_", np.shape(self.intercept_) == (n_machines,)),
        ):
            if not fits:
                raise changed_error(name)

    def _monomial_scores(self, features: Features) -> Floats:
        assert self._monomials is not None
        settings, coef, intercept = self._monomials
        if len(coef) != len(self.intercept_):
            raise changed_error("classes_")
        require_finite(features.matrix, features.names)
        return Monomials(**settings).scores(features.matrix, coef) + intercept

    def _few_values(self, features: Features) -> Floats | None:
        """Each row's kernel values with the support vectors, if those are few."""
        (plain, shape), stored, X = self._support_vectors, self._kernel, features.matrix
        if stored["name"] == "precomputed":
            if not (isinstance(X, np.ndarray) and X.size <= _FEW_GIVEN and np.isfinite(X).all()):
                return None
            return np.asarray(X.take(self.support_, axis=1), np.float64)
        if X.shape[1] != shape[1] or (isinstance(plain, np.ndarray) and plain.shape != shape):
            raise changed_error("n_features_in_ or support_vectors_")
        return NamedKernel(**stored).few_values(X, plain) if stored["name"] in KINDS else None

    def _against_support(self, features: Features) -> tuple[Kernel, Points, Points]:
        """The kernel, the support vectors and the rows of X."""
        stored, vectors = self._kernel, self.support_vectors_
        if not isinstance(vectors, np.ndarray):
            vectors.check_format(full_check=True)
        origin = stored.get("origin")
        if origin is not None and sparse.issparse(features.matrix) and isinstance(vectors, np.ndarray):
            # Centring would fill in sparse rows, so only the columns that need it are moved.
            stored = stored | {"origin": origin * (np.abs(origin) > _FAR * vectors.std(axis=0))}
        kernel = make_kernel(stored)
        require_finite(features.matrix, features.names)
        points = kernel.points(features.matrix)
        if isinstance(kernel, PrecomputedKernel):
            return kernel, Points(None, np.zeros(len(self.support_)), self.support_), points
        return kernel, kernel.points(vectors), points

    def _kernel_facts(self) -> dict[str, str]:
        stored = self._kernel
        shown = {"rbf": ["gamma"], "poly": ["degree", "gamma", "coef0"], "sigmoid": ["gamma", "coef0"]}
        settings = [f"{name}={figure(stored[name])}" for name in shown.get(stored["name"], [])]
        name = printable(getattr(stored.get("function"), "__name__", stored["name"]))
        return {"kernel": ", ".join([name, *settings]), "support vectors": f"{len(self.support_):,}"}
