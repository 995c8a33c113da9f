"""Which entries are tied to a place in the code, and how. Every feature asks here."""

import posixpath
import re
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from gitmem.store import items
from gitmem.store.entry import RECORD, RETIRED, Entry
from gitmem.store.layout import STORE, pack_of
from gitmem.store.succession import Succession
from gitmem.text import globs
from gitmem.text.keys import grouped
from gitmem.text.languages import grammars_for
from gitmem.text.paths import extension

SOURCE = "source"  # `sources` names the file, or a symbol in it.
MENTION = "mention"  # The text names the file.
SOURCE_SCOPE = "source-scope"  # `sources` names a folder above it, or a glob.
MENTIONED_FOLDER = "mentioned-folder"  # A record's text names a folder above it.
APPLIES = "applies"  # `applies` matches it.
CHECK = "check"  # A check's globs match it.
EVERYWHERE = "everywhere"  # A check has no globs, so it applies to every file of its language.

# A record that names one of these says nothing about any one file in it.
_BROAD_FOLDERS = "app doc docs internal lib packages pkg src test tests"

Globs = tuple[str, ...]
T = TypeVar("T")


class Scope(NamedTuple):
    """Where an entry or a check applies. Each field that is not empty narrows it.

    `within` is `applies` or a check's `in`, and `files` is a check's `changes` or `frozen`.
    """

    within: Globs = ()
    files: Globs = ()
    excepted: Globs = ()
    languages: tuple[str, ...] = ()

    def covers(self, path: str) -> bool:
        """Whether the globs match a file, whatever its language."""
        # Entries quote what they forbid, so only a glob that names the store reaches into it.
        reaching = (STORE in glob and glob[0] != "!" for glob in (*self.within, *self.files))
        if path.startswith(f"{STORE}/") and not any(reaching):
            return False
        # The team can neither fix nor waive what is in a pack.
        if pack_of(path):
            return False
        return (
            (not self.within or globs.matches(self.within, path))
            and (not self.files or globs.matches(self.files, path))
            and not globs.matches(self.excepted, path)
        )

    def may_parse(self, path: str) -> bool:
        """Whether a file may be in one of its languages. Only a script's `#!` line would tell."""
        may_be_script = "bash" in self.languages and not extension(path)
        return bool(not self.languages or self.grammar_for(path) or may_be_script)

    def grammar_for(self, path: str, text: str = "") -> str:
        """The grammar to parse a file with, or "" if the file is in another language."""
        wanted = (*self.languages, "tsx") if "typescript" in self.languages else self.languages
        return next((name for name in grammars_for(path, text) if name in wanted), "")

    def required_names(self) -> set[str]:
        """File or folder names, of which each covered path has one. "" stands for any path."""
        names = set()
        for glob in self.files or self.within:
            if not glob.startswith("!"):
                parts = re.sub(r"(?s)[{\[].*[}\]]", "*", glob).split("/")
                literal = [part for part in parts if re.fullmatch(r"\.?[\w@+-][\w.@+-]*", part)]
                names.add(literal[-1] if literal else "")
        return names or {""}


class ScopeIndex(Generic[T]):
    """Values by their scope. A query tries only the scopes that name a part of the path."""

    def __init__(self) -> None:
        self.values: dict[Scope, list[T]] = {}
        self._by_name: dict[str, list[Scope]] = {}

    def add(self, scope: Scope, *values: T) -> None:
        if scope not in self.values:
            for name in scope.required_names():
                self._by_name.setdefault(name, []).append(scope)
        self.values.setdefault(scope, []).extend(values)

    def covering(self, path: str) -> list[tuple[Scope, list[T]]]:
        names = ("", *path.split("/"))
        likely = dict.fromkeys(scope for name in names for scope in self._by_name.get(name, ()))
        return [(scope, self.values[scope]) for scope in likely if scope.covers(path)]


class Tie(NamedTuple):
    """A connection from an entry to code. `how` is one of the kinds at the top of this module.

    `path` and `symbol` are what the entry names; `path` is empty for `applies` and checks.
    `replaces` is the name of a retired entry from which this one inherited the tie.
    """

    entry: Entry
    path: str
    symbol: str
    how: str
    replaces: str = ""


class Ties:
    """An index from paths to ties. A query costs the same however many entries are elsewhere."""

    def __init__(
        self, entries: Iterable[Entry], succession: Succession, files: Callable[[], Iterable[str]]
    ) -> None:
        self._succession, self._files = succession, files
        self._by_path: dict[tuple[str, str], list[Tie]] = {}
        self._by_scope: ScopeIndex[Tie] = ScopeIndex()
        for entry in entries:
            self._add_entry(entry)

    def covering(self, path: str) -> list[Tie]:
        """The ties to a file. Those of a retired entry are replaced by its successors'."""
        ties = (tie for group in self._groups(path) for tie in group)
        return [tie for tie in ties if not self._is_retired(tie)]

    def grouped(self, paths: Iterable[str]) -> list[tuple[list[Tie], list[str]]]:
        """Ties that name the same place, with those of `paths` that they cover.

        Retired entries are included. Many broad entries over many files cost their sum this way,
        where `covering` for each file would cost their product.
        """
        by_group: dict[int, tuple[list[Tie], list[str]]] = {}
        for path in paths:
            for group in self._groups(path):
                by_group.setdefault(id(group), (group, []))[1].append(path)
        return list(by_group.values())

    def open_ended(self, folders: Container[str]) -> Iterator[tuple[Scope, list[Tie]]]:
        """The ties that would cover a new file: those to globs, and to any of these folders."""
        yield from self._by_scope.values.items()
        for (how, path), ties in self._by_path.items():
            if how in (SOURCE_SCOPE, MENTIONED_FOLDER) and (path == "." or path in folders):
                yield Scope(() if path == "." else (globs.under(path),)), ties

    def in_force(self, tie: Tie) -> list[Tie]:
        """The tie itself or, if its entry is retired, the same tie for each successor."""
        old = tie.entry
        if not self._is_retired(tie):
            return [tie]
        return [tie._replace(entry=new, replaces=old.name) for new in self._succession.current(old)]

    def files_ending(self, suffix: str) -> list[str]:
        """The files that a path in prose could mean."""
        return self._by_suffix.get(suffix, [])

    @cached_property
    def _by_suffix(self) -> dict[str, list[str]]:
        names = {posixpath.basename(path) for how, path in self._by_path if how == MENTION}
        named = (path for path in self._files() if path.rpartition("/")[2] in names)
        return grouped((suffix, path) for path in named for suffix in items.endings(path))

    def _groups(self, path: str) -> Iterator[list[Tie]]:
        parts = path.split("/")
        folders = [".", *("/".join(parts[:end]) for end in range(1, len(parts)))]
        keys = [(SOURCE, path), (MENTION, path)]
        keys += [(how, folder) for how in (SOURCE_SCOPE, MENTIONED_FOLDER) for folder in folders]
        # A suffix that several files share is ambiguous, and ties none of them.
        keys += [
            (MENTION, suffix)
            for suffix in items.endings(path)[1:]
            if (MENTION, suffix) in self._by_path and self.files_ending(suffix) in ([], [path])
        ]
        yield from (self._by_path[key] for key in keys if key in self._by_path)
        yield from (ties for scope, ties in self._by_scope.covering(path) if scope.may_parse(path))

    def _add_entry(self, entry: Entry) -> None:
        for path, symbol, _ in map(items.parse, entry.sources):
            # Only a query tells whether the path is a file or a folder.
            self._add(Tie(entry, path, symbol, SOURCE))
            ties = self._add(Tie(entry, path, symbol, SOURCE_SCOPE))
            if globs.is_glob(path):
                self._by_scope.add(Scope((path,)), *ties)
        for span in entry.citations:
            path = items.cited_path(span)
            self._add(Tie(entry, path, re.sub(r"^[^:#]*[:#]*", "", span), MENTION))
            if entry.origin == RECORD and "/" in span and path not in _BROAD_FOLDERS.split():
                self._add(Tie(entry, path, "", MENTIONED_FOLDER))
        # A successor does not inherit these: it has a scope of its own.
        if applies := tuple(entry.applies):
            self._by_scope.add(Scope(applies), Tie(entry, "", "", APPLIES))
        for within, *rest in entry.check_scopes:
            scope = Scope(within or applies, *rest)
            how = CHECK if scope.within or scope.files else EVERYWHERE
            self._by_scope.add(scope, Tie(entry, "", "", how))

    def _is_retired(self, tie: Tie) -> bool:
        return self._succession.standing(tie.entry) == RETIRED

    def _add(self, tie: Tie) -> list[Tie]:
        """Index a tie by its path, with those that successors inherit, and return them all."""
        ties = [tie, *self.in_force(tie)] if self._is_retired(tie) else [tie]
        self._by_path.setdefault((tie.how, tie.path), []).extend(ties)
        return ties
