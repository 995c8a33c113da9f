"""The commits behind some lines as reasons: ranked, and each with its revert or amendment."""

import math
import re
import time
import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from gitmem.errors import GitmemError
from gitmem.git import changes, commits, history, lineage
from gitmem.git.commits import Commit
from gitmem.git.history import Spans
from gitmem.git.lineage import MOVED, NAMED, REMOVED, WROTE, Trace
from gitmem.git.repo import Repo
from gitmem.recall.results import COMMIT, Reason
from gitmem.store.snapshot import Snapshot
from gitmem.text import reasons as messages
from gitmem.text import words
from gitmem.text.paths import is_authored
from gitmem.text.redact import redact

# How a commit relates to a place: it changed the very lines, those around them, or a symbol that
# matches the task; its message matches the task; or it only changed the file.
LINES, NEAR, SYMBOL, TASK, FILE = "lines", "near", "symbol", "task", "file"

# The starts of the notes on commits whose lines here were reverted or all replaced.
GONE = ("reverted by", "its lines")

# A commit's score is a product of these factors. First, by what it did at a line.
_MARK_WEIGHTS = {WROTE: 1.0, REMOVED: 0.6, MOVED: 0.6, NAMED: 0.25}
_REPLACED_WEIGHT = 0.45  # if another commit has since replaced the line
_NEAR_WEIGHT = 0.4  # if the line is only near those asked about
_AMENDED_WEIGHT = 0.7  # the share of an amendment's score that the amended commit gets
_SUBJECT_ONLY_WEIGHT, _UNEXPLAINED_WEIGHT = 0.6, 0.01  # if only the subject explains, or nothing
_HALF_WEIGHT_SQUASHED, _MAX_SQUASHED = 4, 40  # subjects listed in a squashed message
_AGE_DECAY = 0.1  # the score is divided by its rank in time, to this power
_MESSAGE_BOOST, _CODE_BOOST = 10, 3  # times how well its message, or its code, matches the task
_HALF_WEIGHT_LINES = 100  # for a whole file, a commit that changed this many lines counts half

_TITLE_WEIGHT, _LENGTH_DAMPING, _SATURATION = 3, 0.7, 1.5  # BM25; the last two are its b and k1
_MIN_MATCH = 0.4  # from this value of `Task.matches`, a text is about the task
_MAX_REPLACERS, _MAX_TRACED_FILES = 2, 3  # for one commit
_SEARCHED = 500  # how many of the newest commits are searched for one that cites another
_MAX_AMENDED_LINES = 40  # a larger commit is a feature, which a later fix does not amend
_UPKEEP = r"(?i)dependabot|renovate|pre-commit|github-actions|\b(?:bump|release|deps|translat)"


class Task(NamedTuple):
    """What the user is doing. Its terms are checksums, as a prompt's words may not be stored."""

    terms: frozenset[int] = frozenset()

    @classmethod
    def of(cls, text: str) -> "Task":
        return cls(frozenset(_checksums(words.terms(text))))

    def matches(self, texts: Mapping[str, tuple[str, str]]) -> dict[str, float]:
        """Score each title and body from 0 to 1, by BM25 among these texts."""
        if not (self.terms and texts):
            return dict.fromkeys(texts, 0)
        terms = {key: [words.terms(part) for part in text] for key, text in texts.items()}
        mean_length = sum(len(body) for _, body in terms.values()) / len(terms) + 1
        found: dict[str, dict[int, float]] = {}
        for key, (title, body) in terms.items():
            in_title, in_body = (Counter(_checksums(part)) for part in (title, body))
            damping = 1 - _LENGTH_DAMPING + _LENGTH_DAMPING * len(body) / mean_length
            counts = {t: _TITLE_WEIGHT * in_title[t] + in_body[t] / damping for t in self.terms}
            found[key] = {term: n / (n + _SATURATION) for term, n in counts.items() if n}
        frequencies = Counter(term for in_text in found.values() for term in in_text)
        rarity = {term: math.log((len(texts) + 2) / count) for term, count in frequencies.items()}
        scores = {key: sum(rarity[term] * n for term, n in found[key].items()) for key in found}
        # The best of texts that all match by chance is still a poor match.
        best = max(*scores.values(), math.log(len(texts) + 2))
        return {key: (score / best) ** 2 for key, score in scores.items()}


NO_TASK = Task()


def _checksums(terms: Iterable[str]) -> Iterable[int]:
    return map(zlib.crc32, map(str.encode, terms))


class Focus(NamedTuple):
    """The lines asked about, how many around them count too, and how each matches the task.

    With no `spans` it is the whole file. An `is_broad` one is too long to be about any one thing.
    """

    spans: Spans = ()
    margin: int = 0
    matches: Mapping[int, float] = {}
    is_broad: bool = True


class _Candidate(NamedTuple):
    """A scored commit. `replacers` rewrote its lines here, and it `survives` if any is left."""

    trace: Trace
    score: float
    how: str
    replacers: list[str]
    survives: bool


def behind(
    repo: Repo, rev: str, traces: Sequence[Trace], focus: Focus, task: Task, limit: int
) -> list[Reason]:
    """Rank the commits closest to the focus as reasons. One that explains nothing is weak."""
    candidates = _closest(traces, focus, limit)
    read = _Messages(repo, rev, candidates, [trace.commit for trace in traces[:_SEARCHED]])
    whole = {id: read.reason(id) for id in candidates if read.weights[id]}
    matches = task.matches({id: (each.title, each.text[:3000]) for id, each in whole.items()})
    boosts = {id: 1 + _MESSAGE_BOOST * matches[id] for id in whole}
    scores = {id: candidates[id].score * read.weights[id] * boosts[id] for id in whole}
    found = []
    for id, reason in whole.items():
        # An amendment may say only what changed, so it needs the decision that it amends.
        inherited = [_AMENDED_WEIGHT * scores.get(later.ref, 0) for later in reason.later]
        score = round(max([scores[id], *inherited]) / (1 + _MESSAGE_BOOST), 4)
        is_on_task = matches[id] >= _MIN_MATCH
        # A list, a table or a terse subject may be the rule. For a task, they come after the rest.
        may_help = task.terms and (reason.text or is_on_task)
        weak = read.weights[id] == _UNEXPLAINED_WEIGHT and not may_help
        how = TASK if candidates[id].how == FILE and is_on_task else candidates[id].how
        found.append(reason._replace(score=score, weak=weak, how=how))
    return sorted(found, key=lambda each: (each.weak, -each.score))


def with_later(
    repo: Repo, found: Sequence[Reason], seconds: float, may_cite: Sequence[str] = ()
) -> list[Reason]:
    """Give the commits that a search found their whole text, and what replaced or amended them."""
    ids = [each.ref for each in found if each.kind == COMMIT]
    traces = []
    with suppress(GitmemError):
        traces = list(_traces_of(repo, ids, time.monotonic() + seconds)) if seconds else []
    # A commit's first trace counts, so put first the files in which its lines were replaced.
    traces.sort(key=lambda trace: trace.lines.keys() <= _MARK_WEIGHTS.keys())
    candidates = _closest(traces + [Trace(id, "", 0, {}) for id in ids], Focus(), len(ids))
    try:
        read = _Messages(repo, "HEAD", candidates, may_cite)
    except GitmemError:
        return list(found)

    def completed(reason: Reason) -> Reason:
        whole = read.reason(reason.ref)
        return reason._replace(text=redact(whole.text), note=whole.note, later=whole.later)

    return [completed(each) if each.kind == COMMIT else each for each in found]


def _traces_of(repo: Repo, ids: Sequence[str], deadline: float) -> Iterator[Trace]:
    """Yield what became of the lines of each commit that changed only a few files.

    Release notes and lock files are skipped: they have long histories, and amend nothing.
    """
    for id, changed in changes.of_commits(repo, [(id, "") for id in ids]).items():
        for change in [each for each in changed if is_authored(each.path)] or changed:
            if len(changed) <= _MAX_TRACED_FILES and (left := deadline - time.monotonic()) > 0:
                since = lineage.of_file(repo, "HEAD", change.path, left, back_to=id)
                yield from (each for each in since if each.commit == id)


class _Messages:
    """The messages of the candidate commits, and of those that revert, cite or rewrite them.

    A commit that cites another is looked for among the newest, and those that `may_cite`.
    """

    def __init__(
        self, repo: Repo, rev: str, candidates: Mapping[str, _Candidate], may_cite: Sequence[str]
    ) -> None:
        replacers = [id for each in candidates.values() for id in each.replacers]
        short_ids = [id[:7] for id in candidates]
        self._candidates = candidates
        self._citers = history.mentioning(repo, rev, short_ids, _SEARCHED, [*may_cite, *replacers])
        read = (*commits.by_id(repo, [*candidates, *replacers]), *self._citers)
        self._commits = {each.id: each for each in read}
        self.weights = {each.id: _weight(each) for each in read}
        for id, each in candidates.items():
            if self.weights[id] and _only_reformats(repo, each.trace):
                self.weights[id] = 0

    def reason(self, id: str) -> Reason:
        """Return a commit with those that amend it, and with what amends them in turn."""
        commit, candidate, later = self._commits[id], self._candidates[id], self._later(id)
        later += [last for other in later for last in self._later(other)[:1]]
        note = ""
        if reverts := [other for other in later if self._reverts(other, id)]:
            note = f"reverted by {reverts[0][:10]}"
        elif candidate.replacers:
            lines = "some of its lines" if candidate.survives else "its lines"
            by = " and ".join(other[:10] for other in candidate.replacers)
            note = f"{lines} were since replaced by {by}"
        after = (_reason(self._commits[each], f"after {id[:10]}") for each in dict.fromkeys(later))
        return _reason(commit, note)._replace(later=tuple(after))

    def _reverts(self, later: str, id: str) -> bool:
        return messages.undoes(self._commits[later].message, id, self._commits[id].subject)

    def _later(self, id: str) -> list[str]:
        """Return its revert or else the newest citing commit, and its rewrites, if explained."""
        citing = [commit.id for commit in self._citers if _cites(commit, id)]
        ids = sorted(citing, key=lambda other: not self._reverts(other, id))[:1]
        candidate = self._candidates.get(id)
        if candidate and (not candidate.survives or candidate.trace.size <= _MAX_AMENDED_LINES):
            ids += candidate.replacers
        return [other for other in ids if self.weights[other] >= _SUBJECT_ONLY_WEIGHT]


def _reason(commit: Commit, note: str) -> Reason:
    text, date = messages.without_trailers(commit.body), commit.date[:10]
    reason = Reason(COMMIT, commit.id, commit.subject, text, type=COMMIT, date=date)
    return reason._replace(author=commit.author, note=note)


def _closest(traces: Sequence[Trace], focus: Focus, limit: int) -> dict[str, _Candidate]:
    """Return the best candidates by commit id. `traces` come newest first."""
    found: dict[str, _Candidate] = {}
    for age, new in enumerate(filter(None, (_candidate(trace, focus) for trace in traces))):
        found.setdefault(new.trace.commit, new._replace(score=new.score / (1 + age) ** _AGE_DECAY))
    return {id: found[id] for id in sorted(found, key=lambda id: -found[id].score)[:limit]}


def _candidate(trace: Trace, focus: Focus) -> _Candidate | None:
    """Score a commit by how close its lines are to the focus, or return None if none is."""
    if not trace.lines:
        # Without its patch, it is known only to have changed the file.
        return _Candidate(trace, 1 / (1 + _CODE_BOOST), FILE, [], True) if focus.is_broad else None
    scores: dict[str, tuple[float, str]] = {}
    for mark, lines in trace.lines.items():
        distance = _distance(lines, focus.spans)
        match = sum(focus.matches.get(line, 0) for line in lines) / max(len(lines), 1)
        if distance > focus.margin and (focus.is_broad or not match):
            continue
        if focus.is_broad:
            closeness = (1 + _CODE_BOOST * match) / (1 + _CODE_BOOST)
            how = SYMBOL if match >= _MIN_MATCH else FILE
        else:
            closeness = _NEAR_WEIGHT * max(distance**-0.5, match) if distance else 1
            how = NEAR if distance else LINES
        scores[mark] = closeness * _MARK_WEIGHTS.get(mark, _REPLACED_WEIGHT), how
    if not scores:
        return None
    score, how = max(scores.values())
    if focus.is_broad:
        score /= 1 + trace.size / _HALF_WEIGHT_LINES
    # Any other mark is the id of a commit that replaced the lines.
    replacers = sorted(scores.keys() - _MARK_WEIGHTS.keys(), key=lambda id: (-scores[id][0], id))
    survives = not scores.keys().isdisjoint(_MARK_WEIGHTS)
    return _Candidate(trace, score, how, replacers[:_MAX_REPLACERS], survives)


def _distance(lines: Sequence[int], spans: Spans) -> float:
    """Return how far the nearest of the sorted `lines` is from a span. No spans mean any line."""
    distance = 0 if lines and not spans else math.inf
    for first, last in spans:
        at = bisect_left(lines, first)
        for line in lines[max(at - 1, 0) : at + 1]:
            distance = min(distance, max(first - line, line - last, 0))
    return distance


def _weight(commit: Commit) -> float:
    """Rate a message as a reason, from 0 to 1. Even a terse one may name a record."""
    has_prose = messages.has_prose(commit.message)
    if messages.is_machine_made(commit.subject, commit.author):
        # Coding agents commit as bots too, and do give reasons.
        is_upkeep = re.search(_UPKEEP, f"{commit.author} {commit.subject}")
        is_coding_agent = not (is_upkeep or messages.is_machine_made(commit.subject, ""))
        return 1 if is_coding_agent and has_prose else 0
    if has_prose and messages.pull_request(commit.subject):
        # A squashed message lists the subjects that went into it, which describe work in progress.
        return 1 / (1 + min(commit.message.count("\n* "), _MAX_SQUASHED) / _HALF_WEIGHT_SQUASHED)
    if has_prose:
        return 1
    if messages.is_revert(commit.message) or messages.states_a_reason(commit.subject):
        return _SUBJECT_ONLY_WEIGHT
    return _UNEXPLAINED_WEIGHT


def _cites(later: Commit, id: str) -> bool:
    """Whether a commit's message mentions this id. A merge only lists what it merged."""
    if id[:7] not in later.message or len(later.parents) > 1:
        return False
    return any(map(id.startswith, re.findall(rf"\b{id[:7]}[0-9a-f]*", later.message)))


def _only_reformats(repo: Repo, trace: Trace) -> bool:
    """Whether a commit only changed layout. It parses, as indentation alone can be a fix."""
    if list(trace.lines) != [MOVED]:
        return False
    # Few commits need this, and it parses the file twice.
    from gitmem.code.outline import Outlines

    try:
        revs = (f"{trace.commit}^", trace.commit)
        old, new = (Outlines(Snapshot.commit(repo, rev)).get(trace.path) for rev in revs)
    except GitmemError:
        return True
    if not (old and new):
        return True
    if new.language or new.is_markdown:
        return old.fingerprint() == new.fingerprint()
    return old.text.split() == new.text.split()
