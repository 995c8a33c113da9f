"""Reading commits and their patches, in bounded memory."""

import codecs
import datetime
import os
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from gitmem.errors import GitmemError
from gitmem.git import changes
from gitmem.git.repo import OFFLINE, Env, GitFailed, Repo

MAX_PATCH_BYTES = 1 << 20

# Git calls a larger file binary, and does not read it.
_BIG_FILES = ("-c", f"core.bigFileThreshold={MAX_PATCH_BYTES}")
_PATCH = (
    *("--patch", "--unified=0", "--inter-hunk-context=0", "--full-index", "--find-renames"),
    *("--diff-algorithm=myers", "--src-prefix=a/", "--dst-prefix=b/", "--submodule=short"),
    *("--no-ext-diff", "--no-textconv", "--no-color", "--no-relative"),
)
# No message holds a NUL, and no line of a patch starts with one.
_FORMAT = "--format=%x00%x01%H%x00%P%x00%an%x00%ae%x00%aI%x00%cI%x00%B%x00"
_SEPARATOR = b"\n\0\1"


class Hunk(NamedTuple):
    old_start: int
    new_start: int
    removed: list[str]
    added: list[str]


class FileDiff(NamedTuple):
    status: str  # A, D, M or R.
    path: str
    old_path: str
    blob: str  # The id of the new content, where git printed one.
    binary: bool
    hunks: list[Hunk]

    @property
    def added(self) -> int:
        return sum(len(hunk.added) for hunk in self.hunks)

    @property
    def removed(self) -> int:
        return sum(len(hunk.removed) for hunk in self.hunks)


class Commit(NamedTuple):
    """A commit with its unparsed patch. Dates are in ISO 8601."""

    id: str = ""
    parents: tuple[str, ...] = ()
    author: str = ""
    email: str = ""
    date: str = ""  # The author's date.
    committed: str = ""  # The committer's date.
    message: str = ""
    patch: bytes = b""
    truncated: bool = False  # Whether the patch was cut at MAX_PATCH_BYTES.

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def body(self) -> str:
        return self.message.partition("\n")[2].strip("\n")

    @property
    def day(self) -> datetime.date:
        """The author's date. It is `date.min` if the author line is damaged."""
        is_valid = self.date[4:5] == "-"
        return datetime.date.fromisoformat(self.date[:10]) if is_valid else datetime.date.min

    def files(self) -> list[FileDiff]:
        """Parse the patch on each call. It must have no context lines. A merge has no files."""
        return [_file(part) for part in (b"\n" + self.patch).split(b"\ndiff --git ")[1:]]


def read(repo: Repo, rev: str, *options: str) -> Commit:
    try:
        return next(log(repo, *options, "--max-count=1", "--end-of-options", rev))
    except (GitFailed, StopIteration):
        if repo.commit_id(rev):
            raise
        raise GitmemError(f"unknown revision {rev}", "check its spelling, or fetch it") from None


def log(
    repo: Repo,
    *selection: str,
    patches: bool = True,
    paths: Sequence[str] = (),
    env: Env = None,
    stdin: bytes = b"",
) -> Iterator[Commit]:
    """Stream `git log SELECTION`. Put `--end-of-options` before anything that a user typed."""
    options = ("--encoding=UTF-8", "--no-notes", _FORMAT, *(_PATCH if patches else ()))
    command = ("log", *options, *selection, "--", *(f":(literal){path}" for path in paths))
    for record, truncated in _records(repo, command, env, stdin):
        head = record.removeprefix(b"\0\1").split(b"\0", 7)
        id, parents, author, email, *dates, message = (f.decode(errors="replace") for f in head[:7])
        message = message.replace("\r\n", "\n").strip()
        # Git spells UTC either way, depending on its version.
        written, committed = (date.replace("Z", "+00:00") for date in dates)
        diff = b"".join(head[7:]).lstrip(b"\n")
        yield Commit(
            id, tuple(parents.split()), author, email, written, committed, message, diff, truncated
        )


def by_id(repo: Repo, ids: Collection[str], *options: str) -> Iterator[Commit]:
    """Yield these commits in the order given, without patches. `options` may filter them."""
    if ids:
        request = "".join(f"{id}\n" for id in ids).encode()
        selection = ("--no-walk=unsorted", "--stdin", *options)
        yield from log(repo, *selection, patches=False, stdin=request)


def in_range(
    repo: Repo, typed: str, *, oldest_first: bool = False, patches: bool = True
) -> Iterator[Commit]:
    """Yield the commits of a revision or range that a user typed, without merges."""
    order = ["--reverse"] if oldest_first else []
    return log(repo, "--no-merges", *order, "--end-of-options", typed, patches=patches)


def staged(repo: Repo) -> Commit:
    """The staged changes, as a commit that has no id or message yet."""
    return _diff(repo, ["--cached"])


def uncommitted(repo: Repo) -> Commit:
    """Like `staged`, with the unstaged changes to tracked files too."""
    return _diff(repo, ["HEAD" if repo.commit_id("HEAD") else "--cached"])


def uncommitted_file(repo: Repo, path: str) -> FileDiff | None:
    """How a file on disk differs from HEAD, where it may have another name. None if it does not."""
    diffs = of_files(repo, ["HEAD"], [path])
    if diffs and diffs[0].status == "A":
        old = [change.old_path for change in changes.staged(repo) if change.path == path]
        diffs = of_files(repo, ["HEAD"], [path, *old])
    return next((diff for diff in diffs if diff.path == path), None)


def of_files(repo: Repo, revs: Sequence[str], paths: Sequence[str]) -> list[FileDiff]:
    """How these files differ between two commits, or one and the disk. It never fetches."""
    return _diff(repo, revs, paths, OFFLINE).files()


def _diff(repo: Repo, revs: Sequence[str], paths: Sequence[str] = (), env: Env = None) -> Commit:
    command = ("diff", *_PATCH, *revs, "--", *(f":(literal){path}" for path in paths))
    diff, truncated = next(_records(repo, command, env), (b"", False))
    return Commit(patch=diff, truncated=truncated)


def _records(
    repo: Repo, args: tuple[str, ...], env: Env = None, stdin: bytes = b""
) -> Iterator[tuple[bytes, bool]]:
    """Split git's output into commits, and skip the rest of one that is over the limit."""
    pending, skipping = b"", False
    for chunk in repo.stream(*_BIG_FILES, *args, stdin=stdin, env=env):
        *complete, pending = (pending + chunk).split(_SEPARATOR)
        yield from map(_capped, complete[1:] if skipping else complete)
        skipping = skipping and not complete
        if not skipping and len(pending) > MAX_PATCH_BYTES:
            yield _capped(pending)
            skipping = True
        if skipping:
            pending = pending[-len(_SEPARATOR) :]
    if pending and not skipping:
        yield _capped(pending)


def _capped(record: bytes) -> tuple[bytes, bool]:
    if len(record) <= MAX_PATCH_BYTES:
        return record, False
    line_end = record.rfind(b"\n", 0, MAX_PATCH_BYTES)
    return record[: line_end + 1 or MAX_PATCH_BYTES], True


def _file(part: bytes) -> FileDiff:
    head, *hunks = part.split(b"\n@@ -")
    names, *lines = head.split(b"\n")
    # Unless it is a rename, the line is `a/PATH b/PATH`, and PATH may hold spaces.
    path = old_path = _unquote(names[len(names) // 2 + 1 :])[2:]
    status, blob, binary = "M", "", False
    for line in lines:
        if line.startswith(b"new file"):
            status = "A"
        elif line.startswith(b"deleted file"):
            status = "D"
        elif line.startswith(b"rename from "):
            status, old_path = "R", _unquote(line.removeprefix(b"rename from "))
        elif line.startswith(b"rename to "):
            path = _unquote(line.removeprefix(b"rename to "))
        elif line.startswith(b"index ") and status != "D":
            blob = line.partition(b"..")[2].partition(b" ")[0].decode()
        elif line.startswith(b"Binary files"):
            binary = True
    return FileDiff(status, path, old_path, blob, binary, [_hunk(hunk) for hunk in hunks])


def _hunk(data: bytes) -> Hunk:
    header, *lines = data.decode(errors="replace").replace("\r\n", "\n").split("\n")
    old, new, _ = header.split(" ", 2)
    return Hunk(
        int(old.partition(",")[0]),
        int(new.partition(",")[0]),
        [line[1:].removesuffix("\r") for line in lines if line[:1] == "-"],
        [line[1:].removesuffix("\r") for line in lines if line[:1] == "+"],
    )


def _unquote(name: bytes) -> str:
    if name.startswith(b'"') and name.endswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return os.fsdecode(name)
