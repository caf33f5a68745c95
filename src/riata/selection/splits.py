"""Turn a user's `cv` into folds."""

import warnings
from collections.abc import Iterator
from itertools import chain, islice
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, KFold, LeaveOneGroupOut, StratifiedGroupKFold, StratifiedKFold

from riata._core.arrays import Indices
from riata._core.folds import Fold
from riata._core.lazy import refuse_lazy
from riata._core.memory import require_memory
from riata.selection.seeds import read_random_state

DEFAULT_FOLDS = 5
# The objects of a fold, without its row numbers.
_FOLD_BYTES = 200


def make_folds(
    cv: Any,
    X: Any,
    y: NDArray[Any],
    groups: Any,
    kept: Indices | None,
    *,
    stratify: bool = False,
    random_state: Any = None,
) -> list[Fold]:
    """Folds over the `kept` rows (None for all), numbered among themselves.

    A count or "loo" splits the kept rows alone, so that a row of weight zero is no row. A splitter or
    a list of splits sees the rows as the user gave them.
    """
    n = len(y)
    if groups is not None:
        refuse_lazy("groups", groups)
        groups = np.asarray(groups)
        if groups.shape != (n,):
            raise ValueError(f"groups has shape {groups.shape}, but X has {n} rows; give one group for each")
        if groups.dtype == object and len({type(group) is str for group in groups}) > 1:
            raise ValueError("groups mixes text with missing or other values")
    if cv is None or isinstance(cv, Integral | str):
        if kept is not None:
            y, groups = y[kept], None if groups is None else groups[kept]
        return _own_folds(DEFAULT_FOLDS if cv is None else cv, y, groups, stratify, random_state)
    count = 0
    if hasattr(cv, "split"):
        splitter, cv = cv, _quiet_splits(cv, X, y, groups)
        if hasattr(splitter, "get_n_splits"):
            count = min(int(splitter.get_n_splits(X, y, groups)), 2**63)
    elif not np.iterable(cv):
        raise ValueError(f'cv must be a count, "loo", a splitter or a list of (train, test) rows; got {cv!r}')
    number = np.arange(n)
    if kept is not None:
        number = np.full(n, -1)
        number[kept] = np.arange(len(kept))
    folds, held = [], 0
    for split in cv:
        folds.append(fold := _fold(number, n if kept is None else len(kept), split))
        held += _FOLD_BYTES + fold.test.nbytes + (0 if fold.listed_train is None else fold.train.nbytes)
        if len(folds).bit_count() == 1:
            # A list of unknown length may well double.
            size = held * (count / len(folds) - 1 if count else 1)
            require_memory(size, "cv's {:,} folds", "use fewer", max(count, len(folds)))
    folds = [fold for fold in folds if len(fold.test)]
    if not folds:
        raise ValueError(
            "cv holds out no row of positive weight; a generator of splits can be used only once"
        )
    return folds


def _quiet_splits(splitter: Any, X: Any, y: NDArray[Any], groups: Any) -> Iterator[Any]:
    """Every model copes with a class that some folds lack, so a rare one is no cause for a warning."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splits = iter(splitter.split(X, y, groups))
        # Splitters check the classes before their first split. The rest may be too many to hold at once.
        return chain(list(islice(splits, 1)), splits)


def _fold(number: Indices, n_rows: int, split: Any) -> Fold:
    try:
        train, test = (number[rows] if len(rows) else number[:0] for rows in map(np.asarray, split))
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"cv must give (train, test) pairs of row numbers under {len(number)}: {error}"
        ) from None
    if n_rows < len(number):
        train, test = train[train >= 0], test[test >= 0]
    if not len(train):
        raise ValueError("cv has a fold with no training row of positive weight")
    seen = np.zeros(n_rows, bool)
    seen[train] = seen[test] = True
    return Fold(n_rows, test, None if len(train) + len(test) == n_rows and seen.all() else train)


def _own_folds(cv: Any, y: NDArray[Any], groups: Any, stratify: bool, random_state: Any) -> list[Fold]:
    n = len(y)
    available, unit = (n, f"rows (n_samples={n})") if groups is None else (len(np.unique(groups)), "groups")
    count = available if cv == "loo" else cv
    if isinstance(count, str) or (cv != "loo" and count < 2):
        raise ValueError(f'cv must be at least 2, or "loo" to leave one out; got {cv!r}')
    if not 2 <= count <= available:
        raise ValueError(
            f"cv={cv!r} needs more than the {available} {unit} of positive weight; use fewer folds"
        )
    if cv == "loo" and groups is None:
        return [Fold(n, row) for row in np.arange(n)[:, None]]
    shuffled = {
        "shuffle": True,
        "random_state": read_random_state(0 if random_state is None else random_state),
    }
    stratify = stratify and np.unique(y, return_counts=True)[1].max() >= count
    if cv == "loo":
        splitter = LeaveOneGroupOut()
    elif groups is None:
        splitter = (StratifiedKFold if stratify else KFold)(count, **shuffled)
    else:
        splitter = (StratifiedGroupKFold if stratify else GroupKFold)(count, **shuffled)
    return [Fold(n, test) for _, test in _quiet_splits(splitter, y, y, groups) if len(test)]
