"""Fingerprinted source items: making one for a place in the code, and renewing an entry's."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from gitmem.code import CHANGED, GONE, PATH, Verdict
from gitmem.code.moves import Moves
from gitmem.code.outline import Outline
from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.markdown import frontmatter
from gitmem.markdown.frontmatter import Value
from gitmem.store import items
from gitmem.store.entry import Entry, decode
from gitmem.store.items import Source
from gitmem.store.snapshot import Snapshot
from gitmem.store.write import require_resolved
from gitmem.system import files
from gitmem.text.wording import nearest, one_of

# `touched` runs inside a commit, and reducing a larger file to tokens would be felt there.
_MAX_TOKENIZED_BYTES = 100_000
# A shorter file is as narrow a source as one long function.
_MIN_WRAPPER_LINES = 100

# A source or a path in prose, and its new text.
Repair = tuple[Verdict, str]


class Anchor(NamedTuple):
    """A source item with its fingerprint, and any `note` for the person who named it."""

    item: str
    note: str = ""


def resolve(repo: Repo, typed: str) -> Anchor:
    """Anchor `PATH[#SYMBOL]` in the work tree. The path is from the current folder or the root."""
    disk = Moves(Snapshot.disk(repo))
    for source in readings(repo, typed):
        if outline := disk.outlines.get(source.path):
            name = find_symbol(outline, source.symbol) if source.symbol else ""
            fingerprint = outline.fingerprint(name)
            return Anchor(str(Source(source.path, name, fingerprint)), describe(outline, name))
        if disk.has_scope(source.path):
            if source.symbol:
                raise GitmemError(f"{source.path} is not one file", "drop the #symbol")
            return Anchor(str(Source(source.path)))
    raise no_such_file(items.parse(typed).path, disk.snapshot.paths)


def readings(repo: Repo, typed: str) -> list[Source]:
    """The sources in the repository that a typed place may mean, likeliest first."""
    source = items.parse(typed if "#" in typed else typed.replace("::", "#", 1))
    candidates = [source._replace(path=repo.relative(source.path or ".")), source]
    if "#" in typed or "%" in typed:
        candidates.append(Source(repo.relative(typed)))
    inside = [reading for reading in candidates if source.path and not reading.is_outside]
    if not inside:
        cause = f"{source.path} is outside the repository" if source.path else "the path is empty"
        raise GitmemError(cause, "name a file or a folder in the work tree")
    return inside


def no_such_file(path: str, known: Iterable[str]) -> GitmemError:
    similar = sorted(other for other in known if items.ends_with(other, path.rpartition("/")[2]))
    next_step = f"did you mean {one_of(similar)}?" if similar else "name a PATH, or a PATH#SYMBOL"
    return GitmemError(f"no file or folder matches {path}", next_step)


def find_symbol(outline: Outline, typed: str) -> str:
    """The full name of the symbol that a person means."""
    names = outline.lookup(typed)
    if len(names) > 1:
        raise GitmemError(f"{typed} is ambiguous in {outline.path}", f"choose {one_of(names)}")
    if not names:
        raise no_such_symbol(outline, typed)
    return names[0]


def no_such_symbol(outline: Outline, typed: str) -> GitmemError:
    if why := outline.why_no_symbols:
        return GitmemError(f"{outline.path} {why}, so it has no symbols", "cite the whole file")
    last = typed.rpartition(".")[2]
    if outline.error_line and last in outline.text:
        cause = f"found no symbol {typed}: {unreadable(outline)}"
        return GitmemError(cause, "cite the symbol around it, or the whole file")
    guess = nearest(typed, [name.rpartition(".")[2] for name in outline.symbols])
    next_step = f"did you mean {guess}?" if guess else "check the name, or cite the whole file"
    return GitmemError(f"{outline.path} has no symbol {typed}", next_step)


def unreadable(outline: Outline) -> str:
    return f"gitmem's grammar cannot read line {outline.error_line} of {outline.path}"


def describe(outline: Outline, name: str) -> str:
    """A note on anything unusual in how a symbol or file is fingerprinted, or ""."""
    if outline.is_broken and not name:
        return f"{unreadable(outline)}, so the file is compared as text"
    if outline.lacks_parser or outline.is_too_slow:
        return f"{outline.path} {outline.why_no_symbols}, so it is compared as text"
    count = len(outline.group(name)) if name else 0
    if count > 1:
        return f"{name} is overloaded: the fingerprint covers all {count} of its definitions"
    return ""


def touched(outline: Outline, lines: Iterable[int], limit: int | None = None) -> list[str]:
    """Source items for the symbols on these lines, most lines first, or else one for the file."""
    path, owners = outline.path, outline.owners()
    counts = Counter(owners[line] for line in lines if line in owners)
    for name in _wrappers(outline, owners):
        del counts[name]
    sources = (Source(path, n, outline.fingerprint(n)) for n, _ in counts.most_common(limit))
    if symbol_items := [str(source) for source in sources if source.fingerprint]:
        return symbol_items
    is_large = len(outline.content) > _MAX_TOKENIZED_BYTES
    return [str(Source(path, "", outline.raw_fingerprint if is_large else outline.fingerprint()))]


def _wrappers(outline: Outline, owners: dict[int, str]) -> list[str]:
    """The modules and classes that span most of a long file, so that any edit changes them."""
    total, owned = outline.text.count("\n"), Counter(owners.values())
    spans = {name: sum(s.last - s.first + 1 for s in outline.symbols[name]) for name in owned}
    wide = [name for name, span in spans.items() if span >= max(_MIN_WRAPPER_LINES, 0.8 * total)]
    return [name for name in wide if owned[name] < 0.8 * spans[name]]


def repairs(verdicts: Iterable[Verdict], *, accept: bool) -> list[Repair]:
    """Each item to rewrite, with its new text. Only `accept` renews a changed fingerprint."""
    found = []
    for verdict in verdicts:
        source, current = verdict.source, verdict.current
        is_renewed = accept and verdict.state == CHANGED and source.is_comparable
        if current and source.fingerprint and not is_renewed:
            current = current._replace(fingerprint=source.fingerprint)
        if current and verdict.is_prose:
            # The file's whole new path cannot be ambiguous. What followed the old one stays.
            tail = verdict.item.partition(items.cited_path(verdict.item))[2]
            found.append((verdict, current.path + tail))
        elif current and current != source:
            found.append((verdict, str(current)))
    return found


def accepted(entry: Entry, data: bytes, verdicts: Sequence[Verdict], today: date) -> bytes:
    """The entry's file, recording that a person found it still true of the code as it is."""
    changes = repairs(verdicts, accept=True)
    anchored = [verdict for verdict in verdicts if verdict.source.fingerprint]
    # Another branch may accept one of the other sources on another day, and the dates would clash.
    fields: dict[str, Value] = {} if 0 < len(changes) < len(anchored) else {"updated": str(today)}
    if dead := [verdict for verdict in verdicts if verdict.is_prose and verdict.is_stale]:
        deleted = (each.source.path if each.kind == PATH else each.item for each in dead)
        fields[GONE] = sorted({*entry.listed(GONE), *deleted})
    return repaired(entry, data, changes, fields)


def repaired(
    entry: Entry, data: bytes, changes: Sequence[Repair], fields: Mapping[str, Value] = {}
) -> bytes:
    """The entry's file with these changes and fields, and every other byte as it was."""
    file = decode(entry.path, data)
    text = file.text
    require_resolved(entry.path, text)
    for verdict, new_text in changes:
        if verdict.is_prose:
            text = text.replace(f"`{verdict.item}`", f"`{new_text}`")
    if new_items := {verdict.item: new for verdict, new in changes if not verdict.is_prose}:
        old = frontmatter.parse(files.with_lf(text)).fields.get("sources", [])
        fields = {"sources": [new_items.get(i, i) for i in frontmatter.as_list(old)], **fields}
    try:
        return file.encode(frontmatter.set_fields(text, fields))
    except GitmemError as error:
        raise GitmemError(f"{entry.path}: {error.cause}", error.next_step) from None
