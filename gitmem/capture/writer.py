"""Writing drafts into the store: redacted, linked, and only if they say something new."""

import re
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import date

from gitmem.capture import drafted
from gitmem.capture.draft import Draft
from gitmem.git import listing
from gitmem.git.commits import Commit
from gitmem.git.repo import Repo
from gitmem.markdown.links import inert
from gitmem.markdown.sections import prose
from gitmem.markdown.sections import sections as sections_of
from gitmem.store import entry as entry_parser
from gitmem.store import items, layout, ties, write
from gitmem.store.entry import Entry
from gitmem.store.ledger import Ledger, change_key
from gitmem.store.similarity import SimilarEntries
from gitmem.store.snapshot import Snapshot, load_store
from gitmem.text.reasons import unwrap
from gitmem.text.sentences import is_wide, sentence_key, sentences

_RELATED = 0.5  # The overlap at which a draft is new evidence for an entry.
_RELATED_ON_SAME_CODE = 0.4  # Less is enough if both cite one file.
_MAX_LINKS = _MAX_NEAREST = 3
_CITING = (ties.SOURCE, ties.SOURCE_SCOPE, ties.MENTION)
_ALTERNATIVES = "alternatives considered"
_REJECTED = ("Rejected: ", "否决：")
_NOT_COMPARED = ("source", "context links", _ALTERNATIVES)
# For each layer: the heading of the gist, and that of the quotes around it.
_HEADINGS = {
    "decision": ("One-line Conclusion", "Context"),
    "knowledge": ("Summary", "Content"),
    "maxim": ("One-line Conclusion", "Guidance"),
}
_CHINESE = {
    "One-line Conclusion": "一句话结论",
    "Context": "上下文",
    "Summary": "摘要",
    "Content": "内容",
    "Guidance": "指导",
    "Alternatives Considered": "考虑过的替代方案",
    "Source": "来源",
}


class Writer:
    """Writes drafts, and lists them in `written` or `skipped`. A dry run only lists them.

    A skipped draft comes with the entry that says it already, or "" if it was drafted before.
    """

    def __init__(
        self, repo: Repo, *, dry_run: bool = False, force: bool = False, by_hook: bool = False
    ) -> None:
        self.repo, self.ledger = repo, Ledger(repo)
        self.store = Snapshot.disk(repo).store if dry_run else load_store(repo)
        self.written: list[Draft] = []
        self.skipped: list[tuple[Draft, str]] = []
        self.dry_run, self.force = dry_run, force
        self._tags = [layout.BY_HOOK] if by_hook else []
        self._similar = SimilarEntries()

    def add(self, drafts: Sequence[Draft], key: str = "", *, force: bool = False) -> list[Draft]:
        """Write drafts, and return the new ones. `key` names their change, if they have one."""
        drafts, start = [draft.redacted() for draft in drafts], len(self.written)
        will_write = drafts and not self.dry_run
        with self.repo.lock() if will_write else nullcontext():
            if will_write:
                # Other processes may have written while we waited for a model or the lock.
                self.store, self.ledger = load_store(self.repo), Ledger(self.repo)
            marks = drafted.earlier_marks(self.repo, self.ledger, key, drafts)
            for draft, mark in zip(drafts, marks, strict=True):
                if mark and not (force or self.force) and self._skip_or_amend(draft, key, mark):
                    continue
                if originals := self.originals(*_entry_and_text(draft)):
                    self.skipped.append((draft, originals[0].name))
                else:
                    self._write(self._linked(draft), key)
        return self.written[start:]

    def add_change(
        self, commit: Commit, drafts: Sequence[Draft], *, force: bool = False
    ) -> list[Draft]:
        """Like `add`, for a commit whose key is not known yet, or the staged change."""
        if drafts and commit.id and not self.dry_run:
            return self.add(drafts, change_key(self.repo, self.ledger, commit), force=force)
        return self.add(drafts, self.ledger.get("change", commit.id) or "", force=force)

    def nearest(self, text: str) -> list[tuple[Entry, float]]:
        """Return the entries most like a text, this run's drafts included, and their overlap."""
        found = self._similar.nearest(self.store, text)[:_MAX_NEAREST]
        return [(entry, match.overlap) for entry, match in found]

    def originals(self, draft: Entry, text: str) -> list[Entry]:
        """Return the entries that already say all that a draft with this text does."""
        likely = [entry for entry, _ in self.nearest(prose(text, draft.title))]
        if commit := draft.field("commit"):
            likely += [entry for entry in self.store if entry.field("commit") == commit]
        return [each for each in likely if _is_duplicate(draft, text, each, self.store.text(each))]

    def is_removable(self, entry: Entry) -> bool:
        """Return whether an entry is our draft, which nobody has edited, staged or linked to."""
        if not drafted.is_untouched(self.ledger, entry.path, self.store.read(entry.path)):
            return False
        return not self.store.inbound(entry) and not listing.is_tracked(self.repo, entry.path)

    def unreviewed(self) -> int:
        """Count the drafts that the hook made and nobody has reviewed."""
        drafts = (entry for entry in self.store if entry.short_term and entry.status == "draft")
        return sum(layout.BY_HOOK in entry.tags for entry in drafts)

    def _skip_or_amend(self, draft: Draft, key: str, mark: str) -> bool:
        """Handle a draft that repeats or rewords an earlier one. False if it needs its own file."""
        found = self.store.resolve(self.ledger.get("draft", mark) or mark)
        earlier = self.store.by_path.get(found[0]) if found else None
        same_commit = earlier and draft.commit and earlier.field("commit") == draft.commit[:12]
        # A deleted draft stays deleted when an amend rewords it, or a squash changes its subject.
        is_deleted = not earlier and mark != drafted.mark_of(draft)
        is_same = drafted.has_same_words(self.ledger, draft, title=bool(earlier))
        if is_deleted or is_same or (same_commit and key):
            self.skipped.append((draft, ""))
            return True
        # Only the change's own draft is amended, and only while it is uncommitted here.
        if not earlier or self.dry_run or mark not in drafted.marks_of(self.ledger, key):
            return False
        if earlier.path not in drafted.loose(self.repo, self.ledger):
            return False
        if earlier not in self.originals(*_entry_and_text(draft)):
            quotes = "\n\n".join(_quoted(quote.text) for quote in draft.quotes)
            section = f"## Amended: {inert(draft.title)}\n\n{quotes}"
            write.edit(self.repo, earlier.path, lambda text: write.append(text, section))
        drafted.record(self.ledger, key, draft, earlier.name, replaces=mark)
        self.skipped.append((draft, earlier.name))
        return True

    def _linked(self, draft: Draft) -> Draft:
        merge_into = ""
        for entry, overlap in self.nearest(f"{draft.title}\n{draft.text}")[:1]:
            paths = {items.parse(item).path for item in entry.sources}
            same_code = any(items.parse(item).path in paths for item in draft.sources)
            sibling = draft.commit and entry.field("commit") == draft.commit[:12]
            is_related = overlap >= (_RELATED_ON_SAME_CODE if same_code else _RELATED)
            if is_related and entry.layer != "pipeline" and not (sibling or entry.pack):
                merge_into = entry.name
        # Then the entries that cite one of the draft's symbols, then one of its whole files.
        ranked = []
        for source in map(items.parse, draft.sources):
            for entry, _, symbol, how, _ in self.store.ties.covering(source.path):
                # An unreviewed draft may well be deleted, and a link to it would break.
                is_unreviewed = entry.short_term and layout.CAPTURED in entry.tags
                is_elsewhere = symbol and source.symbol and symbol != source.symbol
                if how in _CITING and entry.layer and not is_unreviewed and not is_elsewhere:
                    ranked.append((not (symbol and source.symbol), entry.short_term, entry.name))
        links = filter(None, dict.fromkeys([merge_into, *(name for *_, name in sorted(ranked))]))
        return draft._replace(links=tuple(links)[:_MAX_LINKS], merge_into=merge_into)

    def _write(self, draft: Draft, key: str) -> None:
        new, day = _as_entry(draft, self._tags), draft.day or date.today()
        unused = write.unused_files(self.repo, new, day)
        path, data = next((path, data) for path, data in unused if path not in self.store.by_path)
        draft = draft._replace(path=path)
        if not self.dry_run:
            write.create(self.repo, new, day)
            # A crash before this loses nothing: the next run finds the entry itself.
            drafted.record_loose(self.repo, self.ledger, draft, data)
            drafted.record(self.ledger, key, draft, layout.name_of(path))
        self.store = self.store.changed({path: data})
        self.written.append(draft)


def _is_duplicate(draft: Entry, text: str, other: Entry, other_text: str) -> bool:
    """Return whether a captured draft says nothing that another entry lacks.

    Similar is not enough: the entry must hold each of the draft's sentences whole, or have been
    mined from the same passage, however a teammate has edited it since.
    """
    commit = draft.field("commit")
    if commit and commit == other.field("commit") and draft.field(layout.SCORE):
        is_mined = layout.CAPTURED in other.tags and "marker" not in other.tags
        if is_mined and _sentences(text, "source") == _sentences(other_text, "source"):
            return True
    if other.title.startswith(_REJECTED) != draft.title.startswith(_REJECTED):
        return False
    ours, theirs = _sentences(text), _sentences(other_text) | {sentence_key(other.title)}
    title = sentence_key(draft.title)
    # A title that is a commit's subject can be all that names what the reason is about.
    has_title = "model" in draft.tags or any(title in sentence for sentence in ours | theirs)
    rejected = _sentences(text, _ALTERNATIVES) <= _sentences(other_text, _ALTERNATIVES)
    return has_title and rejected and ours <= theirs


def _sentences(text: str, only: str = "") -> set[str]:
    """Return the sentences of one section, or else of all but the sources and the alternatives."""
    found = set()
    for section in sections_of(text):
        is_wanted = section.key == only if only else section.key not in _NOT_COMPARED
        if is_wanted:
            unquoted = re.sub(r"(?m)^[ \t>]+|\\(?=\W)", "", section.text)
            for paragraph in unquoted.split("\n\n"):
                found |= set(map(sentence_key, sentences(paragraph)))
    return found - {""}


def _entry_and_text(draft: Draft) -> tuple[Entry, str]:
    name = f"{layout.FOLDERS[draft.type]}/new"
    text = write.render(_as_entry(draft), name, date.today())
    path = layout.path_of(name, short_term=True)
    return entry_parser.parse(path, text.encode(errors="replace")), text


def _as_entry(draft: Draft, tags: Sequence[str] = ()) -> write.NewEntry:
    # A marker's or a model's score is a constant, and says nothing of its worth.
    score = "" if draft.signal in ("marker", "model") else f"{draft.score:.2f}"
    extra = {
        "updated": str(date.today()),
        "commit": draft.commit[:12],
        layout.SCORE: score,
        "merge-into": draft.merge_into,
    }
    return write.NewEntry(
        draft.type,
        inert(draft.title),
        _body(draft),
        tags=[layout.CAPTURED, draft.signal, *tags],
        sources=draft.sources,
        links=draft.links,
        extra={key: value for key, value in extra.items() if value},
    )


def _body(draft: Draft) -> str:
    lead, context = _HEADINGS[draft.type]
    gist = draft.gist or draft.quotes[0].text
    others = [quote for quote in draft.quotes if unwrap(quote.text) != unwrap(gist)]
    places = dict.fromkeys(quote.comment.path for quote in draft.quotes if quote.comment)
    origins = [*draft.origin.split("\n"), *(f"A comment in `{path}`" for path in places)]
    rejected = [_quoted(quote.text) for quote in others if quote.role == "rejected"]
    sections = {
        lead: _quoted(unwrap(gist)),
        context: "\n\n".join(_quoted(q.text) for q in others if q.role != "rejected"),
        "Alternatives Considered": "\n\n".join(rejected),
        "Check": draft.check,
        "Source": "\n".join(f"- {inert(unwrap(origin))}" for origin in origins if origin),
    }
    names = _CHINESE if any(map(is_wide, draft.title)) else {}
    parts = (f"## {names.get(name, name)}\n{text}" for name, text in sections.items() if text)
    return "\n\n".join(parts)


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in inert(text).split("\n"))
