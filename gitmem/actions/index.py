"""Building the search index now, and turning search by meaning on or off."""

import os
import sqlite3
from contextlib import suppress
from typing import NamedTuple

from gitmem.config.load import Config, save_user
from gitmem.errors import GitmemError
from gitmem.git import history
from gitmem.git.repo import Repo
from gitmem.recall import embedding, index, meaning
from gitmem.recall.index import Index
from gitmem.store.conversations import OWNER
from gitmem.store.snapshot import Snapshot
from gitmem.system import Progress, no_progress


class Indexed(NamedTuple):
    """The state of the index. `embedded` counts new vectors, and `warning` says why none were."""

    size: dict[str, int]
    semantic: bool = False
    embedded: int = 0
    warning: str = ""


def build(repo: Repo, config: Config, progress: Progress = no_progress) -> Indexed:
    """Bring the index on disk, and its vectors, up to date."""

    def update(opened: Index) -> Indexed:
        opened.sync_all(Snapshot.disk(repo), OWNER, progress)
        index.delete_for_removed_worktrees(repo)
        size, model = opened.count_by_kind(), config.recall.model
        if not config.recall.semantic:
            return Indexed(size)
        if fault := embedding.fault(model):
            return Indexed(size, warning=fault)
        return Indexed(size, True, meaning.update(repo, opened, model, progress))

    # Another job may hold git's commit graph, which only makes reading history quicker.
    with suppress(GitmemError):
        history.update_index(repo)
    try:
        return index.connect(index.path_of(repo), lambda db: update(Index(db)))
    except (sqlite3.Error, OSError) as error:
        cause = f"cannot write the search index: {error}"
        raise GitmemError(cause, f"check that {repo.cache_dir} is writable and has room") from None


def turn_meaning_on(config: Config, typed: str | None) -> None:
    """Turn search by meaning on for all the user's repositories, once the model has loaded."""
    name = typed or config.recall.model
    if typed and (os.path.isdir(typed) or typed.startswith(".")):
        name = os.path.abspath(typed)
    embedding.fetch(name)
    embedding.load(name)
    save_user({"recall.semantic": True} | ({"recall.model": name} if typed else {}))
