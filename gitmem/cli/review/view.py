"""How reviews, candidates and outcomes look, as text and as JSON."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import Any

from rich.console import Console
from rich.text import Text

from gitmem.actions.review import Applied
from gitmem.cli import output, progress
from gitmem.cli.frame import Output
from gitmem.markdown.document import CODE, parse
from gitmem.refine import verdicts
from gitmem.refine.compress import ABSTRACT, EXTRACT, PRINCIPLE, Candidate
from gitmem.refine.questions import NO, QUESTIONS, UNKNOWN, YES
from gitmem.refine.suggestions import EntryReview
from gitmem.refine.verdicts import Verdict
from gitmem.store import layout
from gitmem.store.store import Store
from gitmem.text.wording import count

UNDO_HINT = "`git mem refine --undo` takes it back"
ONLY_SHOWN = "Nothing was changed: decide in a terminal, or pass verdicts to --apply."

# Each question in a word or two, and the answer that lets an entry through.
_LABELS = {
    "Q1": ("needed?", YES),
    "Q2": ("backed?", YES),
    "Q3": ("covered?", NO),
    "Q4": ("holds?", YES),
    "Q5": ("complete?", YES),
}
_MOVES = {
    ABSTRACT: "{} entries of one pattern: abstract them into one",
    EXTRACT: "{} entries repeat a passage: extract it, and link to it",
    PRINCIPLE: "{} special cases: replace them with their principle",
}
_MAX_SHARED_LINES, _MAX_BODY_LINES = 14, 16
# A line end inside a paragraph or a quotation, but not before a new item, row or heading.
_SOFT_BREAK = r"(?<![>\n])\n>?+ *+(?![-*+] |[#|\n]|\d+[.)] )"


class View:
    """Prints reviews, in colour on a terminal. Text from entries is never read as markup."""

    def __init__(self) -> None:
        progress.stop()
        self.console = Console(highlight=False, soft_wrap=True)

    def line(self, text: str = "", style: str = "", lead: Text | str = "") -> None:
        """Print `lead` and `text`. Wrapped lines are indented to the end of `lead`."""
        lead = Text(lead) if isinstance(lead, str) else lead
        for row in output.wrap(text, lead.cell_len) or [""]:
            whole = lead + Text(output.safe(row), style)
            whole.rstrip()
            self.console.print(whole)
            lead = Text(" " * lead.cell_len)

    def review(self, store: Store, review: EntryReview, place: str) -> None:
        entry, suggestion = review.entry, review.suggestion
        days = (date.today() - (entry.created or date.today())).days
        age = f", {count(days, 'day')} old" if days > 0 else ""
        self.line(verdicts.reference(store, entry.path), "cyan", lead=f"{place} ")
        self.line(entry.title, "bold")
        self.line(f"{entry.layer}, {'short' if entry.short_term else 'long'}-term{age}", "dim")
        self.line()
        if review.body:
            # Whoever promotes a check has to see all of it.
            most = None if review.trial else _MAX_BODY_LINES
            self.quote(_reflowed(output.safe(review.body)), most)
            self.line()
        if review.trial:
            self.line(review.trial[0], lead=Text("Tried: ", "bold"))
            for match in review.trial[1:]:
                self.line(match, lead="  | ")
            self.line()
        for answer in review.answers:
            label, good = _LABELS[answer.id]
            colour = {good: "green", UNKNOWN: "yellow"}.get(answer.answer, "red")
            lead = Text.assemble(f"{answer.id} {label:10}", (f"{answer.answer:8}", colour))
            for number, fact in enumerate(answer.facts):
                self.line(fact, lead=" " * lead.cell_len if number else lead)
        self.line()
        label = "Model suggests: " if suggestion.by_model else "Suggested: "
        verdict = suggestion.verdict or Verdict("you decide", [])
        targets = map(layout.name_of, verdict.older)
        into = f"into {layout.name_of(verdict.into)}" if verdict.into else ""
        advice = " ".join(filter(None, [verdict.action, into, verdict.layer, *targets]))
        self.line(f"{advice} ({suggestion.reason})", lead=Text(label, "bold"))

    def plan(self, store: Store, reviews: Sequence[EntryReview]) -> None:
        """Show every review, then count the suggestions and the entries that agents were handed."""
        for number, review in enumerate(reviews, 1):
            self.review(store, review, f"[{number}/{len(reviews)}]")
            self.line()
        counts = Counter(review.suggestion.action for review in reviews)
        self.line(f"In all: {', '.join(f'{n} {action}' for action, n in counts.items())}.")
        if used := [review.used for review in reviews if review.used is not None]:
            never = used.count(0)
            self.line(f"Handed to an agent in this clone: {len(used) - never}. Never: {never}.")
        self.line(ONLY_SHOWN)

    def candidate(self, candidate: Candidate, verdict: Verdict, place: str) -> None:
        self.line(f"{place} {_MOVES[candidate.move].format(len(candidate.entries))}", "cyan")
        for entry in candidate.entries:
            self.line(entry.name, lead="  ")
        if candidate.words:
            self.line(", ".join(candidate.words), lead=Text("Shared words: ", "bold"))
        self.line("Shared text:" if candidate.move == EXTRACT else "They conclude:", "bold")
        self.quote(candidate.shared, _MAX_SHARED_LINES)
        if verdict.title:
            self.line(f"{verdict.title} ({verdict.layer})", lead=Text("Model proposes: ", "bold"))
            self.quote(verdict.body)

    def quote(self, text: str, most: int | None = None) -> None:
        lines = output.safe(text).strip("\n").split("\n")
        for line in lines[:most]:
            self.line(line, lead="  ")
        if most and len(lines) > most:
            self.line(f"({count(len(lines) - most, 'more line')})", "dim", "  ")


def _reflowed(body: str) -> str:
    """Put each paragraph on one line, since the screen may be narrower than the file."""
    for block in parse(body).blocks:
        if block.kind != CODE and not re.search("```|~~~", block.text):
            body = body.replace(block.text, re.sub(_SOFT_BREAK, " ", block.text), 1)
    return body


def report(applied: Applied) -> Output:
    """Yield what a run changed. Its warnings are printed at once."""
    outcomes, saved, replays = applied
    output.warn(*saved.warnings)
    results = []
    for outcome in outcomes:
        links = [{"path": entry.path, "line": link.line} for entry, link in outcome.links]
        results.append({**outcome._asdict(), "path": outcome.path or None, "links": links})
        link_verb, file_verb = ("relinked", "moved") if outcome.path else ("unlinked", "removed")
        yield outcome.headline
        yield from dict.fromkeys(f"  {link_verb} {e.path}:{link.line}" for e, link in outcome.links)
        yield from (f"  {file_verb} {path}" for path in outcome.files)
    for rule in replays:
        see = f"; see `git mem check {rule.entry} --replay {rule.commits}`" if rule.flagged else ""
        yield f"The check of {rule.entry} is now enforced, and {rule.summary}{see}"
    yield from (f"Updated {path}" for path in saved.generated)
    done = {"changed": bool(saved.number), "results": results, "generated": saved.generated}
    yield {**done, "replay": [rule.as_json() for rule in replays]}


def review_json(store: Store, review: EntryReview) -> dict[str, Any]:
    entry, suggestion, trial = review.entry, review.suggestion, review.trial
    verdict = verdicts.as_json(store, suggestion.verdict) if suggestion.verdict else {}
    return {
        "entry": verdicts.reference(store, entry.path),
        "path": entry.path,
        "title": entry.title,
        "body": review.body,
        "used": review.used,
        "trial": {"summary": trial[0], "matches": trial[1:]} if trial else None,
        "suggested": suggestion.action,
        **{key: verdict[key] for key in ("into", "type", "supersedes") if key in verdict},
        "reason": suggestion.reason,
        "by_model": suggestion.by_model,
        "verdict": verdict or None,
        "questions": [
            {"id": id, "question": QUESTIONS[id], "answer": answer, "evidence": "; ".join(facts)}
            for id, answer, facts in review.answers
        ],
    }


def candidate_json(store: Store, candidate: Candidate, verdict: Verdict) -> dict[str, Any]:
    template = verdicts.as_json(store, verdict)
    return {**candidate._asdict(), "entries": template["entries"], "verdict": template}
