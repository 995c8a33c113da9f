"""Paths that a text mentions, and whose files or folders have been deleted or renamed."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate

from gitmem.code import GONE, MISSING, MOVED, PATH, Verdict
from gitmem.code.moves import Moves
from gitmem.git import changes, history
from gitmem.git.repo import OFFLINE, GitFailed, Repo
from gitmem.store import items, layout
from gitmem.store.entry import Entry, parse
from gitmem.store.items import Source
from gitmem.store.snapshot import Snapshot
from gitmem.text.paths import is_foreign

# Counted in commits that delete something.
_MAX_COMMITS = 2000


def in_entries(repo: Repo, entries: Sequence[Entry], base: str = "") -> list[Verdict]:
    """The files that went away after these entries named them, since `base` if there is one."""
    if not any(entry.citations for entry in entries):
        return []
    if not base:
        if not (edits := history.ids(repo, "HEAD", paths=[layout.STORE])):
            return []
        base = f"{edits[-1]}^@"
    removals = Removals.in_history(Snapshot.disk(repo), base)
    return [verdict for entry in entries for verdict in removals.once_cited_by(entry)]


class Removals:
    """The files that a snapshot has lost.

    `commits` has the commit that removed each, newest first, or "" if that is not committed.
    """

    def __init__(self, moves: Moves, commits: Mapping[str, str]) -> None:
        self._moves = moves
        # By its last part, each removed file and each folder above one, which ends in a slash.
        self._by_name: dict[str, dict[str, str]] = defaultdict(dict)
        for path, commit in commits.items():
            if not path.startswith(f"{layout.STORE}/"):
                *folders, name = path.split("/")
                self._by_name[name][path] = commit
                for folder in accumulate(folders, posixpath.join):
                    self._by_name[posixpath.basename(folder)].setdefault(f"{folder}/", commit)

    @classmethod
    def in_history(cls, disk: Snapshot, stop: str) -> "Removals":
        """What the work tree has lost since a commit, or for "" at any time."""
        repo = disk.repo
        commits = {c.old_path: "" for c in changes.between(repo, "HEAD") if c.status in "DR"}
        deleting = ("--no-renames", "--diff-filter=D", f"--max-count={_MAX_COMMITS}", "HEAD")
        edits = changes.log(repo, *deleting, "--not", stop) if stop else []
        if not stop:
            # A treeless clone would fetch its whole history, one commit at a time.
            with suppress(GitFailed):
                edits = changes.log(repo, *deleting, env=OFFLINE)
        for edit in edits:
            commits.setdefault(edit.path, edit.commit)
        return cls(Moves(disk), commits)

    def once_cited_by(self, entry: Entry) -> Iterator[Verdict]:
        """Yield a verdict on each removed file that the entry already named while it existed."""
        for span in entry.citations:
            for path, commit in self.meant_by(entry, span).items():
                if not path.endswith("/") and self._had_span(entry, span, commit):
                    yield self.verdict(entry, span, path, commit)
                    break

    def meant_by(self, entry: Entry, span: str) -> dict[str, str]:
        """The removed paths that a mention may mean, with their commits, if none still exists.

        It may be from the root or from the text's folder, or name `b/c.py` for `a/b/c.py`.
        """
        named = items.cited_path(span)
        removed = self._by_name.get(posixpath.basename(named))
        if not removed or f"/{named}/" in self._listing:
            return {}
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(entry.path), named))
        exact = [path for path in removed if path.rstrip("/") in (named, beside)]
        short = [path for path in removed if path.endswith(f"/{named}") and not is_foreign(path)]
        meant = {path: removed[path] for path in exact + short}
        settled = {*entry.listed(GONE), *(items.parse(item).path for item in entry.sources)}
        is_back = any(self._moves.has_scope(path.rstrip("/")) for path in meant)
        return meant if settled.isdisjoint(meant) and not is_back else {}

    def verdict(self, entry: Entry, span: str, path: str, commit: str) -> Verdict:
        gone = Verdict(entry, span, Source(path), MISSING, kind=PATH, commit=commit)
        new_path = self._moves.renamed(path) if not path.endswith("/") else ""
        return gone._replace(state=MOVED, current=Source(new_path)) if new_path else gone

    @cached_property
    def _listing(self) -> str:
        return "".join(f"/{path}/\n" for path in self._moves.snapshot.paths)

    def _had_span(self, entry: Entry, span: str, commit: str) -> bool:
        """Whether the entry had the mention just before this commit."""
        before = self._moves.at(f"{commit}^" if commit else "HEAD").snapshot
        versions = ((path, before.read(path)) for path in layout.paths_of(entry.name))
        return any(data and span in parse(path, data).citations for path, data in versions)
