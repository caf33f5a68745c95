"""Keep the API reference complete, and free of what users never call."""

import re

from sphinx.util import logging

import riata
import riata.plot

# Fits return these; their constructors take private types.
_RETURNED = ("Path", "Summary")


def _skip_routing(app, what, name, member, skip, options):
    """scikit-learn's metadata routing, whose docstrings refer to pages of its own manual."""
    return True if re.fullmatch(r"set_\w+_request|get_metadata_routing", name) else None


def _unlink(app, what, name, member, options, lines):
    """Links to scikit-learn's manual, in the docstrings inherited from it, become plain text."""
    if (getattr(member, "__module__", None) or "").startswith("sklearn."):
        lines[:] = re.sub(r":ref:`([^`<]+?)(?:\s*<[^`]+>)?`", r"\1", "\n".join(lines)).split("\n")


def _escape_attributes(app, what, name, member, options, lines):
    """In a type such as "shape (n_iter_,)", reStructuredText would take the attribute for a link."""
    for index, line in enumerate(lines):
        term, colon, kind = line.partition("** : ")
        lines[index] = term + colon + re.sub(r"(?<=\w)_(?![\w`])", r"\\_", kind)


def _hide_constructor(app, what, name, member, options, signature, annotation):
    return ("", None) if name.rpartition(".")[2] in _RETURNED else None


def _require_every_name(app, env):
    public = {f"{module.__name__}.{name}" for module in (riata, riata.plot) for name in module.__all__}
    for name in sorted(public - set(env.get_domain("py").objects)):
        logging.getLogger(__name__).warning("%s is public, but api.md does not list it", name)


def setup(app):
    app.connect("autodoc-skip-member", _skip_routing)
    app.connect("autodoc-process-docstring", _unlink)
    # After numpydoc has laid the docstring out.
    app.connect("autodoc-process-docstring", _escape_attributes, priority=600)
    app.connect("autodoc-process-signature", _hide_constructor)
    app.connect("env-check-consistency", _require_every_name)
