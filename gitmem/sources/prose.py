"""Backticked paths in prose, which matter only once a change deletes or renames their file."""

from collections.abc import Iterable, Mapping, Sequence

from gitmem.git import changes as git_changes
from gitmem.git import history
from gitmem.git.changes import Change
from gitmem.git.repo import Repo
from gitmem.sources import items
from gitmem.sources.checks import MISSING, MOVED, Check
from gitmem.sources.citing import is_watched
from gitmem.sources.items import Source
from gitmem.sources.moves import Moves
from gitmem.sources.trees import Tree
from gitmem.store import layout
from gitmem.store.entry import Entry

_MAX_COMMITS = 5000


def check(repo: Repo, entries: Iterable[Entry], base: str = "") -> list[Check]:
    """Citations of files that went away after the entry was last edited, and after `base`.

    Whoever edits an entry later may well be writing about a file that is gone.
    """
    moves = Moves(Tree(repo))
    present = by_name(moves.tree.paths)
    suspects = {
        entry.path: entry
        for entry in entries
        if is_watched(entry) and any(not matching(present, span) for span in entry.citations)
    }
    if not suspects or not repo.commit_id("HEAD"):
        return []
    removed: dict[str, list[str]] = {}
    found = []
    for changes in _newest_first(repo, base):
        for change in changes:
            if change.status != "D" and (entry := suspects.pop(change.path, None)):
                found += broken(moves, entry, present, removed)
        for name, paths in by_name(removed_paths(changes)).items():
            removed.setdefault(name, []).extend(paths)
    for entry in suspects.values():
        if entry.path not in moves.tree.untracked:
            found += broken(moves, entry, present, removed)
    return sorted(found, key=lambda each: each.entry.path)


def broken(
    moves: Moves, entry: Entry, present: Mapping[str, list[str]], removed: Mapping[str, list[str]]
) -> list[Check]:
    """One check for each citation that matches a removed file and no present one."""
    listed = {items.parse(item).path for item in entry.sources}
    found = []
    for span in entry.citations:
        paths = matching(removed, span)
        if paths and paths[0] not in listed and not matching(present, span):
            gone = Check(entry, span, Source(paths[0]), MISSING, is_prose=True)
            if new_path := moves.renamed(paths[0]):
                found.append(gone._replace(state=MOVED, current=Source(new_path)))
            else:
                found.append(gone._replace(detail=f"{paths[0]} was deleted"))
    return found


def removed_paths(changes: Iterable[Change]) -> list[str]:
    gone = (change.old_path for change in changes if change.status in "DR")
    return [path for path in gone if not path.startswith(f"{layout.STORE}/")]


def by_name(paths: Iterable[str]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for path in paths:
        grouped.setdefault(path.rpartition("/")[2], []).append(path)
    return grouped


def matching(paths: Mapping[str, list[str]], span: str) -> list[str]:
    suffix = items.cited_path(span)
    return [p for p in paths.get(suffix.rpartition("/")[2], ()) if items.ends_with(p, suffix)]


def _newest_first(repo: Repo, base: str) -> Iterable[Sequence[Change]]:
    """What is not committed, then each commit back to `base` or to the store's first."""
    yield git_changes.between(repo, "HEAD")
    oldest = repo.ask("rev-list", "--topo-order", "HEAD", "--", layout.STORE) or ""
    limit = base or (oldest and oldest.rpartition("\n")[2] + "^@")
    commits: dict[str, list[Change]] = {}
    for edit in history.recent(repo, _MAX_COMMITS, limit) if limit else ():
        change = Change(edit.status, edit.path, edit.old_path, "", "")
        commits.setdefault(edit.commit, []).append(change)
    yield from commits.values()
