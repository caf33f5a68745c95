"""The committed files of every format still open, and answer as they did when they were written."""

import pytest

from riata._core.cpu import available_levels
from riata._core.stored import FORMAT_VERSION
from tests.stored.cases import cases
from tests.stored.files import classes_without_a_file, folder_of
from tests.stored.journals import SEARCHES, check_journal
from tests.support.processes import run_python

CHECK = "import sys; from tests.stored.files import check_folder; print(check_folder(*sys.argv[1:]))"


def test_every_exported_class_and_every_case_has_a_file():
    folder = folder_of(FORMAT_VERSION)
    missing = classes_without_a_file(folder) + [n for n in cases() if not (folder / f"{n}.pickle").exists()]
    assert not missing, "run python -m tests.stored.write"


@pytest.mark.parametrize("level", available_levels())
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_the_files_give_their_recorded_answers(version, level, tmp_path):
    folder = folder_of(version)
    count = run_python("-c", CHECK, folder, tmp_path, RIATA_CPU=level)
    assert int(count) == len(list(folder.glob("*.pickle"))) > 0


@pytest.mark.parametrize("name", SEARCHES)
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_the_journals_are_resumed_with_their_recorded_trials(version, name, tmp_path):
    check_journal(folder_of(version), name, tmp_path)
