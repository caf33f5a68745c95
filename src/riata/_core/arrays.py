"""Names for the kinds of array that the layers pass between them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
#: A checked matrix: contiguous float32 or float64, or float64 in compressed rows or columns.
Matrix: TypeAlias = NDArray[Any] | sparse.csr_array | sparse.csc_array
