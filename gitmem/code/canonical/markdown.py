"""Markdown sections, and tokens that rewrapping and the choice of markers do not change.

Where a section starts and ends is part of stored fingerprints, so it must not follow changes to
`gitmem.markdown`. Which heading a `#fragment` names is decided there, as it is for links.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_FENCE = re.compile(r"([ \t>]*(?:(?:[-*+]|\d{1,9}[.)])[ \t]+)?)(`{3,}(?!.*`)|~{3,})(.*)")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_UNDERLINE = re.compile(r" {0,3}(=+|-+)[ \t]*")
_MARKER = re.compile(r"[ \t>]*(?:[-*+]|(\d{1,9})[.)])[ \t]{1,4}")
# A rule, a heading's underline, or the row under a table's head.
_RULE = re.compile(r"[-*_= ]+|[-|: ]+")


class CitedSection(NamedTuple):
    title: str
    first: int
    last: int


def sections(text: str) -> list[CitedSection]:
    """Each heading, with the lines up to the next heading of its level or above."""
    lines = text.split("\n")
    found: list[CitedSection] = []
    open_sections: list[tuple[int, int]] = []
    for number, level, title in _headings(lines):
        while open_sections and open_sections[-1][0] >= level:
            index = open_sections.pop()[1]
            found[index] = found[index]._replace(last=number - 1)
        open_sections.append((level, len(found)))
        found.append(CitedSection(title, number, len(lines) - (not lines[-1])))
    return found


def slug(title: str) -> str:
    """What a heading's title and its spelling in a URL have in common."""
    return "".join(filter(str.isalnum, title.lower())) or title


def tokens(text: str) -> list[str]:
    lines = text.split("\n")
    end = _front_matter_end(lines)
    lines[:end] = [line.replace("'", '"') for line in lines[:end]]
    out: list[str] = []
    paragraph: list[str] = []
    # For each open list item, the column at which its content starts.
    items: list[int] = []
    for raw, is_code in _classified(lines):
        line = raw.expandtabs(4)
        content = line.lstrip(" >")
        indent, marker = len(line) - len(content), _MARKER.match(line)
        is_break = is_code or not content or _RULE.fullmatch(content)
        heading = _HEADING.match(content)
        if paragraph and not (is_break or heading or _starts_item(marker, items)):
            paragraph.append(content)
            continue
        out += _inline(" ".join(paragraph))
        paragraph = []
        while items and content and not is_code and indent < items[-1]:
            items.pop()
        margin = (items[-1] if items else 0) + 4
        if is_code:
            out.append(f"{raw.rstrip()}\n")
        elif content and line[margin - 4 : margin] == "    " and indent >= margin:
            out.append(f"{line[margin:].rstrip()}\n")
        elif heading:
            out += _inline(_title(heading[2]))
        elif marker and not is_break:
            out.append("  " * len(items) + ("1." if marker[1] else "-"))
            items.append(marker.end())
            paragraph.append(line[marker.end() :])
        elif not is_break:
            paragraph.append(content)
    return out + _inline(" ".join(paragraph))


def _starts_item(marker: re.Match[str] | None, items: list[int]) -> bool:
    """Whether a marker in a paragraph opens an item. Wrapping can put `2024.` first on a line."""
    if marker is None:
        return False
    return marker[1] in (None, "1") or bool(items and marker.start(1) < items[-1])


def _inline(text: str) -> list[str]:
    """Words and marks. A code span is one token, in which only the wrapping may change."""
    out = []
    for index, part in enumerate(re.split(r"(?<![`\\])`([^`]+)`(?!`)", text)):
        if index % 2:
            out.append(f"`{' '.join(part.split())}`")
            continue
        part = re.sub(r"\\(?=[^\w\s]|_)", "", part)
        part = re.sub(r"(?<!\w)_+|(?<!_)_+(?!\w)", lambda match: "*" * len(match[0]), part)
        part = re.sub(r"<(https?://[^\s<>]*)>", r"\1", part)
        out += re.findall(r"[a-zA-Z0-9_]+|\S", part)
    return out


def _title(text: str) -> str:
    text = text.strip()
    unclosed = text.rstrip("#")
    return " ".join((unclosed if unclosed[-1:].isspace() else text).split())


def _front_matter_end(lines: list[str]) -> int:
    return lines.index("---", 1) + 1 if lines[0] == "---" and "---" in lines[1:] else 0


def _headings(lines: list[str]) -> Iterator[tuple[int, int, str]]:
    front_matter = _front_matter_end(lines)
    paragraph = ""
    for number, (line, is_code) in enumerate(_classified(lines), 1):
        if is_code or number <= front_matter:
            line = ""
        elif heading := _HEADING.match(line):
            yield number, len(heading[1]), _title(heading[2])
            line = ""
        elif paragraph and (underline := _UNDERLINE.fullmatch(line)):
            yield number - 1, 1 if underline[1][0] == "=" else 2, " ".join(paragraph.split())
            line = ""
        paragraph = "" if _MARKER.match(line) else line.strip()


def _classified(lines: list[str]) -> Iterator[tuple[str, bool]]:
    """Every line, without HTML comments and fence marks, and whether it is fenced code."""
    fence, indent, in_comment = "", 0, False
    for line in lines:
        mark = None if in_comment else _FENCE.fullmatch(line)
        if fence and mark and mark[2].startswith(fence) and line.strip(" \t>") == mark[2]:
            fence = ""
            yield "", False
        elif fence:
            yield line[:indent].lstrip(" \t>") + line[indent:], True
        elif mark:
            fence, indent = mark[2], len(mark[1])
            yield mark[3].strip(), True
        else:
            line, in_comment = _uncommented(line, in_comment)
            yield line, False


def _uncommented(line: str, in_comment: bool) -> tuple[str, bool]:
    kept = ""
    for part in re.split(r"(`[^`]*`|<!--|-->)", line):
        if part == ("-->" if in_comment else "<!--"):
            in_comment = not in_comment
        elif not in_comment:
            kept += part
    return kept, in_comment
