"""`python -m tests.stored.write`: add the files that the present format's folder lacks.

A file is never replaced, since it stands for those that users hold. A change that old files cannot survive
needs a higher `FORMAT_VERSION`, which gets a folder of its own, and code that still reads the old folders.
"""

import json
import pickle

import pandas as pd
from scipy import sparse

from riata._core.stored import FORMAT_VERSION
from tests.stored.cases import cases
from tests.stored.files import classes_without_a_file, folder_of, record_of
from tests.stored.journals import write_journals

# Fixed, so that the files do not depend on the Python that wrote them.
PROTOCOL = 4
N_ROWS = 6


def questions(X):
    """A few rows as plain data: near the training rows, but not on them."""
    if isinstance(X, pd.DataFrame):
        return X[:N_ROWS].to_dict("list")
    return ((X.toarray() if sparse.issparse(X) else X)[:N_ROWS] + 0.0371).tolist()


def write(folder):
    """Return the names that were added."""
    folder.mkdir(exist_ok=True)
    new = {name: case for name, case in cases().items() if not (folder / f"{name}.pickle").exists()}
    for name, case in new.items():
        model = case.fitted()
        stored = pickle.dumps(model, PROTOCOL)
        record = json.dumps(record_of(model, questions(case.X)))
        (folder / f"{name}.json").write_text(record + "\n", encoding="utf-8")
        (folder / f"{name}.pickle").write_bytes(stored)
    if missing := classes_without_a_file(folder):
        raise LookupError(f"no stored file holds {', '.join(missing)}; add a case to tests/stored/cases.py")
    return sorted(new) + write_journals(folder)


if __name__ == "__main__":
    print("Added:", ", ".join(write(folder_of(FORMAT_VERSION))) or "nothing")
