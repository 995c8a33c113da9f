"""The tools `plan` and `apply`: the steps of `--plan` and `--apply`, for each task."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any

from pydantic import Field

from gitmem.actions import review
from gitmem.actions.adopt import Adoption
from gitmem.actions.lessons import HistoryLearner
from gitmem.capture.writer import Writer
from gitmem.config.load import load
from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.llm import proposals as protocol
from gitmem.llm.proposals import Answers, Plan
from gitmem.mcp.tools import Paths, in_work_tree
from gitmem.refine.evidence import Evidence
from gitmem.refine.proposals import verdicts as ask_for_verdicts
from gitmem.refine.suggestions import Suggestion
from gitmem.store import layout
from gitmem.store.snapshot import load_store
from gitmem.text.redact import redact_json
from gitmem.text.wording import one_of

# A result must stay under the server's limit, so a plan comes a part at a time.
_MAX_CHARACTERS = 36_000
# The characters of evidence that a plan may use.
_ROOM = 40_000
# A plan, and the function that saves its proved proposals and returns the outcome as JSON.
Task = tuple[Plan[Any], Callable[[Answers[Any]], dict[str, Any]]]


def _adopt(repo: Repo, paths: Sequence[str], given: Sequence[Any] | None) -> Task:
    layout.require_store(repo)
    adoption = Adoption(repo, paths)
    asked = adoption.new() if given is None else list(adoption.rules)
    return adoption.plan(asked, _ROOM), partial(adoption.finish, load(repo.root))


def _refine(repo: Repo, paths: Sequence[str], _: object) -> Task:
    config, store = load(repo.root), load_store(repo)
    entries = [store.find(path, path) for path in paths]
    entries = entries or review.due(repo, config, store, drafts=True)
    reviewer = review.Reviewer(config, Evidence(repo, store, entries))

    def finish(answers: Answers[Suggestion]) -> dict[str, Any]:
        verdicts = [first.verdict for first, *_ in answers.proved.values() if first.verdict]
        applied = review.apply(repo, config, verdicts, "refine --apply")
        return {
            "done": [outcome.headline for outcome in applied.outcomes],
            "rejected": answers.rejected,
            "warnings": applied.saved.warnings,
        }

    return ask_for_verdicts(store, reviewer.offline(entries), _ROOM // 4), finish


def _history(repo: Repo, paths: Sequence[str], given: Sequence[Any] | None) -> Task:
    if paths:
        raise GitmemError("history is read whole", "leave out the paths")
    learner = HistoryLearner(Writer(repo, dry_run=given is None), load(repo.root), None, None, "")
    return learner.plan(given), lambda answers: learner.finish(answers).as_json()


_TASKS = {"adopt": _adopt, "history": _history, "refine": _refine}
_Name = Annotated[
    str,
    Field(
        description="adopt: turn the rules in the team's guides into checks. "
        "history: draw lessons from reverts and fixes. refine: review drafts",
        json_schema_extra={"enum": [*_TASKS]},
    ),
]
_Only = Annotated[Paths, Field(description="Only these guides or entries; the same in both steps")]


def plan(repo: Repo, task: _Name, paths: _Only = []) -> str:  # noqa: B006
    """Get a task's instructions, its evidence and its next questions. It changes nothing.

    Answer with `apply`, and call this again until no question is left.
    """
    asked, _ = _task(repo, task, paths, None)
    shown = redact_json(asked.as_json())
    questions = shown[f"{asked.key}s"]
    part = questions[: 2 * asked.batch]
    while True:
        shown |= {f"{asked.key}s": part, "more": len(questions) - len(part)}
        text = json.dumps(shown, ensure_ascii=False)
        if len(text) <= _MAX_CHARACTERS or len(part) <= 1:
            return text
        part.pop()


def apply(
    repo: Repo,
    task: _Name,
    proposals: Annotated[list[dict[str, Any]], Field(description="As the plan's schema says")],
    paths: _Only = [],  # noqa: B006
) -> str:
    """Prove your answers to a plan. Each that fails is returned with its reason, to try again.

    What passes becomes a draft. Verdicts of refine take effect, so get the user's consent first.
    """
    asked, finish = _task(repo, task, paths, proposals)
    outcome = finish(protocol.apply(asked, proposals))
    return json.dumps(redact_json(outcome), ensure_ascii=False)


def _task(repo: Repo, name: str, paths: Sequence[str], given: Sequence[Any] | None) -> Task:
    if name not in _TASKS:
        raise GitmemError(f"there is no task {name}", f"use {one_of(_TASKS)}")
    return _TASKS[name](repo, [in_work_tree(repo, path) for path in paths], given)
