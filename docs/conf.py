"""Sphinx's settings. The manual describes the installed riata, and builds without a network."""

import doctest
import sys
from pathlib import Path

import riata

sys.path.append(str(Path(__file__).parent / "_extensions"))

project, release = "riata", riata.__version__
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.doctest",
    "examples",
    "reference",
]
exclude_patterns = ["_build"]
templates_path = ["_templates"]
html_theme = "furo"
html_title = f"riata {release}"
html_show_copyright = False

myst_heading_anchors = 3
default_role = "py:obj"
autodoc_typehints = "none"
numpydoc_show_class_members = False
doctest_default_flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
doctest_global_cleanup = "from matplotlib import pyplot; pyplot.close('all')"
