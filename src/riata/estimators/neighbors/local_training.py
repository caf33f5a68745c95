"""Read what `LocalRegression` and its CV model are given."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from riata._core.arrays import Floats, Indices
from riata.estimators import parameters
from riata.estimators.features import learn_features
from riata.estimators.neighbors.distance import Distance, distance_attributes
from riata.estimators.rows import read_target, read_weight, weighted_rows
from riata.neighbors.averages import KERNELS
from riata.neighbors.local import Smoother, n_terms
from riata.neighbors.storage import by_rows
from riata.neighbors.window import Window, as_counts

# Each query costs the square of its terms times its neighbours, and holds their product in memory.
_MOST_TERMS = 5000


def only_one(given: Mapping[str, Any]) -> str | None:
    """The name of the one option that is not None, if there is one."""
    names = [name for name, value in given.items() if value is not None]
    if len(names) > 1:
        raise ValueError(f"{' and '.join(names)} each set the neighbourhood; give only one of them")
    return names[0] if names else None


@dataclass(frozen=True)
class LocalTraining:
    """The checked options, and the rows of positive weight. `y` and `kept` are of the rows as given."""

    X: Any
    targets: Floats
    weight: Floats | None
    y: Floats
    kept: Indices | None
    distance: Distance
    degree: int
    kernel: str
    robust_iterations: int
    learnt: dict[str, Any]

    @classmethod
    def read(cls, X: Any, y: Any, sample_weight: Any, options: Mapping[str, Any]) -> "LocalTraining":
        degree, kernel = options["degree"], parameters.choice("kernel", options["kernel"], KERNELS)
        if not isinstance(degree, Integral) or isinstance(degree, bool) or degree not in (0, 1, 2):
            raise ValueError(f"degree must be 0, 1 or 2; got {degree!r}")
        iterations = parameters.count("robust_iterations", options["robust_iterations"], 0)
        features, learnt = learn_features(X, options, sample_weight=sample_weight)
        n, width = features.matrix.shape
        if (count := n_terms(width, int(degree))) > _MOST_TERMS:
            raise ValueError(
                f"degree={degree} in {width:,} columns has {count:,} terms, and the most is {_MOST_TERMS:,}; "
                "use a lower degree or fewer columns"
            )
        y, weight = read_target(y, n), read_weight(sample_weight, n)
        rows = weighted_rows(features, y, weight, None)
        if weight is not None and rows.kept is not None:
            weight = weight[rows.kept]
        distance = Distance.read(options, features)
        return cls(
            by_rows(rows.X), rows.y, weight, y, rows.kept, distance, int(degree), kernel, iterations, learnt
        )

    def smoother(self, rows: Indices | None = None) -> Smoother:
        X, y, weight = self.X, self.targets.reshape(len(self.targets), -1), self.weight
        if rows is not None:
            X, y, weight = X[rows], y[rows], None if weight is None else weight[rows]
        count = as_counts(weight)
        return Smoother.of(X, y, count, self.distance.index(X, count), self.degree, self.kernel)

    def attributes(self, smoother: Smoother, window: Window) -> dict[str, Any]:
        return (
            self.learnt
            | distance_attributes(self.distance, len(self.targets))
            | {
                "_smoother": smoother.robust(window, self.robust_iterations),
                "_window": vars(window),
                "_target_shape": self.y.shape[1:],
                "_statistics": [],
            }
        )
