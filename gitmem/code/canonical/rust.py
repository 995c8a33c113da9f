"""Tokens of Rust that rustfmt does not change."""

import re

from gitmem.code.canonical import stream
from gitmem.code.canonical.stream import Items, Node
from gitmem.code.symbols import parse, syntax_error

_JUMPS = ("return_expression", "break_expression", "continue_expression")
_LOOPS = ("for_expression", "while_expression", "loop_expression")


def _tuple(node: Node) -> Items:
    """Keep the comma in `(a,)`, without which it is no tuple."""
    return node.children if len(node.parts) == 1 else stream.plain(node)


def _parentheses(node: Node) -> Items:
    inner = stream.unwrapped(node)
    # `(a.f)()` calls a field and `a.f()` a method.
    calls_field = inner.kind == "field_expression" and node.parent.kind == "call_expression"
    return node.children if calls_field else stream.ungrouped(node)


def _statement(node: Node) -> Items:
    """Drop the semicolon after a jump or a loop, which has no value to discard."""
    return node.children[:1] if node.children[0].kind in _JUMPS + _LOOPS else node.children


def _bare(node: Node) -> Node:
    """The expression in a block that holds nothing else: rustfmt adds and drops such braces."""
    while node.kind == "block" and len(node.children) == 3:
        inner = node.children[1]
        if inner.kind == "expression_statement":
            if len(_statement(inner)) > 1:
                break
            inner = inner.children[0]
        node = inner
    return node


def _arm(node: Node) -> Items:
    *head, body = node.without(",")
    return [*head, _bare(body), ","]


def _closure(node: Node) -> Items:
    return ["(", *node.children[:-1], _bare(node.children[-1]), ")"]


def _closure_parameters(node: Node) -> Items:
    return [child for child in node.children if child.kind != "," or child is not node.children[-2]]


def _or_pattern(node: Node) -> Items:
    return node.children[1:] if node.children[0].kind == "|" else node.children


def _string(node: Node) -> Items:
    prefix, _, rest = node.text.partition('"')
    value = rest.rpartition('"')[0]
    if "r" not in prefix:
        # A backslash at the end of a line swallows the indentation after it.
        value = stream.unescape(re.sub(r"(\\\\)|\\\n\s*", lambda match: match[1] or "", value))
    return [prefix.rstrip("r#"), *stream.quoted(value)]


def _macro(node: Node) -> Items:
    """Parse a macro's arguments as expressions where possible, as rustfmt does."""
    *head, arguments = node.children
    source = f"const _: _ = [{arguments.text[1:-1]}\n];"
    root = parse(source, "rust")
    array = root.find(kind="array_expression")
    if array is None or syntax_error(root):
        return node.children
    return [*head, stream.build(array, source)]


def _token_tree(node: Node) -> Items:
    items = stream.plain(node)
    lone = node.children[0].kind == "(" and sum(child.kind == "," for child in node.children) == 1
    siblings = node.parent.children
    before = siblings[siblings.index(node) - 1] if lone and node in siblings else None
    return node.children if before and not before.named and before.kind != "!" else items


def _use_list(node: Node) -> Items:
    names = sorted(node.parts, key=stream.words)
    return names if len(names) == 1 else ["{", *stream.each_followed_by(",", names), "}"]


def _extern(node: Node) -> Items:
    return ["extern", node.children[-1].text if len(node.children) > 1 else '"C"']


_OPERATIONS = """binary_expression unary_expression reference_expression type_cast_expression
    assignment_expression compound_assignment_expr range_expression return_expression
    break_expression if_expression match_expression"""

STYLE = stream.Style(
    {
        **dict.fromkeys(_OPERATIONS.split(), stream.operation),
        **dict.fromkeys(("tuple_expression", "tuple_type", "tuple_pattern"), _tuple),
        **dict.fromkeys(("raw_string_literal", "string_literal"), _string),
        "char_literal": stream.verbatim,
        "closure_expression": _closure,
        "closure_parameters": _closure_parameters,
        "empty_statement": stream.nothing,
        "expression_statement": _statement,
        "extern_modifier": _extern,
        "macro_definition": lambda node: node.without(";"),
        "macro_invocation": _macro,
        "match_arm": _arm,
        "or_pattern": _or_pattern,
        "parenthesized_expression": _parentheses,
        "token_tree": _token_tree,
        "token_tree_pattern": stream.every_child,
        "use_list": _use_list,
    },
    stream.plain,
    unordered=frozenset(("use_declaration", "mod_item", "extern_crate_declaration")),
)
