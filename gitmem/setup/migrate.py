"""Planning and making the changes that bring an older or damaged store up to date."""

import os
from contextlib import suppress
from datetime import date, datetime
from typing import NamedTuple

from gitmem.config.load import Config
from gitmem.errors import GitmemError
from gitmem.git import history, listing
from gitmem.git.repo import Repo
from gitmem.lint.rules import REQUIRED
from gitmem.markdown import frontmatter
from gitmem.markdown.frontmatter import Value
from gitmem.markdown.links import replace_links
from gitmem.refine import journal, transaction
from gitmem.refine.journal import File
from gitmem.refine.workspace import Workspace
from gitmem.render import outputs, refresh
from gitmem.setup import init, pensieve
from gitmem.store import layout
from gitmem.store.entry import Entry
from gitmem.store.snapshot import load_store
from gitmem.store.store import Store
from gitmem.store.write import as_id, require_resolved
from gitmem.system import files

MOVE, REMOVE, CREATE, EDIT, KEEP = "move", "remove", "create", "edit", "keep"


class Action(NamedTuple):
    """One line of the report. `to` is where a moved file goes."""

    verb: str
    path: str
    why: str = ""
    to: str = ""


class Migration:
    """The changes to make. Creating one only reads the repository; `apply` writes."""

    def __init__(self, repo: Repo, config: Config) -> None:
        self._repo, self._config = repo, config
        self.actions: list[Action] = []
        self._came_from: dict[str, str] = {}
        init.require_checked_out(repo)
        old_stores = pensieve.find(repo)
        if not old_stores:
            layout.require_store(repo)
        start = None if layout.has_store(repo) else _empty_store(repo)
        self._space = Workspace(repo, config, start)
        self._restore_folders()
        stores = [pensieve.current_store(repo), *old_stores]
        moves = {folder.path: self._move_in(folder) for folder in stores}
        self._restore_seeds()
        if any(moves.values()):
            for folder, places in moves.items():
                self._follow_links(folder, places)
        self._complete_front_matter()
        self._replace_instructions()
        self._move_notes()

    @property
    def needed(self) -> bool:
        return any(action.verb != KEEP for action in self.actions)

    def apply(self) -> tuple[str, list[str]]:
        """Make the changes. Returns the backup folder ("" if there is none) and warnings."""
        repo, config, space = self._repo, self._config, self._space
        number = transaction.apply(repo, "migrate", space.changes, expected=space.expected)
        init.make_folders(repo)
        if not number:
            return "", refresh.refresh(repo, config, "migrate").warnings
        generated, warnings = refresh.plan(repo, config, load_store(repo), "migrate")
        transaction.apply(repo, "migrate", generated, derived=generated, joins=number)
        return f"{journal.TRASH}/{number:06}", warnings

    def _is_taken(self, name: str) -> bool:
        return any(map(self._space.file, layout.paths_of(name)))

    def _write(self, path: str, content: bytes | File | None) -> None:
        on_disk = journal.read_file(self._repo, listing.real_path(self._repo, path))
        self._space.expected.setdefault(path, on_disk.data if on_disk else None)
        self._space.write(path, content)

    def _edit(self, path: str, data: bytes, why: str) -> None:
        self.actions.append(Action(EDIT if self._space.file(path) else CREATE, path, why))
        self._write(path, data)

    def _restore_folders(self) -> None:
        self.actions += [Action(CREATE, f"{path}/") for path in init.missing_folders(self._repo)]
        tracked = listing.is_tracked(self._repo, layout.STATE_FILE)
        if ignore := init.ignore_file(self._repo, state_file=not tracked):
            self._edit(init.IGNORE_FILE, ignore, "ignores generated files")

    def _move_in(self, folder: pensieve.OldStore) -> dict[str, str]:
        def can_move(name: str, path: str) -> bool:
            if os.path.isdir(self._repo.path(path)):
                return False
            if existing := self._space.file(path):
                moving = self._space.file(f"{folder.path}/{name}")
                return moving is not None and moving.data == existing.data
            return not (layout.is_entry(path) and self._is_taken(layout.name_of(path)))

        places = pensieve.destinations(folder.data, can_move)
        for name, path in places.items():
            old = f"{folder.path}/{name}"
            if self._space.file(path):
                self.actions.append(Action(REMOVE, old, f"{path} is the same"))
            else:
                clash = path != f"{layout.STORE}/{pensieve.current_name(name)}"
                why = "its name was taken; `git mem refine` can merge the two" if clash else ""
                self.actions.append(Action(MOVE, old, why, path))
                self._write(path, self._space.file(old))
                self._came_from[path] = old
            self._write(old, None)
        for name in folder.generated:
            if (path := f"{folder.path}/{name}") != self._config.graph.output:
                self.actions.append(Action(REMOVE, path, "Pensieve generated it"))
                self._write(path, None)
        self.actions += [Action(KEEP, f"{folder.path}/{n}", "not an entry") for n in folder.other]
        return places

    def _restore_seeds(self) -> None:
        for name in init.SEEDS:
            path = init.seed_path(name)
            if not self._is_taken(name):
                self._write(path, File(init.seed_content(name)))
                self.actions.append(Action(CREATE, path, "a missing seed"))

    def _follow_links(self, folder: str, places: dict[str, str]) -> None:
        """Rewrite links so that each still leads to the entry that it did in its old store."""
        moved = {f"{layout.STORE}/{name}": path for name, path in places.items()}
        before, after = self._space.start, self._space.store
        if folder != layout.STORE:
            old = {f"{layout.STORE}/{n}": self._space.expected[f"{folder}/{n}"] for n in places}
            before = _empty_store(self._repo).changed(old)
        for entry in before.own:
            path = moved.get(entry.path, entry.path)
            came_from = folder + entry.path.removeprefix(layout.STORE)
            if self._came_from.get(path, path) != came_from:
                continue
            replacements = {}
            for link in entry.links:
                target = before.target(entry, link)
                goal = target and moved.get(target.path, target.path)
                if goal and after.resolve(link.target, path) != (goal,):
                    replacements[link] = after.resolve.respell(link, path, goal)
            if replacements:
                file = self._space.read(path)
                data = file.encode(replace_links(file.text, replacements))
                self._edit(path, data, "links follow the moves")

    def _complete_front_matter(self) -> None:
        store = self._space.store
        incomplete = [entry for entry in store.own if _missing_keys(entry)]
        edits = history.by_file(self._repo, (layout.STORE, *pensieve.FOLDERS) if incomplete else ())
        for entry in incomplete:
            old = self._came_from.get(entry.path, entry.path)
            if os.path.islink(os.path.join(self._repo.root, old)):
                self.actions.append(Action(KEEP, old, "a symlink; its target lacks front matter"))
                continue
            file = self._space.read(entry.path)
            written = date.fromtimestamp(os.path.getmtime(self._repo.path(old)))
            days = [commit.day for commit in edits.get(old, ())] or [written]
            try:
                text = _with_missing_keys(file.text, entry, days)
            except GitmemError as error:
                self.actions.append(Action(KEEP, entry.path, str(error)))
                continue
            added = ", ".join(_missing_keys(entry)) if entry.fields else "front matter"
            self._edit(entry.path, file.encode(text), f"adds {added}")

    def _replace_instructions(self) -> None:
        if self._config.routes.enabled:
            store = outputs.committable(self._repo, self._space.store)
            for path, data, why in pensieve.blocks_replaced(self._repo, self._config, store):
                self._edit(path, data, why)

    def _move_notes(self) -> None:
        """Move Pensieve's subagent's notes to ours, appending where a name is taken."""
        for name in pensieve.notes(self._repo):
            old, new = f"{pensieve.THEIR_NOTES}/{name}", f"{pensieve.OUR_NOTES}/{name}"
            theirs, ours = self._space.file(old), self._space.file(new)
            if theirs is None or theirs.is_symlink or (ours and ours.is_symlink):
                self.actions.append(Action(KEEP, old, "a symlink"))
                continue
            self._write(new, ours._replace(data=_appended(ours, theirs, old)) if ours else theirs)
            self._write(old, None)
            why = "added to our subagent's note" if ours else "a note for our subagent"
            self.actions.append(Action(MOVE, old, why, new))


def _appended(ours: File, theirs: File, name: str) -> bytes:
    first, second = files.decode(ours.data, name), files.decode(theirs.data, name).text
    if second.strip() in first.text:
        return ours.data
    return first.encode(first.text.rstrip("\r\n") + files.newline_of(first.text) * 2 + second)


def _empty_store(repo: Repo) -> Store:
    return Store([], lambda path: b"", lambda: listing.tracked(repo))


def _missing_keys(entry: Entry) -> list[str]:
    """The keys to fill in. An empty list of tags is a value."""
    if not entry.readable:
        return []
    keys = [key for key in REQUIRED if not entry.fields.get(key)]
    return [key for key in keys if key != "tags" or key not in entry.fields]


def _with_missing_keys(text: str, entry: Entry, days: list[date]) -> str:
    """Add the keys that an entry lacks. `days` are those on which its file was written."""
    require_resolved(entry.path, text)
    created = entry.created or _date_in_name(entry.name) or min(days)
    values: dict[str, Value] = {
        "id": as_id(layout.slug_of(entry.name)),
        "type": entry.layer,
        "title": entry.title,
        "status": entry.status,
        "created": str(created),
        "updated": str(max(created, *days)),
        "tags": [],
    }
    if not entry.fields and not frontmatter.parse(files.with_lf(text)).end:
        text = files.newline_of(text) + text
    return frontmatter.set_fields(text, {key: values[key] for key in _missing_keys(entry)})


def _date_in_name(name: str) -> date | None:
    with suppress(ValueError):
        return datetime.strptime(layout.slug_of(name)[:10], "%Y-%m-%d").date()
    return None
