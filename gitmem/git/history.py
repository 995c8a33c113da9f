"""Queries about history, and the index that speeds them up. GitPython walks one file's."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, pairwise

from gitmem.errors import GitmemError
from gitmem.git import changes, commits
from gitmem.git.changes import Change
from gitmem.git.commits import Commit
from gitmem.git.repo import GIT, OFFLINE, PLAIN_PATHSPECS, Env, GitFailed, Repo, split_z
from gitmem.system import files
from gitmem.text.keys import grouped

Spans = Sequence[tuple[int, int]]

# The index is written again once it lacks this many commits.
_REINDEX_AFTER = 50


def _walk(repo: Repo, *selection: str, paths: Sequence[str]) -> list[Change]:
    """`changes.log` through GitPython's command layer. Its objects fail on SHA-256 and reftable."""
    from git import Git

    status, stdout, stderr = Git(repo.root).execute(
        [*GIT, "--literal-pathspecs", *changes.LOG, *selection, "--", *paths],
        env=PLAIN_PATHSPECS,
        with_extended_output=True,
        with_exceptions=False,
        stdout_as_string=False,
    )
    if status:
        raise GitFailed(changes.LOG, stderr.encode(errors="replace"))
    return changes.parse(stdout)


def of_file(repo: Repo, path: str, limit: int) -> Iterator[Change]:
    """What HEAD's commits did to a file, newest first, through its renames."""
    # Most callers stop at the first, or after a few, and each further one may be years back.
    for yielded, wanted in pairwise((0, 1, 8, limit)):
        found = _walk(repo, "--follow", f"--max-count={wanted}", paths=[path])
        yield from found[yielded:]
        if len(found) < wanted:
            return


def line_origins(repo: Repo, path: str, lines: Collection[int]) -> dict[int, str]:
    """The commit that wrote each of these lines of a file on disk, if one did."""
    options = ("--porcelain", "-w", "-M", "-C", "--no-textconv", "--no-ignore-revs-file")
    blamed = repo.ask("blame", *options, *(f"-L{line},{line}" for line in lines), "--", path) or ""
    rows = re.findall(r"(?m)^([0-9a-f]{40,64}) \d+ (\d+)", blamed)
    return {int(line): commit for commit, line in rows if commit.strip("0")}


def introduced(repo: Repo, rev: str, text: str, paths: Sequence[str]) -> str:
    """The first commit that put this text into one of these files, or nothing."""
    found = _walk(repo, f"-S{text}", rev, paths=paths)
    return found[-1].commit if found else ""


def indexed(repo: Repo) -> dict[str, str]:
    """The environment in which git uses the index of `update_index`, and fetches nothing."""
    folder = f"{repo.cache_dir}/objects"
    info = f"{folder}/info"
    is_built = os.path.exists(f"{info}/alternates") and os.path.exists(f"{info}/commit-graph")
    return OFFLINE | ({"GIT_OBJECT_DIRECTORY": folder} if is_built else {})


def update_index(repo: Repo) -> None:
    """Index which commits changed each path, unless few are new.

    This is git's own commit graph with its filters of changed paths. It is kept in a separate
    object folder that borrows the clone's objects, so the user's git never reads it.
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
    searched = [*(ids(repo, rev, limit=newest, env=indexed(repo)) or ()), *others]
    pattern = "|".join(map(re.escape, texts))
    return list(commits.by_id(repo, searched, "--extended-regexp", f"--grep={pattern}"))


def depth_stamp(repo: Repo) -> int:
    """A number that changes when a shallow clone is deepened, which does not move HEAD."""
    with suppress(OSError):
        return os.stat(f"{repo.common_dir}/shallow").st_mtime_ns
    return 0


def ignored(repo: Repo) -> tuple[str, ...]:
    """The ids, some perhaps abbreviated, of commits that the team has marked as mechanical."""
    configured = repo.ask("config", "--type=path", "--get-all", "blame.ignoreRevsFile") or ""
    paths = [os.path.join(repo.root, name) for name in configured.splitlines()]
    ids: list[str] = []
    with suppress(GitmemError):
        paths.append(repo.path(".git-blame-ignore-revs"))
    for path in filter(os.path.isfile, paths):
        ids += re.findall(r"(?m)^\s*([0-9a-f]{7,64})\b", files.text_or_empty(path).lower())
    return tuple(ids)


def by_file(repo: Repo, places: Iterable[str]) -> dict[str, list[Commit]]:
    """The commits that changed each file in these places, newest first, through its renames."""
    log: list[Change] = []
    names, new_names = set[str](), set(places)
    # Git sees a rename only if it is asked about both names.
    with suppress(GitFailed):
        while new_names:
            names |= new_names
            log = changes.log(repo, "--no-merges", paths=sorted(names))
            added = {(change.commit, change.path) for change in log if change.status == "A"}
            adding = list({(id, "") for id, _ in added})
            renames = chain(*changes.of_commits(repo, adding, "--diff-filter=R").values())
            new_names = {r.old_path for r in renames if (r.commit, r.path) in added} - names
    by_id = {c.id: c for c in commits.by_id(repo, {change.commit for change in log})}
    return grouped((path, by_id[change.commit]) for change, path in changes.with_last_path(log))


def ids(
    repo: Repo,
    *selection: str,
    limit: int | None = None,
    paths: Sequence[str] = (),
    env: Env = None,
) -> list[str] | None:
    """The commits of `git rev-list SELECTION`, newest first. None if git does not know it."""
    cap = [] if limit is None else [f"--max-count={limit}"]
    output = repo.ask("--literal-pathspecs", "rev-list", *cap, *selection, "--", *paths, env=env)
    return None if output is None else output.split()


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


def merge_base(repo: Repo, *revs: str) -> str | None:
    """The newest commit that HEAD shares with any of these."""
    return repo.ask("merge-base", "HEAD", *revs)


def ref_names(repo: Repo) -> list[str]:
    return (repo.ask("for-each-ref", "--format=%(refname:short)") or "").split()


def default_tips(repo: Repo) -> list[str]:
    """The commits at the default branch, here and at origin. Empty if it is not known."""
    places = heads, origin = "refs/heads/", "refs/remotes/origin/"
    rows = repo.ask("for-each-ref", "--format=%(refname) %(objectname) %(symref)", *places) or ""
    tip_of, target_of = {}, {}
    for row in rows.splitlines():
        ref, commit, target = row.split(" ")
        tip_of[ref], target_of[ref] = commit, target
    local = [ref.removeprefix(heads) for ref in tip_of if ref.startswith(heads)]
    candidates = (
        target_of.get(f"{origin}HEAD", "").removeprefix(origin),
        *("main", "master", "trunk"),
        local[0] if len(local) == 1 else repo.setting("init.defaultBranch"),
    )
    for branch in candidates:
        if tips := [tip_of[place + branch] for place in places if place + branch in tip_of]:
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
        log = changes.log(repo, "--no-renames", f"--max-count={limit}")
        return Counter(change.path for change in log)
    return Counter()


def line_counts(repo: Repo, commit: str) -> list[list[str]]:
    """Lines added, lines removed and the path, for each file. A binary file has `-` for both."""
    options = ("--numstat", "-z", "--root", "-r", "--no-commit-id", "--no-renames")
    return [row.split("\t", 2) for row in split_z(repo.git("diff-tree", *options, commit))]
