"""Check and describe the networks' parameters."""

from collections.abc import Iterable, Mapping
from math import inf
from textwrap import dedent, indent
from typing import Any, TypeVar

from riata.estimators import parameters
from riata.estimators.documentation import documented
from riata.neural.descent import Settings

Class = TypeVar("Class", bound=type)

_AUTO_BATCH = 200

_PARAMETERS = """\
    hidden_layer_sizes : int or sequence of int, default=(100,)
        The units in each hidden layer. With ``()``, the model is linear.
    activation : {"relu", "tanh", "logistic", "identity"}, default="relu"
        That of the hidden units.
    solver : {"adam", "sgd", "lbfgs"}, default="adam"
        Mini-batch Adam or momentum, in float32; or SciPy's L-BFGS-B on all the rows, in float64.
    alpha : float, default=1e-4
        The weight decay. As in scikit-learn, it is divided by the size of the batch.
    l1 : float, default=0.0
        The L1 penalty, which sets weights to exactly zero. It is not divided by anything, as in `Lasso`.
    dropout : float, default=0.0
        The chance that a hidden unit is silenced for a row in training. Not for L-BFGS.
    standardize : bool, default=True
        Train on z-scores of the columns, and of a regression's targets. A column that is non-zero in under
        a fifth of the rows is only divided by the size of its non-zeros. With False, nothing is rescaled.
    batch_size : int or "auto", default="auto"
        The rows in each step; "auto" is 200.
    learning_rate : {"constant", "invscaling", "adaptive"}, default="constant"
        For SGD: keep the rate; divide it by (rows seen + 1)^`power_t`; or divide it by 5 whenever
        progress stops, until it is under 1e-6.
    learning_rate_init : float, default=0.001
        The first learning rate.
    power_t : float, default=0.5
        The exponent of "invscaling".
    max_iter : int, default=200
        The most epochs, or L-BFGS iterations, in one call of `fit`.
    shuffle : bool, default=True
        Take the rows in a new order in each epoch.
    random_state : int or RandomState, default=None
        Seeds the first weights, the order of the rows, dropout and the choice of validation rows.
    tol : float, default=1e-4
        An epoch makes progress if it betters the objective, or the validation score, by this much.
        L-BFGS stops when no part of the gradient is larger.
    verbose : bool, default=False
        Print a line for each epoch.
    warm_start : bool, default=False
        Make `fit` go on from the last one for `max_iter` more epochs, just as if it had not stopped.
    momentum : float, default=0.9
        For SGD.
    nesterovs_momentum : bool, default=True
        For SGD: look ahead along the momentum.
    early_stopping : bool, default=False
        Hold rows out, stop when their score (accuracy or R²) makes no progress, and keep the weights of the
        best epoch. For a classifier, a lower loss on those rows is progress too, and breaks ties in
        accuracy. L-BFGS ignores it.
    validation_fraction : float, default=0.1
        The share of the rows, and of each class, to hold out. Every class keeps a row to train on.
    beta_1 : float, default=0.9
        For Adam: the decay of the mean gradient.
    beta_2 : float, default=0.999
        For Adam: the decay of the mean squared gradient.
    epsilon : float, default=1e-8
        For Adam: added to the root of that mean.
    n_iter_no_change : int, default=10
        Stop after more than this many epochs in a row without progress. It may be infinite.
    max_fun : int, default=15000
        For L-BFGS: the most evaluations of the objective.
    (shared parameters)"""

_ATTRIBUTES = """\
    coefs_, intercepts_ : list of ndarray
        Each layer's weights, of shape (inputs, units), and its biases, in the data's units. The arrays
        are read-only; to change a layer, assign a new one: ``model.coefs_[0] = model.coefs_[0] / 2``.
    history_ : dict of ndarray
        By epoch: "objective", "training_loss" and "learning_rate", and with early stopping
        "validation_loss" and "validation_score". The losses leave out the penalties. Not for L-BFGS.
    loss_curve_ : list of float
        The objective in each epoch, over all the calls that went on from one another.
    loss_, best_loss_ : float
        The last objective, and without early stopping the least.
    validation_scores_, best_validation_score_, best_epoch_
        With early stopping: the score after each epoch, the best, and its epoch, counted from 1.
    n_iter_ : int
        The epochs or iterations of the last call.
    t_ : int
        The rows that all the epochs have seen.
    n_layers_, n_outputs_ : int
        The number of layers, counting the input and the output, and the units in the last.
    out_activation_ : str
        The activation of the last layer."""


def documented_network(cls: Class) -> Class:
    """Fill in what the two networks' docstrings share."""
    text = cls.__doc__ or ""
    # Python strips a docstring's margin from version 3.13 on.
    margin = text.partition("(network parameters)")[0].rpartition("\n")[2]
    for mark, shared in {"(network parameters)": _PARAMETERS, "(network attributes)": _ATTRIBUTES}.items():
        text = text.replace(mark, indent(dedent(shared), margin).lstrip())
    cls.__doc__ = text
    return documented(cls)


def read_hidden(sizes: Any) -> tuple[int, ...]:
    listed = sizes if isinstance(sizes, Iterable) and not isinstance(sizes, str) else [sizes]
    return tuple(parameters.count("each of hidden_layer_sizes", size) for size in listed)


def read_settings(options: Mapping[str, Any]) -> Settings:
    batch, patience = options["batch_size"], options["n_iter_no_change"]
    automatic, endless = (
        isinstance(batch, str) and batch == "auto",
        isinstance(patience, float) and patience == inf,
    )
    values: dict[str, Any] = {
        "solver": parameters.choice("solver", options["solver"], ("adam", "sgd", "lbfgs")),
        "learning_rate": parameters.choice(
            "learning_rate", options["learning_rate"], ("constant", "invscaling", "adaptive")
        ),
        "batch_size": _AUTO_BATCH if automatic else parameters.count('batch_size, unless "auto",', batch),
        "n_iter_no_change": inf if endless else parameters.count("n_iter_no_change", patience),
        "momentum": parameters.share("momentum", options["momentum"]),
    }
    for name in ("alpha", "l1", "power_t", "tol"):
        values[name] = parameters.number(name, options[name])
    for name in ("dropout", "beta_1", "beta_2"):
        values[name] = parameters.number(name, options[name], 0, 1)
    for name in ("learning_rate_init", "epsilon"):
        values[name] = parameters.number(name, options[name], ends="()")
    for name in ("max_iter", "max_fun"):
        values[name] = parameters.count(name, options[name])
    for name in ("shuffle", "nesterovs_momentum"):
        values[name] = parameters.flag(name, options[name])
    settings = Settings(**values)
    if settings.solver == "lbfgs" and settings.dropout:
        raise ValueError(f'dropout={settings.dropout:g} needs solver="adam" or "sgd"; got solver="lbfgs"')
    if settings.solver == "sgd" and settings.l1 and settings.momentum == 1:
        raise ValueError(f"l1={settings.l1:g} needs a momentum under 1; got momentum=1")
    return settings
