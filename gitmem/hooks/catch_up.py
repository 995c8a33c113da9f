"""Which commits made in this work tree have not been handled yet, going by HEAD's reflog."""

import os
from collections.abc import Collection
from itertools import takewhile
from typing import NamedTuple

from gitmem.git import history
from gitmem.git.repo import Repo
from gitmem.store.ledger import Ledger

LEARN, RETAIN = "self-improve", "retain"
PARTS = (LEARN, RETAIN)

_FEW_MOVES = 6  # How much of the reflog is read at every commit.
_MANY_MOVES = 2000  # How much is read if that does not reach the last commit handled.
# Only the reflog tells these from a rebase, a merge or a pull. They are never translated.
_FRESH = ("commit", "commit (initial)", "revert")
_AMEND = "commit (amend)"
_MAKES_A_COMMIT = (*_FRESH, _AMEND, "cherry-pick", "commit (cherry-pick)", "rebase (reword)")


class Move(NamedTuple):
    """One step of HEAD, from `previous` to `commit`."""

    commit: str
    action: str
    previous: str
    time: int = 0

    @property
    def makes_a_commit(self) -> bool:
        return self.action in _MAKES_A_COMMIT

    @property
    def fresh(self) -> bool:
        return self.action in _FRESH

    @property
    def replaces(self) -> str:
        return self.previous if self.action == _AMEND else ""


def begin(repo: Repo) -> None:
    """Mark the present as the point from which to catch up, unless one is marked already."""
    ledger, moves = Ledger(repo), _reflog(repo, _MANY_MOVES)
    for part in PARTS:
        _cursor(repo, ledger, part, moves)


def backlog(
    repo: Repo, ledger: Ledger, parts: Collection[str], *, just_committed: bool
) -> list[tuple[Move, list[str]]]:
    """Return the commits to handle, oldest first, each with the parts that have not seen it."""
    moves = _reflog(repo, _FEW_MOVES)
    if just_committed and not moves:
        # With reflogs off, only HEAD is known, and a rebase's commits are not new.
        states = (os.path.join(repo.git_dir, name) for name in ("rebase-merge", "rebase-apply"))
        head, is_rebasing = repo.commit_id("HEAD"), any(map(os.path.exists, states))
        return [(Move(head, "", ""), list(parts))] if head and not is_rebasing else []
    if just_committed and not moves[0].makes_a_commit:
        return []
    recent = {move.commit for move in moves if move.makes_a_commit}
    cursors = (ledger.get(f"cursor {part}", repo.worktree_id) or "" for part in parts)
    last_handled = (cursor.partition(" ")[0] for cursor in cursors)
    if len(moves) == _FEW_MOVES and not recent.issuperset(last_handled):
        moves = _reflog(repo, _MANY_MOVES)
    todo = {part: _pending(repo, ledger, part, moves, just_committed) for part in parts}
    longest = max(todo.values(), key=len)
    return [(move, [part for part in parts if move in todo[part]]) for move in longest]


def advance(repo: Repo, ledger: Ledger, part: str, move: Move) -> None:
    """Record that a part has handled everything up to this move."""
    ledger.put(f"cursor {part}", repo.worktree_id, f"{move.commit} {move.time}")


def _reflog(repo: Repo, depth: int) -> list[Move]:
    """HEAD's last moves, newest first."""
    rows = history.reflog(repo, depth)
    earlier = [*(commit for commit, _, _ in rows[1:]), ""]
    return [
        Move(commit, action, previous, time)
        for (commit, time, action), previous in zip(rows, earlier, strict=False)
    ]


def _pending(
    repo: Repo, ledger: Ledger, part: str, moves: list[Move], just_committed: bool
) -> list[Move]:
    """The commits that a part has yet to handle, oldest first."""
    new, past = (moves[:1], moves[1:]) if just_committed else ([], moves)
    commit, _, time = _cursor(repo, ledger, part, past).partition(" ")
    since = list(takewhile(lambda move: not (move.makes_a_commit and move.commit == commit), moves))
    if commit and len(since) == len(moves):
        # Git expires an unreachable commit's entry sooner than older, reachable ones.
        since = [move for move in moves if move.time > int(time) or move in new]
    todo, was_reset = [], False
    for move in since:
        # People throw a commit away after finding a secret in it.
        if move.makes_a_commit and (not was_reset or history.is_reachable(repo, move.commit)):
            todo.append(move)
        was_reset |= move.action == "reset" and move.commit != move.previous
    return todo[::-1]


def _cursor(repo: Repo, ledger: Ledger, part: str, past: list[Move]) -> str:
    """The last commit handled, and when. On first sight, a work tree's `past` counts as handled."""
    if ledger.get(f"cursor {part}", repo.worktree_id) is None:
        advance(repo, ledger, part, next((m for m in past if m.makes_a_commit), Move("", "", "")))
    return ledger.get(f"cursor {part}", repo.worktree_id) or ""
