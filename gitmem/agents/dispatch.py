"""Answering a host's event: in time, in the form that it accepts, or not at all."""

import importlib
import json
import os
import time
from collections.abc import Callable

from gitmem.agents import hosts
from gitmem.agents.payload import Payload
from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.system.process import OutOfTime, time_limit
from gitmem.text.wording import excerpt

# The module whose `answer` handles each event. Only that one is imported.
_HANDLERS = {
    **dict.fromkeys((hosts.START, hosts.SUBAGENT, hosts.COMPACT), "session"),
    hosts.PROMPT: "prompt",
    **dict.fromkeys((hosts.BEFORE_TOOL, hosts.AFTER_TOOL, hosts.AFTER_FAILURE), "tool"),
    **dict.fromkeys((hosts.STOP, hosts.TURN_END, hosts.END), "turns"),
}
# Seconds left for Python to start and stop within the host's timeout.
_STARTUP_SECONDS = 1
_MAX_NOTICE = 500


class _Debug:
    """A log that is silent unless the environment, or later the settings, turn it on."""

    def __init__(self, log: Callable[[str], None]) -> None:
        self._log = log
        asked = (os.environ.get(name, "") for name in ("GITMEM_DEBUG", "HINDSIGHT_DEBUG"))
        self.on = any(value.lower() not in ("", "0", "false", "no", "off") for value in asked)

    def __call__(self, text: str) -> None:
        if self.on:
            self._log(text)


def handle(host_name: str, host_event: str, stdin: bytes, log: Callable[[str], None]) -> str:
    """Answer an event, and return what to print, which may be nothing. It never raises."""
    debug = _Debug(log)
    host = hosts.named(host_name) if host_name in hosts.NAMES else None
    event = host.event_called(host_event) if host else ""
    if not host or event not in _HANDLERS:
        debug(f"nothing to do for the event {host_event!r} of {host_name!r}")
        return ""
    if os.environ.get("GITMEM_IN_MODEL_CALL"):
        debug("this conversation is gitmem's own call to a model")
        return ""
    seconds = hosts.TIMEOUTS[event] - _STARTUP_SECONDS
    try:
        with time_limit(seconds):
            return _answer(host, event, stdin, time.monotonic() + seconds, debug)
    except OutOfTime:
        debug(f"{event}: gave up after {seconds} s")
    except GitmemError as error:
        debug(f"{event}: {error}")
        # Once in a conversation, the user should hear that the memory is out of order.
        if event == hosts.START:
            return json.dumps({"systemMessage": excerpt(f"gitmem: {error}", _MAX_NOTICE)})
    except Exception:
        import traceback

        for line in traceback.format_exc().splitlines():
            debug(line)
    return ""


def _answer(host: hosts.Host, name: str, stdin: bytes, deadline: float, debug: _Debug) -> str:
    try:
        payload = Payload(stdin)
    except (ValueError, RecursionError) as error:
        debug(f"{name}: standard input is not a JSON object: {error}")
        return ""
    # Most shell lines name no file. Whoever debugs wants to hear of the store and settings anyway.
    if _HANDLERS[name] == "tool" and not (payload.files or payload.commits or debug.on):
        return ""
    from gitmem.store import layout
    from gitmem.store.snapshot import Snapshot

    repo = _repo_of(payload)
    # Git walks the work tree while the rest is imported.
    disk = repo and Snapshot.disk(repo, walk=_HANDLERS[name] != "session")
    from gitmem.agents import keeping, turn_check
    from gitmem.agents.event import Event, settings
    from gitmem.hindsight import server

    if host is hosts.CLAUDE and (caller := _caller_of_claudes_hook(payload)) is not host:
        host = caller
        if host.has_our_hooks() or (repo and host.has_our_hooks(repo.root)):
            debug(f"{name}: {host.title} has hooks of its own, which answer")
            return ""
    config = settings(host, repo)
    debug.on |= config.agents.debug
    for warning in config.warnings:
        debug(warning)
    store = repo if repo and (layout.has_store(repo) or layout.is_left_out(repo)) else None
    if not repo and not server.enabled(config):
        debug(f"{name}: no repository in {payload.cwd}, and no server is set")
        return ""
    event = Event(host, name, payload, repo, store, disk, config, deadline, debug)
    if repo and payload.session and keeping.reader(event):
        keeping.keep(event, repo)
    context = importlib.import_module(f"gitmem.agents.{_HANDLERS[name]}").answer(event)
    debug(f"{name}: injected {len(context)} characters")
    if name == hosts.PROMPT and store:
        turn_check.begin(event)
    if context and name in (hosts.STOP, hosts.TURN_END):
        return json.dumps(host.send_back(context))
    return json.dumps(host.output(host.events.get(name, name), context)) if context else ""


def _repo_of(payload: Payload) -> Repo | None:
    """Find the event's repository. An agent may edit another worktree from the same folder."""
    repo = Repo.find(payload.cwd) if os.path.isdir(payload.cwd) else None
    if not (repo and payload.files and os.path.isdir(f"{repo.common_dir}/worktrees")):
        return repo
    other = Repo.find(os.path.dirname(payload.files[0]))
    return other if other and other.common_dir == repo.common_dir else repo


def _caller_of_claudes_hook(payload: Payload) -> hosts.Host:
    """Tell Claude Code from Copilot and Cursor, which also run the hooks in its settings."""
    if "cursor_version" in payload.fields:
        return hosts.CURSOR
    # Either agent can start the other and pass its variable on, so no one sign is enough.
    env = os.environ
    signs = ["timestamp" in payload.fields, "COPILOT_CLI" in env, "CLAUDECODE" not in env]
    return hosts.COPILOT if signs.count(True) >= 2 else hosts.CLAUDE
