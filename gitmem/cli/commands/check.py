"""`git mem lint`, `check` and `stats`: the store's own rules, and the team's.

Hooks and editors run `check`, so what only the others need is imported when they run.
"""

import os
import sys

from gitmem.actions import check
from gitmem.checks import INVALID, UNCHECKED, explain, where
from gitmem.checks.weakening import WEAKENED
from gitmem.cli import diagnostics, output
from gitmem.cli.context import Args
from gitmem.cli.diagnostics import FORMATS, Annotations
from gitmem.cli.frame import (
    ExitCode,
    Output,
    argument,
    at_most_one,
    excludes,
    formats,
    number,
    switch,
)
from gitmem.errors import GitmemError
from gitmem.store.findings import WARNING, Finding
from gitmem.store.snapshot import Snapshot, load_disk
from gitmem.system.files import is_outside
from gitmem.text.wording import count

_UNUSED = "unused-waiver"
_SUMMARIES = {
    INVALID: "A check cannot be run, or fails its own examples",
    UNCHECKED: "A check could not search a file that it covers",
    WEAKENED: "A change removes or weakens a check",
    _UNUSED: "A waiver waives nothing",
}
_NO_CHECKS = "no live entry has a check; name a draft, or write one with `git mem add --forbid`"
_MOST_FOR_A_COMMIT = 5


@at_most_one(
    switch("--staged", "read the index, not the work tree"),
    switch("--fix", "repair what is certain"),
    argument("--root", "DIR", "check any folder of wiki-linked Markdown"),
)
@argument("--since", "REV", "only what came after leaving REV")
@argument("--select", "RULE,...", "only these rules", type=lambda typed: typed.split(","))
@switch("--strict", "exit 1 for warnings too")
@excludes("--since", "--root")
@formats("json", *FORMATS)
def run_lint(args: Args) -> Output:
    from gitmem.actions import lint
    from gitmem.lint import rules

    if args.root is None:
        how = {"staged": args.staged, "since": args.since, "repair": args.fix}
        linted = lint.lint(args.repo, args.config, select=args.select, **how)
    else:
        linted = lint.folder(args.root, args.select)
    store, found, warnings, repaired = linted
    output.warn(*warnings)
    if repaired:
        problems, files = count(len(repaired), "problem"), count(len(set(repaired)), "file")
        output.note(f"repaired {problems} in {files}; `git mem refine --undo` takes that back")
    links = sum(len(entry.links) for entry in store)
    checked = f"{count(len(store), 'entry', 'entries')}, {count(links, 'link')}"
    total = f"{checked}: {diagnostics.tally(found) or 'no problems'}{_since(args)}"
    yield {"entries": len(store), "links": links, "findings": [each._asdict() for each in found]}
    yield from (*map(str, found), total)
    yield Annotations("lint", found, rules.SUMMARIES, total)
    yield ExitCode(diagnostics.fail(found, strict=args.strict))


def _since(args: Args) -> str:
    return f" since {args.since}" if args.since else ""


@argument("entries", "ENTRY", "only these entries' checks", nargs="*")
@at_most_one(
    switch("--staged", "read the index, not the work tree"),
    argument("--since", "REV", "all that came after leaving REV"),
    switch("--all", "old violations too, and every waiver"),
    number("--replay", "which of the last N commits would be flagged"),
)
@at_most_one(
    argument("--path", "PATH", "only these files or folders", nargs="+", action="extend"),
    argument("--stdin-filename", "PATH", "only this file, with its text from stdin"),
)
@switch("--strict", "exit 1 for warnings too")
@excludes("--path", "--staged", "--since", "--replay")
@excludes("--stdin-filename", "--staged", "--since", "--replay")
@formats("json", *FORMATS)
def run_check(args: Args) -> Output:
    return _replay(args) if args.replay else _report(_check(args), args)


def _check(args: Args) -> check.Checked:
    repo, unsaved = args.repo, {}
    paths = [_path(args, typed, must_exist=True) for typed in args.path or ()]
    if args.stdin_filename is not None:
        paths = [_path(args, args.stdin_filename, must_exist=False)]
        unsaved = {paths[0]: sys.stdin.buffer.read()}
    if args.all:
        return check.everything(repo, args.entries, paths, unsaved)
    if args.since is not None:
        return check.since(repo, args.since, args.entries)
    if args.staged:
        return check.staged(repo, args.entries)
    return check.on_disk(load_disk(repo), paths, args.entries, unsaved=unsaved)


def _path(args: Args, typed: str, *, must_exist: bool) -> str:
    """From the repository root. A mistyped path must not pass as a file with no violations."""
    path = args.repo.relative(typed)
    if is_outside(path):
        raise GitmemError(f"{typed} is outside the repository", "name a file in the work tree")
    if must_exist and not os.path.lexists(typed) and Snapshot.head(args.repo).read(path) is None:
        raise GitmemError(f"{typed} does not exist", "give a path from the current folder")
    if not must_exist and os.path.isdir(typed or "."):
        raise GitmemError(f"{typed or '.'} is a folder", "name the file that the text belongs to")
    return path


def _report(checked: check.Checked, args: Args) -> Output:
    output.warn(*checked.warnings)
    faults = [each.finding for each in checked.faults]
    others = [finding for each in checked.weakened for finding in each.findings]
    for path, line, entry, _ in checked.unused:
        message = f"the waiver for {entry} waives nothing; remove it"
        others.append(Finding(path, line, 1, _UNUSED, WARNING, message))
    # An annotation stands beside the code, and has to say everything itself.
    violations = [
        each.finding._replace(message="\n".join([each.message, *each.advice()]))
        for each in checked.violations
    ]
    found = faults + violations + others
    verdict = diagnostics.tally(found) or ("no violations" if args.all else "no new violations")
    waived = f", {len(checked.waived)} waived" if checked.waived else ""
    total = f"{count(len(checked.checks), 'check')}: {verdict}{waived}{_since(args)}"
    total = total if checked.checks or found else _NO_CHECKS
    yield checked.as_json()
    yield from (*map(str, faults), *explain(checked.violations), *map(str, others))
    for path, line, entry, reason in checked.waived:
        yield f"{where(path, line)}: waived: {reason} [{entry}]"
    yield total
    titles = {each.entry: each.check.title for each in checked.violations}
    yield Annotations("check", found, _SUMMARIES | titles, total)
    is_incomplete = args.strict and bool(checked.warnings)
    yield ExitCode(is_incomplete or diagnostics.fail(found, strict=args.strict))


def _replay(args: Args) -> Output:
    if args.format in FORMATS:
        raise GitmemError(f"--replay has no {args.format} format", "use text or json")
    replayed, warnings = check.replay(args.repo, args.replay, args.entries)
    output.warn(*warnings)
    yield {"replay": [each.as_json() for each in replayed]}
    for rule in replayed:
        yield f"{rule.entry}: {rule.summary}"
        for commit, found in rule.flagged:
            yield f"  {commit.id[:10]} {commit.date[:10]} {commit.subject}"
            lines = [f"{where(*each.place)}: {each.excerpt or each.message}" for each in found]
            yield from output.indented(lines, 6, _MOST_FOR_A_COMMIT)
    if not replayed:
        yield _NO_CHECKS
    yield ExitCode(args.strict and any(each.flagged for each in replayed))


@argument("--since", "REV", "count from REV, not from each adoption")
def run_stats(args: Args) -> Output:
    from gitmem.actions import stats

    counted, warnings = stats.stats(args.repo, args.since)
    output.warn(*warnings)
    yield {"rules": list(map(vars, counted))}
    for rule in counted:
        yield f"{rule.entry}: {count(rule.violations, 'violation')} now"
        if rule.since:
            when = "when adopted, " if rule.since == rule.adopted else ""
            past = f"{rule.merged} merged anyway and {rule.waived} waived since"
            yield f"  {rule.violations_then} {when}at {rule.since[:10]}; {past}"
        refused, told = count(rule.refused, "commit"), count(rule.told, "time")
        yield f"  this clone's hooks refused {refused} and told an agent {told}"
        yield from (f"  note: {note}" for note in rule.notes)
    if not counted:
        yield "no live entry has a check; write one with `git mem add --forbid`"
