"""The asv suite: riata's own time and peak memory, to compare one commit with another."""

import sys
from pathlib import Path

# asv imports this directory as a top-level package, but the inputs are shared with the races.
sys.path.append(str(Path(__file__).parents[2]))
