"""Races of the lasso and the elastic net, and the contenders that logistic regression shares with them."""

from dataclasses import replace
from functools import partial

from scipy import sparse

from benchmarks.inputs import Data, bundled, correlated
from benchmarks.race.entries import Task
from benchmarks.race.judges import linear
from benchmarks.race.model import BASELINE, RIATA, Contender, Race

# Where the search for a tolerance starts. glmnet and adelie compare theirs with a squared step, the others
# with a step or a gap.
FIRST_SQUARED_TOL = 1e-7
FIRST_TOL = 1e-3


def is_tall(task: Task) -> bool:
    return not sparse.issparse(task.X) and task.X.shape[0] > task.X.shape[1]


def glmnet(task: Task) -> list[Contender]:
    """glmnet with the Gaussian algorithm that suits the shape, which is not always its default."""
    options = (
        {"type.gaussian": "covariance" if is_tall(task) else "naive"} if task.family == "gaussian" else {}
    )
    return [Contender("glmnet", "glmnet", "glmnet_linear:path", options, FIRST_SQUARED_TOL)]


def any_family(task: Task) -> list[Contender]:
    """The contenders that fit both Gaussian and binomial paths."""
    if task.family == "gaussian" and is_tall(task):
        adelie = [Contender("adelie", "adelie", "adelie_linear:covariance_path", first_tol=FIRST_SQUARED_TOL)]
    else:
        adelie = [
            Contender("adelie", "adelie", "adelie_linear:path", {"threaded": threaded}, FIRST_SQUARED_TOL)
            for threaded in (True, False)
        ]
    return [
        *glmnet(task),
        *adelie,
        Contender("skglm", "skglm", "skglm_linear:path", first_tol=FIRST_TOL),
        Contender(BASELINE, BASELINE, "baseline_linear:path", first_tol=FIRST_TOL),
    ]


def any_family_cv(task: Task) -> list[Contender]:
    """The contenders that cross-validate both Gaussian and binomial paths."""
    return [
        Contender(RIATA, RIATA, "riata_linear:cross_validation", fold_entry="riata_linear:path"),
        *(
            replace(each, label="`cv.glmnet`", entry="glmnet_linear:cross_validation", fold_entry=each.entry)
            for each in glmnet(task)
        ),
        Contender(
            BASELINE, BASELINE, "baseline_linear:cross_validation", {}, FIRST_TOL, "baseline_linear:path"
        ),
    ]


def lars_path(task: Task) -> list[Contender]:
    applies = task.l1_ratio == 1 and not sparse.issparse(task.X)
    return [Contender("scikit-learn", "`lars_path`", "sklearn_linear:lars_path")] if applies else []


def path_contenders(task: Task) -> list[Contender]:
    return [
        Contender(RIATA, RIATA, "riata_linear:path"),
        *lars_path(task),
        *any_family(task),
        Contender("scikit-learn", "`enet_path`", "sklearn_linear:enet_path", first_tol=FIRST_TOL),
        Contender("celer", "celer", "celer_linear:path", first_tol=FIRST_TOL),
    ]


def fit_contenders(task: Task) -> list[Contender]:
    return [
        Contender(RIATA, RIATA, "riata_linear:lasso"),
        *lars_path(task),
        *any_family(task),
        Contender("scikit-learn", "`Lasso`", "sklearn_linear:lasso", first_tol=FIRST_TOL),
        Contender("celer", "celer", "celer_linear:lasso", first_tol=FIRST_TOL),
    ]


def cv_contenders(task: Task) -> list[Contender]:
    return [
        *any_family_cv(task),
        *(
            replace(
                each,
                label="`LassoLarsCV`",
                entry="sklearn_linear:lasso_lars_cv",
                options={"n_jobs": n_jobs},
                fold_entry=each.entry,
            )
            for each in lars_path(task)
            for n_jobs in (1, -1)
        ),
        Contender(
            "scikit-learn",
            "`LassoCV`",
            "sklearn_linear:lasso_cv",
            {"n_jobs": -1},
            FIRST_TOL,
            "sklearn_linear:enet_path",
        ),
    ]


path_race = partial(Race, judge=linear.path, contenders=path_contenders)
fit_race = partial(Race, judge=linear.single_lasso, contenders=fit_contenders)
cv_race = partial(Race, judge=linear.cross_validation, contenders=cv_contenders)
wide = partial(correlated, 500, 20_000, 0.5, 30)
reviews = partial(bundled, "reviews")

RACES = [
    path_race("lasso-path-tall", partial(correlated, 50_000, 500, 0.5, 50), goal=1.5),
    path_race("lasso-path-wide", wide, goal=10, favourite="adelie"),
    path_race(
        "enet-path-square",
        partial(correlated, 2000, 2500, 0.3, 100),
        judge=partial(linear.path, l1_ratio=0.5),
        goal=5,
    ),
    path_race("lasso-path-genes", "leukemia", goal=8),
    path_race(
        "lasso-path-collinear", partial(bundled, "meats"), judge=partial(linear.path, depth=1e-4), goal=3
    ),
    path_race("lasso-path-text", reviews, goal=3),
    fit_race("lasso-fit-wide", wide, goal=4, favourite="skglm"),
    fit_race("lasso-fit-text", reviews, goal=3),
    cv_race("lasso-cv-tall", partial(correlated, 50_000, 300, 0.5, 50), goal=20, favourite="`LassoLarsCV`"),
    cv_race("lasso-cv-genes", "leukemia", goal=15),
]


def races_on(data: Data) -> list[Race]:
    kinds = {"lasso-path": path_race, "lasso-fit": fit_race, "lasso-cv": cv_race}
    return [race(name, lambda: data) for name, race in kinds.items()]
