"""Which files a shell line prints or writes, judging by its words alone."""

import glob
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

PATCHED = r"(?m)^\*\*\* (?:\w+ File|Move to): *([^\r\n]+)"
_READERS = {"cat", "nl", "tac", "head", "tail", "less", "more", "bat", "cut", "diff"}
# Their first operand is a pattern or a script.
_SCRIPTED = {"sed", "awk", "grep", "egrep", "fgrep", "rg", "ag", "perl"}
_GIT_READERS = {"show", "blame", "diff", "grep"}
_PREFIXES = {"command", "env", "time", "timeout", "sudo", "nice"}
_PREFIXES |= {"if", "then", "else", "do", "while", "{"}
_LINE_RANGES = {
    "sed": r"(?<![^\s;])(\d{1,9})(?:, ?(\d{1,9}))? ?p\b",
    "awk": r"NR ?[>=]=? ?(\d{1,9})(?: ?(?:&&|,) ?NR ?[<=]=? ?(\d{1,9}))",
    "git": r"-L ?(\d{1,9}),(\d{1,9})",
    "head": r"(?<!\S)(?:-n? ?|--lines[= ])(\d{1,9})\b",
}
_QUOTED_OR_COMMENT = r"""(?s)('[^']*+'|"(?:[^"\\]|\\.)*+"|\\.)|(?<!\S)#[^\n]*+"""
_MAX_LINE, _MAX_MATCHES = 20_000, 20


class Files(NamedTuple):
    """Absolute paths of files that exist, and the lines of those that are read in part."""

    read: list[str]
    written: list[str]
    ranges: dict[str, list[tuple[int, int]]]


def files_in(line: str, folder: str) -> Files:
    """Return the files that a shell line, started in `folder`, reads and writes."""
    found = Files([], [], {})
    piped: list[str] = []
    previous, outer = folder, list[str]()
    for words in _commands(line[:_MAX_LINE]):
        if words == ["("]:
            outer.append(folder)
        elif words == [")"] and outer:
            folder = outer.pop()
        words, inputs, outputs = _redirections(words)
        while words and (words[0] in _PREFIXES or re.match(r"\w+=|\d+[sm]?$", words[0])):
            del words[0]
        program, arguments = os.path.basename(words[0]) if words else "", words[1:]
        if program == "cd" and arguments:
            named = os.path.join(folder, os.path.expanduser(arguments[-1]))
            # A host that keeps its shell reports the folder where the line ended, so we are there.
            named = named if os.path.isdir(named) else folder
            folder, previous = previous if arguments == ["-"] else named, folder
        elif program in ("sh", "bash", "zsh") and len(arguments) > 1 and arguments[0].endswith("c"):
            inner = files_in(arguments[1], folder)
            inputs, outputs = inputs + inner.read, outputs + inner.written
            found.ranges.update(inner.ranges)
        elif program == "apply_patch":
            outputs += re.findall(PATCHED, line)
        elif _writes(program, arguments):
            outputs += _operands(program, arguments)
        else:
            inputs += _operands(program, arguments)
        read = list(_existing(inputs, folder))
        # A command with no file filters the one before, as in `nl -ba FILE | sed -n 5,9p`.
        for path in read or piped:
            found.ranges.setdefault(path, []).extend(_lines(program, " ".join(arguments)))
        piped = read if program in ("cat", "nl") else []
        found.read.extend(read)
        found.written.extend(_existing(outputs, folder))
    return found


def _commands(line: str) -> Iterator[list[str]]:
    """Yield the words of each command, and each parenthesis as a separate command."""
    # A here-document's text is not commands, and often holds a lone quote.
    line = re.sub(r"""(?sm)<<-? ?(["']?)(\w++)\1([^\n]*+)\n.*?(?:^\t*\2$|\Z)""", r"\3", line)
    # So does a comment. To shlex, one would also start inside a word.
    line = re.sub(_QUOTED_OR_COMMENT, r"\1", line)
    lexer = shlex.shlex(line.replace("\\\n", " "), posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words: list[str] = []
    # At an open quote, what came before it still counts.
    with suppress(ValueError):
        for word in lexer:
            if word and not word.strip("();|&\n"):
                yield words
                yield from ([mark] for mark in word if mark in "()")
                words = []
            else:
                words.append(word)
    yield words


def _redirections(words: list[str]) -> tuple[list[str], list[str], list[str]]:
    """Split a command into its other words, its input files and its output files."""
    plain, inputs, outputs = list[str](), list[str](), list[str]()
    remaining = iter(words)
    for word in remaining:
        if word in ("<", ">", ">>", ">|", "&>"):
            (inputs if word == "<" else outputs).append(next(remaining, ""))
        else:
            plain.append(word)
    return plain, inputs, outputs


def _lines(program: str, arguments: str) -> list[tuple[int, int]]:
    """The first and last lines that a command prints, if its words give them."""
    found = re.findall(_LINE_RANGES[program], arguments) if program in _LINE_RANGES else []
    if program == "head":
        return [(1, int(count)) for count in found or [10]]
    pairs = ((int(first), int(last or first)) for first, last in found)
    return [(first, last) for first, last in pairs if first <= last]


def _writes(program: str, arguments: list[str]) -> bool:
    in_place = any(re.match(r"-(?![IM])\w*i|--in-place", each) for each in arguments)
    return program == "tee" or (program in ("sed", "perl") and in_place)


def _operands(program: str, arguments: list[str]) -> list[str]:
    operands = [each for each in arguments if not each.startswith("-")]
    if program in _SCRIPTED:
        return operands[1:]
    if program == "git" and operands and operands[0] in _GIT_READERS:
        return [each.rpartition(":")[2] for each in operands[1:]]
    return operands if program in _READERS or program == "tee" else []


def _existing(names: list[str], folder: str) -> Iterator[str]:
    for name in map(os.path.expanduser, names):
        paths = [os.path.join(folder, name)]
        # Only in the last part, so that one word costs one folder's listing at most.
        if not os.path.isfile(paths[0]) and "*" in os.path.basename(name):
            parent, pattern = os.path.split(paths[0])
            with suppress(ValueError):
                matches = islice(glob.iglob(pattern, root_dir=parent), _MAX_MATCHES)
                paths = [os.path.join(parent, each) for each in sorted(matches)]
        yield from filter(os.path.isfile, paths)
