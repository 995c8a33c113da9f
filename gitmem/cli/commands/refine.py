"""`git mem refine` and `mv`: review, merge and rename entries."""

from collections.abc import Sequence
from functools import partial

from gitmem.actions import review
from gitmem.cli import context, frame, output, progress
from gitmem.cli.context import Args
from gitmem.cli.frame import Output, argument, at_most_one, excludes, switch
from gitmem.cli.review import Walk, terminal, view
from gitmem.refine import compress, transaction, verdicts, workspace
from gitmem.refine.evidence import Evidence
from gitmem.store import layout
from gitmem.store.entry import Entry
from gitmem.store.snapshot import load_store


@argument("entry", "ENTRY", "review these, in place of the due drafts", nargs="*")
@switch("--all", "review every entry, drafts first")
@switch("--short-term", "review every draft, due or not")
@switch("--compress", "find entries that could become one")
@at_most_one(*frame.model_flags("make the suggestions"))
@at_most_one(
    *frame.plan_flags("the review", "apply JSON verdicts"),
    switch("--undo", "take back the last run"),
)
@excludes("--apply", "ENTRY", "--llm", "--with")
@excludes("--undo", "ENTRY", "--llm", "--with", "--all", "--compress")
def run_refine(args: Args) -> Output:
    if args.undo:
        return _undo(args)
    if args.apply is not None:
        return _apply(args)
    repo, config, store = args.repo, args.config, load_store(args.repo)
    paths = dict.fromkeys(context.entry(repo, store, typed).path for typed in args.entry)
    entries = [store.by_path[path] for path in paths]
    if not entries and not args.compress:
        entries = review.due(repo, config, store, drafts=args.short_term, everything=args.all)
    evidence = Evidence(repo, store, entries)
    reviewer = review.Reviewer(config, evidence, args.asked_model(), output.warn)
    run = _compress if args.compress else _review
    return run(reviewer, entries, args)


def _review(reviewer: review.Reviewer, entries: Sequence[Entry], args: Args) -> Output:
    store, is_text = reviewer.evidence.store, args.format == "text"
    if is_text and not entries:
        yield "Nothing is due. --short-term reviews every draft, and --all every entry."
    elif is_text and terminal.is_interactive() and not args.plan:
        Walk(reviewer).review(entries)
    else:
        reviews = reviewer.plan(entries, progress.bar("Asking the model"))
        yield {"entries": [view.review_json(store, item) for item in reviews]}
        if is_text:
            view.View().plan(store, reviews)


def _compress(reviewer: review.Reviewer, entries: Sequence[Entry], args: Args) -> Output:
    store = reviewer.evidence.store
    found = compress.candidates(store, entries)
    if args.format == "json":
        rows = [view.candidate_json(store, item, reviewer.compose(item)) for item in found]
        yield {"candidates": rows}
    elif not found:
        yield "Nothing to compress: no entries share a pattern or repeat a passage."
    elif terminal.is_interactive() and not args.plan:
        Walk(reviewer).compress(found)
    else:
        screen = view.View()
        for number, candidate in enumerate(found, 1):
            screen.candidate(candidate, reviewer.compose(candidate), f"[{number}/{len(found)}]")
            screen.line()
        screen.line(view.ONLY_SHOWN)


def _apply(args: Args) -> Output:
    repo, text = args.repo, context.file_or_stdin(args.apply)
    plan = verdicts.parse(text, partial(context.entry, repo, load_store(repo)))
    applied = review.apply(repo, args.config, plan, "refine --apply")
    yield from view.report(applied)
    yield f"{view.UNDO_HINT}." if applied.saved.number else "Nothing was changed."


def _undo(args: Args) -> Output:
    if (repo := args.repo_if_any) and (notice := transaction.roll_back(repo)):
        # The killed run is the one that the user means, not the one before it.
        output.note(f"{notice}; run this again to undo the last finished run")
        return
    undone, warnings = workspace.undo(args.repo, args.config)
    output.warn(*warnings)
    labels = list(dict.fromkeys(undone.labels))
    changed = {"restored": undone.restored, "removed": undone.removed}
    yield {"undone": labels, **changed}
    yield f"Undid `git mem {', '.join(labels)}`"
    yield from (f"  {verb} {path}" for verb, paths in changed.items() for path in paths)


@argument("old", "OLD", "the entry, by name or path")
@argument("new", "NEW", "a slug, a full name, a layer, or a path")
def run_mv(args: Args) -> Output:
    entry = context.entry(args.repo, load_store(args.repo), args.old)
    # Only what looks like a file is taken from the current folder: a name means the same anywhere.
    as_path = args.repo.relative(args.new)
    is_path = args.new.endswith(".md") or args.new.startswith((".", "/"))
    wanted = as_path if is_path and as_path.startswith(f"{layout.STORE}/") else args.new
    return view.report(review.rename(args.repo, args.config, entry, wanted))
