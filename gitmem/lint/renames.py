"""Where the target of a broken link went, as far as git saw."""

from collections.abc import Iterable, Mapping

from gitmem.git import changes
from gitmem.git.repo import Repo, split_z
from gitmem.store import entry as entry_parser
from gitmem.store import layout
from gitmem.store.entry import Entry
from gitmem.store.links import Link
from gitmem.store.store import Store


class Renames:
    """`moves` maps an old path to the next one, or to "" where the file was deleted."""

    def __init__(self, store: Store, moves: Mapping[str, str]) -> None:
        self._store = store
        self._moves = moves
        entries = [entry_parser.parse(path, b"") for path in moves if layout.is_entry(path)]
        self._gone = Store(entries, lambda path: b"", lambda: moves)

    def old_path(self, entry: Entry, link: Link) -> str | None:
        paths = self._gone.resolve(link.target, entry.path)
        return paths[0] if len(paths) == 1 else None

    def new_path(self, entry: Entry, link: Link) -> str | None:
        path = self.old_path(entry, link)
        for _ in self._moves:
            path = self._moves.get(path or "")
            if path and (found := self._store.resolve(path)):
                return found[0]
        return None


def in_history(repo: Repo, targets: Iterable[str]) -> dict[str, str]:
    """Renames in the store's past and in the work tree, and of targets that are plain paths."""
    if not repo.commit_id("HEAD"):
        return {}
    options = ("--format=", "--name-status", "-z", "--find-renames", "--diff-filter=R")
    words = split_z(repo.git("log", "--reverse", *options, "--", layout.STORE))
    for target in targets:
        last = ("--max-count=1", "--format=%H", "--diff-filter=D", "--", f":(literal){target}")
        if ("." in target or "/" in target) and (commit := repo.ask("log", *last)):
            words += split_z(repo.git("log", "--max-count=1", *options, commit, "--"))
    moves = dict(zip(words[1::3], words[2::3], strict=True))
    return moves | {c.old_path: c.path for c in changes.between(repo, "HEAD") if c.status == "R"}
