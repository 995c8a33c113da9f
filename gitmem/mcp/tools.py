"""The tools. Each calls an action and answers in text. The model reads their docstrings."""

import inspect
import os
import re
from collections.abc import Callable, Iterable
from inspect import Parameter
from typing import Annotated, Any

from mcp.server.mcpserver import Context
from pydantic import BeforeValidator, Field

from gitmem.actions import add, browse
from gitmem.actions import check as check_action
from gitmem.actions import recall as recall_action
from gitmem.actions import why as why_action
from gitmem.checks import explain
from gitmem.config.load import load
from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.recall.context_block import ContextBlock
from gitmem.recall.results import ENTRY, RECORD, Reason
from gitmem.store import layout, usage
from gitmem.store.conversations import OWNER, Reader
from gitmem.store.snapshot import Snapshot, load_disk
from gitmem.system import files
from gitmem.text.wording import one_of

_DEFAULT_RESULTS, _MAX_RESULTS, _MAX_COMMITS, _MAX_FINDINGS = 5, 100, 10, 20
_MAX_ANSWER_BYTES, _MAX_FULL_TEXT_CHARACTERS = 35_000, 12_000
# Models send null for what they leave out, and one path for a list of them. The schema cannot say
# so, since some clients refuse one in which a value may be null.
_Limit = Annotated[
    int, Field(ge=1), BeforeValidator(lambda given: _DEFAULT_RESULTS if given is None else given)
]
Paths = Annotated[
    list[str],
    BeforeValidator(lambda given: [given] if given and isinstance(given, str) else given or []),
]
_Text = Annotated[str, BeforeValidator(lambda given: given or "")]
_Switch = Annotated[bool, BeforeValidator(lambda given: given or False)]


def recall(
    repo: Repo,
    context: Context[Any, Any],
    query: Annotated[str, Field(description="A question, or a few keywords")],
    limit: Annotated[_Limit, Field(description="The most results to return")] = _DEFAULT_RESULTS,
) -> str:
    """Search the project's decisions, rules, known traps and commit history.

    Use it before choosing an approach or searching the code widely. The best come first and
    whole, and `show` gives an entry that is only named. Check one that is unreviewed, proposed or
    stale against the code. One that is weak only shares a few words with the query.
    """
    limit, reader = min(limit, _MAX_RESULTS), _reader(repo, context)
    answer = recall_action.for_question(repo, load(repo.root), query, limit, reader=reader)
    parts = [_as_text(repo, answer.results) or "Nothing relevant is recorded."]
    if answer.results and answer.missing:
        parts.append(f"No result mentions {one_of(answer.missing, 6)}.")
    return _paragraphs([*parts, answer.warning and f"Warning: {answer.warning}"])


def why(
    repo: Repo,
    context: Context[Any, Any],
    target: Annotated[
        str, Field(description="PATH, PATH:LINE, PATH:FIRST-LAST or PATH#SYMBOL, from the root")
    ],
) -> str:
    """Explain why a file, folder or piece of code is as it is.

    Gives the entries that cover it, then the commits that shaped it and say why. Use it before
    changing or removing code whose purpose is unclear.
    """
    place, answers, nearby = why_action.why(
        repo, in_work_tree(repo, target), _MAX_COMMITS, _reader(repo, context)
    )
    nothing = f"No entry covers {target}, and no commit that shaped it gives a reason."
    more = f"Other parts of this file have {nearby} more; ask about {place.path}."
    return _paragraphs([_as_text(repo, answers) or nothing, more if nearby else ""])


def _reader(repo: Repo, context: Context[Any, Any]) -> Reader | None:
    """The reader of kept conversations, or None unless this client's own are kept too."""
    client = context.session.client_params
    name = client.client_info.name.lower() if client else ""
    # A client's name contains its host's. Plain "claude" would match the desktop app too.
    hosts = (host.replace("claude", "claude-code") for host in load(repo.root).agents.keep_hosts)
    return OWNER if any(host in name for host in hosts) else None


def _as_text(repo: Repo, reasons: list[Reason]) -> str:
    """Record the reasons as used, and format them as a hook does, but with more room."""
    usage.record(repo, [reason.ref for reason in reasons if reason.kind in (ENTRY, RECORD)])
    block = ContextBlock(most=_MAX_ANSWER_BYTES, share=_MAX_FULL_TEXT_CHARACTERS)
    store = Snapshot.disk(repo).store if any(reason.path for reason in reasons) else None
    block.add_reasons(store, reasons, whole=len(reasons), named=len(reasons))
    return block.text()


def show(
    repo: Repo, entry: Annotated[str, Field(description="Its name or path, as a result gave it")]
) -> str:
    """Read one entry or decision record whole, with what replaced it and what links to it."""
    shown = browse.show(repo, load(repo.root), in_work_tree(repo, entry))
    usage.record(repo, [shown["entry"]])
    return browse.as_text(shown)


def check(
    repo: Repo,
    paths: Annotated[
        Paths, Field(description="Only these files or folders; all if there are none")
    ] = [],  # noqa: B006
) -> str:
    """Check uncommitted changes against the project's rules, as the commit hook will.

    Reports only new violations, each with its rule and the reason for it. Use it before a commit.
    """
    trees: dict[str, tuple[Repo, list[str]]] = {}
    for path in paths or ["."]:
        folder = os.path.abspath(path.replace("\0", ""))
        while not os.path.isdir(folder):
            folder = os.path.dirname(folder)
        # The path may be in another worktree of this clone.
        tree = Repo.find(folder) or repo
        if tree.common_dir != repo.common_dir or tree.root == repo.root:
            tree = repo
        inside = in_work_tree(tree, path if tree is repo else os.path.abspath(path))
        _, chosen = trees.setdefault(tree.root, (tree, []))
        chosen.append(tree.relative(inside))
    reports = {tree.root: _check_in(tree, chosen) for tree, chosen in trees.values()}
    if not os.path.isdir(os.path.join(repo.common_dir, "worktrees")):
        return _paragraphs(reports.values())
    # The host starts us once, and does not say when its agent moves.
    parts = [f"In the worktree {root}:\n{text}" for root, text in reports.items()]
    return _paragraphs([*parts, "To check another worktree, give its full path."])


def _check_in(repo: Repo, chosen: list[str]) -> str:
    paths = [check_action.known_path(repo, path) for path in chosen]
    checked = check_action.on_disk(load_disk(repo), [] if "." in paths else paths)
    lines = [*explain(checked.violations, _MAX_FINDINGS), *map(str, checked.other_findings)]
    return "\n".join([*lines, *(f"Warning: {each}" for each in checked.warnings), checked.total()])


def _with_options_of_add(tool: Callable[..., str]) -> Callable[..., str]:
    """Put an argument for each option of `git mem add` in the place of `**options`."""
    signature = inspect.signature(tool)
    parameters = list(signature.parameters.values())[:-1]
    for option in (*add.ENTRY_OPTIONS, *add.CHECK_OPTIONS):
        single = (_Text, "") if option.metavar else (_Switch, False)
        kind, default = (Paths, []) if option.repeated else single
        about = "For a check: " if option in add.CHECK_OPTIONS else ""
        form = option.metavar or "only if the user asks"
        meaning = f"{about}{option.meaning.replace('--', '')} ({form})"
        # With an alias, because `except` cannot name a parameter.
        hint = Annotated[kind, Field(description=meaning, alias=option.key)]  # type: ignore[valid-type]
        parameters.append(
            Parameter(f"{option.key}_", Parameter.KEYWORD_ONLY, default=default, annotation=hint)
        )
    tool.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return tool


@_with_options_of_add
def remember(
    repo: Repo,
    type: Annotated[
        _Text,
        Field(
            description="decision: a choice, with what lost. knowledge: a fact that was slow to "
            "find. pipeline: steps for a recurring task. maxim: a rule that every change must "
            "keep, everywhere or where it applies. Needed, unless `into` is given",
            json_schema_extra={"enum": [*layout.FOLDERS]},
        ),
    ] = "",
    title: Annotated[
        _Text, Field(description="The lesson in one line; with `into`, a heading")
    ] = "",
    body: Annotated[str, Field(description="Markdown: the conclusion first, then the reason")] = "",
    **options: Any,
) -> str:
    """Save a lesson that the diff does not show: a root cause, a rejected option, a trap, a rule.

    It becomes a draft for the team to review, without secrets. Call `recall` first, so as not to
    repeat an entry. Most changes teach nothing. A rule can have a check, which stops the change
    that breaks it: give `forbid`, `pattern` or `imports`, and an example that `fails`.
    """
    given = {key.removesuffix("_"): value for key, value in options.items()}
    if not (body.strip() or given.get("into")):
        raise GitmemError("the body is empty", "give the conclusion, and the reason for it")
    for source in given.get("sources", ()):
        in_work_tree(repo, source)
    typed = add.Addition.of(type, title, body, given)
    added = add.add(repo, load(repo.root), typed)
    warnings = [f"Warning: {warning}" for warning in added.warnings]
    wrote = "Extended" if typed.into else "Wrote" if typed.long_term else "Wrote the draft"
    return "\n".join([f"{wrote} {added.path}; commit it with the change.", *added.notes, *warnings])


def in_work_tree(repo: Repo, typed: str) -> str:
    paths = (typed, re.split(r"[#:]", typed)[0] or ".")
    if "\0" in typed or not all(files.inside(repo.root, path) for path in paths):
        cause = f"{typed!r} is outside the work tree"
        raise GitmemError(cause, "give a path from the repository's root")
    return typed


def _paragraphs(parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, parts))
