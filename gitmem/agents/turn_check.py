"""Checking what changed in the work tree during a turn, which catches the edits of scripts."""

import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from gitmem.agents.event import Event
from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.recall.context_block import ContextBlock
from gitmem.store import usage
from gitmem.store.snapshot import Disk
from gitmem.system.process import OutOfTime, time_limit
from gitmem.text.keys import grouped

if TYPE_CHECKING:
    from gitmem.checks import Violation

# Each under a key that stays the same while lines move around it.
Violations = dict[str, "Violation"]

_MAX_PER_ENTRY = 5
_BEGIN_SECONDS = 3
_HEADING = (
    "What changed during this turn breaks a rule of this project, and an error would stop the "
    "commit. Fix it, or tell the user why not. Waive it only if the user agrees:"
)


def begin(event: Event) -> None:
    """Note the violations that are there already, which are not the agent's."""
    # Some hosts send our own message back as a prompt.
    if event.payload.subagent or _HEADING in event.payload.text("prompt"):
        return
    is_noted = False
    with suppress(GitmemError, OutOfTime), time_limit(min(_BEGIN_SECONDS, event.seconds_left)):
        _new_violations(event)
        is_noted = True
    with event.conversation() as state:
        # If it is not known what was there before, nothing is blamed on this turn.
        state.may_send_back = is_noted


def finish(event: Event) -> str:
    """Report what the turn broke and the agent has not been told, once for each prompt."""
    fields = event.payload.fields
    is_completed = fields.get("status", "completed") == "completed"
    if event.payload.subagent or not (event.store and is_completed):
        return ""
    fresh = _new_violations(event)
    if not fresh or any(map(fields.get, ("stop_hook_active", "stopHookActive", "loop_count"))):
        return ""
    with event.conversation() as state:
        untold = {key: each for key, each in fresh.items() if key not in state.shown}
        if not (state.may_send_back and untold):
            return ""
        state.may_send_back, state.shown = False, [*state.shown, *untold]
    block = ContextBlock()
    tell(event.store, block, _HEADING, list(untold.values()))
    return block.text()


def tell(repo: Repo, block: ContextBlock, heading: str, violations: Sequence["Violation"]) -> None:
    """Add the violations to the block, and count that the agent was told."""
    from gitmem.checks import explain

    usage.record(repo, {each.entry for each in violations}, usage.TOLD)
    block.section(heading)
    for line in explain(violations, _MAX_PER_ENTRY):
        block.add(line)


def broken(event: Event, disk: Disk, paths: list[str], focus: Sequence[str] = ()) -> Violations:
    """Return what the uncommitted changes newly break, if a check covers one of these files."""
    from gitmem.checks import load

    if not any(each.covers(p) for each in load.live(disk.repo, disk.store).checks for p in paths):
        return {}
    from gitmem.actions import check

    checked = check.on_disk(disk, focus)
    for warning in checked.warnings:
        event.log(warning)
    alike = grouped(
        (f"broke:{each.path}:{zlib.crc32(ascii((each.entry, each.code)).encode())}", each)
        for each in checked.violations
    )
    return {f"{key}:{n}": each for key in alike for n, each in enumerate(alike[key], 1)}


def _new_violations(event: Event) -> Violations:
    """Return the uncommitted violations that are new since the last call."""
    if not (event.store and (disk := event.disk) and disk.store.has_checks):
        return {}
    paths = sorted(disk.modified.union(disk.untracked))
    stamp = _stamp(disk.repo, paths)
    with event.conversation() as state:
        if stamp == state.work_tree:
            return {}
    found = broken(event, disk, paths)
    with event.conversation() as state:
        known, state.violations, state.work_tree = set(state.violations), [*found], stamp
        # One that was fixed is told again if it comes back.
        state.shown = [key for key in state.shown if key in found or not key.startswith("broke:")]
    return {key: each for key, each in found.items() if key not in known}


def _stamp(repo: Repo, paths: list[str]) -> int:
    """A checksum that changes with the uncommitted files, or 0 if there are none."""
    stamp = 0
    for path in paths:
        stamp = zlib.crc32(os.fsencode(path), stamp)
        with suppress(OSError):
            found = os.lstat(os.path.join(repo.root, path))
            stamp = zlib.crc32(b"%d %d" % (found.st_ctime_ns, found.st_size), stamp)
    return stamp
