"""What bagging and forests share: members fitted on random draws, whose answers are averaged."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.cluster import Spread
from riata._core.threads import checkpoint, thread_map, using_threads
from riata.ensembles.drawing import Drawing, is_whole, read_drawing
from riata.ensembles.members import (
    AnyLearner,
    TreeLearner,
    add_answers,
    columns_of,
    is_tree,
    packed_trees,
    require_room,
)
from riata.ensembles.out_of_bag import OutOfBag
from riata.estimators import parameters
from riata.estimators.summary import figure
from riata.estimators.trees.base import with_class_weights
from riata.estimators.trees.outputs import RowModel
from riata.estimators.trees.sample import Sample, read_sample
from riata.selection.seeds import draw_seeds
from riata.trees.answers import add_values, spans_for

# A value in a tree's fit costs about as much as reading this many numbers.
_WORK = 30


class Bagged(RowModel):
    estimators_: list[Any]
    n_outputs_: int
    _width: int
    #: Whether a member that draws columns is a model of those alone, or of all of X's.
    _members_see_subsets: bool
    # For each member: its seed, and the columns that it drew or None for all.
    _seeds: list[int]
    _features: list[NDArray[Any] | None]
    # How each run of members drew its rows: (number of members, the fields of a `Drawing`, the kept rows).
    _drawings: list[tuple[int, dict[str, Any], Indices | None]]

    def _template(self) -> Any:
        raise NotImplementedError

    def _feature_draw(self, n_features: int) -> tuple[int, bool]:
        """How many columns each member draws, and whether with replacement."""
        raise NotImplementedError

    def _check(self, drawing: Drawing) -> None:
        options = vars(self)
        for name in ("oob_score", "oob_importance"):
            wanted = (name == "oob_score" and callable(options[name])) or parameters.flag(name, options[name])
            if wanted and not drawing.bootstrap and drawing.n_draws == drawing.n_rows:
                raise ValueError(f"{name} needs rows that members leave out; set bootstrap=True")

    def _earlier_members(self, sample: Sample, count: int, drawing: Drawing) -> int:
        """How many members a warm start keeps."""
        options = vars(self)
        if not (parameters.flag("warm_start", options["warm_start"]) and hasattr(self, "estimators_")):
            return 0
        if count < len(self.estimators_):
            raise ValueError(
                f"n_estimators={count} is under the {len(self.estimators_)} that warm_start keeps"
            )

        def shape(fit: Any) -> Any:
            layout = fit["_layout"] or {}
            columns = fit["n_features_in_"], layout.get("names"), layout.get("levels")
            return columns, fit["n_outputs_"], [np.ravel(one).tolist() for one in fit.get("classes_", ())]

        if shape(sample.learnt) != shape(options):
            raise ValueError(
                "warm_start needs the last fit's columns, categories and classes; set it to False"
            )
        same_rows = all(
            fields["n_rows"] == drawing.n_rows and np.array_equal(kept, sample.kept)  # type: ignore[arg-type]
            for _, fields, kept in self._drawings
        )
        if (options["oob_score"] or options["oob_importance"]) and not same_rows:
            raise ValueError("warm_start with oob_score or oob_importance needs the last fit's rows")
        return len(self.estimators_)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the members, on threads.

        Parameters
        ----------
        X, y
            As in `DecisionTreeClassifier.fit`. Members that are not riata's trees get a table's categories
            as indicators.
        sample_weight : array-like of shape (n_samples,), optional
            A bootstrap draws rows in proportion to these, so never one of weight zero. Without a bootstrap,
            the members get them.

        Returns
        -------
        self
            The fitted model.
        """
        options, template = vars(self), self._template()
        count = parameters.count("n_estimators", options["n_estimators"])
        require_room(count)
        vote = parameters.choice("voting", options.get("voting", "soft"), ("soft", "hard")) == "hard"
        sample = read_sample(
            X,
            y,
            sample_weight,
            options,
            classifies=is_classifier(self),
            several=self._takes_several,
            coded=is_tree(template),
        )
        # A forest weighs its classes once, over all rows. With "balanced_subsample", each tree does.
        class_weight = None if vars(template).get("class_weight") else options.get("class_weight")
        weight = with_class_weights(class_weight, sample, sample.weight)
        drawing = read_drawing(options["max_samples"], options["bootstrap"], sample.weight, weight)
        self._check(drawing)
        n_kept = self._earlier_members(sample, count, drawing)
        seeds = draw_seeds(options["random_state"], count)[n_kept:]
        with using_threads(parameters.jobs(self.n_jobs)):
            members, features = self._fit_members(template, sample, drawing, seeds)
            fitted: dict[str, Any] = {"estimators_": members, "_features": features, "_seeds": seeds}
            fitted["_drawings"] = [(len(seeds), vars(drawing), sample.kept)]
            if n_kept:
                fitted = {name: options[name] + more for name, more in fitted.items()}
            judge = self._judge(sample, fitted, vote)
            if options["oob_score"]:
                fitted |= judge.attributes(options["oob_score"])
            if options["oob_importance"]:
                fitted["oob_importances_"] = judge.importances()
        self._store(**sample.learnt, **fitted, estimator_=clone(template), _width=sample.width)
        if options["verbose"]:
            print(f"{type(self).__name__}: fitted {len(seeds):,} members on {len(sample.y):,} rows")
        return self

    def _fit_members(
        self, template: Any, sample: Sample, drawing: Drawing, seeds: list[int]
    ) -> tuple[list[Any], list[Any]]:
        p = sample.X.shape[1]
        n_drawn, replace = self._feature_draw(p)
        learner: Any
        if is_tree(template):
            learner = TreeLearner(
                template, sample, n_drawn, shuffled=True, renumber=self._members_see_subsets
            )
        else:
            learner = AnyLearner(template, sample)
        if not (learner.takes_weights or drawing.bootstrap or is_whole(sample.weight)):
            raise ValueError(
                f"estimator={template!r} takes no sample_weight; set bootstrap=True to draw by it"
            )

        def fit(seed: int) -> tuple[Any, Any]:
            features = None
            if replace or n_drawn < p:
                features = np.sort(np.random.default_rng([seed, 1]).choice(p, n_drawn, replace))
            member = learner.fit(drawing.weights(seed), seed, features)
            if seed == seeds[0]:
                require_room(len(seeds), member)
            return member, features

        cost = _WORK * len(sample.y) * len(seeds) * p**0.5 if is_tree(template) else np.inf
        results = Spread(fit, seeds, cost)()
        return [member for member, _ in results], [features for _, features in results]

    def _judge(self, sample: Sample, fitted: dict[str, Any], vote: bool) -> OutOfBag:
        members, seeds, features = fitted["estimators_"], fitted["_seeds"], fitted["_features"]
        drawings = [fields for count, fields, _ in fitted["_drawings"] for _ in range(count)]
        seen = features if self._members_see_subsets else [None] * len(members)

        def answers(number: int, X: Matrix) -> Floats:
            out = np.zeros((X.shape[0], sample.width))
            return add_answers(out, members[number], columns_of(X, seen[number]), sample.classes, vote=vote)

        def used(number: int) -> Indices:
            columns: Any = np.arange(sample.X.shape[1]) if seen[number] is None else seen[number]
            if is_tree(members[number]):
                tree = members[number].tree_
                columns = columns[tree.feature[tree.is_split]]
            return np.unique(columns)

        def left_out(number: int) -> Indices:
            return np.flatnonzero(Drawing(**drawings[number]).counts(seeds[number]) == 0)

        return OutOfBag(sample, seeds, left_out, answers, used)

    def _member_columns(self) -> list[Any]:
        return self._features if self._members_see_subsets else [None] * len(self.estimators_)

    def _outputs(self, X: Matrix) -> Floats:
        classes, vote = getattr(self, "classes_", None), self._fitted_with.get("voting") == "hard"
        members, columns = self.estimators_, self._member_columns()
        out = np.zeros((X.shape[0], self._width))

        def add_each(span: tuple[int, int]) -> None:
            rows = X if span == (0, len(out)) else X[span[0] : span[1]]
            for member, features in zip(members, columns, strict=True):
                add_answers(out[span[0] : span[1]], member, columns_of(rows, features), classes, vote=vote)
                checkpoint()

        with self._threads(X, len(members)):
            if all(drawn is None for drawn in columns) and (trees := packed_trees(members)):
                add_values(out, trees, X, vote=vote)
            else:
                thread_map(add_each, spans_for(len(out), len(members)))
        out /= len(members)
        return out

    @property
    def estimators_samples_(self) -> list[Indices]:
        """The rows that each member drew, with repeats."""
        self._require_fitted()
        runs = [(Drawing(**fields), kept) for count, fields, kept in self._drawings for _ in range(count)]
        return [
            np.repeat(np.arange(drawing.n_rows) if kept is None else kept, drawing.counts(seed))
            for (drawing, kept), seed in zip(runs, self._seeds, strict=True)
        ]

    @property
    def estimators_features_(self) -> list[Indices]:
        """The columns that each member drew."""
        self._require_fitted()
        return [np.arange(len(self.coef_names_)) if drawn is None else drawn for drawn in self._features]

    def _summary_columns(self) -> dict[str, Floats]:
        shuffled = getattr(self, "oob_importances_", None)
        return super()._summary_columns() | ({} if shuffled is None else {"rise in OOB error": shuffled})

    def _summary_facts(self) -> dict[str, str]:
        members = self.estimators_
        facts = {"members": f"{len(members):,} of {type(members[0]).__name__}"}
        if is_tree(members[0]):
            facts["members"] += (
                f", with a mean of {figure(np.mean([m.tree_.n_leaves for m in members]))} leaves"
            )
        if hasattr(self, "oob_errors_"):
            facts["OOB error"] = f"{figure(self.oob_errors_[-1])} ({self._loss_name()})"
        return facts
