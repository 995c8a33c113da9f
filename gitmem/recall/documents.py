"""Turning an entry, a record, an instruction file or a commit into the index's documents."""

import json
import re
from typing import NamedTuple

from gitmem.errors import GitmemError
from gitmem.git.commits import Commit
from gitmem.markdown import sections
from gitmem.markdown.links import DESTINATION
from gitmem.recall import passages
from gitmem.recall.results import COMMIT, CONVERSATION, ENTRY, PAGE, Reason
from gitmem.store import layout
from gitmem.store import records as record_parser
from gitmem.store.conversations import Conversation, minute_of
from gitmem.store.entry import INSTRUCTIONS, RECORD, RETIRED, STORE, Entry
from gitmem.store.records.markup import may_be_a_log
from gitmem.store.store import Store
from gitmem.text import words
from gitmem.text.reasons import without_trailers
from gitmem.text.redact import redact
from gitmem.text.wording import first_few, shortened

# Priors multiply a score, so they settle close calls and never lift a poor match.
_PRIORS = {"maxim": 1.1, "decision": 1.08, "record": 1.06, "knowledge": 1.05, "instructions": 0.7}
_CITES_CODE_PRIOR, _DRAFT_PRIOR = 1.04, 0.85
_EXPLAINED_COMMIT_PRIOR, _TERSE_COMMIT_PRIOR = 0.95, 0.8

_REPEATED_TERMS = 3000  # past this many, a text's terms are indexed only once
_MAX_TITLE, _MAX_TEXT, _MAX_MESSAGE = 200, 400, 100_000  # characters
_MIN_MERGE_BODY, _MIN_EXPLANATION = 200, 40  # characters
_EXCERPT_WORDS, _MAX_HEAD_NAMES = 320, 6
_NOT_PROSE = rf"(?ms)^[ \t]*+```.*?(?:^[ \t]*+```|\Z)|{DESTINATION}|https?://\S+|[*#>`\[|]"
_LINK_LINE = r"(?m)^[ \t]*[-*+] [^\n\[]{0,20}\[\[[^\]\n]*\]\][ \t]*$"


class Document(NamedTuple):
    """An entry, a record, a section of an instruction file or log, a commit or a passage.

    `key` is a path or a commit's id. `head`, `lead` and `body` are terms separated by spaces, from
    the most informative text to the least. `excerpt` is the prose that search by meaning embeds.
    A passage of a conversation has its ties as JSON in `about`, the `time` of its last turn, and
    in `line` the number of its first. It is `compacted` if its own conversation no longer has it.
    A `seed` entry came with `init`. The other fields are those of a `Reason`.
    """

    key: str
    kind: str
    ref: str
    title: str
    text: str
    type: str
    prior: float
    head: str
    body: str
    lead: str = ""
    excerpt: str = ""
    date: str = ""
    line: int = 0
    origin: str = ""
    reviewed: bool = True
    seed: bool = False
    about: str = ""
    time: float = 0
    compacted: bool = False

    @property
    def reason(self) -> Reason:
        shared = {key: getattr(self, key) for key in ("type", "date", "line", "origin")}
        path = "" if self.kind in (COMMIT, CONVERSATION) else self.key
        named = (self.kind, self.ref, self.title, self.text)
        return Reason(*named, reviewed=bool(self.reviewed), path=path, **shared)


def of_entry(store: Store, entry: Entry) -> list[Document]:
    """Return an entry's document, one for each section of instructions or a log, or none."""
    try:
        text = store.text(entry)
    except GitmemError:
        return []
    parts = [part for part in sections.sections(text) if part.key != sections.LINKS]
    if entry.origin == INSTRUCTIONS or (entry.origin == RECORD and may_be_a_log(entry.path)):
        return [_of_section(entry, part) for part in parts if part.text.strip()]
    return [_of_whole(entry, parts, sections.summary(text))] if text else []


def of_page(store: Store, path: str) -> list[Document]:
    """Return a document for each section of a design page, unless it is unreadable or retired."""
    try:
        entry = record_parser.parse(path, store.read(path), RECORD)
        parts = sections.sections(store.text(entry)) if entry.own_standing != RETIRED else []
    except GitmemError:
        return []
    page = entry._replace(origin=PAGE, fields={"description": entry.title})
    return [_of_section(page, part) for part in parts if part.text.strip()]


def _of_whole(entry: Entry, parts: list[sections.Section], summary: str) -> Document:
    origin = entry.field("commit")
    cited = [source.partition("@")[0] for source in entry.sources]
    lead = [summary, entry.field("description"), *cited]
    body = [f"{part.title if part.level > 1 else ''}\n{part.text}" for part in parts]
    slug = re.sub(r"^\d{4}-\d\d-\d\d-|^\d+[-_]|^run-when-", "", layout.slug_of(entry.name))
    tags = [tag for tag in entry.tags if tag not in (entry.layer, "pensieve", "seed")]
    prior = _PRIORS.get(entry.kind, 1) * (_CITES_CODE_PRIOR if cited else 1)
    return Document(
        key=entry.path,
        kind=ENTRY if entry.origin == STORE else entry.origin,
        ref=entry.name,
        title=_one_line(entry.title, _MAX_TITLE),
        text=summary,
        type=entry.kind,
        prior=prior if entry.reviewed else prior * _DRAFT_PRIOR,
        head=" ".join(dict.fromkeys(words.terms(" ".join([entry.title, slug, *tags])))),
        body=_terms(re.sub(_LINK_LINE, "", "\n".join(body))),
        lead=_terms("\n".join(lead)),
        excerpt=_excerpt(parts),
        date=str(entry.created or ""),
        origin=origin if re.fullmatch(r"[0-9a-f]{7,}", origin) else "",
        reviewed=entry.reviewed,
        seed="seed" in entry.tags,
    )


def _of_section(entry: Entry, part: sections.Section) -> Document:
    return Document(
        key=entry.path,
        kind=entry.origin,
        ref=entry.name,
        title=_one_line(sections.plain(part.title) or entry.title, _MAX_TITLE),
        text=sections.plain(part.text),
        type=entry.kind,
        prior=_PRIORS.get(entry.kind, 1),
        head=_terms(part.title or entry.field("description")),
        body=_terms(part.text),
        lead=_terms(" ".join([entry.field("description"), *entry.applies])),
        excerpt=_excerpt([part]),
        line=part.start + 1,
    )


def of_commit(commit: Commit) -> list[Document]:
    """Return a commit's document, or none for a short merge message, which only repeats others."""
    body = without_trailers(commit.body[:_MAX_MESSAGE])
    if len(commit.parents) > 1 and len(body) < _MIN_MERGE_BODY:
        return []
    subject = redact(commit.subject[:_MAX_MESSAGE])
    body = redact(body)
    document = Document(
        key=commit.id,
        kind=COMMIT,
        ref=commit.id,
        title=_one_line(subject, _MAX_TITLE),
        text=_one_line(body, _MAX_TEXT),
        type=COMMIT,
        prior=_EXPLAINED_COMMIT_PRIOR if len(body) > _MIN_EXPLANATION else _TERSE_COMMIT_PRIOR,
        head=_terms(subject),
        body=_terms(body),
        date=commit.date[:10],
    )
    return [document]


def of_conversation(conversation: Conversation) -> list[Document]:
    """Return a document for each passage. The agent's replies are searched, but not shown."""
    found = []
    for passage in passages.of(conversation):
        turns, ties = [conversation.turns[number] for number in passage.turns], passage.about
        code = sorted((item for item in ties if not item.startswith("#")), key=lambda i: -ties[i])
        named = [item for item in code if ties[item] > passages.READ]
        names = [re.sub(r".*/|\.\w+(?=#|$)", "", item) for item in named]  # no folder or extension
        document = Document(
            key=conversation.id,
            kind=CONVERSATION,
            ref=conversation.id,
            title="What the user said" + (f" about {first_few(code, 1)}" if code else ""),
            text=passage.text,
            type=CONVERSATION,
            prior=passages.prior_of(passage),
            head=" ".join(dict.fromkeys(words.terms(" ".join(names[:_MAX_HEAD_NAMES])))),
            body=_terms(passages.without_speakers(passage.text)),
            lead=" ".join(dict.fromkeys(_terms(" ".join(each.reply for each in turns)).split())),
            date=minute_of(turns[-1].time)[:10],
            line=passage.turns[0] + 1,
            about=json.dumps(ties),
            time=turns[-1].time,
            compacted=turns[-1].time <= conversation.compacted,
        )
        found.append(document)
    return found


def _terms(text: str) -> str:
    terms = words.terms(text)
    return " ".join([*terms[:_REPEATED_TERMS], *dict.fromkeys(terms[_REPEATED_TERMS:])])


def _excerpt(parts: list[sections.Section]) -> str:
    prose = [re.sub(_NOT_PROSE, "", part.text) for part in parts if part.key != "status"]
    return " ".join(" ".join(prose).split()[:_EXCERPT_WORDS])


def _one_line(text: str, limit: int) -> str:
    return shortened(" ".join(text.split()), limit)
