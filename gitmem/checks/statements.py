"""Which lines of a file belong to one statement, judged by brackets and operators alone.

Text checks run on any language and without a parser, so this uses none.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from gitmem.text.languages import LEXEMES

_OPENERS = {")": "(", "]": "[", "}": "{"}
# What comes before a brace that opens a value, not a block of statements.
_BEFORE_VALUE = r"(?:[=(,:\[?|&<]|\b(?:return|import|export|const|let|var))\s*\Z|\w\Z"
_ENDS_OPEN = r"(?:[\\=?|&%]|[\w)]\.|=>|\A:|(?<!\+)\+|\s[-*/])\Z"
_STARTS_OPEN = r"\.(?!\.|/)|[?|]|&&|[:+] |as "
_LOOK_BACK = 80


class Statements:
    """A file's lines, counted from 1 and grouped by statement. A block's header is a statement.

    `comment` is the sign that starts the language's comments. Without one, no lines are grouped.
    """

    def __init__(self, text: str, comment: str) -> None:
        code = re.sub(LEXEMES[comment], _masked, text) if comment in LEXEMES else text
        self._code = ["", *map(str.strip, code.split("\n")), ""]
        self._first = list(range(len(self._code)))
        # For a line that starts by closing a block, the line that opened it.
        self._opened: dict[int, int] = {}
        # For a line that opens or closes a bracket of several lines, all those lines.
        self._bracketed: dict[int, range] = {}
        if comment in LEXEMES:
            self._join(code)
        self._lines: dict[int, list[int]] = defaultdict(list)
        for line, first in enumerate(self._first):
            self._lines[first].append(line)

    def lines_of(self, line: int) -> list[int]:
        """The lines of its statement, without those of the blocks inside it."""
        return self._lines[self._first[line]]

    def item_at(self, line: int) -> list[int]:
        """The lines of the argument, list item or tag that holds a line of a longer statement."""
        lines = self.lines_of(line)
        bracketed = self._bracketed.get(line, range(line, line + 1))
        ends = [n for n in lines if self._code[n].endswith((",", ">", "}"))]
        openers = [n for n in lines if self._code[n].endswith(("(", "[", "{"))]
        after = max((n for n in ends + openers if n < bracketed[0]), default=0)
        last = min((n for n in ends if n >= bracketed[-1]), default=lines[-1])
        return [n for n in lines if after < n <= last]

    def closed_by(self, line: int) -> range:
        """The lines of the block that this line closes, with its header, if it closes one."""
        return range(self._first[self._opened[line]], line) if line in self._opened else range(0)

    def code(self, line: int) -> str:
        """The line without its comments, and with its strings masked."""
        return self._code[line]

    def next_code(self, line: int, step: int) -> int:
        """The nearest line after (1) or before (-1) that holds code, or 0."""
        others = range(line + step, len(self._code) if step > 0 else 0, step)
        return next((other for other in others if self._code[other]), 0)

    def _join(self, code: str) -> None:
        starts = [0, *accumulate(len(line) + 1 for line in code.split("\n"))]
        pairs = sorted(_pairs(code), reverse=True)
        enclosing: list[tuple[int, int, bool]] = []
        ends_open, starts_open = re.compile(_ENDS_OPEN).search, re.compile(_STARTS_OPEN).match
        previous = 0
        for line, start in enumerate(starts[:-1], 1):
            while pairs and pairs[-1][0] < start:
                opener, closer = pairs.pop()
                if closer >= start:
                    lines = range(line - 1, bisect_right(starts, closer) + 1)
                    self._bracketed.setdefault(lines[0], lines)
                    self._bracketed.setdefault(lines[-1], lines)
                    enclosing.append((lines[0], closer, _is_block(code, opener)))
            while enclosing and enclosing[-1][1] < start:
                enclosing.pop()
            text = self._code[line]
            if enclosing and enclosing[-1][2] and text.startswith("}"):
                self._opened[line] = enclosing.pop()[0]
            if enclosing and not enclosing[-1][2]:
                self._first[line] = self._first[enclosing[-1][0]]
            elif text and previous and (ends_open(self._code[previous][-2:]) or starts_open(text)):
                self._first[line] = self._first[previous]
            previous = line if text else previous


def _masked(match: re.Match[str]) -> str:
    """Blank a comment. A string becomes a bracket, so that its lines belong together."""
    blank = "\n".join([" " * len(line) for line in match[0].split("\n")])
    return f"({blank[1:-1]})" if match["string"] else blank


def _pairs(code: str) -> Iterator[tuple[int, int]]:
    """Yield the offsets of matching brackets. A stray one, as in a regex literal, is left out."""
    waiting: list[tuple[str, int]] = []
    for match in re.finditer(r"[][(){}]", code):
        if match[0] not in _OPENERS:
            waiting.append((match[0], match.start()))
        elif _OPENERS[match[0]] in dict(waiting[-2:]):
            while (opener := waiting.pop())[0] != _OPENERS[match[0]]:
                pass
            yield opener[1], match.start()


def _is_block(code: str, offset: int) -> bool:
    if code[offset] != "{":
        return False
    before = code[max(offset - _LOOK_BACK, 0) : offset]
    is_case = re.search(r"\b(?:case\b.*|default): *\Z", before)
    return bool(is_case or not re.search(_BEFORE_VALUE, before))
