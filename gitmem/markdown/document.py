"""The one parse of a Markdown document: its code, comments, headings and blocks.

It takes linear time. mistune reports no positions and has quadratic inputs, so it only checks this
parser in the tests, and renders the site.
"""

import re
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

from gitmem.markdown import frontmatter, links
from gitmem.text.languages import blanked

HEADING, CODE, ITEM, PARAGRAPH = "heading", "code", "item", "paragraph"
BULLET = r"(?:[-+*]|\d{1,9}[.)])[ \t]+"

_ATX = r" {0,3}(#{1,6})[ \t\xa0\u3000]++(?=\S)"
_UNDERLINE = r" {0,3}(?:=++|--++)[ \t]*$"
_NOT_A_TITLE = r"\s*$| {4}|\s*(?:[>|<]|[-+*] |\d{1,9}[.)] |#{1,6} |[-*_= ]+$)"
OWN_ID = r"\{:? *#([^\s{}]{1,200}+)[^{}\n]{0,200}+\}"
TAG_ID = r"""(?i)<[a-z][^<>]{0,300}?\s(?:id|name) *= *(?:"([^"<>]*)"|'([^'<>]*)'|([^\s<>"']+))"""
_NESTED_HEADING = rf"(?m)^(?! {{0,3}}#)(?:[ \t>]|{BULLET})++#{{1,6}}[ \t]++(\S.*)"
_HTML_HEADING = r"(?is)<h[1-6]\b[^<>]{0,300}+>(.{1,300}?)</h[1-6]>"
_ANCHOR_TAG = r"<(?:a|span)\s[^<>]{0,300}+>\s*+(?:</(?:a|span)>)?|</a>"
_CONFLICT = r"(?:<{7,}+|>{7,}+)(?: |$)"
_MAX_DEPTH = 32
_QUOTE = 0
_CONTAINER = r" {0,3}(?:(>) ?|(?:[-+*]|\d{1,9}[.)])(?: {1,4}(?! )| |$))"
_FENCE = r" {0,3}(`{3,}+(?=[^`]*$)|~{3,})"
_ENDS_PARAGRAPH = r" {0,3}(?:#{1,6}(?: |$)|(?:[-*_] *+){3,}+$|(?:=++|--++) *$)"


class Fence(NamedTuple):
    """A fenced block. `line` is that of its opening `mark`, counting from 1.

    `text` is its content, without the indentation and the markers of lists and quotes around it.
    """

    info: str
    line: int
    text: str
    mark: str


class Block(NamedTuple):
    """A top-level block on lines `start` up to `end`, from 0. A list item includes nested ones."""

    kind: str
    start: int
    end: int
    text: str


class Heading(NamedTuple):
    """A heading on lines `start` up to `end`, counting from 0."""

    level: int
    title: str
    start: int
    end: int


class Document:
    """A parsed text with LF line ends. What lint needs is read at once, the rest on demand.

    `prose`, `uncommented` and `visible` keep every line's number and every character's column.
    `prose` is the text with the lines of code blocks emptied. `comments` and `literals`, which are
    code spans and maths, are ranges of it.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.matter = frontmatter.parse(text)
        self.prose, fences = _read_code(text, self.matter.offset, self.matter.end)
        self.links, self.spans, self.comments, self.literals = links.scan(
            self.prose, self.matter.offset
        )
        # A comment that opens in the middle of a line is no block, but hides a fence all the same.
        self._commented = _lines_of(self.prose, self.comments)
        self.fences = [fence for fence in fences if fence.line - 1 not in self._commented]

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def body(self) -> str:
        """The text without its front matter."""
        above = self.lines[: self.matter.start] if self.matter.start else []
        return "\n".join([*above, self.text[self.matter.offset :]]).strip("\n")

    @cached_property
    def uncommented(self) -> str:
        """The prose with spaces for its comments."""
        return blanked(self.prose, self.comments)

    @cached_property
    def visible(self) -> str:
        """The prose with spaces for its comments, code spans and maths."""
        return blanked(self.uncommented, self.literals)

    @property
    def without_comments(self) -> str:
        """The text, code included, with spaces for its comments."""
        pairs = enumerate(zip(self.lines, self.uncommented.split("\n"), strict=True))
        return "\n".join(blank if at in self._commented else line for at, (line, blank) in pairs)

    def body_lines(self, view: str) -> list[str]:
        """The lines of `text`, `uncommented` or `visible`, with the front matter's emptied."""
        lines, start, end = view.split("\n"), self.matter.start, self.matter.end
        return [*lines[:start], *[""] * (end - start), *lines[end:]]

    @cached_property
    def headings(self) -> list[Heading]:
        lines, visible = self.body_lines(self.uncommented), self.body_lines(self.visible)
        headings: list[Heading] = []
        for number, line in enumerate(visible):
            if "#" in line[:4] and (mark := re.match(_ATX, lines[number])):
                title = _unclosed(lines[number][mark.end() :].strip())
                headings.append(Heading(len(mark[1]), _title(title), number, number + 1))
            elif number and re.match(_UNDERLINE, line):
                after_heading = headings and headings[-1].end == number - 1
                alone = number < 2 or after_heading or not lines[number - 2].strip()
                if alone and not re.match(_NOT_A_TITLE, previous := lines[number - 1]):
                    level = 1 if "=" in line else 2
                    headings.append(Heading(level, _title(previous), number - 1, number + 1))
        return headings

    @cached_property
    def nested_headings(self) -> dict[int, str]:
        """Headings in a quote or list item, by the offset of their text. They begin no section."""
        matches = re.compile(_NESTED_HEADING).finditer(self.uncommented, self.matter.offset)
        return {match.start(1): _title(_unclosed(match[1].strip())) for match in matches}

    @property
    def title(self) -> str:
        """The first heading of level 1, or nothing."""
        return next((heading.title for heading in self.headings if heading.level == 1), "")

    def opens_with(self, title: str) -> bool:
        """Whether the body starts with exactly this `#` heading, which is quick to tell."""
        return self.text.startswith((f"\n# {title}\n", f"# {title}\n"), self.matter.offset)

    @cached_property
    def anchors(self) -> list[str]:
        """What a link's `#fragment` can name: a heading's words, or an id that the text sets."""
        body = self.visible[self.matter.offset :]
        names = [heading.title for heading in self.headings]
        names += self.nested_headings.values()
        names += re.findall(OWN_ID, body)
        names += ["".join(spellings) for spellings in re.findall(TAG_ID, body)]
        return names + [re.sub(r"<[^<>]*>", "", html) for html in re.findall(_HTML_HEADING, body)]

    @cached_property
    def blocks(self) -> list[Block]:
        """The body's headings, paragraphs, top list items and code, in order."""
        headings = {heading.start: heading.end for heading in self.headings}
        return _blocks(self.body_lines(self.text), self.prose.split("\n"), headings)

    @property
    def conflicts(self) -> list[int]:
        """The line, from 1, of each merge conflict. Markers in code blocks do not count."""
        lines = enumerate(self.prose.split("\n"), 1)
        marks = [(number, line[0]) for number, line in lines if re.match(_CONFLICT, line)]
        return [
            number
            for index, (number, mark) in enumerate(marks)
            if mark == "<" or not index or marks[index - 1][1] != "<"
        ]


@lru_cache(maxsize=16)
def parse(text: str) -> Document:
    """Parse a text. Callers share the result, so they must not change it."""
    return Document(text)


def _lines_of(text: str, ranges: list[links.Range]) -> set[int]:
    """The lines, counting from 0, that these ranges touch."""
    lines: set[int] = set()
    line = at = 0
    for start, end in ranges:
        first = line + text.count("\n", at, start)
        line, at = first + text.count("\n", start, end), end
        lines.update(range(first, line + 1))
    return lines


def _unclosed(title: str) -> str:
    """Strip the `#` marks that may close a heading, but not the one in `C#`."""
    stripped = title.rstrip("#")
    return stripped if stripped[-1:] in " \t" else title


def _title(title: str) -> str:
    title = title.strip()
    if custom_id := re.search(OWN_ID + "$", title):
        title = _unclosed(title[: custom_id.start()].rstrip())
    title = re.sub(rf"(`[^`]*`)|{_ANCHOR_TAG}", lambda m: m[1] or "", title, flags=re.I)
    return " ".join(title.split())


def _read_code(text: str, offset: int, line: int) -> tuple[str, list[Fence]]:
    """The text with each line of code emptied, and its fences. The body starts at `offset`."""
    reader, lines = _CodeReader(), text[offset:].split("\n")
    for index, row in enumerate(lines):
        if reader.is_code(row, line + index + 1):
            lines[index] = ""
    reader.end_fence()
    return text[:offset] + "\n".join(lines), reader.fences


class _CodeReader:
    """Follows CommonMark's block structure line by line, as far as it decides what is code."""

    def __init__(self) -> None:
        # Each open container is _QUOTE, or the width by which a list item indents its content.
        self.containers: list[int] = []
        self.fence = ""
        self.in_comment = False
        self.in_paragraph = False
        self.fences: list[Fence] = []
        # The open fence's info string, line and indentation, and its lines so far.
        self.opening = ("", 0, 0)
        self.content: list[str] = []

    def is_code(self, line: str, number: int) -> bool:
        expanded = line.expandtabs(4)
        rest, depth = self._continue_containers(expanded)
        if depth == len(self.containers):
            if self.fence:
                self._continue_fence(line, rest, len(expanded) - len(rest))
                return True
            if self.in_comment:
                self.in_comment = "-->" not in rest
                return False
        self.end_fence()
        self.in_comment = False
        return self._start_block(rest, depth, number)

    def _continue_fence(self, line: str, rest: str, margin: int) -> None:
        mark = rest.strip()
        if mark.startswith(self.fence) and not mark.strip(mark[0]) and rest[:4] != "    ":
            self.end_fence()
        else:
            self.content.append(rest if "\t" in line[:margin] else line[margin:])

    def end_fence(self) -> None:
        if self.fence:
            info, number, indent = self.opening
            rows = [row[:indent].lstrip(" ") + row[indent:] + "\n" for row in self.content]
            self.fences.append(Fence(info, number, "".join(rows), self.fence))
            self.fence, self.content = "", []

    def _continue_containers(self, rest: str) -> tuple[str, int]:
        for depth, width in enumerate(self.containers):
            if width == _QUOTE:
                match = re.match(_CONTAINER, rest)
                if not (match and match[1]):
                    return rest, depth
                width = match.end()
            elif rest[:width].strip(" "):
                return rest, depth
            rest = rest[width:]
        return rest, len(self.containers)

    def _start_block(self, rest: str, depth: int, number: int) -> bool:
        containers = self.containers[:depth]
        while (
            len(containers) < _MAX_DEPTH
            and (match := re.match(_CONTAINER, rest))
            and not re.match(_ENDS_PARAGRAPH, rest)
        ):
            containers.append(_QUOTE if match[1] else max(match.end(), 2))
            rest = rest[match.end() :]
            self.in_paragraph = False
        content = rest.lstrip(" ")
        indented = bool(content) and rest.startswith("    ")
        fence = re.match(_FENCE, rest)
        comment = content.startswith("<!--") and not indented
        is_text = bool(content) and not (fence or comment or re.match(_ENDS_PARAGRAPH, rest))
        if self.in_paragraph and is_text:
            # A paragraph goes on even where its containers' markers are left out.
            return False
        self.containers = containers
        if fence:
            self.fence = fence[1]
            self.opening = (rest[fence.end() :].strip(), number, fence.start(1))
        self.in_comment = comment and "-->" not in content
        self.in_paragraph = is_text and not indented
        return indented or bool(fence)


def _blocks(lines: list[str], prose: list[str], headings: Mapping[int, int]) -> list[Block]:
    """Group lines into blocks. `headings` maps each heading's first line to its end."""
    blocks: list[Block] = []
    in_comment = False
    for number, line in enumerate(lines):
        if not line.strip() or (blocks and number < blocks[-1].end):
            continue
        kind = HEADING if number in headings else _kind(line, prose[number])
        if blocks and (in_comment or _continues(blocks[-1], kind, number, line)):
            blocks[-1] = blocks[-1]._replace(end=number + 1)
        else:
            blocks.append(Block(kind, number, headings.get(number, number + 1), ""))
        opened = prose[number].lstrip().startswith("<!--")
        in_comment = (in_comment or opened) and "-->" not in line
    return [block._replace(text="\n".join(lines[block.start : block.end])) for block in blocks]


def _kind(line: str, prose: str) -> str:
    if not prose:
        return CODE
    return ITEM if re.match(BULLET, line.lstrip()) else PARAGRAPH


def _continues(above: Block, kind: str, number: int, line: str) -> bool:
    if HEADING in (kind, above.kind):
        return False
    if above.kind == ITEM and line[0] in " \t":
        return True
    if CODE in (kind, above.kind):
        return kind == above.kind
    return kind == PARAGRAPH and above.end == number
