"""Which commits made in this work tree have not been handled yet, going by HEAD's reflog."""

from collections.abc import Callable
from typing import NamedTuple

from gitmem.git.repo import Repo
from gitmem.ledger import Ledger

LEARN, RETAIN = "self-improve", "retain"
PARTS = (LEARN, RETAIN)

# Nearly always the first few entries are enough.
_DEPTHS = (6, 2000)
# Only the reflog tells these from a rebase, a merge or a pull. They are never translated.
_FRESH = ("commit", "commit (initial)", "revert")
_AMEND = "commit (amend)"
_MAKES_A_COMMIT = (*_FRESH, _AMEND, "cherry-pick", "commit (cherry-pick)")


class Move(NamedTuple):
    """One step of HEAD, from `previous` to `commit`."""

    commit: str
    action: str
    previous: str

    @property
    def makes_a_commit(self) -> bool:
        return self.action in _MAKES_A_COMMIT

    @property
    def fresh(self) -> bool:
        return self.action in _FRESH

    @property
    def replaces(self) -> str:
        return self.previous if self.action == _AMEND else ""


class Reflog:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._depth = 0
        self._moves: list[Move] = []

    def until(self, stop: Callable[[int, Move], bool]) -> tuple[list[Move], Move | None]:
        """The moves, newest first, up to the one that `stop` accepts; and that one."""
        for depth in _DEPTHS:
            self._read(depth)
            for number, move in enumerate(self._moves):
                if stop(number, move):
                    return self._moves[:number], move
            if len(self._moves) < depth:
                break
        return self._moves, None

    def newest(self) -> Move | None:
        return self.until(lambda number, move: True)[1]

    def _read(self, depth: int) -> None:
        if depth > self._depth:
            asked = ("--walk-reflogs", f"--max-count={depth}", "--format=%H %gs", "HEAD", "--")
            rows = [row for row in (self._repo.ask("log", *asked) or "").split("\n") if row]
            ids = [row.partition(" ")[0] for row in rows]
            actions = [row.partition(" ")[2].partition(":")[0] for row in rows]
            self._moves = list(map(Move, ids, actions, [*ids[1:], ""]))
            self._depth = depth


def begin(repo: Repo) -> None:
    """Mark the present as the point from which to catch up, unless one is marked already."""
    ledger, reflog = Ledger(repo), Reflog(repo)
    for part in PARTS:
        _cursor(repo, ledger, reflog, part, just_committed=False)


def pending(
    repo: Repo, ledger: Ledger, reflog: Reflog, part: str, *, just_committed: bool
) -> list[Move]:
    """The commits that a part has yet to handle, oldest first."""
    cursor = _cursor(repo, ledger, reflog, part, just_committed=just_committed)
    moves, _ = reflog.until(lambda number, move: move.makes_a_commit and move.commit == cursor)
    return [move for move in reversed(moves) if move.makes_a_commit]


def advance(repo: Repo, ledger: Ledger, part: str, commit: str) -> None:
    ledger.put(f"cursor {part}", repo.worktree_id, commit)


def _cursor(repo: Repo, ledger: Ledger, reflog: Reflog, part: str, *, just_committed: bool) -> str:
    """The last commit handled. On first sight of a work tree, its past counts as handled."""
    cursor = ledger.get(f"cursor {part}", repo.worktree_id)
    if cursor is None:
        _, last = reflog.until(lambda number, m: m.makes_a_commit and number >= just_committed)
        cursor = last.commit if last else ""
        advance(repo, ledger, part, cursor)
    return cursor
