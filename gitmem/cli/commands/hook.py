"""`git mem hook`: what git and agents call. Whatever goes wrong here must not stop them."""

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from gitmem.cli import COULD_NOT_RUN, OUR_BUG, output, progress
from gitmem.errors import GitmemError

if TYPE_CHECKING:
    from gitmem.git.repo import Repo
    from gitmem.hooks import Report

PRE_COMMIT, POST_COMMIT = "pre-commit", "post-commit"
# A partial clone would otherwise fetch what it lacks, over the network.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1"}
_HOW_TO_INSTALL = (
    "`git mem` is not on your PATH; get it with `pipx install git+REPO@REV`, "
    "as .pre-commit-config.yaml gives those for gitmem"
)


def dispatch(words: list[str]) -> int:
    if words[0] in (PRE_COMMIT, POST_COMMIT):
        rest = [part for word in words[1:] for part in word.split("=", 1)]
        only = rest[1:] if len(rest) == 2 and rest[0] == "--only" else []
        if rest and rest[0].startswith("-") and not only:
            output.warn(f"hook {words[0]} takes only --only PART, so {rest[0]} was ignored")
        with progress.spinner(f"gitmem, {words[0]}"):
            return _git_hook(words[0], only)
    if len(words) == 1:
        output.warn(f"{words[0]} is not a hook; use pre-commit, post-commit, or HOST EVENT")
        return 0
    return _agent_hook(words[0], words[1])


def _agent_hook(host: str, event: str) -> int:
    os.environ.update(_OFFLINE)
    with suppress(Exception):
        from gitmem.agents import dispatch

        stdin = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
        if answer := dispatch.handle(host, event, stdin, output.note):
            output.verbatim(answer)
            sys.stdout.flush()
    return 0


def _git_hook(stage: str, only: list[str]) -> int:
    from gitmem.git.repo import Repo
    from gitmem.hooks import Report

    # Git sets this for a real commit, and `pre-commit run` does not.
    in_commit = "GIT_INDEX_FILE" in os.environ
    if in_commit:
        os.environ.update(_OFFLINE)
    report = Report()
    with report.guard():
        from gitmem.store.layout import is_left_out, store_in_use

        repo = Repo.find()
        if repo and store_in_use(repo):
            _run_stage(repo, stage, only, report, in_commit)
        elif repo and stage == PRE_COMMIT and only in ([], ["check"]) and is_left_out(repo):
            _run_stage(repo, stage, ["check"], report, in_commit)
    _print(report, in_commit)
    if report.failures and not in_commit:
        expected = all(isinstance(error, GitmemError | OSError) for error in report.failures)
        return COULD_NOT_RUN if expected else OUR_BUG
    return 1 if report.refuses else 0


def _run_stage(
    repo: "Repo", stage: str, only: list[str], report: "Report", in_commit: bool
) -> None:
    def chosen(parts: tuple[str, ...]) -> list[str]:
        if only and only[0] not in parts:
            raise GitmemError(f"{stage} has no part {only[0]}", f"use one of {', '.join(parts)}")
        return only or list(parts)

    if stage == PRE_COMMIT:
        from gitmem.hooks import pre_commit

        pre_commit.run(repo, chosen(pre_commit.PARTS), report, in_commit=in_commit)
    elif in_commit or "PRE_COMMIT" not in os.environ:
        from gitmem.config.load import load
        from gitmem.hooks import catch_up, post_commit

        parts = chosen(catch_up.PARTS)
        config = load(repo.root)
        report.budget = config.hooks.time_budget or report.budget
        post_commit.run(repo, config, parts, report, just_committed=True)


def _print(report: "Report", in_commit: bool) -> None:
    failures = list(dict.fromkeys(map(output.describe, report.failures)))
    errors = report.errors + ([] if in_commit else failures)
    warnings = report.warnings + (failures[:1] if in_commit else [])
    warnings += filter(None, [report.overtime])
    lines = [*map(str, report.findings), *report.explanation]
    lines += [f"gitmem: error: {text}" for text in errors]
    lines += [f"gitmem: warning: {text}" for text in warnings]
    lines += [f"gitmem: {text}" for text in report.notes]
    if any("`git mem " in line for line in lines) and _lacks_the_command():
        lines.append(f"gitmem: {_HOW_TO_INSTALL}")
    with report.guard():
        for line in lines:
            output.to_stderr(line)


def _lacks_the_command() -> bool:
    """Whether this is a teammate who has only the hooks, so that `git mem` fails in their shell."""
    # pre-commit and prek put the environment that they built first on PATH, and leave a mark in it.
    marks = (".install_state_v1", ".install_state_v2", ".prek-hook.json")
    if not any(os.path.exists(os.path.join(sys.prefix, mark)) for mark in marks):
        return False
    import shutil

    hook_bin = os.path.realpath(os.path.dirname(sys.executable))
    others = [folder for folder in os.get_exec_path() if os.path.realpath(folder) != hook_bin]
    return not shutil.which("git-mem", path=os.pathsep.join(others))
