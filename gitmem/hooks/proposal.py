"""What the pre-commit stage looks at."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

from gitmem.config.load import TEAM_FILE
from gitmem.git import changes
from gitmem.git.repo import Repo
from gitmem.store import layout

if TYPE_CHECKING:
    from gitmem.store.store import Store


class Proposal:
    """What is about to be committed; or, outside a commit, what could be."""

    def __init__(self, repo: Repo, staged: list[changes.Change], *, in_commit: bool) -> None:
        self.repo = repo
        self.in_commit = in_commit
        self.changes = staged
        self.paths = {path for change in self.changes for path in (change.path, change.old_path)}
        self.entry_paths = set(filter(layout.is_entry, self.paths))
        self.check_all = not in_commit or TEAM_FILE in self.paths

    @cached_property
    def store(self) -> "Store":
        from gitmem.store import load

        if self.in_commit:
            return load.index(self.repo)
        from gitmem.render.outputs import committable

        return committable(self.repo, load.work_tree(self.repo))

    @cached_property
    def merged(self) -> list[changes.Change] | None:
        """In a merge, the index against the other parent."""
        merging = os.path.exists(os.path.join(self.repo.git_dir, "MERGE_HEAD"))
        return changes.staged(self.repo, "MERGE_HEAD") if merging else None
