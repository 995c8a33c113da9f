"""A draft, with the title and summary that are cut from its author's words."""

import re
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from gitmem.capture.comments import Comment
from gitmem.git.commits import Commit, FileDiff
from gitmem.text.reasons import length, unwrap
from gitmem.text.redact import redact
from gitmem.text.sentences import is_wide, sentence_spans, sentences

_MAX_TITLE, _MIN_TITLE_WORDS = 120, 5
# Search results and agents get no more of an entry than this.
_MAX_SUMMARY = 300
_CLAUSE_START = (
    r",? (?:because|since|so that|to avoid|to prevent)\b|, (?:otherwise|so|which|but)\b"
    r"|[;:]\s| [-–—]+ |[，；：]"
)


class Quote(NamedTuple):
    """`role` is `reason`, or `rejected` for an alternative. `comment` is its place in the code."""

    text: str
    role: str = "reason"
    comment: Comment | None = None


class Draft(NamedTuple):
    """Quotes are verbatim. `gist` leads the entry; without one, the first quote does.

    `signal` says what found it, and becomes a tag. Each line of `origin` says who wrote the quotes,
    and where. `day` is the date of their commit. `check` is a fenced check block. The writer fills
    in `links`, `path` and `merge_into`, which names an entry for which this is new evidence.
    """

    type: str
    title: str
    quotes: tuple[Quote, ...]
    score: float
    signal: str
    gist: str = ""
    origin: str = ""
    commit: str = ""
    sources: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    merge_into: str = ""
    path: str = ""
    day: date | None = None
    check: str = ""

    @property
    def explicit(self) -> bool:
        return self.signal == "marker"

    @property
    def text(self) -> str:
        return "\n".join(quote.text for quote in self.quotes)

    @property
    def evidence(self) -> list[str]:
        """The quotes as verbatim pieces. A comment gives each line apart, without its sign."""
        return [
            piece
            for quote in self.quotes
            for piece in (quote.text.split("\n") if quote.comment else [quote.text])
        ]

    def redacted(self) -> "Draft":
        quotes = tuple(quote._replace(text=redact(quote.text)) for quote in self.quotes)
        title, gist, origin = map(redact, (self.title, self.gist, self.origin))
        return self._replace(title=title, gist=gist, origin=origin, quotes=quotes)


class MinedChange(NamedTuple):
    """A change and what it teaches, not yet cited. `commit` has no id if it is not made yet."""

    commit: Commit
    diffs: Sequence[FileDiff]
    lessons: Sequence[Draft]


def statement(text: str) -> str:
    """Return the first sentence of a text as a title."""
    title = shortened(text)
    first = title.partition(" ")[0]
    # `os.fork` and `getCwd` are names, which keep their spelling.
    is_word = first.replace("'", "").isalpha() and first.islower()
    return title[0].upper() + title[1:] if is_word else title


def summary(text: str) -> str:
    """Return as many whole sentences as a summary has room for, and at least one."""
    ends = [end for _, end in sentence_spans(text)] or [len(text)]
    # What a colon introduces, such as code or a link, is not quoted.
    fitting = [end for end in ends if end <= _MAX_SUMMARY and not text[:end].endswith(":")]
    return unwrap(text[: max(fitting, default=ends[0])])


def shortened(text: str) -> str:
    """Return the first sentence, cut before a clause if it is too long for a title."""
    sentence = unwrap((sentences(text) or [text])[0])
    room = _MAX_TITLE // 2 if any(map(is_wide, sentence)) else _MAX_TITLE
    if len(sentence) > room:
        heads = [sentence[: cut.start()] for cut in re.finditer(_CLAUSE_START, sentence[:room])]
        whole = [h for h in heads if length(h) >= _MIN_TITLE_WORDS and h.count("(") == h.count(")")]
        if whole:
            sentence = whole[-1]
        elif len(sentence) > 2 * room:
            sentence = (sentence[:room].rpartition(" ")[0] or sentence[:room]) + "…"
    return sentence.rstrip(" .,;:!。，；：！") or sentence
