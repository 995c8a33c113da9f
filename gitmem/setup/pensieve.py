"""What Pensieve left: its older layouts, where each file belongs today, and its block of routes."""

import itertools
import os
import posixpath
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gitmem.config.load import Config
from gitmem.git.listing import real_path
from gitmem.git.repo import Repo
from gitmem.refine import journal
from gitmem.render import block, outputs, routes
from gitmem.store import layout
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store
from gitmem.system import files

FOLDERS = (
    ".claude/skills/pensieve",
    ".agents/skills/pensieve",
    "skills/pensieve",
    ".claude/pensieve",
)
_LAYERS = "|".join(layout.LAYERS)
# Early versions kept their own tools among the entries, under names that start with `_`.
_DATA = re.compile(rf"(?!(?:maxims|pipelines)/_)(?:short-term/)?(?:{_LAYERS})/.+", re.DOTALL)
# Claude Code keeps a subagent's notes in a folder of its name.
THEIR_NOTES, OUR_NOTES = (journal.AGENT_NOTES + name for name in ("pensieve-wand", "gitmem-recall"))


class OldStore(NamedTuple):
    """A store's files, relative to it: its data, what Pensieve generated, and all the rest."""

    path: str
    data: list[str]
    generated: list[str]
    other: list[str]


def find(repo: Repo) -> list[OldStore]:
    """The legacy folders that have something to move or remove."""
    folders = [_survey(repo, path) for path in FOLDERS if _is_real_folder(repo, path)]
    return [folder for folder in folders if folder.data or folder.generated]


def current_store(repo: Repo) -> OldStore:
    """What is outdated in today's store: files under their old names, and generated ones."""
    store = _survey(repo, layout.STORE)
    renamed = [name for name in store.data if current_name(name) != name]
    return store._replace(data=renamed, other=[])


def notes(repo: Repo) -> list[str]:
    """The names of the notes that Pensieve's subagent has written."""
    if not _is_real_folder(repo, THEIR_NOTES):
        return []
    found = sorted(_walk(repo.path(THEIR_NOTES), "./"))
    return [name.removeprefix("./") for name in found if name.lower().endswith(".md")]


def _is_real_folder(repo: Repo, path: str) -> bool:
    """Whether it is a folder, and no symlink to another store or to an installed Pensieve."""
    absolute = os.path.join(os.path.realpath(repo.root), *path.split("/"))
    store = os.path.realpath(os.path.join(repo.root, layout.STORE))
    return os.path.isdir(absolute) and absolute != store and absolute == os.path.realpath(absolute)


def _survey(repo: Repo, path: str) -> OldStore:
    folder = OldStore(path, [], [], [])
    for name in sorted(_walk(repo.path(path), "")):
        if os.path.islink(os.path.join(repo.root, path, name)):
            folder.other.append(name)
        elif _DATA.fullmatch(name):
            folder.data.append(name)
        elif _is_generated(repo, path, name):
            folder.generated.append(name)
        else:
            folder.other.append(name)
    return folder


def _walk(root: str, prefix: str) -> Iterator[str]:
    """Yield the names under `root`. At the top level, only the layers' folders are entered."""
    if not os.path.isdir(os.path.join(root, prefix)):
        return
    for item in os.scandir(os.path.join(root, prefix)):
        enter = prefix or item.name in (*layout.LAYERS, layout.SHORT_TERM.rstrip("/"))
        if enter and item.name != ".git" and item.is_dir(follow_symlinks=False):
            yield from _walk(root, f"{prefix}{item.name}/")
        elif item.name != ".git":
            yield prefix + item.name


def _is_generated(repo: Repo, folder: str, name: str) -> bool:
    """Whether Pensieve wrote it. The name is not enough: graph-notes.md may be a person's."""
    path = f"{folder}/{name}"
    is_graph = re.fullmatch(r"(_?pensieve-)?graph[^/]*\.md", name)
    if not (is_graph or name == "SKILL.md") or not os.path.isfile(repo.path(path)):
        return False
    if is_graph and is_graph[1]:
        return True
    file = journal.read_file(repo, path)
    text = files.text_of(file.data[: 1 << 16]) if file else ""
    if not is_graph:
        is_installation = os.path.isdir(os.path.join(repo.root, folder, ".src"))
        return not is_installation and "name: pensieve" in text and "## Lifecycle State" in text
    titled = re.search(r"(?m)^# .*Pensieve", text) is not None
    return "```mermaid" in text and (titled or (name == "graph.md" and folder != layout.STORE))


def current_name(name: str) -> str:
    folder, file = posixpath.split(name)
    if folder.removeprefix(layout.SHORT_TERM) != "pipelines":
        return name
    file = re.sub(r"^pipeline\.(?=run-when-|review\.md$)", "", file)
    return f"{folder}/{'run-when-reviewing-code.md' if file == 'review.md' else file}"


def destinations(names: list[str], can_move: Callable[[str, str], bool]) -> dict[str, str]:
    """Choose each file's new path, adding `-migrated` until `can_move(name, path)` agrees.

    A knowledge folder moves as one, so that an entry never gets another's source/ files.
    """
    units: dict[tuple[str, str], list[str]] = {}
    for name in names:
        new = current_name(name)
        folder = re.match(r"(?:short-term/)?knowledge/[^/]+(?=/)", new)
        unit = (folder[0], "") if folder else posixpath.splitext(new)
        units.setdefault(unit, []).append(name)
    chosen: dict[str, str] = {}
    taken: set[str] = set()
    for (stem, _), members in units.items():
        numbered = (f"-migrated-{number}" for number in itertools.count(2))
        for suffix in itertools.chain(("", "-migrated"), numbered):
            start = f"{layout.STORE}/{stem}{suffix}"
            paths = {name: start + current_name(name).removeprefix(stem) for name in members}
            if all(path not in taken and can_move(name, path) for name, path in paths.items()):
                chosen.update(paths)
                taken.update(paths.values())
                break
    return chosen


def with_block(repo: Repo, config: Config) -> dict[str, files.Text]:
    """The files that contain Pensieve's block, by their real path."""
    found = {}
    for name in (routes.CLAUDE, routes.AGENTS, f".claude/{routes.CLAUDE}", *config.routes.files):
        if not files.inside(repo.root, os.path.join(repo.root, name)):
            continue
        path = real_path(repo, name)
        file = files.read_text(repo.path(path), path)
        if file and block.find(file.text, block.PENSIEVE, path):
            found[path] = file
    return found


def blocks_replaced(repo: Repo, config: Config, store: Store) -> Iterator[tuple[str, bytes, str]]:
    """Each instruction file that changes, with its new content and the reason."""
    found = with_block(repo, config)
    on_disk = Snapshot.disk(repo).read
    marked = {path: file.encode(_with_our_markers(file.text, path)) for path, file in found.items()}
    planned = routes.plan(repo, config, store, lambda path: marked.get(path) or on_disk(path))
    for path, file in found.items():
        without = file.encode(block.remove(file.text, block.PENSIEVE, path))
        yield path, planned.pop(path, without), "our routes replace Pensieve's block"
    for path, data in outputs.stale(planned, on_disk).items():
        yield path, data, "routes"


def _with_our_markers(text: str, path: str) -> str:
    span = block.find(text, block.PENSIEVE, path)
    if span is None or block.find(text, block.ROUTES, path):
        return block.remove(text, block.PENSIEVE, path)
    markers = block.splice("", block.ROUTES, "", path).replace("\n", files.newline_of(text))
    return text[: span.start] + markers + text[span.end :]
