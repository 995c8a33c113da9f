"""Searching a worktree's entries, records and history: for a question, and for a prompt."""

import re
import time
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from gitmem.errors import GitmemError
from gitmem.git import history
from gitmem.git.repo import Repo
from gitmem.recall import conversations, index, ranking, results
from gitmem.recall import query as queries
from gitmem.recall.documents import Document
from gitmem.recall.index import CONVERSATIONS, FILES, HISTORY, PAGES, Index
from gitmem.recall.query import Query
from gitmem.recall.ranking import Hit
from gitmem.recall.results import COMMIT, CONVERSATION, DEFAULT_LIMIT, ENTRY, PAGE, Answer, Reason
from gitmem.store import ties
from gitmem.store.conversations import Reader
from gitmem.store.entry import INSTRUCTIONS, Entry
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store
from gitmem.system import Progress, no_progress
from gitmem.system.process import OutOfTime, time_limit
from gitmem.text import words

# Time limits for a prompt. Most take a tenth of these; the slack is for a busy machine.
PROMPT_SECONDS = 1.5
_STEP_SECONDS = 0.6  # for indexing new commits, and again for the history of the named code
_PROMPT_COMMITS = 3000  # a prompt indexes at most this many; the background does the rest
_MIN_CANDIDATES = 40  # scored from each source, or as many as were asked for
_QUESTION_EMBEDS, _PROMPT_EMBEDS = 30, 3  # documents that get their missing vectors at once
_MAX_HOPS, _MAX_NEIGHBOURS = 2, 50  # in following links from the top hits
_SPELLED_AS_CODE = r"[_`]|\w(?:\(|::|\.\w)|[a-z][A-Z]"


class Options(NamedTuple):
    """What a search may return. It leaves out the instruction files that the agent `loads`.

    With the name of a `model`, it goes by meaning too. Only a `reader` gets kept conversations.
    A result whose key is in `shown` will not be shown again, so it is not checked for staleness.
    """

    include_mined: bool = True
    loads: Callable[[Entry], bool] = lambda entry: False
    model: str = ""
    reader: Reader | None = None
    shown: Container[str] = ()

    def shown_for(self, store: Store, entry: Entry) -> list[Entry]:
        """Return what may be shown for an entry: itself, its successors, or nothing."""
        return [
            each
            for each in store.successors(entry) or [entry]
            if not store.is_retired(each) and (self.include_mined or not each.mined)
            if each.origin != INSTRUCTIONS or not self.loads(each)
        ]


FOR_PERSON, FOR_AGENT = Options(), Options(include_mined=False)


def recall(
    repo: Repo,
    question: str,
    limit: int = DEFAULT_LIMIT,
    *,
    deep: bool = False,
    options: Options = FOR_PERSON,
    progress: Progress = no_progress,
) -> Answer:
    """Update the index and answer a question. `deep` goes on even after a confident hit."""
    disk = Snapshot.disk(repo)

    def answer(opened: Index) -> Answer:
        opened.sync_all(disk, options.reader, progress)
        search = _Search(disk, opened, options, question, limit, is_prompt=False)
        files, commits = search.ranked(FILES, CONVERSATIONS), search.ranked(HISTORY)
        hits = ranking.for_question(search.query, files, commits, search.ranked(PAGES))
        if hits and not deep and ranking.is_confident(search.query, hits):
            best = search.results(hits[:1])
            if not best[0].stale:
                return Answer(best, True, _unmatched_words(question, search.query, hits[:1]))
        hits = search.with_linked(hits)[:limit]
        missing = _unmatched_words(question, search.query, hits)
        return Answer(search.results(hits)[:limit], False, missing)

    return index.using(repo, answer)


def for_prompt(disk: Snapshot, prompt: str, options: Options = FOR_AGENT) -> Answer:
    """Return the reasons to add to a prompt. If time runs out, index in the background."""
    repo, deadline = disk.repo, time.monotonic() + PROMPT_SECONDS

    def choose(opened: Index) -> list[Reason]:
        with time_limit(_seconds_until(deadline)):
            opened.sync_files(disk)
            opened.sync_conversations(repo, options.reader)
        is_current = False
        with suppress(OutOfTime), time_limit(min(_seconds_until(deadline), _STEP_SECONDS)):
            is_current = opened.sync_history(repo, newest=_PROMPT_COMMITS)
        search = _Search(disk, opened, options, prompt, DEFAULT_LIMIT, is_prompt=True)
        files, commits = search.ranked(FILES, CONVERSATIONS), search.ranked(HISTORY)
        hits = ranking.for_prompt(search.query, files, commits)
        if not is_current:
            index.update_in_background(repo)
            # The index may still have the commits of another branch.
            hits = [hit for hit in hits if _is_on_this_branch(repo, hit.document)]
        by_name, end = [], min(deadline, time.monotonic() + _STEP_SECONDS)
        if search.query.is_report or re.search(_SPELLED_AS_CODE, prompt):
            by_name = search.at_named_code(prompt, end)
        found = results.alternate(by_name, search.results(hits, _seconds_until(end)))
        # Commits go after entries and conversations.
        return results.distinct(sorted(found, key=lambda each: (each.weak, each.kind == COMMIT)))

    with suppress(GitmemError):
        try:
            if not queries.is_routine(prompt):
                return Answer(index.using(repo, choose, wait=PROMPT_SECONDS / 4), False, [])
        except OutOfTime:
            index.update_in_background(repo)
    return Answer([], False, [])


def reason_of(disk: Snapshot, document: Document, retired: str = "") -> Reason:
    """Return a document as a result. `retired` names the entry that matched in its place."""
    store = disk.store
    if not (entry := store.at(document.key)):
        return document.reason
    is_stale = False
    if document.kind == ENTRY and entry.sources:
        # Most prompts get nothing that cites code.
        from gitmem.code import verify

        is_stale = any(check.is_stale for check in verify.check(disk.repo, [entry]))
    older = [retired, *(replaced.name for replaced in store.replaces(entry))]
    replaces = tuple(dict.fromkeys(filter(None, older)))
    return document.reason._replace(stale=is_stale, replaces=replaces, note=store.caveat(entry))


class _Search:
    """One question or prompt, put to an index that is up to date."""

    def __init__(
        self,
        disk: Snapshot,
        opened: Index,
        options: Options,
        text: str,
        limit: int,
        is_prompt: bool,
    ) -> None:
        self._disk, self._store, self._index, self._options = disk, disk.store, opened, options
        self._max_candidates, self._is_prompt = max(limit, _MIN_CANDIDATES), is_prompt
        size = opened.count(FILES, HISTORY, CONVERSATIONS, PAGES)
        self.query = queries.parse(text, size, opened.frequencies)
        self._meaning = None
        if options.model and self.query.terms:
            # Slow to import, and a search by words does not need it.
            from gitmem.recall import meaning

            embeds = _PROMPT_EMBEDS if is_prompt else _QUESTION_EMBEDS
            self._meaning = meaning.of(disk.repo, opened, options.model, text, embeds)

    def ranked(self, *sources: str) -> list[Hit]:
        """Return the hits of these sources, best first. Each source is judged by itself."""
        hits = []
        for source in sources:
            # Any history is large enough for a match by chance.
            pool = ranking.MAX_POOL if source == HISTORY else self._index.count(source)
            current = self._with_successors(self._scored(source))
            hits += ranking.with_competition(self.query, current, pool)
        return ranking.best_first(hits)

    def _scored(self, source: str) -> list[Hit]:
        query = self.query
        meaning = self._meaning if source in (FILES, HISTORY) else None
        candidates = set(self._showable(self._index.matching(source, query.forms)))
        if meaning:
            nearest = (d for d in meaning.nearest if (d.kind == COMMIT) == (source == HISTORY))
            candidates.update(self._showable(nearest))
        hits = ranking.best_first(ranking.score(query, each) for each in candidates)
        if meaning:
            for at, hit in enumerate(hits):
                cosine = meaning.cosine(hit.document, may_embed=at < ranking.TOP)
                hits[at] = ranking.with_meaning(query, hit, cosine, is_prompt=self._is_prompt)
        return ranking.best_first(hits)

    def _showable(self, documents: Iterable[Document]) -> Iterator[Document]:
        return islice(filter(self._shown_for, documents), self._max_candidates)

    def _shown_for(self, document: Document) -> list[Document]:
        if document.kind == CONVERSATION:
            return [document] if conversations.may_read(self._options.reader, document) else []
        if document.kind in (COMMIT, PAGE):
            return [document]
        entry = self._store.at(document.key)
        shown = self._options.shown_for(self._store, entry) if entry else []
        if shown == [entry]:
            return [document]
        return [each for successor in shown for each in self._index.at(FILES, successor.path)]

    def _with_successors(self, hits: list[Hit]) -> list[Hit]:
        """Put its successors in the place of a retired file, and keep the best of any copies."""
        best: dict[object, Hit] = {}
        for hit in hits:
            for shown in self._shown_for(hit.document):
                by_text = shown.kind in (COMMIT, CONVERSATION, INSTRUCTIONS)
                key = (shown.head, shown.body) if by_text else (shown.kind, shown.ref, shown.line)
                retired = "" if shown is hit.document else hit.document.ref
                best.setdefault(key, hit._replace(document=shown, replaces=retired))
        return list(best.values())

    def with_linked(self, hits: list[Hit]) -> list[Hit]:
        """Keep the top hits as they are, and rank what they link with among the others."""
        top, rest = hits[: ranking.TOP], hits[ranking.TOP :]
        origins = [hit for hit in top if not hit.weak]
        seen = {hit.document.key for hit in hits}
        for _ in range(_MAX_HOPS):
            reached = [hit for origin in origins for hit in self._linked(origin, seen)]
            if reached:
                rest = ranking.best_first(rest + reached)
            origins = reached[: ranking.TOP]
        return top + rest

    def _linked(self, origin: Hit, seen: set[str]) -> Iterator[Hit]:
        """Yield the entries linked with a hit, at half its score, and add them to `seen`."""
        store, entry = self._store, self._store.at(origin.document.key)
        if not entry or entry.origin == INSTRUCTIONS:
            return
        linked = [target for link in entry.links if (target := store.target(entry, link))]
        linked += [source for source, _ in store.inbound(entry)]
        for other in linked[:_MAX_NEIGHBOURS]:
            if other.path not in seen and other in self._options.shown_for(store, other):
                seen.add(other.path)
                for document in self._index.at(FILES, other.path)[:1]:
                    hit = ranking.score(self.query, document)
                    yield hit._replace(score=origin.score / 2, odds=origin.odds, via=entry.name)

    def results(self, hits: list[Hit], seconds: float = 0) -> list[Reason]:
        """Turn hits into results, whose scores start from the best relevance and never rise.

        A passage comes with the others on its subject. A commit comes whole, with its revert, and
        with what replaced it if `seconds` suffice.
        """
        repo, shown, found = self._disk.repo, self._options.shown, []
        top = score = max((hit.relevance for hit in hits), default=0)
        for hit in hits:
            score = min(score, top * hit.score / hits[0].score)
            if (result := hit.document.reason).key not in shown:
                result = reason_of(self._disk, hit.document, hit.replaces)
            found.append(result._replace(score=round(score, 3), weak=hit.weak, via=hit.via))
        if ids := [each.ref for each in found if each.kind == COMMIT and each.key not in shown]:
            from gitmem.recall import commit_reasons

            citing = {other for id in ids for other in self._index.citing(id)}
            # Until it is current, the index may hold the commits of another branch.
            here = [id for id in sorted(citing) if history.contains(repo, "HEAD", id)]
            found = commit_reasons.with_later(repo, found, seconds, here)
        return conversations.with_related(self._index, self._options.reader, found)

    def at_named_code(self, prompt: str, end: float) -> list[Reason]:
        """Return the reasons behind the code that a prompt names. Broad rules wait for a read."""
        # Most prompts name no code.
        from gitmem.recall import commit_reasons, named_code, reasons

        store, reader, task = self._store, self._options.reader, commit_reasons.Task.of(prompt)

        def is_specific(reason: Reason) -> bool:
            if not (entry := store.at(reason.path)):
                return not reason.weak
            is_cited = reason.how in (ties.SOURCE, ties.MENTION) and entry.origin != INSTRUCTIONS
            return is_cited and entry in self._options.shown_for(store, entry)

        by_place = []
        for place in named_code.places(self._disk, prompt, self.query, _seconds_until(end)):
            found = reasons.at(self._disk.repo, store, place, task, _seconds_until(end), reader)
            by_place.append(list(filter(is_specific, found)))
        return named_code.best(by_place)


def _seconds_until(end: float) -> float:
    return max(end - time.monotonic(), 0)


def _is_on_this_branch(repo: Repo, document: Document) -> bool:
    return document.kind != COMMIT or history.contains(repo, "HEAD", document.key)


def _unmatched_words(question: str, query: Query, hits: list[Hit]) -> list[str]:
    """Return the question's specific words that no hit has."""
    found = {t.spelling for t in query.terms if any(t.stem in hit.found for hit in hits)}
    lacking = {term.spelling for term in query.terms if term.specific} - found
    # A pair from inside a run of Chinese may not be a word at all.
    return [word for word in dict.fromkeys(words.split(question)) if word in lacking]
