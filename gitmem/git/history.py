"""Queries about history: of commits and branches, and, through GitPython, of files and lines."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from gitmem.errors import GitmemError
from gitmem.git import changes, commits
from gitmem.git.changes import Change
from gitmem.git.commits import Commit
from gitmem.git.repo import GIT, OFFLINE, GitFailed, Repo, split_z
from gitmem.system import files

IGNORE_REVS = ".git-blame-ignore-revs"
Spans = Sequence[tuple[int, int]]

_RAW = ("--raw", "-z", "--no-abbrev", "--no-relative", "--format=%H")

# The index is written again once it lacks this many commits.
_REINDEX_AFTER = 50

_BLOBS_AT_ONCE = 500
_USUAL_BRANCHES = ("main", "master", "trunk")


class Revision(NamedTuple):
    commit: str
    date: date
    author: str
    subject: str


class Edit(NamedTuple):
    """What a commit did to a file. `status` is git's letter; blob ids are where known."""

    commit: str
    status: str
    path: str
    old_path: str
    old_id: str = ""
    new_id: str = ""


def _walk(repo: Repo, *args: str) -> bytes:
    """Walk history with GitPython's command layer. Its objects fail on SHA-256 and reftable."""
    from git import Git

    status, stdout, stderr = Git(repo.root).execute(
        [*GIT, "--literal-pathspecs", *args],
        with_extended_output=True,
        with_exceptions=False,
        stdout_as_string=False,
    )
    if status:
        raise GitFailed(args, stderr.encode(errors="replace"))
    return stdout


def _edits(output: bytes) -> list[Edit]:
    return [Edit(c.commit, *c[:5]) for c in changes.parse(output)]


def of_path(repo: Repo, rev: str, path: str, limit: int, *, follow: bool = True) -> list[Edit]:
    """Newest first. `follow` goes back through the renames of a file, and not of a folder."""
    renames = ("--follow", "--find-renames") if follow else ("--no-renames",)
    return _edits(_walk(repo, "log", *_RAW, *renames, f"--max-count={limit}", rev, "--", path))


def deletions(repo: Repo, stop: str, limit: int) -> list[Edit]:
    """Paths deleted or renamed away by the commits that HEAD has and `stop` lacks, newest first."""
    options = ("--no-renames", "--diff-filter=D", f"--max-count={limit}")
    # Every review and `verify` asks this, and most would import GitPython for nothing else.
    return _edits(repo.git("log", *_RAW, *options, "HEAD", "--not", stop, "--"))


def differences(repo: Repo, rev: str) -> dict[str, Change]:
    """How HEAD differs from an older commit, by path. For HEAD itself, how the work tree does."""
    command = ("diff-index", "HEAD") if rev == "HEAD" else ("diff-tree", "-r", rev, "HEAD")
    output = repo.git(*command, "--raw", "-z", "--no-abbrev", "--no-renames", "--")
    return {change.path: change for change in changes.parse(output)}


def small_blobs(repo: Repo, ids: Collection[str], most: int) -> Iterator[tuple[str, bytes]]:
    """Yield each of these blobs that git has and that is under `most` bytes, with its id."""
    request = "".join(f"{each}\n" for each in ids).encode()
    sizes = repo.git("cat-file", "--batch-check", "--buffer", stdin=request).decode()
    small = [blob for blob, size in re.findall(r"(\w+) blob (\d+)", sizes) if int(size) < most]
    for start in range(0, len(small), _BLOBS_AT_ONCE):
        some = small[start : start + _BLOBS_AT_ONCE]
        yield from ((blob, data or b"") for blob, data in zip(some, repo.blobs(some), strict=True))


def removals(repo: Repo, span: str, paths: Sequence[str], text: str) -> list[Edit]:
    """The edits that changed how often these files have a text, or else deleted one of them."""
    options = ("--no-textconv", "--no-renames", f"-S{text}" if text else "--diff-filter=D")
    return _edits(repo.git("--literal-pathspecs", "log", *_RAW, *options, span, "--", *paths))


def existing(repo: Repo, names: Collection[str]) -> set[str]:
    """Those of the names, each `REV:PATH`, that are a file, a folder or a submodule."""
    request = os.fsencode("".join(f"{name}\n" for name in names))
    replies = os.fsdecode(repo.git("cat-file", "--batch-check", "--buffer", stdin=request))
    return set(names) - set(re.findall(r"(?m)^(.*) missing$", replies))


def line_origins(repo: Repo, path: str, lines: Collection[int]) -> dict[int, str]:
    """The commit that wrote each of these lines of a file on disk, if one did."""
    options = ("--porcelain", "-w", "-M", "-C", "--no-textconv", "--no-ignore-revs-file")
    blamed = repo.ask("blame", *options, *(f"-L{line},{line}" for line in lines), "--", path) or ""
    rows = re.findall(r"(?m)^([0-9a-f]{40,64}) \d+ (\d+)", blamed)
    return {int(line): commit for commit, line in rows if commit.strip("0")}


def introduced(repo: Repo, rev: str, text: str, paths: Sequence[str]) -> str:
    """The first commit that put this text into one of these files, or nothing."""
    options = ("--format=%H", "--no-textconv", f"-S{text}")
    return _walk(repo, "log", *options, rev, "--", *paths).decode().rpartition("\n")[2]


def indexed(repo: Repo) -> dict[str, str]:
    """The environment in which git uses the index of `update_index`, and fetches nothing."""
    folder = f"{repo.cache_dir}/objects"
    is_built = all(os.path.exists(f"{folder}/info/{x}") for x in ("alternates", "commit-graph"))
    return OFFLINE | ({"GIT_OBJECT_DIRECTORY": folder} if is_built else {})


def update_index(repo: Repo) -> None:
    """Index which commits changed each path, unless few are new.

    This is git's own commit graph with its filters of changed paths. It lies in an object folder
    of ours that borrows the clone's objects, so the user's git never reads it.
    """
    folder, head = f"{repo.cache_dir}/objects", repo.commit_id("HEAD")
    graph, tip = f"{folder}/info/commit-graph", repo.cache("objects/tip", shared=True)
    is_recent = ids(repo, f"--skip={_REINDEX_AFTER}", f"{tip.read()}..HEAD", limit=1) == []
    # Git writes no graph in a shallow clone.
    if not head or repo.is_shallow() or (is_recent and indexed(repo) != OFFLINE):
        return
    with files.lock(f"{folder}.lock", 0):
        files.write(f"{folder}/info/alternates", b"../../../objects\n", durable=False)
        write = ("commit-graph", "write", "--stdin-commits", "--changed-paths", "--no-progress")
        env = OFFLINE | {"GIT_OBJECT_DIRECTORY": folder}
        # A run that was killed leaves git's lock, and git will not extend a damaged graph.
        for obstacle in (f"{graph}.lock", graph):
            with suppress(OSError):
                os.unlink(obstacle)
            with suppress(GitFailed):
                repo.git(*write, stdin=head.encode(), env=env)
                tip.write(head)
                return


def mentioning(
    repo: Repo, rev: str, texts: Collection[str], newest: int, others: Iterable[str] = ()
) -> list[Commit]:
    """Among the `newest` commits of `rev` and some `others`, those whose message has any text."""
    if not texts:
        return []
    searched = [*(ids(repo, rev, limit=newest) or ()), *others]
    pattern = "|".join(map(re.escape, texts))
    return list(commits.by_id(repo, searched, "--extended-regexp", f"--grep={pattern}"))


def depth_stamp(repo: Repo) -> int:
    """Changes when a shallow clone is deepened, which changes its history but not HEAD."""
    with suppress(OSError):
        return os.stat(f"{repo.common_dir}/shallow").st_mtime_ns
    return 0


def ignored(repo: Repo) -> tuple[str, ...]:
    """The ids, some perhaps abbreviated, of commits that the team has marked as mechanical."""
    configured = repo.ask("config", "--type=path", "--get-all", "blame.ignoreRevsFile") or ""
    paths, ids = [os.path.join(repo.root, name) for name in configured.splitlines()], list[str]()
    with suppress(GitmemError):
        paths.append(repo.path(IGNORE_REVS))
    for path in filter(os.path.isfile, paths):
        with suppress(GitmemError):
            if file := files.read_text(path):
                ids += re.findall(r"(?m)^\s*([0-9a-f]{7,64})\b", file.text.lower())
    return tuple(ids)


def last_commit(repo: Repo) -> Revision | None:
    """HEAD, with the day on which it was committed."""
    if not repo.commit_id("HEAD"):
        return None
    (head,) = commits.by_id(repo, ["HEAD"])
    return _revision(head._replace(date=head.committed))


def by_file(repo: Repo, places: Sequence[str]) -> dict[str, list[Revision]]:
    """The commits that changed each file in these places, newest first, through its renames."""
    try:
        log = changes.log(repo, "--no-merges", paths=places)
    except GitFailed:
        return {}
    read = {each.id: _revision(each) for each in commits.by_id(repo, {x.commit for x in log})}
    found: dict[str, list[Revision]] = {}
    for change, path in changes.with_last_path(log):
        found.setdefault(path, []).append(read[change.commit])
    return found


def through_moves(repo: Repo, paths: Collection[str]) -> dict[str, list[Revision]]:
    """`by_file` for these files. Git sees a rename only if it is asked about both names."""
    found: dict[str, list[Revision]] = {}
    names, added = set(), set(paths)
    while added:
        names |= added
        found = by_file(repo, sorted(names))
        firsts = {(found[path][-1].commit, "") for path in paths if path in found}
        renames = changes.of_commits(repo, list(firsts), "--diff-filter=R").values()
        added = {each.old_path for some in renames for each in some if each.path in names} - names
    return {path: found[path] for path in paths if path in found}


def _revision(commit: Commit) -> Revision:
    # A commit whose author line is damaged has no date.
    day = date.fromisoformat(commit.date[:10]) if commit.date[4:5] == "-" else date.min
    return Revision(commit.id, day, commit.author, commit.subject)


def lifetimes(repo: Repo, folders: Sequence[str]) -> dict[str, tuple[date, date]]:
    """The first and last author date of each file in some folders, following renames."""
    days = {path: [each.date for each in found] for path, found in by_file(repo, folders).items()}
    return {path: (min(found), max(found)) for path, found in days.items()}


def ids(repo: Repo, *selection: str, limit: int | None = None) -> list[str] | None:
    """The commits of `git rev-list SELECTION`, newest first. None if git does not know it."""
    most = [] if limit is None else [f"--max-count={limit}"]
    listing = repo.ask("rev-list", *most, *selection, "--")
    return None if listing is None else listing.split()


def count(repo: Repo, typed: str) -> int:
    """How many commits `commits.in_range` gives. Raises if git does not know the range."""
    total = repo.ask("rev-list", "--count", "--no-merges", "--end-of-options", typed, "--")
    if total is None:
        step = "run `git fetch --unshallow`" if repo.is_shallow() else "try HEAD or main..HEAD"
        raise GitmemError(f"unknown revision or range {typed}", step)
    return int(total)


def contains(repo: Repo, tip: str, commit: str) -> bool:
    question = ("merge-base", "--is-ancestor", commit, tip)
    return tip == commit or repo.ask(*question, env=indexed(repo)) is not None


def is_reachable(repo: Repo, commit: str) -> bool:
    return not ids(repo, commit, "--not", "--all", limit=1)


def root(repo: Repo, start: str) -> str:
    """The commit at which the first-parent history of `start` begins, or nothing."""
    walk = ("--no-replace-objects", "rev-list", "--first-parent", "--max-parents=0", start, "--")
    return repo.ask(*walk) or ""


def first_to_touch(repo: Repo, path: str) -> str:
    return (repo.ask("rev-list", "HEAD", "--", path) or "").rpartition("\n")[2]


def merge_base(repo: Repo, *revs: str) -> str | None:
    """The newest commit that HEAD shares with any of these."""
    return repo.ask("merge-base", "HEAD", *revs)


def ref_names(repo: Repo) -> list[str]:
    return (repo.ask("for-each-ref", "--format=%(refname:short)") or "").split()


def default_tips(repo: Repo) -> list[str]:
    """The commits at the default branch, here and at origin. Empty if it is not known."""
    places = ("refs/heads/", "refs/remotes/origin/")
    rows = repo.ask("for-each-ref", "--format=%(refname) %(objectname) %(symref)", *places) or ""
    refs = {ref: rest for ref, *rest in (row.split(" ") for row in rows.splitlines())}
    local = [ref.removeprefix(places[0]) for ref in refs if ref.startswith(places[0])]
    candidates = (
        refs.get(f"{places[1]}HEAD", ["", ""])[1].removeprefix(places[1]),
        *_USUAL_BRANCHES,
        local[0] if len(local) == 1 else repo.setting("init.defaultBranch"),
    )
    for branch in candidates:
        if tips := [refs[place + branch][0] for place in places if place + branch in refs]:
            return tips
    return []


def reflog(repo: Repo, limit: int) -> list[tuple[str, int, str]]:
    """The commit, the time and the action of each of HEAD's last moves, newest first."""
    shown = ("--date=unix", "--format=%H %gd %gs")
    log = repo.ask("log", "--walk-reflogs", f"--max-count={limit}", *shown, "HEAD", "--") or ""
    # Each row is `COMMIT HEAD@{TIME} ACTION: SUBJECT`.
    rows = (row.split(" ", 2) for row in log.split("\n") if row)
    return [
        (commit, int(at.strip("HEAD@{}")), action.partition(":")[0]) for commit, at, action in rows
    ]


def edits_by_path(repo: Repo, limit: int) -> Counter[str]:
    """How many of the last commits changed each file."""
    with suppress(GitFailed):
        return Counter(x.path for x in changes.log(repo, "--no-renames", f"--max-count={limit}"))
    return Counter()


def reverts(repo: Repo, limit: int) -> list[tuple[str, str, str]]:
    """Among the last commits, newest first: a revert, its day, and the commit that it undoes."""
    span = f"HEAD~{limit}..HEAD" if repo.commit_id(f"HEAD~{limit}") else "HEAD"
    args = ("-z", "--format=%H %cs %B", "--topo-order", "--fixed-strings", "-i", "--grep=revert")
    rows = (
        row.split(" ", 2) for row in (repo.ask("log", *args, span, "--") or "").split("\0")[:-1]
    )
    return [
        (commit, day, undone.lower())
        for commit, day, message in rows
        for undone in re.findall(r"(?i)\breverts?:?\s+(?:commit\s+)?([0-9a-f]{7,64})\b", message)
    ]


def line_counts(repo: Repo, commit: str) -> list[list[str]]:
    """Lines added, lines removed and the path, for each file. A binary file has `-` for both."""
    options = ("--numstat", "-z", "--root", "-r", "--no-commit-id", "--no-renames")
    return [row.split("\t", 2) for row in split_z(repo.git("diff-tree", *options, commit))]
