"""Running checks on a change: what it newly breaks, and what it newly waives."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import lru_cache
from itertools import chain, pairwise
from operator import attrgetter
from typing import NamedTuple

from gitmem.checks import (
    BY_CONTENT,
    FROZEN,
    IMPORTS,
    PAIR,
    TEXT,
    UNCHECKED,
    Check,
    Enforced,
    Fault,
    Violation,
    Waived,
    waivers,
)
from gitmem.checks.compare import CheckedFile, Comparison, Sides, Spot
from gitmem.checks.searcher import MAX_MATCHES, TOO_SLOW, Answer, Search, Searcher
from gitmem.code.symbols import HAS_PARSER
from gitmem.errors import GitmemError
from gitmem.git import commits
from gitmem.git.changes import Change, of_commits
from gitmem.git.repo import BlobReader, Repo
from gitmem.store.layout import STORE
from gitmem.store.records import markup
from gitmem.store.snapshot import Snapshot
from gitmem.store.ties import ScopeIndex
from gitmem.system import files
from gitmem.text import globs
from gitmem.text.paths import extension, is_markdown
from gitmem.text.wording import count

_NO_REASON = " (its waiver gives no reason after `--`)"
_CHANGED_SINCE = " (it changed after the commit that waives it)"
_VERBS = {"M": "edited", "T": "replaced", "D": "deleted", "R": "renamed"}
_MAX_BYTES = 4_000_000
_UNREADABLE = f"is over {_MAX_BYTES // 10**6} MB, unreadable, or not fetched"
# As in git, a file is binary if it has a NUL this near its start.
_BINARY_PROBE = 8000


class _CoveredFile(NamedTuple):
    """A changed file, with the checks that cover it now and those that did before the change."""

    change: Change
    now: list[Check]
    then: list[Check]


class Enforcer(ExitStack):
    """A context manager that runs checks. `earlier` are the checks from before the change.

    `unsaved` has an editor's buffers, which are read in place of the files on disk.
    `unchecked` gathers the files that a check covers and could not search, over all runs,
    and `too_slow` has such a file for each entry whose check took too long on one.
    """

    def __init__(
        self, repo: Repo, earlier: Sequence[Check] = (), unsaved: Mapping[str, bytes] = {}
    ) -> None:
        super().__init__()
        self._repo, self._disk = repo, Snapshot.disk(repo)
        self._blobs = self.enter_context(BlobReader(repo))
        # In a replay, one commit's old version of a file is the next one's new version.
        self._file = lru_cache(maxsize=256)(self._read)
        # Matches are small and slow to find, so they are kept for longer than the text.
        self._answers: dict[tuple[str, str], dict[Search, Answer]] = defaultdict(dict)
        self._searcher = self.enter_context(Searcher())
        self._earlier, self._unsaved = earlier, unsaved
        self.unchecked: set[Fault] = set()
        self.too_slow: dict[str, str] = {}

    def run(
        self, checks: Sequence[Check], changes: Sequence[Change], focus: set[str] | None = None
    ) -> Enforced:
        """Find what the changes newly break or waive. With `focus`, only in those files."""
        changed = _with_checks(changes, checks, self._earlier)
        focused = [file for file in changed if focus is None or file.change.path in focus]
        if introduced := self._compare(set(checks), focused):
            # Files that only lose matches matter once a match may have come from them.
            introduced = self._compare({spot.check for spot in introduced}, changed, losses=True)
        violations, waived, _ = _outcome(self._by_path(changed), introduced)
        return Enforced(
            [each for each in violations if focus is None or each.path in focus],
            [each for each in waived if focus is None or each.path in focus],
        )

    def replay(self, checks: Sequence[Check], history: Sequence[str]) -> Iterator[Enforced]:
        """Yield what each commit introduced. In `history`, an id precedes its parent's, or ""."""
        steps = list(pairwise(history))
        changed = of_commits(self._repo, steps) if checks else {}
        for commit, parent in steps:
            outcome = self.run(checks, changed.get(commit, []))
            yield with_trailers(self._repo, outcome, parent, commit)

    def survey(self, checks: Sequence[Check], added: Sequence[Change]) -> Enforced:
        """Find every violation, old or new, and the unused waivers. Pass the files as additions."""
        listed = _with_checks(added, checks)
        violations, waived = list(self._by_path(listed)), []
        unused: list[Waived] = []
        for file in listed:
            faults, path = len(self.unchecked), file.change.path
            spots = self._compare(set(file.now), [file])
            outcome = _outcome((), spots)
            violations += outcome.violations
            waived += outcome.waived
            # Entries show waivers as examples.
            is_code = file.now or not path.startswith(f"{STORE}/")
            source = is_code and self._file(path, file.change.new_id)
            if source and source.waivers and len(self.unchecked) == faults:
                unused += _unused_waivers(source, spots)
        return Enforced(sorted(violations), sorted(waived), unused)

    def _compare(
        self, checks: set[Check], changed: list[_CoveredFile], losses: bool = False
    ) -> list[Spot]:
        """The checks' new matches. Only with `losses` are files that no longer match compared."""
        sides: dict[Check, list[Sides]] = defaultdict(list)
        for change, now, then in changed:
            path = change.path
            to_run = {c for c in now + then if c in checks and c.block.kind in BY_CONTENT}
            if change.old_id == change.new_id and extension(path) == extension(change.old_path):
                # Moving a file changes only what its relative imports mean.
                to_run -= {check for check in set(now) & set(then) if check.block.kind != IMPORTS}
            if change.is_submodule or not to_run:
                continue
            now = [check for check in now if check in to_run]
            after = self._spots(path, change.new_id, now, now, path)
            then = [check for check in then if check in to_run and (losses or after.get(check))]
            # What a file only loses can make nothing new, so it need not be readable.
            needed = [check for check in then if after.get(check)]
            before = self._spots(change.old_path, change.old_id, then, needed, path)
            failed = (set(now) - after.keys()) | (set(then) - before.keys())
            for check in to_run - failed:
                if before.get(check) or after.get(check):
                    old = self._file(change.old_path, change.old_id) if check in before else None
                    sides[check].append((path, old, before.get(check, []), after.get(check, [])))
        return [spot for c in sides for spot in Comparison(c.block).introduced(sides[c])]

    def _spots(
        self, path: str, blob: str, checks: list[Check], needed: list[Check], new_path: str
    ) -> dict[Check, list[Spot]]:
        """Search one version of a file. A check that fails is omitted, and recorded if `needed`."""
        if not checks:
            return {}
        if not (source := self._file(path, blob)):
            for check in needed:
                if check.block.scope.may_parse(path):
                    self._record_unchecked(check, path, _UNREADABLE)
            return {}
        searches = {check: _search_in(source, check) for check in checks}
        answers, spots = self._answers[path, blob], {}
        wanted = [each for each in searches.values() if each and each not in answers]
        answers |= self._searcher.find(source.text, wanted)
        for check, search in searches.items():
            answer = answers[search] if search else []
            if not isinstance(answer, str):
                spots[check] = list(source.spots(check, answer, new_path))
            if (problem := _problem(answer)) and check in needed:
                self._record_unchecked(check, path, problem)
        return spots

    def _read(self, path: str, blob: str) -> CheckedFile | None:
        """Read a blob or, for an id of zeros, the file on disk. None if too large or unreadable."""
        try:
            if blob.strip("0"):
                data = self._blobs.read(blob, _MAX_BYTES + 1)
            elif path in self._unsaved:
                data = self._unsaved[path]
            else:
                data = self._disk.read(path, _MAX_BYTES + 1, follow=False) or b""
        except GitmemError:
            return None
        if data is None:
            return None
        text = files.text_of(data)
        if "\0" in text[:_BINARY_PROBE]:
            return CheckedFile(path, "")
        if path.endswith(".md") and "<!-- gitmem:" in text:
            # Generated blocks quote the rules, and so often what they forbid.
            text = "\n".join(markup.without_generated(text.split("\n")))
        return CheckedFile(path, text) if len(data) <= _MAX_BYTES else None

    def _by_path(self, changed: Sequence[_CoveredFile]) -> Iterator[Violation]:
        """Run the checks that look at which files a change touches: pair, frozen and name."""
        # A change of mode alone leaves the file's content as it was.
        all_paths, covered = [], defaultdict(list)
        for change, now, then in changed:
            if change.status != "M" or change.old_id != change.new_id:
                all_paths.append(change.path)
                for check in {c for c in now + then if c.block.kind not in BY_CONTENT}:
                    covered[check].append(change)
        for check, changes in covered.items():
            if check.block.kind == PAIR:
                problems = _unpaired(check, changes, all_paths)
            elif check.block.kind == FROZEN:
                problems = _frozen_changes(check, changes)
            else:
                problems = self._misnamed(check, changes)
            for path, problem in problems:
                message = f"{problem} {check.block.message}".rstrip()
                yield Violation(path, 1, 1, check.block.severity, message, check)

    def _misnamed(self, check: Check, changes: Sequence[Change]) -> Iterator[tuple[str, str]]:
        search = Search(check.block.pattern)
        as_written = re.sub(r"\^\(\?:(.*)\)\$$", r"\1", search.pattern)
        for path in (c.path for c in changes if _has_new_name(check, c)):
            name = posixpath.basename(path).replace("\n", " ")
            answer = self._searcher.find(name, [search])[search]
            if problem := _problem(answer):
                self._record_unchecked(check, path, problem)
            elif not answer:
                yield path, f"This file's name does not match '{as_written}'."

    def _record_unchecked(self, check: Check, path: str, problem: str) -> None:
        if problem == TOO_SLOW:
            self.too_slow.setdefault(check.entry, path)
        step = f"to exempt it, list it under `except` in {check.path}"
        if check.block.languages and not HAS_PARSER:
            problem = "needs the parser ast-grep-py, which this Python lacks"
            step = f"install gitmem with Python 3.11 to 3.14, or {step}"
        message = f"{check.entry} did not check this file, which {problem}; {step}"
        self.unchecked.add(Fault(path, 1, check.entry, UNCHECKED, message))


def _search_in(source: CheckedFile, check: Check) -> Search | None:
    """The search that a check needs in a file, or None if it cannot match there."""
    block, path, text = check.block, source.path, source.text
    grammar = block.scope.grammar_for(path, text) if block.languages else ""
    can_match = text and (grammar or not block.languages) and block.may_match(text, path)
    return Search(block.pattern, grammar, path if grammar else "") if can_match else None


def _problem(answer: Answer) -> str:
    """Why a search did not reach the end of its file, if it did not."""
    if isinstance(answer, str):
        return answer if answer == TOO_SLOW else f"cannot be searched ({answer})"
    return f"has {MAX_MATCHES:,} matches or more" if len(answer) == MAX_MATCHES else ""


def _unused_waivers(source: CheckedFile, spots: Iterable[Spot]) -> Iterator[Waived]:
    """Yield the waivers that are beside no match, except for examples in a Markdown page."""
    used = {spot.waiver for spot in spots if spot.waiver and spot.waiver.is_for(spot.check)}
    is_page, lines = is_markdown(source.path), source.text.split("\n")
    for line, on_line in source.waivers.items():
        if not is_page or lines[line - 1].startswith("<!--", on_line[0].span[0]):
            unused = (waiver for waiver in on_line if waiver not in used)
            yield from (Waived(source.path, line, each.entry, each.reason) for each in unused)


def _outcome(by_path: Iterable[Violation], spots: Iterable[Spot]) -> Enforced:
    violations: dict[object, Violation] = {}
    waived = set()
    for spot in spots:
        path, line, column = spot.path, spot.line, spot.column
        check, block, waiver = spot.check, spot.check.block, spot.waiver
        if waiver and spot.is_waived:
            waived.add(Waived(path, line, check.entry, waiver.reason))
            continue
        message = block.message or check.title
        if waiver and waiver.is_for(check):
            message += _NO_REASON
        elif waiver:
            message += f" (its waiver is for {waiver.entry})"
        comment = waivers.comment_for(path, check.entry, spot.source.text, line)
        found = Violation(path, line, column, block.severity, message, check, spot.code)
        # A text check reports a line once, however often it matches there.
        key = (check, path, line, 0 if block.kind == TEXT else column)
        violations.setdefault(key, found._replace(comment=comment))
    return Enforced(sorted([*by_path, *violations.values()]), sorted(waived))


def _with_checks(
    changes: Sequence[Change], checks: Sequence[Check], earlier: Sequence[Check] = ()
) -> list[_CoveredFile]:
    """Find each file's checks through an index, since both may number in the thousands."""
    now: ScopeIndex[Check] = ScopeIndex()
    then: ScopeIndex[Check] = ScopeIndex()
    by_pattern: dict[object, list[Check]] = defaultdict(list)
    for check in checks:
        now.add(check.block.scope, check)
        then.add(check.block.scope, check)
        by_pattern[check.block.kind, check.block.pattern, check.block.languages].append(check)
    # A change may move a folder, and its check's globs with it.
    for old in (check.block for check in earlier):
        then.add(old.scope, *by_pattern[old.kind, old.pattern, old.languages])

    def covering(index: ScopeIndex[Check], path: str) -> list[Check]:
        found = (check for _, group in index.covering(path) for check in group)
        return list(dict.fromkeys(check for check in found if not check.is_written_in(path)))

    covered = []
    for change in (each for each in changes if each.status != "U"):
        after = [] if change.status == "D" else covering(now, change.path)
        before = [] if change.status == "A" else covering(then, change.old_path)
        covered.append(_CoveredFile(change, after, before))
    return covered


def with_trailers(
    repo: Repo, outcome: Enforced, base: str, tip: str, uncommitted: Sequence[Change] = ()
) -> Enforced:
    """Apply the waivers in a branch's messages, to the checks that have no line for a comment."""
    if all(violation.check.block.kind in BY_CONTENT for violation in outcome.violations):
        return outcome
    branch = f"{base}..{tip}" if base else tip
    # Each trailer, with the changes that came after its commit.
    trailers = []
    for commit in list(commits.log(repo, branch, patches=False)):
        if in_commit := waivers.in_message(commit.message):
            # A merge brings in what was done, and checked, on another branch.
            others = commits.log(repo, "--no-merges", branch, f"^{commit.id}", patches=False)
            by_commit = of_commits(repo, [(c.id, "".join(c.parents)) for c in others])
            later = [*uncommitted, *chain.from_iterable(by_commit.values())]
            trailers += [(waiver, later) for waiver in in_commit]
    violations, waived = [], list(outcome.waived)
    for violation in outcome.violations:
        by_path = violation.check.block.kind not in BY_CONTENT
        matching = [(w, later) for w, later in trailers if by_path and w.is_for(violation.check)]
        valid = [w for w, later in matching if not any(_repeats(violation, c) for c in later)]
        if reason := next((trailer.reason for trailer in valid if trailer.reason), ""):
            waived.append(Waived(*violation.place, violation.entry, reason))
        else:
            note = _NO_REASON if valid else _CHANGED_SINCE if matching else ""
            violations.append(violation._replace(message=violation.message + note))
    return outcome._replace(violations=violations, waived=sorted(waived))


def _repeats(violation: Violation, change: Change) -> bool:
    """Whether a later change is of the kind that the violation is about, so needs a new waiver."""
    check = violation.check
    if check.block.kind == PAIR:
        return check.covers(change.path) or check.covers(change.old_path)
    is_relevant = check.block.kind == FROZEN or change.status in "AR"
    return is_relevant and violation.path in (change.path, change.old_path)


def new_to_all(outcomes: Sequence[Enforced]) -> Enforced:
    """What a merge itself introduces: the part that is new against each of its parents."""
    first, *others = outcomes
    key = attrgetter("path", "line", "column", "check")
    shared = set.intersection(*(set(map(key, each.violations)) for each in outcomes))
    return Enforced(
        [each for each in first.violations if key(each) in shared],
        [each for each in first.waived if all(each in other.waived for other in others)],
    )


def _unpaired(check: Check, changes: list[Change], paths: list[str]) -> Iterator[tuple[str, str]]:
    changed = [c.path for c in changes if check.covers(c.path) or check.covers(c.old_path)]
    partners = check.block.partners
    if changed and not any(globs.matches(partners, path) for path in paths):
        others = f" and {count(len(changed) - 1, 'other')}" if len(changed) > 1 else ""
        yield changed[0], f"This file{others} changed without {' or '.join(partners)}."


def _frozen_changes(check: Check, changes: Sequence[Change]) -> Iterator[tuple[str, str]]:
    for change in changes:
        if change.status in _VERBS and check.covers(change.old_path):
            origin = f" from {change.old_path}" if change.status == "R" else ""
            yield change.path, f"This frozen file was {_VERBS[change.status]}{origin}."


def _has_new_name(check: Check, change: Change) -> bool:
    if change.status not in "AR" or not check.covers(change.path):
        return False
    is_same = posixpath.basename(change.path) == posixpath.basename(change.old_path)
    return change.status == "A" or not (is_same and check.covers(change.old_path))
