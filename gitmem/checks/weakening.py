"""Which checks a change removes or weakens."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitmem.checks import IMPORTS, SYNTAX, TEXT, Check, Enforced, Violation
from gitmem.checks.load import Loaded
from gitmem.git import listing
from gitmem.git.changes import Change
from gitmem.git.repo import Repo
from gitmem.store.findings import ERROR, WARNING, Finding
from gitmem.store.store import Store
from gitmem.text import globs
from gitmem.text.wording import count

WEAKENED = "weakened-check"


class Weakened(NamedTuple):
    """A check, as it was before a change weakened it. `how` is a phrase such as "was removed".

    `hidden` is what it would have found in the same change, and now goes unreported or only warns.
    """

    check: Check
    how: str
    hidden: Sequence[Violation] = ()

    @property
    def findings(self) -> list[Finding]:
        """A warning at the check, and one at each violation that it hides."""
        hides = f", which hides {count(len(self.hidden), 'new violation')}" if self.hidden else ""
        message = f"the check of {self.check.entry} {self.how}{hides}"
        before = f"{self.check.entry} would have said, before this change: "
        return [Finding(self.check.path, self.check.line, 1, WEAKENED, WARNING, message)] + [
            Finding(each.path, each.line, each.column, WEAKENED, WARNING, before + each.message)
            for each in self.hidden
        ]

    def as_json(self) -> dict[str, object]:
        hidden = [each.as_json() for each in self.hidden]
        return {
            "entry": self.check.entry,
            "path": self.check.path,
            "how": self.how,
            "hidden": hidden,
        }


def compare(
    repo: Repo, store: Store, before: Sequence[Check], now: Loaded, changed: Sequence[Change]
) -> Iterator[Weakened]:
    """Yield what a change that leads to `store` weakens. A check may move to another entry."""
    after, broken = now.checks, {each.entry for each in now.broken}
    new_blocks, old_blocks = {check.block for check in after}, {check.block for check in before}
    for old in before:
        if old.block in new_blocks:
            continue
        if matching := [new for new in after if _finds_as_much(new, old)]:
            how = _loss(repo, old, matching, changed)
        elif any(new.entry == old.entry and new.block not in old_blocks for new in after):
            how = "looks for something else"
        elif old.entry in broken:
            how = "is now broken"
        elif (entry := store.at(old.path)) and entry.check_blocks and not store.is_live(entry):
            how = f"is now {store.standing(entry)}"
        else:
            how = "was removed"
        if how:
            yield Weakened(old, how)


def with_hidden(weakened: Weakened, then: Sequence[Violation], now: Enforced) -> Weakened:
    """Fill in `hidden`: the violations that the old checks find, `then`, and the new do not."""
    reported = {(each.path, each.line, each.severity) for each in now.violations}
    hidden = [
        each
        for each in then
        if each.check == weakened.check
        and not reported & {(each.path, each.line, each.severity), (each.path, each.line, ERROR)}
    ]
    return weakened._replace(hidden=hidden)


def _finds_as_much(new: Check, old: Check) -> bool:
    """Whether `new` finds all that `old` does. Only the simplest cases are recognised."""
    now, was = new.block, old.block
    if now.kind != was.kind or not set(was.languages) <= set(now.languages):
        return False
    if not was.pattern:
        return new.entry == old.entry or now.files == was.files
    if now.pattern == was.pattern:
        return True
    if was.kind in (SYNTAX, IMPORTS):
        choices = _choices(now.pattern)
        return all(each in choices for each in _choices(was.pattern))
    is_wider = now.pattern.startswith(f"{was.pattern}|") or now.pattern.endswith(f"|{was.pattern}")
    return was.kind == TEXT and is_wider


def _choices(pattern: str) -> list[object]:
    """The modules of an imports check, or a syntax check once for each alternative of its `any`."""
    config = json.loads(pattern)
    if IMPORTS in config:
        return list(config[IMPORTS])
    rule = config.pop("rule")
    choices, rule = (rule.pop("any"), rule) if "any" in rule else ([rule], {})
    return [(each, rule, config) for each in choices]


def _loss(repo: Repo, old: Check, matching: list[Check], changed: Sequence[Change]) -> str:
    """Describe what the `matching` checks no longer enforce of `old`, or return ""."""
    if old.block.severity == ERROR:
        matching = [new for new in matching if new.block.severity == ERROR]
    if not matching:
        return "only warns"
    blocks = [check.block for check in (old, *matching)]
    was, *scopes = ((b.within, b.files, b.excepted, b.partners) for b in blocks)
    if was in scopes:
        return ""
    files = [*(change.path for change in changed), *listing.tracked(repo)]
    renamed = {change.path: change.old_path for change in changed if change.status == "R"}
    # One made-up path for each glob represents future files, unless the glob follows a move.
    moved = [*renamed, *renamed.values()]
    samples = {
        _sample(glob): glob
        for glob in (glob for scope in (was, *scopes) for part in scope for glob in part)
        if not any(globs.matches([glob.lstrip("!")], path) for path in moved)
    }
    for path, name in (*((path, path) for path in files), *samples.items(), ("x", "every file")):
        before = renamed.get(path, path)
        if old.covers(before) and not any(new.covers(path) for new in matching):
            return f"no longer covers {name.lstrip('!')}"
        was_partner = globs.matches(old.block.partners, before)
        if not was_partner and all(globs.matches(new.block.partners, path) for new in matching):
            return f"is now met by a change to {name}"
    return ""


def _sample(glob: str) -> str:
    """Make up a path that the glob matches."""
    path = re.sub(r"\{([^{},]*)[^{}]*\}|\[(\w)[^]]*\]", r"\1\2", glob.lstrip("!").lstrip("/"))
    return re.sub(r"\*+|\?|(?<=/)$", "x", path.removeprefix("./"))
