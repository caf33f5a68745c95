import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from riata.plot.canvas import BLUE
from tests.support.processes import ROOT, run_python


def test_the_readmes_example_prints_a_summary_and_draws_a_curve(tmp_path):
    output = run_python(str(ROOT / "docs" / "readme_plot.py"), str(tmp_path / "plot.png"))
    assert "Division[W]" in output
    assert np.isclose(imread(tmp_path / "plot.png")[..., :3], to_rgb(BLUE), atol=0.01).all(axis=2).sum() > 100
