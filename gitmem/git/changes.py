"""Which files differ between two states of a repository."""

from collections.abc import Callable
from typing import NamedTuple

from gitmem.errors import GitmemError
from gitmem.git.repo import Repo, split_z

_RAW = ("--raw", "-z", "--no-abbrev", "--find-renames", "--no-ext-diff", "--no-relative")


class Change(NamedTuple):
    """`status` is git's letter: A, D, M, R, T or U. The paths differ only for a rename."""

    status: str
    path: str
    old_path: str
    old_id: str
    new_id: str


def staged(repo: Repo, base: str | None = None) -> list[Change]:
    """The index against `base`, or HEAD. Works before the first commit."""
    return _diff(repo, "--cached", *([base] if base else []))


def staged_later(repo: Repo) -> Callable[[], list[Change]]:
    """`staged`, while the caller does something else: a large index takes git a while to read."""
    output = repo.git_later("diff", *_RAW, "--cached", "--")
    return lambda: _parse(output())


def between(repo: Repo, old: str, new: str | None = None) -> list[Change]:
    """A commit against another, or against the tracked files of the work tree."""
    return _diff(repo, old, *([new] if new else []))


def renames(repo: Repo, *selection: str) -> list[Change]:
    """The renames in the commits of `git log SELECTION`."""
    return _parse(repo.git("log", "--format=", "--diff-filter=R", *_RAW, *selection))


def _diff(repo: Repo, *what: str) -> list[Change]:
    return _parse(repo.git("diff", *_RAW, *what, "--"))


def _parse(output: bytes) -> list[Change]:
    words = iter(split_z(output))
    changes = []
    for header in words:
        _, _, old_id, new_id, status = header.split(" ")
        old_path = next(words)
        path = next(words) if status[0] in "RC" else old_path
        changes.append(Change(status[0], path, old_path, old_id, new_id))
    return changes


def branch_point(repo: Repo, rev: str) -> str:
    """Where HEAD left `rev`: what `--since REV` compares with."""
    commit = repo.commit_id(rev)
    base = commit and repo.ask("merge-base", commit, "HEAD")
    if base:
        return base
    if repo.is_shallow():
        raise GitmemError(
            f"this shallow clone lacks the history between {rev} and HEAD",
            "run `git fetch --unshallow`, or check out with `fetch-depth: 0` in CI",
        )
    if commit:
        raise GitmemError(f"{rev} shares no history with HEAD", "name the branch that you left")
    raise GitmemError(f"unknown revision {rev}", "check its spelling, or fetch it first")
