"""Masking secrets in text that leaves gitmem.

Each way out calls `redact` or `redact_json` on all that passes through it. Other code calls it
only before it cuts, splits or escapes text, since a piece of a secret is not recognized.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from gitmem.text.secrets import RULES, TOKENS, VALUES, Rule

MASK = "[REDACTED]"

Span = tuple[int, int]

_CUT = "\n[cut]"
# Longer than any secret, so that one which straddles a cut is still seen whole.
_MARGIN = 10_000
_HINTS = frozenset(hint for rule in RULES for hint in rule.hints)
# A line break, with the next line's indentation and any mark of a quote, comment or diff.
_BREAK = r"[ \t]?\\?\r?\n[ \t>#*/+-]{0,20}+"
_NOT_A_NAME = r"(?:(?=(?:[A-Za-z]*+[0-9]++){3})|(?![\w+/.-]{1,300}+(?:[:(]| ?= ?[^\s=])))"
_NOT_A_COMMIT = r"(?![0-9a-f]{7,64}+\b)"
# Where a token may be wrapped: before a run of characters that is no word. Text that was wrapped
# and then put on one line has a space there.
_TOKEN_WRAP = (
    rf"(?:(?<=[0-9a-f]{{8}})(?:{_BREAK}| )|(?<=[\w.:-])(?:{_BREAK}| ){_NOT_A_COMMIT}){_NOT_A_NAME}"
    r"(?!sk-)(?=[\w.:-]{0,40}?(?:[A-Za-z][0-9]|[0-9][A-Za-z]|[a-z][A-Z]))"
    rf"|(?<=[A-Z0-9]{{4}})(?:{_BREAK}| )(?=[A-Z0-9]{{1,16}}+\b){_NOT_A_NAME}"
)
# A value has no prefix to confirm it, so its rest must look generated: two runs of digits.
_VALUE_WRAP = (
    rf"(?<=[A-Za-z0-9+/]){_BREAK}{_NOT_A_COMMIT}{_NOT_A_NAME}"
    r"(?=[A-Za-z+/]{0,20}+[0-9]++[A-Za-z+/]{1,20}+[0-9])"
)
_ENTITIES = {"quot": '"', "apos": "'", "amp": "&", "lt": "<", "gt": ">", "nbsp": " "}
_LETTERS = {"n": "\n", "r": "\r", "t": "\t"}
# An escape may itself be escaped, as in `%253D` or a JSON string inside another.
_ESCAPE = (
    r"(?P<colour>(?:\x1b|\\{1,8}(?:e|033|x1[bB]|u001[bB]))\[[0-9;]{0,20}[mK]"
    r"|%(?:25)?1B%(?:25)?5B[0-9%B]{0,40}m)"
    r"|(?P<utf8>%(?:25){0,3}[C-Fc-f][0-9A-Fa-f](?:%(?:25){0,3}[89ABab][0-9A-Fa-f]){1,3})"
    r"|(?:%(?:25){0,3}|\\{1,8}x)(?P<hex>[0-7][0-9A-Fa-f])|\\{1,8}u(?P<unit>[0-9A-Fa-f]{4})"
    r"|\\{1,8}(?P<sign>[nrt\"'/_*.-])"
    r"|&(?:(?P<entity>quot|apos|amp|lt|gt|nbsp)|#(?P<code>\d{1,3})|#x(?P<x>[0-7][0-9A-Fa-f]));"
)


def redact(text: str) -> str:
    """Return `text` with each secret masked. Lines keep their numbers, and masks stay as is."""
    rules = _rules_for(text)
    text = _masked(text, _wrapped_secrets(text, rules)) if rules else text
    for rule in rules:
        text = _masked(text, _secrets(rule, text))
    if any(mark in text for mark in "%\\&\x1b") and re.search(_ESCAPE, text):
        # Last, because `%20` or `\n` may as well be part of a password as stand before one.
        plain = _MappedText(text, _ESCAPE, _unescaped)
        text = _masked(text, sorted(plain.secrets(_rules_for(plain.text))))
    return text


def redact_json(value: Any) -> Any:
    """Return a JSON value with each string redacted. Masking its encoded form could break it."""
    if isinstance(value, dict):
        return {redact_json(key): redact_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [redact_json(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def capped(text: str, limit: int) -> str:
    """Redact a text and cut it to `limit` characters, after a sentence or a line if one is near."""
    clean = redact(text[: limit + _MARGIN])
    if len(clean) <= limit and len(text) <= limit + _MARGIN:
        return clean
    room = max(0, min(limit, len(clean)) - len(_CUT))
    ends = (clean.rfind(end, room * 2 // 3, room) + 1 for end in (".\n", "。", ". ", "\n"))
    return clean[: next(filter(None, ends), room)].rstrip() + _CUT[:limit]


def capped_together(texts: Sequence[str], limit: int) -> list[str]:
    """Cap texts at `limit` characters in all. What the short ones leave goes to the long ones."""
    cut = list(texts)
    for done, index in enumerate(sorted(range(len(cut)), key=lambda at: len(cut[at]))):
        cut[index] = capped(cut[index], limit // (len(cut) - done))
        limit -= len(cut[index])
    return cut


def restore(text: str, originals: Iterable[str]) -> str | None:
    """Put back what was masked where `text` repeats lines of `originals`.

    For text that we printed and are now asked to save in their place. None means that it has a
    mask for which the originals have no single answer.
    """
    meanings: dict[str, set[str]] = {}
    for original in originals:
        if (redacted := redact(original)) == original:
            continue
        lines = list(zip(original.split("\n"), redacted.split("\n"), strict=True))
        for first, (_, masked) in enumerate(lines):
            if MASK not in masked:
                continue
            # The later lines of a secret are emptied, and its last one keeps what follows it.
            end = first + 1
            while end < len(lines) and lines[end][0] != lines[end][1] and MASK not in lines[end][1]:
                end += 1
            written, shown = ("\n".join(side) for side in zip(*lines[first:end], strict=True))
            meanings.setdefault(shown.strip(" \t"), set()).add(written.strip(" \t"))
    if not meanings:
        return text
    known = "|".join(map(re.escape, sorted(meanings, key=len, reverse=True)))
    is_ambiguous = any(len(meanings[shown]) > 1 for shown in re.findall(known, text))
    if is_ambiguous or MASK in re.sub(known, "", text):
        return None
    return re.sub(known, lambda match: min(meanings[match[0]]), text)


def _rules_for(text: str) -> list[Rule]:
    """Return the rules that could match. Most text has none, and so compiles no pattern."""
    lowered = text.lower().replace("\n", "")
    hints = {hint for hint in _HINTS if hint in lowered}
    return [rule for rule in RULES if not hints.isdisjoint(rule.hints)] if hints else []


def _secrets(rule: Rule, text: str) -> Iterator[Span]:
    pattern = re.compile(rule.pattern)
    position = 0
    while match := pattern.search(text, position):
        # A harmless value can hold the next name, as in `?token=none&password=...`.
        start, end = match.span("secret")
        position = max(start, match.start() + 1)
        if rule.accepts(match):
            yield start, end
            position = end


def _wrapped_secrets(text: str, rules: Sequence[Rule]) -> list[Span]:
    """Find the secrets that an editor or a terminal has broken in two."""
    spans: list[Span] = []
    for wrap, kinds in ((_TOKEN_WRAP, TOKENS), (_VALUE_WRAP, VALUES if "\n" in text else ())):
        if chosen := [rule for rule in rules if rule in kinds]:
            joined = _MappedText(text, wrap, lambda match: "")
            if joined.text != text:
                spans += joined.secrets(chosen)
    return sorted((start, end) for start, end in spans if re.search(r"\s", text[start:end]))


def _masked(text: str, spans: Iterable[Span]) -> str:
    """Replace the spans, which are in order and may overlap, with masks."""
    parts = []
    copied = 0
    for start, end in spans:
        if start >= copied:
            parts += [text[copied:start], MASK]
        parts.append("\n" * text.count("\n", max(start, copied), end))
        copied = max(copied, end)
    return "".join(parts) + text[copied:]


class _MappedText:
    """Text with each match of a pattern replaced, which remembers where its characters were."""

    def __init__(self, written: str, pattern: str, replace: Callable[[re.Match[str]], str]) -> None:
        self._offsets, self._origins = [0], [0]

        def record(match: re.Match[str]) -> str:
            new = replace(match)
            self._offsets.append(self._offsets[-1] + match.start() - self._origins[-1] + len(new))
            self._origins.append(match.end())
            return new

        self.text = re.sub(pattern, record, written)

    def secrets(self, rules: Iterable[Rule]) -> list[Span]:
        """Find secrets in the new text, and return their places in the written one."""
        spans = (span for rule in rules for span in _secrets(rule, self.text))
        return [(self._origin(start), self._origin(end)) for start, end in spans]

    def _origin(self, place: int) -> int:
        last = bisect_right(self._offsets, place) - 1
        return self._origins[last] + place - self._offsets[last]


def _unescaped(escape: re.Match[str]) -> str:
    """Return the character meant by an escape of a URL, string, HTML, Markdown or terminal."""
    if digits := escape["hex"] or escape["unit"] or escape["x"]:
        return chr(int(digits, 16))
    if escape["utf8"]:
        data = bytes(int(part[-2:], 16) for part in escape["utf8"].split("%")[1:])
        return data.decode(errors="replace")[0]
    if escape["code"]:
        return chr(int(escape["code"]))
    if sign := escape["sign"]:
        return _LETTERS.get(sign, sign)
    return _ENTITIES.get(escape["entity"], " ")
