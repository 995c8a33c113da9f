"""Where things live in the store, and how a path gives an entry its name."""

import os
import re

from gitmem.errors import GitmemError
from gitmem.git import listing
from gitmem.git.repo import Repo

STORE = ".pensieve"
SHORT_TERM = "short-term/"
PACKS = "packs/"
ID = r"[a-z0-9][a-z0-9-]*"
PACK_NAME = r"[a-z0-9][a-z0-9._-]{0,49}"
STATE_FOLDER = f"{STORE}/.state"
STATE_FILE = f"{STORE}/state.md"
JOURNAL = f"{STATE_FOLDER}/journal"
GRAPH_FILE = f"{STATE_FOLDER}/pensieve-user-data-graph.md"
# In order of force: MUST, WANT, IS, HOW.
FOLDERS = {
    "maxim": "maxims",
    "decision": "decisions",
    "knowledge": "knowledge",
    "pipeline": "pipelines",
}
# Tags: every mined draft has the first, and one that a hook mined also has the second.
CAPTURED, BY_HOOK = "captured", "by-hook"
# The front matter key for how likely a captured draft is to be worth keeping.
SCORE = "score"
# With this many drafts or fewer, scores are ignored.
FEW_DRAFTS = 5
LAYERS = {folder: layer for layer, folder in FOLDERS.items()}

_PACKS_FOLDER = f"{STORE}/{PACKS}"
_PART = r"(?!\.)[^/]++"
_FILE = rf"(?!(?i:readme)\.md$){_PART}(?<=\.md)"
_ENTRY = re.compile(
    rf"\.pensieve/(?:short-term/|{PACKS}{PACK_NAME}/)?"
    rf"(?:(?:maxims|decisions|pipelines)/(?:{_PART}/)*+{_FILE}"
    rf"|knowledge/(?:{_PART}/(?:(?!source/){_PART}/)*+content\.md|{_FILE}))"
)


def layer_named(word: str) -> str:
    """`maxim` for `Maxims`, and so on. Any other word comes back in lower case."""
    return LAYERS.get(word.lower(), word.lower())


def pack_of(path: str) -> str:
    """The name of the pack that a path is in, or ""."""
    is_inside = path.startswith(_PACKS_FOLDER) and path.count("/") > 2
    return path.split("/")[2] if is_inside else ""


def in_pack(pack: str, path: str) -> str:
    """Where a pack's copy of a file is, given the file's path in the pack's own repository."""
    return f"{_PACKS_FOLDER}{pack}{path.removeprefix(STORE)}"


def out_of_pack(path: str) -> str:
    """Undo `in_pack`."""
    return f"{STORE}/{path.split('/', 3)[3]}"


def refuse_pack(path: str) -> None:
    """Raise an error for a file of a pack, which only `git mem pack` changes."""
    if pack := pack_of(path):
        cause = f"{name_of(path)} is a copy from the pack {pack}, so it is not changed here"
        raise GitmemError(cause, "replace it with `git mem add --supersedes`, or change its source")


def is_entry(path: str) -> bool:
    return _ENTRY.fullmatch(path) is not None


def is_misplaced(path: str) -> bool:
    """Whether a file of the store that is not an entry was probably meant as one."""
    folders = r"(?:maxim|decision|pipeline|knowledge)s?/(?!\.|readme\.)[^/]+"
    folders += r"|knowledges?/[^/]+/(?:content|index)"
    alike = rf"(?i)\.pensieve/(?:short.?term/)?(?:{folders})\.(?:md|markdown)"
    return not is_entry(path) and re.fullmatch(alike, path) is not None


def is_portable(path: str) -> bool:
    """Whether Windows can check a path out. It reserves device names, with any extension."""
    device = r"(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[0-9¹²³]) *(?:\..*)?|git~1"
    refused = rf'(?i){device}|.*[<>:"|?*\\\x00-\x1f].*|.*[ .]'
    return not any(re.fullmatch(refused, part) for part in path.split("/"))


def name_of(path: str) -> str:
    return path.removeprefix(f"{STORE}/").removeprefix(SHORT_TERM).removesuffix(".md")


def path_of(name: str, *, short_term: bool) -> str:
    return f"{STORE}/{SHORT_TERM if short_term else ''}{name}.md"


def paths_of(name: str) -> list[str]:
    """Where an entry is as a draft, and once it is promoted."""
    return [path_of(name, short_term=True), path_of(name, short_term=False)]


def slug_of(name: str) -> str:
    """The last word of a name that tells entries apart: `x` in `knowledge/x/content`."""
    return name.removesuffix("/content").rpartition("/")[2]


def without_suffix(name: str, id: str) -> str:
    """Return `knowledge/x/content` for `knowledge/x-3f2a/content`, if its `id` is `x`."""
    if not id or slug_of(name)[:-5] != id:
        return name
    return re.sub(r"-[0-9a-f]{4}(?=(?:/content)?$)", "", name)


def has_store(repo: Repo) -> bool:
    return os.path.isdir(os.path.join(repo.root, STORE))


def has_journal(repo: Repo) -> bool:
    """Whether a run that changes several files is under way, or was killed."""
    return os.path.lexists(os.path.join(repo.root, JOURNAL))


def store_in_use(repo: Repo) -> bool:
    """Whether the store has real files, and not just the ignored ones that a checkout leaves."""
    top = os.path.join(repo.root, STORE)
    for folder, subfolders, names in os.walk(top):
        if set(names) - ({"state.md"} if folder == top else set()):
            return True
        subfolders[:] = [name for name in subfolders if name != ".state"]
    return False


def require_store(repo: Repo) -> None:
    if not has_store(repo):
        step = f"if it was deleted, run `git restore :/{STORE}`; otherwise run `git mem init`"
        missing = GitmemError(f"this repository has no {STORE}/ store", step)
        raise hidden_store_error(repo) or missing
    repo.path(STORE)


def is_left_out(repo: Repo) -> bool:
    """Whether a sparse checkout keeps the store off the disk. Its checks still apply."""
    return bool(listing.left_out(repo, STORE))


def hidden_store_error(repo: Repo) -> GitmemError | None:
    """Return an error if a store exists, but outside the sparse checkout or in a subfolder."""
    if is_left_out(repo):
        cause = f"the sparse checkout leaves out {STORE}/"
        return GitmemError(cause, f"run `git sparse-checkout add {STORE}`")
    parts = repo.relative(".").split("/")
    for depth in range(len(parts), 0, -1):
        nested = "/".join([*parts[:depth], STORE])
        if parts[0] != ".." and os.path.isdir(os.path.join(repo.root, nested)):
            cause = f"the store is in {nested}/, but gitmem reads only one at the repository root"
            step = f"run `git mv {nested} {STORE}` there, then `git mem verify --fix`"
            return GitmemError(cause, step)
    return None
