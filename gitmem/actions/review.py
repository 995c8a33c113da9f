"""Reviewing the store: what to look at, what to suggest, and carrying out what is decided."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import NamedTuple, TypeVar

from gitmem.actions import check
from gitmem.actions.trial import trials
from gitmem.capture import drafted
from gitmem.checks import load
from gitmem.config.load import Config
from gitmem.git.repo import Repo
from gitmem.llm.backends import input_limit
from gitmem.llm.proposals import Model, Plan
from gitmem.refine import proposals, suggestions, verbs, verdicts
from gitmem.refine.compress import Candidate
from gitmem.refine.evidence import Evidence, in_doubt
from gitmem.refine.suggestions import EntryReview
from gitmem.refine.verbs import Outcome
from gitmem.refine.verdicts import Verdict
from gitmem.refine.workspace import Saved, Workspace
from gitmem.store import layout, usage
from gitmem.store.entry import Entry
from gitmem.store.ledger import Ledger
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store
from gitmem.system import Progress, no_progress

T = TypeVar("T")
# For each check in a draft, while a person waits.
_TRIAL_SECONDS = 10
# For the checks that a promotion turns on.
_REPLAY_COMMITS, _REPLAY_SECONDS = 100, 3


class Applied(NamedTuple):
    """A saved run. `replays` show what the checks that it turned on would have flagged."""

    outcomes: list[Outcome]
    saved: Saved
    replays: list[check.Replayed]


def due(
    repo: Repo, config: Config, store: Store, *, drafts: bool = False, everything: bool = False
) -> list[Entry]:
    """The entries to review, oldest drafts first. What a revert put in doubt is due at once."""
    today, days = date.today(), config.review.due_days
    wanted = {*in_doubt(repo, store), *(e.path for e in store if e.is_due(today, days))}
    entries = [e for e in store.own if everything or e.path in wanted or (drafts and e.short_term)]
    waiting = sorted((e for e in entries if e.short_term), key=lambda e: e.created or date.min)
    return waiting + [entry for entry in entries if not entry.short_term]


@dataclass
class Reviewer:
    """Makes suggestions. A model's replace the offline ones, and its failures go to `warn`."""

    config: Config
    evidence: Evidence
    model: Model | None = None
    warn: Callable[[str], None] = lambda text: None

    def plan(self, entries: Sequence[Entry], progress: Progress) -> list[EntryReview]:
        """Suggestions for all the entries, which can be applied together."""
        return suggestions.reconciled(self.review(entries, progress))

    def review(
        self, entries: Sequence[Entry], progress: Progress = no_progress
    ) -> list[EntryReview]:
        reviews = self.offline(entries)
        answers = self._ask(partial(proposals.verdicts, self.evidence.store, reviews), progress)
        return [r._replace(suggestion=answers.get(r.entry.path, r.suggestion)) for r in reviews]

    def offline(self, entries: Sequence[Entry]) -> list[EntryReview]:
        repo, drafts = self.evidence.repo, [entry for entry in entries if not entry.reviewed]
        checks = load.of(drafts, repo).checks
        tried = trials(repo, checks, _TRIAL_SECONDS * len(checks)) if checks else []
        shown = {each.replayed.entry: [each.summary, *each.samples()] for each in tried}
        reviews = (suggestions.review(self.evidence, entry) for entry in entries)
        return [each._replace(trial=shown.get(each.entry.name, ())) for each in reviews]

    def compose(self, candidate: Candidate) -> Verdict:
        plan = partial(proposals.compression, self.evidence.store, candidate)
        return self._ask(plan, no_progress).get("1", candidate.verdict)

    def _ask(self, plan: Callable[[int], Plan[T]], progress: Progress) -> dict[str, T]:
        if not self.model or self.model.failure:
            return {}
        answers = self.model.answer(plan(input_limit(self.config)), progress)
        for row in answers.rejected:
            self.warn(f"rejected the model's answer for {row[answers.key]}: {row['reason']}")
        if failure := self.model.failure:
            self.warn(f"{failure}; going on without the model")
        return {question: proved[0] for question, proved in answers.proved.items()}


def apply(
    repo: Repo, config: Config, plan: Sequence[Verdict], label: str, earlier: Sequence[Applied] = ()
) -> Applied:
    """Carry out verdicts as one run. One undo takes it back together with the `earlier` ones."""
    return _run(repo, config, label, lambda space: verdicts.carry_out(space, plan), earlier)


def rewrite(
    repo: Repo, config: Config, entry: Entry, old: bytes, new: bytes, earlier: Sequence[Applied]
) -> Applied:
    """Save what a person made of `old` in the editor, unless the entry has changed meanwhile."""

    def change(space: Workspace) -> list[Outcome]:
        space.expected[entry.path] = old
        space.write(entry.path, new)
        return [Outcome("edit", [entry.name], entry.path)]

    return _run(repo, config, "refine", change, earlier)


def rename(repo: Repo, config: Config, entry: Entry, wanted: str) -> Applied:
    path = verbs.destination(entry, wanted, date.today())
    return _run(repo, config, f"mv {entry.name}", lambda space: [verbs.move(space, entry, path)])


def _run(
    repo: Repo,
    config: Config,
    label: str,
    change: Callable[[Workspace], list[Outcome]],
    earlier: Sequence[Applied] = (),
) -> Applied:
    with repo.lock():
        outcomes = change(space := Workspace(repo, config))
        note = verbs.tally([*(outcome for each in earlier for outcome in each.outcomes), *outcomes])
        joins = max((each.saved.number for each in earlier), default=0)
        saved = space.save(label, outcomes[0].headline if label.startswith("mv") else note, joins)
        # A draft that was turned down must not count as lost when its worktree goes.
        drafted.loose(repo, Ledger(repo))
        for each in outcomes:
            if each.action in ("mv", "retype", "retitle", "merge", "compress"):
                usage.carry(repo, dict.fromkeys(each.entries, layout.name_of(each.path)))
    saved.warnings.extend(_side_effects(space.start, space.store, outcomes))
    promoted = [each.path for each in outcomes if each.action == "promote"]
    checks = load.of((e for e in Snapshot.disk(repo).store if e.path in promoted), repo).checks
    replays, _ = check.replay_checks(repo, checks, _REPLAY_COMMITS, _REPLAY_SECONDS)
    return Applied(outcomes, saved, replays)


def _side_effects(before: Store, after: Store, outcomes: list[Outcome]) -> Iterator[str]:
    """Describe the rules that a run switched on or off without being asked to."""
    replaced = {old.path: old for entry in before.claimants for old in before.replaces(entry)}
    for old in replaced.values():
        if (now := after.at(old.path)) and after.is_live(now):
            yield f"{old.name} holds again, since no reviewed entry supersedes it now"
    for each in outcomes:
        new = after.by_name.get(layout.name_of(each.path))
        if not new or each.action not in ("merge", "compress"):
            continue
        if newer := after.superseded_by(new):
            yield f"what was merged is retired, since {newer[0].name} supersedes {new.name}"
        for old in filter(None, map(before.by_name.get, each.entries)):
            if old.check_blocks and before.is_live(old) and not after.is_live(new):
                yield f"the check of {old.name} is off until {new.name} is promoted"
