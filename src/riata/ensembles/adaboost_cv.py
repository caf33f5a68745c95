"""AdaBoost models that choose their number of rounds."""

from collections.abc import Iterator
from copy import copy
from typing import Any, Self

import numpy as np

from riata._core.arrays import Floats
from riata._core.folds import Fold
from riata._core.stored import public
from riata._core.threads import using_threads
from riata.ensembles.boosted import Boosted, BoostedClassifier, BoostedRegressor
from riata.ensembles.rounds import Rounds
from riata.estimators import parameters
from riata.estimators.trees.options import tree_documented
from riata.estimators.trees.sample import Sample
from riata.selection.curve import RULES
from riata.selection.validation import ScoreLoss, cross_validate, held_out_weights, over_folds, score_loss


def _own_losses(model: Any, held: Sample) -> Iterator[float]:
    share = held.weight / held.weight.sum()
    wrong = None if held.classes is None else model.classes_[:, None] != held.classes
    for outputs in model._stages(held.X):
        yield share @ (held.losses(outputs) if wrong is None else wrong[outputs.argmax(axis=1), held.y])


def _scored_losses(model: Any, rounds: Rounds, held: Sample, score: ScoreLoss) -> Iterator[float]:
    """The scorer gets the model of each round, which already knows its outputs for the held-out rows."""
    truth = held.answers()
    for count, outputs in enumerate(model._stages(held.X), 1):
        stage = copy(model)
        vars(stage).update(rounds.attributes(count))
        compute = copy(stage)._outputs
        stage._outputs = lambda X, known=outputs, compute=compute: known if X is held.X else compute(X)
        yield score(stage, held.X, truth, held.given_weight)


class ChosenRounds(Boosted):
    _knobs = ("n_estimators",)
    cv: Any
    scoring: Any
    rule: str
    random_state: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Boost once for each fold, and then on all rows for the number of rounds that did best.

        Parameters
        ----------
        X, y, sample_weight
            As in `AdaBoostClassifier.fit`.
        groups : array-like of shape (n_samples,), optional
            Rows of one group stay in one fold.

        Returns
        -------
        self
            The fitted model.
        """
        rule = parameters.choice("rule", self.rule, RULES)
        score = None if self.scoring is None else score_loss(self.scoring)
        sample, seeds = self._read(X, y, sample_weight)
        folds = sample.folds(self.cv, X, y, groups, self.random_state)

        def fold_losses(fold: Fold, counts: Any) -> Floats:
            trained, held, model = sample.subset(fold.train), sample.subset(fold.test), copy(self)
            rounds = self._boost(trained, seeds)
            model._store(**trained.learnt, **rounds.attributes(), _takes_encoded=True)
            losses = list(
                _own_losses(model, held) if score is None else _scored_losses(model, rounds, held, score)
            )
            # A run that ends early stays as it ended.
            return np.pad(losses, (0, len(counts) - len(losses)), "edge")

        with using_threads(parameters.jobs(self.n_jobs)):
            counts, weights = np.arange(1, len(seeds) + 1), held_out_weights(folds, sample.weight)
            curve = cross_validate(over_folds(fold_losses, folds), counts, weights).curve
            count = int(curve.values[curve.index(rule)])
            rounds = self._boost(sample, seeds[:count])
        self._keep(sample, rounds, n_estimators_=count, cv_=curve)
        return self


@public
@tree_documented
class AdaBoostClassifierCV(BoostedClassifier, ChosenRounds):
    """`AdaBoostClassifier` with the number of rounds chosen by cross-validation, from one run for each fold.

    Parameters
    ----------
    estimator : classifier, default=None
        The model to copy, which must take `sample_weight`. None is a stump.
    n_estimators : int, default=500
        The most rounds. Every number up to it is scored, by default on the share misclassified.
    criterion : {"gini", "entropy", "error"}, default="gini"
        How the default stump is chosen.
    (shared parameters)

    Attributes
    ----------
    n_estimators_ : int
        The chosen number.
    cv_ : CVCurve
        The loss by the number of rounds.
    estimators_, estimator_errors_, estimator_weights_, history_, classes_, feature_importances_
        As in `AdaBoostClassifier`.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_breast_cancer
    >>> model = riata.AdaBoostClassifierCV(rule="1se").fit(*load_breast_cancer(return_X_y=True))
    >>> model.n_estimators_ == len(model.estimators_) < 500
    True
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 500,
        learning_rate: float = 1.0,
        criterion: str = "gini",
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        random_state: Any = None,
        unseen: str = "error",
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.criterion = criterion
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.random_state = random_state
        self.unseen = unseen
        self.n_jobs = n_jobs


@public
@tree_documented
class AdaBoostRegressorCV(BoostedRegressor, ChosenRounds):
    """`AdaBoostRegressor` with the number of rounds chosen by cross-validation, from one run for each fold.

    Parameters
    ----------
    estimator : regressor, default=None
        The model to copy. None is a tree of depth 3.
    n_estimators : int, default=100
        The most rounds. Every number up to it is scored, by default on the mean squared error.
    loss : {"linear", "square", "exponential"}, default="linear"
        As in `AdaBoostRegressor`.
    (shared parameters)

    Attributes
    ----------
    n_estimators_, cv_, estimators_, estimator_errors_, estimator_weights_, history_, feature_importances_
        As in `AdaBoostClassifierCV`.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> model = riata.AdaBoostRegressorCV(random_state=0).fit(*load_diabetes(return_X_y=True))
    >>> model.n_estimators_ > 1
    True
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 100,
        learning_rate: float = 1.0,
        loss: str = "linear",
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        random_state: Any = None,
        unseen: str = "error",
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.loss = loss
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.random_state = random_state
        self.unseen = unseen
        self.n_jobs = n_jobs
