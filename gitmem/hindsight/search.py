"""Asking the server, under a deadline, for the memories that answer a question."""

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
_REQUESTED_TOKENS = 100_000
_CHARS_PER_TOKEN = 4
_MIN_RESULTS = 3
_MAX_QUERY_CHARS = 20_000
# A memory's minimum score by the reranker, and else by cosine. In each pair, the first applies if
# it shares no specific word with the query, and the second if the query has none.
_MIN_RELEVANCE, _MIN_COSINE = (0.1, 0.9), (0.35, 0.7)


class Memory(NamedTuple):
    """A fact from the server. `entry` and `commit` are set only if it is from this repository.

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
    """Return memories, best first. It never starts the daemon, and a failure is only a warning.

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
        "max_tokens": _REQUESTED_TOKENS,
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
    local = _from_this_repo(repo, packed) if repo else []
    return SearchResult([_memory(result, is_local=result in local) for result in packed])


def _is_relevant(
    result: dict[str, Any], terms: set[str], specific: set[str], config: Config
) -> bool:
    """Judge by the reranker's score, or else by the cosine, which depends on the embedder."""
    text, score = _text(result, "text").strip(), _score(result, "reranker")
    shared = terms.intersection(words.terms(text))
    floor, (if_unshared, if_vague) = config.hindsight.recall_min_relevance, _MIN_RELEVANCE
    if score is None:
        # Older servers give no scores, and the server's keyword search matches on any one word.
        has_most_words = 2 * len(shared) > len(terms) and shared & specific
        if text and specific and (has_most_words or not result.get("scores")):
            return True
        score = _score(result, "semantic")
        floor, (if_unshared, if_vague) = config.hindsight.recall_min_similarity, _MIN_COSINE
    if not shared & specific:
        floor = max(floor, if_unshared if specific else if_vague)
    return bool(text) and score is not None and score >= floor


def _within_budget(results: list[dict[str, Any]], room: int) -> list[dict[str, Any]]:
    """Fit results into `room` characters. Of an entry's or a commit's, only the best is kept."""
    longest = room // _MIN_RESULTS
    packed = []
    seen: set[str] = set()
    for result in results:
        text, document = _text(result, "text").strip(), _text(result, "document_id")
        keys = {text, document} if re.match(r"gitmem:\w+:(?:commit|entry):", document) else {text}
        if keys & seen:
            continue
        seen |= keys
        text = shortened(text, longest)
        room -= len(text)
        if room < 0:
            break
        packed.append({**result, "text": text})
    return packed


def _from_this_repo(repo: Repo, results: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the results from this repository. Others may share the bank."""
    # A document's id has its root commit. Looking that up is quick; walking to ours is not.
    has_commit, own_tag = cache(repo.commit_id), cache(origin_tag)
    return [
        result
        for result in results
        if (match := re.match(r"gitmem:([0-9a-f]+):", _text(result, "document_id")))
        and (has_commit(match[1]) or own_tag(repo) in str(result.get("tags")))
    ]


def _memory(result: dict[str, Any], *, is_local: bool) -> Memory:
    metadata = result.get("metadata")
    local = metadata if is_local else None
    return Memory(
        text=result["text"],
        type=_text(result, "type"),
        date=_text(result, "mentioned_at"),
        document=_text(result, "document_id"),
        similarity=_score(result, "semantic"),
        entry=_text(local, "entry"),
        commit=_text(local, "commit"),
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
