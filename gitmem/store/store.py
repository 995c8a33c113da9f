"""The entries of one state of the store, and questions about them."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property

from gitmem.errors import GitmemError
from gitmem.git.changes import Change
from gitmem.markdown.document import parse
from gitmem.markdown.links import Link
from gitmem.store import entry as entry_parser
from gitmem.store import items, layout
from gitmem.store import records as record_parser
from gitmem.store.entry import LIVE, RETIRED, STORE, Entry, target_of
from gitmem.store.resolve import Paths, Resolver
from gitmem.store.succession import Claim, Succession
from gitmem.store.ties import MENTION, SOURCE_SCOPE, Ties
from gitmem.system import files
from gitmem.text.keys import fold, grouped
from gitmem.text.wording import nearest, one_of


class Store:
    """The entries of a `Snapshot`. Iterating yields them in order of path.

    Decision records and instruction files are in `records`, and are read when first needed.
    """

    def __init__(
        self,
        entries: Iterable[Entry],
        read: Callable[[str], bytes],
        other_files: Callable[[], Iterable[str]],
        read_records: Callable[[], Iterable[Entry]] = list,
        *,
        loose: bool = False,
    ) -> None:
        self.by_path = {entry.path: entry for entry in entries}
        self.loose = loose
        self.read_records = read_records
        self._read = read
        self._other_files = other_files
        # Files that `changed` has written in memory, or removed where None.
        self._edits: dict[str, bytes | None] = {}
        self._anchors: dict[str, list[str]] = {}

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.by_path.values())

    def __len__(self) -> int:
        return len(self.by_path)

    def read(self, path: str) -> bytes:
        """Return the bytes of an entry or a record."""
        return (self._edits[path] or b"") if path in self._edits else self._read(path)

    def other_files(self) -> list[str]:
        """Return the path of every file that a link may lead to."""
        kept = [path for path in self._other_files() if path not in self._edits]
        return kept + [path for path, data in self._edits.items() if data is not None]

    @property
    def own(self) -> list[Entry]:
        """The entries that the team may change, which leaves out those of packs."""
        return [entry for entry in self if not entry.pack]

    @cached_property
    def by_name(self) -> dict[str, Entry]:
        """The entries by name. Where a draft has a long-term entry's name, the latter wins."""
        long_term = (entry for entry in self if not entry.short_term)
        return {entry.name: entry for entry in (*self, *long_term)}

    @cached_property
    def records(self) -> dict[str, Entry]:
        """Decision records and instruction files, by path."""
        return {record.path: record for record in self.read_records() if record.readable}

    @property
    def instructions(self) -> list[Entry]:
        """The instruction files, and the guides that they point to."""
        return [file for file in self.records.values() if file.origin == entry_parser.INSTRUCTIONS]

    @property
    def skipped_records(self) -> list[Entry]:
        """The records that cannot be read."""
        return [record for record in self.read_records() if not record.readable]

    def at(self, path: str) -> Entry | None:
        """The entry, record or instruction file at a path."""
        if path in self.by_path or path.startswith(f"{layout.STORE}/"):
            return self.by_path.get(path)
        return self.records.get(path)

    def everything(self) -> list[Entry]:
        """The entries, then the records and instruction files."""
        return [*self, *self.records.values()]

    @property
    def has_checks(self) -> bool:
        return any(entry.check_blocks for entry in self.everything())

    def standing(self, entry: Entry) -> str:
        """Return LIVE, PROPOSED or RETIRED, taking account of what supersedes the entry."""
        return self._succession_for(entry).standing(entry)

    def is_live(self, entry: Entry) -> bool:
        return self.standing(entry) == LIVE

    def is_retired(self, entry: Entry) -> bool:
        return self.standing(entry) == RETIRED

    def superseded_by(self, entry: Entry) -> list[Entry]:
        """What directly replaced it."""
        return self._succession_for(entry).newer.get(entry.path, [])

    def successors(self, entry: Entry) -> list[Entry]:
        """The entries that replace it today: the ends of its chains, live ones first."""
        return self._succession_for(entry).current(entry)

    def replaces(self, entry: Entry) -> list[Entry]:
        """What it directly replaced. A draft has replaced nothing yet."""
        return self.succession.older.get(entry.path, []) if self.claimed_by(entry) else []

    def partly_replaced_by(self, entry: Entry) -> list[Entry]:
        """The adopted records that replace a part of it. That does not retire it."""
        return self._succession_for(entry).partly_newer.get(entry.path, [])

    def caveat(self, entry: Entry) -> str:
        """A note that names what partly replaces a record, or "" if nothing does."""
        return ", ".join(f"partly replaced by {new.name}" for new in self.partly_replaced_by(entry))

    def _record_claims(self, prefix: str) -> Iterator[Claim]:
        for record in self.records.values():
            for path in record.fields.get(f"{prefix}supersedes", []):
                yield self.records[path], record
            for path in record.fields.get(f"{prefix}superseded_by", []):
                yield record, self.records[path]

    def claimed_by(self, entry: Entry) -> list[Entry]:
        """What it claims to supersede, whether or not the claim is in effect yet."""
        may_claim = entry.origin != STORE or entry.supersedes
        return self.succession.claiming.get(entry.path, []) if may_claim else []

    def refuse_cycle(self, new: Entry, older: Iterable[Entry]) -> None:
        """Raise an error if `new` superseding any of these would close a cycle."""
        for old in older:
            if cycle := self.succession.cycle(old, new):
                whom = "itself" if len(cycle) == 1 else f"{old.name}, which supersedes it"
                raise GitmemError(f"{new.name} cannot supersede {whom}", "name an older entry")

    def citing_changed(self, changes: Iterable[Change]) -> list[Entry]:
        """The live entries that cite an edited file, or that refer in any way to a removed one."""
        code = (change for change in changes if not layout.is_entry(change.old_path))
        old = {change.old_path: change.status for change in code if change.status != "A"}
        citing = {e.path for e in self if any(items.parse(item).path in old for item in e.sources)}
        # Most commits remove nothing, and so need not build the index of ties.
        if removed := [path for path, status in old.items() if status in "DR"]:
            ties = (tie for group, _ in self.ties.grouped(removed) for tie in group)
            citing |= {tie.entry.path for tie in ties if tie.how in (SOURCE_SCOPE, MENTION)}
        return [entry for entry in self if entry.path in citing and self.is_live(entry)]

    @cached_property
    def ties(self) -> Ties:
        return Ties(self.everything(), self.succession, self.other_files)

    @cached_property
    def succession(self) -> Succession:
        claims = self._claims(self.resolve) if self.claimants else ()
        return Succession([*claims, *self._record_claims("")], self._record_claims("partly_"))

    @cached_property
    def claimants(self) -> list[Entry]:
        """The entries that claim to supersede something."""
        return [entry for entry in self if entry.supersedes]

    @cached_property
    def _entry_succession(self) -> Succession:
        """Succession among entries alone, which works even if a bad config hides the records."""
        names = self.by_name if self.claimants else {}
        return Succession(self._claims(Resolver(names, list, dict, loose=self.loose)))

    def _succession_for(self, entry: Entry) -> Succession:
        return self._entry_succession if entry.origin == STORE else self.succession

    def _claims(self, resolve: Resolver) -> Iterator[Claim]:
        for new in self.claimants:
            for target in new.supersedes:
                if old := self._single_entry(resolve(target, new.path)):
                    yield old, new

    def _single_entry(self, paths: Paths) -> Entry | None:
        return self.at(paths[0]) if len(paths) == 1 else None

    @cached_property
    def resolve(self) -> Resolver:
        return Resolver(self.by_name, self.other_files, lambda: self.records, loose=self.loose)

    def target(self, entry: Entry, link: Link) -> Entry | None:
        """The entry or record that a link leads to, if it leads to exactly one."""
        if entry.origin != STORE and link.target in self.records:
            return self.records[link.target]
        return self._single_entry(self.resolve(link.target, entry.path))

    def text(self, entry: Entry) -> str:
        """The whole file as Markdown with LF line ends, or nothing if it is unreadable."""
        if not entry.readable:
            return ""
        data = self.read(entry.path)
        if entry.origin != STORE:
            return record_parser.text_of(entry.path, data)
        return files.with_lf(entry_parser.decode(entry.path, data).text)

    def anchors(self, entry: Entry) -> list[str]:
        if entry.path not in self._anchors:
            self._anchors[entry.path] = parse(self.text(entry)).anchors
        return self._anchors[entry.path]

    def inbound(self, entry: Entry) -> list[tuple[Entry, Link]]:
        """The links to it from the store's other entries."""
        return self._inbound.get(entry.path, [])

    @cached_property
    def _inbound(self) -> dict[str, list[tuple[Entry, Link]]]:
        edges = ((entry, link, self.target(entry, link)) for entry in self for link in entry.links)
        return grouped((to.path, (by, link)) for by, link, to in edges if to and to is not by)

    def find(self, typed: str, as_path: str = "", *, records: bool = False) -> Entry:
        """The entry that a user means by a link's text, or by a path (see `Repo.relative`).

        Without `records`, a record or a pack's entry is an error, since neither may be edited.
        """
        target = target_of(typed)
        spellings = (as_path, typed, f"{layout.STORE}/{target.removesuffix('.md')}.md")
        paths = tuple(path for path in spellings if path in self.by_path)[:1]
        if not paths and "." in posixpath.basename(typed) and as_path in self.records:
            paths = (as_path,)
        paths = paths or self.resolve(target) or self.resolve(as_path or target)
        matches = [entry for path in paths or self._undated(target) if (entry := self.at(path))]
        if len(matches) == 1:
            if not records:
                layout.refuse_pack(matches[0].path)
                if matches[0].origin != STORE:
                    cause = f"{matches[0].path} is outside the store, where gitmem changes nothing"
                    raise GitmemError(cause, "edit the file, or name an entry of `git mem list`")
            return matches[0]
        for record in self.skipped_records:
            if {record.path, record.name} & {target, as_path}:
                raise GitmemError(f"{record.path}: {record.read_error}", "fix the file")
        if matches:
            raise GitmemError(f"{typed} is ambiguous", f"choose {one_of(e.name for e in matches)}")
        guess = self.nearest_name(target)
        next_step = f"did you mean {guess}?" if guess else "see `git mem list`"
        raise GitmemError(f"no entry is called {typed}", next_step)

    def _undated(self, typed: str) -> Paths:
        """The decisions that have this name after their date, which nobody remembers."""
        names = {e.path: (layout.slug_of(e.name), e.field("id")) for e in self.by_name.values()}
        dated = re.compile(rf"\d{{4}}-\d\d-\d\d-{re.escape(typed.removeprefix('decisions/'))}")
        return tuple(path for path in names if any(map(dated.fullmatch, names[path])))

    def name_for(self, entry: Entry) -> str:
        """How to write a link to it. A record in `decisions/` can have the name of an entry."""
        is_unique = entry.origin == STORE or self.resolve(entry.name) == (entry.path,)
        return entry.name if is_unique else entry.path

    def nearest_name(self, target: str) -> str | None:
        """Return the entry or record whose name a mistyped link most likely meant."""
        slug = fold(layout.slug_of(layout.name_of(target)))
        if guess := nearest(slug, self._slugs):
            return self._slugs[guess]
        records = {fold(layout.slug_of(r.name)): r.name for r in self.records.values()}
        return records.get(nearest(slug, records) or "")

    @cached_property
    def _slugs(self) -> dict[str, str]:
        return {fold(layout.slug_of(name)): name for name in self.by_name}

    def changed(self, contents: Mapping[str, bytes | None]) -> "Store":
        """The store as it would be with these files written, or removed where None."""
        by_path = {path: entry for path, entry in self.by_path.items() if path not in contents}
        for path, data in contents.items():
            if data is not None and (layout.is_entry(path) or path in self.by_path):
                by_path[path] = entry_parser.parse(path, data)
        entries = (by_path[path] for path in sorted(by_path))
        store = Store(entries, self._read, self._other_files, self.read_records, loose=self.loose)
        store._edits = {**self._edits, **contents}
        return store
