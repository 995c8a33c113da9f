"""Saying why a link is broken, when a change or the work tree shows the cause."""

import os
import shlex
from collections.abc import Sequence
from functools import cached_property

from gitmem import files
from gitmem.git.changes import Change
from gitmem.git.repo import Repo
from gitmem.lint.renames import Renames
from gitmem.store import layout, load
from gitmem.store.entry import Entry
from gitmem.store.links import Link
from gitmem.store.store import Store


class Explainer:
    def __init__(self, repo: Repo, store: Store, changes: Sequence[Change]) -> None:
        self._repo = repo
        moves = {c.old_path: c.path * (c.status == "R") for c in changes if c.status in "DR"}
        self._renames = Renames(store, moves)

    @cached_property
    def _on_disk(self) -> Store:
        return load.work_tree(self._repo)

    def __call__(self, entry: Entry, link: Link) -> str:
        if path := self._renames.new_path(entry, link):
            return f"it was renamed to {path}; run `git mem lint --fix`, then stage this file"
        for path in (*self._on_disk.resolve(link.target, entry.path), link.target):
            absolute = os.path.join(self._repo.root, path)
            if files.inside(self._repo.root, absolute) and os.path.isfile(absolute):
                return f"the file exists but is not staged; run `git add -- {shlex.quote(path)}`"
        if path := self._renames.old_path(entry, link):
            return f"this change deletes {layout.name_of(path)}; remove the link, or keep the file"
        return ""
