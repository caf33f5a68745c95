from riata._core.arrays import Floats, Indices
from riata.svm._kernels import Formula
from riata.svm._smo import Gram
from riata.svm.objective import Answer

class LazyGram(Gram):
    def __init__(self, formula: Formula, points: Floats, squares: Floats) -> None: ...

def solve_every_pair(
    matrix: Floats, counts: Indices, weight: Floats, C: float, tol: float, most_steps: int
) -> list[Answer]: ...
