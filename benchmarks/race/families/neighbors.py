"""Races of neighbour search and local regression."""

from collections.abc import Callable
from functools import partial

from scipy import sparse

from benchmarks.inputs import Data, bundled, surface
from benchmarks.race.entries import Task
from benchmarks.race.judges.neighbors import LocalJudge, NeighborJudge
from benchmarks.race.model import BASELINE, RIATA, Contender, Race

# Past this many columns a k-d tree reads every row, and a library that has nothing else cannot win.
TREE_COLUMNS = 100
LOCAL_COLUMNS, LOCAL_ROWS = 10, 100


def entered(kind: str, *libraries: str) -> list[Contender]:
    return [
        Contender(name, name, f"neighbors:{name.replace('scikit-learn', 'sklearn')}_{kind}")
        for name in (RIATA, *libraries, BASELINE)
    ]


def average_contenders(task: Task) -> list[Contender]:
    trees = ("pykdtree", "nanoflann") if task.X.shape[1] < TREE_COLUMNS else ()
    return entered("average", *trees, "intelex", "scikit-learn", "faiss")


def local_contenders(task: Task) -> list[Contender]:
    on_a_line = ("fastlowess", "statsmodels") if task.X.shape[1] == 1 else ()
    return entered("local", *on_a_line, "fastloess")


def some_diamonds() -> Data:
    X, y = bundled("diamonds")
    return X[:20_000, :3].copy(), y[:20_000]


def average_race(name: str, data: Callable[[], Data] | str, k: int, goal: float | None = None) -> Race:
    return Race(name, data, partial(NeighborJudge, k=k), average_contenders, goal)


def local_race(name: str, data: Callable[[], Data] | str, k: int, goal: float | None = None) -> Race:
    return Race(name, data, partial(LocalJudge, k=k), local_contenders, goal)


RACES = [
    average_race("knn-3d", partial(surface, 1_000_000, 3), 10, goal=2),
    average_race("knn-6d", partial(bundled, "diamonds"), 20, goal=2),
    average_race("knn-784d", "fashion", 10, goal=2),
    local_race("local-1d", partial(surface, 50_000, 1), 1000, goal=10),
    local_race("local-3d", some_diamonds, 100, goal=3),
]


def races_on(data: Data) -> list[Race]:
    n_rows, n_columns = data[0].shape
    if sparse.issparse(data[0]) or n_rows < LOCAL_ROWS:
        return []
    local = [local_race("local", lambda: data, LOCAL_ROWS)] if n_columns <= LOCAL_COLUMNS else []
    return [average_race("knn", lambda: data, 10), *local]
