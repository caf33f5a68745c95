"""Grow trees on ranked columns."""

from collections.abc import Callable
from dataclasses import dataclass
from math import frexp
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Floats
from riata.trees._boost import RowWeights, Stumps
from riata.trees._columns import Columns
from riata.trees._grow import Grower
from riata.trees.pruning import pruned
from riata.trees.tree import Tree

UNLIMITED = 2**31 - 1


@dataclass(frozen=True)
class Plan:
    """How to grow a tree. With `shuffled`, features are tried in a random order, which also breaks ties."""

    criterion: str
    max_features: int
    max_depth: int = UNLIMITED
    max_leaf_nodes: int = UNLIMITED
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0
    min_impurity_decrease: float = 0
    ccp_alpha: float = 0
    random_cuts: bool = False
    shuffled: bool = False
    #: For each feature, as a signed byte: 1 if predictions may only rise with it, -1 if only fall, or 0.
    directions: bytes | None = None
    #: If the targets are indicators of several sets of classes, the number in each.
    set_sizes: tuple[int, ...] = ()


class Nursery:
    """Grows trees of one plan on one sample, from any number of threads.

    `y` is int32 classes, or a float64 column for each target if `n_classes` is 0.
    """

    def __init__(self, columns: Columns, y: NDArray[Any], n_classes: int, plan: Plan) -> None:
        self.columns, self.plan, self.width = columns, plan, n_classes or y.shape[1]
        self.arguments = columns, y, n_classes, plan
        self.every_feature = np.arange(columns.n_features, dtype=np.int32)
        # A grower's scratch is worth keeping: fresh memory can cost as much as a tree.
        self.idle: list[Grower] = []

    def grow(self, weight: Floats, seed: int = 0, features: NDArray[Any] | None = None) -> Tree:
        """A tree on the rows of positive weight, and on the given features or all."""
        try:
            grower = self.idle.pop()
        except IndexError:
            grower = Grower(*self.arguments)
        # A power of two keeps squares in range, and whole weights exact.
        unit = 2.0 ** (frexp(weight.max())[1] - 1)
        chosen = self.every_feature if features is None else np.unique(features).astype(np.int32)
        arrays = grower.grow(weight / unit, unit, chosen, seed)
        self.idle.append(grower)
        return pruned(Tree(self.columns.n_features, self.width, arrays), self.plan.ccp_alpha)

    def grows_plain_stumps(self) -> bool:
        return self.plan == Plan(self.plan.criterion, self.columns.n_features, max_depth=1)

    def stumps(self, weights: RowWeights) -> Callable[[Floats], Tree]:
        """A function that fits a plain stump to the present weights, and marks the rows that it misses.

        Between its calls, `weights` must be updated once, by those marks.
        """
        stumps = Stumps(*self.arguments)
        stumps.follow(weights)
        return lambda wrong: Tree(self.columns.n_features, self.width, stumps.next_stump(wrong))
