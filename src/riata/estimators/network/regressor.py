"""`MLPRegressor`."""

from typing import Any, Self

from sklearn.base import RegressorMixin
from sklearn.utils.metaestimators import available_if

from riata._core.arrays import Floats
from riata._core.stored import public
from riata.estimators import parameters
from riata.estimators.network.fitting import Network, Targets
from riata.estimators.network.options import documented_network
from riata.estimators.rows import read_target
from riata.neural.model import MEANS, POISSON, SQUARED

_LOSSES = {"squared_error": SQUARED, "poisson": POISSON}


@public
@documented_network
class MLPRegressor(RegressorMixin, Network):
    """A multi-layer perceptron that predicts numbers, with weight decay, an L1 penalty and dropout.

    Each step descends, over the weights w of all layers and biases that are never penalised::

        mean loss of a batch + alpha/(2 · batch size) · Σ w² + l1 · Σ |w|

    A row's loss is summed over the targets. With `standardize`, it is that of z-scored targets, or of counts
    divided by their mean, so no setting depends on y's units.

    Parameters
    ----------
    loss : {"squared_error", "poisson"}, default="squared_error"
        Half the squared error; or for counts half the Poisson deviance, with an exponential output.
    (network parameters)

    Attributes
    ----------
    (network attributes)

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(2000, random_state=0)
    >>> model = riata.MLPRegressor(learning_rate_init=0.01, random_state=0).fit(X[:1500], 1e6 * y[:1500])
    >>> model.score(X[1500:], 1e6 * y[1500:]) > 0.95
    True
    """

    def __init__(
        self,
        loss: str = "squared_error",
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
        self.loss = loss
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
        output = _LOSSES[parameters.choice("loss", self.loss, list(_LOSSES))]
        values = read_target(y, n_rows).reshape(n_rows, -1)
        if output == POISSON and (least := (values if weight is None else values[weight > 0]).min()) < 0:
            raise ValueError(f'y holds {least:g}, and loss="poisson" needs counts of 0 or more')
        return Targets(values, output, values.shape[1], {})

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train the network: from new weights, or with `warm_start` from where it stopped.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The target, or a column for each of several.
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
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Take one epoch over these rows, going on from the last call or fit.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`. A table's categories are those of the first call.

        Returns
        -------
        self
            The updated model.
        """
        self._train(X, y, sample_weight, ())
        return self

    def predict(self, X: Any) -> Floats:
        """The prediction for each row, with a column for each target if there are several."""
        means = self._answers(X, MEANS)
        return means.ravel() if means.shape[1] == 1 else means

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
