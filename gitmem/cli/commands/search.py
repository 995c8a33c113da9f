"""`git mem recall`, `why` and `index`: find reasons for a question, or for a piece of code.

`why` needs no search index, so what only the others need is imported when they run.
"""

from gitmem.actions import why
from gitmem.cli import context, output, progress
from gitmem.cli.context import Args
from gitmem.cli.frame import Block, Hint, Output, argument, at_most_one, needs, number, switch
from gitmem.config.load import save_user, user_file
from gitmem.errors import GitmemError
from gitmem.recall import results
from gitmem.recall.results import COMMIT, CONVERSATION, Reason
from gitmem.store.conversations import OWNER
from gitmem.text.reasons import pull_request
from gitmem.text.redact import redact
from gitmem.text.wording import count, one_of, shortened

_MAX_TEXT_LENGTH = 600
_LIMIT_HELP = "show at most N results, linked entries included (default: %(default)s)"
_NOUNS = {
    results.ENTRY: ("entry", "entries"),
    results.RECORD: ("decision record", "decision records"),
    results.INSTRUCTIONS: ("instruction file", "instruction files"),
    results.PAGE: ("design page", "design pages"),
    COMMIT: ("commit", "commits"),
    CONVERSATION: ("conversation", "conversations"),
}


@argument("query", "QUERY", "a question or keywords; - reads standard input", nargs="+")
@number("--limit", _LIMIT_HELP, default=results.DEFAULT_LIMIT)
@number("--budget", "show only whole results that fit in TOKENS", metavar="TOKENS")
@switch("--deep", "go on even after a confident hit")
@switch("--local", "do not ask Hindsight")
def run_recall(args: Args) -> Output:
    from gitmem.actions import recall

    query = context.text_or_stdin(" ".join(args.query))
    options = {"deep": args.deep, "local": args.local, "progress": progress.bar("Indexing")}
    answer = recall.for_question(args.repo, args.config, query, args.limit, reader=OWNER, **options)
    output.warn(answer.warning)
    found = answer.results
    shown = results.pack(found, args.budget, _as_text) if args.budget else found
    rows = list(map(_as_json, shown))
    yield {"results": rows, "confident": answer.confident, "missing": answer.missing}
    if shown:
        yield Block("\n\n".join(map(_as_text, shown)))
    if left_out := len(found) - len(shown):
        yield Hint(f"{count(left_out, 'result')} did not fit; raise --budget for more")
    elif not shown:
        yield Hint("nothing relevant found; try other words, `git mem list` or `git mem why PATH`")
    if shown and answer.missing:
        yield Hint(f"no result mentions {one_of(answer.missing, 6)}")


def _as_json(reason: Reason) -> dict[str, object]:
    return reason._asdict() | {"later": [each.ref for each in reason.later]}


def _as_text(result: Reason) -> str:
    text = " ".join(result.text.split())
    # A memory's title is often just its first line, and a draft's its one sentence.
    if result.kind == results.HINDSIGHT:
        text = text.removeprefix(result.title).strip()
    elif text.rstrip(".").casefold() == result.title.rstrip(".").casefold():
        text = ""
    is_conversation = result.kind == CONVERSATION
    parts = result.text.split("\n") if is_conversation else [shortened(text, _MAX_TEXT_LENGTH)]
    lines = [line for part in parts for line in output.wrap(part, indent=4)]
    return "\n    ".join(map(output.one_line, [result.heading, *lines, result.source]))


@argument("place", "PATH[:LINE|#SYMBOL]", "a file, a folder, lines (:10-20) or a symbol")
@number("--limit", "show at most N commits (default: 10)", least=0, default=10)
def run_why(args: Args) -> Output:
    place, answers, nearby = why.why(args.repo, args.place, args.limit, OWNER)
    rows = [_as_json(each) | {"where": _where(each), "pull": _pull(each)} for each in answers]
    yield {"results": rows, "nearby": nearby}
    paragraphs = list(map(_explanation, answers))
    if not answers:
        yield f"No entry covers {args.place}, and no commit that shaped it gives a reason."
    if nearby:
        others = count(nearby, "entry is", "entries are")
        more = f"{others} about other parts of this file; see `git mem why {place.path}`."
        paragraphs.append(output.one_line(more))
    if paragraphs:
        yield Block("\n\n".join(paragraphs))
    if args.repo.is_shallow():
        yield Hint("this clone is shallow; `git fetch --unshallow` brings the older reasons")


def _pull(reason: Reason) -> int | None:
    return pull_request(reason.title) if reason.kind == COMMIT else None


def _where(reason: Reason) -> str:
    pull = f"pull request #{_pull(reason)}" if _pull(reason) else ""
    facts = [reason.author or reason.ref, reason.date[:10], pull]
    return reason.path or ", ".join(filter(None, facts))


def _explanation(reason: Reason) -> str:
    heading = f"{reason.ref[:10]} {reason.title}" if reason.kind == COMMIT else reason.heading
    text = "" if reason.text in reason.title else redact(reason.text)
    # A commit's author has wrapped it already, and it may hold code.
    lines = text.expandtabs().split("\n") if "\n" in text else output.wrap(text, indent=4)
    lines += [*filter(None, [reason.note]), *(f"replaces {name}" for name in reason.replaces)]
    below = output.indented([*lines, f"({_where(reason)})"], 4)
    return "\n".join(map(output.one_line, [heading, *below]))


@at_most_one(
    switch("--semantic", "search by meaning too, in all your repositories; downloads 23 MB once"),
    switch("--no-semantic", "search by words alone"),
)
@argument("--model", "MODEL", "with --semantic: a folder, or a name at Hugging Face")
@needs("--model", "--semantic")
def run_index(args: Args) -> Output:
    from gitmem.actions import index

    repo, config = args.repo, args.config
    if args.semantic:
        _require_semantic_extra()
        index.turn_meaning_on(config, args.model)
    elif args.no_semantic:
        save_user({"recall.semantic": None})
    if args.semantic or args.no_semantic:
        state, config = "on" if args.semantic else "off", args.settings()
        output.note(f"search by meaning is {state}, as saved in {user_file()}")
        if config.recall.semantic != args.semantic:
            output.warn(f"{config.origins['recall.semantic']} overrides that; unset it")
    built = index.build(repo, config, progress.bar("Indexing"))
    output.warn(built.warning)
    size = {kind: built.size.get(kind, 0) for kind in _NOUNS}
    yield {"indexed": size, "semantic": built.semantic, "embedded": built.embedded}
    indexed = ", ".join(count(n, *_NOUNS[kind]) for kind, n in size.items() if n)
    by = f"words and meaning ({config.recall.model})" if built.semantic else "words"
    yield from output.rows([("Indexed", indexed or "nothing yet"), ("Search", f"by {by}")])


def _require_semantic_extra() -> None:
    from gitmem.recall import embedding
    from gitmem.setup import origin

    if not embedding.is_installed():
        cause = "search by meaning needs the `semantic` extra"
        raise GitmemError(cause, f"add it with `{origin.command_to_add(*origin.SEMANTIC)}`")
