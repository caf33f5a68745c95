"""riata's kernels as functions from arrays to arrays. They import without scikit-learn."""

from riata.kernels.regression import (
    Fit,
    Knots,
    elastic_net,
    elastic_net_gram,
    lars_en_path,
    lasso,
    soft_threshold,
)
from riata.kernels.steps import Boost, LocalFit, Machine, adaboost_update, local_fit, pegasos_epoch

__all__ = [
    "Boost",
    "Fit",
    "Knots",
    "LocalFit",
    "Machine",
    "adaboost_update",
    "elastic_net",
    "elastic_net_gram",
    "lars_en_path",
    "lasso",
    "local_fit",
    "pegasos_epoch",
    "soft_threshold",
]
