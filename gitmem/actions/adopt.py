"""Adopting the rules that a team has written: a report on them, and checks proved from them."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from gitmem.actions import trial
from gitmem.actions.trial import Trial
from gitmem.capture import guides
from gitmem.capture.guides import Rule
from gitmem.checks import NAME, Check
from gitmem.code import STATEMENT, dead_names
from gitmem.code.outline import Outline
from gitmem.config.load import Config
from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.llm.backends import AGENT_CHARACTERS
from gitmem.llm.proposals import Answers, Plan
from gitmem.markdown.links import inert
from gitmem.refine import transaction
from gitmem.render.refresh import refresh
from gitmem.store import layout, write
from gitmem.store.findings import ERROR
from gitmem.store.items import Source
from gitmem.store.ledger import Ledger
from gitmem.store.snapshot import Snapshot, load_store
from gitmem.text import globs
from gitmem.text.redact import redact
from gitmem.text.wording import count, first_few, shortened

_INSTRUCTIONS = f"""\
A software team wrote these statements in its guides. Answer each in one of two ways. You may
answer a part at a time.
If a check can hold it, give `title` (the rule, in one line), `why` (the reason, as the guide gives
it; leave it out if it gives none) and `check`. A statement with several rules takes one proposal
for each. `enforced_by` names only gitmem's own checks; for linters, read `linter_settings`.
Otherwise give `skip`, with the reason in a few words: it is no rule, no check can hold it, another
statement or an existing check has it, or a linter enforces it already (name the setting).
A false alarm is worse than a miss. Allow every exception that the statement allows, stay within the
globs that it `applies` to, and if only a part can be checked exactly, check that part.
Each check is run on today's code and replayed over recent commits, and a sample of its `matches`
is reported: those that start with a commit's id are from history, and the rest from today's code.
Where a match does not break the rule, answer that statement again, with a narrower check
or with `skip`. Where all matches are real, keep the check. A new answer replaces all earlier checks
for its statement, so repeat those that should stay.

{trial.GUIDE}"""
_SCHEMA = {
    "properties": {
        "title": {"type": "string", "maxLength": 200},
        "why": {"type": "string", "maxLength": 1500},
        "check": {"type": "object"},
    },
    "required": ["title", "check"],
}
_BATCH = 25
_MAX_EXAMPLE, _MAX_STATEMENT = 1200, 4000
_MIN_REPLAYED_COMMITS = 20
STATES = ("enforced", "drafted", "skipped", "new")
# The ledger's kind for an answered statement. Its value is why it was skipped, or else empty.
_ANSWERED = "statement"
# The title, the reason and the check are a model's words.
_TAGS = ("adopted", "model")


class Proved(NamedTuple):
    """A check that passed, and the draft that it becomes."""

    draft: write.NewEntry
    trial: Trial


class Adoption:
    """The statements in the guides at `paths`, or in all of them but a linked manual."""

    def __init__(self, repo: Repo, paths: Sequence[str] = ()) -> None:
        self.repo, self._disk, self._paths = repo, Snapshot.disk(repo), paths
        self.store = self._disk.store
        self._left_out = [] if paths else [page.path for page in guides.manual(self.store)]
        self._guides = [e for e in guides.chosen(self._disk, paths) if e.path not in self._left_out]
        self.rules = guides.rules(self.store, self._guides)
        self._answered = Ledger(repo).items(_ANSWERED)
        # This run's drafts as JSON, by statement, and the paths of the drafts that it replaced.
        self._adopted: dict[str, list[dict[str, object]]] = {}
        self._replaced: set[str] = set()

    def new(self) -> list[str]:
        """The statements that this clone has no answer for, and that no entry was adopted from."""
        adopted = {entry.field(STATEMENT) for entry in self.store}
        return [each for each in self.rules if each not in self._answered and each not in adopted]

    def enforcing(self, rule: Rule) -> list[str]:
        return [entry.name for entry in rule.entries if self.store.is_live(entry)]

    def report(self) -> dict[str, Any]:
        """The report as JSON. A statement whose draft was deleted in review counts as skipped."""
        new, listed = set(self.new()), []
        counts: dict[str, Counter[str]] = {}
        for name, rule in self.rules.items():
            if rule.entries:
                state = "enforced" if self.enforcing(rule) else "drafted"
            else:
                state = "new" if name in new else "skipped"
            counts.setdefault(rule.guide.path, Counter())[state] += 1
            skip = self._answered.get(name) or None
            listed.append({"id": name, **self._describe(name), "state": state, "skip": skip})
        texts = [*self._guides, *([] if self._paths else dead_names.watched(self.store))]
        cut = guides.cut_offs(self._disk)
        return {
            "guides": [
                {"path": path, "written": tally.total(), **{each: tally[each] for each in STATES}}
                for path, tally in counts.items()
            ],
            "left_out": self._left_out,
            "statements": listed,
            "dead_names": [*map(dead_names.as_json, dead_names.find(self.repo, self.store, texts))],
            "cut_off": [each for each in cut if not self._paths or each["path"] in counts],
        }

    def _describe(self, statement: str) -> dict[str, Any]:
        rule = self.rules[statement]
        line, text, headings, lead, example = rule.statement
        facts = {"path": rule.guide.path, "line": line, "text": text, "applies": rule.applies}
        under = " > ".join(filter(None, [*headings, lead]))
        context = {"under": under, "example": redact(example)[:_MAX_EXAMPLE]}
        present = {key: value for key, value in context.items() if value}
        return {**facts, "enforced_by": self.enforcing(rule), **present}

    def plan(self, asked: Sequence[str], room: int = AGENT_CHARACTERS) -> Plan[Proved]:
        """Ask about these statements. A model has no tools, so it is told about the repository."""
        linters = guides.linters(self._disk)
        checking = (e for e in self.store if e.check_blocks and not self.store.is_retired(e))
        context = {
            "linters": list(linters),
            "linter_settings": guides.excerpts(linters, room // 6),
            "folders": guides.folders(self._disk.paths, room // 16),
            "existing_checks": "\n".join(entry.title for entry in checking)[: room // 16],
        }
        sends = (
            f"{count(len(asked), 'statement')} of the guides, the linters' settings, the names of "
            "folders, and the lines of code that each proposed check matches"
        )
        questions = {each: self._describe(each) for each in asked}
        hooks = (self._prove, self._keep, _real_matches)
        return Plan("statement", sends, _INSTRUCTIONS, _SCHEMA, questions, *hooks, context, _BATCH)

    def _prove(self, statement: str, proposal: dict[str, Any]) -> Proved:
        rule = self.rules[statement]
        if enforcing := self.enforcing(rule):
            raise GitmemError(f"{first_few(enforcing)} enforces it already", "skip it")
        if not any(map(str.isalnum, title := _one_line(proposal.get("title", "")))):
            raise GitmemError("it has no title", "state the rule in one line")
        text, check = trial.proposed(_in_folders(proposal["check"], rule.applies))
        applies = list(check.block.within or check.block.files) or rule.applies
        block = check.block._replace(within=tuple(applies), severity=ERROR)
        tried = self._try(check._replace(title=title, block=block), rule)
        quoted = _one_line(f"{rule.statement.lead} {rule.statement.text}")
        conclusion = f"> {shortened(quoted, _MAX_STATEMENT)}"
        why = _one_line(proposal.get("why", ""))
        parts = {"One-line Conclusion": conclusion, "Why": why, "Check": text}
        body = "\n\n".join(f"## {heading}\n\n{part}" for heading, part in parts.items() if part)
        # Cite the statement's section. The `statement` key narrows that to its own words.
        outline = Outline(rule.guide.path, self._disk.read(rule.guide.path) or b"")
        name = outline.owners().get(rule.statement.line, "")
        source = Source(rule.guide.path, name, outline.fingerprint(name))
        draft = write.NewEntry("maxim", title.rstrip("."), body, _TAGS, [str(source)])
        return Proved(draft._replace(applies=applies, extra={STATEMENT: statement}), tried)

    def _try(self, new: Check, rule: Rule) -> Trial:
        """Run a check on the code and on history. Raises if it cannot be trusted there."""
        covered = sorted(filter(new.covers, self._disk.paths))
        if not covered and new.block.kind != NAME:
            next_step = "correct its globs or its language, or ban an absent file with `named`"
            raise GitmemError("the check covers no file", next_step)
        if rule.applies and (outside := [p for p in covered if not globs.matches(rule.applies, p)]):
            cause = f"the check covers {outside[0]}, where the statement does not apply"
            raise GitmemError(cause, f"keep it within {', '.join(rule.applies)}")
        tried = trial.in_time(self.repo, new)
        commits, flagged = tried.replayed.commits, tried.replayed.flagged
        if commits >= _MIN_REPLAYED_COMMITS and 2 * len(flagged) > commits:
            matches = "; ".join(tried.samples())
            raise GitmemError(f"the check {tried.replayed.summary}: {matches}", "narrow it")
        return tried

    def _keep(self, statement: str, proved: list[Proved], skip: str) -> None:
        """Write a statement's drafts in place of its earlier ones, which go to the trash."""
        with self.repo.lock():
            store = load_store(self.repo)
            earlier = [e.path for e in store if e.field(STATEMENT) == statement and not e.reviewed]
            transaction.apply(self.repo, "adopt", dict.fromkeys(earlier))
            self._replaced.update(earlier)
            rows = self._adopted[statement] = []
            for draft, tried in proved:
                path = write.create(self.repo, draft)
                names = {"statement": statement, "entry": layout.name_of(path), "path": path}
                rows.append({**names, "title": draft.title, **tried.as_json()})
            Ledger(self.repo).put(_ANSWERED, statement, skip)

    def finish(self, config: Config, answers: Answers[Proved]) -> dict[str, Any]:
        """Refresh what is generated from the store, and return the outcome as JSON."""
        adopted = [row for rows in self._adopted.values() for row in rows]
        removed = (self._replaced & self.store.by_path.keys()) - {row["path"] for row in adopted}
        note, is_changed = f"wrote {count(len(adopted), 'draft')}", adopted or removed
        return {
            "adopted": adopted,
            "skipped": answers.declined,
            "rejected": answers.rejected,
            "removed": sorted(removed),
            "warnings": refresh(self.repo, config, "adopt", note).warnings if is_changed else [],
        }


def _real_matches(proved: Proved) -> str:
    if not (samples := " ; ".join(proved.trial.samples())):
        return ""
    return f"{proved.draft.title}: {proved.trial.summary}. Some matches: {samples}"


def _in_folders(keys: dict[str, Any], applies: list[str]) -> dict[str, Any]:
    """Confine a check's globs to its guide's folders: `*.py` means the Python files there."""
    given = [keys["in"]] if isinstance(keys.get("in"), str) else keys.get("in")
    if not (applies and isinstance(given, list) and all(g.endswith("/**") for g in applies)):
        return keys
    within = []
    for glob in given:
        if anywhere := re.fullmatch(r"\*\*/(.+)|([^!/][^/]*/?)", str(glob)):
            within += [f"{folder}/{anywhere[1] or anywhere[2]}" for folder in applies]
        else:
            within.append(glob)
    return {**keys, "in": within}


def _one_line(text: str) -> str:
    """Make others' words safe in an entry, where a line of them must not open a code block."""
    line = " ".join(inert(redact(text)).split())
    return line.replace("```", "'''").replace("~~~", "---")
