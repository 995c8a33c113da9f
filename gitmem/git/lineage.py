"""Which commits shaped which lines of a file, through renames, moves and formatting.

Blame names only the last commit to touch a line. Here each commit's patch is undone in turn, newest
first, and every line remembers where it is today, so a replaced line's commit is found too.
"""

import os
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import NamedTuple

from gitmem.git import changes, commits, history
from gitmem.git.commits import Commit
from gitmem.git.repo import OFFLINE, GitFailed, Repo
from gitmem.system import process
from gitmem.text.keys import grouped, without_layout

# What a commit did at a line. Any other mark is the id of the commit that replaced what it wrote.
WROTE, REMOVED, MOVED, NAMED = "wrote", "removed", "moved", "named"

_MAX_COMMITS = 3000
_MAX_DEPTH = 2  # How many moves between files are followed, one after another.
_MAX_MOVERS = 12  # How many of a file's commits are searched for such a move.
_MAX_SOURCES = 3  # A line that more files lose at once is boilerplate, such as a licence.
_CONTEXT = 2
_SPACE = b" \t\r"
_DISTINCT_LINE = 12  # A line with fewer characters recurs by chance.
_DISTINCT_MOVE = 60  # So does a shorter text that seems to come from another file.
# Moving a few lines can be the fix, as with the order of two calls. Moving more is tidying.
_MAX_MOVED = 8
# A line that became more lines than this is traced to only the first few.
_MAX_SPREAD = 8

# Where a line is in today's file, if it is followed, and WROTE or what replaced it.
_Tag = tuple[tuple[int, ...], str]
_Line = tuple[bytes, _Tag]
_NOWHERE: _Tag = ((), WROTE)


class Trace(NamedTuple):
    """What one commit did to a file."""

    commit: str
    path: str  # The file's name in that commit.
    size: int  # How many lines the commit changed.
    lines: dict[str, list[int]]  # Today's line numbers by mark. Empty if the clone lacks the patch.


class _Block(NamedTuple):
    """Neighbouring changed lines and their context, without spaces. `start` counts from 0."""

    start: int
    before: list[bytes]
    removed: list[bytes]
    added: list[bytes]
    after: list[bytes]


def of_file(
    repo: Repo, rev: str, path: str, seconds: float | None = None, back_to: str = ""
) -> list[Trace]:
    """The commits that shaped a file as `rev` has it, newest first. It never fetches.

    After `seconds` it returns what it has, and a background job finishes for the next call.
    With `back_to` it may stop at that commit, for a caller that needs no older one.
    """
    tracer = _Tracer(repo, back_to)
    try:
        with nullcontext() if seconds is None else process.time_limit(seconds):
            (last,) = history.ids(repo, rev, limit=1, paths=[path], env=tracer.env) or [""]
            ignored = zlib.adler32(os.fsencode(" ".join([path, *tracer.ignored])))
            key = f"{last} {ignored} {history.depth_stamp(repo)}"
            cache = repo.cache(f"lineage/{zlib.crc32(os.fsencode(path)):08x}", key, shared=True)
            if (rows := cache.read()) is not None:
                return [Trace(*row) for row in rows]
            if last:
                tracer.follow(last, path)
                if tracer.is_complete:
                    cache.write([tuple(trace) for trace in tracer.traces])
    except GitFailed:
        pass
    except process.OutOfTime:
        with suppress(OSError):
            if os.access(repo.common_dir, os.W_OK):
                process.detach("lineage", rev, path, cwd=repo.root)
    return tracer.traces


def of_folder(repo: Repo, rev: str, path: str, limit: int = _MAX_COMMITS) -> list[Trace]:
    """The commits that changed anything at a path, newest first, without their lines."""
    # The oldest commit of a shallow clone only seems to have written everything.
    selection = ("--no-merges", "--min-parents=1" if repo.is_shallow() else "--min-parents=0", rev)
    ids = history.ids(repo, *selection, limit=limit, paths=[path], env=history.indexed(repo))
    return [Trace(id, path, 0, {}) for id in ids or ()]


class _Tracer:
    """Collects traces as git finds them, so that an interruption keeps the newest."""

    def __init__(self, repo: Repo, back_to: str) -> None:
        self.traces: list[Trace] = []
        self.is_complete = not back_to
        self.ignored = history.ignored(repo)
        self._repo, self.env = repo, history.indexed(repo)
        self._stop = [f"^{back_to}^@"] if back_to else []

    def follow(
        self, rev: str, path: str, tags: Mapping[int, _Tag] | None = None, depth: int = 0
    ) -> None:
        """Trace a whole file or, with `tags`, those of its lines that later moved to another."""
        written: dict[str, tuple[int, list[_Line]]] = {}
        try:
            file = _File(self._content(rev, path), tags)
            for commit, name, patch in self._patches(rev, path):
                is_ignored = commit.id.startswith(self.ignored)
                size, marks, lines = file.undo(WROTE if is_ignored else commit.id, patch)
                if marks and not is_ignored:
                    if commit.parents and len(lines) > 1:
                        written[commit.id] = len(self.traces), lines
                    self.traces.append(Trace(commit.id, name, size, marks))
                if tags and not any(today for today, _ in file.tags):
                    break
            if depth < _MAX_DEPTH and not self._stop:
                self._follow_moves(written, depth)
        except GitFailed:
            self.is_complete = False
            known = {trace.commit for trace in self.traces}
            if not (depth or self._stop):
                listed = of_folder(self._repo, rev, path)
                self.traces += [trace for trace in listed if trace.commit not in known]

    def _patches(self, rev: str, path: str) -> Iterator[tuple[Commit, str, bytes]]:
        """Each commit, the file's name in it, and its patch. `--follow` would not use the index."""
        options = (f"--unified={_CONTEXT}", f"--max-count={_MAX_COMMITS}", "--no-merges")
        # Where dates tie, git may list a parent before its child. Preventing that takes the index,
        # or else a walk of the whole history before the first commit comes.
        skip = f"--skip={_MAX_COMMITS}"
        is_slow = self.env == OFFLINE and history.ids(self._repo, skip, rev, limit=1)
        walk = [rev, *self._stop] if is_slow else ["--date-order", rev, *self._stop]
        for commit in commits.log(self._repo, *options, *walk, paths=[path], env=self.env):
            is_new = b"\nnew file mode " in commit.patch.partition(b"\n@@")[0]
            if is_new and not commit.parents and self._repo.is_shallow():
                # The oldest commit of a shallow clone only seems to have written everything.
                return
            old = self._renamed_from(commit.id, path) if is_new and commit.parents else ""
            if old:
                both = (*options, "-1", commit.id)
                renamed = commits.log(self._repo, *both, paths=[old, path], env=self.env)
                yield commit, path, next(renamed).patch
                yield from self._patches(commit.parents[0], old)
                return
            yield commit, path, commit.patch

    def _renamed_from(self, commit: str, path: str) -> str:
        renames = changes.log(self._repo, "--no-walk", "--diff-filter=R", commit, env=self.env)
        return next((rename.old_path for rename in renames if rename.path == path), "")

    def _follow_moves(self, written: dict[str, tuple[int, list[_Line]]], depth: int) -> None:
        """Go on in the files from which the largest commits took the lines that they added."""
        largest = sorted(written, key=lambda id: -len(written[id][1]))[:_MAX_MOVERS]
        if not largest:
            return
        options = ("--no-walk=unsorted", "--diff-filter=DMR", *largest)
        for commit in list(commits.log(self._repo, *options, env=self.env)):
            position, lines = written[commit.id]
            trace = self.traces[position]
            sources = {d.old_path: _removed(d) for d in commit.files() if d.path != trace.path}
            losers = Counter(text for removed in sources.values() for text in {*removed.values()})
            lines = [line for line in lines if losers[line[0]] <= _MAX_SOURCES]
            for path, removed in sources.items():
                if tags := _taken_from(removed, lines):
                    moved = {line for today, _ in tags.values() for line in today}
                    for numbers in trace.lines.values():
                        numbers[:] = [line for line in numbers if line not in moved]
                    self.follow(commit.parents[0], path, tags, depth + 1)

    def _content(self, rev: str, path: str) -> bytes:
        """Read the file at `rev`, or return b"" if it is too large for git to diff."""
        content = bytearray()
        for chunk in self._repo.stream("cat-file", "blob", f"{rev}:{path}", env=self.env):
            content += chunk
            if len(content) > commits.MAX_PATCH_BYTES:
                return b""
        return bytes(content)


class _File:
    """A file on its way back through history: its lines without spaces, and a tag for each."""

    def __init__(self, content: bytes, tags: Mapping[int, _Tag] | None) -> None:
        self._texts = content.translate(None, _SPACE).removesuffix(b"\n").split(b"\n")
        numbers = range(1, len(self._texts) + 1)
        self.tags = [((n,), WROTE) if tags is None else tags.get(n, _NOWHERE) for n in numbers]
        self._today = list(self._texts) if tags is None else []
        # The tag for the lines of an earlier file by this name, if it was deleted and added again.
        self._top = self.tags[0] if tags is None else _NOWHERE

    def undo(self, commit: str, patch: bytes) -> tuple[int, dict[str, list[int]], list[_Line]]:
        """Undo a patch. Return the change's size, today's lines by mark, and the lines written."""
        blocks = [(block, self._locate(block)) for block in _blocks(patch)]
        gone = {text for b, _ in blocks for text in b.removed if len(text) >= _DISTINCT_LINE}
        kept: dict[bytes, _Tag] = {}
        written: list[_Line] = []
        moved: list[_Tag] = []
        for block, at in blocks:
            is_restyled, removed_here = _is_restyled(block), set(block.removed)
            for text, tag in self._added(block, at):
                if text in gone:
                    kept[text] = tag
                if text and (is_restyled or text in gone or text in removed_here):
                    moved.append(tag)
                elif text:
                    written.append((text, tag))
        marks = [tag for _, tag in written]
        if len(moved) <= _MAX_MOVED:
            marks += [(today, MOVED) for today, mark in moved if mark == WROTE]
        for at, block in sorted(((at, b) for b, at in blocks if at is not None), reverse=True):
            end = at + len(block.added)
            around = self.tags[at:end] or self.tags[max(at - 1, 0) : at + 1] or [self._top]
            if not block.added and any(text and text not in kept for text in block.removed):
                marks += [(today, REMOVED) for today, _ in around]
            self.tags[at:end] = self._tags_before(block, around, kept, commit)
            self._texts[at:end] = block.removed
        marked = sorted({(line, mark) for today, mark in marks for line in today})
        lines = grouped((mark, line) for line, mark in marked)
        size = sum(max(len(block.added), len(block.removed)) for block, _ in blocks)
        return size, lines, [(text, tag) for text, tag in written if tag[0]]

    def _tags_before(
        self, block: _Block, around: list[_Tag], kept: Mapping[bytes, _Tag], commit: str
    ) -> Iterator[_Tag]:
        """Tag each removed line with where it moved to, or else its share of the added lines."""
        is_same = _is_restyled(block) or (commit == WROTE and bool(block.added))
        added_tags, count = dict(zip(block.added, around, strict=False)), len(block.removed)
        for index, text in enumerate(block.removed):
            first = index * len(around) // count
            share = around[first : max((index + 1) * len(around) // count, first + 1)]
            today = tuple(dict.fromkeys(line for lines, _ in share for line in lines))[:_MAX_SPREAD]
            if tag := added_tags.get(text) or kept.get(text):
                yield tag
            elif is_same:
                yield today, next((mark for _, mark in share if mark != WROTE), WROTE)
            else:
                yield self._restored(text, today) or (today, commit)

    def _restored(self, text: bytes, today: tuple[int, ...]) -> _Tag | None:
        """The tag of a removed line that a later commit, such as a revert, brought back."""
        start = max(today[0] - 1 - _MAX_SPREAD, 0) if today else len(self._today)
        nearby = self._today[start : start + 2 * _MAX_SPREAD]
        is_back = len(text) >= _DISTINCT_LINE and text in nearby
        return ((start + nearby.index(text) + 1,), WROTE) if is_back else None

    def _added(self, block: _Block, at: int | None) -> list[_Line]:
        """A block's added lines with their tags; only its long ones if it was not located."""
        if at is not None:
            return list(zip(block.added, self.tags[at:], strict=False))
        tags = dict(zip(self._texts, self.tags, strict=True))
        return [(t, tags[t]) for t in block.added if len(t) >= 2 * _DISTINCT_LINE and t in tags]

    def _locate(self, block: _Block) -> int | None:
        """Find a block's added lines. After a merge, they are not where the patch puts them."""
        start, before, _, added, after = block
        texts = self._texts
        in_place = texts[max(start - len(before), 0) : start + len(added + after)]
        if in_place == before + added + after:
            return start
        for above, below in ((before, after), (before, []), ([], after), ([], [])):
            wanted = above + added + below
            if sum(map(len, wanted)) < _DISTINCT_LINE:
                continue
            offset = wanted.index(max(wanted, key=len))
            starts = (at - offset for at in _positions(texts, wanted[offset]) if at >= offset)
            found = [at + len(above) for at in starts if texts[at : at + len(wanted)] == wanted]
            if found:
                return min(found, key=lambda at: abs(at - start))
        return None


def _positions(texts: list[bytes], text: bytes) -> Iterator[int]:
    at = -1
    with suppress(ValueError):
        while True:
            at = texts.index(text, at + 1)
            yield at


def _blocks(patch: bytes) -> Iterator[_Block]:
    for hunk in patch.split(b"\n@@ -")[1:]:
        header, *rows = hunk.partition(b"\ndiff --git ")[0].removesuffix(b"\n").split(b"\n")
        first = max(int(header.split(b" ")[1].partition(b",")[0]) - 1, 0)
        rows = [row for row in rows if row[:1] != b"\\"]
        # With diff.suppressBlankEmpty, an empty line of context has no sign.
        signs = b"".join([row[:1] or b" " for row in rows])
        texts = [row[1:].translate(None, _SPACE) for row in rows]
        new = [text for text, sign in zip(texts, signs, strict=True) if sign != ord("-")]
        for run in re.finditer(rb"(?=[-+])(-*)(\+*)", signs):
            at = run.start() - signs.count(b"-", 0, run.start())
            end = at + len(run[2])
            before, after = new[max(at - _CONTEXT, 0) : at], new[end : end + _CONTEXT]
            yield _Block(first + at, before, texts[slice(*run.span(1))], new[at:end], after)


def _is_restyled(block: _Block) -> bool:
    """Whether it changed only line breaks and the punctuation that formatters choose."""
    old, new = (b"".join(lines).decode("latin-1") for lines in (block.removed, block.added))
    return without_layout(old) == without_layout(new)


def _removed(diff: commits.FileDiff) -> dict[int, bytes]:
    """The lines that a file lost, without spaces, by their old numbers."""
    return {
        hunk.old_start + index: text.encode().translate(None, _SPACE)
        for hunk in diff.hunks
        for index, text in enumerate(hunk.removed)
    }


def _taken_from(removed: Mapping[int, bytes], lines: Sequence[_Line]) -> dict[int, _Tag]:
    """The tags of those of `lines` that moved out of another file, by their old numbers there."""
    numbers = {text: number for number, text in removed.items() if len(text) >= _DISTINCT_LINE}
    tags: dict[int, _Tag] = {}
    number = 0
    for text, tag in lines:
        following = (n for n in range(number + 1, number + 4) if removed.get(n) == text)
        continued = next(following, 0) if number else 0
        number = continued or numbers.get(text, 0)
        if number:
            tags[number] = tag
    is_move = sum(len(removed[number]) for number in tags) >= _DISTINCT_MOVE
    return tags if is_move and len(tags) > 1 else {}
