"""Choosing the few documents worth reading in full, at a cost that does not grow with the store."""

from gitmem.recall.index import COMMIT_IDS, Document, Index
from gitmem.recall.query import Query

_UP_FRONT = 0.7
# Looking a term up costs about as much as reading this many of its postings.
_LOOKUP = 100


def candidates(index: Index, query: Query, most: int, postings: int) -> list[Document]:
    """The best `most` entries and as many commits. The rarest terms vote, for `postings` votes."""
    weights: dict[str, float] = {}
    for term in query.terms:
        for form, fit in term.forms.items():
            weights[form] = weights.get(form, 0) + term.weight * fit
    votes: dict[int, float] = {}
    for form in sorted(weights, key=lambda form: (query.spread[form] / weights[form], form)):
        for up_front, weight in ((True, weights[form] * _UP_FRONT), (False, weights[form])):
            holders = index.holders(form, postings, up_front=up_front) if postings > 0 else []
            for id in holders:
                votes[id] = votes.get(id, 0) + weight
            postings -= len(holders) + _LOOKUP
    best = sorted(votes, key=votes.__getitem__, reverse=True)
    entries = [id for id in best if id < COMMIT_IDS]
    commits = [id for id in best if id >= COMMIT_IDS]
    return index.by_id(entries[:most] + commits[:most])
