"""`MLPClassifier`."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special
from sklearn.utils.metaestimators import available_if

from riata._core.arrays import Floats
from riata._core.stored import public
from riata.estimators.classes import places_among, require_two, stream_classes
from riata.estimators.labels import read_labels
from riata.estimators.network.fitting import Network, Targets
from riata.estimators.network.options import documented_network
from riata.estimators.rows import row_numbers
from riata.estimators.svm.labelled import Classifier
from riata.linear.chances import chances, log_chances
from riata.neural.model import BERNOULLI, CLASSES, LINKS, SOFTMAX


def _indicators(y: Any, n_rows: int) -> Targets:
    marks = row_numbers("y", y, n_rows, most_dimensions=2)
    if len(others := marks[(marks != 0) & (marks != 1)]):
        raise ValueError(
            f"y has {marks.shape[1]} columns, so each must be a label of 0 or 1; it holds {others[0]:g}. "
            "Fit a model for each column instead"
        )
    return Targets(marks, BERNOULLI, marks.shape[1], {"classes_": np.arange(marks.shape[1])})


@public
@documented_network
class MLPClassifier(Classifier, Network):
    """A multi-layer perceptron that classifies, with weight decay, an L1 penalty and dropout.

    Each step descends, over the weights w of all layers and biases that are never penalised::

        mean log loss of a batch + alpha/(2 · batch size) · Σ w² + l1 · Σ |w|

    Parameters
    ----------
    (network parameters)

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels; for a y with several columns, their numbers.
    (network attributes)

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> model = riata.MLPClassifier(dropout=0.2, tol=1e-3, random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.95
    True
    """

    classes_: NDArray[Any]
    n_outputs_: int

    def __init__(
        self,
        hidden_layer_sizes: Any = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 1e-4,
        l1: float = 0.0,
        dropout: float = 0.0,
        standardize: bool = True,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 0.001,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float = 1e-4,
        verbose: bool = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: float = 10,
        max_fun: int = 15000,
        unseen: str = "error",
        n_jobs: int | None = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.solver = solver
        self.alpha = alpha
        self.l1 = l1
        self.dropout = dropout
        self.standardize = standardize
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_init = learning_rate_init
        self.power_t = power_t
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.random_state = random_state
        self.tol = tol
        self.verbose = verbose
        self.warm_start = warm_start
        self.momentum = momentum
        self.nesterovs_momentum = nesterovs_momentum
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.epsilon = epsilon
        self.n_iter_no_change = n_iter_no_change
        self.max_fun = max_fun
        self.unseen = unseen
        self.n_jobs = n_jobs

    def _read_targets(
        self, y: Any, n_rows: int, weight: Floats | None, continues: bool, classes: Any
    ) -> Targets:
        if not (y is None or sparse.issparse(y) or hasattr(y, "shape")):
            y = np.asarray(y)
        marked = y is not None and len(y.shape) == 2 and y.shape[1] > 1
        if continues and marked != self._is_multi_label():
            raise ValueError(
                f"y must have {'one column' if marked else 'a column for each label'}, as it had before"
            )
        if marked:
            return _indicators(y, n_rows)
        labels, codes = read_labels(y, n_rows)
        present = (
            np.full(len(labels), True) if weight is None else np.bincount(codes, weight / weight.max()) > 0
        )
        known = labels[present]
        if classes is not None:
            known = stream_classes(classes, self.classes_ if continues else None)
        elif continues:
            if not np.array_equal(known, self.classes_):
                raise ValueError(
                    f"with warm_start, y's classes must be {self.classes_.tolist()}, as before; "
                    f"got {known.tolist()}"
                )
            known = self.classes_
        require_two(known)
        places = np.zeros(len(labels))
        places[present] = places_among(known, labels[present])
        values = places[codes, None]
        output, n_outputs = (BERNOULLI, 1) if len(known) == 2 else (SOFTMAX, len(known))
        return Targets(values, output, n_outputs, {"classes_": known})

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train the network: from new weights, or with `warm_start` from where it stopped.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The labels, of any type; or for several labels to a row, a column of 0 and 1 for each.
        sample_weight : array-like of shape (n_samples,), optional
            How many times each row counts.

        Returns
        -------
        self
            The fitted model.
        """
        self._train(X, y, sample_weight)
        return self

    @available_if(Network._has_steps)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Take one epoch over these rows, going on from the last call or fit.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`. They need not hold every class; a table's categories are those of the first call.
        classes : array-like of shape (n_classes,), optional
            Every label of the stream. The first call needs it.

        Returns
        -------
        self
            The updated model.
        """
        self._train(X, y, sample_weight, () if classes is None else classes)
        return self

    def _is_multi_label(self) -> bool:
        self._require_fitted()
        return self._model["output"] == BERNOULLI and self._model["widths"][-1] > 1

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row; or with several labels to a row, a column of 0 and 1 for each."""
        if self._is_multi_label():
            return (self._answers(X, LINKS) > 0).astype(int)
        return self.classes_.take(self._answers(X, CLASSES))

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each class, in the order of `classes_`."""
        links = self._answers(X, LINKS)
        return special.expit(links, out=links) if self._is_multi_label() else chances(links)

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`, finite even where that is 0."""
        links = self._answers(X, LINKS)
        return special.log_expit(links) if self._is_multi_label() else log_chances(links)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
