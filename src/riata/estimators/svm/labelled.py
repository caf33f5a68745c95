"""What every support vector machine reads from its arguments, and how it reports trouble."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning

from riata._core.arrays import Floats, Indices
from riata.estimators.classes import read_classes
from riata.estimators.features import Features, learn_features
from riata.estimators.rows import Rows, read_weight, weighted_rows
from riata.svm.objective import HARMLESS_GAP, Answer, InseparableError

_SIGNS = np.array([-1.0, 1.0])


@dataclass(frozen=True)
class Labelled:
    """Checked input. `rows.y` holds each kept row's place in `classes`, and `given_y` every row's label.

    `own_weight` is the user's weight for the kept rows, without that of their classes.
    """

    features: Features
    learnt: dict[str, Any]
    classes: NDArray[Any]
    class_weight: Floats
    rows: Rows
    given_y: NDArray[Any]
    own_weight: Floats | None

    @property
    def places(self) -> Indices:
        """The kept rows' places among those given."""
        return np.arange(len(self.rows.y)) if self.rows.kept is None else self.rows.kept


def read_labelled(X: Any, y: Any, sample_weight: Any, options: Mapping[str, Any]) -> Labelled:
    features, learnt = learn_features(X, options, sample_weight=sample_weight)
    n = features.matrix.shape[0]
    own = read_weight(sample_weight, n)
    given = read_classes(y, n, own, options["class_weight"])
    rows = weighted_rows(features, given.places, given.weight, None)
    learnt["classes_"] = given.classes
    own = own if own is None or rows.kept is None else own[rows.kept]
    return Labelled(features, learnt, given.classes, given.factor, rows, given.labels[given.codes], own)


def machines(n_classes: int) -> range:
    """The classes that get a machine against the rest. Two classes need only one."""
    return range(n_classes == 2, n_classes)


def signs(codes: Indices, positive: int) -> Floats:
    return _SIGNS.take(codes == positive)


@contextmanager
def separating(classes: NDArray[Any], first: int, second: int | None = None) -> Iterator[None]:
    """Name the classes if the block finds that they have no hard margin."""
    try:
        yield
    except InseparableError:
        labels, second = classes.tolist(), 1 - first if len(classes) == 2 else second
        other = "the rest" if second is None else f"class {labels[second]!r}"
        raise ValueError(
            f"C=inf asks for a hard margin, but class {labels[first]!r} is not separable from {other}; "
            "use a finite C"
        ) from None


def warn_if_unfinished(gap: float, tol: float, advice: str = "Raise max_iter or tol, or lower C.") -> None:
    if not gap <= max(tol, HARMLESS_GAP):
        message = f"The solver stopped at a duality gap of {gap:.2g}, above tol={tol:g}. {advice}"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def margins(squares: Any) -> Any:
    """2/‖w‖ from ‖w‖²: a number for one machine, and an array for several."""
    with np.errstate(divide="ignore"):
        widths = 2 / np.sqrt(np.maximum(squares, 0))
    return float(widths[0]) if len(widths) == 1 else widths


def machine_attributes(answers: Sequence[Answer]) -> dict[str, Any]:
    return {
        "intercept_": np.array([answer.intercept for answer in answers]),
        "margin_": margins([answer.square for answer in answers]),
        "dual_gap_": float(np.max([answer.gap for answer in answers])),
        "n_iter_": max(answer.n_iter for answer in answers),
    }


def linear_attributes(answers: Sequence[Answer], origin: Floats) -> dict[str, Any]:
    """Of machines whose rows were measured from `origin`."""
    coef, fitted = np.array([answer.w for answer in answers]), machine_attributes(answers)
    return fitted | {"coef_": coef, "intercept_": fitted["intercept_"] - coef @ origin}


class Classifier(ClassifierMixin):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose class is predicted correctly."""
        return float(super().score(X, y, sample_weight))


class OneVersusRest(Classifier):
    classes_: NDArray[Any]

    def _scores(self, X: Any) -> Floats:
        """A column for each machine."""
        raise NotImplementedError

    def decision_function(self, X: Any) -> Floats:
        """Each row's score, which is ±1 on the margins.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            The score of the second of two classes, or of each class against the rest.
        """
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row."""
        scores = self.decision_function(X)
        return np.asarray(self.classes_.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1)))
