"""A document's sections and anchors, and its one-line summary, in English or Chinese."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from gitmem.markdown.document import Document, Heading, parse
from gitmem.markdown.links import INLINE_LINK
from gitmem.text.keys import letters
from gitmem.text.wording import shortened

# The keys of sections, grouped by their content.
CONCLUSION, LINKS = "one-line conclusion", "context links"
CONCLUSIONS = (CONCLUSION, "summary", "statement", "conclusion")
DECISIONS = ("decision", "decision outcome", "decisions")
REASONS = ("why", "reason", "reasons", "rationale", "motivation")
BACKGROUND = ("context", "problem", "context and problem statement")
REFERENCES = (LINKS, "source", "sources")
HOUSEKEEPING = (LINKS, "status", "changelog", "table of contents")
# An HTML comment. One that is left open hides the rest.
COMMENT = r"(?s:<!--.*?(?:-->|\Z))"
# What is not for readers: a check block, or a comment.
HIDDEN = r"(?ims)^[ \t>]*+(`{3,}+|~{3,}+)[^\n]*?gitmem[-_ ]?check.*?(?:^[ \t>]*+\1|\Z)|" + COMMENT

_CHINESE = {
    "一句话结论": CONCLUSION,
    "上下文链接": LINKS,
    "上下文": "context",
    "问题": "problem",
    "考虑过的替代方案": "alternatives considered",
    "决策": "decision",
    "结果": "consequence",
    "探索减负": "exploration reduction",
    "来源": "source",
    "摘要": "summary",
    "内容": "content",
    "使用时机": "when to use",
    "指导": "guidance",
    "边界": "boundaries",
}
_SUMMARY_KEYS = (*CONCLUSIONS, "tl;dr", *DECISIONS, "rule", "what")
_NOT_SUMMARY_KEYS = (
    *REFERENCES,
    *HOUSEKEEPING,
    *("author", "authors", "author(s)", "deciders", "date", "approvers", "reviewers"),
    *("owner", "owners", "participants", "stakeholders", "terminology", "glossary", "definitions"),
)
_NOT_PROSE = HIDDEN + r"|\[\[[^][\n]*+\]\]|(?:based on|leads to|related|基于|导致|相关)[:：]"
# A paragraph that ends with a colon or "because" runs on into the next, unless that is a table.
_PARAGRAPH_END = r"(?<!:)(?<!because)(?<!because )\n[ \t]*+\n|\n(?=\|)"
_UNWRITTEN = r"(?i)(?:tb[acd]|todo|n/a|to be (?:decided|determined))\W*|\W*(?-i:TODO)\b.*"
# The head of a decision record.
_FACTS = (
    r"(?im)^\W*(?:status|deciders|authors?|approvers|reviewers|owners?|technical story)\W*:"
    r"|^\W*(?:date(?: \w+)?|created|(?:last )?(?:updated|modified|revised))\W*(?::|\d)|^v\d[\d.]*, "
)
# Nothing, a table, HTML, a picture, or a link's definition, in which people also hide comments.
_NOT_A_SUMMARY = r"[\s#]*+(?:\Z|[|<]|\[?!\[.*\)\s*\Z|\[[^][\n]*+\]: )"
_MAX_SUMMARY = 600
_CODE_OR_ESCAPE = r"((?<!`)(`++).+?(?<!`)\2(?!`))|\\([!-/:-@\[-`{-~])"
# Emphasis stands apart from words and paths, so `2*3*4`, `*args` and `src/**/*.py` keep their
# marks. `__init__` is a name.
_EMPHASIS = (
    r"(?<![0-9A-Za-z*/\\])(\*{1,3}+)(?![\s/]|\.\w+[\s,]+(?:\w+ )?\*)"
    r"(?P<words>[^*]++)(?<![\s/])\1(?![0-9A-Za-z*])",
    r"(?<![\w/.])(?!__\w+__)(_{1,3}+)(?!\s)"
    r"(?P<words>(?:[^_]|(?<=[^\W_])_(?=[^\W_]))++)(?<!\s)\1(?!\w|\.\w)",
)


class Section(NamedTuple):
    """The text from a heading on line `start` to the next heading, counting lines from 0.

    `key` is the title in lower-case English without any `(remark)`. Level 0 is text before the
    first heading.
    """

    level: int
    title: str
    key: str
    start: int
    end: int
    text: str


def body(text: str) -> str:
    """The text, with LF line ends, without its front matter."""
    return parse(text).body


def prose(text: str, title: str = "") -> str:
    """Return the title and what an entry says, for comparing it with other entries.

    What unrelated entries have in common is left out: front matter, headings, check blocks,
    comments, links, and the sections that list links and sources.
    """
    kept = (section.text for section in sections(text) if section.key not in REFERENCES)
    return "\n".join([title, *(re.sub(_NOT_PROSE, " ", part) for part in kept)])


def sections(text: str) -> list[Section]:
    document = parse(text)
    return _sections(document.headings, document.body_lines(text))


def _sections(headings: list[Heading], lines: list[str]) -> list[Section]:
    ends = [heading.start for heading in headings] + [len(lines)]
    parts = []
    for (level, title, start, below), end in zip([(0, "", 0, 0), *headings], ends, strict=True):
        text = "\n".join(lines[below:end]).strip("\n")
        parts.append(Section(level, title, _key(title), start, end, text))
    return parts if parts[0].text.strip() else parts[1:]


def _key(title: str) -> str:
    key = re.split(r"[(（]", title)[0].strip(" *_:：").lower()
    return _CHINESE.get(key, key)


def summary(text: str) -> str:
    """The conclusion that the entry states, or else its first paragraph, as one plain line."""
    document = parse(text)
    parts = _sections(document.headings, document.body_lines(document.uncommented))
    stated = [
        part.text
        for key in _SUMMARY_KEYS
        for at, section in enumerate(parts)
        if section.key == key or (section.level > 1 and section.key.startswith(f"{key}: "))
        for part in (section, *_subsections(parts, at))
        if part.key not in _NOT_SUMMARY_KEYS
    ]
    description = document.matter.fields.get("description")
    # Where nothing else gives a title, the description does.
    if isinstance(description, str) and (document.title or "title" in document.matter.fields):
        stated.append(description)
    for block in stated + [part.text for part in parts if part.key not in _NOT_SUMMARY_KEYS]:
        for paragraph in re.split(_PARAGRAPH_END, block):
            if block not in stated and re.search(_FACTS, paragraph[:_MAX_SUMMARY]):
                continue
            line = "" if re.match(_NOT_A_SUMMARY, paragraph) else plain(paragraph)
            if line and not re.fullmatch(_UNWRITTEN, line):
                return line
    return ""


def _subsections(parts: list[Section], at: int) -> Iterator[Section]:
    later = (parts[index] for index in range(at + 1, len(parts)))
    return takewhile(lambda section: section.level > parts[at].level > 1, later)


def plain(markdown: str) -> str:
    """One line without markup, but for the backticks around code."""
    text = re.sub(r"(?m)^[ \t>]*+(?:[-+*] |-{3,}+$)?", "", shortened(markdown, 2 * _MAX_SUMMARY))
    text = " ".join(text.replace("\0", "").split())
    kept: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        kept.append(match[1] or match[3])
        return f"\0{len(kept) - 1}\0"

    text = re.sub(_CODE_OR_ESCAPE, set_aside, text)
    # Twice, for an image in a link and for emphasis within emphasis.
    for pattern in (INLINE_LINK, *_EMPHASIS) * 2:
        text = re.sub(pattern, r"\g<words>", text)
    text = re.sub("\0([0-9]+)\0", lambda match: kept[int(match[1])], text)
    return shortened(text, _MAX_SUMMARY)


def find_anchor(anchors: Sequence[str], fragment: str) -> str | None:
    """Which of a document's anchors a link's `#fragment` means."""
    known, wanted = _by_key(tuple(anchors)), last_part(fragment)
    # GitHub numbers a repeated heading.
    spellings = map(anchor_key, (fragment, wanted, re.sub(r"-\d+$", "", wanted)))
    return next((known[spelled] for spelled in spellings if spelled in known), None)


@lru_cache
def _by_key(anchors: tuple[str, ...]) -> dict[str, str]:
    """Index anchors by key. It is cached, as a long page may be linked to hundreds of times."""
    return {anchor_key(text): title for title in anchors[::-1] for text in (plain(title), title)}


def is_named(title: str, fragment: str) -> bool:
    """Whether a fragment names the heading with this raw title, by its text or its `{#id}`."""
    anchors = Document(f"# {title}").anchors
    names = {anchor_key(name) for anchor in anchors for name in (anchor, plain(anchor))}
    return anchor_key(fragment) in names - {""}


def last_part(fragment: str) -> str:
    """The last heading of Obsidian's `#a#b`. `#C#` and `#C# tips` are one heading each."""
    return re.split(r"#(?=[^\s#])", fragment)[-1]


def anchor_key(heading: str) -> str:
    """A key that is equal for a heading and the fragments that editors and sites make of it."""
    if "%" in heading:
        # Slow to import, and the commit hook seldom meets an escape.
        from urllib.parse import unquote

        heading = unquote(heading)
    return letters(heading)
