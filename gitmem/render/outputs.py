"""What generated files are built from, and how a plan for them is compared and written."""

import os
from collections.abc import Callable

from gitmem.errors import GitmemError
from gitmem.git import listing
from gitmem.git.listing import real_path
from gitmem.git.repo import Repo
from gitmem.render import block
from gitmem.store import layout
from gitmem.store.entry import Entry
from gitmem.store.store import Store
from gitmem.system import files
from gitmem.text.paths import MARKDOWN, RULE_FILES

# A file's bytes by its path from the root, or None if there is no such file.
Reader = Callable[[str], bytes | None]
# The bytes that each file should have, whether or not it already does.
Plan = dict[str, bytes]
# The generated files that belong in no commit.
PRIVATE = (layout.GRAPH_FILE, layout.STATE_FILE)


def require_regular(absolute: str, name: str) -> None:
    """Refuse a pipe, which would block a read, and a device, which a write would replace."""
    if os.path.exists(absolute) and not os.path.isfile(absolute):
        raise GitmemError(f"{name} is not a regular file", "name a Markdown file")


def configured_path(repo: Repo, key: str, path: str) -> str:
    """Resolve a path from the team's config. Only Markdown is allowed, so never a script."""
    try:
        real = real_path(repo, path)
    except GitmemError as error:
        raise GitmemError(f"{key}: {error.cause}", error.next_step) from None
    if layout.is_entry(real) or not real.lower().endswith(MARKDOWN + RULE_FILES):
        cause = f"{key}: {real} cannot hold generated text"
        raise GitmemError(cause, "name a Markdown file that is not an entry")
    return real


def require_room(name: str, data: bytes | None, marker: str) -> None:
    """Refuse a file that the user named if the block would land in code, or make an entry."""
    if layout.is_entry(name):
        raise GitmemError(f"{name} is an entry's path", "name a file outside the store's layers")
    text = files.decode(data or b"", name).text
    is_markdown = name.lower().endswith(MARKDOWN + RULE_FILES)
    if text.strip() and not is_markdown and not block.find(text, marker, name):
        raise GitmemError(
            f"{name} is not a Markdown file",
            f"name one, or first add the lines <!-- {marker}:start --> and <!-- {marker}:end -->",
        )


def committable(repo: Repo, work_tree: Store) -> Store:
    """The store as the next commit is likely to have it, from which tracked files are built.

    Edits, deletions and new long-term entries count before they are staged. A draft counts only
    once it is: it may be one that a hook wrote and nobody has read.
    """
    tags = {path: state for state, path in listing.states(repo, layout.STORE, new=True)}
    if not tags:
        # Git ignores the whole store, so what is built from it is private too.
        return work_tree

    def is_committable(entry: Entry) -> bool:
        if entry.path in tags:
            return tags[entry.path] != "?" or not entry.short_term
        # What git does not list is ignored, unless it is only planned and not on disk yet.
        return not entry.short_term and not os.path.lexists(f"{repo.root}/{entry.path}")

    kept = filter(is_committable, work_tree)
    return Store(kept, work_tree.read, work_tree.other_files, read_records=work_tree.read_records)


def ignore_state_folder(repo: Repo) -> None:
    if not os.path.lexists(ignore := os.path.join(repo.path(layout.STATE_FOLDER), ".gitignore")):
        files.create(ignore, b"*\n")


def stale(plan: Plan, read: Reader) -> Plan:
    return {path: data for path, data in plan.items() if read(path) != data}


def write(repo: Repo, plan: Plan) -> list[str]:
    """Write a plan, and return the paths that changed."""
    for path in plan:
        # These are overwritten without markers, so what a link leads to would be lost.
        if path in PRIVATE and os.path.islink(repo.path(path)):
            raise GitmemError(f"{path} is a symlink", "remove it; the file is generated")
        require_regular(repo.path(path), path)
        if path.startswith(f"{layout.STATE_FOLDER}/"):
            ignore_state_folder(repo)
    return [
        path
        for path, data in plan.items()
        if files.write(repo.path(path), data, durable=not path.startswith(layout.STATE_FOLDER))
    ]
