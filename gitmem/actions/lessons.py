"""Drafting the lessons of history: quoted from its messages, or written by a model and proved."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, takewhile
from typing import Any

from gitmem.actions import trial
from gitmem.actions.learn import HISTORY_LIMIT, Learned, Learner
from gitmem.capture import history, model
from gitmem.capture.draft import Draft, MinedChange, Quote
from gitmem.capture.history import Episode, Past
from gitmem.capture.worth import LASTING
from gitmem.capture.writer import Writer
from gitmem.checks import BY_CONTENT, Check
from gitmem.checks.enforce import Enforcer
from gitmem.config.load import Config
from gitmem.errors import GitmemError
from gitmem.git import changes, commits
from gitmem.git.changes import NO_ID, Change
from gitmem.git.commits import Commit
from gitmem.llm.backends import input_limit
from gitmem.llm.proposals import Answers, Model, Plan
from gitmem.refine import transaction
from gitmem.store.entry import Entry
from gitmem.store.layout import FEW_DRAFTS
from gitmem.system import Progress
from gitmem.text.reasons import without_trailers
from gitmem.text.redact import capped_together, redact
from gitmem.text.wording import count

_INSTRUCTIONS = f"""\
{model.INSTRUCTIONS.format(subject="commits", most="one for each episode", nothing="skip it")}\
An episode is a revert with what it reverted, several fixes, or a commit that explains itself; the
newest commit comes first. From a revert, learn what not to try again, and why. The lines that the
fixes changed are now in `function`, which is all that is known to join them: learn the mistake that
they share, or if they share none, what the best one teaches. Write for someone who is about to
change that code. Answer every episode: with `evidence`, `type`, `title` and `conclusion`, or else
with `skip` and the reason in a few words. Of two episodes with one lesson, skip the weaker.
If a pattern can find the mistake that a commit fixed, wherever it is made again, add a `check` of
the kind imports, pattern, rule or forbid. It must match in the files that the commit changed, as
they were before it, and nowhere in them after it. A false alarm is worse than no check.

{trial.GUIDE}"""
_SCHEMA = model.SCHEMA | {"properties": model.SCHEMA["properties"] | {"check": {"type": "object"}}}
# Twice the drafts wanted, as a model declines about half of the episodes that it is shown.
EPISODES = 40
_MAX_CHARACTERS = 7000
# The ledger's kind for an episode that has had its answer.
_ANSWERED = "episode"


class HistoryLearner(Learner):
    """One `self-improve --history`, of the commits in `revs` or else of all."""

    def __init__(
        self, writer: Writer, config: Config, limit: int | None, asked: Model | None, revs: str
    ) -> None:
        super().__init__(writer, config, limit, asked)
        self._revs, self._wanted = revs, limit or EPISODES
        self._asked: dict[str, tuple[Episode, MinedChange, model.Excerpt]] = {}
        self._marked: list[tuple[Episode, MinedChange]] = []

    @cached_property
    def past(self) -> Past:
        return Past(self._repo, self._revs, self._threshold)

    def from_history(self, progress: Progress) -> Learned:
        """Have the model write the lessons, or without one, quote them from the messages."""
        if self._model:
            answers = self._model.answer(self.plan(), progress)
            if not self._model.failure or answers.proved or answers.skipped:
                for episode, change in self._marked:
                    self._add(change.commit, history.drafts(self._repo, episode, change), None)
                return self.finish(answers)._replace(stopped=self._model.failure)
            self._warnings.append(f"{self._model.failure}; using offline extraction instead")
        return self._quote(progress)

    def _quote(self, progress: Progress) -> Learned:
        """Draft the best lessons about code that still exists. A limit admits low scores too."""
        past, limit = self.past, self._limit or HISTORY_LIMIT

        def is_wanted(episode: Episode) -> bool:
            is_brief = not self._limit and self._taken >= FEW_DRAFTS
            return episode.rank >= (LASTING if is_brief else history.WEAKEST)

        for episode, change in past.read(takewhile(is_wanted, past.ranked(limit))):
            with past.tolerating():
                if change.lessons:
                    self._add(change.commit, history.drafts(self._repo, episode, change), limit)
            progress(self._taken, limit)
            if self._taken >= limit:
                break
        if past.unread and not self._taken:
            raise past.unread[0]
        self._warnings += past.warnings()
        return self._finish("no commit gives a reason worth keeping about code that still exists")

    def plan(self, given: Sequence[Any] | None = None) -> Plan[Draft]:
        """Ask about the best episodes that are new, or about those that `given` answers."""
        questions = {}
        for episode, change in self._new() if given is None else self._named(given):
            # A marker is a lesson already, in its author's words.
            if any(each.explicit for each in change.lessons):
                self._marked.append((episode, change))
                continue
            with self.past.tolerating():
                shown = self._evidence(episode, change)
                self._asked[episode.id] = episode, change, shown
                questions[episode.id] = {
                    "kind": episode.kind,
                    "commits": [each.id for each in episode.commits],
                    "function": episode.source and str(episode.source).rpartition("@")[0],
                    "text": shown.text,
                }
        episodes = count(len(questions), "episode")
        sends = f"the messages and diffs of {episodes} of history, and the nearest entries"
        return Plan("episode", sends, _INSTRUCTIONS, _SCHEMA, questions, self._prove, self._keep)

    def finish(self, answers: Answers[Draft]) -> Learned:
        self._warnings += self.past.warnings()
        nothing = "no lesson was proved" if answers.reasons else "no episode of history is new"
        return self._finish(nothing)._replace(declined=answers.declined, rejected=answers.rejected)

    def _new(self) -> Iterator[tuple[Episode, MinedChange]]:
        """Yield the unanswered among the best episodes, so a second run asks only what is new."""
        writer = self._writer
        best = self.past.read(self.past.ranked(self._wanted, reserved=self._wanted // 5))
        for episode, change in islice(best, self._wanted):
            ledger, drafts = writer.ledger, self._drafted(episode)
            key = ledger.get("change", change.commit.id) or ""
            is_deleted = not drafts and ledger.get("drafts", key) is not None
            is_closed = is_deleted or ledger.get(_ANSWERED, episode.id) is not None
            if writer.force or (not is_closed and all(map(writer.is_removable, drafts))):
                yield episode, change

    def _named(self, proposals: Sequence[Any]) -> Iterator[tuple[Episode, MinedChange]]:
        """Yield the episodes that some proposals answer, however they rank now."""
        ids = {str(each.get("episode")) for each in proposals if isinstance(each, dict)}
        for episode in self.past.ranked(self._wanted, reserved=1):
            if episode.id in ids:
                ids.remove(episode.id)
                yield from self.past.read([episode])
            if not ids:
                return

    def _evidence(self, episode: Episode, change: MinedChange) -> model.Excerpt:
        room = min(_MAX_CHARACTERS, input_limit(self._config)) if self._model else _MAX_CHARACTERS
        ids, diffs = [each.id[:12] for each in episode.commits], change.diffs
        messages = [without_trailers(each.message) for each in episode.commits]
        capped = capped_together(messages, room * 2 // 3)
        if episode.source:
            fixes = commits.log(self._repo, "--no-walk=unsorted", *ids, paths=episode.paths)
            diffs = [diff for each in fixes for diff in each.files()]
        text = "\n\n".join(map("Commit {}\n{}".format, ids, capped))
        words = model.Excerpt(text, list(map(Quote, capped)))
        return model.with_context(self._writer, words, "Commits", diffs, room)

    def _prove(self, question: str, proposal: dict[str, Any]) -> Draft:
        episode, change, shown = self._asked[question]
        draft = model.proved_draft(proposal, shown.originals)
        if keys := proposal.get("check"):
            block, check = trial.proposed(keys)
            self._try(check, episode)
            draft = draft._replace(check=block)
        # Fixes of one function may be unrelated, so only those that are quoted get the credit.
        quotes = [each.text for each in draft.quotes]
        quoted = [c for c in episode.commits if any(text in redact(c.message) for text in quotes)]
        if episode.source and quoted:
            episode, change = episode._replace(commits=quoted), change._replace(commit=quoted[0])
        (cited,) = history.drafts(self._repo, episode, change._replace(lessons=[draft]))
        return cited._replace(origin=cited.origin + model.CREDIT)

    def _try(self, check: Check, episode: Episode) -> None:
        """Raise unless the check matches before one of the fixes and not after it, and is quick."""
        if check.block.kind not in BY_CONTENT:
            raise GitmemError("a check of paths cannot match a fix", "check the code instead")
        fixes = episode.commits if episode.source else episode.commits[:1]
        found = [self._matches(check, each) for each in fixes]
        if not any(before and not after for before, after in found):
            if after := next((after for before, after in found if before), None):
                raise GitmemError(f"it still matches after the fix, at {after[0]}", "narrow it")
            raise GitmemError("the check does not match before the fix", "match the removed code")
        trial.in_time(self._repo, check)

    def _matches(self, check: Check, fix: Commit) -> tuple[list[str], list[str]]:
        """Where a check matches in the files that a fix changed, before it and after it."""
        changed = changes.of_commits(self._repo, [(fix.id, "")])[fix.id]
        with Enforcer(self._repo) as enforcer:

            def places(blobs: list[tuple[str, str]]) -> list[str]:
                now = ((self.past.renames.now(path), id) for path, id in blobs if id.strip(NO_ID))
                found = enforcer.survey([check], [Change("A", p, p, NO_ID, id) for p, id in now])
                if enforcer.unchecked:
                    raise GitmemError(min(enforcer.unchecked).message, "simplify the check")
                return [f"{each.path}:{each.line}: {each.code}" for each in found.violations]

            before = places([(each.old_path, each.old_id) for each in changed])
            return before, places([(each.path, each.new_id) for each in changed])

    def _keep(self, question: str, drafts: list[Draft], skip: str) -> None:
        """Write an episode's lessons. Its earlier drafts go to the trash if nobody touched them."""
        (episode, change, _), writer = self._asked[question], self._writer
        if drafts and not writer.dry_run:
            earlier = filter(writer.is_removable, self._drafted(episode))
            old = {entry.path: writer.store.read(entry.path) for entry in earlier}
            transaction.apply(self._repo, "self-improve", dict.fromkeys(old), expected=old)
            writer.written[:] = [each for each in writer.written if each.path not in old]
        writer.add_change(change.commit, drafts, force=True)
        if not writer.dry_run:
            writer.ledger.put(_ANSWERED, question)

    def _drafted(self, episode: Episode) -> list[Entry]:
        """Return the entries from an episode's newest commit, or from a fix of its function."""
        ids = [each.id[:12] for each in episode.commits]
        return [
            entry
            for entry in self._writer.store
            if entry.field("commit") in (ids if str(episode.source) in entry.sources else ids[:1])
        ]
