"""Which of a check's matches a change brought, as opposed to kept, moved, reformatted or edited."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate, takewhile
from operator import eq
from typing import NamedTuple

from gitmem.checks import TEXT, Check, CheckBlock, waivers
from gitmem.checks.searcher import Match
from gitmem.checks.statements import Statements
from gitmem.checks.waivers import Waiver
from gitmem.text.keys import grouped

_LONGEST_LINE = 2000
# In a longer statement, such as a table of values, a match is known by its own lines.
_LONGEST_STATEMENT = 12
# Room for the layout between the characters of a window.
_LAYOUT_FACTOR = 8
# Marks the start of a file, so that a window there is not found in the middle of a line.
_START = "\0"
_WITHOUT_LAYOUT = str.maketrans("'`", '""', " \t\r\n\f(),;|\\")
# How much of the code on each side of a match is compared, in characters without layout.
_FAR, _NEAR = 160, 30
# The share of words that two statements need in common to be one statement, edited.
_IN_PLACE, _IN_ONE_FILE, _ANYWHERE = 0.2, 0.6, 0.8
# Where so few lines are replaced, one statement takes another's place even with no word in common.
_SMALL_EDIT = 3
_MOST_COMPARISONS, _RANKS = 100_000, 20
_IMPORT_WORDS = {"import", "use", "using", "require", "include"}


def without_layout(code: str) -> str:
    """Code without what a formatter may change. An empty call is never mere layout."""
    return code.replace("()", "@").replace("&&", "").translate(_WITHOUT_LAYOUT)


class Spot(NamedTuple):
    """One match. `path` is the file's name after the change, on either side of it.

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
        """What to show of it. In `{…} as any`, what is wrong comes last."""
        return " … ".join(map(self.source.shown, sorted({self.line, self.last_line})))

    @property
    def lines(self) -> list[int]:
        """Those of its statement."""
        lines = self.source.statements.lines_of(self.line)
        return lines if len(lines) <= _LONGEST_STATEMENT else sorted({self.line, self.last_line})

    @property
    def words(self) -> list[str]:
        return self.source.words_on(self.lines)

    @property
    def statement(self) -> str:
        return without_layout("".join(map(self.source.shown, self.lines)))

    def neighbour(self, step: int) -> str:
        """The line of code after (1) or before (-1) its statement."""
        line = self.source.statements.next_code(self.lines[0 if step < 0 else -1], step)
        return without_layout(self.source.shown(line)) if line else ""

    def window(self, size: int) -> str:
        """The match and `size` characters on each side of it, all without layout."""
        text, start = self.source.bare, self.source.offsets[self.line - 1] + self.column - 1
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
        """With the waivers blanked, since adding or moving one changes no code."""
        lines = self.text.split("\n")
        for number, found in self.waivers.items():
            line, start, end = lines[number - 1], found[0].span[0], found[-1].span[1]
            lines[number - 1] = line[:start] + " " * (end - start) + line[end:]
        return lines

    @cached_property
    def offsets(self) -> list[int]:
        """Where each line starts."""
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    @cached_property
    def bare(self) -> str:
        return "\n".join(self.lines)

    @cached_property
    def plain(self) -> str:
        return _START + without_layout(self.bare)

    @cached_property
    def statements(self) -> Statements:
        return Statements(self.text, waivers.comment_sign(self.path, self.text))

    def shown(self, line: int) -> str:
        return self.lines[line - 1][:_LONGEST_LINE].strip()

    def words_on(self, lines: Iterable[int]) -> list[str]:
        return re.findall(r"\w+", " ".join(map(self.shown, lines)))

    def is_reformatted(self, old: "CheckedFile") -> bool:
        """Whether it has the same code and the same waivers as `old`, in any layout."""
        ours, theirs = ([w[1:3] for some in f.waivers.values() for w in some] for f in (self, old))
        return ours == theirs and self.plain == old.plain

    def spots(self, check: Check, matches: list[Match], path: str) -> Iterator[Spot]:
        """Yield the matches as spots of the file now called `path`, each with its best waiver."""
        if check.block.kind == TEXT:
            matches = [match for match in matches if not self._is_in_waiver(*match[:2])]
        starts = {match[0] for match in matches if self.waivers}
        near = waivers.by_line(self.waivers, self.statements, starts) if starts else {}
        for line, column, last, text in matches:
            found = (*near.get(line, ()), *self.waivers.get(last, ()))
            ranks = {w: (w.is_for(check), bool(w.reason), -abs(w.line - line)) for w in found}
            best = max(ranks, key=ranks.__getitem__, default=None)
            yield Spot(path, line, column, last, text, self, check, best)

    def _is_in_waiver(self, line: int, column: int) -> bool:
        """A waiver for `no-todo` must not itself count as a TODO."""
        return any(w.span[0] < column - 1 < w.span[1] for w in self.waivers.get(line, ()))


# A file's path, its old version if the check held there too, and its matches before and after.
Sides = tuple[str, CheckedFile | None, list[Spot], list[Spot]]


class Comparison:
    """Pairs a check's old matches with its new ones, by the surest signs first."""

    def __init__(self, block: CheckBlock) -> None:
        self._block = block
        self._rule_words = set(re.findall(r"\w+", re.sub(r"\\.", " ", block.pattern)))
        self._own_words = cache(lambda spot: set(spot.words) - self._rule_words)

    def brought(self, files: Sequence[Sides]) -> list[Spot]:
        """The new violations, and the matches that are newly waived."""
        was_open, was_waived = _by_waiver(spot for _, _, before, _ in files for spot in before)
        now_open, now_waived = _by_waiver(spot for _, _, _, after in files for spot in after)
        old_files = {path: old for path, old, _, _ in files}
        waived = self._new(was_waived, now_waived)
        # An old violation that gains a waiver does not make room for another.
        came = self._new(self._unpaired(was_open, waived)[0], now_open)
        # The layout of a file that has lost a waiver is not what made its match new.
        others = set(self._new(self._unpaired(was_waived, now_waived)[0], came)) if came else ()

        def is_old(spot: Spot) -> bool:
            if (old := old_files[spot.path]) and spot in others:
                return self._is_only_layout(spot, old)
            return bool(old and spot.source.is_reformatted(old))

        return [spot for spot in came if not is_old(spot)] + waived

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
        gone, came = list(before), list(after)
        for key in keys:
            if not (gone and came):
                break
            waiting: dict[Hashable, deque[Spot]] = defaultdict(deque)
            for spot in gone:
                waiting[key(spot)].append(spot)
            came = [
                spot for spot in came if not ((twins := waiting[key(spot)]) and twins.popleft())
            ]
            gone = [spot for spots in waiting.values() for spot in spots]
        return gone, came

    def _new(self, before: Sequence[Spot], after: Sequence[Spot]) -> list[Spot]:
        """The matches in `after` that are none of those in `before`, not even edited."""
        gone, came = self._unpaired(before, after)
        taken: set[Spot] = set()
        for _, old, spot in sorted(self._edits(gone, came), key=lambda edit: -edit[0]):
            if old not in taken and spot not in taken:
                taken |= {old, spot}
        return [spot for spot in came if spot not in taken]

    def _is_only_layout(self, spot: Spot, old: CheckedFile) -> bool:
        """Whether a text check matches only now that the same code is wrapped or quoted anew.

        A match that is itself only layout, such as trailing space, is what its check is about.
        """
        if self._block.kind != TEXT or not without_layout(spot.text):
            return False
        window = spot.window(_NEAR)
        return old.plain.count(window) >= spot.source.plain.count(window) > 0

    def _identity(self, spot: Spot) -> Hashable:
        """The statement. One such as `except:` reads alike everywhere, so it needs what follows."""
        if self._own_words(spot) or _IMPORT_WORDS.intersection(spot.words):
            return spot.statement
        return spot.statement, spot.neighbour(1)

    def _edits(self, gone: list[Spot], came: list[Spot]) -> Iterator[tuple[float, Spot, Spot]]:
        """Yield each old and new match that may be one statement, edited, with how likely."""
        is_small = len(gone) * len(came) <= _MOST_COMPARISONS
        by_path = _by_path(came)
        for path, olds in _by_path(gone).items():
            spots = by_path.get(path, [])
            hunks = _hunks(olds[0].source, spots[0].source) if spots else {}
            for rank, old in enumerate(olds):
                replaced, lines = hunks.get(old.line, (range(0), range(0)))
                # In a sweeping change, each is compared with those near it in order.
                for spot in came if is_small else spots[max(rank - _RANKS, 0) : rank + _RANKS]:
                    alike = _likeness(self._own_words(old), self._own_words(spot))
                    if spot.path != path:
                        if alike >= _ANYWHERE:
                            yield alike - 1, old, spot
                    elif spot.line in lines and self._took_its_place(old, spot, replaced, lines):
                        yield alike + 1 / 2, old, spot
                    elif alike >= _IN_ONE_FILE:
                        yield alike, old, spot

    def _took_its_place(self, old: Spot, spot: Spot, replaced: range, lines: range) -> bool:
        """Whether `spot` is the old match edited, and not a new one beside the old one fixed."""
        ours = self._own_words(old)
        alike = _likeness(ours, self._own_words(spot))
        if alike >= _IN_PLACE:
            return True
        if min(len(replaced) - len(old.lines), len(lines) - len(spot.lines)) > _SMALL_EDIT:
            return False
        source = spot.source
        others = (line for line in lines if line not in spot.lines and source.statements.code(line))
        return all(_likeness(ours, set(source.words_on([line]))) < _IN_PLACE for line in others)


def _by_waiver(spots: Iterable[Spot]) -> tuple[list[Spot], list[Spot]]:
    found = list(spots)
    return [s for s in found if not s.is_waived], [s for s in found if s.is_waived]


def _likeness(ours: set[str], theirs: set[str]) -> float:
    return len(ours & theirs) / (len(ours | theirs) or 1)


def _by_path(spots: Iterable[Spot]) -> dict[str, list[Spot]]:
    return grouped((spot.path, spot) for spot in sorted(spots, key=lambda spot: spot[:3]))


def _hunks(old: CheckedFile, new: CheckedFile) -> dict[int, tuple[range, range]]:
    """For each old line, the lines that were replaced with it, and those that replaced them."""
    from difflib import SequenceMatcher

    ours, theirs = (list(map(without_layout, file.lines)) for file in (old, new))
    # Matching is slow, and most of a file is the same at both ends.
    head = sum(takewhile(bool, map(eq, ours, theirs)))
    tail = sum(takewhile(bool, map(eq, reversed(ours[head:]), reversed(theirs[head:]))))
    middle, new_middle = (lines[head : len(lines) - tail] for lines in (ours, theirs))
    blocks = SequenceMatcher(lambda line: not line, middle, new_middle).get_opcodes()
    rest = ("equal", len(middle), len(middle) + tail, len(new_middle), len(new_middle) + tail)
    hunks = {}
    for how, *bounds in (("equal", -head, 0, -head, 0), *blocks, rest):
        first, end, new_first, new_end = (bound + head + 1 for bound in bounds)
        for line in range(first, end):
            kept = line - first + new_first
            if how == "equal":
                hunks[line] = range(line, line + 1), range(kept, kept + 1)
            else:
                hunks[line] = range(first, end), range(new_first, new_end)
    return hunks
