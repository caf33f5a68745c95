"""Linear models along their penalties.

A fit with no penalty may have many optima, and reads categories in its own way, so it is made alone.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Floats
from riata._core.design import require_finite
from riata._core.threads import thread_map
from riata.estimators import parameters
from riata.estimators.features import read_features
from riata.estimators.linear.elastic_net import descent_attributes
from riata.estimators.linear.lars import knot_attributes
from riata.estimators.linear.lars_path import read_lars_training
from riata.estimators.linear.logistic import classifier_attributes, named_l1_ratio
from riata.estimators.linear.ridge_training import fit_attributes, read_ridge_training, ridge_problem
from riata.estimators.linear.training import Training, read_training
from riata.estimators.svm.labelled import linear_attributes, machines, read_labelled
from riata.estimators.svm.linear import LinearSettings
from riata.linear.chances import chances
from riata.linear.families import FAMILIES
from riata.linear.lars import Knots, Stop, trace
from riata.linear.path import PathFit
from riata.linear.problem import Sample
from riata.linear.ridge import RidgeFit, solve_ridge
from riata.linear.solution import Solution, joined
from riata.linear.spectrum import Spectrum
from riata.search.along.stretch import Job, Stretch, grouped, single
from riata.svm.linear import LinearSolver

# One decomposition costs about as much as this many of ridge's single solves on the same products.
_SOLVES_PER_SPECTRUM = 6
# On sparse X with more rows and columns than this, conjugate gradients at each penalty beat a decomposition.
_SMALL_SPARSE = 512


def _stretch(
    job: Job, places: Sequence[int], solution: Solution, attributes: Callable[[int], dict[str, Any]]
) -> Stretch:
    def model(index: int) -> Any:
        return job.model(places[index], attributes(index))

    def answers(X: Any, shares: bool) -> NDArray[Any]:
        features = read_features(first, X)
        require_finite(features.matrix, features.names)
        link = solution.link(features.matrix)
        if not hasattr(first, "classes_"):
            return FAMILIES[first._family].response(link)
        if shares:
            return chances(np.ascontiguousarray(link).reshape(-1, link.shape[2])).reshape(*link.shape[:2], -1)
        return link.argmax(axis=2) if link.shape[2] > 1 else link[..., 0] > 0

    first = model(0)
    return Stretch(places, lambda index: model(index) if index else first, answers)


def _descend(
    job: Job, training: Training, alphas: Floats, l1_ratios: list[float], attributes: Callable[..., Any]
) -> Iterator[Stretch]:
    relax = parameters.share("relax", job.first.relax)
    parameters.flag("warm_start", job.first.warm_start)
    sample = training.problem(thorough=True).whole
    groups = grouped(ratio if alpha else None for alpha, ratio in zip(alphas, l1_ratios, strict=True))
    for l1_ratio, places in groups.items():
        if l1_ratio is None:
            yield from map(job.alone, places)
            continue
        places.sort(key=lambda place: -alphas[place])
        [solution] = PathFit(sample, l1_ratio).solve(alphas[places], [relax])
        yield _stretch(job, places, solution, partial(attributes, training, solution))
        # Where a fit has no optimum or stops short of it, its start matters. These replace the path's.
        unsettled = (solution.separated > 0) | ~(solution.gap <= training.enough_gap)
        yield from (job.alone(places[index]) for index in np.flatnonzero(unsettled.any(axis=1)))


def elastic_net(job: Job) -> Iterator[Stretch]:
    alphas = np.array([parameters.number("alpha", model.alpha) for model in job.candidates])
    l1_ratios = [parameters.share("l1_ratio", model.l1_ratio) for model in job.candidates]
    training = job.read(read_training, job.first._family_name())
    return _descend(job, training, alphas, l1_ratios, descent_attributes)


def logistic(job: Job) -> Iterator[Stretch]:
    penalty, training = job.first.penalty, job.read(read_training, "logistic")
    Cs = [inf if penalty is None else parameters.number("C", model.C, ends="(]") for model in job.candidates]
    ratios = [
        parameters.share("l1_ratio", named_l1_ratio(penalty, model.l1_ratio)) for model in job.candidates
    ]
    return _descend(
        job, training, 1 / (np.array(Cs) * training.rows.total_weight), ratios, classifier_attributes
    )


def ridge(job: Job) -> Iterator[Stretch]:
    groups = grouped(isinstance(model.alpha, Real) and model.alpha != 0 for model in job.candidates)
    yield from map(job.alone, groups[False])
    if not (places := groups[True]):
        return
    training = job.read(read_ridge_training)
    problem, settings, X = ridge_problem(training), training.settings, training.rows.X
    alphas = (
        parameters.numbers("alpha", [job.candidates[place].alpha for place in places]) / training.rows.unit
    )
    if len(places) >= _SOLVES_PER_SPECTRUM and (isinstance(X, np.ndarray) or min(X.shape) <= _SMALL_SPARSE):
        fits = [RidgeFit(coef) for coef in Spectrum(problem).coef(alphas[:, None])]
    else:
        each = np.ones(training.targets.shape[1])
        fits = [solve_ridge(problem, alpha * each, settings.tol, settings.max_iter) for alpha in alphas]
    fitted = [fit_attributes(training, problem, fit) for fit in fits]
    coef = np.array([fit.coef for fit in fits])
    yield _stretch(
        job, places, Solution.dense(coef, problem.intercept(coef), problem.deviation), fitted.__getitem__
    )


def _stopping_alphas(knots: Knots, sample: Sample, stops: list[Stop], lasso: bool) -> Floats:
    """The penalty at which each stop would have ended these knots, which are those of the first."""
    values = knots.solution.values[:, 0]
    if not lasso:
        sizes = np.maximum.accumulate(np.count_nonzero(values, axis=1))
        most = [inf if stop.features is None else stop.features for stop in stops]
        return knots.alphas[np.searchsorted(sizes, most, side="right") - 1]
    if all(stop.fraction == 1 for stop in stops):
        return np.array([stop.alpha for stop in stops])
    norms = np.maximum.accumulate(np.abs(values) @ sample.l1_factor[knots.solution.support])
    shares = np.array([stop.fraction for stop in stops]) / (stops[0].fraction or 1)
    return np.asarray(np.interp(shares * norms[-1], norms, knots.alphas))


def lars(job: Job) -> Iterator[Stretch]:
    ridges, stops, [corrected, *_] = zip(*(model._course() for model in job.candidates), strict=True)
    training, lasso = job.read(read_lars_training), job.first._lasso

    def group(l2: float, stop: Stop) -> tuple[float, bool] | None:
        # A path that a count cuts short does not show how far along its fractions are.
        cut_short = stop.fraction < 1 and stop != Stop(fraction=stop.fraction)
        return None if cut_short or (l2 == 0 and stop == Stop()) else (l2, stop.alpha > 0)

    def traced(l2: float, stop: Stop) -> list[Knots]:
        follow = partial(trace, sample, l2=l2, stop=stop, lasso=lasso, corrected=corrected)
        return thread_map(follow, range(sample.n_fits))

    def reach(place: int) -> tuple[float, ...]:
        stop = stops[place]
        return -stop.alpha, stop.fraction, inf if stop.features is None else stop.features

    def stretch(l2: float, places: list[int]) -> Stretch:
        places = sorted(places, key=reach, reverse=True)
        own = [stops[place] for place in places]
        paths = traced(l2, own[0])
        solution = joined([knots.at(_stopping_alphas(knots, sample, own, lasso)) for knots in paths], axis=1)

        def attributes(index: int) -> dict[str, Any]:
            """A scorer may read a model's own knots, so they are traced again on the same moments."""
            return knot_attributes(training, traced(l2, own[index]) if index else paths)

        return replace(_stretch(job, places, solution, attributes), dear=True)

    width = training.rows.X.shape[1]
    sample = training.problem(thorough=any(stop.goes_far(width) for stop in stops)).whole
    for key, places in grouped(map(group, ridges, stops)).items():
        yield from map(job.alone, places) if key is None else [stretch(key[0], places)]


def linear_svc(job: Job) -> Iterator[Stretch]:
    parameters.choice("multi_class", job.first.multi_class, ["ovr"])
    Cs = [parameters.number("C", model.C, ends="(]") for model in job.candidates]
    settings = LinearSettings.read(vars(job.first))
    data = read_labelled(job.X, job.y, job.params.get("sample_weight"), vars(job.first))
    examples = settings.examples(data)
    solvers = {
        k: LinearSolver(examples, settings.tol, settings.max_iter) for k in machines(len(data.classes))
    }
    for place in sorted(range(len(Cs)), key=Cs.__getitem__):
        if Cs[place] < inf:
            fitted = linear_attributes(settings.fit(data, examples, Cs[place], solvers), examples.origin)
            if fitted["dual_gap_"] <= settings.tol:
                yield single(
                    place, job.model(place, data.learnt | fitted | {"_deviation": examples.deviation})
                )
                continue
        yield job.alone(place)
