"""What differs between Claude Code, Codex and ZCode."""

import os
from typing import NamedTuple

START, PROMPT, SUBAGENT = "SessionStart", "UserPromptSubmit", "SubagentStart"
BEFORE_TOOL, AFTER_TOOL, STOP, END = "PreToolUse", "PostToolUse", "Stop", "SessionEnd"
# Seconds. Codex allows a SessionEnd hook no more than three.
TIMEOUTS = {START: 5, PROMPT: 12, BEFORE_TOOL: 10, AFTER_TOOL: 10, SUBAGENT: 5, STOP: 15, END: 3}
# Not under XDG_DATA_HOME, which an agent started from a desktop icon does not inherit.
LINK_FOLDER = ".local/share/gitmem/bin"


class Host(NamedTuple):
    """Its files are under `folder` in the home or the project. `variable` moves the first.

    `events` maps each event that we register to its matcher. We leave out PreToolUse, because
    the model sees its context no sooner than PostToolUse's.
    """

    name: str
    title: str
    folder: str
    variable: str
    user_config: str
    project_config: str
    events: dict[str, str]
    subagent_format: str
    next_step: str
    project_step: str

    @property
    def user_folder(self) -> str:
        return os.path.abspath(
            os.environ.get(self.variable) or os.path.expanduser(f"~/{self.folder}")
        )


CLAUDE = Host(
    name="claude",
    title="Claude Code",
    folder=".claude",
    variable="CLAUDE_CONFIG_DIR",
    user_config="settings.json",
    project_config="settings.json",
    events={
        START: "",
        PROMPT: "",
        AFTER_TOOL: "Read|Edit|Write|MultiEdit|NotebookEdit",
        SUBAGENT: "",
        STOP: "",
        END: "",
    },
    subagent_format="md",
    next_step="restart Claude Code",
    project_step="restart Claude Code in the repository's root; a subfolder skips these hooks",
)
CODEX = Host(
    name="codex",
    title="Codex",
    folder=".codex",
    variable="CODEX_HOME",
    user_config="hooks.json",
    project_config="hooks.json",
    # Codex reads files through the shell, and Edit|Write stands for its apply_patch.
    events={START: "", PROMPT: "", AFTER_TOOL: "Bash|Edit|Write", SUBAGENT: "", STOP: "", END: ""},
    subagent_format="toml",
    next_step="restart Codex and trust the hooks with /hooks (until then it skips them silently)",
    project_step="restart Codex, trust this project, then trust the hooks with /hooks",
)
ZCODE = Host(
    name="zcode",
    title="ZCode",
    folder=".zcode",
    variable="",
    user_config="cli/config.json",
    project_config="config.json",
    events={START: "", PROMPT: "", AFTER_TOOL: "Read|Edit|Write", STOP: ""},
    subagent_format="md",
    next_step="restart ZCode, or start a new session",
    project_step="run `zcode hooks trust review` and `zcode hooks trust grant`, then restart ZCode",
)
HOSTS = {host.name: host for host in (CLAUDE, CODEX, ZCODE)}
