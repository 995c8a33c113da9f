"""Tokens of shell that shfmt does not change. Only quotes around plain text are interchangeable."""

import re

from gitmem.code.canonical import stream
from gitmem.code.canonical.stream import Items, Node, StringText

# Where a plain word means the same with or without quotes: not as a command, a pattern or a test.
_TAKES_WORDS = ("command", "variable_assignment", "array", "for_statement", "file_redirect")


def _default(node: Node) -> Items:
    return stream.by_lines(node) if node.children else [node.text.strip(" \t\n") or node.text]


def _word(node: Node) -> Items:
    """Bracket the parts that touch: `a"b"` is one argument and `a "b"` is two."""
    return ["<", *node.children, ">"]


def _string(node: Node) -> Items:
    def decode(text: str) -> str:
        return re.sub(r'\\([\\"$`])|\\\n', lambda match: match[1] or "", text)

    value = node.text[1:-1]
    if node.parent.kind in _TAKES_WORDS and re.fullmatch(r"[\w./:+-]+", value):
        return [value]
    if node.kind == "raw_string":
        return stream.quoted(value)
    items: list[Node | str] = []
    position = node.start + 1
    for child in node.parts:
        if child.kind != "string_content":
            # The grammar counts the space before an expansion as part of it.
            start = child.end - len(child.text.lstrip())
            items += [StringText(decode(node.source[position:start])), child]
            position = child.end
    return ['"', *items, StringText(decode(node.source[position : node.end - 1])), '"']


def _substitution(node: Node) -> Items:
    return ["$(", *stream.by_lines(node)[1:-1], ")"]


def _expansion(node: Node) -> Items:
    if name := re.fullmatch(r"\$\{(\d|[A-Za-z_]\w*|[@*#?])\}", node.text.strip()):
        return ["$", name[1]]
    return node.children if "$(" in node.text or "`" in node.text else [node.text.strip()]


def _function(node: Node) -> Items:
    return node.parts


def _counting_loop(node: Node) -> Items:
    """Keep the semicolons in `for ((a;;))`, which show which of the three parts is there."""
    end = next((i for i, child in enumerate(node.children) if child.kind == "))"), 0)
    return [*node.children[:end], *(child for child in node.children[end:] if child.kind != ";")]


def _case_item(node: Node) -> Items:
    items = stream.by_lines(node)
    return [*(i for i in items if isinstance(i, str) or i.kind not in ("(", ";;")), ";;"]


def _clause(node: Node) -> Items:
    """Items that follow each other with or without a line end."""
    return stream.each_followed_by(";", node.without(";"))


def _heredoc(node: Node) -> Items:
    strips_tabs = any(child.kind == "<<-" for child in node.parent.children)
    # The grammar leaves leading blank lines and indentation out of the body.
    start = node.source.find("\n", len(node.source[: node.start].rstrip())) + 1
    text = node.source[start : node.end]
    return [re.sub(r"(?m)^\t+", "", text) if strips_tabs else text]


STYLE = stream.Style(
    {
        **dict.fromkeys(("concatenation", "variable_assignment"), _word),
        **dict.fromkeys(("array", "case_statement"), _clause),
        **dict.fromkeys(("string", "raw_string"), _string),
        "c_style_for_statement": _counting_loop,
        "case_item": _case_item,
        "command_substitution": _substitution,
        "expansion": _expansion,
        "file_descriptor": lambda node: [f"{node.text}>"],
        "function_definition": _function,
        "heredoc_body": _heredoc,
        "heredoc_start": lambda node: [node.text.replace('"', "'")],
    },
    _default,
)
