"""Each class's probability, from a link with a column for each or with only the second of two's log-odds."""

import numpy as np
from scipy import special

from riata._core.arrays import Floats
from riata.linear._chances import both_sides, softmax_in_place


def chances(link: Floats) -> Floats:
    """`link` is in C order, and may be overwritten."""
    if link.size == len(link):
        return both_sides(link.ravel())
    softmax_in_place(link)
    return link


def log_chances(link: Floats) -> Floats:
    """Their logarithms, which stay finite where they round to zero."""
    if link.size == len(link):
        return np.asarray(special.log_expit(np.outer(link, [-1.0, 1.0])))
    # Finite rows can still overflow, and differences of infinities would be NaN.
    return np.asarray(special.log_softmax(np.clip(link, -1e300, 1e300), axis=1))
