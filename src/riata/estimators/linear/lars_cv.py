"""`LarsENCV`, which chooses both of LARS-EN's penalties."""

from functools import partial
from typing import Any, Self

import numpy as np

from riata._core.arrays import Floats
from riata._core.folds import Fold
from riata._core.stored import public
from riata._core.threads import thread_map, using_threads
from riata.estimators import parameters
from riata.estimators.documentation import documented
from riata.estimators.linear.fold_scores import fold_scorer
from riata.estimators.linear.lars import LarsEN, knot_attributes
from riata.estimators.linear.lars_path import path_cost, read_lars_training
from riata.estimators.linear.origin import near_origin
from riata.estimators.linear.path_search import extend_to_richer
from riata.estimators.linear.training import read_alphas
from riata.estimators.linear_base import LinearRegressor
from riata.linear.grid import penalty_grid, reach_every_direction
from riata.linear.lars import Knots, Stop, trace
from riata.linear.problem import GRAM_LIMIT, Sample
from riata.linear.solution import joined
from riata.selection.curve import RULES
from riata.selection.validation import cross_validate, held_out_weights, over_folds

# With a ridge penalty every column enters in the end, at a cost that grows as their cube.
_USUAL_FEATURES = 500


@public
@documented
class LarsENCV(LinearRegressor):
    """`LarsEN` with `l2` and `alpha` chosen by cross-validating one exact path for each fold and `l2`.

    Parameters
    ----------
    l2 : float or list of float, default=(0, 0.01, 0.1, 1, 10, 100)
        The ridge penalties. The one with the least loss is taken, and `rule` then applies along its path.
    max_features : int, optional
        End each path where one more column than this would enter, and use its last model from there on.
        By default, 500 or the number of rows, whichever is more, up to 2048.
    (shared parameters)

    Attributes
    ----------
    l2_, alpha_ : float
        The chosen penalties.
    cv_ : CVCurve
        The loss along `alpha`, at `l2_`.
    path_ : Path
        The knots at `l2_`, fitted on all rows.
    coef_, intercept_, dual_gap_, active_, alphas_, n_iter_
        As in `LarsEN`.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = riata.LarsENCV(cv=10, rule="1se").fit(X, y)
    >>> model.active_[:3]
    [2, 8, 3]
    """

    def __init__(
        self,
        l2: Any = (0, 0.01, 0.1, 1, 10, 100),
        *,
        alphas: Any = 100,
        eps: float = 1e-3,
        max_features: int | None = None,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        corrected: bool = True,
        fit_intercept: bool = True,
        standardize: bool = True,
        positive: bool = False,
        unseen: str = "error",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.l2 = l2
        self.alphas = alphas
        self.eps = eps
        self.max_features = max_features
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.corrected = corrected
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.positive = positive
        self.unseen = unseen
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, groups: Any = None) -> Self:
        """Choose the penalties, and fit them on all rows.

        Parameters
        ----------
        X, y, sample_weight, offset, groups
            As in `ElasticNetCV.fit`.

        Returns
        -------
        self
            The fitted model.
        """
        ridges, rule = parameters.numbers("l2", self.l2), parameters.choice("rule", self.rule, RULES)
        alphas, eps = read_alphas(self.alphas), parameters.number("eps", self.eps, 0, 1, ends="(]")
        corrected = parameters.flag("corrected", self.corrected)
        training = read_lars_training(X, y, sample_weight, offset, vars(self) | {"groups": groups})
        most = min(max(_USUAL_FEATURES, int(training.rows.total_weight)), GRAM_LIMIT // 2)
        if self.max_features is not None:
            most = parameters.count("max_features", self.max_features)
        folds = training.folds(self.cv, X, groups, self.random_state)
        training = near_origin(training)
        problem = training.problem(thorough=True, folds=folds)
        score, cost = fold_scorer(training, self.scoring, LarsEN), path_cost(training)

        def traced(sample: Sample, l2: float, end: float) -> list[Knots]:
            stop = Stop(end, features=most)
            return [trace(sample, fit, l2, stop, corrected=corrected) for fit in range(sample.n_fits)]

        def fold_losses(fold: Fold, grid: Floats) -> Floats:
            sample = problem.sample(fold)
            paths = ([knots.at(grid) for knots in traced(sample, l2, grid[-1])] for l2 in ridges)
            return np.array([score(joined(targets, axis=1), fold) for targets in paths])

        with using_threads(parameters.jobs(self.n_jobs)):
            grid, extend = alphas, None
            # The first knot is the same for every l2.
            level = max(knots.alphas[0] for knots in traced(problem.whole, 0.0, np.inf))
            if isinstance(grid, int):
                grid = penalty_grid(level, 1.0, grid, eps)
                if level > 0 and eps < 1:
                    size = training.n_rows, training.rows.total_weight
                    [grid] = reach_every_direction(
                        grid[None], np.ones(1), problem.whole, max(eps, 1e-3), *size
                    )
                    extend = extend_to_richer
            weights = held_out_weights(folds, training.folded.rows.weight)
            selection = cross_validate(
                over_folds(fold_losses, folds, len(folds) * len(ridges) * cost), grid, weights, extend
            )
            l2, curve = float(ridges[selection.setting[0]]), selection.curve
            alpha = float(curve.values[curve.index(rule)])
            chosen, whole = thread_map(
                partial(traced, problem.whole, l2), [alpha, curve.values[-1]], 2 * cost
            )
        attributes = knot_attributes(training, chosen, whole)
        self._store(**attributes, l2_=l2, alpha_=alpha, cv_=curve)
        return self
