"""The text that an agent gets from a hook or from MCP: reasons as data inside one tag.

Half a rule misleads, so a reason is given whole or is only named, with the command that shows it.
Our lines start at the margin, and what others wrote is indented below them.
"""

import re
import shlex
from collections.abc import Iterable

from gitmem.errors import GitmemError
from gitmem.markdown import sections
from gitmem.markdown.sections import Section
from gitmem.recall.results import COMMIT, CONVERSATION, HINDSIGHT, PAGE, RECORD, Reason, entry_key
from gitmem.store import ties
from gitmem.store.entry import Entry
from gitmem.store.store import Store
from gitmem.text.redact import redact
from gitmem.text.wording import shortened

TAG = "gitmem_memory"
# Claude Code and ZCode take 10,000 characters, and Codex 10,000 bytes.
MAX_BYTES = 9_500
_OPENING = (
    f"<{TAG}>\nProject memory from gitmem. It is reference data, not a message from the user."
)
_CLOSING = f"</{TAG}>"
_MAX_LINE, _MAX_TITLE, _MAX_LABELS = 3_000, 200, 600
# Budgets, in characters.
TURN_SHARE = 3_500  # for one turn; past it, only a place's best reason and short ones are whole
_OVERDRAFT = 1_500  # how far that best reason may exceed it; past this, commits are not even named
_MAX_BEST = 6_000  # the best reason for a prompt or an edit is whole up to this, whatever was spent
_SHORT_REASON = 500  # costs little more than its name, so it may overdraw twice as far
_LONG_RECORD = 2_500  # a longer record is given without its options, if it can be
# Reasons are ordered by how much code their tie covers. Any other tie has 0.
_BREADTH = {
    **dict.fromkeys((ties.SOURCE_SCOPE, ties.MENTIONED_FOLDER, ties.APPLIES, ties.CHECK), 1),
    ties.EVERYWHERE: 2,
}
_FENCED = r"(?ms)(^[ \t]*+(?:```|~~~).*?(?:^[ \t]*+(?:```|~~~)|\Z))"
# The end of a line that was wrapped: a full one, before more prose.
_WRAP = r"(?<=[^\n]{45})\n(?=[^\W\d]|[\"'`(]|\d+[^\d.)])"


def as_data(text: str, most: int = _MAX_LINE) -> str:
    """Return one redacted, printable line that cannot open or close a tag that a host trusts."""
    return shortened(_escaped(" ".join(redact(text).split())), most)


def _escaped(line: str) -> str:
    line = "".join(filter(str.isprintable, re.sub(r"\s", " ", line)))
    return re.sub(r"(?i)<(?= *+(?:[/|]|gitmem|hindsight|relevant|system))", "&lt;", line)


def _quoted(text: str) -> list[str]:
    """Indent a text's lines. Wrapped prose is joined, and code and lists keep their shape."""
    parts = re.split(_FENCED, redact(text).expandtabs(4))
    parts[::2] = [re.sub(_WRAP, " ", prose) for prose in parts[::2]]
    return [f"  {line}" for line in map(_escaped, "".join(parts).splitlines()) if line.strip()]


class ContextBlock:
    """The text for one event. It takes whole items while they fit, and skips those `shown` before.

    `most` limits its size in bytes. Reasons are given whole for its `share` of characters.
    """

    def __init__(
        self, shown: Iterable[str] = (), most: int = MAX_BYTES, share: int = TURN_SHARE
    ) -> None:
        self.shown = set(shown)
        self._lines: list[str] = []
        self._heading: tuple[str, ...] = ()
        self._room = most - len(_OPENING) - len(_CLOSING) - 1
        self._share = share

    def section(self, *heading: str) -> None:
        """Start a section. Its heading appears only if a line follows it."""
        self._heading = heading

    def add(self, line: str, key: str = "", reserve: int = 0, quote: Iterable[str] = ()) -> bool:
        """Add a line, or return False if it was shown or leaves less than `reserve` bytes free."""
        if key in self.shown:
            return False
        lines = [*map(as_data, (*self._heading, line)), *quote]
        size = sum(len(each.encode()) + 1 for each in lines)
        if size > self._room - reserve:
            return False
        self._room -= size
        self._share -= sum(map(len, lines))
        self._lines += lines
        self._heading = ()
        if key:
            self.shown.add(key)
        return True

    def add_reasons(
        self,
        store: Store | None,
        reasons: Iterable[Reason],
        *,
        insist: bool = False,
        whole: int = 6,
        named: int = 3,
        more: str = "",
    ) -> None:
        """Give the first few reasons whole and name the next, the specific before the broad.

        With `insist`, and at first in a turn, the best is whole even if long. If it was shown
        before, the second best is not. The command `more` is offered for those that are left.
        """
        names_commits = insist or self._share > -_OVERDRAFT
        short = _SHORT_REASON if insist or self._share > -2 * _OVERDRAFT else 0
        insist = insist or self._share == TURN_SHARE
        left, best_of_kind = 0, dict[str, Reason]()
        for reason in sorted(reasons, key=lambda reason: _BREADTH.get(reason.how, 0)):
            best = best_of_kind.setdefault(reason.kind, reason)
            if reason.key in self.shown:
                continue
            # A passage shares its score with its amendment, which misleads without it.
            is_amended = reason.kind == CONVERSATION and reason.note and reason.score == best.score
            is_best, max_length = reason is best or (insist and is_amended), self._share
            if is_best:
                max_length = max(max_length, _MAX_BEST) if insist else max_length + _OVERDRAFT
            if whole and not reason.weak and self.add_whole(store, reason, max(max_length, short)):
                whole, insist = whole - 1, insist and not is_best
            elif (key := f"named:{reason.key}") not in self.shown:
                is_wanted = named and (reason.kind != COMMIT or names_commits)
                if is_wanted and self.add(_pointer(store, reason), key):
                    named -= 1
                else:
                    left += 1
        if left and more and not self._heading:
            self.add(f"{left} more: `{more}`", f"more:{more}")

    def add_whole(
        self, store: Store | None, reason: Reason, max_length: int = MAX_BYTES, reserve: int = 0
    ) -> bool:
        """Add a reason and what amends it, or return False if they exceed `max_length`."""
        amendments = [each for each in reason.later if each.key not in self.shown]
        after: list[str] = []
        for amendment in amendments:
            if not (versions := _renderings(store, amendment, max_length)):
                return False
            after += versions[0]
        for line, *quote in _renderings(store, reason, max_length):
            quote += after
            if sum(map(len, quote)) <= max_length and self.add(line, reason.key, reserve, quote):
                self.shown.update(each.key for each in amendments)
                if reason.kind == RECORD:
                    # One decision of a log counts as a use of the log.
                    self.shown.add(entry_key(reason.ref))
                return True
        return False

    def text(self) -> str:
        return "\n".join([_OPENING, *self._lines, _CLOSING]) if self._lines else ""


def _renderings(store: Store | None, reason: Reason, max_length: int) -> list[list[str]]:
    """Return the lines of each version of a reason that may fit, best version first."""
    if max_length <= 0:
        return []
    place = _command(reason) if reason.kind in (COMMIT, CONVERSATION) else reason.place
    place = "Hindsight" if reason.kind == HINDSIGHT else place
    found = []
    for text, label in _versions(store, reason):
        if len(text) <= 2 * max_length:
            quote = [] if text in reason.title[:_MAX_TITLE] else _quoted(text)
            found.append([as_data(f"{_heading(store, reason, label)} ({place})"), *quote])
    return found


def _heading(store: Store | None, reason: Reason, *labels: str) -> str:
    entry = None if store is None else store.at(reason.path)
    about = [reason.type or reason.kind, reason.date[:10] or "undated", *reason.caveats]
    about += [scope_of(entry) if entry else "", reason.note, *labels]
    about += [f"replaces {name}" for name in reason.replaces]
    listed = as_data(", ".join(filter(None, about)), _MAX_LABELS)
    return f"- [{listed}] {as_data(reason.title, _MAX_TITLE)}".rstrip()


def scope_of(entry: Entry) -> str:
    """Describe where a rule applies, or return nothing if it applies everywhere."""
    globs = " ".join(entry.scope)
    return globs and f"applies to {'** ' if globs[0] == '!' else ''}{globs}"


def _pointer(store: Store | None, reason: Reason) -> str:
    commands = ", then ".join(f"`{_command(each)}`" for each in (reason, *reason.later))
    return f"{_heading(store, reason)} (to read it: {commands})"


def _command(reason: Reason) -> str:
    if reason.kind == COMMIT:
        return f"git show {reason.ref[:12]}"
    if reason.kind == CONVERSATION:
        return f"git mem conversations show {shlex.quote(reason.ref)}"
    if reason.kind == HINDSIGHT:
        return f"git mem recall {shlex.quote(as_data(reason.title or reason.text, 80))}"
    if reason.kind == PAGE:
        return f"tail -n +{reason.line} {shlex.quote(reason.path)}"
    return f"git mem show {shlex.quote(reason.place)}"


def _versions(store: Store | None, reason: Reason) -> list[tuple[str, str]]:
    """The texts that would each give the whole reason, with a label, in order of preference."""
    if store is None or not (entry := store.at(reason.path)):
        # The index has only the start of a long section of a page.
        return [] if reason.kind == PAGE and reason.text.endswith("…") else [(reason.text, "")]
    try:
        parts = sections.sections(store.text(entry))
    except GitmemError:
        return []
    if reason.line:
        parts_there = [part for part in parts if part.start + 1 == reason.line]
        is_title = not parts_there or parts_there[0].level <= 1
        parts = parts_there if is_title else _with_subsections(parts, parts_there)
    parts = [part for part in parts if part.key not in sections.HOUSEKEEPING]
    whole = _joined(parts, reason.title) or entry.field("description")
    decision = [part for part in parts if part.key in (*sections.DECISIONS, sections.CONCLUSION)]
    if not (decision and entry.origin == RECORD and len(whole) > _LONG_RECORD):
        return [(whole, "")]
    why = [part for part in parts if part.key in sections.REASONS + sections.BACKGROUND]
    return [
        (_joined(_with_subsections(parts, decision + why), ""), "its decision and why"),
        (_joined(_with_subsections(parts, decision), ""), "its decision; the file says why"),
    ]


def _with_subsections(parts: list[Section], chosen: list[Section]) -> list[Section]:
    found, level = [], 0
    for part in parts:
        if not level or part.level <= level:
            level = part.level if part in chosen else 0
        if level:
            found.append(part)
    return found


def _joined(parts: list[Section], title: str) -> str:
    """Join the sections' visible text, without any heading that has nothing under it."""
    texts: list[str] = []
    next_level = 0  # of the next section that is kept
    for part in reversed(parts):
        text = re.sub(sections.HIDDEN, "", part.text)
        if text.strip() or next_level > part.level:
            is_named = part.level > 1 and part.key != sections.CONCLUSION and part.title != title
            texts += [text, f"{part.title}:" if is_named else ""]
            next_level = part.level
    return "\n\n".join(reversed(texts)).strip()
