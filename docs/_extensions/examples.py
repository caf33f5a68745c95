"""Make each `pycon` block a doctest, and show the plots that it draws right after it.

The pages stay plain Markdown, and the code that is tested is the code that makes the pictures.
"""

import doctest
from pathlib import Path

import matplotlib
from docutils import nodes
from matplotlib import pyplot
from sphinx.util import logging

matplotlib.use("Agg")

_FIGURES = "generated/figures"
_STYLE = {"figure.figsize": (7, 4.2), "savefig.dpi": 150}


def _draw(app, blocks):
    page, names = app.env.docname, {}
    runner = doctest.DocTestRunner(verbose=False, optionflags=app.config.doctest_default_flags)
    Path(app.srcdir, _FIGURES).mkdir(parents=True, exist_ok=True)
    for block in blocks:
        test, report = doctest.DocTestParser().get_doctest(block.astext(), names, page, page, block.line), []
        if runner.run(test, out=report.append, clear_globs=False).failed:
            logging.getLogger(__name__).warning("%s", "".join(report), location=block)
        names = test.globs
        for number in reversed(pyplot.get_fignums()):
            figure, file = pyplot.figure(number), f"{_FIGURES}/{page}-{block.line}-{number}.png"
            figure.savefig(Path(app.srcdir, file))
            ax = figure.axes[0]
            image = nodes.image(uri=f"/{file}", alt=f"{ax.get_ylabel() or 'Terms'} against {ax.get_xlabel()}")
            block.parent.insert(block.parent.index(block) + 1, nodes.paragraph("", "", image))
        pyplot.close("all")


def _read_examples(app, doctree):
    blocks = [block for block in doctree.findall(nodes.literal_block) if block.get("language") == "pycon"]
    for block in blocks:
        block["testnodetype"] = "doctest"
    if any("riata.plot." in block.astext() for block in blocks):
        with matplotlib.rc_context(_STYLE):
            _draw(app, blocks)


def setup(app):
    # Before Sphinx collects the page's images.
    app.connect("doctree-read", _read_examples, priority=400)
