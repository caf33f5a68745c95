"""Ridge's leave-one-out errors at every penalty, from one decomposition."""

from dataclasses import dataclass

import numpy as np

from riata._core.arrays import Floats
from riata._core.folds import MOST_ROW_FOLDS
from riata._core.memory import require_memory
from riata._core.threads import thread_map
from riata.linear._leave_out import LeftOutErrors
from riata.linear.shifted import Span, blocks
from riata.linear.spectrum import Spectrum
from riata.linear.triangle import ROUNDING

# A leverage this close to one is never put down to rounding, however ill-conditioned X is.
_SURE_SLACK = 1e-8
# A penalty this far under the least eigenvalue gives the limit at zero, where errors may be 0 / 0.
_VANISHING = 1e-20
# Targets are turned into fewer if that spares about this many, which is what the turn costs.
_WORTH_TURNING = 8


@dataclass(frozen=True)
class LeftOut:
    """Squared errors at each penalty. The outputs are the targets, or else their mean.

    `losses` is (folds, outputs, penalties) and `se` (outputs, penalties). `errors`, if they were
    asked for, are (rows, targets, penalties), and NaN for a row that the others cannot predict.
    """

    losses: Floats
    fold_weights: Floats
    se: Floats
    errors: Floats | None


def _fewer_targets(targets: Floats, projections: Floats) -> tuple[Floats, Floats]:
    """Targets, and their projections, with the same mean squared error in each row at every penalty.

    Fitted values span no more of the targets' space than the rank. A last target has the rest's length.
    """
    basis = np.linalg.qr(projections.T)[0]
    inside = targets @ basis
    outside = inside @ basis.T
    outside -= targets
    scale = np.sqrt((len(projections) + 1) / targets.shape[1])
    rest = np.sqrt(np.einsum("ij,ij->i", outside, outside))
    return scale * np.column_stack([inside, rest]), scale * np.pad(projections @ basis, [(0, 0), (0, 1)])


def leave_out(
    spectrum: Spectrum,
    alphas: Floats,
    *,
    usual_count: int,
    generalised: bool,
    per_target: bool,
    keep_errors: bool,
) -> LeftOut:
    """Leave out each row in turn, with all its weight. `generalised` gives all rows the mean leverage.

    Many rows are pooled into folds, cut for a `usual_count` of alphas so that stretches of a grid agree.
    """
    problem = spectrum.problem
    targets, projections = problem.targets, spectrum.projections
    if targets.shape[1] > spectrum.rank + _WORTH_TURNING and not (per_target or keep_errors):
        targets, projections = _fewer_targets(targets, projections)
    n, n_targets = targets.shape
    # The directions have a term for each target and penalty, and so have the errors and the folds.
    held = spectrum.rank + n * keep_errors
    size = 8 * len(alphas) * (n_targets * held + 2 * n * (n <= MOST_ROW_FOLDS))
    require_memory(
        size,
        "leaving out {:,} rows at {:,} alphas",
        "try fewer, with no scoring or store_cv_results",
        n,
        len(alphas),
    )
    values = spectrum.eigenvalues
    # In units of the largest target, the errors' fourth powers stay in range.
    unit = float(np.abs(targets).max()) or 1.0
    kernel = LeftOutErrors(
        np.ascontiguousarray(targets),
        np.ascontiguousarray(problem.weight),
        projections,
        values,
        np.maximum(alphas, _VANISHING * values.min() if len(values) else 0),
        unit=unit,
        level=problem.centred / problem.total,
        noise=min(ROUNDING * (spectrum.growth + spectrum.rank), _SURE_SLACK),
        spare_rows=n - spectrum.rank - problem.centred,
        generalised=generalised,
        per_target=per_target,
    )
    by_row = np.empty((n, (n_targets if per_target else 1) * len(alphas))) if n <= MOST_ROW_FOLDS else None
    errors = np.empty((n, n_targets, len(alphas))) if keep_errors else None

    def run(span: Span) -> tuple[Floats, Floats]:
        return kernel.over(spectrum.scores(span), span[0], by_row, errors)

    width = max(len(spectrum.directions), n_targets * usual_count)
    parts = thread_map(run, blocks(0, n, width), n * width * (2 + (spectrum.rank + len(alphas)) / 16))
    counted, sums = np.concatenate([part[0] for part in parts]), np.array([part[1] for part in parts])
    if by_row is None:
        fold_weights = np.array([part[0].sum() for part in parts])
        scored = fold_weights > 0
        losses, fold_weights = sums[scored, 0] / fold_weights[scored, None], fold_weights[scored]
    else:
        losses, fold_weights = (
            (by_row, counted) if counted.all() else (by_row[counted > 0], counted[counted > 0])
        )
    if not len(losses):
        raise ValueError(
            f"no row of the {n} (n_samples={n}) can be left out, since the intercept and the unpenalised "
            "columns need them all; give more rows, or penalise more columns"
        )
    mean, mean_square = sums.sum(axis=0) / fold_weights.sum()
    se = np.sqrt(np.maximum(mean_square - mean * mean, 0) / max(np.count_nonzero(counted) - 1, 1))
    losses *= unit**2
    shape = (-1, len(alphas))
    return LeftOut(losses.reshape(len(losses), *shape), fold_weights, unit**2 * se.reshape(shape), errors)
