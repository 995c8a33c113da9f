"""The editor of TOML text for `configfile`.

tomlkit makes the edits, except that we remove whole tables: it would delete the comments after one.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import getitem
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array, InlineTable

from gitmem.system import files

FORMAT = "TOML"
_KEY = r"""[\w-]+|"[^"]*"|'[^']*'"""
_HEADER = re.compile(rf"\s*\[(\[)?\s*((?:{_KEY})(?:\s*\.\s*(?:{_KEY}))*)\s*\]\]?\s*(?:#.*)?$")


def load(text: str) -> Any:
    """Parse with tomlkit, since prek's files are TOML 1.1, which tomllib cannot read."""
    try:
        return tomlkit.parse(text).unwrap()
    except TOMLKitError as error:
        raise ValueError(str(error)) from None


def add(text: str, path: Sequence[str | int], value: Any, before: str | None) -> str:
    """Add a value: a table at the end of the file, and a top-level key with `before` at its top."""
    document, parent = _parent(text, path)
    is_table = isinstance(value[0] if value and isinstance(value, list) else value, dict)
    if is_table and parent == []:
        return add(remove(text, path[:-1]), path[:-1], [value], None)
    if is_table and not isinstance(parent, Array | InlineTable):
        for key in reversed(path):
            value = {key: value} if isinstance(key, str) else [value]
        gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
        return text + gap + tomlkit.dumps(value)
    if before and parent is document:
        # Below the comments that head the file, one of which may name its schema.
        at = len(text) - len(re.sub(r"\A(?:#.*\n)*", "", text))
        return text[:at] + tomlkit.dumps({str(path[0]): value}) + text[at:]
    if isinstance(parent, list):
        parent.append(value)
    else:
        parent[path[-1]] = value
    return tomlkit.dumps(document)


def replace(text: str, path: Sequence[str | int], value: Any) -> str:
    document, parent = _parent(text, path)
    parent[path[-1]] = value
    return tomlkit.dumps(document)


def remove(text: str, path: Sequence[str | int]) -> str:
    document, parent = _parent(text, path)
    new = _without_tables(text, tuple(path))
    if new == text:
        del parent[path[-1]]
        return tomlkit.dumps(document)
    # An array of tables exists only through its items.
    return add(new, path[:-1], [], None) if path[-1] == 0 and len(parent) == 1 else new


def _parent(text: str, path: Sequence[str | int]) -> tuple[Any, Any]:
    document: Any = tomlkit.parse(text)
    return document, reduce(getitem, path[:-1], document)


def _without_tables(text: str, path: tuple[str | int, ...]) -> str:
    """Delete each table at or under `path`, with the blank line above it but not its comments."""
    kept: list[str] = []
    array_sizes: Counter[tuple[str | int, ...]] = Counter()
    inside = False
    for line in files.split_lines(text):
        if header := _HEADER.match(line):
            place: tuple[str | int, ...] = ()
            for key in re.findall(_KEY, header[2]):
                if array_sizes[place]:
                    place += (array_sizes[place] - 1,)
                place += (key.strip("\"'"),)
            if header[1]:
                array_sizes[place] += 1
                place += (array_sizes[place] - 1,)
            inside = place[: len(path)] == path
            if inside and kept and not kept[-1].strip():
                kept.pop()
        if not inside or line.lstrip()[:1] in ("", "#"):
            kept.append(line)
    return "".join(kept)
