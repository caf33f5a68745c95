from scipy import sparse

from riata._core.arrays import Floats, Indices
from riata.svm.objective import Objective

class Descent:
    spent: float
    def __init__(self, columns: sparse.csc_array, objective: Objective) -> None: ...
    def improve(self, w: Floats, slack: Floats, active: Indices, enough: float, most_work: float) -> None: ...
