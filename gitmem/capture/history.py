"""Rank what a careful reader of history would look at: reverts, repeated fixes and reasons.

Messages are read first, and diffs only for the episodes that come out on top.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from operator import attrgetter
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

_LONGEST_SKIM = 700
# How many messages are searched for a reason, for each episode that is wanted.
_SCORED_FOR_EACH = 20
# What a revert or a repeated fix gains over a commit that explains itself as well.
_HEAD_START = {REVERT: 0.12, FIXES: 0.04}
_UNEXPLAINED, _GOOD = 0.6, 0.68
_RANK = attrgetter("rank")
_FEWEST_FIXES, _MOST_FIXES, _LARGEST_FIX = 3, 6, 40
_MOST_BLAMED, _LONG_HISTORY = 50, 1000
# Below this rank, a message has no cue that it gives a reason, and only a model can use it.
WEAKEST = 0.5


class Episode(NamedTuple):
    """Commits to read together, newest first.

    `source` is the function that they all fixed, and `paths` are the files that held it then.
    """

    kind: str
    rank: float
    commits: Sequence[Commit]
    source: Source | None = None
    paths: Sequence[str] = ()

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
            return quote._replace(comment=old and old._replace(path=paths.get(old.path, old.path)))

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
                for each in commits.in_range(repo, revs or "HEAD", patches=False):
                    if not reasons.is_machine_made(each.subject, each.author):
                        self._commits[each.id] = each
        if self.unread and not self._commits:
            history.count(repo, revs or "HEAD")

    @contextmanager
    def tolerating(self) -> Iterator[None]:
        try:
            yield
        except GitFailed as error:
            self.unread.append(error)

    def warnings(self) -> list[str]:
        return [f"left out a part of history: {each}" for each in self.unread[:1]]

    def read(self, episodes: Iterable[Episode]) -> Iterator[tuple[Episode, MinedChange]]:
        """Yield the episodes whose code still exists, each with its newest change."""
        seen: set[str] = set()
        for episode in episodes:
            lead = episode.commits[0]
            # A change that was made twice, or picked to a branch, must not use up two places.
            words = reasons.without_trailers(lead.body)
            if {lead.id, words} & seen:
                continue
            with self.tolerating():
                change = self.renames.followed(self._mine(episode))
                # An empty commit is made for its message.
                is_living = episode.kind in (FIXES, MARKED)
                if change.diffs and not episode.source:
                    quoted = [each.quotes for each in change.lessons] or [()]
                    is_living = any(sources.survives(self.repo, change.diffs, x) for x in quoted)
                if is_living:
                    seen |= {words, *(each.id for each in episode.commits)} - {""}
                    yield episode, change

    def _mine(self, episode: Episode) -> MinedChange:
        change = lessons.mine(commits.read(self.repo, episode.commits[0].id), self._threshold)
        found = change.lessons
        if episode.source:
            found = [lessons.of_fixes(episode.source.symbol, episode.commits)]
        elif episode.kind == REVERT and not any(each.explicit for each in found):
            found = found or lessons.of_revert(change.commit)
        else:
            return change
        found = [each._replace(score=round(episode.rank, 2)) for each in found]
        return change._replace(lessons=found if episode.rank >= self._threshold else [])

    def ranked(self, wanted: int, reserved: int = 0) -> Iterator[Episode]:
        """Yield the episodes, best first. Nothing says yet that their code still exists.

        The first places are `reserved` for that many reverts and as many repeated fixes, in whose
        diffs a model can see what the ranking of their messages cannot.
        """
        past = self._commits.values()
        marked = [c for c in past if markers.mentions_marker(c.body) and _score(c) == 1]
        reverts, undone = self._reverts()
        standing = [each for each in past if each.id not in undone]
        found = [Episode(MARKED, 1, [each]) for each in (*marked, *self._wrote(MARKED_LINE))]
        found += [*reverts, *self._reasoned(standing, _SCORED_FOR_EACH * wanted)]
        # Tracing a file line by line is slow, so only the most fixed files are traced.
        fixes = self._fixes(standing, most_files=max(3, min(wanted // 5, 20)))
        comments = (Episode(COMMENT, _UNEXPLAINED, [each]) for each in self._wrote(BINDING_LINE))
        if reserved or len(past) < _LONG_HISTORY:
            found += fixes
        found.sort(key=_RANK, reverse=True)
        for kind in (REVERT, FIXES):
            yield from [x for x in found if x.kind == kind and x.rank >= _UNEXPLAINED][:reserved]
        good = [each for each in found if each.rank >= _GOOD]
        yield from good
        # Tracing a long history costs as much as all the rest, so it waits until reasons run low.
        yield from sorted([*found[len(good) :], *fixes, *comments], key=_RANK, reverse=True)

    def _reasoned(self, standing: Sequence[Commit], most: int) -> Iterator[Episode]:
        """Yield an episode for each commit. Only the `most` likely are searched for a reason."""
        lost = drafted.lost(self.repo, Ledger(self.repo))
        skimmed = sorted(((_skim(each), each) for each in standing), key=lambda pair: -pair[0])
        paths = self._paths(each.id for _, each in skimmed[:most])
        for place, (rough, commit) in enumerate(skimmed):
            rank = rough * WEAKEST
            if (place < most or lost) and (found := lessons.in_message(commit.message)):
                # A reason loses if it is about a feature, a large squash, or no product code.
                product = sum(map(_is_product, paths.get(commit.id, ())))
                parts = max(product, commit.body.count("\n\n* "), 2)
                loss = 0.05 * math.log2(parts / 2) if product else 0.1
                # The whole body must promise as much as the passages that would be quoted.
                rank = max(min(found[0].score - loss, rough), min(found[0].score, _UNEXPLAINED))
                # A draft that nobody got to review comes back, however many better ones there are.
                if drafted.mark_of(found[0]) in lost:
                    rank = 2
            if rank:
                yield Episode(REASON, rank, [commit])

    def _paths(self, ids: Iterable[str]) -> dict[str, list[str]]:
        with self.tolerating():
            changed = changes.of_commits(self.repo, [(id, "") for id in ids], "--no-renames")
            return {id: [each.path for each in some] for id, some in changed.items()}
        return {}

    def _wrote(self, pattern: str) -> Iterator[Commit]:
        """Yield the commits that wrote today's comments of one kind."""
        found = grouped(
            (path, int(number))
            for path, number, text in listing.lines_matching(self.repo, pattern)
            if any(sign in text for sign in (*comment_openers(path), "*"))
        )
        in_code = (x for x in found if comment_openers(x) and is_authored(x))
        for path in islice(in_code, _MOST_BLAMED):
            origins = history.line_origins(self.repo, path, found[path]).values()
            yield from (self._commits[id] for id in origins if id in self._commits)

    def _reverts(self) -> tuple[list[Episode], set[str]]:
        """Return the reverts that stand, each with what it undid, and all commits that fell."""
        found, undone = [], set()
        named = {x: c for c in reversed(self._commits.values()) for x in (c.id[:7], c.subject)}
        for commit in self._commits.values():
            if commit.id in undone or not reasons.is_revert(commit.message):
                continue
            old = list(
                dict.fromkeys(filter(None, map(named.get, reasons.reverted(commit.message))))
            )
            undone |= {each.id for each in old}
            # The revert of a revert only makes the change again.
            if not any(reasons.is_revert(each.message) for each in old):
                rank = min((_score(commit) or _skim(commit)) + _HEAD_START[REVERT], 0.99)
                found.append(Episode(REVERT, rank, [commit, *old[:2]]))
        return found, undone | {each.commits[0].id for each in found}

    def _fixes(self, standing: Sequence[Commit], most_files: int) -> Iterator[Episode]:
        fixes = {each.id: each for each in standing if _is_bug_fix(each.subject)}
        edits = Counter(path for paths in self._paths(fixes).values() for path in paths)
        hot = (path for path, n in edits.most_common() if n >= _FEWEST_FIXES)
        living = (path for path in hot if path in self.renames.tracked and _is_product(path))
        for path in islice(living, most_files):
            with self.tolerating():
                yield from self._fixes_in(path, fixes)

    def _fixes_in(self, path: str, fixes: Mapping[str, Commit]) -> Iterator[Episode]:
        """Yield the functions of a file that had several small fixes within a year."""
        outline = Outline(path, self.repo.blobs([f"HEAD:{path}"])[0] or b"")
        owners, by_symbol = outline.owners(), defaultdict(set)
        classes = {name.rpartition(".")[0] for name in owners.values()}
        traces = lineage.of_file(self.repo, "HEAD", path)
        for trace in traces:
            held = Counter(owners.get(line, "") for some in trace.lines.values() for line in some)
            if held and trace.commit in fixes and trace.size <= _LARGEST_FIX:
                by_symbol[held.most_common(1)[0][0]].add(trace.commit)
        for name, fixed in by_symbol.items():
            every = [each for id, each in fixes.items() if id in fixed]
            year_before = [f"{int(x.date[:4] or 0) - 1}{x.date[4:]}" for x in every]
            runs = (
                [x for x in every[at:][:_MOST_FIXES] if x.date >= start]
                for at, start in enumerate(year_before)
            )
            group = next((run for run in runs if len(run) >= _FEWEST_FIXES), [])
            if group and name and name not in classes:
                rank = min(max(_UNEXPLAINED, *map(_score, group)) + _HEAD_START[FIXES], 0.99)
                source, ids = Source(path, name, outline.fingerprint(name)), {x.id for x in group}
                paths = sorted({trace.path for trace in traces if trace.commit in ids})
                yield Episode(FIXES, rank, group, source, paths)


def drafts(repo: Repo, episode: Episode, change: MinedChange) -> list[Draft]:
    """Cite a change's lessons, with the episode's other commits and its function."""
    others = "".join(
        f"\nCommit `{each.id[:12]}`, {each.date[:10]}: {redact(each.subject)[:200]}"
        for each in episode.commits[1:]
    )
    own = (str(episode.source),) if episode.source else ()
    return [
        each._replace(origin=each.origin + others, sources=own or each.sources)
        for each in sources.cited_drafts(repo, change)
    ]


def _is_bug_fix(subject: str) -> bool:
    says_so = reasons.is_fix(subject) or " fix" in subject.lower()
    return says_so and "typo" not in subject and not worth.is_chore(subject, ())


def _is_product(path: str) -> bool:
    is_aside = is_support(path) or is_manifest(path)
    return not is_aside and is_authored(path)


def _score(commit: Commit) -> float:
    """Score the lesson in a commit's message, or return 0 if it has none."""
    found = lessons.in_message(commit.message)
    return found[0].score if found else 0


def _skim(commit: Commit) -> float:
    """Score a body as if all of it were a reason. One too short to explain anything scores 0."""
    body = reasons.without_trailers(commit.body[:_LONGEST_SKIM])
    return worth.score(body, commit.subject, (), is_clear=True) if reasons.length(body) >= 7 else 0
