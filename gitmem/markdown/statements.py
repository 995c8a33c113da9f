"""Splitting a guide into statements: its paragraphs, list items and table rows."""

import re
from functools import lru_cache
from typing import NamedTuple

from gitmem.markdown.document import BULLET, Document
from gitmem.text.keys import digest

# A table's rule, a line across the page, a link's definition, or a line of only tags or an import.
_NOT_PROSE = r"[\s|:=*_-]*$|\[[^\]]+\]: |@\S+$|(?:\s*(?:<[^<>]*>|(?:\[?!\[|\]\()[^)]*\)))++\s*$"


class Statement(NamedTuple):
    """A paragraph, item or row. `lead` introduces its list; `example` is the code after it."""

    line: int
    text: str
    headings: tuple[str, ...]
    lead: str = ""
    example: str = ""

    @property
    def id(self) -> str:
        """A digest that ignores its position, wrapping, bullet and emphasis."""
        return digest(re.sub(r"[\s*_\\]", "", f"{self.lead}|{self.text}"), 10)


@lru_cache(maxsize=16)
def statements(text: str) -> list[Statement]:
    """Return a guide's statements in order, without judging which of them are rules."""
    document = Document(text)
    examples = {fence.line: fence.text for fence in document.fences}
    headings = {heading.start + 1: heading for heading in document.headings}
    found: list[Statement] = []
    trail: dict[int, str] = {}
    # The depth and the index of each statement that may introduce the next one.
    leads: list[tuple[int, int]] = []
    is_open, heading_end = False, 0
    for number, line in enumerate(document.body_lines(document.uncommented), 1):
        line = re.sub(r"^(?:\s*> ?)+", "", line).expandtabs(4)
        words = line.strip()
        if heading := headings.get(number):
            trail = {level: title for level, title in trail.items() if level < heading.level}
            trail[heading.level], leads, heading_end = heading.title, [], heading.end
        if number in examples and leads and not found[-1].example:
            found[-1] = found[-1]._replace(example=examples[number])
        if number <= heading_end or re.match(_NOT_PROSE, words):
            is_open = False
            continue
        bullet, is_row = re.match(BULLET, words), words.startswith("|")
        if is_open and not bullet and not is_row:
            found[-1] = found[-1]._replace(text=f"{found[-1].text} {words}")
            continue
        # A list or a table lies under the paragraph before it, and a row under the table's head.
        depth = 3 * (len(line) - len(line.lstrip()))
        if bullet or is_row:
            depth += 2 if is_row and leads and found[-1].text.startswith("|") else 1
        leads = [(indent, index) for indent, index in leads if indent < depth]
        above = found[leads[-1][1]].text if leads else ""
        lead = above if is_row or above.rstrip("*_").endswith((":", "：")) or depth > 1 else ""
        leads.append((depth, len(found)))
        words = words[bullet.end() :] if bullet else words
        found.append(Statement(number, words, tuple(trail.values()), lead))
        is_open = not is_row
    return _without_labels(found)


def _without_labels(found: list[Statement]) -> list[Statement]:
    """Leave out a table's head and a one-sentence introduction, which their items carry."""
    leads = {item.lead for item in found}
    label = r"\|.*|(?:(?![.!?] ).)*[:：][*_]*"
    return [item for item in found if not (item.text in leads and re.fullmatch(label, item.text))]
