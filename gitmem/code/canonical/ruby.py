"""Tokens of Ruby that layout, quotes and the parentheses of a call do not change."""

import re
import textwrap

from gitmem.code.canonical import stream
from gitmem.code.canonical.stream import Items, Node


def _string(node: Node) -> Items:
    opening, closing = node.children[0].text, node.children[-1].text
    if opening.endswith("'") or opening.startswith(("%q", "%s")):
        value = re.sub(rf"\\([\\{re.escape(closing)}])", r"\1", node.text[len(opening) : -1])
        return stream.quoted(value)
    return ['"', *stream.interpolated(node, "interpolation", _unescape), '"']


def _chained_string(node: Node) -> Items:
    return ['"', *(item for part in node.parts for item in _string(part)[1:-1]), '"']


def _regex(node: Node) -> Items:
    r"""`/a\/b/i` is `%r{a/b}i`."""

    def decode(text: str) -> str:
        return re.sub(r"(\\\\)|\\/", lambda match: match[1] or "/", text)

    flags = node.children[-1].text[1:]
    return ["/", *stream.interpolated(node, "interpolation", decode), f"/{flags}"]


def _unescape(text: str) -> str:
    # Ruby drops the backslash of an unknown escape, where single quotes would keep it.
    return stream.unescape(re.sub(r"\\(\\)|\\([^\w\n])", lambda m: m[2] or m[0], text))


def _arguments(node: Node) -> Items:
    """Put arguments in parentheses, which also tells `f -1` from `f - 1`."""
    items = node.without("(", ")")
    if items and items[-1].kind == ",":
        items.pop()
    return ["(", *items, ")"]


def _heredoc(node: Node) -> Items:
    code = [child for child in node.children if child.kind == "interpolation"]
    text = node.text
    for child in reversed(code):
        text = f"{text[: child.start - node.start]}\0{text[child.end - node.start :]}"
    body, _, end = text.rpartition("\n")
    name = re.escape(end.strip())
    marks = re.findall(rf"<<([~-]?)['\"`]?{name}", node.source[: node.start])
    return [textwrap.dedent(body) if marks[-1:] == ["~"] else body, *code]


def _body(node: Node) -> Items:
    """Start the body after a condition with `then`, in place of `do` or a line end."""
    if not node.parts:
        return []
    items = stream.by_lines(node)
    # The mark tells `rescue A` from a bare `rescue` whose body starts with `A`.
    return ["then", *(i for i in items if isinstance(i, str) or i.named or i.kind != node.kind)]


def _block(node: Node) -> Items:
    """Write `do` as `{`. The parentheses around arguments already show how it binds."""
    return ["{", *stream.each_followed_by(";", node.parts), "}"]


def _clause(node: Node) -> Items:
    """End each part of `def`, `if` and the like with `;`, whether or not a line end follows."""
    return stream.each_followed_by(";", (c for c in node.without(";") if c.text != "()"))


def _targets(node: Node) -> Items:
    """Keep the comma in `a, = b`, which takes the first item of `b`."""
    return node.children if len(node.parts) == 1 else stream.plain(node)


def _words(node: Node) -> Items:
    return [node.children[0].text[:2], *(part.text for part in node.parts), "]"]


_CLAUSES = """method singleton_method class module singleton_class if unless elsif while until for
    when in_clause case case_match rescue"""

STYLE = stream.Style(
    {
        **dict.fromkeys(_CLAUSES.split(), _clause),
        **dict.fromkeys(("then", "do"), _body),
        **dict.fromkeys(("argument_list", "method_parameters"), _arguments),
        **dict.fromkeys(("string_array", "symbol_array"), _words),
        **dict.fromkeys(("block", "do_block"), _block),
        "chained_string": _chained_string,
        "delimited_symbol": lambda node: [":", *_string(node)],
        "empty_statement": stream.nothing,
        "heredoc_beginning": lambda node: ["<<", node.text.lstrip("<-~").strip('"')],
        "heredoc_body": _heredoc,
        "left_assignment_list": _targets,
        "regex": _regex,
        "string": _string,
        "subshell": lambda node: ["`", *stream.interpolated(node, "interpolation"), "`"],
    },
    stream.by_lines,
)
