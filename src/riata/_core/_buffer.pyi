from enum import IntEnum
from typing import Any

class Order(IntEnum):
    MALFORMED = 0
    UNORDERED = 1
    CANONICAL = 2

def sparse_order(matrix: Any) -> Order: ...
