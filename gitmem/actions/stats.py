"""What each rule has done: today's checks, run over the first-parent history since its adoption."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

from gitmem.actions.check import not_checked, not_enforced
from gitmem.checks import FROZEN, PAIR, Check, load
from gitmem.checks.enforce import Enforcer
from gitmem.errors import GitmemError
from gitmem.git import changes, commits, history, listing
from gitmem.git.repo import Repo
from gitmem.lint.rules import empty_scope
from gitmem.store import layout, usage
from gitmem.store.entry import LIVE, MAX_ENTRY_BYTES, parse
from gitmem.store.snapshot import Snapshot, load_disk

# Fewer waivers than this say nothing about a rule.
_MANY_WAIVERS = 3
# A chart has the most steps for which it searches no more than this many old versions of files.
_CHART_STEPS, _CHART_FILES = (16, 8, 4, 2, 1), 400


@dataclass
class Rule:
    """One entry's counts. `names` are all that it has had. None is what this clone cannot know."""

    entry: str
    names: list[str]
    adopted: str | None = None
    since: str | None = None
    violations: int = 0
    violations_then: int | None = None
    merged: int | None = None
    waived: int | None = None
    refused: int = 0
    told: int = 0
    notes: list[str] = field(default_factory=list)


class _ViolationCounter:
    """Counts the violations in a commit's tree, searching each version of a file once."""

    def __init__(self, repo: Repo, checks: Sequence[Check]) -> None:
        # Pair and frozen checks are broken only by a change, and never by a tree.
        self.checks = [check for check in checks if check.block.kind not in (PAIR, FROZEN)]
        # By path and blob, the entry of each violation.
        self._known: dict[tuple[str, str], list[str]] = {}
        self.files = cache(self._files)
        self._repo = repo
        self._is_covered = cache(lambda path: any(check.covers(path) for check in self.checks))

    def _files(self, commit: str) -> set[tuple[str, str]]:
        rows = listing.in_commit(self._repo, commit).items()
        files = ((path, blob) for path, (mode, blob) in rows if mode != listing.SUBMODULE_MODE)
        return {(path, blob) for path, blob in files if self._is_covered(path)}

    def count(self, enforcer: Enforcer, commit: str) -> Counter[str]:
        new = dict(sorted(self.files(commit) - self._known.keys()))
        self._known |= {file: [] for file in new.items()}
        added = [changes.Change("A", path, path, changes.NO_ID, new[path]) for path in new]
        for each in enforcer.survey(self.checks, added).violations:
            self._known[each.path, new[each.path]].append(each.entry)
        return Counter(entry for file in self.files(commit) for entry in self._known[file])


def stats(repo: Repo, since: str | None) -> tuple[list[Rule], list[str]]:
    """Count for each rule from its adoption, or else from `since`. Returns warnings too."""
    on_disk = load.live(repo, load_disk(repo).store).checks
    if not (ids := history.ids(repo, "--first-parent", "HEAD")):
        raise GitmemError("there is no history to count yet", "make a commit first")
    checks, broken = load.live(repo, Snapshot.head(repo).store)
    committed = {check.entry for check in checks}
    checks += [check for check in on_disk if check.entry not in committed]
    rules, ages = _rules(repo, checks), {commit: age for age, commit in enumerate(ids)}
    if since is not None:
        later = history.ids(repo, "--first-parent", "HEAD", f"^{changes.branch_point(repo, since)}")
        for rule in rules.values():
            rule.since = ids[min(len(later or ()), len(ids) - 1)]
            if rule.adopted and ages[rule.adopted] < ages[rule.since]:
                rule.notes.append(f"it was adopted after {since}, so the counts start before it")
    reach = {path: ages[rule.since or ids[0]] for path, rule in rules.items()}
    starts, counter = sorted({0, *reach.values()}), _ViolationCounter(repo, checks)
    # A waiver counts by the name that the entry had at the time.
    replayed = [check._replace(former_names=tuple(rules[check.path].names)) for check in checks]
    merged, waived = Counter[str](), Counter[str]()
    with Enforcer(repo) as enforcer:
        for newer, older in pairwise(starts):
            in_force = [check for check in replayed if reach[check.path] >= older]
            for found in enforcer.replay(in_force, ids[newer : older + 1]):
                merged.update(each.entry for each in found.violations)
                waived.update(each.entry for each in found.waived)
        present = {age: counter.count(enforcer, ids[age]) for age in starts}
    hooks = usage.read(repo, usage.REFUSED), usage.read(repo, usage.TOLD)
    tracked = list(listing.in_commit(repo, "HEAD"))
    for path, rule in rules.items():
        rule.violations = present[0][rule.entry]
        kept, allowed = merged[rule.entry], waived[rule.entry]
        if rule.since:
            rule.violations_then = present[reach[path]][rule.entry]
            rule.merged, rule.waived = kept, allowed
        # Counts are copied to a new name, so adding them up would count some twice.
        rule.refused, rule.told = (max(u.of(name).times for name in rule.names) for u in hooks)
        if allowed > kept and allowed >= _MANY_WAIVERS:
            rule.notes.append(f"mostly waived, {allowed} of {allowed + kept}; narrow or retire it")
        for scope in filter(None, (empty_scope(c, tracked) for c in checks if c.path == path)):
            rule.notes.append(f"{scope} is gone; correct it, or retire the rule")
    return list(rules.values()), [*not_enforced(broken), *not_checked(enforcer.unchecked)]


def trends(repo: Repo, checks: Sequence[Check]) -> dict[str, list[tuple[int, int]]]:
    """By each entry's path, a few commits' distance from HEAD and their violations, oldest first.

    The work is bounded by files and not by the clock, so that a commit always gives the same.
    """
    counter = _ViolationCounter(repo, checks)
    # A partial clone would fetch each old version by itself.
    rules = _rules(repo, counter.checks) if counter.checks and not repo.is_partial() else {}
    ids = (rules and history.ids(repo, "--first-parent", "HEAD")) or []
    reach = {path: ids.index(rule.adopted) for path, rule in rules.items() if rule.adopted}
    if not reach:
        return {}
    oldest = max(reach.values())
    for steps in _CHART_STEPS:
        ages = sorted({*reach.values(), *(oldest * n // steps for n in range(steps))}, reverse=True)
        files = {file for age in ages for file in counter.files(ids[age])}
        if len(files - counter.files(ids[0])) <= _CHART_FILES:
            break
    with Enforcer(repo) as enforcer:
        present = {age: counter.count(enforcer, ids[age]) for age in ages}
    failed = {each.entry for each in enforcer.unchecked}
    return {
        path: [(age, present[age][entry]) for age in ages if age <= reach[path]]
        for path in reach
        if (entry := rules[path].entry) not in failed
    }


def _rules(repo: Repo, checks: Sequence[Check]) -> dict[str, Rule]:
    """Each entry by its path, followed back through renames to the commit that put it in force."""
    rules = {c.path: Rule(c.entry, [c.entry, *c.former_names]) for c in checks}
    head, rev = Snapshot.head(repo), "HEAD"
    pending = {path: rule for path, rule in rules.items() if _is_in_force(head, path)}
    for path in rules.keys() - pending.keys():
        rules[path].since, rules[path].notes = head.rev, ["it is not committed yet"]
    while pending:
        (commit,) = commits.log(repo, "--first-parent", "-1", rev, patches=False, paths=[*pending])
        if not (rev := "".join(commit.parents[:1])) and repo.is_shallow():
            break
        before = Snapshot.commit(repo, rev or listing.empty_tree(repo))
        changed = changes.of_commits(repo, [(commit.id, rev)])[commit.id]
        for change in [change for change in changed if change.path in pending]:
            rule = pending.pop(change.path)
            # Git misses a rename that comes with a large edit.
            gone = (c.path for c in changed if layout.name_of(c.path) in rule.names)
            if was := next((p for p in (change.old_path, *gone) if _is_in_force(before, p)), ""):
                pending[was] = rule
                rule.names += {layout.name_of(was)}.difference(rule.names)
            else:
                rule.adopted = rule.since = commit.id
    for rule in pending.values():
        rule.notes.append("this shallow clone lacks its adoption; run `git fetch --unshallow`")
    return rules


def _is_in_force(snapshot: Snapshot, path: str) -> bool:
    data = snapshot.read(path, MAX_ENTRY_BYTES + 1)
    entry = data and (parse(path, data) if layout.is_entry(path) else snapshot.store.at(path))
    return bool(entry and entry.check_blocks and entry.own_standing == LIVE)
