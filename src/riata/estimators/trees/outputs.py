"""How trees and their ensembles predict: from a column of outputs for each class or target."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.threads import using_threads
from riata.estimators import parameters
from riata.estimators.base import Estimator
from riata.estimators.summary import Terms
from riata.estimators.trees.labels import by_set, likeliest_labels
from riata.estimators.trees.sample import as_given, read_rows
from riata.trees.answers import spans_for


class RowModel(Estimator):
    """A model whose `_outputs` are a column for each class or target."""

    _knobs: tuple[str, ...] = ()
    _settings: tuple[str, ...] = ()
    #: Whether y may have several columns.
    _takes_several = False
    n_jobs: int | None

    @property
    def is_categorical_(self) -> NDArray[np.bool_] | None:
        """Whether each column holds categories; None if none does."""
        self._require_fitted()
        levels = list(self._layout["levels"]) if self._layout else []
        return np.isin(np.arange(self.n_features_in_), levels) if levels else None

    def _threads(self, X: Matrix, n_trees: int = 1) -> AbstractContextManager[None]:
        """For a prediction, which can be over before they would have been granted."""
        few = len(spans_for(X.shape[0], n_trees)) == 1
        return nullcontext() if few else using_threads(parameters.jobs(self.n_jobs))

    def _outputs(self, X: Matrix) -> Floats:
        raise NotImplementedError

    def _likeliest(self, X: Matrix) -> Indices:
        return self._outputs(X).argmax(axis=1)

    def _loss_name(self) -> str:
        return "share misclassified" if hasattr(self, "classes_") else "mean squared error"

    def _summary_columns(self) -> dict[str, Floats]:
        importances = getattr(self, "feature_importances_", None)
        return {} if importances is None else {"importance": importances}

    def _summary_terms(self) -> Terms | None:
        columns = {name: values[None] for name, values in self._summary_columns().items()}
        if not columns:
            return None
        order = np.argsort(-next(iter(columns.values()))[0], kind="stable")
        ranked = {name: values[:, order] for name, values in columns.items()}
        return Terms(self.coef_names_[order].tolist(), ranked, next(iter(columns)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class RowClassifier(ClassifierMixin, RowModel):
    classes_: NDArray[Any]

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row; of equals, the first."""
        places = self._likeliest(read_rows(self, X))
        return np.asarray(self.classes_[places])

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class for each row, in the order of `classes_`."""
        return self._outputs(read_rows(self, X))

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of `predict_proba`."""
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return list(map(np.log, shares)) if isinstance(shares, list) else np.log(shares)


class LabelsClassifier(RowClassifier):
    """It may have several labels for each row, and then `classes_` is a list."""

    _takes_several = True
    classes_: Any

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row, in a column for each of y's; of equals, the first."""
        self._require_fitted()
        if isinstance(self.classes_, list):
            return likeliest_labels(self._outputs(read_rows(self, X)), self.classes_)
        return super().predict(X)

    def predict_proba(self, X: Any) -> Any:
        """The probability of each class for each row, in the order of `classes_`; a list if that is one."""
        outputs = super().predict_proba(X)
        return by_set(outputs, self.classes_) if isinstance(self.classes_, list) else outputs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        return tags


class RowRegressor(RegressorMixin, RowModel):
    _takes_several = True

    def predict(self, X: Any) -> Floats:
        """The predicted target of each row, or a column for each of several."""
        return as_given(self._outputs(read_rows(self, X)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
