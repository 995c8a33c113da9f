"""Tokens of JavaScript, TypeScript and JSX that prettier does not change."""

import re

from gitmem.code.canonical import stream
from gitmem.code.canonical.stream import Items, Node, StringText

_CHAINS = ("member_expression", "subscript_expression", "call_expression")
_CONDITIONS = ("if_statement", "while_statement", "do_statement", "switch_statement")
_KEYED = ("pair", "pair_pattern", "_definition", "_signature", "enum_assignment")


def _default(node: Node) -> Items:
    """Drop semicolons, except in the head of a `for`. `stream.statements` marks the ends."""
    if not node.children or node.kind == "for_statement" or _in_for_head(node):
        return stream.plain(node)
    return [item for item in stream.plain(node) if isinstance(item, str) or item.kind != ";"]


def _in_for_head(node: Node) -> bool:
    return node.parent.kind == "for_statement" and node is not node.parent.children[-1]


def _parentheses(node: Node) -> Items:
    parent = node.parent
    if parent.kind in _CONDITIONS:
        return node.children
    if parent.kind in (*_CHAINS, "new_expression"):
        # `(a?.b).c` throws where `a?.b.c` does not, and `new (f())()` is not `new f()()`.
        chain = stream.unwrapped(node)
        while chain.kind in _CHAINS:
            calls = chain.kind == "call_expression" and parent.kind == "new_expression"
            if calls or chain.children[1].text == "?.":
                return node.children
            chain = chain.children[0]
    return stream.ungrouped(node)


def _string(node: Node) -> Items:
    value = stream.unescape(node.text[1:-1])
    if node.parent.kind == "jsx_attribute":
        value = node.text[1:-1].replace("&quot;", '"').replace("&apos;", "'")
    if _is_key(node) and re.fullmatch(r"[\w$]+", value):
        return [value]
    return stream.quoted(value)


def _is_key(node: Node) -> bool:
    if not node.parent.kind.endswith(_KEYED):
        return node.parent.kind == "enum_body"
    before = node.parent.children[: node.parent.children.index(node)]
    return not any(child.kind in (":", "=") for child in before)


def _template(node: Node) -> Items:
    kind = "template_substitution" if node.kind == "template_string" else "template_type"
    if node.parent.kind == "call_expression":
        # A tag such as `String.raw` sees the escapes as they are written.
        return ["`", *stream.interpolated(node, kind), "`"]
    return ['"', *stream.interpolated(node, kind, stream.unescape), '"']


def _number(node: Node) -> Items:
    return [re.sub(r"\.(?!\d)", "", stream.number(node.text))]


def _regex(node: Node) -> Items:
    pattern, _, flags = node.text.rpartition("/")
    return [f"{pattern}/{''.join(sorted(flags))}"]


def _array(node: Node) -> Items:
    """Drop a trailing comma, unless it makes a hole, as in `[a, ,]`."""
    before = node.children[-3].kind if len(node.children) > 2 else ""
    return node.children if before in (",", "[") else stream.plain(node)


def _arrow(node: Node) -> Items:
    items: list[Node | str] = []
    for child, after in zip(node.children, [*node.children[1:], node], strict=True):
        is_lone_parameter = child.kind == "identifier" and after.kind == "=>"
        items += ["(", child, ")"] if is_lone_parameter else [child]
    # `() => {}` has an empty body, and `() => ({})` returns an object.
    if node.children[-1].kind == "statement_block":
        items.append(";")
    return ["(", *items, ")"]


def _new(node: Node) -> Items:
    return node.children if node.children[-1].kind == "arguments" else [*node.children, "(", ")"]


def _type_list(node: Node) -> Items:
    """A union or an intersection, flat and without the leading operator of a wrapped one."""
    operator = "|" if node.kind == "union_type" else "&"
    members: list[Node | str] = []
    pending = [node]
    while pending:
        member = stream.unwrapped(pending.pop())
        if member.kind == node.kind:
            pending += reversed(member.parts)
        else:
            members += [operator, member]
    return members[1:] if len(members) == 2 else ["(", *members[1:], ")"]


def _jsx_element(node: Node) -> Items:
    """Drop space beside a line end, except the `{" "}` that prettier writes to keep one."""
    items: list[Node | str] = [node.children[0]]
    text, position = "", node.children[0].end
    for child in node.children[1:]:
        if child.kind in ("jsx_text", "html_character_reference") or not child.named:
            continue
        text += _jsx_text(node.source[position : child.start])
        position = child.end
        if re.fullmatch(r"""\{\s*(" "|' ')\s*\}""", child.text):
            text += " "
        elif child.parts or child.kind != "jsx_expression":
            items += [StringText(re.sub(r"[ \t]+", " ", text)), child]
            text = ""
    return items


def _jsx_text(text: str) -> str:
    lines = text.split("\n")
    lines[1:] = [line.lstrip(" \t") for line in lines[1:]]
    lines[:-1] = [line.rstrip(" \t") for line in lines[:-1]]
    return " ".join(filter(None, lines))


def _jsx_expression(node: Node) -> Items:
    parts = node.parts
    quoted = node.parent.kind == "jsx_attribute" and parts and parts[0].kind == "string"
    return parts if quoted else node.children


_OPERATIONS = """binary_expression unary_expression update_expression ternary_expression
    assignment_expression augmented_assignment_expression await_expression yield_expression
    sequence_expression as_expression satisfies_expression type_assertion function_type
    constructor_type conditional_type index_type_query type_query infer_type readonly_type"""
_BLOCKS = """program statement_block class_body switch_case switch_default interface_body
    object_type"""

STYLE = stream.Style(
    {
        **dict.fromkeys(_OPERATIONS.split(), stream.operation),
        **dict.fromkeys(_BLOCKS.split(), stream.statements),
        **dict.fromkeys(("array", "array_pattern"), _array),
        **dict.fromkeys(("union_type", "intersection_type"), _type_list),
        "arrow_function": _arrow,
        "jsx_element": _jsx_element,
        "jsx_expression": _jsx_expression,
        "new_expression": _new,
        "number": _number,
        "parenthesized_expression": _parentheses,
        "parenthesized_type": stream.ungrouped,
        "regex": _regex,
        "string": _string,
        "template_literal_type": _template,
        "template_string": _template,
    },
    _default,
)
