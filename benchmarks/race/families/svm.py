"""Races of Pegasos, the linear SVM and the kernel SVM."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from benchmarks.baselines.elastic_net import Array, Matrix
from benchmarks.inputs import Data, as_family, bundled, correlated
from benchmarks.race.entries import Task
from benchmarks.race.judges.svm import HeldOut, Hinge
from benchmarks.race.model import BASELINE, RIATA, Contender, Judge, Race

PEGASOS_ALLOWANCE, EXACT_ALLOWANCE = 0.02, 1e-3
EPOCHS = (5, 20, 50, 100, 150, 200, 250, 300, 400)
SHIRT = 6


def halves(y: Array) -> Array:
    return 2 * as_family(y, "binomial") - 1


def first_half_of_the_classes(y: Array) -> Array:
    classes, numbers = np.unique(y, return_inverse=True)
    return np.where(numbers < len(classes) // 2, 1.0, -1.0)


def shirts(y: Array) -> Array:
    return np.where(y == SHIRT, 1.0, -1.0)


def judge(
    kind: Callable[..., Judge], signs: Callable[[Array], Array], **settings: float
) -> Callable[..., Judge]:
    def make(X: Matrix, y: Array) -> Judge:
        return kind(X, signs(y), **settings)

    return make


def liblinear() -> list[Contender]:
    """It penalises the intercept, and the less so the larger `intercept_scaling` is."""
    return [
        Contender(
            "scikit-learn",
            "LIBLINEAR",
            "sklearn_svm:liblinear",
            {"scale": scale, "intercept_scaling": size},
            0.1,
        )
        for size in (10, 1)
        for scale in (20, 10, 5)
    ]


def epoch_contenders(task: Task) -> list[Contender]:
    return [
        Contender(RIATA, RIATA, "riata_svm:pegasos", {"epochs": 20}),
        Contender("scikit-learn", "`SGDClassifier`", "sklearn_svm:sgd", {"epochs": 20}),
        Contender(BASELINE, BASELINE, "baseline_svm:pegasos", {"epochs": 20}),
    ]


def pegasos_contenders(task: Task) -> list[Contender]:
    """On dense rows LIBLINEAR runs too, since `SGDClassifier` may never arrive."""
    dense = not sparse.issparse(task.X)
    return [
        Contender(RIATA, RIATA, "riata_svm:pegasos"),
        *liblinear() * dense,
        *(
            Contender("scikit-learn", "`SGDClassifier`", "sklearn_svm:sgd", {"epochs": count})
            for count in EPOCHS[: 3 if dense else None]
        ),
        *(Contender(BASELINE, BASELINE, "baseline_svm:pegasos", {"epochs": count}) for count in EPOCHS[1:5]),
    ]


def linear_contenders(task: Task) -> list[Contender]:
    return [
        Contender(RIATA, RIATA, "riata_svm:linear"),
        *liblinear(),
        Contender(BASELINE, BASELINE, "baseline_svm:linear", first_tol=0.01),
    ]


def kernel_contenders(task: Task) -> list[Contender]:
    return [
        Contender(RIATA, RIATA, "riata_svm:kernel"),
        Contender("intelex", "intelex", "sklearn_svm:kernel", {"package": "sklearnex"}, 0.1),
        Contender("scikit-learn", "LIBSVM", "sklearn_svm:kernel", {"package": "sklearn"}, 0.1),
        Contender(BASELINE, BASELINE, "baseline_svm:kernel", first_tol=0.1),
    ]


roughly = partial(judge, Hinge, allowance=PEGASOS_ALLOWANCE)
exactly = partial(judge, Hinge, allowance=EXACT_ALLOWANCE)
reviews = partial(bundled, "reviews")

RACES = [
    Race(
        "pegasos-epochs",
        partial(correlated, 200_000, 100, 0.3, 30),
        roughly(halves, alpha=1e-3),
        epoch_contenders,
        3,
    ),
    Race("pegasos-dense", "fashion", roughly(shirts, alpha=1e-2), pegasos_contenders, 2),
    Race("pegasos-text", reviews, roughly(halves, alpha=1e-4), pegasos_contenders, 2),
    Race("linear-svm-dense", "fashion", exactly(shirts, C=0.01), linear_contenders, 3),
    Race("linear-svm-text", reviews, exactly(halves, C=1), linear_contenders, 2),
    Race(
        "kernel-svm",
        partial(bundled, "letter"),
        judge(HeldOut, first_half_of_the_classes, C=10),
        kernel_contenders,
        2,
    ),
]


def races_on(data: Data) -> list[Race]:
    if len(np.unique(data[1])) != 2:
        return []
    races = [
        Race("pegasos", lambda: data, roughly(halves, alpha=1e-3), pegasos_contenders),
        Race("linear-svm", lambda: data, exactly(halves, C=1), linear_contenders),
        Race("kernel-svm", lambda: data, judge(HeldOut, halves, C=1), kernel_contenders),
    ]
    return races[:2] if sparse.issparse(data[0]) else races
