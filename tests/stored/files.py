"""Stored files and their records.

`NAME.pickle` is a fitted object. `NAME.json` holds some rows and its answers to them as plain data, so that
checking a file needs neither the code nor the data that made it.
"""

import json
import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone

import riata
from tests.stored.cases import NEVER_STORED, exported_classes

METHODS = ("predict", "predict_proba", "decision_function", "score_samples", "kneighbors")


def folder_of(version):
    return Path(__file__).parent / f"format_{version}"


def answer(model, method, rows):
    """`rows` is a list of rows, or a dictionary of a table's columns."""
    X = pd.DataFrame(rows) if isinstance(rows, dict) else np.array(rows)
    return np.asarray(getattr(model, method)(X))


def contents(thing):
    """What a space or a search's result holds, as plain data; None for a model."""
    if isinstance(thing, riata.Space):
        return {"size": thing.size, "points": list(thing)}
    if isinstance(thing, riata.SearchResult):
        trials = [
            [trial.number, trial.params, trial.error or trial.value, trial.rung] for trial in thing.trials
        ]
        return {"method": thing.method, "best": thing.best_params, "trials": trials}
    return None


def record_of(model, rows):
    if held := contents(model):
        return {"contents": held}
    answers = {name: answer(model, name, rows).tolist() for name in METHODS if hasattr(model, name)}
    return {"rows": rows, "answers": answers}


class PlainUnpickler(pickle.Unpickler):
    """Refuses private names, which a later release may move, and notes the public ones."""

    def __init__(self, file):
        super().__init__(file)
        self.public_names = set()

    def find_class(self, module, name):
        if module == "riata":
            self.public_names.add(name)
        else:
            assert module.partition(".")[0] in ("builtins", "numpy"), f"{module}.{name} is stored"
        return super().find_class(module, name)


def classes_without_a_file(folder):
    """A part, such as a `Tree`, counts as stored by the file of a model that holds it."""
    missing = set(exported_classes()) - set(NEVER_STORED)
    for path in folder.glob("*.pickle"):
        with path.open("rb") as file:
            reader = PlainUnpickler(file)
            reader.load()
        missing -= reader.public_names
    return sorted(missing)


def check_answers(model, record):
    if "contents" in record:
        assert contents(model) == record["contents"]
        return
    assert record["answers"]
    for method, stored in record["answers"].items():
        given = answer(model, method, record["rows"])
        if given.dtype.kind == "f":
            # CPU levels and BLAS builds round sums differently, and a network's are in float32.
            rtol, atol = (1e-5, 1e-6) if hasattr(model, "coefs_") else (1e-9, 1e-12)
            assert_allclose(given, stored, rtol=rtol, atol=atol, err_msg=method)
        else:
            assert_array_equal(given, stored, err_msg=method)
    if isinstance(model, BaseEstimator):
        # These read the parameters and fitted attributes that predictions do not.
        assert clone(model).get_params().keys() == model.get_params().keys()
        assert not hasattr(model, "summary") or type(model).__name__ in str(model.summary())


def opened_every_way(path, scratch):
    model = pickle.loads(path.read_bytes())
    yield "pickle", model
    yield "pickle again", pickle.loads(pickle.dumps(model, pickle.HIGHEST_PROTOCOL))
    [copy] = joblib.dump(model, scratch / f"{path.stem}.joblib")
    yield "joblib", joblib.load(copy)
    yield "joblib, memory-mapped", joblib.load(copy, mmap_mode="r")


def check_folder(folder, scratch):
    """Check every record's file, and return how many there are."""
    records = sorted(Path(folder).glob("*.json"))
    for path in records:
        record = json.loads(path.read_text(encoding="utf-8"))
        way = "opening"
        try:
            for way, model in opened_every_way(path.with_suffix(".pickle"), Path(scratch)):  # noqa: B007
                check_answers(model, record)
        except Exception as error:
            error.add_note(f"in {path.stem}, at {way}")
            raise
    return len(records)
