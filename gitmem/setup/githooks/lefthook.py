"""Our commands in lefthook's config. Lefthook moves any other script out of its stages."""

import os
import re
import shutil
from contextlib import suppress

from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.setup import SetupOutcome, configfile, run_program
from gitmem.setup.configfile import value_at, with_key
from gitmem.setup.githooks import scripts
from gitmem.setup.githooks.scripts import LEFTHOOK, POST_COMMIT, PRE_COMMIT, STAGES
from gitmem.system import files

# In the order in which lefthook looks for them.
_FILES = [
    f"{folder}{LEFTHOOK}{scope}.{extension}"
    for scope in ("", "-local")
    for extension in ("yml", "yaml", "json", "jsonc", "toml")
    for folder in ("", ".", ".config/")
]
_COMMANDS: dict[str, dict[str, object]] = {
    PRE_COMMIT: {
        "run": "if command -v git-mem >/dev/null && git-mem hook pre-commit; then exit 0; "
        "elif git-mem --version >/dev/null 2>&1; then exit 1; "
        "else echo git-mem is not on PATH or cannot start, so nothing was checked; fi"
    },
    POST_COMMIT: {
        "run": "if command -v git-mem >/dev/null; then git-mem hook post-commit; fi",
        "skip": ["rebase"],
    },
}


def configs(repo: Repo) -> dict[str, str]:
    """The text of each config, by name."""
    names = [name for name in _FILES if os.path.isfile(os.path.join(repo.root, name))]
    return {name: (files.read_text(repo.path(name), name) or files.Text("")).text for name in names}


def stages(repo: Repo) -> list[str]:
    """The stages at which a config calls us."""
    return _stages_in("\n".join(configs(repo).values()))


def filtered_stages(repo: Repo) -> list[str]:
    """The stages whose `files` decides whether our command runs."""
    for name in list(configs(repo))[:1]:
        with suppress(GitmemError):
            value = configfile.read(repo.path(name), name).value
            filtered = [stage for stage in STAGES if value_at(value, stage, "files")]
            ours = {stage: value_at(value, stage, "commands", "gitmem") for stage in filtered}
            return [stage for stage, command in ours.items() if command and "files" not in command]
    return []


def _stages_in(text: str) -> list[str]:
    text = re.sub(r"(?m)(?:^|\s)(?:#|//).*", "", text)
    return [stage for stage in STAGES if re.search(rf"mem\s+hook\s+{stage}", text)]


def install(repo: Repo, outcome: SetupOutcome) -> None:
    name = next(iter(configs(repo)))
    if lacking := [s for s in STAGES if s not in stages(repo) or s in filtered_stages(repo)]:
        file = configfile.read(repo.path(name), name)
        value = file.value
        for stage in lacking:
            file.require_mapping(stage, "commands")
            command = value_at(value, stage, "commands", "gitmem") or _COMMANDS[stage]
            if value_at(value, stage, "files"):
                # Lefthook skips a command whose `files` lists none. This overrides the stage's.
                command = {**command, "files": f"git diff --cached --name-only && echo {name}"}
            value = with_key(value, (stage, "commands", "gitmem"), command)
        steps = " and ".join(f"`git mem hook {stage}` under {stage}" for stage in lacking)
        file.with_value(value, f"add commands that run {steps}, then run `lefthook install`").save()
        outcome.done.append(f"Put our commands in {name}")
        outcome.to_stage.append(name)
    if absent := [s for s in scripts.find(repo).values() if s.custom.runner != LEFTHOOK]:
        outcome.warnings.extend(
            f"lefthook renames {scripts.name(repo, script.path)} to {script.stage}.old, and does "
            f"not run it; move what you need of it to {name}"
            for script in absent
            if script.custom.text and script.custom.runner != scripts.DIRECT
        )
        # Only from PATH: a program inside a cloned repository is not trusted.
        if not (program := shutil.which(LEFTHOOK)):
            cause = "lefthook is not on PATH, so a git hook is missing"
            raise GitmemError(cause, "run `lefthook install`")
        run_program("`lefthook install`", [program, "install"], repo.root)
        outcome.done.extend(f"Installed the {s.stage} hook, with lefthook" for s in absent)


def uninstall(repo: Repo) -> list[str]:
    done = []
    for name in configs(repo):
        with suppress(GitmemError):
            file = configfile.read(repo.path(name), name)
            value = file.value
            for stage in STAGES:
                keys = (stage, "commands", "gitmem")
                if value_at(value, *keys):
                    value = with_key(value, keys, {})
            if file.with_value(value).save():
                done.append(f"Removed our commands from {name}; stage it before you commit")
        if _stages_in(configs(repo)[name]):
            done.append(f"Left {name}, which is yours; remove its `git mem hook` commands")
    return done
