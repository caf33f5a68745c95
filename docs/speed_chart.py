"""Draw the README's chart from the table of races: `python docs/speed_chart.py docs/speed.png`."""

import re
import sys
from pathlib import Path

from matplotlib import pyplot

page = Path(__file__).with_name("benchmarks.md").read_text(encoding="utf-8")
rows = re.findall(r"^\| ([\w-]+) \|.*\| ([\d.]+)x \| ([\d.]+)x \| (met|missed) \|$", page, re.MULTILINE)
pyplot.switch_backend("Agg")
figure, panels = pyplot.subplots(1, 2, figsize=(9, 4.6), sharex=True, layout="constrained")
half = (len(rows) + 1) // 2
for ax, part in zip(panels, (rows[:half], rows[half:]), strict=True):
    names, ratios, goals, results = zip(*part, strict=True)
    colours = ["#2a6f97" if result == "met" else "#d9822b" for result in results]
    ax.barh(names, [float(ratio) - 1 for ratio in ratios], left=1, color=colours)
    ax.scatter([float(goal) for goal in goals], names, marker="|", color="black", zorder=3)
    for name, ratio, goal in zip(names, ratios, goals, strict=True):
        ax.text(1.08 * max(float(ratio), float(goal)), name, f"{ratio}x", va="center", fontsize=8)
    ax.set(xscale="log", xlim=(1, 500), ylim=(half - 0.4, -0.6))
    ax.set_xticks([1, 2, 5, 10, 30, 100], labels=["1x", "2x", "5x", "10x", "30x", "100x"])
    ax.tick_params(labelsize=8)
    ax.spines[["top", "right"]].set_visible(False)
figure.suptitle(
    "Speed against the fastest accurate peer. A tick marks the goal, and orange a miss.", fontsize=10
)
figure.savefig(sys.argv[1], dpi=100)
