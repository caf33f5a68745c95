"""The functions of arrays, on a hundred small problems."""

from benchmarks.small import problems
from benchmarks.suite.common import Benchmark, measured
from riata import kernels


@measured
class SmallLassos(Benchmark):
    params = ([10, 40],)
    param_names = ("columns",)

    def setup(self, columns: int) -> None:
        cases = problems(50, columns)
        self.call = lambda: [kernels.lasso(*case) for case in cases]
