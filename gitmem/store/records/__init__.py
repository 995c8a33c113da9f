"""Making entries of what the team has already written: decision records and instruction files.

Most commits find every record in the cache, so the readers of statuses are imported late.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence

from gitmem.markdown.document import Document
from gitmem.markdown.frontmatter import Value, as_list
from gitmem.store import entry as entry_parser
from gitmem.store.entry import INSTRUCTIONS, RECORD, RECORD_STATUSES, Entry
from gitmem.store.records import discover, instructions, markup, references
from gitmem.store.records.discover import NEITHER
from gitmem.store.records.references import TO_A_FILE
from gitmem.system import files

# The origin of a file with some marks of a record, until `connected` has seen the files beside it.
_UNCERTAIN = "uncertain"
# A page of a documentation site that only shows another file.
_ONLY_INCLUDES = (
    rb"(?:\s|[#=] .*+|\.\. _.*+|(?:\.\. (?:md)?include::|include::|--8<--|\{[%!]-? *include).*+)++"
)
_MAX_YAML_CHARACTERS = 10_000


def text_of(path: str, data: bytes) -> str:
    """Return a record as Markdown, line for line.

    Comments, and a log's retired decisions, are blanked.
    """
    text = files.with_lf(entry_parser.decode(path, data).text)
    if markup.may_be_a_log(path):
        from gitmem.store.records import log

        text = log.sections_in_force(text)
    else:
        text = markup.as_markdown(path, text)
    return Document(text).without_comments if "<!--" in text else text


def parse(path: str, data: bytes, kind: str) -> Entry:
    """Parse a file of a `kind` from `discover`. Its references are resolved by `connected`."""
    from gitmem.store.records import log

    text = text_of(path, data)
    document = Document(text)
    entry = entry_parser.from_document(path, document)
    entry = entry._replace(
        name=discover.name_of(path),
        citations=list(dict.fromkeys(entry.citations + references.paths_named(path, text))),
        links=[link for link in entry.links if link.target] + references.file_links(document),
        problems=[],
    )
    if kind.startswith(INSTRUCTIONS):
        loaded_as = kind.partition(" ")[2] or path
        return instructions.parse(entry, document, _front_matter(document), loaded_as)
    if markup.may_be_a_log(path) and (kind == RECORD or log.is_log(files.text_of(data))):
        # It has no one status, and names too many files to be about any of them.
        return entry._replace(fields={}, citations=[], origin=RECORD)
    includes = re.search(rb"include::|--8<--|[%!]-? *include", data)
    if kind == discover.LOG or (includes and re.fullmatch(_ONLY_INCLUDES, data)):
        return entry._replace(origin=NEITHER)
    return _record(entry, document, kind)


def skipped(unreadable: Entry, kind: str) -> Entry:
    """Make a record of an unreadable file. It is reported only if its path shows that it is one."""
    kind = kind.partition(" ")[0]
    origin = kind if kind in (INSTRUCTIONS, RECORD) else NEITHER
    return unreadable._replace(name=discover.name_of(unreadable.path), origin=origin)


def connected(entries: Sequence[Entry]) -> list[Entry]:
    """Replace each reference to a record with its path, and drop those that lead to none."""
    # An uncertain file is a record if most candidates in its folder clearly are.
    votes: Counter[str] = Counter()
    for entry in entries:
        votes[posixpath.dirname(entry.path)] += 1 if entry.origin == RECORD else -1
    records = []
    for entry in entries:
        if entry.origin == _UNCERTAIN and votes[posixpath.dirname(entry.path)] > 0:
            records.append(entry._replace(origin=RECORD))
        elif entry.origin not in (NEITHER, _UNCERTAIN):
            records.append(entry)
    finder = references.RecordFinder(e.path for e in records if e.origin == RECORD and e.readable)
    linked_from: dict[str, list[str]] = {}

    def with_links(entry: Entry) -> Entry:
        kept = [link for link in entry.links if link.relation != TO_A_FILE]
        for link in entry.links:
            if link.relation == TO_A_FILE and (path := finder.linked(link.target, entry.path)):
                kept.append(link._replace(target=path, relation=""))
                linked_from.setdefault(path, []).append(entry.path)
        return entry._replace(links=kept)

    def with_succession(entry: Entry) -> Entry:
        fields, likely = dict(entry.fields), linked_from.get(entry.path, [])
        for key in fields.keys() & references.SUCCESSION_KEYS:
            paths = (finder.named(reference, entry.path, likely) for reference in fields[key])
            fields[key] = list(filter(None, dict.fromkeys(paths)))
        return entry._replace(fields=fields)

    linked = list(map(with_links, records))
    return list(map(with_succession, linked))


def _record(entry: Entry, document: Document, kind: str) -> Entry:
    from gitmem.store.records import decision

    matter = _front_matter(document)
    fields = decision.read(entry.path, document, matter)
    signs = [fields["status"] in RECORD_STATUSES, bool(fields.pop("decision"))]
    needed = {discover.AMONG_RECORDS: 1, discover.ELSEWHERE: 2}.get(kind, 0)
    origin = _UNCERTAIN if any(signs) else NEITHER
    if signs.count(True) >= needed:
        origin = RECORD
    fields["number"] = discover.label_of(entry.path)
    fields["tags"] = matter.get("tags") or matter.get("topics", [])
    fields["applies"] = matter.get("applies") or matter.get("files", [])
    fields["description"] = matter.get("description", "")
    return entry._replace(title=str(fields.pop("title")), fields=fields, origin=origin)


def _front_matter(document: Document) -> dict[str, Value]:
    """Read front matter as YAML, since that of other tools may nest and use aliases.

    Invalid YAML, such as Cursor's `globs: *.ts`, is read as an entry's is.
    """
    matter = document.matter
    block = "\n".join(document.lines[matter.start + 1 : matter.end - 1]) if matter.end else ""
    if not block or len(block) > _MAX_YAML_CHARACTERS:
        return matter.fields
    import yaml
    from frontmatter.default_handlers import YAMLHandler

    try:
        loaded = YAMLHandler().load(block, Loader=yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError):
        return matter.fields
    loaded = loaded if isinstance(loaded, dict) else {}
    fields: dict[str, Value] = {
        str(key).lower(): value
        for table in (loaded.get("metadata"), loaded)
        if isinstance(table, dict)
        for key, value in table.items()
        if not isinstance(value, dict) and all(isinstance(item, str) for item in value)
    }
    # The `adrs` tool lists `links`, each with a `kind` and a `target`.
    if isinstance(loaded.get("links"), list):
        for link in loaded["links"]:
            match link:
                case {"kind": str(kind), "target": str(target)} if kind:
                    fields[kind.lower()] = [*as_list(fields.get(kind.lower(), [])), target]
    # YAML takes the end of `title: Fix #12` for a comment.
    return fields | {key: value for key, value in matter.fields.items() if key == "title"}
