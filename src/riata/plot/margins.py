"""`losses`: what each classifier pays for a margin."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from riata.plot.canvas import GREY, axes, label_axes, legend, line_style

_WIDEST_MARGIN = 3


def losses(*, ax: Axes | None = None) -> Axes:
    """Draw the 0-1, hinge, logistic and exponential losses against the margin y·f(x), for y = ±1.

    The logistic loss is in bits, so that like the other two it bounds the 0-1 loss and meets it at zero.

    Parameters
    ----------
    ax : Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> import riata
    >>> ax = riata.plot.losses()
    """
    ax = axes(ax)
    margin = np.linspace(-_WIDEST_MARGIN, _WIDEST_MARGIN, 100 * _WIDEST_MARGIN + 1)
    smooth = {
        "hinge": np.maximum(1 - margin, 0),
        "logistic": np.logaddexp(0, -margin) / np.log(2),
        "exponential": np.exp(-margin),
    }
    [step] = ax.plot([margin[0], 0, 0, margin[-1]], [1, 1, 0, 0], color=GREY, linewidth=1)
    entries: list[tuple[Artist, str]] = [(step, "0-1")]
    for index, (name, loss) in enumerate(smooth.items()):
        entries.append((ax.plot(margin, loss, linewidth=2, **line_style(index))[0], name))
    ax.set(xlim=(margin[0], margin[-1]), ylim=(-0.1, _WIDEST_MARGIN + 1.5))
    legend(ax, entries, loc="upper right")
    label_axes(ax, "margin, y·f(x)", "loss")
    return ax
