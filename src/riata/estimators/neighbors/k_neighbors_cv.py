"""`KNeighborsRegressorCV` and `KNeighborsClassifierCV`, which try every k in one search."""

from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Indices
from riata._core.folds import Fold
from riata._core.stored import public
from riata.estimators import parameters
from riata.estimators.features import learn_features
from riata.estimators.neighbors.base import documented_search, own_init, read_count
from riata.estimators.neighbors.distance import distance_attributes, read_distance
from riata.estimators.neighbors.k_neighbors import Average, Averaging, Regressing, Voting, read_weights
from riata.estimators.neighbors.validation import Sink, Validation, fewest_training_rows, read_folds
from riata.neighbors.averages import means, votes
from riata.neighbors.search import Search
from riata.neighbors.storage import by_rows
from riata.selection.curve import RULES

_USUAL_MOST = 50
# Each extension of the automatic grid doubles its greatest count, in this many steps.
_STEPS_TO_DOUBLE = 8


def read_counts(n_neighbors: Any, n_rows: int) -> Indices:
    """Falling counts: those listed, or all up to the one given."""
    if np.ndim(n_neighbors) > 1 or not np.size(n_neighbors):
        raise ValueError(
            f"n_neighbors must be a count or a flat, non-empty list of them; got {n_neighbors!r}"
        )
    listed = n_neighbors if np.ndim(n_neighbors) else [n_neighbors]
    counts = np.unique([read_count(k, n_rows, "training rows of a fold") for k in listed])
    return (np.arange(1, counts[0] + 1) if isinstance(n_neighbors, Integral) else counts)[::-1].astype(
        np.intp
    )


def _more_counts(most: int, counts: Indices, end: int, turn: int) -> Indices | None:
    if end != 0 or counts[0] >= most:
        return None
    more = np.unique(np.geomspace(counts[0], min(2 * counts[0], most), _STEPS_TO_DOUBLE + 1).round())
    return more[:0:-1].astype(np.intp)


class ChosenCount(Averaging):
    def __init__(
        self,
        n_neighbors: Any = None,
        *,
        weights: Any = "uniform",
        p: float = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        standardize: bool = False,
        cv: Any = "loo",
        scoring: Any = None,
        rule: str = "min",
        unseen: str = "error",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.standardize = standardize
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.unseen = unseen
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _task(self, target: dict[str, Any]) -> tuple[NDArray[Any], NDArray[Any] | None]:
        """The targets or class codes, and the classes."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Choose k, and index the rows.

        Parameters
        ----------
        X, y
            As in `KNeighborsRegressor.fit`. A classifier takes one output.
        groups : array-like of shape (n_samples,), optional
            Rows of one group are held out together.

        Returns
        -------
        self
            The fitted model.
        """
        weights, rule = read_weights(self.weights), parameters.choice("rule", self.rule, RULES)
        features, learnt = learn_features(X, vars(self))
        rows, distance = by_rows(features.matrix), read_distance(vars(self), features)
        target = self._read_target(y, rows.shape[0])
        y, classes = self._task(target)
        folds = read_folds(vars(self), X, y, groups, None, stratify=classes is not None)
        most, automatic = fewest_training_rows(folds, len(y)), self.n_neighbors is None
        counts = read_counts(min(_USUAL_MOST, most) if automatic else self.n_neighbors, most)

        def predict(fold: Fold | None, counts: Indices, sink: Sink) -> None:
            index: Search
            if fold is None:
                index, queries, known = whole, own, y
            else:
                train = np.sort(fold.train)
                (index, queries), known = distance.split(rows, train, fold.test), y[train]
            average: Average = partial(means, known.reshape(len(known), -1))
            if classes is not None:
                average = partial(votes, known, len(classes), self.scoring is not None)
            index.nearest(
                queries, int(counts[0]), lambda places, *found: sink(places, average(weights, counts, *found))
            )

        with self._threads():
            whole = distance.index(rows)
            own = whole.own_queries()
            validation = Validation(rows, y, classes, None, self.scoring, predict, own.numbers)
            curve = validation.curve(folds, counts, partial(_more_counts, most) if automatic else None)
        chosen = {"cv_": curve, "n_neighbors_": int(curve.values[curve.index(rule)]), "_index": whole}
        self._store(
            **learnt, **target, **distance_attributes(distance, len(y)), **chosen, _left_one_out=folds is None
        )
        return self


@public
@documented_search
@own_init
class KNeighborsRegressorCV(Regressing, ChosenCount):
    """`KNeighborsRegressor` with k chosen by cross-validation, from one search at the greatest k.

    Parameters
    ----------
    n_neighbors : int or list of int, optional
        The counts to try, or the greatest of them. By default 1 to 50, and more if 50 is the best.
    weights : str or callable, default="uniform"
        As in `KNeighborsRegressor`.
    cv : "loo", int, splitter or list of (train, test), default="loo"
        The folds. Leave-one-out is exact, and the fastest.
    scoring : str or callable, optional
        A scikit-learn scorer, in place of the mean squared error. Leave-one-out scores all rows together.
    (shared parameters)

    Attributes
    ----------
    n_neighbors_ : int
        The chosen k.
    cv_ : CVCurve
        The loss along k, greatest first.
    n_samples_fit_, effective_metric_, effective_metric_params_
        As in `NearestNeighbors`.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> riata.KNeighborsRegressorCV().fit(*load_diabetes(return_X_y=True)).n_neighbors_
    18
    """

    def _task(self, target: dict[str, Any]) -> tuple[NDArray[Any], None]:
        return target["_y"], None

    def _loss_name(self) -> str:
        return "mean squared error"


@public
@documented_search
@own_init
class KNeighborsClassifierCV(Voting, ChosenCount):
    """`KNeighborsClassifier` with k chosen by cross-validation, from one search at the greatest k.

    Parameters
    ----------
    n_neighbors : int or list of int, optional
        The counts to try, or the greatest of them. By default 1 to 50, and more if 50 is the best.
    weights : str or callable, default="uniform"
        As in `KNeighborsRegressor`.
    cv : "loo", int, splitter or list of (train, test), default="loo"
        The folds. Leave-one-out is exact, and the fastest.
    scoring : str or callable, optional
        A scikit-learn scorer, in place of the error rate. Leave-one-out scores all rows together.
    (shared parameters)

    Attributes
    ----------
    n_neighbors_, cv_
        As in `KNeighborsRegressorCV`.
    classes_, n_samples_fit_, effective_metric_, effective_metric_params_
        As in `KNeighborsClassifier`.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_wine
    >>> model = riata.KNeighborsClassifierCV(standardize=True).fit(*load_wine(return_X_y=True))
    >>> float(model.cv_.mean.min().round(3))
    0.017
    """

    def _task(self, target: dict[str, Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        if target["outputs_2d_"]:
            raise ValueError(
                f"y has {len(target['_codes'])} columns, and must be one output; fit them one by one"
            )
        return target["_codes"][0], target["classes_"]

    def _loss_name(self) -> str:
        return "share misclassified"
