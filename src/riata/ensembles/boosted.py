"""What the AdaBoost models share: their settings, and how their members vote."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score, r2_score

from riata._core.arrays import Floats, Matrix
from riata._core.threads import checkpoint, thread_map
from riata.ensembles.members import (
    add_answers,
    inherit_tags,
    is_tree,
    mean_importances,
    packed_trees,
    require_kind,
    require_room,
)
from riata.ensembles.rounds import LOSSES, Rounds, boost
from riata.estimators import parameters
from riata.estimators.changed import changed_error
from riata.estimators.summary import figure
from riata.estimators.trees.outputs import RowClassifier, RowModel, RowRegressor
from riata.estimators.trees.sample import Sample, read_rows, read_sample
from riata.estimators.trees.tree import DecisionTreeClassifier, DecisionTreeRegressor
from riata.selection.seeds import draw_seeds
from riata.trees._walk import weighted_medians
from riata.trees.answers import add_values, values_by_tree

# A median is taken over about this many answers at a time, which stay in the cache; but over rows enough to
# pay for visiting every member.
_BLOCK, _FEWEST_ROWS = 100_000, 2000
# Beyond this, sums of vote weights could overflow. Useful rates are far smaller.
_FASTEST = 1e6


class Boosted(RowModel):
    estimator: Any
    estimators_: list[Any]
    estimator_weights_: Floats
    history_: dict[str, Floats]

    def _template(self) -> Any:
        raise NotImplementedError

    def _stages(self, X: Matrix) -> Iterator[Floats]:
        """The `_outputs` after each round."""
        raise NotImplementedError

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Sample, list[int]]:
        options, classifies = vars(self), is_classifier(self)
        if self.estimator is not None:
            require_kind("estimator", self.estimator, classifies)
        count = parameters.count("n_estimators", options["n_estimators"])
        require_room(count)
        seeds = draw_seeds(options["random_state"], count)
        coded = is_tree(self._template())
        return read_sample(
            X, y, sample_weight, options, classifies=classifies, coded=coded, several=False
        ), seeds

    def _boost(self, sample: Sample, seeds: list[int]) -> Rounds:
        rate = parameters.number("learning_rate", vars(self)["learning_rate"], 0, _FASTEST, ends="(]")
        loss = parameters.choice("loss", vars(self).get("loss", "linear"), list(LOSSES))
        return boost(self._template(), sample, seeds, rate, loss)

    def _keep(self, sample: Sample, rounds: Rounds, **more: Any) -> None:
        if not any(rounds.weights) and sample.n_classes:
            warnings.warn(
                "The first member is no better than chance, so there is nothing to boost. Use a stronger "
                "estimator, such as a deeper tree.",
                ConvergenceWarning,
                stacklevel=3,
            )
        self._store(**sample.learnt, **rounds.attributes(), estimator_=clone(self._template()), **more)

    def _vote_weights(self) -> Floats:
        """A lone member answers for the model, even with no weight."""
        weights, count = np.ascontiguousarray(self.estimator_weights_, float), len(self.estimators_)
        if weights.ndim != 1 or not 0 < count <= len(weights):
            raise changed_error("estimator_weights_ or estimators_")
        return weights[:count] if count > 1 else np.ones(1)

    @property
    def feature_importances_(self) -> Floats:
        """The members' importances, averaged by their vote weights."""
        self._require_fitted()
        return mean_importances(self.estimators_, self._vote_weights())

    def _summary_facts(self) -> dict[str, str]:
        errors, facts = self.history_["error"], super()._summary_facts()
        facts["rounds"] = f"{len(errors):,} of {type(self.estimators_[0]).__name__}"
        if len(errors) < getattr(self, "n_estimators_", self._fitted_with["n_estimators"]):
            facts["rounds"] += ", until one was " + (
                "perfect" if errors[-1] == 0 else "no better than chance"
            )
        return facts | {
            "weighted error": f"{figure(errors[0])} in the first round, {figure(errors[-1])} in the last",
            "exponential loss": figure(self.history_["exponential_loss"][-1]),
        }

    def __sklearn_tags__(self) -> Any:
        tags = inherit_tags(super().__sklearn_tags__(), [self.estimator])
        tags.target_tags.multi_output = False
        return tags


class BoostedClassifier(Boosted, RowClassifier):
    """`_outputs` are the classes' shares of the vote."""

    criterion: str

    def _template(self) -> Any:
        if self.estimator is None:
            return DecisionTreeClassifier(max_depth=1, criterion=self.criterion)
        if self.criterion != "gini":
            raise ValueError(
                f"criterion={self.criterion!r} is for the default stumps; set it on the estimator"
            )
        return self.estimator

    def _tallies(self, X: Matrix) -> Iterator[tuple[Floats, float]]:
        votes, cast = np.zeros((X.shape[0], len(self.classes_))), 0.0
        for member, weight in zip(self.estimators_, self._vote_weights(), strict=True):
            checkpoint()
            cast += weight
            yield add_answers(votes, member, X, self.classes_, weight, vote=True), cast

    def _stages(self, X: Matrix) -> Iterator[Floats]:
        return (votes / cast for votes, cast in self._tallies(X))

    def _outputs(self, X: Matrix) -> Floats:
        if trees := packed_trees(self.estimators_):
            votes, weights = np.zeros((X.shape[0], len(self.classes_))), self._vote_weights()
            with self._threads(X, len(trees)):
                add_values(votes, trees, X, weights, vote=True)
            cast = weights.cumsum()[-1]
        else:
            *_, (votes, cast) = self._tallies(X)
        votes /= cast
        return votes

    def _decision(self, shares: Floats) -> Floats:
        count = len(self.classes_)
        return 2 * (shares[:, 1] - shares[:, 0]) if count == 2 else (count * shares - 1) / max(count - 1, 1)

    def _probabilities(self, shares: Floats) -> Floats:
        count = len(self.classes_)
        return np.asarray(softmax(shares * (count / max(count - 1, 1) ** 2), axis=1))

    def decision_function(self, X: Any) -> Floats:
        """Each class's margin in the vote, on scikit-learn's scale. Two classes have one, for the second."""
        return self._decision(self._outputs(read_rows(self, X)))

    def predict_proba(self, X: Any) -> Floats:
        """A softmax of the margins, as in scikit-learn. It ranks rows, but is not calibrated."""
        return self._probabilities(self._outputs(read_rows(self, X)))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """`predict` after each round."""
        return (self.classes_[shares.argmax(axis=1)] for shares in self._stages(read_rows(self, X)))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return map(self._decision, self._stages(read_rows(self, X)))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        return map(self._probabilities, self._stages(read_rows(self, X)))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """The accuracy after each round."""
        return (accuracy_score(y, guess, sample_weight=sample_weight) for guess in self.staged_predict(X))


class BoostedRegressor(Boosted, RowRegressor):
    def _template(self) -> Any:
        return DecisionTreeRegressor(max_depth=3) if self.estimator is None else self.estimator

    def _answers(self, X: Matrix) -> Floats:
        """A column for each member."""
        if trees := packed_trees(self.estimators_):
            return values_by_tree(trees, X)
        return np.hstack(
            [add_answers(np.zeros((X.shape[0], 1)), member, X, None) for member in self.estimators_]
        )

    def _stages(self, X: Matrix) -> Iterator[Floats]:
        answers, weights = self._answers(X), self._vote_weights()
        for count in range(1, len(weights) + 1):
            checkpoint()
            yield weighted_medians(answers, weights[:count])[:, None]

    def _outputs(self, X: Matrix) -> Floats:
        weights, n = self._vote_weights(), X.shape[0]
        block = max(_BLOCK // len(weights), _FEWEST_ROWS)

        def medians(first: int) -> Floats:
            checkpoint()
            return weighted_medians(self._answers(X if n <= block else X[first : first + block]), weights)

        with self._threads(X, len(weights)):
            return np.concatenate(thread_map(medians, range(0, n, block)))[:, None]

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """`predict` after each round."""
        return (medians[:, 0] for medians in self._stages(read_rows(self, X)))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """The R² after each round."""
        return (r2_score(y, guess, sample_weight=sample_weight) for guess in self.staged_predict(X))
