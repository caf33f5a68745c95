"""The automatic values of C. A direction acts only once C nears 1/width², so narrow ones need more values.

Extending the grid would not find them, since the held-out loss is flat until then.
"""

import numpy as np

from riata._core.arrays import Floats, Matrix
from riata.estimators.svm.labelled import Labelled, machines, signs
from riata.svm.axes import turnable
from riata.svm.examples import Examples

# The grid starts where no score can be far from the null model's, and spans this factor.
_SPAN = 1e5
# That span lets every column act while the widest is at most this many times as wide as the narrowest.
_LIKE_WIDTHS = 30
# A column narrower than these shares of its own values, or of both 1 and the widest column, is taken for
# rounding. The widest alone would not do: a plain column is that much narrower than one of nanoseconds.
_OWN_ROUNDING, _NEGLIGIBLE_WIDTH = 1e-13, 1e-12
# The grid reaches nothing under this share of the widest column. Each factor of ten costs six more values.
_NARROWEST = 1e-30
# At the last C, the loss weighs on a hidden direction at least this many times as much as the penalty does.
_ACTING = 30


def _reach_of_columns(X: Matrix) -> float:
    """How much further than the usual span the narrowest column lies."""
    # A sparse matrix sorts its own indices to find its extremes.
    X = X if isinstance(X, np.ndarray) else X.tocsc(copy=True)
    low, high = (
        np.ravel(end if isinstance(end, np.ndarray) else end.toarray()).astype(float)
        for end in (X.min(axis=0), X.max(axis=0))
    )
    width = high - low
    least = max(_NEGLIGIBLE_WIDTH * min(width.max(), 1), _NARROWEST * width.max())
    width = width[width > np.maximum(_OWN_ROUNDING * np.abs(high), least)]
    return float(width.max() / width.min() / _LIKE_WIDTHS) ** 2 if len(width) else 1


def _reach_of_differences(data: Labelled, examples: Examples) -> float:
    """The same for combinations of columns. Those unrelated to the classes would only cost time."""
    # With nearly as many columns as rows, some would cancel by chance.
    correlations = examples.correlations(turnable(examples)[: examples.n // 2])
    if not correlations.have_narrow_direction():
        return 1
    targets = np.column_stack([signs(data.rows.y, k) for k in machines(len(data.classes))])
    coef, _ = correlations.telling(
        targets - examples.share @ targets, max(examples.n, data.rows.total_weight)
    )
    narrowness = float(np.linalg.norm(coef * np.linalg.norm(examples.widths), axis=1).max(initial=0))
    return _ACTING / _SPAN * min(narrowness, 1 / _NARROWEST) ** 2


def automatic_grid(data: Labelled, examples: Examples, count: int) -> Floats:
    """`count` values over the usual span, and as many more at that spacing as the rows need."""
    rows = data.rows
    first = 1 / (rows.unit * (rows.weight @ examples.square or 1))
    if count == 1:
        return np.array([first])
    reach = max(_reach_of_columns(rows.X), _reach_of_differences(data, examples), 1)
    more = int(np.ceil((count - 1) * np.log(reach) / np.log(_SPAN)))
    return np.asarray(first * _SPAN ** (np.arange(count + more) / (count - 1)))
