"""Which files differ between two states of a repository."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gitmem.errors import GitmemError
from gitmem.git import listing
from gitmem.git.repo import Env, Repo, split_z
from gitmem.system import files

_RAW = ("--raw", "-z", "--no-abbrev", "--find-renames", "--no-ext-diff", "--no-relative")
LOG = ("log", "--format=%H", "--no-textconv", *_RAW)
_MAX_PATHSPECS = 30
_QUOTED = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})

# The id of a side that does not exist, or that is only on disk.
NO_ID = "0"


class Change(NamedTuple):
    status: str  # Git's letter: A, D, M, R, T or U.
    path: str
    old_path: str  # Differs from `path` only for a rename.
    old_id: str
    new_id: str
    is_submodule: bool = False
    commit: str = ""  # Set if the change comes from a log.


def staged(repo: Repo, base: str | None = None) -> list[Change]:
    """The index against `base`, or HEAD. Works before the first commit."""
    return _diff(repo, "--cached", base)


def between(repo: Repo, old: str, new: str | None = None, *, renames: bool = True) -> list[Change]:
    """A commit against another, or against the tracked files of the work tree."""
    return _diff(repo, None if renames else "--no-renames", old, new)


def on_disk(
    repo: Repo, base: str, modified: Iterable[str], untracked: Iterable[str] = ()
) -> list[Change]:
    """A commit against the work tree, given its listings. A new time stamp alone is no change.

    A file that differs only in its mode, or in what the index holds, has one id on both sides.
    """
    changed = set(modified)
    if base != "HEAD":
        changed.update(change.path for change in between(repo, base, "HEAD", renames=False))
    # Without paths, git looks at every file on disk again.
    paths = [f":(literal){path}" for path in changed] if len(changed) <= _MAX_PATHSPECS else []
    diff = parse(repo.git("diff", *_RAW, base, "--", *paths)) if changed else []
    found = {change.path: change for change in diff if change.path in changed}
    for path in untracked:
        # After `git rm --cached`, a file is both deleted and untracked.
        deleted = found.get(path)
        found[path] = deleted._replace(status="M", new_id=NO_ID) if deleted else _added(path)
    unread = [path for path, c in found.items() if c.status == "M" and not c.new_id.strip(NO_ID)]
    for path, blob in _ids_on_disk(repo, unread).items():
        if blob == found[path].old_id:
            found[path] = found[path]._replace(new_id=blob)
    return [change for path, change in found.items() if not path.endswith("/")]


def _ids_on_disk(repo: Repo, paths: Sequence[str]) -> dict[str, str]:
    """The ids that `git add` would give those of the paths that can be read. Nothing is stored."""
    ids, plain = {}, []
    for path in paths:
        absolute = os.path.join(repo.root, path)
        if os.path.islink(absolute):
            target = os.fsencode(os.readlink(absolute))
            ids[path] = repo.git("hash-object", "--stdin", stdin=target).decode().strip()
        elif os.path.isfile(absolute) and os.access(absolute, os.R_OK):
            plain.append(path)
    if plain:
        # This command has no `-z`, but reads quoted names.
        request = os.fsencode("".join(f'"{path.translate(_QUOTED)}"\n' for path in plain))
        answer = repo.git("hash-object", "--stdin-paths", stdin=request)
        ids.update(zip(plain, answer.decode().split(), strict=True))
    return ids


def as_added(paths: Iterable[str]) -> list[Change]:
    return [_added(path) for path in sorted(paths) if not path.endswith("/")]


def with_edit(repo: Repo, base: str, changed: list[Change], path: str) -> list[Change]:
    """The changes from `base`, or from nothing, as they would be once this file is saved."""
    edit = next((change for change in changed if change.path == path), None)
    if not edit and base and (blob := listing.object_id(repo, base, path)):
        edit = Change("M", path, path, blob, NO_ID)
    if not edit:
        return changed if listing.is_ignored(repo, path) else [*changed, _added(path)]
    edit = edit._replace(status=edit.status.replace("D", "M"), new_id=NO_ID)
    return [*(change for change in changed if change.path != path), edit]


def _added(path: str) -> Change:
    return Change("A", path, path, NO_ID, NO_ID)


def merge_heads(repo: Repo) -> list[str]:
    """The commits that are being merged into HEAD."""
    file = files.read_text(os.path.join(repo.git_dir, "MERGE_HEAD"))
    return file.text.split() if file else []


def log(repo: Repo, *selection: str, paths: Sequence[str] = (), env: Env = None) -> list[Change]:
    """What the commits of `git log SELECTION` did to these paths, or to all, newest first.

    With `--no-renames` it reads no file, which a partial clone would have to fetch.
    """
    return parse(repo.git("--literal-pathspecs", *LOG, *selection, "--", *paths, env=env))


def of_commits(
    repo: Repo, commits: Sequence[tuple[str, str]], *options: str
) -> dict[str, list[Change]]:
    """The changes of each (commit, parent) pair. A parent of "" means the commit's only one."""
    request = "".join(f"{commit} {parent}".strip() + "\n" for commit, parent in commits)
    command = ("diff-tree", "--stdin", "--root", "-r", *_RAW, *options)
    by_commit: dict[str, list[Change]] = {commit: [] for commit, _ in commits}
    for change in parse(repo.git(*command, stdin=request.encode())):
        by_commit.setdefault(change.commit, []).append(change)
    return by_commit


def with_last_path(newest_first: Iterable[Change]) -> Iterator[tuple[Change, str]]:
    """Pair each change of a log with the path that its file has after the log's renames."""
    renamed_to: dict[str, str] = {}
    for change in newest_first:
        path = renamed_to.get(change.path, change.path)
        if change.status == "R":
            renamed_to[change.old_path] = path
        yield change, path


def _diff(repo: Repo, *options: str | None) -> list[Change]:
    return parse(repo.git("diff", *_RAW, *filter(None, options), "--"))


def parse(output: bytes) -> list[Change]:
    """Parse `--raw -z` output. In a log, each commit's id comes before its changes."""
    found, commit = [], ""
    words = iter(split_z(output))
    for word in words:
        if not word.lstrip("\n").startswith(":"):
            commit = word
            continue
        old_mode, new_mode, old_id, new_id, status = word.lstrip("\n:").split(" ")
        old_path = next(words)
        path = next(words) if status[0] in "RC" else old_path
        is_submodule = listing.SUBMODULE_MODE in (old_mode, new_mode)
        found.append(Change(status[0], path, old_path, old_id, new_id, is_submodule, commit))
    return found


def branch_point(repo: Repo, rev: str) -> str:
    """The merge base of HEAD and `rev`, which is what `--since REV` compares with."""
    commit = repo.commit_id(rev)
    if commit and (base := repo.ask("merge-base", commit, "HEAD")):
        return base
    if repo.is_shallow():
        next_step = "run `git fetch --unshallow`, or check out with `fetch-depth: 0` in CI"
        raise GitmemError(f"this shallow clone lacks the history between {rev} and HEAD", next_step)
    if commit:
        raise GitmemError(f"{rev} shares no history with HEAD", "name the branch that you left")
    raise GitmemError(f"unknown revision {rev}", "check its spelling, or fetch it first")
