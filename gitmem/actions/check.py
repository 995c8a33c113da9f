"""Running the checks on a change, on the whole work tree, or on past commits."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from math import inf
from typing import NamedTuple

from gitmem.checks import BY_CONTENT, UNCHECKED, Check, Enforced, Fault, Violation, Waived, load
from gitmem.checks.enforce import Enforcer, new_to_all, with_trailers
from gitmem.checks.load import Loaded
from gitmem.checks.waivers import Waiver
from gitmem.checks.weakening import Weakened, compare, with_hidden
from gitmem.config.load import TEAM_FILE
from gitmem.errors import GitmemError
from gitmem.git import changes, commits, listing
from gitmem.git.changes import Change
from gitmem.git.commits import Commit
from gitmem.git.repo import Repo
from gitmem.markdown import sections
from gitmem.store import layout
from gitmem.store.findings import WARNING, Finding, tally
from gitmem.store.records.discover import ENDINGS
from gitmem.store.snapshot import Disk, Snapshot, load_disk
from gitmem.store.store import Store
from gitmem.text.wording import count, shortened

UNUSED = "unused-waiver"
NO_CHECKS = "no live entry has a check; name a draft, or write one with `git mem add --forbid`"
_MAX_WARNINGS = 5
_FIX_OR_RETIRE = "fix this check, supersede its entry, or set that to `status: archived`"
_MAX_REASON_LENGTH = 300


class Checked(NamedTuple):
    """The result of a run. Its `faults` fail it, and its `warnings` do not.

    The faults are the checks that a change breaks and, on a branch, all that was not checked.
    """

    checks: Sequence[Check]
    violations: Sequence[Violation] = ()
    waived: Sequence[Waived] = ()
    unused: Sequence[Waived] = ()
    weakened: Sequence[Weakened] = ()
    faults: Sequence[Fault] = ()
    warnings: Sequence[str] = ()

    @property
    def other_findings(self) -> list[Finding]:
        """The findings other than violations: faults, weakened checks and unused waivers."""
        found = [each.finding for each in self.faults]
        found += [finding for each in self.weakened for finding in each.findings]
        for path, line, entry, _ in self.unused:
            message = f"the waiver for {entry} waives nothing; remove it"
            found.append(Finding(path, line, 1, UNUSED, WARNING, message))
        return found

    def total(self, none: str = "no new violations", since: str = "") -> str:
        """The report's last line. `none` is its verdict if nothing was found."""
        found = [*self.other_findings, *(each.finding for each in self.violations)]
        waived = f", {len(self.waived)} waived" if self.waived else ""
        total = f"{count(len(self.checks), 'check')}: {tally(found) or none}{waived}{since}"
        return total if self.checks or found else NO_CHECKS

    def as_json(self) -> dict[str, object]:
        return {
            "checks": len(self.checks),
            "findings": [f.as_json() for f in self.faults] + [v.as_json() for v in self.violations],
            "waived": [each.as_json() for each in self.waived],
            "unused_waivers": [each.as_json() for each in self.unused],
            "weakened_checks": [each.as_json() for each in self.weakened],
            "warnings": list(self.warnings),
        }


class Replayed(NamedTuple):
    """An entry's checks over past commits. `flagged` has those with violations, newest first."""

    entry: str
    commits: int
    flagged: list[tuple[Commit, list[Violation]]]
    was_too_slow: bool = False

    @property
    def summary(self) -> str:
        return f"would have flagged {len(self.flagged)} of the last {count(self.commits, 'commit')}"

    def as_json(self) -> dict[str, object]:
        found = [{"commit": c.id, **v.as_json()} for c, group in self.flagged for v in group]
        ids = [commit.id for commit, _ in self.flagged]
        return {"entry": self.entry, "commits": self.commits, "flagged": ids, "findings": found}


def known_path(repo: Repo, path: str) -> str:
    """Refuse a mistyped path, which would pass as a file with no violations."""
    is_on_disk = os.path.lexists(os.path.join(repo.root, path))
    if not (is_on_disk or listing.object_id(repo, "HEAD", path)):
        raise GitmemError(f"no file or folder matches {path}", "check the path")
    return path


def on_disk(
    disk: Disk,
    paths: Sequence[str] = (),
    named: Sequence[str] = (),
    unsaved: Mapping[str, bytes] = {},
) -> Checked:
    """Check the work tree, or its files and folders in `paths`, against HEAD."""
    repo, store = disk.repo, disk.store
    heads = [head for head in ("HEAD", *changes.merge_heads(repo)) if repo.commit_id(head)]
    sides = [_edits(disk, head, unsaved) for head in heads or [""]]
    return _run(Snapshot.head(repo), store, sides, named, _focus(sides[0], paths), unsaved=unsaved)


def _edits(disk: Disk, head: str, unsaved: Iterable[str]) -> list[Change]:
    """The work tree against a commit, or against nothing, as it is once these files are saved."""
    if head:
        changed = changes.on_disk(disk.repo, head, disk.modified, disk.untracked)
    else:
        changed = changes.as_added(disk.paths)
    for path in unsaved:
        changed = changes.with_edit(disk.repo, head, changed, path)
    return changed


def _focus(changed: Sequence[Change], paths: Sequence[str]) -> set[str] | None:
    """The changed files among these files and folders, or None if there are no `paths`."""
    folders = tuple(f"{path.rstrip('/')}/".removeprefix("./") for path in paths)
    return {c.path for c in changed if f"{c.path}/".startswith(folders)} if paths else None


def staged(repo: Repo, entries: Sequence[str] = ()) -> Checked:
    if not layout.is_left_out(repo):
        layout.require_store(repo)
    return in_index(Snapshot.head(repo), Snapshot.index(repo).store, changes.staged(repo), entries)


def in_index(head: Snapshot, store: Store, own: list[Change], named: Sequence[str] = ()) -> Checked:
    """Check the index, for a caller that has already loaded its store and its changes."""
    others = (changes.staged(head.repo, other) for other in changes.merge_heads(head.repo))
    return _run(head, store, [own, *others], named)


def since(repo: Repo, rev: str, entries: Sequence[str] = ()) -> Checked:
    """Check all that came after leaving `rev`, up to the work tree."""
    base, disk = changes.branch_point(repo, rev), load_disk(repo)
    changed, uncommitted = (_edits(disk, start, ()) for start in (base, "HEAD"))
    before = Snapshot.commit(repo, base)
    return _run(before, disk.store, [changed], entries, uncommitted=uncommitted)


def on_branch(base: Snapshot, store: Store, changed: list[Change]) -> Checked:
    """Check the commits from `base` to HEAD, with the waivers in their messages."""
    return _run(base, store, [changed], (), uncommitted=())


def everything(
    repo: Repo, entries: Sequence[str], paths: Sequence[str] = (), unsaved: Mapping[str, bytes] = {}
) -> Checked:
    """Every violation in the work tree, however old, and every waiver."""
    disk = load_disk(repo)
    chosen = _chosen(repo, disk.store, entries)
    added = _edits(disk, "", unsaved)
    focus = _focus(added, paths)
    added = [change for change in added if focus is None or change.path in focus]
    with Enforcer(repo, unsaved=unsaved) as enforcer:
        outcome = enforcer.survey(chosen.checks, added)
        warnings = [*not_enforced(chosen.broken), *not_checked(enforcer.unchecked)]
    unused = outcome.unused
    if entries:
        unused = [w for w in unused if any(map(Waiver(0, w.entry, "").is_for, chosen.checks))]
    violations = _with_reasons(_path_checks_as_warnings(outcome).violations, disk.store)
    return Checked(chosen.checks, violations, outcome.waived, unused, warnings=warnings)


def replay(repo: Repo, last: int, entries: Sequence[str]) -> tuple[list[Replayed], list[str]]:
    """Run today's checks on the last first-parent commits. Returns warnings too."""
    chosen = _chosen(repo, load_disk(repo).store, entries)
    replayed, warnings = replay_checks(repo, chosen.checks, last, may_fetch=True)
    return replayed, [*not_enforced(chosen.broken), *warnings]


def replay_checks(
    repo: Repo, checks: Sequence[Check], last: int, seconds: float = inf, *, may_fetch: bool = False
) -> tuple[list[Replayed], list[str]]:
    """`replay` for checks that are already loaded. It stops after `seconds`."""
    if not checks:
        return [], []
    if not may_fetch and repo.is_partial():
        return [], ["`git mem check --replay` was not run, as this partial clone would fetch"]
    selection = ("--first-parent", f"--max-count={last}", "HEAD")
    log = list(commits.log(repo, *selection, patches=False)) if repo.commit_id("HEAD") else []
    history, warnings = [each.id for each in log], []
    if log and not log[-1].parents and repo.is_shallow():
        # Its oldest commit only seems to add every file.
        warnings.append("this clone is shallow; `git fetch --unshallow` gives more to replay")
    elif log:
        history.append("".join(log[-1].parents[:1]))
    flagged: dict[str, list[tuple[Commit, list[Violation]]]] = {c.entry: [] for c in checks}
    done, deadline = 0, time.monotonic() + seconds
    with Enforcer(repo) as enforcer:
        for commit, (found, *_) in zip(log, enforcer.replay(checks, history), strict=False):
            done += 1
            for entry in dict.fromkeys(violation.entry for violation in found):
                flagged[entry].append((commit, [v for v in found if v.entry == entry]))
            if time.monotonic() > deadline:
                break
    replayed = [Replayed(e, done, found, e in enforcer.too_slow) for e, found in flagged.items()]
    return replayed, warnings + not_checked(enforcer.unchecked)


def _run(
    before: Snapshot,
    store: Store,
    sides: list[list[Change]],
    named: Sequence[str],
    focus: set[str] | None = None,
    uncommitted: Sequence[Change] | None = None,
    unsaved: Mapping[str, bytes] = {},
) -> Checked:
    """Check one change. `sides` has it from each parent, `before` first, and `store` follows it.

    `uncommitted` is given for a branch: it is the part of the change that comes after HEAD.
    """
    repo = before.repo
    chosen = checks, broken = _chosen(repo, store, named)
    # What a merge takes whole from one parent was checked on that branch.
    touched = set.intersection(*({p for c in side for p in (c.path, c.old_path)} for side in sides))
    may_change_checks = any(path.endswith(ENDINGS) or path == TEAM_FILE for path in touched)
    earlier = load.live(repo, before.store) if may_change_checks else chosen
    entries = {check.entry for check in checks}
    compared = [old for old in earlier.checks if not named or old.entry in entries]
    weakened = [*compare(repo, store, compared, chosen, sides[0])]
    if focus is not None:
        touched &= focus
        weakened = [each for each in weakened if each.check.path in focus]
    # Any long-term entry may hold a check, so one that cannot be read is not passed over.
    prefix = "any check in this entry did not run: "
    unread = (entry for entry in store.own if not (entry.readable or entry.short_term))
    skipped = [Fault(e.path, 1, e.name, UNCHECKED, prefix + e.read_error) for e in unread]
    with Enforcer(repo, earlier.checks, unsaved) as enforcer:

        def run(checks: Sequence[Check]) -> Enforced:
            found = new_to_all([enforcer.run(checks, side, focus) for side in sides])
            if uncommitted is None:
                return _path_checks_as_warnings(found)
            return with_trailers(repo, found, str(before.rev), "HEAD", uncommitted)

        outcome = run(checks)
        unchecked = sorted(enforcer.unchecked.union(skipped))
        hidden = run([each.check for each in weakened]).violations if weakened else []
    if uncommitted is None:
        # Records and packs are not linted, so a broken check in one refuses no commit.
        edited = touched.intersection(entry.path for entry in store.own)
        old_paths = {change.path: change.old_path for change in sides[0] if change.path in edited}
        known = {(each.path, each.message) for each in earlier.broken}
        faults = [
            b for b in broken if b.path in old_paths and (old_paths[b.path], b.message) not in known
        ]
        warnings = [*not_enforced(b for b in broken if b not in faults), *not_checked(unchecked)]
    else:
        faults = [b._replace(message=f"{_FIX_OR_RETIRE}: {b.message}") for b in broken] + unchecked
        warnings = []
    weakened = [with_hidden(each, hidden, outcome) for each in weakened]
    violations = _with_reasons(outcome.violations, store)
    return Checked(checks, violations, outcome.waived, (), weakened, faults, warnings)


def _path_checks_as_warnings(outcome: Enforced) -> Enforced:
    """Make path checks only warn: a trailer may waive one, or a later commit complete a pair."""
    violations = [
        each if each.check.block.kind in BY_CONTENT else each._replace(severity=WARNING)
        for each in outcome.violations
    ]
    return outcome._replace(violations=violations)


def not_checked(unchecked: Iterable[Fault]) -> list[str]:
    lines = [f"{each.path}: {each.message}" for each in sorted(unchecked)]
    if rest := lines[_MAX_WARNINGS:]:
        lines[_MAX_WARNINGS:] = [f"and {len(rest)} more were not checked"]
    return lines


def not_enforced(broken: Iterable[Fault]) -> list[str]:
    """Warn of broken checks, in one line at most, since that is repeated on every commit."""
    lines = [f"{b.path}:{b.line}: a broken check is not enforced: {b.message}" for b in broken]
    more = len(lines) - 1
    return [f"{lines[0]} (and {more} more; see `git mem lint`)"] if more > 0 else lines


def _chosen(repo: Repo, store: Store, typed: Sequence[str]) -> Loaded:
    """The live checks, or those of the named entries. One that is not live can only warn."""
    if not typed:
        return load.live(repo, store)
    named = (store.find(each, repo.relative(each), records=True) for each in typed)
    entries = {entry.path: entry for entry in named}
    for entry in entries.values():
        if not entry.check_blocks:
            raise GitmemError(f"{entry.name} has no check", "add a `yaml gitmem-check` block to it")
    checks, broken = load.of(entries.values(), repo)
    if not checks:
        raise GitmemError(f"{broken[0].path}:{broken[0].line}: {broken[0].message}")
    for index, check in enumerate(checks):
        if not store.is_live(entries[check.path]):
            checks[index] = check._replace(block=check.block._replace(severity=WARNING))
    return Loaded(checks, broken)


def _with_reasons(violations: list[Violation], store: Store) -> list[Violation]:
    """Add each entry's section on why, or else its first words that do not repeat its title."""
    reasons = {}
    for entry in filter(None, map(store.at, {each.check.path for each in violations})):
        found = sections.sections(text := store.text(entry))
        parts = [each.text for each in found if each.key in sections.REASONS]
        parts += [text, *(each.text for each in found if each.key in sections.BACKGROUND)]
        parts += [each.text for each in found if each.key != sections.LINKS]
        lines, title = map(sections.summary, parts), entry.title.rstrip(".")
        reason = next((line for line in lines if line.rstrip(".") not in ("", title)), "")
        reasons[entry.path] = shortened(reason, _MAX_REASON_LENGTH)
    return [each._replace(reason=reasons[each.check.path]) for each in violations]
