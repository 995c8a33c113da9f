"""Writing anchors back into entries: `verify --fix` and `verify --accept`."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date

from gitmem import files
from gitmem.git.repo import Repo
from gitmem.sources import items
from gitmem.sources.checks import CHANGED, Check
from gitmem.sources.prose import GONE
from gitmem.store import frontmatter, write
from gitmem.store.entry import Entry
from gitmem.store.frontmatter import Value

Repair = tuple[Check, str]


def repairs(checks: Iterable[Check], *, accept: bool) -> list[Repair]:
    """Each item that should change, with its new text. Only `accept` lets a change pass."""
    found = []
    for check in checks:
        source, current = check.source, check.current
        if current is None:
            continue
        is_unknown = source.fingerprint and not source.is_comparable
        if is_unknown or (source.fingerprint and not (accept and check.state == CHANGED)):
            current = current._replace(fingerprint=source.fingerprint)
        if current != source:
            found.append(
                (check, _respelled(check, current.path) if check.is_prose else str(current))
            )
    return found


def accept(repo: Repo, entry: Entry, checks: Sequence[Check], today: date) -> None:
    """Record that a person found the entry still true of the code as it is."""
    fields: dict[str, Value] = {"updated": str(today)}
    if deleted := [check.source.path for check in checks if check.is_prose and check.is_stale]:
        fields[GONE] = sorted({*frontmatter.as_list(entry.fields.get(GONE, [])), *deleted})
    apply(repo, entry.path, repairs(checks, accept=True), fields)


def apply(
    repo: Repo, path: str, changes: Sequence[Repair], fields: Mapping[str, Value] = {}
) -> None:
    new_items = {check.item: new for check, new in changes if not check.is_prose}

    def change(text: str) -> str:
        if new_items:
            old = frontmatter.parse(files.with_lf(text)).fields.get("sources", [])
            new = [new_items.get(item, item) for item in frontmatter.as_list(old)]
            text = frontmatter.set_field(text, "sources", new)
        for check, span in changes:
            if check.is_prose:
                text = text.replace(f"`{check.item}`", f"`{span}`")
        for key, value in fields.items():
            text = frontmatter.set_field(text, key, value)
        return text

    write.edit(repo, path, change)


def _respelled(check: Check, new_path: str) -> str:
    """The citation with the file's whole new path, which cannot be ambiguous, and its own tail."""
    return new_path + check.item.partition(items.cited_path(check.item))[2]
