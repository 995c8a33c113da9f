"""Which entries a commit or a branch may have made untrue.

A function is edited for many reasons, and an entry states one thing about it. Its lines are found
from the commit that the entry came from, or else from its rarer words. Failing both, all count.
"""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from gitmem.code import CHANGED, FRESH, MISSING, MOVED, Verdict, verify
from gitmem.code.dead_paths import Removals
from gitmem.code.moves import Moves
from gitmem.code.outline import Outline, Outlines
from gitmem.errors import GitmemError
from gitmem.git import commits
from gitmem.git.changes import Change
from gitmem.git.repo import Repo
from gitmem.markdown import sections
from gitmem.store import items
from gitmem.store.entry import Entry
from gitmem.store.findings import Finding
from gitmem.store.items import Source
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store
from gitmem.text import words

# The worst state first.
_ADVICE = {
    MISSING: "update the entry, or set `status: archived`",
    CHANGED: "if the entry still holds, run `git mem verify --accept {}`",
    MOVED: "run `git mem verify --fix`",
}
# A word is too common to locate anything if it is on more than this number and share of lines.
_COMMON_IN_FILE, _COMMON_IN_SYMBOL = (6, 0.02), (3, 0.05)
# Up to this many lines, cited code does one thing, and any value in it may be the one stated.
_FEW_LINES = 60
_FEW_TOKENS = 8
# A shorter line, such as `else`, is found anywhere.
_MIN_LINE_LENGTH = 6
_MAX_COMPARED_LINES = 20_000
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_DIGITS = {word: str(number) for number, word in enumerate(_NUMBERS.split()) if number > 1}
# Commas, quotes and parentheses come and go with a formatter.
_TOKEN = re.compile(r"""\w+|[^\w\s,;'"`(){}]""")
_VALUE = re.compile(r"\d\w*|(?i:true|false|none|null|nil|not|and|or|min|max)|[-+*/%<>=!&|]")
_CONDITION = re.compile(r"\b(?:if|elif|elsif|unless|while)\b")
_EXITS = frozenset(("return", "raise", "throw", "continue", "break", "next", "exit", "panic"))


class Topic(NamedTuple):
    """What an entry is about: its words, and the lines edited by the commit that it came from."""

    terms: frozenset[str]
    lines: frozenset[str] = frozenset()

    @classmethod
    def of(cls, title: str, text: str, edited: Iterable[str] = ()) -> "Topic":
        parts = [s.text for s in sections.sections(text) if s.key not in sections.REFERENCES]
        spelled = words.split("\n".join([title, *parts]))
        spelled += [_DIGITS[word.lower()] for word in spelled if word.lower() in _DIGITS]
        lines = (line for line in map(_normalized, edited) if len(line) >= _MIN_LINE_LENGTH)
        return cls(frozenset(_terms(spelled)), frozenset(lines))


class _Edit(NamedTuple):
    """A changed run of cited lines: its positions before and after, and the tokens that differ."""

    old: range
    new: range
    removed: list[str]
    added: list[str]


def at_commit(repo: Repo, store: Store, changes: Sequence[Change], severity: str) -> list[Finding]:
    """One finding for each live entry whose subject the staged change is the first to touch."""
    commit = _Change(Snapshot.commit(repo, "HEAD"), Snapshot.index(repo), changes, store)
    removals = Removals(commit.moves, dict.fromkeys(commit.removed, ""))
    findings = []
    for entry in store.citing_changed(changes):
        if verdicts := [*commit.sources(entry), *removals.once_cited_by(entry)]:
            states = {verdict.state for verdict in verdicts}
            state = next(state for state in _ADVICE if state in states)
            parts = [*(verdict.summary for verdict in verdicts), _ADVICE[state].format(entry.name)]
            line = items.line_of(verdicts[0].item, store.text(entry))
            message = "; ".join(parts)
            findings.append(Finding(entry.path, line, 1, f"source-{state}", severity, message))
    return findings


def on_branch(
    base: Snapshot, head: Snapshot, worse: Sequence[Verdict], changes: Sequence[Change]
) -> list[Verdict]:
    """Of what got `worse` since `base`, what the commit hook would name if it were one commit.

    That leaves out edits that miss an entry's subject, and adds what such an edit would hide.
    """
    branch = _Change(base, head, changes, head.store)
    found = {(v.entry.path, v.item): v for v in worse if not branch.is_unrelated_edit(v)}
    for entry in head.store.citing_changed(changes):
        for verdict in (each for each in branch.sources(entry) if each.state == CHANGED):
            found.setdefault((entry.path, verdict.item), verdict)
    return sorted(found.values(), key=lambda verdict: verdict.entry.path)


class _Change:
    def __init__(
        self, before: Snapshot, after: Snapshot, changes: Sequence[Change], store: Store
    ) -> None:
        self.history, self.moves, self.store = Moves(before), Moves(after, changes), store
        self.before, self.after = self.history.outlines, self.moves.outlines
        self.edited = {change.old_path for change in changes if change.status != "A"}
        self.removed = [change.old_path for change in changes if change.status in "DR"]

    def is_unrelated_edit(self, verdict: Verdict) -> bool:
        """Whether the source was fresh, and the edit misses the lines that the entry describes."""
        was_fresh = not verdict.is_prose and self._baseline(verdict.source) == verdict.source
        return was_fresh and not self._affects_entry(verdict, self.before, self.after)

    def sources(self, entry: Entry) -> Iterator[Verdict]:
        for item in entry.sources:
            source = items.parse(item)
            if not (baseline := self._baseline(source)):
                continue
            verdict = verify.check_item(self.moves, entry, str(baseline))._replace(item=item)
            if verdict.state == FRESH or (verdict.is_stale and verdict.current == source):
                continue
            was_stale = source.is_comparable and baseline != source
            is_affected = self._affects_entry(verdict, self.before, self.after)
            if is_affected and not (was_stale and self._was_reported(verdict, source)):
                yield verdict

    def _affects_entry(self, verdict: Verdict, before: Outlines, after: Outlines) -> bool:
        """Whether the change between two snapshots touches what a verdict's entry is about."""
        if verdict.state != CHANGED or verdict.current is None:
            return True
        old, new = before.get(verdict.source.path), after.get(verdict.current.path)
        if old is None or new is None:
            return True
        entry, diffs = verdict.entry, []
        if commit := entry.field("commit"):
            # This clone may lack the commit that the entry was learned from.
            with suppress(GitmemError):
                diffs = commits.read(self.moves.repo, commit).files()
        edited = [line for diff in diffs for h in diff.hunks for line in (*h.removed, *h.added)]
        topic = Topic.of(entry.title, self.store.text(entry), edited)
        return is_touched(topic, old, new, verdict.current.symbol)

    def _baseline(self, source: Source) -> Source | None:
        """The source as it was before, if the change touches it."""
        if source.path not in self.edited:
            return source if any(items.covers(source.path, p) for p in self.removed) else None
        outline = self.before.get(source.path)
        if outline is None:
            return None
        if source.is_comparable and outline.matches(source.symbol, source.fingerprint):
            return source
        names = outline.lookup(source.symbol) if source.symbol else [""]
        if len(names) != 1:
            return None
        if source.fingerprint and not source.is_comparable:
            return source
        return Source(source.path, names[0], outline.fingerprint(names[0]))

    def _was_reported(self, verdict: Verdict, source: Source) -> bool:
        """Whether an earlier commit already touched the entry's subject, and so was warned."""
        anchored = verdict.is_stale and self.history.when_anchored(source, verdict.entry)
        so_far = verdict._replace(state=CHANGED, current=verdict.source)
        return not anchored or self._affects_entry(so_far, anchored, self.before)


def is_touched(topic: Topic, before: Outline, after: Outline, name: str) -> bool:
    """Whether the edit to a symbol, or for "" to the file, touches what the topic is about."""
    old, new = before.code_lines(name), after.code_lines(name)
    if not (old and new) or len(old) + len(new) > _MAX_COMPARED_LINES:
        return True
    if not (edits := list(_edits(old, new))):
        return True
    terms = topic.terms - _terms_in(name.rpartition(".")[2])
    rare = _rare(terms, before.code_lines(""), _COMMON_IN_FILE)
    is_short = len(old) <= _FEW_LINES
    for edit in edits:
        is_new_value = edit.old and all(map(_VALUE.fullmatch, edit.removed + edit.added))
        restores = any(_normalized(new[index]) in topic.lines for index in edit.new)
        if rare & _terms(edit.removed) or (is_short and is_new_value) or restores:
            return True
    if written := {n for n, line in enumerate(old) if _normalized(line) in topic.lines}:
        return any(written.intersection(edit.old) for edit in edits)
    subject = _lines_with(rare, old) or _lines_with(_rare(terms, old, _COMMON_IN_SYMBOL), old)
    # A commit that only replaces a few tokens is changing a fact, whatever words it has.
    is_swap = len(edits) == 1 and 0 < len(edits[0].removed) <= _FEW_TOKENS - len(edits[0].added)
    if not subject or (is_short and is_swap):
        return True
    mentioned = _lines_with(set(terms), old)
    return any(
        rare & _terms(e.added) or _is_at_or_under(e, subject, old) or _guards(e, mentioned, old)
        for e in edits
    )


def _rare(terms: Collection[str], lines: list[str], common: tuple[int, float]) -> set[str]:
    counts = Counter(term for line in lines for term in _terms_in(line))
    number, share = common
    return {term for term in terms if counts[term] <= max(number, share * len(lines))}


def _lines_with(terms: set[str], lines: list[str]) -> set[int]:
    return {index for index, line in enumerate(lines) if terms & _terms_in(line)}


def _guards(edit: _Edit, targets: set[int], lines: list[str]) -> bool:
    """Whether an edit changes if a target line is reached: by a new exit, or in a condition."""
    if edit.old.start > max(targets):
        return False
    if not edit.old:
        return not _EXITS.isdisjoint(edit.added)
    head = edit.old[-1]
    if not (edit.removed and _CONDITION.search(lines[head])):
        return False
    depth = _indent(lines[head])
    under = takewhile(lambda n: _indent(lines[n]) > depth, range(head + 1, len(lines)))
    block = (head, *under)
    return any(n in targets or _EXITS.intersection(_TOKEN.findall(lines[n])) for n in block)


def _edits(old: list[str], new: list[str]) -> Iterator[_Edit]:
    matcher = difflib.SequenceMatcher(None, [*map(_normalized, old)], [*map(_normalized, new)])
    for tag, i, j, k, m in matcher.get_opcodes():
        was, now = (_TOKEN.findall(" ".join(lines)) for lines in (old[i:j], new[k:m]))
        if tag != "equal" and was != now:
            removed, added = Counter(was) - Counter(now), Counter(now) - Counter(was)
            yield _Edit(range(i, j), range(k, m), list(removed), list(added))


def _is_at_or_under(edit: _Edit, targets: set[int], lines: list[str]) -> bool:
    """Whether an edit is to a target line, or to what is indented under one."""
    enclosing = set(edit.old)
    depth = _indent(lines[edit.old.start]) if edit.removed else 0
    for above in range(edit.old.start - 1, 0, -1):
        if not depth:
            break
        if _indent(lines[above]) < depth:
            enclosing.add(above)
            depth = _indent(lines[above])
    return not targets.isdisjoint(enclosing)


def _terms(spelled: Iterable[str]) -> set[str]:
    return {t for word in spelled for t in words.terms_of(word) or filter(str.isdigit, [word])}


@lru_cache(maxsize=_MAX_COMPARED_LINES)
def _terms_in(text: str) -> frozenset[str]:
    """A line's terms. Cached, as each entry that cites a file asks about the same lines."""
    return frozenset(_terms(words.split(text)))


def _normalized(line: str) -> str:
    return " ".join(_TOKEN.findall(line))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
