"""Changes to a store: made in memory with every link kept working, saved as one run, and undone."""

import os
from collections import Counter
from collections.abc import Callable
from datetime import date
from functools import cached_property, partial
from typing import NamedTuple

from gitmem import lint
from gitmem.config.load import Config
from gitmem.errors import GitmemError
from gitmem.git.listing import real_path
from gitmem.git.repo import Repo
from gitmem.lint.rules import BROKEN_LINK
from gitmem.markdown import frontmatter
from gitmem.markdown.links import SUPERSEDES, Link
from gitmem.refine import journal, links, transaction
from gitmem.refine.journal import File, read_file
from gitmem.render import outputs, refresh
from gitmem.store import entry as entry_parser
from gitmem.store import layout, write
from gitmem.store.entry import Entry
from gitmem.store.snapshot import Snapshot, load_store
from gitmem.store.store import Store
from gitmem.system import files
from gitmem.text.keys import fold


class Saved(NamedTuple):
    """A saved run: its `number`, or 0 if nothing changed, and the routes or graph files written."""

    number: int
    generated: list[str]
    warnings: list[str]


class Workspace:
    """Pending changes to a store. Hold the repository's lock from creating one until it is saved.

    `expected` is each changed file's old content. `move` and `remove` leave links as they are,
    until `relink` repairs all of them in one pass over the store.
    """

    def __init__(self, repo: Repo, config: Config, start: Store | None = None) -> None:
        self.repo, self.config, self.today = repo, config, date.today()
        self.start = self._store = self._linked = load_store(repo) if start is None else start
        self.changes: dict[str, bytes | File | None] = {}
        self.expected: dict[str, bytes | None] = {}
        self._unparsed: dict[str, bytes | None] = {}
        # Since the last `relink`: where each path's links must lead, and where each file was.
        self.leads_to: dict[str, str] = {}
        self._came_from: dict[str, str] = {}

    @property
    def store(self) -> Store:
        """The store as it will be."""
        if self._unparsed:
            self._store, self._unparsed = self._store.changed(self._unparsed), {}
        return self._store

    def read(self, path: str) -> files.Text:
        """An entry's text, with its own line ends."""
        data = self._unparsed.get(path) or self._store.read(path)
        if path not in self.changes:
            self.expected.setdefault(path, data)
        return entry_parser.decode(path, data)

    def edit(self, path: str, change: Callable[[str], str]) -> None:
        self.write(path, write.edited(path, self.read(path), change))

    def file(self, path: str) -> File | None:
        """Any file as it will be, with its mode."""
        value = self.changes[path] if path in self.changes else read_file(self.repo, path)
        if isinstance(value, bytes):
            return File(value, (read_file(self.repo, path) or File(b"")).mode)
        return value

    def write(self, path: str, value: bytes | File | None) -> None:
        earlier = self.changes.get(path)
        if path not in self.changes and read_file(self.repo, path) is None:
            self.expected[path] = None
        if isinstance(earlier, File) and isinstance(value, bytes):
            # A file that was moved here keeps the mode that it came with.
            value = earlier._replace(data=value)
        self.changes[path] = value
        self._unparsed[path] = value.data if isinstance(value, File) else value

    def remove(self, path: str, replacement: str = "") -> None:
        """Remove a file. `relink` will point links to it at `replacement`, or take them out."""
        self.write(path, None)
        self.leads_to[path] = replacement

    def move(self, old: str, new: str, file: File | None) -> None:
        self.remove(old, new)
        self.write(new, file)
        self._came_from[new] = old

    def relink(self) -> list[tuple[Entry, Link]]:
        """Repair the links to and from files that were moved or removed. Return those changed."""
        leads_to, self.leads_to = self.leads_to, {}
        came_from, self._came_from = self._came_from, {}
        moves, touched = links.Moves(self._linked, self.store, leads_to), []

        def follow(path: str) -> str | None:
            return leads_to[path] if path in leads_to else self.existing(path)

        for entry in moves.after.own:
            path, origin = entry.path, came_from.get(entry.path, entry.path)
            respelled, dropped = moves.wiki_links(entry, origin)
            fields = moves.fields(entry, origin)
            may_link = path in self.changes or leads_to.keys() & self._file_links.get(path, ())
            if not entry.readable or not (respelled or dropped or fields or may_link):
                continue
            file = self.read(path)
            text = frontmatter.set_fields(links.rewrite(file.text, respelled, dropped), fields)
            text, followed = links.with_files_moved(text, origin, path, follow)
            if SUPERSEDES in fields:
                line = frontmatter.parse(files.with_lf(text)).lines.get(SUPERSEDES, 0) + 1
                followed.append(Link(entry.supersedes[0], "", SUPERSEDES, line, 1, ""))
            if text != file.text:
                self.write(path, file.encode(text))
                touched += [(entry, link) for link in (*respelled, *dropped, *followed)]
        self._linked = self.store
        return touched

    @cached_property
    def _file_links(self) -> dict[str, set[str]]:
        """The files that each entry links to. The parse cache has only wiki links."""
        return {e.path: links.linked_files(self.start.text(e), e.path) for e in self.start}

    def existing(self, path: str) -> str | None:
        """`path`, if a file or folder is there. A link to nothing is left as it was written."""
        on_disk = not path.startswith("../") and os.path.lexists(f"{self.repo.root}/{path}")
        return path if on_disk or self.changes.get(path) is not None else None

    def holder(self, name: str, but: str = "") -> str:
        """The path of an entry that has this name, in any letter case, or "" if it is free."""
        folded = fold(name)
        return next((e.path for e in self.store if e.path != but and fold(e.name) == folded), "")

    def save(self, label: str, note: str, joins: int = 0, *, packs: bool = False) -> Saved:
        """Write the changes, with the graph, routes and state.md. `label` is the command."""
        if not self.changes:
            return Saved(0, [], [])
        repo = self.repo
        self._require_no_new_error()
        planned, warnings = refresh.plan(repo, self.config, self.store, label.split()[0], note)
        stale = outputs.stale(planned, Snapshot.disk(repo).read)
        derived = {path: data for path, data in stale.items() if _is_journaled(repo, path)}
        changes = self.changes | derived
        number = transaction.apply(
            repo, label, changes, expected=self.expected, derived=derived, joins=joins, packs=packs
        )
        refresh.write(repo, {path: stale[path] for path in stale if path not in derived}, warnings)
        if self.start.by_name.keys() - self.store.by_name.keys():
            advice = "cannot be read, so its links were left; see `git mem lint`"
            warnings += [f"{entry.path} {advice}" for entry in self.store if not entry.readable]
        return Saved(number, [path for path in stale if path not in outputs.PRIVATE], warnings)

    def _require_no_new_error(self) -> None:
        """Raise if the changes add a lint error. One that only moves to another file is not new."""
        errors = lint.hits(self.store, lint.errors(self.config))
        known = Counter(map(_error_key, lint.hits(self.start, lint.errors(self.config))))
        # Errors in untouched files use up the known ones first, so a changed file is named.
        for hit in sorted(errors, key=lambda hit: hit.entry.path in self.changes):
            known[_error_key(hit)] -= 1
            if known[_error_key(hit)] < 0:
                finding = lint.describe(self.store, [hit])[0]
                cause = f"nothing was changed, because {finding.path} would have a new error"
                raise GitmemError(f"{cause}: {finding.message}")


def undo(repo: Repo, config: Config, only: int = 0) -> tuple[transaction.Undone, list[str]]:
    """Undo the last run, and return warnings. A generated file edited since is made afresh."""
    with repo.lock():
        undone = transaction.undo(repo, only=only, check=partial(_require_nothing_breaks, repo))
        planned, warnings = refresh.plan(repo, config, load_store(repo), "refine", "undo")
        for path in list(planned):
            if _is_journaled(repo, path) and real_path(repo, path) not in undone.left:
                del planned[path]
        return undone, refresh.write(repo, planned, warnings).warnings


def _require_nothing_breaks(repo: Repo, old_files: transaction.Contents, since: int) -> None:
    """Refuse to undo if a later entry links to a name that the run made, or has one it freed."""
    now = load_store(repo)
    # The journal names real paths, and the store's folder may be a symlink.
    store = journal.real(repo, f"{layout.STORE}/.")
    contents = {
        layout.STORE + path.removeprefix(store): file.data if file else None
        for path, file in old_files.items()
        if path.startswith(f"{store}/")
    }
    restored = now.changed(contents)
    names = {layout.name_of(path) for path, data in contents.items() if data is not None}
    removed = {path for path, data in contents.items() if data is None}
    for entry in now:
        # A copy can keep its mtime, but on POSIX never its ctime.
        status = os.lstat(os.path.join(repo.root, entry.path))
        if entry.path in contents or max(status.st_mtime_ns, status.st_ctime_ns) < since:
            continue
        if entry.name in names:
            cause = f"{entry.path} has since taken the name of an entry that undo would restore"
            raise GitmemError(cause, "rename it with `git mv`; nothing was undone")
        errors = lint.hits(restored, lint.errors(), [entry])
        is_broken = errors and lint.introduced(errors, now, {})
        if is_broken or removed & links.linked_files(now.text(entry), entry.path):
            cause = f"undo would break {entry.path}, which was written since"
            raise GitmemError(cause, "take its link to the new name out; nothing was undone")


def _is_journaled(repo: Repo, path: str) -> bool:
    # The ignored graph is large, and can always be drawn again.
    return path != layout.GRAPH_FILE and journal.may_change(repo, real_path(repo, path))


def _error_key(hit: lint.LintHit) -> tuple[str, str]:
    at = hit.problem.at
    return hit.rule.name, at.target if hit.rule.name == BROKEN_LINK and isinstance(at, Link) else ""
