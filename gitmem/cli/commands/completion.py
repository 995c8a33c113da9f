"""`git mem completion`: the script for each shell, and the callback that they all ask."""

import argparse
import re
import sys
from importlib import resources

from gitmem.cli import build_parser
from gitmem.cli.context import Args
from gitmem.cli.frame import Block, Output, argument, formats, switch
from gitmem.git import history
from gitmem.git.repo import Repo
from gitmem.store.snapshot import load_store

# Tells a script to complete file names, which each shell does best itself.
_FILES = ":files"


@argument("shell", None, "the shell to print a script for", choices=("bash", "zsh", "fish"))
# Reads the words after `git mem`, one a line, and prints what the last one could become.
@switch("--candidates", argparse.SUPPRESS)
@formats()
def run_completion(args: Args) -> Output:
    """In bash, or in zsh after compinit: `eval "$(git mem completion SHELL)"`.
    In fish: `git mem completion fish | source`.
    """
    if not args.candidates:
        script = resources.files("gitmem.cli") / "completion" / f"git-mem.{args.shell}"
        yield Block(script.read_text("utf-8").rstrip())
        return
    # Bash splits `--format=json` into three words.
    *words, current = sys.stdin.read().replace("\n=\n", "=").removesuffix("\n").split("\n")
    for word, summary in _candidates(build_parser(words[:1]), words, current).items():
        if word == _FILES or (word.startswith(current) and word.isprintable()):
            yield f"{word}\t{summary}".strip()


def _candidates(parser: argparse.ArgumentParser, words: list[str], current: str) -> dict[str, str]:
    """What may follow `words`, with descriptions. argparse has no public API for this."""
    options = {flag: arg for arg in parser._actions for flag in arg.option_strings}
    with_value = {flag: arg for flag, arg in options.items() if arg.nargs != 0}
    positionals = [arg for arg in parser._actions if not arg.option_strings]
    commands = next((p for p in positionals if isinstance(p, argparse._SubParsersAction)), None)
    option, given = None, 0
    for at, word in enumerate(words):
        if option or word.startswith("-"):
            option = None if option else with_value.get(word)
        elif commands and word in commands.choices:
            return _candidates(commands.choices[word], words[at + 1 :], current)
        else:
            given += 1
    flag, equals, _ = current.partition("=")
    if option:
        return _values(option)
    if equals and flag in with_value:
        return _values(with_value[flag], f"{flag}=")
    if current.startswith("-") or not positionals:
        helps = {flag: (arg.help or "") % vars(arg) for flag, arg in options.items()}
        return {flag: text for flag, text in helps.items() if text != argparse.SUPPRESS}
    if commands:
        return {arg.dest: arg.help or "" for arg in commands._choices_actions}
    if given < len(positionals):
        return _values(positionals[given])
    return _values(positionals[-1]) if positionals[-1].nargs in ("*", "+") else {}


def _values(argument: argparse.Action, prefix: str = "") -> dict[str, str]:
    """An argument's choices, or else what its placeholder names."""
    kind = re.split(r"\W", str(argument.metavar or argument.dest.upper()))[0]
    values = dict.fromkeys(map(str, argument.choices or ()), "")
    if re.fullmatch(r"[a-z]+(?:, [a-z]+){2,}", listed := argument.help or ""):
        # An argument with its own error message has no `choices`, and lists them in its help.
        values = dict.fromkeys(listed.split(", "), "")
    if kind in ("FILE", "PATH", "DIR", "FOLDER"):
        return {_FILES: ""}
    if kind in ("ENTRY", "OLD") and (repo := Repo.find()):
        values = {entry.name: entry.title for entry in load_store(repo)}
    if kind in ("REV", "RANGE") and (repo := Repo.find()):
        values = dict.fromkeys(["HEAD", *history.ref_names(repo)], "")
    return {prefix + word: summary for word, summary in values.items()}
