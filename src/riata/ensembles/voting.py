"""Models of different kinds that answer together."""

from math import inf, prod
from time import perf_counter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin, TransformerMixin, clone, is_classifier
from sklearn.utils import Bunch, column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from riata._core.arrays import Floats
from riata._core.lazy import refuse_lazy
from riata._core.stored import public
from riata._core.threads import thread_map, using_threads
from riata.ensembles.members import add_predictions, inherit_tags, require_kind
from riata.estimators import parameters
from riata.estimators.base import Estimator
from riata.estimators.labels import read_labels
from riata.estimators.rows import read_target, read_weight
from riata.estimators.summary import printable
from riata.estimators.trees.options import tree_documented

# The quickest members take about as long as reading X this often. Where that would not repay starting
# threads, they are fitted in turn, unless `n_jobs` asks for threads. A slow one can then use them itself.
_FIT_COST = 50


def _is_dropped(member: Any) -> bool:
    return isinstance(member, str) and member == "drop"


def _n_rows(X: Any) -> int:
    refuse_lazy("X", X)
    if hasattr(X, "shape") or hasattr(X, "__len__"):
        return int(X.shape[0] if hasattr(X, "shape") else len(X))
    return len(np.asarray(X))


def _n_values(X: Any) -> float:
    """X is not checked yet, and `nnz` would raise SciPy's own error for a malformed one."""
    return float(len(getattr(X, "data", ())) if sparse.issparse(X) else prod(getattr(X, "shape", [inf])))


class Voting(TransformerMixin, Estimator):
    estimators: Any
    weights: Any
    n_jobs: int | None
    verbose: bool
    estimators_: list[Any]
    _names: list[str]
    _shares: Floats

    @property
    def named_estimators(self) -> Bunch:
        """The unfitted members, by name."""
        return Bunch(**dict(self._pairs()))

    @property
    def named_estimators_(self) -> Bunch:
        """The fitted members, by name."""
        self._require_fitted()
        return Bunch(**dict(zip(self._names, self.estimators_, strict=True)))

    def _pairs(self) -> list[Any]:
        """The members with their names, or none if `estimators` is not such a list."""
        pairs = self.estimators if isinstance(self.estimators, list | tuple) else []
        sound = all(
            isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str) for pair in pairs
        )
        return list(pairs) if sound else []

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters; with `deep`, also each member by its name, and its own as ``name__parameter``."""
        found: dict[str, Any] = super().get_params(deep=False)
        for name, member in self._pairs() if deep else ():
            inner = member.get_params() if hasattr(member, "get_params") else {}
            found |= {name: member} | {f"{name}__{key}": value for key, value in inner.items()}
        return found

    def set_params(self, **params: Any) -> Self:
        """Set parameters, a member's parameters, or a whole member by its name."""
        self.estimators = params.pop("estimators", self.estimators)
        if any(name in params for name, _ in self._pairs()):
            self.estimators = [(name, params.pop(name, member)) for name, member in self._pairs()]
        super().set_params(**params)
        return self

    def _members(self) -> tuple[dict[str, Any], Floats]:
        pairs, taken = self._pairs(), self.get_params(deep=False)
        names = [name for name, _ in pairs]
        if not pairs:
            raise ValueError(f"estimators must be a list of (name, estimator) pairs; got {self.estimators!r}")
        if len(set(names)) < len(names) or any("__" in name or name in taken for name in names):
            raise ValueError(f"estimators needs distinct names, none a parameter's or with '__'; got {names}")
        weights = np.ones(len(pairs)) if self.weights is None else parameters.numbers("weights", self.weights)
        if len(weights) != len(pairs):
            raise ValueError(
                f"weights has {len(weights)} values, for {len(pairs)} estimators; give one for each"
            )
        weights = weights[[not _is_dropped(member) for _, member in pairs]]
        if not weights.any():
            raise ValueError("estimators are all dropped or have weights of zero; keep at least one")
        members = {name: member for name, member in pairs if not _is_dropped(member)}
        for name, member in members.items():
            require_kind(f"{name!r} in estimators", member, is_classifier(self))
        return members, weights

    def _read_y(self, y: Any, n_rows: int, members: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit a copy of each member, on threads.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame
            Each member gets it as it is.
        y : array-like of shape (n_samples,)
            The classes or the target.
        sample_weight : array-like of shape (n_samples,), optional
            Passed to each member, which must take it.

        Returns
        -------
        self
            The fitted model.
        """
        (members, weights), n_rows = self._members(), _n_rows(X)
        y, learnt = self._read_y(y, n_rows, members)
        weight = read_weight(sample_weight, n_rows)
        for name, member in members.items():
            if weight is not None and not has_fit_parameter(member, "sample_weight"):
                raise ValueError(f"sample_weight was given, but the estimator {name!r} takes none; drop one")

        def fit(name: str) -> Any:
            start, model = perf_counter(), clone(members[name])
            model.fit(X, y, **({} if weight is None else {"sample_weight": weight}))
            if self.verbose:
                print(f"{type(self).__name__}: fitted {printable(name)} in {perf_counter() - start:.2g} s")
            return model

        with using_threads(parameters.jobs(self.n_jobs)):
            fitted = thread_map(fit, members, _FIT_COST * _n_values(X) if self.n_jobs is None else inf)
        for name in ("n_features_in_", "feature_names_in_"):
            learnt |= next(({name: getattr(model, name)} for model in fitted if hasattr(model, name)), {})
        self._store(**learnt, estimators_=fitted, _names=list(members), _shares=weights)
        return self

    def _require_fitted(self) -> None:
        if not hasattr(self, "estimators_"):
            super()._require_fitted()

    def _mean(self, X: Any, vote: bool = False) -> Floats:
        self._require_fitted()
        classes = getattr(self, "classes_", None)
        out = np.zeros((_n_rows(X), 1 if classes is None else len(classes)))
        for member, weight in zip(self.estimators_, self._shares, strict=True):
            add_predictions(out, member, X, classes, weight, vote)
        return np.asarray(out / self._shares.sum())

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """The names of the columns of `transform`."""
        self._require_fitted()
        soft = self._fitted_with.get("voting") == "soft"
        suffixes = list(map(str, range(len(vars(self)["classes_"])))) if soft else [""]
        prefix = type(self).__name__.lower()
        return np.array(
            [f"{prefix}_{name}{suffix}" for name in self._names for suffix in suffixes], dtype=object
        )

    def _summary_facts(self) -> dict[str, str]:
        shares = self._shares / self._shares.sum()
        return {
            printable(name): f"{type(member).__name__}, with {share:.0%} of the weight"
            for name, member, share in zip(self._names, self.estimators_, shares, strict=True)
        }

    def __sklearn_tags__(self) -> Any:
        tags = inherit_tags(super().__sklearn_tags__(), [member for _, member in self._pairs()])
        tags.transformer_tags.preserves_dtype = []
        return tags


@public
@tree_documented
class VotingClassifier(ClassifierMixin, Voting):
    """A weighted vote of classifiers of any kinds. A tie goes to the first class.

    Parameters
    ----------
    estimators : list of (str, classifier)
        The members, by name. One that is ``"drop"`` is left out.
    voting : {"hard", "soft"}, default="hard"
        Count the members' votes, or average their probabilities.
    weights : array-like of shape (n_estimators,), default=None
        Each member's weight; None makes them equal.
    flatten_transform : bool, default=True
        Whether a soft `transform` puts the members' probabilities side by side, or stacks them.
    (shared parameters)

    Attributes
    ----------
    estimators_ : list of classifiers
        The fitted members, which `named_estimators_` gives by name.
    classes_ : ndarray of shape (n_classes,)
        The classes.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> members = [("tree", riata.DecisionTreeClassifier(max_depth=2)), ("boost", riata.AdaBoostClassifier())]
    >>> riata.VotingClassifier(members, voting="soft", weights=[1, 2]).fit(X, y).predict(X[[0, -1]])
    array([0, 2])
    """

    classes_: NDArray[Any]

    def __init__(
        self,
        estimators: Any,
        *,
        voting: str = "hard",
        weights: Any = None,
        n_jobs: int | None = None,
        flatten_transform: bool = True,
        verbose: bool = False,
    ) -> None:
        self.estimators = estimators
        self.voting = voting
        self.weights = weights
        self.n_jobs = n_jobs
        self.flatten_transform = flatten_transform
        self.verbose = verbose

    def _read_y(self, y: Any, n_rows: int, members: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        soft = parameters.choice("voting", self.voting, ("hard", "soft")) == "soft"
        parameters.flag("flatten_transform", self.flatten_transform)
        for name, member in members.items():
            if soft and not hasattr(member, "predict_proba"):
                raise ValueError(f'voting="soft" needs probabilities, and {name!r} has none; use "hard"')
        classes, codes = read_labels(y, n_rows)
        return classes[codes], {"classes_": classes}

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the most weight of votes, or the highest mean probability."""
        shares = self._mean(X, vote=self.voting == "hard")
        return np.asarray(self.classes_[shares.argmax(axis=1)])

    @available_if(lambda self: self.voting == "soft")
    def predict_proba(self, X: Any) -> Floats:
        """The weighted mean of the members' probabilities. Only a soft vote has it."""
        return self._mean(X)

    def transform(self, X: Any) -> NDArray[Any]:
        """Each member's vote, as a place in `classes_`; or in a soft vote its probabilities."""
        self._require_fitted()
        shape, hard = (_n_rows(X), len(self.classes_)), self.voting == "hard"
        answers = [
            add_predictions(np.zeros(shape), member, X, self.classes_, 1, hard) for member in self.estimators_
        ]
        if hard:
            return np.transpose([votes.argmax(axis=1) for votes in answers])
        return np.hstack(answers) if self.flatten_transform else np.array(answers)


@public
@tree_documented
class VotingRegressor(RegressorMixin, Voting):
    """The weighted mean of regressors of any kinds.

    Parameters
    ----------
    estimators : list of (str, regressor)
        The members, by name. One that is ``"drop"`` is left out.
    weights : array-like of shape (n_estimators,), default=None
        Each member's weight; None makes them equal.
    (shared parameters)

    Attributes
    ----------
    estimators_ : list of regressors
        The fitted members, which `named_estimators_` gives by name.

    Examples
    --------
    >>> import riata
    >>> members = [("tree", riata.DecisionTreeRegressor()), ("line", riata.Lasso(100))]
    >>> riata.VotingRegressor(members).fit([[0], [1]], [0, 4]).predict([[0], [1]])
    array([1., 3.])
    """

    def __init__(
        self, estimators: Any, *, weights: Any = None, n_jobs: int | None = None, verbose: bool = False
    ) -> None:
        self.estimators = estimators
        self.weights = weights
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _read_y(self, y: Any, n_rows: int, members: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        target = read_target(y, n_rows)
        return target if target.ndim == 1 else column_or_1d(target, warn=not hasattr(y, "columns")), {}

    def predict(self, X: Any) -> Floats:
        """The weighted mean of the members' predictions."""
        return self._mean(X)[:, 0]

    def transform(self, X: Any) -> Floats:
        """A column of predictions for each member."""
        self._require_fitted()
        return np.column_stack([member.predict(X) for member in self.estimators_])
