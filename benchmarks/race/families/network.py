"""The race of neural networks."""

from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.inputs import Data, bundled
from benchmarks.race.families.logistic import MAX_CLASSES
from benchmarks.race.families.trees import ENTRY
from benchmarks.race.judges.trees import HeldOutError
from benchmarks.race.model import BASELINE, RIATA, Contender, Race

OPTIONS = {"hidden_layer_sizes": [128, 64], "max_iter": 30}


def race(data: Callable[[], Data], goal: float | None = None) -> Race:
    # Neither library may stop before the last epoch.
    options = {"name": "MLPClassifier", "n_iter_no_change": OPTIONS["max_iter"], **OPTIONS}
    reference = {"module": "sklearn.neural_network", **options}
    contenders = [
        Contender(RIATA, RIATA, ENTRY, {"module": "riata", **options}),
        Contender("scikit-learn", "scikit-learn", ENTRY, reference),
        Contender(BASELINE, BASELINE, "baseline_network:classifier", OPTIONS),
    ]
    return Race("mlp", data, partial(HeldOutError, reference=reference), lambda task: contenders, goal)


RACES = [race(partial(bundled, "letter"), 3)]


def races_on(data: Data) -> list[Race]:
    return [race(lambda: data)] if len(np.unique(data[1])) <= MAX_CLASSES else []
