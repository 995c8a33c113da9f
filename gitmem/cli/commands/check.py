"""`git mem lint`, `check` and `stats`: the store's own rules, and the team's.

Hooks and editors run `check`, so what only the others need is imported when they run.
"""

import os
import sys

from gitmem.actions import check
from gitmem.checks import INVALID, UNCHECKED, explain, where
from gitmem.checks.weakening import WEAKENED
from gitmem.cli import frame, output
from gitmem.cli.context import Args
from gitmem.cli.diagnostics import FORMATS, Annotations
from gitmem.cli.frame import ExitCode, Output, argument, at_most_one, excludes, formats, switch
from gitmem.errors import GitmemError
from gitmem.store.findings import ERROR, Finding, tally
from gitmem.store.snapshot import load_disk
from gitmem.system.files import is_outside
from gitmem.text.wording import count

_SUMMARIES = {
    INVALID: "A check cannot be run, or fails its own examples",
    UNCHECKED: "A check could not search a file that it covers",
    WEAKENED: "A change removes or weakens a check",
    check.UNUSED: "A waiver waives nothing",
}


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
        options = {"staged": args.staged, "since": args.since, "repair": args.fix}
        linted = lint.lint(args.repo, args.config, select=args.select, **options)
    else:
        linted = lint.folder(args.root, args.select)
    store, found, warnings, repaired = linted
    output.warn(*warnings)
    if repaired:
        problems, files = count(len(repaired), "problem"), count(len(set(repaired)), "file")
        output.note(f"repaired {problems} in {files}; `git mem refine --undo` takes that back")
    links = sum(len(entry.links) for entry in store)
    checked = f"{count(len(store), 'entry', 'entries')}, {count(links, 'link')}"
    total = f"{checked}: {tally(found) or 'no problems'}{_since(args)}"
    yield {"entries": len(store), "links": links, "findings": [each._asdict() for each in found]}
    yield from (*map(str, found), total)
    yield Annotations("lint", found, rules.SUMMARIES, total)
    yield ExitCode(_fails(found, args))


def _fails(findings: list[Finding], args: Args) -> bool:
    return any(args.strict or finding.severity == ERROR for finding in findings)


def _since(args: Args) -> str:
    return f" since {args.since}" if args.since else ""


@argument("entries", "ENTRY", "only these entries' checks", nargs="*")
@at_most_one(
    switch("--staged", "read the index, not the work tree"),
    argument("--since", "REV", "all that came after leaving REV"),
    switch("--all", "old violations too, and every waiver"),
    frame.number("--replay", "which of the last N commits would be flagged"),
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
    paths = [check.known_path(repo, _path(args, typed)) for typed in args.path or ()]
    if (name := args.stdin_filename) is not None:
        if os.path.isdir(name or "."):
            raise GitmemError(f"{name or '.'} is a folder", "name the file that the text is of")
        paths = [_path(args, name)]
        unsaved = {paths[0]: sys.stdin.buffer.read()}
    if args.all:
        return check.everything(repo, args.entries, paths, unsaved)
    if args.since is not None:
        return check.since(repo, args.since, args.entries)
    if args.staged:
        return check.staged(repo, args.entries)
    return check.on_disk(load_disk(repo), paths, args.entries, unsaved=unsaved)


def _path(args: Args, typed: str) -> str:
    if is_outside(path := args.repo.relative(typed)):
        raise GitmemError(f"{typed} is outside the repository", "name a file in the work tree")
    return path


def _report(checked: check.Checked, args: Args) -> Output:
    output.warn(*checked.warnings)
    others = checked.other_findings
    total = checked.total("no violations" if args.all else "no new violations", _since(args))
    yield checked.as_json()
    yield from (*explain(checked.violations), *map(str, others))
    for path, line, entry, reason in checked.waived:
        yield f"{where(path, line)}: waived: {reason} [{entry}]"
    yield total
    # An annotation is shown alone beside the code, so it includes the advice.
    findings = [
        violation.finding._replace(message="\n".join([violation.message, *violation.advice()]))
        for violation in checked.violations
    ]
    titles = {violation.entry: violation.check.title for violation in checked.violations}
    yield Annotations("check", findings + others, _SUMMARIES | titles, total)
    yield ExitCode(_fails(findings + others, args) or bool(args.strict and checked.warnings))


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
            yield from output.indented(lines, by=6, most=5)
    if not replayed:
        yield check.NO_CHECKS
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
