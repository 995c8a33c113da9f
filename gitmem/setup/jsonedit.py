"""The editor of JSON text for `configfile`. Comments stay, even those of a removed member."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from gitmem.text import jsonc

FORMAT = "JSON"
_GAP = re.compile(rf"(?:[ \t\r\n]++|{jsonc.COMMENT})*+")
_value_at = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    """An array's item or an object's key and value. `gap` is just past the `,` or bracket."""

    key: str | int
    gap: int
    start: int
    value_start: int
    end: int


def load(text: str, comments: bool = True, commas: bool = True) -> Any:
    """Parse the text. One with no value in it is an empty object."""
    text = jsonc.strict(text, commas) if comments else text
    try:
        return json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        before = text[: error.pos].rstrip()
        if before.endswith(",") and text[error.pos :].startswith(("}", "]")):
            error = json.JSONDecodeError("a trailing comma", text, len(before) - 1)
        raise ValueError(f"line {error.lineno}, column {error.colno}: {error.msg}") from None


def add(text: str, path: Sequence[str | int], value: Any, before: str | None) -> str:
    """Add a member at the end of its object or array, laid out like the one before it."""
    if _skip_gap(text, 0) == len(text):
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
    members, opening, closing, margin = _container(text, path[:-1])
    inner = _margin(text, members[-1]) if members else margin and margin + _indent(text)
    end = members[-1].end if members else opening
    has_comma = text[_skip_gap(text, end)] == ","
    # A comment at the end stays beside the member that it followed.
    head = text[end:closing].rstrip()
    tail = text[end + len(head) : closing] if members else margin
    head = _joined(head, inner or (" " if members else ""))
    label = "" if isinstance(path[-1], int) else f"{json.dumps(path[-1])}: "
    new = head + label + _dumped(text, value, inner)
    new = f"{new}," if has_comma else f",{new}" if members else new
    return text[:end] + new + tail + text[closing:]


def replace(text: str, path: Sequence[str | int], value: Any) -> str:
    member = _find(_container(text, path[:-1])[0], path[-1])
    new = _dumped(text, value, _margin(text, member))
    return text[: member.value_start] + new + text[member.end :]


def remove(text: str, path: Sequence[str | int]) -> str:
    members, _, closing, _ = _container(text, path[:-1])
    member = _find(members, path[-1])
    head, gap = text[: member.gap], text[member.gap : member.start]
    delimiter = _skip_gap(text, member.end)
    end = delimiter + 1 if text[delimiter] == "," else member.end
    comments = gap.rstrip()
    for comment in jsonc.comments(text[member.start : end]):
        comments = _joined(comments, _margin(text, member) or " ") + comment
    tail = text[end:]
    if len(members) == 1 and not (comments + text[end:closing]).strip():
        return head + text[closing:]
    if member is members[-1] and text[delimiter] != ",":
        head = head.removesuffix(",")
    elif member is members[0] and members[1:] and not comments and tail.lstrip()[0] != "/":
        return head + gap + tail.lstrip()
    return head + _joined(comments, tail)


def _container(text: str, path: Sequence[str | int]) -> tuple[list[_Member], int, int, str]:
    """Find an object or array: its members, where its inside starts and ends, and its margin."""
    strict, start, margin = jsonc.strict(text), _skip_gap(text, 0), "\n"
    for key in path:
        member = _find(_members(text, strict, start), key)
        start, margin = member.value_start, _margin(text, member)
    return _members(text, strict, start), start + 1, _value_at(strict, start)[1] - 1, margin


def _members(text: str, strict: str, opening: int) -> list[_Member]:
    members: list[_Member] = []
    gap = opening + 1
    while text[start := _skip_gap(text, gap)] not in "]}":
        key, value_start = len(members), start
        if text[opening] == "{":
            key, key_end = _value_at(strict, start)
            value_start = _skip_gap(text, _skip_gap(text, key_end) + 1)
        end = _value_at(strict, value_start)[1]
        members.append(_Member(key, gap, start, value_start, end))
        delimiter = _skip_gap(text, end)
        gap = delimiter + 1 if text[delimiter] == "," else delimiter
    return members


def _find(members: list[_Member], key: str | int) -> _Member:
    """Return the member with this key: the last one, if the key is written twice."""
    return {member.key: member for member in members}[key]


def _skip_gap(text: str, at: int) -> int:
    match = _GAP.match(text, at)
    return match.end() if match else at


def _margin(text: str, member: _Member) -> str:
    """The line end and indentation before a member, or "" if it shares a line."""
    return "".join(re.findall(r"\n[ \t]*", text[member.gap : member.start])[-1:])


def _indent(text: str) -> str:
    first = re.search(r'\n([ \t]+)"', jsonc.strict(text))
    return first[1] if first else "  "


def _dumped(text: str, value: Any, margin: str) -> str:
    return json.dumps(value, indent=_indent(text) if margin else None).replace("\n", margin)


def _joined(comments: str, rest: str) -> str:
    """Concatenate, starting a new line after a // comment."""
    in_line_comment = "".join(jsonc.comments(comments)[-1:]).startswith("//")
    needs_newline = in_line_comment and not re.match(r"[ \t]*[\r\n]", rest)
    return f"{comments}\n{rest}" if needs_newline else comments + rest
