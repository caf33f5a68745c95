"""Fast regularised and classical learners with a scikit-learn-compatible API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from riata import kernels as kernels
    from riata import plot as plot
    from riata.ensembles.adaboost import AdaBoostClassifier as AdaBoostClassifier
    from riata.ensembles.adaboost import AdaBoostRegressor as AdaBoostRegressor
    from riata.ensembles.adaboost_cv import AdaBoostClassifierCV as AdaBoostClassifierCV
    from riata.ensembles.adaboost_cv import AdaBoostRegressorCV as AdaBoostRegressorCV
    from riata.ensembles.bagging import BaggingClassifier as BaggingClassifier
    from riata.ensembles.bagging import BaggingRegressor as BaggingRegressor
    from riata.ensembles.forest import RandomForestClassifier as RandomForestClassifier
    from riata.ensembles.forest import RandomForestRegressor as RandomForestRegressor
    from riata.ensembles.voting import VotingClassifier as VotingClassifier
    from riata.ensembles.voting import VotingRegressor as VotingRegressor
    from riata.estimators.linear.bayesian_ridge import BayesianRidge as BayesianRidge
    from riata.estimators.linear.elastic_net import ElasticNet as ElasticNet
    from riata.estimators.linear.elastic_net import Lasso as Lasso
    from riata.estimators.linear.elastic_net_cv import ElasticNetCV as ElasticNetCV
    from riata.estimators.linear.elastic_net_cv import LassoCV as LassoCV
    from riata.estimators.linear.fit_path import fit_path as fit_path
    from riata.estimators.linear.lars import Lars as Lars
    from riata.estimators.linear.lars import LarsEN as LarsEN
    from riata.estimators.linear.lars import LassoLars as LassoLars
    from riata.estimators.linear.lars_cv import LarsENCV as LarsENCV
    from riata.estimators.linear.lars_path import lars_en_path as lars_en_path
    from riata.estimators.linear.linear_regression import LinearRegression as LinearRegression
    from riata.estimators.linear.logistic import LogisticRegression as LogisticRegression
    from riata.estimators.linear.logistic_cv import LogisticRegressionCV as LogisticRegressionCV
    from riata.estimators.linear.path import Path as Path
    from riata.estimators.linear.ridge import Ridge as Ridge
    from riata.estimators.linear.ridge_cv import RidgeCV as RidgeCV
    from riata.estimators.neighbors.k_neighbors import KNeighborsClassifier as KNeighborsClassifier
    from riata.estimators.neighbors.k_neighbors import KNeighborsRegressor as KNeighborsRegressor
    from riata.estimators.neighbors.k_neighbors_cv import KNeighborsClassifierCV as KNeighborsClassifierCV
    from riata.estimators.neighbors.k_neighbors_cv import KNeighborsRegressorCV as KNeighborsRegressorCV
    from riata.estimators.neighbors.local_regression import LocalRegression as LocalRegression
    from riata.estimators.neighbors.local_regression_cv import LocalRegressionCV as LocalRegressionCV
    from riata.estimators.neighbors.nearest_neighbors import KNeighborsDensity as KNeighborsDensity
    from riata.estimators.neighbors.nearest_neighbors import NearestNeighbors as NearestNeighbors
    from riata.estimators.network.classifier import MLPClassifier as MLPClassifier
    from riata.estimators.network.regressor import MLPRegressor as MLPRegressor
    from riata.estimators.svm.linear import LinearSVC as LinearSVC
    from riata.estimators.svm.linear_cv import LinearSVCCV as LinearSVCCV
    from riata.estimators.svm.pegasos import PegasosClassifier as PegasosClassifier
    from riata.estimators.svm.svc import SVC as SVC
    from riata.estimators.trees.tree import DecisionTreeClassifier as DecisionTreeClassifier
    from riata.estimators.trees.tree import DecisionTreeRegressor as DecisionTreeRegressor
    from riata.estimators.trees.tree_cv import DecisionTreeClassifierCV as DecisionTreeClassifierCV
    from riata.estimators.trees.tree_cv import DecisionTreeRegressorCV as DecisionTreeRegressorCV
    from riata.search.dimensions import Range as Range
    from riata.search.function import minimize as minimize
    from riata.search.search_cv import SearchCV as SearchCV
    from riata.search.space import Space as Space
    from riata.search.study import Study as Study
    from riata.search.trials import SearchResult as SearchResult
    from riata.search.trials import Trial as Trial
    from riata.selection.curve import CVCurve as CVCurve
    from riata.trees.tree import Tree as Tree

# Names load on first use, so that importing riata costs nothing and its solvers need no scikit-learn.
_HOMES = {
    "AdaBoostClassifier": "ensembles.adaboost",
    "AdaBoostClassifierCV": "ensembles.adaboost_cv",
    "AdaBoostRegressor": "ensembles.adaboost",
    "AdaBoostRegressorCV": "ensembles.adaboost_cv",
    "BaggingClassifier": "ensembles.bagging",
    "BaggingRegressor": "ensembles.bagging",
    "BayesianRidge": "estimators.linear.bayesian_ridge",
    "CVCurve": "selection.curve",
    "DecisionTreeClassifier": "estimators.trees.tree",
    "DecisionTreeClassifierCV": "estimators.trees.tree_cv",
    "DecisionTreeRegressor": "estimators.trees.tree",
    "DecisionTreeRegressorCV": "estimators.trees.tree_cv",
    "ElasticNet": "estimators.linear.elastic_net",
    "ElasticNetCV": "estimators.linear.elastic_net_cv",
    "KNeighborsClassifier": "estimators.neighbors.k_neighbors",
    "KNeighborsClassifierCV": "estimators.neighbors.k_neighbors_cv",
    "KNeighborsDensity": "estimators.neighbors.nearest_neighbors",
    "KNeighborsRegressor": "estimators.neighbors.k_neighbors",
    "KNeighborsRegressorCV": "estimators.neighbors.k_neighbors_cv",
    "Lars": "estimators.linear.lars",
    "LarsEN": "estimators.linear.lars",
    "LarsENCV": "estimators.linear.lars_cv",
    "Lasso": "estimators.linear.elastic_net",
    "LassoCV": "estimators.linear.elastic_net_cv",
    "LassoLars": "estimators.linear.lars",
    "LinearRegression": "estimators.linear.linear_regression",
    "LinearSVC": "estimators.svm.linear",
    "LinearSVCCV": "estimators.svm.linear_cv",
    "LocalRegression": "estimators.neighbors.local_regression",
    "LocalRegressionCV": "estimators.neighbors.local_regression_cv",
    "LogisticRegression": "estimators.linear.logistic",
    "LogisticRegressionCV": "estimators.linear.logistic_cv",
    "MLPClassifier": "estimators.network.classifier",
    "MLPRegressor": "estimators.network.regressor",
    "NearestNeighbors": "estimators.neighbors.nearest_neighbors",
    "Path": "estimators.linear.path",
    "PegasosClassifier": "estimators.svm.pegasos",
    "RandomForestClassifier": "ensembles.forest",
    "RandomForestRegressor": "ensembles.forest",
    "Range": "search.dimensions",
    "Ridge": "estimators.linear.ridge",
    "RidgeCV": "estimators.linear.ridge_cv",
    "SVC": "estimators.svm.svc",
    "SearchCV": "search.search_cv",
    "SearchResult": "search.trials",
    "Space": "search.space",
    "Study": "search.study",
    "Tree": "trees.tree",
    "Trial": "search.trials",
    "VotingClassifier": "ensembles.voting",
    "VotingRegressor": "ensembles.voting",
    "fit_path": "estimators.linear.fit_path",
    "lars_en_path": "estimators.linear.lars_path",
    "minimize": "search.function",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in ("kernels", "plot"):
        return import_module(f"riata.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'riata' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"riata.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__", "kernels", "plot"]
