"""What the repository and the rest of the store say about an entry under review."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import cached_property, lru_cache
from typing import NamedTuple

from gitmem.code import Verdict, dead_paths, verify
from gitmem.git import history, listing
from gitmem.git.repo import Repo
from gitmem.markdown import sections
from gitmem.refine.links import MERGE_INTO
from gitmem.store import items, layout, ties, usage
from gitmem.store.entry import STORE, Entry
from gitmem.store.similarity import Match, SimilarEntries
from gitmem.store.store import Store
from gitmem.text import reasons, words
from gitmem.text.keys import grouped

_COMMITS_FOR_CHANGES, _COMMITS_FOR_REVERTS = 500, 5000
_SHORT_ID = 7
# Distinct entries on one subject come to an overlap of about 0.45.
_MIN_DUPLICATE_OVERLAP, _MIN_SHOWN_OVERLAP = 0.6, 0.2
# A short text overlaps little with a long one that contains all of it.
_MIN_CONTAINED, _MIN_SHARED_TERMS = 0.75, 5
_MAX_NEIGHBOURS, _MAX_CANDIDATES = 3, 5
_NEGATION = re.compile(
    r"\b(?:(?:no longer|never|not|no|cannot|avoid|stop|drop|remove|disable|forbid|ban|reject"
    r"|revert|replace|instead of|rather than|without|away from|\w+n['’]t)\b"
    r"|(?:switch|move|migrate) from\b)|不要|不再|不能|禁止|避免|别用"
)
# A negated phrase ends at punctuation, or at a word that goes on to say where or why.
_PHRASE_END = r"[,.;:，。；]|\b(?:for|in|on|at|with|to|when|because|since|but|so|as|if|from|by)\b"
_MAX_PHRASE_TERMS = 3
_GENERIC_VERBS = frozenset(words.terms("use call keep make allow support"))
_OPPOSITES = """
before/after sync/async synchronous/asynchronous synchronously/asynchronously on/off first/last
eager/lazy eagerly/lazily required/optional safe/unsafe public/private increase/decrease
raise/lower include/exclude mutable/immutable
"""


class Revert(NamedTuple):
    commit: str
    day: date

    def is_unreviewed(self, entry: Entry) -> bool:
        """Whether nobody has reviewed the entry and kept it since this revert."""
        return (entry.day("reviewed") or date.min) < self.day


class Neighbour(NamedTuple):
    """An entry close to the one under review. `covers` if it says the same, `named` if by name."""

    entry: Entry
    overlap: float
    covers: bool
    why: str
    named: bool = False


class Evidence:
    """Gathers each costly fact once for all `entries`. Set `store` again when it has changed."""

    def __init__(self, repo: Repo, store: Store, entries: Sequence[Entry]) -> None:
        self.repo, self.store = repo, store
        self.usage = usage.read(repo)
        self.has_many_drafts = sum(bool(e.field(layout.SCORE)) for e in store) > layout.FEW_DRAFTS
        self._entries = {entry.path: entry for entry in entries}
        self._similar = SimilarEntries(records=True)

    @cached_property
    def reverted(self) -> dict[str, Revert]:
        return reverted(self.repo, self.store)

    @cached_property
    def _changes(self) -> Counter[str]:
        return history.edits_by_path(self.repo, _COMMITS_FOR_CHANGES)

    @cached_property
    def _verified(self) -> dict[str, list[Verdict]]:
        return grouped((v.entry.path, v) for v in self._verify(list(self._entries.values())))

    def _verify(self, entries: Sequence[Entry]) -> list[Verdict]:
        return verify.check(self.repo, entries) + dead_paths.in_entries(self.repo, entries)

    def sources(self, entry: Entry) -> list[Verdict]:
        """The verdict on each piece of code that an entry cites: whether it is still as it was."""
        is_unchanged = self._entries.get(entry.path) == entry
        return self._verified.get(entry.path, []) if is_unchanged else self._verify([entry])

    def changes(self, scope: str) -> int:
        """How many recent commits changed a file, or the busiest file of a folder or glob."""
        under = (count for path, count in self._changes.items() if items.covers(scope, path))
        return self._changes[scope] or max(under, default=0)

    def still_occurs(self, source: items.Source) -> bool:
        """Whether a missing symbol's name is still in the code, as after a refactoring."""
        name = re.split(r"[.:]", source.symbol)[-1]
        paths = listing.containing(self.repo, name) if name else []
        return any(not path.startswith(f"{layout.STORE}/") for path in paths)

    def reversed_by(self, entry: Entry) -> list[Neighbour]:
        """The live entries that this one seems to reverse, and does not yet supersede."""
        store, why = self.store, {}
        if not entry.reviewed:
            for tie in self._on_same_code(entry):
                if any(map(disagree, self._statements(entry), self._statements(tie.entry))):
                    code = items.Source(tie.path, tie.symbol, "").label
                    why[tie.entry.path] = f"cites {code} too, and seems to say the opposite"
        if commit := entry.field("commit"):
            for name, revert in self.reverted.items():
                if revert.commit.startswith(commit) and name in store.by_name:
                    why[store.by_name[name].path] = "came from the commit that this one reverts"
        others = (store.by_path[path] for path in sorted(why))
        live = (e for e in others if store.is_live(e) and e not in store.claimed_by(entry))
        return [Neighbour(other, 1, False, why[other.path]) for other in live]

    def _on_same_code(self, entry: Entry, *, any_symbol: bool = False) -> Iterator[ties.Tie]:
        for source in map(items.parse, entry.sources):
            for tie in self.store.ties.covering(source.path):
                overlaps = any_symbol or not source.symbol or tie.symbol in ("", source.symbol)
                if tie.how == ties.SOURCE and tie.entry.origin == STORE and overlaps:
                    yield tie

    def _statements(self, entry: Entry) -> tuple[str, str]:
        return entry.title, _conclusion(self.store.text(entry))

    def neighbours(self, entry: Entry, reversed_by: Sequence[Neighbour]) -> list[Neighbour]:
        """The entries closest to this one: first those that it reverses, replaces or names."""
        store = self.store
        claimed = store.claimed_by(entry)
        found = [*reversed_by, *(Neighbour(e, 0, False, "is what it supersedes") for e in claimed)]
        if (twin := store.by_name[entry.name]).path != entry.path:
            found.append(Neighbour(twin, 1, True, "has the same name", named=True))
        marked = store.resolve(entry.field(MERGE_INTO)) if entry.field(MERGE_INTO) else ()
        target = store.by_path.get(marked[0]) if marked else None
        if target and target.path != entry.path and not store.is_retired(target):
            found.append(Neighbour(target, 1, True, "is what it adds evidence to", named=True))
        for other, (_, overlap, share, terms) in self._nearest(entry):
            if overlap >= _MIN_SHOWN_OVERLAP:
                contains = share >= _MIN_CONTAINED and len(terms) >= _MIN_SHARED_TERMS
                why = f"contains {share:.0%} of it" if contains else f"overlaps {overlap:.0%}"
                covers = contains or overlap >= _MIN_DUPLICATE_OVERLAP
                found.append(Neighbour(other, overlap, covers, why))
        by_path = grouped((neighbour.entry.path, neighbour) for neighbour in found)
        return [first for first, *_ in by_path.values()][:_MAX_NEIGHBOURS]

    def candidates(
        self, entry: Entry, neighbours: Sequence[Neighbour], *, records: bool
    ) -> list[Entry]:
        """Entries it could join or replace: its neighbours, those on its files, similar ones."""
        found = [other.entry for other in neighbours if records or other.entry.origin == STORE]
        found += [tie.entry for tie in self._on_same_code(entry, any_symbol=True)]
        # Starter entries are long enough to share some word with anything.
        found += [e for e, _ in self._nearest(entry) if e.origin == STORE and "seed" not in e.tags]
        found = [other for other in found if records or not other.pack]
        others = {e.path: e for e in found if e.path != entry.path and not self.store.is_retired(e)}
        return list(others.values())[:_MAX_CANDIDATES]

    def _nearest(self, entry: Entry) -> list[tuple[Entry, Match]]:
        text = sections.prose(self.store.text(entry), entry.title)
        found = self._similar.nearest(self.store, text)
        return [(other, match) for other, match in found if other.path != entry.path]


@lru_cache(maxsize=1 << 14)
def _conclusion(text: str) -> str:
    return sections.summary(text).partition(". ")[0]


def reverted(repo: Repo, entries: Iterable[Entry]) -> dict[str, Revert]:
    """By name, the entries whose commit was reverted, unless the revert was reverted in turn."""
    commits = {e.name: e.field("commit")[:_SHORT_ID] for e in entries if e.field("commit")}
    reverts: dict[str, Revert] = {}
    texts = ["Revert", "revert"] if commits else []
    for commit in history.mentioning(repo, "HEAD", texts, _COMMITS_FOR_REVERTS):
        if commit.id[:_SHORT_ID] not in reverts:
            revert = Revert(commit.id, date.fromisoformat(commit.committed[:10]))
            reverts |= dict.fromkeys(reasons.reverted(commit.message), revert)
    return {name: reverts[id] for name, id in commits.items() if id in reverts}


def in_doubt(repo: Repo, store: Store) -> set[str]:
    """Paths of the live entries whose commit was reverted, and of the drafts from those reverts."""
    reverts = reverted(repo, filter(store.is_live, store))
    entries = [store.by_name[n] for n in reverts if reverts[n].is_unreviewed(store.by_name[n])]
    commits = {reverts[entry.name].commit[:_SHORT_ID] for entry in entries}
    entries += [e for e in store if e.short_term and e.field("commit")[:_SHORT_ID] in commits]
    return {entry.path for entry in entries}


def disagree(one: str, other: str) -> bool:
    """Whether one statement rules out what the other asks for, or makes another choice."""
    one, other = one.lower(), other.lower()
    return _rules_out(one, other) or _rules_out(other, one) or _differ_in_choice(one, other)


def _rules_out(one: str, other: str) -> bool:
    if not (phrases := _ruled_out(one)):
        return False
    also_ruled_out = {term for phrase in _ruled_out(other) for term in phrase}
    wanted = set(words.terms(other)) - also_ruled_out
    return any(
        phrase[0] in wanted and 2 * len(wanted.intersection(phrase)) > len(set(phrase))
        for phrase in phrases
    )


@lru_cache(maxsize=16)
def _ruled_out(statement: str) -> list[list[str]]:
    """The terms of each phrase that a statement rules out. A draft is asked about many times."""
    phrases = []
    for after in _NEGATION.split(statement)[1:]:
        terms = words.terms(re.split(_PHRASE_END, after)[0])
        if phrase := [term for term in terms if term not in _GENERIC_VERBS][:_MAX_PHRASE_TERMS]:
            phrases.append(phrase)
    return phrases


def _differ_in_choice(one: str, other: str) -> bool:
    """Whether they differ in just one word: a number, the thing to use, or its opposite."""
    ours, theirs = words.split(one), words.split(other)
    if len(ours) != len(theirs) or len(ours) < 3:
        return False
    differing = [at for at, (a, b) in enumerate(zip(ours, theirs, strict=True)) if a != b]
    if len(differing) != 1:
        return False
    at = differing[0]
    pair = [ours[at], theirs[at]]
    is_chosen = at > 0 and ours[at - 1] in ("use", "uses", "prefer", "choose")
    is_opposite = any(set(pair) == set(both.split("/")) for both in _OPPOSITES.split())
    return is_chosen or is_opposite or all(word[0].isdigit() for word in pair)
