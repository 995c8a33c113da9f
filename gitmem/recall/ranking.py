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

# BM25F. A mention in the body has weight 1, and a lower saturation makes repeats count for less.
_HEAD_WEIGHT, _LEAD_WEIGHT = 3.5, 0.5
_SATURATION, _EVIDENCE_SATURATION = 2.5, 1.3  # for the score, and for the odds
_TYPICAL_TERMS = 60  # in a document's body

# The logistic model, in log-odds. A gain is added and a cost is subtracted.
_INTERCEPT = 5.7
_QUESTION_GAIN, _CHORE_COST = 2.1, 2.1  # by the kind of query
_COMMIT_COST, _SEED_COST = 3.0, 4.7  # by the kind of document; a seed is a starter entry
_LENGTH_COST = 0.75  # times the log of the document's length
_MATCH_GAIN, _MATCH_OFFSET = 3.5, 0.1  # times the log of the matched terms' importance plus offset
_RARITY_GAIN, _SIZE_OFFSET = 2.7, 100  # times their IDF, over log(documents + offset)
_TITLE_GAIN, _MAX_TITLED = 0.5, 3  # for each of them in the title, up to a limit
_MISS_COST = 0.5  # times the log of the unmatched terms' importance, in the query's best passage
_OTHER_MISS_COST, _MAX_OTHER_MISSES = 1.1, 12  # likewise in its other passages, up to a limit
_UNKNOWN_NAME_COST = 1.2  # if that passage has a proper name that no document has
_POOL_COST = 0.95  # times the log of the number of documents searched, clamped to these:
_MIN_POOL, _MIN_POOL_IF_TITLED, MAX_POOL = 30, 5, 300
_MARGIN_GAIN, _MAX_MARGIN = 0.5, 4  # times the log of its score over its rival's, up to a limit

# Search by meaning, where the cosine is that of the query's and the document's vectors.
_MIN_COSINE = 0.25  # for a document that shares no word with the query
_START_SHARE = 0.1  # of the query's weight, which every score gets so that meaning alone can match
_COSINE_BOOST, _NEUTRAL_COSINE = 3.3, 0.4  # the score grows by exp(boost * (cosine - neutral))
_JOINT_INTERCEPT, _JOINT_COSINE_GAIN = -2.4, 7.5  # the odds by words and cosine together
_ALONE_INTERCEPT, _ALONE_COSINE_GAIN, _ALONE_KIND_SHARE = -5.5, 17.5, 0.5  # and by cosine alone

# Choosing hits. Relevance is a probability, from the odds.
_MIN_RELEVANCE, _MIN_RELEVANCE_IF_ASKED, _CONFIDENT = 0.5, 0.3, 0.9
_MIN_SHARE = 0.45  # of the best score, which any other hit needs
_MIN_CLOSE_SHARE = 0.7  # the same, for a prompt or beside a confident hit
_CONFIDENT_TITLE_SHARE = 0.7  # of the query, which a confident answer's title must have
_CONFIDENT_MARGIN = 1.3  # the ratio of its score to any other
TOP = 3  # weak hits fill only this many places, and commits take at most one from an entry
_MAX_PAGES, _MAX_PROMPT_COMMITS, _MAX_RUNNERS_UP = 2, 2, 2
_COMMIT_LEAD = 1.5  # by how much a commit's odds must beat an entry's for it to go first
_RUNNER_UP_SLACK = 2.0  # how far below its floor the odds of a prompt's runner-up may be
_TYPICAL_SUBSTANCE = 2.7  # of a prompt: see `Query.substance`
# By kind: the odds that a typical prompt needs, how fast they fall with more substance, and the
# most substance that counts. Instruction files mention every chore, so they need higher odds.
_FLOORS = {INSTRUCTIONS: (1.5, 1.8, 6.0), COMMIT: (1.0, 3.0, 12.0)}
_DEFAULT_FLOOR = (-0.5, 1.8, 6.0)


class Hit(NamedTuple):
    """A matching document. `score` orders hits, and `odds` are the log-odds that it helps.

    `found` are the query's stems that the document has, and `titled` those in its title or tags.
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
        """The probability that it helps, which means the same in a store of any size."""
        return 1 / (1 + math.exp(-self.odds))


def best_first(hits: Iterable[Hit]) -> list[Hit]:
    return sorted(hits, key=lambda hit: (-hit.score, hit.document.key))


def score(query: Query, document: Document) -> Hit:
    """Score one document by itself. `with_competition` completes its odds."""
    head, lead, body = (Counter(f.split()) for f in (document.head, document.lead, document.body))
    damping = (1 + body.total() / _TYPICAL_TERMS) / 2
    in_lead = _LEAD_WEIGHT
    if document.kind == CONVERSATION:
        # Its lead is the agent's replies, which may run to pages and so match by chance.
        in_lead /= max(lead.total() / _TYPICAL_TERMS, 1)
    total, strength = 0.0, {}
    for term in query.terms:
        forms = {f: fit for f, fit in term.forms.items() if f in head or f in lead or f in body}
        if forms:
            count = sum(
                fit * (_HEAD_WEIGHT * head[form] + in_lead * lead[form] + body[form] / damping)
                for form, fit in forms.items()
            )
            matched = max(forms.values()) * count
            total += term.weight * matched / (count + _SATURATION)
            strength[term.stem] = matched / (count + _EVIDENCE_SATURATION)
    titled = frozenset(term.stem for term in query.terms if term.forms.keys() & head.keys())
    total *= math.sqrt(query.share(strength)) * document.prior
    odds = _INTERCEPT + _evidence(query, strength, titled) + _odds_of_kind(document)
    # A long file matches by chance more often, but a long commit message is one that explains.
    length = 0 if document.kind == COMMIT else body.total()
    odds -= _LENGTH_COST * math.log(_TYPICAL_TERMS + length)
    if query.asks:
        odds += _QUESTION_GAIN
    elif query.is_chore:
        odds -= _CHORE_COST
    return Hit(document, total, odds, frozenset(strength), titled)


def _evidence(query: Query, strength: dict[str, float], titled: frozenset[str]) -> float:
    """Return the odds from the query's best passage. Over a long query, chance would add up."""

    def matched(passage: dict[str, Term]) -> float:
        return sum(term.importance * strength.get(stem, 0) for stem, term in passage.items())

    passage = max(query.passages, key=matched)
    rarity = sum(term.weight * strength.get(stem, 0) for stem, term in passage.items())
    missed = [term for term in query.terms if term.stem not in strength]
    here = sum(term.importance for term in missed if term.stem in passage)
    elsewhere = sum(term.importance for term in missed if term.stem not in passage)
    # "Use Kafka for the job queue" brings a new name to a subject that an entry has settled.
    is_foreign = len(titled) < 2 and any(term.is_unknown_name for term in passage.values())
    return (
        _MATCH_GAIN * math.log(_MATCH_OFFSET + matched(passage))
        + _RARITY_GAIN * rarity / math.log(query.index_size + _SIZE_OFFSET)
        + _TITLE_GAIN * min(_MAX_TITLED, len(titled.intersection(passage)))
        - _MISS_COST * math.log1p(here)
        - _OTHER_MISS_COST * math.log1p(min(_MAX_OTHER_MISSES, elsewhere))
        - (_UNKNOWN_NAME_COST if is_foreign else 0)
    )


def _odds_of_kind(document: Document) -> float:
    if document.kind == COMMIT:
        return -_COMMIT_COST
    return -_SEED_COST if document.seed else 0


def with_meaning(query: Query, hit: Hit, cosine: float, *, is_prompt: bool) -> Hit:
    """Adjust a hit's score and odds by its cosine with the query."""
    if not hit.found and cosine < _MIN_COSINE:
        return hit
    start = _START_SHARE * hit.document.prior * sum(term.weight for term in query.terms)
    total = (start + hit.score) * math.exp(_COSINE_BOOST * (cosine - _NEUTRAL_COSINE))
    together = hit.odds + _JOINT_INTERCEPT + _JOINT_COSINE_GAIN * cosine
    alone = _ALONE_INTERCEPT + _ALONE_COSINE_GAIN * cosine
    alone += _ALONE_KIND_SHARE * _odds_of_kind(hit.document)
    odds = max(together, alone)
    if is_prompt and (hit.document.kind == COMMIT or hit.document.seed):
        # Commits and starter entries must match by keyword: any chore is near to one in meaning.
        odds = min(odds, hit.odds)
    return hit._replace(score=total, odds=odds)


def with_competition(query: Query, hits: list[Hit], pool: int) -> list[Hit]:
    """Lower the odds by the size of the `pool` that was searched, and by how close a rival is."""
    best, second, *_ = [*(hit.score for hit in hits[:2]), 0, 0]

    def odds(hit: Hit) -> float:
        rival = max(second if hit is hits[0] else best, hit.score / _MAX_MARGIN)
        # In a store of one entry, one word of its title is enough, but only for a question.
        min_pool = _MIN_POOL_IF_TITLED if query.is_question and hit.titled else _MIN_POOL
        chance = _POOL_COST * math.log(min(max(pool, min_pool), MAX_POOL))
        return hit.odds - chance + _MARGIN_GAIN * math.log(hit.score / rival)

    return [hit._replace(odds=odds(hit)) for hit in hits if hit.score]


def for_question(query: Query, files: list[Hit], commits: list[Hit], pages: list[Hit]) -> list[Hit]:
    """Merge the rankings, with the weak hits marked. Design pages compete with the commits."""
    files = _mark_weak(query, files)
    entries = [hit.document.reason for hit in files]
    others = best_first(_mark_weak(query, commits) + _mark_weak(query, pages[:_MAX_PAGES]))
    others = [hit for hit in others if not is_origin(hit.document.reason, entries)]
    chosen: list[Hit] = []
    while files or others:
        has_top_commit = len(chosen) < TOP and any(hit.document.kind == COMMIT for hit in chosen)
        if files and not (others and _goes_first(query, others[0], files[0], has_top_commit)):
            hit = files.pop(0)
        else:
            hit = others.pop(0)
        if not hit.weak or len(chosen) < TOP:
            chosen.append(hit)
    return chosen


def _mark_weak(query: Query, hits: list[Hit]) -> list[Hit]:
    """Mark unlikely hits and those far behind the best. Beside a confident one, drop mentions."""
    floor = _MIN_RELEVANCE_IF_ASKED if query.asks else _MIN_RELEVANCE
    is_top_confident = bool(hits) and hits[0].relevance >= _CONFIDENT
    min_share = _MIN_CLOSE_SHARE if is_top_confident else _MIN_SHARE
    marked = []
    for hit in hits:
        # With all the query's words, any document answers a question. A task needs them in a title.
        is_titled = hit.titled == hit.found and hit.document.kind != COMMIT
        is_lookup = len(hit.found) == len(query.terms) and (query.asks or is_titled)
        is_low = hit.relevance < floor and not is_lookup
        is_behind = hit.score < hits[0].score * min_share
        is_mention = hit.relevance < _MIN_RELEVANCE or not hit.titled
        if not (is_top_confident and is_behind and is_mention):
            marked.append(hit._replace(weak=is_low or is_behind))
    # Weak starter entries go last: they mention everything, and are seldom what was meant.
    return sorted(marked, key=lambda hit: hit.weak and hit.document.seed)


def _goes_first(query: Query, other: Hit, file: Hit, has_top_commit: bool) -> bool:
    """Whether a commit or a page outranks a file."""
    # Starter entries and instructions mention everything, so they have no head start.
    if file.document.kind == INSTRUCTIONS or (file.weak and file.document.seed):
        return other.score > file.score
    if other.document.kind == PAGE:
        return file.weak and not other.weak
    if has_top_commit or other.weak:
        return False
    is_likelier = other.odds > file.odds + _COMMIT_LEAD or query.is_keywords
    matches_more = query.share(other.found) > query.share(file.found)
    return is_likelier and matches_more and other.score > file.score


def is_confident(query: Query, hits: list[Hit]) -> bool:
    """Whether the best is a reviewed entry or record, titled as asked, with no close rival."""
    best, *rivals = hits
    match_score = best.score / best.document.prior
    return (
        best.document.kind in (ENTRY, RECORD)
        and best.document.reviewed
        and not best.weak
        and (best.relevance >= _CONFIDENT or query.is_keywords)
        and query.share(best.titled) >= _CONFIDENT_TITLE_SHARE
        and all(match_score >= _CONFIDENT_MARGIN * hit.score / hit.document.prior for hit in rivals)
    )


def for_prompt(query: Query, files: list[Hit], commits: list[Hit]) -> list[Hit]:
    """Choose the hits to add to a prompt, files first. Runners-up follow, marked as weak."""
    best = max((hit.score for hit in files), default=0)

    def passing(hits: list[Hit], share: float, slack: float = 0) -> list[Hit]:
        min_score = share * max(best, hits[0].score) if hits else 0
        return [h for h in hits if h.score >= min_score and _floor(query, h) - h.odds <= slack]

    # Every history has a "Fix the indentation", so a commit needs a body and a rare word.
    rare = {term.stem for term in query.terms if term.importance == 1 or query.is_question}
    commits = [hit for hit in commits if hit.document.text and hit.found & rare]
    chosen = passing(files, _MIN_CLOSE_SHARE)
    chosen += passing(commits, _MIN_CLOSE_SHARE)[:_MAX_PROMPT_COMMITS]
    near = passing(files, _MIN_SHARE, _RUNNER_UP_SLACK) if chosen else []
    return chosen + [hit._replace(weak=True) for hit in near if hit not in chosen][:_MAX_RUNNERS_UP]


def _floor(query: Query, hit: Hit) -> float:
    """Return the odds that a hit needs. A longer prompt needs less, as it is seldom a chore."""
    floor, slope, max_substance = _FLOORS.get(hit.document.kind, _DEFAULT_FLOOR)
    if len(hit.found) <= 1:  # a long prompt shares one word with something by chance
        max_substance = _TYPICAL_SUBSTANCE
    min_substance = _TYPICAL_SUBSTANCE if query.asks else 0  # a short question is no chore
    substance = min(max(query.substance, min_substance), max_substance)
    return floor - slope * math.log((1 + substance) / (1 + _TYPICAL_SUBSTANCE))
