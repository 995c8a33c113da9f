"""Asking the server, under a deadline, for the memories that bear on a question."""

import re
from collections.abc import Collection
from functools import cache
from typing import Any, NamedTuple

from gitmem.config.load import Config
from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.hindsight.client import Client
from gitmem.hindsight.server import COMMAND_LINE, Caller, bank_name, enabled, origin_tag, server_of
from gitmem.text import words
from gitmem.text.redact import redact
from gitmem.text.wording import shortened

# Given a small limit, the server skips long, good results for short, bad ones. So we cut.
_ASKED_TOKENS = 100_000
_CHARS_PER_TOKEN = 4
_MIN_RESULTS = 3
_MAX_QUERY_CHARS = 20_000
# A memory's minimum score: if it shares no specific word with the query, and if the query has none.
_MIN_RELEVANCE, _MIN_COSINE = (0.1, 0.9), (0.35, 0.7)


class Memory(NamedTuple):
    """`entry` and `commit` are set only for this repository's own documents.

    `similarity` is the cosine by the server's embedding model; None for a match by words alone.
    """

    text: str
    type: str
    date: str
    document: str
    similarity: float | None
    entry: str
    commit: str
    title: str
    session: str


class SearchResult(NamedTuple):
    memories: list[Memory]
    warning: str = ""


def search(
    repo: Repo | None,
    config: Config,
    query: str,
    caller: Caller = COMMAND_LINE,
    timeout: float | None = None,
    everyday: Collection[str] = (),
) -> SearchResult:
    """The best memories first. It never starts the daemon, and a failure is only a warning.

    `everyday` are those of the query's terms that turn up in text on any subject.
    """
    if not enabled(config):
        return SearchResult([])
    limit = config.hindsight.recall_max_query_chars or _MAX_QUERY_CHARS
    query = redact(query[: limit + _MAX_QUERY_CHARS])[:limit]
    # The server refuses a query with no word in it.
    if not re.search(r"\w", query):
        return SearchResult([])
    options = {
        "query": query,
        "types": config.hindsight.recall_types,
        "budget": config.hindsight.recall_budget,
        "max_tokens": _ASKED_TOKENS,
    }
    try:
        server = server_of(config)
        seconds = config.hindsight.recall_timeout if timeout is None else timeout
        client = Client(server.url, server.token)
        results = client.recall(bank_name(repo, config, caller), options, seconds)
    except GitmemError as error:
        return SearchResult([], f"nothing from Hindsight: {error}")
    terms = set(words.terms(query))
    kept = [each for each in results if _is_relevant(each, terms, terms - {*everyday}, config)]
    # Without a reranker, the server's order reflects recency as much as the question.
    if all(_score(result, "reranker") is None for result in kept):
        kept.sort(key=lambda result: -(_score(result, "semantic") or 0))
    packed = _within_budget(kept, config.hindsight.recall_max_tokens * _CHARS_PER_TOKEN)
    own = _own_documents(repo, packed) if repo else []
    return SearchResult([_memory(result, is_ours=result in own) for result in packed])


def _is_relevant(
    result: dict[str, Any], terms: set[str], specific: set[str], config: Config
) -> bool:
    """Judge by the reranker or, since what a cosine means depends on the embedder, else by that."""
    text, score = _text(result, "text").strip(), _score(result, "reranker")
    shared = terms.intersection(words.terms(text))
    floor, (unshared, vague) = config.hindsight.recall_min_relevance, _MIN_RELEVANCE
    if score is None:
        # Older servers give no scores, and the server's keyword search matches on any one word.
        has_most_words = 2 * len(shared) > len(terms) and shared & specific
        if text and specific and (has_most_words or not result.get("scores")):
            return True
        score = _score(result, "semantic")
        floor, (unshared, vague) = config.hindsight.recall_min_similarity, _MIN_COSINE
    if not shared & specific:
        floor = max(floor, unshared if specific else vague)
    return bool(text) and score is not None and score >= floor


def _within_budget(results: list[dict[str, Any]], room: int) -> list[dict[str, Any]]:
    """The best of each of our documents, and all of others', cut so that several fit."""
    longest = room // _MIN_RESULTS
    packed = []
    seen: set[str] = set()
    for result in results:
        text, document = _text(result, "text").strip(), _text(result, "document_id")
        marks = {text, document} if re.match(r"gitmem:\w+:(?:commit|entry):", document) else {text}
        if marks & seen:
            continue
        seen |= marks
        text = shortened(text, longest)
        room -= len(text)
        if room < 0:
            break
        packed.append({**result, "text": text})
    return packed


def _own_documents(repo: Repo, results: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The results from this repository, as against others that share the bank."""
    # Looking a first commit up is quick; walking to it is not.
    has_commit, own_tag = cache(repo.commit_id), cache(origin_tag)
    return [
        result
        for result in results
        if (match := re.match(r"gitmem:([0-9a-f]+):", _text(result, "document_id")))
        and (has_commit(match[1]) or own_tag(repo) in str(result.get("tags")))
    ]


def _memory(result: dict[str, Any], *, is_ours: bool) -> Memory:
    metadata = result.get("metadata")
    own = metadata if is_ours else None
    return Memory(
        text=result["text"],
        type=_text(result, "type"),
        date=_text(result, "mentioned_at"),
        document=_text(result, "document_id"),
        similarity=_score(result, "semantic"),
        entry=_text(own, "entry"),
        commit=_text(own, "commit"),
        title=_text(metadata, "title") or result["text"].partition("\n")[0][:100],
        session=_text(metadata, "session_id"),
    )


def _text(table: object, key: str) -> str:
    value = table.get(key) if isinstance(table, dict) else None
    return value if isinstance(value, str) else ""


def _score(result: dict[str, Any], key: str) -> float | None:
    scores = result.get("scores")
    value = scores.get(key) if isinstance(scores, dict) else None
    return value if isinstance(value, int | float) else None
