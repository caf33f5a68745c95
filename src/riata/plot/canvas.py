"""What every plot shares: its axes, its colours, and users' names as literal text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.legend import Legend

from riata.estimators.summary import printable

#: Okabe and Ito's colours, which stay distinct under colour blindness. Their yellow is too faint for lines.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
BLUE, VERMILION = COLOURS[:2]
GREY, FAINT = "#555555", "#BBBBBB"
#: Properties for any text that holds a user's name, so that neither mathtext nor TeX reads it.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}

# Neither count shares a factor with that of the colours, so a pair is slow to come round again.
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "o^sDvPX<>*"
# A longer name loses its middle, so that one name cannot crowd out the picture.
_LONGEST_NAME = 30
_LEGEND_ROWS = 9


def axes(ax: Axes | None) -> Axes:
    """The given axes, or those of a new figure. Check the arguments first: an error should leave none."""
    return pyplot.figure(layout="constrained").add_subplot() if ax is None else ax


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def line_style(index: int, dashes: int | None = None) -> dict[str, Any]:
    """A colour and a pattern of dashes: that of the same index, unless `dashes` picks another."""
    return {
        "color": colour(index),
        "linestyle": _DASHES[(index if dashes is None else dashes) % len(_DASHES)],
    }


def point_style(index: int) -> dict[str, Any]:
    return {"color": colour(index), "marker": _MARKERS[index % len(_MARKERS)]}


def short(name: Any) -> str:
    """A user's name on one short line. Draw it with `LITERAL`."""
    text, half = printable(name), _LONGEST_NAME // 2 - 1
    return text if len(text) <= _LONGEST_NAME else f"{text[:half]}…{text[-half:]}"


def set_name(artist: Artist, name: str) -> None:
    """Label an artist so that its name stays text in a legend that the user makes."""
    artist.set_label(name.replace("$", r"\$"))


def label_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(x, **LITERAL)
    ax.set_ylabel(y, **LITERAL)


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]], **options: Any) -> Legend:
    """A legend of (artist, name) pairs, whose names are literal even if they start with an underscore."""
    options = {"fontsize": "small", "ncols": int(np.ceil(len(entries) / _LEGEND_ROWS)), **options}
    box = ax.legend([artist for artist, _ in entries], ["-"] * len(entries), **options)
    for text, (artist, name) in zip(box.get_texts(), entries, strict=True):
        text.set(text=name, **LITERAL)
        set_name(artist, name)
    return box
