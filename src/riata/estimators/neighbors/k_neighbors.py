"""`KNeighborsRegressor` and `KNeighborsClassifier`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from riata._core.arrays import Floats, Indices
from riata._core.lazy import refuse_lazy
from riata._core.stored import public
from riata.estimators.changed import changed_error
from riata.estimators.features import learn_features
from riata.estimators.labels import read_labels
from riata.estimators.neighbors.base import MultiTargetRegressor, documented_search, own_init, read_count
from riata.estimators.neighbors.search import NeighborModel
from riata.estimators.rows import read_target
from riata.neighbors.averages import WEIGHTS, Weights, means, votes
from riata.neighbors.storage import as_dense

#: From weights, falling counts and a block's distances and rows to an array shaped (queries, counts, ...).
Average = Callable[[Weights, Indices, Floats, Indices], NDArray[Any]]


def read_weights(weights: Any) -> Weights:
    if weights is None or callable(weights) or (isinstance(weights, str) and weights in WEIGHTS):
        return "uniform" if weights is None else weights
    raise ValueError(f"weights must be a function or one of {', '.join(map(repr, WEIGHTS))}; got {weights!r}")


class Averaging(NeighborModel):
    weights: Any

    def _read_target(self, y: Any, n_rows: int) -> dict[str, Any]:
        raise NotImplementedError

    def _averages(self, X: Any, averages: list[Average]) -> Sequence[NDArray[Any]]:
        """From one search, each average's answers, shaped (queries, 1, ...)."""
        with self._threads():
            index, queries = self._queries(X)
            k, weights = self._count(index, queries), read_weights(self.weights)
            counts = np.array([k])
            return index.gathered(
                queries,
                k,
                lambda *found: [average(weights, counts, *found) for average in averages],
                as_set=weights == "uniform",
            )


class Regressing(MultiTargetRegressor, Averaging):
    _y: Floats

    def _read_target(self, y: Any, n_rows: int) -> dict[str, Any]:
        return {"_y": read_target(y, n_rows).copy()}

    def predict(self, X: Any) -> Floats:
        """The weighted mean of each row's neighbours.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_queries, n_features), or None
            The rows. None predicts each training row from the others.

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_targets)
            The predictions.
        """
        self._require_fitted()
        y = self._y.reshape(len(self._y), -1)
        return self._averages(X, [partial(means, y)])[0].reshape(-1, *self._y.shape[1:])


class Voting(ClassifierMixin, Averaging):
    classes_: Any
    outputs_2d_: bool
    _codes: Indices
    _class_shapes: list[tuple[int, ...]]

    def _read_target(self, y: Any, n_rows: int) -> dict[str, Any]:
        refuse_lazy("y", y)
        y = as_dense(y)
        shape = () if y is None else np.asarray(y).shape
        several = len(shape) == 2 and shape[1] > 1
        classes, codes = zip(
            *(read_labels(part, n_rows) for part in (np.asanyarray(y).T if several else [y])), strict=True
        )
        return {
            "classes_": list(classes) if several else classes[0],
            "outputs_2d_": several,
            "_codes": np.array(codes),
            "_class_shapes": [labels.shape for labels in classes],
        }

    def _votes(self, X: Any, detailed: bool) -> list[tuple[NDArray[Any], NDArray[Any]]]:
        self._require_fitted()
        classes = [np.asarray(labels) for labels in (self.classes_ if self.outputs_2d_ else [self.classes_])]
        if [labels.shape for labels in classes] != self._class_shapes:
            raise changed_error("classes_")
        averages: list[Average] = [
            partial(votes, self._codes[output], len(labels), detailed)
            for output, labels in enumerate(classes)
        ]
        return [(classes[output], found[:, 0]) for output, found in enumerate(self._averages(X, averages))]

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the most weight among each row's neighbours; the first of `classes_` on a tie.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_queries, n_features), or None
            The rows. None predicts each training row from the others.

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_outputs)
            The labels.
        """
        labels = [classes[winners] for classes, winners in self._votes(X, False)]
        return np.column_stack(labels) if self.outputs_2d_ else labels[0]

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the weight among each row's neighbours.

        Parameters
        ----------
        X
            As in `predict`.

        Returns
        -------
        ndarray of shape (n_queries, n_classes), or a list of them for several outputs
            In the order of `classes_`.
        """
        shares = [result for _, result in self._votes(X, True)]
        return shares if self.outputs_2d_ else shares[0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose labels are predicted rightly."""
        return float(super().score(X, y, sample_weight))

    def _summary_facts(self) -> dict[str, str]:
        classes = self.classes_ if self.outputs_2d_ else [self.classes_]
        return super()._summary_facts() | {"classes": ", ".join(f"{len(labels):,}" for labels in classes)}


class GivenCount(Averaging):
    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Any = "uniform",
        leaf_size: int = 30,
        p: float = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        standardize: bool = False,
        unseen: str = "error",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.standardize = standardize
        self.unseen = unseen
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Index the rows.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            The training rows. The model keeps a copy.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their targets.

        Returns
        -------
        self
            The fitted model.
        """
        read_weights(self.weights)
        features, learnt = learn_features(X, vars(self))
        target = self._read_target(y, features.matrix.shape[0])
        read_count(self.n_neighbors, features.matrix.shape[0])
        self._store(**learnt, **target, **self._indexed(features))
        return self


@public
@documented_search
@own_init
class KNeighborsRegressor(Regressing, GivenCount):
    """The weighted mean of the k nearest training rows.

    Parameters
    ----------
    n_neighbors : int, default=5
        k. Among equally near rows, the earlier ones are taken.
    weights : {"uniform", "distance", "tricube", "epanechnikov", "gaussian"} or callable, default="uniform"
        "distance" weighs by inverse distance, and gives rows at no distance all the weight. The kernels are
        those of `LocalRegression`, and reach to the k-th neighbour. A function gets an array of distances,
        a row for each of some queries, and returns their weights.
    (shared parameters)

    Attributes
    ----------
    n_samples_fit_, effective_metric_, effective_metric_params_
        As in `NearestNeighbors`.

    Examples
    --------
    >>> import riata
    >>> model = riata.KNeighborsRegressor(2, weights="distance").fit([[0], [4], [9]], [10, 30, 0])
    >>> model.predict([[1]])
    array([15.])
    """


@public
@documented_search
@own_init
class KNeighborsClassifier(Voting, GivenCount):
    """The weighted vote of the k nearest training rows.

    Parameters
    ----------
    n_neighbors : int, default=5
        k. Among equally near rows, the earlier ones are taken.
    weights : str or callable, default="uniform"
        As in `KNeighborsRegressor`.
    (shared parameters)

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,), or a list of them for several outputs
        The sorted labels.
    outputs_2d_ : bool
        Whether there are several outputs.
    n_samples_fit_, effective_metric_, effective_metric_params_
        As in `NearestNeighbors`.

    Examples
    --------
    >>> import riata
    >>> model = riata.KNeighborsClassifier(3).fit([[0], [1], [2], [8], [9]], list("aabbb"))
    >>> model.predict([[0.5], [7]]).tolist()
    ['a', 'b']
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        return tags
