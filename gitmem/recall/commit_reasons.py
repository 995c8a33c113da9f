"""The commits behind some lines as reasons: ranked, and each with its revert or amendment."""

import math
import re
import time
import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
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
from gitmem.text.redact import redact

# How a commit is tied: to the very lines, to those around them, to a symbol that fits the task, by
# a message that fits it, or only to the file.
LINES, NEAR, SYMBOL, TASK, FILE = "lines", "near", "symbol", "task", "file"

# How the note starts of a commit whose lines here are no more.
GONE = ("reverted by", "its lines")

_MARKS = {WROTE: 1.0, REMOVED: 0.6, MOVED: 0.6, NAMED: 0.25}
_REPLACED, _NEAR, _AMENDED = 0.45, 0.4, 0.7
_BY_A_BOT, _ONLY_A_SUBJECT, _ONLY_A_POINTER = 0.7, 0.6, 0.01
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
    text: str = ""

    @classmethod
    def of(cls, text: str) -> "Task":
        return cls(frozenset(_checksums(words.terms(text))), text)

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
    repo: Repo,
    rev: str,
    traces: Sequence[Trace],
    focus: Focus,
    task: Task,
    most: int,
    may_cite: Sequence[str] = (),
) -> list[Reason]:
    """The reasons among the `most` closely tied commits, best first. A bare one is weak."""
    found: dict[str, _Tied] = {}
    for age, each in enumerate(filter(None, (_tie(trace, focus) for trace in traces))):
        found.setdefault(each.trace.commit, each._replace(score=each.score / (1 + age) ** _BY_AGE))
    tied = {t.trace.commit: t for t in sorted(found.values(), key=lambda t: -t.score)[:most]}
    # Unless it is known to, a commit that follows another up is recent or changed the same file.
    others = [*may_cite, *(trace.commit for trace in traces[:_SEARCHED])]
    related = [id for each in tied.values() for id in each.replacers[:_MAX_LATER]]
    citers = history.mentioning(repo, rev, [id[:7] for id in tied], _SEARCHED, others + related)
    read = {each.id: each for each in (*commits.by_id(repo, [*tied, *related]), *citers)}
    weights = {id: _weight(commit) for id, commit in read.items()}
    for id, each in tied.items():
        if weights[id] and _only_reformats(repo, each.trace):
            weights[id] = 0
    shared = task.fits({id: (read[id].subject, read[id].body[:3000]) for id in tied if weights[id]})

    def later(id: str) -> list[str]:
        """Its revert, or the newest commit that cites it, and what rewrote it and says why."""
        citing = [each for each in citers if _cites(each, id)]
        citing.sort(key=lambda each: not _reverts(each, read[id]))
        own = tied.get(id)
        is_amended = own and (not own.stands or own.trace.size <= _ONE_DECISION)
        ids = [each.id for each in citing[:1]]
        if own and is_amended:
            ids += own.replacers[:_MAX_LATER]
        return [other for other in dict.fromkeys(ids) if weights[other] >= _ONLY_A_SUBJECT]

    def reason(id: str, own: _Tied) -> Reason:
        after = later(id)
        after += [last for other in after for last in later(other)[:1] if last not in after]
        reverted = [other for other in after if _reverts(read[other], read[id])]
        note = f"reverted by {reverted[0][:10]}" if reverted else _replaced(own)
        share = shared.get(id, 0)
        whole = of_commit(read[id])
        # A list, a table or a terse subject may be the rule. For a task, they come after the rest.
        may_help = task.terms and (whole.text or share >= _FITS)
        return whole._replace(
            score=round(own.score * weights[id] * (1 + _BY_MESSAGE * share) / (1 + _BY_MESSAGE), 4),
            weak=weights[id] == _ONLY_A_POINTER and not may_help,
            how=TASK if own.how == FILE and share >= _FITS else own.how,
            note=note,
            later=tuple(
                of_commit(read[other])._replace(note=f"after {id[:10]}") for other in after
            ),
        )

    kept = {id: reason(id, own) for id, own in tied.items() if weights[id]}
    for id, older in kept.items():
        # An amendment may say only what changed, so it needs the decision that it amends.
        amended = (kept[other.ref].score for other in older.later if other.ref in kept)
        kept[id] = older._replace(score=max(older.score, _AMENDED * max(amended, default=0)))
    return sorted(kept.values(), key=lambda each: (each.weak, -each.score))


def with_later(
    repo: Repo, found: Sequence[Reason], seconds: float, may_cite: Sequence[str] = ()
) -> list[Reason]:
    """Give the commits that a search found their whole text, and what replaced or amended them."""
    ids = [each.ref for each in found if each.kind == COMMIT]
    deadline, traces, known = time.monotonic() + seconds, list[Trace](), dict[str, Reason]()
    with suppress(GitmemError):
        known = {each.id: of_commit(each) for each in commits.by_id(repo, ids)}
        traced = [(id, "") for id in ids if seconds > 0]
        for id, changed in changes.of_commits(repo, traced).items():
            for path in (each.path for each in changed if len(changed) <= _MAX_FILES):
                if (left := deadline - time.monotonic()) > 0:
                    since = lineage.of_file(repo, "HEAD", path, left, back_to=id)
                    traces += [each for each in since if each.commit == id]
        traces.sort(key=lambda trace: trace.lines.keys() <= _MARKS.keys())
        traces += [Trace(id, "", 0, {}) for id in ids]
        whole = behind(repo, "HEAD", traces, Focus(), NO_TASK, len(ids), may_cite)
        known |= {each.ref: each for each in whole}
    return [
        r._replace(text=redact(k.text), note=k.note, later=k.later)
        if (k := known.get(r.ref))
        else r
        for r in found
    ]


def of_commit(commit: Commit) -> Reason:
    subject, text = commit.subject, messages.without_trailers(commit.body)
    return Reason(
        COMMIT, commit.id, subject, text, type=COMMIT, date=commit.date[:10], author=commit.author
    )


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
    replacers = sorted(scores.keys() - _MARKS.keys(), key=lambda id: (-scores[id][0], id))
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


def _replaced(tied: _Tied) -> str:
    if not tied.replacers:
        return ""
    lines = "some of its lines" if tied.stands else "its lines"
    return f"{lines} were since replaced by {' and '.join(id[:10] for id in tied.replacers[:2])}"


def _weight(commit: Commit) -> float:
    """How far a message can be a reason. A bare one may still name a record or a pull request."""
    if messages.is_machine_made(commit.subject, commit.author):
        # Coding agents commit as bots too, and do give reasons.
        is_agents = not re.search(_UPKEEP, f"{commit.author} {commit.subject}")
        is_agents = is_agents and not messages.is_machine_made(commit.subject, "")
        return _BY_A_BOT if is_agents and messages.has_prose(commit.message) else 0
    if messages.has_prose(commit.message):
        # A squashed message lists the subjects that went into it, which tell of passing states.
        is_squashed = messages.pull_request(commit.subject)
        return 1 / (1 + min(commit.message.count("\n* "), 40) / 4) if is_squashed else 1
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
