"""Each family's loss, its mean as a function of the link, and its link at the null model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from riata._core.arrays import Floats
from riata.linear._chances import softmax_in_place
from riata.linear._losses import Binomial, Loss, Multinomial, Poisson


@dataclass(frozen=True)
class Family:
    """Outputs lie along the last axis of a link. Least squares has no `loss`: it needs no Newton steps.

    A `coupled` family fits all columns of its targets as one model. `reported` times the loss is the
    figure that users know by the name `loss_name`, and that scikit-learn's `scorer` negates.
    """

    name: str
    loss_name: str
    scorer: str
    loss: type[Loss] | None
    response: Callable[[Floats], Floats]
    link: Callable[[Floats], Floats]
    reported: float = 1
    classifies: bool = False
    coupled: bool = False

    def held_out_loss(self, link: Floats, targets: Floats, weight: Floats) -> Floats:
        """The mean loss at each penalty, for a link of (rows, penalties, outputs), which it may overwrite."""
        weight = weight / weight.sum()
        if self.loss is None:
            link -= targets[:, None, :]
            squares = np.square(link, out=link).reshape(len(link), -1)
            return np.asarray((weight @ squares).reshape(link.shape[1:]).mean(axis=1))
        fits = [slice(None)] if self.coupled else [slice(k, k + 1) for k in range(targets.shape[1])]
        losses = [
            self.loss(targets.T[fit].copy(), weight).values(link[:, :, fit].transpose(1, 2, 0).copy())
            for fit in fits
        ]
        return np.asarray(self.reported * np.mean(losses, axis=0))


def _softmax(link: Floats) -> Floats:
    chances = np.array(link, order="C")
    softmax_in_place(chances.reshape(-1, link.shape[-1]))
    return chances


FAMILIES = {
    family.name: family
    for family in [
        Family("gaussian", "mean squared error", "neg_mean_squared_error", None, np.asarray, np.asarray),
        Family(
            "binomial", "log-loss", "neg_log_loss", Binomial, special.expit, special.logit, classifies=True
        ),
        Family(
            "multinomial",
            "log-loss",
            "neg_log_loss",
            Multinomial,
            _softmax,
            np.log,
            classifies=True,
            coupled=True,
        ),
        Family(
            "poisson",
            "mean Poisson deviance",
            "neg_mean_poisson_deviance",
            Poisson,
            np.exp,
            np.log,
            reported=2,
        ),
    ]
}
