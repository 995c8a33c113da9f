"""Which of the ranked hits to show: the floors, and when one hit is the whole answer."""

from gitmem.recall.query import Query
from gitmem.recall.ranking import Hit, share
from gitmem.recall.results import COMMIT, ENTRY, is_drafted_from

# The least relevance. A question gets the benefit of the doubt, and nobody asked for what is
# injected into a prompt. There, an entry that has every specific word needs less.
_QUESTION, _STATEMENT, _UNASKED, _UNASKED_BUT_WHOLE = 0.17, 0.45, 0.65, 0.3
# Once one hit shows that the question is about this project, its rivals need less.
_RIVAL = 0.04
# The share of the best hit's score that a rival needs.
_ASKED_OF_BEST, _ASKED_OF_SURE, _UNASKED_OF_BEST = 0.45, 0.65, 0.7
# Keywords that open with one of these are an order, such as "run tests".
_ORDERS = "add build check commit fix make merge next push rerun revert run show stop test try undo"
# The fewer entries a store has, the less often one matches by chance. So below this many, an
# entry's floor falls in proportion.
FULL_STORE = 50
_MOST_ABOVE_ENTRY = 2
_SURE, _SURE_TITLE, _SURE_LEAD = 0.9, 0.7, 1.3


def for_question(query: Query, hits: list[Hit], entries: int) -> list[Hit]:
    """`entries` is the size of the store, which need not be counted beyond `FULL_STORE`."""
    is_pointed = query.is_question and any(term.specific for term in query.terms)
    floor = _QUESTION if is_pointed else _STATEMENT
    hits = [
        hit._replace(relevance=max(hit.relevance, _STATEMENT)) if _is_lookup(query, hit) else hit
        for hit in hits
        if query.is_question or query.is_keywords or _names_a_subject(query, hit)
    ]
    chosen = []
    if best := next((hit for hit in hits if hit.relevance >= floor), None):
        least = best.score * (_ASKED_OF_SURE if best.relevance >= _SURE else _ASKED_OF_BEST)
        chosen = [hit for hit in hits if hit.relevance >= _RIVAL and hit.score >= least]
    if query.is_question or query.is_keywords:
        entry_floor = _QUESTION * entries / FULL_STORE
    else:
        entry_floor = max(_QUESTION, _STATEMENT * entries / FULL_STORE)
    on_subject = (hit for hit in hits if hit.relevance >= entry_floor and _is_about(query, hit))
    if entry := next(on_subject, None):
        chosen = _with_entry(query, chosen, entry)
    return _distinct(chosen)


def for_prompt(query: Query, hits: list[Hit], entries: int) -> list[Hit]:
    subject = {term.stem for term in query.terms if term.specific}

    def floor(hit: Hit) -> float:
        if hit.document.kind != ENTRY or not subject:
            return _UNASKED
        least = _UNASKED_BUT_WHOLE if subject <= hit.found else _UNASKED
        if query.is_question and subject & hit.titled:
            return max(_QUESTION, least * entries / FULL_STORE)
        return least

    sure = [hit for hit in hits if hit.relevance >= floor(hit) and _names_a_subject(query, hit)]
    return _distinct([hit for hit in sure if hit.score >= sure[0].score * _UNASKED_OF_BEST])


def _with_entry(query: Query, hits: list[Hit], entry: Hit) -> list[Hit]:
    """Commits that only share its words would bury an entry, since a history has so many."""
    others = [hit for hit in hits if hit is not entry]
    held = share(query, entry.found)
    place = 0
    for hit in others[:_MOST_ABOVE_ENTRY]:
        says_more = hit.document.kind == ENTRY or share(query, hit.found) > held
        if hit.score < entry.score or not says_more:
            break
        place += 1
    score = max(hit.score for hit in (entry, *others[place:]))
    return [*others[:place], entry._replace(score=score), *others[place:]]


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


def _is_about(query: Query, hit: Hit) -> bool:
    """An entry that has a specific word of the query, or two words of which one is in its title."""
    if hit.document.kind != ENTRY or _is_order(query):
        return False
    return _names_a_subject(query, hit) or (len(hit.found) > 1 and bool(hit.titled))


def _is_order(query: Query) -> bool:
    first = query.terms[0].spelling.lower()
    return first in _ORDERS.split() and not any(term.specific for term in query.terms)


def _is_lookup(query: Query, hit: Hit) -> bool:
    """Whoever looks a word up wants the places that have it, however little else they say."""
    if len(hit.found) < len(query.terms):
        return False
    if query.is_keywords:
        return not _is_order(query) or (hit.document.kind == ENTRY and hit.titled == hit.found)
    return query.is_question and all(term.specific for term in query.terms)


def _distinct(hits: list[Hit]) -> list[Hit]:
    """Without a commit that a listed entry was drafted from, or a second copy of a message."""
    drafted = [(hit.document.origin, hit.document.text) for hit in hits if hit.document.origin]
    seen, kept = set(), []
    for hit in hits:
        document = hit.document
        mark = document.ref if document.kind == ENTRY else f"{document.title} {document.text}"
        is_source = document.kind == COMMIT and is_drafted_from(document.ref, mark, drafted)
        if mark not in seen and not is_source:
            seen.add(mark)
            kept.append(hit)
    return kept
