"""The one link resolver: from a link's target to the files that it could mean, and back."""

import posixpath
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

from gitmem.markdown.links import Link
from gitmem.store import layout
from gitmem.store.entry import RECORD, Entry
from gitmem.store.items import endings
from gitmem.store.records import discover
from gitmem.text.keys import fold, grouped

SKILL_FOLDERS = (".claude/skills/", ".agents/skills/")

Paths = tuple[str, ...]


def _by_key(pairs: Iterable[tuple[str, str]]) -> dict[str, Paths]:
    groups = grouped((fold(key), path) for key, path in pairs)
    return {key: tuple(paths) for key, paths in groups.items()}


class Resolver:
    """Finds the paths that a link could mean: none if it is broken, several if it is ambiguous.

    `records` and `other_files` are asked only for a link that names no entry. `loose` is for a
    folder of notes that is not a store: there the end of a path is enough, as it is in Obsidian.

    A link in a pack is resolved among that pack's entries alone, as it was in its own repository.
    So a pack supersedes nothing of the team's. The team's own links try the packs' stems last.
    """

    def __init__(
        self,
        by_name: Mapping[str, Entry],
        other_files: Callable[[], Iterable[str]],
        records: Callable[[], Mapping[str, Entry]],
        *,
        loose: bool = False,
    ) -> None:
        self._by_name = by_name
        self._other_files = other_files
        self._records = records
        self._loose = loose
        self._names = _by_key((name, entry.path) for name, entry in by_name.items())

    def __call__(self, target: str, origin: str = "") -> Paths:
        """Resolve the target of a link in the entry at the path `origin`."""
        if not target:
            return (origin,)
        if pack := layout.pack_of(origin):
            return self._in_pack(pack, target, layout.out_of_pack(origin))
        key = fold(target)
        paths = self._names.get(key) or self._search(key, origin)
        if not paths and ("%" in key or "\\" in key):
            from urllib.parse import unquote

            # Editors escape `_` and `*`, and Windows has its own separator.
            spelled = fold(unquote(target)).replace("\\_", "_").replace("\\*", "*")
            paths = self._search(spelled.replace("\\", "/"), origin)
        if not paths and "/" not in key:
            paths = tuple(path for pack in self._packs for path in self._in_pack(pack, target))
        return paths

    def respell(self, link: Link, origin: str, new_path: str) -> str:
        """Return the link's text when it leads from `origin` to `new_path`.

        A bare stem stays bare, a relative path relative, and so on, if that still resolves.
        """
        target = _respelled(link.target, origin, new_path)
        if self(target, origin) != (new_path,):
            is_entry = layout.is_entry(new_path) or (self._loose and new_path.endswith(".md"))
            target = layout.name_of(new_path) if is_entry else new_path
        return link.with_target(target)

    def _in_pack(self, pack: str, target: str, origin: str = "") -> Paths:
        found = self._packs[pack](target, origin) if pack in self._packs else ()
        return tuple(layout.in_pack(pack, path) for path in found)

    @cached_property
    def _packs(self) -> dict[str, "Resolver"]:
        """A resolver for each pack, over the names and paths that its own repository uses."""
        packs: dict[str, dict[str, Entry]] = {}
        for entry in (entry for entry in self._by_name.values() if entry.pack):
            name = layout.name_of(path := layout.out_of_pack(entry.path))
            packs.setdefault(entry.pack, {})[name] = entry._replace(path=path, name=name)
        return {pack: Resolver(by_name, list, dict) for pack, by_name in packs.items()}

    def _search(self, key: str, origin: str) -> Paths:
        key = posixpath.normpath(key)
        name = layout.name_of(key.lstrip("/"))
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(fold(origin)), key))
        # Relative to where the entry will be once promoted, so that promotion breaks nothing.
        promoted = posixpath.normpath(f"{fold(layout.name_of(origin))}/../{key}")
        folder, _, rest = name.partition("/")
        plural = f"{layout.FOLDERS.get(folder, folder)}/{rest}"
        exact = (name, layout.name_of(beside), layout.name_of(promoted))
        for candidate in (*exact, *(f"{spelling}/content" for spelling in exact), plural):
            if found := self._names.get(candidate):
                return found
        if found := self._stems.get(name) or self._ids.get(name):
            return found
        for path in (key.lstrip("/"), beside, f"{layout.STORE}/{name}"):
            if found := self._files.get(path) or self._files.get(f"{path}.md"):
                return found
        return (
            self._skills.get(key.lstrip("/"), ())[:1]
            or self._record_names.get(key.lstrip("/"))
            or self._record_names.get(beside)
            or self._numbered(key)
        )

    def _numbered(self, key: str) -> Paths:
        """The records that people would call `ADR-7` or `0007`. `[[7]]` is a footnote."""
        if len(key) < 3 or not key[-1].isdigit():
            return ()
        number, words = discover.numbered(key)
        paths = (record.path for record in self._records().values() if record.origin == RECORD)
        found = [path for path in paths if discover.numbered(discover.stem_of(path))[0] == number]
        return tuple(discover.in_series(key, found)) if number and not words else ()

    @cached_property
    def _stems(self) -> dict[str, Paths]:
        entries = [entry for entry in self._by_name.values() if not entry.pack]
        stems = [(entry.name.rpartition("/")[2], entry.path) for entry in entries]
        stems += [(layout.slug_of(e.name), e.path) for e in entries if e.name.endswith("/content")]
        if self._loose:
            stems += [(end, e.path) for e in entries for end in endings(e.name) if "/" in end]
        return _by_key(stems)

    @cached_property
    def _record_names(self) -> dict[str, Paths]:
        """Records by every suffix of their path or name, whether or not they are tracked yet."""
        records = self._records().values()
        names = ((end, r.path) for r in records for end in {*endings(r.name), *endings(r.path)})
        return _by_key(names) | _by_key((record.name, record.path) for record in records)

    @cached_property
    def _ids(self) -> dict[str, Paths]:
        """Entries by `id`, and by a draft's name without its worktree's suffix."""
        pairs = []
        for entry in (entry for entry in self._by_name.values() if not entry.pack):
            pairs.append((entry.field("id"), entry.path))
            plain = layout.without_suffix(entry.name, entry.field("id"))
            if plain != entry.name:
                pairs += [(name, entry.path) for name in {plain, plain.removesuffix("/content")}]
        return _by_key(pairs)

    @cached_property
    def _files(self) -> dict[str, Paths]:
        paths = self._other_files()
        if self._loose:
            return _by_key((end, path) for path in paths for end in endings(path))
        return _by_key((path, path) for path in paths)

    @cached_property
    def _skills(self) -> dict[str, Paths]:
        folders = {
            "/".join(paths[0].split("/")[:3])
            for key, paths in self._files.items()
            if key.startswith(SKILL_FOLDERS)
        }
        return _by_key((key, f) for f in sorted(folders) for key in (f, f.rpartition("/")[2]))


def _respelled(old: str, origin: str, new_path: str) -> str:
    """Return a target for `new_path` that is written in the same style as the target `old`."""
    separator = "\\" if "\\" in old and "/" not in old else "/"
    old = old.replace(separator, "/")
    suffix = old[-3:] if old.lower().endswith(".md") else ""
    stem = old.removesuffix(suffix).rstrip("/").lower()
    name = layout.name_of(new_path)
    if stem.startswith(("./", "../")):
        # Links between entries ignore short-term/, so that promotion changes none.
        to, at = (name, layout.name_of(origin)) if layout.is_entry(new_path) else (new_path, origin)
        new = posixpath.relpath(to.removesuffix(".md"), posixpath.dirname(at) or ".")
        new = new if new.startswith("../") else f"./{new}"
    elif "/" not in stem:
        new = layout.slug_of(name)
    elif stem.lstrip("/").startswith(f"{layout.STORE}/") and layout.is_entry(new_path):
        new = f"{old[: stem.index(layout.STORE)]}{layout.STORE}/{name}"
    else:
        folder, _, rest = name.partition("/")
        singular = stem.partition("/")[0] in layout.FOLDERS and not stem.startswith("knowledge")
        new = f"{layout.LAYERS.get(folder, folder)}/{rest}" if singular and rest else name
    if "knowledge/" in stem and not stem.endswith("/content") and not suffix:
        new = new.removesuffix("/content")
    if "%20" in old:
        new = new.replace(" ", "%20")
    return (new + suffix).replace("/", separator)
