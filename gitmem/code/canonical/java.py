"""Tokens of Java and C# that clang-format, google-java-format and prettier do not change."""

from itertools import groupby

from gitmem.code.canonical import stream
from gitmem.code.canonical.stream import Items, Node

_CONDITIONS = ("if_statement", "while_statement", "do_statement", "switch_expression")


def _parentheses(node: Node) -> Items:
    return node.children if node.parent.kind in _CONDITIONS else stream.ungrouped(node)


def _lambda(node: Node) -> Items:
    first, *rest = node.children
    parameters: Items = [first] if first.children else ["(", first, ")"]
    return ["(", *parameters, *rest, ")"]


def _members(node: Node) -> Items:
    """Drop a stray `;` between members, and a `,` or a `;` after the last enum constant."""
    return node.without(";", ",")


def _modifiers(node: Node) -> Items:
    keywords = sorted(child.text for child in node.children if not child.named)
    return [*node.parts, *keywords]


def _resources(node: Node) -> Items:
    return node.without(";")


def _value(node: Node) -> str | None:
    """The characters of an ordinary or a verbatim string literal, or None for any other node."""
    if not node.kind.endswith("string_literal") or not node.text.endswith('"'):
        return None
    if node.kind == "verbatim_string_literal":
        return node.text[2:-1].replace('""', '"')
    return None if node.text.startswith('"""') else stream.unescape(node.text[1:-1])


def _string(node: Node) -> Items:
    value = _value(node)
    return stream.dedented(node) if value is None else stream.quoted(value)


def _interpolated(node: Node) -> Items:
    if '"""' in node.text[:8]:
        return stream.dedented(node)
    start = node.children[0].text.replace("@$", "$@")
    return [start, *stream.interpolated(node, "interpolation"), '"']


def _is_sum(node: Node) -> bool:
    return node.kind == "binary_expression" and node.children[1].kind == "+"


def _terms(node: Node) -> list[Node]:
    terms = []
    while _is_sum(inner := stream.unwrapped(node)):
        terms.append(inner.children[-1])
        node = inner.children[0]
    return [node, *reversed(terms)]


def _sum(node: Node) -> Items:
    """Join adjacent strings in a sum, as formatters break a long one into `"a" + "b"`."""
    items: list[Node | str] = []
    for is_text, run in groupby(_terms(node), lambda term: _value(term) is not None):
        if is_text:
            items += ["+", *stream.quoted("".join(_value(term) or "" for term in run))]
        else:
            items += [item for term in run for item in ("+", term)]
    return items[1:]


def _java_binary(node: Node) -> Items:
    if not _is_sum(node):
        return stream.operation(node)
    is_one_string = all(_value(term) is not None for term in _terms(node))
    return _sum(node) if is_one_string else ["(", *_sum(node), ")"]


def _csharp_binary(node: Node) -> Items:
    return _sum(node) if _is_sum(node) else node.children


_JAVA_OPERATIONS = """unary_expression update_expression ternary_expression
    assignment_expression cast_expression instanceof_expression"""
_JAVA_BODIES = "block class_body interface_body enum_body enum_body_declarations program"

JAVA = stream.Style(
    {
        **dict.fromkeys(_JAVA_OPERATIONS.split(), stream.operation),
        **dict.fromkeys(_JAVA_BODIES.split(), _members),
        "binary_expression": _java_binary,
        "lambda_expression": _lambda,
        "modifiers": _modifiers,
        "parenthesized_expression": _parentheses,
        "resource_specification": _resources,
        "string_literal": _string,
    },
    stream.plain,
    unordered=frozenset(("import_declaration",)),
)

# Parentheses stay: without type information the grammar takes some of them for casts.
CSHARP = stream.Style(
    {
        **dict.fromkeys(("string_literal", "verbatim_string_literal"), _string),
        **dict.fromkeys(("preproc_region", "preproc_endregion"), stream.nothing),
        "binary_expression": _csharp_binary,
        "character_literal": stream.verbatim,
        "interpolated_string_expression": _interpolated,
        "interpolation_format_clause": stream.verbatim,
        "raw_string_literal": stream.dedented,
    },
    stream.plain,
    unordered=frozenset(("using_directive",)),
)
