"""Installing our hooks, server, skill and subagent in a coding agent, and removing them."""

import os
import shutil
import sys
import sysconfig
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from gitmem.agents import conversation_state, hosts, turns
from gitmem.agents.event import settings, wants_retaining
from gitmem.agents.hosts import LINK_FOLDER, ConfigPlace, Host, Json
from gitmem.config.load import ZCODE_FILE, Config, load, read_toml, save_user, user_file
from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.hindsight import connection, server
from gitmem.setup import SetupOutcome
from gitmem.setup.agents import hindsight_zcode
from gitmem.setup.agents.parts import HooksPart
from gitmem.setup.agents.target import Part, Target, guides_for, is_unedited_guide
from gitmem.setup.configfile import ConfigFile
from gitmem.setup.origin import require_mcp
from gitmem.system import files, http
from gitmem.system.cache import Cache

# The link by which hooks find gitmem when it is not on the agent's PATH.
LINK = f"~/{LINK_FOLDER}/git-mem"


class Choices(NamedTuple):
    """The flags of `git mem install`. `retain` and `keep` are None if they were not given."""

    url: str | None
    token: str | None
    daemon: bool
    retain: bool | None
    keep: bool | None = None

    @property
    def names_server(self) -> bool:
        return bool(self.url or self.daemon)


def prepare(targets: list[Target], choices: Choices) -> list[str]:
    """Read each host's settings, which may fail, then connect and link. Returns warnings."""
    for target in targets:
        settings(target.host, None)
    warnings = []
    if choices.names_server:
        warnings += connection.connect(choices.url, choices.token, choices.daemon)
    try:
        _make_link()
    except OSError as error:
        warnings.append(f"cannot link {LINK}: {error.strerror}; keep git-mem on the agent's PATH")
    try:
        require_mcp()
    except GitmemError as error:
        warnings.append(f"the hooks work, but {error}")
    return warnings


def install(target: Target, choices: Choices, repo: Repo | None) -> SetupOutcome:
    host = target.host
    with target.project.lock() if target.project else nullcontext(), files.user_lock():
        done = [line for part, place in target.parts() for line in _add(target, part, place)]
        done += _write_guides(target) + _save_choices(host, choices)
    config = settings(host, repo)
    step = host.project_step if target.project else host.next_step
    done += [_describe_keeping(host, config), _describe_retaining(host, config), f"Next: {step}."]
    warnings = [*config.warnings, *_competing_hooks(Target(host))]
    if config["hindsight.daemon_idle_timeout"]:
        origin = config.origins["hindsight.daemon_idle_timeout"]
        warnings.append(f"{origin}: daemonIdleTimeout has no effect any more")
    return SetupOutcome(done, warnings=warnings)


def _add(target: Target, part: Part, place: ConfigPlace) -> list[str]:
    file = target.read(place, part)
    value, notes = file.value, list[str]()
    if isinstance(part, HooksPart) and target.host.hindsight_zcode:
        value, notes = hindsight_zcode.retire(part, value)
        if part.lines(value) and part.is_switched_off(value):
            notes.append("Set hooks.enabled, which also lets your other hooks run")
        if not part.is_in(value):
            _hooks_before(file).write((os.path.lexists(file.path), {"hooks": value.get("hooks")}))
    if not part.is_in(part.added(value)):
        return [f"Kept your own gitmem server in {file.name}"]
    # A new user-level file is private, as the host may later save API keys in it.
    mode = None if os.path.lexists(file.path) or target.project else 0o600
    if file.with_value(part.added(value)).save(mode):
        return [f"Added our {part.title} to {file.name}", *notes]
    return [f"Found our {part.title} already in {file.name}"]


def _hooks_before(file: ConfigFile) -> Cache[tuple[bool, Json]]:
    """The cache of whether a ZCode config existed, and of its hooks before we installed."""
    name = f"{zlib.crc32(os.fsencode(os.path.realpath(file.path))):08x}"
    return Cache(os.path.join(conversation_state.private_folder("before-install"), name), 1)


def _write_guides(target: Target) -> list[str]:
    done = []
    for place, text in guides_for(target.host).items():
        path = target.path(place)
        if os.path.lexists(path) and not is_unedited_guide(path):
            done.append(f"Kept your own {target.name(place)}; delete it to get ours")
        elif files.write(path, text.encode()):
            done.append(f"Wrote {target.name(place)}")
    return done


def _make_link() -> None:
    beside = os.path.join(os.path.dirname(sys.argv[0]), "git-mem")
    candidates = (os.path.join(sysconfig.get_path("scripts"), "git-mem"), beside, "git-mem")
    program = next(filter(None, map(shutil.which, candidates)), None)
    link = os.path.expanduser(LINK)
    with files.user_lock():
        if program and os.path.realpath(program) != os.path.realpath(link):
            os.makedirs(os.path.dirname(link), exist_ok=True)
            Path(link).unlink(missing_ok=True)
            files.link(os.path.realpath(program), link)


def _competing_hooks(user: Target) -> Iterator[str]:
    """Name the hooks in the user's own config that do the same job, and that we leave alone."""
    place, name = user.host.hook_file, user.name(user.host.hook_file)
    if user.mentions(place, "pensieve") and user.mentions(place, "run-hook.sh"):
        yield f"{name} also has Pensieve's hooks; remove them if no project needs them"
    if user.mentions(place, hindsight_zcode.SCRIPTS):
        yield f"{name} also has hindsight-zcode's hooks; install without --project to replace them"


def _save_choices(host: Host, choices: Choices) -> list[str]:
    done = []
    if host.hindsight_zcode:
        url = http.check_url(choices.url) if choices.url else "" if choices.daemon else None
        done = hindsight_zcode.save_choices(url, choices.token, choices.retain)
    if choices.names_server or choices.retain is not None:
        others = [name for name in load(None).agents.retain_hosts if name != host.name]
        chosen = sorted(others if choices.retain is False else [*others, host.name])
        save_user({"agents.retain_hosts": chosen or None})
    # Only --keep undoes an earlier --no-keep, so that installing again does not start keeping.
    saved = read_toml(user_file(), user_file())
    was_declined = host.name in saved.get("agents.no_keep_hosts", ())
    keeps = not was_declined if choices.keep is None else choices.keep
    lists = {}
    for key, is_listed in (("agents.keep_hosts", keeps), ("agents.no_keep_hosts", not keeps)):
        names = set(saved.get(key, ()))
        lists[key] = sorted(names | {host.name} if is_listed else names - {host.name}) or None
    save_user(lists)
    return done


def _describe_keeping(host: Host, config: Config) -> str:
    again = f"git mem install {host.name}"
    if host.name not in config.agents.keep_hosts:
        return (
            f"Conversations are not kept, and none is handed to it; `{again} --keep` starts that."
        )
    return (
        f"Conversations are kept: your prompts and {host.title}'s replies stay in a repository's "
        f".git/gitmem/, redacted and for you alone, and later conversations are handed those that "
        f"bear on their code. See `git mem conversations -h`; `{again} --no-keep` stops that."
    )


def _describe_retaining(host: Host, config: Config) -> str:
    again, origin = f"git mem install {host.name}", config.origins["agents.auto_retain"]
    forced = config.is_set("agents.auto_retain") and origin != ZCODE_FILE
    if not wants_retaining(host, config):
        step = f"{origin} says so" if forced else f"`{again} --retain` starts that"
        return f"Conversations are not sent to Hindsight; {step}."
    if not server.enabled(config):
        return (
            f"Conversations will go to Hindsight once there is a server: `{again} --api-url URL`."
        )
    step = f"switch retaining off in {origin}" if forced else f"run `{again} --no-retain`"
    url = server.server_of(config).url
    return (
        f"Conversations are sent to Hindsight: your prompts and {host.title}'s replies, from every "
        f"folder that these hooks run in, go to {url} with secrets redacted. To stop that, {step}."
    )


def uninstall(target: Target, repo: Repo | None) -> list[str]:
    """Remove our parts, but not the settings. With a host's last hooks, clear its saved state."""
    with target.project.lock() if target.project else nullcontext(), files.user_lock():
        done = [line for part, place in target.parts() for line in _remove(target, part, place)]
        for place in guides_for(target.host):
            if is_unedited_guide(target.path(place)):
                target.delete(place)
                done.append(f"Removed {target.name(place)}")
            elif os.path.lexists(target.path(place)):
                done.append(f"Kept your own {target.name(place)}")
    if done and not any(map(target.host.has_our_hooks, [None, repo.root if repo else None])):
        turns.queue_leftovers(target.host, done.append)
        conversation_state.prune(target.host.name, keep_days=0)
        conversation_state.clear_tasks(target.host.name)
    return done


def _remove(target: Target, part: Part, place: ConfigPlace) -> list[str]:
    file = target.read(place, part)
    if not part.is_in(file.value):
        return []
    for host in map(hosts.named, hosts.NAMES):
        is_shared = target.project and host.server.file.project == place.project
        if is_shared and host is not target.host and host.has_our_hooks(target.root):
            return [f"Kept our {part.title} in {file.name}, for {host.title}"]
    value = part.removed(file.value)
    if isinstance(part, HooksPart):
        _, before = _hooks_before(file).read() or (False, {})
        if before.get("hooks") and part.added(before)["hooks"] == file.value["hooks"]:
            value = file.value | before
    file = file.with_value(value)
    if os.path.islink(file.path) or file.text.strip() not in ("", "{}"):
        file.save()
    else:
        target.delete(place)
    return [f"Removed our {part.title} from {file.name}"]
