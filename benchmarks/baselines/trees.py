"""Gini trees, forests and AdaBoost in plain NumPy. Classes are the numbers from 0 up."""

import numpy as np

from benchmarks.baselines.elastic_net import Array


def best_cut(X: Array, amounts: Array, order: Array) -> tuple[int, float] | None:
    """The column and threshold, given each row's weight by class and the order that sorts each column."""
    values, left = np.take_along_axis(X, order, 0), np.cumsum(amounts[order[:-1]], axis=0)
    purity = sum((side**2).sum(2) / np.maximum(side.sum(2), 1e-12) for side in (left, amounts.sum(0) - left))
    purity[values[1:] == values[:-1]] = -1
    column, place = np.unravel_index(purity.T.argmax(), purity.T.shape)
    return None if purity[place, column] < 0 else (int(column), values[place : place + 2, column].mean())


def tree(X: Array, amounts: Array, X_test: Array, n_drawn: int, random: np.random.Generator) -> Array:
    """The test rows' class shares in a full tree that tries `n_drawn` columns at each node."""
    shares = np.empty((len(X_test), amounts.shape[1]))
    stack = [(np.flatnonzero(amounts.any(1)), np.arange(len(X_test)))]
    while stack:
        rows, asked = stack.pop()
        sums, cut = amounts[rows].sum(0), None
        if np.count_nonzero(sums) > 1:
            drawn = random.permutation(np.flatnonzero(np.ptp(X[rows], axis=0)))[:n_drawn]
            part = X[np.ix_(rows, drawn)]
            cut = best_cut(part, amounts[rows][:, sums > 0], part.argsort(0)) if len(drawn) else None
        if cut is None:
            shares[asked] = sums / sums.sum()
            continue
        left, asked_left = (
            values <= cut[1] for values in (X[rows, drawn[cut[0]]], X_test[asked, drawn[cut[0]]])
        )
        stack += [(rows[left], asked[asked_left]), (rows[~left], asked[~asked_left])]
    return shares


def single_tree(X: Array, y: Array, X_test: Array) -> Array:
    return tree(X, np.eye(y.max() + 1)[y], X_test, X.shape[1], np.random.default_rng(0)).argmax(1)


def forest(X: Array, y: Array, X_test: Array, n_estimators: int) -> Array:
    random, marks, n = np.random.default_rng(0), np.eye(y.max() + 1)[y], len(y)
    counts = (np.bincount(random.integers(n, size=n), minlength=n)[:, None] for _ in range(n_estimators))
    return sum(tree(X, marks * count, X_test, int(X.shape[1] ** 0.5), random) for count in counts).argmax(1)


def adaboost(X: Array, y: Array, X_test: Array, n_estimators: int) -> Array:
    """SAMME over stumps."""
    classes, order, weight = np.eye(y.max() + 1), X.argsort(0), np.full(len(y), 1 / len(y))
    votes = np.zeros((len(X_test), len(classes)))
    for _ in range(n_estimators):
        amounts = classes[y] * weight[:, None]
        column, threshold = best_cut(X, amounts, order)
        left = X[:, column] <= threshold
        sides = amounts[left].sum(0).argmax(), amounts[~left].sum(0).argmax()
        wrong = np.where(left, *sides) != y
        odds = (len(classes) - 1) * (1 / max(weight @ wrong, 1e-300) - 1)
        votes += np.log(odds) * classes[np.where(X_test[:, column] <= threshold, *sides)]
        weight = np.where(wrong, weight * odds, weight)
        weight /= weight.sum()
    return votes.argmax(1)
