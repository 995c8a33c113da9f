"""The team's own rules, written as blocks in entries: what a check is, and what it finds."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitmem.store.findings import ERROR, Finding
from gitmem.store.ties import Globs, Scope
from gitmem.text.keys import grouped
from gitmem.text.wording import shortened

TEXT, SYNTAX, IMPORTS, PAIR, FROZEN, NAME = "text", "syntax", "imports", "pair", "frozen", "name"
# These look inside files. The other kinds look at which files changed.
BY_CONTENT = (TEXT, SYNTAX, IMPORTS)
INVALID, UNCHECKED = "invalid-check", "unchecked-file"
# The key under which an entry keeps the names that waivers may still call it by.
FORMERLY = "formerly"
_MAX_EXCERPT = 120


class CheckBlock(NamedTuple):
    """The contents of a `gitmem-check` block, as plain values that can be cached.

    `pattern` is a regular expression, or for a syntax check ast-grep's configuration as JSON.
    For an imports check it is `{"imports": [MODULE]}`.
    `files` are the globs of `changes` or `frozen`, and `partners` those of `with`.
    Only a text that has one word from each group in `needs` can match.
    """

    kind: str
    pattern: str = ""
    languages: tuple[str, ...] = ()
    needs: tuple[tuple[str, ...], ...] = ()
    files: Globs = ()
    partners: Globs = ()
    within: Globs = ()
    excepted: Globs = ()
    message: str = ""
    severity: str = ""

    @property
    def scope(self) -> Scope:
        return Scope(self.within, self.files, self.excepted, self.languages)

    def may_match(self, text: str, path: str = "") -> bool:
        # A relative import leaves out the part of a name that is in the file's own path.
        text = f"{path}\n{text}" if self.kind == IMPORTS else text
        return all(any(_has_word(text, word) for word in group) for group in self.needs)


def _has_word(text: str, word: str) -> bool:
    """Whether `word` occurs whole. A digit may touch it, as in Python's `1if a`."""
    return word in text and bool(re.search(rf"{word}(?<![A-Za-z_]{word})(?![A-Za-z_])", text))


class Check(NamedTuple):
    """A block with its defaults filled in. `path` and `line` are where it is written."""

    entry: str
    path: str
    line: int
    title: str
    block: CheckBlock
    former_names: tuple[str, ...] = ()

    def covers(self, path: str) -> bool:
        return not self.is_written_in(path) and self.block.scope.covers(path)

    def is_written_in(self, path: str) -> bool:
        """Whether the file defines this check, and so would match through its examples."""
        return path == self.path and self.block.kind in BY_CONTENT


class Fault(NamedTuple):
    """Why a check did not run. `rule` is INVALID at its block, or UNCHECKED at a covered file."""

    path: str
    line: int
    entry: str
    rule: str
    message: str

    @property
    def finding(self) -> Finding:
        return Finding(self.path, self.line, 1, self.rule, ERROR, self.message)

    def as_json(self) -> dict[str, object]:
        return {**self.finding._asdict(), "entry": self.entry}


class Violation(NamedTuple):
    """A place where a check is broken.

    `code` is the line that matched, and `reason` the entry's rationale. `comment` is the waiver
    to write there, or "" if the file's format has no comments.
    """

    path: str
    line: int
    column: int
    severity: str
    message: str
    check: Check
    code: str = ""
    reason: str = ""
    comment: str = ""

    @property
    def entry(self) -> str:
        return self.check.entry

    @property
    def place(self) -> tuple[str, int]:
        """The path and line. The line is 0 if the whole file is at fault."""
        return self.path, self.line if self.check.block.kind in BY_CONTENT else 0

    @property
    def finding(self) -> Finding:
        return Finding(self.path, self.line, self.column, self.entry, self.severity, self.message)

    @property
    def excerpt(self) -> str:
        return shortened(self.code, _MAX_EXCERPT)

    def advice(self) -> Iterator[str]:
        """Yield lines that give the rule, its reason, and how to waive it."""
        yield f"Rule:  {self.check.title} ({self.check.path})"
        if self.reason:
            yield f"Why:   {self.reason}"
        if self.check.block.kind not in BY_CONTENT:
            yield f"Waive: in a commit message, write  Gitmem-Allow: {self.entry} -- REASON"
        elif self.comment:
            yield f"Waive: on the line or above it, write  {self.comment}"
        else:
            yield "Waive: this file cannot hold a comment; list it under the check's `except`"

    def as_json(self) -> dict[str, object]:
        about = {"kind": self.check.block.kind, "title": self.check.title, "reason": self.reason}
        return {**self.finding._asdict(), "entry": self.entry, **about}


def explain(violations: Sequence[Violation], limit: int | None = None) -> Iterator[str]:
    """Yield lines with each entry's findings, at most `limit` of them, and then its advice."""
    for group in grouped((each.entry, each) for each in violations).values():
        shown = group[:limit]
        for violation in shown:
            yield str(violation.finding)
            if violation.code:
                yield f"    | {violation.excerpt}"
        if len(shown) < len(group):
            yield f"    and {len(group) - len(shown)} more; `git mem check` lists them all"
        yield from dict.fromkeys(f"  {line}" for each in shown for line in each.advice())


class Waived(NamedTuple):
    """A waiver, where it applies. `line` is 0 if a commit message waives the whole file."""

    path: str
    line: int
    entry: str
    reason: str

    def as_json(self) -> dict[str, object]:
        return {**self._asdict(), "line": self.line or 1}


def where(path: str, line: int) -> str:
    return f"{path}:{line}" if line else path


class Enforced(NamedTuple):
    """The result of running checks. `unused` are the waivers that waive nothing."""

    violations: list[Violation]
    waived: list[Waived]
    unused: Sequence[Waived] = ()
