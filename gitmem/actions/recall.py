"""Answering a question or an agent's prompt from the index and Hindsight together."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from gitmem.config.load import Config
from gitmem.git.repo import Repo
from gitmem.hindsight import server
from gitmem.hindsight.server import Caller
from gitmem.recall import documents, search
from gitmem.recall import query as queries
from gitmem.recall.results import (
    COMMIT,
    DEFAULT_LIMIT,
    HINDSIGHT,
    Answer,
    Reason,
    alternate,
    distinct,
)
from gitmem.recall.search import FOR_PERSON, Options
from gitmem.store.conversations import Reader
from gitmem.store.snapshot import Snapshot
from gitmem.system import Progress, no_progress
from gitmem.text import words

if TYPE_CHECKING:
    from gitmem.hindsight.search import Memory, SearchResult

_UNSCORED = 0.5


def for_question(
    repo: Repo,
    config: Config,
    question: str,
    limit: int = DEFAULT_LIMIT,
    *,
    deep: bool = False,
    local: bool = False,
    reader: Reader | None = None,
    progress: Progress = no_progress,
) -> Answer:
    """Update the index and answer a question. `deep` goes on even after a confident hit."""
    options = Options(model=_model(config), reader=reader)
    answer = search.recall(repo, question, limit, deep=deep, options=options, progress=progress)
    if options.model:
        from gitmem.recall import embedding

        answer = answer._replace(warning=embedding.fault(options.model))
    if local or not server.enabled(config):
        return answer
    memories, warning = _ask_server(repo, config, question, Caller())
    results = merge(answer.results, memories, repo, options)[:limit]
    remembered = " ".join(each.text for each in results if each.kind == HINDSIGHT).casefold()
    missing = [word for word in answer.missing if word.casefold() not in remembered]
    return Answer(results, answer.confident, missing, warning or answer.warning)


def for_prompt(
    disk: Snapshot | None,
    config: Config,
    prompt: str,
    seconds: float,
    caller: Caller,
    options: Options,
    own_session: str = "",
) -> Answer:
    """Find what is relevant enough to add to a prompt, waiting at most `seconds` for Hindsight.

    The server's copy of the turns of `own_session` is left out.
    """
    options = options._replace(include_mined=config.recall.inject_mined, model=_model(config))
    answer = search.for_prompt(disk, prompt, options) if disk else Answer([], False, [])
    if not server.enabled(config):
        return answer
    repo, timeout = disk.repo if disk else None, min(config.hindsight.recall_timeout, seconds)
    memories, warning = _ask_server(repo, config, prompt, caller, timeout)
    memories = [each for each in memories if not own_session or each.session != own_session]
    results = merge(answer.results, memories, repo, options)
    return answer._replace(results=results, warning=warning)


def _model(config: Config) -> str:
    return config.recall.model if config.recall.semantic else ""


def _ask_server(
    repo: Repo | None, config: Config, text: str, caller: Caller, timeout: float | None = None
) -> "SearchResult":
    # It loads the HTTP client, which most prompts have no use for.
    from gitmem.hindsight import search as remote

    terms = queries.parse(text, 0, lambda _: {}).terms
    everyday = set(words.terms(text)) - {term.stem for term in terms if term.specific}
    return (
        remote.search(repo, config, text, caller, timeout, everyday)
        if terms
        else remote.SearchResult([])
    )


def merge(
    results: list[Reason],
    memories: Iterable["Memory"],
    repo: Repo | None = None,
    options: Options = FOR_PERSON,
) -> list[Reason]:
    """Alternate local results with the memories that they do not have already."""
    disk = Snapshot.disk(repo) if repo else None
    known = {key for each in results for key in (each.ref, each.text) if key}
    # An amended or rebased commit has a new id, and the title it had.
    titles = {each.title for each in results if each.kind == COMMIT}
    added = []
    for memory in memories:
        if not (memory.commit and memory.title in titles):
            added += [r for r in _results_of(memory, disk, options) if not {r.ref, r.text} & known]
    # What is weak, or is here only by a link, comes after everything that matched.
    matched = [None if each.via or each.weak else each for each in results]
    merged = distinct(alternate(matched, added) + results)
    for n in range(1, len(merged)):
        merged[n] = merged[n]._replace(score=min(merged[n].score, merged[n - 1].score))
    return merged


def _results_of(memory: "Memory", disk: Snapshot | None, options: Options) -> list[Reason]:
    """Convert a memory. The server's copy of an entry may be old, so the work tree's is used."""
    score = _UNSCORED if memory.similarity is None else round(memory.similarity, 3)
    if disk and memory.entry and (entry := disk.store.by_name.get(memory.entry)):
        found = (
            search.reason_of(disk, document, "" if each is entry else entry.name)
            for each in options.shown_for(disk.store, entry)
            for document in documents.of_entry(disk.store, each)
        )
        return [each._replace(score=score) for each in found]
    ref = memory.entry or memory.commit or memory.document
    date, text = memory.date[:10], memory.text
    if memory.commit:
        text = text.partition(f"\n\nCommit {memory.commit[:7]}")[0]
    return [Reason(HINDSIGHT, ref, memory.title, text, score, False, False, memory.type, date)]
