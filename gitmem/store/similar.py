"""Which entries are most like a text in their words."""

from contextlib import suppress

from gitmem.errors import GitmemError
from gitmem.markdown import sections
from gitmem.store.entry import STORE, Entry
from gitmem.store.store import Store
from gitmem.text.similarity import Match, SimilarityIndex

# Some matches are of entries that have since gone, or are further sections of one record.
_MATCHES = 12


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
                if f"{entry.path}\n0" not in self._index.terms and not store.is_retired(entry):
                    # A partial clone may lack the file.
                    with suppress(GitmemError):
                        self._add(entry, store.text(entry))
        matches = self._index.nearest(text, _MATCHES)
        found = ((store.at(match.key.rpartition("\n")[0]), match) for match in matches)
        return [(entry, match) for entry, match in found if entry and not store.is_retired(entry)]

    def _add(self, entry: Entry, text: str) -> None:
        """A record goes in by section, since the whole of it would match most texts."""
        parts = [text] if entry.origin == STORE else [s.text for s in sections.sections(text)]
        for number, part in enumerate(parts if entry.readable else ()):
            self._index.add(f"{entry.path}\n{number}", sections.prose(part, entry.title))
