"""Write a table as a matrix, in the layout that a fit learnt."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from riata._core.arrays import Matrix
from riata._core.threads import thread_map
from riata.estimators.tables.layout import Layout
from riata.estimators.tables.levels import require_distinct
from riata.estimators.tables.sources import Categories, Table
from riata.estimators.tables.values import is_number, listed, plain, shown, text_error

# Dense solvers are the faster, so the matrix is sparse only when it has more columns than this many,
# plus so many for each of the table's. That bounds its memory by a few times the table's.
_DENSE_WIDTH, _DENSE_WIDTH_PER_COLUMN = 32, 4
# The most entries (1.2 GB) that unseen levels may add to a sparse matrix.
_MOST_BLENDED = 10**8
# Numbering a text value costs about as much as reading this many numbers.
_TEXT_COST = 10
_NONE_KNOWN, _MISSING = -1, -2


def read_categories(table: Table, positions: Sequence[int], categorical: Any = ()) -> dict[int, Categories]:
    """The columns that hold no numbers or are among the `categorical`, by their place in `positions`."""
    places = [
        place
        for place, position in enumerate(positions)
        if place in categorical or not table.holds_numbers(position)
    ]
    cost = _TEXT_COST * table.n_rows * len(places)
    read = thread_map(lambda place: table.categories(positions[place]), places, cost)
    return dict(zip(places, read, strict=True))


def match_columns(table: Table, labels: list[Any]) -> Sequence[int]:
    """Where the table has each of the fit's columns. It may have others too."""
    if table.labels == labels:
        return range(len(labels))
    wanted = set(labels)
    require_distinct([label for label in table.labels if label in wanted])
    positions = {label: position for position, label in enumerate(table.labels)}
    missing = [label for label in labels if label not in positions]
    if missing:
        others = [label for label in table.labels if label not in wanted]
        raise ValueError(
            f"X lacks the column{'s' * (len(missing) > 1)} {listed(missing)} that the model was fitted on; "
            + (f"add what is missing, or rename {listed(others)}" if others else "add what is missing")
        )
    return [positions[label] for label in labels]


def _as_numbers(label: Any, column: Categories) -> NDArray[Any]:
    if not all(map(is_number, column.values)):
        raise text_error(label, column.values, "held numbers in fit, but now holds text")
    return np.array([*column.values, np.nan], np.float64)[column.codes]


def _level_codes(layout: Layout, place: int, column: Categories, unseen: str) -> NDArray[np.int32]:
    """Each row's level by the fit's numbering, or else `_NONE_KNOWN` or `_MISSING`."""
    label, levels = layout.labels[place], layout.levels[place]
    values = [value if type(value) is str else plain(value) for value in column.values]
    known = [levels.get(value, _NONE_KNOWN) for value in values]
    if not layout.coded and column.codes.min() < 0:
        raise ValueError(
            f"X has a missing value in column {label!r}, row {np.argmin(column.codes)}; drop those rows, or "
            'fill them in with a level such as "missing"'
        )
    if _NONE_KNOWN in known:
        new = values[known.index(_NONE_KNOWN)]
        if all(isinstance(level, str) != isinstance(new, str) for level in levels):
            raise ValueError(
                f"X's column {label!r} holds {shown(new)}, but its levels in fit were of another type: "
                f"{listed(list(levels))}; convert the column to that type"
            )
        if unseen == "error":
            raise ValueError(
                f"X's column {label!r} has the level {shown(new)}, which the fit never saw (it saw "
                f'{listed(list(levels))}); correct it, or set unseen="ignore" to treat it as none of those'
            )
    return np.array([*known, _MISSING], np.int32)[column.codes]


class _Encoder:
    """An unseen level has no indicator set. Where that would make it the reference level, it is instead
    an equal blend of all levels, as it is in effect under a ridge penalty on all of them."""

    def __init__(
        self, table: Table, positions: Sequence[int], columns: dict[int, Categories], layout: Layout
    ) -> None:
        self.table, self.positions, self.columns, self.layout = table, positions, columns, layout

    def values(self, place: int, unseen: str) -> NDArray[Any]:
        """A column that stays one column."""
        if place in self.layout.levels:
            codes = _level_codes(self.layout, place, self.columns[place], unseen)
            return np.where(codes < 0, np.nan, codes)
        if place in self.columns:
            return _as_numbers(self.layout.labels[place], self.columns[place])
        return self.table.numbers(self.positions[place])

    def dense(self, unseen: str) -> NDArray[Any]:
        layout, starts = self.layout, self.layout.starts()
        matrix = np.empty((self.table.n_rows, starts[-1]), order="F")

        def fill(place: int) -> None:
            block = matrix[:, starts[place] : starts[place + 1]]
            if layout.coded or place not in layout.levels:
                block[:, 0] = self.values(place, unseen)
                return
            codes, count = _level_codes(layout, place, self.columns[place], unseen), len(layout.levels[place])
            np.equal(np.arange(count - block.shape[1], count, dtype=np.int32)[:, None], codes, out=block.T)
            if place in layout.referenced:
                block[codes == _NONE_KNOWN] = 1 / count

        thread_map(fill, range(len(layout.labels)), matrix.size)
        return matrix

    def indicators(self, place: int, unseen: str) -> sparse.csc_array:
        layout = self.layout
        codes, count = _level_codes(layout, place, self.columns[place], unseen), len(layout.levels[place])
        first = int(place in layout.referenced)
        marked, shape = codes >= first, (len(codes), count - first)
        ends = np.zeros(len(codes) + 1, np.int32)
        np.cumsum(marked, out=ends[1:])
        block = sparse.csr_array((np.ones(ends[-1]), codes[marked] - first, ends), shape=shape).tocsc()
        if first and (new := codes == _NONE_KNOWN).any():
            if new.sum() * shape[1] > _MOST_BLENDED:
                raise ValueError(
                    f"X has {new.sum():,} rows with an unseen level in the unpenalised column "
                    f"{layout.labels[place]!r}; predict at most {_MOST_BLENDED // shape[1]:,} at a time"
                )
            block += sparse.csc_array(new[:, None]) @ sparse.csc_array(np.full((1, shape[1]), 1 / count))
        return block

    def compressed(self, unseen: str) -> sparse.csc_array:
        layout, table = self.layout, self.table

        def piece(place: int) -> tuple[Any, Any, Any]:
            if place in layout.levels and not layout.coded:
                block = self.indicators(place, unseen)
                return block.data, block.indices, np.diff(block.indptr)
            if place not in self.columns and table.is_sparse(self.positions[place]):
                rows, values = table.entries(self.positions[place])
                return values, rows, [len(rows)]
            values = self.values(place, unseen)
            stored = values != 0
            if not stored.all():
                return values[stored], every_row[stored], [np.count_nonzero(stored)]
            return values, every_row, [len(values)]

        every_row = np.arange(table.n_rows, dtype=np.int32)
        pieces = thread_map(piece, range(len(layout.labels)), table.n_rows * len(layout.labels))
        values, rows, counts = zip(*pieces, strict=True)
        ends = np.cumsum(np.concatenate([[0], *counts]))
        index: Any = np.int32 if ends[-1] < 2**31 else np.int64
        joined: list[Any] = thread_map(
            lambda job: np.concatenate(job[0], dtype=job[1]), [(values, np.float64), (rows, index)], ends[-1]
        )
        return sparse.csc_array(
            (joined[0], joined[1], ends.astype(index)), shape=(table.n_rows, len(layout.names))
        )


def encode(
    table: Table, positions: Sequence[int], columns: dict[int, Categories], layout: Layout, unseen: str
) -> Matrix:
    """The table's columns at `positions`, of which `columns` have been read as categories."""
    encoder = _Encoder(table, positions, columns, layout)
    many_levels = len(layout.names) > _DENSE_WIDTH + _DENSE_WIDTH_PER_COLUMN * len(layout.labels)
    if many_levels or any(map(table.is_sparse, positions)):
        return encoder.compressed(unseen)
    return encoder.dense(unseen)
