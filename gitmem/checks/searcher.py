"""Searching a text for a check's pattern, in a child process and within limits of time.

Neither `re` nor ast-grep can be relied on to stop when asked. So each search runs under a limit
that ends the child, and the parent learns which search it was from the answer that is missing.
"""

import re
import warnings
from bisect import bisect_right
from collections.abc import Collection, Iterator
from functools import cache
from itertools import compress, count, islice
from typing import Any, NamedTuple

from gitmem.code.symbols import parse, span
from gitmem.system import process
from gitmem.text import languages
from gitmem.text.paths import extension

# A line and a column from 1, the last line, and the text that matched.
Match = tuple[int, int, int, str]
# The matches, or else TOO_SLOW or what is wrong with the pattern.
Answer = list[Match] | str
_Spans = list[tuple[int, int]]

TOO_SLOW = "takes too long to search"
# Comparing matches takes time too, and no limit here would stop that.
MAX_MATCHES = 10_000
# CPU seconds for one search. Each timeout halves it, down to what is ample for a sound pattern.
_FIRST_ALLOWANCE, _MIN_ALLOWANCE = 0.4, 0.05
_PARSE_ALLOWANCE = 1
_SECONDS_PER_CHARACTER = 3e-6
_MAX_QUOTED = 2000
_MAX_MACRO_DEPTH = 6
_COMMENT = r"(?:#|/[/*]|--)"
_MACRO = r"!(?<=[\w\s]!)[\s\w]*+[(\[{]"


class Search(NamedTuple):
    """An ast-grep configuration and its grammar, or a regular expression and "".

    `path` is the file's, where there is a grammar: it locates script blocks and relative imports.
    """

    pattern: str
    grammar: str = ""
    path: str = ""


class Searcher(process.Worker):
    """A context manager that runs searches in a child process, and restarts it after a timeout."""

    def __init__(self) -> None:
        super().__init__(_answers)
        self._allowance = _FIRST_ALLOWANCE

    def find(self, text: str, searches: Collection[Search]) -> dict[Search, Answer]:
        found: dict[Search, Answer] = {}
        while pending := [each for each in dict.fromkeys(searches) if each not in found]:
            # An empty pattern only parses, so that no check is blamed for the time that takes.
            steps = [*{each._replace(pattern="") for each in pending if each.grammar}, *pending]
            replies = self.ask(text, list(map(tuple, steps)), self._allowance, count=len(steps))
            answers = dict(zip(steps, replies, strict=False))
            found |= answers
            if stopped := next((step for step in steps if step not in answers), None):
                lost = [each for each in pending if each.grammar == stopped.grammar]
                found |= dict.fromkeys([stopped] if stopped.pattern else lost, TOO_SLOW)
                self._allowance = max(self._allowance / 2, _MIN_ALLOWANCE)
        return found


def _answers(text: str, steps: list[tuple[str, str, str]], allowance: float) -> Iterator[Answer]:
    """Yield the answer to each search. Runs in the child, which a slow search terminates."""
    # `re` warns of `[[:alpha:]]`, which it would read as something else.
    warnings.simplefilter("error", FutureWarning)
    for step in map(Search._make, steps):
        seconds = allowance if step.pattern else _PARSE_ALLOWANCE
        process.end_after(seconds + len(text) * _SECONDS_PER_CHARACTER)
        yield answer(text, step)
    # Freeing a tree takes a while, and now is when the parent is busy.
    _trees.cache_clear()
    _lines.cache_clear()


def answer(text: str, search: Search) -> Answer:
    """Run a search in this process, with no limit of time."""
    try:
        found = _in_trees(text, *search) if search.grammar else _in_lines(text, search.pattern)
        return list(islice(found, MAX_MATCHES))
    # A panic in ast-grep is no Exception.
    except BaseException as error:
        causes = re.findall(r"(?m)^ +(?:\d+|error): (.*)", str(error).partition("\nStack")[0])
        return causes[-1] if causes else str(error).partition("\n")[0]


@cache
def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _in_lines(text: str, pattern: str) -> Iterator[Match]:
    """Yield every match on every line, so that their number does not depend on the wrapping."""
    regex, lines = re.compile(pattern), _lines(text)
    for number in compress(count(1), map(regex.search, lines)):
        for index, match in enumerate(regex.finditer(lines[number - 1])):
            if match[0] or not index:
                yield number, match.start() + 1, number, match[0][:_MAX_QUOTED]


def _in_trees(text: str, pattern: str, grammar: str, path: str) -> Iterator[Match]:
    from gitmem.checks import imports, patterns

    trees = _trees(text, grammar, path)
    if not pattern:
        return
    if patterns.is_hindered_by_comments(pattern) and re.search(rf"[,(\[]\s*+{_COMMENT}", text):
        trees = _trees(_without_comments(text, trees[0][0]), grammar, path)
    config = patterns.config(pattern, grammar)
    modules = config.get("imports")
    for root, spans in trees:
        nodes = imports.find(root, grammar, path, modules) if modules else root.find_all(config)
        for node in nodes:
            start, end = node.range().start, node.range().end
            before = bisect_right(spans, start.index, key=lambda each: each[0])
            if before and end.index <= spans[before - 1][1]:
                last = end.line + 1 if end.column or end.line == start.line else end.line
                quoted = text[start.index : min(end.index, start.index + _MAX_QUOTED)]
                yield start.line + 1, start.column + 1, last, quoted


@cache
def _trees(text: str, grammar: str, path: str) -> list[tuple[Any, _Spans]]:
    """The file's tree and, for Rust, one for each depth of macros, with the spans of each."""
    if extension(path) in languages.COMPONENTS:
        text = _keep_only(text, [code for code, _ in languages.scripts_in(path, text)])
    trees = [(parse(text, grammar), [(0, len(text))])]
    while grammar == "rust" and len(trees) < _MAX_MACRO_DEPTH:
        root, spans = trees[-1]
        if not any(re.search(_MACRO, text[start:end]) for start, end in spans):
            break
        text, spans = _with_macros_opened(text, root)
        trees.append((parse(text, grammar), spans))
    return trees


def _without_comments(text: str, root: Any) -> str:
    nodes = root.find_all(regex=rf"\A{_COMMENT}")
    return languages.blanked(text, (span(n) for n in nodes if n.kind().endswith("comment")))


def _keep_only(text: str, spans: _Spans) -> str:
    """The text with all but these spans blanked."""
    bounds = [0, *(bound for each in spans for bound in each), len(text)]
    return languages.blanked(text, zip(bounds[::2], bounds[1::2], strict=True))


def _with_macros_opened(text: str, root: Any) -> tuple[str, _Spans]:
    """Rewrite Rust's macros so that the grammar reads their tokens as code, and give their spans.

    Every character keeps its place, and what surrounds the macro still parses.
    """
    pieces, inside, position = [], [], 0
    for macro in root.find_all(any=[{"kind": "macro_invocation"}, {"kind": "macro_definition"}]):
        start, end = span(macro)
        parts = [child.field("right") or child for child in macro.children()]
        bodies = [span(part) for part in parts if part.kind() == "token_tree"]
        if not bodies:
            continue
        relative = [(first - start, last - start) for first, last in bodies]
        code = _keep_only(text[start:end], relative)
        opener, is_item = text[bodies[0][0]], macro.parent().kind() == "declaration_list"
        if macro.kind() == "macro_definition":
            # A function, with a block for each rule.
            code = f"fn m(){{{code[7:-1]}}}"
        elif is_item and opener == "{":
            code = code.replace("{", " ", 1)[:-1] + " "
        elif is_item:
            # Among items, only an attribute can hold an expression.
            if not (code.startswith("    ") and text.startswith(";", end)):
                continue
            code, end = f"#[m={code[4:]}]", end + 1
        elif opener == "(":
            code = f"_m{code[2:]}"
        pieces += [text[position:start], code]
        inside += [(first + 1, last - 1) for first, last in bodies]
        position = end
    return "".join([*pieces, text[position:]]), inside
