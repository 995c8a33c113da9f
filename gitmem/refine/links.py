"""Keeping links right as files move or go: wiki links, front matter keys and Markdown links."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote

from gitmem.lint.rules import missing_heading
from gitmem.markdown.document import parse
from gitmem.markdown.frontmatter import Value
from gitmem.markdown.links import BARE_PATH, DESTINATION, SUPERSEDES, Link, replace_links, scan
from gitmem.store import layout
from gitmem.store.entry import Entry, target_of
from gitmem.store.store import Store
from gitmem.system import files

# The key with which capture marks a draft as new evidence for an entry.
MERGE_INTO = "merge-into"

# Marks where a link was dropped, while columns shift. No entry contains a NUL.
_GAP = "\0"
_LABEL = (
    r"(?i)\b(?:based[ _-]on|leads[ _-]to|related|supersedes|see(?: also)?)\b|基于|导致|相关|取代"
)
_SEPARATOR = r"[ \t]*[,;，、；]?[ \t]*"
# An escape matches too, so that it is passed over.
_TOKEN = re.compile(
    r"\\."
    rf"|(?:!?\[(?P<words>(?:[^\[\]\\]|\\.){{0,500}}+))?{DESTINATION}"
    rf"|^ {{0,3}}\[[^\[\]\n]++\]: *(?P<defined>{BARE_PATH})"
    r"""|<(?:img|a)\s[^<>]{0,500}?\b(?:src|href)=["'](?P<attribute>[^"'#?]{1,1000}+)"""
)
_PATH_GROUPS = ("angled", "inline", "defined", "attribute")


class Moves(NamedTuple):
    """A change to the store. `leads_to` has each old path's new one, or "" if it is deleted."""

    before: Store
    after: Store
    leads_to: Mapping[str, str]

    def wiki_links(self, entry: Entry, origin: str) -> tuple[dict[Link, str], dict[Link, str]]:
        """The links to respell and to drop, for `rewrite`. `origin` is where the entry was."""
        respelled, dropped = {}, {}
        for link in entry.links:
            old = self.before.resolve(link.target, origin)
            if len(old) != 1:
                continue
            new = self.leads_to.get(old[0], old[0])
            if not new or (new == entry.path and old[0] != origin):
                gone = self.before.by_path.get(old[0])
                dropped[link] = gone.title if gone else old[0].rpartition("/")[2]
                continue
            text = f"[[{link.raw}]]"
            if self.after.resolve(link.target, entry.path) != (new,):
                text = self.after.resolve.respell(link, entry.path, new)
            if link.heading and (new != old[0] or layout.pack_of(new)):
                probe = entry._replace(links=[link._replace(target=layout.name_of(new))])
                if any(missing_heading(self.after, probe)):
                    text = re.sub(r"#.*?(?=\\?\||\]\]$)", "", text, count=1)
            if text != f"[[{link.raw}]]":
                respelled[link] = text
        return respelled, dropped

    def fields(self, entry: Entry, origin: str) -> dict[str, Value | None]:
        """New values for the front matter keys that name other entries. None removes a key."""
        before, after, leads_to = self
        fields: dict[str, Value | None] = {}
        name = entry.field(MERGE_INTO)
        if name and len(old := before.resolve(name)) == 1 and old[0] in leads_to:
            new = "" if leads_to[old[0]] == entry.path else layout.name_of(leads_to[old[0]])
            if new != name:
                fields[MERGE_INTO] = new or None
        written, names = entry.listed(SUPERSEDES), []
        for target in entry.supersedes:
            spelled = [item for item in written if target_of(item) == target]
            old = before.resolve(target, origin)
            now = list(self._in_place_of(old[0])) if len(old) == 1 else []
            resolved = list(after.resolve(target, entry.path))
            still_right = bool(now) and resolved == now and entry.path not in now
            # A labelled link is repaired as a link, unless its target was deleted.
            if len(old) != 1 or still_right or not (spelled or leads_to.get(old[0]) == ""):
                names += spelled
            else:
                others = (after.at(path) for path in now if path != entry.path)
                names += [after.name_for(other) for other in others if other]
        if names != written:
            fields[SUPERSEDES] = list(dict.fromkeys(names)) or None
        return fields

    def _in_place_of(self, path: str) -> Iterator[str]:
        """Yield an entry's new path or, if it is deleted, those of the entries it superseded."""
        if now := self.leads_to.get(path, path):
            yield now
        elif path in self.before.by_path:
            for old in self.before.replaces(self.before.by_path[path]):
                yield from self._in_place_of(old.path)


def rewrite(text: str, respelled: Mapping[Link, str], dropped: Mapping[Link, str]) -> str:
    """Respell some links and drop others, given the words that could replace each.

    In a sentence a dropped link becomes its alias, or those words. In a row of only links it
    is removed, as is a row that is left empty.
    """
    lines = files.split_lines(text)
    body_start = parse(files.with_lf(text)).matter.end
    replacements = dict(respelled)
    for link, words in dropped.items():
        if link.line > body_start and is_link_row(lines[link.line - 1]):
            replacements[link] = _GAP
        else:
            alias = link.raw.partition("|")[2].strip()
            words = words if link.line > body_start else link.target
            replacements[link] = alias or re.sub(r"[\[\]`|<]", "", words)
    return "".join(map(_without_gaps, files.split_lines(replace_links(text, replacements))))


def is_link_row(line: str) -> bool:
    """Whether a line says nothing but links and their label."""
    links = scan(line).links
    rest = replace_links(line, dict.fromkeys(links, ""))
    return bool(links) and not re.search(r"[^\W\d_]|\|", re.sub(_LABEL, "", rest))


def _without_gaps(line: str) -> str:
    """The line without its gaps and their separators, or nothing if no link is left."""
    if _GAP not in line:
        return line
    if "[[" not in line:
        return ""
    line = re.sub(f"(?<=\\]\\])(?:{_SEPARATOR}{_GAP})+", "", line)
    return re.sub(f"{_GAP}{_SEPARATOR}", "", line)


def linked_files(text: str, origin: str) -> set[str]:
    """The paths, from the repository's root, that the entry at `origin` links to."""
    return {link.target for link, _, _ in _file_links(text, origin)}


def with_files_moved(
    text: str, origin: str, home: str, leads_to: Callable[[str], str | None]
) -> tuple[str, list[Link]]:
    """The text of the entry at `origin` as it must read at `home`, and the links that changed.

    `leads_to` gives a target's new path, "" if it is deleted, or None to leave the link alone.
    """
    lines, changed = files.split_lines(text), []
    for link, match, group in reversed(list(_file_links(text, origin))):
        new, line = leads_to(link.target), lines[link.line - 1]
        if new and new != _resolved(link.raw, home):
            (start, end), replacement = match.span(group), _relative_url(link.raw, new, home)
        elif new == "" and match["words"] is not None:
            (start, end), replacement = match.span(), line[slice(*match.span("words"))]
        else:
            continue
        lines[link.line - 1] = line[:start] + replacement + line[end:]
        changed.append(link)
    return "".join(lines), changed[::-1]


def _file_links(text: str, origin: str) -> Iterator[tuple[Link, re.Match[str], str]]:
    """Each link outside code, with its match in its line and the group that has its path."""
    if not re.search(r"\][(:]|src=|href=", text):
        return
    document = parse(files.with_lf(text))
    lines, body_start = document.visible.split("\n"), document.matter.end
    for number, line in enumerate(lines[body_start:], body_start + 1):
        for match in _TOKEN.finditer(line):
            group = next((name for name in _PATH_GROUPS if match[name]), None)
            if group and not re.match(r"[A-Za-z][\w+.-]*:|//", match[group]):
                target = _resolved(match[group], origin)
                yield Link(target, "", "", number, match.start() + 1, match[group]), match, group


def _resolved(written: str, origin: str) -> str:
    """Resolve a link's path. A leading slash means the repository's root, as on GitHub."""
    path = posixpath.join(posixpath.dirname(origin), unquote(written))
    return posixpath.normpath(path.lstrip("/"))


def _relative_url(old: str, target: str, home: str) -> str:
    """Write the path from `home` to `target` in the style of the `old` link."""
    new = posixpath.relpath(f"/{target}", posixpath.dirname(f"/{home}"))
    if old.startswith("/"):
        new = f"/{target}"
    elif old.startswith("./") and not new.startswith("."):
        new = f"./{new}"
    if old.endswith("/"):
        new += "/"
    return re.sub(r"""[\s()<>#?%"']""", lambda match: quote(match[0]), new)
