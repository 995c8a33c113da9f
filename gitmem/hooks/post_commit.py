"""What follows a commit: learning from it, queueing its summary, and a reminder to review.

The pre-commit stage runs this too, to find that nothing is pending, so the rest is imported late.
"""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from datetime import date

from gitmem.config.load import Config
from gitmem.git import commits, history
from gitmem.git.repo import Repo
from gitmem.hooks import Report, catch_up
from gitmem.hooks.catch_up import LEARN, RETAIN, Move
from gitmem.store import layout
from gitmem.store.ledger import Ledger, change_key
from gitmem.system import process
from gitmem.system.files import Busy
from gitmem.text.wording import count

# A long backlog is spread over several commits, so that none of them is slow.
_MAX_AT_ONCE = 25


def run(
    repo: Repo, config: Config, parts: Collection[str], report: Report, *, just_committed: bool
) -> None:
    """Handle the commit just made, if there is one, and any that no hook has seen."""
    if just_committed and layout.has_journal(repo):
        with report.guard():
            _warn_of_an_interrupted_run(repo, report)
    handled: set[str] = set()
    # What is left waits for the next commit, as does all of it if another process is writing.
    with suppress(Busy), repo.lock(report.lock_wait if just_committed else 0):
        hook = _Hook(repo, config, report)
        backlog = catch_up.backlog(repo, hook.ledger, parts, just_committed=just_committed)
        for move, due in backlog[:_MAX_AT_ONCE]:
            if report.seconds_left < report.budget / 2 and (handled or not just_committed):
                break
            with report.guard():
                hook.handle(move, due)
            # Even after a failure, or one unreadable commit would be a warning on every later one.
            for part in due:
                catch_up.advance(repo, hook.ledger, part, move)
            handled.update(due)
    if handled and hook.drafted:
        report.if_time(hook.redraw, "drawing the graph", "git mem graph")
    if RETAIN in handled and hook.retains:
        hook.send()
    if LEARN in handled and config.review.remind:
        hook.remind()


def _warn_of_an_interrupted_run(repo: Repo, report: Report) -> None:
    """Warn if a commit that skipped the first stage holds part of a killed `refine` or `mv`."""
    from gitmem.refine import journal

    run = journal.interrupted(repo)
    if run and journal.applied(repo, run) & history.edits_by_path(repo, 1).keys():
        cause = f"`{run.label}` was interrupted, and this commit holds only part of it"
        report.warn([f"{cause}; run `git mem status`, then commit what it restores"])


class _Hook:
    def __init__(self, repo: Repo, config: Config, report: Report) -> None:
        self.repo, self.config, self.report = repo, config, report
        self.ledger = Ledger(repo)
        self.drafted = False

    @property
    def retains(self) -> bool:
        from gitmem.hindsight.server import enabled

        return enabled(self.config)

    def handle(self, move: Move, parts: Collection[str]) -> None:
        commit = commits.read(self.repo, move.commit)
        if len(commit.parents) > 1:
            return
        key = change_key(self.repo, self.ledger, commit, fresh=move.fresh, replaces=move.replaces)
        if LEARN in parts:
            short = commit.id[:12]
            doing, command = f"learning from {short}", f"git mem self-improve {short}"
            with self.report.guard():
                self.report.if_time(lambda: self._learn(commit, key), doing, command)
        if RETAIN in parts and self.retains:
            from gitmem.capture.drafted import names_of
            from gitmem.hindsight.retain import queue_commit

            queue_commit(self.repo, self.config, commit, key, names_of(self.ledger, key))

    def _learn(self, commit: commits.Commit, key: str) -> None:
        from gitmem.capture import drafted, lessons

        change = lessons.mine(commit, self.config.capture.threshold)
        loose = drafted.loose(self.repo, self.ledger, {diff.path for diff in change.diffs})
        # A teammate's entries can have arrived only if the parent was not made here.
        if loose and commit.parents and not self.ledger.get("change", commit.parents[0]):
            from gitmem.actions.retire import retire_duplicates

            self.report.notes += retire_duplicates(self.repo)
        if not change.lessons:
            if self.config.llm.on_commit:
                self._ask_model(commit, key)
            return
        from gitmem.actions import learn

        learned = learn.from_new_commit(self.repo, self.config, change, key)
        if learned.written:
            self.drafted = True
            self.ledger = Ledger(self.repo)
        advice = "review it with `git mem refine --short-term`"
        self.report.notes += [f"drafted {draft.path}; {advice}" for draft in learned.written]
        if learned.nothing:
            self.report.notes.append(learned.nothing)

    def _ask_model(self, commit: commits.Commit, key: str) -> None:
        """Start a detached run, and report why the previous one failed, if it did."""
        if failure := self.ledger.get("failure", "model"):
            self.report.notes.append(failure)
            self.ledger.put("failure", "model")
        process.detach("ask-model", commit.id, key, cwd=self.repo.root)

    def redraw(self) -> None:
        from gitmem.render.refresh import refresh

        note = "drafted by the hook"
        self.report.warn(refresh(self.repo, self.config, "self-improve", note, hook=True).warnings)

    def send(self) -> None:
        from gitmem.hindsight import retain

        # A server that is down all day is one warning, however the numbers in it change.
        warning = retain.queue_warning(self.repo, self.config)
        key = time.strftime("%Y-%m-%d ") + "".join(filter(str.isalpha, warning))
        if warning and self.ledger.get("warned", "of") != key:
            self.ledger.put("warned", "of", key)
            self.report.warn([warning])
        retain.start_sender(self.repo, self.config)

    def remind(self) -> None:
        """Mention due entries, at most once a day."""
        today, due_days = time.strftime("%Y-%m-%d"), self.config.review.due_days
        drafts = os.walk(os.path.join(self.repo.root, layout.STORE, layout.SHORT_TERM))
        if self.ledger.get("reminded", "on") == today or not any(names for *_, names in drafts):
            return
        from gitmem.store.snapshot import Snapshot

        store = Snapshot.disk(self.repo).store
        if due := sum(entry.is_due(date.today(), due_days) for entry in store):
            self.ledger.put("reminded", "on", today)
            entries = count(due, "entry is", "entries are")
            self.report.notes.append(f"{entries} due for review; run `git mem refine`")
