"""What the memory says about a change, as Markdown for a pull request or a job's summary."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple
from urllib.parse import quote

from gitmem.checks import INVALID, UNCHECKED, Fault, Violation, Waived, where
from gitmem.checks.weakening import Weakened
from gitmem.code import MISSING, Verdict
from gitmem.markdown.sections import summary
from gitmem.render import graph
from gitmem.store.entry import Entry
from gitmem.store.findings import ERROR
from gitmem.store.store import Store
from gitmem.text.keys import grouped
from gitmem.text.wording import excerpt, first_few

RETIRED, ADDED, EDITED = _KINDS = "retired", "added", "edited"
_STATES = {MISSING: "is missing"}
MAX_ROWS = 12
MAX_NODES = 8
_MAX_TITLE, _MAX_SENTENCE = 100, 160
_MAX_REASONS, _MAX_REASON = 5, 400


class EntryChange(NamedTuple):
    """`how` says more than `kind`, as in "deleted" or "promoted"."""

    entry: Entry
    kind: str
    how: str = ""


class Applying(NamedTuple):
    """An entry that bears on these changed files. `checked` says that its checks look at them."""

    entry: Entry
    paths: Sequence[str]
    checked: bool = False


class Behind(NamedTuple):
    """A reason for lines that `file` loses. `path` is an entry's, and empty for a commit."""

    file: str
    ref: str
    title: str
    text: str
    path: str


class Brief(NamedTuple):
    """`faults` are the checks that do not work, and the files that were not checked."""

    store: Store
    stale: Sequence[Verdict]
    applies: Sequence[Applying]
    changed: Sequence[EntryChange]
    violations: Sequence[Violation] = ()
    faults: Sequence[Fault] = ()
    weakened: Sequence[Weakened] = ()
    waived: Sequence[Waived] = ()
    behind: Sequence[Behind] = ()


def markdown(brief: Brief, files_url: str = "", max_rows: int = MAX_ROWS) -> str:
    """Return "" if there is nothing to say. With `files_url`, titles and places are links."""
    rows = _Rows(brief, files_url)
    unchecked = (each for each in brief.faults if each.rule == UNCHECKED)
    sections = {
        "Breaks a rule": list(rows.violations()),
        "Was not checked": [f"- {_code(each.path)}: {_plain(each.message)}" for each in unchecked],
        "Weakens a check": list(rows.weakened()),
        "Waives a check": list(rows.waived()),
        "May no longer be true": list(rows.stale()),
        "Applies here": list(rows.applies()),
        "Changes to the memory": list(rows.changed()),
    }
    sections = {heading: listed for heading, listed in sections.items() if listed}
    parts, room = [], max_rows - len(sections)
    for heading, listed in sections.items():
        # Each section gets one row, and the rest go to the most important.
        most = min(len(listed), 1 + room)
        room -= most - 1
        parts += [f"**{heading}**", _list(listed, most)]
    folded = {
        "Why the lines that this branch rewrites were there": _list([*rows.behind()], _MAX_REASONS),
        "Graph": _graph(brief),
    }
    for heading, text in folded.items():
        if text:
            parts += [f"<details><summary>{heading}</summary>", text, "</details>"]
    return "\n\n".join(["## Project memory", *parts]) if parts else ""


class _Rows:
    """One row for each entry and section. An entry that a section has named is not listed again."""

    def __init__(self, brief: Brief, files_url: str) -> None:
        self._brief, self._url = brief, files_url
        self._listed = {each.entry.name for each in brief.changed if each.kind != EDITED}

    def violations(self) -> Iterator[str]:
        ordered = sorted(self._brief.violations, key=lambda each: each.severity != ERROR)
        for first, *others in grouped(((v.entry, v.message), v) for v in ordered).values():
            self._listed.add(first.entry)
            title = self._link(_plain(first.check.title, _MAX_TITLE), first.check.path)
            said = [first.message if first.message != first.check.title else "", first.reason]
            places = self._places([each.place for each in (first, *others)])
            level = "" if first.severity == ERROR else " (a warning)"
            yield f"- {title}{level}: {places}. {_sentences(said)}".rstrip()
        for broken in (each for each in self._brief.faults if each.rule == INVALID):
            self._listed.add(broken.entry)
            place = self._places([(broken.path, broken.line)])
            yield f"- The check at {place} does not work: {_sentences([broken.message])}"

    def weakened(self) -> Iterator[str]:
        for each in self._brief.weakened:
            self._listed.add(each.entry)
            places = self._places([hidden.place for hidden in each.hidden])
            hides = f", which hides {places}" if places else ""
            title = _plain(each.check.title, _MAX_TITLE)
            yield f"- {title}: its check {_plain(each.how, _MAX_SENTENCE)}{hides}."

    def waived(self) -> Iterator[str]:
        groups = grouped(((w.entry, w.reason), (w.path, w.line)) for w in self._brief.waived)
        known = {entry.name: entry for entry in self._brief.store.everything()} if groups else {}
        for (name, reason), places in groups.items():
            self._listed.add(name)
            title = self._title(known[name]) if name in known else _code(name)
            yield f"- {title}: {self._places(places)}. Reason: {_sentences([reason])}"

    def stale(self) -> Iterator[str]:
        for entry, own in groupby(self._brief.stale, lambda each: each.entry):
            self._listed.add(entry.name)
            what = first_few(
                f"{_code(each.source.label or each.item)} {_STATES.get(each.state, each.state)}"
                for each in own
            )
            yield f"- {self._title(entry)}: {what}."

    def applies(self) -> Iterator[str]:
        for entry, paths, checked in self._brief.applies:
            if not checked and entry.name not in self._listed:
                self._listed.add(entry.name)
                gist = summary(self._brief.store.text(entry))
                said = _sentences([gist]) if gist.rstrip(".") != entry.title else ""
                yield f"- {self._title(entry)} ({first_few(map(_code, paths), 1)}). {said}".rstrip()

    def behind(self) -> Iterator[str]:
        """A message that is too long to give whole is only named."""
        for file, ref, title, text, path in self._brief.behind:
            if ref not in self._listed:
                title = _plain(title, _MAX_TITLE)
                # GitHub links a commit's id.
                name = self._link(title, path) if path else f"{ref[:10]} {title}"
                said = _plain(text) if len(text) <= _MAX_REASON else ""
                yield f"- {name} ({_code(file)}). {said}".rstrip()

    def changed(self) -> Iterator[str]:
        """Drafts come last, so they are the first to be left out."""
        by_kind = sorted(self._brief.changed, key=lambda each: _KINDS.index(each.kind))
        for entry, kind, how in sorted(by_kind, key=lambda each: not each.entry.reviewed):
            title = _plain(entry.title, _MAX_TITLE) if how == "deleted" else self._title(entry)
            what = entry.layer if entry.reviewed else "unreviewed draft"
            more = f" ({_plain(how, _MAX_SENTENCE)})" if how not in ("", kind) else ""
            yield f"- {kind.capitalize()} the {what} {title}{more}."

    def _title(self, entry: Entry) -> str:
        return self._link(_plain(entry.title, _MAX_TITLE), entry.path)

    def _places(self, places: Sequence[tuple[str, int]]) -> str:
        return first_few([self._link(_code(where(*place)), *place) for place in places])

    def _link(self, text: str, path: str, line: int | None = None) -> str:
        """With no `line` it is a title, and with 0 a whole file."""
        if not self._url:
            return f"*{text}*" if line is None else text
        fragment = f"#L{line}" if line else ""
        return f"[{text}]({self._url}/{quote(path, errors='replace')}{fragment})"


def _graph(brief: Brief) -> str:
    """Draw the entries that came and went, and then their neighbours."""
    store = brief.store
    moved = [each.entry for each in brief.changed if each.kind != EDITED and each.entry.reviewed]
    centres = [entry for entry in moved if entry.path in store.by_path][:MAX_NODES]
    shown = {entry.name: entry for entry in centres}
    for centre in centres:
        shown |= graph.neighbourhood(store, centre, 1)
    if not (nodes := dict(list(shown.items())[:MAX_NODES])):
        return ""
    drawn = graph.draw(store, nodes).strip()
    # The legend would explain marks that no box has.
    return drawn[drawn.index("```") :] if all(map(store.is_live, nodes.values())) else drawn


def _list(rows: Sequence[str], most: int) -> str:
    more = [f"- and {len(rows) - most} more"] if len(rows) > most else []
    return "\n".join([*rows[:most], *more])


def _sentences(texts: Iterable[str]) -> str:
    said = [_plain(text, _MAX_SENTENCE) for text in texts if text.strip()]
    return " ".join(text if text[-1:] in ".!?…。" else f"{text}." for text in said)


def _code(text: str) -> str:
    return f"`{excerpt(text.replace('`', ' '), _MAX_SENTENCE)}`"


def _plain(text: str, most: int = 1000) -> str:
    """Other people's text must not become markup, a link, or a mention that notifies someone."""
    text = excerpt(text, most)
    text = re.sub(r"[\\`*\[\]<>&|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+-]", r"\\\g<0>", text)
    # GitHub finds these after it has read the escapes, so only a zero-width space stops it.
    return re.sub(r"(?i)@|#(?=\d)|\bGH-(?=\d)|:(?=//)|\bwww(?=\.)", "\\g<0>\u200b", text)
