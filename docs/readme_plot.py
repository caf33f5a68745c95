"""Run the README's example and save its plot: `python docs/readme_plot.py docs/readme.png`."""

import re
import sys
from pathlib import Path

from matplotlib import pyplot

readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
pyplot.switch_backend("Agg")
pyplot.rcParams["figure.figsize"] = 7, 3.8
exec(re.findall(r"```python\n(.*?)```", readme, re.DOTALL)[0])
pyplot.savefig(sys.argv[1], dpi=100)
