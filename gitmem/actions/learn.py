"""Drafting entries from commits, the staged change, pull requests or a conversation."""

import os
from collections.abc import Callable, Iterable, Sequence
from heapq import nlargest
from itertools import islice
from typing import Any, NamedTuple

from gitmem.capture import conversation, drafted, history, model, pulls, sources
from gitmem.capture.draft import Draft, MinedChange
from gitmem.capture.lessons import mine
from gitmem.capture.writer import Writer
from gitmem.config.load import Config
from gitmem.errors import GitmemError
from gitmem.forge.github import merged_pull, recent_pulls
from gitmem.git import commits
from gitmem.git import history as git_history
from gitmem.git.commits import Commit
from gitmem.git.repo import Repo
from gitmem.llm.proposals import Model
from gitmem.render.refresh import refresh
from gitmem.store.ledger import Ledger
from gitmem.system import Progress, files
from gitmem.text.wording import count

HISTORY_LIMIT = 20
# Changes tried for each draft wanted: the store may have some, and a model may decline some.
_CHANGES_PER_DRAFT = 3
# Each costs a request, and a workflow's token has 1,000 an hour.
_RECENT_PULLS = 300
_MODEL_QUEUE_SECONDS = 1800
_FETCH = "run `git fetch`, or in a shallow clone `git fetch --unshallow`"
_JSON_KEYS = ("type", "title", "path", "score", "evidence", "sources", "signal", "links")
_MARKERS = "Decision:, Rejected:, Gotcha: or Rule:"


class Learned(NamedTuple):
    """The drafts of one run. `nothing` says why there are none, and `stopped` what cut it short.

    `declined` and `rejected` are the episodes that a model skipped, or answered wrongly.
    """

    written: Sequence[Draft] = ()
    skipped: Sequence[tuple[Draft, str]] = ()
    warnings: Sequence[str] = ()
    nothing: str = ""
    stopped: GitmemError | None = None
    declined: Sequence[dict[str, str]] = ()
    rejected: Sequence[dict[str, str]] = ()

    def as_json(self) -> dict[str, Any]:
        drafts = [
            {key: getattr(draft, key) for key in _JSON_KEYS}
            | {"commit": draft.commit or None, "merge_into": draft.merge_into or None}
            | {"check": bool(draft.check)}
            for draft in self.written
        ]
        skipped = [
            {"title": draft.title, "commit": draft.commit or None, "entry": entry or None}
            for draft, entry in self.skipped
        ]
        rest = {"declined": self.declined, "rejected": self.rejected, "warnings": self.warnings}
        return {"drafts": drafts, "skipped": skipped, **rest}


class Learner:
    """One `self-improve`. It asks the model, if there is one, while that can be reached."""

    def __init__(
        self, writer: Writer, config: Config, limit: int | None, asked: Model | None
    ) -> None:
        self._writer, self._repo, self._config, self._limit = writer, writer.repo, config, limit
        self._threshold, self._model = config.capture.threshold, asked
        self._warnings: list[str] = []
        self._taken = 0

    def from_commit(self, rev: str) -> Learned:
        if not rev and not self._repo.commit_id("HEAD"):
            raise GitmemError("there is no commit yet", "make one, or use --staged")
        commit = commits.read(self._repo, rev or "HEAD")
        self._add(commit, self._drafts(mine(commit, self._threshold)), self._limit)
        advice = f"to record one, start a line of the message with {_MARKERS}"
        return self._finish(f"{commit.id[:12]} states no reason worth keeping; {advice}")

    def from_staged(self) -> Learned:
        staged = commits.staged(self._repo)
        self._add(staged, self._drafts(mine(staged, self._threshold)), self._limit)
        nothing = "no staged comment is marked or binds other code"
        return self._finish(nothing if staged.patch else "nothing is staged")

    def from_range(self, revs: str, progress: Progress) -> Learned:
        """Draft every lesson, oldest first, or the best ones if there is a limit."""
        total, renames = git_history.count(self._repo, revs), history.Renames(self._repo)
        past = commits.in_range(self._repo, revs, oldest_first=True)
        found: Iterable[MinedChange] = (mine(commit, self._threshold) for commit in past)
        if self._limit:
            kept = _CHANGES_PER_DRAFT * self._limit
            found = nlargest(kept, found, key=lambda c: c.lessons[0].score if c.lessons else 0)
        for done, change in enumerate(found, 1):
            # With nothing to rank, the model may find a reason that the cues miss.
            if change.lessons or (self._model and not self._limit):
                self._add(change.commit, self._drafts(renames.followed(change)), self._limit)
            progress(done, total)
            if self._taken == self._limit:
                break
        return self._finish(f"no reason worth keeping in {revs}")

    def from_conversation(self, path: str, rev: str, *, staged: bool) -> Learned:
        repo = self._repo
        commit = commits.staged(repo) if staged else (commits.read(repo, rev) if rev else None)
        chat = conversation.read(repo, path, self._threshold, commit)
        self._warnings += chat.warnings
        drafts = self._by_model(lambda asked: model.from_conversation(self._writer, asked, chat))
        drafts = conversation.drafts(repo, chat) if drafts is None else drafts
        self._writer.add(drafts[: self._limit])
        where = count(len(chat.messages), "message")
        advice = "" if self._model else f"; without --llm, a line must start with {_MARKERS}"
        return self._finish(f"no reason worth keeping in {where}{advice}")

    def from_pulls(self, number: int | None, progress: Progress) -> Learned:
        """Draft from one pull request, or else the recent ones that are read before any failure."""
        reader, listed, done, stopped = pulls.Reader(self._repo, self._threshold), [], 0, None
        try:
            if number is None:
                listed = list(islice(recent_pulls(reader.github), _RECENT_PULLS))
            else:
                listed = [merged_pull(reader.github, number)]
            for pull in listed:
                reader.read(pull)
                progress(done := done + 1, len(listed))
        except GitmemError as error:
            stopped = reader.github.explain(error)
            if not done:
                raise stopped from None
            read = f"read {done} of {len(listed)} pull requests"
            self._warnings.append(f"{read}; the next run goes on there")
        if reader.unfetched and number:
            raise GitmemError(f"this clone lacks the commit that merged #{number}", _FETCH)
        if reader.unfetched:
            lacking = count(reader.unfetched, "pull request")
            self._warnings.append(f"left out {lacking} whose commit this clone lacks; {_FETCH}")
        drafts = [
            each._replace(origin=origin + model.CREDIT if each.signal == "model" else origin)
            for found, origin in reader.passages
            for each in self._drafts(found)
        ]
        limit = self._limit or (None if number else HISTORY_LIMIT)
        self._writer.add(sorted(drafts, key=lambda each: -each.score)[:limit])
        nothing = f"no reason worth keeping in {count(done, 'merged pull request')}"
        return self._finish(nothing)._replace(stopped=stopped)

    def _add(self, commit: Commit, drafts: list[Draft], limit: int | None) -> None:
        """Write drafts up to a limit. Earlier ones count too, so a second run writes nothing."""
        writer, known = self._writer, len(self._writer.skipped)
        wanted = drafts if limit is None else drafts[: limit - self._taken]
        self._taken += len(writer.add_change(commit, wanted))
        for draft, name in writer.skipped[known:]:
            entry = writer.store.by_name.get(name)
            if entry is None or entry.field("commit") == draft.commit[:12]:
                self._taken += 1

    def _by_model(self, request: Callable[[Model], list[Draft]]) -> list[Draft] | None:
        if self._model and not self._model.failure:
            try:
                return request(self._model)
            except GitmemError as error:
                self._warnings.append(f"{error}; using offline extraction instead")
        return None

    def _drafts(self, found: MinedChange) -> list[Draft]:
        drafts = self._by_model(lambda asked: model.from_change(self._writer, asked, found))
        return sources.cited_drafts(self._repo, found) if drafts is None else drafts

    def _finish(self, nothing: str) -> Learned:
        written = self._writer.written
        if written and not self._writer.dry_run:
            note = f"wrote {count(len(written), 'draft')}"
            self._warnings += refresh(self._repo, self._config, "self-improve", note).warnings
        return Learned(written, self._writer.skipped, self._warnings, nothing)


def from_new_commit(repo: Repo, config: Config, found: MinedChange, key: str) -> Learned:
    """Draft for the post-commit hook, which prints `nothing`. `key` is from `change_key`."""
    writer, drafts = Writer(repo, by_hook=True), sources.cited_drafts(repo, found)
    waiting = writer.unreviewed()
    is_new = not all(drafted.earlier_marks(repo, writer.ledger, key, drafts))
    if waiting < config.capture.max_unreviewed or not is_new or all(d.explicit for d in drafts):
        return Learned(writer.add(drafts, key))
    return Learned(
        nothing=f"{waiting} drafts are unreviewed, so only explicit markers are captured; review "
        f"them with `git mem refine --short-term`, or draft this one with "
        f"`git mem self-improve {found.commit.id[:12]}`"
    )


def from_model(repo: Repo, config: Config, commit_id: str, key: str) -> None:
    """Ask the model about a new commit, detached from the hook. The next hook reports a failure."""
    try:
        # Runs take turns, so that a burst of commits does not become a burst of requests.
        with files.lock(os.path.join(repo.state_dir, "model.lock"), _MODEL_QUEUE_SECONDS):
            writer = Writer(repo, by_hook=True)
            drafted_before = writer.ledger.get("drafts", key) is not None
            if drafted_before or writer.unreviewed() >= config.capture.max_unreviewed:
                return
            found = mine(commits.read(repo, commit_id), config.capture.threshold)
            if writer.add(model.from_change(writer, Model(config), found), key):
                note = f"a model drafted from {commit_id[:12]}"
                refresh(repo, config, "self-improve", note, hook=True)
    except GitmemError as error:
        failure = f"LLM request failed for {commit_id[:12]}: {error}"
        Ledger(repo).put("failure", "model", " ".join(failure.split()))
