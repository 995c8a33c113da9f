"""Editing another tool's config file (JSON, YAML or TOML), keeping its comments and layout.

Callers say what value the file should have. The difference is applied as single additions,
removals and replacements by the format's editor, and the result is read back and compared.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from gitmem.errors import GitmemError
from gitmem.setup import jsonedit, tomledit, yamledit
from gitmem.system import files

_EDITORS = {".toml": tomledit, ".yaml": yamledit, ".yml": yamledit}
# The keys and indexes that lead to a value.
Path = tuple[str | int, ...]


class ConfigFile(NamedTuple):
    """A parsed config file, empty if it does not exist yet. `name` is what messages call it."""

    path: str
    name: str
    content: files.Text
    value: dict[str, Any]

    @property
    def text(self) -> str:
        return self.content.text

    def with_text(self, text: str) -> "ConfigFile":
        """Return the file with new text and the same value, as after a change of comments."""
        return self._replace(content=self.content._replace(text=text))

    def with_value(self, value: dict[str, Any], next_step: str = "edit it by hand") -> "ConfigFile":
        """Return the edited file, unsaved. Raises GitmemError for a layout that we cannot edit."""
        editor = _editor(self.path)
        is_crlf = 0 < self.text.count("\n") == self.text.count("\r\n")
        text = self.text.replace("\r\n", "\n") if is_crlf else self.text
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            for operation, *arguments in _changes(self.value, value, ()):
                text = getattr(editor, operation)(text, *arguments)
            if _same(editor.load(text), value):
                text = text.replace("\n", "\r\n") if is_crlf else text
                return self.with_text(text)._replace(value=value)
        raise GitmemError(f"{self.name} has a layout that gitmem cannot edit safely", next_step)

    def require_mapping(self, *keys: str) -> None:
        """Raise GitmemError unless each level of these nested keys is a mapping or unset."""
        for depth in range(1, len(keys) + 1):
            found = value_at(self.value, *keys[:depth])
            if found not in (None, "") and not isinstance(found, dict):
                raise self.error(f"{'.'.join(keys[:depth])} is not an object")

    def error(self, problem: str) -> GitmemError:
        return GitmemError(f"{self.name}: {problem}", "fix it and try again; nothing was changed")

    def save(self, mode: int | None = None) -> bool:
        """Write the file. False if it already had this content."""
        return files.write(self.path, self.content.encode(self.text), mode=mode)


def read(path: str, name: str, *, comments: bool = True, commas: bool = True) -> ConfigFile:
    """Parse a config. `comments` and trailing `commas` are what a JSON file's tool accepts."""
    content, editor = files.read_text(path, name) or files.Text(""), _editor(path)
    options = (comments, commas) if editor is jsonedit else ()
    try:
        value = editor.load(content.text, *options)
    except (ValueError, RecursionError) as error:
        cause = f"{name} is not valid {editor.FORMAT} ({error})"
        raise GitmemError(cause, "fix it and try again; nothing was changed") from None
    if not isinstance(value, dict):
        raise GitmemError(f"{name} is not a {editor.FORMAT} object", "fix it and try again")
    return ConfigFile(path, name, content, value)


def value_at(value: Any, *keys: str) -> Any:
    """Look up nested keys. None if one of them is missing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def with_key(value: dict[str, Any], keys: tuple[str, ...], item: Any) -> dict[str, Any]:
    """Set a nested key. An empty `item` removes it, and each mapping that this empties."""
    if keys[1:]:
        item = with_key(value.get(keys[0]) or {}, keys[1:], item)
    if item:
        return value | {keys[0]: item}
    return {key: kept for key, kept in value.items() if key != keys[0]}


def _editor(path: str) -> Any:
    return _EDITORS.get(os.path.splitext(path)[1], jsonedit)


def _same(one: Any, other: Any) -> bool:
    """Compare as JSON, because Python's == takes 1 for true, and nan for unequal to itself."""
    encode = json.JSONEncoder(sort_keys=True, default=str).encode
    return encode(one) == encode(other)


def _changes(old: Any, new: Any, path: Path) -> Iterator[tuple[Any, ...]]:
    """Yield the editor calls that turn `old` into `new`, in the order to make them."""
    if _same(old, new):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        keys = list(new)
        for at, key in enumerate(keys):
            if key in old:
                yield from _changes(old[key], new[key], (*path, key))
            else:
                before = next((later for later in keys[at:] if later in old), None)
                yield "add", (*path, key), new[key], before
        yield from (("remove", (*path, key)) for key in old if key not in new)
    elif isinstance(old, list) and isinstance(new, list):
        rest = list(old)
        for at, item in enumerate(new):
            skipped = next((n for n, old_item in enumerate(rest) if _same(old_item, item)), 0)
            yield from (("remove", (*path, at)) for _ in range(skipped))
            del rest[:skipped]
            if rest:
                yield from _changes(rest.pop(0), item, (*path, at))
            else:
                yield "add", (*path, at), item, None
        yield from (("remove", (*path, len(new))) for _ in rest)
    else:
        yield "replace", path, new
