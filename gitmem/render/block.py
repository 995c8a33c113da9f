"""Keeping one generated block, between two markers, inside a file that people also edit."""

import html
import re
from typing import NamedTuple

from gitmem.errors import GitmemError
from gitmem.markdown.document import Document
from gitmem.system import files

ROUTES, REVIEW, GRAPH = "gitmem:routes", "gitmem:review", "gitmem:graph"
PENSIEVE = "pensieve:instructions"

# To tell whether a marker is in a code fence, the text above it is parsed again for each one.
_MAX_MARKERS = 50
_CODE = r"(?ms)(^(?:```|~~~).*?^(?:```|~~~)[`~]*|`[^`]+`)"


class Span(NamedTuple):
    """A block's offsets, from the start of its first marker's line to the end of its last's."""

    start: int
    end: int


def find(text: str, block: str, name: str) -> Span | None:
    """Locate the block. Raises unless the markers outside code are one pair, or there are none."""
    marker = rf"(?<![^\r\n])[ \t]*+<!-- ?{block}:(start|end) ?-->[ \t]*+(?:\r\n|\n|\r|\Z)"
    lines = [(match[1], Span(*match.span())) for match in re.finditer(marker, text)]
    if len(lines) > _MAX_MARKERS:
        raise _bad_marker(text, lines[-1][1].start, name, f"too many {block} markers")
    opened: Span | None = None
    found: Span | None = None
    for edge, line in lines:
        # Inside the block, a merge conflict can leave a fence open: only the outside is Markdown.
        if opened is None and _ends_in_code(text[found.end if found else 0 : line.end]):
            continue
        if edge == "start" and opened is None and found is None:
            opened = line
        elif edge == "start":
            raise _bad_marker(text, line.start, name, f"a second {block}:start marker")
        elif opened is None:
            raise _bad_marker(text, line.start, name, f"a {block}:end marker with no start above")
        else:
            found = Span(opened.start, line.end)
            opened = None
    if opened:
        raise _bad_marker(text, opened.start, name, f"a {block}:start marker with no end below")
    return found


def splice(text: str, block: str, body: str, name: str) -> str:
    """Put `body`, which ends with LF, in the block. A file without one gets it at the end.

    A block that differs only in formatting is kept, or we and a formatter would undo each other.
    """
    newline = files.newline_of(text)
    marked = f"<!-- {block}:start -->\n{body}<!-- {block}:end -->\n".replace("\n", newline)
    if span := find(text, block, name):
        ended = text[span.end - 1] in "\r\n"
        spliced = text[: span.start] + (marked if ended else marked.rstrip()) + text[span.end :]
        if spliced == text or _normalized(text[span.start : span.end]) == _normalized(marked):
            return text
        _refuse_conflict_outside(text, span, name)
        return spliced
    _refuse_conflict_outside(text, Span(0, 0), name)
    if text and not text.endswith(("\n", "\r")):
        text += newline
    if text and not text.endswith(newline * 2):
        text += newline
    if _ends_in_code(f"{text}<!-- -->"):
        raise GitmemError(f"{name} ends inside a code fence", "close the fence")
    return text + marked


def remove(text: str, block: str, name: str) -> str:
    span = find(text, block, name)
    if span is None:
        return text
    _refuse_conflict_outside(text, span, name)
    head, tail, newline = text[: span.start], text[span.end :], files.newline_of(text)
    if head.endswith(newline * 2) and (not tail or tail.startswith(newline)):
        head = head.removesuffix(newline)
    return head + tail


def _normalized(markdown: str) -> list[str]:
    """The text without what formatters choose: wrapping, bullets, emphasis marks and escapes."""
    parts = []
    # The odd pieces are fences and code spans, in which only the spacing may change.
    for index, piece in enumerate(re.split(_CODE, files.with_lf(markdown))):
        if index % 2:
            parts.append(" ".join(piece.strip("`~ \n").split()))
            continue
        piece = re.sub(r"(?m)^ *[*+] ", "- ", piece)
        piece = html.unescape(re.sub(r"<(https?://\S+?)>", r"\1", piece)).replace("\\", "")
        piece = " ".join(re.sub(r"[*_]+", "*", piece).split())
        # Chinese and Japanese wrap between any two characters, and Prettier spaces Latin in them.
        parts.append(re.sub(r" (?=[^ -~])|(?<=[^ -~]) |(?<=<!--) | (?=-->)", "", piece))
    return parts


def _ends_in_code(text: str) -> bool:
    return Document(files.with_lf(text).rstrip("\n")).prose.endswith("\n")


def _bad_marker(text: str, offset: int, name: str, problem: str) -> GitmemError:
    line = files.with_lf(text[:offset]).count("\n") + 1
    return GitmemError(f"{name}:{line}: {problem}", "leave one start and one end marker, or none")


def _refuse_conflict_outside(text: str, span: Span, name: str) -> None:
    straddles = text.count("\n<<<<<<< ", *span) != text.count("\n>>>>>>> ", *span)
    if straddles or Document(files.with_lf(text[: span.start] + text[span.end :])).conflicts:
        cause = f"{name} has a merge conflict that reaches outside our block"
        raise GitmemError(cause, "resolve it by hand")
