"""Finding `[[links]]` and code spans in prose, in linear time."""

import re
from typing import NamedTuple

BASED_ON, LEADS_TO, RELATED = "based on", "leads to", "related"

_RELATIONS = {
    BASED_ON: BASED_ON,
    LEADS_TO: LEADS_TO,
    RELATED: RELATED,
    "基于": BASED_ON,
    "导致": LEADS_TO,
    "相关": RELATED,
}
_LABEL = re.compile(r"(?<![a-z])(?:based[ _-]on|leads[ _-]to|related)(?![a-z])|基于|导致|相关")
# `[[1]](url)` is an ordinary Markdown link whose text has brackets.
_TOKEN = re.compile(
    r"\[\[([^\[\]\n`]{1,500}+)\]\](?!\([^\s()]*+\))|`+|\\[\[`\\<]|<(?:!--|code|pre)"
)
_NEW_BLOCK = r"\n[ \t>]*+(?:\n|#{1,6} |[-+*] |\d{1,9}[.)] |\||<!--)"
_CLOSERS = {"<!--": "-->", "<code": "</code>", "<pre": "</pre>"}
_LONGEST_SPAN_MARK = 16
_BULLET = " \t-+*>#_0123456789.)"


class Link(NamedTuple):
    """`raw` is all that stands between the brackets, which open at `line` and `column`."""

    target: str
    heading: str
    relation: str
    line: int
    column: int
    raw: str

    def with_target(self, target: str) -> str:
        """The link's text with another target, keeping its heading, alias and spacing."""
        return f"[[{self.raw.replace(self.target, target, 1)}]]"


def scan(prose: str) -> tuple[list[Link], list[str]]:
    """The links and the code spans of text that has LF line ends and no code blocks."""
    links: list[Link] = []
    spans: list[str] = []
    unclosed: set[str] = set()
    at, line, line_start, counted = 0, 1, 0, 0
    while token := _TOKEN.search(prose, at):
        start, at = token.span()
        if token[1] is None:
            at = _skip(prose, token, spans, unclosed)
            continue
        if newlines := prose.count("\n", counted, start):
            line += newlines
            line_start = prose.rfind("\n", counted, start) + 1
        target, heading = split(token[1])
        if (target or heading) and target != "_TOC_":
            before = prose[max(counted, line_start) : start]
            relation = _label_in(before) or _inherited(prose, line_start, before, line, links)
            links.append(Link(target, heading, relation, line, start - line_start + 1, token[1]))
        counted = at
    return links, spans


def split(raw: str) -> tuple[str, str]:
    """The target and the heading. In a table, the bar before an alias is written `\\|`."""
    target, _, heading = raw.partition("|")[0].removesuffix("\\").partition("#")
    return target.strip(), heading.strip()


def _skip(prose: str, token: re.Match[str], spans: list[str], unclosed: set[str]) -> int:
    """Where prose goes on after the code span, comment or escape that `token` opens."""
    mark, after = token[0], token.end()
    if mark[0] == "\\" or mark in unclosed or len(mark) > _LONGEST_SPAN_MARK:
        return after
    if mark[0] == "<":
        if mark != "<!--" and prose[after : after + 1] not in (">", " "):
            return after
        end = prose.find(_CLOSERS[mark], after)
    else:
        end = prose.find(mark, after)
        if end >= 0 and prose.startswith("`", end + len(mark)):
            closer = re.compile(f"(?<!`){mark}(?!`)").search(prose, after)
            end = closer.start() if closer else -1
    if end < 0:
        unclosed.add(mark)
        return after
    if mark[0] == "<":
        return end
    span = prose[after:end]
    if "\n" in span and re.search(_NEW_BLOCK, span):
        return after
    spans.append(span)
    return end + len(mark)


def _label_in(text: str) -> str:
    labels = _LABEL.findall(text.lower())
    return _RELATIONS[labels[-1].replace("_", " ").replace("-", " ")] if labels else ""


def _inherited(prose: str, line_start: int, before: str, line: int, links: list[Link]) -> str:
    """The label of an earlier link on the line, or the one that heads a list of bare links."""
    if links and links[-1].line == line:
        return links[-1].relation
    if before.strip(_BULLET):
        return ""
    above = prose[max(0, line_start - 200) : line_start].rstrip().rpartition("\n")[2]
    above = above.strip(_BULLET + ":：")
    if links and above.startswith("[["):
        return links[-1].relation
    return _label_in(above) if _LABEL.fullmatch(above.lower()) else ""
