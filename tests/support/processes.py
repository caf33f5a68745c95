"""Run code in an interpreter of its own: for import effects, signals and whatever might hang."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

ROOT = Path(__file__).parents[2]
# Only there so that a hang fails the test.
PATIENCE = 120

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and fork")


def run_python(*arguments, **environment):
    """The output of `python *arguments`, run from the repository's root, which must succeed."""
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=ROOT,
        env=os.environ | {"PYTHONUTF8": "1"} | environment,
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_code(code, **environment):
    return run_python("-c", dedent(code), **environment)
