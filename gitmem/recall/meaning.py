"""Search by meaning: the vectors of the index's documents, and how close each is to a query.

Vectors are kept by content in one file for the clone, so another branch or worktree embeds only
what differs.
"""

import re
import sqlite3
from collections.abc import Collection, Mapping
from contextlib import suppress

from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.recall import embedding, index
from gitmem.recall.documents import Document
from gitmem.recall.embedding import Model
from gitmem.recall.index import Index
from gitmem.system import Progress
from gitmem.text.keys import digest

# Of the commits that have a body. Older ones are found by their words.
MAX_COMMITS = 2000
# Raise it whenever the table or the passages change.
_VERSION = 2
_BATCH_SIZE, _PASSAGE_WORDS = 50, 80
_TYPICAL_COSINE = 0.2  # of two texts about one project; assumed for a document without vectors
_MAX_UNUSED = 1000  # vectors that this worktree does not need are kept for the other branches
# The model reads English. To it, all texts in another script look alike.
_OTHER_SCRIPT = r"[^\W\0-\u024f]"


class Vectors:
    """The packed vectors of each document's passages, by a digest of the document's text."""

    def __init__(self, repo: Repo, model: Model) -> None:
        self.path = f"{repo.cache_dir}/meaning-{_VERSION}-{digest(model.stamp, 8)}.sqlite"
        self._model = model

    def read(self) -> dict[str, bytes]:
        """Return all the stored vectors, or nothing if the file cannot be read."""
        with suppress(*index.FAULTS, OSError):
            rows = self._run("SELECT digest, packed FROM vectors", [()])
            return {key: data for key, data in rows if data and not len(data) % self._model.width}
        return {}

    def embed(self, documents: Mapping[str, Document]) -> dict[str, bytes]:
        """Compute their vectors, and store them if the cache can be written."""
        packed = {key: self._model.pack(_passages(each)) for key, each in documents.items()}
        with suppress(sqlite3.Error, OSError):
            self._run("REPLACE INTO vectors VALUES (?, ?)", packed.items())
        return packed

    def remove(self, digests: Collection[str]) -> None:
        self._run("DELETE FROM vectors WHERE digest = ?", [(each,) for each in digests])

    def _run(self, query: str, rows: Collection[tuple[object, ...]]) -> list[tuple[str, bytes]]:
        def run(db: sqlite3.Connection) -> list[tuple[str, bytes]]:
            with db:
                db.execute("PRAGMA synchronous = OFF")
                db.execute("CREATE TABLE IF NOT EXISTS vectors (digest PRIMARY KEY, packed)")
                return [found for row in rows for found in db.execute(query, row)]

        return index.connect(self.path, run, wait=1)


class Meaning:
    """How close documents are to one query, as the cosine of their nearest passages."""

    def __init__(self, repo: Repo, opened: Index, model: Model, text: str, embed: int) -> None:
        """Embed the query and up to `embed` new documents. The background does the rest."""
        self._model, self._query = model, model.embed(text)
        documents, vectors = _embeddable(opened), Vectors(repo, model)
        packed = vectors.read()
        missing = [(key, each) for key, each in documents.items() if key not in packed]
        if len(missing) > embed:
            index.update_in_background(repo)
        packed |= vectors.embed(dict(missing[:embed]))
        keys = [key for key in documents if key in packed]
        cosines = model.closeness(self._query, [packed[key] for key in keys])
        self._cosines = dict(zip(keys, cosines, strict=True))
        self.nearest = [documents[key] for key in sorted(keys, key=lambda k: -self._cosines[k])]

    def cosine(self, document: Document, *, may_embed: bool) -> float:
        if may_embed and _key(document) not in self._cosines:
            packed = self._model.pack(_passages(document)[:1])
            return self._model.closeness(self._query, [packed])[0]
        return self._cosines.get(_key(document), _TYPICAL_COSINE)


def of(repo: Repo, opened: Index, model_name: str, text: str, embed: int) -> Meaning | None:
    """Embed a query, or return None where the search has to go by words alone."""
    if 2 * len(re.findall(_OTHER_SCRIPT, text)) > len(re.findall(r"[a-zA-Z]+", text)):
        return None
    try:
        return Meaning(repo, opened, embedding.load(model_name), text, embed)
    except GitmemError:
        return None


def update(repo: Repo, opened: Index, model_name: str, progress: Progress) -> int:
    """Embed the documents that have no vectors, and return their number."""
    documents, vectors = _embeddable(opened), Vectors(repo, embedding.load(model_name))
    stored = vectors.read().keys()
    missing = [(key, each) for key, each in documents.items() if key not in stored]
    for at in range(0, len(missing), _BATCH_SIZE):
        progress(at, len(missing))
        vectors.embed(dict(missing[at : at + _BATCH_SIZE]))
    if len(unused := stored - documents.keys()) > _MAX_UNUSED + len(documents):
        vectors.remove(unused)
    return len(missing)


def _embeddable(opened: Index) -> dict[str, Document]:
    return {_key(each): each for each in opened.files_and_newest_commits(MAX_COMMITS)}


def _key(document: Document) -> str:
    return digest(f"{document.title}\n{document.text}\n{document.excerpt}", 24)


def _passages(document: Document) -> list[str]:
    """The texts to embed: its conclusion, then its excerpt in pieces, each after the title."""
    words = document.excerpt.split()
    starts = range(0, len(words), _PASSAGE_WORDS)
    pieces = [" ".join(words[at : at + _PASSAGE_WORDS]) for at in starts]
    return [f"{document.title}. {piece}" for piece in dict.fromkeys([document.text, *pieces])]
