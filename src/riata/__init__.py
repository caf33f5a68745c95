"""Fast regularised and classical learners with a scikit-learn-compatible API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from riata import plot as plot
    from riata.estimators.bayesian_ridge import BayesianRidge as BayesianRidge
    from riata.estimators.elastic_net import ElasticNet as ElasticNet
    from riata.estimators.elastic_net import Lasso as Lasso
    from riata.estimators.elastic_net_cv import ElasticNetCV as ElasticNetCV
    from riata.estimators.elastic_net_cv import LassoCV as LassoCV
    from riata.estimators.fit_path import fit_path as fit_path
    from riata.estimators.k_neighbors import KNeighborsClassifier as KNeighborsClassifier
    from riata.estimators.k_neighbors import KNeighborsRegressor as KNeighborsRegressor
    from riata.estimators.k_neighbors_cv import KNeighborsClassifierCV as KNeighborsClassifierCV
    from riata.estimators.k_neighbors_cv import KNeighborsRegressorCV as KNeighborsRegressorCV
    from riata.estimators.lars import Lars as Lars
    from riata.estimators.lars import LarsEN as LarsEN
    from riata.estimators.lars import LassoLars as LassoLars
    from riata.estimators.lars_cv import LarsENCV as LarsENCV
    from riata.estimators.lars_path import lars_en_path as lars_en_path
    from riata.estimators.linear_regression import LinearRegression as LinearRegression
    from riata.estimators.local_regression import LocalRegression as LocalRegression
    from riata.estimators.local_regression_cv import LocalRegressionCV as LocalRegressionCV
    from riata.estimators.logistic import LogisticRegression as LogisticRegression
    from riata.estimators.logistic_cv import LogisticRegressionCV as LogisticRegressionCV
    from riata.estimators.nearest_neighbors import KNeighborsDensity as KNeighborsDensity
    from riata.estimators.nearest_neighbors import NearestNeighbors as NearestNeighbors
    from riata.estimators.path import Path as Path
    from riata.estimators.ridge import Ridge as Ridge
    from riata.estimators.ridge_cv import RidgeCV as RidgeCV
    from riata.estimators.svm.linear import LinearSVC as LinearSVC
    from riata.estimators.svm.linear_cv import LinearSVCCV as LinearSVCCV
    from riata.estimators.svm.pegasos import PegasosClassifier as PegasosClassifier
    from riata.estimators.svm.svc import SVC as SVC
    from riata.selection.curve import CVCurve as CVCurve

# Names load on first use, so that importing riata costs nothing and its solvers need no scikit-learn.
_HOMES = {
    "BayesianRidge": "estimators.bayesian_ridge",
    "CVCurve": "selection.curve",
    "ElasticNet": "estimators.elastic_net",
    "ElasticNetCV": "estimators.elastic_net_cv",
    "KNeighborsClassifier": "estimators.k_neighbors",
    "KNeighborsClassifierCV": "estimators.k_neighbors_cv",
    "KNeighborsDensity": "estimators.nearest_neighbors",
    "KNeighborsRegressor": "estimators.k_neighbors",
    "KNeighborsRegressorCV": "estimators.k_neighbors_cv",
    "Lars": "estimators.lars",
    "LarsEN": "estimators.lars",
    "LarsENCV": "estimators.lars_cv",
    "Lasso": "estimators.elastic_net",
    "LassoCV": "estimators.elastic_net_cv",
    "LassoLars": "estimators.lars",
    "LinearRegression": "estimators.linear_regression",
    "LocalRegression": "estimators.local_regression",
    "LocalRegressionCV": "estimators.local_regression_cv",
    "LogisticRegression": "estimators.logistic",
    "LogisticRegressionCV": "estimators.logistic_cv",
    "NearestNeighbors": "estimators.nearest_neighbors",
    "Path": "estimators.path",
    "Ridge": "estimators.ridge",
    "RidgeCV": "estimators.ridge_cv",
    "LinearSVC": "estimators.svm.linear",
    "LinearSVCCV": "estimators.svm.linear_cv",
    "PegasosClassifier": "estimators.svm.pegasos",
    "SVC": "estimators.svm.svc",
    "fit_path": "estimators.fit_path",
    "lars_en_path": "estimators.lars_path",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name == "plot":
        return import_module("riata.plot")
    if name not in _HOMES:
        raise AttributeError(f"module 'riata' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"riata.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__", "plot"]
