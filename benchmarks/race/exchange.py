"""Tasks and answers as files that any Python environment and R can read.

A record is a directory. `record.json` holds its scalars and its arrays' shapes, and each array is a file
of float64 in C order. A sparse X travels as the three arrays of its CSR form.
"""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy import sparse


def write(directory: Path, record: SimpleNamespace) -> None:
    """Store the fields of `record` in `directory`."""
    fields = dict(vars(record))
    if sparse.issparse(fields.get("X")):
        X = fields.pop("X")
        fields.update(data=X.data, indices=X.indices, indptr=X.indptr, shape=np.array(X.shape))
    arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    directory.mkdir(exist_ok=True)
    for name, array in arrays.items():
        np.ascontiguousarray(array, dtype=float).tofile(directory / name)
    index = {
        "scalars": {name: value for name, value in fields.items() if name not in arrays},
        "shapes": {name: array.shape for name, array in arrays.items()},
    }
    (directory / "record.json").write_text(json.dumps(index))


def read(directory: Path) -> SimpleNamespace:
    """The record stored in `directory`."""
    index = json.loads((directory / "record.json").read_text())
    fields = {name: np.fromfile(directory / name).reshape(shape) for name, shape in index["shapes"].items()}
    if "indptr" in fields:
        indices, indptr, shape = (fields.pop(name).astype(int) for name in ("indices", "indptr", "shape"))
        fields["X"] = sparse.csr_matrix((fields.pop("data"), indices, indptr), shape=tuple(shape))
    return SimpleNamespace(**fields, **index["scalars"])
