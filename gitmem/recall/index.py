"""One worktree's search index, an SQLite FTS5 file, and keeping it equal to what it indexes."""

import os
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import Any, TypeVar

from gitmem.errors import GitmemError
from gitmem.git import commits, history
from gitmem.git.repo import Repo
from gitmem.recall import documents
from gitmem.recall.documents import Document
from gitmem.store import conversations
from gitmem.store.conversations import Reader
from gitmem.store.snapshot import Snapshot
from gitmem.system import Progress, files, no_progress, process
from gitmem.text import words

# Raise it whenever the tables or the terms change. It is part of the file's name, so two versions
# of gitmem never read or replace each other's index.
VERSION = 11
# Each source is synchronised and ranked by itself.
FILES, HISTORY, CONVERSATIONS, PAGES = "files", "history", "conversations", "pages"
MAX_COMMITS = 50_000
# SQLite keeps no checksums, so damage can also surface as a value of the wrong type.
FAULTS = (sqlite3.Error, ArithmeticError, AttributeError, TypeError, ValueError)
_BATCH_SIZE = 250
_BUSY_SECONDS = 10
_MAX_CITING = 8

_T = TypeVar("_T")
_Read = Callable[[str], list[Document] | None]

_COLUMNS = ", ".join(Document._fields)
# `stamps` has a row for each indexed file or commit, even one that gave no document. `states` has
# one for a source while it is known to be current. Keys are bytes, as a path need not be Unicode.
_SCHEMA = f"""
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS states (source PRIMARY KEY, state) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS stamps (source, key, stamp, PRIMARY KEY (source, key)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS documents (id INTEGER PRIMARY KEY, source, {_COLUMNS});
CREATE INDEX IF NOT EXISTS by_key ON documents (source, key);
CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(
    head, lead, body, content = documents, content_rowid = id, tokenize = ascii
);
CREATE VIRTUAL TABLE IF NOT EXISTS vocabulary USING fts5vocab(terms, row);
"""
_MATCHES = """
SELECT id FROM terms CROSS JOIN documents ON id = terms.rowid
WHERE terms MATCH ? AND source = ? ORDER BY bm25(terms, 4, 1, 1) * prior, key
"""


class Index:
    """An open index, which several processes may update at once. Methods may raise `FAULTS`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        db.executescript(_SCHEMA)

    def sync_all(self, disk: Snapshot, reader: Reader | None, progress: Progress) -> None:
        """Bring every source up to date. A prompt has time for only some of this."""
        self.sync_files(disk, progress)
        self._sync(PAGES, disk.design_pages, partial(documents.of_page, disk.store), progress)
        self.sync_conversations(disk.repo, reader)
        self.sync_history(disk.repo, progress)

    def sync_files(self, disk: Snapshot, progress: Progress = no_progress) -> None:
        """Index the entries and records that changed, and drop those that are gone."""
        store, on_disk = disk.store, disk.stamps
        entries = {entry.path: entry for entry in store.everything()}
        # The team's config can turn an unchanged file from a record into instructions.
        stamps = {p: on_disk[p] and f"{entry.origin} {on_disk[p]}" for p, entry in entries.items()}
        self._sync(FILES, stamps, lambda path: documents.of_entry(store, entries[path]), progress)

    def sync_history(
        self, repo: Repo, progress: Progress = no_progress, newest: int = MAX_COMMITS
    ) -> bool:
        """Index the `newest` commits of HEAD, and return whether the history is now current.

        If it is not, older commits may be missing, and those of another branch may be left.
        """
        head = repo.commit_id("HEAD") or ""
        state = f"{head} {history.depth_stamp(repo)}"
        if self._value("SELECT state FROM states WHERE source = ?", HISTORY) == state:
            return True
        ids = (head and history.ids(repo, head, limit=newest)) or []

        def read(ids: list[str]) -> dict[str, list[Document]]:
            return {each.id: documents.of_commit(each) for each in commits.by_id(repo, ids)}

        self._update(HISTORY, dict.fromkeys(ids, "read"), read, progress)
        if len(ids) == newest < MAX_COMMITS:
            return False
        with self._db:
            self._db.execute("REPLACE INTO states VALUES (?, ?)", (HISTORY, state))
            self._remove(HISTORY, self._stamps(HISTORY).keys() - set(ids))
        return True

    def sync_conversations(self, repo: Repo, reader: Reader | None) -> None:
        """Index the conversations that changed, and drop those that are gone."""
        if not reader:
            return

        def read(id: str) -> list[Document] | None:
            with suppress(GitmemError):
                kept = conversations.read(repo, id)
                # The reader's conversation changes at every event, and only helps once compacted.
                if id != reader.own or kept.compacted:
                    return documents.of_conversation(kept)
            return None

        listed = conversations.listed(repo)
        stamps = {id: f"{s.st_mtime_ns} {s.st_size} {s.st_ino}" for id, s in listed.items()}
        self._sync(CONVERSATIONS, stamps, read, no_progress)

    def count(self, *sources: str) -> int:
        query = "SELECT count(*) FROM documents WHERE source = ?"
        return sum(self._value(query, source) for source in sources)

    def count_by_kind(self) -> dict[str, int]:
        query = "SELECT kind, count(DISTINCT key) FROM documents GROUP BY kind"
        return dict(self._db.execute(query))

    def frequencies(self, terms: Collection[str]) -> dict[str, int]:
        """Return how many documents have each term, leaving out the terms that none has."""
        query = "SELECT doc FROM vocabulary WHERE term = ?"
        return {term: count for term in terms if (count := self._value(query, term))}

    def matching(self, source: str, terms: Collection[str]) -> Iterator[Document]:
        """Lazily yield the documents that have any of the terms, best first by BM25."""
        # A term is only letters and digits, so in quotes it cannot be taken for an operator.
        expression = " OR ".join(f'"{term}"' for term in terms) or '""'
        for (id,) in self._db.execute(_MATCHES, (expression, source)).fetchall():
            yield from self._select("id = ?", id)

    def citing(self, commit: str) -> list[str]:
        """Return the few commits whose messages are likeliest to mention this one's id."""
        # The stemmer may have cut two letters from an id of seven.
        rows = self._db.execute(f"{_MATCHES} LIMIT {_MAX_CITING}", (f'"{commit[:5]}"*', HISTORY))
        return [each.key for (id,) in rows.fetchall() for each in self._select("id = ?", id)]

    def at(self, source: str, key: str) -> list[Document]:
        return self._select("source = ? AND key = ? ORDER BY id", source, os.fsencode(key))

    def all_of(self, source: str) -> list[Document]:
        return self._select("source = ? ORDER BY id DESC", source)

    def files_and_newest_commits(self, limit: int) -> list[Document]:
        """Return every file's documents, and those of the newest commits that have a body."""
        newest = "source = ? AND text != '' ORDER BY date DESC, key LIMIT ?"
        return self.all_of(FILES) + self._select(newest, HISTORY, limit)

    def _select(self, condition: str, *values: object) -> list[Document]:
        rows = self._db.execute(f"SELECT {_COLUMNS} FROM documents WHERE {condition}", values)
        return [Document(os.fsdecode(key), *fields) for key, *fields in rows]

    def _value(self, query: str, *values: object) -> Any:
        return next(self._db.execute(query, values), [None])[0]

    def _stamps(self, source: str) -> dict[str, str]:
        rows = self._db.execute("SELECT key, stamp FROM stamps WHERE source = ?", (source,))
        return {os.fsdecode(key): stamp for key, stamp in rows}

    def _sync(
        self, source: str, stamps: Mapping[str, str], read: _Read, progress: Progress
    ) -> None:
        """Index these keys and drop all others. `read` returns None to leave one for later."""

        def read_all(keys: list[str]) -> dict[str, list[Document]]:
            return {key: found for key in keys if (found := read(key)) is not None}

        with self._db:
            self._remove(source, self._stamps(source).keys() - stamps.keys())
        self._update(source, stamps, read_all, progress)

    def _update(
        self,
        source: str,
        stamps: Mapping[str, str],
        read: Callable[[list[str]], Mapping[str, Sequence[Document]]],
        progress: Progress,
    ) -> None:
        """Index the keys whose stamp is new or empty, in batches that outlast an interruption."""
        indexed = self._stamps(source)
        changed = [key for key, stamp in stamps.items() if not stamp or indexed.get(key) != stamp]
        for at in range(0, len(changed), _BATCH_SIZE):
            batch = read(changed[at : at + _BATCH_SIZE])
            with self._db:
                self._db.execute("DELETE FROM states WHERE source = ?", (source,))
                self._remove(source, batch)
                for key, found in batch.items():
                    self._add(source, os.fsencode(key), stamps[key], found)
            progress(at + len(batch), len(changed))

    def _add(self, source: str, key: bytes, stamp: str, found: Sequence[Document]) -> None:
        self._db.execute("INSERT INTO stamps VALUES (?, ?, ?)", (source, key, stamp))
        for document in found:
            row = (source, key, *map(_storable, document[1:]))
            query = f"INSERT INTO documents VALUES (NULL{', ?' * len(row)})"
            id = self._db.execute(query, row).lastrowid
            query = "INSERT INTO terms (rowid, head, lead, body) VALUES (?, ?, ?, ?)"
            self._db.execute(query, (id, document.head, document.lead, document.body))

    def _remove(self, source: str, keys: Collection[str]) -> None:
        rows, where = [(source, os.fsencode(key)) for key in keys], "WHERE source = ? AND key = ?"
        if rows:
            ids = f"SELECT id FROM documents {where}"
            self._db.executemany(f"DELETE FROM terms WHERE rowid IN ({ids})", rows)
            self._db.executemany(f"DELETE FROM documents {where}", rows)
            self._db.executemany(f"DELETE FROM stamps {where}", rows)


def _storable(value: object) -> object:
    """Replace lone surrogates, which a file's name or a YAML escape can hold and SQLite refuses."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def path_of(repo: Repo) -> str:
    name = f"search-{VERSION}-{words.stemmer_name()}-{repo.worktree_id}.sqlite"
    return os.path.join(repo.cache_dir, name)


def connect(path: str, use: Callable[[sqlite3.Connection], _T], wait: float = _BUSY_SECONDS) -> _T:
    """Call `use` with a cache database. If that is damaged, delete it and try once more."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    try:
        with _open(path, wait) as db:
            return use(db)
    except FAULTS as error:
        not_damage = ("BUSY", "LOCKED", "READONLY", "FULL", "CANTOPEN", "IOERR", "PERM")
        if any(name in getattr(error, "sqlite_errorname", "") for name in not_damage):
            raise
    _delete(path)
    with _open(path, wait) as db:
        return use(db)


def _open(path: str, wait: float) -> "closing[sqlite3.Connection]":
    """Open a database. A new one is private to its owner, as it may hold conversations."""
    with suppress(OSError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    return closing(sqlite3.connect(path, wait))


def using(repo: Repo, use: Callable[[Index], _T], wait: float = _BUSY_SECONDS) -> _T:
    """Call `use` with the index, or with a copy in memory if the file is busy or not writable."""
    with suppress(sqlite3.Error, OSError):
        return connect(path_of(repo), lambda db: use(Index(db)), wait)
    with closing(sqlite3.connect(":memory:")) as copy:
        with suppress(sqlite3.Error), _open(path_of(repo), wait) as saved:
            # A backup would wait for a writer without end, but a read gives up.
            saved.executescript("BEGIN; SELECT count(*) FROM states")
            saved.backup(copy)
        try:
            return use(Index(copy))
        except sqlite3.Error as error:
            next_step = f"use a Python whose sqlite3 module has FTS5, or delete {path_of(repo)}"
            raise GitmemError(f"cannot build the search index: {error}", next_step) from None


def update_in_background(repo: Repo) -> None:
    with suppress(OSError):
        os.makedirs(repo.cache_dir, exist_ok=True)
        if os.access(repo.cache_dir, os.W_OK):
            process.detach("index", cwd=repo.root)


def delete_for_removed_worktrees(repo: Repo) -> None:
    for name in os.listdir(repo.cache_dir):
        worktree = name.removesuffix(".sqlite").partition("-linked-")[2]
        is_index = name.startswith("search-") and name.endswith(".sqlite")
        if is_index and worktree and not os.path.isdir(f"{repo.common_dir}/worktrees/{worktree}"):
            _delete(os.path.join(repo.cache_dir, name))


def delete_all(repo: Repo) -> None:
    """Delete every worktree's index and the vectors. Deleting rows would leave their bytes."""
    for name in files.names_in(repo.cache_dir):
        if name.startswith(("search-", "meaning-")):
            with suppress(FileNotFoundError):
                os.unlink(os.path.join(repo.cache_dir, name))


def _delete(path: str) -> None:
    for file in (f"{path}-journal", path):
        with suppress(OSError):
            os.unlink(file)
