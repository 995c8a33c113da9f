"""The slow path: following links from the best hits, within a budget of results."""

from gitmem.git.repo import Repo
from gitmem.recall.index import Index
from gitmem.recall.query import Query
from gitmem.recall.ranking import Hit, rank
from gitmem.recall.results import ENTRY
from gitmem.store import load
from gitmem.store.store import Store

# The best hits are where links are followed from, and no linked entry displaces them.
_BEST = 3
# A hit with less than this share of the best score is too weak to vouch for its neighbours.
_STRONG = 0.7
_MOST_HOPS, _MOST_NEIGHBOURS = 2, 50
# A linked entry inherits this much of a score, and adds some of its own.
_OUTWARD, _INWARD, _OWN = 0.5, 0.4, 0.3


def follow(
    repo: Repo, index: Index, query: Query, hits: list[Hit], limit: int
) -> tuple[list[Hit], dict[str, str]]:
    """At most `limit` hits, and for each that only a link found, the name of its other end."""
    best = hits[: min(_BEST, limit)]
    strong = [hit for hit in best if hit.score >= _STRONG * best[0].score]
    frontier = [hit for hit in strong if hit.document.kind == ENTRY]
    if not frontier or limit <= len(best):
        return hits[:limit], {}
    store = load.work_tree(repo)
    known = {hit.document.key: hit for hit in hits}
    via: dict[str, str] = {}
    for _ in range(_MOST_HOPS):
        reached = []
        for origin in frontier:
            for hit in _linked(store, index, query, origin):
                if hit.document.key not in known:
                    known[hit.document.key] = hit._replace(score=min(hit.score, best[-1].score))
                    via[hit.document.key] = origin.document.ref
                    reached.append(known[hit.document.key])
        frontier = sorted(reached, key=lambda hit: -hit.score)[:_BEST]
    return sorted(known.values(), key=lambda hit: -hit.score)[:limit], via


def _linked(store: Store, index: Index, query: Query, origin: Hit) -> list[Hit]:
    entry = store.by_path.get(origin.document.key)
    if entry is None:
        return []
    targets = filter(None, (store.target(entry, link) for link in entry.links))
    inherited = {target.path: _OUTWARD for target in targets}
    for source, _ in store.inbound(entry):
        inherited.setdefault(source.path, _INWARD)
    documents = index.documents(ENTRY, list(inherited)[:_MOST_NEIGHBOURS])
    return [
        hit._replace(score=inherited[hit.document.key] * origin.score + _OWN * hit.score)
        for hit in rank(query, documents)
    ]
