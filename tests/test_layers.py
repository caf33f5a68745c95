"""Imports point down only, and scikit-learn serves as plumbing alone."""

import ast
import re

import pytest

from tests.support.processes import ROOT, run_code

SOURCE = ROOT / "src" / "riata"
SOLVERS = ["linear", "svm", "neighbors", "trees", "neural", "samplers"]
LAYERS = [
    ["_core"],
    SOLVERS,
    ["selection"],
    ["estimators"],
    ["cython_api"],
    ["kernels", "search", "ensembles"],
    ["plot"],
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}
PLUMBING = {"base", "datasets", "exceptions", "metrics", "model_selection", "utils"}
FILES = sorted(path for path in SOURCE.rglob("*") if path.suffix in (".py", ".pyi", ".pyx", ".pxd"))
IMPORT = re.compile(r"^[ \t]*((?:from [\w.]+ )?c?import (?:\([^)]*\)|.*))", re.MULTILINE)


def imported_names(text):
    """The dotted names that Python or Cython source imports or cimports, at any depth."""
    for statement in IMPORT.findall(text):
        [node] = ast.parse(re.sub(r"\bcimport\b", "import", statement)).body
        prefix = f"{'.' * node.level}{node.module}." if isinstance(node, ast.ImportFrom) else ""
        yield from (prefix + alias.name for alias in node.names)


IMPORTS = [
    (path.relative_to(SOURCE), name.split("."))
    for path in FILES
    for name in imported_names(path.read_text(encoding="utf-8"))
]


def test_the_reader_finds_every_form_of_import():
    text = "import a.b as c, d\ndef f():\n    from e.f cimport (\n        g,\n        h)\ncimport i  # j\n"
    assert list(imported_names(text)) == ["a.b", "d", "e.f.g", "e.f.h", "i"]
    assert any(path.suffix == ".pyx" and name[0] == "riata" for path, name in IMPORTS)


def test_imports_point_down():
    for path, name in IMPORTS:
        assert name[0], f"{path} has a relative import"
        home = path.parts[0].partition(".")[0]
        if name[0] == "riata" and home not in ("__init__", "__main__"):
            # The public names stand for the estimators.
            target = name[1] if len(name) > 1 and name[1] in HEIGHT else "estimators"
            is_own = name[1:2] == [home]
            assert is_own or HEIGHT[target] < HEIGHT[home], f"{path} imports {'.'.join(name)}"


def test_no_scikit_learn_learner_is_imported():
    used = {name[1] if name[1:] else "sklearn" for _, name in IMPORTS if name[0] == "sklearn"}
    assert used <= PLUMBING


def test_no_private_name_of_a_dependency_is_imported():
    for path, name in IMPORTS:
        if name[0] in ("numpy", "scipy", "sklearn"):
            assert not any(part.startswith("_") for part in name), f"{path} imports {'.'.join(name)}"


@pytest.mark.parametrize(
    ("packages", "unwanted"),
    [(["riata"], "numpy"), ([f"riata.{name}" for name in ["_core", *SOLVERS, "kernels"]], "sklearn")],
    ids=["riata", "solvers"],
)
def test_importing_loads_no_more_than_it_needs(packages, unwanted):
    modules = [
        ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")
        for path in FILES
        if path.suffix == ".py"
    ]
    wanted = [name for name in modules if ".".join(name.split(".")[:2]) in packages]
    loaded = run_code(f"import sys, {', '.join(wanted)}; print(*sys.modules)").split()
    assert packages[0] in loaded
    assert not {unwanted, "sklearn"} & set(loaded)
