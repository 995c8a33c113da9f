"""`git mem verify` and `pr`: report what changes to the code mean for the entries."""

import argparse
import os
from collections import Counter
from itertools import groupby

from gitmem.actions import brief as briefs
from gitmem.actions.verify import accept, fix, verify
from gitmem.cli import context, diagnostics, output
from gitmem.code import (
    CHANGED,
    DEAD_NAME,
    FRESH,
    MISSING,
    MOVED,
    NOT_CHECKED,
    PATH,
    RULES,
    Verdict,
    dead_names,
)
from gitmem.code.culprit import Culprit, find_culprits
from gitmem.errors import GitmemError
from gitmem.forge import comment
from gitmem.git import changes
from gitmem.git.repo import Repo
from gitmem.render.brief import Brief, markdown
from gitmem.store import items
from gitmem.store.findings import ERROR, WARNING, Finding
from gitmem.store.snapshot import load_store
from gitmem.store.store import Store

_MOST_HUNK_LINES, _MOST_BRIEF_ROWS = 24, 80
_NEXT_STEPS = {
    FRESH: "",
    CHANGED: "If an entry still holds, say so with `git mem verify --accept ENTRY`.",
    MOVED: "`git mem verify --fix` re-anchors what moved.",
    MISSING: "Where code is gone, update the entry or set `status: archived`.",
    NOT_CHECKED: "",
}


def configure_verify(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--since", metavar="REV", help="report only what this branch invalidated since it left REV")
    add("--strict", action="store_true", help="exit 1 if a source is changed, moved or missing")
    add("--fix", action="store_true", help="re-anchor moved code and add missing fingerprints")
    add(
        "--accept",
        metavar="ENTRY",
        action="extend",
        nargs="+",
        default=[],
        help="record that you checked ENTRY against the code as it is now",
    )
    output.add_format(parser, "github", "sarif", "markdown")


def run_verify(args: argparse.Namespace) -> int:
    repo = context.repository()
    base = changes.branch_point(repo, args.since) if args.since else ""
    refused = bool(args.accept) and not _accept(repo, args.accept)
    if args.accept and args.format == "text" and not (args.fix or args.strict):
        return int(refused)
    if args.fix:
        _fix(repo, base)
    store = load_store(repo)
    found = verify(repo, store, base=base)
    problems = [each for each in found if each.state != FRESH]
    for entry in (each for each in store if not each.readable):
        output.warn(f"{entry.path} was not checked: {entry.problems[0][2]}")
    if args.format == "markdown":
        brief = briefs.of_verification(repo, store, problems, base)
        text = markdown(brief, briefs.files_url(repo) or ".", _MOST_BRIEF_ROWS)
        output.say(text or "No entry was added, retired, touched or made stale.")
    else:
        _report(repo, store, found, base, args)
    return int(refused or (args.strict and bool(problems)))


def _accept(repo: Repo, typed: list[str]) -> bool:
    """Whether every entry could be accepted."""
    with repo.lock():
        store = load_store(repo)
        accepted, left = accept(repo, store, [context.entry(repo, store, name) for name in typed])
    output.error(*left)
    for path in accepted:
        output.note(f"accepted {path}; stage it with the code that you checked")
    return not left


def _fix(repo: Repo, base: str) -> None:
    with repo.lock():
        store = load_store(repo)
        repairs, left = fix(repo, store, verify(repo, store, base=base))
    output.warn(*left)
    for verdict, item in repairs:
        remark = f" ({verdict.detail})" if verdict.detail else ""
        output.note(f"{verdict.entry.path}: {verdict.item} is now {item}{remark}")


def _report(
    repo: Repo, store: Store, found: list[Verdict], base: str, args: argparse.Namespace
) -> None:
    # Dead names only warn, since nothing can accept one in an instruction file.
    dead = dead_names.find(repo, store, [*store.instructions, *dead_names.watched(store)], base)
    listed = {(each.entry.path, each.item) for each in found if each.is_prose}
    unlisted = [x for x in dead if (x.entry.path, x.item) not in listed]
    if args.format in diagnostics.FORMATS:
        severity = ERROR if args.strict else WARNING
        marks = [_finding(store, each, severity) for each in found if each.state != FRESH]
        marks += map(_dead_finding, unlisted)
        diagnostics.print_as(args.format, marks, RULES, "verify")
        return
    culprits = find_culprits(repo, found)
    if args.format == "json":
        in_guides = (x for x in unlisted if x.kind == PATH and not x.entry.layer)
        verdicts = [*found, *{(x.entry.path, x.item): x for x in in_guides}.values()]
        sources = [_verdict_json(each, culprits.get(each.source)) for each in verdicts]
        output.print_json({"sources": sources, "dead_names": [*map(dead_names.as_json, dead)]})
        return
    noteworthy = (each for each in found if each.state != FRESH or each.detail)
    for path, own in groupby(noteworthy, lambda verdict: verdict.entry.path):
        output.say_line(path)
        for verdict in own:
            _print_verdict(verdict, culprits.get(verdict.source))
        output.say()
    for each in unlisted:
        output.say_line(f"{each.entry.path}:{each.line}: {each.summary}")
    if found or not unlisted:
        output.say(_summary(found, args.since))
    if unlisted:
        names = output.count(len(unlisted), "dead name")
        output.say(f"{names}: edit each line, or keep an entry's with `--accept ENTRY`.")


def _dead_finding(dead: Verdict) -> Finding:
    rule = f"source-{dead.state}" if dead.kind == PATH else DEAD_NAME
    return Finding(dead.entry.path, dead.line, 1, rule, WARNING, dead.summary)


def _verdict_json(verdict: Verdict, culprit: Culprit | None) -> dict[str, object]:
    return {
        "entry": verdict.entry.name,
        "path": verdict.entry.path,
        "source": verdict.item,
        "kind": "citation" if verdict.is_prose else "source",
        "state": verdict.state,
        "message": verdict.summary,
        "current": str(verdict.current) if verdict.current else None,
        "commit": culprit.commit.id if culprit and culprit.commit else None,
        "hunk": "\n".join(culprit.hunk) if culprit and culprit.hunk else None,
    }


def _finding(store: Store, verdict: Verdict, severity: str) -> Finding:
    """Changed code is marked where it is, since that line is in the pull request's diff."""
    entry = verdict.entry
    if verdict.state == CHANGED and verdict.current:
        path, line = verdict.current.path, verdict.line
    else:
        path, line = entry.path, items.line_of(verdict.item, store.text(entry))
    message = f'{verdict.summary}; cited by "{entry.title}" ({entry.path})'
    return Finding(path, line, 1, f"source-{verdict.state}", severity, message)


def _print_verdict(verdict: Verdict, culprit: Culprit | None) -> None:
    output.say_line(f"  {verdict.summary}")
    if not culprit:
        return
    commit, hunk = culprit
    if commit:
        who = f"{commit.author}, {commit.date[:10]}"
        output.say_line(f"    in {commit.id[:10]} {commit.subject} ({who})")
    else:
        output.say("    not committed yet")
    # Whole, since a private key is not recognized line by line.
    for line in output.safe("\n".join(hunk)).splitlines()[:_MOST_HUNK_LINES]:
        output.say(f"    {line[:200]}".rstrip())
    if len(hunk) > _MOST_HUNK_LINES:
        output.say(f"    ... and {output.count(len(hunk) - _MOST_HUNK_LINES, 'more line')}")


def _summary(verdicts: list[Verdict], since: str | None) -> str:
    if not verdicts:
        if since:
            return f"Nothing was invalidated since {since}."
        return "No entry has sources yet; `git mem add --source PATH#SYMBOL` ties one to code."
    counts = Counter(verdict.shown_state for verdict in verdicts)
    states = ", ".join(f"{counts[state]} {state}" for state in _NEXT_STEPS if counts[state])
    lines = [f"{output.count(len(verdicts), 'source')}: {states}"]
    if any(v.current and v.current.fingerprint and not v.source.fingerprint for v in verdicts):
        lines.append("`git mem verify --fix` adds the missing fingerprints.")
    return "\n".join(lines + [step for s, step in _NEXT_STEPS.items() if step and counts[s]])


def configure_pr(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--since",
        default="",
        metavar="REV",
        help="the branch that this one left (default: the pull request's base, or the default one)",
    )
    parser.add_argument(
        "--post", action="store_true", help="keep it as one comment on the GitHub pull request"
    )
    parser.add_argument(
        "--number", type=int, metavar="N", help="the pull request (default: the one for HEAD)"
    )
    output.add_format(parser, "markdown")


def run_pr(args: argparse.Namespace) -> int:
    if args.number is not None and (args.number < 1 or not args.post):
        raise GitmemError("--number names a pull request to post on", "use --post --number N")
    repo = context.repository()
    brief, warnings = briefs.of_branch(repo, args.since)
    output.warn(*warnings)
    text = markdown(brief, briefs.files_url(repo))
    if args.format == "json":
        output.print_json(_brief_json(brief) | {"markdown": text})
    elif text:
        output.say(text)
    elif not args.post:
        output.note("the memory has nothing to say about this branch's commits")
    if args.post:
        _post(repo, text, args.number)
    # A brief that reads as a pass must mean that everything was checked.
    return int(bool(brief.faults))


def _post(repo: Repo, text: str, number: int | None) -> None:
    # First, so that it is there whatever becomes of the comment.
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    if summary and text:
        with open(summary, "a", encoding="utf-8", errors="replace") as file:
            file.write(f"{text}\n")
    try:
        number, outcome = briefs.post(repo, text, number)
    except comment.ReadOnly:
        if not summary:
            raise
        output.note("this token cannot comment, as in a fork's pull request; see the job summary")
    else:
        output.note(f"{outcome} on #{number}")


def _brief_json(brief: Brief) -> dict[str, object]:
    return {
        "applies": [each.entry.name for each in brief.applies],
        "findings": [each.as_json() for each in brief.violations]
        + [each.as_json() for each in brief.faults],
        "waived": [each.as_json() for each in brief.waived],
        "stale": [
            {"entry": each.entry.name, "source": each.item, "state": each.state}
            for each in brief.stale
        ],
        "changed_entries": [
            {"entry": each.entry.name, "change": each.kind, "detail": each.how}
            for each in brief.changed
        ],
        "reasons": [each._asdict() for each in brief.behind],
        "weakened_checks": [each.as_json() for each in brief.weakened],
    }
