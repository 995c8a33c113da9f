"""Dates, however people spell them."""

import re
from contextlib import suppress
from datetime import date

_MONTHS = "january february march april may june july august september october november december"


def parse(text: str) -> date:
    """Parse a date. Raises ValueError, saying what is wrong, if it is invalid or ambiguous."""
    try:
        return date.fromisoformat(text)
    except ValueError:
        readings = sorted(_readings(text))
    if len(readings) > 1:
        raise ValueError(f"could be {readings[0]} or {readings[1]}")
    if not readings:
        raise ValueError("is not a date")
    return readings[0]


def _readings(text: str) -> set[date]:
    text = re.sub(r"(?i)[T ]\s*\d{1,2}:\d\d.*$", "", text)  # Drop the time of day.
    numbers = re.findall(r"\d{1,8}", text)
    words = re.findall(r"[a-z]{3,}", text.lower())
    months = [n for n, name in enumerate(_MONTHS.split(), 1) if name.startswith(tuple(words))]
    orders = []
    if len(months) == 1 and len(numbers) == 2:
        day, year = sorted(numbers, key=len)
        orders = [(year, str(months[0]), day)]
    elif len(numbers) == 3 and not words:
        first, second, third = numbers
        orders = [(first, second, third), (third, first, second), (third, second, first)]
    readings = set()
    for year, month, day in orders:
        if len(year) == 4:
            with suppress(ValueError):
                readings.add(date(int(year), int(month), int(day)))
    return readings
