"""What a hook has to say, and whether it refuses the commit."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from gitmem.store.findings import ERROR, Finding


class Report:
    """`failures` are what kept a part of the hook from running. They never refuse a commit."""

    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self.errors: list[str] = []
        self.warnings: list[str] = []
        self.notes: list[str] = []
        self.failures: list[Exception] = []

    @property
    def refuses(self) -> bool:
        return bool(self.errors) or any(finding.severity == ERROR for finding in self.findings)

    def warn(self, warnings: Iterable[str]) -> None:
        self.warnings += filter(None, warnings)

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Run one part, so that the others run whatever happens to it."""
        try:
            yield
        except Exception as failure:
            self.failures.append(failure)
