"""Races of hyper-parameter search. `python -m benchmarks.search` compares what the methods find."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.inputs import Data, as_family, correlated, surface
from benchmarks.race.judges.search import LeastValue, SameScores
from benchmarks.race.model import RIATA, Contender, Race

SAMPLERS = [
    Contender(RIATA, RIATA, "search:riata_tpe"),
    *(Contender(name, name, "search:study_tpe", {"module": name}) for name in ("rustuna", "optuna")),
]
NET = {"alpha": np.geomspace(1e-3, 1, 30).tolist(), "l1_ratio": [0.1, 0.5, 0.9]}
NEIGHBORS = {"n_neighbors": list(range(1, 31)), "weights": ["uniform", "distance"]}


def grid_race(name: str, data: Callable[[], Data], module: str, model: str, space: dict[str, Any]) -> Race:
    theirs = {
        "search": "sklearn.model_selection.GridSearchCV",
        "model": f"sklearn.{module}.{model}",
        "space": space,
    }
    contenders = [
        Contender(
            RIATA,
            RIATA,
            "search:grid",
            {"search": "riata.SearchCV", "model": f"riata.{model}", "space": space},
        ),
        *(
            Contender("scikit-learn", "GridSearchCV", "search:grid", theirs | {"n_jobs": jobs})
            for jobs in (-1, 1)
        ),
    ]

    def unit_variance() -> Data:
        X, y = data()
        return X, as_family(y, "gaussian")

    return Race(name, unit_variance, partial(SameScores, reference=theirs), lambda task: contenders, 20)


RACES = [
    Race("search-tpe", lambda: (np.zeros((1000, 10)), None), LeastValue, lambda task: SAMPLERS, 2, "rustuna"),
    grid_race("search-enet", partial(correlated, 10_000, 100, 0.0, 30), "linear_model", "ElasticNet", NET),
    grid_race("search-knn", partial(surface, 10_000, 6), "neighbors", "KNeighborsRegressor", NEIGHBORS),
]


def races_on(data: Data) -> list[Race]:
    return []
