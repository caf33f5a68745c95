"""What each family predicts, and how cross-validation scores it."""

from dataclasses import dataclass

import numpy as np

from riata._core.arrays import Floats


@dataclass(frozen=True)
class Family:
    """The Gaussian family. Outputs lie along the last axis of a link."""

    name: str = "gaussian"

    def response(self, link: Floats) -> Floats:
        return link

    def held_out_loss(self, link: Floats, targets: Floats, weight: Floats) -> Floats:
        """The mean loss at each penalty, for a link of (rows, penalties, outputs), which it overwrites."""
        link -= targets[:, None, :]
        squares = np.square(link, out=link).reshape(len(link), -1)
        return np.asarray((weight / weight.sum() @ squares).reshape(link.shape[1:]).mean(axis=1))


FAMILIES = {family.name: family for family in [Family()]}
