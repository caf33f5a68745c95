"""Automatic grids of penalties."""

from math import inf, isqrt

import numpy as np

from riata._core.arrays import Floats
from riata._core.collinear import Correlations
from riata.linear.problem import GramSample, RowSample, Sample

# No ridge penalty zeroes a coefficient, so a ridge grid starts where this much lasso would, as in glmnet.
_RIDGE_AS_L1_RATIO = 1e-3
# A grid is too short for a direction if it ends this many times above where that one's own grid would.
_SHUT_OUT = 30
# Differences are sought among the widest columns: as many as have a Gram matrix of this many products for
# each entry of X. More would reach narrower columns, and slow every search.
_PRODUCTS_PER_ENTRY = 100


def penalty_grid(level: float, l1_ratio: float, count: int, eps: float) -> Floats:
    """A geometric grid down from the smallest penalty whose l1 part reaches `level`."""
    # With nothing to explain, every penalty gives the same model.
    largest = level / (l1_ratio or _RIDGE_AS_L1_RATIO) if level > 0 else 1.0
    return np.asarray(largest * eps ** (np.arange(count) / max(count - 1, 1)))


def _reach_of_differences(sample: Sample, centred: Floats, n_rows: int, count: float) -> tuple[float, float]:
    """The lasso and ridge penalties under which every telling difference of columns has a say."""
    p, has_intercept = len(sample.deviation), sample.settings.fit_intercept
    width = sample.deviation if has_intercept else sample.length[:p]
    # With nearly as many columns as rows, some would cancel by chance.
    most, centre, columns = n_rows // 2, sample.centre[:p], width.nonzero()[0]
    if isinstance(sample, RowSample):
        most = min(most, max(isqrt(_PRODUCTS_PER_ENTRY * sample.pass_size // len(centred)), 2))
        centre = centre + sample.mean * has_intercept
    if len(columns) > most:
        columns = np.argpartition(-width, most)[:most]
    correlations, pulls = Correlations(sample.X, sample.weight, columns, centre, width), None
    if isinstance(sample, GramSample):
        products = sample.products.take(columns, axis=0) / correlations.width[:, None]
        correlations.matrix, pulls = products.take(columns, axis=1) / correlations.width, products[:, p:]
    if not correlations.have_narrow_direction():
        return inf, inf
    targets = sample.targets if sample.quadratic and not has_intercept else centred
    coef, held = correlations.telling(targets, count, pulls)
    with np.errstate(divide="ignore", over="ignore"):
        lasso = held / (np.abs(coef) @ sample.l1_factor[columns])
        ridge = 1 / (np.square(coef) @ sample.l2_factor[columns])
    return lasso.min(initial=inf), ridge.min(initial=inf)


def reach_every_direction(
    grids: Floats, l1_ratios: Floats, sample: Sample, eps: float, n_rows: int, total_weight: float
) -> Floats:
    """Lengthen grids, one to a row, whose last penalty would shut out a narrow column or difference of some.

    The first penalty is set by the column of largest units, and the lasso's part grows with y's units
    while the ridge's does not. So a grid can end on a plateau, with its best value far beyond.
    """
    p = len(sample.deviation)
    penalised = (sample.deviation > 0) & (sample.l1_factor[:p] > 0)
    if not penalised.any():
        return grids
    centred = sample.targets - sample.targets[np.argmax(sample.weight)]
    centred = centred - sample.weight @ centred
    spread = np.sqrt(sample.weight @ np.square(centred))
    deviation = sample.deviation[penalised]
    spread = spread[spread > 0].min(initial=inf)
    # The penalties under which every column's strongest possible pull, or its curvature, has a say.
    lasso, ridge = _reach_of_differences(sample, centred, n_rows, max(n_rows, total_weight))
    lasso = min(spread * np.min(deviation / sample.l1_factor[:p][penalised]), lasso)
    ridge = min(np.min(deviation**2 / sample.l2_factor[:p][penalised]), ridge)
    ridge *= 1 if sample.quadratic else spread**2
    with np.errstate(divide="ignore"):
        needed = np.minimum(_SHUT_OUT * eps * lasso / l1_ratios, 1e3 * eps * ridge / (1 - l1_ratios))
    short = np.maximum(np.min(needed / grids[:, -1]), 1e-30)
    if not short < 1:
        return grids
    count = int(np.clip(-np.log10(short / _SHUT_OUT) * grids.shape[1] / 6, 2, grids.shape[1] + 1))
    return np.hstack([grids, grids[:, -1:] * (short / _SHUT_OUT) ** (np.arange(1, count + 1) / count)])
