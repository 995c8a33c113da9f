"""Explicit markers: `Decision:`, `Rejected:`, `Gotcha:` and `Rule:`, and their Chinese forms."""

import re
from typing import NamedTuple

from gitmem.text.reasons import MAX_MESSAGE, length

TYPES = {"decision": "decision", "rejected": "decision", "gotcha": "knowledge", "rule": "maxim"}
KINDS = {kind: kind for kind in TYPES}
KINDS |= {"决策": "decision", "否决": "rejected", "坑": "gotcha", "陷阱": "gotcha", "规则": "rule"}
_TRAILER = r"[A-Z]\S*:(?: |$)|(?i:fixes|closes|resolves|refs|\(cherry) (?:#|http|picked)"


class Marker(NamedTuple):
    kind: str
    text: str  # What follows the colon, verbatim.


def mentions_marker(text: str) -> bool:
    """Return whether a text might hold a marker. This quickly rules out nearly every text."""
    lowered = text.lower().replace("：", ":")
    return any(f"{word}:" in lowered for word in KINDS)


def opening_marker(line: str) -> Marker | None:
    """The marker that opens a line. Its text may be empty and continue on the next line."""
    match = re.match(r"(\w{1,9})[:：](?!:)(.*)", line)
    kind = KINDS.get(match[1].lower()) if match else None
    return Marker(kind, match[2].strip()) if match and kind else None


def _markers(text: str) -> list[Marker]:
    """The markers that open lines of `text`, each with the lines that continue it."""
    found: list[Marker] = []
    fenced = continuing = False
    previous = ""
    for line in text[:MAX_MESSAGE].splitlines():
        fenced ^= line.lstrip().startswith("```")
        marker = None if fenced else opening_marker(line)
        # Wrapping can leave "... breaks the\nrule: ..." at the start of a line.
        wrapped = line[:1].islower() and previous[-1:].isalpha() and not continuing
        if marker and not wrapped:
            found.append(marker)
            continuing = True
        elif continuing and line.strip() and not fenced and not re.match(_TRAILER, line):
            found[-1] = found[-1]._replace(text=f"{found[-1].text}\n{line}".strip())
        else:
            continuing = False
        previous = line
    return [marker for marker in found if any(map(str.isalpha, marker.text))]


def comment_markers(text: str) -> list[Marker]:
    """Find a comment's markers. `rule: value` may be disabled code, and 规则 a mere heading."""
    # `REJECTED: ...` beside `PENDING: ...` describes the values of a status field.
    labels = re.findall(r"(?m)^([A-Z_]+)[:：]", text)
    lists_states = "REJECTED" in labels and any(label.lower() not in KINDS for label in labels)
    return [
        marker
        for marker in _markers(text)
        if length(marker.text) >= 3
        and not marker.text.endswith((",", "{", "(", "};", ");"))
        and not marker.text.startswith(("{", "["))
        and not (marker.kind == "rule" and "规则" in text)
        and not (marker.kind == "rejected" and lists_states)
    ]


def message_markers(message: str) -> list[Marker]:
    """Markers in a message. In a subject, a lower-case `rule:` names a part of the project."""
    return _markers(message.partition("\n")[2] if message[:1].islower() else message)
