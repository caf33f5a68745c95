"""`PegasosClassifier`, the support vector machine fitted by stochastic steps."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from riata._core.arrays import Floats
from riata._core.stored import public
from riata._core.threads import using_threads
from riata.estimators import parameters
from riata.estimators.classes import stream_classes
from riata.estimators.documentation import documented
from riata.estimators.explained import Explained
from riata.estimators.features import learn_features, learnt_columns, read_features
from riata.estimators.summary import Terms, figure
from riata.estimators.svm.kernels import (
    KernelModel,
    read_kernel_name,
)
from riata.estimators.svm.labelled import (
    machines,
    read_labelled,
    warn_if_unfinished,
)
from riata.estimators.svm.linear import LinearMachine
from riata.estimators.svm.pegasos_fit import fit_kernel, fit_linear, history_attributes
from riata.estimators.svm.streams import Stream, read_batch
from riata.selection.seeds import draw_seeds
from riata.svm.examples import Examples
from riata.svm.pegasos import Settings


@public
@documented
class PegasosClassifier(KernelModel, LinearMachine):
    """The support vector machine, by Pegasos's stochastic subgradient steps. Classes each face the rest.

    It minimises, over w and an intercept b that is never penalised, with y = ±1::

        alpha · ‖w‖²/2 + weighted mean of max(0, 1 − y · (w · x + b))

    Step t has length 1/(alpha·t), and is cut short a little past its row's margin. `fit` returns
    the iterate with its intercept and overall length set to their best values.

    Parameters
    ----------
    alpha : float, default=1e-4
        The penalty: 1/(C · total weight) for the `C` of `LinearSVC` and `SVC`.
    batch_size : int, default=1
        The rows in each step.
    max_iter : int, default=None
        The most epochs. With None, steps that are not on course to reach `tol` in 20 epochs, as on
        badly scaled columns, hand over to the exact solver.
    tol : float or None, default=0.02
        Stop when the objective is provably within this share of its optimum. None runs all `max_iter`
        epochs, or 200.
    average : bool, default=True
        Average the iterates over the last 30% to 50% of the steps.
    project : bool, default=False
        Keep ‖w‖ within 1/√alpha, where the optimum lies.
    shrinking : bool, default=True
        Let rows that are well clear of the margin sit out the epochs between checks.
    kernel : str or callable, default="linear"
        As in `SVC`.
    degree : int, default=3
        As in `SVC`.
    gamma : float or {"scale", "auto"}, default="scale"
        As in `SVC`.
    coef0 : float, default=0.0
        As in `SVC`.
    fit_intercept : bool, default=True
        Whether to fit an intercept. A kernel other than the linear one always has one.
    random_state : int or RandomState, default=None
        Seeds the order of the rows. None is a fixed seed.
    (shared parameters)

    Attributes
    ----------
    classes_, coef_, intercept_, margin_
        As in `LinearSVC`. Only the linear kernel has `coef_`.
    support_, dual_coef_ : ndarray
        For other kernels: the rows ever stepped on, and each machine's coefficients for them.
    objective_ : ndarray of shape (n_iter_,) or (n_classes, n_iter_)
        The objective after each epoch, or on each batch of `partial_fit`. A fit's last value is the
        returned model's. Between checks, rows that sit out count as having no loss.
    dual_gap_ : float
        A bound on the objective's excess over its optimum, as a share of that; NaN if none was sought.
    n_iter_ : int
        The most epochs that any machine ran; 1 if it handed over before its first.
    finished_exactly_ : bool
        Whether any machine handed over to the exact solver.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> model = riata.PegasosClassifier(alpha=0.01).fit(X / 16, y == 3)
    >>> model.dual_gap_ <= 0.02, model.finished_exactly_, round(model.score(X / 16, y == 3), 1)
    (True, False, 1.0)
    """

    dual_coef_: Floats
    objective_: Floats
    finished_exactly_: bool
    n_iter_: int
    dual_gap_: float
    _stream: dict[str, Any] | None = None

    def __init__(
        self,
        alpha: float = 1e-4,
        *,
        batch_size: int = 1,
        max_iter: int | None = None,
        tol: float | None = 0.02,
        average: bool = True,
        project: bool = False,
        shrinking: bool = True,
        kernel: str | Callable[[Any, Any], Any] = "linear",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        fit_intercept: bool = True,
        class_weight: Any = None,
        unseen: str = "error",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.tol = tol
        self.average = average
        self.project = project
        self.shrinking = shrinking
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.unseen = unseen
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _read_settings(self) -> Settings:
        flags = (
            parameters.flag(name, getattr(self, name))
            for name in ("average", "project", "shrinking", "fit_intercept")
        )
        return Settings(
            parameters.number("alpha", self.alpha, ends="()"),
            parameters.count("batch_size", self.batch_size),
            None if self.max_iter is None else parameters.count("max_iter", self.max_iter),
            None if self.tol is None else parameters.number("tol", self.tol),
            *flags,
        )

    def _seeds(self, n_classes: int) -> Sequence[int]:
        count = len(machines(n_classes))
        return range(count) if self.random_state is None else draw_seeds(self.random_state, count)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X, y, sample_weight
            As in `SVC.fit`.

        Returns
        -------
        self
            The fitted model.
        """
        settings, linear = self._read_settings(), read_kernel_name(self.kernel) == "linear"
        if not (linear or settings.fit_intercept):
            raise ValueError(f"fit_intercept=False needs kernel='linear'; got kernel={self.kernel!r}")
        data = read_labelled(X, y, sample_weight, vars(self))
        with using_threads(parameters.jobs(self.n_jobs)):
            task = data, settings, self._seeds(len(data.classes))
            fitted = fit_linear(*task) if linear else fit_kernel(*task, vars(self))
        if settings.tol is not None:
            warn_if_unfinished(fitted["dual_gap_"], settings.tol, "Raise max_iter, or leave it at None.")
        self._store(**data.learnt, **fitted)
        return self

    @available_if(lambda self: self.kernel == "linear")
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Take one epoch over a batch of a stream, going on from the last batch or fit. Linear only.

        Parameters
        ----------
        X, y, sample_weight
            The batch. It need not hold every class; a table's categories are those of the first.
        classes : array-like of shape (n_classes,), optional
            Every label of the stream. The first call needs it.

        Returns
        -------
        self
            The updated model.
        """
        settings = self._read_settings()
        if isinstance(self.class_weight, str):
            raise ValueError("class_weight must be a dict in partial_fit, which never sees all the rows")
        known = stream_classes(classes, None if self._stream is None else self.classes_)
        if self._stream is None:
            features, learnt = learn_features(X, vars(self), sample_weight=sample_weight)
            stream = Stream.empty(features.matrix.shape[1], len(known))
        else:
            features, stream = read_features(self, X), Stream.restored(self._stream)
            learnt = learnt_columns(self)
        rows = read_batch(features, y, sample_weight, known, self.class_weight)
        with using_threads(parameters.jobs(self.n_jobs)):
            examples = Examples(rows.X, rows.weight, settings.fit_intercept, features.names)
            stream.learn(rows, examples, len(known), settings, self._seeds(len(known)))
        self._store(
            **learnt,
            **stream.attributes(settings.average),
            **history_attributes(stream.history, False),
            classes_=known,
            _deviation=np.sqrt(stream.variance),
            _stream=stream.plain(),
        )
        return self

    def _scores(self, X: Any) -> Floats:
        if not hasattr(self, "support_"):
            return self._link(X)
        features, count = read_features(self, X), len(machines(len(self.classes_)))
        self._require_shapes(count, count)
        if self._monomials is not None:
            return self._monomial_scores(features)
        if (values := self._few_values(features)) is not None:
            return np.asarray(values @ self.dual_coef_.T + self.intercept_)
        kernel, centres, points = self._against_support(features)
        with using_threads(parameters.jobs(self.n_jobs)):
            return np.asarray(kernel.expand(centres, self.dual_coef_, points).T + self.intercept_)

    def _loss_name(self) -> str:
        return "hinge loss"

    def _accuracy(self) -> str | None:
        return None if np.isnan(self.dual_gap_) else super()._accuracy()

    def _summary_facts(self) -> dict[str, str]:
        linear = hasattr(self, "coef_")
        facts = super()._summary_facts() if linear else Explained._summary_facts(self) | self._kernel_facts()
        epochs = f"{self.n_iter_:,}" + (", then the exact solver" if self.finished_exactly_ else "")
        epochs = "none, then the exact solver" if self.finished_exactly_ and self.n_iter_ == 1 else epochs
        return facts | {"epochs": epochs, "objective": figure(self.objective_[..., -1])}

    def _summary_terms(self) -> Terms | None:  # type: ignore[override]
        return super()._summary_terms() if hasattr(self, "coef_") else None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
