"""Cost-complexity pruning: the smallest subtree that minimises mean impurity + alpha · leaves.

Breiman, Friedman, Olshen and Stone (1984), chapter 3.
"""

import numpy as np
from scipy import sparse

from riata._core.arrays import Floats
from riata.trees._walk import collapse_levels
from riata.trees.tree import Tree

# Levels closer than this share differ by rounding alone.
_TIE = 1e-9


def _levels(tree: Tree) -> Floats:
    """Each node is a split while alpha is under its level. A split that gains nothing lasts only at 0."""
    levels = collapse_levels(tree.nodes, tree.gains())
    return np.where(tree.is_split, np.maximum(levels * (1 - _TIE), np.finfo(float).tiny), -np.inf)


def pruning_path(tree: Tree) -> tuple[Floats, Floats]:
    """Each alpha at which the tree shrinks, from 0 up, and its mean impurity from there on."""
    gains, splits = tree.gains(), tree.is_split
    levels = np.r_[0, collapse_levels(tree.nodes, gains)[splits]]
    order, weight = np.argsort(levels), tree.weighted_n_node_samples
    levels = np.where(levels[order] > np.finfo(float).eps * tree.impurity[0], levels[order], 0)
    impurity = np.cumsum(np.r_[(tree.impurity * (weight / weight[0]))[~splits].sum(), gains[splits]][order])
    last = np.r_[levels[1:] * (1 - _TIE) > levels[:-1], True]
    return levels[last], impurity[last]


def typical_alphas(tree: Tree) -> Floats:
    """An alpha for each subtree, the root's first: the geometric middle of the range in which it is best."""
    roots = np.sqrt(alphas := pruning_path(tree)[0])
    return np.r_[roots[1:] * roots[:-1], alphas[-1] + tree.impurity[0]][::-1]


def sums_over_leaves(tree: Tree, amounts: Floats, alphas: Floats) -> Floats:
    """At each of the decreasing `alphas`, the sum of `amounts`, one for each node, over the pruned leaves."""
    splits = np.flatnonzero(tree.is_split)
    left = tree.nodes["link"][splits]
    appears = np.searchsorted(-alphas, -_levels(tree)[splits], side="right")
    changes = np.bincount(appears, amounts[left] + amounts[left + 1] - amounts[splits], len(alphas) + 1)
    return np.asarray(amounts[0] + np.cumsum(changes[:-1]))


def pruned(tree: Tree, alpha: float) -> Tree:
    if alpha == 0:
        return tree
    stays = _levels(tree) > alpha
    kept = stays[tree.parents()]
    kept[0] = True
    nodes, leaves, is_leaf = tree.nodes[kept], kept & ~stays, ~stays[kept]
    nodes["link"][~is_leaf] = (np.cumsum(kept) - 1)[nodes["link"][~is_leaf]]
    nodes["link"][is_leaf], nodes["test"][is_leaf] = ~np.arange(leaves.sum()), 0
    nodes["threshold"][is_leaf] = tree.weighted_n_node_samples[leaves]
    arrays, means = {"nodes": nodes, "impurity": tree.impurity[kept]}, tree.means()
    arrays |= {"leaf_rows": tree.n_node_samples[leaves], "leaf_values": means[leaves]}
    if len(tree.node_values):
        arrays["node_values"] = means[kept]
    if len(tree.leaf_starts):
        shares = sparse.csr_array(means[leaves])
        arrays |= {"leaf_values": shares.data, "leaf_starts": shares.indptr, "leaf_classes": shares.indices}
    return tree.replaced(tree.n_features, **arrays)
