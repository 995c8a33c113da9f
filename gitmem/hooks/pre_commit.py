"""The pre-commit stage: read the change and its store once, and hand them to each part.

Most commits change only code. So a part first asks whether it is due, and only then imports.
"""

import os
import shlex
from collections.abc import Callable, Collection
from contextlib import nullcontext
from functools import cached_property
from typing import TYPE_CHECKING

from gitmem.config.load import TEAM_FILE, Config, load, load_team
from gitmem.errors import GitmemError
from gitmem.git import changes, listing
from gitmem.git.repo import Repo
from gitmem.hooks import Report, catch_up, post_commit
from gitmem.store import layout
from gitmem.store.findings import ERROR, Finding
from gitmem.store.records.discover import ENDINGS
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store
from gitmem.system.process import stoppable

if TYPE_CHECKING:
    from gitmem.render.outputs import Plan

CATCH_UP = "catch-up"
_MAX_VIOLATIONS_PER_ENTRY = 10
_REVIEW_FILES = ("REVIEW.md", "BUGBOT.md", ".instructions.md")

# What generated files should hold, given a store and the files as they are.
Planner = Callable[[Store, Snapshot], "Plan"]


class NextCommit:
    """What is about to be committed; or, when not `in_commit`, what could be."""

    def __init__(self, repo: Repo, config: Config, *, in_commit: bool) -> None:
        self.repo = repo
        self.config = config
        self.in_commit = in_commit
        self.old = Snapshot.head(repo)
        self.new = Snapshot.index(repo) if in_commit else Snapshot.disk(repo)
        self.changes = changes.staged(repo)
        self.paths = {path for change in self.changes for path in (change.path, change.old_path)}
        self.check_all = not in_commit or TEAM_FILE in self.paths
        self.changes_entries = self.check_all or any(map(layout.is_entry, self.paths))
        # Any page may be a record, or the graph itself.
        self.changes_pages = self.check_all or any(path.endswith(ENDINGS) for path in self.paths)

    @cached_property
    def store(self) -> Store:
        if self.in_commit:
            return self.new.store
        from gitmem.render.outputs import committable

        return committable(self.repo, self.new.store)

    @cached_property
    def merged(self) -> list[changes.Change] | None:
        """In a merge, the index against the other parent."""
        return changes.staged(self.repo, "MERGE_HEAD") if changes.merge_heads(self.repo) else None

    @property
    def own_changes(self) -> list[changes.Change]:
        """The changes, less those that a merge takes whole from a branch that was checked."""
        if self.merged is None:
            return self.changes
        differing = {change.path for change in self.merged}
        return [change for change in self.changes if change.path in differing]

    @property
    def store_is_ignored(self) -> bool:
        """Whether git ignores all of it, so that the index cannot say what to generate."""
        is_empty = self.in_commit and not len(self.store)
        return is_empty and not listing.states(self.repo, layout.STORE, new=True)


def run(repo: Repo, parts: Collection[str], report: Report, *, in_commit: bool) -> None:
    config, has_personal_settings = _settings(repo, report)
    if in_commit:
        report.budget = config.hooks.time_budget or report.budget
    # Without the person's own settings, there is no telling what may be sent.
    if in_commit and has_personal_settings and CATCH_UP in parts:
        with report.guard():
            post_commit.run(repo, config, catch_up.PARTS, report, just_committed=False)
    commit = NextCommit(repo, config, in_commit=in_commit)
    if commit.check_all:
        report.warn(config.warnings)
    if layout.has_journal(repo):
        with report.guard():
            _refuse_part_of_an_interrupted_run(commit, report)
    for part, step in STEPS.items():
        if part in parts:
            with report.guard():
                step(commit, report)


def _settings(repo: Repo, report: Report) -> tuple[Config, bool]:
    """Load the settings. A mistake in one person's must not switch off the team's checks."""
    try:
        return load(repo.root), True
    except GitmemError as mistake:
        try:
            team = load_team(repo.root)
        except GitmemError as error:
            raise GitmemError(f"{error.cause}, so nothing was checked", error.next_step) from None
        report.failures.append(mistake)
        return team, False


def _refuse_part_of_an_interrupted_run(commit: NextCommit, report: Report) -> None:
    """Refuse part of a killed `refine` or `mv`. No rollback: pre-commit has stashed changes."""
    from gitmem.refine import journal

    if (run := journal.interrupted(commit.repo)) and (applied := journal.applied(commit.repo, run)):
        cause, advice = f"`{run.label}` was interrupted", "run `git mem status` to roll it back"
        if {step.path for step in run.steps if not step.derived} & applied & commit.paths:
            cause += ", and this commit holds only part of it"
            report.errors.append(f"{cause}; {advice}, then stage again")
        else:
            report.warn([f"{cause}; {advice}"])


def _lint(commit: NextCommit, report: Report) -> None:
    if commit.changes_entries or any(change.status in "DR" for change in commit.changes):
        from gitmem.actions import lint

        head, config, store = commit.old, commit.config, commit.store
        report.findings += lint.commit(
            head, config, store, commit.changes, commit.merged, only_new=commit.in_commit
        )


def _checks(commit: NextCommit, report: Report) -> None:
    repo, store = commit.repo, commit.store
    # A commit that removes the last check may still hide a violation of it.
    if commit.in_commit and not store.has_checks:
        had_checks = commit.changes_pages and commit.old.store.has_checks
        if not had_checks:
            return
    from gitmem.actions import check
    from gitmem.checks import explain

    if commit.in_commit:
        checked = check.in_index(commit.old, store, commit.changes)
    elif base := os.environ.get("PRE_COMMIT_FROM_REF"):
        checked = check.since(repo, base)
    else:
        checked = check.staged(repo)
    report.warn(checked.warnings)
    # Lint may have reported the same faults.
    report.findings += [f.finding for f in checked.faults if f.finding not in report.findings]
    report.findings += [f for rule in checked.weakened if rule.hidden for f in rule.findings]
    report.explained += [violation.finding for violation in checked.violations]
    report.explanation += explain(checked.violations, _MAX_VIOLATIONS_PER_ENTRY)
    broken = {violation.entry for violation in checked.violations if violation.severity == ERROR}
    if commit.in_commit and broken:
        from gitmem.store import usage

        usage.record(repo, broken, usage.REFUSED)


def _verify(commit: NextCommit, report: Report) -> None:
    severity, changed = commit.config.verify.on_commit, commit.own_changes
    if severity == "off" or not commit.store.citing_changed(changed):
        return

    def find() -> list[tuple[object, ...]]:
        from gitmem.code.invalidated import at_commit

        return list(map(tuple, at_commit(commit.repo, commit.store, changed, severity)))

    def check() -> None:
        # A grammar can take minutes to recover from some kinds of syntax error.
        report.findings += map(Finding._make, stoppable(find))

    if severity == ERROR:
        check()
    else:
        report.if_time(check, "checking cited code", "git mem verify")


def _routes(commit: NextCommit, report: Report) -> None:
    repo, config = commit.repo, commit.config
    targets = {"CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", "AGENTS.override.md"}
    targets |= {path for path in commit.paths if path.endswith(_REVIEW_FILES)}
    is_due = commit.changes_entries or commit.paths & {*targets, *config.routes.files}
    if not (config.routes.enabled and is_due) or commit.store_is_ignored:
        return
    from gitmem.render import outputs, routes

    def plan(store: Store, files: Snapshot) -> "Plan":
        return routes.plan(repo, config, store, files.read, introduce=False)

    def untracked_updates() -> "Plan":
        disk = Snapshot.disk(repo)
        stale = outputs.stale(plan(commit.store, disk), disk.read)
        return {path: data for path, data in stale.items() if not listing.is_tracked(repo, path)}

    report.warn(routes.warnings(repo, _keep_current(commit, plan, report)))
    # An instruction file that git does not track is no reason to stop a commit.
    if commit.changes_entries and untracked_updates():
        with repo.lock(report.lock_wait):
            outputs.write(repo, untracked_updates())


def _graph(commit: NextCommit, report: Report) -> None:
    repo, config = commit.repo, commit.config
    is_missing = not (config.graph.output or os.path.lexists(f"{repo.root}/{layout.GRAPH_FILE}"))
    if not (config.graph.enabled and (commit.changes_pages or is_missing)):
        return
    from gitmem.render import graph, outputs

    def plan(store: Store, files: Snapshot) -> "Plan":
        return graph.plan(repo, config, store, files.read)

    def draw_for_this_work_tree() -> None:
        disk = Snapshot.disk(repo)
        # The default file holds nobody's text, so other worktrees need not wait for it.
        with nullcontext() if target == layout.GRAPH_FILE else repo.lock(report.lock_wait):
            outputs.write(repo, plan(disk.store, disk))

    target = graph.path(repo, config)
    if target == layout.GRAPH_FILE or listing.is_ignored(repo, target):
        report.if_time(draw_for_this_work_tree, "drawing the graph", "git mem graph")
    elif not commit.store_is_ignored:
        _keep_current(commit, plan, report)


def _keep_current(commit: NextCommit, plan: Planner, report: Report) -> "Plan":
    """Refuse a commit that makes tracked files stale. Rewrite those on disk, and return them."""
    from gitmem.render import outputs

    repo, old, new = commit.repo, commit.old, commit.new
    try:
        stale = list(outputs.stale(plan(commit.store, new), new.read))
    except GitmemError as error:
        if commit.in_commit:
            # This raises, which only warns, if the damage is older than the commit.
            plan(commit.store, old)
        report.errors.append(str(error))
        return {}
    if stale and not commit.check_all and plan(commit.store, old) == plan(old.store, old):
        # The inputs are as they were, so only an edit to a file that was current counts.
        already = outputs.stale(plan(old.store, old), old.read)
        stale = [path for path in stale if path in commit.paths and path not in already]
    if not stale:
        return {}
    with repo.lock(report.lock_wait):
        # Planned again from the disk, so that unstaged text around our block stays.
        planned = plan(commit.store, Snapshot.disk(repo))
        written = {path: data for path, data in planned.items() if path in stale}
        state = "out of date, and now rewritten" if outputs.write(repo, written) else "not staged"
    next_step = f"run `git add -- {shlex.join(stale)}` and commit again, with that included"
    report.errors.append(f"{' and '.join(stale)}: {state}; {next_step}")
    return written


# By the name that `--only` takes. What the time budget may stop comes last.
STEPS: dict[str, Callable[[NextCommit, Report], None]] = {
    "lint": _lint,
    "check": _checks,
    "sync-instructions": _routes,
    "verify": _verify,
    "graph": _graph,
}
PARTS = (*STEPS, CATCH_UP)
