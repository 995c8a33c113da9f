"""Our two parts of an agent's config file: its hooks, and its MCP server."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from gitmem.agents.hosts import (
    AFTER_FAILURE,
    AFTER_TOOL,
    LINK_FOLDER,
    NAMES,
    TIMEOUTS,
    HookConfig,
    Host,
    Json,
    ServerConfig,
)
from gitmem.setup.configfile import ConfigFile, value_at, with_key

# The same on every machine and in every version, because hosts tie trust to a command's text.
# If the link dangles, the shell goes on to the rest of PATH.
WITH_LINK = f'PATH="$HOME/{LINK_FOLDER}:$PATH"'
_OUR_HOOK = rf"\bgit[- ]?mem[\"']? hook (?:{'|'.join(NAMES)}) \w+(?: \|\| true)?$"
NAME = "gitmem"
_SERVER_COMMAND = f"{WITH_LINK} exec git-mem mcp"


class HooksPart(NamedTuple):
    """Our hooks in a host's config. The methods take, and return, the value of the whole file."""

    host: Host
    config: HookConfig
    title: str = "hooks"

    def check(self, file: ConfigFile) -> None:
        """Raise GitmemError if we could not add to the file without replacing something."""
        file.require_mapping(*filter(None, ["hooks", self.config.events_key]))
        for event in self.host.events.values():
            if not isinstance(self._events(file.value).get(event, []), list):
                raise file.error(f"the value of {event} is not a list")

    def is_in(self, value: Json) -> bool:
        return any(map(is_ours, self.lines(value)))

    def is_switched_off(self, value: Json) -> bool:
        required = [key for key, wanted in self.config.switches.items() if wanted is True]
        return not all(map(value["hooks"].get, required))

    def lines(self, value: Json) -> list[str]:
        """The command line of every hook."""
        listed = [items for items in self._events(value).values() if isinstance(items, list)]
        return [line for items in listed for item in items for line in self._lines_of(item)]

    def added(self, value: Json) -> Json:
        """Add our hooks. One that is up to date keeps its place, and the user's changes to it."""
        events = dict(self._events(self.without(value, is_ours)))
        for event, host_event in self.host.events.items():
            # `|| true` keeps any failure from blocking a prompt.
            line = f"{WITH_LINK} git-mem hook {self.host.name} {host_event} || true"
            wanted, present = self.item(event, line), self._events(value).get(host_event, [])
            ours = [cmd for item in present for cmd in self._lines_of(item) if is_ours(cmd)]
            if ours == self._lines_of(wanted):
                events[host_event] = present
            else:
                events[host_event] = [*events.get(host_event, []), wanted]
        value = self._with_events(value, events)
        for key, minimum in self.config.switches.items():
            present = value["hooks"].get(key)
            value["hooks"][key] = max(minimum, present) if isinstance(present, int) else minimum
        return {"version": 1} | value if self.config.flat else value

    def removed(self, value: Json) -> Json:
        """Remove our hooks, and also the switches that we set if no other hook is left."""
        value = self.without(value, is_ours)
        if self._events(value):
            return value
        ours = [*self.config.switches.items(), (self.config.events_key, {})]
        left = {key: item for key, item in value["hooks"].items() if (key, item) not in ours}
        value = with_key(value, ("hooks",), left)
        return {} if self.config.flat and value == {"version": 1} else value

    def without(self, value: Json, unwanted: Callable[[str], bool]) -> Json:
        """Remove the hooks whose command is `unwanted`, and each group or event left empty."""
        events = {}
        for event, items in self._events(value).items():
            if not isinstance(items, list) or not items:
                events[event] = items
            elif kept := self._items_without(items, unwanted):
                events[event] = kept
        return value if events == self._events(value) else self._with_events(value, events)

    def item(self, event: str, line: str) -> Json:
        """The item for one hook in an event's list: the hook itself, or a group of one."""
        handler = self.config.handler(line, TIMEOUTS[event])
        tools = {AFTER_TOOL: self.config.tools, AFTER_FAILURE: "Bash"}.get(event)
        matcher = {"matcher": tools} if tools else {}
        return handler | matcher if self.config.flat else matcher | {"hooks": [handler]}

    def _events(self, value: Json) -> Any:
        hooks, key = value.get("hooks") or {}, self.config.events_key
        return (hooks.get(key) or {}) if key else hooks

    def _with_events(self, value: Json, events: Json) -> Json:
        key = self.config.events_key
        hooks = (value.get("hooks") or {}) | {key: events} if key else events
        return value | {"hooks": hooks}

    def _lines_of(self, item: Any) -> list[str]:
        return list(map(command_line, _group_hooks(item) or [item]))

    def _items_without(self, items: list[Any], unwanted: Callable[[str], bool]) -> list[Any]:
        kept = []
        for item in items:
            if not any(map(unwanted, self._lines_of(item))):
                kept.append(item)
            elif left := [hook for hook in _group_hooks(item) if not unwanted(command_line(hook))]:
                kept.append(item | {"hooks": left})
        return kept


def _group_hooks(item: Any) -> list[Any]:
    hooks = value_at(item, "hooks")
    return hooks if isinstance(hooks, list) else []


def command_line(item: Any) -> str:
    """The command line of a hook or a server, in any host's format."""
    words = []
    for key in ("bash", "command", "args"):
        if part := value_at(item, key):
            words += part if isinstance(part, list) else [part]
    return " ".join(map(str, words))


def is_ours(line: str) -> bool:
    return re.search(_OUR_HOOK, line) is not None and not re.search(r";|&&", line)


class ServerPart(NamedTuple):
    """Our MCP server in a host's config. The user's own server of that name is left as it is."""

    config: ServerConfig
    title: str = "MCP server"

    def check(self, file: ConfigFile) -> None:
        file.require_mapping(*self.config.keys)

    def entry(self, value: Json) -> Any:
        return value_at(value, *self.config.keys, NAME)

    def is_in(self, value: Json) -> bool:
        return _SERVER_COMMAND in command_line(self.entry(value))

    def is_switched_off(self, value: Json) -> bool:
        return self.entry(value).get("enabled") is False or bool(self.entry(value).get("disabled"))

    def added(self, value: Json) -> Json:
        if self.entry(value) is not None and not self.is_in(value):
            return value
        command = ["sh", "-c", _SERVER_COMMAND]
        if self.config.workspace:
            command = ["sh", "-c", f'{_SERVER_COMMAND} "$1"', "sh", self.config.workspace]
        # An earlier release's entry gains the keys that it lacks, and keeps the user's changes.
        entry = self.config.entry(command) | (self.entry(value) or {})
        return with_key(value, (*self.config.keys, NAME), entry)

    def removed(self, value: Json) -> Json:
        return with_key(value, (*self.config.keys, NAME), {})
