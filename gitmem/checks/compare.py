"""Telling a check's new matches from those that a change only kept, moved or edited."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate, chain, takewhile
from operator import attrgetter, eq
from typing import NamedTuple

from gitmem.checks import TEXT, Check, CheckBlock, waivers
from gitmem.checks.searcher import Match
from gitmem.checks.statements import Statements
from gitmem.checks.waivers import Waiver
from gitmem.text.keys import grouped

_MAX_LINE_LENGTH = 2000
# In a longer statement, such as a table of values, a match is identified by its own lines.
_MAX_STATEMENT_LINES = 12
# Room for the layout between the characters of a window.
_LAYOUT_FACTOR = 8
# Marks the start of a file, so that a window there is not found in the middle of a line.
_START = "\0"
_WITHOUT_LAYOUT = str.maketrans("'`", '""', " \t\r\n\f(),;|\\")
# How much of the code on each side of a match is compared, in characters without layout.
_FAR, _NEAR = 160, 30
# The share of words that two statements need in common to count as one statement, edited.
_MIN_SIMILARITY_IN_PLACE = 0.2
_MIN_SIMILARITY_IN_FILE = 0.6
_MIN_SIMILARITY_ACROSS_FILES = 0.8
# If so few other lines are replaced, a statement can replace another with no word in common.
_SMALL_EDIT = 3
# Past this many pairs, a match is compared only with the `_NEIGHBOURS` on each side in its file.
_MAX_COMPARISONS, _NEIGHBOURS = 100_000, 20
_IMPORT_WORDS = {"import", "use", "using", "require", "include"}


def without_layout(code: str) -> str:
    """Code without what a formatter may change. An empty call is never mere layout."""
    return code.replace("()", "@").replace("&&", "").translate(_WITHOUT_LAYOUT)


class Spot(NamedTuple):
    """One match in one version of a file. `path` is always the file's name after the change.

    `waiver` is the comment beside it, which may be for another entry or lack a reason.
    """

    path: str
    line: int
    column: int
    last_line: int
    text: str
    source: "CheckedFile"
    check: Check
    waiver: Waiver | None

    @property
    def is_waived(self) -> bool:
        return bool(self.waiver and self.waiver.reason and self.waiver.is_for(self.check))

    @property
    def code(self) -> str:
        """Its first and last line, to show. In `{…} as any`, what is wrong comes last."""
        return " … ".join(map(self.source.line_text, sorted({self.line, self.last_line})))

    @property
    def lines(self) -> list[int]:
        """The lines of its statement."""
        lines = self.source.statements.lines_of(self.line)
        return lines if len(lines) <= _MAX_STATEMENT_LINES else sorted({self.line, self.last_line})

    @property
    def words(self) -> list[str]:
        return self.source.words_on(self.lines)

    @property
    def statement(self) -> str:
        return without_layout("".join(map(self.source.line_text, self.lines)))

    def neighbour(self, step: int) -> str:
        """The line of code after (1) or before (-1) its statement."""
        line = self.source.statements.next_code(self.lines[0 if step < 0 else -1], step)
        return without_layout(self.source.line_text(line)) if line else ""

    def window(self, size: int) -> str:
        """The match and `size` characters on each side of it, all without layout."""
        text = self.source.blanked
        start = self.source.line_starts[self.line - 1] + self.column - 1
        room = size * _LAYOUT_FACTOR
        before = _START + text[:start] if start <= room else text[start - room : start]
        after = without_layout(text[start : start + len(self.text) + room])
        return without_layout(before)[-size:] + after[: len(without_layout(self.text)) + size]


class CheckedFile:
    """One version of a file. `path` is what it is called in this version."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        self.waivers = waivers.in_text(text)

    @cached_property
    def lines(self) -> list[str]:
        """The lines with their waivers blanked, since adding or moving one changes no code."""
        lines = self.text.split("\n")
        for number, on_line in self.waivers.items():
            line, start, end = lines[number - 1], on_line[0].span[0], on_line[-1].span[1]
            lines[number - 1] = line[:start] + " " * (end - start) + line[end:]
        return lines

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    @cached_property
    def blanked(self) -> str:
        return "\n".join(self.lines)

    @cached_property
    def normalized(self) -> str:
        return _START + without_layout(self.blanked)

    @cached_property
    def statements(self) -> Statements:
        return Statements(self.text, waivers.comment_sign(self.path, self.text))

    def line_text(self, line: int) -> str:
        return self.lines[line - 1][:_MAX_LINE_LENGTH].strip()

    def words_on(self, lines: Iterable[int]) -> list[str]:
        return re.findall(r"\w+", " ".join(map(self.line_text, lines)))

    def is_reformatted(self, old: "CheckedFile") -> bool:
        """Whether it has the same code and the same waivers as `old`, in any layout."""
        now, was = ([(w.entry, w.reason) for w in chain(*f.waivers.values())] for f in (self, old))
        return now == was and self.normalized == old.normalized

    def spots(self, check: Check, matches: list[Match], path: str) -> Iterator[Spot]:
        """Yield the matches as spots of the file now called `path`, each with its best waiver."""
        if check.block.kind == TEXT:
            matches = [match for match in matches if not self._is_in_waiver(*match[:2])]
        starts = {line for line, *_ in matches} if self.waivers else ()
        near = waivers.by_line(self.waivers, self.statements, starts) if starts else {}
        for line, column, last, text in matches:
            candidates = (*near.get(line, ()), *self.waivers.get(last, ()))
            ranks = {w: (w.is_for(check), bool(w.reason), -abs(w.line - line)) for w in candidates}
            best = max(ranks, key=ranks.__getitem__, default=None)
            yield Spot(path, line, column, last, text, self, check, best)

    def _is_in_waiver(self, line: int, column: int) -> bool:
        """Whether a match starts inside a waiver: one for `no-todo` is not itself a TODO."""
        return any(w.span[0] < column - 1 < w.span[1] for w in self.waivers.get(line, ()))


# A file's path, its old version if the check covered that too, and its matches before and after.
Sides = tuple[str, CheckedFile | None, list[Spot], list[Spot]]


class Comparison:
    """Pairs a check's old matches with its new ones, by the strongest evidence first."""

    def __init__(self, block: CheckBlock) -> None:
        self._block = block
        self._rule_words = set(re.findall(r"\w+", re.sub(r"\\.", " ", block.pattern)))
        self._distinctive_words = cache(lambda spot: set(spot.words) - self._rule_words)

    def introduced(self, files: Sequence[Sides]) -> list[Spot]:
        """The new violations, and the matches that are newly waived."""
        was_open, was_waived = _by_waiver([spot for _, _, before, _ in files for spot in before])
        now_open, now_waived = _by_waiver([spot for _, _, _, after in files for spot in after])
        old_files = {path: old for path, old, _, _ in files}
        waived = self._new(was_waived, now_waived)
        # An old violation that gains a waiver does not make room for another.
        not_waived_since, _ = self._unpaired(was_open, waived)
        added = self._new(not_waived_since, now_open)
        if not added:
            return waived
        # A match that lost its waiver is new for that reason, and not because of its layout.
        lost_waiver, _ = self._unpaired(was_waived, now_waived)
        never_waived = set(self._new(lost_waiver, added))

        def is_old(spot: Spot) -> bool:
            if (old := old_files[spot.path]) and spot in never_waived:
                return self._is_only_layout(spot, old)
            return bool(old and spot.source.is_reformatted(old))

        return [spot for spot in added if not is_old(spot)] + waived

    def _unpaired(
        self, before: Sequence[Spot], after: Sequence[Spot]
    ) -> tuple[list[Spot], list[Spot]]:
        """Both sides without the matches that they share, in one file or across files."""
        keys: tuple[Callable[[Spot], Hashable], ...] = (
            lambda spot: (spot.path, spot.window(_FAR)),
            lambda spot: (spot.path, spot.window(_NEAR)),
            lambda spot: (spot.path, spot.statement, spot.neighbour(-1)),
            lambda spot: (spot.path, spot.statement, spot.neighbour(1)),
            lambda spot: (spot.path, self._identity(spot)),
            self._identity,
        )
        removed, added = list(before), list(after)
        for key in keys:
            if not (removed and added):
                break
            waiting: dict[Hashable, deque[Spot]] = defaultdict(deque)
            for spot in removed:
                waiting[key(spot)].append(spot)
            unpaired = []
            for spot in added:
                if equal := waiting[key(spot)]:
                    equal.popleft()
                else:
                    unpaired.append(spot)
            added = unpaired
            removed = [spot for spots in waiting.values() for spot in spots]
        return removed, added

    def _new(self, before: Sequence[Spot], after: Sequence[Spot]) -> list[Spot]:
        """The matches in `after` that are none of those in `before`, not even edited."""
        removed, added = self._unpaired(before, after)
        taken: set[Spot] = set()
        for _, old, spot in sorted(self._edits(removed, added), key=lambda edit: -edit[0]):
            if old not in taken and spot not in taken:
                taken |= {old, spot}
        return [spot for spot in added if spot not in taken]

    def _is_only_layout(self, spot: Spot, old: CheckedFile) -> bool:
        """Whether a text check matches only now that the same code is wrapped or quoted anew.

        A match that is itself only layout, such as trailing space, is what its check is about.
        """
        if self._block.kind != TEXT or not without_layout(spot.text):
            return False
        window = spot.window(_NEAR)
        return old.normalized.count(window) >= spot.source.normalized.count(window) > 0

    def _identity(self, spot: Spot) -> Hashable:
        """A key for the statement. One as common as `except:` is keyed with the next line too."""
        if self._distinctive_words(spot) or _IMPORT_WORDS.intersection(spot.words):
            return spot.statement
        return spot.statement, spot.neighbour(1)

    def _edits(self, removed: list[Spot], added: list[Spot]) -> Iterator[tuple[float, Spot, Spot]]:
        """Yield each old and new match that may be one statement, edited, after a score for it."""
        is_small = len(removed) * len(added) <= _MAX_COMPARISONS
        by_path = _by_path(added)
        for path, old_spots in _by_path(removed).items():
            spots = by_path.get(path, [])
            hunks = _hunks(old_spots[0].source, spots[0].source) if spots else {}
            for index, old in enumerate(old_spots):
                replaced, lines = hunks.get(old.line, (range(0), range(0)))
                nearby = spots[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS]
                for spot in added if is_small else nearby:
                    score = _similarity(self._distinctive_words(old), self._distinctive_words(spot))
                    if spot.path != path:
                        if score >= _MIN_SIMILARITY_ACROSS_FILES:
                            yield score - 1, old, spot
                    elif spot.line in lines and self._took_its_place(old, spot, replaced, lines):
                        yield score + 0.5, old, spot
                    elif score >= _MIN_SIMILARITY_IN_FILE:
                        yield score, old, spot

    def _took_its_place(self, old: Spot, spot: Spot, replaced: range, lines: range) -> bool:
        """Whether `spot` is the old match edited, and not a new one beside the old one fixed."""
        words = self._distinctive_words(old)
        if _similarity(words, self._distinctive_words(spot)) >= _MIN_SIMILARITY_IN_PLACE:
            return True
        if min(len(replaced) - len(old.lines), len(lines) - len(spot.lines)) > _SMALL_EDIT:
            return False
        source = spot.source
        others = (line for line in lines if line not in spot.lines and source.statements.code(line))
        scores = (_similarity(words, set(source.words_on([line]))) for line in others)
        return all(score < _MIN_SIMILARITY_IN_PLACE for score in scores)


def _by_waiver(spots: list[Spot]) -> tuple[list[Spot], list[Spot]]:
    return [s for s in spots if not s.is_waived], [s for s in spots if s.is_waived]


def _similarity(ours: set[str], theirs: set[str]) -> float:
    return len(ours & theirs) / (len(ours | theirs) or 1)


def _by_path(spots: Iterable[Spot]) -> dict[str, list[Spot]]:
    in_order = sorted(spots, key=attrgetter("path", "line", "column"))
    return grouped((spot.path, spot) for spot in in_order)


def _hunks(old: CheckedFile, new: CheckedFile) -> dict[int, tuple[range, range]]:
    """For each old line, the lines that were replaced with it, and those that replaced them."""
    from difflib import SequenceMatcher

    before, after = (list(map(without_layout, file.lines)) for file in (old, new))
    # Matching is slow, and most of a file is the same at both ends.
    head = sum(takewhile(bool, map(eq, before, after)))
    tail = sum(takewhile(bool, map(eq, reversed(before[head:]), reversed(after[head:]))))
    middle, new_middle = (lines[head : len(lines) - tail] for lines in (before, after))
    blocks = SequenceMatcher(lambda line: not line, middle, new_middle).get_opcodes()
    rest = ("equal", len(middle), len(middle) + tail, len(new_middle), len(new_middle) + tail)
    hunks = {}
    for tag, *bounds in (("equal", -head, 0, -head, 0), *blocks, rest):
        first, end, new_first, new_end = (bound + head + 1 for bound in bounds)
        for line in range(first, end):
            kept = line - first + new_first
            if tag == "equal":
                hunks[line] = range(line, line + 1), range(kept, kept + 1)
            else:
                hunks[line] = range(first, end), range(new_first, new_end)
    return hunks
