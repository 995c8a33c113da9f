"""`git mem adopt`: report on the rules that are already written, or turn them into checks."""

from typing import Any

from gitmem.actions.adopt import STATES, Adoption
from gitmem.cli import context, output, progress
from gitmem.cli.context import Args
from gitmem.cli.frame import Hint, Output, argument, at_most_one, model_flags, plan_flags, switch
from gitmem.errors import GitmemError
from gitmem.llm import proposals
from gitmem.llm.backends import input_limit
from gitmem.store import layout
from gitmem.text.wording import count, shortened

# A model skips most of a long guide, and a line for each would bury the drafts.
_MAX_SKIPS_LISTED = 10


@argument("paths", "PATH", "read these guides, not all instruction files", nargs="*")
@at_most_one(
    *plan_flags("the statements for a model, as JSON", "prove JSON proposals"),
    *model_flags("propose the checks"),
)
@switch("--all", "ask again about what was skipped, drafted or deleted")
def run_adopt(args: Args) -> Output:
    adoption = Adoption(args.repo, [args.repo.relative(path) for path in args.paths])
    asked = list(adoption.rules) if args.all or args.apply is not None else adoption.new()
    if args.plan:
        output.print_json(adoption.plan(asked).as_json())
    elif args.apply is not None or args.llm or args.has("--with"):
        yield from _adopt(adoption, asked, args)
    else:
        yield from _report(adoption)


def _adopt(adoption: Adoption, asked: list[str], args: Args) -> Output:
    layout.require_store(args.repo)
    config = args.config
    if model := args.asked_model():
        asked = [id for id in asked if not adoption.enforcing(adoption.rules[id])]
        show = progress.bar(f"Asking about {count(len(asked), 'statement')}")
        answers = model.answer(adoption.plan(asked, input_limit(config)), show)
    else:
        given = proposals.read(context.file_or_stdin(args.apply))
        answers = proposals.apply(adoption.plan(asked), given, progress.bar("Proving the checks"))
    outcome = adoption.finish(config, answers)
    output.warn(*outcome["warnings"])
    yield outcome
    if model and not asked:
        yield "No statement is new. --all asks about the others again."
    else:
        yield from _outcome_lines(adoption, outcome)
    if model and model.failure:
        kept = "what was proved is kept, and the next run goes on from there"
        raise GitmemError(str(model.failure), kept if answers.proved or answers.skipped else "")


def _outcome_lines(adoption: Adoption, outcome: dict[str, Any]) -> Output:
    def place(statement: str) -> str:
        rule = adoption.rules.get(statement)
        return f"{rule.guide.path}:{rule.statement.line}" if rule else statement or "a proposal"

    if len(outcome["skipped"]) <= _MAX_SKIPS_LISTED:
        for row in outcome["skipped"]:
            yield f"Skipped {place(row['statement'])}: {row['reason']}"
    for row in outcome["rejected"]:
        yield f"Rejected {place(row['statement'])}: {row['reason']}"
    yield from (f"Removed the earlier draft {path}" for path in outcome["removed"])
    for row in outcome["adopted"]:
        yield f"Drafted {place(row['statement'])}: {row['title']}"
        yield from (f"  {row['path']}", f"  {row['summary']}")
        yield from (f"  | {match}" for match in row["matches"][:3])
    drafts, skipped, rejected = (len(outcome[key]) for key in ("adopted", "skipped", "rejected"))
    advice = " Review with `git mem refine --short-term`." if drafts else ""
    yield f"Wrote {count(drafts, 'draft')}; {skipped} skipped, {rejected} rejected.{advice}"


def _report(adoption: Adoption) -> Output:
    report = adoption.report()
    yield report
    guides = report["guides"]
    total = {key: sum(row[key] for row in guides) for key in ("written", *STATES)}
    if guides:
        written = count(total["written"], "rule or note", "rules and notes")
        yield f"{written} in {count(len(guides), 'file')}, {total['enforced']} enforced."
        columns = [key for key in total if total[key] or key == "enforced"]
        yield from ("", "".join(f"{key:>9}" for key in columns))
        for row in guides:
            yield "".join(f"{row[key]:9}" for key in columns) + f"  {row['path']}"
    else:
        yield "No rules were found in AGENTS.md, CLAUDE.md, rule files or CONTRIBUTING.md."
        yield "If yours are elsewhere, name the file: `git mem adopt PATH`."
    if pages := report["left_out"]:
        yield from ("", f"Left out {count(len(pages), 'linked page')} of documentation, such as")
        yield f"{pages[0]}. If they hold rules, name them: `git mem adopt PATH`."
    enforced = [
        f"{row['path']}:{row['line']}: {shortened(row['text'], 60)} [{names}]"
        for row in report["statements"]
        if (names := ", ".join(row["enforced_by"]))
    ]
    unread = "{path}:{line}: {host} reads {limit:,} bytes of instructions, and nothing from here on"
    yield from output.section("Enforced", enforced)
    dead = map("{path}:{line}: {message}".format_map, report["dead_names"])
    yield from output.section("Dead names", dead)
    yield from output.section("Cut off", map(unread.format_map, report["cut_off"]))
    if adoption.repo.is_shallow() or adoption.repo.is_partial():
        yield Hint("this clone lacks part of its history, so dead names may be missed")
    if total["drafted"]:
        yield from ("", "`git mem refine --short-term` reviews the drafts.")
    if total["new"]:
        first = "" if layout.has_store(adoption.repo) else "After `git mem init`, "
        command = "`git mem adopt --with claude` (or codex, gemini)"
        yield from ("", f"{first}{command} drafts checks from them.")
