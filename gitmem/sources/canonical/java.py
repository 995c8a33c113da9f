"""Java and C#, steady under clang-format, google-java-format and prettier."""

from gitmem.sources.canonical import stream
from gitmem.sources.canonical.stream import Items, Node

_CONDITIONS = ("if_statement", "while_statement", "do_statement", "switch_expression")


def _parentheses(node: Node) -> Items:
    return node.children if node.parent.kind in _CONDITIONS else stream.ungrouped(node)


def _lambda(node: Node) -> Items:
    first, *rest = node.children
    parameters: Items = [first] if first.children else ["(", first, ")"]
    return ["(", *parameters, *rest, ")"]


def _members(node: Node) -> Items:
    """Java allows a stray `;` between members, and a `,` or a `;` after the last enum constant."""
    return node.without(";", ",")


def _modifiers(node: Node) -> Items:
    keywords = sorted(child.text for child in node.children if not child.named)
    return [*node.parts, *keywords]


def _resources(node: Node) -> Items:
    return node.without(";")


def _interpolated(node: Node) -> Items:
    if '"""' in node.text[:8]:
        return stream.dedented(node)
    return [node.children[0], *stream.interpolated(node, "interpolation"), '"']


_JAVA_OPERATIONS = """binary_expression unary_expression update_expression ternary_expression
    assignment_expression cast_expression instanceof_expression"""
_JAVA_BODIES = "block class_body interface_body enum_body enum_body_declarations program"

JAVA = stream.Style(
    {
        **dict.fromkeys(_JAVA_OPERATIONS.split(), stream.operation),
        **dict.fromkeys(_JAVA_BODIES.split(), _members),
        "lambda_expression": _lambda,
        "modifiers": _modifiers,
        "parenthesized_expression": _parentheses,
        "resource_specification": _resources,
        "string_literal": stream.dedented,
    },
    stream.plain,
    unordered=frozenset(("import_declaration",)),
)

# Parentheses stay: without type information the grammar takes some of them for casts.
CSHARP = stream.Style(
    {
        **dict.fromkeys(("string_literal", "character_literal"), stream.verbatim),
        **dict.fromkeys(("preproc_region", "preproc_endregion"), stream.nothing),
        "interpolated_string_expression": _interpolated,
        "interpolation_format_clause": stream.verbatim,
        "raw_string_literal": stream.dedented,
    },
    stream.plain,
    unordered=frozenset(("using_directive",)),
)
