"""Rank what a careful reader of history would look at: reverts, repeated fixes and reasons.

Messages are read first, and diffs only for the episodes that come out on top.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from gitmem.capture import drafted, lessons, markers, sources, worth
from gitmem.capture.comments import BINDING_LINE, MARKED_LINE, comment_openers
from gitmem.capture.draft import Draft, MinedChange, Quote
from gitmem.code.outline import Outline
from gitmem.git import changes, commits, history, lineage, listing
from gitmem.git.commits import Commit
from gitmem.git.repo import GitFailed, Repo
from gitmem.store.items import Source
from gitmem.store.ledger import Ledger
from gitmem.text import reasons
from gitmem.text.keys import grouped
from gitmem.text.paths import is_authored, is_manifest, is_support
from gitmem.text.redact import redact

REVERT, FIXES, REASON, MARKED, COMMENT = "revert", "repeated-fix", "reason", "marker", "comment"

_MAX_SKIMMED = 700
# How many messages are searched for a reason, for each episode that is wanted.
_SCORED_PER_EPISODE = 20
# What a revert or a repeated fix gains over a commit that explains itself as well.
_BONUS = {REVERT: 0.12, FIXES: 0.04}
_UNEXPLAINED_RANK, _GOOD_RANK = 0.6, 0.68
_MIN_FIXES, _MAX_FIXES, _MAX_FIX_LINES = 3, 6, 40
_MAX_BLAMED_FILES = 50
_LONG_HISTORY = 1000
# Below this rank, a message has no cue that it gives a reason, and only a model can use it.
WEAKEST = 0.5


class Episode(NamedTuple):
    """Commits to read together, newest first."""

    kind: str
    rank: float
    commits: Sequence[Commit]
    source: Source | None = None  # The function that they all fixed.
    paths: Sequence[str] = ()  # The files that it was in at the time.

    @property
    def id(self) -> str:
        return f"{self.kind}-{self.commits[0].id[:12]}"


class Renames:
    """Where the files of past commits are now. History is searched only if one has gone."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo

    @cached_property
    def tracked(self) -> set[str]:
        return set(listing.in_commit(self._repo, "HEAD"))

    @cached_property
    def _present_paths(self) -> dict[str, str]:
        # Exact renames are found without reading the files, which the clone may lack.
        for similarity in ("50%", "100%"):
            with suppress(GitFailed):
                log = changes.log(self._repo, "--diff-filter=R", f"--find-renames={similarity}")
                renames = reversed(list(changes.with_last_path(log)))
                return {each.old_path: now for each, now in renames if now in self.tracked}
        return {}

    def now(self, path: str) -> str:
        return path if path in self.tracked else self._present_paths.get(path, path)

    def followed(self, change: MinedChange) -> MinedChange:
        """Return a change with its files where they are now."""
        paths = {diff.path: self.now(diff.path) for diff in change.diffs if diff.status != "D"}

        def moved(quote: Quote) -> Quote:
            old = quote.comment
            new = old._replace(path=paths.get(old.path, old.path)) if old else None
            return quote._replace(comment=new)

        diffs = [diff._replace(path=paths.get(diff.path, diff.path)) for diff in change.diffs]
        found = [each._replace(quotes=tuple(map(moved, each.quotes))) for each in change.lessons]
        return MinedChange(change.commit, diffs, found)


class Past:
    """The history of `revs`. What git cannot read is left out, and its error is in `unread`."""

    def __init__(self, repo: Repo, revs: str, threshold: float) -> None:
        self.repo, self._threshold = repo, threshold
        self.renames = Renames(repo)
        self.unread: list[GitFailed] = []
        self._commits: dict[str, Commit] = {}
        with self.tolerating():
            if revs or repo.commit_id("HEAD"):
                for commit in commits.in_range(repo, revs or "HEAD", patches=False):
                    if not reasons.is_machine_made(commit.subject, commit.author):
                        self._commits[commit.id] = commit
        if self.unread and not self._commits:
            history.count(repo, revs or "HEAD")

    @contextmanager
    def tolerating(self) -> Iterator[None]:
        try:
            yield
        except GitFailed as error:
            self.unread.append(error)

    def warnings(self) -> list[str]:
        return [f"left out a part of history: {error}" for error in self.unread[:1]]

    def read(self, episodes: Iterable[Episode]) -> Iterator[tuple[Episode, MinedChange]]:
        """Yield the episodes whose code still exists, each with its newest change."""
        seen: set[str] = set()
        for episode in episodes:
            newest = episode.commits[0]
            # A change that was made twice, or picked to a branch, must not use up two places.
            body = reasons.without_trailers(newest.body)
            if {newest.id, body} & seen:
                continue
            with self.tolerating():
                change = self.renames.followed(self._mine(episode))
                # An empty commit is made for its message.
                still_exists = episode.kind in (FIXES, MARKED)
                if change.diffs and not episode.source:
                    quoted = [lesson.quotes for lesson in change.lessons] or [()]
                    still_exists = any(sources.survives(self.repo, change.diffs, q) for q in quoted)
                if still_exists:
                    seen |= {body, *(each.id for each in episode.commits)} - {""}
                    yield episode, change

    def _mine(self, episode: Episode) -> MinedChange:
        change = lessons.mine(commits.read(self.repo, episode.commits[0].id), self._threshold)
        drafts = change.lessons
        if episode.source:
            drafts = [lessons.of_fixes(episode.source.symbol, episode.commits)]
        elif episode.kind == REVERT and not any(draft.explicit for draft in drafts):
            drafts = drafts or lessons.of_revert(change.commit)
        else:
            return change
        drafts = [draft._replace(score=round(episode.rank, 2)) for draft in drafts]
        return change._replace(lessons=drafts if episode.rank >= self._threshold else [])

    def ranked(self, wanted: int, reserved: int = 0) -> Iterator[Episode]:
        """Yield the episodes, best first. Whether their code still exists is left to `read`.

        The first places are `reserved` for that many reverts and as many repeated fixes, in whose
        diffs a model can see what the ranking of their messages cannot.
        """
        past = self._commits.values()
        marked = [c for c in past if markers.mentions_marker(c.body) and _score(c) == 1]
        reverts, undone = self._reverts()
        in_effect = [each for each in past if each.id not in undone]
        marked += self._comment_commits(MARKED_LINE)
        found = [Episode(MARKED, 1, [commit]) for commit in marked]
        found += [*reverts, *self._reasoned(in_effect, _SCORED_PER_EPISODE * wanted)]
        # Tracing a file line by line is slow, so only the most fixed files are traced.
        fixes = self._fixes(in_effect, max_files=max(3, min(wanted // 5, 20)))
        commenting = self._comment_commits(BINDING_LINE)
        comments = (Episode(COMMENT, _UNEXPLAINED_RANK, [commit]) for commit in commenting)
        if reserved or len(past) < _LONG_HISTORY:
            found += fixes
        found.sort(key=lambda each: -each.rank)
        for kind in (REVERT, FIXES):
            of_kind = [each for each in found if each.kind == kind]
            yield from [each for each in of_kind if each.rank >= _UNEXPLAINED_RANK][:reserved]
        good = [each for each in found if each.rank >= _GOOD_RANK]
        yield from good
        # Tracing a long history costs as much as all the rest, so it waits until reasons run low.
        yield from sorted([*found[len(good) :], *fixes, *comments], key=lambda each: -each.rank)

    def _reasoned(self, in_effect: Sequence[Commit], limit: int) -> Iterator[Episode]:
        """Yield an episode for each commit. Only the best `limit` are searched for a reason."""
        lost = drafted.lost(self.repo, Ledger(self.repo))
        skimmed = sorted(((_skim(each), each) for each in in_effect), key=lambda pair: -pair[0])
        paths = self._paths(each.id for _, each in skimmed[:limit])
        for place, (estimate, commit) in enumerate(skimmed):
            rank = estimate * WEAKEST
            if (place < limit or lost) and (found := lessons.in_message(commit.message)):
                # A reason ranks lower if it is about a feature, a large squash, or no product code.
                product = sum(map(_is_product, paths.get(commit.id, ())))
                parts = max(product, commit.body.count("\n\n* "), 2)
                penalty = 0.05 * math.log2(parts / 2) if product else 0.1
                score = found[0].score
                # The whole body must promise as much as the passages that would be quoted.
                rank = max(min(score - penalty, estimate), min(score, _UNEXPLAINED_RANK))
                # A draft that nobody got to review comes back, however many better ones there are.
                if drafted.mark_of(found[0]) in lost:
                    rank = 2
            if rank:
                yield Episode(REASON, rank, [commit])

    def _paths(self, ids: Iterable[str]) -> dict[str, list[str]]:
        with self.tolerating():
            changed = changes.of_commits(self.repo, [(id, "") for id in ids], "--no-renames")
            return {id: [file.path for file in files] for id, files in changed.items()}
        return {}

    def _comment_commits(self, pattern: str) -> Iterator[Commit]:
        """Yield the commits that wrote today's comments of one kind."""
        lines = grouped(
            (path, int(number))
            for path, number, text in listing.lines_matching(self.repo, pattern)
            if any(sign in text for sign in (*comment_openers(path), "*"))
        )
        in_code = (path for path in lines if comment_openers(path) and is_authored(path))
        for path in islice(in_code, _MAX_BLAMED_FILES):
            origins = history.line_origins(self.repo, path, lines[path]).values()
            yield from (self._commits[id] for id in origins if id in self._commits)

    def _reverts(self) -> tuple[list[Episode], set[str]]:
        """Return the reverts still in effect, and the ids of those and of all undone commits."""
        found, undone = [], set()
        named = {key: c for c in reversed(self._commits.values()) for key in (c.id[:7], c.subject)}
        for commit in self._commits.values():
            if commit.id in undone or not reasons.is_revert(commit.message):
                continue
            keys = reasons.reverted(commit.message)
            old = list(dict.fromkeys(named[key] for key in keys if key in named))
            undone |= {each.id for each in old}
            # The revert of a revert only makes the change again.
            if not any(reasons.is_revert(each.message) for each in old):
                rank = min((_score(commit) or _skim(commit)) + _BONUS[REVERT], 0.99)
                found.append(Episode(REVERT, rank, [commit, *old[:2]]))
        return found, undone | {each.commits[0].id for each in found}

    def _fixes(self, in_effect: Sequence[Commit], max_files: int) -> Iterator[Episode]:
        fixes = {each.id: each for each in in_effect if _is_bug_fix(each.subject)}
        edits = Counter(path for paths in self._paths(fixes).values() for path in paths)
        fixed = (path for path, n in edits.most_common() if n >= _MIN_FIXES)
        product = (path for path in fixed if path in self.renames.tracked and _is_product(path))
        for path in islice(product, max_files):
            with self.tolerating():
                yield from self._fixes_in(path, fixes)

    def _fixes_in(self, path: str, fixes: Mapping[str, Commit]) -> Iterator[Episode]:
        """Yield the functions of a file that had several small fixes within a year."""
        outline = Outline(path, self.repo.blobs([f"HEAD:{path}"])[0] or b"")
        owners, by_symbol = outline.owners(), defaultdict(set)
        classes = {name.rpartition(".")[0] for name in owners.values()}
        traces = lineage.of_file(self.repo, "HEAD", path)
        for trace in traces:
            lines = chain.from_iterable(trace.lines.values())
            symbols = Counter(owners.get(line, "") for line in lines)
            if symbols and trace.commit in fixes and trace.size <= _MAX_FIX_LINES:
                by_symbol[symbols.most_common(1)[0][0]].add(trace.commit)
        for name, fixed in by_symbol.items():
            group = _within_a_year([fix for id, fix in fixes.items() if id in fixed])
            if group and name and name not in classes:
                rank = min(max(_UNEXPLAINED_RANK, *map(_score, group)) + _BONUS[FIXES], 0.99)
                source = Source(path, name, outline.fingerprint(name))
                ids = {fix.id for fix in group}
                paths = sorted({trace.path for trace in traces if trace.commit in ids})
                yield Episode(FIXES, rank, group, source, paths)


def drafts(repo: Repo, episode: Episode, change: MinedChange) -> list[Draft]:
    """Cite a change's lessons, with the episode's other commits and its function."""
    others = "".join(
        f"\nCommit `{each.id[:12]}`, {each.date[:10]}: {redact(each.subject)[:200]}"
        for each in episode.commits[1:]
    )
    function = (str(episode.source),) if episode.source else ()
    return [
        each._replace(origin=each.origin + others, sources=function or each.sources)
        for each in sources.cited_drafts(repo, change)
    ]


def _within_a_year(newest_first: Sequence[Commit]) -> list[Commit]:
    """Return the latest group of enough fixes that were made within one year, or []."""
    for index, last in enumerate(newest_first):
        year_before = f"{int(last.date[:4] or 0) - 1}{last.date[4:]}"
        group = [fix for fix in newest_first[index : index + _MAX_FIXES] if fix.date >= year_before]
        if len(group) >= _MIN_FIXES:
            return group
    return []


def _is_bug_fix(subject: str) -> bool:
    mentions_fix = reasons.is_fix(subject) or " fix" in subject.lower()
    return mentions_fix and "typo" not in subject and not worth.is_chore(subject, ())


def _is_product(path: str) -> bool:
    return not is_support(path) and not is_manifest(path) and is_authored(path)


def _score(commit: Commit) -> float:
    """Score the lesson in a commit's message, or return 0 if it has none."""
    found = lessons.in_message(commit.message)
    return found[0].score if found else 0


def _skim(commit: Commit) -> float:
    """Score a body as if all of it were a reason. One too short to explain anything scores 0."""
    body = reasons.without_trailers(commit.body[:_MAX_SKIMMED])
    return worth.score(body, commit.subject, (), is_clear=True) if reasons.length(body) >= 7 else 0
