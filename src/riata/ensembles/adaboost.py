"""`AdaBoostClassifier` and `AdaBoostRegressor`."""

from typing import Any, Self

from riata._core.stored import public
from riata._core.threads import using_threads
from riata.ensembles.boosted import Boosted, BoostedClassifier, BoostedRegressor
from riata.estimators import parameters
from riata.estimators.trees.options import tree_documented


class FixedRounds(Boosted):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Boost until the rounds run out, or a member is perfect or no better than chance.

        Parameters
        ----------
        X, y
            As in `DecisionTreeClassifier.fit`, for one target. Members that are not riata's trees get a
            table's categories as indicators.
        sample_weight : array-like of shape (n_samples,), optional
            The rows' weights in the first round.

        Returns
        -------
        self
            The fitted model.
        """
        sample, seeds = self._read(X, y, sample_weight)
        with using_threads(parameters.jobs(self.n_jobs)):
            rounds = self._boost(sample, seeds)
        self._keep(sample, rounds)
        return self


@public
@tree_documented
class AdaBoostClassifier(BoostedClassifier, FixedRounds):
    """AdaBoost, and SAMME for K > 2 classes: a weighted vote of members that each mend the last ones' errors.

    A member of weighted error ε gets the vote weight ``learning_rate · ln((K − 1)(1 − ε)/ε)``, and the weight
    of each row that it misses grows by the exponential of that. A perfect member outvotes all the others.

    Parameters
    ----------
    estimator : classifier, default=None
        The model to copy, which must take `sample_weight`. None is a stump.
    n_estimators : int, default=50
        The most rounds.
    criterion : {"gini", "entropy", "error"}, default="gini"
        How the default stump is chosen. "error" is the textbook's, which minimises ε.
    (shared parameters)

    Attributes
    ----------
    estimators_ : list of classifiers
        A member for each round that was run.
    estimator_errors_, estimator_weights_ : ndarray of shape (n_rounds,)
        Their weighted errors and vote weights.
    history_ : dict of ndarray
        ``"error"`` and ``"weight"``, as above, and the ``"exponential_loss"`` on the training rows after each
        round. For two classes it bounds the training error, and at ``learning_rate=1`` is ∏ 2√(ε(1 − ε)).
    classes_, feature_importances_
        As in `DecisionTreeClassifier`.

    Examples
    --------
    >>> import riata
    >>> model = riata.AdaBoostClassifier(n_estimators=3).fit([[0], [1], [2], [3], [4]], [0, 0, 1, 1, 0])
    >>> model.history_["error"].round(3)
    array([0.2  , 0.25 , 0.167])
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        criterion: str = "gini",
        random_state: Any = None,
        unseen: str = "error",
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.criterion = criterion
        self.random_state = random_state
        self.unseen = unseen
        self.n_jobs = n_jobs


@public
@tree_documented
class AdaBoostRegressor(BoostedRegressor, FixedRounds):
    """AdaBoost.R2: the weighted median of members, each fitted on rows drawn by how badly they were fitted.

    Parameters
    ----------
    estimator : regressor, default=None
        The model to copy. None is a tree of depth 3, as in scikit-learn.
    n_estimators : int, default=50
        The most rounds.
    loss : {"linear", "square", "exponential"}, default="linear"
        A row's loss, as a function of its error over the round's largest. Rounds end when its mean reaches ½.
    (shared parameters)

    Attributes
    ----------
    estimators_, estimator_errors_, estimator_weights_, history_, feature_importances_
        As in `AdaBoostClassifier`, with that mean loss as the error.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> riata.AdaBoostRegressor(random_state=0).fit(X, y).score(X, y) > 0.55
    True
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        loss: str = "linear",
        random_state: Any = None,
        unseen: str = "error",
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.loss = loss
        self.random_state = random_state
        self.unseen = unseen
        self.n_jobs = n_jobs
