"""The inputs of the suite, and the measurements that every benchmark takes."""

from collections.abc import Callable
from functools import partial

from benchmarks import inputs

LAYOUTS = {
    "tall": partial(inputs.correlated, 10_000, 200, 0.5, 30),
    "wide": partial(inputs.correlated, 200, 5000, 0.5, 30),
    "sparse": partial(inputs.bundled, "reviews"),
}


def load(layout: str, family: str = "gaussian") -> inputs.Data:
    """The input called `layout`, with a response for `family`."""
    X, y = LAYOUTS[layout]()
    return X, inputs.as_family(y, family)


def measured(benchmark: type) -> type:
    """Have asv take the time and the peak memory of the `call` that the class's `setup` stores."""

    # Defined afresh for each class, since asv would also run a base class that held them.
    def time_call(self: "Benchmark", *parameters: object) -> None:
        self.call()

    def peakmem_call(self: "Benchmark", *parameters: object) -> None:
        self.call()

    benchmark.time_call, benchmark.peakmem_call = time_call, peakmem_call
    return benchmark


class Benchmark:
    """Runs on each layout, unless a subclass has other parameters."""

    params: tuple[list, ...] = (list(LAYOUTS),)
    param_names: tuple[str, ...] = ("layout",)
    call: Callable[[], object]
