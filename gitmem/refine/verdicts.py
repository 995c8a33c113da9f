"""A plan of verdicts: reading it, checking it whole, and carrying it out in a workspace."""

from collections.abc import Callable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from gitmem.errors import GitmemError
from gitmem.llm import proposals
from gitmem.markdown import sections
from gitmem.refine import verbs
from gitmem.refine.verbs import Outcome
from gitmem.refine.workspace import Workspace
from gitmem.store import layout
from gitmem.store.entry import Entry
from gitmem.store.store import Store
from gitmem.store.write import NewEntry
from gitmem.system import files
from gitmem.text.keys import grouped
from gitmem.text.redact import MASK, redact, restore
from gitmem.text.wording import one_of

ACTIONS = ("promote", "supersede", "keep", "delete", "merge", "retype", "retitle", "compress")

# The sets of actions that may be combined on one entry.
_COMPATIBLE = ({"keep", "retype", "retitle"}, {"promote", "retype", "retitle", "supersede"})

# Finds the entry that a name means. With `records=True` that may be a decision record.
Finder = Callable[..., Entry]


class Verdict(NamedTuple):
    """An action on entries, which are named by path. With `keep`, compression leaves them."""

    action: str
    entries: Sequence[str]
    into: str = ""
    layer: str = ""
    title: str = ""
    body: str = ""
    keep: bool = False
    older: Sequence[str] = ()


def parse(text: str, find: Finder) -> list[Verdict]:
    """Read a plan from JSON. One error names the problems of every verdict."""
    verdicts, problems = [], []
    for number, item in enumerate(proposals.read(text, "verdicts"), 1):
        try:
            verdicts.append(read(item, find))
        except GitmemError as error:
            problems.append(f"verdict {number}: {error.cause} ({error.next_step})")
    if problems:
        raise GitmemError("; ".join(problems), "nothing was changed")
    return verdicts


def read(item: Any, find: Finder) -> Verdict:
    if not isinstance(item, dict):
        raise GitmemError("it is not an object", "give it an entry and an action")
    action = _choice(item, "action", ACTIONS)
    if action == "compress":
        return _compression(item, find)
    verdict = Verdict(action, [find(_text(item, "entry")).path])
    if action == "merge":
        return verdict._replace(into=find(_text(item, "into")).path)
    if action == "supersede":
        named = item.get("supersedes")
        names = named if isinstance(named, list) and named else [named]
        older = (find(_text({"supersedes": name}, "supersedes"), records=True) for name in names)
        return verdict._replace(older=[entry.path for entry in older])
    if action == "retitle":
        return verdict._replace(title=_text(item, "title"))
    if action == "retype":
        return verdict._replace(layer=_choice(item, "type", tuple(layout.FOLDERS)))
    return verdict


def as_json(store: Store, verdict: Verdict) -> dict[str, Any]:
    """The JSON object that `read` turns into this verdict."""
    names = [reference(store, path) for path in verdict.entries]
    if verdict.action == "compress":
        new = {"type": verdict.layer, "title": verdict.title, "body": verdict.body}
        return {"entries": names, "action": verdict.action, **new, "keep": verdict.keep}
    details = {
        "into": verdict.into and reference(store, verdict.into),
        "type": verdict.layer,
        "supersedes": [reference(store, path) for path in verdict.older],
    }
    return {"entry": names[0], "action": verdict.action} | {k: v for k, v in details.items() if v}


def reference(store: Store, path: str) -> str:
    """An entry's name, with short-term/ before it if a long-term entry has the same."""
    if path not in store.by_path:
        return store.name_for(store.records[path])
    name = layout.name_of(path)
    return name if store.by_name[name].path == path else layout.SHORT_TERM + name


def _compression(item: dict[str, Any], find: Finder) -> Verdict:
    names = item.get("entries")
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise GitmemError("entries is not a list of names", "list the entries to compress")
    paths = list(dict.fromkeys(find(name).path for name in names))
    if len(paths) < 2:
        raise GitmemError("compress takes two or more entries", "to rewrite one, edit it")
    if not isinstance(keep := item.get("keep", False), bool):
        raise GitmemError("keep is not true or false", "true leaves the entries in place")
    layer = _choice(item, "type", tuple(layout.FOLDERS))
    return Verdict("compress", paths, "", layer, _text(item, "title"), _text(item, "body"), keep)


def _text(item: dict[str, Any], key: str) -> str:
    value = item.get(key)
    if not isinstance(value, str) or not value.strip():
        raise GitmemError(f"it has no {key}", f'give "{key}" as text')
    return value


def _choice(item: dict[str, Any], key: str, choices: tuple[str, ...]) -> str:
    value = _text(item, key).strip().lower()
    if value not in choices:
        raise GitmemError(f"there is no {key} `{value}`", f"use {one_of(choices, limit=9)}")
    return value


def carry_out(space: Workspace, verdicts: Sequence[Verdict]) -> list[Outcome]:
    """Make a plan's changes. Verdicts name entries as they were, so their order is free."""
    _require_consistent(verdicts)
    moved: dict[str, str] = {}

    def current(path: str) -> Entry:
        if entry := space.store.at(moved.get(path, path)):
            return entry
        raise GitmemError(f"{path} is gone, or another verdict removes it", "nothing was changed")

    def having(*actions: str) -> list[tuple[Entry, Verdict]]:
        return [(current(v.entries[0]), v) for v in verdicts if v.action in actions]

    outcomes = verbs.keep(space, [entry for entry, _ in having("keep")])
    for entry, verdict in having("supersede"):
        outcomes.append(verbs.supersede(space, entry, list(map(current, verdict.older))))
    for loser, winner in _merges_in_order(verdicts):
        outcomes.append(verbs.merge(space, current(loser), current(winner)))
    # An extraction leaves its entries for whatever else the plan does with them.
    for _, verdict in sorted(having("compress"), key=lambda pair: not pair[1].keep):
        entries = list(map(current, verdict.entries))
        new = _new_entry(space.store, verdict, entries)
        outcomes.append(verbs.compress(space, entries, new, keep_them=verdict.keep))
    if deleted := [entry for entry, _ in having("delete")]:
        outcomes += verbs.delete(space, deleted)
    for entry, verdict in having("retitle", "retype"):
        path = verdict.entries[0]
        if verdict.action == "retype":
            outcomes.append(verbs.retype(space, current(path), verdict.layer))
        else:
            title = _masked(verdict.title, [entry.title])
            outcomes.append(verbs.retitle(space, current(path), title))
        moved[path] = outcomes[-1].path
    # Only a reviewed entry supersedes, so that verdict is a promotion too.
    ready = having("promote") + [pair for pair in having("supersede") if not pair[0].reviewed]
    promoted = list({entry.path: entry for entry, _ in ready}.values())
    return outcomes + (verbs.promote(space, promoted) if promoted else [])


def without_title(text: str) -> str:
    """An entry's body, without its front matter and first heading."""
    body = sections.body(files.with_lf(text)).strip()
    return body.partition("\n")[2].strip() if body.startswith("# ") else body


def _new_entry(store: Store, verdict: Verdict, entries: Sequence[Entry]) -> NewEntry:
    if not (body := without_title(verdict.body)):
        raise GitmemError(f"the new entry {verdict.title} has no text", "give it a body")
    title = _masked(verdict.title, [entry.title for entry in entries])
    return NewEntry(verdict.layer, title, _masked(body, [store.text(entry) for entry in entries]))


def _masked(text: str, replaced: Sequence[str]) -> str:
    """Mask new secrets in a verdict's text, but keep what people wrote in the text it replaces.

    A plan is printed redacted, so a verdict made from it has masks where the entries have none.
    """
    restored = restore(redact(text), replaced)
    if restored is None:
        raise GitmemError(
            f"the new text has {MASK} in place of something that was written in its entries",
            "keep that line as the plan gave it, or first remove the secret from the entries",
        )
    return restored


def _require_consistent(verdicts: Sequence[Verdict]) -> None:
    replacing = (verdict for verdict in verdicts if not verdict.keep)
    actions_of = grouped((path, v.action) for v in replacing for path in v.entries)
    for path, actions in actions_of.items():
        is_compatible = any(allowed.issuperset(actions) for allowed in _COMPATIBLE)
        if len(actions) > 1 and (not is_compatible or len(set(actions)) < len(actions)):
            cause = f"{layout.name_of(path)} has conflicting verdicts: {', '.join(actions)}"
            raise GitmemError(cause, "give it one; nothing was changed")
    for verdict in verdicts:
        if actions_of.get(verdict.into) == ["delete"]:
            cause = f"{layout.name_of(verdict.into)} is both merged into and deleted"
            raise GitmemError(cause, "choose one; nothing was changed")


def _merges_in_order(verdicts: Sequence[Verdict]) -> list[tuple[str, str]]:
    """Return each merge's two paths. Where A goes into B and B into C, A goes first."""
    into = {verdict.entries[0]: verdict.into for verdict in verdicts if verdict.into}
    order: TopologicalSorter[str] = TopologicalSorter()
    for loser, winner in into.items():
        order.add(winner, loser)
    try:
        return [(path, into[path]) for path in order.static_order() if path in into]
    except CycleError as error:
        cause = f"{layout.name_of(error.args[1][0])} would be merged into itself"
        raise GitmemError(cause, "name an entry that stays; nothing was changed") from None
