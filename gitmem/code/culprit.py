"""Which commit changed cited code, and how."""

import difflib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain
from typing import NamedTuple

from gitmem.code import Verdict
from gitmem.code.outline import MAX_PARSED_BYTES, Outline, Outlines
from gitmem.git import commits, history
from gitmem.git.changes import NO_ID, Change
from gitmem.git.commits import Commit
from gitmem.git.repo import BlobReader, GitFailed, Repo
from gitmem.store.items import Source
from gitmem.store.snapshot import Snapshot
from gitmem.text.keys import grouped

_MAX_COMMITS = 500
# For all old versions of one file. That is about ten of a file that is too big to parse.
_MAX_BYTES_READ = 100_000_000
_MAX_DIFFED_LINES = 20_000


class Culprit(NamedTuple):
    """The commit that changed cited code, or None if uncommitted, and a diff from then to now."""

    commit: Commit | None
    hunk: list[str]


def find_culprits(repo: Repo, verdicts: Iterable[Verdict]) -> dict[Source, Culprit]:
    """Find what changed each stale source, except where history is squashed or too shallow."""
    stale = [v for v in verdicts if v.is_stale and v.source.is_comparable]
    now_at = {v.source: v.current.path for v in stale if v.current}
    by_file = grouped((v.source.path, v.source) for v in stale if not v.source.is_outside)
    if not by_file or not repo.commit_id("HEAD"):
        return {}
    found: dict[Source, tuple[str, list[str]]] = {}
    work_tree = Outlines(Snapshot.disk(repo))
    for path, sources in by_file.items():
        paths = [*sorted({now_at.get(source, path) for source in sources} - {path}), path]
        with suppress(GitFailed), BlobReader(repo) as reader:
            for source, commit, then in _last_versions(repo, reader, set(sources), paths):
                now = work_tree.get(now_at[source]) if source in now_at else None
                found[source] = commit, _hunk(then, now, source.symbol) if now else []
    ids = {commit for commit, _ in found.values() if commit}
    by_id = {commit.id: commit for commit in commits.by_id(repo, ids)}
    return {source: Culprit(by_id.get(commit), rows) for source, (commit, rows) in found.items()}


def _last_versions(
    repo: Repo, reader: BlobReader, pending: set[Source], paths: list[str]
) -> Iterator[tuple[Source, str, Outline]]:
    """Each of one file's sources, the commit that changed it or "", and the file before that."""
    bytes_read = 0

    @lru_cache(maxsize=4)
    def version(blob: str, path: str) -> Outline | None:
        nonlocal bytes_read
        if (head := reader.read(blob, MAX_PARSED_BYTES + 1)) is None:
            return None
        outline = Outline(path, head, partial(repo.blob_chunks, blob))
        bytes_read += 5 * MAX_PARSED_BYTES if outline.is_too_big else len(head)
        return outline

    def fresh_in(outline: Outline | None) -> set[Source]:
        return {s for s in pending if outline and outline.matches(s.symbol, s.fingerprint)}

    # The work tree's own changes come first, as edits that no commit has made.
    uncommitted = [Change("M", path, path, f"HEAD:{path}", NO_ID) for path in paths]
    logs = (history.of_file(repo, path, _MAX_COMMITS) for path in paths)
    for edit in chain(uncommitted, chain.from_iterable(logs)):
        then = version(edit.old_id, edit.old_path)
        if then and (lost := fresh_in(then)):
            if edit.commit:
                lost -= fresh_in(version(edit.new_id, edit.path))
            yield from ((source, edit.commit, then) for source in lost)
            pending -= lost
        if not pending or bytes_read > _MAX_BYTES_READ:
            return


def _hunk(then: Outline, now: Outline, name: str) -> list[str]:
    """A unified diff of one symbol, or of the file, with the files' own line numbers."""
    old, new = then.numbered(name), now.numbered(name)
    if not (then.is_text and now.is_text) or len(old) + len(new) > _MAX_DIFFED_LINES:
        return []
    numbers = {"-": list(old) or [0], "+": list(new) or [0]}

    def in_file(start: re.Match[str]) -> str:
        return f"{start[1]}{numbers[start[1]][int(start[2]) - 1]}"

    rows = list(difflib.unified_diff([*old.values()], [*new.values()], n=2, lineterm=""))[2:]
    return [re.sub(r"([-+])(\d+)", in_file, row) if row[0] == "@" else row for row in rows]
