"""Choosing how git is to call us in this clone, setting that up, and taking it down."""

import os
import re
import shutil
from collections.abc import Iterator
from typing import NamedTuple

from gitmem.errors import GitmemError
from gitmem.git.repo import Repo, without_credentials
from gitmem.hooks import catch_up
from gitmem.setup import SetupOutcome, origin
from gitmem.setup.configfile import ConfigFile
from gitmem.setup.githooks import framework, hookconfig, lefthook, scripts
from gitmem.setup.githooks.scripts import DIRECT, FRAMEWORK, FRAMEWORKS, LEFTHOOK, WRAPPER
from gitmem.setup.origin import Pin


class Plan(NamedTuple):
    """How to install: by FRAMEWORK, LEFTHOOK, DIRECT or not at all (""), and a config to save."""

    method: str
    config: ConfigFile | None = None


def plan(repo: Repo, url: str | None, rev: str | None, *, hooks: bool, direct: bool) -> Plan:
    """Choose how to install. It writes nothing, so a config that we cannot edit stops us first."""
    wants_pin = bool(url or rev)
    if direct and wants_pin:
        raise GitmemError("direct hooks run the gitmem that is installed", "drop --repo and --rev")
    if not hooks:
        method = ""
    elif uses_lefthook(repo) and not _called_through_framework(repo):
        method = LEFTHOOK
    elif direct or (not wants_pin and scripts.with_block(repo)):
        method = DIRECT
    else:
        method = FRAMEWORK
    edits_config = wants_pin or method == FRAMEWORK
    return Plan(method, _planned_config(repo, url, rev) if edits_config else None)


def uses_lefthook(repo: Repo) -> bool:
    """Whether lefthook runs the hooks. If pre-commit has a config too, the scripts decide."""
    installed = any(script.custom.runner == LEFTHOOK for script in scripts.find(repo).values())
    return bool(lefthook.configs(repo)) and (installed or not hookconfig.read(repo).text)


def _called_through_framework(repo: Repo) -> bool:
    """Whether lefthook runs a framework that has our hooks, so that it must not run them too."""
    runs_it = any(re.search(scripts.RUNS_FRAMEWORK, t) for t in lefthook.configs(repo).values())
    return runs_it and bool(hookconfig.configured(hookconfig.read(repo)).stages)


def _planned_config(repo: Repo, url: str | None, rev: str | None) -> ConfigFile:
    config = hookconfig.read(repo)
    installed_from, configured = origin.find(), hookconfig.configured(config)
    default = installed_from.pin if installed_from else None
    asked = _asked_pin(repo, url, rev, configured.pin or default) if url or rev else None
    old_version = framework.outdated_version(repo) if config.name == hookconfig.FILE else ""
    if old_version and asked:
        raise framework.too_old(old_version)
    # A pinned hook takes its stages from our manifest, which an old pre-commit rejects.
    pin = asked or (None if configured.ids or old_version else default)
    return hookconfig.with_hooks(config, pin, old_names=bool(old_version))


def _asked_pin(repo: Repo, url: str | None, rev: str | None, current: Pin | None) -> Pin:
    if url is None and current is None:
        raise GitmemError("--rev needs a URL to go with it", "add --repo URL")
    if rev is None and not (current and current.url == url):
        raise GitmemError("--repo needs a revision to go with it", "add --rev TAG or --rev COMMIT")
    if url and os.path.exists(url) and not os.path.isabs(url):
        # pre-commit reads a relative path from the root, wherever it was typed.
        url = repo.relative(url)
    current = current or Pin("", "")
    return Pin(url or current.url, rev or current.rev)


def install(repo: Repo, plan: Plan, outcome: SetupOutcome) -> None:
    """Carry out the plan. The store exists by now, so a hook that fails to install only warns."""
    if plan.config:
        _write_config(repo, plan.config, outcome)
    if not plan.method:
        return
    if fault := scripts.switched_off(repo):
        outcome.warnings.append(f"{fault}, then run this command again")
        return
    try:
        if plan.method == LEFTHOOK:
            lefthook.install(repo, outcome)
        elif plan.method == DIRECT:
            _install_direct(repo, outcome)
        else:
            _install_framework(repo, outcome)
    except GitmemError as error:
        outcome.warnings.append(str(error))
    outcome.warnings.extend(problems(repo))
    catch_up.begin(repo)


def _write_config(repo: Repo, config: ConfigFile, outcome: SetupOutcome) -> None:
    activated = hookconfig.newly_active_stages(hookconfig.read(repo), config)
    if not config.save():
        return
    outcome.warnings.extend(
        f"{config.name} did not install the {stage} stage, and your other hooks may now run "
        "there too; to prevent that, give them `stages`"
        for stage in activated
    )
    pin = hookconfig.configured(config).pin
    source = f"{without_credentials(pin.url)} at {pin.rev}" if pin else "`repo: local`"
    outcome.done.append(f"Put our hooks in {config.name}, from {source}")
    outcome.to_stage.append(config.name)
    if pin is None:
        outcome.hints.append(
            "With `repo: local`, each teammate and CI job must install gitmem. To have pre-commit\n"
            "3.2 or newer fetch it for them, pin its git URL: git mem init --repo URL --rev REV"
        )


def _install_framework(repo: Repo, outcome: SetupOutcome) -> None:
    config = hookconfig.read(repo)
    for script, reason in framework.harmful_scripts(repo, config):
        framework.uninstall(repo, script)
        outcome.done.append(f"Removed pre-commit's {script.stage} script, which {reason}")
    lacking = [stage for stage in hookconfig.configured(config).stages if not caller(repo, stage)]
    framework.install(repo, config, lacking, outcome)


def _install_direct(repo: Repo, outcome: SetupOutcome) -> None:
    config = hookconfig.read(repo)
    for stage in framework.uninstall_unneeded(repo, config):
        outcome.done.append(f"Removed the framework's {stage} hook, which ran only ours")
    for stage, script in scripts.find(repo).items():
        if (runner := caller(repo, script.stage)) in (*FRAMEWORKS, WRAPPER):
            hint = f"At {stage}, {runner} runs your other hooks, so it goes on running ours."
            outcome.hints.append(hint)
            continue
        if runner == DIRECT and script.custom.runner != DIRECT:
            continue  # The user has registered us in git's config.
        try:
            changed = scripts.add_block(repo, script)
        except GitmemError as error:
            outcome.warnings.append(str(error))
            continue
        name = scripts.name(repo, script.custom.path)
        if changed:
            chained = "; what was there still runs" if script.custom.text and not runner else ""
            outcome.done.append(f"Installed the {stage} hook in {name}{chained}")
        if changed and not scripts.is_private(repo, script):
            outcome.to_stage.append(name)


def caller(repo: Repo, stage: str) -> str:
    """What starts gitmem at this stage, or "" if nothing does."""
    configured = stage in hookconfig.configured(hookconfig.read(repo)).stages
    for hook in scripts.hooks_at(repo, stage):
        if not hook.can_start:
            continue
        if hook.custom.runner == DIRECT:
            return DIRECT
        if hook.custom.runner == LEFTHOOK and stage in lefthook.stages(repo):
            return LEFTHOOK
        if configured and hook.runner in (*FRAMEWORKS, WRAPPER):
            return hook.runner
    return ""


def problems(repo: Repo) -> Iterator[str]:
    """Yield what makes a hook that is installed do nothing or fail, and `init` cannot fix."""
    config = hookconfig.read(repo)
    ours = hookconfig.configured(config)
    # A pinned hook brings its own git-mem, and this clone's direct hooks name the folder of one.
    script = scripts.find(repo)[scripts.PRE_COMMIT]
    names_folder = scripts.has_block(script) and scripts.is_private(repo, script)
    if not (ours.pin or names_folder or shutil.which("git-mem")):
        yield "git-mem is not on PATH, so the hooks will skip their work; add it"
    needs_new = ours.stages and config.name == hookconfig.FILE and not ours.has_old_stage_names
    if needs_new and (version := framework.outdated_version(repo)):
        yield str(framework.too_old(version))


def uninstall(repo: Repo) -> list[str]:
    """Take our hooks out, leaving the store and all other hooks. Returns a line for each step."""
    with repo.lock():
        config = hookconfig.read(repo)
        # This raises before anything is changed, if the config cannot be edited.
        has_ours = hookconfig.without_hooks(config) != config
        done = list(_uninstall_direct(repo))
        done += [f"Uninstalled the {s} hook" for s in framework.uninstall_unneeded(repo, config)]
        if has_ours:
            done.append(_clear_config(repo, config))
        return done + lefthook.uninstall(repo)


def _uninstall_direct(repo: Repo) -> Iterator[str]:
    for stage, script in scripts.find(repo).items():
        name = scripts.name(repo, script.custom.path)
        if scripts.has_block(script):
            scripts.remove_block(script)
            shared = "" if scripts.is_private(repo, script) else "; stage that before you commit"
            yield f"Uninstalled the {stage} hook from {name}{shared}"
        for hook in scripts.hooks_at(repo, stage):
            if hook.custom.runner == DIRECT:
                place = name if hook.path else f"the {stage} hook in git's config"
                yield f"Left {place}, which is yours; remove its `git mem hook` line"


def _clear_config(repo: Repo, config: ConfigFile) -> str:
    """Remove our hooks from the config, and the file too if no installed hook still needs it.

    Without the file, a plain `pre-commit install` or `prek install` refuses every commit.
    """
    installed = {
        hook.stage for hook in scripts.hooks_at(repo, *scripts.STAGES) if hook.runner in FRAMEWORKS
    }
    has_worktrees = os.path.isdir(os.path.join(repo.common_dir, "worktrees"))
    if has_worktrees or repo.remote_urls(repo.common_dir):
        # The other clones keep their scripts.
        installed.update(scripts.STAGES)
    config = hookconfig.without_hooks(config, keep_stages=scripts.POST_COMMIT in installed)
    is_empty = config.value == {"repos": []} and "#" not in config.text
    if installed and not config.value["repos"]:
        config = config.with_value(config.value | {"repos": [hookconfig.PLACEHOLDER]})
    if installed or not is_empty or os.path.islink(config.path):
        config.save()
        return f"Removed our hooks from {config.name}; stage it before you commit"
    os.unlink(config.path)
    return (
        f"Removed {config.name}, which held only our hooks; "
        "any other clone must then run `pre-commit uninstall -t pre-commit -t post-commit`"
    )
