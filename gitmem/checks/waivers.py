"""Waivers: `gitmem-allow: ENTRY -- REASON` in a comment, or as a line of a commit message."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import chain, takewhile
from typing import NamedTuple

from gitmem.checks import Check
from gitmem.checks.statements import Statements
from gitmem.store import layout
from gitmem.text.keys import grouped
from gitmem.text.languages import COMPONENTS, STRING, comment_forms, written_in
from gitmem.text.paths import extension

MARK, PLACEHOLDER = "gitmem-allow", "REASON"

# Several entries have commas between them or, if a reason follows, only spaces.
_WAIVER = (
    r"(?i)gitmem-allow:[ \t]*+(?:([^*]+?)[ \t]++(?:--(?!>)|[—–])(.*)"
    r"|([^\s*,]++(?:[ \t]*+,[ \t]*+[^\s*,]++)*))"
)
_BLOCK_COMMENTS = ["/* */", "{/* */", "<!-- -->", "(* *)", "{- -}", "{# #}", "<%# %>", "<# #>"]
_BLOCK_COMMENTS += ["--[[ ]]", "=begin =end"]
_CONTROL = r"(?:\} *)?(?:if|elif|else|for|while|with|try|except|catch|finally|case)\b"
# As git reads a trailer: it goes on in the lines that are indented further.
_FOLDED = r"(?im)^([ \t]*+)gitmem-allow:.*(?:\n\1[ \t]++(?!gitmem-allow:)\S.*)+"
_COMMENT_END = r"\*/|-->|\*\)|-\}|#\}|%>|\}\}"
# Whichever comes first: a whole string, or the start of a comment in any common language.
_STRING_OR_COMMENT = (
    r"""^\s*+(?:\*|\.\.|(?i:rem)\b|::|['"!](?=\s*+(?i:gitmem-allow)[^'"]*+$))"""
    rf"|(?P<string>{STRING})"
    r"|#|//|/\*|<!--|--|\(\*|\{-|\{\{!|[;%](?=[\s;%]*+(?i:gitmem-allow))"
)
_MAX_LINE_LENGTH = 2000
_MAX_COMMENT_LINES = 10


class Waiver(NamedTuple):
    """A request to exempt code from an entry's checks. With no `reason` it waives nothing.

    `entry` is as it was typed, and `span` is the comment's columns, from 0. `below` is the line
    after the comment, and `alone` is true if the comment's line has no code.
    """

    line: int
    entry: str
    reason: str
    span: tuple[int, int] = (0, 0)
    below: int = 0
    alone: bool = False

    def is_for(self, check: Check) -> bool:
        return any(map(self.names, (check.entry, *check.former_names)))

    def names(self, entry: str) -> bool:
        """Whether it refers to the entry: by name, by path, or by slug with or without the date."""
        typed = layout.name_of(self.entry.strip("[]`\"',:")).casefold()
        name = entry.casefold()
        slug = layout.slug_of(name)
        undated = re.sub(r"^\d{4}-\d\d-\d\d-", "", slug)
        return typed in (name, name.removesuffix("/content"), slug, undated)


def in_text(text: str) -> dict[int, list[Waiver]]:
    """The waivers in a file's comments, by line."""
    lines = text.split("\n") if MARK in text.lower() else []
    return grouped(
        (number, waiver)
        for number, line in enumerate(lines, 1)
        if MARK in line.lower() and len(line) <= _MAX_LINE_LENGTH
        for waiver in _in_comment(lines, number)
    )


def _in_comment(lines: list[str], number: int) -> Iterator[Waiver]:
    line = lines[number - 1]
    if block_end := _end_of_block_comment(lines, number):
        start = body = len(line) - len(line.lstrip())
        alone, below = True, block_end + 1
    elif comment := _comment_before_waiver(line):
        start, body = comment.span()
        opener = re.match(r"[ \t{]*?(#|//|/\*|--)", line)
        alone, below = bool(opener) or not line[:start].strip(" \t{"), number + 1
        if alone:
            # The comment can go on: with the rest of a reason, or a directive that must come last.
            sign = opener[1] if opener else comment[0].strip()
            following = lines[number : number + _MAX_COMMENT_LINES - 1]
            below += len(list(takewhile(lambda text: text.lstrip().startswith(sign), following)))
    else:
        return
    marks = [m.start() for m in re.finditer(f"(?i){MARK}:", line) if m.start() >= body]
    for mark, end in zip(marks, [*marks[1:], len(line)], strict=False):
        text = re.split(_COMMENT_END, line[mark:end])[0]
        span = (start if mark == marks[0] else mark, mark + len(text))
        if text.rstrip().endswith("--") and below > number + 1:
            text += re.split(_COMMENT_END, lines[number])[0].lstrip(" \t#/*;-")
        yield from (Waiver(number, entry, why, span, below, alone) for entry, why in _parsed(text))


def _comment_before_waiver(line: str) -> re.Match[str] | None:
    """The last comment sign before the waiver. An earlier one may be code, as in `a // b`."""
    signs = re.finditer(_STRING_OR_COMMENT, line)
    before = [m for m in signs if not m["string"] and MARK in line[m.end() :].lower()]
    first_waiver = line.lower().find(MARK, before[0].end()) if before else 0
    return next((each for each in reversed(before) if each.end() <= first_waiver), None)


def _end_of_block_comment(lines: list[str], number: int) -> int:
    """The last line of the comment of several lines that holds this one, or 0."""
    for first in range(number, max(number - _MAX_COMMENT_LINES, 0), -1):
        for opener, closer in map(str.split, _BLOCK_COMMENTS):
            if lines[first - 1].lstrip().startswith(opener):
                rest = enumerate(lines[first - 1 : number + _MAX_COMMENT_LINES], first)
                last = next((each for each, text in rest if closer in text), 0)
                return last if last >= number and last > first else 0
    return 0


def _parsed(text: str) -> list[tuple[str, str]]:
    """Each entry that a waiver at the start of the text names, with the reason."""
    if not (match := re.match(_WAIVER, text)):
        return []
    return [(name, _reason(match[2])) for name in re.findall(r"[^\s,]+", match[1] or match[3])]


def in_message(message: str) -> list[Waiver]:
    """The waivers on any line of a commit message, as squashing leaves trailers in the middle."""
    lines = re.sub(_FOLDED, lambda match: " ".join(match[0].split()), message).split("\n")
    return [Waiver(0, *each) for line in lines for each in _parsed(line.lstrip(" \t*-"))]


def _reason(text: str | None) -> str:
    reason = (text or "").strip().rstrip("#/;, \t")
    is_given = any(map(str.isalnum, reason)) and reason.strip("<>").upper() != PLACEHOLDER
    return reason if is_given else ""


def by_line(
    waivers: dict[int, list[Waiver]], statements: Statements, starts: Collection[int]
) -> dict[int, list[Waiver]]:
    """The waivers that apply to each of `starts`, the lines on which one check's matches start."""
    near: dict[int, list[Waiver]] = defaultdict(list)
    for waiver in chain.from_iterable(reversed(waivers.values())):
        targets = ([n for n in lines if n in starts] for lines in _targets(waiver, statements))
        hits = [lines for lines in targets if lines]
        if not hits:
            continue
        if waiver.alone:
            # A second waiver for one entry in one place is meant for what the first does not cover.
            hits.sort(key=lambda lines: any(w.entry == waiver.entry for w in near[lines[0]]))
        for line in hits[0]:
            near[line].append(waiver)
    return near


def _targets(waiver: Waiver, statements: Statements) -> Iterator[Collection[int]]:
    """Yield the groups of lines that a waiver may be meant for, the likeliest first."""
    line = waiver.line
    if waiver.alone:
        # The rest of its own comment may hold a match, such as a TODO.
        yield range(line, waiver.below)
    else:
        yield from _targets_from(line, statements)
        yield statements.closed_by(line)
    yield from _targets_from(waiver.below, statements)
    # A formatter turns `if (a) { b }` into a block, and moves a comment after `{` into the block.
    above = statements.next_code(line, -1)
    if waiver.alone and statements.code(above).endswith("{"):
        yield statements.lines_of(above)
    if waiver.alone and re.match(_CONTROL, statements.code(waiver.below)):
        last = statements.lines_of(waiver.below)[-1]
        yield statements.lines_of(statements.next_code(last, 1))


def _targets_from(line: int, statements: Statements) -> Iterator[Collection[int]]:
    """Yield the line's statement, but first its list item if the line is in the middle of it."""
    lines = statements.lines_of(line)
    if line not in (lines[0], lines[-1]):
        yield statements.item_at(line)
    yield lines


def comment_sign(path: str, text: str) -> str:
    """What starts a comment in this file's code, or "" if it is not known to hold code."""
    if extension(path) in COMPONENTS:
        return "//"
    sign = (comment_forms(path, text) or [""])[0]
    language = written_in(path, text)
    return sign if sign != "#" or (language and language.grammar != "yaml") else ""


def comment_for(path: str, entry: str, text: str = "", line: int = 0) -> str:
    """The comment to write on this line, or nothing if the file's format has no comments."""
    above = "\n".join(text.split("\n")[:line]) if extension(path) in COMPONENTS else ""
    in_script = above.count("<script") > above.count("</script") or above.count("---") == 1
    forms = ("//",) if in_script else comment_forms(path, text, unknown=("#",))
    if not forms:
        return ""
    opener, _, closer = forms[0].partition(" ")
    return f"{opener} {MARK}: {entry} -- {PLACEHOLDER} {closer}".rstrip()
