"""The frame of a command: decorators declare its arguments, and what it yields is printed.

A command is a function `run_NAME(args)`, or one `run_NAME_ACTION(args)` for each of its actions.
Its docstring is part of its help. It yields its result in every form, and `--format` picks one:
a dict is the JSON, a string is a line for a person, and `Annotations` are for CI.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

from gitmem.cli import add_command, output
from gitmem.cli.context import Args
from gitmem.cli.diagnostics import FORMATS, Annotations
from gitmem.errors import GitmemError


class Block(str):
    """Text that may have several lines. In any other string, a line break is shown as an escape."""


class Hint(str):
    """Advice for a person, on standard error."""


class ExitCode(int):
    """The command's exit code. The last one that it yields counts, and the default is 0."""


Output = Iterable[dict[str, Any] | str | Annotations | ExitCode]
Command = Callable[[Args], Output]
_declared: defaultdict[Command, list["Declaration"]] = defaultdict(list)


class Declaration:
    """A decorator for a command. `add_to` is called with its parser, or with a group of that."""

    def __init__(self, add_to: Callable[[Any], object]) -> None:
        self.add_to = add_to

    def __call__(self, command: Command) -> Command:
        _declared[command].insert(0, self)
        return command


def argument(name: str, metavar: str | None, help: str, **kw: Any) -> Declaration:
    """A positional argument, or a flag that takes a value. `kw` goes to `add_argument`."""
    return Declaration(lambda parser: parser.add_argument(name, metavar=metavar, help=help, **kw))


def switch(flag: str, help: str, action: Any = "store_true") -> Declaration:
    return Declaration(lambda parser: parser.add_argument(flag, action=action, help=help))


def number(flag: str, help: str, least: int = 1, metavar: str = "N", **kw: Any) -> Declaration:
    def integer(typed: str) -> int:
        if int(typed) < least:
            raise GitmemError(f"{flag} cannot be {typed}", f"give {least} or more")
        return int(typed)

    return argument(flag, metavar, help, type=integer, **kw)


def formats(*names: str) -> Declaration:
    """Declare the choices of `--format` besides text. The default is just JSON."""
    return Declaration(lambda parser: parser.set_defaults(formats=names))


def at_most_one(*choices: Declaration) -> Declaration:
    def add_group(parser: argparse.ArgumentParser) -> None:
        group = parser.add_mutually_exclusive_group()
        for choice in choices:
            choice.add_to(group)

    return Declaration(add_group)


def excludes(flag: str, *others: str) -> Declaration:
    """Refuse `flag` with any of `others`, where `at_most_one` cannot express the conflict."""

    def check(args: Args) -> None:
        for other in others:
            if args.has(flag) and args.has(other):
                raise GitmemError(f"{flag} does not go with {other}", "leave one of them out")

    return Declaration(lambda parser: parser.get_default("rules").append(check))


def needs(flag: str, *others: str) -> Declaration:
    """Refuse `flag` unless one of `others` is given too."""

    def check(args: Args) -> None:
        if args.has(flag) and not any(map(args.has, others)):
            raise GitmemError(f"{flag} does nothing alone", f"give {' or '.join(others)} with it")

    return Declaration(lambda parser: parser.get_default("rules").append(check))


def model_flags(job: str) -> tuple[Declaration, Declaration]:
    from gitmem.llm.backends import HOSTS

    agents = f"the same with an installed agent: {', '.join(HOSTS)}"
    return (
        switch("--llm", f"have the configured model {job}"),
        argument("--with", "HOST", agents, choices=HOSTS),
    )


def plan_flags(plan: str, answers: str) -> tuple[Declaration, Declaration]:
    return (
        switch("--plan", f"print {plan}; change nothing"),
        argument("--apply", "FILE", f"{answers}; - is standard input"),
    )


def configure(parser: argparse.ArgumentParser, module: ModuleType, name: str) -> None:
    """Give a command's parser the arguments, or the actions, that its module declares."""
    function = f"run_{name.replace('-', '_')}"
    if command := getattr(module, function, None):
        parser.epilog = " ".join((command.__doc__ or "").split())
        _add_arguments(parser, command)
        return
    actions = parser.add_subparsers(metavar="ACTION", title="actions", required=True)
    for key, command in vars(module).items():
        if key.startswith(f"{function}_"):
            about = command.__doc__ or key
            summary = about[0].lower() + about[1:].removesuffix(".")
            _add_arguments(add_command(actions, key.rpartition("_")[2], summary), command)


def _add_arguments(parser: argparse.ArgumentParser, command: Command) -> None:
    parser.set_defaults(run=command, rules=[], format="text", formats=("json",))
    for declaration in _declared[command]:
        declaration.add_to(parser)
    if others := parser.get_default("formats"):
        parser.add_argument("--format", choices=("text", *others), help="how to print")


def run(parsed: argparse.Namespace) -> int:
    args = Args(**vars(parsed))
    for check in args.rules:
        check(args)
    return show(args.run(args), args.format)


def show(items: Output, format: str = "text") -> int:
    """Print the items that belong to a format, and return the exit code."""
    code, is_text = 0, format in ("text", "markdown")
    for item in items:
        match item:
            case ExitCode():
                code = int(item)
            case dict() if format == "json":
                output.print_json(item)
            case Annotations() if format in FORMATS:
                item.print(format)
            case Hint() if is_text:
                output.note(item)
            case Block() if is_text:
                output.say(item)
            case str() if is_text:
                output.say_line(item)
    return code
