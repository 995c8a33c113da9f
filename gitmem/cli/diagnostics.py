"""Printing findings as GitHub annotations, SARIF, or GitLab's Code Quality report."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from gitmem import __version__
from gitmem.cli import output
from gitmem.store.findings import ERROR, Finding
from gitmem.text.keys import digest
from gitmem.text.redact import redact

FORMATS = ("github", "sarif", "gitlab")


class Annotations(NamedTuple):
    """A command's findings for CI. `summaries` describes each rule, and `total` ends a log."""

    command: str
    findings: Sequence[Finding]
    summaries: Mapping[str, str]
    total: str = ""

    def print(self, format: str) -> None:
        if format == "sarif":
            print_sarif(self.findings, self.summaries, self.command)
        elif format == "gitlab":
            print_gitlab(self.findings)
        else:
            print_github(self.findings)
            output.say_line(*filter(None, [self.total]))


def print_github(findings: Iterable[Finding]) -> None:
    for finding in findings:
        path, title = (_escaped(text, ":,") for text in (finding.path, finding.rule))
        place = f"file={path},line={finding.line},col={finding.column},title={title}"
        # A step shows ten annotations of a kind. The rest are read in the log, without `place`.
        first, *rest = redact(finding.message).split("\n")
        message = "\n".join([f"{first} ({finding.path}:{finding.line})", *rest])
        output.command_for_ci(f"::{finding.severity} {place}::{_escaped(message)}")


def _escaped(text: str, also: str = "") -> str:
    return text.translate({ord(each): f"%{ord(each):02X}" for each in f"%\r\n{also}"})


def print_sarif(findings: Iterable[Finding], summaries: Mapping[str, str], command: str) -> None:
    rules = [{"id": rule, "shortDescription": {"text": text}} for rule, text in summaries.items()]
    run = {
        "tool": {"driver": {"name": "gitmem", "version": __version__, "rules": rules}},
        # Code scanning keeps one upload for each tool and category, the part before the slash.
        "automationDetails": {"id": f"gitmem-{command}/"},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(finding) for finding in findings],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    output.print_json({"$schema": schema, "version": "2.1.0", "runs": [run]})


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


def print_gitlab(findings: Iterable[Finding]) -> None:
    """GitLab compares branches by fingerprint, so each is unique, and holds no line number."""
    seen: Counter[tuple[str, str, str]] = Counter()
    issues = []
    for path, line, _, rule, severity, message in findings:
        seen[path, rule, message] += 1
        identity = ascii((path, rule, message, seen[path, rule, message]))
        issues.append(
            {
                "description": message,
                "check_name": rule,
                "fingerprint": digest(identity),
                "severity": "major" if severity == ERROR else "minor",
                "location": {"path": path, "lines": {"begin": line}},
            }
        )
    output.print_json(issues)
