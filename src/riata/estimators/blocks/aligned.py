"""Cut X and all that goes with its rows into the same blocks, and pass over them."""

import pickle
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, cast

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from riata._core.lazy import is_lazy
from riata._core.threads import using_threads
from riata.estimators.matrices import checked_rows

#: One block's arguments by name, in memory.
Block = dict[str, Any]

# A task that merges more results makes for fewer tasks, and must hold them all.
_MOST_MERGED = 8
#: The most numbers in one task's result (128 MiB). Results this large are merged two at a time.
MOST_NUMBERS = 4096**2
# A task holds this many copies of its result, and this many more of the one matrix that it is factoring.
_RESULT_COPIES, _MATRIX_COPIES = 3, 9
# What a worker takes besides, with a block or two of usual size. A task under a tenth of that goes unasked.
_WORKER_BYTES = 400_000_000


class UnevenBlocksError(ValueError):
    """Blocks of unknown sizes were paired up, and turned out to differ."""


def is_frame(value: Any) -> bool:
    """Whether a Dask collection is a DataFrame or Series."""
    return hasattr(type(value), "npartitions") and hasattr(type(value), "divisions")


def require_blocks(name: str, value: Any) -> None:
    if is_lazy(value) and not (
        (is_frame(value) or hasattr(type(value), "numblocks")) and getattr(value, "ndim", 0) > 0
    ):
        raise ValueError(
            f"{name} must be a Dask array with rows, a DataFrame or a Series; got a {type(value).__name__}. "
            f"For a single number, pass {name}.compute()"
        )


def _height(value: Any) -> int:
    return int(value.shape[0])


def _cut(name: str, value: Any) -> tuple[list[Any], list[int] | None]:
    """A collection's blocks of whole rows, and their sizes if those are known."""
    require_blocks(name, value)
    # Optimising would fuse away the tasks that X and y share, and they would then run twice.
    if is_frame(value):
        return value.to_delayed(optimize_graph=False), None
    if np.isnan(value.shape[1:]).any():
        raise ValueError(f"{name} has an unknown number of columns; call {name}.compute_chunk_sizes() first")
    whole = value.rechunk(dict.fromkeys(range(1, value.ndim), -1), method="tasks")
    sizes = None if np.isnan(whole.shape[0]) else list(whole.chunks[0])
    return whole.to_delayed(optimize_graph=False).ravel().tolist(), sizes


def _joined(spans: list[tuple[int, int]], *pieces: Any) -> Any:
    pandas = nw.dependencies.get_pandas()
    cut = [getattr(piece, "iloc", piece)[slice(*span)] for piece, span in zip(pieces, spans, strict=True)]
    if len(cut) == 1:
        return cut[0]
    if hasattr(cut[0], "iloc"):
        return pandas.concat(cut)
    return (np.ma if any(map(np.ma.isMaskedArray, cut)) else np).concatenate(cut)


def _recut(pieces: list[Any], sizes: list[int], wanted: list[int]) -> list[Any]:
    from dask import delayed

    if sizes == wanted:
        return pieces
    starts, result = np.cumsum([0, *sizes]), []
    for top, bottom in pairwise(accumulate(wanted, initial=0)):
        first = min(int(starts.searchsorted(top, "right")) - 1, len(sizes) - 1)
        places = range(first, max(int(starts.searchsorted(bottom)), first + 1))
        spans = [(max(top - int(starts[place]), 0), bottom - int(starts[place])) for place in places]
        result.append(delayed(_joined)(spans, *(pieces[place] for place in places)))
    return result


def _sliceable(name: str, value: Any) -> Any:
    if sparse.issparse(value):
        return checked_rows(value)
    value = value if hasattr(value, "shape") else np.asarray(value)
    if not value.shape:
        raise ValueError(f"{name} must have a value for each row; got {value!r}")
    return value


class _Work:
    """What a pass does with each block. It is one key of the graph, so each worker gets it once."""

    def __init__(self, function: Callable[[Block], Any], names: list[str], constants: Block) -> None:
        self.function, self.names, self.constants = function, names, constants

    def __reduce__(self) -> tuple[Any, ...]:
        """Travel as one string of bytes. Arrays that Dask sent apart would arrive unaligned."""
        import cloudpickle

        return _unpacked, (cloudpickle.dumps((self.function, self.names, self.constants)),)


def _unpacked(content: bytes) -> _Work:
    return _Work(*pickle.loads(content))


def riata_block(work: _Work, number: int, start: int | None, *values: Any) -> Any:
    """Do the work on one block; an empty one gives None. Dask names the task after this function."""
    heights = dict(zip(work.names, map(_height, values), strict=True))
    if len(set(heights.values())) > 1:
        raise UnevenBlocksError(
            f"the arguments' blocks differ in their numbers of rows (block {number} has {heights}); cut "
            "them alike, or make their sizes known with compute_chunk_sizes() or to_dask_array(lengths=True)"
        )
    if not _height(values[0]):
        return None
    try:
        # Dask's own threads already fill the cores.
        with using_threads(1):
            return work.function(work.constants | dict(zip(work.names, values, strict=True)))
    except ValueError as error:
        # The readers count rows from the top of the block.
        def renumbered(row: re.Match[str]) -> str:
            return f"{row[0]} of block {number}" if start is None else f"{row[1]} {start + int(row[2])}"

        message = re.sub(r"((?: in|,|;) row) (\d+)", renumbered, str(error), count=1)
        if message == str(error):
            raise
        raise ValueError(message) from None


def riata_merge(merge: Callable[[list[Any]], Any], *parts: Any) -> Any:
    present = [part for part in parts if part is not None]
    with using_threads(1):
        return merge(present) if present else None


class Blocks:
    """Arguments by name, of which some are Dask collections, cut where the first of those is.

    Blocks of unknown sizes are counted, in a pass of their own, unless they can be paired one to one
    and `counted` is false. `sizes` is None then.
    """

    def __init__(self, arguments: Mapping[str, Any], *, counted: bool = False) -> None:
        from dask import compute, delayed
        from dask.base import get_scheduler

        # Folds pass over the blocks from other threads, which would not see a client that is only current.
        self.scheduler = get_scheduler()
        given = {name: value for name, value in arguments.items() if value is not None}
        self.constants = {
            name: value
            for name, value in given.items()
            if name in ("sample_weight", "offset") and np.isscalar(value)
        }
        cuts = {name: _cut(name, value) for name, value in given.items() if is_lazy(value)}
        held = {name: _sliceable(name, given[name]) for name in given if name not in {*cuts, *self.constants}}
        self.parts = {name: pieces for name, (pieces, _) in cuts.items()}
        unknown = [name for name, (_, sizes) in cuts.items() if sizes is None]
        self.sizes: list[int] | None = None
        paired = len({len(pieces) for pieces in self.parts.values()}) == 1 and not held
        if unknown and paired and not counted:
            return
        counts = compute(*([delayed(_height)(piece) for piece in self.parts[name]] for name in unknown))
        sizes: dict[str, Any] = {name: cut[1] for name, cut in cuts.items()}
        sizes.update(zip(unknown, counts, strict=True))
        totals = {
            name: sum(sizes[name]) if name in sizes else _height(held[name])
            for name in given
            if name not in self.constants
        }
        first, n_rows = next(iter(totals.items()))
        for name, total in totals.items():
            if total != n_rows:
                raise ValueError(f"{name} has {total} rows, but {first} has {n_rows}; give one for each row")
        self.sizes = wanted = sizes[next(iter(cuts))]
        self.parts = {name: _recut(pieces, sizes[name], wanted) for name, pieces in self.parts.items()}
        for name, value in held.items():
            self.parts[name] = [delayed(_joined([span], value), traverse=False) for span in self.spans()]

    def require_workers_hold(self, width: int, n_folds: int = 1) -> None:
        """Raise if tasks on a `width` by `width` matrix for each fold would have Dask kill a worker."""
        task = 8 * width**2 * (_RESULT_COPIES * n_folds + _MATRIX_COPIES)
        client = getattr(self.scheduler, "__self__", None)
        if 10 * task < _WORKER_BYTES or not hasattr(client, "scheduler_info"):
            return
        for worker in cast(Any, client).scheduler_info()["workers"].values():
            n_tasks, limit = min(worker["nthreads"], len(self._starts())), worker["memory_limit"]
            if limit and (need := _WORKER_BYTES + n_tasks * task) > limit:
                raise MemoryError(
                    f"a {width:,} by {width:,} matrix for {n_folds:,} fold(s) on {n_tasks} thread(s) would "
                    f"need about {need / 2**30:,.2f} GiB of a Dask worker that has {limit / 2**30:,.2f}; use "
                    "fewer columns or folds, or workers with more memory or fewer threads"
                )

    def spans(self) -> list[tuple[int, int]]:
        assert self.sizes is not None
        return list(pairwise(accumulate(self.sizes, initial=0)))

    def each(self, function: Callable[[Block], Any], names: Sequence[str] | None = None) -> list[Any]:
        """`function` of each block, delayed. Only the arguments in `names` are computed for it."""
        from dask import delayed

        names = [name for name in self.parts if names is None or name in names]
        work = delayed(_Work(function, names, self.constants), traverse=False)
        return [
            delayed(riata_block)(work, number, start, *values)
            for number, (start, *values) in enumerate(
                zip(self._starts(), *(self.parts[name] for name in names), strict=True)
            )
        ]

    def _starts(self) -> Sequence[int | None]:
        if self.sizes is None:
            return [None] * len(next(iter(self.parts.values())))
        return [top for top, _ in self.spans()]

    def reduce(
        self,
        function: Callable[[Block], Any],
        merge: Callable[[list[Any]], Any],
        names: Sequence[str] | None = None,
        size: int = 1,
    ) -> Any:
        """One pass: `function` of each block, which gives about `size` numbers, merged up a tree.

        The tree depends on the shapes alone, so the result does not depend on which worker does what.
        """
        from dask import delayed

        level, count = self.each(function, names), int(np.clip(MOST_NUMBERS // size, 2, _MOST_MERGED))
        while len(level) > 1:
            level = [
                delayed(riata_merge)(merge, *level[at : at + count]) for at in range(0, len(level), count)
            ]
        return level[0].compute(scheduler=self.scheduler)


def on_blocks(arguments: Mapping[str, Any], job: Callable[[Blocks], Any], *, counted: bool = False) -> Any:
    """Do a job on the blocks. Those that come from one table pair up, so counting them is a last resort."""
    try:
        return job(Blocks(arguments, counted=counted))
    except UnevenBlocksError:
        return job(Blocks(arguments, counted=True))
