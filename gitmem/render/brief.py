"""A change's brief: the rules and entries that concern it, as Markdown for a pull request."""

import re
from collections.abc import Iterator, Sequence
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
MAX_ROWS = 12
MAX_NODES = 8
_MAX_TITLE, _MAX_SENTENCE = 100, 160
_MAX_REASONS, _MAX_REASON = 5, 400


class EntryChange(NamedTuple):
    """What a change did to an entry. `how` refines `kind`, as in "deleted" or "promoted"."""

    entry: Entry
    kind: str
    how: str = ""


class Applying(NamedTuple):
    """An entry that applies to these changed files. It is `checked` if its checks cover them."""

    entry: Entry
    paths: Sequence[str]
    checked: bool = False


class Behind(NamedTuple):
    """The entry or commit that explains lines removed from `file`. A commit has no `path`."""

    file: str
    ref: str
    title: str
    text: str
    path: str


class Brief(NamedTuple):
    """What to report about a change. `faults` are invalid checks and unchecked files."""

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
    """Render a brief, or return "" if it is empty. With `files_url`, titles and paths are links."""
    rows = _Rows(brief, files_url)
    unchecked = (fault for fault in brief.faults if fault.rule == UNCHECKED)
    sections = {
        "Breaks a rule": list(rows.violations()),
        "Was not checked": [f"- {_code(f.path)}: {_plain(f.message)}" for f in unchecked],
        "Weakens a check": list(rows.weakened()),
        "Waives a check": list(rows.waived()),
        "May no longer be true": list(rows.stale()),
        "Applies here": list(rows.applies()),
        "Changes to the memory": list(rows.changed()),
    }
    sections = {heading: listed for heading, listed in sections.items() if listed}
    parts, spare_rows = [], max_rows - len(sections)
    for heading, listed in sections.items():
        # Each section gets one row, and the rest go to the most important.
        extra = min(len(listed) - 1, spare_rows)
        spare_rows -= extra
        parts += [f"**{heading}**", _list(listed, 1 + extra)]
    folded = {
        "Why the lines that this branch rewrites were there": _list([*rows.behind()], _MAX_REASONS),
        "Graph": _graph(brief),
    }
    for heading, text in folded.items():
        if text:
            parts += [f"<details><summary>{heading}</summary>", text, "</details>"]
    return "\n\n".join(["## Project memory", *parts]) if parts else ""


class _Rows:
    """The rows of each section. Entries named in one are left out of `applies` and `behind`."""

    def __init__(self, brief: Brief, files_url: str) -> None:
        self._brief, self._url = brief, files_url
        self._listed = {change.entry.name for change in brief.changed if change.kind != EDITED}

    def violations(self) -> Iterator[str]:
        ordered = sorted(self._brief.violations, key=lambda violation: violation.severity != ERROR)
        for first, *others in grouped(((v.entry, v.message), v) for v in ordered).values():
            self._listed.add(first.entry)
            title = self._link(_plain(first.check.title, _MAX_TITLE), first.check.path)
            message = "" if first.message == first.check.title else first.message
            places = self._places([violation.place for violation in (first, *others)])
            level = "" if first.severity == ERROR else " (a warning)"
            yield f"- {title}{level}: {places}. {_sentences(message, first.reason)}".rstrip()
        for broken in (fault for fault in self._brief.faults if fault.rule == INVALID):
            self._listed.add(broken.entry)
            place = self._places([(broken.path, broken.line)])
            yield f"- The check at {place} does not work: {_sentences(broken.message)}"

    def weakened(self) -> Iterator[str]:
        for change in self._brief.weakened:
            self._listed.add(change.check.entry)
            places = self._places([hidden.place for hidden in change.hidden])
            hides = f", which hides {places}" if places else ""
            title = _plain(change.check.title, _MAX_TITLE)
            yield f"- {title}: its check {_plain(change.how, _MAX_SENTENCE)}{hides}."

    def waived(self) -> Iterator[str]:
        groups = grouped(((w.entry, w.reason), (w.path, w.line)) for w in self._brief.waived)
        by_name = {entry.name: entry for entry in self._brief.store.everything()} if groups else {}
        for (name, reason), places in groups.items():
            self._listed.add(name)
            title = self._title(by_name[name]) if name in by_name else _code(name)
            yield f"- {title}: {self._places(places)}. Reason: {_sentences(reason)}"

    def stale(self) -> Iterator[str]:
        for entry, verdicts in groupby(self._brief.stale, lambda verdict: verdict.entry):
            self._listed.add(entry.name)
            sources = []
            for verdict in verdicts:
                state = "is missing" if verdict.state == MISSING else verdict.state
                sources.append(f"{_code(verdict.source.label or verdict.item)} {state}")
            yield f"- {self._title(entry)}: {first_few(sources)}."

    def applies(self) -> Iterator[str]:
        for entry, paths, checked in self._brief.applies:
            if not checked and entry.name not in self._listed:
                self._listed.add(entry.name)
                gist = summary(self._brief.store.text(entry))
                why = _sentences(gist) if gist.rstrip(".") != entry.title else ""
                yield f"- {self._title(entry)} ({first_few(map(_code, paths), 1)}). {why}".rstrip()

    def behind(self) -> Iterator[str]:
        """Yield why the removed lines were there. A text too long to give whole is only named."""
        for file, ref, title, text, path in self._brief.behind:
            if ref not in self._listed:
                title = _plain(title, _MAX_TITLE)
                # GitHub links a commit's id.
                name = self._link(title, path) if path else f"{ref[:10]} {title}"
                why = _plain(text) if len(text) <= _MAX_REASON else ""
                yield f"- {name} ({_code(file)}). {why}".rstrip()

    def changed(self) -> Iterator[str]:
        """Yield a row for each changed entry. Drafts come last, so they are left out first."""
        by_kind = sorted(self._brief.changed, key=lambda change: _KINDS.index(change.kind))
        for entry, kind, how in sorted(by_kind, key=lambda change: not change.entry.reviewed):
            title = _plain(entry.title, _MAX_TITLE) if how == "deleted" else self._title(entry)
            what = entry.layer if entry.reviewed else "unreviewed draft"
            more = f" ({_plain(how, _MAX_SENTENCE)})" if how not in ("", kind) else ""
            yield f"- {kind.capitalize()} the {what} {title}{more}."

    def _title(self, entry: Entry) -> str:
        return self._link(_plain(entry.title, _MAX_TITLE), entry.path)

    def _places(self, places: Sequence[tuple[str, int]]) -> str:
        return first_few([self._link(_code(where(*place)), *place) for place in places])

    def _link(self, text: str, path: str, line: int | None = None) -> str:
        """Link to a line, or to the file if `line` is 0. Without `line`, `text` is a title."""
        if not self._url:
            return f"*{text}*" if line is None else text
        fragment = f"#L{line}" if line else ""
        return f"[{text}]({self._url}/{quote(path, errors='replace')}{fragment})"


def _graph(brief: Brief) -> str:
    """Draw the entries that were added or retired, and then their neighbours."""
    store = brief.store
    entries = [c.entry for c in brief.changed if c.kind != EDITED and c.entry.reviewed]
    centres = [entry for entry in entries if entry.path in store.by_path][:MAX_NODES]
    shown = {entry.name: entry for entry in centres}
    for centre in centres:
        shown |= graph.neighbourhood(store, centre, 1)
    if not (nodes := dict(list(shown.items())[:MAX_NODES])):
        return ""
    drawn = graph.draw(store, nodes).strip()
    # The legend would explain marks that no box has.
    return drawn[drawn.index("```") :] if all(map(store.is_live, nodes.values())) else drawn


def _list(rows: Sequence[str], limit: int) -> str:
    more = [f"- and {len(rows) - limit} more"] if len(rows) > limit else []
    return "\n".join([*rows[:limit], *more])


def _sentences(*texts: str) -> str:
    escaped = [_plain(text, _MAX_SENTENCE) for text in texts if text.strip()]
    return " ".join(text if text[-1:] in ".!?…。" else f"{text}." for text in escaped)


def _code(text: str) -> str:
    return f"`{excerpt(text.replace('`', ' '), _MAX_SENTENCE)}`"


def _plain(text: str, limit: int = 1000) -> str:
    """Escape text so that it cannot become markup, a link, or a mention that notifies someone."""
    text = excerpt(text, limit)
    text = re.sub(r"[\\`*\[\]<>&|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+-]", r"\\\g<0>", text)
    # GitHub finds these after it has read the escapes, so only a zero-width space stops it.
    return re.sub(r"(?i)@|#(?=\d)|\bGH-(?=\d)|:(?=//)|\bwww(?=\.)", "\\g<0>\u200b", text)
