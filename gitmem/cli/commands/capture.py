"""`git mem add` and `self-improve`: write entries by hand, or draft them from history."""

import argparse
from typing import Any

from gitmem.actions.add import CHECK_OPTIONS, ENTRY_OPTIONS, Addition, add
from gitmem.actions.learn import HISTORY_LIMIT, Learned, Learner
from gitmem.actions.lessons import EPISODES, HistoryLearner
from gitmem.capture.writer import Writer
from gitmem.cli import context, frame, output, progress
from gitmem.cli.context import Args
from gitmem.cli.frame import Output, argument, at_most_one, excludes, needs, number, switch
from gitmem.errors import GitmemError
from gitmem.llm import proposals
from gitmem.store import layout
from gitmem.text.wording import count


def _add_options(parser: argparse.ArgumentParser) -> None:
    check = parser.add_argument_group("a check, which stops the change that breaks the entry")
    for option in (*ENTRY_OPTIONS, *CHECK_OPTIONS):
        extra: dict[str, Any] = {"action": "store_true"}
        if option.metavar:
            extra = {"metavar": option.metavar, "action": "append" if option.repeated else "store"}
        group = check if option in CHECK_OPTIONS else parser
        group.add_argument(option.flag, dest=option.key, help=option.meaning, **extra)


@argument("type", "TYPE", ", ".join(layout.FOLDERS), nargs="?")
@argument("title", "TITLE", "the conclusion, in one line", nargs="?")
@argument("--body", "TEXT", "Markdown; - reads stdin", default="")
@frame.Declaration(_add_options)
def run_add(args: Args) -> Output:
    repo, config = args.repo, args.config
    # With --into there is no type to give, so a lone word is a heading.
    title = (args.title or args.type) if args.into else args.title
    typed = Addition.of(args.type or "", title or "", context.text_or_stdin(args.body), vars(args))
    added = add(repo, config, typed)
    output.note(*added.notes)
    output.warn(*added.warnings)
    return [{"entry": added.name, "path": added.path}, added.path]


@argument("rev", "REV|RANGE", "a commit (default: HEAD), or A..B", nargs="?", default="")
@at_most_one(
    switch("--staged", "read the staged change's comments"),
    switch("--history", "keep the best of the past whose code still exists"),
    switch("--pulls", "keep the best of recent pull requests on GitHub"),
    number("--pull", "read one merged pull request"),
)
@argument("--transcript", "FILE", "read a Claude Code, Codex or ZCode conversation")
@at_most_one(
    *frame.plan_flags("the episodes of --history as JSON", "prove JSON lessons"),
    *frame.model_flags("write the drafts"),
)
@number(
    "--limit",
    f"keep the best N (default: {HISTORY_LIMIT} with --history or --pulls, otherwise all; "
    f"a model is asked about {EPISODES} episodes of history)",
)
@switch("--dry-run", "show drafts without writing them")
@switch("--force", "draft again what you once deleted")
@excludes("REV", "--staged", "--pulls", "--pull")
@excludes("--transcript", "--history", "--pulls", "--pull")
@needs("--plan", "--history")
@needs("--apply", "--history")
def run_self_improve(args: Args) -> Output:
    if args.transcript and _is_range(args.rev):
        raise GitmemError("a conversation goes with one change", "name one commit, or none")
    is_dry = args.dry_run or args.plan
    if not is_dry:
        args.retire_duplicates()
    writer = Writer(args.repo, dry_run=is_dry, force=args.force)
    setup = (writer, args.config, args.limit, args.asked_model())
    if args.history and args.repo.is_shallow():
        output.note("this clone is shallow; `git fetch --unshallow` brings the rest of its history")
    if args.plan:
        learner = HistoryLearner(*setup, args.rev)
        output.print_json(learner.plan().as_json())
        output.warn(*learner.past.warnings())
        return
    if args.history:
        learned = _learn_history(HistoryLearner(*setup, args.rev), args.apply)
    else:
        learned = _learn(Learner(*setup), args)
    output.warn(*learned.warnings)
    yield learned.as_json()
    yield from _learned_lines(learned, args.dry_run)
    if learned.stopped:
        raise learned.stopped


def _learn_history(learner: HistoryLearner, path: str | None) -> Learned:
    if path is None:
        return learner.from_history(progress.bar("Reading commits"))
    given = proposals.read(context.file_or_stdin(path))
    return learner.finish(proposals.apply(learner.plan(given), given, progress.bar("Proving")))


def _learn(learner: Learner, args: Args) -> Learned:
    if args.pulls or args.pull:
        return learner.from_pulls(args.pull, progress.bar("Reading pull requests"))
    if args.transcript:
        return learner.from_conversation(args.transcript, args.rev, staged=args.staged)
    if _is_range(args.rev):
        return learner.from_range(args.rev, progress.bar("Reading commits"))
    return learner.from_staged() if args.staged else learner.from_commit(args.rev)


def _is_range(rev: str) -> bool:
    return ".." in rev or "^-" in rev or rev.endswith(("^!", "^@"))


def _learned_lines(learned: Learned, dry_run: bool) -> Output:
    for draft in learned.written:
        yield f"{draft.type}: {draft.title}"
        if dry_run:
            yield f"  > {' '.join((draft.gist or draft.text).split())}"
        if draft.merge_into:
            yield f"  new evidence for {draft.merge_into}"
        rating = "by a model" if draft.signal == "model" else f"score {draft.score:.2f}"
        facts = filter(None, [draft.commit[:12], rating, draft.check and "with a proved check"])
        yield from (f"  {draft.path} ({', '.join(facts)})", "")
    for draft, entry in learned.skipped:
        why = f"{entry} says it already" if entry else "drafted before (--force redrafts it)"
        yield f'Skipped "{draft.title}": {why}.'
    for row in learned.rejected:
        yield f"Rejected {row['episode'] or 'a proposal'}: {row['reason']}"
    if learned.declined:
        yield f"The model skipped {count(len(learned.declined), 'episode')}."
    drafts = count(len(learned.written), "draft")
    if learned.written and dry_run:
        yield f"Would write {drafts}."
    elif learned.written:
        yield f"Wrote {drafts}. Review with `git mem refine --short-term`."
    elif not learned.skipped and not learned.stopped:
        yield f"Nothing to capture: {learned.nothing}"
