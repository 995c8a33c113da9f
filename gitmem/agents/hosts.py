"""The coding agents that we support, and what differs between them, as one `Host` each."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

from gitmem.system import files
from gitmem.text import jsonc

# We call events what Claude Code does. We register none before a tool runs, because the model
# sees its context no sooner than that of the event after.
START, PROMPT, SUBAGENT = "SessionStart", "UserPromptSubmit", "SubagentStart"
BEFORE_TOOL, AFTER_TOOL, STOP, END = "PreToolUse", "PostToolUse", "Stop", "SessionEnd"
AFTER_FAILURE, COMPACT = "PostToolUseFailure", "PreCompact"
# For a host whose event with the reply, our STOP, cannot send the agent back to work.
TURN_END = "TurnEnd"
# In seconds. Codex allows a SessionEnd hook no more than three.
TIMEOUTS = {START: 5, PROMPT: 12, BEFORE_TOOL: 10, AFTER_TOOL: 10, SUBAGENT: 5, STOP: 15, END: 3}
TIMEOUTS |= {AFTER_FAILURE: 10, COMPACT: 5, TURN_END: 15}
# Not under XDG_DATA_HOME, which an agent started from a desktop icon does not inherit.
LINK_FOLDER = ".local/share/gitmem/bin"
PLUGIN_SCRIPT = "plugins/gitmem.js"
# What a host's JSON files may hold: nothing more, comments, or those and trailing commas.
STRICT, COMMENTS, JSONC = "strict", "comments", "jsonc"
# What the MCP server reads of its environment: these settings, its folders, and the network's.
_SERVER_SECTIONS = ("hindsight.", "recall.", "lint.")
_SERVER_VARIABLES = """
XDG_CONFIG_HOME XDG_STATE_HOME XDG_CACHE_HOME GIT_CONFIG_GLOBAL SSL_CERT_FILE SSL_CERT_DIR
HTTPS_PROXY HTTP_PROXY NO_PROXY https_proxy http_proxy no_proxy
"""

Json = dict[str, Any]


class ConfigPlace(NamedTuple):
    """A path from the user's home, and its counterpart from the repository's root."""

    user: str
    project: str

    def __truediv__(self, name: str) -> "ConfigPlace":
        return ConfigPlace(f"{self.user}/{name}", f"{self.project}/{name}")


def _stdio_server(command: list[str]) -> Json:
    return {"command": command[0], "args": command[1:]}


def _typed_server(command: list[str]) -> Json:
    return {"type": "stdio", **_stdio_server(command)}


def _codex_server(command: list[str]) -> Json:
    """Describe the server with the variables that it needs, as Codex passes on few others."""
    from gitmem.config.load import SETTINGS

    used = [each for key, each in SETTINGS.items() if key.startswith(_SERVER_SECTIONS)]
    names = [name for each in used for name in (each.variable, each.env) if name]
    return {**_stdio_server(command), "env_vars": [*_SERVER_VARIABLES.split(), *names]}


def _nested_output(event: str, context: str) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}}


def _copilot_output(event: str, context: str) -> Json:
    """Return both forms: Copilot CLI's, and Claude Code's for VS Code, which shares the hooks."""
    return {"additionalContext": context, **_nested_output(COPILOT.event_called(event), context)}


def _block_stop(reason: str) -> Json:
    return {"decision": "block", "reason": reason}


class HookConfig(NamedTuple):
    """Where hooks are registered, under the key `hooks`, and in what shape."""

    file: ConfigPlace
    # The tools whose calls we want to hear of.
    tools: str
    # One hook, from a shell line and a timeout.
    handler: Callable[[str, int], Json] = lambda line, seconds: {
        "type": "command",
        "command": line,
        "timeout": seconds,
    }
    # Whether an event lists hooks themselves, in a file with a version, or groups of them.
    flat: bool = False
    # The key inside `hooks` that holds the events, if they are not there themselves.
    events_key: str = ""
    # Keys inside `hooks`, each with the least value that our hooks need.
    switches: Mapping[str, int] = {}


class ServerConfig(NamedTuple):
    """Where MCP servers are listed, and one of them from its command."""

    file: ConfigPlace
    keys: tuple[str, ...] = ("mcpServers",)
    entry: Callable[[list[str]], Json] = _stdio_server
    # How the host spells the project's folder, if it starts servers somewhere else.
    workspace: str = ""
    # A file that is used in place of `file`, if only that one exists.
    other_file: ConfigPlace | None = None


class Instructions(NamedTuple):
    """Which instruction files a host loads by itself."""

    globs: tuple[str, ...]
    # It loads the first name only if none of the others exists in that folder (or "/", the root).
    fallback: tuple[str, ...] = ("",)
    # "all", those "above" the folder where it started, or only the "nearest" of those.
    folders: str = "all"
    expands_imports: bool = False
    # The keys in its hooks' file that name more instruction files.
    setting: tuple[str, ...] = ()
    # The keys there that hold globs, over absolute paths, of files that it skips.
    exclusions: tuple[str, ...] = ()


class Host(NamedTuple):
    """A coding agent: where its settings are, which events it sends, and what it accepts."""

    name: str
    title: str
    folder: ConfigPlace  # has skills/ and agents/
    # The events that we answer, each with the host's name for it.
    events: Mapping[str, str]
    hooks: HookConfig | None  # None where hooks are a script, PLUGIN_SCRIPT
    server: ServerConfig
    instructions: Instructions
    next_step: str  # what to do after installing for the user
    project_step: str  # and after installing in a project
    # A variable, and the start of the user's paths that its value replaces.
    moved_by: tuple[str, str] = ("", "")
    syntax: str = STRICT
    # What a hook prints, from the host's name for the event and the text to inject.
    output: Callable[[str, str], Json] = _nested_output
    # What a hook prints at the end of a turn, to make the agent go on with this text.
    send_back: Callable[[str], Json] = _block_stop
    # Whether the prompt's hook can add to what the model sees.
    injects_on_prompt: bool = True
    # Whether the reply reaches the transcript only after the Stop hook has started.
    late_transcript: bool = False
    subagent_suffix: str = ".md"
    # Front matter beside the subagent's name and description, or None for the packaged file's.
    subagent_fields: Mapping[str, str] | None = {}
    # Whether it also runs the hooks in a project's `.claude/settings.json`, unasked.
    runs_claudes_hooks: bool = False
    # Whether we take over from hindsight-zcode there, and so read its settings.
    hindsight_zcode: bool = False

    @property
    def hook_file(self) -> ConfigPlace:
        return self.hooks.file if self.hooks else self.folder / PLUGIN_SCRIPT

    def path(self, place: ConfigPlace, root: str | None = None) -> str:
        """The user's file, or with the `root` of a repository, that project's."""
        if root:
            return os.path.join(root, place.project)
        variable, prefix = self.moved_by
        if moved := os.environ.get(variable):
            return os.path.abspath(os.path.join(moved, f"{place.user}/".removeprefix(prefix)))
        return os.path.abspath(os.path.expanduser(f"~/{place.user}"))

    def has_our_hooks(self, root: str | None = None) -> bool:
        text = files.text_or_empty(self.path(self.hook_file, root))
        return re.search(rf"""mem[\\"']* hook {self.name} """, text) is not None

    def setting(self, place: ConfigPlace, *keys: str, root: str | None = None) -> list[Any]:
        """A setting's value in the user's file and then in the project's, where they have it.

        The last one wins. A file that does not parse has none.
        """
        paths, found = [self.path(place)], []
        if root:
            local = place.project.replace("settings.json", "settings.local.json")
            paths += [os.path.join(root, name) for name in dict.fromkeys([place.project, local])]
        for path in paths:
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                found.append(reduce(getitem, keys, _parsed(path)))
        return [value for value in found if value is not None]

    def event_called(self, name: str) -> str:
        """Translate the host's name for an event to ours."""
        return next((ours for ours, its in self.events.items() if its == name), name)


def _parsed(path: str) -> Any:
    if not path.endswith(".toml"):
        return jsonc.loads(files.text_or_empty(path))
    import tomllib

    return tomllib.loads(files.text_or_empty(path))


def _as_in_claude(*events: str) -> dict[str, str]:
    return {event: event for event in events}


def _same(path: str) -> ConfigPlace:
    return ConfigPlace(path, path)


CLAUDE = Host(
    name="claude",
    title="Claude Code",
    folder=_same(".claude"),
    moved_by=("CLAUDE_CONFIG_DIR", ".claude/"),
    # A shell line that fails, as `sed -i … && make` may, has still read or changed its files.
    events=_as_in_claude(START, PROMPT, AFTER_TOOL, AFTER_FAILURE, SUBAGENT, STOP, END),
    hooks=HookConfig(_same(".claude/settings.json"), "Bash|Read|Edit|Write|MultiEdit|NotebookEdit"),
    server=ServerConfig(ConfigPlace(".claude.json", ".mcp.json")),
    instructions=Instructions(
        ("**/CLAUDE.md", "**/CLAUDE.local.md", "**/.claude/rules/**"),
        fallback=("AGENTS.md", "/CLAUDE.md", "/CLAUDE.local.md", "/.claude/CLAUDE.md"),
        expands_imports=True,
        exclusions=("claudeMdExcludes",),
    ),
    subagent_fields=None,
    next_step="restart Claude Code",
    project_step="restart Claude Code in the repository's root; a subfolder skips these hooks",
)
CODEX = Host(
    name="codex",
    title="Codex",
    folder=_same(".codex"),
    moved_by=("CODEX_HOME", ".codex/"),
    events=_as_in_claude(START, PROMPT, AFTER_TOOL, SUBAGENT, STOP, END),
    # It reads files through the shell, and Edit|Write stands for its apply_patch.
    hooks=HookConfig(_same(".codex/hooks.json"), "Bash|Edit|Write"),
    server=ServerConfig(_same(".codex/config.toml"), ("mcp_servers",), _codex_server),
    instructions=Instructions(
        ("**/AGENTS.override.md",), fallback=("AGENTS.md", "AGENTS.override.md"), folders="above"
    ),
    subagent_suffix=".toml",
    next_step="restart Codex and trust the hooks with /hooks (until then it skips them silently)",
    project_step="restart Codex, trust this project, then trust the hooks with /hooks",
)
GEMINI = Host(
    name="gemini",
    title="Gemini CLI",
    folder=_same(".gemini"),
    moved_by=("GEMINI_CLI_HOME", ""),
    syntax=COMMENTS,
    # Its PreCompress fires before every request, so it cannot tell us of a compaction.
    events={
        START: START,
        PROMPT: "BeforeAgent",
        AFTER_TOOL: "AfterTool",
        STOP: "AfterAgent",
        END: END,
    },
    hooks=HookConfig(
        _same(".gemini/settings.json"),
        "^(read_file|write_file|replace|run_shell_command)$",
        lambda line, s: {"name": "gitmem", "type": "command", "command": line, "timeout": s * 1000},
    ),
    server=ServerConfig(_same(".gemini/settings.json")),
    instructions=Instructions(
        ("**/GEMINI.md",), expands_imports=True, setting=("context", "fileName")
    ),
    next_step="restart Gemini CLI; it runs hooks and servers only in a folder that you trust",
    project_step="restart Gemini CLI in the repository's root, and trust that folder",
)
COPILOT = Host(
    name="copilot",
    title="Copilot CLI",
    folder=ConfigPlace(".copilot", ".github"),
    moved_by=("COPILOT_HOME", ".copilot/"),
    syntax=JSONC,
    events={
        START: "sessionStart",
        PROMPT: "userPromptSubmitted",
        AFTER_TOOL: "postToolUse",
        SUBAGENT: "subagentStart",
        COMPACT: "preCompact",
        STOP: "agentStop",
        END: "sessionEnd",
    },
    hooks=HookConfig(
        ConfigPlace(".copilot", ".github") / "hooks/gitmem.json",
        "bash|view|create|edit|str_replace_editor|apply_patch",
        lambda line, seconds: {"type": "command", "bash": line, "timeoutSec": seconds},
        flat=True,
    ),
    # Claude Code reads the same file in a project.
    server=ServerConfig(
        ConfigPlace(".copilot/mcp-config.json", ".mcp.json"),
        other_file=ConfigPlace(".copilot/mcp-config.json", ".github/mcp.json"),
    ),
    output=_copilot_output,
    send_back=lambda text: {
        **_block_stop(text),
        "hookSpecificOutput": {"hookEventName": STOP, **_block_stop(text)},
    },
    instructions=Instructions(
        (
            "**/{AGENTS,CLAUDE,GEMINI,copilot-instructions}.md",
            "{.github/instructions,.claude/rules}/**",
        ),
        expands_imports=True,
    ),
    late_transcript=True,
    runs_claudes_hooks=True,
    subagent_suffix=".agent.md",
    next_step="restart Copilot CLI",
    project_step="restart Copilot CLI, and trust this folder",
)
# Its hooks are JavaScript, so a plugin of ours passes them on as Claude Code's.
OPENCODE = Host(
    name="opencode",
    title="OpenCode",
    folder=ConfigPlace(".config/opencode", ".opencode"),
    moved_by=("XDG_CONFIG_HOME", ".config/"),
    syntax=JSONC,
    events=_as_in_claude(START, PROMPT, AFTER_TOOL, SUBAGENT, STOP, END),
    hooks=None,
    server=ServerConfig(
        ConfigPlace(".config/opencode/opencode.json", "opencode.json"),
        ("mcp",),
        lambda command: {"type": "local", "command": command},
        other_file=ConfigPlace(".config/opencode/opencode.jsonc", "opencode.jsonc"),
    ),
    instructions=Instructions(("**/AGENTS.md",), fallback=("CLAUDE.md", "AGENTS.md")),
    subagent_fields={"mode": "subagent"},
    next_step="restart OpenCode",
    project_step="restart OpenCode",
)
# Cursor and ZCode are described from their documentation.
CURSOR = Host(
    name="cursor",
    title="Cursor",
    folder=_same(".cursor"),
    syntax=JSONC,
    # Its `stop` does not say what the reply was, and its `subagentStart` takes no context.
    events={
        START: "sessionStart",
        PROMPT: "beforeSubmitPrompt",
        AFTER_TOOL: "postToolUse",
        COMPACT: "preCompact",
        STOP: "afterAgentResponse",
        TURN_END: "stop",
        END: "sessionEnd",
    },
    hooks=HookConfig(
        _same(".cursor/hooks.json"),
        "Shell|Read|Write|Delete",
        lambda line, seconds: {"command": line, "timeout": seconds},
        flat=True,
    ),
    server=ServerConfig(
        _same(".cursor/mcp.json"), entry=_typed_server, workspace="${workspaceFolder}"
    ),
    output=lambda _event, text: {"additional_context": text},
    send_back=lambda text: {"followup_message": text},
    injects_on_prompt=False,
    instructions=Instructions(
        ("**/AGENTS.md", "**/.cursor/rules/**", "/CLAUDE.md", "/.cursorrules")
    ),
    next_step="restart Cursor",
    project_step="restart Cursor, trust this workspace, and enable the gitmem server",
)
_ZCODE_CONFIG = ConfigPlace(".zcode/cli/config.json", ".zcode/config.json")
ZCODE = Host(
    name="zcode",
    title="ZCode",
    folder=_same(".zcode"),
    events=_as_in_claude(START, PROMPT, AFTER_TOOL, AFTER_FAILURE, STOP),
    hooks=HookConfig(
        _ZCODE_CONFIG,
        "Bash|Read|Edit|Write",
        lambda line, s: {
            "type": "process",
            "command": "sh",
            "args": ["-c", line],
            "timeoutMs": s * 1000,
        },
        events_key="events",
        # It drops a hook's output if that is longer than maxOutputBytes.
        switches={"enabled": True, "maxOutputBytes": 32768},
    ),
    server=ServerConfig(_ZCODE_CONFIG, ("mcp", "servers"), _typed_server),
    instructions=Instructions(("**/AGENTS.md",), folders="nearest"),
    subagent_fields=None,
    hindsight_zcode=True,
    next_step="restart ZCode, or start a new session",
    project_step="run `zcode hooks trust review` and `zcode hooks trust grant`, then restart ZCode",
)
_BY_NAME = {host.name: host for host in (CLAUDE, CODEX, GEMINI, COPILOT, OPENCODE, CURSOR, ZCODE)}
NAMES = tuple(_BY_NAME)


def named(name: str) -> Host:
    return _BY_NAME[name]
