"""Print how many times faster than scikit-learn each call is, as Markdown tables."""

import argparse
import sys
import warnings
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import partial
from statistics import geometric_mean
from time import perf_counter
from typing import Any, NamedTuple

from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from benchmarks.interfaces.inputs import KINDS, MANY, SPARSE, Input, make_input
from benchmarks.interfaces.pairs import Pair, pairs

SMALL = 100
# scikit-learn is also tried on every core when its calls take more seconds than this together.
WORTH_WORKERS = 0.2


class Timing(NamedTuple):
    model: str
    size: str
    kind: str
    call: str
    ours: float
    theirs: float

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def best_time(call: Callable[[], Any], seconds: float) -> float:
    """The best of as many runs as start within the time. A short first run, which is cold, gets a second."""
    times, start = [], perf_counter()
    while perf_counter() - start < (seconds if len(times) > 1 else max(seconds, 0.15)):
        before = perf_counter()
        call()
        times.append(perf_counter() - before)
    return min(times)


def takes(model: Any, kind: str) -> bool:
    model = model.estimator if isinstance(model, GridSearchCV) else model
    tags = get_tags(model)
    if kind in MANY and not (is_classifier(model) or tags.target_tags.multi_output):
        return False
    if kind == "weights":
        return has_fit_parameter(model, "sample_weight")
    return kind not in SPARSE or tags.input_tags.sparse


def times_of(model: Any, data: Input, seconds: float) -> tuple[dict[str, float], float]:
    """Each call's time, and the score on new rows."""
    times = {"fit": best_time(partial(model.fit, data.X, data.y, **data.fit_options), seconds)}
    predict = model.predict if hasattr(model, "predict") else model.kneighbors
    times["predict"] = best_time(partial(predict, data.X_new), seconds / 2)
    if hasattr(model, "predict_proba"):
        times["predict_proba"] = best_time(partial(model.predict_proba, data.X_new), seconds / 2)
    times["one row"] = best_time(partial(predict, data.one_row), seconds / 10)
    return times, model.score(data.X_new[:2000], data.y_new[:2000]) if hasattr(model, "score") else 0


def prepared(model: Any, members: int | None) -> Any:
    model = clone(model)
    return model.set_params(n_estimators=members) if members and hasattr(model, "n_estimators") else model


def measure(pair: Pair, size: str, kind: str, arguments: argparse.Namespace) -> Iterator[Timing]:
    rows, seconds = SMALL if size == "small" else arguments.rows or pair.large(kind), arguments.seconds
    data = make_input(kind, rows, is_classifier(pair.ours), arguments.new_rows)
    ours, our_score = times_of(prepared(pair.ours, arguments.members), data, seconds)
    theirs, their_score = times_of(peer := prepared(pair.theirs, arguments.members), data, seconds)
    if sum(theirs.values()) > WORTH_WORKERS and "n_jobs" in peer.get_params():
        parallel, _ = times_of(clone(peer).set_params(n_jobs=-1), data, seconds)
        theirs = {call: min(time, parallel[call]) for call, time in theirs.items()}
    timings = [
        Timing(pair.name, size, kind, call, ours[call], theirs[call]) for call in ours if call in theirs
    ]
    details = "  ".join(f"{t.call} {t.ours * 1e3:.3g} ms {t.ratio:.1f}x" for t in timings)
    print(f"{pair.name} {rows} {kind}: {details}  scores {our_score:.3f} {their_score:.3f}", file=sys.stderr)
    yield from timings


def summary(timings: list[Timing]) -> str:
    if not timings:
        return "-"
    ratios = [timing.ratio for timing in timings]
    return f"{geometric_mean(ratios):.1f} ({min(ratios):.1f})"


def report(timings: list[Timing]) -> None:
    columns = {
        "fit, small": lambda t: t.call == "fit" and t.size == "small",
        "fit, large": lambda t: t.call == "fit" and t.size == "large",
        "predict, small": lambda t: t.call.startswith("predict") and t.size == "small",
        "predict, large": lambda t: t.call.startswith("predict") and t.size == "large",
        "one row": lambda t: t.call == "one row",
    }
    print("| Model | " + " | ".join(columns) + " |\n" + "|---" * (len(columns) + 1) + "|")
    groups = {f"`{t.model}`": [u for u in timings if u.model == t.model] for t in timings} | {"All": timings}
    for name, group in groups.items():
        cells = (summary(list(filter(belongs, group))) for belongs in columns.values())
        print(f"| {name} | " + " | ".join(cells) + " |")
    print(f"\nGeometric mean (and least) of all {len(timings)} ratios: {summary(timings)}")
    for t in sorted(timings, key=lambda t: t.ratio):
        if t.ratio < (5 if t.call == "one row" else 1):
            print(f"Short of the goal: {t.model}, {t.size}, {t.kind}, {t.call}: {t.ratio:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.interfaces", description=__doc__)
    parser.add_argument("models", nargs="*", default=["*"], help="names or patterns")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--sizes", nargs="+", choices=["small", "large"], default=["small", "large"])
    parser.add_argument("--rows", type=int, help="the large size, in place of each model's own")
    parser.add_argument("--new-rows", type=int, default=200_000, help="the most rows to predict")
    parser.add_argument("--members", type=int, help="the size of an ensemble, in place of its default")
    parser.add_argument("--seconds", type=float, default=0.04, help="how long to keep repeating a fit")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    timings = [
        timing
        for pair in pairs()
        if any(fnmatch(pair.name, pattern) for pattern in arguments.models)
        for size in arguments.sizes
        for kind in arguments.kinds
        if takes(pair.ours, kind) and takes(pair.theirs, kind)
        for timing in measure(pair, size, kind, arguments)
    ]
    report(timings)


if __name__ == "__main__":
    main()
