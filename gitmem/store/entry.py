"""An entry, and the one parser that makes it from a file."""

import re
from datetime import date
from itertools import chain
from typing import Any, NamedTuple

from gitmem.errors import GitmemError
from gitmem.markdown import frontmatter, links
from gitmem.markdown.document import Document
from gitmem.markdown.frontmatter import Value
from gitmem.markdown.links import Link
from gitmem.store import layout
from gitmem.system import files
from gitmem.text import dates, globs
from gitmem.text.languages import GRAMMARS, WITH_IMPORTS

MAX_ENTRY_BYTES = 1 << 20
MAX_CHECK_CHARACTERS = 20_000
# Origins: an entry of the store, a decision record, or an agent's instruction file.
STORE, RECORD, INSTRUCTIONS = "store", "record", "instructions"
LIVE, PROPOSED, RETIRED = "live", "proposed", "retired"
_ADOPTED = (
    "accepted approved adopted agreed decided active implemented implementable final amended"
    " living stable done completed ratified enacted"
)
_UNDECIDED = (
    "proposed proposal draft pending review consideration discussion wip awaiting undecided"
    " deferred postponed tbd"
)
_OBSOLETE = (
    "superseded superceded superseeded replaced deprecated obsolete obsoleted outdated retired"
    " archived"
)
_REJECTED = "rejected declined withdrawn abandoned reverted cancelled canceled"
TURNED_DOWN = _REJECTED.split()
# Any other status of a decision record counts as live.
RECORD_STATUSES = {
    **dict.fromkeys(_ADOPTED.split(), LIVE),
    **dict.fromkeys(_UNDECIDED.split(), PROPOSED),
    **dict.fromkeys([*_OBSOLETE.split(), *TURNED_DOWN], RETIRED),
}
UNREADABLE, FRONT_MATTER, CONFLICT = "unreadable-entry", "front-matter", "conflict-marker"
CHECK_INFO = "gitmem-check"
MISPLACED = "front matter does not start on line 1, so other tools miss it; move it up"

_IN_CONFLICT = "a merge left a conflict marker; choose the text to keep and remove the markers"
# Pensieve's starter entries. The tag `pensieve` is not enough: its templates add that too.
_PENSIEVE_SEEDS = (
    "eliminate-special-cases-by-redesigning-data-flow",
    "prefer-pragmatic-solutions-over-theoretical-completeness",
    "preserve-user-visible-behavior-as-a-hard-rule",
    "reduce-complexity-before-adding-branches",
    "run-when-committing",
    "run-when-refactoring",
    "run-when-reviewing-code",
    "run-when-syncing-to-main",
    "taste-review",
)
_SHORT_TERM = f"{layout.STORE}/{layout.SHORT_TERM}"
_PATH_LIKE = r"(?=[^/.]*+[/.])[\w./@+-]{3,200}+(?:(?:::|[:#])[\w.:,()-]{1,200})?"
_CHECK_LETTERS = "(?:yaml)?(?:yml)?gitmemchecks?"
_MUTE = r"gitmem-disable-(next-)?line\b[: \t]*((?:[A-Za-z]++(?:[-_][A-Za-z]++)*+[, \t]*+)*+)"


class Entry(NamedTuple):
    """A parsed entry, record or instruction file, without its text, which `Store.text` reads.

    `citations` are code spans that look like paths. A problem is a rule, a line and a message.
    `muted` pairs a line with a rule that is switched off there, or with "" for all rules.
    `other_title` is the line and the words of a `#` heading that may not repeat the `title` key.
    `check_blocks` are the line of the opening fence and the text of each `gitmem-check` block.
    `check_scopes` are the fields of a `ties.Scope` for each of those that is YAML.
    """

    path: str
    name: str
    title: str
    fields: dict[str, Value]
    links: list[Link]
    citations: list[str]
    problems: list[tuple[str, int, str]]
    muted: list[tuple[int, str]]
    other_title: tuple[int, str] | None = None
    check_blocks: tuple[tuple[int, str], ...] = ()
    check_scopes: tuple[tuple[tuple[str, ...], ...], ...] = ()
    origin: str = STORE

    @property
    def layer(self) -> str:
        """maxim, decision, knowledge or pipeline, by its folder. Only the store has layers."""
        inside = self.name.split("/", 2)[-1] if self.name.startswith(layout.PACKS) else self.name
        return layout.LAYERS.get(inside.partition("/")[0], "") if self.origin == STORE else ""

    @property
    def pack(self) -> str:
        """The name of the pack that it came with, or "" if the team wrote it."""
        return layout.pack_of(self.path)

    @property
    def is_starter(self) -> bool:
        """Whether gitmem's or Pensieve's `init` created it."""
        from_pensieve = "pensieve" in self.tags and layout.slug_of(self.name) in _PENSIEVE_SEEDS
        return from_pensieve or "seed" in self.tags

    @property
    def kind(self) -> str:
        """Its layer, or else `record` or `instructions`."""
        return self.layer or self.origin

    @property
    def short_term(self) -> bool:
        return self.path.startswith(_SHORT_TERM)

    @property
    def readable(self) -> bool:
        return not self.problems or self.problems[0][0] != UNREADABLE

    @property
    def read_error(self) -> str:
        """Why the file cannot be read, or "" if it can."""
        return "" if self.readable else self.problems[0][2]

    def require_readable(self) -> None:
        if not self.readable:
            raise GitmemError(f"{self.path}: {self.read_error}")

    @property
    def status(self) -> str:
        return self.field("status").lower() or ("draft" if self.short_term else "active")

    @property
    def reviewed(self) -> bool:
        """Whether the team adopted it, even if it was retired later."""
        if self.origin == RECORD:
            return self.own_standing != PROPOSED and self.status not in TURNED_DOWN
        return not self.short_term and self.status != "draft"

    @property
    def can_retire(self) -> bool:
        """Whether it retires what it supersedes. An unknown status may mean "not accepted"."""
        is_known = self.origin != RECORD or self.status in RECORD_STATUSES
        # The statuses "Partly superseded" and "Supersedes ADR-1" imply that it was accepted.
        return self.reviewed and bool(is_known or re.search("super[sc]ede|replace", self.status))

    @property
    def mined(self) -> bool:
        """Whether it is a draft that was captured automatically, not by `add` or a marker."""
        return not self.reviewed and layout.CAPTURED in self.tags and "marker" not in self.tags

    @property
    def own_standing(self) -> str:
        """LIVE, PROPOSED or RETIRED, by its status. `Store.standing` also considers successors."""
        if self.origin == RECORD:
            return RECORD_STATUSES.get(self.status, LIVE)
        if (status := self.status) == "archived":
            return RETIRED
        return PROPOSED if status == "draft" or self.short_term else LIVE

    @property
    def applies(self) -> list[str]:
        """Globs for `globs.matches`. With none, it is not tied to any part of the repository."""
        return globs.split(self.fields.get("applies", []))

    @property
    def scope(self) -> list[str]:
        """The globs where it applies: `applies` or its checks' `in`, less their common `except`."""
        ins = [within for within, _, _, _ in self.check_scopes]
        excepts = [excepted for _, _, excepted, _ in self.check_scopes]
        included = self.applies or (list(chain(*ins)) if all(ins) else [])
        exempt = [glob for glob in chain(*excepts) if all(glob in other for other in excepts)]
        return list(dict.fromkeys(included + [f"!{glob}" for glob in exempt]))

    @property
    def supersedes(self) -> list[str]:
        """The link targets in its `supersedes` key and in its links labelled "supersedes"."""
        labelled = [link.target for link in self.links if link.relation == links.SUPERSEDES]
        if "supersedes" not in self.fields and not labelled:
            return []
        keyed = self.listed("supersedes")
        if self.origin != STORE:
            return keyed
        return list(filter(None, dict.fromkeys([*map(target_of, keyed), *labelled])))

    @property
    def tags(self) -> list[str]:
        return split_tags(self.fields.get("tags", []))

    @property
    def sources(self) -> list[str]:
        """The items of `sources`, or none for a pack's entry, which cites another repository."""
        return [] if self.pack else self.listed("sources")

    @property
    def created(self) -> date | None:
        return self.day("created")

    def day(self, key: str) -> date | None:
        try:
            return dates.parse(self.field(key))
        except ValueError:
            return None

    def listed(self, key: str) -> list[str]:
        return frontmatter.as_list(self.fields.get(key, []))

    def field(self, key: str) -> str:
        value = self.fields.get(key, "")
        return value if isinstance(value, str) else ", ".join(value)

    def is_due(self, today: date, due_days: int) -> bool:
        """Whether a short-term entry needs review. With no readable date, it always does."""
        if not self.short_term or self.status == "archived":
            return False
        if "seed" in (tag.lower() for tag in self.tags):
            return False
        # A draft mined from the past has its commit's date, and was updated when it was mined.
        mined = self.day("updated") if layout.CAPTURED in self.tags else None
        days = filter(None, (self.created, self.day("reviewed"), mined))
        return all((today - day).days >= due_days for day in days)


def split_tags(value: Value) -> list[str]:
    """Split a value into tags, also a quoted list, `#a #b`, or one with Chinese punctuation."""
    if isinstance(value, str):
        value = frontmatter.as_list(re.sub(r"^\s*\[([^][]*)\]\s*$", r"\1", value))
    parts = (part.strip() for tag in value for part in re.split(r"[，、､；;]|\s(?=#\S)", tag))
    return [tag for part in parts if (tag := re.sub(r"""^#|^\[?["']#?|["']\]?$""", "", part))]


def target_of(text: str) -> str:
    """The target in the text of a link, with or without its brackets."""
    return links.split(text.strip().lstrip("[").rstrip("]"))[0]


def decode(path: str, data: bytes) -> files.Text:
    if len(data) > MAX_ENTRY_BYTES:
        cause = f"{path} is larger than the limit of {MAX_ENTRY_BYTES >> 20} MB"
        raise GitmemError(cause, "split it, or move the bulk to a source/ folder")
    return files.decode(data, path)


def parse(path: str, data: bytes) -> Entry:
    """Parse an entry's file. One that cannot be read gives an entry with a problem."""
    try:
        text = files.with_lf(decode(path, data).text)
    except GitmemError as error:
        return unreadable(path, error)
    return from_document(path, Document(text))


def from_document(path: str, document: Document) -> Entry:
    text, matter = document.text, document.matter
    problems = [(FRONT_MATTER, line + 1, message) for line, message in matter.problems]
    if matter.start:
        problems.append((FRONT_MATTER, matter.start + 1, MISPLACED))
    spans = () if layout.pack_of(path) else dict.fromkeys(document.spans)
    citations = [span for span in spans if re.fullmatch(_PATH_LIKE, span)]
    problems += [(CONFLICT, line, _IN_CONFLICT) for line in document.conflicts]
    name = layout.name_of(path)
    title, other_title = matter.fields.get("title"), None
    if not title or not isinstance(title, str):
        title = document.title or layout.slug_of(name)
    elif not document.opens_with(title) and document.headings:
        first = document.headings[0]
        other_title = (first.start + 1, first.title) if first.level == 1 else None
    muted = []
    for number, line in enumerate(text.split("\n"), 1):
        if "gitmem-disable" in line and (match := re.search(_MUTE, line)):
            rules = match[2].lower().replace("_", "-").replace(",", " ").split() or [""]
            muted += [(number + 1 if match[1] else number, rule) for rule in rules]
    checks = check_blocks(document)
    scopes = tuple(filter(None, (_check_scope(block) for _, block in checks)))
    entry = Entry(path, name, title, matter.fields, document.links, citations, problems, muted)
    return entry._replace(other_title=other_title, check_blocks=checks, check_scopes=scopes)


def check_blocks(document: Document) -> tuple[tuple[int, str], ...]:
    """The line and text of each check block. A misspelled fence counts, so that no rule is lost."""
    return tuple(
        (fence.line, fence.text)
        for fence in document.fences
        if CHECK_INFO in fence.info.split()
        or re.fullmatch(_CHECK_LETTERS, "".join(filter(str.isalpha, fence.info.lower())))
    )


def _check_scope(text: str) -> tuple[tuple[str, ...], ...]:
    """A check's `ties.Scope` fields, or () if it is invalid, which `checks/parser.py` reports."""
    # Slow to import, and few entries have a check.
    import yaml

    try:
        keys: Any = yaml.load(text, yaml.BaseLoader) if len(text) <= MAX_CHECK_CHARACTERS else None
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
        return ()

    def listed(key: str) -> tuple[str, ...]:
        values = keys[key] if isinstance(keys.get(key), list) else [keys.get(key)]
        return tuple(globs.split(",".join(value for value in values if isinstance(value, str))))

    if not isinstance(keys, dict):
        return ()
    languages = tuple(GRAMMARS.get(name.lower(), name) for name in listed("language"))
    languages = languages or (WITH_IMPORTS if "imports" in keys else ())
    return listed("in"), listed("changes") or listed("frozen"), listed("except"), languages


def unreadable(path: str, error: GitmemError) -> Entry:
    name = layout.name_of(path)
    problem = (UNREADABLE, 1, str(error).replace(path, "the file", 1))
    return Entry(path, name, layout.slug_of(name), {}, [], [], [problem], [])
