"""`git mem verify` and `pr`: report what changes to the code mean for the entries."""

import os
from collections import Counter
from itertools import groupby

from gitmem import code
from gitmem.actions import brief as briefs
from gitmem.actions.verify import accept, fix, verify
from gitmem.cli import context, output
from gitmem.cli.context import Args
from gitmem.cli.diagnostics import FORMATS, Annotations
from gitmem.cli.frame import Block, ExitCode, Hint, Output, argument, formats, needs, number, switch
from gitmem.code import CHANGED, FRESH, MISSING, MOVED, NOT_CHECKED, PATH, Verdict, dead_names
from gitmem.code.culprit import Culprit, find_culprits
from gitmem.forge import comment
from gitmem.git import changes
from gitmem.git.repo import Repo
from gitmem.render.brief import Brief, markdown
from gitmem.store import items
from gitmem.store.findings import ERROR, WARNING, Finding
from gitmem.store.snapshot import load_store
from gitmem.store.store import Store
from gitmem.text.wording import count

_MAX_BRIEF_ROWS = 80
_ACCEPT = "record that you checked ENTRY against the code as it is now"
_BASE = "the branch that this one left (default: the pull request's base, or the default one)"
_NEXT_STEPS = {
    FRESH: "",
    CHANGED: "If an entry still holds, say so with `git mem verify --accept ENTRY`.",
    MOVED: "`git mem verify --fix` re-anchors what moved.",
    MISSING: "Where code is gone, update the entry or set `status: archived`.",
    NOT_CHECKED: "",
}


@argument("--since", "REV", "report only what this branch invalidated since it left REV")
@switch("--strict", "exit 1 if a source is changed, moved or missing")
@switch("--fix", "re-anchor moved code and add missing fingerprints")
@argument("--accept", "ENTRY", _ACCEPT, action="extend", nargs="+")
@formats("json", "github", "sarif", "markdown")
def run_verify(args: Args) -> Output:
    repo = args.repo
    base = changes.branch_point(repo, args.since) if args.since else ""
    if args.accept and not _accept(repo, args.accept):
        yield ExitCode(1)
    if args.accept and args.format == "text" and not (args.fix or args.strict):
        return
    if args.fix:
        _fix(repo, base)
    store = load_store(repo)
    found = verify(repo, store, base=base)
    problems = [each for each in found if each.state != FRESH]
    output.warn(*(f"{e.path} was not checked: {e.read_error}" for e in store if not e.readable))
    if args.format == "markdown":
        brief = briefs.of_verification(repo, store, problems, base)
        text = markdown(brief, briefs.files_url(repo) or ".", _MAX_BRIEF_ROWS)
        yield Block(text or "No entry was added, retired, touched or made stale.")
    else:
        yield from _report(store, found, base, args)
    if args.strict and problems:
        yield ExitCode(1)


def _accept(repo: Repo, typed: list[str]) -> bool:
    """Accept the named entries. Returns whether all of them could be accepted."""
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


def _report(store: Store, found: list[Verdict], base: str, args: Args) -> Output:
    # Dead names only warn, since nothing can accept one in an instruction file.
    watched = [*store.instructions, *dead_names.watched(store)]
    dead = dead_names.find(args.repo, store, watched, base)
    listed = {(each.entry.path, each.item) for each in found if each.is_prose}
    unlisted = [name for name in dead if (name.entry.path, name.item) not in listed]
    if args.format in FORMATS:
        severity = ERROR if args.strict else WARNING
        marks = [_finding(store, each, severity) for each in found if each.state != FRESH]
        yield Annotations("verify", [*marks, *map(_dead_finding, unlisted)], code.RULES)
        return
    culprits = find_culprits(args.repo, found)
    in_guides = (name for name in unlisted if name.kind == PATH and not name.entry.layer)
    verdicts = [*found, *{(name.entry.path, name.item): name for name in in_guides}.values()]
    sources = [_verdict_json(each, culprits.get(each.source)) for each in verdicts]
    yield {"sources": sources, "dead_names": [*map(dead_names.as_json, dead)]}
    noteworthy = (each for each in found if each.state != FRESH or each.detail)
    for path, group in groupby(noteworthy, lambda verdict: verdict.entry.path):
        yield path
        for verdict in group:
            yield f"  {verdict.summary}"
            if culprit := culprits.get(verdict.source):
                yield from _culprit_lines(culprit)
        yield ""
    yield from (f"{each.entry.path}:{each.line}: {each.summary}" for each in unlisted)
    if found:
        yield from _summary(found)
    elif args.since and not unlisted:
        yield f"Nothing was invalidated since {args.since}."
    elif not unlisted:
        yield "No entry has sources yet; `git mem add --source PATH#SYMBOL` ties one to code."
    if unlisted:
        names = count(len(unlisted), "dead name")
        yield f"{names}: edit each line, or keep an entry's with `--accept ENTRY`."


def _dead_finding(dead: Verdict) -> Finding:
    rule = f"source-{dead.state}" if dead.kind == PATH else code.DEAD_NAME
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
    """Make a finding. Changed code is marked in the code, as that line is in the diff."""
    entry = verdict.entry
    if verdict.state == CHANGED and verdict.current:
        path, line = verdict.current.path, verdict.line
    else:
        path, line = entry.path, items.line_of(verdict.item, store.text(entry))
    message = f'{verdict.summary}; cited by "{entry.title}" ({entry.path})'
    return Finding(path, line, 1, f"source-{verdict.state}", severity, message)


def _culprit_lines(culprit: Culprit) -> Output:
    if commit := culprit.commit:
        yield f"    in {commit.id[:10]} {commit.subject} ({commit.author}, {commit.date[:10]})"
    else:
        yield "    not committed yet"
    # Whole, since a private key is not recognized line by line.
    lines = output.safe("\n".join(culprit.hunk)).splitlines()
    yield from output.indented([line[:200] for line in lines], by=4, most=24)


def _summary(verdicts: list[Verdict]) -> Output:
    counts = Counter(verdict.shown_state for verdict in verdicts)
    states = ", ".join(f"{counts[state]} {state}" for state in _NEXT_STEPS if counts[state])
    yield f"{count(len(verdicts), 'source')}: {states}"
    if any(v.current and v.current.fingerprint and not v.source.fingerprint for v in verdicts):
        yield "`git mem verify --fix` adds the missing fingerprints."
    yield from (step for state, step in _NEXT_STEPS.items() if step and counts[state])


@argument("--since", "REV", _BASE, default="")
@switch("--post", "keep it as one comment on the GitHub pull request")
@number("--number", "the pull request (default: the one for HEAD)")
@needs("--number", "--post")
@formats("json", "markdown")
def run_pr(args: Args) -> Output:
    brief, warnings = briefs.of_branch(args.repo, args.since)
    output.warn(*warnings)
    text = markdown(brief, briefs.files_url(args.repo))
    yield _brief_json(brief) | {"markdown": text}
    if text:
        yield Block(text)
    elif not args.post:
        yield Hint("the memory has nothing to say about this branch's commits")
    if args.post:
        _post(args.repo, text, args.number)
    # A brief that reads as a pass must mean that everything was checked.
    yield ExitCode(bool(brief.faults))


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
