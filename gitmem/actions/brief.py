"""Building a branch's brief from the memory, and posting it on the pull request."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress

from gitmem.actions import check
from gitmem.actions.verify import verify
from gitmem.checks import Fault
from gitmem.code import Verdict, invalidated
from gitmem.errors import GitmemError
from gitmem.forge import comment
from gitmem.forge.github import GitHub
from gitmem.git import changes, commits, history
from gitmem.git.changes import Change
from gitmem.git.commits import FileDiff, Hunk
from gitmem.git.repo import Repo
from gitmem.recall import reasons
from gitmem.recall.commit_reasons import GONE
from gitmem.recall.results import COMMIT, Reason
from gitmem.render import brief
from gitmem.render.brief import Applying, Behind, Brief, EntryChange
from gitmem.store import items, layout, ties
from gitmem.store.entry import RECORD
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store
from gitmem.store.ties import Tie
from gitmem.text import globs

# Files whose history is read: those that lose the most lines.
_MAX_TRACED = 30
_BINDING_KINDS = ("maxim", "decision", RECORD)


def of_branch(repo: Repo, since: str = "") -> tuple[Brief, Sequence[str]]:
    """The brief on the commits since HEAD left `since` or the target branch, and warnings."""
    layout.require_store(repo)
    base = changes.branch_point(repo, since or _target(repo))
    before, head = Snapshot.commit(repo, base), Snapshot.commit(repo, "HEAD")
    store, changed = head.store, changes.between(repo, base, "HEAD")
    checked = check.on_branch(before, store, changed)
    verdicts = verify(repo, store, base=base)
    worse = [each for each in verdicts if each.is_stale and store.is_live(each.entry)]
    stale = invalidated.on_branch(before, head, worse, changed)
    found = Brief(
        store,
        stale,
        _binding(store, changed, [*worse, *stale], checked.faults),
        _entry_changes(before.store, store, changed),
        checked.violations,
        checked.faults,
        checked.weakened,
        checked.waived,
        _behind(before, changed),
    )
    return found, checked.warnings


def of_verification(repo: Repo, store: Store, problems: Sequence[Verdict], base: str) -> Brief:
    """The brief on the work tree against `base` or HEAD. It runs no checks."""
    start = base or repo.commit_id("HEAD")
    old = (Snapshot.commit(repo, start) if start else Snapshot.head(repo)).store
    changed = changes.on_disk(repo, start, Snapshot.disk(repo).modified) if start else []
    covered = _covered(store, changed, lambda tie: not store.is_retired(tie.entry))
    applies = [Applying(entry, covered[entry.path]) for entry in store if entry.path in covered]
    return Brief(store, problems, applies, _entry_changes(old, store, changed))


def post(repo: Repo, text: str, number: int | None) -> tuple[int, str]:
    """Comment on the pull request, and return its number and the outcome. May raise `ReadOnly`."""
    github = GitHub(repo)
    if not github.has_token:
        raise GitmemError("--post needs a token", "set GITHUB_TOKEN or GH_TOKEN")
    try:
        number = number or comment.number_of(github, repo.commit_id("HEAD") or "HEAD")
        return number, comment.keep_current(github, number, text)
    except GitmemError as error:
        raise github.explain(error) from None


def files_url(repo: Repo) -> str:
    """Where a workflow's checkout can be browsed. Elsewhere, HEAD may not be pushed."""
    server, project = os.environ.get("GITHUB_SERVER_URL"), os.environ.get("GITHUB_REPOSITORY")
    return f"{server}/{project}/blob/{repo.commit_id('HEAD')}" if server and project else ""


def _target(repo: Repo) -> str:
    for variable in ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"):
        if branch := os.environ.get(variable):
            return f"origin/{branch}" if repo.commit_id(f"origin/{branch}") else branch
    if tips := history.default_tips(repo):
        # In a fork, origin's default branch is often far behind the one that the branch left.
        upstream = [f"upstream/{name}" for name in ("HEAD", "main", "master")]
        return history.merge_base(repo, tips[-1], *filter(repo.commit_id, upstream)) or tips[-1]
    raise GitmemError("cannot tell which branch this one left", "name it with --since REV")


def _binding(
    store: Store, changed: Sequence[Change], stale: Sequence[Verdict], faults: Sequence[Fault]
) -> list[Applying]:
    """The maxims, decisions and records on the changed code: by kind, the narrowest first."""
    touched, unfinished = {each.entry.path for each in stale}, {each.entry for each in faults}

    def binds(tie: Tie) -> bool:
        entry = tie.entry
        # A decision on one function says nothing to whoever edits another one in its file.
        is_direct = tie.how in (ties.SOURCE, ties.MENTION)
        if entry.kind == "decision" and entry.path not in touched and is_direct:
            here = [s for s in map(items.parse, entry.sources) if items.ends_with(s.path, tie.path)]
            if here and all(each.symbol for each in here):
                return False
        return entry.kind in _BINDING_KINDS and store.is_live(entry)

    covered, found = _covered(store, changed, binds), []
    checked = _covered(store, changed, lambda tie: tie.how in (ties.CHECK, ties.EVERYWHERE))
    for entry in (each for each in store.everything() if each.path in covered):
        # A file in a check's scope that it does not read is exempt, by `except` or by language.
        scopes = [f or within or entry.applies or ["**"] for within, f, *_ in entry.check_scopes]
        others = [p for p in covered[entry.path] if not any(globs.matches(s, p) for s in scopes)]
        if paths := checked.get(entry.path, others):
            is_checked = entry.path in checked and entry.name not in unfinished
            found.append(Applying(entry, paths, is_checked))
    return sorted(found, key=lambda each: (_BINDING_KINDS.index(each.entry.kind), len(each.paths)))


def _behind(before: Snapshot, changed: Sequence[Change]) -> list[Behind]:
    """The reasons for the lines that the branch removes or rewrites, best first."""
    repo, base, store = before.repo, before.rev or "", before.store
    best: dict[str, tuple[str, Reason]] = {}
    edited = [c for c in changed if c.status != "A" and not c.path.startswith(f"{layout.STORE}/")]
    paths = [path for each in edited[: 10 * _MAX_TRACED] for path in (each.path, each.old_path)]
    diffs: list[FileDiff] = []
    # A partial clone may lack the files, and a read-only one does without the index.
    with suppress(GitmemError):
        diffs = commits.of_files(repo, [base, "HEAD"], paths) if paths else []
        if len(diffs) > 2:
            history.update_index(repo)
    for diff in sorted(diffs, key=lambda each: -each.removed)[:_MAX_TRACED]:
        if hunks := list(filter(_rewrites, diff.hunks)):
            place = reasons.changed_by(hunks, diff.old_path, base)._replace(margin=0)
            for each in reasons.at(repo, store, place):
                is_commit = each.kind == COMMIT and not each.weak and not each.note.startswith(GONE)
                if is_commit or (each.score == reasons.BY_SYMBOL and each.reviewed):
                    best.setdefault(each.ref, (diff.old_path, each))
    ranked = sorted(best.values(), key=lambda pair: -pair[1].score)
    return [Behind(file, r.ref, r.title, reasons.text_of(store, r), r.path) for file, r in ranked]


def _rewrites(hunk: Hunk) -> bool:
    """Whether it removes or changes more than spacing. A moved bracket can undo a fix."""
    old, new = ("".join("".join(lines).split()) for lines in (hunk.removed, hunk.added))
    return old not in ("", new)


def _covered(
    store: Store, changed: Sequence[Change], is_wanted: Callable[[Tie], bool]
) -> dict[str, list[str]]:
    """By an entry's path, the changed code to which it has a wanted tie."""
    paths = dict.fromkeys(path for each in changed for path in (each.path, each.old_path))
    code = [path for path in paths if not path.startswith(f"{layout.STORE}/")]
    covered: dict[str, set[str]] = {}
    for group, files in store.ties.grouped(code):
        for tie in filter(is_wanted, group):
            covered.setdefault(tie.entry.path, set()).update(files)
    return {path: sorted(files) for path, files in covered.items()}


def _entry_changes(old: Store, new: Store, changes: Sequence[Change]) -> list[EntryChange]:
    renamed = {layout.name_of(c.path): layout.name_of(c.old_path) for c in changes}
    written = {change.path for change in changes}
    found, kept = [], set()
    for entry in new:
        before = old.by_name.get(entry.name) or old.by_name.get(renamed.get(entry.name, ""))
        if before is None:
            found.append(EntryChange(entry, brief.ADDED))
            continue
        kept.add(before.name)
        if new.is_retired(entry) and not old.is_retired(before):
            newer = ", ".join(each.name for each in new.superseded_by(entry))
            how = f"superseded by {newer}" if newer else "archived"
            found.append(EntryChange(entry, brief.RETIRED, how))
        elif before.name != entry.name:
            found.append(EntryChange(entry, brief.EDITED, f"renamed from {before.name}"))
        elif entry.path in written or entry.path != before.path:
            how = "promoted" if before.short_term and not entry.short_term else "edited"
            found.append(EntryChange(entry, brief.EDITED, how))
    return found + [EntryChange(e, brief.RETIRED, "deleted") for e in old if e.name not in kept]
