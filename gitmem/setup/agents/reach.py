"""Whether the memory reaches each agent that is here: through what, and what blocks it."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from gitmem.agents import conversation_state, hosts
from gitmem.agents.hosts import CLAUDE, CODEX, COPILOT, GEMINI, ZCODE, ConfigPlace, Host
from gitmem.agents.preloaded import is_loaded
from gitmem.config.load import Config
from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.render import routes
from gitmem.setup import run_program
from gitmem.setup.agents import LINK
from gitmem.setup.agents.target import Target
from gitmem.system import files

HOOKS, SERVER, PLUGIN = "hooks", "MCP server", "plugin"
_COPILOT_SETTINGS = ConfigPlace(".copilot/settings.json", ".github/copilot/settings.json")
_IN_PROJECT = "MCP server in the project's file"


class Integration(NamedTuple):
    """Our hooks, server or plugin in one file, and the `problem` that keeps it from working."""

    kind: str
    path: str
    problem: str = ""


class Reach(NamedTuple):
    """How the memory reaches one host.

    `routes` is an instruction file with our block that the host loads, if there is one.
    `last_used` is when a hook last gave this host anything, in any repository, or 0.
    """

    host: Host
    integrations: list[Integration]
    routes: str
    last_used: float


def _is_false(values: list[Any]) -> bool:
    return values[-1] is False


def _lists_us(values: list[Any]) -> bool:
    return any(isinstance(names, list) and "gitmem" in names for names in values)


# The settings that switch our hooks or server off. Each test is given what `Host.setting` returns.
_SWITCHES: list[tuple[Host, str, ConfigPlace, str, Callable[[list[Any]], bool]]] = [
    (CLAUDE, HOOKS, CLAUDE.hook_file, "disableAllHooks", lambda values: values[-1] is True),
    (CLAUDE, SERVER, CLAUDE.server.file, "projects.ROOT.disabledMcpServers", _lists_us),
    (CLAUDE, _IN_PROJECT, CLAUDE.server.file, "projects.ROOT.disabledMcpjsonServers", _lists_us),
    (CLAUDE, _IN_PROJECT, CLAUDE.hook_file, "disabledMcpjsonServers", _lists_us),
    (CODEX, HOOKS, CODEX.server.file, "features.hooks", _is_false),
    (GEMINI, HOOKS, GEMINI.hook_file, "hooksConfig.enabled", _is_false),
    (GEMINI, HOOKS, GEMINI.hook_file, "hooksConfig.disabled", _lists_us),
    (GEMINI, SERVER, GEMINI.hook_file, "mcp.excluded", _lists_us),
    (GEMINI, SERVER, GEMINI.hook_file, "mcp.allowed", lambda v: v[-1] and not _lists_us(v[-1:])),
    (COPILOT, HOOKS, _COPILOT_SETTINGS, "disableAllHooks", any),
    (COPILOT, SERVER, _COPILOT_SETTINGS, "disabledMcpServers", _lists_us),
    (ZCODE, SERVER, ZCODE.server.file, "features.mcp", _is_false),
]


def survey(repo: Repo, config: Config) -> Iterator[Reach]:
    """Yield each host that is used or has our hooks. It test-runs the program that hosts run."""
    try_running = cache(lambda kind: _trial(repo, kind))
    routed = []
    with suppress(GitmemError):
        routed = routes.files_with_block(repo, config)
    for host in map(hosts.named, hosts.NAMES):
        is_used = os.path.isdir(host.path(host.folder))
        found: list[Integration] = []
        for target in (Target(host), Target(host, repo)):
            # A project's list of servers can be another host's too.
            if is_used or host.has_our_hooks(target.root):
                found += _installed(target, repo)
        uses_claudes = is_used and host.runs_claudes_hooks and CLAUDE.has_our_hooks(repo.root)
        if uses_claudes and all(each.kind != HOOKS for each in found):
            problem = _obstacle(Target(host, repo), HOOKS, repo)
            found.insert(0, Integration(HOOKS, CLAUDE.hook_file.project, problem))
        found = [each._replace(problem=each.problem or try_running(each.kind)) for each in found]
        for name in _our_plugins(host, repo):
            problem = _obstacle(Target(host), HOOKS, repo) or _build_problem()
            found.append(Integration(PLUGIN, name, problem))
        if found or is_used:
            loaded = next((path for path in routed if is_loaded(host, repo, repo.root, path)), "")
            yield Reach(host, found, loaded, conversation_state.last_used(host.name))


def _installed(target: Target, repo: Repo) -> Iterator[Integration]:
    if not target.host.hooks and target.host.has_our_hooks(target.root):
        yield Integration(HOOKS, target.name(target.host.hook_file))
    for part, place in target.parts():
        if not target.mentions(place, "git-mem "):
            continue
        try:
            value = target.read(place, part).value
        except GitmemError as error:
            yield Integration(part.title, target.name(place), str(error))
            continue
        if part.is_in(value):
            off = "switched off in this file" if part.is_switched_off(value) else ""
            problem = _obstacle(target, part.title, repo) or off
            yield Integration(part.title, target.name(place), problem)


def _our_plugins(host: Host, repo: Repo) -> list[str]:
    """The names under which the host has our plugin switched on."""
    layers = []
    if host is CLAUDE:
        layers = host.setting(host.hook_file, "enabledPlugins", root=repo.root)
    elif host is ZCODE:
        layers = host.setting(host.hook_file, "plugins", "enabledPlugins")
    switches = {}
    for layer in layers:
        if isinstance(layer, dict):
            switches.update(layer)
    return [name for name, on in switches.items() if on and name.partition("@")[0] == "gitmem"]


def _trial(repo: Repo, kind: str) -> str:
    """Run the git-mem that hosts run, which may not be this one. Returns the error, or ""."""
    program = shutil.which(os.path.expanduser(LINK)) or shutil.which("git-mem")
    if program is None:
        return "it cannot find git-mem, so does nothing; run `git mem install HOST` again"
    # With no input, the server starts and then ends.
    command = [program, "mcp" if kind == SERVER else "--version"]
    try:
        run_program(program, command, repo.root, timeout=30)
    except GitmemError as error:
        return error.cause
    return ""


def _build_problem() -> str:
    """Why `bin/git-mem` cannot build the plugin's environment, or "" if nothing is wrong."""
    top = os.path.join(files.user_folder("XDG_CACHE_HOME", "~/.cache"), "plugin")
    builds = [os.path.join(top, name) for name in files.names_in(top)]
    latest = max(builds, key=os.path.getmtime, default=top)
    if shutil.which(os.path.join(latest, "git-mem")):
        return ""
    if failure := files.read_text(os.path.join(latest, "failed")):
        return f"its install failed: {' '.join(failure.text.split())[:300]}; see {latest}/failed"
    return "" if shutil.which("uvx") else "the plugin needs uvx; install uv"


def _obstacle(target: Target, kind: str, repo: Repo) -> str:
    """Why the host would not run our hooks or start our server, and what to do. "" if it would."""
    host = target.host
    kinds = [kind, _IN_PROJECT] if kind == SERVER and target.project else [kind]
    for owner, switched, file, key, is_off in _SWITCHES:
        if owner is host and switched in kinds:
            keys = [repo.root if part == "ROOT" else part for part in key.split(".")]
            if (values := host.setting(file, *keys, root=repo.root)) and is_off(values):
                return f"switched off by the setting {'.'.join(keys)}; change that"
    by_host = {"codex": _codex_obstacle, "gemini": _gemini_obstacle, "copilot": _copilot_obstacle}
    return by_host[host.name](target, kind, repo) if host.name in by_host else ""


def _codex_obstacle(target: Target, kind: str, repo: Repo) -> str:
    # A linked worktree has the trust, and runs the hooks, of its main checkout.
    above, name = os.path.split(repo.common_dir)
    main = above if name == ".git" else repo.root
    levels = []
    for root in (main, repo.root):
        levels += CODEX.setting(CODEX.server.file, "projects", root, "trust_level")
    if target.project and levels[-1:] != ["trusted"]:
        return "Codex reads this only in a trusted project; start it here, and trust the project"
    prefix = f"{CODEX.path(CODEX.hook_file, main if target.project else None)}:"
    trusted = _user_setting(CODEX, CODEX.server.file, dict, "hooks", "state")
    if kind == HOOKS and not any(key.startswith(prefix) for key in trusted):
        return (
            "Codex skips these hooks until they are trusted; start it, and trust them with /hooks"
        )
    return ""


def _copilot_obstacle(target: Target, kind: str, repo: Repo) -> str:
    if not target.project:
        return ""
    is_hidden = not target.mentions(COPILOT.server.file, '"gitmem"')
    if kind == SERVER and is_hidden and target.mentions(COPILOT.server.file, '"mcpServers"'):
        return "Copilot reads .mcp.json in place of this file; move the gitmem server there"
    folders = _user_setting(COPILOT, COPILOT.folder / "config.json", list, "trustedFolders")
    is_trusted = any(_contains(folder, repo) for folder in folders)
    if is_trusted or os.environ.get("COPILOT_ALLOW_ALL") == "true":
        return ""
    return "this folder is not trusted; start Copilot CLI here, and have it remember your trust"


def _gemini_obstacle(target: Target, kind: str, repo: Repo) -> str:
    untrusted = "this folder is not trusted; start Gemini CLI here, and trust it with /permissions"
    if forced := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE"):
        return "" if forced == "true" else untrusted
    if GEMINI.setting(GEMINI.hook_file, "security", "folderTrust", "enabled") == [False]:
        return ""
    # The longest rule that covers the folder decides.
    rules = _user_setting(GEMINI, GEMINI.folder / "trustedFolders.json", dict)
    for path in sorted(rules, key=len, reverse=True):
        if _contains(os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path, repo):
            return "" if rules[path] in ("TRUST_FOLDER", "TRUST_PARENT") else untrusted
    return untrusted


def _user_setting(host: Host, file: ConfigPlace, kind: type, *keys: str) -> Any:
    """Read a list or a mapping from the user's config. A value of another type reads as empty."""
    return next((value for value in host.setting(file, *keys) if isinstance(value, kind)), kind())


def _contains(folder: object, repo: Repo) -> bool:
    """Whether the repository is in a folder that a host's config names."""
    if not isinstance(folder, str) or "\0" in folder or not os.path.isabs(folder):
        return False
    return Path(os.path.realpath(repo.root)).is_relative_to(os.path.realpath(folder))
