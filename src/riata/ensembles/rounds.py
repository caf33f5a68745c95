"""The rounds of AdaBoost: SAMME (Zhu, Zou, Rosset and Hastie, 2009) and AdaBoost.R2 (Drucker, 1997)."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf
from typing import Any

import numpy as np

from riata._core.arrays import Floats
from riata._core.threads import checkpoint
from riata.ensembles.drawing import population, weighted_counts
from riata.ensembles.members import AnyLearner, TreeLearner, add_answers, is_tree
from riata.estimators.trees.sample import Sample
from riata.trees._boost import RowWeights, vote_weight

#: Fits a member from a seed, and writes each row's loss, from 0 to 1, in the array.
Step = Callable[[int, Floats], Any]

LOSSES: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda size: size,
    "square": np.square,
    "exponential": lambda size: -np.expm1(-size),
}


@dataclass
class Rounds:
    members: list[Any] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)
    log_losses: list[float] = field(default_factory=list)

    def add(self, member: Any, error: float, weight: float, log_loss: float) -> None:
        self.members.append(member)
        self.errors.append(error)
        self.weights.append(weight)
        self.log_losses.append(log_loss)

    def attributes(self, count: int | None = None) -> dict[str, Any]:
        """The fitted attributes of the first `count` rounds."""
        errors, weights = np.array(self.errors[:count]), np.array(self.weights[:count])
        with np.errstate(over="ignore"):
            history = {
                "error": errors,
                "weight": weights,
                "exponential_loss": np.exp(self.log_losses[:count]),
            }
        fitted = {"estimator_errors_": errors, "estimator_weights_": weights, "history_": history}
        return fitted | {"estimators_": self.members[:count]}


def _learner(template: Any, sample: Sample) -> Any:
    if is_tree(template):
        return TreeLearner(template, sample, sample.X.shape[1], shuffled=False)
    return AnyLearner(template, sample)


def _classifying(template: Any, sample: Sample, weights: RowWeights) -> Step:
    learner = _learner(template, sample)
    if not learner.takes_weights:
        raise ValueError(f"estimator must take sample_weight in fit, and {type(template).__name__} does not")
    if is_tree(template) and learner.class_weight is None and learner.nursery.grows_plain_stumps():
        next_stump = learner.nursery.stumps(weights)
        return lambda seed, wrong: learner.member(next_stump(wrong), seed)

    def step(seed: int, wrong: Floats) -> Any:
        member = learner.fit(weights.values / weights.values.sum(), seed)
        votes = add_answers(np.zeros((len(wrong), sample.width)), member, sample.X, sample.classes, vote=True)
        wrong[:] = 1 - votes[np.arange(len(wrong)), sample.y]
        return member

    return step


def _regressing(template: Any, sample: Sample, weights: RowWeights, loss: str) -> Step:
    learner, n_draws = _learner(template, sample), population(sample.given_weight, len(sample.y))

    def step(seed: int, losses: Floats) -> Any:
        counts = weighted_counts(np.random.default_rng(seed), weights.values, n_draws)
        member = learner.fit(counts.astype(np.float64), seed)
        size = np.abs(add_answers(-sample.y, member, sample.X, None)[:, 0])
        losses[:] = LOSSES[loss](size / (size.max() or 1))
        return member

    return step


def boost(template: Any, sample: Sample, seeds: list[int], learning_rate: float, loss: str) -> Rounds:
    """A round for each seed, until a member is perfect or no better than chance.

    Both methods multiply a row's weight by exp(vote weight · its loss). With K classes (two, for regression),
    chance is an error of 1 − 1/K, and exponential loss is the mean of exp(Σ vote weight · (loss − chance)).
    """
    weights, rounds, losses, cast = RowWeights(sample.weight), Rounds(), np.empty(len(sample.y)), 0.0
    step = (
        _classifying(template, sample, weights)
        if sample.n_classes
        else _regressing(template, sample, weights, loss)
    )
    n_classes = max(sample.n_classes, 2)
    chance = (n_classes - 1) / n_classes
    for seed in seeds:
        checkpoint()
        member = step(seed, losses)
        error = weights.mean(losses)
        weight = vote_weight(error, n_classes, learning_rate)
        if weight == inf:
            # More than all the others together has the same effect.
            rounds.add(member, 0, 2 * cast + 1, -inf)
            break
        if weight == 0:
            if not rounds.members:
                rounds.add(member, error, 0, 0)
            break
        weights.update(losses, weight)
        cast += weight
        rounds.add(member, error, weight, weights.log_growth - chance * cast)
    return rounds
