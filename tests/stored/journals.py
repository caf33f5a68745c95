"""Stored journals: searches that were stopped half-way, which every later release must resume.

The calls here stand for users' scripts, so they must not change. `NAME.json` lists the finished trials.
"""

import json
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline
from sklearn.svm import SVR

import riata
from riata import Space
from riata.search.ledger import Ledger

# Whole numbers, which no library's release or random stream can change.
ROWS = np.arange(120)
TABLE = pd.DataFrame({"size": ROWS * 37 % 23, "age": ROWS * 11 % 7})
TARGET = 2 * TABLE["size"] - TABLE["age"] + ROWS % 5

#: By name: the trials that the stored journal has finished, and those of the whole search.
COUNTS = {"function": (12, 20), "halving": (8, 9)}


def function_trials(path):
    kinds = {"flat": {}, "bent": {"power": range(1, 4), "shift": stats.norm(0, 2)}}
    space = Space({"x": Space.real(0.1, 9, log=True), "kind": kinds}, [{"power": 3, "x": Space.real(5, 9)}])

    def loss(params):
        if params.get("power") == 2:
            raise ValueError("no squares")
        return abs(params["x"] - 2) + abs(params.get("shift", 1))

    result = riata.minimize(loss, space, method="tpe", n_trials=20, journal=path, random_state=0)
    return [[trial.params, trial.error or trial.value] for trial in result.trials]


def halving_trials(path):
    ridge = riata.Ridge(fit_intercept=False)
    models = {
        ridge: {"model__alpha": Space.grid(0.01, 99, 3, log=True)},
        SVR(C=9): {"model__gamma": [0.1, 1, 9]},
    }
    search = riata.SearchCV(
        Pipeline([("model", ridge)]),
        {"model": models},
        halving=2,
        cv=KFold(3),
        scoring=make_scorer(mean_absolute_error, greater_is_better=False),
        journal=path,
    )
    table = search.fit(TABLE, TARGET, sample_weight=1 + ROWS % 2).cv_results_
    columns = (table[name].tolist() for name in ("n_resources", "mean_test_score", "mean_fit_time"))
    return [
        [params | {"model": type(params["model"]).__name__}, *facts]
        for params, *facts in zip(table["params"], *columns, strict=True)
    ]


SEARCHES = {"function": function_trials, "halving": halving_trials}


def write_journals(folder):
    """Return the names that were added."""
    (folder := folder / "journals").mkdir(exist_ok=True)
    new = [name for name in SEARCHES if not (folder / f"{name}.sqlite").exists()]
    for name in new:
        n_finished, finish = COUNTS[name][0], Ledger.finish

        def until_stopped(ledger, *outcomes, most=n_finished, finish=finish):
            for outcome in outcomes:
                if ledger.n_finished == most:
                    raise KeyboardInterrupt
                finish(ledger, outcome)

        with TemporaryDirectory() as scratch:
            stopped, resumed = Path(scratch, "stopped"), Path(scratch, "resumed")
            with patch.object(Ledger, "finish", until_stopped), suppress(KeyboardInterrupt):
                SEARCHES[name](stopped)
            trials = SEARCHES[name](shutil.copyfile(stopped, resumed))[:n_finished]
            (folder / f"{name}.json").write_text(json.dumps(trials) + "\n", encoding="utf-8")
            shutil.copyfile(stopped, folder / f"{name}.sqlite")
    return [f"journals/{name}" for name in new]


def check_journal(folder, name, scratch):
    """Resume a copy: the stored trials are kept, and only the others run."""
    stored = json.loads((folder / "journals" / f"{name}.json").read_text(encoding="utf-8"))
    copy = shutil.copyfile(folder / "journals" / f"{name}.sqlite", scratch / f"{name}.sqlite")
    with patch.object(Ledger, "finish", autospec=True, side_effect=Ledger.finish) as finish:
        trials = SEARCHES[name](copy)
    assert (len(stored), len(trials)) == COUNTS[name]
    run = sorted(number for call in finish.call_args_list for number, *_ in call.args[1:])
    assert run == list(range(*COUNTS[name]))
    for (params, *facts), (stored_params, *stored_facts) in zip(trials, stored, strict=False):
        assert params == pytest.approx(stored_params)
        assert facts == stored_facts
