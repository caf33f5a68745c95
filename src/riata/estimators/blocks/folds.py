"""Give each row its fold, whatever the blocks, and where possible the one that it has in memory.

One task on a worker deals all the rows out, so the client holds nothing for each row.
"""

import warnings
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riata._core.folds import is_partition
from riata.estimators.blocks.aligned import Block, Blocks
from riata.estimators.blocks.reading import block_height, block_weight, require_rows
from riata.estimators.labels import class_weights, read_labels
from riata.estimators.rows import read_weight
from riata.selection.seeds import read_random_state
from riata.selection.splits import DEFAULT_FOLDS, make_folds

# Shuffling takes 7 bytes a row, and stratifying about 60. Past these counts of rows, they would crowd a
# small worker, and a hash of each row's number picks its fold instead.
_MOST_SHUFFLED, _MOST_STRATIFIED = 50_000_000, 5_000_000
# Up to this many rows, the memory that `make_folds` takes is of no account.
_FEW_ROWS = 100_000


def fold_count(options: Mapping[str, Any]) -> int | None:
    """How many folds the options ask for: 1 without cross-validation, and None if the rows decide."""
    if "cv" not in options:
        return 1
    cv = DEFAULT_FOLDS if options["cv"] is None else options["cv"]
    if isinstance(cv, str) and (cv == "gcv" or (cv == "loo" and options.get("groups") is None)):
        raise ValueError(
            f"cv={cv!r} needs all rows in memory, and Dask data was given; use a number of folds"
        )
    return int(cv) if isinstance(cv, Integral) and int(cv) > 1 else None


def _shuffled(n_rows: int, count: int, random_state: Any) -> NDArray[Any]:
    """The folds that `make_folds` gives for a count, in an eighth of its memory."""
    order, folds = np.arange(n_rows, dtype=np.int32), np.empty(n_rows, np.min_scalar_type(count))
    read_random_state(random_state).shuffle(order)
    for number, rows in enumerate(np.array_split(order, count)):
        folds[rows] = number
    return folds


def _hashed(span: tuple[int, int], count: int, seed: int) -> NDArray[Any]:
    """A fold for each of these row numbers, by the mixing function of SplitMix64."""
    mixed = (np.arange(*span, dtype=np.uint64) + np.uint64(seed << 32)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return ((mixed >> np.uint64(32)) % np.uint64(count)).astype(np.min_scalar_type(count))


def _particulars(block: Block) -> dict[str, Any]:
    kept = block_weight(block) > 0 if "sample_weight" in block else np.ones(block_height(block), bool)
    return {"kept": kept} | {name: np.asarray(block[name]) for name in ("y", "groups") if name in block}


class _Dealer:
    def __init__(self, options: Mapping[str, Any], stratify: bool) -> None:
        cv, self.count = options["cv"], fold_count(options)
        # A generator of splits could not be sent to a worker.
        self.cv = list(cv) if np.iterable(cv) and not isinstance(cv, str) else cv
        self.random_state = 0 if options.get("random_state") is None else options["random_state"]
        self.class_weight = options.get("class_weight")
        self.stratify = stratify
        self.is_plain = self.count is not None and options.get("groups") is None and not stratify

    def deal(self, parts: list[dict[str, Any]]) -> NDArray[Any]:
        rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        kept = rows["kept"]
        y = rows.get("y", kept)
        if self.stratify:
            classes, y = read_labels(y, len(y))
            if isinstance(self.class_weight, Mapping):
                kept = kept & (class_weights(self.class_weight, classes, y, None) > 0)[y]
        n_kept = int(np.count_nonzero(kept))
        read_weight([n_kept], 1)
        if self.is_plain and self.count and n_kept > _FEW_ROWS:
            dealt = _shuffled(n_kept, self.count, self.random_state)
        else:
            dealt = self._by_make_folds(y, rows.get("groups"), kept)
        folds = np.zeros(len(kept), dealt.dtype)
        folds[kept] = dealt
        return folds

    def _by_make_folds(self, y: NDArray[Any], groups: Any, kept: NDArray[np.bool_]) -> NDArray[Any]:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            folds = make_folds(
                self.cv,
                np.empty((len(y), 0)),
                y,
                groups,
                None if kept.all() else np.flatnonzero(kept),
                stratify=self.stratify,
                random_state=self.random_state,
            )
        if not is_partition(folds):
            raise ValueError(
                "on Dask data, cv must hold each row out exactly once and train on all the others, as KFold "
                "and GroupKFold do; use one of those, or a number of folds"
            )
        dealt = np.empty(folds[0].n_rows, np.min_scalar_type(len(folds)))
        for number, fold in enumerate(folds):
            dealt[fold.test] = number
        return dealt


def riata_deal(dealer: _Dealer, *parts: Any) -> NDArray[Any]:
    return dealer.deal([part for part in parts if part is not None])


def _piece(folds: NDArray[Any], span: tuple[int, int]) -> NDArray[Any]:
    return folds[slice(*span)].copy()


def _count(*pieces: NDArray[Any]) -> int:
    return 1 + max(int(piece.max(initial=0)) for piece in pieces)


def add_folds(blocks: Blocks, options: Mapping[str, Any], stratify: bool) -> int:
    """Add each row's fold to the blocks as "fold", if the model cross-validates. Returns their number."""
    from dask import delayed, persist

    if "cv" not in options:
        return 1
    dealer, spans = _Dealer(options, stratify), blocks.spans()
    n_rows, grouped = spans[-1][1], "groups" in blocks.parts
    require_rows(n_rows or None)
    if dealer.count and not grouped and n_rows > (_MOST_STRATIFIED if stratify else _MOST_SHUFFLED):
        seed = int(read_random_state(dealer.random_state).randint(2**31))
        blocks.parts["fold"] = [delayed(_hashed)(span, dealer.count, seed) for span in spans]
        return dealer.count
    names = ["sample_weight", "groups", *(["y"] if stratify or hasattr(dealer.cv, "split") else [])]
    if any(name in blocks.parts for name in names):
        parts = blocks.each(_particulars, names)
    else:
        parts = [{"kept": delayed(np.ones)(n_rows, bool)}]
    folds = delayed(riata_deal)(delayed(dealer, traverse=False), *parts)
    # Waiting for the folds keeps the next pass from piling up blocks that it cannot yet use.
    blocks.parts["fold"] = list(persist(*(delayed(_piece)(folds, span) for span in spans)))
    blocks.parts.pop("groups", None)
    return int(delayed(_count)(*blocks.parts["fold"]).compute())


def block_folds(block: Block) -> NDArray[Any]:
    return np.asarray(block["fold"]) if "fold" in block else np.zeros(block_height(block), np.uint8)
