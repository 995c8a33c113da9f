"""The `PATH[#SYMBOL][@FINGERPRINT]` items of an entry's `sources`, and its prose citations."""

import posixpath
import re
from typing import NamedTuple

from gitmem.text import globs

VERSION = "v1"

_ESCAPES = str.maketrans({char: f"%{ord(char):02X}" for char in "%#@,[]"})


class Source(NamedTuple):
    path: str
    symbol: str = ""
    fingerprint: str = ""

    def __str__(self) -> str:
        """The item as it is written in front matter."""
        symbol = f"#{self.symbol.translate(_ESCAPES)}" if self.symbol else ""
        fingerprint = f"@{self.fingerprint}" if self.fingerprint else ""
        return self.path.translate(_ESCAPES) + symbol + fingerprint

    @property
    def label(self) -> str:
        """`PATH` or `PATH#SYMBOL`, for messages."""
        return f"{self.path}#{self.symbol}" if self.symbol else self.path

    @property
    def is_outside(self) -> bool:
        first = self.path.partition("/")[0]
        return first in ("", "..", "~") or first.endswith(":") or ".git" in self.path.split("/")

    @property
    def is_comparable(self) -> bool:
        """Whether this version of gitmem knows how the fingerprint was made."""
        return self.fingerprint.startswith(f"{VERSION}:")


def parse(item: str) -> Source:
    """Read an item. An `@` that no fingerprint follows is part of the name: `@scope/a.js`."""
    rest, at, fingerprint = item.strip().rpartition("@")
    if not (at and re.fullmatch(r"v\d+:[\w-]*", fingerprint)):
        rest, fingerprint = item.strip(), ""
    path, _, symbol = rest.partition("#")
    return Source(_normal(_unescape(path)), _unescape(symbol).strip(), fingerprint)


def covers(scope: str, path: str) -> bool:
    """Whether a source's path is this file, a folder above it, or a glob that matches it."""
    if scope in (path, ".") or path.startswith(f"{scope}/"):
        return True
    return globs.is_glob(scope) and globs.matches([scope], path)


def cited_path(citation: str) -> str:
    """The path in a backticked span such as `a.rs::f`, `a.py:28` or `a.md#title`."""
    return _normal(re.split("[:#]", citation, maxsplit=1)[0])


def ends_with(path: str, suffix: str) -> bool:
    return path == suffix or path.endswith(f"/{suffix}")


def endings(path: str) -> list[str]:
    """Every suffix of a path: `a/b/c`, `b/c` and `c`."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def line_of(item: str, text: str) -> int:
    """The line of an entry's text on which an item or citation first appears, or else 1."""
    return text.count("\n", 0, max(text.find(item), 0)) + 1


def _unescape(text: str) -> str:
    if "%" not in text:
        return text
    return re.sub("(?i)%(25|23|40|2C|5B|5D)", lambda match: chr(int(match[1], 16)), text)


def _normal(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/")) if path else ""
