"""`summary()`, and the hooks by which each kind of model fills it in."""

from inspect import signature
from math import inf
from typing import Any

import numpy as np

from riata.estimators import parameters
from riata.estimators.features import FittedColumns
from riata.estimators.summary import INTERCEPT, Summary, Terms, figure, printable
from riata.estimators.tables.layout import Layout
from riata.linear.families import FAMILIES

_RULES = {"min": "chosen by least CV error", "1se": "the simplest within one standard error of the least"}
_SCALES = {True: "on z-scored columns", False: "in the data's units (standardize=False)"}
_MOST_NAMES = 6
_PLAIN = {type(None), bool, int, float, str}


def _some(names: list[Any]) -> str:
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(map(printable, names[:_MOST_NAMES])) + more


def remembered(parameter: Any) -> Any:
    """As much of a parameter as a summary needs, in built-in values that share nothing with it."""
    if type(parameter) in _PLAIN:
        return parameter
    if isinstance(parameter, np.generic | np.ndarray) and parameter.size == 1:
        return parameter.item() if parameter.dtype != object else "given"
    if isinstance(parameter, list | tuple) and len(parameter) == 1:
        return remembered(parameter[0])
    if callable(parameter):
        return getattr(parameter, "__name__", None) or repr(parameter)
    return "given"


class Explained(FittedColumns):
    """Hooks read fitted attributes and `_fitted_with`, never parameters, which may have been set since."""

    _fitted_with: dict[str, Any]
    #: What the knob may be called. The first that the fit was given, or chose as ``name_``, is it.
    _knobs: tuple[str, ...] = ("alpha", "C", "fraction")
    #: Other settings to show, where the model has them.
    _settings: tuple[str, ...] = ("l1_ratio", "l2", "relax")

    def summary(self, max_rows: int = 30) -> Summary:
        """Describe the fit: its settings, how they were chosen, its accuracy and its coefficients.

        Parameters
        ----------
        max_rows : int, default=30
            The most coefficients to print. Past it, zeros are left out, and then the smallest.

        Returns
        -------
        Summary
            It prints as text, shows as a table in a notebook, and has ``to_frame()``.
        """
        self._require_fitted()
        library = "pandas" if self._layout is None else self._layout["library"]
        max_rows = parameters.count("max_rows", max_rows)
        return Summary(type(self).__name__, self._summary_facts(), self._summary_terms(), library, max_rows)

    def _loss_name(self) -> str:
        """The loss that `cv_` holds when there is no `scoring`."""
        return "loss"

    def _accuracy(self) -> str | None:
        """How near the fit is to its optimum, to follow the words "solved to"."""
        if not hasattr(self, "dual_gap_"):
            return None
        gap, tol = np.max(self.dual_gap_), self._fitted_with.get("tol")
        against = "" if tol is None else f", {'within' if gap <= tol else 'above'} tol={tol:g}"
        return f"a relative duality gap of {gap:.2g}{against}"

    def _summary_terms(self) -> Terms | None:
        return None

    def _summary_facts(self) -> dict[str, str]:
        """The lines above the table. A model extends this to add its own; users' text must be `printable`."""
        given, facts = self._fitted_with, dict[str, str]()
        if hasattr(self, "cv_"):
            facts |= self._cv_facts(self.cv_)
        elif knob := next((name for name in self._knobs if given.get(name) is not None), None):
            facts[knob] = "as given" if isinstance(given[knob], str) else f"{figure(given[knob])}, as given"
        taken = signature(type(self)).parameters
        for name in (name for name in self._settings if name in taken or f"{name}s" in taken):
            value = getattr(self, f"{name}_", given.get(name))
            chosen = given.get(name, given.get(f"{name}s")) == "given"
            if not isinstance(value, str | None) and (chosen or name != "relax" or value):
                facts[name] = figure(value) + (f", {_RULES['min']}" if chosen else "")
        if accuracy := self._accuracy():
            facts["solved to"] = accuracy
        return facts

    def _cv_facts(self, curve: Any) -> dict[str, str]:
        rule, scoring = self._fitted_with.get("rule", "min"), self._fitted_with.get("scoring")
        index, (n_folds, n_values) = curve.index(rule), curve.fold_losses.shape
        knob = next((name for name in self._knobs if hasattr(self, f"{name}_")), "knob")
        label, mean, loss = "CV error", curve.mean[index], self._loss_name()
        if scoring is not None:
            loss = printable(scoring.removeprefix("neg_"))
            if not scoring.startswith("neg_"):
                label, mean = "CV score", -mean
        return {
            knob: f"{figure(curve.values[index])}, {_RULES[rule]}",
            "tried": f"{n_values:,} from {figure(curve.values[0])} to {figure(curve.values[-1])}, "
            f"in {n_folds:,} folds",
            label: f"{figure(mean)} ± {figure(curve.se[index])} ({loss})",
        }


class ExplainedLinear(Explained):
    coef_: Any
    intercept_: Any
    alphas_: Any
    n_iter_: Any
    _deviation: Any

    def _loss_name(self) -> str:
        return FAMILIES[getattr(self, "_family", "gaussian")].loss_name

    def _summary_columns(self) -> dict[str, tuple[Any, Any]]:
        """Each column of the table, as a pair shaped like (`intercept_`, `coef_`). A model may add more."""
        return {
            "coefficient": (self.intercept_, self.coef_),
            "standardized": (np.nan, self.coef_ * self._deviation),
        }

    def _summary_facts(self) -> dict[str, str]:
        facts, given, coef = super()._summary_facts(), self._fitted_with, np.atleast_2d(self.coef_)
        # scikit-learn's `penalty` overrides `C` and `l1_ratio`.
        named = given.get("penalty", "")
        if named in ("l1", "l2"):
            facts["l1_ratio"] = f'{int(named == "l1")}, by penalty="{named}"'
        if named is None or given.get("C") == inf or (given.get("alpha") == 0 and not given.get("l2")):
            facts = {
                label: text for label, text in facts.items() if label not in self._knobs + self._settings
            }
            facts["penalty"] = "none"
        elif "standardize" in given:
            facts["penalty"] = _SCALES[bool(given["standardize"])]
            if given.get("penalty_factor") is not None:
                facts["penalty"] += ", times penalty_factor"
        if hasattr(self, "active_") and not hasattr(self, "cv_"):
            ends = [alphas[-1] for alphas in (self.alphas_ if len(coef) > 1 else [self.alphas_])]
            facts["steps"] = f"{figure(self.n_iter_)}, down to alpha {figure(ends)}"
        if getattr(self, "_separated", False):
            facts["solved to"] = "no optimum: unpenalised columns separate the rows, so sizes are arbitrary"
        facts["non-zero"] = f"{np.count_nonzero(coef):,} of {coef.size:,} coefficients"
        layout = Layout(**self._layout) if self._layout else Layout([], [])
        if names := layout.reference_names():
            facts["reference"] = _some(names)
        if labels := layout.identifiers():
            facts["note"] = f"each row has a level of its own in {_some(labels)}; drop columns that name rows"
        return facts

    def _summary_terms(self) -> Terms:
        shape, n_fixed = np.atleast_2d(self.coef_).shape, int(self._fitted_with.get("fit_intercept", True))
        columns = {
            name: np.c_[np.broadcast_to(intercept, shape[0]), np.broadcast_to(coef, shape)][:, 1 - n_fixed :]
            for name, (intercept, coef) in self._summary_columns().items()
        }
        names = [INTERCEPT] * n_fixed + self.coef_names_.tolist()
        if hasattr(self, "classes_"):
            # One row of coefficients is for the second of two classes.
            return Terms(
                names, columns, "standardized", n_fixed, self.classes_[-shape[0] :].tolist(), "class"
            )
        return Terms(names, columns, "standardized", n_fixed, range(shape[0]) if shape[0] > 1 else ())
