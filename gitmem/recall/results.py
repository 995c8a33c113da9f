"""A reason, as a search or a place in the code gives it, and merging and cutting lists of them."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple, TypeVar

ENTRY, RECORD, INSTRUCTIONS = "entry", "record", "instructions"
# A section of an architecture or design page.
PAGE = "page"
COMMIT, CONVERSATION, HINDSIGHT = "commit", "conversation", "hindsight"
DEFAULT_LIMIT = 5
# A shorter conclusion could be in a message by chance.
_MIN_QUOTE = 30

_T = TypeVar("_T")


class Reason(NamedTuple):
    """An entry, a record, a commit that explains itself, a kept turn, or a memory of the server.

    `ref` is a name, a commit's id, or a document of the server. `text` is an entry's conclusion,
    or a commit's whole body. `type` is a layer, the server's kind of fact, or else the `kind`.
    `origin` is the short id of the commit that an entry was drafted from, and `via` names the entry
    whose link led here. A `weak` result is unlikely to help. `line` is where a section starts.

    `how` is the kind of its tie to a place in the code. `note` qualifies it, as in "reverted by
    1a2b3c4d5e", and `later` are the reasons that revert or amend it: never show it without them.
    """

    kind: str
    ref: str
    title: str
    text: str
    score: float = 0
    stale: bool = False
    reviewed: bool = True
    type: str = ""
    date: str = ""
    path: str = ""
    origin: str = ""
    via: str = ""
    weak: bool = False
    replaces: tuple[str, ...] = ()
    line: int = 0
    author: str = ""
    how: str = ""
    note: str = ""
    later: tuple["Reason", ...] = ()

    @property
    def key(self) -> str:
        """A unique key, by which a conversation remembers that it was shown this reason."""
        if self.kind in (HINDSIGHT, CONVERSATION):
            # One document of the server has many facts, and one conversation many turns.
            return f"{self.kind}:{zlib.crc32(self.text.encode(errors='replace'))}"
        if self.kind in (ENTRY, RECORD) and not self.line:
            return entry_key(self.ref)
        return f"{self.kind}:{self.ref}:{self.line}"

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line and self.path else self.path

    @property
    def caveats(self) -> list[str]:
        """The labels that tell a reader to check it."""
        pending = "proposed" if self.kind == RECORD else "unreviewed"
        flags = {pending: not self.reviewed, "stale": self.stale, "weak": self.weak}
        return [label for label, applies in flags.items() if applies]

    @property
    def heading(self) -> str:
        kind = HINDSIGHT if self.kind == HINDSIGHT else self.type
        return f"[{', '.join([kind, *self.caveats])}] {self.title}"

    @property
    def source(self) -> str:
        """Where it is, its date, and how the search came to it."""
        parts = [self.place or (self.ref[:10] if self.kind == COMMIT else self.ref), self.date]
        if self.kind == CONVERSATION:
            parts = [f"git mem conversations show {self.ref}", self.note or self.date]
        parts.append(f"replaces {' and '.join(self.replaces)}" if self.replaces else "")
        parts.append(self.note if self.kind in (COMMIT, RECORD) else "")
        parts.append(f"linked with {self.via}" if self.via else "")
        return f"({', '.join(filter(None, parts))})"


class Answer(NamedTuple):
    """A search's results, the question's words that are `missing` from all, and what failed."""

    results: list[Reason]
    confident: bool
    missing: list[str]
    warning: str = ""


def entry_key(name: str) -> str:
    return f"entry:{name}"


def is_origin(commit: Reason, found: Iterable[Reason]) -> bool:
    """Whether an entry among `found` was drafted from this commit, and so replaces it.

    An amend or a rebase changes the commit's id, but the entry still quotes its message. No entry
    replaces a commit that was since reverted or amended, as it would not say so.
    """
    if commit.kind not in (COMMIT, HINDSIGHT) or commit.later:
        return False
    message = " ".join(f"{commit.title} {commit.text}".split())
    return any(
        commit.ref.startswith(e.origin) or (len(e.text) >= _MIN_QUOTE and e.text in message)
        for e in found
        if e.origin
    )


def distinct(found: Sequence[Reason]) -> list[Reason]:
    """Keep the first of each reason, and no commit that an entry among them came from."""
    first: dict[str, Reason] = {}
    for reason in found:
        first.setdefault(reason.key, reason)
    return [reason for reason in first.values() if not is_origin(reason, found)]


def alternate(first: Iterable[_T | None], second: Iterable[_T]) -> list[_T]:
    """Take from each in turn. This is how lists are merged whose scores do not compare."""
    return [each for pair in zip_longest(first, second) for each in pair if each]


def tokens(text: str) -> int:
    """Estimate tokens, erring high: three ASCII characters, or one other, to a token."""
    plain = len(text.encode("ascii", "ignore"))
    return (plain + 2) // 3 + len(text) - plain


def pack(results: Iterable[Reason], budget: int, show: Callable[[Reason], str]) -> list[Reason]:
    """Keep the whole results that fit a token budget, in order, skipping any that does not."""
    packed = []
    for result in results:
        if (cost := tokens(show(result))) <= budget:
            packed.append(result)
            budget -= cost
    return packed
