"""Splitting wrapped English or Chinese prose into sentences."""

import re
from collections.abc import Iterator

BULLET = re.compile(r"\s{0,4}(?:[-*+•]|\d{1,2}[.)、])\s+")
# A line shorter than this was ended by its author, not by wrapping.
WRAPPED_WIDTH = 60

_STOP = re.compile(r"[.!?][)\"']?\s+|[。！？]\s*|\n\s*")
_ABBREVIATIONS = ("e.g.", "i.e.", "etc.", "vs.", "cf.", "eg.", "ie.", "...", " .")
_OPENING_WORDS = (
    *("The", "This", "These", "That", "We", "If", "It", "It's", "Its", "In", "But", "However"),
    *("When", "Currently", "So", "See", "Otherwise", "Note", "Only", "Without", "For"),
    *("Don't", "Do", "Never", "Always", "There", "You"),
)

Span = tuple[int, int]


def sentences(passage: str) -> list[str]:
    """The sentences of a paragraph or list, each a verbatim slice of it."""
    return [passage[start:end] for start, end in sentence_spans(passage)]


def sentence_key(sentence: str) -> str:
    """A key that is equal for sentences that differ only in wrapping, bold or the full stop.

    Only the first letter's case is ignored: `-f` and `-F` are different facts.
    """
    letters = "".join(sentence.replace("**", "").split()).rstrip(".。")
    return letters[:1].lower() + letters[1:]


def sentence_spans(passage: str) -> list[Span]:
    return [span for item in item_spans(passage) for span in _spans_within(passage, *item)]


def item_spans(passage: str) -> list[Span]:
    """A list's lead-in and items, without their bullets. A paragraph is one item."""
    spans: list[Span] = []
    start = 0
    for line in passage.split("\n"):
        end = start + len(line.rstrip())
        bullet = BULLET.match(line)
        if bullet and start + bullet.end() < end:
            spans.append((start + bullet.end(), end))
        else:
            spans.append((spans.pop()[0] if spans else start, end))
        start += len(line) + 1
    return spans


def _spans_within(passage: str, start: int, limit: int) -> Iterator[Span]:
    backticks, counted = 0, start
    for stop in _STOP.finditer(passage, start, limit):
        end = stop.start() + len(stop[0].rstrip())
        backticks, counted = backticks + passage.count("`", counted, end), end
        before = passage[max(start, end - 2 * WRAPPED_WIDTH) : end]
        after = passage[stop.end() : min(limit, stop.end() + 12)]
        if stop[0][0] == "\n" and not _line_ends_sentence(before.rpartition("\n")[2], after):
            continue
        if before and backticks % 2 == 0 and not before.endswith(_ABBREVIATIONS):
            yield start, end
            start = stop.end()
    if start < limit:
        yield start, limit


def _line_ends_sentence(line: str, after: str) -> bool:
    """Whether a line break ends a sentence. People omit the full stop, above all in Chinese."""
    if not line or line[-1] in ",:，、：":
        return False
    if any(map(is_wide, line)):
        return len(line) + sum(map(is_wide, line)) < WRAPPED_WIDTH or "：" in after[:8]
    return after.partition(" ")[0].rstrip(",") in _OPENING_WORDS


def is_wide(character: str) -> bool:
    """Whether it is Chinese or Japanese, or their punctuation."""
    return "\u3000" <= character <= "\u9fff" or "\uff00" <= character <= "\uffef"
