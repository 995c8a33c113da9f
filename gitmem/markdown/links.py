"""Finding links in prose, and the code spans, comments and maths that hide them."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from gitmem.system import files

BASED_ON, LEADS_TO, RELATED = "based on", "leads to", "related"
SUPERSEDES = "supersedes"

# An ordinary Markdown link. DESTINATION is its `](path#fragment "title")`, with the path in the
# group `angled` or `inline`. INLINE_LINK is a whole link or image, with its text in `words`.
BARE_PATH = r"(?:[^\s()<>#?]|\([^\s()<>#?]{0,200}\)){1,1000}+"
DESTINATION = (
    rf"\]\( *+(?:<(?P<angled>[^<>#?]{{1,1000}}+)[^<>]{{0,500}}+>|(?P<inline>{BARE_PATH}))?"
    r"(?:[^()]|\([^()]{0,200}+\)){0,2000}+\)"
)
INLINE_LINK = rf"!?\[(?P<words>(?:[^\[\]]|\[[^\[\]]{{0,500}}+\]){{0,1000}}+){DESTINATION}"

_CHINESE = {"基于": BASED_ON, "导致": LEADS_TO, "相关": RELATED}
_LABEL = r"(?<![a-z])(?:based[ _-]on|leads[ _-]to|related)(?![a-z])|基于|导致|相关"
# Stricter than other labels, since it retires: "partly supersedes" and "nothing supersedes" do not.
_SUPERSEDES_LABEL = r"(?i)(?:^[\s>#*_+\d.)-]*+|[.;|]\s[\s*_]*+)(?:supersedes|取代)[\s*_:：|]*+$"
_BETWEEN_LINKS = r"(?:[\s>*_+,;&、\d.)-]|and)*+"
# Between a link's brackets, code spans and single brackets come in pairs. Straight after a word, or
# at the start with no words to follow, more brackets are an index or a matrix.
_PAIRED = r"(?:[^\[\]\n`]{1,500}+|`[^`\n]{1,200}+`|\[[^\[\]\n`]{0,200}+\]){1,20}+"
_NOT_A_MATRIX = r"(?<![\w\])]..)(?!\[(?![^\[\]\n]{0,200}+\] ?\w))"
# `[[1]](url)` is an ordinary Markdown link whose text has brackets.
_LINK = (
    rf"(?a)\[\[(?:([^\[\]\n`]{{1,500}}+)(?=\]\])|{_NOT_A_MATRIX}({_PAIRED}))\]\]"
    r"(?!\([^\s()]{0,2000}+\))"
)
_MARK = r"\[(?=\[)|[`\\<$]"
_OPENER = r"`+|\\[\[(`\\<$]|<(?:!--|code|pre)|\$\$?"
# As in Pandoc and on GitHub, `$5 or $9` and `$HOME/$USER` are not maths.
_INLINE_MATHS = r"(?<![0-9A-Za-z])\$(?!\s)(?:[^$`\\]|\\.){1,1000}+(?<!\s)\$(?![0-9A-Za-z{(])"
_MATHS = {
    "$": _INLINE_MATHS,
    "$$": r"\$\$(?:[^$`]|\$(?!\$))*+\$\$",
    "\\(": r"\\\((?:[^\\`]|\\[^()])++\\\)",
    "\\[": r"\\\[\s(?:[^\\`]|\\[^\[\]])++(?<=\s)\\\]",
}
_NEW_BLOCK = r"\n[ \t>]*+(?:\n|#{1,6} |[-+*] |\d{1,9}[.)] |\||<!--)"
_NEW_PARAGRAPH = r"\n[ \t>]*+\n"
_CLOSERS = {"<!--": "-->", "<code": "</code>", "<pre": "</pre>"}
_MAX_BACKTICKS = 16
_BULLET = " \t-+*>#_0123456789.)"

Range = tuple[int, int]


class Link(NamedTuple):
    """A `[[link]]`. `raw` is the text between the brackets, which open at `line` and `column`."""

    target: str
    heading: str
    relation: str
    line: int
    column: int
    raw: str

    def with_target(self, target: str) -> str:
        """The link's text with another target, keeping its heading, alias and spacing."""
        return f"[[{self.raw.replace(self.target, target, 1)}]]"


class Inline(NamedTuple):
    """What `scan` finds. `spans` are code spans' texts; `literals` are ranges of code and maths."""

    links: list[Link]
    spans: list[str]
    comments: list[Range]
    literals: list[Range]


def scan(prose: str, body: int = 0) -> Inline:
    """Scan a text without code blocks. Nothing that opens before the offset `body` runs past it."""
    found = Inline([], [], [], [])
    unclosed: set[tuple[str, int]] = set()
    at, line, line_start, last_end = 0, 1, 0, 0
    while mark := re.compile(_MARK).search(prose, at):
        start, at = mark.span()
        if mark[0] != "[":
            limit = body if start < body else len(prose)
            at = max(at, _skip(prose, start, limit, found, unclosed))
        elif token := re.compile(_LINK).match(prose, start):
            at, raw = token.end(), token[1] or token[2]
            gap, last_end = prose[last_end:start].split("\n"), at
            if len(gap) > 1:
                line, line_start = line + len(gap) - 1, start - len(gap[-1])
            target, heading = split(raw)
            if (target or heading) and target != "_TOC_":
                above = prose[max(0, line_start - 200) : line_start].rstrip().rpartition("\n")[2]
                relation = _relation(gap, above, found.links[-1].relation if found.links else "")
                column = start - line_start + 1
                found.links.append(Link(target, heading, relation, line, column, raw))
    return found


def split(raw: str) -> tuple[str, str]:
    """The target and the heading. In a table, the bar before an alias is written `\\|`."""
    target, _, heading = raw.partition("|")[0].removesuffix("\\").partition("#")
    return target.strip(), heading.strip()


def _skip(prose: str, start: int, limit: int, found: Inline, unclosed: set[tuple[str, int]]) -> int:
    """Where prose goes on after the code span, comment, maths or escape that opens at `start`."""
    token = re.compile(_OPENER).match(prose, start)
    if not token:
        return start
    mark, after = token[0], token.end()
    if mark in _MATHS:
        maths = re.compile(_MATHS[mark], re.DOTALL).match(prose, start, limit)
        if not maths or re.search(_NEW_BLOCK if mark == "$" else _NEW_PARAGRAPH, maths[0]):
            return after
        found.literals.append(maths.span())
        return maths.end()
    if mark[0] == "\\" or (mark, limit) in unclosed or len(mark) > _MAX_BACKTICKS:
        return after
    if mark in ("<code", "<pre") and prose[after : after + 1] not in (">", " "):
        return after
    closer = re.compile(_CLOSERS.get(mark) or f"(?<!`){mark}(?!`)").search(prose, after, limit)
    if not closer:
        unclosed.add((mark, limit))
        return after
    if mark[0] == "`":
        span = prose[after : closer.start()]
        if "\n" in span and re.search(_NEW_BLOCK, span):
            return after
        found.spans.append(span)
    (found.comments if mark == "<!--" else found.literals).append((start, closer.end()))
    return closer.end()


def _relation(gap: list[str], above: str, previous: str) -> str:
    """Return a link's relation, from the label before it on its line or above its list.

    `gap` has the lines since the link before, whose relation is `previous`. `above` is the last
    line with text above the link's own.
    """
    before = next((text for text in reversed(gap) if not re.fullmatch(_BETWEEN_LINKS, text)), "")
    is_listed = not before and all(gap[1:-1])
    if re.search(_SUPERSEDES_LABEL, before[-200:]) or (is_listed and previous == SUPERSEDES):
        return SUPERSEDES
    starts_line = len(gap) > 1 and not gap[-1].strip(_BULLET)
    head = above.strip(_BULLET + ":：").lower() if starts_line else ""
    if labels := re.findall(_LABEL, head if re.fullmatch(_LABEL, head) else gap[-1].lower()):
        return _CHINESE.get(labels[-1]) or re.sub("[_-]", " ", labels[-1])
    return previous if previous != SUPERSEDES and (len(gap) == 1 or head.startswith("[[")) else ""


def inert(text: str) -> str:
    """Escape text for an entry, so that it makes no link, hides none and has no control codes."""
    text = "".join(c if c.isprintable() or c == "\n" else " " for c in text)
    hazard = r"(`[^`\n]*`)|(\[\[[^`\n\[\]]*+\]\]|<!--|<(?:code|pre)\b>?)"
    text = re.sub(hazard, lambda match: match[1] or f"`{match[2]}`", text)
    return re.sub(r"\[(?=\[)", "[ ", text) if scan(text).links else text


def replace_links(text: str, replacements: Mapping[Link, str]) -> str:
    """Replace links, brackets included, with other text. Line ends stay as they are."""
    lines = files.split_lines(text)
    for link in sorted(replacements, key=lambda link: -link.column):
        line, start = lines[link.line - 1], link.column - 1
        lines[link.line - 1] = line[:start] + replacements[link] + line[start + len(link.raw) + 4 :]
    return "".join(lines)
