"""`Tree`, a grown tree as a few flat arrays."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.compressed import canonical_rows
from riata._core.stored import Stored, public
from riata.trees import _walk
from riata.trees._grow import NODE
from riata.trees.answers import places_by_tree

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
    "node_values": np.float64,
    "set_sizes": np.int32,
}
_NO_PARTS = dict.fromkeys(_ARRAYS, b"")


def _read_only(name: str) -> Any:
    return property(lambda tree: np.frombuffer(tree.packed.part(name), _ARRAYS[name]))


def _checked_rows(X: Any) -> Matrix:
    if not hasattr(X, "tocsr"):
        X = np.asarray(X)
        X = np.require(X, np.float32 if X.dtype == np.float32 else np.float64, "A")
    elif X.format == "csr":
        X = sparse.csr_array((X.data, X.indices, X.indptr), shape=X.shape)
        X.check_format(full_check=True)
    else:
        raise ValueError(f"X is a sparse matrix in {X.format} format; convert it with tocsr()")
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns; got shape {X.shape}")
    return canonical_rows(X)


@public
class Tree(Stored):
    """The structure of a fitted tree: a model's ``tree_``. Node 0 is the root.

    Only leaves store their values, and a classifier's only for the classes that they hold. The arrays by
    node, which have scikit-learn's names, are worked out when asked for. Nothing in it can be changed.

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
    value : ndarray of shape (node_count, n_outputs, n_classes) or (node_count, n_targets, 1)
        Their classes' shares, or their means or medians.
    """

    nodes: NDArray[Any] = _read_only("nodes")
    impurity: Floats = _read_only("impurity")
    leaf_rows: Places = _read_only("leaf_rows")
    leaf_starts: Places = _read_only("leaf_starts")
    leaf_classes: Places = _read_only("leaf_classes")
    leaf_values: Floats = _read_only("leaf_values")
    codes: Places = _read_only("codes")
    #: Every node's values, if they do not follow from the leaves': medians and bounded values do not.
    node_values: Floats = _read_only("node_values")
    #: For several sets of classes, the number in each.
    set_sizes: Places = _read_only("set_sizes")

    def __init__(self, n_features: int, width: int, parts: dict[str, bytes]) -> None:
        self.packed = _walk.Packed(n_features, width, _NO_PARTS | parts)

    def __getstate__(self) -> dict[str, Any]:
        held = {name: array for name, array in self.arrays().items() if len(array)}
        state = super().__getstate__() | held | {"n_features": self.n_features, "width": self.width}
        del state["packed"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        loaded = Stored()
        loaded.__setstate__(state)
        given, parts = vars(loaded), {}
        for name, dtype in _ARRAYS.items():
            array = given.get(name, np.empty(0, dtype))
            if not (
                isinstance(array, np.ndarray) and array.ndim == 1 and np.can_cast(array.dtype, dtype, "equiv")
            ):
                raise ValueError(f"the stored tree is corrupt: {name} is not a flat array of the right type")
            parts[name] = array.astype(dtype, copy=False).tobytes()
        if not all(
            type(given.get(name)) is int and 0 < given[name] < 2**31 for name in ("n_features", "width")
        ):
            raise ValueError("the stored tree is corrupt: its sizes are not positive whole numbers")
        self.packed = _walk.Packed(given["n_features"], given["width"], parts)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """What the tree stores."""
        return {name: getattr(self, name) for name in _ARRAYS}

    def replaced(self, n_features: int, **arrays: NDArray[Any]) -> "Tree":
        """A tree that has these arrays instead."""
        parts = {name: np.asarray(a, _ARRAYS[name]).tobytes() for name, a in (self.arrays() | arrays).items()}
        return Tree(n_features, self.width, parts)

    def apply(self, X: Any) -> Indices:
        """The leaf of each row of an array or a CSR matrix, in which a category is its code."""
        return places_by_tree([self.packed], _checked_rows(X), _walk.Answer.NODE)[:, 0]

    def decision_path(self, X: Any) -> sparse.csr_array:
        """A row for each of X's, with 1 for each node that it passes."""
        return self.paths_to(self.apply(X))

    def paths_to(self, nodes: Indices) -> sparse.csr_array:
        """A row for each of these nodes, with 1 for it and for each above it."""
        starts = np.r_[0, np.cumsum(self.depths()[nodes] + 1)]
        passed = _walk.paths(self.parents(), np.arange(self.node_count)[nodes], starts)
        shape = len(nodes), self.node_count
        return sparse.csr_array((np.ones(len(passed), np.intp), passed, starts), shape=shape)

    def _summed(self, by_leaf: NDArray[Any]) -> Floats:
        """For each node, the sum over its leaves of an array in the order of their numbers."""
        amounts, leaves = np.zeros((self.node_count, by_leaf[0].size)), ~self.is_split
        amounts[leaves] = by_leaf[~self.nodes["link"][leaves]].reshape(self.n_leaves, -1)
        _walk.sum_up(self.nodes, amounts)
        return amounts

    def means(self) -> Floats:
        """Each node's means, medians or class shares, as (node_count, width)."""
        if len(self.node_values):
            return self.node_values.reshape(self.node_count, -1)
        values = self.leaf_values
        if len(self.leaf_starts):
            parts = values, self.leaf_classes, self.leaf_starts
            values = sparse.csr_array(parts, shape=(self.n_leaves, self.width)).toarray()
        values, weight = values.reshape(self.n_leaves, -1), self.weighted_n_node_samples
        leaves = np.flatnonzero(~self.is_split)
        leaves = leaves[np.argsort(~self.nodes["link"][leaves])]
        share, origin = (weight / weight[0])[:, None], 0 if self._has_classes else values[0]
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
        return self.replaced(len(features), nodes=nodes)

    @property
    def n_features(self) -> int:
        return self.packed.n_features

    @property
    def width(self) -> int:
        return self.packed.width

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
        return self.packed.depth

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
        means, sizes = self.means(), self.set_sizes
        if not len(sizes):
            return np.expand_dims(means, 1 if self._has_classes else 2)
        value = np.zeros((self.node_count, len(sizes), sizes.max()))
        value[:, np.arange(sizes.max()) < sizes[:, None]] = means
        return value

    @property
    def _has_classes(self) -> bool:
        return bool(len(self.leaf_starts) or len(self.set_sizes))

    def __repr__(self) -> str:
        return f"<Tree of {self.n_leaves:,} leaves, depth {self.max_depth}>"
