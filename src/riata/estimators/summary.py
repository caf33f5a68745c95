"""`Summary`, a fitted model laid out as text, as HTML or as a DataFrame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any
from unicodedata import combining, east_asian_width

import narwhals.stable.v2 as nw
import numpy as np

from riata._core.arrays import Floats, Indices

INTERCEPT = "(intercept)"
# A longer name loses its middle, so that one name cannot push the numbers off the screen.
_LONGEST_NAME = 48
# However many targets or classes share `max_rows`, each that is shown gets this many.
_FEWEST_ROWS = 5


def figure(value: Any) -> str:
    """Four significant digits, with no exponent for the sizes that read well without one."""
    if np.ndim(value):
        values = np.ravel(value)
        return ", ".join(map(figure, values[:5])) + (", ..." if len(values) > 5 else "")
    return f"{value:,.0f}" if 999.95 <= abs(value) < 1e9 else f"{value + 0.0:.4g}"


def printable(name: Any) -> str:
    """A user's name on one line, with whatever a terminal would obey spelt out."""
    text = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(name))
    half = _LONGEST_NAME // 2 - 2
    return text if len(text) <= _LONGEST_NAME else f"{text[:half]}...{text[-half:]}"


def _width(text: str) -> int:
    return sum(0 if combining(c) else 1 + (east_asian_width(c) in "WF") for c in text)


def _on_the_point(cells: list[str]) -> list[str]:
    """Pad numbers on the right, so that aligning them there lines up their units."""
    tails = [len(cell.lstrip("-0123456789,")) for cell in cells]
    longest = max(tails, default=0)
    return [cell + " " * (longest - tail) for cell, tail in zip(cells, tails, strict=True)]


@dataclass(frozen=True)
class Terms:
    """The rows of a summary. Each of `columns` is (outputs, names), with NaN for a blank.

    The first column says which terms are zero, and `ranked_by` which matter most.
    The first `n_fixed` terms are always shown. `outputs` labels the targets or classes, if they need it.
    """

    names: Sequence[str]
    columns: dict[str, Floats]
    ranked_by: str
    n_fixed: int = 0
    outputs: Sequence[Any] = ()
    output_kind: str = "target"

    def shown(self, output: int, most: int) -> tuple[Indices, str]:
        """Which terms to print, and a remark on the rest."""
        fixed, total = self.n_fixed, len(self.names) - self.n_fixed
        if total <= most:
            return np.arange(len(self.names)), ""
        used = np.flatnonzero(next(iter(self.columns.values()))[output, fixed:]) + fixed
        remarks = [f"{total - len(used):,} zero"] if len(used) < total else []
        if len(used) > most:
            remarks.insert(0, f"{len(used) - most:,} smaller")
            used = used[np.argsort(-np.abs(self.columns[self.ranked_by][output, used]), kind="stable")[:most]]
        return np.r_[np.arange(fixed), used], f"Not shown: {' and '.join(remarks)}; to_frame() has all."


class Summary:
    """What a model's ``summary()`` returns. It prints as text, and shows as a table in a notebook.

    Attributes
    ----------
    facts : dict of str
        The lines above the table, by their labels.
    """

    def __init__(
        self, title: str, facts: dict[str, str], terms: Terms | None, library: Any, max_rows: int
    ) -> None:
        self.facts = facts
        self._title, self._terms, self._library, self._max_rows = title, terms, library, max_rows

    def to_frame(self) -> Any:
        """Every term, at full precision.

        Returns
        -------
        DataFrame
            A row for each term, and for each target or class if there are several. It is of the kind
            that the model was fitted on, and a pandas one after a fit on an array.
        """
        terms, data = self._terms, dict[str, Any]()
        if terms is None:
            return nw.from_dict(
                {"fact": list(self.facts), "value": list(self.facts.values())}, backend=self._library
            ).to_native()
        if len(terms.outputs):
            data[terms.output_kind] = [output for output in terms.outputs for _ in terms.names]
        data["term"] = list(terms.names) * max(len(terms.outputs), 1)
        data |= {name: values.flatten() for name, values in terms.columns.items()}
        return nw.from_dict(data, backend=self._library).to_native()

    def _sections(self) -> Iterator[tuple[list[list[str]], str]]:
        """Each table to print, as rows of cells under a header, with its closing remark."""
        terms = self._terms
        if terms is None:
            return
        n_outputs = max(len(terms.outputs), 1)
        most = max(self._max_rows // n_outputs, min(_FEWEST_ROWS, self._max_rows))
        n_shown = min(n_outputs, self._max_rows // most)
        for output in range(n_shown):
            places, remark = terms.shown(output, most)
            corner = f"{terms.output_kind} {printable(terms.outputs[output])}" if len(terms.outputs) else ""
            rows = [[corner, *terms.columns]]
            for place in places:
                numbers = [column[output, place] for column in terms.columns.values()]
                rows.append(
                    [printable(terms.names[place]), *("" if np.isnan(x) else figure(x) for x in numbers)]
                )
            yield rows, remark
        if n_shown < n_outputs:
            yield [], f"Not shown: {n_outputs - n_shown:,} more of these tables; to_frame() has all."

    def __repr__(self) -> str:
        margin = max(map(len, self.facts), default=0)
        lines = [self._title, *(f"  {label:<{margin}}  {text}" for label, text in self.facts.items())]
        for rows, remark in self._sections():
            lines.append("")
            if rows:
                names, *columns = zip(*rows, strict=True)
                widest = max(map(_width, names))
                padded = [[name + " " * (widest - _width(name)) for name in names]]
                for header, *cells in columns:
                    column = [header, *_on_the_point(cells)]
                    size = max(map(len, column))
                    padded.append([cell.rjust(size) for cell in column])
                lines += ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
            lines += [remark] if remark else []
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        def row(cells: Sequence[str], tag: str, align: str) -> str:
            rest = "".join(f'<{tag} style="text-align:{align}">{escape(cell)}</{tag}>' for cell in cells[1:])
            return f'<tr><th style="text-align:left">{escape(cells[0])}</th>{rest}</tr>'

        parts = [f"<p><strong>{escape(self._title)}</strong></p>"]
        parts += ["<table>", *(row(fact, "td", "left") for fact in self.facts.items()), "</table>"]
        for rows, remark in self._sections():
            if rows:
                parts += ["<table><thead>", row(rows[0], "th", "right"), "</thead><tbody>"]
                parts += [*(row(cells, "td", "right") for cells in rows[1:]), "</tbody></table>"]
            parts += [f"<p>{escape(remark)}</p>"] if remark else []
        # These classes keep MathJax from reading the text between two dollar signs as a formula.
        return "\n".join(['<div class="tex2jax_ignore mathjax_ignore">', *parts, "</div>"])
