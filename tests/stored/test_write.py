"""Models fitted today survive storage, and the script that stores them keeps its promises."""

import json
import pickle
import shutil

import pytest

import riata
from riata._core import stored
from tests.stored.cases import TARGET, X, cases
from tests.stored.files import check_folder
from tests.stored.journals import SEARCHES, check_journal
from tests.stored.write import write


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    write(folder)
    return folder


@pytest.fixture
def folder(written, tmp_path):
    return shutil.copytree(written, tmp_path / "copy")


def test_every_model_answers_as_it_did_before_it_was_stored(written, tmp_path):
    assert check_folder(written, tmp_path) == len(cases())


@pytest.mark.parametrize("name", SEARCHES)
def test_every_journal_is_resumed(name, written, tmp_path):
    check_journal(written, name, tmp_path)


def test_a_changed_answer_is_noticed(written, tmp_path):
    record = json.loads((written / "Ridge.json").read_text(encoding="utf-8"))
    record["answers"]["predict"][0] *= 1 + 1e-7
    (tmp_path / "Ridge.json").write_text(json.dumps(record), encoding="utf-8")
    shutil.copy(written / "Ridge.pickle", tmp_path)
    with pytest.raises(AssertionError, match="in Ridge, at pickle"):
        check_folder(tmp_path, tmp_path)


def test_only_missing_files_are_written(folder):
    older = pickle.dumps(riata.Ridge(alpha=7).fit(X, TARGET))
    (folder / "Ridge.pickle").write_bytes(older)
    (folder / "Lasso.pickle").unlink()
    assert write(folder) == ["Lasso"]
    assert (folder / "Ridge.pickle").read_bytes() == older


def test_an_exported_class_without_a_file_is_named(folder, monkeypatch):
    monkeypatch.setitem(vars(riata), "Novelty", type("Novelty", (), {}))
    monkeypatch.setattr(riata, "__all__", [*riata.__all__, "Novelty"])
    with pytest.raises(LookupError, match="no stored file holds Novelty"):
        write(folder)


def test_a_file_from_a_newer_format_is_refused_with_the_way_out(written, monkeypatch):
    models = [pickle.loads(path.read_bytes()) for path in written.glob("*.pickle")]
    newer = stored.FORMAT_VERSION + 1
    with monkeypatch.context() as patch:
        patch.setattr(stored, "FORMAT_VERSION", newer)
        files = [pickle.dumps(model) for model in models]
    assert files
    for file in files:
        with pytest.raises(ValueError, match=rf"was stored in format {newer}, .* upgrade riata"):
            pickle.loads(file)
