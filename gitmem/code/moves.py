"""Finding where cited code went: a renamed file, or a symbol moved unchanged."""

import os
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property, lru_cache

from gitmem.code.outline import Outlines
from gitmem.errors import GitmemError
from gitmem.git import changes as git_changes
from gitmem.git import history, listing
from gitmem.git.changes import Change
from gitmem.git.repo import GitFailed
from gitmem.store import items, layout
from gitmem.store.entry import Entry
from gitmem.store.items import Source
from gitmem.store.snapshot import INDEX, Snapshot
from gitmem.text import globs
from gitmem.text.paths import extension

_MAX_RENAMES = 20
# For each lost source, this many other files are searched, or this much of their text.
_MAX_CANDIDATES = 300
_MAX_SEARCHED_BYTES = 10_000_000


class Moves:
    """Finds moved code in one snapshot. For the index, `staged` is all the history it uses."""

    def __init__(self, snapshot: Snapshot, staged: Sequence[Change] = ()) -> None:
        self.snapshot, self.repo = snapshot, snapshot.repo
        self.outlines = Outlines(snapshot)
        self._staged = staged
        self.has_scope = cache(self._has_scope)
        self._changes_of = cache(self._read_changes)
        self._removed_by = cache(self._find_removal)
        self._renames = cache(lambda commit: _new_names(self._changes_of(commit)))
        self.at = lru_cache(maxsize=4)(lambda rev: Outlines(Snapshot.commit(self.repo, rev)))
        # Many lost sources may look through the same files, whose trees are too large to keep.
        self._file_fingerprints = cache(self._fingerprint_file)
        self._symbols = cache(self._names_and_size)

    def renamed(self, path: str) -> str:
        """The present name of a file or a folder that is gone, if git saw it renamed."""
        for _ in range(_MAX_RENAMES):
            commit = "" if path in self._renames("") else self._removed_by(path)
            path = self._renames(commit).get(path, "")
            if not path or self.has_scope(path):
                return path
        return ""

    def copies(self, source: Source, entry: Entry) -> list[Source]:
        """The places that now hold exactly the cited code, and did not when it was anchored."""
        found = list(self._symbol_copies(source) if source.symbol else self._file_copies(source))
        then = self.when_anchored(source, entry) if found else None
        if then:
            found = [copy for copy in found if not _has_code(then, copy)]
        same_name = [copy for copy in found if copy.symbol == source.symbol]
        # Without history, an identical method of another class may always have been there.
        return same_name or (found if then else [])

    def submodule_of(self, path: str) -> str:
        """The submodule that would hold a path, if its files are not here to read."""
        while path := path.rpartition("/")[0]:
            is_empty = self.snapshot.rev or not os.path.exists(f"{self.repo.root}/{path}/.git")
            if path in self.snapshot.paths and is_empty and self.outlines.get(path) is None:
                return path
        return ""

    def _has_scope(self, scope: str) -> bool:
        """Whether a file, a folder or a glob matches anything."""
        paths = self._sorted_paths
        at = bisect_left(paths, f"{scope}/")
        candidates = paths if globs.is_glob(scope) or scope == "." else paths[at : at + 1]
        return scope in self.snapshot.paths or any(items.covers(scope, p) for p in candidates)

    @cached_property
    def _sorted_paths(self) -> list[str]:
        return sorted(self.snapshot.paths)

    @cached_property
    def _head(self) -> str:
        rev = self.snapshot.rev
        return "" if rev == INDEX else rev or self.repo.commit_id("HEAD") or ""

    def _find_removal(self, path: str) -> str:
        """The commit that removed a path, or "" if none has yet."""
        if not self._head:
            return ""
        edits = git_changes.log(self.repo, "--no-renames", "-1", self._head, paths=[path])
        return edits[0].commit if edits and edits[0].status == "D" else ""

    def _changes_near(self, path: str) -> list[Change]:
        """The uncommitted changes, and those of the commit that removed a path."""
        return [*self._changes_of(""), *self._changes_of(self._removed_by(path))]

    def _read_changes(self, commit: str) -> Sequence[Change]:
        """The changes of a commit, or for "" the uncommitted ones."""
        if not commit:
            is_disk = self._head and not self.snapshot.rev
            return git_changes.between(self.repo, self._head) if is_disk else self._staged
        try:
            return git_changes.between(self.repo, f"{commit}^", commit)
        except GitFailed:
            # A partial clone may lack the blobs that rename detection compares.
            return []

    def _symbol_copies(self, source: Source) -> Iterator[Source]:
        word, searched = _last_part(source.symbol), 0
        changed = {change.path for change in self._changes_near(source.path)}
        staged = self.snapshot.rev == INDEX
        rev = "" if staged else self.snapshot.rev or ""
        paths = listing.containing(self.repo, word, rev=rev, staged=staged)
        paths = [path for path in paths if not path.startswith(f"{layout.STORE}/")]
        paths.sort(key=lambda p: (extension(p) != extension(source.path), p not in changed))
        for path in paths[:_MAX_CANDIDATES]:
            names, size = self._symbols(path)
            alike = (Source(path, n, source.fingerprint) for n in names if _last_part(n) == word)
            yield from (each for each in alike if _has_code(self.outlines, each))
            searched += size
            if searched > _MAX_SEARCHED_BYTES:
                return

    def _names_and_size(self, path: str) -> tuple[list[str], int]:
        outline = self.outlines.get(path)
        return (list(outline.symbols), len(outline.text)) if outline else ([], 0)

    def _file_copies(self, source: Source) -> Iterator[Source]:
        """Yield identical files, for renames that git misses: unstaged, or in a shallow clone."""
        name, suffix = source.path.rpartition("/")[2], extension(source.path)
        added = [change.path for change in self._changes_near(source.path) if change.status == "A"]
        paths = [path for path in self._sorted_paths if items.ends_with(path, name)]
        paths += [*added, *self.snapshot.untracked]
        if self.repo.is_shallow():
            paths += self._sorted_paths
        alike = [path for path in dict.fromkeys(paths) if extension(path) == suffix]
        for path in alike[:_MAX_CANDIDATES]:
            if source.fingerprint in self._file_fingerprints(path):
                yield source._replace(path=path)

    def _fingerprint_file(self, path: str) -> tuple[str, ...]:
        # One unreadable file must not end the search.
        with suppress(GitmemError):
            if outline := self.outlines.get(path):
                return outline.fingerprint(), outline.raw_fingerprint
        return ()

    def when_anchored(self, source: Source, entry: Entry) -> Outlines | None:
        """A commit with the code as anchored: the one that anchored it, or the entry's origin."""
        commits = filter(str.isalnum, (self.anchoring_commit(source, entry), entry.field("commit")))
        return next((then for then in map(self.at, commits) if _has_code(then, source)), None)

    def anchoring_commit(self, source: Source, entry: Entry) -> str:
        """The commit that gave the entry this fingerprint, or HEAD if none has yet."""
        paths = layout.paths_of(entry.name)
        commit = self._head and history.introduced(self.repo, self._head, source.fingerprint, paths)
        return commit or "HEAD"


def _has_code(outlines: Outlines, source: Source) -> bool:
    outline = outlines.get(source.path)
    return outline is not None and outline.matches(source.symbol, source.fingerprint)


def _last_part(symbol: str) -> str:
    return symbol.rstrip(".").rpartition(".")[2]


def _new_names(changes: Sequence[Change]) -> dict[str, str]:
    """The new name of each renamed file, and of each folder whose files went to one place."""
    names: dict[str, set[str]] = {}
    for change in (each for each in changes if each.status == "R"):
        old = change.old_path
        while old:
            rest = change.old_path.removeprefix(old)
            new = change.path.removesuffix(rest) if change.path.endswith(rest) else ""
            names.setdefault(old, set()).add(new)
            old = old.rpartition("/")[0]
    return {old: new.pop() for old, new in names.items() if len(new) == 1}
