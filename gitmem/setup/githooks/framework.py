"""The hooks of pre-commit and prek, which those tools install and remove for us.

pre-commit writes scripts. So does prek, unless it can register its hooks in git's config, as
prek 0.6 does with git 2.54.
"""

import os
import re
import shutil
import sys
from contextlib import suppress

from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.setup import SetupOutcome, run_program
from gitmem.setup.configfile import ConfigFile
from gitmem.setup.githooks import hookconfig, scripts
from gitmem.setup.githooks.scripts import FRAMEWORK, FRAMEWORKS, POST_COMMIT, PRE_COMMIT, PREK
from gitmem.system import files, process

_REBASE_GUARD = """\
# gitmem has nothing to do during a rebase. Any other post-commit hook turns this shortcut off.
if [ -d "$(git rev-parse --git-path rebase-merge)" ] && [ ! -e "$0.legacy" ] &&
    [ "$(grep -cs post-commit {config})" = {lines} ]; then
    exit 0
fi
"""


def install(repo: Repo, config: ConfigFile, stages: list[str], outcome: SetupOutcome) -> None:
    """Install the hooks of these stages. A script of the user's still runs."""
    if lacking := [script for script in scripts.find(repo).values() if script.stage in stages]:
        _install_stages(repo, config, lacking)
    for script in lacking:
        note = "; yours still runs" if script.text and script.runner not in FRAMEWORKS else ""
        if script.stage in hookconfig.configured(config).other_stages:
            note += f"; the other hooks in {config.name} now run at every commit too"
        outcome.done.append(f"Installed the {script.stage} hook{note}")
    for script in scripts.find(repo).values():
        hook = script.custom
        if script.runner in FRAMEWORKS and hook.needs_its_name and scripts.is_private(repo, hook):
            scripts.move_aside(hook)
            kept = scripts.name(repo, hook.kept_path)
            outcome.done.append(f"Moved your {hook.stage} hook to {kept}, where it keeps its name")
    _add_rebase_guard(repo, config)


def _install_stages(repo: Repo, config: ConfigFile, lacking: list[scripts.Script]) -> None:
    tool = _choose_tool(repo, config)
    # Without this flag, a branch from before the config existed could not be committed to.
    flags = ["--allow-missing-config", *(f"--hook-type={script.stage}" for script in lacking)]
    may_register = tool == PREK and repo.runs_config_hooks()
    if may_register and "--scope" in _run(repo, PREK, "install", "--help"):
        # Left to itself in a linked worktree, prek would register the hooks for that one alone.
        scopes = {hook.scope for hook in scripts.registered(repo, PRE_COMMIT)}
        flags.append("--scope=worktree" if "worktree" in scopes else "--scope=repo")
    elif redirection := scripts.redirection(repo):
        cause = f"{redirection}, so no git hook was installed"
        raise GitmemError(cause, "run `git mem init --direct`")
    for script in lacking:
        if script.text and script.runner not in FRAMEWORKS and os.path.lexists(script.legacy.path):
            raise GitmemError(
                f"installing the {script.stage} hook would overwrite {script.legacy.path}",
                f"merge that file into the {script.stage} script, then run `git mem init`",
            )
    _run(repo, tool, "install", *flags)


def _choose_tool(repo: Repo, config: ConfigFile) -> str:
    """The framework that this clone uses, or else the one that can read the config."""
    tools = [PREK, FRAMEWORK] if _prek_hooks(repo) else [FRAMEWORK, PREK]
    for tool in tools:
        if _accepts(repo, tool, config):
            return tool
    refusal = "neither pre-commit nor prek accepts" if _prek(repo) else "pre-commit cannot read"
    raise GitmemError(
        f"{refusal} {config.name}, so no git hook was installed",
        "fix the file, or install prek if it is written for that; then run `git mem init`",
    )


def _accepts(repo: Repo, tool: str, config: ConfigFile) -> bool:
    """Whether a tool can read the config. It is asked, as prek keeps adding its own syntax."""
    if not (_prek(repo) if tool == PREK else config.name == hookconfig.FILE):
        return False
    if tool == FRAMEWORK and not hookconfig.configured(config).other_stages:
        return True
    with suppress(GitmemError):
        _run(repo, tool, "validate-config", config.name)
        return True
    return False


def _prek_hooks(repo: Repo) -> list[scripts.Script]:
    return [hook for hook in scripts.hooks_at(repo, *scripts.STAGES) if hook.runner == PREK]


def _prek(repo: Repo) -> str:
    """The prek on PATH, or else the one that installed this clone's hooks. "" if there is none."""
    return shutil.which(PREK) or next((hook.program for hook in _prek_hooks(repo)), "")


def harmful_scripts(repo: Repo, config: ConfigFile) -> list[tuple[scripts.Script, str]]:
    """pre-commit's scripts in a clone that needs prek instead, each with what it does wrong."""
    found = [script for script in scripts.find(repo).values() if script.runner == FRAMEWORK]
    if not found or scripts.redirection(repo):
        return []
    if not _accepts(repo, FRAMEWORK, config) and _accepts(repo, PREK, config):
        return [(script, f"cannot read {config.name}") for script in found]
    return [
        (script, "runs the same hooks as prek does")
        for script in found
        if any(hook.runner == PREK for hook in scripts.registered(repo, script.stage))
    ]


def _add_rebase_guard(repo: Repo, config: ConfigFile) -> None:
    """Keep a framework from starting for each pick of a rebase, unless another hook needs it."""
    script = scripts.find(repo)[POST_COMMIT]
    needed = POST_COMMIT in hookconfig.configured(config).other_stages
    if needed or script.runner not in FRAMEWORKS or scripts.redirection(repo):
        return
    if "# gitmem" not in script.text:
        shebang, _, rest = script.text.partition("\n")
        lines = sum(POST_COMMIT in line for line in config.text.split("\n"))
        guard = _REBASE_GUARD.format(config=config.name, lines=lines)
        files.write(script.path, f"{shebang}\n{guard}{rest}".encode())


def uninstall_unneeded(repo: Repo, config: ConfigFile) -> list[str]:
    """Uninstall the frameworks from the stages at which they run only our hooks. Returns those."""
    configured, removed = hookconfig.configured(config), []
    # A hook's own manifest may put it at pre-commit, whatever the config's default is.
    needed = {PRE_COMMIT, *configured.other_stages} if configured.other_stages else set()
    for stage in configured.stages:
        before = scripts.hooks_at(repo, stage)
        for hook in before:
            is_shared = hook.scope in ("global", "system", "command")
            if stage not in needed and hook.runner in FRAMEWORKS and not is_shared:
                uninstall(repo, hook)
        if scripts.hooks_at(repo, stage) != before:
            removed.append(stage)
        scripts.move_back(scripts.find(repo)[stage])
    return removed


def uninstall(repo: Repo, hook: scripts.Script) -> None:
    flags = [f"--hook-type={hook.stage}"]
    if hook.scope:
        flags.append("--scope=worktree" if hook.scope == "worktree" else "--scope=repo")
    if hook.runner == PREK and _prek(repo):
        _run(repo, PREK, "uninstall", *flags)
    elif not hook.scope:
        _run(repo, FRAMEWORK, "uninstall", *flags)


def outdated_version(repo: Repo) -> str:
    """The version of a pre-commit that is used here, if it is too old for today's stage names."""
    script = scripts.find(repo)[PRE_COMMIT]
    programs = [script.program if script.runner == FRAMEWORK else "", shutil.which(FRAMEWORK) or ""]
    for program in filter(None, programs):
        if os.path.dirname(program) == os.path.dirname(sys.executable):
            continue
        is_python = not os.path.basename(program).startswith(FRAMEWORK)
        command = [program, *(["-mpre_commit"] if is_python else []), "--version"]
        with suppress(GitmemError):
            # Not in the repository, where a pre_commit.py would be imported.
            printed = run_program(FRAMEWORK, command, os.path.dirname(program))
            if old := re.match(r"pre-commit ((?:[12]\.\d+|3\.[01])\.\d+)", printed):
                return old[1]
    return ""


def too_old(version: str) -> GitmemError:
    cause = f"pre-commit {version} rejects the stage names of our hooks"
    return GitmemError(cause, "install pre-commit 3.2 or newer")


def _run(repo: Repo, tool: str, *arguments: str) -> str:
    """Run prek, or the pre-commit that we depend on."""
    program = [_prek(repo)] if tool == PREK else [*process.PYTHON, "pre_commit"]
    return run_program(f"`{tool} {arguments[0]}`", [*program, *arguments], repo.root)
