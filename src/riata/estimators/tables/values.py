"""Judge what a column of Python values holds, and say what to do about those that no model can read."""

import datetime
import re
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

# A text column is judged by at most this many of its distinct values, spread evenly over them.
_JUDGED = 1000
# "36 months" and "60 months" are categories. More distinct amounts than this are measurements.
_FEW_AMOUNTS = 50

_DIGITS = r"[-+−(<>~]?\s?[$€£¥₹]?\s?[-+−]?(\d[\d.,'’_ \u00a0\u202f]*|[.,]\d+)([eE][-+]?\d+)?"
_NUMBER = re.compile(rf"{_DIGITS}\s?[%$€£¥₹)]?")
_AMOUNT = re.compile(rf"{_DIGITS}\s?[^\d\s]{{0,8}}")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|\d\d?[- ]?{_MONTH}[-, ]*\d\d(\d\d)?|{_MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}}"
)
_DATE = re.compile(rf"({_DAY})([ T]\d\d?:\d\d.*)?|\d\d?:\d\d:\d\d(\.\d+)?( ?[ap]m)?", re.IGNORECASE)
_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


def plain(value: Any) -> Any:
    """A name or level as a built-in value, which equals the original where it can."""
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) in (str, int, bool, bytes) or (type(value) is float and value == value):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    return tuple(map(plain, value)) if isinstance(value, tuple) else str(value)


def is_number(value: Any) -> bool:
    return isinstance(value, Real | Decimal | np.bool_) and not isinstance(value, np.timedelta64)


def shown(value: Any) -> str:
    text = repr(plain(value))
    return text if len(text) <= 60 else f"{text[:57]}..."


def listed(values: list[Any], most: int = 6) -> str:
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(shown, values[:most])) + more


def date_error(label: Any, example: str = "") -> ValueError:
    return ValueError(
        f"X's column {label!r} holds dates or times{example}; turn them into numbers (such as days since "
        "a start) or categories (such as the month), or drop the column"
    )


def type_error(label: Any, kind: str) -> ValueError:
    return ValueError(
        f"X's column {label!r} holds {kind}; turn them into real numbers or text, or drop the column"
    )


def _reads_as_float(value: Any) -> bool:
    try:
        return bool(np.isfinite(float(value)))
    except (TypeError, ValueError):
        return False


def text_error(label: Any, values: list[Any], fault: str, other_way: str = "") -> ValueError:
    """Point at the value that most likely kept a column from being read as numbers."""
    texts = [value for value in values if not is_number(value)]
    culprit = min(texts, key=lambda text: (_reads_as_float(text), str(text) == str(text).strip()))
    return ValueError(
        f"X's column {label!r} {fault}, such as {shown(culprit)}; convert the column to numbers, and drop "
        f"or impute what is not one{other_way}"
    )


def require_categories(label: Any, values: list[Any]) -> None:
    """Raise unless these distinct values, which no categorical type vouches for, are names of categories."""
    sample = values[:: len(values) // _JUDGED + 1]
    for value in sample:
        if isinstance(value, _TIMES) or hasattr(value, "to_timestamp"):
            raise date_error(label)
        if isinstance(value, complex):
            raise type_error(label, "complex numbers")
    texts = [value.decode("latin-1") if isinstance(value, bytes) else value for value in sample]
    texts = [text.strip() for text in texts if isinstance(text, str)]
    dates = [text for text in texts if _DATE.fullmatch(text)]
    if 2 * len(dates) > len(sample):
        raise date_error(label, f" as text, such as {shown(dates[0])}")
    pattern = _AMOUNT if len(values) > _FEW_AMOUNTS else _NUMBER
    count = sum(bool(pattern.fullmatch(text)) for text in texts)
    if len(texts) < len(sample):
        count += sum(map(is_number, sample))
    if 2 * count > len(sample):
        raise text_error(
            label,
            values,
            "looks like numbers but holds text",
            ". If its values are names of categories, give it a categorical dtype",
        )
