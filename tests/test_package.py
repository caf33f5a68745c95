"""The package as it is installed: its command and its names."""

import re
from importlib.resources import files

import pytest

import riata
from riata._core.cpu import LEVEL
from tests.support.processes import run_python


def test_the_command_cross_validates_the_diabetes_table():
    output = run_python("-m", "riata")
    assert f"CPU level {LEVEL}" in output
    assert riata.__version__ in output
    # Least squares has a cross-validated error near 3,000, and the null model 5,930.
    assert 2900 < float(re.search(r"squared error (\d+)", output)[1]) < 3400
    assert float(re.search(r"bmi +(\S+)", output)[1]) > 3


def test_the_types_are_published():
    assert files("riata").joinpath("py.typed").is_file()


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="Lassoo"):
        _ = riata.Lassoo
