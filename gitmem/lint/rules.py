"""The lint rules, each a function in the table `RULES`. Their names are public."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from gitmem.checks import INVALID, Check, load
from gitmem.errors import GitmemError, NewerFormat
from gitmem.markdown import sections
from gitmem.markdown.document import parse
from gitmem.markdown.frontmatter import Value
from gitmem.markdown.links import SUPERSEDES, Link
from gitmem.markdown.sections import plain
from gitmem.store import layout, packs
from gitmem.store.entry import CONFLICT, FRONT_MATTER, MISPLACED, UNREADABLE, Entry
from gitmem.store.findings import ERROR, WARNING
from gitmem.store.layout import STORE
from gitmem.store.store import Store
from gitmem.text import dates, globs
from gitmem.text.keys import letters
from gitmem.text.redact import MASK, redact
from gitmem.text.wording import nearest, one_of

BROKEN_LINK = "broken-link"
UNKNOWN_PREDECESSOR = "unknown-predecessor"
EDITED_PACK = "edited-pack"
REQUIRED = ("id", "type", "title", "status", "created", "updated", "tags")
STATUSES = ("draft", "active", "archived")
# What Pensieve asks of a pipeline: each usual heading, and a pattern for those that people give it.
PIPELINE_SECTIONS = {
    "Signal Rules": "signal|信号",
    "Task Blueprint": "task|step|任务|步骤",
    "Failure Fallback": "fallback|failure|失败|回退",
}
_DATES = ("created", "updated")
# Other keys are allowed, so only these are taken for mistakes. `source` often holds an address.
_MISSPELLINGS = {
    "applies": {"apply", "applies-to", "applies_to", "appliesto", "applyto"},
    "supersedes": {"supersede", "supercede", "supercedes", "superseeds", "replaces"},
}
_BACKWARDS = {"superseded_by", "superseded-by", "supersededby", "replaced_by", "replaced-by"}
# `ADR-7: `, `Decision: ` or `3. ` before a title.
_KINDS = "adr|maxim|decision|knowledge|pipeline|准则|决策|知识|流程"
_LABEL = rf"(?i)^(?:(?:{_KINDS})[ -]?\d* ?[:：]|[\d-]+[.:] )"


class Problem(NamedTuple):
    """A fault that a rule found, `at` a link, a front matter key or a line.

    `repair` is the certain replacement: the link's new text, or the key's new value. `parts` are
    the faults that one message lists, each of which can be old or new by itself.
    """

    at: Link | str | int
    message: str
    repair: Value | None = None
    parts: Sequence[str] = ()


RuleCheck = Callable[[Store, Entry], Iterator[Problem]]


class Rule(NamedTuple):
    """A lint rule. With `anywhere`, it also runs on notes that are not in a store.

    Rules that only advise on form do not run `at_commit`. A rule that `reads_text` scans the whole
    file, so a commit runs it only on the entries that it changes.
    """

    name: str
    severity: str
    summary: str
    check: RuleCheck
    anywhere: bool = False
    at_commit: bool = True
    reads_text: bool = False


RULES: list[Rule] = []


def _rule(name: str, level: str, summary: str, **flags: bool) -> Callable[[RuleCheck], RuleCheck]:
    def register(check: RuleCheck) -> RuleCheck:
        RULES.append(Rule(name, level, summary, check, **flags))
        return check

    return register


@_rule(BROKEN_LINK, ERROR, "A link leads nowhere", anywhere=True)
def broken_link(store: Store, entry: Entry) -> Iterator[Problem]:
    for link in entry.links:
        if not store.resolve(link.target, entry.path):
            yield Problem(link, f"[[{link.target}]] leads nowhere")


@_rule("ambiguous-link", ERROR, "A link could mean several files", anywhere=True)
def ambiguous_link(store: Store, entry: Entry) -> Iterator[Problem]:
    for link in entry.links:
        if len(paths := store.resolve(link.target, entry.path)) > 1:
            names = one_of(layout.name_of(path) for path in paths)
            yield Problem(link, f"[[{link.target}]] could mean {names}; write the full name")


@_rule("missing-heading", ERROR, "A link names a heading that its target lacks", anywhere=True)
def missing_heading(store: Store, entry: Entry) -> Iterator[Problem]:
    for link in entry.links:
        # `#^id` is Obsidian's mark for a paragraph.
        if not link.heading or "#^" in f"#{link.heading}":
            continue
        target = store.target(entry, link)
        if not target or not target.readable:
            continue
        if sections.find_anchor(store.anchors(target), link.heading) is None:
            known = {sections.anchor_key(title): title for title in store.anchors(target)}
            wanted = sections.last_part(link.heading)
            guess = nearest(sections.anchor_key(wanted), known)
            hint = f"; did you mean #{known[guess]}?" if guess else ""
            yield Problem(link, f"{target.name} has no heading #{wanted}{hint}")


@_rule("short-term-link", WARNING, "A link has short-term/ in it")
def short_term_link(store: Store, entry: Entry) -> Iterator[Problem]:
    for link in entry.links:
        if layout.SHORT_TERM in link.target.lower() and (target := store.target(entry, link)):
            spelled = re.sub(f"(?i){layout.SHORT_TERM}", "", link.target, count=1)
            if store.resolve(spelled, entry.path) != (target.path,):
                spelled = target.name
            message = f"promotion will outdate {layout.SHORT_TERM} here; write [[{spelled}]]"
            yield Problem(link, message, link.with_target(spelled))


@_rule("duplicate-entry", ERROR, "Two files have one name")
def duplicate_entry(store: Store, entry: Entry) -> Iterator[Problem]:
    first = store.by_name[entry.name]
    if first is not entry:
        yield Problem(1, f"{first.path} has the same name; merge the two, or rename one")
    elif len(paths := store.resolve(entry.name)) > 1 and paths[0] != entry.path:
        yield Problem(1, f"{paths[0]} has the same name but for case or Unicode form; rename one")


@_rule(
    "no-links", WARNING, "A long-term decision or pipeline has no link, and cites no code or commit"
)
def no_links(store: Store, entry: Entry) -> Iterator[Problem]:
    # A fresh draft has nothing to link to yet; review asks for its links.
    if entry.links or entry.supersedes or entry.short_term or not entry.readable:
        return
    # The code or the commit that it cites is what it is based on.
    if entry.sources or entry.field("commit"):
        return
    if entry.layer in ("decision", "pipeline") and entry.status != "archived":
        yield Problem(1, f"this {entry.layer} links to nothing; say what it is based on")


@_rule(UNKNOWN_PREDECESSOR, ERROR, "An entry supersedes something that is not one entry or record")
def unknown_predecessor(store: Store, entry: Entry) -> Iterator[Problem]:
    for target in entry.supersedes:
        paths = store.resolve(target, entry.path)
        at = _supersedes_at(entry, target)
        if len(paths) == 1:
            # A sparse checkout tracks entries that are not on disk.
            if store.at(paths[0]) or layout.is_entry(paths[0]):
                continue
            if any(record.path == paths[0] for record in store.skipped_records):
                continue
            fault = "is neither an entry nor a record; if it is one, add it to records.paths"
        elif at != SUPERSEDES:
            # The rules for links report it.
            continue
        elif paths:
            fault = f"could mean {one_of(map(layout.name_of, paths))}; write the full name"
        else:
            guess = store.nearest_name(target)
            fault = "does not exist; " + (f"did you mean {guess}?" if guess else "take it out")
        yield Problem(at, f"it supersedes {target}, which {fault}", parts=[target])


@_rule("succession-cycle", ERROR, "Entries supersede each other")
def succession_cycle(store: Store, entry: Entry) -> Iterator[Problem]:
    for old in store.claimed_by(entry):
        if cycle := store.succession.cycle(old, entry):
            names = " supersedes ".join(member.name for member in [entry, *cycle])
            targets = [t for t in entry.supersedes if store.resolve(t, entry.path) == (old.path,)]
            message = f"{names}; keep `supersedes` only on the newer entry"
            yield Problem(_supersedes_at(entry, targets[0]), message, parts=[old.name])


@_rule("invalid-glob", ERROR, "A glob in applies cannot be read")
def invalid_glob(store: Store, entry: Entry) -> Iterator[Problem]:
    for glob in entry.applies:
        if fault := globs.problem(glob):
            yield Problem("applies", f"{glob} {fault}; write it as in .gitignore, from the root")


def _supersedes_at(entry: Entry, target: str) -> Link | str:
    return next((link for link in entry.links if link.target == target), SUPERSEDES)


def _found_by_parser(entry: Entry, name: str) -> Iterator[Problem]:
    for found_by, line, message in entry.problems:
        if found_by == name and message != MISPLACED:
            yield Problem(line, message)


@_rule(FRONT_MATTER, ERROR, "Front matter is missing, incomplete or unreadable")
def front_matter(store: Store, entry: Entry) -> Iterator[Problem]:
    parsed = list(_found_by_parser(entry, FRONT_MATTER))
    yield from parsed
    if not entry.fields:
        if entry.readable and not parsed:
            yield Problem(1, "there is no front matter; `git mem migrate` adds it", parts=REQUIRED)
        return
    if missing := [key for key in REQUIRED if key not in entry.fields]:
        message = f"front matter lacks {', '.join(missing)}; `git mem migrate` fills that in"
        yield Problem(1, message, parts=missing)
    for key in REQUIRED:
        if key != "tags" and entry.fields.get(key) in ("", []) and not parsed:
            yield Problem(key, f"{key} is empty; give it a value")
    if entry.status not in STATUSES:
        yield Problem("status", f"status {entry.status} is unknown; use {one_of(STATUSES)}")


@_rule(
    "front-matter-style", WARNING, "Front matter is understood here, but Pensieve would reject it"
)
def front_matter_style(store: Store, entry: Entry) -> Iterator[Problem]:
    for _, line, message in entry.problems:
        if message == MISPLACED:
            yield Problem(line, message)
    if (id := entry.field("id")) and not re.fullmatch(layout.ID, id):
        yield Problem("id", f"id {id} should have only lower-case letters, digits and dashes")
    for key, allowed in (("type", (entry.layer,)), ("status", STATUSES)):
        value = entry.field(key)
        if value not in allowed and (usual := layout.layer_named(value)) in allowed:
            yield Problem(key, f"write {key} {value} as {usual}", usual)
    if isinstance(entry.fields.get("tags"), str) and (entry.tags or not entry.problems):
        yield Problem("tags", f"write tags as a list: [{', '.join(entry.tags)}]", entry.tags)


@_rule("misspelled-key", WARNING, "A key is nearly one of ours")
def misspelled_key(store: Store, entry: Entry) -> Iterator[Problem]:
    for meant in _MISSPELLINGS.keys() - entry.fields.keys():
        for key in entry.fields.keys() & _MISSPELLINGS[meant]:
            yield Problem(key, f"nothing reads the key {key}; did you mean {meant}?")
    for key in entry.fields.keys() & _BACKWARDS:
        if entry.fields[key] and not store.is_retired(entry):
            yield Problem(key, f"nothing reads the key {key}; give the newer entry `supersedes`")


@_rule("invalid-date", ERROR, "A date is impossible or ambiguous")
def invalid_date(store: Store, entry: Entry) -> Iterator[Problem]:
    for key in filter(entry.field, _DATES):
        try:
            dates.parse(entry.field(key))
        except ValueError as fault:
            yield Problem(key, f"{key} {entry.field(key)} {fault}; write it as YYYY-MM-DD")


@_rule("date-format", WARNING, "A date is not written YYYY-MM-DD")
def date_format(store: Store, entry: Entry) -> Iterator[Problem]:
    for key in filter(entry.field, _DATES):
        with suppress(ValueError):
            if (usual := dates.parse(entry.field(key)).isoformat()) != entry.field(key):
                yield Problem(key, f"write {key} {entry.field(key)} as {usual}", usual)


@_rule("type-mismatch", ERROR, "The type disagrees with the folder")
def type_mismatch(store: Store, entry: Entry) -> Iterator[Problem]:
    stated = entry.field("type")
    if stated and layout.layer_named(stated) != entry.layer:
        folder = layout.FOLDERS[entry.layer]
        message = f"type is {stated}, but the file is in {folder}/; move it, or write {entry.layer}"
        yield Problem("type", message)


@_rule("pipeline-name", ERROR, "A pipeline is not named run-when-*")
def pipeline_name(store: Store, entry: Entry) -> Iterator[Problem]:
    slug = layout.slug_of(entry.name)
    if entry.layer == "pipeline" and not re.fullmatch(r"run-when-[a-z0-9-]+", slug):
        yield Problem(1, "a pipeline is named run-when-lower-case-words.md; use `git mem mv`")


@_rule(
    "pipeline-sections",
    WARNING,
    "A live pipeline lacks Signal Rules, Task Blueprint or Failure Fallback",
    at_commit=False,
)
def pipeline_sections(store: Store, entry: Entry) -> Iterator[Problem]:
    # Review asks a draft for its sections.
    if entry.layer != "pipeline" or not entry.readable or not store.is_live(entry):
        return
    headings = parse(store.text(entry)).headings
    # The first is the title, unless the entry has none.
    below = headings[1:] if headings and headings[0].level == 1 else headings
    words = "\n".join(heading.title for heading in below).lower()
    missing = [name for name, sign in PIPELINE_SECTIONS.items() if not re.search(sign, words)]
    if missing:
        names = ", ".join(f"## {name}" for name in missing)
        yield Problem(1, f"this pipeline lacks {names}, which Pensieve requires", parts=missing)


@_rule("title-mismatch", WARNING, "The # heading and the front matter's title differ")
def title_mismatch(store: Store, entry: Entry) -> Iterator[Problem]:
    if entry.other_title and _title_key(entry.other_title[1]) != _title_key(entry.title):
        line, heading = entry.other_title
        message = f'the heading says "{heading}", but the title, which lists and searches show, is'
        yield Problem(line, f'{message} "{entry.title}"; make them agree')


def _title_key(title: str) -> str:
    """A key that ignores a title's markup, punctuation, letter case and label."""
    return letters(re.sub(_LABEL, "", plain(title)))


@_rule(INVALID, ERROR, "A check cannot be run, or fails its own examples")
def invalid_check(store: Store, entry: Entry) -> Iterator[Problem]:
    if entry.check_blocks and not store.is_retired(entry):
        for broken in _loaded(store).broken:
            if broken.path == entry.path:
                yield Problem(broken.line, broken.message)


@_rule("check-matches-nothing", WARNING, "No file is within a check's globs")
def check_matches_nothing(store: Store, entry: Entry) -> Iterator[Problem]:
    if entry.check_blocks and not store.is_retired(entry):
        for check in _loaded(store).checks:
            if check.path == entry.path and (scope := empty_scope(check, _files(store))):
                yield Problem(check.line, f"no tracked file is in {scope}, so check its spelling")


@_rule(CONFLICT, ERROR, "A merge left a conflict marker", anywhere=True)
def conflict_marker(store: Store, entry: Entry) -> Iterator[Problem]:
    return _found_by_parser(entry, CONFLICT)


@_rule(
    UNREADABLE,
    ERROR,
    "A file is binary, too large, not Unicode, or outside the repository",
    anywhere=True,
)
def unreadable(store: Store, entry: Entry) -> Iterator[Problem]:
    return _found_by_parser(entry, UNREADABLE)


@_rule("secret", WARNING, "An entry holds a password, key or token", reads_text=True)
def secret(store: Store, entry: Entry) -> Iterator[Problem]:
    text = store.text(entry)
    lines = zip(text.split("\n"), redact(text).split("\n"), strict=True)
    for number, (written, masked) in enumerate(lines, 1):
        if masked.count(MASK) > written.count(MASK):
            message = "this line seems to hold a secret; remove it, and revoke it if it was pushed"
            yield Problem(number, message, parts=[written.strip()])


@_rule(EDITED_PACK, ERROR, "A pack's copy differs from what was copied")
def edited_pack(store: Store, entry: Entry) -> Iterator[Problem]:
    if not entry.pack:
        return
    # What is wrong with the pack as a whole is reported at its first entry.
    is_first = entry is next(other for other in store if other.pack == entry.pack)
    try:
        edits = packs.edits(store, entry.pack)
    except GitmemError as error:
        if is_first and not isinstance(error, NewerFormat):
            yield Problem(1, f"{error.cause}; restore or stage it, or remove the pack")
        return
    for path in edits if is_first else edits.keys() & {entry.path}:
        if path == entry.path or edits[path] == packs.DELETED:
            cause = f"{layout.name_of(path)} was {edits[path]} here, but the pack is a copy"
            yield Problem(1, f"{cause}; take that back, and write an entry that supersedes it")


@lru_cache(maxsize=1)
def _loaded(store: Store) -> load.Loaded:
    """Load all of a store's checks at once, since running any example starts a process."""
    return load.of(store)


@lru_cache(maxsize=1)
def _files(store: Store) -> list[str]:
    """Every file's path. The store's come last, since few checks cover them."""
    return sorted(store.other_files(), key=lambda path: path.startswith(f"{STORE}/"))


def empty_scope(check: Check, files: list[str]) -> str:
    """Describe the part of a check's scope that matches none of the files, or return ""."""
    block = check.block
    if block.partners and not any(globs.matches(block.partners, path) for path in files):
        return f"the check's `with` ({', '.join(block.partners)})"
    if any(check.covers(path) and block.scope.may_parse(path) for path in files):
        return ""
    scope = [*block.files, *block.within, *(f"not {glob}" for glob in block.excepted)]
    scope += block.languages
    return f"the check's scope ({', '.join(scope)})" if scope else ""


SUMMARIES = {rule.name: rule.summary for rule in RULES}
