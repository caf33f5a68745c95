"""Count, order and draw the allowed points of a space without listing them.

The points are the paths through a decision diagram with a layer for each axis (Bryant, 1986). Two partial
points share a node when the same branches are open and the same bans can still apply. The count is that of
inclusion and exclusion over the bans, without its term for every subset of them.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import inf
from typing import Any, TypeAlias

import numpy as np

#: A code for each axis: a level's number, a place in [0, 1) on a continuum, or None if it is inactive.
Point: TypeAlias = tuple[Any, ...]
#: Half-open intervals of codes.
Spans: TypeAlias = Sequence[tuple[Any, Any]]
#: Forbids the points whose code lies in the spans on each of these axes.
Ban: TypeAlias = Mapping[int, Spans]
#: The (axis, level) that makes an axis active, or None if it always is. The parent comes first.
Condition: TypeAlias = tuple[int, int] | None
# The conditional axes ahead that are active, and the bans that every code so far has met.
_State: TypeAlias = tuple[frozenset[int], frozenset[int]]


class _Node:
    """Codes from `cuts[i]` up to `cuts[i + 1]` lead to `children[i]`. An inactive axis has no cuts."""

    __slots__ = ("children", "count", "cuts")

    def __init__(self, count: int = 0) -> None:
        self.cuts: list[Any] = []
        self.children: list[_Node] = []
        self.count: Any = count

    def edges(self) -> Iterator[tuple[Any, Any, "_Node"]]:
        """(low, high, child) for each span of codes that leads to an allowed point."""
        spans = pairwise(self.cuts or (0, 1))
        return ((*span, child) for span, child in zip(spans, self.children, strict=True) if child.count)


_BANNED = _Node()


class Diagram:
    """`sizes` counts each axis's levels, with 0 for a continuum."""

    def __init__(self, sizes: Sequence[int], conditions: Sequence[Condition], bans: Sequence[Ban]) -> None:
        self.sizes, self.root = sizes, _Node()
        layers = [{(frozenset[int](), frozenset(range(len(bans)))): self.root}]
        for axis in range(len(sizes)):
            layers.append(self._next_layer(axis, layers[-1], conditions, bans))
        for node in layers.pop().values():
            node.count = 1
        for size, layer in zip(reversed(sizes), reversed(layers), strict=True):
            for node in layer.values():
                edges = list(node.edges())
                endless = any((node.cuts and not size) or child.count == inf for *_, child in edges)
                node.count = inf if endless else sum((high - low) * child.count for low, high, child in edges)

    def _next_layer(
        self, axis: int, layer: dict[_State, _Node], conditions: Sequence[Condition], bans: Sequence[Ban]
    ) -> dict[_State, _Node]:
        opens: dict[int, set[int]] = {}
        for other, condition in enumerate(conditions):
            if condition is not None and condition[0] == axis:
                opens.setdefault(condition[1], set()).add(other)
        concerned = {number for number, ban in enumerate(bans) if axis in ban}
        ending = {number for number in concerned if max(bans[number]) == axis}
        ends = {0, self.sizes[axis] or 1, *opens, *(level + 1 for level in opens)}
        following: dict[_State, _Node] = {}
        for (active, alive), node in layer.items():
            others, spans = alive - concerned, {number: bans[number][axis] for number in alive & concerned}
            if conditions[axis] is not None and axis not in active:
                node.children.append(following.setdefault((active, others), _Node()))
                continue
            node.cuts = sorted(ends.union(end for some in spans.values() for span in some for end in span))
            met: list[set[int]] = [set() for _ in node.cuts[1:]]
            for number, some in spans.items():
                for low, high in some:
                    for place in range(bisect_right(node.cuts, low), bisect_right(node.cuts, high)):
                        met[place - 1].add(number)
            for low, numbers in zip(node.cuts[:-1], met, strict=True):
                state = ((active - {axis}).union(opens.get(low, ())), others | numbers)
                node.children.append(_BANNED if numbers & ending else following.setdefault(state, _Node()))
        return following

    def allows(self, point: Point) -> bool:
        node = self.root
        for code in point:
            node = node.children[bisect_right(node.cuts, code) - 1 if node.cuts else 0]
            if not node.count:
                return False
        return True

    def at(self, rank: int) -> Point:
        """The point of a finite space at this place in the order in which the last axis varies fastest."""
        node, codes = self.root, []
        for _ in self.sizes:
            for low, high, child in node.edges():
                if rank < (high - low) * child.count:
                    step, rank = divmod(rank, child.count)
                    codes.append(low + step if node.cuts else None)
                    node = child
                    break
                rank -= (high - low) * child.count
        return tuple(codes)

    def walk(self, random: np.random.Generator) -> Point:
        """A random point in a continuous part of the space, however little of it the bans leave."""
        node, codes, endless = self.root, list[Any](), False
        for size in self.sizes:
            endless = endless or bool(node.cuts and not size)
            edges = [edge for edge in node.edges() if endless or edge[2].count == inf]
            low, high, child = edges[random.integers(len(edges))]
            code = int(random.integers(low, high)) if size else random.uniform(low, high)
            codes.append(code if node.cuts else None)
            node = child
        return tuple(codes)
