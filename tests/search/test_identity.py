"""What a journal takes for the same search must outlast this release, and those of other libraries."""

import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.metrics import f1_score, make_scorer, recall_score
from sklearn.model_selection import KFold

import riata
from riata.search.data import fingerprint
from riata.search.identity import describe, digest


def test_a_new_parameter_counts_only_away_from_its_default():
    def release(constructor):
        return type("Model", (BaseEstimator,), {"__init__": constructor})

    def old(self, depth=3):
        self.depth = depth

    def new(self, depth=3, widths=(5, 5), missing=np.nan):
        self.depth, self.widths, self.missing = depth, widths, missing

    assert digest(release(old)(4)) == digest(release(new)(4)) != digest(release(new)(4, (5,)))
    assert digest(release(old)()) == digest(release(new)()) != digest(release(old)(4))


def test_a_scorer_is_known_by_what_it_holds_and_not_by_private_names():
    scorer, renamed = make_scorer(f1_score, average="macro"), type("_Later", (), {})()
    vars(renamed).update({f"new{name}": item for name, item in vars(scorer).items()}, _more=None, _extra={})
    assert digest(renamed) == digest(scorer)
    others = [
        make_scorer(f1_score, average="micro"),
        make_scorer(recall_score, average="macro"),
        make_scorer(f1_score, average="macro", greater_is_better=False),
    ]
    assert len({digest(item) for item in (scorer, *others)}) == 4


@pytest.mark.parametrize(
    ("value", "described"),
    [
        (np.float32(0.5), 0.5),
        (np.dtype("f4"), "float32"),
        (np.exp, "exp"),
        (pd.Series([1, 2]), [1, 2]),
        (sparse.coo_array([[0, 7]]), [[1, 2], [0, 1], [1], [7]]),
        (Path("cache"), "cache"),
        (datetime.date(2020, 1, 2), "2020-01-02"),
        (KFold(3), {"sklearn.KFold": {"items": [["n_splits", 3]]}}),
        (riata.Ridge(2.0, n_jobs=3), {"riata.Ridge": {"items": [["alpha", 2.0]]}}),
    ],
)
def test_a_description_holds_no_repr_and_no_default(value, described):
    assert describe(value) == described


def test_the_last_bit_of_a_setting_does_not_count():
    assert digest([0.1]) == digest([np.nextafter(0.1, 1)]) != digest([0.1 + 1e-10])


def test_tables_that_differ_in_their_dates_are_other_data():
    tables = [pd.DataFrame({"day": pd.date_range(start, periods=3)}) for start in ("2020", "2021")]
    assert fingerprint(tables[0]) != fingerprint(tables[1])
