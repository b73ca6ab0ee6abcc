"""Checks, reads and prints sizes and durations. Every error names the field."""

from __future__ import annotations

import math
import numbers
import re
from fractions import Fraction
from typing import Any

_SIZE = re.compile(r"(\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})\s*(?:([kmgt])(i?))?(b?)", re.ASCII)
_SHARE = re.compile(r"(\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})\s*%", re.ASCII)
_FRACTION = re.compile(r"0?\.\d{1,30}|1\.0{1,30}", re.ASCII)


def whole_number(name: str, value: Any, least: int = 0) -> int:
    if type(value) is not int:
        real = isinstance(value, numbers.Real) and not isinstance(value, bool)
        if not real or not math.isfinite(value) or value != int(value):
            raise ValueError(f"{name} must be a whole number, not {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return int(value)


def duration(name: str, value: Any) -> float:
    real = type(value) is float or (isinstance(value, numbers.Real) and not isinstance(value, bool))
    # The upper limit keeps the sum over any plan finite.
    if not real or not 0 <= value <= 1e290:
        raise ValueError(f"{name} must be a finite number from 0 to 1e290, not {value!r}")
    return float(value)


def parse_budget(budget: float | str) -> int:
    """Bytes. `8GiB` and `8G` are powers of 1024, `8GB` is a power of 1000."""
    if isinstance(budget, float) and math.isfinite(budget):
        budget = math.floor(budget)
    if not isinstance(budget, str):
        return whole_number("budget", budget)
    match = _SIZE.fullmatch(budget.strip().lower())
    if not match:
        raise ValueError(f"budget must be a size such as '8GiB' or '500MB', not {budget!r}")
    number, prefix, binary, suffix = match.groups()
    base = 1000 if suffix and not binary else 1024
    return int(Fraction(number) * base ** " kmgt".index(prefix or " "))


def parse_share(budget: object) -> Fraction | None:
    """The share in a text such as "50%", or None for another kind of budget."""
    text = budget.strip() if isinstance(budget, str) else ""
    number = float(text) if _FRACTION.fullmatch(text) else budget
    if isinstance(number, float) and 0 < number <= 1:
        raise ValueError(
            f"budget={budget!r} is a number of bytes; "
            f"for a share of the plain step, write '{100 * number:g}%'"
        )
    match = _SHARE.fullmatch(text)
    return Fraction(match[1]) / 100 if match else None


def format_size(size: int) -> str:
    for power, unit in (4, "TiB"), (3, "GiB"), (2, "MiB"), (1, "KiB"):
        if size >= 1024**power:
            # Rounded up, so that a budget copied from a message is large enough.
            hundredths = -(-size * 100 // 1024**power)
            return f"{size} bytes ({hundredths // 100}.{hundredths % 100:02}{unit})"
    return f"{size} bytes"
