"""Finding the kept passages about a place in the code, and those that amend one another."""

import json
import math
import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

from gitmem.git.repo import Repo
from gitmem.recall import index, passages
from gitmem.recall import query as queries
from gitmem.recall.documents import Document
from gitmem.recall.index import CONVERSATIONS, Index
from gitmem.recall.passages import DECIDING, EDITED, NEUTRAL, READ, SAID, TASK, split
from gitmem.recall.results import CONVERSATION, Reason
from gitmem.store import conversations
from gitmem.store.conversations import Reader
from gitmem.store.similarity import Match, SimilarityIndex
from gitmem.text import words

if TYPE_CHECKING:
    from gitmem.recall.commit_reasons import Task

# What is left of a tie that is to the file, and not to the symbol asked about.
_FILE = 0.6
# What a name is worth as plain words of the person and of the agent, and what is left of that in a
# passage about other code.
_PLAIN, _PLAIN_REPLY, _ELSEWHERE = 0.85, 0.7, 0.4
# How much a passage gains if it fits the task, and loses for other code that it is about.
_BY_TASK, _SPREAD = 1, 0.25
_WEAK = 0.35
# Characters: of a long passage, or one with those that amend it, and of brief replies' terms.
_LONG, _BRIEF = 3_500, 600
_MOST_PASSAGES, _MOST_CANDIDATES, _MOST_RELATED = 12, 50, 3
# How alike two passages must be to be on one subject. About the same symbol, it goes by worth.
_SAME_SYMBOL = {DECIDING: 0, NEUTRAL: 0.05, TASK: 0.3}
_SAME_FILE, _SAME_WORDS = 0.25, 0.3
# Later words that name no code need less: without its amendment, a rule misleads.
_MAY_AMEND = 0.1


def may_read(reader: Reader | None, document: Document) -> bool:
    """A conversation still has its own turns, until it is compacted."""
    return reader is not None and (document.key != reader.own or bool(document.compacted))


def about(
    repo: Repo,
    reader: Reader,
    paths: Sequence[str],
    symbols: Collection[str],
    defined: Collection[str],
    task: "Task",
) -> list[Reason]:
    """What was said about a file or a folder, best first. `paths` are its name and former names.

    `symbols` narrow it, and `defined` are all that the file has.
    """

    def find(opened: Index) -> list[Reason]:
        opened.sync_conversations(repo, reader)
        kept = [each for each in opened.all_of(CONVERSATIONS) if may_read(reader, each)]
        ties, names = _Place(repo, paths, symbols, defined).ties_of(kept)
        # Of many words, little is about this place.
        scores = {d: tie * d.prior / (1 + min(len(d.text) / _LONG, 0.5)) for d, tie in ties.items()}
        best = sorted(scores, key=lambda each: (-scores[each], -each.time))[:_MOST_CANDIDATES]
        fits = task.fits({str(at): ("", each.text) for at, each in enumerate(best)})
        for each, fit in zip(best, fits.values(), strict=True):
            scores[each] *= 1 + _BY_TASK * fit
        best = sorted(best, key=lambda each: -scores[each])[:_MOST_PASSAGES]
        found = [_reason(each, scores[each])._replace(weak=scores[each] < _WEAK) for each in best]
        return with_related(opened, reader, found, names)

    return index.using(repo, find, wait=0.5)


class _Place:
    """A file or a folder, perhaps narrowed to some symbols, and the ways to refer to it."""

    def __init__(
        self, repo: Repo, paths: Sequence[str], symbols: Collection[str], defined: Collection[str]
    ) -> None:
        self._repo, self._paths = repo, paths
        self._folder = "" if paths[0] in ("", ".") else f"{paths[0]}/"
        self._asked = {part for name in symbols for part in name.split(".")}
        self._defined = {part for name in defined for part in name.split(".")}
        names = [*(self._asked or self._defined), passages.last_name(paths[0])]
        # The terms of a compound are the whole name, then its parts, as in "the retry policy".
        spellings = (each for terms in map(words.terms, names) for each in (terms[:1], terms[1:]))
        self._phrases = {
            f" {' '.join(each)} "
            for each in spellings
            if each[1:] or any(map(queries.is_rare, each))
        }

    def ties_of(self, kept: list[Document]) -> tuple[dict[Document, float], list[str]]:
        """How strongly passages are tied to this place, and the plain names that few use."""
        found = {each: self._by_code(each) for each in kept}
        plain = {each: self._by_words(each) for each in kept if found[each] is None}
        # A word that comes up in many conversations is seldom meant as the name.
        uses = Counter(word for word, _ in {(w, d.key) for d, own in plain.items() for w in own})
        for each, own in plain.items():
            best = max((tie / uses[word] ** 0.4 for word, tie in own.items()), default=0)
            best *= _ELSEWHERE if any(_ties(each)[item] >= EDITED for item in _code(each)) else 1
            found[each] = best / (1 + _SPREAD * math.log1p(len(_ties(each))))
        names = [word for word, count in uses.items() if count <= _MOST_RELATED]
        return {each: tie for each, tie in found.items() if tie}, names

    def _by_words(self, document: Document) -> dict[str, float]:
        """The names of this place that a passage has as plain words, each with its tie."""
        # Long replies hold any word.
        replied = _PLAIN_REPLY / max(len(document.lead) / _BRIEF, 1) ** 0.5
        texts = ((replied, f" {document.lead} "), (_PLAIN, f" {document.body} "))
        return {phrase: tie for tie, text in texts for phrase in self._phrases if phrase in text}

    def _by_code(self, document: Document) -> float | None:
        """None if it is tied to no code of this file, and 0 if it names only its other symbols."""
        ties = _ties(document)
        here = {item: share * ties[item] for item in ties if (share := self._share(item))}
        symbols = [item for item in ties if split(item)[1] and self._has(split(item)[0])]
        if symbols and here.keys().isdisjoint(symbols):
            # Words about one symbol are not about the rest of the file that the agent edited.
            if any(ties[item] == SAID for item in symbols):
                return 0
            here = {item: tie for item, tie in here.items() if ties[item] == SAID}
        if not here:
            return None
        # Of words that range over much code, little is about this place.
        strongest = max(ties[item] for item in here)
        rivals = sum(ties[item] >= strongest for item in _code(document))
        return max(here.values()) / (1 + _SPREAD * math.log(max(rivals, 1)))

    def _has(self, path: str) -> bool:
        return bool(path) and (path in self._paths or path.startswith(self._folder))

    def _share(self, item: str) -> float:
        """How much of a tie to this item is a tie to this place."""
        path, symbol = split(item)
        # A name that was not found at the time may be this file's.
        if item in self._paths or any(f"/{each}".endswith(f"/{symbol}") for each in self._paths):
            return _FILE if self._asked else 1
        name = symbol.rpartition(".")[2]
        if name not in self._defined:
            return self._has(path)
        is_here = self._has(path) or not self._is_still_in(path, name)
        return is_here and (not self._asked or name in self._asked)

    def _is_still_in(self, path: str, name: str) -> bool:
        with suppress(OSError), open(os.path.join(self._repo.root, path), "rb") as file:
            return name.encode() in file.read()
        return False


@lru_cache(2_000)
def _ties(document: Document) -> dict[str, float]:
    return dict(json.loads(document.about))


@lru_cache(2_000)
def _code(document: Document) -> set[str]:
    """What it names or edits."""
    return passages.narrowest(item for item, tie in _ties(document).items() if tie > READ)


def _reason(document: Document, score: float) -> Reason:
    return document.reason._replace(score=round(min(score, 1), 3), how=CONVERSATION)


def with_related(
    opened: Index, reader: Reader | None, reasons: Iterable[Reason], names: Sequence[str] = ()
) -> list[Reason]:
    """Put beside each passage the others on its subject, the latest first, as that one stands.

    `names` are terms that are known to mean code, though they are written as plain words.
    """
    found: dict[tuple[str, str, int], Reason] = {}
    for reason in reasons:
        key = (reason.kind, reason.ref, reason.line)
        if key in found or reason.kind != CONVERSATION or reason.weak:
            found.setdefault(key, reason)
            continue
        # A turn can be in two passages.
        if any(reason.text in each.text for each in found.values() if each.ref == reason.ref):
            continue
        own = [each for each in opened.at(CONVERSATIONS, reason.ref) if each.line == reason.line]
        related = [other for each in own for other in _related(opened, reader, each, names)]
        thread = sorted([*own, *related], key=lambda each: -each.time)
        for at, each in enumerate(thread):
            when = f"said {conversations.minute_of(each.time)}"
            stands = (
                "later words amend it where they disagree" if at else "the latest, which stands"
            )
            note = f"{when}; {stands}" if related else ""
            member = _reason(each, reason.score)._replace(note=note)
            found.setdefault((CONVERSATION, each.ref, each.line), member)
    return list(found.values())


def _related(
    opened: Index, reader: Reader | None, document: Document, names: Sequence[str]
) -> list[Document]:
    """Return the few passages that are likeliest to amend this one, or to be amended by it."""
    rare = [term for term in dict.fromkeys(document.body.split()) if queries.is_rare(term)]
    matching = opened.matching(CONVERSATIONS, [*document.head.split()[:30], *rare[:30]])
    others = {
        str(at): each
        for at, each in enumerate(islice(matching, _MOST_CANDIDATES))
        if may_read(reader, each) and not each.prior == document.prior == TASK
        if each.text not in document.text and document.text not in each.text
    }
    similar = SimilarityIndex({key: passages.without_speakers(d.text) for key, d in others.items()})
    nearest = similar.nearest(passages.without_speakers(document.text), len(others))
    matches, margins = {each.key: each for each in nearest}, {}
    for key, each in others.items():
        match = matches.get(key, Match(key, 0, 0, frozenset()))
        margins[each] = match.overlap - _least_overlap(document, each, match.shared, names)
    best = sorted(margins, key=lambda each: -margins[each])[:_MOST_RELATED]
    best = [each for each in best if margins[each] >= 0]
    # They go before the passage itself, and must leave room for it.
    while best[1:] and sum(len(each.text) for each in (document, *best)) > _LONG:
        best.pop()
    return best


def _least_overlap(
    own: Document, other: Document, shared: Collection[str], names: Sequence[str]
) -> float:
    """How alike two passages must be to be on one subject, by the code that they share."""
    ours, theirs = _code(own), _code(other)
    symbols = [item for item in ours & theirs if split(item)[1]]
    share_a_name = any(name in f" {own.body} " and name in f" {other.body} " for name in names)
    if share_a_name or 2 * len(symbols) >= len(ours | theirs) > 0:
        return _SAME_SYMBOL[other.prior]
    if {split(item)[0] for item in ours} & {split(item)[0] for item in theirs}:
        return _SAME_FILE
    rare = sum(map(queries.is_rare, shared))
    if rare and not theirs and other.time > own.time and other.prior != TASK:
        return _MAY_AMEND
    return _SAME_WORDS if rare > 1 and not (ours and theirs) else math.inf
