"""Turn a point's parameters into an estimator, and check the space's names before any fit."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import product
from typing import Any

from sklearn.base import clone

from riata.search.dimensions import Choice
from riata.search.identity import is_estimator
from riata.search.space import Space, nearest

#: In a space, this name replaces the whole estimator, unless that has a parameter so called.
WHOLE = "estimator"


def _is_replaced(estimator: Any, names: Any) -> bool:
    return WHOLE in names and WHOLE not in estimator.get_params(deep=False)


def configured(estimator: Any, params: Mapping[str, Any]) -> Any:
    """An unfitted copy with these parameters, which shares nothing with the space."""
    copies = clone(dict(params), safe=False)
    model = copies.pop(WHOLE) if _is_replaced(estimator, copies) else clone(estimator)
    return model.set_params(**copies)


def last_step(model: Any) -> tuple[str, Any]:
    """The model that ends a pipeline, and the prefix of its parameters. Any other model is its own."""
    if not isinstance(getattr(model, "steps", None), list):
        return "", model
    name, last = model.steps[-1]
    prefix, last = last_step(last)
    return f"{name}__{prefix}", last


def is_structural(value: Any) -> bool:
    """Whether setting this value can change which parameters an estimator has."""
    return any(map(is_structural, value)) if isinstance(value, list | tuple) else is_estimator(value)


def _contexts(space: Space, axis: int | None, name: str) -> Iterator[dict[str, Any]]:
    """Each setting of the parameters that hold this one, such as "model" for "model__C".

    A parameter that is not in the space has no `axis`.
    """
    own = [] if axis is None else [axis]
    path, holders = {} if axis is None else space._path(axis), {}
    for other, holder, _ in space._named:
        part = space._dimensions[other]
        if other == axis or not (isinstance(part, Choice) and space._coexist(*own, other)):
            continue
        if holder == WHOLE or name.startswith(f"{holder}__") or holder.rpartition("__")[2] == "steps":
            holders[other] = [path[other]] if other in path else range(part.size)
    for levels in product(*holders.values()):
        chosen = dict(zip(holders, levels, strict=True))
        yield {
            str(space._names[other]): space._dimensions[other].value(level)
            for other, level in chosen.items()
            if all(chosen.get(above, wanted) == wanted for above, wanted in space._path(other).items())
        }


def _require_parameter(estimator: Any, context: Mapping[str, Any], name: str, where: str) -> None:
    model = configured(estimator, context)
    known = model.get_params()
    if name in known:
        return
    with suppress(ValueError, AttributeError):
        # Some libraries' models take parameters that they do not list.
        model.set_params(**{name: None})
        return
    holder = "".join(f" with {key}={value!r}" for key, value in context.items())
    advice = " A parameter of only some choices goes in their branch." * bool(context and where != "resource")
    raise ValueError(
        f"{where} names {name!r}, which is not a parameter of {type(estimator).__name__}{holder}"
        f"{nearest(name, known)}{advice}"
    )


def settings_of(estimator: Any, space: Space, resource: str) -> list[Any]:
    """The resource's own value in each model that the space can choose. All must have it."""
    values = []
    for context in _contexts(space, None, resource):
        _require_parameter(estimator, context, resource, "resource")
        values.append(configured(estimator, context).get_params().get(resource))
    return values


def check_names(estimator: Any, space: Space) -> None:
    # Holders go first, so that a misspelt one is not met as the context of another name.
    for axis, name, _ in sorted(space._named, key=lambda named: (named[1] != WHOLE, named[1].count("__"))):
        if not _is_replaced(estimator, [name]):
            for context in _contexts(space, axis, name):
                _require_parameter(estimator, context, name, "the space")
        elif not all(map(is_estimator, getattr(space._dimensions[axis], "values", [None]))):
            raise ValueError(f"space[{WHOLE!r}] replaces the whole estimator, so it must list estimators")
