"""Turn links to scikit-learn's own manual, in the docstrings inherited from it, into plain text."""

import re
from typing import Any

_LINK = re.compile(r":ref:`([^`<]+?)(?:\s*<[^`]+>)?`")


def _unlink(app: Any, what: str, name: str, item: Any, options: Any, lines: list[str]) -> None:
    if (getattr(item, "__module__", None) or "").startswith("sklearn."):
        lines[:] = _LINK.sub(r"\1", "\n".join(lines)).split("\n")


def setup(app: Any) -> dict[str, bool]:
    app.connect("autodoc-process-docstring", _unlink)
    return {"parallel_read_safe": True}
