"""The `git mem` command: parse, dispatch lazily, and turn errors into exit codes."""

import gc
import os
import sys
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from gitmem import __version__
from gitmem.cli import output, progress
from gitmem.errors import GitmemError
from gitmem.system.process import PYTHON
from gitmem.text.wording import nearest

if TYPE_CHECKING:
    import argparse

# Each command's module in `commands/`, and its summary. `frame.py` says what the module defines.
COMMANDS = {
    "init": ("setup", "create the store and install the git hooks"),
    "adopt": ("adopt", "turn the rules that are already written into checks"),
    "add": ("capture", "write an entry, or append to one"),
    "list": ("browse", "list entries"),
    "show": ("browse", "print an entry and the links to it"),
    "status": ("browse", "summarize the store and the queue for Hindsight"),
    "config": ("browse", "show each setting and where it comes from"),
    "lint": ("check", "check links and format"),
    "check": ("check", "find what a change newly breaks of the entries' checks"),
    "stats": ("check", "count what each rule's checks have found since it was adopted"),
    "graph": ("generate", "draw the entries and their links in Mermaid"),
    "site": ("generate", "write the memory as static pages"),
    "sync-instructions": ("generate", "write pipeline routes to CLAUDE.md and AGENTS.md"),
    "self-improve": ("capture", "draft entries from commits or a conversation"),
    "refine": ("refine", "review, merge and compress entries"),
    "mv": ("refine", "rename an entry and every link to it"),
    "pack": ("pack", "share entries between repositories"),
    "verify": ("verify", "check that cited code is still as it was"),
    "pr": ("verify", "brief a pull request on what the memory says about its branch"),
    "why": ("search", "explain a piece of code from entries and history"),
    "recall": ("search", "answer a question from entries, history and Hindsight"),
    "index": ("search", "build the search index, or turn search by meaning on or off"),
    "conversations": ("conversations", "list, show, forget or import kept conversations"),
    "retain": ("hindsight", "send commit summaries to Hindsight"),
    "hindsight": ("hindsight", "connect to a Hindsight server, or ask it"),
    "doctor": ("setup", "check the store and the set-up"),
    "migrate": ("setup", "bring an older Pensieve store up to date"),
    "upgrade": ("setup", "update gitmem from where it was installed"),
    "install": ("install", "wire a coding agent to the memory"),
    "uninstall": ("install", "remove our hooks from a coding agent, or from git"),
    "mcp": ("install", "serve the memory to an agent, as an MCP server"),
    "completion": ("completion", "print shell completion"),
    "hook": ("install", "what git and agents call"),
}
COULD_NOT_RUN, OUR_BUG, INTERRUPTED, PIPE_CLOSED = 2, 3, 130, 141


def build_parser(names: Collection[str] = COMMANDS) -> "argparse.ArgumentParser":
    """Build the parser. Only the commands in `names` are imported and given their arguments."""
    import argparse
    from importlib import import_module

    parser = argparse.ArgumentParser(
        prog="git mem",
        description="Project memory for teams and their coding agents, kept in the repository.",
        epilog="Run `git mem COMMAND -h` for a command's options.",
        formatter_class=lambda prog: argparse.HelpFormatter(prog, max_help_position=26),
    )
    parser.add_argument("--version", action="version", version=f"gitmem {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    # Only the help needs every command, and adding them all slows a quick command by a tenth.
    for name in [name for name in COMMANDS if name in names] or COMMANDS:
        subject, summary = COMMANDS[name]
        command = add_command(commands, name, summary)
        if name in names:
            from gitmem.cli import frame

            frame.configure(command, import_module(f"gitmem.cli.commands.{subject}"), name)
    return parser


def add_command(
    commands: "argparse._SubParsersAction[argparse.ArgumentParser]", name: str, summary: str
) -> "argparse.ArgumentParser":
    """Add a command, or one of a command's actions."""
    description = f"{summary[0].upper()}{summary[1:]}."
    # An abbreviation that works today would break when a later flag shares its start.
    return commands.add_parser(name, help=summary, description=description, allow_abbrev=False)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code. Without `argv`, it may exec or exit the process."""
    if argv is not None:
        return _run(argv)
    # A large store is many small objects and no cycles: collecting often only costs time.
    gc.set_threshold(1_000_000)
    argv = sys.argv[1:]
    if sys.getfilesystemencoding() != "utf-8":
        # Git's paths and our files are UTF-8 in any locale, and have to compare equal.
        os.execv(sys.executable, [*PYTHON, "gitmem", *argv])
    code = _run(argv)
    if argv[:1] in (["hook"], ["check"]):
        # Everything is flushed, and the interpreter's shutdown would add 5% to the time.
        os._exit(code)
    gc.freeze()
    return code


def _run(argv: Sequence[str]) -> int:
    output.prepare()
    try:
        code = _dispatch(list(argv))
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Or Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except Exception as error:
        output.error(output.describe(error))
        return COULD_NOT_RUN if isinstance(error, GitmemError | OSError) else OUR_BUG
    return code


def _dispatch(argv: list[str]) -> int:
    if argv[:1] == ["hook"] and argv[1:] and not {"-h", "--help"} & set(argv):
        # argparse is slow to load, and its exit code for a usage error discards an agent's prompt.
        from gitmem.cli.commands import hook

        return hook.dispatch(argv[1:])
    if argv[:1] == ["help"]:
        argv = [*argv[1:2], "--help"]
    if argv and not argv[0].startswith("-") and argv[0] not in COMMANDS:
        guess = nearest(argv[0], COMMANDS)
        next_step = f"did you mean {guess}?" if guess else "see `git mem -h`"
        raise GitmemError(f"{argv[0]} is not a git mem command", next_step)
    parser = build_parser(argv[:1])
    try:
        args = parser.parse_args(argv or ["--help"])
    except SystemExit as stop:
        return int(stop.code or 0)
    from gitmem.cli import frame

    with progress.spinner(f"git mem {argv[0]}"):
        return frame.run(args)
