"""From the repository's folders and files to the pages that apply to them."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote

from gitmem.render.site.pages import FileNames, Page
from gitmem.store import items, layout
from gitmem.store.store import Store
from gitmem.store.ties import Ties

Scope = tuple[str, ...]


@dataclass(eq=False)
class Folder:
    """A folder in the code view, with the pages that apply to all its files (`everywhere`).

    `files` has those for single files. `anywhere` has all that are tied to it or its contents.
    """

    path: str
    file: str
    parent: "Folder | None"
    folders: list["Folder"] = field(default_factory=list)
    everywhere: set[Page] = field(default_factory=set)
    anywhere: set[Page] = field(default_factory=set)
    files: dict[str, set[Page]] = field(default_factory=dict)

    @property
    def url(self) -> str:
        return quote(self.file)

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def above(self) -> list["Folder"]:
        return [*self.parent.above, self.parent] if self.parent else []


class Coverage:
    """Which pages are tied to which tracked files, by the same query as `git mem why`.

    Pages that cover the same files share one scope, which is the sorted paths of those files.
    """

    def __init__(self, store: Store, pages: Mapping[str, Page], tracked: Iterable[str]) -> None:
        self.paths = sorted(path for path in tracked if not path.startswith(f"{layout.STORE}/"))
        self._ties = Ties(store.everything(), store.succession, lambda: self.paths)
        tied: dict[Scope, set[str]] = {}
        for ties, paths in self._ties.grouped(self.paths):
            if shown := {tie.entry.path for tie in ties if tie.entry.path in pages}:
                tied.setdefault(tuple(paths), set()).update(shown)
        self.scopes = {scope: [pages[path] for path in sorted(tied[scope])] for scope in tied}
        self.folders: dict[str, Folder] = {}
        self._files = set(self.paths)
        self._sizes = Counter(folder for path in self.paths for folder in _parents(path))
        self.open_ended = [
            (scope, [pages[tie.entry.path] for tie in ties if tie.entry.path in pages])
            for scope, ties in self._ties.open_ended(self._sizes)
        ]
        self._names = FileNames()
        self._folder("")
        self._fill_folders()

    def url_of(self, path: str) -> str:
        """The URL of a file or a folder in the code view, or "" if it is not shown."""
        if path in self.folders:
            return self.folders[path].url
        if path not in self._files and path not in self._sizes:
            return ""
        folder = next(self.folders[parent] for parent in _parents(path) if parent in self.folders)
        name = path.removeprefix(folder.path).lstrip("/")
        if name in folder.files:
            return f"{folder.url}#{quote(name, errors='replace')}"
        return folder.url if folder.everywhere else ""

    def cited_by(self, span: str) -> str:
        """The tracked file that a path in prose names, or "" if it matches none or several."""
        ending = items.cited_path(span)
        matches = [ending] if ending in self._files else self._ties.files_ending(ending)
        return matches[0] if len(matches) == 1 else ""

    def _fill_folders(self) -> None:
        for scope, pages in self.scopes.items():
            if not (current := [page for page in pages if not page.retired]):
                continue
            counts = Counter(folder for path in scope for folder in _parents(path))
            # A page about one file is about that file, even where it is alone in its folder.
            whole = {f for f, count in counts.items() if count == self._sizes[f] and len(scope) > 1}
            # Folders inside one that is covered whole need no page for it.
            for path in (f for f in counts if not f or posixpath.dirname(f) not in whole):
                self._folder(path).anywhere.update(current)
                if path in whole:
                    self.folders[path].everywhere.update(current)
            for parent, name in map(posixpath.split, scope):
                if parent not in whole:
                    self.folders[parent].files.setdefault(name, set()).update(current)
        for folder in self.folders.values():
            if folder.parent:
                folder.everywhere |= folder.parent.everywhere

    def _folder(self, path: str) -> Folder:
        if path not in self.folders:
            parent = self._folder(posixpath.dirname(path)) if path else None
            file = self._names.take(f"code/{path}" if path else "code", ".html")
            self.folders[path] = Folder(path, file, parent)
            if parent:
                parent.folders.append(self.folders[path])
        return self.folders[path]


def _parents(path: str) -> Iterator[str]:
    while path:
        path = path.rpartition("/")[0]
        yield path
