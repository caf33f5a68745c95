"""The examples in the docstrings of the public names."""

import doctest
import inspect

import pytest

import riata


@pytest.mark.parametrize("name", riata.__all__)
def test_a_public_name_is_documented_and_its_examples_run(name):
    item = getattr(riata, name)
    assert inspect.getdoc(item)
    runner, report = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE), []
    for example in doctest.DocTestFinder().find(item, name, module=False, globs={}):
        runner.run(example, out=report.append)
    assert not runner.failures, "".join(report)
