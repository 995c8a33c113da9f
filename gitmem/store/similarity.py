"""How alike texts and entries are: the overlap of their terms, weighted by rarity (TF-IDF)."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from gitmem.errors import GitmemError
from gitmem.markdown import sections
from gitmem.store.entry import STORE, Entry
from gitmem.store.store import Store
from gitmem.text import words

# A query reads this many postings, rarest terms first, and scores the texts that appear most
# often. So it costs the same in any size of index, and finding all similar pairs is linear.
_MAX_POSTINGS = 1000
_MIN_CANDIDATES = 20
_MAX_SHARED_WORDS = 8
# More than callers need: some matches are of removed entries, or sections of the same record.
_MAX_MATCHES = 12


class Match(NamedTuple):
    """A text of the index, compared with a query. Both shares run from 0 to 1.

    `overlap` is how alike the two are, and is the same both ways. `covered` is how much of the
    query the match contains. `shared` are the terms that both have.
    """

    key: str
    overlap: float
    covered: float
    shared: frozenset[str]


class SimilarityIndex:
    """An inverted index of texts by key.

    Terms ignore word order and negation, so "never use X" matches "always use X". A match means
    that two texts are about the same thing: it is never enough to discard one of them.
    """

    def __init__(self, texts: Mapping[str, str]) -> None:
        self.terms: dict[str, frozenset[str]] = {}
        self._postings: dict[str, list[str]] = defaultdict(list)
        self._norms: dict[str, float] = {}
        self._weights: dict[str, float] = {}
        self._totals: dict[str, float] = {}
        for key, text in texts.items():
            self.add(key, text)

    def add(self, key: str, text: str) -> None:
        """Index a text under a key that is not in use yet."""
        self.terms[key] = frozenset(words.terms(text))
        self._norms[key] = math.sqrt(len(self.terms[key]))
        for term in self.terms[key]:
            self._postings[term].append(key)
        self._weights.clear()
        self._totals.clear()

    def nearest(self, text: str, limit: int = 3) -> list[Match]:
        """Return the best matches for a text, best first. A match shares at least one term."""
        return self._matches(frozenset(words.terms(text)), limit, ())

    def neighbours(self, key: str, limit: int = 3) -> list[Match]:
        """Return the best matches for an indexed text, other than itself."""
        return self._matches(self.terms[key], limit, [key])

    def rarest_words(self, text: str, terms: Collection[str]) -> list[str]:
        """Return the rarest of some terms as the text spells them, to show to a person."""
        spelling = {
            term: term if words.is_unspaced(word) else word
            for word in reversed(words.split(text))
            for term in words.terms_of(word)
            if term in terms
        }
        spelled = (spelling[term] for term in self._rarest_first(spelling))
        return list(dict.fromkeys(spelled))[:_MAX_SHARED_WORDS]

    def _matches(self, terms: frozenset[str], limit: int, exclude: Collection[str]) -> list[Match]:
        total, matches = self._total(terms), []
        for key in self._candidates(terms, max(limit, _MIN_CANDIDATES), exclude):
            if key not in self._totals:
                self._totals[key] = self._total(self.terms[key])
            shared = terms & self.terms[key]
            common = self._total(shared)
            overlap = common / math.sqrt(total * self._totals[key])
            matches.append(Match(key, overlap, common / total, shared))
        return sorted(matches, key=lambda match: (-match.overlap, match.key))[:limit]

    def _candidates(self, terms: frozenset[str], limit: int, exclude: Collection[str]) -> list[str]:
        hits: Counter[str] = Counter()
        left = _MAX_POSTINGS
        for term in self._rarest_first(terms):
            keys = self._postings.get(term, [])[:left]
            hits.update(keys)
            left -= len(keys)
            if not left:
                break
        # A long text shares some terms with anything.
        scored = [(-n / self._norms[key], key) for key, n in hits.items() if key not in exclude]
        return [key for _, key in heapq.nsmallest(limit, scored)]

    def _rarest_first(self, terms: Collection[str]) -> list[str]:
        return sorted(terms, key=lambda term: (-self._weight(term), term))

    def _weight(self, term: str) -> float:
        if term not in self._weights:
            frequency = len(self._postings.get(term, ())) or 1
            # The added count keeps weights near even in an index too small to say what is rare.
            self._weights[term] = math.log(1 + (len(self.terms) + 10) / (frequency + 1))
        return self._weights[term]

    def _total(self, terms: Collection[str]) -> float:
        return math.fsum(map(self._weight, terms))


class SimilarEntries:
    """An index that follows a store as it changes, and reads each entry only once."""

    def __init__(self, *, records: bool = False) -> None:
        self._with_records = records
        self._index = SimilarityIndex({})
        self._indexed: Store | None = None

    def nearest(self, store: Store, text: str) -> list[tuple[Entry, Match]]:
        """Return the best matches, best first. Retired entries are left out."""
        if store is not self._indexed:
            self._indexed = store
            for entry in store.everything() if self._with_records else store:
                is_new = f"{entry.path}\n0" not in self._index.terms
                if is_new and entry.readable and not store.is_retired(entry):
                    # A partial clone may lack the file.
                    with suppress(GitmemError):
                        self._add(entry, store.text(entry))
        matches = self._index.nearest(text, _MAX_MATCHES)
        found = ((store.at(match.key.rpartition("\n")[0]), match) for match in matches)
        return [(entry, match) for entry, match in found if entry and not store.is_retired(entry)]

    def _add(self, entry: Entry, text: str) -> None:
        """Index an entry whole, but a record by section, as all of it would match most texts."""
        parts = [text] if entry.origin == STORE else [s.text for s in sections.sections(text)]
        for number, part in enumerate(parts):
            self._index.add(f"{entry.path}\n{number}", sections.prose(part, entry.title))
