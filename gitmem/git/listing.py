"""Which files the index, a commit or the work tree holds, and where their symlinks lead."""

import os
import posixpath
import re
from collections.abc import Callable

from gitmem.errors import GitmemError
from gitmem.git.repo import Env, Repo, running, split_z
from gitmem.system import files

SYMLINK_MODE, SUBMODULE_MODE = "120000", "160000"
# The letters that `git ls-files -t` gives a path.
TRACKED, LEFT_OUT, _DELETED = "H", "S", "R"
_UNTRACKED = ("--others", "--exclude-standard")
_EMPTY_BLOB_IDS = (b" e69de29bb2d1d643", b" 473a0f4c3be8a936")

# The mode and the blob's id, by path.
Blobs = dict[str, tuple[str, str]]
_MAX_TARGET_BYTES = 4096
_MAX_HOPS = 40


def tracked(repo: Repo) -> list[str]:
    return split_z(repo.git("ls-files", "-z"))


def worktrees(repo: Repo) -> list[str]:
    """The roots of this clone's worktrees, including any whose folder is gone."""
    lines = (repo.ask("worktree", "list", "--porcelain") or "").split("\n")
    return [line.removeprefix("worktree ") for line in lines if line.startswith("worktree ")]


def is_tracked(repo: Repo, path: str, *, any_case: bool = False) -> bool:
    """Whether the index has this file, or a file in this folder."""
    magic = "icase,literal" if any_case else "literal"
    return bool(repo.git("ls-files", "-z", "--", f":({magic}){path}"))


def is_unmerged(repo: Repo, path: str) -> bool:
    return bool(repo.git("ls-files", "-z", "--unmerged", "--", f":(literal){path}"))


def is_ignored(repo: Repo, path: str) -> bool:
    return repo.ask("check-ignore", "--", f"./{path}") is not None


def untracked(repo: Repo) -> Callable[[], list[str]]:
    """Start to list the files that git neither tracks nor ignores. Call the result to get them."""
    next(steps := running(repo.root, ("ls-files", "-z", *_UNTRACKED)))
    return lambda: split_z(next(steps))


def states(repo: Repo, *folders: str, new: bool = False) -> list[tuple[str, str]]:
    """The state and path of each file in the index. `new` adds those that git does not ignore."""
    kinds = ("--cached", *_UNTRACKED) if new else ("--cached",)
    rows = split_z(repo.git("ls-files", "-z", "-t", *kinds, "--", *folders))
    return [(row[0], row[2:]) for row in rows]


def left_out(repo: Repo, *folders: str) -> set[str]:
    """The tracked files that a sparse checkout keeps off the disk."""
    is_sparse = os.path.exists(os.path.join(repo.git_dir, "info", "sparse-checkout"))
    return {p for state, p in states(repo, *folders) if state == LEFT_OUT} if is_sparse else set()


def present(repo: Repo) -> set[str]:
    """The tracked files, less those that were deleted from the disk."""
    rows = split_z(repo.git("ls-files", "-z", "-t", "--cached", "--deleted"))
    return {row[2:] for row in rows} - {row[2:] for row in rows if row[0] == _DELETED}


def in_index(repo: Repo, *folders: str) -> Blobs:
    """The files that the next commit will have, so not those added with `git add -N`."""
    listing = repo.git("ls-files", "--stage", "-z", "--", *folders)
    intended = set()
    # Such a file is listed as empty.
    if any(id in listing for id in _EMPTY_BLOB_IDS):
        added = repo.git("diff", "-z", "--name-only", "--diff-filter=A", "--", *folders)
        intended = set(split_z(added))
    # Each row is `MODE ID STAGE`, a tab and the path.
    rows = (row.split("\t", 1) for row in split_z(listing))
    return {path: (head[:6], head[7:-2]) for head, path in rows if path not in intended}


def in_commit(repo: Repo, commit: str, *folders: str) -> Blobs:
    listing = repo.git("ls-tree", "-r", "-z", "--full-tree", commit, "--", *folders)
    rows = (row.split("\t", 1) for row in split_z(listing))
    return {path: (head[:6], head.rpartition(" ")[2]) for head, path in rows}


def empty_tree(repo: Repo) -> str:
    return repo.git("hash-object", "-t", "tree", "--stdin").decode().strip()


def object_id(repo: Repo, rev: str, path: str) -> str | None:
    """The id of a file or folder in a commit, or None if it is not there."""
    return repo.ask("rev-parse", "--verify", "--quiet", f"{rev}:{path}")


def modified(repo: Repo) -> set[str]:
    """Tracked files whose content, not just their time stamp, differs from HEAD."""
    status = repo.git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no")
    return {row[3:] for row in split_z(status)}


def containing(repo: Repo, word: str, *, rev: str = "", staged: bool = False) -> list[str]:
    """The text files that have this whole word: in a commit, in the index, or else on disk."""
    where = rev or ("--cached" if staged else "--untracked")
    found = _grep(repo, "-l", "--fixed-strings", "--word-regexp", "-e", word, where)
    return [path.partition(":")[2] if rev else path for path in found.split("\0")[:-1]]


def lines_matching(repo: Repo, pattern: str) -> list[tuple[str, str, str]]:
    """The path, number and text of each tracked line on disk that matches, in any case."""
    # In a UTF-8 locale, git's regular expressions take three to five times as long.
    options = ("-n", "--no-column", "-i", "--extended-regexp", "-e", pattern)
    return re.findall(r"([^\0]+)\0(\d+)\0(.*)\n?", _grep(repo, *options, env={"LC_ALL": "C"}))


def _grep(repo: Repo, *options: str, env: Env = None) -> str:
    always = ("-z", "-I", "--no-color", "--no-recurse-submodules")
    return repo.ask("grep", *always, *options, "--", env=env) or ""


def real_path(repo: Repo, path: str) -> str:
    """The file that a path from the root leads to. Git tracks that one, not the symlink."""
    real = path
    for _ in range(_MAX_HOPS):
        real = files.relative(os.path.realpath(repo.path(real)), os.path.realpath(repo.root))
        if not (target := plain_target(repo, real)):
            return real
        real = posixpath.join(posixpath.dirname(real), target)
    raise GitmemError(f"{path} is a symlink that points to itself in a loop", "point it at a file")


def plain_target(repo: Repo, path: str) -> str:
    """The target of a symlink that is a plain file on disk, or "" for any other path.

    Git checks symlinks out that way with `core.symlinks` off, as on most Windows machines. Text
    added to such a file would be committed as part of the link.
    """
    absolute = os.path.join(repo.root, path)
    if not os.path.isfile(absolute) or not 0 < os.path.getsize(absolute) <= _MAX_TARGET_BYTES:
        return ""
    with open(absolute, "rb") as file:
        content = file.read().rstrip(b"\r\n")
    if b"\n" in content:
        return ""
    mode, _ = in_index(repo, f":(literal){path}").get(path, ("", ""))
    return os.fsdecode(content) if mode == SYMLINK_MODE else ""


def filtered(repo: Repo, paths: list[str]) -> set[str]:
    """The paths that .gitattributes sends through a filter."""
    if not paths:
        return set()
    request = os.fsencode("".join(f"{path}\0" for path in paths))
    words = split_z(repo.git("check-attr", "-z", "--stdin", "filter", stdin=request))
    rows = zip(words[::3], words[2::3], strict=True)
    return {path for path, value in rows if value not in ("unspecified", "unset", "set")}


def absent(repo: Repo, ids: set[str]) -> set[str]:
    """Return the blobs that a partial clone has not fetched, without fetching any."""
    options = ("--objects", "--missing=allow-any", "--ignore-missing", "--stdin")
    found = repo.git("rev-list", *options, stdin="".join(f"{id}\n" for id in ids).encode())
    return ids - set(found.decode().split())
