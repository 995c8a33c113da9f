"""Which of the ranked hits to show: the floors, and when one hit is the whole answer."""

from gitmem.recall.query import Query
from gitmem.recall.ranking import Hit, share
from gitmem.recall.results import COMMIT, ENTRY

# The least relevance. A question gets the benefit of the doubt, and nobody asked for what is
# injected into a prompt. There, an entry that has every specific word needs less.
_QUESTION, _STATEMENT, _UNASKED, _UNASKED_BUT_WHOLE = 0.17, 0.45, 0.65, 0.3
# Once one hit shows that the question is about this project, its rivals need less.
_RIVAL = 0.04
_ASKED_OF_BEST, _UNASKED_OF_BEST = 0.45, 0.7
# Keywords that open with one of these are an order, such as "run tests".
_ORDERS = "add build check commit fix make merge next push rerun revert run show stop test try undo"
_SURE, _SURE_TITLE, _SURE_LEAD = 0.9, 0.7, 1.3


def for_question(query: Query, hits: list[Hit]) -> list[Hit]:
    is_pointed = query.is_question and any(term.specific for term in query.terms)
    floor = _QUESTION if is_pointed else _STATEMENT
    hits = [
        hit._replace(relevance=max(hit.relevance, _STATEMENT)) if _is_lookup(query, hit) else hit
        for hit in hits
        if query.is_question or query.is_keywords or _names_a_subject(query, hit)
    ]
    best = next((hit for hit in hits if hit.relevance >= floor), None)
    if best is None:
        return []
    return _distinct(
        [h for h in hits if h.relevance >= _RIVAL and h.score >= best.score * _ASKED_OF_BEST]
    )


def for_prompt(query: Query, hits: list[Hit]) -> list[Hit]:
    subject = {term.stem for term in query.terms if term.specific}

    def floor(hit: Hit) -> float:
        has_it_all = subject and subject <= hit.found and hit.document.kind == ENTRY
        return _UNASKED_BUT_WHOLE if has_it_all else _UNASKED

    sure = [hit for hit in hits if hit.relevance >= floor(hit) and _names_a_subject(query, hit)]
    return _distinct([hit for hit in sure if hit.score >= sure[0].score * _UNASKED_OF_BEST])


def is_confident(query: Query, hits: list[Hit]) -> bool:
    """A reviewed entry whose title or tags say what was asked, with no close rival."""
    best, *rivals = hits
    entry = best.document
    bare_score = best.score / entry.prior
    return (
        entry.kind == ENTRY
        and entry.reviewed
        and (best.relevance >= _SURE or query.is_keywords)
        and share(query, best.titled) >= _SURE_TITLE
        and all(bare_score >= _SURE_LEAD * hit.score / hit.document.prior for hit in rivals)
    )


def _names_a_subject(query: Query, hit: Hit) -> bool:
    """Every history has a commit that is called "Run the tests" or "Remove unused imports"."""
    is_its_title = hit.document.kind == ENTRY and len(hit.titled) > 1
    return is_its_title or any(term.specific and term.stem in hit.found for term in query.terms)


def _is_lookup(query: Query, hit: Hit) -> bool:
    """Whoever looks a word up wants the places that have it, however little else they say."""
    if len(hit.found) < len(query.terms):
        return False
    specific = [term.specific for term in query.terms]
    if query.is_keywords:
        is_order = query.terms[0].spelling.lower() in _ORDERS.split() and not any(specific)
        return not is_order or (hit.document.kind == ENTRY and hit.titled == hit.found)
    return query.is_question and all(specific)


def _distinct(hits: list[Hit]) -> list[Hit]:
    """Without a commit that a listed entry was drafted from, or a second copy of a message."""
    origins = tuple(hit.document.origin for hit in hits if hit.document.origin)
    seen, kept = set(), []
    for hit in hits:
        document = hit.document
        mark = (document.title, document.text) if document.kind == COMMIT else document.ref
        if mark not in seen and not (document.kind == COMMIT and document.key.startswith(origins)):
            seen.add(mark)
            kept.append(hit)
    return kept
