"""Find the comments that a change adds, and those among them that constrain code elsewhere."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gitmem.capture.markers import KINDS, mentions_marker, opening_marker
from gitmem.git.commits import FileDiff
from gitmem.text.languages import COMMENTS, comment_forms
from gitmem.text.paths import is_prose
from gitmem.text.reasons import unwrap
from gitmem.text.sentences import sentences

_CLOSERS = dict(form.split() for forms in COMMENTS.values() for form in forms if " " in form)
# A line that is for an editor, a compiler or a linter.
_DIRECTIVE = r"-\*- |(?:vim?|pylint|mypy|ruff|fmt|rubocop|go|nolint):|noqa\b|eslint-|/(?:usr/)?bin/"
_IN_SYNC = (
    r"(?i)\b(?:keep|kept|must|needs? to|should)\b.{0,60}\bin (?:sync|step|lockstep)\b|保持同步"
    r"|\b(?:if|when) (?:you )?(?:chang|updat|modif|add|renam).{0,80}\b(?:also|too|as well)\b"
)
# These phrases count only in a sentence that names the other code.
_DEPENDS = (
    r"(?i)\b(?:must|needs? to|ha(?:s|ve) to) (?:\w+ ){0,2}(?:match|mirror|agree|equal|same)\b"
    r"|\b(?:also|remember to|forget to) update\b|\b(?:rel(?:y|ies)|depends?) on this\b|必须[与和]"
)
# For `git grep`: lines that may have a marker or a constraint. A `.*` would take 20 s.
MARKED_LINE = rf"(#|//|\*|--|;|%) *({'|'.join(KINDS)})(:|：)"
BINDING_LINE = " in (sync|step|lockstep)|must match|also update|保持同步"
CODE_NAME = r"\b[A-Za-z]\w{0,60}?(?:_|[a-z][A-Z]|\w\.[a-z])\w*|(?<=`)\w{4,}|\b\w{4,}+(?=\()"
_MAX_LINE = 500


class Comment(NamedTuple):
    """One paragraph of a comment. `text` is without the comment signs."""

    path: str
    first_line: int
    last_line: int
    text: str


def added_comments(diffs: Iterable[FileDiff]) -> Iterator[Comment]:
    for path, hunk in ((diff.path, hunk) for diff in diffs for hunk in diff.hunks):
        openers, added = comment_openers(path), "\n".join(hunk.added)
        has_marker = openers and mentions_marker(added)
        if not has_marker and not any(opener in added for opener in openers):
            continue
        lines: list[str] = []
        closer = ""
        for number, line in enumerate([*hunk.added, ""], hunk.new_start):
            text, closer = _comment_text(line.strip(), openers, closer)
            if text and not re.match(_DIRECTIVE, text):
                lines.append(text)
                continue
            if lines:
                yield Comment(path, number - len(lines), number - 1, "\n".join(lines))
            lines = []
            if has_marker and (trailing := _trailing_marker(line, openers)):
                yield Comment(path, number, number, trailing)


def comment_openers(path: str) -> tuple[str, ...]:
    return () if is_prose(path) else tuple(form.split()[0] for form in comment_forms(path))


def _comment_text(line: str, openers: tuple[str, ...], closer: str) -> tuple[str, str]:
    """Return a line's comment text, if any, and the closer that is still awaited after it."""
    if len(line) > _MAX_LINE:
        return "", ""
    if not closer:
        if line.startswith(openers):
            opener = next(opener for opener in openers if line.startswith(opener))
            line = line[len(opener) :].lstrip(opener[-1] + "!").removeprefix(":")
            closer = _CLOSERS.get(opener, "")
        elif not (line.startswith("* ") and "/*" in openers and opening_marker(line[2:])):
            return "", ""
    if closer and closer in line:
        line, closer = line.partition(closer)[0], ""
    return line.lstrip("*").strip(), closer


def _trailing_marker(line: str, openers: tuple[str, ...]) -> str | None:
    for opener in openers:
        code, _, comment = line.partition(f" {opener}")
        quoted = comment and any(code.count(quote) % 2 for quote in "\"'`")
        if comment and not quoted:
            text = _comment_text(opener + comment, openers, "")[0]
            if text and opening_marker(text):
                return text
    return None


def binding_sentence(text: str, diff: FileDiff) -> str:
    """Return the sentence of a comment that ties its code to other code, if one does.

    Any other comment is already where its reader will meet it, and needs no entry.
    """
    unwrapped = unwrap(text)
    if not re.search(_IN_SYNC, unwrapped) and not re.search(_DEPENDS, unwrapped):
        return ""
    signs = (*comment_openers(diff.path), "*")
    added = (line for hunk in diff.hunks for line in hunk.added)
    code = (line for line in added if not line.lstrip().startswith(signs))
    this_change = "\n".join([diff.path, *code])
    for sentence in map(unwrap, sentences(text)):
        names_other = any(name not in this_change for name in re.findall(CODE_NAME, sentence))
        if re.search(_IN_SYNC, sentence) or (names_other and re.search(_DEPENDS, sentence)):
            return sentence
    return ""


def letters(lines: Iterable[str]) -> str:
    """Strip spacing, case and comment signs, so that rewrapping a text changes nothing."""
    text = "".join("".join(lines).lower().split())
    for sign in "#/*-;%":
        text = text.replace(sign, "")
    return text
