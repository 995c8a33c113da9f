"""Ruby, steady under changes of layout, quotes and the parentheses of a call."""

import re
import textwrap

from gitmem.sources.canonical import stream
from gitmem.sources.canonical.stream import Items, Node


def _string(node: Node) -> Items:
    opening, closing = node.children[0].text, node.children[-1].text
    if opening == "'" or opening.startswith("%q"):
        value = re.sub(rf"\\([\\{re.escape(closing)}])", r"\1", node.text[len(opening) : -1])
        return ['"', stream.Text(value), '"']
    return ['"', *stream.interpolated(node, "interpolation", _unescape), '"']


def _unescape(text: str) -> str:
    # Ruby drops the backslash of an unknown escape, where single quotes would keep it.
    return stream.unescape(re.sub(r"\\(\\)|\\([^\w\n])", lambda m: m[2] or m[0], text))


def _arguments(node: Node) -> Items:
    """Always in parentheses, which also tells `f -1` from `f - 1`."""
    items = node.without("(", ")")
    if items and items[-1].kind == ",":
        items.pop()
    return ["(", *items, ")"]


def _heredoc(node: Node) -> Items:
    body, _, end = node.text.rpartition("\n")
    name = re.escape(end.strip())
    line = node.source[node.source.rfind("\n", 0, node.start) + 1 : node.start]
    return [textwrap.dedent(body) if re.search(rf"<<~['\"]?{name}", line) else body]


def _body(node: Node) -> Items:
    """After a condition, `then`, `do` and a line end all say the same."""
    keyword = node.kind
    return [i for i in stream.by_lines(node) if isinstance(i, str) or i.named or i.kind != keyword]


def _clause(node: Node) -> Items:
    """The parts of `def`, `if` and their like follow each other with or without a line end."""
    parts = (child for child in node.without(";") if child.text != "()")
    return [item for child in parts for item in (child, ";")]


def _words(node: Node) -> Items:
    return [node.children[0].text[:2], *(part.text for part in node.parts), "]"]


_CLAUSES = """method singleton_method class module singleton_class if unless elsif while until for
    when in_clause case case_match rescue do_block block"""

STYLE = stream.Style(
    {
        **dict.fromkeys(_CLAUSES.split(), _clause),
        **dict.fromkeys(("then", "do"), _body),
        **dict.fromkeys(("argument_list", "method_parameters"), _arguments),
        **dict.fromkeys(("string_array", "symbol_array"), _words),
        **dict.fromkeys(("regex", "subshell", "delimited_symbol"), stream.verbatim),
        "chained_string": lambda node: node.children,
        "empty_statement": stream.nothing,
        "heredoc_beginning": lambda node: ["<<", node.text.lstrip("<-~")],
        "heredoc_body": _heredoc,
        "string": _string,
    },
    stream.by_lines,
)
