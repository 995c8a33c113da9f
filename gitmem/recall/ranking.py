"""Scoring candidates, estimating whether each will help, and choosing which to show.

A hit has two figures. Its score, BM25F, orders it. Its odds say whether it is worth showing at all,
and come from a logistic model that is fitted to the tuning sets in benchmarks/recall.

Files (entries, records and instructions) and commits are ranked apart, because a history has so
many commits that some always share a question's words.
"""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from gitmem.recall.documents import Document
from gitmem.recall.query import Query, Term
from gitmem.recall.results import COMMIT, CONVERSATION, ENTRY, INSTRUCTIONS, PAGE, RECORD, is_origin

# BM25F: what a mention is worth in each field, and how soon more mentions stop counting.
_HEAD, _LEAD, _SATURATION = 3.5, 0.5, 2.5
_USUAL_LENGTH = 60

# The weights of the logistic model.
_BASE, _QUESTION, _ORDER, _LENGTH, _IS_COMMIT, _IS_SEED = 5.7, 2.1, 2.1, 0.75, 3.0, 4.7
_FOUND, _RARITY, _TITLED, _EVIDENCE_SATURATION = 3.5, 2.7, 0.5, 1.3
_MISSED, _MISSED_ELSEWHERE, _UNKNOWN_NAME, _POOL, _MARGIN = 0.5, 1.1, 1.2, 0.95, 0.5
# The model is not extrapolated beyond these.
_MOST_MISSED, _WIDEST_MARGIN = 12, 4
_TINY_POOL, _SMALL_POOL, LARGE_POOL = 5, 30, 300

# With a model, a document starts with this share of the query's weight, so that meaning alone can
# find it. Its score then grows with its cosine, and is unchanged at a fair one.
_WORDLESS, _BY_COSINE, _FAIR_COSINE = 0.1, 3.3, 0.4
# The odds are the better of two: by words and cosine together, and by the cosine alone.
_TOGETHER, _TOGETHER_COSINE = -2.4, 7.5
_ALONE, _ALONE_COSINE, _ALONE_KIND = -5.5, 17.5, 0.5
# Something is always nearest, but below this cosine it is no match.
_UNRELATED = 0.25

# The least relevance: for a question, for any other search, and to be sure.
_ASKED, _UNASKED, _SURE = 0.3, 0.5, 0.9
# The odds that a prompt of the usual substance needs, how fast they fall with more substance, and
# the most substance that counts. Instructions speak of every chore, so they need more.
_USUAL_SUBSTANCE = 2.7
_FILE_FLOOR, _FLOORS = (-0.5, 1.8, 6.0), {INSTRUCTIONS: (1.5, 1.8, 6.0), COMMIT: (1.0, 3.0, 12.0)}
# Beside a sure hit, one that is this far below its floor is named.
_NEARLY = 2.0
# The share of the best score that another hit needs.
_RIVAL, _CLOSE_RIVAL = 0.45, 0.7
_SURE_TITLE, _SURE_MARGIN = 0.7, 1.3
# Weak hits only fill this many places, and commits take at most one of those from an entry.
TOP = 3
# Of pages for a question, and of commits and runners-up for a prompt.
_MOST = 2
# By how much a commit's odds must beat an entry's for it to go first.
_COMMIT_LEAD = 1.5


class Hit(NamedTuple):
    """`score` orders hits. `odds` is the logarithm of the odds that the document helps.

    `found` are the query's stems that the document holds, and `titled` those in its title or tags.
    `via` names the entry whose link led to it, and `replaces` the retired one that matched instead.
    """

    document: Document
    score: float
    odds: float
    found: frozenset[str]
    titled: frozenset[str]
    weak: bool = False
    via: str = ""
    replaces: str = ""

    @property
    def relevance(self) -> float:
        """From 0 to 1. It means the same in a store of any size."""
        return 1 / (1 + math.exp(-self.odds))


def best_first(hits: Iterable[Hit]) -> list[Hit]:
    return sorted(hits, key=lambda hit: (-hit.score, hit.document.key))


def score(query: Query, document: Document) -> Hit:
    """Score one document by itself. `among_rivals` completes its odds."""
    head, lead, body = (Counter(f.split()) for f in (document.head, document.lead, document.body))
    damping = (1 + body.total() / _USUAL_LENGTH) / 2
    in_lead = _LEAD
    if document.kind == CONVERSATION:
        # Its lead is the agent's replies, which may run to pages and hold any word.
        in_lead /= max(lead.total() / _USUAL_LENGTH, 1)
    total, strength = 0.0, {}
    for term in query.terms:
        forms = {f: fit for f, fit in term.forms.items() if f in head or f in lead or f in body}
        if forms:
            count = sum(
                fit * (_HEAD * head[form] + in_lead * lead[form] + body[form] / damping)
                for form, fit in forms.items()
            )
            held = max(forms.values()) * count
            total += term.weight * held / (count + _SATURATION)
            strength[term.stem] = held / (count + _EVIDENCE_SATURATION)
    titled = frozenset(term.stem for term in query.terms if term.forms.keys() & head.keys())
    total *= math.sqrt(query.share(strength)) * document.prior
    odds = _BASE + _evidence(query, strength, titled) + _odds_of_kind(document)
    # A long file matches by chance more often, but a long commit message is one that explains.
    odds -= _LENGTH * math.log(_USUAL_LENGTH + (0 if document.kind == COMMIT else body.total()))
    if query.asks:
        odds += _QUESTION
    elif query.is_order:
        odds -= _ORDER
    return Hit(document, total, odds, frozenset(strength), titled)


def _evidence(query: Query, strength: dict[str, float], titled: frozenset[str]) -> float:
    """The odds from the passage that matches best. Over a whole long text, chance would add up."""

    def found(passage: dict[str, Term]) -> float:
        return sum(term.importance * strength.get(stem, 0) for stem, term in passage.items())

    passage = max(query.passages, key=found)
    rarity = sum(term.weight * strength.get(stem, 0) for stem, term in passage.items())
    missed = [term for term in query.terms if term.stem not in strength]
    here = sum(term.importance for term in missed if term.stem in passage)
    elsewhere = sum(term.importance for term in missed if term.stem not in passage)
    # "Use Kafka for the job queue" brings a new name to a subject that an entry has settled.
    is_foreign = len(titled) < 2 and any(term.is_unknown_name for term in passage.values())
    return (
        _FOUND * math.log(0.1 + found(passage))
        + _RARITY * rarity / math.log(query.index_size + 100)
        + _TITLED * min(3, len(titled.intersection(passage)))
        - _MISSED * math.log1p(here)
        - _MISSED_ELSEWHERE * math.log1p(min(_MOST_MISSED, elsewhere))
        - (_UNKNOWN_NAME if is_foreign else 0)
    )


def _odds_of_kind(document: Document) -> float:
    return -_IS_COMMIT if document.kind == COMMIT else -_IS_SEED if document.seed else 0


def with_meaning(query: Query, hit: Hit, cosine: float, *, is_prompt: bool) -> Hit:
    """Adjust a hit's score and odds by its cosine with the query."""
    if not hit.found and cosine < _UNRELATED:
        return hit
    start = _WORDLESS * hit.document.prior * sum(term.weight for term in query.terms)
    total = (start + hit.score) * math.exp(_BY_COSINE * (cosine - _FAIR_COSINE))
    together = hit.odds + _TOGETHER + _TOGETHER_COSINE * cosine
    alone = _ALONE + _ALONE_COSINE * cosine + _ALONE_KIND * _odds_of_kind(hit.document)
    odds = max(together, alone)
    if is_prompt and (hit.document.kind == COMMIT or hit.document.seed):
        # Any chore is near in meaning to one of these, so they must match by words.
        odds = min(odds, hit.odds)
    return hit._replace(score=total, odds=odds)


def among_rivals(query: Query, hits: list[Hit], pool: int) -> list[Hit]:
    """Lower the odds by the size of the `pool` that was searched, and by how close a rival is."""
    best, second, *_ = [*(hit.score for hit in hits[:2]), 0, 0]

    def odds(hit: Hit) -> float:
        rival = max(second if hit is hits[0] else best, hit.score / _WIDEST_MARGIN)
        # So one word of its title can find a first entry, but only for someone who asks.
        least = _TINY_POOL if query.is_question and hit.titled else _SMALL_POOL
        chance = _POOL * math.log(min(max(pool, least), LARGE_POOL))
        return hit.odds - chance + _MARGIN * math.log(hit.score / rival)

    return [hit._replace(odds=odds(hit)) for hit in hits if hit.score]


def for_question(query: Query, files: list[Hit], commits: list[Hit], pages: list[Hit]) -> list[Hit]:
    """Merge the rankings, with the weak hits marked. Design pages compete with the commits."""
    files = _mark_weak(query, files)
    entries = [hit.document.reason for hit in files]
    others = best_first(_mark_weak(query, commits) + _mark_weak(query, pages[:_MOST]))
    others = [hit for hit in others if not is_origin(hit.document.reason, entries)]
    chosen: list[Hit] = []
    while files or others:
        is_taken = len(chosen) < TOP and any(hit.document.kind == COMMIT for hit in chosen)
        if files and not (others and _goes_first(query, others[0], files[0], is_taken)):
            hit = files.pop(0)
        else:
            hit = others.pop(0)
        if not hit.weak or len(chosen) < TOP:
            chosen.append(hit)
    return chosen


def _mark_weak(query: Query, hits: list[Hit]) -> list[Hit]:
    """Mark hits below the floor or far behind the best. Beside a sure one, drop mere mentions."""
    floor = _ASKED if query.asks else _UNASKED
    is_sure = bool(hits) and hits[0].relevance >= _SURE
    marked = []
    for hit in hits:
        # Whoever asks wants any document that has all the words. An order needs an entry's title.
        is_titled = hit.titled == hit.found and hit.document.kind != COMMIT
        is_lookup = len(hit.found) == len(query.terms) and (query.asks or is_titled)
        is_low = hit.relevance < floor and not is_lookup
        is_behind = hit.score < hits[0].score * (_CLOSE_RIVAL if is_sure else _RIVAL)
        if not (is_sure and is_behind and (hit.relevance < _UNASKED or not hit.titled)):
            marked.append(hit._replace(weak=is_low or is_behind))
    # The starter entries talk of everything, and are seldom what was meant.
    return sorted(marked, key=lambda hit: hit.weak and hit.document.seed)


def _goes_first(query: Query, other: Hit, file: Hit, is_taken: bool) -> bool:
    """Whether a commit or a page outranks a file. `is_taken` says that a commit has a top place."""
    # Starter entries and instructions talk of everything, so they have no head start.
    if file.document.kind == INSTRUCTIONS or (file.weak and file.document.seed):
        return other.score > file.score
    if other.document.kind == PAGE:
        return file.weak and not other.weak
    if is_taken or other.weak:
        return False
    is_likelier = other.odds > file.odds + _COMMIT_LEAD or query.is_keywords
    holds_more = query.share(other.found) > query.share(file.found)
    return is_likelier and holds_more and other.score > file.score


def is_confident(query: Query, hits: list[Hit]) -> bool:
    """Whether the best is a reviewed entry or record, titled as asked, with no close rival."""
    best, *rivals = hits
    bare_score = best.score / best.document.prior
    return (
        best.document.kind in (ENTRY, RECORD)
        and best.document.reviewed
        and not best.weak
        and (best.relevance >= _SURE or query.is_keywords)
        and query.share(best.titled) >= _SURE_TITLE
        and all(bare_score >= _SURE_MARGIN * hit.score / hit.document.prior for hit in rivals)
    )


def for_prompt(query: Query, files: list[Hit], commits: list[Hit]) -> list[Hit]:
    """Choose what is sure enough to inject, files first. Runners-up follow, marked as weak."""
    best = max((hit.score for hit in files), default=0)

    def above(hits: list[Hit], odds: float, share: float) -> list[Hit]:
        least = share * max(best, hits[0].score) if hits else 0
        return [h for h in hits if h.score >= least and h.odds - _floor(query, h) >= odds]

    # Every history has a "Fix the indentation", so a commit needs a body and a rare word.
    rare = {term.stem for term in query.terms if term.importance == 1 or query.is_question}
    commits = [hit for hit in commits if hit.document.text and hit.found & rare]
    sure = above(files, 0, _CLOSE_RIVAL) + above(commits, 0, _CLOSE_RIVAL)[:_MOST]
    nearly = [hit for hit in above(files, -_NEARLY, _RIVAL) if sure and hit not in sure]
    return sure + [hit._replace(weak=True) for hit in nearly[:_MOST]]


def _floor(query: Query, hit: Hit) -> float:
    """The odds that a hit needs for this prompt.

    One that says more is less likely a chore, and has more words that the right text lacks.
    """
    floor, slope, most = _FLOORS.get(hit.document.kind, _FILE_FLOOR)
    # A long prompt shares one word with something by chance.
    most = most if len(hit.found) > 1 else _USUAL_SUBSTANCE
    # A question may be short without being a chore.
    least = _USUAL_SUBSTANCE if query.asks else 0
    substance = min(max(query.substance, least), most)
    return floor - slope * math.log((1 + substance) / (1 + _USUAL_SUBSTANCE))
