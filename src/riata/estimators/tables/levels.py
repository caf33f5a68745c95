"""Learn a training table's layout: its categorical columns, their levels, and which of those to drop."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riata.estimators.tables.layout import Layout, bound_sides, by_name, indicator_name, spread_option
from riata.estimators.tables.sources import Categories, Table
from riata.estimators.tables.values import is_number, listed, plain, require_categories


def require_distinct(labels: list[Any]) -> None:
    if len(set(labels)) < len(labels):
        repeated = [label for label, count in Counter(labels).items() if count > 1]
        raise ValueError(f"X has more than one column named {listed(repeated)}; rename or drop the others")


def _sorted_levels(column: Categories, kept: NDArray[np.bool_] | None) -> list[Any]:
    values = column.values
    if kept is not None:
        values = [values[code] for code in np.unique(column.codes[kept]).tolist() if code >= 0]
    try:
        values = sorted(values)
    except TypeError:
        values = sorted(values, key=repr)
    return list(dict.fromkeys(value if type(value) is str else plain(value) for value in values))


def _declared_order(column: Categories, levels: list[Any]) -> list[Any]:
    if column.ranks is None:
        return levels
    return sorted(levels, key=dict(zip(map(plain, column.values), column.ranks, strict=True)).__getitem__)


def _layout(base: Layout, levels: dict[int, list[Any]], referenced: set[int]) -> Layout:
    names = []
    for position, label in enumerate(base.labels):
        if base.coded or position not in levels:
            names.append(str(label))
        else:
            names += [indicator_name(label, level) for level in levels[position][position in referenced :]]
    numbered = {position: dict(zip(kept, range(len(kept)), strict=True)) for position, kept in levels.items()}
    return replace(base, names=names, levels=numbered, referenced=referenced)


def _with_references(
    full: Layout, columns: dict[int, Categories], options: Mapping[str, Any], penalised: bool
) -> Layout:
    """Drop a level wherever the rest fit the same models at the same penalty, whichever level it is.

    That holds once something else spans the constant: for an unpenalised column, and for a column of two
    levels with no bounds, whose one indicator only changes sign with the choice.
    """
    width, starts = len(full.names), full.starts()
    factor = spread_option("penalty_factor", options.get("penalty_factor"), 1, full, width)
    lower, upper = bound_sides(options.get("bounds"), len(full.labels))
    bounded = np.isfinite(spread_option("bounds", lower, -np.inf, full, width))
    bounded |= np.isfinite(spread_option("bounds", upper, np.inf, full, width))
    limited = {*(by_name(lower) or ()), *(by_name(upper) or ())}
    weighed = set(by_name(options.get("penalty_factor")) or ())
    has_intercept = spans_constant = bool(options.get("fit_intercept"))
    levels = {position: list(numbered) for position, numbered in full.levels.items()}
    referenced = set()
    for position, order in levels.items():
        span = slice(starts[position], starts[position + 1])
        if not penalised or not factor[span].any():
            order[:] = _declared_order(columns[position], order)
            drops, spans_constant, named = spans_constant and len(order) > 1, True, limited
        else:
            symmetric = not (options.get("positive") or bounded[span].all())
            drops, named = has_intercept and len(order) == 2 and symmetric, limited | weighed
        # A level that an option names keeps its indicator.
        spare = (level for level in order if indicator_name(full.labels[position], level) not in named)
        if drops and (reference := next(spare, None)) is not None:
            order.insert(0, order.pop(order.index(reference)))
            referenced.add(position)
    unchanged = not referenced and all(levels[position] == list(full.levels[position]) for position in levels)
    return full if unchanged else _layout(full, levels, referenced)


def learn_layout(
    table: Table,
    columns: dict[int, Categories],
    options: Mapping[str, Any],
    *,
    penalised: bool,
    coded: bool,
    kept: NDArray[np.bool_] | None,
) -> Layout:
    """`columns` are those whose type is not numeric. Only the `kept` rows (None for all) bring levels."""
    require_distinct(table.labels)
    levels = {}
    for position, column in columns.items():
        if not column.declared:
            if all(map(is_number, column.values)):
                continue
            require_categories(table.labels[position], column.values)
        if found := _sorted_levels(column, kept):
            levels[position] = found
    unseen, n_rows = str(options.get("unseen", "error")), table.n_rows if kept is None else int(kept.sum())
    base = Layout(table.labels, [], coded=coded, library=table.library, unseen=unseen, n_rows=n_rows)
    full = _layout(base, levels, set())
    return full if coded or not levels else _with_references(full, columns, options, penalised)
