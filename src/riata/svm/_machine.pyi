from riata._core.arrays import Floats
from riata.svm._rows import Rows
from riata.svm.objective import Answer, Objective

class Machine:
    gap: float
    n_iter: int
    def __init__(self, rows: Rows, squares: Floats, objective: Objective, tol: float) -> None: ...
    def start_from(self, answer: Answer, growth: float) -> None: ...
    def result(self) -> tuple[Answer, Floats]: ...
