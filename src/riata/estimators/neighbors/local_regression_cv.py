"""`LocalRegressionCV`, whose neighbourhoods share one search."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Floats
from riata._core.folds import Fold
from riata._core.stored import public
from riata.estimators import parameters
from riata.estimators.neighbors.base import documented_search
from riata.estimators.neighbors.k_neighbors_cv import read_counts
from riata.estimators.neighbors.local_regression import LocalModel
from riata.estimators.neighbors.local_training import LocalTraining, only_one
from riata.estimators.neighbors.validation import Sink, Validation, fewest_training_rows, read_folds
from riata.neighbors.copies import count_distinct
from riata.neighbors.local import VALUE, n_terms
from riata.neighbors.window import Window
from riata.selection.curve import RULES

_N_SPANS = 20
# A direct fit costs as much as it has neighbours, so wider spans than this are tried only if they may win.
_USUAL_ROWS, _USUAL_ROWS_PER_TERM = 500, 20
# An extension widens the grid by this ratio, in this many steps.
_WIDENING, _STEPS = 4, 6
_ROBUST_FOLDS = 5


def _automatic_spans(training: LocalTraining, slides: bool, leave_out: bool) -> Floats:
    """From wide down to twice as many rows as a fit has terms."""
    terms, total = n_terms(training.X.shape[1], training.degree), len(training.targets)
    if not leave_out:
        # Copies add nothing to a window's spread. So weights and repeated rows also get the same grid.
        total = count_distinct(training.X, training.targets)
    widest = 1 if slides else min(max(_USUAL_ROWS, _USUAL_ROWS_PER_TERM * terms) / total, 1)
    return np.geomspace(widest, min((2 * terms + 2) / total, widest / 2), _N_SPANS)


def _wider_spans(spans: Floats, end: int, turn: int) -> Floats | None:
    if end != 0 or spans[0] >= 1:
        return None
    return np.geomspace(min(_WIDENING * spans[0], 1), spans[0], _STEPS, endpoint=False)


@public
@documented_search
class LocalRegressionCV(LocalModel):
    """`LocalRegression` with its neighbourhood chosen by cross-validation.

    Parameters
    ----------
    spans : list of float, optional
        The spans to try. If none of the three is given, 20 spans are spaced geometrically down to twice as
        many rows as a fit has terms, and wider ones are added if the widest is the best.
    n_neighbors : int or list of int, optional
        The counts to try instead, or the greatest of them.
    bandwidths : list of float, optional
        The bandwidths to try instead.
    degree : {0, 1, 2}, default=1
        As in `LocalRegression`.
    kernel : str, default="tricube"
        As in `LocalRegression`.
    robust_iterations : int, default=0
        As in `LocalRegression`. They are run afresh for every fold and span.
    cv : "loo", int, splitter or list of (train, test), optional
        The folds. The default is exact leave-one-out, from one search. Robustness iterations would need a
        refit for each row, so with them the default is 5 folds.
    scoring : str or callable, optional
        A scikit-learn scorer, in place of the mean squared error. Leave-one-out scores all rows together.
    (shared parameters)

    Attributes
    ----------
    span_, n_neighbors_ or bandwidth_ : float or int
        The chosen neighbourhood, by the kind that was tried.
    cv_ : CVCurve
        The loss along the neighbourhood's size, widest first.
    n_samples_fit_, effective_metric_, effective_metric_params_
        As in `NearestNeighbors`.

    Examples
    --------
    >>> import numpy as np
    >>> import riata
    >>> x = np.linspace(0, 10, 200)
    >>> y = np.sin(x) + np.random.default_rng(0).normal(0, 0.3, 200)
    >>> riata.LocalRegressionCV([0.05, 0.15, 0.5]).fit(x[:, None], y).span_
    0.15
    """

    def __init__(
        self,
        spans: Any = None,
        *,
        n_neighbors: Any = None,
        bandwidths: Any = None,
        degree: int = 1,
        kernel: str = "tricube",
        robust_iterations: int = 0,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        standardize: bool = False,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        unseen: str = "error",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.spans = spans
        self.n_neighbors = n_neighbors
        self.bandwidths = bandwidths
        self.degree = degree
        self.kernel = kernel
        self.robust_iterations = robust_iterations
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.standardize = standardize
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.unseen = unseen
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _read_sizes(self, n_rows: int) -> tuple[str, NDArray[Any] | None]:
        name = only_one({"spans": self.spans, "n_neighbors": self.n_neighbors, "bandwidths": self.bandwidths})
        if name == "n_neighbors":
            return name, read_counts(self.n_neighbors, n_rows)
        if name == "bandwidths":
            return "bandwidth", np.unique(parameters.numbers(name, self.bandwidths, ends="()"))[::-1]
        return "span", np.unique(parameters.numbers(name, self.spans, 0, 1, ends="(]"))[
            ::-1
        ] if name else None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the neighbourhood, and fit it on all rows.

        Parameters
        ----------
        X, y, sample_weight
            As in `LocalRegression.fit`. Several targets share one neighbourhood.
        groups : array-like of shape (n_samples,), optional
            Rows of one group are held out together.

        Returns
        -------
        self
            The fitted model.
        """
        rule = parameters.choice("rule", self.rule, RULES)
        training = LocalTraining.read(X, y, sample_weight, vars(self))
        n_rows, iterations = len(training.targets), training.robust_iterations
        options = vars(self) | ({"cv": _ROBUST_FOLDS} if iterations and self.cv is None else {})
        folds = read_folds(options, X, training.y, groups, training.kept)
        kind, sizes = self._read_sizes(fewest_training_rows(folds, n_rows))

        def predict(fold: Fold | None, sizes: NDArray[Any], sink: Sink) -> None:
            windows = [Window(kind, size) for size in sizes.tolist()]
            if fold is not None:
                sink(np.arange(len(fold.test)), held_out(fold, windows))
            elif iterations:
                for row in np.arange(n_rows)[:, None]:
                    sink(row, held_out(Fold(n_rows, row), windows))
            else:
                assert shared is not None
                sink(np.arange(n_rows), shared.fits(None, windows, leave_out=True)[..., VALUE])

        def held_out(fold: Fold, windows: list[Window]) -> Floats:
            smoother, rows = training.smoother(np.sort(fold.train)), training.X[fold.test]
            if not iterations:
                return smoother.fits(rows, windows)[..., VALUE]
            fits = [smoother.robust(window, iterations).fits(rows, [window]) for window in windows]
            return np.concatenate(fits, axis=1)[..., VALUE]

        with self._threads():
            whole, extend = training.smoother(), _wider_spans if sizes is None else None
            # Folds may take `predict` to Dask's workers, and do not need this second copy of X.
            shared = whole if folds is None else None
            if sizes is None:
                slides = whole.line is not None and (whole.count is None or folds is not None)
                sizes = _automatic_spans(training, slides, folds is None)
            validation = Validation(
                training.X, training.targets, None, training.weight, self.scoring, predict
            )
            curve = validation.curve(folds, sizes, extend)
            size = curve.values[curve.index(rule)].item()
            attributes = training.attributes(whole, Window(kind, size)) | {f"{kind}_": size}
        self._store(**attributes, cv_=curve, _left_one_out=folds is None)
        return self
