from riata.linear._quadratic import Quadratic
from riata.linear._screen import Screen

class GramLimitError(Exception): ...

class WorkingSet:
    def __init__(
        self, model: Quadratic, screen: Screen | None = None, gram_limit: int = 0, short_lived: bool = False
    ) -> None: ...
