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

# How a commit is tied: to the very lines, to those around them, to a symbol that fits the task, by
# a message that fits it, or only to the file.
LINES, NEAR, SYMBOL, TASK, FILE = "lines", "near", "symbol", "task", "file"

# How the note starts of a commit whose lines here are no more.
GONE = ("reverted by", "its lines")

# What a commit is worth by what it did at a line. Less is left if that was since replaced, if the
# line is only nearby, or if the commit only matters because another amends it.
_MARKS = {WROTE: 1.0, REMOVED: 0.6, MOVED: 0.6, NAMED: 0.25}
_REPLACED, _NEAR, _AMENDED = 0.45, 0.4, 0.7
# What a message without prose is worth, if its subject gives a reason and if it does not.
_ONLY_A_SUBJECT, _ONLY_A_POINTER = 0.6, 0.01
# How much a commit loses for each that is newer, and gains if its message or code fits the task.
_BY_AGE, _BY_MESSAGE, _BY_CODE = 0.1, 10, 3
# Among all of a file's commits, one that changed this many lines counts half.
_LARGE = 100
# BM25: a title's weight, how much length counts, and how soon more mentions stop counting.
_TITLE, _BY_LENGTH, _SATURATION = 3, 0.7, 1.5
_FITS = 0.4
_MAX_LATER, _MAX_FILES, _SEARCHED = 2, 3, 500
# A commit that wrote more lines than this is a feature, which a later fix does not amend.
_ONE_DECISION = 40
_UPKEEP = r"(?i)dependabot|renovate|pre-commit|github-actions|\b(?:bump|release|deps|translat)"


class Task(NamedTuple):
    """What the asker is doing, as checksums of its terms: a prompt's words are not always kept."""

    terms: frozenset[int] = frozenset()

    @classmethod
    def of(cls, text: str) -> "Task":
        return cls(frozenset(_checksums(words.terms(text))))

    def fits(self, texts: Mapping[str, tuple[str, str]]) -> dict[str, float]:
        """How well each title and body matches, by BM25 among these texts. The best has about 1."""
        if not (self.terms and texts):
            return dict.fromkeys(texts, 0)
        terms = {key: [words.terms(part) for part in text] for key, text in texts.items()}
        usual = sum(len(body) for _, body in terms.values()) / len(terms) + 1
        held: dict[str, dict[int, float]] = {}
        for key, (title, body) in terms.items():
            in_title, in_body = (Counter(_checksums(part)) for part in (title, body))
            damping = 1 - _BY_LENGTH + _BY_LENGTH * len(body) / usual
            counts = {t: _TITLE * in_title[t] + in_body[t] / damping for t in self.terms}
            held[key] = {
                term: count / (count + _SATURATION) for term, count in counts.items() if count
            }
        holders = Counter(term for own in held.values() for term in own)
        rarity = {term: math.log((len(held) + 2) / count) for term, count in holders.items()}
        scores = {key: sum(rarity[t] * own[t] for t in own) for key, own in held.items()}
        # The best of texts that all match by chance is still a poor match.
        best = max(*scores.values(), math.log(len(held) + 2))
        return {key: (score / best) ** 2 for key, score in scores.items()}


NO_TASK = Task()


def _checksums(terms: Iterable[str]) -> Iterable[int]:
    return map(zlib.crc32, map(str.encode, terms))


class Focus(NamedTuple):
    """The lines asked about, how many around them count too, and how each fits the task.

    With no `spans` it is the whole file. An `is_broad` one is too long to be about any one thing.
    """

    spans: Spans = ()
    margin: int = 0
    fits: Mapping[int, float] = {}
    is_broad: bool = True


class _Tied(NamedTuple):
    """`replacers` are the commits that replaced what it wrote here, and `stands` if any is left."""

    trace: Trace
    score: float
    how: str
    replacers: list[str]
    stands: bool


def behind(
    repo: Repo, rev: str, traces: Sequence[Trace], focus: Focus, task: Task, most: int
) -> list[Reason]:
    """The reasons among the `most` closely tied commits, best first. A bare one is weak."""
    tied = _closest(traces, focus, most)
    read = _Messages(repo, rev, tied, [trace.commit for trace in traces[:_SEARCHED]])
    whole = {id: read.reason(id) for id in tied if read.weights[id]}
    fits = task.fits({id: (each.title, each.text[:3000]) for id, each in whole.items()})
    scores = {id: tied[id].score * read.weights[id] * (1 + _BY_MESSAGE * fits[id]) for id in whole}
    found = []
    for id, reason in whole.items():
        # An amendment may say only what changed, so it needs the decision that it amends.
        score = max([scores[id], *(_AMENDED * scores.get(each.ref, 0) for each in reason.later)])
        # A list, a table or a terse subject may be the rule. For a task, they come after the rest.
        may_help = task.terms and (reason.text or fits[id] >= _FITS)
        weak = read.weights[id] == _ONLY_A_POINTER and not may_help
        how = TASK if tied[id].how == FILE and fits[id] >= _FITS else tied[id].how
        found.append(reason._replace(score=round(score / (1 + _BY_MESSAGE), 4), weak=weak, how=how))
    return sorted(found, key=lambda each: (each.weak, -each.score))


def with_later(
    repo: Repo, found: Sequence[Reason], seconds: float, may_cite: Sequence[str] = ()
) -> list[Reason]:
    """Give the commits that a search found their whole text, and what replaced or amended them."""
    ids = [each.ref for each in found if each.kind == COMMIT]
    traces = []
    with suppress(GitmemError):
        traces = list(_traces_of(repo, ids, time.monotonic() + seconds)) if seconds else []
    # Of a commit's files, one in which its lines were replaced counts.
    traces.sort(key=lambda trace: trace.lines.keys() <= _MARKS.keys())
    tied = _closest(traces + [Trace(id, "", 0, {}) for id in ids], Focus(), len(ids))
    try:
        read = _Messages(repo, "HEAD", tied, may_cite)
    except GitmemError:
        return list(found)

    def completed(reason: Reason) -> Reason:
        whole = read.reason(reason.ref)
        return reason._replace(text=redact(whole.text), note=whole.note, later=whole.later)

    return [completed(each) if each.kind == COMMIT else each for each in found]


def _traces_of(repo: Repo, ids: Sequence[str], deadline: float) -> Iterator[Trace]:
    """Yield what became of the lines of each commit that changed only a few files.

    Its release notes and lock files have the longest history, and rewriting them amends nothing.
    """
    for id, changed in changes.of_commits(repo, [(id, "") for id in ids]).items():
        for change in [each for each in changed if is_authored(each.path)] or changed:
            if len(changed) <= _MAX_FILES and (left := deadline - time.monotonic()) > 0:
                since = lineage.of_file(repo, "HEAD", change.path, left, back_to=id)
                yield from (each for each in since if each.commit == id)


class _Messages:
    """The messages of some tied commits, and of those that revert, cite or rewrite them.

    A commit that cites another is looked for among the newest, and those that `may_cite`.
    """

    def __init__(
        self, repo: Repo, rev: str, tied: Mapping[str, _Tied], may_cite: Sequence[str]
    ) -> None:
        replacers = [id for each in tied.values() for id in each.replacers]
        short_ids = [id[:7] for id in tied]
        self._tied = tied
        self._citers = history.mentioning(repo, rev, short_ids, _SEARCHED, [*may_cite, *replacers])
        read = (*commits.by_id(repo, [*tied, *replacers]), *self._citers)
        self._commits = {each.id: each for each in read}
        self.weights = {each.id: _weight(each) for each in read}
        for id, each in tied.items():
            if self.weights[id] and _only_reformats(repo, each.trace):
                self.weights[id] = 0

    def reason(self, id: str) -> Reason:
        """Return a commit with those that amend it, and with what amends them in turn."""
        commit, tied, later = self._commits[id], self._tied[id], self._later(id)
        later += [last for other in later for last in self._later(other)[:1]]
        note = ""
        if reverts := [other for other in later if _reverts(self._commits[other], commit)]:
            note = f"reverted by {reverts[0][:10]}"
        elif tied.replacers:
            lines = "some of its lines" if tied.stands else "its lines"
            by = " and ".join(other[:10] for other in tied.replacers)
            note = f"{lines} were since replaced by {by}"
        after = (_reason(self._commits[each], f"after {id[:10]}") for each in dict.fromkeys(later))
        return _reason(commit, note)._replace(later=tuple(after))

    def _later(self, id: str) -> list[str]:
        """Its revert, or the newest commit that cites it, and what rewrote it and says why."""
        citing = [each for each in self._citers if _cites(each, id)]
        citing.sort(key=lambda each: not _reverts(each, self._commits[id]))
        ids = [each.id for each in citing[:1]]
        if (tied := self._tied.get(id)) and (not tied.stands or tied.trace.size <= _ONE_DECISION):
            ids += tied.replacers
        return [other for other in ids if self.weights[other] >= _ONLY_A_SUBJECT]


def _reason(commit: Commit, note: str) -> Reason:
    text, date = messages.without_trailers(commit.body), commit.date[:10]
    about = Reason(COMMIT, commit.id, commit.subject, text, type=COMMIT, date=date)
    return about._replace(author=commit.author, note=note)


def _closest(traces: Sequence[Trace], focus: Focus, most: int) -> dict[str, _Tied]:
    """Return the commits that are tied most closely to the focus, by id."""
    found: dict[str, _Tied] = {}
    for age, each in enumerate(filter(None, (_tie(trace, focus) for trace in traces))):
        found.setdefault(each.trace.commit, each._replace(score=each.score / (1 + age) ** _BY_AGE))
    return dict(sorted(found.items(), key=lambda pair: -pair[1].score)[:most])


def _tie(trace: Trace, focus: Focus) -> _Tied | None:
    if not trace.lines:
        # Without its patch, it is known only to have changed the file.
        return _Tied(trace, 1 / (1 + _BY_CODE), FILE, [], True) if focus.is_broad else None
    scores: dict[str, tuple[float, str]] = {}
    for mark, lines in trace.lines.items():
        distance = _distance(lines, focus.spans) if focus.spans else 0 if lines else math.inf
        fit = sum(focus.fits.get(line, 0) for line in lines) / max(len(lines), 1)
        if distance > focus.margin and (focus.is_broad or not fit):
            continue
        if focus.is_broad:
            closeness, how = (1 + _BY_CODE * fit) / (1 + _BY_CODE), SYMBOL if fit >= _FITS else FILE
        else:
            closeness, how = (_NEAR * max(distance**-0.5, fit), NEAR) if distance else (1, LINES)
        scores[mark] = closeness * _MARKS.get(mark, _REPLACED), how
    if not scores:
        return None
    score, how = max(scores.values())
    score /= 1 + (focus.is_broad and trace.size / _LARGE)
    replacers = sorted(scores.keys() - _MARKS.keys(), key=lambda id: (-scores[id][0], id))[
        :_MAX_LATER
    ]
    return _Tied(trace, score, how, replacers, not scores.keys().isdisjoint(_MARKS))


def _distance(lines: Sequence[int], spans: Spans) -> float:
    """How many lines lie between the nearest of each. `lines` are in order."""
    nearest = (
        max(first - line, line - last, 0)
        for first, last in spans
        for at in [bisect_left(lines, first)]
        for line in lines[max(at - 1, 0) : at + 1]
    )
    return min(nearest, default=math.inf)


def _weight(commit: Commit) -> float:
    """How far a message can be a reason. A bare one may still name a record or a pull request."""
    has_prose = messages.has_prose(commit.message)
    if messages.is_machine_made(commit.subject, commit.author):
        # Coding agents commit as bots too, and do give reasons.
        is_upkeep = re.search(_UPKEEP, f"{commit.author} {commit.subject}")
        is_agents = not (is_upkeep or messages.is_machine_made(commit.subject, ""))
        return 1 if is_agents and has_prose else 0
    if has_prose and messages.pull_request(commit.subject):
        # A squashed message lists the subjects that went into it, which tell of passing states.
        return 1 / (1 + min(commit.message.count("\n* "), 40) / 4)
    if has_prose:
        return 1
    if messages.is_revert(commit.message) or messages.states_a_reason(commit.subject):
        return _ONLY_A_SUBJECT
    return _ONLY_A_POINTER


def _cites(later: Commit, id: str) -> bool:
    """Whether a message gives this id. A merge's only lists what it merged."""
    if id[:7] not in later.message or len(later.parents) > 1:
        return False
    return any(map(id.startswith, re.findall(rf"\b{id[:7]}[0-9a-f]*", later.message)))


def _reverts(later: Commit, commit: Commit) -> bool:
    return messages.undoes(later.message, commit.id, commit.subject)


def _only_reformats(repo: Repo, trace: Trace) -> bool:
    """Whether it kept the code and its words. Indentation or a bracket alone can be a fix."""
    if list(trace.lines) != [MOVED]:
        return False
    # Few commits need this, and it parses the file twice.
    from gitmem.code.outline import Outlines

    try:
        revs = (f"{trace.commit}^", trace.commit)
        old, new = (Outlines(Snapshot.commit(repo, rev)).get(trace.path) for rev in revs)
    except GitmemError:
        return True
    if not (old and new and (new.language or new.is_markdown)):
        return not (old and new) or old.text.split() == new.text.split()
    return old.fingerprint() == new.fingerprint()
