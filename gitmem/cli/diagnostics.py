"""Printing findings as GitHub annotations, SARIF, or GitLab's Code Quality report."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gitmem import __version__
from gitmem.cli import output
from gitmem.store.findings import ERROR, Finding
from gitmem.text.keys import digest
from gitmem.text.redact import redact

FORMATS = ("github", "sarif", "gitlab")
_SARIF = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0"}


class Annotations(NamedTuple):
    """A command's findings for CI. `summaries` describes each rule, and `total` ends a log."""

    command: str
    findings: Sequence[Finding]
    summaries: Mapping[str, str]
    total: str = ""

    def print(self, format: str) -> None:
        if format == "sarif":
            output.print_json({**_SARIF, "runs": [self._sarif_run()]})
        elif format == "gitlab":
            output.print_json(list(_gitlab_issues(self.findings)))
        else:
            for finding in self.findings:
                output.command_for_ci(_github_command(finding))
            if self.total:
                output.say_line(self.total)

    def _sarif_run(self) -> dict[str, object]:
        summaries = self.summaries.items()
        rules = [{"id": id, "shortDescription": {"text": text}} for id, text in summaries]
        return {
            "tool": {"driver": {"name": "gitmem", "version": __version__, "rules": rules}},
            # Code scanning keeps one upload for each tool and category, the part before the slash.
            "automationDetails": {"id": f"gitmem-{self.command}/"},
            "columnKind": "unicodeCodePoints",
            "results": list(map(_sarif_result, self.findings)),
        }


def _sarif_result(finding: Finding) -> dict[str, object]:
    from urllib.parse import quote

    location = {
        "artifactLocation": {"uri": quote(finding.path, errors="surrogateescape")},
        "region": {"startLine": finding.line, "startColumn": finding.column},
    }
    # In a SARIF message, braces are placeholders and `[text](target)` is a link.
    text = redact(finding.message).replace("{", "{{").replace("}", "}}").replace("](", "] (")
    return {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": {"text": text},
        "locations": [{"physicalLocation": location}],
    }


def _github_command(finding: Finding) -> str:
    path, title = (_escaped(text, ":,") for text in (finding.path, finding.rule))
    place = f"file={path},line={finding.line},col={finding.column},title={title}"
    # A step shows ten annotations of a kind. The rest are read in the log, without `place`.
    first, *rest = redact(finding.message).split("\n")
    message = "\n".join([f"{first} ({finding.path}:{finding.line})", *rest])
    return f"::{finding.severity} {place}::{_escaped(message)}"


def _escaped(text: str, also: str = "") -> str:
    return text.translate({ord(char): f"%{ord(char):02X}" for char in f"%\r\n{also}"})


def _gitlab_issues(findings: Sequence[Finding]) -> Iterator[dict[str, object]]:
    """Yield the issues. GitLab matches them by fingerprint, so that is unique and has no line."""
    seen: Counter[tuple[str, str, str]] = Counter()
    for path, line, _, rule, severity, message in findings:
        seen[path, rule, message] += 1
        yield {
            "description": message,
            "check_name": rule,
            "fingerprint": digest(ascii((path, rule, message, seen[path, rule, message]))),
            "severity": "major" if severity == ERROR else "minor",
            "location": {"path": path, "lines": {"begin": line}},
        }
