"""Keys by which texts are named, compared and grouped. Imports are late, as few hooks need them."""

import re
from collections.abc import Hashable, Iterable
from typing import TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_LAYOUT = str.maketrans("", "", " \t\r\n\f\"'`(){},;\\")


def digest(data: str | bytes, length: int = 64) -> str:
    """Return the start of the SHA-256 in hexadecimal. Many of these are stored."""
    import hashlib

    encoded = data.encode(errors="replace") if isinstance(data, str) else data
    return hashlib.sha256(encoded).hexdigest()[:length]


def fold(text: str) -> str:
    """Return a key that is equal for texts that differ only in letter case or Unicode form."""
    if text.isascii():
        return text.lower()
    import unicodedata

    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def letters(text: str) -> str:
    """Return a key that also ignores spacing, punctuation and markup."""
    return re.sub(r"[\W_]+", "", fold(text))


def without_layout(code: str) -> str:
    """Return code without its spacing and the punctuation that formatters choose."""
    return code.translate(_LAYOUT)


def grouped(pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    """Return the values of each key, in the order in which they came."""
    groups: dict[K, list[V]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups
