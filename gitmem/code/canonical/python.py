"""Tokens of Python that black and ruff do not change."""

import re

from gitmem.code.canonical import stream
from gitmem.code.canonical.stream import Items, Node
from gitmem.code.symbols import parse, span

_STRINGS = ("string", "concatenated_string")
_UNDER_DECORATOR = re.compile(r"(?m)^[ \t]+@.*\n\s*#")


def for_parser(text: str) -> str:
    """Blank the comments if one follows a decorator, where an outdented one breaks the grammar."""
    if not _UNDER_DECORATOR.search(text):
        return text
    characters = list(text)
    for start, end in map(span, parse(text, "python").find_all(kind="comment")):
        characters[start:end] = " " * (end - start)
    return "".join(characters)


def is_docstring(text: str, start: int) -> bool:
    """Whether the string that starts here is in triple quotes, and opens a block or the file."""
    before = text[max(0, start - 200) : start]
    is_alone = not before.rpartition("\n")[2].strip() and before.rstrip()[-1:] in ("", ":")
    return is_alone and text[start : start + 4].lstrip("rR").startswith(('"""', "'''"))


def _block(node: Node) -> Items:
    code = (statement for statement in node.parts if not _is_documentation(statement))
    return ["{", *stream.each_followed_by(";", code), "}"]


def _is_documentation(statement: Node) -> bool:
    """Whether a statement is only a string, such as a docstring."""
    if statement.kind == "expression_statement" and len(statement.children) == 1:
        statement = statement.children[0]
    value = stream.unwrapped(statement)
    return value.kind in _STRINGS and not any(
        child.kind == "interpolation" for part in _pieces(value) for child in part.children
    )


def _pieces(node: Node) -> list[Node]:
    return [node] if node.kind == "string" else node.parts


def _string(node: Node) -> Items:
    items: list[Node | str] = []
    prefix = ""
    for piece in _pieces(node):
        prefix = piece.children[0].text.lower().rstrip("'\"")
        items += stream.interpolated(piece, "interpolation", _decoder(prefix))
    return [re.sub("[^bt]", "", prefix) + '"', *items, '"']


def _decoder(prefix: str) -> stream.Decoder:
    def decode(text: str) -> str:
        if "f" in prefix or "t" in prefix:
            text = text.replace("{{", "{").replace("}}", "}")
        if "r" in prefix:
            return text
        # An unknown escape keeps its backslash, so `"\d"` is `r"\d"`.
        known = "\n\\'\"abfnrtvx01234567" + ("" if "b" in prefix else "uUN")
        return stream.unescape(
            re.sub(r"(?s)\\(.)", lambda m: m[0] if m[1] in known else f"\\{m[0]}", text)
        )

    return decode


def _interpolation(node: Node) -> Items:
    # `{a + b = }` prints its own source, spaces included.
    return [node.text] if any(child.kind == "=" for child in node.children) else node.children


def _format_specifier(node: Node) -> Items:
    """Keep spaces, which are fill characters or signs, except in a nested `{width}`."""
    return [re.sub(r"\{[^{}]*\}", lambda m: "".join(m[0].split()).replace("'", '"'), node.text)]


def _tuple(node: Node) -> Items:
    """Write a tuple in parentheses, with a comma after every item."""
    inner = node.without("(", ")")
    if len(inner) == 1:
        return inner
    return _sequence(inner)


def _sequence(nodes: list[Node]) -> Items:
    return ["(", *stream.each_followed_by(",", (n for n in nodes if n.kind != ",")), ")"]


def _subscript(node: Node) -> Items:
    """Mark an index that is a tuple, as `a[1,]` is not `a[1]`."""
    start = next(index for index, child in enumerate(node.children) if child.kind == "[") + 1
    inner = node.children[start:-1]
    if len(inner) < 2:
        return node.children
    return [*node.children[:start], *_sequence(inner), "]"]


def _type_parameter(node: Node) -> Items:
    return _subscript(node) if node.parent.kind == "generic_type" else stream.plain(node)


def _arguments(node: Node) -> Items:
    parts = node.parts
    if not parts and node.parent.kind == "class_definition":
        return []
    if len(parts) == 1 and stream.unwrapped(parts[0]).kind == "generator_expression":
        return parts
    return stream.plain(node)


def _names(node: Node) -> Items:
    """Lists whose parentheses only serve to wrap lines: imports, `with`, `del`, `except`."""
    items: list[Node] = []
    for child in node.without("(", ")", ","):
        inner = stream.unwrapped(child.children[0] if child.kind == "with_item" else child)
        items += inner.parts if inner.kind in ("tuple", "expression_list") else [child]
    return [item for child in items for item in ((child, ",") if child.named else (child,))]


def _expression_statement(node: Node) -> Items:
    return _sequence(node.children) if len(node.children) > 1 else node.children


def _case(node: Node) -> Items:
    """Write the tuple in `match a, b:` or `case a, b:` with its parentheses."""
    end = next(i for i, child in enumerate(node.children) if child.kind in (":", "if_clause"))
    patterns = node.children[1:end]
    if len(patterns) == 1:
        return node.children
    return [node.children[0], *_sequence(patterns), *node.children[end:]]


_OPERATIONS = """binary_operator boolean_operator comparison_operator not_operator unary_operator
    conditional_expression lambda named_expression await yield union_type union_pattern"""

STYLE = stream.Style(
    {
        **dict.fromkeys(_OPERATIONS.split(), stream.operation),
        **dict.fromkeys(("module", "block"), _block),
        **dict.fromkeys(_STRINGS, _string),
        **dict.fromkeys(("tuple", "tuple_pattern", "expression_list", "pattern_list"), _tuple),
        **dict.fromkeys(("import_from_statement", "future_import_statement"), _names),
        **dict.fromkeys(("with_clause", "delete_statement", "except_clause"), _names),
        **dict.fromkeys(("parenthesized_expression", "parenthesized_list_splat"), stream.ungrouped),
        "argument_list": _arguments,
        **dict.fromkeys(("match_statement", "case_clause"), _case),
        "expression_statement": _expression_statement,
        "format_specifier": _format_specifier,
        "interpolation": _interpolation,
        "subscript": _subscript,
        "type_parameter": _type_parameter,
    },
    stream.plain,
)
