"""What a commit hook reports, whether it refuses the commit, and how long it may still take."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from gitmem.store.findings import ERROR, Finding
from gitmem.system.files import LOCK_WAIT
from gitmem.system.process import OutOfTime, time_limit

_NO_LIMIT = float("inf")


class Report:
    """A hook's results and time budget. `failures` stopped a part of it, and refuse no commit."""

    def __init__(self) -> None:
        self.findings: list[Finding] = []
        # Findings that come with lines of their own, which are printed in their place.
        self.explained: list[Finding] = []
        self.explanation: list[str] = []
        self.errors: list[str] = []
        self.warnings: list[str] = []
        self.notes: list[str] = []
        self.failures: list[Exception] = []
        # Seconds from the start of the hook, after which optional work stops.
        self.budget = _NO_LIMIT
        self._started = time.monotonic()
        self._skipped: dict[str, str] = {}

    @property
    def refuses(self) -> bool:
        findings = (*self.findings, *self.explained)
        return bool(self.errors) or any(finding.severity == ERROR for finding in findings)

    @property
    def seconds_left(self) -> float:
        return self.budget - (time.monotonic() - self._started)

    @property
    def lock_wait(self) -> float:
        """Seconds to wait for another gitmem process to finish writing, as in another worktree."""
        return min(self.seconds_left / 2, LOCK_WAIT)

    @property
    def overtime(self) -> str:
        """One warning about all the work that the budget stopped, or ""."""
        if not self._skipped:
            return ""
        commands = " and ".join(f"`{command}`" for command in self._skipped.values())
        return (
            f"stopped {' and '.join(self._skipped)} at the limit of {self.budget:g} s "
            f"(hooks.time_budget); run {commands}"
        )

    def warn(self, warnings: Iterable[str]) -> None:
        self.warnings += filter(None, warnings)

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Run one part, so that the others run whatever happens to it."""
        try:
            yield
        except Exception as failure:
            self.failures.append(failure)

    def if_time(self, work: Callable[[], object], doing: str, command: str) -> None:
        """Run optional work while the budget lasts. If it is stopped, suggest `command`."""
        if self.budget == _NO_LIMIT:
            work()
            return
        try:
            if (seconds := self.seconds_left) <= 0:
                raise OutOfTime
            with time_limit(seconds):
                work()
        except OutOfTime:
            self._skipped[doing] = command
