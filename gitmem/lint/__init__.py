"""Choosing lint rules, running them over a store, and telling new problems from old ones."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from gitmem.config.load import Config
from gitmem.errors import GitmemError
from gitmem.git.changes import Change
from gitmem.lint.rules import BROKEN_LINK, EDITED_PACK, RULES, UNKNOWN_PREDECESSOR, Problem, Rule
from gitmem.markdown import frontmatter
from gitmem.markdown.links import Link
from gitmem.store import layout
from gitmem.store.entry import Entry
from gitmem.store.findings import ERROR, Finding
from gitmem.store.store import Store
from gitmem.text.wording import nearest

_NAMES = [rule.name for rule in RULES]


class LintHit(NamedTuple):
    entry: Entry
    rule: Rule
    problem: Problem


def enabled(config: Config) -> list[Rule]:
    """The rules that `lint.disable` leaves on."""
    disabled = set(map(_canonical, config.lint.disable))
    return [rule for rule in RULES if rule.name not in disabled]


def errors(config: Config | None = None) -> list[Rule]:
    """The rules whose findings are errors: all of them, or those that are switched on."""
    return [rule for rule in (enabled(config) if config else RULES) if rule.severity == ERROR]


def selected(names: Iterable[str]) -> list[Rule]:
    wanted = list(map(_canonical, names))
    for name in wanted:
        if name not in _NAMES:
            raise _unknown(name)
    return [rule for rule in RULES if rule.name in wanted]


def unknown_in(config: Config) -> list[str]:
    """A warning for each name in `lint.disable` that is no rule's."""
    names = map(_canonical, config.lint.disable)
    return [f"lint.disable: {_unknown(name)}" for name in names if name not in _NAMES]


def _canonical(name: str) -> str:
    return name.strip().lower().replace("_", "-")


def _unknown(name: str) -> GitmemError:
    guess = nearest(name, _NAMES)
    next_step = f"did you mean {guess}?" if guess else f"use {', '.join(_NAMES)}"
    return GitmemError(f"there is no lint rule {name}", next_step)


def hits(
    store: Store, rules: Sequence[Rule] = RULES, entries: Iterable[Entry] | None = None
) -> list[LintHit]:
    rules = [rule for rule in rules if rule.anywhere or not store.loose]
    # Only its author can fix a fault in a pack.
    for_packs = [rule for rule in rules if rule.name == EDITED_PACK]
    found = [
        LintHit(entry, rule, problem)
        for entry in (store if entries is None else entries)
        for rule in (for_packs if entry.pack else rules)
        for problem in rule.check(store, entry)
    ]
    return [hit for hit in found if not (hit.entry.muted and _is_muted(store, hit))]


def _is_muted(store: Store, hit: LintHit) -> bool:
    line, _ = _place(store, hit)
    return not hit.entry.pack and bool({(line, ""), (line, hit.rule.name)} & {*hit.entry.muted})


def _place(store: Store, hit: LintHit) -> tuple[int, int]:
    at = hit.problem.at
    if isinstance(at, Link):
        return at.line, at.column
    if isinstance(at, str):
        return frontmatter.parse(store.text(hit.entry)).lines[at] + 1, 1
    return at, 1


def introduced(found: Sequence[LintHit], before: Store, changes: Iterable[Change]) -> list[LintHit]:
    """The hits that `before` did not have, wherever `changes` moved lines and files."""
    renames = {change.path: change.old_path for change in changes}

    def old_name(entry: Entry) -> str:
        return layout.name_of(renames.get(entry.path, entry.path))

    names = {old_name(hit.entry) for hit in found}
    rules = list(dict.fromkeys(hit.rule for hit in found))
    old = hits(before, rules, [entry for entry in before if entry.name in names])
    known = Counter(fault for hit in old for fault in _fault_keys(hit, hit.entry.name))
    new = []
    for hit in found:
        faults = _fault_keys(hit, old_name(hit.entry))
        known.subtract(faults)
        if any(known[fault] < 0 for fault in faults):
            new.append(hit)
    return new


def _fault_keys(hit: LintHit, name: str) -> list[tuple[str, str, str]]:
    at, message, _, parts = hit.problem
    if isinstance(at, Link):
        parts = [f"{at.target}#{at.heading}"]
    return [(name, hit.rule.name, part) for part in parts or [message]]


def describe(
    store: Store, found: Iterable[LintHit], explain: Callable[[Entry, str], str] | None = None
) -> list[Finding]:
    """Turn hits into findings. A broken link gets `explain`'s reason, or else a similar name."""
    findings = []
    nearest_name = cache(store.nearest_name)
    for hit in found:
        entry, rule, at, message = hit.entry, hit.rule, hit.problem.at, hit.problem.message
        if rule.name == BROKEN_LINK and isinstance(at, Link):
            if explain and (reason := explain(entry, at.target)):
                message += f": {reason}"
            elif guess := nearest_name(at.target):
                message += f"; did you mean [[{guess}]]?"
        elif explain and rule.name == UNKNOWN_PREDECESSOR:
            target = hit.problem.parts[0]
            is_missing = not store.resolve(target, entry.path)
            if is_missing and (reason := explain(entry, target)):
                message = f"it supersedes {target}: {reason}"
        findings.append(Finding(entry.path, *_place(store, hit), rule.name, rule.severity, message))
    return sorted(findings)
