"""The repository's files and its store, as they are on disk, in the index or in one commit."""

import os
import posixpath
import re
import stat
import time
import weakref
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from itertools import accumulate

from gitmem.config.load import load_team
from gitmem.errors import GitmemError
from gitmem.git import listing
from gitmem.git.repo import CHUNK, BlobReader, Repo
from gitmem.store import layout, parse_cache
from gitmem.store import records as record_parser
from gitmem.store.entry import INSTRUCTIONS, MAX_ENTRY_BYTES, Entry, parse, unreadable
from gitmem.store.records import discover, instructions
from gitmem.store.records.discover import ENDINGS
from gitmem.store.resolve import SKILL_FOLDERS
from gitmem.store.store import Store
from gitmem.system import files

# Git's name for the index, as in `:0:PATH`.
INDEX = ":0"

_NO_LIMIT = 1 << 62
_MAX_SYMLINK_HOPS = 40
# A file could change again within one tick of a coarse clock, and keep its stamp.
_MIN_STAMP_AGE_NS = 2_000_000_000
_RECORD_PATHSPECS = [f"*{ending}" for ending in ENDINGS]
_RECORD_PATHSPECS += [f"*{folder}*" for folder in discover.RULE_FOLDERS]


class Snapshot:
    """One state of the repository. A change is two of them.

    Each listing is made when first needed and then kept, so take a new snapshot after writing.
    `rev` is a commit, INDEX, or None for the disk. This class reads git's objects, through one
    `git cat-file`, and `Disk` puts the work tree in front of the index.
    """

    def __init__(self, repo: Repo, rev: str | None) -> None:
        self.repo, self._rev = repo, rev
        self._stamps: dict[str, str] = {}
        self._readers: dict[int, BlobReader] = {}

    @staticmethod
    def disk(repo: Repo, *, walk: bool = False) -> "Disk":
        """The work tree. With `walk`, git starts at once to look for its untracked files."""
        return Disk(repo, walk)

    @staticmethod
    def index(repo: Repo) -> "Snapshot":
        """What the next commit will contain."""
        return Snapshot(repo, INDEX)

    @staticmethod
    def commit(repo: Repo, rev: str) -> "Snapshot":
        return Snapshot(repo, rev)

    @staticmethod
    def head(repo: Repo) -> "Snapshot":
        """HEAD, which before the first commit is the empty tree."""
        return Snapshot(repo, "@")

    @cached_property
    def rev(self) -> str | None:
        """A commit, INDEX, or None for the disk. HEAD is looked up late, as few commits read it."""
        if self._rev == "@":
            return self.repo.commit_id("HEAD") or listing.empty_tree(self.repo)
        return self._rev

    @cached_property
    def paths(self) -> frozenset[str]:
        """Every file. On disk, untracked files count unless git ignores them."""
        return frozenset(self._all_blobs)

    @property
    def untracked(self) -> Sequence[str]:
        return ()

    def read(self, path: str, limit: int = _NO_LIMIT, *, follow: bool = True) -> bytes | None:
        """Return a file's first `limit` bytes, or None if there is no file or git lacks it.

        A symlink that leaves the repository is an error. Without `follow`, a symlink's content is
        the path that it points to, as in git.
        """
        if not follow:
            return self._reader.read(f"{self.rev or INDEX}:{path}", limit)
        path = self._resolved(link := path)
        _, blob = self._blob(path)
        if not blob and path != link:
            # A submodule is another repository, so its checkout is all that can be read.
            folders = accumulate(path.split("/")[:-1], posixpath.join)
            if any(self._blob(folder)[0] == listing.SUBMODULE_MODE for folder in folders):
                return _read_file(self.repo.root, path, limit)
        data = self._read_blob(blob, limit)
        if data is not None and layout.is_entry(path) and path in self._filtered_entries:
            return self.repo.filtered_blob(blob, path)[:limit]
        return data

    def read_or_empty(self, path: str, limit: int = _NO_LIMIT, *, follow: bool = True) -> bytes:
        """As `read`, but return b"" for a file that is missing or cannot be read."""
        with suppress(GitmemError):
            return self.read(path, limit, follow=follow) or b""
        return b""

    def chunks(self, path: str) -> Iterator[bytes]:
        """Yield a file in pieces, for one that `read` has found but is too large for memory."""
        return self.repo.blob_chunks(f"{self.rev or INDEX}:{self._resolved(path)}")

    @cached_property
    def store(self) -> Store:
        """The entries, if there are any, and the records, which are read when first needed."""
        entries = self._parsed(dict.fromkeys(self._entry_paths, parse_cache.ENTRY))
        return Store(
            entries, self._read_document, lambda: self._link_targets, lambda: self._records
        )

    @property
    def stamps(self) -> dict[str, str]:
        """For each entry and record, a text that changes when the file does, or "" if none can."""
        return {entry.path: self._stamps[entry.path] for entry in self.store.everything()}

    @cached_property
    def _records(self) -> list[Entry]:
        """The records, by the team's config alone, as tracked output depends on them."""

        def text(path: str) -> str:
            return files.text_of(self.read_or_empty(path, MAX_ENTRY_BYTES))

        def parsed(kinds: Mapping[str, str]) -> list[Entry]:
            # CLAUDE.md is often a symlink to AGENTS.md, which is read anyway.
            known = {*kinds, *self._stamps}
            distinct = [path for path in kinds if self._symlink_target(path) not in known]
            return self._parsed({path: kinds[path] for path in distinct})

        def read_pages(paths: list[str]) -> list[Entry]:
            # A huge or binary page is not the fault of the file that links to it, so skip it.
            return [page for page in parsed(dict.fromkeys(paths, INSTRUCTIONS)) if page.readable]

        documents = self._documents
        if self._chosen_records is not None:
            return record_parser.connected(parsed(discover.chosen(documents, self._chosen_records)))
        linked: dict[str, str] = {}
        for path in sorted(filter(discover.is_among_rules, documents)):
            if not path.endswith(ENDINGS) and (folder := self._symlink_target(path)):
                if files.is_outside(folder):
                    # Reading it will fail, and so report it as skipped.
                    linked[path] = INSTRUCTIONS
                linked |= discover.behind_symlink(path, folder, documents)
        found = parsed(linked | discover.discover(documents, text))
        return record_parser.connected(instructions.with_pointed_to(found, documents, read_pages))

    @cached_property
    def _chosen_records(self) -> Sequence[str] | None:
        team = load_team(self.repo.root)
        return team.records.paths if team.is_set("records.paths") else None

    @property
    def design_pages(self) -> dict[str, str]:
        """The stamps of the architecture and design pages, which only a search reads."""
        paths = filter(discover.is_design_page, self._documents)
        pages = [p for p in paths if p not in self.store.records and self._chosen_records is None]
        return {path: stamp for path in pages if (stamp := self._stamp(path)) is not None}

    def _parsed(self, kinds: Mapping[str, str]) -> list[Entry]:
        stamps = {path: stamp for path in kinds if (stamp := self._stamp(path)) is not None}
        self._stamps |= stamps
        return parse_cache.parsed(self.repo, stamps, kinds, self._read_document)

    def _read_document(self, path: str) -> bytes:
        """Read an entry or a record, and enough of it to tell that it is over the limit."""
        data = self.read(path, MAX_ENTRY_BYTES + 1)
        if data is None:
            raise GitmemError(f"cannot read {path}: no such file", "restore it, or fetch it")
        is_path = data.endswith(b".md") and re.fullmatch(rb"\.\.?/[^\n]+|\S+", data)
        if is_path and layout.is_entry(path):
            cause = f"{path} holds only a path, as a symlink does where git cannot make one"
            next_step = "set core.symlinks and check it out again, or copy the file in"
            raise GitmemError(cause, next_step)
        return data

    @property
    def _link_targets(self) -> list[str]:
        """The files that a link in an entry may lead to."""
        return sorted(self.paths)

    @property
    def _entry_paths(self) -> Iterable[str]:
        return filter(layout.is_entry, self._documents)

    @property
    def _documents(self) -> Collection[str]:
        """The files that could be records, and perhaps others."""
        return self._document_blobs

    @cached_property
    def _all_blobs(self) -> listing.Blobs:
        if self.rev and self.rev != INDEX:
            return listing.in_commit(self.repo, self.rev)
        return listing.in_index(self.repo)

    @cached_property
    def _document_blobs(self) -> listing.Blobs:
        """The blobs of `_documents`. Listing only these keeps a large repository fast."""
        if self.rev in (None, INDEX):
            return listing.in_index(self.repo, *_RECORD_PATHSPECS)
        return self._all_blobs

    @cached_property
    def _filtered_entries(self) -> set[str]:
        """The entries whose blobs differ from the files on disk, as with git-crypt."""
        return listing.filtered(self.repo, list(self._entry_paths))

    @cached_property
    def _unfetched(self) -> set[str]:
        """The ids of documents that a partial clone lacks. Git would fetch each one, or exit."""
        may_fetch = self.rev and "GIT_NO_LAZY_FETCH" not in os.environ
        if may_fetch or not self.repo.is_partial():
            return set()
        rows = self._document_blobs.items()
        return listing.absent(self.repo, {id for path, (_, id) in rows if path.endswith(ENDINGS)})

    def _read_blob(self, blob: str, limit: int) -> bytes | None:
        return self._reader.read(blob, limit) if blob and blob not in self._unfetched else None

    @property
    def _reader(self) -> BlobReader:
        """This process's `git cat-file`. A fork has its own, as it may be killed mid-answer."""
        if (pid := os.getpid()) not in self._readers:
            self._readers[pid] = reader = BlobReader(self.repo)
            weakref.finalize(self, reader.close)
        return self._readers[pid]

    def _blob(self, path: str) -> tuple[str, str]:
        """The mode and the id, or two empty strings."""
        is_listed = path.endswith(ENDINGS) or discover.is_among_rules(path)
        blobs = self._document_blobs if is_listed else self._all_blobs
        return blobs.get(path, ("", ""))

    def _stamp(self, path: str) -> str | None:
        """The stamp of one of `_documents`, or None if it is gone."""
        mode, blob = self._blob(path)
        return "" if mode == listing.SYMLINK_MODE else blob

    def _symlink_target(self, path: str) -> str | None:
        """Where a symlink points, from the repository root. None for any other file."""
        mode, blob = self._blob(path)
        if mode != listing.SYMLINK_MODE:
            return None
        return _from_root(path, os.fsdecode(self._read_blob(blob, _NO_LIMIT) or b""))

    def _resolved(self, path: str) -> str:
        real = path
        for _ in range(_MAX_SYMLINK_HOPS):
            if (target := self._symlink_target(real)) is None:
                return real
            if files.is_outside(real := target):
                raise _leaves_repository(path)
        raise GitmemError(f"{path} is a symlink that leads in a circle", "point it at a file")


class Disk(Snapshot):
    """The work tree. What a sparse checkout leaves out is read from the index."""

    def __init__(self, repo: Repo, walk: bool) -> None:
        super().__init__(repo, None)
        self._walk = [listing.untracked(repo)] if walk else []
        self._left_out = cache(partial(listing.left_out, repo))

    @cached_property
    def paths(self) -> frozenset[str]:
        return frozenset(listing.present(self.repo).union(self.untracked))

    @cached_property
    def untracked(self) -> Sequence[str]:
        wait = self._walk.pop() if self._walk else listing.untracked(self.repo)
        return wait()

    @cached_property
    def modified(self) -> set[str]:
        return listing.modified(self.repo)

    def read(self, path: str, limit: int = _NO_LIMIT, *, follow: bool = True) -> bytes | None:
        data = _read_file(self.repo.root, path, limit, follow=follow)
        if data is None and self._is_left_out(path):
            return super().read(path, limit, follow=follow)
        return data

    def chunks(self, path: str) -> Iterator[bytes]:
        if self._is_left_out(path):
            yield from super().chunks(path)
            return
        with open(self.repo.path(path), "rb") as file:
            yield from iter(partial(file.read, CHUNK), b"")

    @property
    def _entry_paths(self) -> Iterable[str]:
        """The entries' paths, from a walk of the folder, as drafts that git ignores count too."""
        self.repo.path(layout.STORE)
        paths = [*walk(self.repo.root, layout.STORE), *self._left_out(f"{layout.STORE}/")]
        return filter(layout.is_entry, paths)

    @cached_property
    def _link_targets(self) -> list[str]:
        """Tracked files, the store's new ones, and skills, which are often untracked."""
        paths = {*self.paths} - {p for p in self.untracked if not p.startswith(f"{layout.STORE}/")}
        for skills in SKILL_FOLDERS:
            with suppress(OSError):
                paths.update(skills + name for name in os.listdir(f"{self.repo.root}/{skills}"))
        return sorted(paths)

    @property
    def _documents(self) -> set[str]:
        tracked = [path for _, path in listing.states(self.repo, *_RECORD_PATHSPECS)]
        new = [p for p in self.untracked if p.endswith(ENDINGS) or discover.is_among_rules(p)]
        return {path for path in tracked + new if not path.startswith(f"{layout.STORE}/")}

    def _is_left_out(self, path: str) -> bool:
        return path in self._left_out(*(_RECORD_PATHSPECS if path.endswith(ENDINGS) else ()))

    def _stamp(self, path: str) -> str | None:
        try:
            status = os.lstat(f"{self.repo.root}/{path}")
        except OSError:
            return super()._stamp(path) if self._is_left_out(path) else None
        if stat.S_ISLNK(status.st_mode) or status.st_mtime_ns > time.time_ns() - _MIN_STAMP_AGE_NS:
            return ""
        return f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size}"

    def _symlink_target(self, path: str) -> str | None:
        try:
            return _from_root(path, os.readlink(f"{self.repo.root}/{path}"))
        except OSError:
            return super()._symlink_target(path) if self._is_left_out(path) else None


def load_store(repo: Repo) -> Store:
    """Return the store on disk, for a command that cannot work without one."""
    layout.require_store(repo)
    return Snapshot.disk(repo).store


def load_disk(repo: Repo) -> Disk:
    """Return the work tree, for a command that only reads. A sparse checkout may omit the store."""
    if not layout.is_left_out(repo):
        layout.require_store(repo)
    return Snapshot.disk(repo, walk=True)


def load_folder(root: str, *, as_store: bool = False) -> Store:
    """Load every Markdown file under an absolute path, or only its store. It need not be in git."""

    def read(path: str) -> bytes:
        return _read_file(root, path, MAX_ENTRY_BYTES + 1) or b""

    paths, entries = sorted(walk(root, layout.STORE if as_store else "")), []
    for path in paths:
        if layout.is_entry(path) if as_store else path.endswith(".md"):
            try:
                entries.append(parse(path, read(path)))
            except GitmemError as error:
                entries.append(unreadable(path, error))
    return Store(entries, read, lambda: paths, loose=not as_store)


def walk(root: str, folder: str) -> Iterator[str]:
    """Yield the files under a folder, but not in hidden ones. Like git, it follows no symlink."""
    pending = [f"{folder}/" if folder else ""]
    while pending:
        prefix = pending.pop()
        try:
            items = list(os.scandir(f"{root}/{prefix}"))
        except (FileNotFoundError, NotADirectoryError):
            continue
        for item in items:
            name = item.name
            if not item.is_dir(follow_symlinks=False):
                yield prefix + name
            elif name == layout.STORE or (name[0] != "." and name != "node_modules"):
                pending.append(f"{prefix}{name}/")


def _read_file(root: str, path: str, limit: int, *, follow: bool = True) -> bytes | None:
    absolute = f"{root}/{path}"
    if not files.inside(root, absolute if follow else os.path.dirname(absolute)):
        if follow:
            raise _leaves_repository(path)
        return None
    try:
        status = os.stat(absolute, follow_symlinks=follow)
        if stat.S_ISLNK(status.st_mode):
            return os.fsencode(os.readlink(absolute))[:limit]
        # Opening a named pipe would wait for ever.
        if not stat.S_ISREG(status.st_mode):
            return None
        with open(absolute, "rb") as file:
            return file.read(limit if limit < status.st_size else -1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise GitmemError(f"cannot read {path}: {error.strerror}", "check the file") from None


def _from_root(symlink: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(symlink), target))


def _leaves_repository(path: str) -> GitmemError:
    return GitmemError(f"{path} is a symlink that leaves the repository", "copy the file in")
