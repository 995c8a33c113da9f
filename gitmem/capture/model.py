"""Have a model propose drafts, and keep those whose evidence is really there."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from gitmem.capture import conversation, sources, worth
from gitmem.capture.comments import added_comments
from gitmem.capture.conversation import Conversation
from gitmem.capture.draft import Draft, MinedChange, Quote
from gitmem.capture.writer import Writer
from gitmem.errors import GitmemError
from gitmem.git.commits import FileDiff
from gitmem.llm.backends import input_limit
from gitmem.llm.proposals import Model, Plan
from gitmem.markdown import sections
from gitmem.text.paths import is_support
from gitmem.text.reasons import is_machine_made, length, unwrap
from gitmem.text.redact import capped, capped_together, redact
from gitmem.text.wording import shortened

# A model's own confidence means little, so all its drafts rank alike.
SCORE = 0.7

INSTRUCTIONS = """\
You keep a software project's long-term memory. Read the {subject} below, and record only what \
would save a later developer a mistake or a search, and could not be read off the code:
- knowledge: a fact, such as a root cause with its symptom, a constraint, or a workaround
- decision: a choice, with its reason or the alternative that was rejected
- maxim: a rule that holds for all of the project's code
Most changes teach nothing, and what was done is not a lesson. If no reason is stated, or an \
existing entry says it already, {nothing}. Give at most {most}.
The title states the conclusion. The conclusion is one or two sentences. Write both in the \
author's language. The evidence is the author's own sentences that give the reason, copied exactly \
from the {subject}, never from the existing entries.
"""
CREDIT = "\nThe title and the first section are a model's words."
_DRAFT = {
    # Evidence comes first, so that a model finds it before it concludes anything.
    "evidence": {
        "type": "array",
        "items": {"type": "string", "maxLength": 1400},
        "minItems": 1,
        "maxItems": 5,
    },
    "type": {"type": "string", "enum": ["knowledge", "decision", "maxim"]},
    "title": {"type": "string", "maxLength": 160},
    "conclusion": {"type": "string", "maxLength": 600},
}
SCHEMA: dict[str, Any] = {"properties": _DRAFT, "required": list(_DRAFT)}
# Shares of the input limit. The diff gets the rest.
_ENTRIES_SHARE, _MESSAGE_SHARE, _CONVERSATION_SHARE = 0.1, 0.3, 0.6
_HEADINGS_ROOM = 120
_MIN_QUOTE_WORDS = 3
_MIN_FILE_ROOM = 400
# A secret here need not look like one.
_PRIVATE_FILE = (
    r"(?i)(?:^|/)(?:\.env[^/]*|\.(?:netrc|npmrc|pypirc|pgpass|htpasswd)|id_(?:rsa|dsa|ecdsa|ed25519)"
    r"|(?:credentials|secrets?)(?:\.(?:json|ya?ml|toml|ini|txt))?|[^/]*\.(?:env|pem|key|tfvars))$"
)


class Excerpt(NamedTuple):
    """The `text` to send to a model, and the redacted `originals` in it that may be quoted."""

    text: str
    originals: list[Quote]


def from_change(writer: Writer, model: Model, change: MinedChange) -> list[Draft]:
    """Ask the model for a draft. A mechanical change, or one with markers, is not sent."""
    repo, commit, diffs = writer.repo, change.commit, change.diffs
    if any(lesson.explicit for lesson in change.lessons):
        return sources.cited_drafts(repo, change)
    subject = commit.subject
    if not diffs or is_machine_made(subject, commit.author) or worth.is_chore(subject, diffs):
        return []
    limit = input_limit(model.config, commit.message)
    message = capped(commit.message, int(limit * _MESSAGE_SHARE))
    shown = with_context(writer, Excerpt(message, [Quote(message)]), "Commit message", diffs, limit)
    proposed = change._replace(lessons=_proposals(model, "commit", shown, most=1))
    cited = sources.cited_drafts(repo, proposed)
    return [draft._replace(origin=draft.origin + CREDIT) for draft in cited]


def from_conversation(writer: Writer, model: Model, talk: Conversation) -> list[Draft]:
    marked = conversation.drafts(writer.repo, talk, markers_only=True)
    if not talk.messages:
        return marked
    limit = input_limit(model.config, talk.messages[-1].text)
    latest = _latest(talk, int(limit * _CONVERSATION_SHARE))
    shown = with_context(writer, latest, "Conversation", talk.change.diffs, limit)
    credit = conversation.origin(talk) + CREDIT
    return marked + [
        conversation.with_sources(writer.repo, talk, draft._replace(origin=credit))
        for draft in _proposals(model, "conversation and diff", shown, most=3)
    ]


def _latest(talk: Conversation, room: int) -> Excerpt:
    """Return as many of the last messages as fit, since conclusions come last."""
    per_message = room // min(3, len(talk.messages))
    kept: list[tuple[str, str]] = []
    for role, text in reversed(talk.messages):
        text = capped(text, max(0, per_message - len(role) - 4))
        room -= len(f"{role}: {text}\n\n")
        if room < 0:
            break
        kept.insert(0, (role, text))
    shown = "\n\n".join(f"{role}: {text}" for role, text in kept)
    return Excerpt(shown, [Quote(text) for _, text in kept])


def with_context(
    writer: Writer, words: Excerpt, heading: str, diffs: Sequence[FileDiff], limit: int
) -> Excerpt:
    """Put the nearest entries and the diff around an author's words, within `limit` characters."""
    nearest = writer.nearest("\n".join([words.text, *(diff.path for diff in diffs[:20])]))
    lines = [f"- {e.title}: {sections.summary(writer.store.text(e))}" for e, _ in nearest]
    existing = capped("\n".join(lines), int(limit * _ENTRIES_SHARE))
    diff = _diff_excerpt(diffs, max(0, limit - len(words.text) - len(existing) - _HEADINGS_ROOM))
    parts = {"Existing entries": existing, heading: words.text, "Diff": diff.text}
    text = "\n\n".join(f"## {title}\n{body}" for title, body in parts.items() if body)
    return Excerpt(text, words.originals + diff.originals)


def _proposals(model: Model, subject: str, shown: Excerpt, most: int) -> list[Draft]:
    nothing = "answer with an empty list"
    instructions = INSTRUCTIONS.format(subject=subject, most=most, nothing=nothing)
    sends = f"the {subject}, and the nearest entries"
    questions = {"1": {"text": shown.text}}

    def prove(_: str, proposal: dict[str, Any]) -> Draft:
        return proved_draft(proposal, shown.originals)

    plan = Plan("item", sends, instructions, SCHEMA, questions, prove, optional=True)
    answers = model.answer(plan)
    if not answers.proved and (model.failure or answers.rejected):
        reason = model.failure or f"rejected the model's draft: {answers.rejected[0]['reason']}"
        raise GitmemError(str(reason))
    return answers.proved.get("1", [])[:most]


def proved_draft(proposal: dict[str, Any], originals: Sequence[Quote]) -> Draft:
    """Return the draft for a proposal that fits SCHEMA. Raises unless every quote is real."""
    quotes = []
    for claimed in proposal["evidence"]:
        if not (quote := locate(claimed, originals)):
            cause = f"the quoted text is not in the evidence: {shortened(claimed, 80)}"
            raise GitmemError(cause, "copy whole sentences exactly")
        quotes.append(quote)
    title, conclusion = (unwrap(redact(proposal[key])) for key in ("title", "conclusion"))
    if not any(map(str.isalnum, title)):
        raise GitmemError("the title has no words")
    unique = tuple(dict.fromkeys(quotes))
    return Draft(proposal["type"], title.rstrip(".。"), unique, SCORE, "model", conclusion)


def _diff_excerpt(diffs: Sequence[FileDiff], room: int) -> Excerpt:
    """Excerpt the files that people write, product code first, sharing the room between them."""
    chosen = [
        diff
        for diff in diffs
        if diff.hunks and worth.is_authored(diff) and not re.search(_PRIVATE_FILE, diff.path)
    ]
    chosen.sort(key=lambda diff: (is_support(diff.path), diff.added + diff.removed))
    chosen = chosen[: max(1, room // _MIN_FILE_ROOM)]
    patches, originals = [], []
    for diff in chosen:
        lines = [f"File {diff.path}"]
        for hunk in diff.hunks:
            lines += ["@@", *(f"-{old}" for old in hunk.removed)]
            lines += [f"+{new}" for new in hunk.added]
        patches.append("\n".join(lines))
    parts = capped_together(patches, max(0, room - len(chosen)))
    for diff, part in zip(chosen, parts, strict=True):
        shown = [c for c in added_comments([diff]) if redact(c.text.partition("\n")[0]) in part]
        originals += [Quote(redact(comment.text), comment=comment) for comment in shown]
        originals += [Quote(re.sub(r"(?m)^[-+]", "", each)) for each in part.split("\n@@\n")[1:]]
    return Excerpt("\n".join(parts), originals)


def locate(claimed: str, originals: Sequence[Quote]) -> Quote | None:
    """Find a model's quote in the author's text. They may differ only in where lines break."""
    if length(claimed) < _MIN_QUOTE_WORDS:
        return None
    # A quote from the diff may have kept the signs that start its lines.
    unsigned = re.sub(r"(?m)^[ \t]*[-+]?[ \t]*(?:#+|//+|\*|--)?", "", claimed)
    for text in (unsigned, claimed):
        words = re.findall(r"[^\s\u3000-\uffef]+|\S", text)
        pattern = r"\s*".join(map(re.escape, words))
        for original in originals:
            if words and (match := re.search(pattern, original.text)):
                return original._replace(text=match[0])
    return None
