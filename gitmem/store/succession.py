"""Which entries and records supersede which."""

from collections.abc import Iterable

from gitmem.store.entry import LIVE, RETIRED, Entry
from gitmem.text.keys import grouped

# An old entry, and the new one that claims to replace it.
Claim = tuple[Entry, Entry]


class Succession:
    """The graph of what replaces what, made from claims to replace an entry whole or in part.

    A claim counts if the new entry was adopted, or if the old one calls itself retired. The claims
    of a cycle do not count, so that one mistake does not retire every rule in it. By path, `newer`,
    `older` and `partly_newer` have the claims that count, and `claiming` all that an entry makes.
    """

    def __init__(self, whole: Iterable[Claim], in_part: Iterable[Claim] = ()) -> None:
        by_paths = {(old.path, new.path): (old, new) for old, new in whole}
        partial = {}
        # Front matter cannot say "in part", so a partial claim in either record's text wins.
        for old, new in in_part:
            if old.own_standing != RETIRED or (old.path, new.path) not in by_paths:
                partial[old.path, new.path] = old, new
        claims = [claim for paths, claim in by_paths.items() if paths not in partial]
        self.partly_newer = _by_first((old, new) for old, new in partial.values() if new.can_retire)
        self._claimed = _by_first(claims)
        self.claiming = _by_first((new, old) for old, new in claims)
        binding = [
            (old, new) for old, new in claims if new.can_retire or old.own_standing == RETIRED
        ]
        newer = _by_first(binding)
        binding = [(old, new) for old, new in binding if not _route(newer, new, old)]
        self.newer = _by_first(binding)
        self.older = _by_first((new, old) for old, new in binding)

    def standing(self, entry: Entry) -> str:
        return RETIRED if entry.path in self.newer else entry.own_standing

    def current(self, entry: Entry) -> list[Entry]:
        """The ends of the chains that start at an entry, live ones first, without retired ones."""
        queue = list(self.newer.get(entry.path, []))
        seen = {new.path for new in queue}
        for old in queue:
            further = [new for new in self.newer.get(old.path, []) if new.path not in seen]
            seen.update(new.path for new in further)
            queue += further
        ends = [new for new in queue if self.standing(new) != RETIRED]
        return sorted(ends, key=lambda new: self.standing(new) != LIVE)

    def cycle(self, old: Entry, new: Entry) -> list[Entry]:
        """If `new` superseding `old` closes a cycle: its entries, each superseding the next."""
        return _route(self._claimed, new, old)


def _by_first(pairs: Iterable[tuple[Entry, Entry]]) -> dict[str, list[Entry]]:
    return grouped((first.path, second) for first, second in pairs)


def _route(edges: dict[str, list[Entry]], start: Entry, goal: Entry) -> list[Entry]:
    """The entries from `goal` back to `start`, if the edges lead from `start` to `goal`."""
    came_from: dict[str, Entry | None] = {start.path: None}
    queue = [start]
    for entry in queue:
        if entry.path == goal.path:
            route = [entry]
            while before := came_from[route[-1].path]:
                route.append(before)
            return route
        for following in edges.get(entry.path, []):
            if following.path not in came_from:
                came_from[following.path] = entry
                queue.append(following)
    return []
