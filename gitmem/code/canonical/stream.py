"""Walk a syntax tree into tokens, with the rules that several languages share.

A node yields its children and a leaf its text, so node names never reach the output and matter
only where a rule is keyed on one.
"""

import re
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from gitmem.code.symbols import span

if TYPE_CHECKING:
    from ast_grep_py import SgNode


class Node:
    """A syntax node without its comments."""

    __slots__ = ("children", "end", "kind", "named", "parent", "source", "start")

    def __init__(self, kind: str, named: bool, source: str, start: int, end: int) -> None:
        self.kind, self.named, self.source = kind, named, source
        self.start, self.end = start, end
        self.parent = self
        self.children: list[Node] = []

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    @property
    def parts(self) -> list["Node"]:
        """The children that are not punctuation or keywords."""
        return [child for child in self.children if child.named]

    def without(self, *kinds: str) -> list["Node"]:
        return [child for child in self.children if child.kind not in kinds]


class StringText(str):
    """Characters inside a string literal. Neighbours join, so splitting a literal is layout."""


Items = Sequence[Node | str]
Rule = Callable[[Node], Items]
Decoder = Callable[[str], str]


class Style(NamedTuple):
    rules: Mapping[str, Rule]
    # What a node without a rule yields.
    default: Rule
    # Declarations that formatters sort, such as imports.
    unordered: frozenset[str] = frozenset()


_CLOSERS = (")", "]", "}", ">")
_ASSOCIATIVE = ("&&", "||", "??", "and", "or", "|")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""} | {char: char for char in "\\'\"`$"}
_DECIMAL = re.compile(r"(\d*)\.?(\d*?)0*(?:e\+?(-?)0*(\d+))?([a-z]*)")


def tokens(roots: Iterable[Node], style: Style) -> list[str]:
    """Walk the trees, and empty them. Not recursive, as a thousand `+` nest a thousand deep."""
    out: list[str] = []
    nodes, (rules, default, unordered) = list(roots), style
    pending: list[Node | str] = [*reversed(nodes)]
    while pending:
        item = pending.pop()
        if not isinstance(item, Node):
            if item:
                out.append(item)
            continue
        if unordered and len(item.children) > 1:
            _sort_runs(item, unordered)
        if item.named:
            pending += rules.get(item.kind, default)(item)[::-1]
        else:
            out += item.source[item.start : item.end].split()
    # Without its cycles, a tree is freed now, and not at the next garbage collection.
    for node in nodes:
        nodes += node.children
        node.children = []
    runs = groupby(out, type)
    return [each for kind, run in runs for each in (["".join(run)] if kind is StringText else run)]


def build(root: "SgNode", source: str) -> Node:
    top = Node(root.kind(), root.is_named(), source, *span(root))
    pending = [(top, children)] if (children := root.children()) else []
    while pending:
        node, children = pending.pop()
        position = node.start
        for original in children:
            kind, place = original.kind(), original.range()
            child = Node(kind, original.is_named(), source, place.start.index, place.end.index)
            if position < child.start:
                _add_hidden(node, position, child.start)
            position = child.end
            if "comment" not in kind and kind != "line_continuation":
                child.parent = node
                node.children.append(child)
                if inner := original.children():
                    pending.append((child, inner))
        if position < node.end:
            _add_hidden(node, position, node.end)
        if not node.children:
            node.end = node.start
    return top


def plain(node: Node) -> Items:
    """The children without a trailing comma, or a leaf's text."""
    children = node.children
    if not children:
        return [number(node.text)]
    last = len(children) - (2 if children[-1].kind in _CLOSERS else 1)
    # In C#'s `int[,]` and `A<,>` the comma follows no item, and counts.
    if last > 0 and children[last].kind == "," and children[last - 1].kind not in (",", "[", "<"):
        return children[:last] + children[last + 1 :]
    return children


def every_child(node: Node) -> Items:
    """Keep all children, for nodes in which each comma and semicolon counts."""
    return node.children


def verbatim(node: Node) -> Items:
    return [node.text]


def nothing(node: Node) -> Items:
    return []


def number(text: str) -> str:
    """One spelling for `0XFF`, `1.50`, `.5`, `1_000` and `1E+3`; other text comes back as it is."""
    if not text.removeprefix(".")[:1].isdigit():
        return text
    text = text.lower().replace("_", "")
    match = _DECIMAL.fullmatch(text) if "." in text or "e" in text else None
    if not match:
        return text
    whole, fraction, sign, exponent, suffix = match.groups("")
    return f"{whole or 0}.{fraction}{f'e{sign}{exponent}' if exponent else ''}{suffix}"


def operation(node: Node) -> Items:
    """Parenthesise an operator expression, so that the author's own parentheses can be dropped."""
    operator = node.children[1].kind if len(node.children) == 3 else ""
    if operator not in _ASSOCIATIVE:
        return ["(", *plain(node), ")"]
    flat, pending = [], [node]
    while pending:
        part = pending.pop()
        inner = unwrapped(part)
        if len(inner.children) == 3 and inner.children[1].kind == operator:
            pending += reversed(inner.children)
        else:
            flat.append(part)
    return ["(", *flat, ")"]


def unwrapped(node: Node) -> Node:
    """What is left inside redundant parentheses, and inside nodes that only classify."""
    while True:
        if node.kind.startswith("parenthesized") and len(node.children) == 3:
            node = node.children[1]
        elif node.kind == "type" and len(node.children) == 1:
            node = node.children[0]
        else:
            return node


def ungrouped(node: Node) -> Items:
    return node.without("(", ")")


def each_followed_by(mark: str, nodes: Iterable[Node]) -> Items:
    return [item for node in nodes for item in (node, mark)]


def statements(node: Node) -> Items:
    """End each statement with one `;`, whether a semicolon or a line end did in the source."""
    items: list[Node | str] = []
    for child in node.without(";", ",", "empty_statement"):
        items += [child, ";"] if child.named else [child]
    return items


def by_lines(node: Node) -> Items:
    """Put a `;` wherever a line end or a semicolon separates two statements."""
    items: list[Node | str] = []
    previous = None
    for child in plain(node):
        if isinstance(child, str):
            return [child]
        if child.kind == ";" or not (child.children or child.text.strip()):
            continue
        if previous and previous.named and child.named and _parted(previous, child):
            items.append(";")
        items.append(child)
        previous = child
    return items


def unescape(text: str) -> str:
    """Resolve the escapes whose spelling depends on the quotes or on a formatter's taste."""

    def value(match: re.Match[str]) -> str:
        # The others are marked, or `"\x41"` would equal `"\\x41"`.
        return _ESCAPES.get(match[1], "\0" + match[1][0] + match[1][1:].lower())

    pattern = r"\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|[uN]\{[^}]*\}|.)"
    return re.sub(pattern, value, text, flags=re.DOTALL)


def quoted(value: str) -> Items:
    """A string literal of this value, whichever quotes it had."""
    return ['"', StringText(value), '"']


def interpolated(node: Node, kind: str, decode: Decoder = str) -> Items:
    """The inside of a string literal: its characters, and the children of this kind as code."""
    items: list[Node | str] = []
    position = node.children[0].end
    for child in node.children:
        if child.kind == kind:
            items += [StringText(decode(node.source[position : child.start])), child]
            position = child.end
    return [*items, StringText(decode(node.source[position : node.children[-1].start]))]


def dedented(node: Node) -> Items:
    """A literal whose common indentation the language strips."""
    first, newline, rest = node.text.partition("\n")
    return [first + newline + textwrap.dedent(rest)]


def _add_hidden(parent: Node, start: int, end: int) -> None:
    """Add text that the grammar left out of the tree, so that edits to it are seen."""
    text = parent.source[start:end].replace("\\\n", "").strip()
    if text:
        hidden = Node(text, False, parent.source, start, end)
        hidden.parent = parent
        parent.children.append(hidden)


def _parted(left: Node, right: Node) -> bool:
    while left.children:
        significant = [child for child in left.children if child.kind != ";" and child.text.strip()]
        if not significant:
            break
        left = significant[-1]
    while right.children and (significant := right.without(";", "\n")):
        right = significant[0]
    # The shell grammar counts the line end before `\command` as part of the word.
    start, end = left.start + len(left.text.rstrip()), right.end - len(right.text.lstrip())
    gap = re.sub(r"\\\n|/\*.*?\*/", "", left.source[start:end])
    return "\n" in gap or ";" in gap


def _sort_runs(node: Node, kinds: frozenset[str]) -> None:
    if not any(child.kind in kinds for child in node.children):
        return
    # Rust's `#[cfg(unix)]` is a sibling of the `use` that it must stay with.
    units: list[list[Node]] = []
    for child in node.children:
        if units and units[-1][-1].kind == "attribute_item":
            units[-1].append(child)
        else:
            units.append([child])
    node.children = []
    for is_unordered, run in groupby(units, key=lambda unit: unit[-1].kind in kinds):
        for unit in sorted(run, key=lambda unit: words(unit[-1])) if is_unordered else run:
            node.children += unit


def words(node: Node) -> list[str]:
    """A sort key that layout, comments and inner order do not affect."""
    found, pending = [], [node]
    while pending:
        part = pending.pop()
        pending += part.children
        found += [] if part.children else re.findall(r"\w+", part.text)
    return sorted(found)
