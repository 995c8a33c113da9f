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

# Factors of a passage's score.
_FILE_ONLY_WEIGHT = 0.6  # it is tied to the file, and not to the symbol asked about
_IN_PROMPT_WEIGHT, _IN_REPLY_WEIGHT = 0.85, 0.7  # it has the place's name only as plain words
_OTHER_CODE_WEIGHT = 0.4  # and it is tied to other code
_USES_DECAY = 0.4  # it is divided by the conversations that use those words, to this power
_MAX_LENGTH_PENALTY = 1.5  # the most that its length divides it by
_SPREAD_PENALTY = 0.25  # times the log of how much code it is about
_MIN_SCORE = 0.35  # a passage below this is marked as weak
_LONG_PASSAGE, _BRIEF_REPLY = 3_500, 600  # characters; a passage's include its amendments'
_MAX_PASSAGES, _MAX_CANDIDATES, _MAX_RELATED = 12, 50, 3
# The overlap of words that puts two passages on one subject, by what else they share.
_OVERLAP_BY_SYMBOL = {DECIDING: 0, NEUTRAL: 0.05, TASK: 0.3}  # by the other's `passages.prior_of`
_OVERLAP_BY_FILE, _OVERLAP_BY_WORDS = 0.25, 0.3
_OVERLAP_TO_AMEND = 0.1  # for later words that name no code: without its amendment, a rule misleads


def may_read(reader: Reader | None, document: Document) -> bool:
    """Whether a passage may be shown. The reader's own are in its context until compacted."""
    return reader is not None and (document.key != reader.own or bool(document.compacted))


def about(
    repo: Repo,
    reader: Reader,
    paths: Sequence[str],
    symbols: Collection[str],
    defined: Collection[str],
    task: "Task",
) -> list[Reason]:
    """Return the passages about a file or a folder, best first.

    `paths` are its name and former names. `symbols` narrow it, and `defined` are all that it has.
    """

    def find(opened: Index) -> list[Reason]:
        opened.sync_conversations(repo, reader)
        kept = [each for each in opened.all_of(CONVERSATIONS) if may_read(reader, each)]
        ties, names = _Place(repo, paths, symbols, defined).ties_of(kept)
        scores = {}
        for passage, tie in ties.items():
            # Little of a long passage is about this place.
            penalty = min(1 + len(passage.text) / _LONG_PASSAGE, _MAX_LENGTH_PENALTY)
            scores[passage] = tie * passage.prior / penalty
        best = sorted(scores, key=lambda each: (-scores[each], -each.time))[:_MAX_CANDIDATES]
        matches = task.matches({str(at): ("", each.text) for at, each in enumerate(best)})
        for passage, match in zip(best, matches.values(), strict=True):
            scores[passage] *= 1 + match
        best = sorted(best, key=lambda each: -scores[each])[:_MAX_PASSAGES]
        found = [_reason(p, scores[p])._replace(weak=scores[p] < _MIN_SCORE) for p in best]
        return with_related(opened, reader, found, names)

    return index.using(repo, find, wait=0.5)


class _Place:
    """A file or a folder, perhaps narrowed to some symbols, and the ways to refer to it."""

    def __init__(
        self, repo: Repo, paths: Sequence[str], symbols: Collection[str], defined: Collection[str]
    ) -> None:
        self._repo, self._paths = repo, paths
        self._folder = "" if paths[0] in ("", ".") else f"{paths[0]}/"
        self._wanted = {part for name in symbols for part in name.split(".")}
        self._defined = {part for name in defined for part in name.split(".")}
        names = [*(self._wanted or self._defined), passages.last_name(paths[0])]
        # The terms of a compound are the whole name, then its parts, as in "the retry policy".
        phrases = [part for terms in map(words.terms, names) for part in (terms[:1], terms[1:])]
        distinctive = [part for part in phrases if len(part) > 1 or any(map(queries.is_rare, part))]
        self._phrases = {f" {' '.join(part)} " for part in distinctive}

    def ties_of(self, kept: list[Document]) -> tuple[dict[Document, float], list[str]]:
        """Return how strongly passages are tied to this place, and its names that few use."""
        strengths = {passage: self._by_code(passage) for passage in kept}
        plain = {passage: self._by_words(passage) for passage in kept if strengths[passage] is None}
        # A word that comes up in many conversations is seldom meant as the name.
        in_conversation = {(word, passage.key) for passage in plain for word in plain[passage]}
        uses = Counter(word for word, _ in in_conversation)
        for passage, by_word in plain.items():
            best = max((tie / uses[w] ** _USES_DECAY for w, tie in by_word.items()), default=0)
            if any(_ties(passage)[item] >= EDITED for item in _code(passage)):
                best *= _OTHER_CODE_WEIGHT
            strengths[passage] = best / (1 + _SPREAD_PENALTY * math.log1p(len(_ties(passage))))
        names = [word for word, count in uses.items() if count <= _MAX_RELATED]
        return {passage: tie for passage, tie in strengths.items() if tie}, names

    def _by_words(self, document: Document) -> dict[str, float]:
        """The names of this place that a passage has as plain words, each with its tie."""
        # A long reply has any word by chance.
        replied = _IN_REPLY_WEIGHT / max(len(document.lead) / _BRIEF_REPLY, 1) ** 0.5
        texts = ((replied, f" {document.lead} "), (_IN_PROMPT_WEIGHT, f" {document.body} "))
        return {phrase: tie for tie, text in texts for phrase in self._phrases if phrase in text}

    def _by_code(self, document: Document) -> float | None:
        """Return a passage's tie: None if not to this file, and 0 if only to its other symbols."""
        ties = _ties(document)
        here = {item: share * ties[item] for item in ties if (share := self._share(item))}
        symbols = [item for item in ties if split(item)[1] and self._contains(split(item)[0])]
        if symbols and here.keys().isdisjoint(symbols):
            # Words about one symbol are not about the rest of the file that the agent edited.
            if any(ties[item] == SAID for item in symbols):
                return 0
            here = {item: tie for item, tie in here.items() if ties[item] == SAID}
        if not here:
            return None
        # Little of a passage that ranges over much code is about this place.
        strongest = max(ties[item] for item in here)
        rivals = sum(ties[item] >= strongest for item in _code(document))
        return max(here.values()) / (1 + _SPREAD_PENALTY * math.log(max(rivals, 1)))

    def _contains(self, path: str) -> bool:
        return bool(path) and (path in self._paths or path.startswith(self._folder))

    def _share(self, item: str) -> float:
        """How much of a tie to this item is a tie to this place."""
        path, symbol = split(item)
        # A name that was not found at the time may be this file's.
        if item in self._paths or any(f"/{each}".endswith(f"/{symbol}") for each in self._paths):
            return _FILE_ONLY_WEIGHT if self._wanted else 1
        name = symbol.rpartition(".")[2]
        if name not in self._defined:
            return 1 if self._contains(path) else 0
        is_here = self._contains(path) or not self._is_still_in(path, name)
        return 1 if is_here and (not self._wanted or name in self._wanted) else 0

    def _is_still_in(self, path: str, name: str) -> bool:
        with suppress(OSError), open(os.path.join(self._repo.root, path), "rb") as file:
            return name.encode() in file.read()
        return False


@lru_cache(2_000)
def _ties(document: Document) -> dict[str, float]:
    return dict(json.loads(document.about))


@lru_cache(2_000)
def _code(document: Document) -> set[str]:
    """Return the files and symbols that a passage names or edits."""
    return passages.narrowest(item for item, tie in _ties(document).items() if tie > READ)


def _only_asks(document: Document) -> bool:
    """Whether it is only questions. One on which the agent edited code was a request."""
    return passages.only_asks(document.text) and EDITED not in _ties(document).values()


def _reason(document: Document, score: float) -> Reason:
    return document.reason._replace(score=round(min(score, 1), 3), how=CONVERSATION)


def with_related(
    opened: Index, reader: Reader | None, reasons: Iterable[Reason], names: Sequence[str] = ()
) -> list[Reason]:
    """Put beside each passage the others on its subject, the latest first, as it prevails.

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
        in_conversation = opened.at(CONVERSATIONS, reason.ref)
        itself = [passage for passage in in_conversation if passage.line == reason.line]
        related = [other for each in itself for other in _related(opened, reader, each, names)]
        # A question can lead to a rule, but does not amend it.
        thread = [each for each in itself if not _only_asks(each)] + related
        for at, passage in enumerate(sorted(thread or itself, key=lambda each: -each.time)):
            rank = "later words amend it where they disagree" if at else "the latest, which stands"
            when = f"said {conversations.minute_of(passage.time)}"
            note = f"{when}; {rank}" if len(thread) > 1 else ""
            member = _reason(passage, reason.score)._replace(note=note)
            found.setdefault((CONVERSATION, passage.ref, passage.line), member)
    return list(found.values())


def _related(
    opened: Index, reader: Reader | None, document: Document, names: Sequence[str]
) -> list[Document]:
    """Return the few passages that are likeliest to amend this one, or to be amended by it."""
    rare = [term for term in dict.fromkeys(document.body.split()) if queries.is_rare(term)]
    matching = opened.matching(CONVERSATIONS, [*document.head.split()[:30], *rare[:30]])
    others = {
        str(at): each
        for at, each in enumerate(islice(matching, _MAX_CANDIDATES))
        if may_read(reader, each) and not each.prior == document.prior == TASK
        if each.text not in document.text and document.text not in each.text
        if not _only_asks(each)
    }
    similar = SimilarityIndex({key: passages.without_speakers(d.text) for key, d in others.items()})
    nearest = similar.nearest(passages.without_speakers(document.text), len(others))
    matches, margins = {each.key: each for each in nearest}, {}
    for key, each in others.items():
        match = matches.get(key, Match(key, 0, 0, frozenset()))
        margins[each] = match.overlap - _min_overlap(document, each, match.shared, names)
    best = sorted(margins, key=lambda each: -margins[each])[:_MAX_RELATED]
    best = [each for each in best if margins[each] >= 0]
    # They go before the passage itself, and must leave room for it.
    while len(best) > 1 and sum(len(each.text) for each in (document, *best)) > _LONG_PASSAGE:
        best.pop()
    return best


def _min_overlap(
    first: Document, other: Document, shared: Collection[str], names: Sequence[str]
) -> float:
    """Return how alike two passages must be to be on one subject, by the code that they share."""
    ours, theirs = _code(first), _code(other)
    symbols = [item for item in ours & theirs if split(item)[1]]
    share_a_name = any(name in f" {first.body} " and name in f" {other.body} " for name in names)
    if share_a_name or 2 * len(symbols) >= len(ours | theirs) > 0:
        return _OVERLAP_BY_SYMBOL[other.prior]
    if {split(item)[0] for item in ours} & {split(item)[0] for item in theirs}:
        return _OVERLAP_BY_FILE
    rare = sum(map(queries.is_rare, shared))
    if rare and not theirs and other.time > first.time and other.prior != TASK:
        return _OVERLAP_TO_AMEND
    return _OVERLAP_BY_WORDS if rare > 1 and not (ours and theirs) else math.inf
