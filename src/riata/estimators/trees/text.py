"""A tree's rules and leaves in words, for text and for plots."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from riata.estimators.summary import figure, printable
from riata.estimators.trees.labels import by_set

_MOST_LEVELS = 8


class Wording:
    """Speaks of a fitted tree model's nodes in the user's names."""

    def __init__(self, model: Any) -> None:
        model._require_fitted()
        self.tree = tree = model.tree_
        self.names, self.classes = model.coef_names_, getattr(model, "classes_", None)
        self.levels = {} if model._layout is None else model._layout["levels"]
        self.incomplete = model._incomplete
        self.left, self.feature, self.threshold = tree.children_left, tree.feature, tree.threshold
        self.missing_left, self.means, self.rows = tree.missing_go_to_left, tree.means(), tree.n_node_samples

    def conditions(self, node: int) -> tuple[str, str]:
        """What holds of the rows that go left, and of those that go right."""
        feature, codes = self.feature[node], self.tree.categories(node)
        name, missing_side = printable(self.names[feature]), int(not self.missing_left[node])
        if codes is not None:
            levels = list(self.levels.get(feature, range(codes.max(initial=0) + 1)))
            words = [printable(levels[code]) for code in codes[:_MOST_LEVELS]]
            listed = ", ".join(words + [f"{len(codes) - _MOST_LEVELS} more"] * (len(codes) > _MOST_LEVELS))
            sides = [f"{name} in {{{listed}}}"] * 2
            sides[missing_side] = f"{name} not in {{{listed}}}"
        elif self.threshold[node] == np.inf:
            sides = [f"{name} is known", f"{name} is missing"]
        else:
            # Enough digits to tell Unix times apart.
            digits = 6 + max(0, int(np.log10(max(abs(self.threshold[node]), 1))) - 2)
            sides = [f"{name} {sign} {self.threshold[node]:.{min(digits, 17)}g}" for sign in ("<=", ">")]
            sides[missing_side] += " or missing" * (feature in self.incomplete)
        return sides[0], sides[1]

    def answer(self, node: int) -> str:
        values = self.means[node]
        if self.classes is None:
            return figure(values)
        sets = self.classes if isinstance(self.classes, list) else [self.classes]
        pairs = zip(sets, by_set(values, sets), strict=True)
        return ", ".join(f"{printable(one[shares.argmax()])} ({shares.max():.0%})" for one, shares in pairs)

    def size(self, node: int) -> str:
        return f"{self.rows[node]:,} row{'s' * int(self.rows[node] != 1)}"

    def walk(self, max_depth: int) -> Iterator[tuple[int, int, str, bool]]:
        """From left to right, parents first: a node, its depth, its condition and whether a branch ends."""
        stack = [(0, 0, "all rows")]
        while stack:
            node, depth, condition = stack.pop()
            ends = self.left[node] < 0 or depth == max_depth
            yield node, depth, condition, ends
            if not ends:
                sides = self.conditions(node)
                stack += [(self.left[node] + side, depth + 1, sides[side]) for side in (1, 0)]

    def text(self, max_depth: int) -> str:
        lines = []
        for node, depth, condition, ends in self.walk(max_depth):
            mark = "" if not ends else " *" if self.left[node] < 0 else " ..."
            lines.append(f"{'  ' * depth}{condition}: {self.answer(node)}, {self.size(node)}{mark}")
        return "\n".join(lines)
