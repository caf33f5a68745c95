"""Score every value of a riata model's complexity knob from one path in each fold."""

from riata.search.along.folds import fold_scores, knobs

__all__ = ["fold_scores", "knobs"]
