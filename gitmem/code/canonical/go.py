"""Tokens of Go that gofmt does not change."""

from gitmem.code.canonical import stream
from gitmem.code.canonical.stream import Items, Node


def _parameters(node: Node) -> Items:
    """Write the result `(int)` as `int`, and drop the result `()`, as gofmt does."""
    siblings = node.parent.children
    lists = [child for child in siblings if child.kind == "parameter_list"]
    is_result = node in lists[2 if node.parent.kind == "method_declaration" else 1 :]
    parts = node.parts
    if is_result and len(parts) < 2 and all(len(part.children) == 1 for part in parts):
        return parts
    return stream.plain(node)


def _spec(node: Node) -> Items:
    """Add the declaration's keyword, which is outside the node, perhaps before a whole group."""
    return [node.kind.removesuffix("_spec"), *stream.by_lines(node)]


def _parenthesized_type(node: Node) -> Items:
    """Drop parentheses, except in channels: `chan (<-chan T)` is not `chan<- chan T`."""
    return node.children if node.parent.kind == "channel_type" else stream.ungrouped(node)


def _string(node: Node) -> Items:
    value = node.text[1:-1]
    return stream.quoted(value if node.kind == "raw_string_literal" else stream.unescape(value))


def _imports(node: Node) -> Items:
    return sorted(node.parts, key=stream.words)


STYLE = stream.Style(
    {
        **dict.fromkeys(("binary_expression", "unary_expression"), stream.operation),
        **dict.fromkeys(("interpreted_string_literal", "raw_string_literal"), _string),
        **dict.fromkeys(("const_spec", "var_spec"), _spec),
        **dict.fromkeys(("expression_switch_statement", "for_clause"), stream.every_child),
        "empty_statement": stream.nothing,
        "import_spec_list": _imports,
        "parameter_list": _parameters,
        "parenthesized_expression": stream.ungrouped,
        "parenthesized_type": _parenthesized_type,
    },
    stream.by_lines,
)
