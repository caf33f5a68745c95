"""Follow a ridge path of a logistic model, where whole matrices serve better than the descent."""

from typing import TypeGuard

import numpy as np

from riata._core.arrays import Floats
from riata._core.memory import require_memory
from riata._core.progress import Stage
from riata.linear.audit import ROUNDING_GAP
from riata.linear.glm import GlmSample
from riata.linear.problem import Sample
from riata.linear.smooth.columns import as_they_are, single_precision, z_scores
from riata.linear.smooth.guide import Guide
from riata.linear.smooth.newton import SmoothNewton
from riata.linear.smooth.row_span import row_span
from riata.linear.solution import ABSENT, Solution

# The descent has less to set up, and is the quicker one under this many columns or cells times outputs.
_FEWEST_COLUMNS, _FEWEST_PRODUCTS = 100, 1e5
# On sparse rows it takes the classes one by one, so that from this size it loses on any number of columns.
_SPARSE_PRODUCTS = 1e6
# The gap is the gradient's square over the ridge, so under this one its rounding alone would keep it open.
_LEAST_RIDGE = 1e-30


def is_smooth(sample: Sample) -> TypeGuard[GlmSample]:
    """Whether a ridge penalty on this sample is for `SmoothPath`."""
    if not (isinstance(sample, GlmSample) and sample.family.classifies and sample.offset is None):
        return False
    settings, (n, p) = sample.settings, sample.X.shape
    sparse_classes = sample.n_outputs > 1 and not isinstance(sample.X, np.ndarray)
    least = _FEWEST_PRODUCTS if p >= _FEWEST_COLUMNS else _SPARSE_PRODUCTS if sparse_classes else np.inf
    return bool(
        n * p * sample.n_outputs >= least
        and settings.penalty_factor.min() > 0
        and settings.lower.max() == -np.inf
        and settings.upper.min() == np.inf
    )


class SmoothPath:
    def __init__(self, sample: GlmSample) -> None:
        self.sample, self.outputs = sample, sample.outputs(0)
        X, count = sample.X, len(self.outputs)
        self.columns, self.centre = z_scores(sample, count)
        self.loss, _ = sample.loss_and_offset(self.outputs)
        self.null = np.zeros((count, X.shape[1] + 1))
        if sample.settings.fit_intercept:
            self.null[:, -1] = sample.family.link((sample.weight @ sample.targets)[self.outputs])

    def level(self) -> float:
        """The strongest pull on the null model, as the lasso penalty that would balance it."""
        link = self.null[:, -1:].repeat(self.sample.X.shape[0], axis=1)
        pull = np.abs(self.columns.pull(self.loss.probe(link, link * 0)[1])).max(axis=0)
        price = (self.columns.gain * self.sample.l1_factor)[:-1]
        return float(np.max(pull[:-1][price > 0] / price[price > 0], initial=0))

    @np.errstate(all="ignore")
    def solve(self, alphas: Floats, warm: Floats | None) -> Solution | None:
        """None if some penalty's gap could not be closed, as when columns nearly repeat each other."""
        sample, gain, (n, p) = self.sample, self.columns.gain, self.sample.X.shape
        shape, settings = (len(alphas), sample.n_outputs), sample.settings
        what = "a path of {:,} penalties and {:,} coefficients"
        require_memory(8 * p * shape[0] * shape[1], what, "try fewer penalties", shape[0], p * shape[1])
        values, intercept = np.zeros((*shape, p)), np.full(shape, ABSENT)
        gaps, steps = list[float](), list[int]()
        ridge, tol = sample.l2_factor * gain * gain, max(settings.tol, ROUNDING_GAP)
        if not (gain[:-1].any() and ((alphas[-1] * ridge > _LEAST_RIDGE) == (gain != 0))[:-1].all()):
            return None
        scores, rough = None, self.columns
        if isinstance(sample.X, np.ndarray):
            scores = single_precision(sample.X, self.centre, gain[:-1])
            rough = as_they_are(scores, len(self.null), gain != 0)
        newton = SmoothNewton(
            self.loss, self.columns, rough, Guide(scores, gain != 0, len(self.null)), self.null, n
        )
        span = None if scores is None else row_span(scores, ridge, newton)
        if warm is not None:
            newton.consider(self._scaled(warm[self.outputs]), alphas[0] * ridge)
        with Stage(len(alphas), gaps.__len__):
            for index, alpha in enumerate(alphas):
                before = 0
                if span is not None:
                    start, before = span.start(alpha, tol, settings.max_iter)
                    newton.consider(start, alpha * ridge)
                gap, count = newton.solve(alpha * ridge, tol, settings.max_iter)
                if not gap <= tol:
                    return None
                gaps.append(gap)
                steps.append(max(before + count - 1, 0))
                values[index, self.outputs] = slopes = newton.coef[:, :-1] * gain[:-1]
                levels = newton.coef[:, -1] - slopes @ self.centre
                intercept[index, self.outputs] = levels - levels.mean() * (len(levels) > 1)
        by_fit = np.array(gaps)[:, None], np.array(steps)[:, None], np.zeros((len(alphas), 1), np.intp)
        return Solution(np.arange(p), values, intercept, *by_fit, sample.deviation)

    def _scaled(self, coef: Floats) -> Floats:
        gain = self.columns.gain
        coef[:, -1] += coef[:, :-1] @ self.centre
        coef = np.divide(coef, gain, out=np.zeros_like(coef), where=gain != 0)
        return np.asarray(coef - coef.mean(axis=0) * (len(coef) > 1))
