"""Ridge's leave-one-out errors at every penalty, from one decomposition.

The error of a row that is left out is its residual over one less its leverage. Both are taken as their
value for least squares plus what the penalty gives back, so neither cancels when the fit interpolates.
"""

from dataclasses import dataclass

import numpy as np

from riata._core.arrays import Floats
from riata._core.folds import MOST_ROW_FOLDS
from riata._core.memory import require_memory
from riata._core.threads import thread_map
from riata.linear._leave_out import left_out_errors
from riata.linear.shifted import Span, blocks
from riata.linear.spectrum import Spectrum
from riata.linear.triangle import ROUNDING

# A leverage this close to one is never put down to rounding, however ill-conditioned X is.
_SURE_SLACK = 1e-8
# A penalty this far under the least eigenvalue gives the limit at zero, where errors may be 0 / 0.
_VANISHING = 1e-20
# A block has as many rows as there are columns, within these limits, so that its products pay their way.
_FEWEST_ROWS, _ROWS_FOR_BLAS = 32, 256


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


def leave_out(
    spectrum: Spectrum, alphas: Floats, *, generalised: bool, per_target: bool, keep_errors: bool
) -> LeftOut:
    """Leave out each row in turn, with all its weight. `generalised` gives all rows the mean leverage."""
    problem, k = spectrum.reduced, spectrum.n_free
    view, weight, (n, n_targets) = problem.view, problem.weight, problem.targets.shape
    # A block of rows has an error for each target and penalty, and so have the directions and the folds.
    held = spectrum.rank + min(n, _FEWEST_ROWS) + n * keep_errors
    size = 8 * len(alphas) * (n_targets * held + 2 * n * (n <= MOST_ROW_FOLDS))
    require_memory(
        size,
        "leaving out {:,} rows at {:,} alphas",
        "try fewer, with no scoring or store_cv_results",
        n,
        len(alphas),
    )
    values = spectrum.eigenvalues[:, None]
    alphas = np.maximum(alphas, _VANISHING * values.min()) if len(values) else alphas
    returned = np.zeros((k + len(values), len(alphas)))
    np.divide(alphas, values + alphas, out=returned[k:])
    # In units of the largest target, the errors' fourth powers stay in range.
    unit = float(np.abs(problem.targets).max()) or 1.0
    projections = spectrum.projections / unit
    given_back = (projections[:, :, None] * returned[:, None, :]).reshape(
        len(returned), n_targets * len(alphas)
    )
    noise = min(ROUNDING * (spectrum.growth + spectrum.rank), _SURE_SLACK)
    saturated = spectrum.rank + problem.centred == n
    mean_slack = (n - spectrum.rank - problem.centred + returned.sum(axis=0)) / n
    n_outputs, by_row = n_targets if per_target else 1, n <= MOST_ROW_FOLDS
    ones = np.ones(len(returned))
    errors = np.empty((n, n_targets, len(alphas))) if keep_errors else None

    def run(span: Span) -> tuple[Floats, Floats, Floats, int]:
        rows = slice(*span)
        scores = view.times(spectrum.directions, span)
        residual = np.subtract(problem.targets[rows] / unit, scores @ projections, order="C")
        error = (scores @ given_back).reshape(len(scores), n_targets, -1)
        np.square(scores, out=scores)
        leverage = weight[rows] * (scores @ ones + problem.centred / problem.total)
        exact = saturated | (leverage > 1 - noise)
        leverage[exact], residual[exact] = 1, 0
        if generalised:
            usable = np.full(len(scores), mean_slack.all())
            slack = np.tile(mean_slack, (len(scores), 1)), np.ones(len(scores)), np.ones(len(scores))
        else:
            # A row that an unpenalised column fits on its own has no prediction once it is left out.
            usable = weight[rows] * (scores[:, :k].sum(axis=1) + problem.centred / problem.total) < 1 - noise
            slack = scores @ returned, weight[rows], leverage
        counted = weight[rows] * usable
        total, squares, losses = left_out_errors(error, residual, *slack, counted, n_outputs, by_row)
        if errors is not None:
            errors[rows] = np.where(usable[:, None, None], unit * error, np.nan)
        if by_row:
            losses, counted = losses[usable], counted[usable]
        else:
            counted = counted.sum(keepdims=True)[: int(usable.any())]
            losses = total / counted[:, None]
        return losses, counted, squares, int(usable.sum())

    width = max(len(problem.mean), n_targets * len(alphas))
    # A short job spares itself fresh pages by small blocks. On threads, those would queue for the GIL.
    short = min(max(len(problem.mean), _FEWEST_ROWS), _ROWS_FOR_BLAS)
    spans = blocks(0, n, 4 * width, short) if by_row else blocks(0, n, width)
    parts = thread_map(run, spans, n * width * (2 + (spectrum.rank + len(alphas)) / 16))
    losses, fold_weights = (np.concatenate([part[side] for part in parts]) for side in (0, 1))
    if not len(losses):
        raise ValueError(
            f"no row of the {n} (n_samples={n}) can be left out, since the intercept and the unpenalised "
            "columns need them all; give more rows, or penalise more columns"
        )
    fourth, count = (sum(part[side] for part in parts) for side in (2, 3))
    variance = fourth / fold_weights.sum() - np.square(fold_weights @ losses / fold_weights.sum())
    se = np.sqrt(np.maximum(variance, 0) / max(count - 1, 1)).reshape(-1, len(alphas))
    return LeftOut(unit**2 * losses.reshape(len(losses), -1, len(alphas)), fold_weights, unit**2 * se, errors)
