"""A decision log: one file, such as DECISIONS.md, with a heading for each decision."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from gitmem.markdown.document import Document, Heading
from gitmem.store.entry import RECORD_STATUSES, RETIRED
from gitmem.store.records import decision

_NUMBERED = r"(?i)[~*`\W]*(?:(?:[a-z]{1,4}|decision)[ -]?#?\d+\b|\d{4}-\d\d-\d\d|0\d+\b)"
_LABEL = r"(?im)^[\s>#*_|+-]*(?:status|decision|chosen)[*_ ]*(?:[:.|]|$)"


def is_log(text: str) -> bool:
    """Whether a file is a log, and not an index of records or a guide to writing them."""
    return len(list(_decisions(Document(text)))) >= 2


def sections_in_force(text: str) -> str:
    """Return the log line for line, with each decision as one section and retired ones blanked."""
    document = Document(text)
    lines = text.split("\n")
    for heading, end in _decisions(document):
        for inner in document.headings:
            if heading.start < inner.start < end:
                blanks = [""] * (inner.end - inner.start - 1)
                lines[inner.start : inner.end] = [f"{inner.title.rstrip(':')}:", *blanks]
        note = re.split(r" [·|–—-] ", heading.title)[1:][-1:]
        alone = "\n".join([f"# {heading.title}", *note, "", *document.lines[heading.end : end]])
        status = str(decision.read("", Document(alone), {})["status"])
        if RECORD_STATUSES.get(status) == RETIRED or heading.title.startswith("~~"):
            lines[heading.start : end] = [""] * (end - heading.start)
    return "\n".join(lines)


def _decisions(document: Document) -> Iterator[tuple[Heading, int]]:
    """Yield each decision's heading, and the line where the decision ends."""
    lines, headings = document.uncommented.split("\n"), document.headings
    done = 0
    for index, (heading, following) in enumerate(zip_longest(headings, headings[1:])):
        later = (headings[at] for at in range(index + 1, len(headings)))
        end = next((other.start for other in later if other.level <= heading.level), len(lines))
        # The text under it, and its first subheading. A heading that only groups has neither.
        intro = "\n".join(lines[heading.end : following.start if following else end])
        first = following.title if following and following.start < end else ""
        is_labelled = re.search(_LABEL, intro) or first.lower() in ("status", "context", "decision")
        is_numbered = re.match(_NUMBERED, heading.title) and intro.strip()
        is_whole_file = heading is headings[0] and end == len(lines)
        if heading.start >= done and (is_labelled or is_numbered) and not is_whole_file:
            if "](" not in heading.title:
                yield heading, end
            done = end
