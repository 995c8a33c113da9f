"""The one query for the reasons behind a place in the code, and how each is tied to it."""

import os
import re
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gitmem.errors import GitmemError
from gitmem.git import commits, history, lineage
from gitmem.git.commits import FileDiff, Hunk
from gitmem.git.history import Spans
from gitmem.git.lineage import Trace
from gitmem.git.repo import Repo
from gitmem.markdown import sections
from gitmem.recall import commit_reasons
from gitmem.recall.commit_reasons import NO_TASK, Focus, Task
from gitmem.recall.results import ENTRY, Reason
from gitmem.store import items, ties
from gitmem.store.conversations import Reader, listed
from gitmem.store.entry import INSTRUCTIONS, RECORD, Entry
from gitmem.store.records import references
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store
from gitmem.store.ties import Tie
from gitmem.system import files
from gitmem.system.cache import Cache
from gitmem.text import words
from gitmem.text.keys import grouped

if TYPE_CHECKING:
    from gitmem.code.outline import Outline

# The `how` of an entry that is about another part of the file.
ELSEWHERE = "elsewhere"

# An entry's score: if it cites the very symbol, if its scope covers the file, and by other ties.
BY_SYMBOL, _BY_SCOPE = 1.0, 0.5
_SCORES = {ties.SOURCE: 0.8, ties.MENTION: 0.6, ties.EVERYWHERE: 0.3, ELSEWHERE: 0.1}
_MAX_COMMITS, _MAX_COMMITS_IF_TIMED = 500, 100
_SEARCHED_FOR_NAMES = 2000  # of the newest commits, for a file's or a symbol's name
_MAX_NAMES = 8  # both the symbols searched for, and the commits found
_MAX_SECONDS = 15  # for one file's history, when a person or an MCP client waits
_CHANGE_MARGIN = 3  # lines on each side
_NARROW_LINES = 100  # more lines cover several subjects, and the task must pick among them
_CALLEE_MATCH = 0.6  # how well a symbol matches the task if the best symbol uses it
_MAX_BYTES = 1 << 21  # more than an outline parses
_COMPOUND = r"[a-z](?:_[a-z]|[A-Z])"  # a name that no message would use as a plain word


class Place(NamedTuple):
    """A file, whole unless `spans` or `symbols` narrow it, or a folder if `path` ends in a slash.

    `spans` are first and last lines, in the work tree or, if there is a `rev`, in that commit.
    Those of a change have a `margin`: so many lines around them count too.
    """

    path: str
    spans: Spans = ()
    symbols: tuple[str, ...] = ()
    rev: str = ""
    margin: int = 0


def changed_by(hunks: Sequence[Hunk], path: str, rev: str) -> Place:
    """Return the lines in `rev` that a change rewrote or removed, or the two around new ones."""
    lengths = [(hunk.old_start, len(hunk.removed) or 2) for hunk in hunks]
    spans = [(first, first + length - 1) for first, length in lengths]
    return Place(path, spans, rev=rev, margin=_CHANGE_MARGIN)


def at(
    repo: Repo,
    store: Store,
    place: Place,
    task: Task = NO_TASK,
    seconds: float | None = None,
    reader: Reader | None = None,
) -> list[Reason]:
    """Return the reasons behind a place: entries and records, kept turns, then commits.

    `task` is what the user is doing. It picks among the symbols of a whole file, and among many
    commits. After `seconds` the older commits are left out, as is whatever this clone lacks.
    Only a `reader` is given kept turns. An entry comes without its text: see `text_of`.
    """
    code, past, former = _Code(repo, place), list[Reason](), list[str]()
    if seconds != 0:
        with suppress(GitmemError):
            past, former = _commits(repo, code, task, seconds)
    passages = []
    if reader and listed(repo):
        # It opens the search index.
        from gitmem.recall import conversations

        paths = [place.path.removesuffix("/"), *former]
        asked = code.symbols_at(code.spans)
        passages = conversations.about(repo, reader, paths, asked, code.symbols, task)
    return _entries(store, code, past) + passages + past


def of_entry(entry: Entry) -> Reason:
    """Return an entry as a reason, without its text, which is read when it is shown."""
    return Reason(
        ENTRY if entry.layer else entry.kind,
        entry.name,
        entry.title,
        "",
        type=entry.kind,
        date=entry.field("updated") or entry.field("created"),
        path=entry.path,
        reviewed=entry.reviewed,
        origin=entry.field("commit"),
    )


def text_of(store: Store, reason: Reason) -> str:
    """Return a reason's text, which for an entry is its conclusion."""
    entry = store.at(reason.path)
    return sections.summary(store.text(entry)) if entry else reason.text


class _Code:
    """The code at a place. It is read and parsed only if a question needs that."""

    def __init__(self, repo: Repo, place: Place) -> None:
        self._repo, self.place = repo, place

    @cached_property
    def spans(self) -> Spans:
        named = (span for name in self.place.symbols for span in self.spans_of(name))
        return [*self.place.spans, *named]

    @property
    def is_broad(self) -> bool:
        """Whether it is too long to be about any one thing."""
        if self.place.margin or (self.place.symbols and self.spans):
            return False
        return not 0 < _length(self.spans) <= _NARROW_LINES

    @cached_property
    def symbols(self) -> dict[str, Spans]:
        """The lines of each symbol. They are cached, as parsing takes longer than all else."""

        def parse() -> dict[str, Spans]:
            found = self._outline.symbols
            return {name: [(each.first, each.last) for each in found[name]] for name in found}

        name, key = zlib.crc32(os.fsencode(self.place.path)), zlib.crc32(self._content)
        cache: Cache[dict[str, Spans]] = self._repo.cache(f"symbols/{name:08x}", key, shared=True)
        return cache.get(parse) if self._content else {}

    def spans_of(self, typed: str) -> Spans:
        """Return the lines of a symbol, as a person would name it."""
        names = [typed] if typed in self.symbols else self._outline.lookup(typed)
        return [span for name in names for span in self.symbols.get(name, ())]

    def symbols_at(self, spans: Spans) -> list[str]:
        if not spans:
            return []
        return [name for name in self.symbols if _overlap(self.symbols[name], spans)]

    def match_by_symbol(self, task: Task) -> dict[str, float]:
        """Return how well each of the symbols here matches the task, from 0 to 1."""
        here = self.symbols_at(self.spans) if self.spans else list(self.symbols)
        if self.place.margin:
            # A rule for a small function applies whichever of its lines an edit touched.
            return {name: 1 for name in here if _length(self.symbols[name]) <= _NARROW_LINES // 2}
        if not (self.is_broad and here):
            return dict.fromkeys(here, 0)
        lines, texts = files.text_of(self._content).split("\n"), {}
        for name in here:
            body = (line for first, last in self.symbols[name] for line in lines[first - 1 : last])
            texts[name] = name.rpartition(".")[2], " ".join(body)
        matches = task.matches(texts)
        best = max(matches, key=lambda name: matches[name])
        used = set(words.split(texts[best][1])) if matches[best] else set()
        callees = [name for name in here if name.rpartition(".")[2] in used]
        return matches | {name: max(matches[name], _CALLEE_MATCH) for name in callees}

    @cached_property
    def _content(self) -> bytes:
        repo, rev = self._repo, self.place.rev
        with suppress(GitmemError):
            snapshot = Snapshot.commit(repo, rev) if rev else Snapshot.disk(repo)
            return snapshot.read(self.place.path, _MAX_BYTES, follow=not rev) or b""
        return b""

    @cached_property
    def _outline(self) -> "Outline":
        from gitmem.code.outline import Outline

        return Outline(self.place.path, self._content)


def _commits(
    repo: Repo, code: _Code, task: Task, seconds: float | None
) -> tuple[list[Reason], list[str]]:
    """Return the commits behind the code, and the names that its file had before."""
    path, rev, margin = code.place.path, code.place.rev or "HEAD", code.place.margin
    limit = _MAX_COMMITS if seconds is None else _MAX_COMMITS_IF_TIMED
    if path.endswith("/"):
        traces = lineage.of_folder(repo, rev, path, limit)
        return commit_reasons.behind(repo, rev, traces, Focus(), task, limit), []
    diff = None if code.place.rev else commits.uncommitted_file(repo, path)
    traces = lineage.of_file(repo, rev, diff.old_path if diff else path, seconds or _MAX_SECONDS)
    if not traces:
        return [], []
    # A file that this one was split from still exists, and keeps its reasons.
    paths = dict.fromkeys(trace.path for trace in traces)
    former = [name for name in paths if not os.path.exists(os.path.join(repo.root, name))]
    spans = _spans_in_head(diff, code.spans) if diff else code.spans
    if code.spans and not spans:
        return [], former
    committed = _Code(repo, Place(diff.old_path, spans, rev=rev)) if diff else code
    matches = committed.match_by_symbol(task) if task.terms else {}
    if task.terms and not margin:
        traces += _commits_naming(repo, rev, committed, matches)
    # An inner symbol's match replaces that of the one around it.
    by_line: dict[int, float] = {}
    for name in sorted(matches, key=lambda name: -_length(committed.symbols[name])):
        for first, last in committed.symbols[name]:
            by_line |= dict.fromkeys(range(first, last + 1), matches[name])
    focus = Focus(spans, margin, by_line, code.is_broad)
    return commit_reasons.behind(repo, rev, traces, focus, task, limit), former


def _commits_naming(repo: Repo, rev: str, code: _Code, matches: Mapping[str, float]) -> list[Trace]:
    """Trace the commits that name the file or its best symbols, even if they changed only tests."""
    lines = {os.path.basename(code.place.path): 1}
    for symbol in sorted(matches, key=lambda symbol: -matches[symbol]):
        name = symbol.rpartition(".")[2]
        if len(lines) <= _MAX_NAMES and re.search(_COMPOUND, name):
            lines.setdefault(name, code.symbols[symbol][0][0])
    any_name = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, lines))})(?!\w)")
    return [
        Trace(commit.id, code.place.path, 0, {lineage.NAMED: [lines[found[0]]]})
        for commit in history.mentioning(repo, rev, lines, _SEARCHED_FOR_NAMES)
        if (found := any_name.search(commit.message))
    ][:_MAX_NAMES]


def _spans_in_head(diff: FileDiff, spans: Spans) -> Spans:
    """Translate the work tree's line numbers to HEAD's. A span of new lines alone is dropped."""

    def line_before(line: int, *, is_last: bool) -> int:
        shift = 0
        for hunk in diff.hunks:
            # Git numbers an empty side by the line before it.
            old = hunk.old_start if hunk.removed else hunk.old_start + 1
            new = hunk.new_start if hunk.added else hunk.new_start + 1
            if line < new:
                break
            if line < new + len(hunk.added):
                return old + len(hunk.removed) - 1 if is_last else old
            shift = old + len(hunk.removed) - new - len(hunk.added)
        return line + shift

    moved = [(line_before(a, is_last=False), line_before(b, is_last=True)) for a, b in spans]
    return [(first, last) for first, last in moved if first <= last]


def _entries(store: Store, code: _Code, past: Sequence[Reason]) -> list[Reason]:
    """Return a place's entries and records: live ones first, then by tie, maxims, and newest."""
    path = code.place.path
    found = [t if _is_about(t, code) else t._replace(how=ELSEWHERE) for t in _ties(store, path)]
    named = _records_named(store, path, past)
    for record in filter(None, map(store.at, named)):
        found += store.ties.in_force(Tie(record, path, "", ties.MENTION))
    reasons = []
    found.sort(key=lambda tie: (not tie.entry.layer, tie.entry.path))
    for group in grouped((tie.entry.path, tie) for tie in found).values():
        entry, best = group[0].entry, max(group, key=_score)
        reason = of_entry(entry)._replace(
            score=_score(best),
            reviewed=store.is_live(entry),
            weak=best.how == ELSEWHERE,
            replaces=tuple(dict.fromkeys(tie.replaces for tie in group if tie.replaces)),
            how=best.how,
            note=", ".join(filter(None, [named.get(entry.path), store.caveat(entry)])),
        )
        reasons.append(reason)
    reasons.sort(key=lambda each: each.date, reverse=True)
    return sorted(reasons, key=lambda each: (not each.reviewed, -each.score, each.type != "maxim"))


def _ties(store: Store, path: str) -> list[Tie]:
    """The ties to a file, or to a folder and any file in it."""
    if not path.endswith("/"):
        return store.ties.covering(path)
    folder = path.removesuffix("/")
    inside = [each for each in store.other_files() if items.covers(folder, each)]
    found = [tie._replace(symbol="") for group, _ in store.ties.grouped(inside) for tie in group]
    found += [tie for tie in store.ties.covering(folder) if tie.path == folder]
    return [tie for tie in found if not store.is_retired(tie.entry)]


def _is_about(tie: Tie, code: _Code) -> bool:
    """Whether a tie to the file is about the chosen lines, and not only on another symbol."""
    if not (tie.symbol and code.spans):
        return True
    if not (cited := code.spans_of(tie.symbol)):
        # In prose, what follows a path may be a line number.
        return tie.how != ties.SOURCE
    return _overlap(cited, code.spans)


def _length(spans: Spans) -> int:
    return sum(last - first + 1 for first, last in spans)


def _overlap(spans: Spans, others: Spans) -> bool:
    return any(first <= end and start <= last for first, last in spans for start, end in others)


def _score(tie: Tie) -> float:
    if tie.how == ties.MENTION and tie.entry.origin == INSTRUCTIONS:
        # Instructions name many files in passing, so a mention counts for little.
        return _SCORES[ties.EVERYWHERE]
    return BY_SYMBOL if tie.how == ties.SOURCE and tie.symbol else _SCORES.get(tie.how, _BY_SCOPE)


def _records_named(store: Store, path: str, past: Sequence[Reason]) -> dict[str, str]:
    """Map the records that these commits name to a note. Few records cite code themselves."""
    records = [each.path for each in store.records.values() if each.origin == RECORD]
    if not records:
        return {}
    finder = references.RecordFinder(records)
    return {
        found: f"named by commit {commit.ref[:10]}"
        for commit in past
        for reference in references.in_message(f"{commit.title}\n{commit.text}")
        if (found := finder.named(reference, path))
    }
