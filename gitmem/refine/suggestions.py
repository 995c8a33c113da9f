"""From an entry's five answers to a suggestion, which a person or an agent may take or leave."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from gitmem.code import STATEMENT
from gitmem.refine import questions
from gitmem.refine.evidence import Evidence, Neighbour
from gitmem.refine.questions import NO, QUESTIONS, UNKNOWN, YES, Answer
from gitmem.refine.verdicts import Verdict, without_title
from gitmem.store import layout
from gitmem.store.entry import STORE, Entry
from gitmem.store.store import Store


class Suggestion(NamedTuple):
    """What to do with an entry, and why. There is no verdict if the evidence does not decide."""

    verdict: Verdict | None
    reason: str
    by_model: bool = False

    @property
    def action(self) -> str:
        return self.verdict.action if self.verdict else UNKNOWN


class EntryReview(NamedTuple):
    """An entry's five answers and the suggestion that follows from them.

    `used` is how often it was given to an agent, or None if nothing has been counted yet. `trial`
    has the result of running a draft's checks, and then some of their matches.
    """

    entry: Entry
    body: str
    answers: list[Answer]
    neighbours: list[Neighbour]
    suggestion: Suggestion
    used: int | None = None
    trial: Sequence[str] = ()


def review(evidence: Evidence, entry: Entry) -> EntryReview:
    if not entry.readable:
        answers = [Answer(id, UNKNOWN, ["the file cannot be read"]) for id in QUESTIONS]
        return EntryReview(entry, "", answers, [], Suggestion(None, entry.read_error))
    text = evidence.store.text(entry)
    older = evidence.reversed_by(entry)
    neighbours, checks = evidence.neighbours(entry, older), evidence.sources(entry)
    answers = [
        questions.needed(evidence, entry, text),
        questions.backed(evidence, entry, text),
        questions.covered(neighbours),
        questions.still_true(evidence, entry, checks, text),
        questions.complete(entry, text),
    ]
    stale = any(check.is_stale for check in checks)
    suggestion = _objection(evidence, entry, text, older, neighbours)
    if not suggestion:
        action, reason = _weigh(evidence.store, entry, text, answers, stale)
        layer = questions.stated_layer(entry) if action == "retype" else ""
        verdict = None if action == UNKNOWN else Verdict(action, [entry.path], layer=layer)
        suggestion = Suggestion(verdict, reason)
    used = evidence.usage.of(entry.name).times if evidence.usage.since else None
    return EntryReview(entry, without_title(text), answers, neighbours, suggestion, used)


def reconciled(reviews: Sequence[EntryReview]) -> list[EntryReview]:
    """The reviews, less any suggestion that could not be applied together with the others."""
    verdicts = {item.entry.path: item.suggestion.verdict for item in reviews}
    result = []
    for item in reviews:
        verdict = verdicts[item.entry.path]
        if verdict and verdict.into and _is_dead_end(verdict, verdicts):
            verdicts[item.entry.path] = None
            reason = f"{layout.name_of(verdict.into)} covers it, but may not stay"
            item = item._replace(suggestion=Suggestion(None, reason))
        result.append(item)
    return result


def _is_dead_end(merge: Verdict, verdicts: dict[str, Verdict | None]) -> bool:
    """Whether a chain of merges ends in a circle or a deletion."""
    seen = {*merge.entries}
    while (then := verdicts.get(merge.into)) and then.into and merge.into not in seen:
        seen.add(merge.into)
        merge = then
    return merge.into in seen or (then is not None and then.action == "delete")


def _objection(
    evidence: Evidence, entry: Entry, text: str, older: list[Neighbour], near: list[Neighbour]
) -> Suggestion | None:
    """Suggest what a reversal, an empty text or a duplicate calls for, or return None."""
    store, paths = evidence.store, [entry.path]
    if store.is_retired(entry):
        return Suggestion(Verdict("keep", paths), "it is retired")
    if (revert := evidence.reverted.get(entry.name)) and revert.is_unreviewed(entry):
        return Suggestion(None, "its commit was reverted: is it still true?")
    # Before duplicates, since opposite statements share most of their words.
    if older:
        verdict = Verdict("supersede", paths, older=[old.entry.path for old in older])
        return Suggestion(verdict, f"that {older[0].why}: does this supersede it?")
    if questions.is_blank(text):
        # A maxim fits one sentence, and that may be its title.
        if store.inbound(entry) or not entry.short_term or entry.layer == "maxim" or entry.sources:
            return Suggestion(None, "it is only a title: write its text, or delete it")
        return Suggestion(Verdict("delete", paths), "it is empty")
    for other in (neighbour for neighbour in near if neighbour.covers):
        is_local = other.entry.origin == STORE and not other.entry.pack
        # A check adds to the words that it was made from.
        if not is_local and not entry.reviewed and not entry.check_blocks:
            return Suggestion(None, f"{other.entry.path} says this: link to it, or delete this")
        if is_local and _goes_into(store, entry, other):
            verdict = Verdict("merge", paths, other.entry.path)
            return Suggestion(verdict, "what only this one says is carried over")
    return None


def _goes_into(store: Store, entry: Entry, other: Neighbour) -> bool:
    """Whether `entry` is the one to merge away. The reviewed, more linked, older one stays."""

    def rank(e: Entry) -> tuple[bool, int, date, str]:
        return e.short_term, -len(store.inbound(e)), e.created or date.max, e.name

    return other.named or rank(other.entry) < rank(entry)


def _weigh(
    store: Store, entry: Entry, text: str, answers: list[Answer], stale: bool
) -> tuple[str, str]:
    """Return the action that the five answers call for, and the reason."""
    needed, backed, covered, still_true, complete = (question.answer for question in answers)
    if still_true == NO and entry.short_term and not store.inbound(entry):
        return "delete", "all the code that it cites is gone"
    if stale:
        return UNKNOWN, "the code that it cites has changed: is it still true?"
    if questions.stated_layer(entry):
        return "retype", "its type names another layer"
    if not entry.short_term:
        return "keep", "no problem was found"
    if entry.field(STATEMENT):
        return "promote", "the team wrote the rule; see that each match really breaks it"
    if covered == UNKNOWN:
        return UNKNOWN, "another entry is close: merge the two, or promote it"
    if entry.layer != "pipeline" and questions.is_only_mined(entry, text):
        if needed == YES:
            return "promote", "it is backed, and likely to matter"
        if needed == NO and not entry.field("reviewed"):
            return "delete", "it seems to explain only its own change; `git mem why` finds that"
        return UNKNOWN, "promote it if it would change what someone does next"
    if backed != YES:
        return UNKNOWN, "nothing here backs it: promote it if you know it to be true"
    # Agents follow a pipeline once it is promoted, so its gaps cannot wait.
    if complete == YES or (entry.layer != "pipeline" and YES in (needed, still_true)):
        return "promote", "it is backed, and is complete, needed or still true"
    return UNKNOWN, "it is backed, but thin: fill its gaps, or delete it"
