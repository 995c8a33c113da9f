"""Parse a file, find the definitions in its syntax tree, and give each its dotted name."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from itertools import takewhile
from typing import TYPE_CHECKING, Any, NamedTuple

from gitmem.system import process
from gitmem.text.languages import Language

if TYPE_CHECKING:
    from ast_grep_py import SgNode

# The newest Python may have no wheel of it.
HAS_PARSER = find_spec("ast_grep_py") is not None
# A name grows with each level, so that deeper ones would cost the square of the file.
MAX_NESTING = 100

_NAME_FIELDS = ("name", "declarator", "left", "key", "property")
_KEYWORDS = ("if", "for", "while", "switch", "catch")
# The parser finds each node's column by walking back along its line, so a line costs its length
# times its tokens. This much takes under half a second, and is some 50 KB of code on one line.
_MAX_LINE_COST = 1_000_000_000
# A string is one token. Asking what follows it keeps a stray quote from hiding the code after it.
_TOKEN = r"""(?<!\\)(["'`])(?:(?!\1)[^\\]|\\.)*+\1(?=[,;)\]} "']|$)|\w+|\S"""
# Recovering from errors in a long run of punctuation costs the square of its length.
_STRETCH, _MAX_PUNCTUATION = 1000, 0.6
_PARSE_SECONDS, _PARSE_SECONDS_PER_CHARACTER = 0.3, 2e-6


def parse(source: str, grammar: str) -> SgNode:
    root: SgNode = _library().SgRoot(source, grammar).root()
    return root


@cache
def _library() -> Any:
    """ast-grep's compiled module. Its package only adds types, and takes 3 ms more to import."""
    folders = getattr(find_spec("ast_grep_py"), "submodule_search_locations", [])
    spec = PathFinder.find_spec("ast_grep_py.ast_grep_py", folders)
    assert spec and spec.loader, "ast-grep-py is not installed"
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


def span(node: SgNode) -> tuple[int, int]:
    """The index of a node's first character, and of the one after its last."""
    place = node.range()
    return place.start.index, place.end.index


def is_minified(source: str) -> bool:
    """Whether the code is on lines so long that reading its tree would stall."""
    long_lines = (line for line in source.split("\n") if len(line) > 2000)
    return sum(len(line) * len(re.findall(_TOKEN, line)) for line in long_lines) > _MAX_LINE_COST


def stalls_parser(source: str, grammar: str) -> bool:
    """Whether parsing would take too long. Text that is mostly punctuation is tried in a child."""
    characters = re.sub(r"\s+", "", source) if HAS_PARSER else ""
    stretches = (characters[n : n + _STRETCH] for n in range(0, len(characters), _STRETCH))
    if all(len(re.sub(r"\w+", "", each)) < _STRETCH * _MAX_PUNCTUATION for each in stretches):
        return False
    with suppress(OSError), process.Worker(_parse_in_time) as worker:
        return not worker.ask(source, grammar)
    return False


def _parse_in_time(source: str, grammar: str) -> Iterator[bool]:
    process.end_after(_PARSE_SECONDS + len(source) * _PARSE_SECONDS_PER_CHARACTER)
    parse(source, grammar)
    yield True


class Symbol(NamedTuple):
    """One definition. Overloads are several symbols of one name, fingerprinted together."""

    name: str
    first: int
    last: int
    # Inside a function, so that a change to it is also a change to that function.
    local: bool = False
    nodes: Sequence[SgNode] = ()
    # A prototype, or a definition inside a closure: any other of its name replaces it.
    weak: bool = False


class _Scope(NamedTuple):
    end: int
    prefix: str = ""
    local: bool = False
    weak: bool = False
    depth: int = 0


def definitions(root: SgNode, language: Language) -> list[Symbol]:
    """The symbols that a tree defines, in source order."""
    kinds = language.functions + language.types + language.values
    kinds += language.scopes + language.closures
    around = _Surroundings(root, language)
    found = []
    scopes = [_Scope(span(root)[1] + 1)]
    for node in root.find_all(any=[{"kind": k} for k in {*kinds, *around.kinds}]):
        kind = node.kind()
        if kind in around.kinds:
            around.note(node, kind)
        if kind not in kinds:
            continue
        start, end = span(node)
        while scopes[-1].end <= start:
            scopes.pop()
        outer = scopes[-1]
        if kind in language.closures:
            scopes.append(outer._replace(end=end, local=True, weak=True))
            continue
        is_value = kind in language.values
        is_function = kind in language.functions or (is_value and around.holds_function(node))
        if is_value and not is_function and (outer.local or not around.is_constant(node)):
            continue
        names = [outer.prefix + name for name in _names(node, language)]
        if not names or outer.depth == MAX_NESTING:
            continue
        if kind not in language.scopes:
            nodes, weak = around.extent(node), outer.weak or _is_prototype(node)
            found += [Symbol(name, *_lines(nodes), outer.local, nodes, weak) for name in names]
        if _has_members(node, language):
            local = outer.local or is_function
            scopes.append(_Scope(end, f"{names[0]}.", local, outer.weak, outer.depth + 1))
    strong = {symbol.name for symbol in found if not symbol.weak}
    return [symbol for symbol in found if not (symbol.weak and symbol.name in strong)]


def _lines(nodes: list[SgNode]) -> tuple[int, int]:
    """The first and last line. A `#define` includes its line end, but not the line after it."""
    start, end = nodes[0].range().start, nodes[-1].range().end
    return start.line + 1, end.line + 1 if end.column else end.line


class _Surroundings:
    """The decorators, attributes and wrappers of definitions, noted on the way down the tree.

    The parser keeps no link to a node's parent or neighbour, and searches from the root for each.
    """

    def __init__(self, root: SgNode, language: Language) -> None:
        self._root, self._language = root, language
        self.kinds = {*language.wrappers, *language.attributes}
        if language.grammar == "bash":
            self.kinds.add("command")
        # For each child of a wrapper: that wrapper and its children, and the outermost node that
        # wraps this child alone.
        self._parents: dict[SgNode, tuple[SgNode, list[SgNode]]] = {}
        self._outermost: dict[SgNode, SgNode] = {}
        self._attribute_before: dict[SgNode, SgNode] = {}
        self._in_command: set[SgNode] = set()
        self._functions: dict[SgNode, bool] = {}

    def note(self, node: SgNode, kind: str) -> None:
        if kind in self._language.attributes:
            after = node.next()
            while after and "comment" in after.kind():
                after = after.next()
            if after:
                self._attribute_before[after] = node
        elif kind in self._language.wrappers:
            children = node.children()
            kinds = [child.kind() for child in children]
            counts, outermost = Counter(kinds), self._outermost.get(node, node)
            for child, child_kind in zip(children, kinds, strict=True):
                self._parents[child] = node, children
                if counts[child_kind] == 1:
                    self._outermost[child] = outermost
        else:
            self._in_command.update(node.children())

    def extent(self, node: SgNode) -> list[SgNode]:
        """The definition with its decorators, attributes and `export`."""
        node = self._outermost.get(node, node)
        nodes = [node]
        # In `export const a = 1, b = 2` the keywords are part of `b`, and `a` is not.
        while node in self._parents:
            parent, siblings = self._parents[node]
            nodes[:0] = _head(siblings, node.kind())
            node = parent
        first = node
        while attribute := self._attribute_before.get(first):
            nodes.insert(0, first := attribute)
        return nodes + _heredocs(self._root, node) if self._language.grammar == "ruby" else nodes

    def holds_function(self, node: SgNode) -> bool:
        """Whether a value is a function, perhaps at the end of `a = b = …`."""
        chain = []
        value: SgNode | None = node
        while value and value not in self._functions and value.kind() in self._language.values:
            chain.append(value)
            value = _value(value)
        kind = value.kind() if value else ""
        answer = kind in self._language.closures and "function" in kind
        answer = self._functions.get(value, answer) if value else False
        if len(chain) > 1:
            self._functions.update(dict.fromkeys(chain, answer))
        return answer

    def is_constant(self, node: SgNode) -> bool:
        if self._language.grammar == "ruby":
            return node.text()[0].isupper()
        # `NAME=value command` sets a variable for that one command.
        return node.kind() != "pair" and node not in self._in_command


def syntax_error(node: SgNode) -> int:
    """The line of the first error in this node, or 0."""
    # The parser invents an empty token where it expected one, and calls that no error node.
    for suspect in node.find_all(any=[{"kind": "ERROR"}, {"regex": r"\A\z"}]):
        kind = suspect.kind()
        if kind == "ERROR" or kind.endswith("identifier") or not suspect.is_named():
            return suspect.range().start.line + 1
    return 0


def with_context(node: SgNode) -> list[SgNode]:
    """The node, after any earlier Go constants from which `iota` gives it its value."""
    if node.kind() != "const_spec" or (node.field("value") and not node.find(kind="iota")):
        return [node]
    earlier = [spec for spec in node.prev_all() if spec.kind() == "const_spec"]
    return [*sorted(earlier, key=span), node]


def dotted(name: str) -> str:
    """One spelling for `A<T>::f`, `A#f`, `A.prototype.f` and `(*A).f`."""
    if operator := re.search(r"\boperator\b\s*(?=\S)", name):
        return dotted(name[: operator.start()]) + "".join(name[operator.start() :].split())
    name = name.replace("::", ".").replace("#", ".").replace(".prototype.", ".")
    stripped = 1
    while stripped:
        name, stripped = re.subn(r"(?<=\w)\s*(<[^<>]*>|\[[^][]*\])", "", name)
    name = re.sub(r"\(\*?(\w+)\)\.", r"\1.", name)
    return "".join(name.split()).removesuffix("()").replace("..", ".#")


def _named(node: SgNode) -> list[SgNode]:
    return [child for child in node.children() if child.is_named()]


def _has_members(node: SgNode, language: Language) -> bool:
    if node.kind() not in language.values:
        return node.kind() != "type_definition"
    # `a = b = {}` defines two names, not `a.b`.
    value = _value(node)
    return language.members and not (value and value.kind() in language.values)


def _value(node: SgNode) -> SgNode | None:
    value = node.field("value") or node.field("right")
    while value and value.kind() == "parenthesized_expression":
        value = _named(value)[-1]
    return value


def _is_prototype(node: SgNode) -> bool:
    if node.kind() not in ("declaration", "field_declaration"):
        return False
    # `=` starts a value, or a default argument, which C++ gives in the prototype alone.
    has_value = node.field("default_value") or node.find(regex=r"\A=\z")
    return not has_value and not node.has(kind="init_declarator")


def _names(node: SgNode, language: Language) -> list[str]:
    kind = node.kind()
    if kind.endswith("_specifier") and node.field("body") is None:
        return []
    if kind == "impl_item":
        return [_type_name(node.field("type"))]
    field = next((field for field in _NAME_FIELDS if node.field(field)), None)
    if field is None:
        return []
    named = [child for child in node.field_children(field) if child.is_named()]
    names = [_declared(child) for child in named]
    if language.grammar == "go" and (receiver := node.field("receiver")):
        return [f"{_type_name(receiver.find(kind='type_identifier'))}.{names[0]}"]
    if kind in language.values:
        # Destructuring defines several: `a, b` or `{a, b: c}`.
        targets = (re.findall(r"[^][(){},:]+(?=[][(){},]|$)", text) for text in names)
        return [name for each in targets for name in each if re.match(r"(?!_$)[\w$#]", name)]
    # After a syntax error the grammar can take `if (a) {` for a function.
    return [name for name in names if name and not (language.lenient and name in _KEYWORDS)]


def _declared(node: SgNode) -> str:
    """The name in a declarator, without C's pointers, parameters and array bounds."""
    while node.kind().endswith("_declarator"):
        inner = node.field("declarator") or next(iter(_named(node)), None)
        if inner is None:
            break
        # Test frameworks define functions through a macro: `TEST(Suite, Case) {`.
        parameters = node.field("parameters")
        if parameters and re.fullmatch(r"[A-Z_]*TEST\w*", inner.text()):
            return ".".join(re.findall(r"\w+", parameters.text()))
        node = inner
    text = node.text().strip("'\"")
    return text if text.startswith("#") else dotted(text)


def _type_name(node: SgNode | None) -> str:
    text = re.sub(r"<.*", "", node.text() if node else "", flags=re.DOTALL)
    words: list[str] = re.findall(r"\w+", text)
    return words[-1] if words else "_"


def _head(siblings: list[SgNode], kind: str) -> list[SgNode]:
    """The siblings before the first node of this kind, without comments."""
    before = takewhile(lambda sibling: sibling.kind() != kind, siblings)
    return [sibling for sibling in before if "comment" not in sibling.kind()]


def _heredocs(root: SgNode, node: SgNode) -> list[SgNode]:
    """The bodies of the heredocs that a node opens: that of `NAME = <<~END` is outside it."""
    if "<<" not in node.text():
        return []
    missing = len(node.find_all(kind="heredoc_beginning")) - len(node.find_all(kind="heredoc_body"))
    if missing <= 0:
        return []
    bodies, (_, end) = root.find_all(kind="heredoc_body"), span(node)
    return [body for body in bodies if span(body)[0] >= end][:missing]
