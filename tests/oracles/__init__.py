"""Stored answers from R, written by `generate.R`, whose header describes each file."""

import json
from pathlib import Path
from typing import Any

import numpy as np


def load(name: str) -> dict[str, Any]:
    """The contents of `name`.json, with each list of numbers, flat or nested, as an array."""
    text = Path(__file__).with_name(f"{name}.json").read_text(encoding="utf-8")
    return json.loads(text, object_hook=_with_arrays)


def _with_arrays(record: dict[str, Any]) -> dict[str, Any]:
    return {key: np.array(value) if isinstance(value, list) else value for key, value in record.items()}
