"""All printing. Secrets are masked here, and text from entries and commits stays text."""

import io
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from gitmem.cli import progress
from gitmem.errors import GitmemError
from gitmem.text.redact import redact, redact_json

# Control characters but tab and line feed, and the marks that reorder a line.
_UNSAFE = [*range(9), *range(11, 32), *range(127, 160), *range(0x202A, 0x202F)]
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in [*_UNSAFE, *range(0x2066, 0x206A)]}
# What a CI log takes for a command: GitHub's `::name` at the start of a line, and anywhere in it
# the `##[`, `##vso[` and `##teamcity[` of GitHub, Azure and TeamCity. GitLab's need an escape code.
_LINE_COMMAND = r"(?m)^([^!-~\n]*+)(?=::[A-Za-z])"
_INLINE_COMMAND = r"(?i)(##(?:vso|teamcity)?)\["
# Lines break at spaces, and between Chinese characters, but not before their punctuation.
_PIECE = r" *(?:[\u3400-\u9fff][，。；：、！？）]*|[^ \u3400-\u9fff]+)"


def prepare() -> None:
    """Let any text be printed in any locale."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def safe(text: str) -> str:
    """Redact whole lines, and escape what a terminal or a CI log would take for a command."""
    return _escape_commands(redact(text))


def _escape_commands(text: str) -> str:
    text = re.sub(_LINE_COMMAND, r"\1\\", text.translate(_ESCAPES))
    return re.sub(_INLINE_COMMAND, r"\1\\[", text)


def one_line(text: str) -> str:
    """Like `safe`, for a name or a title, in which a line break is shown as an escape."""
    return _escape_commands(redact(text).replace("\n", "\\n"))


def wrap(line: str, indent: int) -> list[str]:
    """Make a line safe, and wrap it for the terminal. A name is never split, to allow copying."""
    import shutil
    from unicodedata import east_asian_width

    width = max(20, min(shutil.get_terminal_size().columns, 100) - indent)
    lines: list[str] = []
    for piece in re.findall(_PIECE, one_line(line).expandtabs(4)):
        if lines and sum(1 + (east_asian_width(c) in "WF") for c in lines[-1] + piece) <= width:
            lines[-1] += piece
        else:
            lines.append(piece.lstrip() if lines else piece)
    return lines


def verbatim(text: str) -> None:
    """Print a line as it is. It must be our own text, or already redacted and escaped."""
    progress.stop()
    print(text)


def say(text: str = "") -> None:
    """Print a result on standard output."""
    verbatim(safe(text))


def say_line(text: str) -> None:
    """Print a result that must stay on one line."""
    verbatim(one_line(text))


def command_for_ci(text: str) -> None:
    """Print a command of ours for the CI log, which `say` would escape."""
    verbatim(redact(text).translate(_ESCAPES))


def note(*texts: str, label: str = "") -> None:
    """Print remarks on standard error. Empty ones are left out."""
    for text in filter(None, texts):
        to_stderr(f"gitmem: {label}{text}")


def to_stderr(line: str) -> None:
    sys.stdout.flush()
    with progress.paused():
        print(one_line(line), file=sys.stderr)


def warn(*texts: str) -> None:
    note(*texts, label="warning: ")


def error(*texts: str) -> None:
    note(*texts, label="error: ")


@contextmanager
def only_warning() -> Iterator[None]:
    """Turn an expected error in the block into a warning."""
    try:
        yield
    except GitmemError as problem:
        warn(str(problem))


def rows(labelled: Iterable[tuple[str, str]]) -> list[str]:
    return [f"{label + ':':<12}{text}" for label, text in labelled]


def indented(
    lines: Sequence[str], by: int = 2, most: int | None = None, see: str = ""
) -> list[str]:
    """Indent the first `most` lines, and count the others. `see` says where those are."""
    shown = list(lines[:most])
    if len(shown) < len(lines):
        shown.append(f"... and {len(lines) - len(shown)} more{see}")
    return [f"{' ' * by}{line}".rstrip() for line in shown]


def section(heading: str, lines: Iterable[str]) -> list[str]:
    """A blank line, a heading and the lines under it, or nothing if there are none."""
    under = indented(list(lines))
    return ["", f"{heading}:", *under] if under else []


def print_json(value: object) -> None:
    import json

    is_utf8 = (sys.stdout.encoding or "").lower() == "utf-8"
    text = json.dumps(redact_json(value), indent=2, ensure_ascii=not is_utf8)
    text = text.translate({code: f"\\u{code:04x}" for code in _ESCAPES})
    verbatim(re.sub(_INLINE_COMMAND, r"\1\\u005b", text))


def describe(problem: Exception) -> str:
    """One line for any failure. For a bug of ours, GITMEM_DEBUG prints the traceback first."""
    if isinstance(problem, GitmemError):
        return str(problem)
    if isinstance(problem, OSError):
        place = f"{problem.filename}: " if problem.filename else ""
        return f"{place}{problem.strerror or problem}; check free space and permissions"
    if os.environ.get("GITMEM_DEBUG"):
        import traceback

        for line in redact("".join(traceback.format_exception(problem))).splitlines():
            to_stderr(line)
    return (
        f"this is a bug in gitmem ({type(problem).__name__}: {problem}); "
        "set GITMEM_DEBUG=1 for a traceback to report"
    )
