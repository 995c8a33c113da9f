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
    """An author's words. `role` is `reason` or `rejected`; `comment` is their place in the code."""

    text: str
    role: str = "reason"
    comment: Comment | None = None


class Draft(NamedTuple):
    """A proposed entry, made of verbatim quotes. The writer fills in `links` and `path`."""

    type: str
    title: str
    quotes: tuple[Quote, ...]
    score: float
    signal: str  # What found it. This becomes a tag.
    gist: str = ""  # Opens the entry. Without one, the first quote does.
    origin: str = ""  # Who wrote the quotes and where, one source to a line.
    commit: str = ""
    sources: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    merge_into: str = ""  # An entry for which the writer finds this to be new evidence.
    path: str = ""
    day: date | None = None  # The date of the commit.
    check: str = ""  # A fenced check block.

    @property
    def explicit(self) -> bool:
        return self.signal == "marker"

    @property
    def text(self) -> str:
        return "\n".join(quote.text for quote in self.quotes)

    @property
    def evidence(self) -> list[str]:
        """The quotes as verbatim pieces. Each line of a comment is one, without its sign."""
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
        balanced = [head for head in heads if head.count("(") == head.count(")")]
        if usable := [head for head in balanced if length(head) >= _MIN_TITLE_WORDS]:
            sentence = usable[-1]
        elif len(sentence) > 2 * room:
            sentence = (sentence[:room].rpartition(" ")[0] or sentence[:room]) + "…"
    return sentence.rstrip(" .,;:!。，；：！") or sentence
