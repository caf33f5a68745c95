"""`Tree`, a grown tree as a few flat arrays."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.stored import Stored, public
from riata.trees import _walk
from riata.trees._grow import NODE

Places: TypeAlias = NDArray[np.int32]

# As in _node.pxd.
MISSING_RIGHT, BY_CATEGORY, FLAG_BITS = 1, 2, 2

_ARRAYS: dict[str, Any] = {
    "nodes": NODE,
    "impurity": np.float64,
    "leaf_rows": np.int32,
    "leaf_starts": np.int32,
    "leaf_classes": np.int32,
    "leaf_values": np.float64,
    "codes": np.int32,
}


def walkable(X: Matrix) -> Matrix:
    """X as trees read it: if it is sparse, in rows whose columns are sorted and distinct."""
    if isinstance(X, np.ndarray):
        return X
    rows = sparse.csr_array(X, copy=True)
    rows.sum_duplicates()
    return rows


@public
class Tree(Stored):
    """The structure of a fitted tree: a model's ``tree_``. Node 0 is the root.

    Only leaves store their values, and a classifier's only for the classes that they hold. The arrays by
    node, which have scikit-learn's names, are worked out when asked for.

    Attributes
    ----------
    node_count, n_leaves, max_depth, n_features : int
        Its sizes.
    children_left, children_right : ndarray of shape (node_count,)
        -1 for a leaf.
    feature, threshold : ndarray of shape (node_count,)
        A row goes left if its value is at most the threshold. Both are -2 for a leaf. The threshold is NaN
        for a split by category; see `categories`.
    missing_go_to_left : ndarray of shape (node_count,)
        Where a missing value goes.
    impurity, n_node_samples, weighted_n_node_samples : ndarray of shape (node_count,)
        Of the training rows at each node.
    value : ndarray of shape (node_count, 1, n_classes) or (node_count, n_targets, 1)
        Their classes' shares, or their means.
    """

    nodes: NDArray[Any]
    impurity: Floats
    leaf_rows: Places
    leaf_starts: Places
    leaf_classes: Places
    leaf_values: Floats
    codes: Places

    def __init__(self, n_features: int, width: int, arrays: dict[str, NDArray[Any]]) -> None:
        self.n_features, self.width = n_features, width
        self.__dict__.update(arrays)

    def __setstate__(self, state: dict[str, Any]) -> None:
        loaded = Stored()
        loaded.__setstate__(state)
        given = vars(loaded)
        for name, dtype in _ARRAYS.items():
            array = given.get(name)
            if not (
                isinstance(array, np.ndarray) and array.ndim == 1 and np.can_cast(array.dtype, dtype, "equiv")
            ):
                raise ValueError(f"the stored tree is corrupt: {name} is not a flat array of the right type")
        if not all(type(given.get(name)) is int and given[name] > 0 for name in ("n_features", "width")):
            raise ValueError("the stored tree is corrupt: its sizes are not positive whole numbers")
        # Bytes cannot change, so what is checked here stays true.
        arrays = {name: np.frombuffer(given[name].astype(t).tobytes(), t) for name, t in _ARRAYS.items()}
        tree = Tree(given["n_features"], given["width"], arrays)
        for part, is_sound in tree._checks():
            if not is_sound:
                raise ValueError(f"the stored tree is corrupt in its {part}; fit the model again")
        self.__dict__.update(vars(tree))

    def _checks(self) -> Iterator[tuple[str, Any]]:
        """All that the kernels rely on. Each check may rely on those before it."""
        n, link, test = len(self.nodes), self.nodes["link"], self.nodes["test"]
        splits, n_leaves = np.flatnonzero(link >= 0), len(self.leaf_rows)
        yield "sizes", n == 2 * n_leaves - 1 == len(self.impurity)
        yield (
            "links",
            np.array_equal(np.sort(link[splits]), np.arange(1, n, 2)) and (link[splits] > splits).all(),
        )
        yield "leaves", np.array_equal(np.sort(~link[link < 0]), np.arange(n_leaves))
        yield "features", ((test >= 0) & (test >> FLAG_BITS < self.n_features)).all()
        starts, classes = self.leaf_starts.astype(np.int64), self.leaf_classes
        if len(starts):
            yield "leaves", len(starts) == n_leaves + 1 and starts[0] == 0 and (np.diff(starts) > 0).all()
            yield "values", starts[-1] == len(classes) == len(self.leaf_values)
            yield "classes", ((classes >= 0) & (classes < self.width)).all()
        else:
            yield "values", len(self.leaf_values) == n_leaves * self.width
        sets = self.nodes["threshold"][test & BY_CATEGORY > 0]
        yield "categories", ((sets >= 0) & (sets < len(self.codes))).all()
        sets = sets.astype(np.int64)
        yield "categories", ((self.codes[sets] >= 0) & (sets + self.codes[sets] < len(self.codes))).all()

    def arrays(self) -> dict[str, NDArray[Any]]:
        """What the tree stores."""
        return {name: getattr(self, name) for name in _ARRAYS}

    def _reached(self, X: Matrix) -> Places:
        if X.shape[1] != self.n_features:
            raise ValueError(f"X has {X.shape[1]} features, but the tree is expecting {self.n_features}")
        reached = np.empty(X.shape[0], np.int32)
        if isinstance(X, np.ndarray):
            _walk.descend_dense(self.nodes, self.codes, X, reached)
        else:
            rows: Any = X if X.format == "csr" and X.has_canonical_format else walkable(X)
            indices = rows.indptr.astype(np.int64, copy=False), rows.indices.astype(np.int32, copy=False)
            _walk.descend_sparse(self.nodes, self.codes, *indices, rows.data, reached)
        return reached

    def apply(self, X: Matrix) -> Indices:
        """The leaf of each row of a float matrix, in which a category is its code."""
        return self._reached(X).astype(np.intp)

    def add_to(self, out: Floats, X: Matrix, scale: float = 1, vote: bool = False) -> Floats:
        """Add `scale` times each row's means or class shares to `out`; with `vote`, all to the top class."""
        if out.shape != (X.shape[0], self.width):
            raise ValueError(f"the tree has {self.width} outputs, and its model has {out.shape[1]}")
        leaves = self.leaf_starts, self.leaf_classes, self.leaf_values
        _walk.add_leaves(self.nodes, *leaves, self._reached(X), scale, vote, out)
        return out

    def decision_path(self, X: Matrix) -> sparse.csr_array:
        """A row for each of X's, with 1 for each node that it passes."""
        parent, node = self.parents(), self.apply(X)
        ends = np.cumsum(self.depths()[node] + 1)
        passed, place = np.empty(ends[-1], np.intp), ends - 1
        while len(node):
            passed[place] = node
            node, place = parent[node[node > 0]], place[node > 0] - 1
        shape = len(ends), self.node_count
        return sparse.csr_array((np.ones(len(passed), np.intp), passed, np.r_[0, ends]), shape=shape)

    def _summed(self, by_leaf: NDArray[Any]) -> Floats:
        """For each node, the sum over its leaves of an array in the order of their numbers."""
        amounts, leaves = np.zeros((self.node_count, by_leaf[0].size)), ~self.is_split
        amounts[leaves] = by_leaf[~self.nodes["link"][leaves]].reshape(self.n_leaves, -1)
        _walk.sum_up(self.nodes, amounts)
        return amounts

    def means(self) -> Floats:
        """Each node's means or class shares, as (node_count, width)."""
        values = self.leaf_values
        if len(self.leaf_starts):
            parts = values, self.leaf_classes, self.leaf_starts
            values = sparse.csr_array(parts, shape=(self.n_leaves, self.width)).toarray()
        values, weight = values.reshape(self.n_leaves, -1), self.weighted_n_node_samples
        leaves = np.flatnonzero(~self.is_split)
        leaves = leaves[np.argsort(~self.nodes["link"][leaves])]
        share, origin = (weight / weight[0])[:, None], 0 if len(self.leaf_starts) else values[0]
        means = origin + self._summed((values - origin) * share[leaves]) / share
        means[leaves] = values
        return np.asarray(means)

    def gains(self) -> Floats:
        """What each split takes off the tree's mean impurity; 0 for a leaf."""
        weight, splits = self.weighted_n_node_samples, self.is_split
        cost, left, gains = self.impurity * (weight / weight[0]), self.nodes["link"][splits], 0 * weight
        gains[splits] = np.maximum(cost[splits] - cost[left] - cost[left + 1], 0)
        return gains

    def importances(self) -> Floats:
        """Each feature's share of the gains."""
        gains = np.bincount(self.nodes["test"] >> FLAG_BITS, self.gains(), self.n_features)
        return np.asarray(gains / (gains.sum() or 1))

    def depths(self) -> Indices:
        """Each node's distance from the root."""
        return _walk.depths(self.nodes)

    def parents(self) -> Indices:
        """Each node's parent; the root is its own."""
        parent, splits = np.zeros(self.node_count, np.intp), np.flatnonzero(self.is_split)
        parent[self.nodes["link"][splits]] = parent[self.nodes["link"][splits] + 1] = splits
        return parent

    def categories(self, node: int) -> Places | None:
        """At a split by category, the codes that do not go where missing values go. Otherwise None."""
        if not self.nodes["test"][node] & BY_CATEGORY:
            return None
        start = int(self.nodes["threshold"][node]) + 1
        return self.codes[start : start + self.codes[start - 1]]

    def on_columns(self, features: NDArray[Any]) -> "Tree":
        """The same tree for ``X[:, features]``, which must have every column that it uses."""
        place, nodes = np.zeros(self.n_features, np.int32), self.nodes.copy()
        place[features] = np.arange(len(features))
        nodes["test"] = place[nodes["test"] >> FLAG_BITS] << FLAG_BITS | nodes["test"] & (1 << FLAG_BITS) - 1
        nodes.flags.writeable = False
        return Tree(len(features), self.width, self.arrays() | {"nodes": nodes})

    @property
    def is_split(self) -> NDArray[np.bool_]:
        return self.nodes["link"] >= 0

    @property
    def node_count(self) -> int:
        return len(self.nodes)

    @property
    def n_leaves(self) -> int:
        return len(self.leaf_rows)

    @property
    def max_depth(self) -> int:
        return int(self.depths().max())

    @property
    def children_left(self) -> Indices:
        return np.where(self.is_split, self.nodes["link"], -1).astype(np.intp)

    @property
    def children_right(self) -> Indices:
        return self.children_left + self.is_split

    @property
    def feature(self) -> Indices:
        return np.where(self.is_split, self.nodes["test"] >> FLAG_BITS, -2).astype(np.intp)

    @property
    def threshold(self) -> Floats:
        ordered = np.where(self.nodes["test"] & BY_CATEGORY, np.nan, self.nodes["threshold"])
        return np.where(self.is_split, ordered, -2)

    @property
    def missing_go_to_left(self) -> NDArray[np.bool_]:
        return np.asarray(self.is_split & (self.nodes["test"] & MISSING_RIGHT == 0))

    @property
    def n_node_samples(self) -> Indices:
        return self._summed(self.leaf_rows)[:, 0].astype(np.intp)

    @property
    def weighted_n_node_samples(self) -> Floats:
        weight = np.where(self.is_split, 0.0, self.nodes["threshold"])
        _walk.sum_up(self.nodes, weight[:, None])
        return weight

    @property
    def value(self) -> Floats:
        return np.expand_dims(self.means(), 1 if len(self.leaf_starts) else 2)

    def __repr__(self) -> str:
        return f"<Tree of {self.n_leaves:,} leaves, depth {self.max_depth}>"
