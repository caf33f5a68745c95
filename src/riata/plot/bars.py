"""`coefficients`: a fitted model's largest terms."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from riata.estimators import parameters
from riata.plot.canvas import BLUE, GREY, LITERAL, VERMILION, axes
from riata.plot.line_ends import room_for_names
from riata.plot.models import coefficient_label, pick_outputs, require_model, term_name


def coefficients(
    model: Any, *, standardized: bool = True, output: Any = None, max_rows: int = 20, ax: Axes | None = None
) -> Axes:
    """Draw a linear model's coefficients as bars, largest first.

    Parameters
    ----------
    model : a fitted linear model
        The model.
    standardized : bool, default=True
        Multiply each coefficient by its column's deviation, so that the bars can be compared.
    output : label or int, optional
        Draw this class, or the target of this number, alone. By default each has its own bars.
    max_rows : int, default=20
        The most bars, if there is room. Past it, zeros are left out, and then the smallest.
    ax : Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ax = riata.plot.coefficients(riata.LassoCV().fit(X, y))
    """
    require_model(model, "coef_", "one of riata's linear models")
    standardized, most = parameters.flag("standardized", standardized), parameters.count("max_rows", max_rows)
    terms = model._summary_terms()
    outputs, names = terms.outputs or [0], terms.names[terms.n_fixed :]
    picked = pick_outputs(outputs, output)
    values = terms.columns["standardized" if standardized else "coefficient"][picked, terms.n_fixed :].ravel()

    ax = axes(ax)
    most, n_used = min(most, max(room_for_names(ax), 1)), int(np.count_nonzero(values))
    order = np.argsort(-np.abs(values), kind="stable")[: most if len(values) <= most else min(most, n_used)]
    labels = [
        term_name(names[column], outputs[picked[place]], len(picked) > 1)
        for place, column in zip(*np.divmod(order, len(names)), strict=True)
    ]
    rows = np.arange(len(order))
    ax.use_sticky_edges = False
    ax.barh(rows, values[order], color=[VERMILION if value < 0 else BLUE for value in values[order]])
    ax.axvline(0, color=GREY, linewidth=0.6)
    ax.set_yticks(rows, labels, fontsize="small", **LITERAL)
    ax.set_ylim(max(len(rows), 1) - 0.4, -0.6)
    label = coefficient_label(
        standardized, [outputs[place] for place in picked if terms.output_kind == "class"]
    )
    counts = {"smaller": max(n_used - len(order), 0), "zero": len(values) - max(n_used, len(order))}
    if hidden := " and ".join(f"{count:,} {kind}" for kind, count in counts.items() if count):
        label += f"\n(not shown: {hidden})"
    ax.set_xlabel(label, **LITERAL)
    return ax
