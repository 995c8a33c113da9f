"""Writing down a lesson: as a new entry, or at the end of one that exists."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial
from typing import Any, NamedTuple

from gitmem.actions import lint
from gitmem.checks import parser
from gitmem.code import anchors
from gitmem.config.load import Config
from gitmem.errors import GitmemError
from gitmem.git import listing
from gitmem.git.repo import Repo
from gitmem.markdown import frontmatter
from gitmem.markdown.document import parse
from gitmem.store import layout, write
from gitmem.store.entry import Entry, split_tags
from gitmem.store.snapshot import load_store
from gitmem.store.store import Store
from gitmem.system import files
from gitmem.text import globs
from gitmem.text.redact import redact

_KEYS_THAT_ADD_SETS = ("id", "type", "title", "status", "created", "updated")


class Option(NamedTuple):
    """A flag of `add`, and by its `key` an argument of MCP's `remember`.

    Without a `metavar` it is a switch. One that is not `repeated` takes a single value.
    """

    key: str
    flag: str
    metavar: str
    meaning: str
    repeated: bool = True


ENTRY_OPTIONS = (
    Option("sources", "--source", "PATH[#SYMBOL]", "code it is about"),
    Option("applies", "--applies", "GLOB", "where it holds, as in .gitignore"),
    Option("supersedes", "--supersedes", "ENTRY", "an entry or a record that it replaces"),
    Option("links", "--link", "ENTRY", "a related entry"),
    Option("tags", "--tag", "TAG", "a tag"),
    Option("long_term", "--long-term", "", "skip review in short-term/", False),
    Option("into", "--into", "ENTRY", "append to this entry instead", False),
)
CHECK_OPTIONS = (
    Option("forbid", "--forbid", "REGEX", "a line that must not be added"),
    Option("pattern", "--pattern", "CODE", "code that must not be added, as in ast-grep"),
    Option("imports", "--imports", "MODULE", "a module that must not be imported"),
    Option("language", "--language", "NAME", "the language of --pattern or --imports"),
    Option("except", "--except", "GLOB", "where it is allowed"),
    Option("message", "--message", "TEXT", "what to do instead"),
    Option("severity", "--severity", "LEVEL", "error, or warning"),
    Option("fails", "--fails", "EXAMPLE", "what the check must find"),
    Option("passes", "--passes", "EXAMPLE", "what it must let through"),
)


class Addition(NamedTuple):
    """What to add, as the user typed it. With `into` there is no type, and `title` is a heading.

    `check` has the keys of a check's block, each with all the values that were given for it.
    """

    type: str = ""
    title: str = ""
    body: str = ""
    tags: Sequence[str] = ()
    sources: Sequence[str] = ()
    links: Sequence[str] = ()
    applies: Sequence[str] = ()
    supersedes: Sequence[str] = ()
    long_term: bool = False
    into: str = ""
    check: Mapping[str, list[str]] = {}

    @classmethod
    def of(cls, type: str, title: str, body: str, given: Mapping[str, Any]) -> "Addition":
        entry = {each.key: given[each.key] for each in ENTRY_OPTIONS if given.get(each.key)}
        check = {each.key: given.get(each.key) or [] for each in CHECK_OPTIONS}
        return cls(type, title, body, **entry, check=check)


class Added(NamedTuple):
    name: str
    path: str
    notes: list[str]
    warnings: list[str]


def add(repo: Repo, config: Config, typed: Addition) -> Added:
    """Write a new entry, or append to one. Nothing is written unless all of it is valid."""
    with repo.lock():
        return _add(repo, config, typed)


def _add(repo: Repo, config: Config, typed: Addition) -> Added:
    store = load_store(repo)
    layer = "" if typed.into else layout.layer_named(typed.type)
    if layer and layer not in layout.FOLDERS:
        raise GitmemError(f"{typed.type} is not a type", f"use one of {', '.join(layout.FOLDERS)}")
    if not typed.into and not (layer and typed.title.strip()):
        raise GitmemError("an entry needs a type and a title", 'try: git mem add decision "Use X"')
    typed, extra = _with_front_matter(typed)
    words = (typed.title, typed.body, ",".join(map(_comma_separated, typed.tags)))
    title, body, tags = map(redact, words)
    check = _check_block(typed.check)
    anchored = [anchors.resolve(repo, each) for each in typed.sources]
    older = [store.find(each, repo.relative(each), records=True) for each in typed.supersedes]
    applies = _globs(typed.applies)
    new = write.NewEntry(
        layer,
        title,
        "\n\n".join(filter(None, [body.rstrip("\r\n"), check])) if check else body,
        tags=split_tags(tags),
        sources=[anchor.item for anchor in anchored],
        links=[store.name_for(store.find(e, repo.relative(e), records=True)) for e in typed.links],
        extra=extra,
        short_term=not typed.long_term,
        applies=applies,
        supersedes=list(map(store.name_for, older)),
    )
    notes = [anchor.note for anchor in anchored if anchor.note]
    if typed.into:
        entry = store.find(typed.into, repo.relative(typed.into))
        entry.require_readable()
        store.refuse_cycle(entry, older)
        write.edit(repo, path := entry.path, partial(_extended, store, entry, new))
    else:
        path = write.create(repo, new)
        first_choice = next(write.names_for(layer, write.slugify(title), date.today()))
        if taken := [store.by_path[p] for p in store.resolve(first_choice) if p in store.by_path]:
            notes.insert(0, f"{taken[0].name} exists and was kept; --into appends to an entry")
    store = store.changed({path: store.read(path)})
    errors = lint.errors_after_edit(config, store, [path])
    warnings = [f"{path}:{error.line}: {error.message}" for error in errors]
    present = [each for _, each in listing.states(repo, new=True)] if applies else []
    for glob in applies:
        if not any(globs.matches([glob.removeprefix("!")], each) for each in present):
            warnings.append(f"{glob} matches no file yet; globs start at the repository root")
    if (title, body, tags) != words:
        warnings.append("something that looks like a secret was left out")
    if redact(check) != check:
        warnings.append("the check was kept as typed; make sure that its example is no real secret")
    name = layout.name_of(path)
    if check:
        notes.append(f"`git mem check {name} --replay 200` shows what it would have stopped")
    if (check or older) and not store.is_live(store.by_path[path]):
        notes.append("it takes effect once `git mem refine` promotes the draft")
    notes += [f"{old.name} is retired" for old in older if store.is_retired(old)]
    return Added(name, path, notes, warnings)


def _with_front_matter(typed: Addition) -> tuple[Addition, dict[str, frontmatter.Value]]:
    """Take a whole note apart, if the body is one. Also return the keys that are the user's own."""
    note = parse(files.with_lf(typed.body))
    if note.matter.fields and note.matter.problems:
        raise GitmemError(f"the body's front matter: {note.matter.problems[0][1]}")
    fields = {k: v for k, v in note.matter.fields.items() if k not in _KEYS_THAT_ADD_SETS}
    lists: dict[str, Any] = {
        key: [*getattr(typed, key), *frontmatter.as_list(fields.pop(key, []))]
        for key in ("tags", "sources", "applies", "supersedes")
    }
    if typed.into and fields:
        cause = f"--into cannot add the key {next(iter(fields))} from the body's front matter"
        raise GitmemError(cause, "leave it out, and set it in the entry itself")
    body = note.body if note.matter.fields else typed.body
    first, _, rest = body.lstrip("\r\n").partition("\n")
    if first.strip().casefold() == f"# {typed.title.strip()}".casefold():
        body = rest
    extra = {k: redact(v) if isinstance(v, str) else [*map(redact, v)] for k, v in fields.items()}
    return typed._replace(body=body, **lists), extra


def _check_block(typed: Mapping[str, list[str]]) -> str:
    """Render the check's fenced block, and refuse one that fails its own examples."""
    if not any(map(any, typed.values())):
        return ""
    if not any(typed["forbid"] + typed["pattern"] + typed.get("imports", [])):
        raise GitmemError("the check looks for nothing", "give --forbid, --pattern or --imports")
    fields: dict[str, str | list[str]] = dict(typed)
    for key in ("forbid", "pattern", "message", "severity"):
        if len(typed.get(key, [])) > 1:
            raise GitmemError(f"a check has one --{key}", "add a second check with --into ENTRY")
        fields[key] = "".join(typed.get(key, []))
    languages = [name.strip() for each in typed["language"] for name in each.split(",")]
    fields["language"] = languages if len(languages) > 1 else "".join(languages)
    text = parser.render(fields)
    (found,) = parser.parse([text])
    if isinstance(found, parser.Invalid):
        raise GitmemError(re.sub(rf"`({'|'.join(fields)})`", r"--\1", str(found)))
    return parser.fenced(text)


def _comma_separated(value: str) -> str:
    """`a,b` for `["a", "b"]`, which is how agents often pass several values."""
    listed = re.fullmatch(r"""\s*\[(\s*["'].*["'],?\s*|\s*)\]\s*""", value, re.DOTALL)
    return ",".join(part.strip().strip("\"'") for part in listed[1].split(",")) if listed else value


def _globs(typed: Sequence[str]) -> list[str]:
    found = [glob for each in typed for glob in globs.split(_comma_separated(each))]
    for glob in found:
        if problem := globs.problem(glob):
            raise GitmemError(f"{glob} {problem}", "write it as in .gitignore, from the root")
    return found


def _extended(store: Store, entry: Entry, new: write.NewEntry, text: str) -> str:
    lists = (new.tags, new.sources, new.links, new.applies, new.supersedes)
    if not (new.title or new.body.strip() or any(lists)):
        raise GitmemError("there is nothing to add", "give --body, --source, --link or --tag")
    heading = f"## {' '.join(new.title.split())}\n\n" if new.title else ""
    if addition := (heading + new.body).strip("\r\n"):
        text = write.append(text, addition)
    linked = {target.name for link in entry.links if (target := store.target(entry, link))}
    text = write.add_links(text, [name for name in new.links if name not in linked])
    text = write.add_supersedes(text, entry, new.supersedes)
    for key in ("tags", "applies"):
        if added := getattr(new, key):
            joined = dict.fromkeys([*getattr(entry, key), *added])
            text = frontmatter.set_field(text, key, list(joined))
    if new.sources:
        # Citing the same code again replaces its fingerprint.
        sources = {item.partition("@")[0]: item for item in [*entry.sources, *new.sources]}
        text = frontmatter.set_field(text, "sources", list(sources.values()))
    return frontmatter.set_field(text, "updated", str(date.today()))
