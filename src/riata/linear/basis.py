"""An orthonormal basis for a tall problem's fitted values, and its targets' coordinates there."""

from itertools import pairwise

import numpy as np

from riata._core.arrays import Floats
from riata.linear.ridge_problem import RidgeProblem
from riata.linear.triangle import EPSILON, ROUNDING, Triangle, scale_bands, triangulate

# The targets' projections are refined once rounding errors may have grown by more than this.
_REFINE_BEYOND = 1e3
_MOST_REFINEMENTS = 4
# Directions are refined together while their growths lie within this ratio. Each stage costs a pass or two.
_STAGE = 1e6


def triangle_of(problem: RidgeProblem) -> Triangle:
    gram, length, _ = problem.products
    bands = scale_bands(np.sqrt(problem.squares) / np.sqrt(problem.metric))
    if not problem.free.all():
        bands += ~problem.free * (bands.max() + 1)

    def measure(combination: Floats) -> tuple[Floats, Floats]:
        pulled, sums, crossed = problem.view.measure(combination, crossed=True)
        # The columns' means are rounded, and what they miss must not count as a new direction.
        return pulled, crossed - np.outer(sums, sums / problem.total) * problem.centred

    return triangulate(gram, length, column_noise(problem), bands, problem.n_rows - problem.centred, measure)


def column_noise(problem: RidgeProblem) -> Floats:
    """The length of each column's errors. A value far from zero was rounded when it was stored."""
    return np.asarray(
        ROUNDING * problem.products[1] + EPSILON / 2 * problem.total**0.5 * np.abs(problem.mean)
    )


def project(problem: RidgeProblem, triangle: Triangle) -> tuple[Floats, Floats]:
    """The targets' coordinates in the orthonormal basis, and the squares that it leaves of each."""
    pivots, inverse = triangle.pivots, triangle.inverse
    projections = inverse.T @ problem.products[2][pivots]
    squares = problem.weight @ np.square(problem.targets)
    residual = squares - np.square(projections).sum(axis=0)
    saturated = len(pivots) == problem.n_rows - problem.centred
    if triangle.growth > _REFINE_BEYOND or not (saturated or (residual * _REFINE_BEYOND >= squares).all()):
        coef, growths = np.zeros((len(problem.mean), len(squares))), np.maximum.accumulate(triangle.growths)
        stages = np.log(growths) // np.log(_STAGE)
        stops = (stages[1:] > stages[:-1]).nonzero()[0] + 1
        # The strong directions go first: the weak ones have huge coefficients, whose rounding spreads.
        for start, stop in pairwise([0, *stops, len(pivots)]):
            for _ in range(_MOST_REFINEMENTS):
                coef[pivots] = -inverse[:, :stop] @ projections[:stop]
                pulled, sums, residual = problem.view.measure(coef, problem.targets)
                step = inverse.T @ pulled[pivots]
                projections[start:] = (step - triangle.root @ coef)[start:]
                residual -= np.square(step).sum(axis=0) + problem.centred * sums * (sums / problem.total)
                if (np.square(step[start:stop]).sum(axis=0) <= squares / growths[:stop].max(initial=1)).all():
                    break
    return projections, np.maximum(residual, 0) * (not saturated)
