"""The pages of the site: each one's file, what it shows, and its topic on the map."""

import cmath
import math
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote

from gitmem.code import Verdict
from gitmem.git.commits import Commit
from gitmem.markdown import sections
from gitmem.markdown.document import Document, parse
from gitmem.store import items, layout, packs
from gitmem.store.entry import INSTRUCTIONS, LIVE, PROPOSED, RECORD, RETIRED, STORE, Entry
from gitmem.store.store import Store
from gitmem.text.keys import digest, fold
from gitmem.text.redact import redact

STALE, DUE, BROKEN = "stale", "due", "broken"
_MAX_PART = 60
_MAX_TOPICS, _MIN_TOPIC_SIZE = 24, 3
_GENERIC_TAGS = {*layout.FOLDERS, layout.CAPTURED, layout.BY_HOOK, "pensieve"}
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


class Kind(NamedTuple):
    name: str
    plural: str
    purpose: str


KINDS = {
    "maxim": Kind("Maxim", "Maxims", "What must always hold"),
    "decision": Kind("Decision", "Decisions", "What was chosen, and why"),
    RECORD: Kind("Record", "Records", "Adopted decision records"),
    "knowledge": Kind("Knowledge", "Knowledge", "How things really are"),
    "pipeline": Kind("Pipeline", "Pipelines", "How recurring work is done"),
    INSTRUCTIONS: Kind("Instructions", "Instructions", "What coding agents are told"),
}
# The lists of pages: one for each kind of live entry, one for proposed and one for retired entries.
SHELVES = KINDS | {
    PROPOSED: Kind("Proposed", "Proposed", "Not adopted yet"),
    RETIRED: Kind("Retired", "Retired", "What no longer holds"),
}


class Excerpt(NamedTuple):
    """A symbol's start, from `line`, with `more` lines left out, and the commits behind it."""

    text: str
    line: int
    more: int
    commits: Sequence[Commit]


@dataclass(eq=False)
class Page:
    """An entry's page. `links` and `backlinks` map other pages to a relation, which may be "".

    `replaces` and `replaced_by` map a page to whether only a part was replaced. `concerns` maps
    each reason why it needs attention to its kind: STALE, DUE or BROKEN.
    """

    entry: Entry
    file: str
    standing: str
    document: Document
    summary: str
    pack_origin: str = ""
    concerns: dict[str, str] = field(default_factory=dict)
    cited: list[tuple[Verdict, Excerpt | None]] = field(default_factory=list)
    history: list[Commit] = field(default_factory=list)
    trend: list[tuple[int, int]] = field(default_factory=list)
    successors: list["Page"] = field(default_factory=list)
    replaces: dict["Page", bool] = field(default_factory=dict)
    replaced_by: dict["Page", bool] = field(default_factory=dict)
    links: dict["Page", str] = field(default_factory=dict)
    backlinks: dict["Page", str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.url = quote(self.file)
        self.kind = self.entry.kind
        self.number = redact(self.entry.field("number")) if self.kind == RECORD else ""
        self.date_label = redact(self.entry.field("date_label")) if self.entry.created else "added"
        self.title = ": ".join(filter(None, (self.number, redact(self.entry.title))))
        self.tags = [tag for tag in dict.fromkeys(map(redact, self.entry.tags)) if tag != self.kind]

    @property
    def retired(self) -> bool:
        return self.standing == RETIRED

    @property
    def shelf(self) -> str:
        return self.kind if self.standing == LIVE else self.standing

    @property
    def badges(self) -> list[str]:
        standing = "partly replaced" if self.replaced_by and not self.retired else self.standing
        states = [standing, *self.concerns.values()]
        pack = [redact(f"pack: {self.entry.pack}")] if self.entry.pack else []
        return [state for state in dict.fromkeys(states) if state != LIVE] + pack

    @property
    def neighbours(self) -> tuple[dict["Page", str], dict["Page", str]]:
        """Backlinks and links, with a page that is both on the side that names a relation."""
        before = {p: how for p, how in self.backlinks.items() if how or p not in self.links}
        return before, {p: how for p, how in self.links.items() if how or p not in before}

    @property
    def date(self) -> str:
        return str(self.entry.created or (self.history[-1].day if self.history else ""))

    def link_to(self, other: "Page", relation: str = "") -> None:
        if other is not self:
            self.links[other] = other.backlinks[self] = self.links.get(other) or relation


def catalogue(store: Store, entries: Sequence[Entry]) -> dict[str, Page]:
    """A page for each entry, by its path, in order of kind. Links to any others lead nowhere."""
    order = list(KINDS)
    names = FileNames()
    pages: dict[str, Page] = {}
    for entry in sorted(entries, key=lambda e: (order.index(e.kind), e.short_term, e.path)):
        name = entry.name.removesuffix("/content")
        file = names.take(name if entry.origin == STORE else f"records/{entry.name}", ".html")
        # Redacted before rendering, which splits a secret with tags and entities.
        text = redact(store.text(entry))
        page = Page(entry, file, store.standing(entry), parse(text), sections.summary(text))
        page.pack_origin = packs.origin(store, entry.pack) if entry.pack else ""
        pages[entry.path] = page

    def shown(entries: Iterable[Entry | None]) -> list[Page]:
        return [pages[entry.path] for entry in entries if entry and entry.path in pages]

    for page in pages.values():
        if page.retired:
            page.successors = shown(store.successors(page.entry))
        for is_partly, find in (True, store.partly_replaced_by), (False, store.superseded_by):
            for newer in shown(find(page.entry)):
                newer.replaces[page] = page.replaced_by[newer] = is_partly
                newer.link_to(page, "partly supersedes" if is_partly else "supersedes")
    for page in pages.values():
        for link in page.entry.links:
            for target in shown([store.target(page.entry, link)]):
                page.link_to(target, link.relation)
    return pages


class Topic(NamedTuple):
    """A group of pages on the map. The most linked come first."""

    name: str
    pages: list[Page]

    @property
    def radius(self) -> float:
        return round(math.sqrt(len(self.pages)) + 0.7, 2)

    @property
    def places(self) -> dict[Page, tuple[float, float]]:
        """Each page's x and y, spread evenly on a spiral from the middle outwards."""
        places = {}
        for index, page in enumerate(self.pages):
            point = cmath.rect(math.sqrt(index + 0.5) if index else 0, index * _GOLDEN_ANGLE)
            places[page] = round(point.real, 2), round(point.imag, 2)
        return places


def topics(pages: Sequence[Page]) -> list[Topic]:
    """Group pages by their most common tag or folder, and the rest by their kind."""
    labels = {page: _labels(page) for page in pages}
    counts = Counter(label for page in pages for label in labels[page])
    # A label that most pages have does not tell them apart.
    max_size = max(len(pages) // 2, 2 * _MIN_TOPIC_SIZE)
    groups: dict[str, list[Page]] = {}
    for page in pages:
        if usable := [name for name in labels[page] if _MIN_TOPIC_SIZE <= counts[name] <= max_size]:
            best = max(usable, key=lambda label: (label.startswith("#"), counts[label]))
            groups.setdefault(best, []).append(page)
    largest = sorted(groups.items(), key=lambda group: -len(group[1]))[:_MAX_TOPICS]
    named = [(label, group) for label, group in largest if len(group) >= _MIN_TOPIC_SIZE]
    placed = {page for _, group in named for page in group}
    for kind, words in KINDS.items():
        if rest := [page for page in pages if page.kind == kind and page not in placed]:
            named.append((f"Other {words.plural.lower()}" if placed else words.plural, rest))
    return [
        Topic(name, sorted(group, key=lambda p: (p.retired, -len({*p.links, *p.backlinks}))))
        for name, group in named
    ]


def _labels(page: Page) -> list[str]:
    """Return a page's tags, and the folder of a record or those of the code that it cites."""
    paths = [items.parse(source).path for source in page.entry.sources]
    paths += [page.entry.path] if page.entry.origin != STORE else []
    folders = dict.fromkeys(filter(None, map(posixpath.dirname, paths)))
    tags = [f"#{tag}" for tag in page.tags if tag not in _GENERIC_TAGS]
    return tags + [f"{folder}/" for folder in folders]


class FileNames:
    """Hands out unique file names that work on every file system and host, all in lower case."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def take(self, name: str, suffix: str) -> str:
        file = "/".join(map(_portable, fold(redact(name)).split("/")))
        while file + suffix in self._taken:
            file += "-" + digest(name, 6)
        self._taken.add(file + suffix)
        return file + suffix


def _portable(part: str) -> str:
    # Jekyll, which GitHub Pages may run, hides what starts with a dot or an underscore.
    # With no dots at all, no folder can have the name of a page.
    plain = re.sub(r"[^\w-]+", "-", part).strip("-_")
    if plain and len(plain.encode()) <= 3 * _MAX_PART and layout.is_portable(plain):
        return plain
    return f"{plain[: _MAX_PART // 2]}-{digest(part, 6)}".lstrip("-")
