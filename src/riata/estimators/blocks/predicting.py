"""Run a fitted model's methods on Dask data, a block at a time."""

import inspect
import warnings
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from scipy.special import xlogy
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score

from riata._core.lazy import is_lazy, refuse_lazy
from riata.estimators.blocks.aligned import Block, Blocks, is_frame, on_blocks
from riata.estimators.blocks.reading import block_weight, require_rows
from riata.estimators.rows import read_target, read_weight, require_target
from riata.linear.condensed import Condensed, condense, merged, stand_in

_BY_ROW = ("X", "y", "sample_weight", "offset")


def _split(method: Callable[..., Any], arguments: tuple[Any, ...], options: Block) -> tuple[Block, Block]:
    """A call's arguments by name: those that go with the rows, and the others."""
    signature = inspect.signature(method)
    named = dict(signature.bind(*arguments, **options).arguments)
    for name, parameter in signature.parameters.items():
        if parameter.kind == parameter.VAR_KEYWORD:
            named |= named.pop(name, {})
    others = {name: value for name, value in named.items() if name not in _BY_ROW}
    for name, value in others.items():
        refuse_lazy(name, value)
    return {name: named[name] for name in _BY_ROW if named.get(name) is not None}, others


def _invented_row(model: Any, X: Any) -> Any:
    if not is_lazy(X):
        return _first_row({"X": X})
    if not is_frame(X):
        return np.ones((1, *X.shape[1:]), X.dtype)
    from dask.dataframe.dispatch import make_meta, meta_nonempty

    row = meta_nonempty(make_meta(X)).iloc[:1].ffill().fillna(1)
    layout: dict[str, Any] = getattr(model, "_layout", None) or {"levels": {}}
    for position, levels in layout["levels"].items():
        if layout["labels"][position] in row:
            row[layout["labels"][position]] = [next(iter(levels))]
    return row


def _first_row(block: Block) -> Any:
    X = block["X"]
    return X.iloc[:1] if hasattr(X, "iloc") else X[:1]


def _example(model: Any, call: Callable[..., Any], rows: Block, blocks: Blocks) -> Any:
    """The answer for one row, which shows the type and shape of all answers."""
    offset = {"offset": 0.0} if "offset" in rows else {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return call(X=_invented_row(model, rows["X"]), **offset)
        except NotFittedError:
            raise
        except (ValueError, TypeError):
            # A member from another library may refuse made-up values. A real row settles whose fault it is.
            for piece in blocks.each(_first_row, ["X"]):
                if (row := piece.compute()) is not None:
                    return call(X=row, **offset)
            raise


def _answers(method: Callable[..., Any], model: Any, others: Block, block: Block) -> list[Any]:
    answer = method(model, **block, **others)
    return [np.asarray(part) for part in (answer if isinstance(answer, tuple | list) else [answer])]


def _part(answers: list[Any] | None, place: int, empty: Any) -> Any:
    return empty if answers is None else answers[place]


def predict_by_block(
    model: Any, method: Callable[..., Any], arguments: tuple[Any, ...], options: Block
) -> Any:
    """A method's answer as a Dask array, or as several if it gives several arrays."""
    import dask.array
    from dask import delayed

    rows, others = _split(partial(method, model), arguments, options)
    blocks = Blocks(rows)
    example = _example(model, partial(method, model, **others), rows, blocks)
    # The answer is computed later, and must not follow a later fit.
    answers = blocks.each(partial(_answers, method, deepcopy(model), others))
    sizes: list[Any] = blocks.sizes or [np.nan] * len(answers)

    def assembled(place: int, part: Any) -> Any:
        # A vote's unflattened `transform` has the members first.
        axis = int(method.__name__ == "transform" and np.ndim(part) == 3)
        empty = np.asarray(part).take([], axis)
        before, after = empty.shape[:axis], empty.shape[axis + 1 :]
        pieces = [
            dask.array.from_delayed(delayed(_part)(answer, place, empty), (*before, size, *after), meta=empty)
            for answer, size in zip(answers, sizes, strict=True)
        ]
        return dask.array.concatenate(pieces, axis)

    if isinstance(example, tuple | list):
        return type(example)(assembled(place, part) for place, part in enumerate(example))
    return assembled(0, example)


def _accuracy_sums(model: Any, block: Block) -> Any:
    weight = block_weight(block)
    return weight.sum() * np.array([1, model.score(**block) if weight.any() else 0])


def _truth(model: Any, block: Block) -> tuple[Any, Any, Any]:
    """The targets and the predictions, with a column for each, and the weights."""
    weight = block_weight(block)
    y = read_target(block["y"], len(weight)).reshape(len(weight), -1)
    predicted = model.predict(**{name: block[name] for name in ("X", "offset") if name in block})
    predicted = np.reshape(predicted, (len(weight), -1))
    if predicted.shape != y.shape:
        raise ValueError(f"y has {y.shape[1]} columns, but the model has {predicted.shape[1]} outputs")
    return y, read_target(predicted, len(weight)), weight


def _error_moments(model: Any, block: Block) -> Condensed | None:
    y, predicted, weight = _truth(model, block)
    return condense(y, y - predicted, weight, np.zeros(len(y), np.uint8), 1)[0]


def _deviance_sums(model: Any, block: Block) -> Any:
    y, predicted, weight = _truth(model, block)
    if y.min() < 0:
        raise ValueError(f"y holds {y.min():g}, and the Poisson deviance needs counts of 0 or more")
    return weight @ np.array([np.ones_like(y), y, xlogy(y, y), xlogy(y, y / predicted) - y + predicted])


def _score(model: Any, blocks: Blocks) -> float:
    if isinstance(model, RegressorMixin) and getattr(model, "_family", None) != "poisson":
        moments = blocks.reduce(partial(_error_moments, model), merged)
        read_weight([moments is not None], 1)
        rows, weight = stand_in(moments)
        y, error = np.hsplit(rows, 2)
        return float(r2_score(y, y - error, sample_weight=weight))
    terms = _accuracy_sums if isinstance(model, ClassifierMixin) else _deviance_sums
    sums = blocks.reduce(partial(terms, model), partial(np.sum, axis=0))
    require_rows(sums)
    read_weight(np.ravel(sums)[:1], 1)
    if terms is _accuracy_sums:
        return float(sums[1] / sums[0])
    total, counts, saturated, deviance = sums
    return float(np.mean(1 - deviance / (saturated - xlogy(counts, counts / total))))


def refuse_blocks(model: Any, method: Callable[..., Any], arguments: tuple[Any, ...], options: Block) -> Any:
    for name, value in _split(partial(method, model), arguments, options)[0].items():
        refuse_lazy(name, value)


def score_by_block(
    model: Any, method: Callable[..., Any], arguments: tuple[Any, ...], options: Block
) -> float:
    """The accuracy, R² or D², in one pass."""
    if not isinstance(model, ClassifierMixin | RegressorMixin):
        refuse_blocks(model, method, arguments, options)
    rows, _ = _split(partial(method, model), arguments, options)
    require_target(rows.get("y"))
    return float(on_blocks(rows, partial(_score, model)))
