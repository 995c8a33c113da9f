"""The agent reads or edits files: the reasons for those lines, and what an edit breaks."""

import shlex
import time
import zlib
from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import groupby

from gitmem.agents import conversation_state, keeping, turn_check
from gitmem.agents.event import Event
from gitmem.agents.hosts import BEFORE_TOOL
from gitmem.agents.payload import Payload
from gitmem.agents.turn_check import Violations
from gitmem.errors import GitmemError
from gitmem.git import commits
from gitmem.git.commits import Hunk
from gitmem.git.repo import Repo
from gitmem.recall import reasons
from gitmem.recall.commit_reasons import FILE, Task
from gitmem.recall.context_block import ContextBlock
from gitmem.recall.reasons import Place
from gitmem.recall.results import COMMIT, CONVERSATION, Reason, alternate, distinct, is_origin
from gitmem.store import layout, ties
from gitmem.store.entry import INSTRUCTIONS
from gitmem.store.findings import Finding
from gitmem.store.store import Store
from gitmem.text.paths import is_test

# For the history of all the files in one event. What is left is read in the background.
_SECONDS = 0.65
_MAX_ERRORS, _MAX_COMMITS, _MAX_WHOLE = 20, 6, 9
_FEW_COMMITS = 8  # in a file with no more than this, any of them may be the one that matters
# Unless the commits behind some lines are this brief together, each needs a share of the top score.
_BRIEF_CHARACTERS, _MIN_SHARE = 2_000, 0.3
_MAX_THREAD = 4  # passages that amend one another; more with one score are a coincidence
_READ = "Reasons behind {}:"
_CHANGED = "Reasons behind the lines that you changed in {}. Check the edit against them:"
_BROKEN = (
    "With that edit, the uncommitted changes break a rule of this project, and an error would "
    "stop the commit. Fix it now. Waive it only if the user agrees:"
)


def answer(event: Event) -> str:
    """Return the reasons for the files. After an edit, also lint entries and run the checks."""
    if not ((repo := event.repo) and event.disk):
        return ""
    paths = [repo.relative(path) for path in event.payload.files]
    edited = event.payload.edits and event.name != BEFORE_TOOL
    code = [path for path in paths if not path.startswith(("../", f"{layout.STORE}/"))]
    entries = [path for path in paths if edited and event.store and layout.is_entry(path)]
    committed = event.name != BEFORE_TOOL and event.payload.commits and keeping.reader(event)
    if not (code or entries or committed):
        return ""
    store = event.disk.store
    tied = list(_reasons(event, repo, store, code, edited=edited))
    errors = _lint(event, repo, store, entries) if entries else []
    violations = turn_check.broken(event, event.disk, code, code) if edited and event.store else {}
    reminders = []
    if committed:
        from gitmem.agents import reminder

        reminders = reminder.after_commit(event, repo, store)
    with event.block() as block:
        for line in reminders:
            block.add(line)
        # By hand, because a finding may name `migrate`, which is the user's to ask for.
        block.section("That edit left errors, which would stop a commit. Fix them now, by hand:")
        for error in errors[:_MAX_ERRORS]:
            block.add(f"- {error}")
        if edited:
            _add_violations(repo, block, violations, paths)
        for place, keys, found in tied:
            block.shown.update(keys)
            block.section((_CHANGED if place.margin else _READ).format(place.path))
            more = f"git mem why {shlex.quote(place.path)}"
            block.add_reasons(store, found, insist=bool(place.margin), whole=_MAX_WHOLE, more=more)
    return block.text()


def _reasons(
    event: Event, repo: Repo, store: Store, paths: list[str], *, edited: bool
) -> Iterator[tuple[Place, list[str], list[Reason]]]:
    """Yield each file's lines, the keys that mark them as answered, and their reasons.

    Lines that were answered before are skipped, so a second look brings no second best.
    """
    with event.conversation() as state:
        task, shown = Task(frozenset(state.task_terms)), set(state.shown)
    if event.payload.subagent and not task.terms:
        # It works on a part of the task that the user gave its parent.
        with suppress(GitmemError):
            parent = conversation_state.path_of(event.host.name, event.payload.session)
            task = Task(frozenset(conversation_state.read(parent).task_terms))
    ranges = {repo.relative(path): spans for path, spans in event.payload.ranges.items()}
    deadline = time.monotonic() + min(_SECONDS, event.seconds_left)
    # The turn's share goes to the code before its tests.
    for path in sorted(paths, key=is_test):
        place = Place(path, ranges.get(path, ()))
        keys = [f"read:{path}:{zlib.crc32(ascii((place.spans, sorted(task.terms))).encode())}"]
        if edited:
            place, keys = _changed(event.payload, repo, path, shown) or (Place(path), keys)
        if not shown.issuperset(keys):
            seconds = max(deadline - time.monotonic(), 0)
            found = reasons.at(repo, store, place, task, seconds, keeping.reader(event))
            if time.monotonic() > deadline:
                # The answer may lack older commits, which the next look can still bring.
                keys = [f"read:{path}:"]
            yield place, keys, _chosen(event, store, found, _best_commits(found, place, task))


def _changed(
    payload: Payload, repo: Repo, path: str, shown: Container[str]
) -> tuple[Place, list[str]] | None:
    """Return the lines of HEAD that this edit changed, and their keys. Git knows for any tool."""

    def key(hunk: Hunk) -> str:
        return f"edit:{path}:{hunk.old_start}:{len(hunk.removed)}"

    def is_quoted(hunk: Hunk) -> bool:
        changed = list(filter(None, map(str.strip, hunk.removed + hunk.added)))
        parts = list(filter(None, map(str.strip, payload.quoted.split("\n"))))
        text = "\n".join(changed)
        return any(line in payload.quoted for line in changed) or any(p in text for p in parts)

    with suppress(GitmemError):
        if (diff := commits.uncommitted_file(repo, path)) and diff.status != "A" and diff.hunks:
            # The user's own uncommitted changes are in the diff too.
            quoted = list(filter(is_quoted, diff.hunks)) if payload.quotes_what_it_replaces else []
            new = [hunk for hunk in quoted or diff.hunks if key(hunk) not in shown]
            return reasons.changed_by(new, diff.old_path, "HEAD"), list(map(key, new))
    return None


def _best_commits(found: list[Reason], place: Place, task: Task) -> list[Reason]:
    """Choose the commits to show. In a whole file the ranking is a guess, so more stay."""
    past = [each for each in found if each.kind == COMMIT and not each.weak]
    if len(past) > _FEW_COMMITS and (not task.terms or is_test(place.path)):
        past = [each for each in past if each.how != FILE]
    past = past[:_MAX_COMMITS]
    if place.spans and sum(len(each.text) for each in past) > _BRIEF_CHARACTERS:
        return [each for each in past if each.score >= _MIN_SHARE * past[0].score]
    return past


def _chosen(event: Event, store: Store, found: list[Reason], past: list[Reason]) -> list[Reason]:
    """Return the entries and kept turns that may be shown, merged with the commits `past`."""

    def is_offered(reason: Reason) -> bool:
        if not (entry := store.at(reason.path)):
            return reason.kind != COMMIT
        if entry.origin == INSTRUCTIONS:
            # Instructions name many files in passing, so only their scope counts.
            return reason.how != ties.MENTION and not event.host_loads(entry.path)
        return event.config.recall.inject_mined or not entry.mined

    found = list(filter(is_offered, found))
    passages = [each for each in found if each.kind == CONVERSATION]
    # An entry replaces the commit that it was drafted from only once someone has reviewed it.
    entries = [
        each
        for each in found
        if each.kind != CONVERSATION
        if each.reviewed or not any(is_origin(commit._replace(later=()), [each]) for commit in past)
    ]
    # Kept turns and commits alternate, or a much discussed file would never show its history.
    # Turns that amend one another share a score, and stay together.
    tied = [list(turns) for _, turns in groupby(passages, lambda each: each.score)]
    threads = [run[at : at + _MAX_THREAD] for run in tied for at in range(0, len(run), _MAX_THREAD)]
    groups = alternate(threads, ([commit] for commit in past))
    return distinct(entries + [each for group in groups for each in group])


def _lint(event: Event, repo: Repo, store: Store, entries: list[str]) -> list[Finding]:
    """Redraw the graph, and return the errors in the edited entries."""
    # Most edits are of code, and do without these.
    from gitmem.actions import lint
    from gitmem.render.refresh import refresh

    for warning in refresh(repo, event.config, "edit", entries[0], hook=True, store=store).warnings:
        event.log(warning)
    return lint.errors_after_edit(event.config, store, entries)


def _add_violations(repo: Repo, block: ContextBlock, keyed: Violations, paths: list[str]) -> None:
    """Add each violation once, unless it is fixed and then comes back."""
    fresh = [each for key, each in keyed.items() if key not in block.shown]
    prefixes = tuple(f"broke:{path}:" for path in paths)
    block.shown = {key for key in block.shown if not key.startswith(prefixes)} | keyed.keys()
    if fresh:
        turn_check.tell(repo, block, _BROKEN, fresh)
