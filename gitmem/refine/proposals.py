"""What `refine` asks a model: a verdict, or a compressed entry. Nothing here changes the store."""

from collections.abc import Sequence
from typing import Any

from gitmem.errors import GitmemError
from gitmem.llm.proposals import Plan
from gitmem.markdown import sections
from gitmem.markdown.document import parse
from gitmem.refine.compress import ABSTRACT, EXTRACT, PRINCIPLE, Candidate
from gitmem.refine.questions import QUESTIONS, UNKNOWN
from gitmem.refine.suggestions import EntryReview, Suggestion
from gitmem.refine.verdicts import Verdict
from gitmem.store import layout
from gitmem.store.entry import Entry
from gitmem.store.store import Store
from gitmem.text.redact import capped_together
from gitmem.text.wording import shortened

_LAYERS = """\
The layers are maxim (a rule that always holds), decision (a choice and its reason), knowledge \
(a fact that can be checked) and pipeline (steps that recur)."""
_JUDGE = f"""\
You review entries of a software project's memory. You get each entry, the evidence for five \
questions, and its nearest entries. Answer each with one action and a reason of one sentence.
promote: a draft that is worth keeping for good. keep: leave it as it is. \
merge: a nearest entry says the same; give that entry's name as `into`. \
supersede: it reverses or replaces a nearest entry; give that entry's name as `into`. \
retype: it is in the wrong layer; give the right one as `type`. \
delete: it is trivial, unfounded or no longer true. unknown: the evidence does not decide.
{_LAYERS}"""
_WRITE = {
    ABSTRACT: "These entries follow one pattern. Write one entry that states the pattern, and "
    "lists each case with the details that only it has. It will replace them.",
    PRINCIPLE: "These entries are special cases of one principle. Write one entry that states the "
    "principle, and keeps each case as an example. It will replace them.",
    EXTRACT: "These entries repeat the shared text. Write one entry that holds just that fact, and "
    "includes the shared text word for word. They will link to it.",
}
_STYLE = f"""\
Say only what the entries say, in their language. The title states the conclusion. The body is \
Markdown that starts with `## One-line Conclusion`, or `## Summary` for knowledge.
{_LAYERS}"""
_TYPE = {"type": "string", "enum": list(layout.FOLDERS)}
_ACTIONS = ["promote", "keep", "merge", "supersede", "retype", "delete", UNKNOWN]
_VERDICT = {
    "properties": {
        "reason": {"type": "string", "minLength": 1},
        "action": {"type": "string", "enum": _ACTIONS},
        "into": {"type": "string"},
        "type": _TYPE,
    },
    "required": ["reason", "action"],
}
_ENTRY = {
    "properties": {
        "type": _TYPE,
        "title": {"type": "string", "minLength": 1, "maxLength": 200},
        "body": {"type": "string", "minLength": 1},
    },
    "required": ["type", "title", "body"],
}
# The characters of a request that are reserved for headings and evidence.
_RESERVED = 2000


def verdicts(store: Store, reviews: Sequence[EntryReview], room: int) -> Plan[Suggestion]:
    """Ask for a verdict on each entry. The questions' ids are the entries' paths."""
    asked = {review.entry.path: review for review in reviews if review.entry.readable}

    def evidence(review: EntryReview) -> dict[str, Any]:
        texts = _texts(store, [review.entry, *(n.entry for n in review.neighbours)], room)
        facts = [f"{QUESTIONS[a.id]} {a.answer}: {'; '.join(a.facts)}" for a in review.answers]
        kind = "draft" if review.entry.short_term else "long-term entry"
        return {
            kind: texts[0],
            "trial": review.trial,
            "evidence": "\n".join(facts),
            "nearest": "\n\n".join(texts[1:]),
        }

    def prove(path: str, reply: dict[str, Any]) -> Suggestion:
        entry, near = asked[path].entry, {n.entry.name: n.entry for n in asked[path].neighbours}
        action, other = reply["action"], near.get(reply.get("into", ""))
        verdict = Verdict(action, [entry.path])
        if action == "merge" and other and other.path in store.by_path:
            verdict = verdict._replace(into=other.path)
        elif action == "supersede" and other:
            verdict = verdict._replace(older=[other.path])
        elif action == "retype" and reply.get("type", entry.layer) != entry.layer:
            verdict = verdict._replace(layer=reply["type"])
        elif action in ("merge", "supersede", "retype"):
            raise GitmemError(f"the model proposed to {action}, but named no valid target")
        elif action == "promote" and not entry.short_term:
            raise GitmemError("the model proposed to promote an entry that is not a draft")
        reason = shortened(" ".join(reply["reason"].split()), 300)
        return Suggestion(None if action == UNKNOWN else verdict, reason, by_model=True)

    questions = {path: evidence(review) for path, review in asked.items()}
    sends = "each entry under review, its evidence and its nearest entries"
    return Plan("entry", sends, _JUDGE, _VERDICT, questions, prove)


def compression(store: Store, candidate: Candidate, room: int) -> Plan[Verdict]:
    """Ask for the one entry that a candidate's entries become."""

    def prove(_: str, reply: dict[str, Any]) -> Verdict:
        title, body = " ".join(reply["title"].split()), reply["body"]
        for link in parse(body).links:
            if len(store.resolve(link.target)) != 1:
                body = body.replace(f"[[{link.raw}]]", link.target)
        return candidate.verdict._replace(layer=reply["type"], title=title, body=body)

    evidence = {
        "shared text": shortened(candidate.shared, _RESERVED // 2),
        "entries": "\n\n".join(_texts(store, candidate.entries, room)),
    }
    instructions, questions = f"{_WRITE[candidate.move]} {_STYLE}", {"1": evidence}
    return Plan("group", "the entries to compress", instructions, _ENTRY, questions, prove)


def _texts(store: Store, entries: list[Entry], room: int) -> list[str]:
    """Return each entry's name and text, sharing the room between them."""
    bodies = [sections.body(store.text(entry)) for entry in entries]
    cut = capped_together(bodies, max(200 * len(entries), room - _RESERVED))
    return [f"[{entry.name}]\n{text}" for entry, text in zip(entries, cut, strict=True)]
