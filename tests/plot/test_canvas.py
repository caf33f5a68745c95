"""What all plots promise."""

import io
import pickle
from html import unescape
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgb
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import riata
from riata import plot
from riata.estimators.linear.logistic import LogisticRegression
from riata.plot.canvas import COLOURS
from tests.support.processes import run_code

NAMES = ["$5 to $10", r"_$\nonsense{$"]


def boundary(X, y, **options):
    labels = np.where(y > 0, *NAMES)
    return plot.boundary(LogisticRegression().fit(X, labels), X, labels, resolution=10, **options)


NAMING = {
    "path": lambda X, y, **options: plot.path(riata.fit_path(X, y, standardize=True), **options),
    "coefficients": lambda X, y, **options: plot.coefficients(riata.Lasso().fit(X, y), **options),
    "constraint": plot.constraint,
    "boundary": boundary,
}
PLOTS = NAMING | {
    "cv": lambda X, y, **options: plot.cv(riata.LassoCV().fit(X, y), **options),
    "bias_variance": lambda X, y, **options: plot.bias_variance(
        riata.Lasso(), X, y, n_resamples=3, **options
    ),
    "losses": lambda X, y, **options: plot.losses(**options),
}


@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_draws_on_the_given_axes_alone(table, name):
    X, y = table
    figure, (other, ax) = pyplot.subplots(2)
    assert PLOTS[name](X[["a", "b"]], y, ax=ax) is ax
    assert ax.has_data()
    assert not other.has_data()
    assert pyplot.get_fignums() == [figure.number]


@pytest.mark.parametrize("name", NAMING)
def test_names_stay_text(table, name):
    X, y = table
    ax, file = NAMING[name](X[["a", "b"]].set_axis(NAMES, axis=1), y), io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file, format="svg")
    for text in NAMES:
        assert unescape(file.getvalue()).count(f"{text}</text>") == (2 if name == "boundary" else 1)


def test_a_figure_with_named_lines_can_be_pickled(table):
    figure = pickle.loads(pickle.dumps(NAMING["path"](*table).figure))
    figure.canvas.draw()
    assert {text.get_text() for text in figure.axes[0].texts} == set("abcde")


def test_the_colours_differ_without_red_or_green_cones():
    # Projections of linear RGB onto the colours that protanopes and deuteranopes see.
    protan = [[0.11238, 0.88762, 0], [0.11238, 0.88762, 0], [0.00401, -0.00401, 1]]
    deutan = [[0.29275, 0.70725, 0], [0.29275, 0.70725, 0], [-0.02234, 0.02234, 1]]

    def least_difference(colours):
        linear = np.array([to_rgb(colour) for colour in colours]) ** 2.2
        views = np.clip(linear @ np.transpose([protan, deutan], (0, 2, 1)), 0, 1) ** (1 / 2.2)
        return min(np.linalg.norm(a - b) for view in views for a, b in combinations(view, 2))

    assert least_difference(COLOURS) > 0.1 > least_difference([f"C{index}" for index in range(7)])


@pytest.mark.parametrize("function", [plot.path, plot.cv, plot.coefficients])
def test_an_unsuitable_model_is_named_and_leaves_no_figure(table, function):
    with pytest.raises(NotFittedError):
        function(riata.LassoCV())
    with pytest.raises(ValueError, match="got Pipeline; for a Pipeline, pass its last step"):
        function(make_pipeline(riata.LassoCV()).fit(*table))
    assert not pyplot.get_fignums()


def test_without_matplotlib_the_error_names_the_extra():
    code = (
        "import sys; sys.modules['matplotlib'] = None\n"
        "try: import riata.plot\n"
        "except ImportError as error: print(error)"
    )
    assert 'pip install "riata[plot]"' in run_code(code)
