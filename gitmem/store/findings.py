"""Something to tell the user about a place in a file."""

from collections.abc import Sequence
from typing import NamedTuple

from gitmem.text.wording import count

ERROR = "error"
WARNING = "warning"


class Finding(NamedTuple):
    """A problem at a place in a file. Lines and columns count from 1; columns count characters."""

    path: str
    line: int
    column: int
    rule: str
    severity: str
    message: str

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}:{self.column}"
        return f"{place}: {self.severity}: {self.message} [{self.rule}]"


def tally(findings: Sequence[Finding]) -> str:
    """Summarize findings as in "1 error, 2 warnings", or return "" for none."""
    errors = sum(finding.severity == ERROR for finding in findings)
    counts = [(errors, ERROR), (len(findings) - errors, WARNING)]
    return ", ".join(count(number, severity) for number, severity in counts if number)
