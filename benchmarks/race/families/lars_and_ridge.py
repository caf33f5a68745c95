"""Races of LARS, LARS-EN and leave-one-out ridge."""

from functools import partial

from scipy import sparse

from benchmarks.inputs import Data, correlated
from benchmarks.race.entries import Task
from benchmarks.race.judges import linear
from benchmarks.race.model import BASELINE, RIATA, Contender, Race


def lars_contenders(task: Task) -> list[Contender]:
    if task.l2 > 0:
        peers = [Contender("elasticnet", "R elasticnet", "lars_linear:enet")]
    else:
        peers = [
            Contender("scikit-learn", "`lars_path`", "sklearn_linear:lars_path", {"whole": True}),
            Contender("lars", "R lars", "lars_linear:lars"),
        ]
    return [
        Contender(RIATA, RIATA, "riata_linear:knots"),
        *peers,
        Contender(BASELINE, BASELINE, "baseline_linear:knots"),
    ]


def ridge_contenders(task: Task) -> list[Contender]:
    return [
        Contender(RIATA, RIATA, "riata_linear:ridge"),
        Contender("scikit-learn", "`RidgeCV`", "sklearn_linear:ridge"),
        Contender(BASELINE, BASELINE, "baseline_linear:ridge"),
    ]


lars_race = partial(Race, judge=linear.knots, contenders=lars_contenders)
ridge_race = partial(Race, judge=linear.RidgeJudge, contenders=ridge_contenders)

RACES = [
    lars_race("lars-tall", partial(correlated, 3000, 600, 0.5, 50), goal=4),
    lars_race("lars-genes", "leukemia", goal=4),
    lars_race("lars-en-genes", "leukemia", judge=partial(linear.knots, l2=0.01, max_steps=200), goal=50),
    ridge_race("ridge-loo", partial(correlated, 20_000, 500, 0.5, 200), goal=40),
]


def races_on(data: Data) -> list[Race]:
    if sparse.issparse(data[0]):
        return []
    return [lars_race("lars", lambda: data), ridge_race("ridge-loo", lambda: data)]
