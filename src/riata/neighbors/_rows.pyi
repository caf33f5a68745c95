from riata.neighbors.storage import Packed

class Rows:
    def __init__(self, arrays: Packed, width: int) -> None: ...
