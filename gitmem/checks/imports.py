"""Finding the imports of given modules in a syntax tree, however they are spelled.

Each language's reader yields a node with the names that it may import. A name is a tuple of its
parts, so that "under a module" is a prefix. Only the file's own path is known, not the project's
build settings, so a relative import is resolved by the usual layout of its language.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ast_grep_py import SgNode

Name = tuple[str, ...]
_Imports = Iterator[tuple["SgNode", list[Name]]]
_Reader = Callable[["SgNode", str], _Imports]

_SCRIPT_ENDING = r"(?:/index)?(?:\.d)?\.[cm]?[jt]sx?$|/index$"
# The start of a name that cannot be known: the folders above a package, or a Go module's path.
_ANY_PREFIX = "."
_GO_PROJECT_FOLDERS = ("internal", "pkg", "cmd")


def find(root: SgNode, grammar: str, path: str, modules: Sequence[str]) -> list[SgNode]:
    """The statements in the file at `path` that import one of the modules, or anything under it."""
    read, names_of = _LANGUAGES[grammar]
    banned = [name for module in modules for name in names_of(module, path)]

    def is_banned(name: Name, module: Name) -> bool:
        if name[-1:] == ("*",) and name[:-1] == module[:-1]:
            # A wildcard imports the module too, which matters once the file uses it.
            return bool(root.find(regex=rf"\A{re.escape(module[-1])}\z"))
        return name[: len(module)] == module

    imported = read(root, path)
    return [node for node, names in imported if any(is_banned(n, m) for n in names for m in banned)]


def last_words(module: str) -> list[str]:
    """The module's last word, in each spelling. A file that imports it has one in text or path."""
    stem = re.sub(rf"{_SCRIPT_ENDING}|\.(?:py|rs|java)$", "", module)
    return [re.findall(r"\w+", each)[-1] for each in (stem, stem.replace("-", "_"))]


def _parts(text: str) -> Name:
    return tuple(re.findall(r"[\w$]+|\*", text))


def _of_kinds(root: SgNode, *kinds: str) -> list[SgNode]:
    return root.find_all(any=[{"kind": kind} for kind in kinds])


def _field(node: SgNode, name: str) -> str:
    child = node.field(name)
    return child.text() if child else ""


def _dynamic_imports(root: SgNode, kind: str, function: str) -> Iterator[tuple[SgNode, str]]:
    """Yield each call of a function whose first argument is a string, with the string's text."""
    for call in root.find_all(kind=kind, has={"field": "function", "regex": rf"\A({function})\z"}):
        arguments = call.field("arguments")
        nodes = arguments.children() if arguments else []
        first = next((node for node in nodes if node.is_named() and node.kind() != "comment"), None)
        if first and "string" in first.kind():
            yield call, first.text().lstrip("rfu").strip("'\"`")


def _dotted_module(module: str, _path: str) -> list[Name]:
    """A Python or Java module, which may be typed as the path of its folder or file."""
    if "/" in module:
        module = re.sub(r"^(?:.*/)?src/(?:\w+/java/)?|\.(?:py|java)$", "", module)
    name = _parts(module)
    # One word is too little for a guess: the folder `flask/json/` is not the module `json`.
    return [name, (_ANY_PREFIX, *name)] if len(name) > 1 else [name]


def _python(root: SgNode, path: str) -> _Imports:
    for node in _of_kinds(root, "import_statement", "import_from_statement"):
        source = _field(node, "module_name")
        names = [_field(each, "name") or each.text() for each in node.field_children("name")]
        yield node, [each for name in names or ["*"] for each in _absolute(source, name, path)]
    for call, name in _dynamic_imports(root, "call", r"__import__|(importlib\.)?import_module"):
        yield call, _absolute(name, "", path)


def _absolute(source: str, name: str, path: str) -> list[Name]:
    """What `from SOURCE import NAME` may mean. Any folder above the file may be the top package."""
    level, rest = len(source) - len(source.lstrip(".")), _parts(f"{source} {name}")
    if not level:
        return [rest]
    folders = tuple(path.split("/")[:-1])
    package = folders[: max(len(folders) - level + 1, 0)]
    in_src = package[package.index("src") + 1 :] if "src" in package else package
    guesses = ((_ANY_PREFIX, *package[top:], *rest) for top in range(len(package) + (level > 1)))
    return [package + rest, in_src + rest, *guesses]


def _javascript(root: SgNode, path: str) -> _Imports:
    for node in _of_kinds(root, "import_statement", "export_statement"):
        # TypeScript's `import a = require("a")` has its source one level down.
        holder = next((c for c in node.children() if c.kind() == "import_require_clause"), node)
        if source := _field(holder, "source"):
            yield node, _specifier(source[1:-1], path)
    for call, name in _dynamic_imports(root, "call_expression", r"import|(module\.)?require"):
        yield call, _specifier(name, path)


def _specifier(text: str, path: str) -> list[Name]:
    """A package, or a path from the repository root. `@/` and `~/` are the root or its `src`."""
    text = re.sub(r"^(?:node|npm):|\?.*", "", text)
    if text.startswith("."):
        candidates = [posixpath.join(posixpath.dirname(path), text)]
    elif alias := re.match(r"[@~]/|\$(?=lib\b)", text):
        project, src, _ = f"/{path}".rpartition("/src/")
        candidates = [text[alias.end() :], f"{project}{src or '/src/'}{text[alias.end() :]}"]
    else:
        # `chart.js` is a package's whole name.
        candidates = [text]
    paths = (posixpath.normpath(each.lstrip("/")) for each in candidates)
    return [tuple((re.sub(_SCRIPT_ENDING, "", p) if "/" in p else p).split("/")) for p in paths]


def _go(root: SgNode, _path: str) -> _Imports:
    for spec in _of_kinds(root, "import_spec"):
        name = tuple(_field(spec, "path")[1:-1].split("/"))
        yield spec, [name, *((_ANY_PREFIX, *name[start:]) for start in range(1, len(name)))]


def _go_module(module: str, _path: str) -> list[Name]:
    name = tuple(module.split("/"))
    return [name, (_ANY_PREFIX, *name)] if name[0] in _GO_PROJECT_FOLDERS else [name]


def _outermost(nodes: list[SgNode]) -> Iterator[SgNode]:
    end = 0
    for node in nodes:
        place = node.range()
        if place.start.index >= end:
            end = place.end.index
            yield node


def _java(root: SgNode, _path: str) -> _Imports:
    """Yield the imports, and the qualified names in code, which need no import."""
    kinds = ("scoped_identifier", "scoped_type_identifier", "field_access")
    plain = {"any": [{"kind": kind} for kind in kinds], "regex": r"\A[\w$.\s]+\z"}
    rules: Any = [{"kind": "import_declaration"}, {"kind": "package_declaration"}, plain]
    for node in _outermost(root.find_all(any=rules)):
        if node.kind() != "package_declaration":
            yield node, [_parts(re.sub(r"^import\s+(?:static\s)?", "", node.text()))]


def _rust(root: SgNode, path: str) -> _Imports:
    """Yield the `use` declarations, and the qualified paths in code, which need no `use`."""
    crate, file = _rust_place(path)
    kinds = "use_declaration extern_crate_declaration scoped_identifier scoped_type_identifier"
    blocks = [(block.range(), _field(block, "name")) for block in _of_kinds(root, "mod_item")]
    for node in _outermost(_of_kinds(root, *kinds.split())):
        offset, names = node.range().start.index, []
        here = file + tuple(name for r, name in blocks if r.start.index < offset < r.end.index)
        is_crate = node.kind() == "extern_crate_declaration"
        tree = node.field("name") if is_crate else node.field("argument") or node
        for name in _use_tree(tree) if tree else ():
            supers = next((n for n, part in enumerate(name) if part != "super"), len(name))
            parent = here[: max(len(here) - supers, 1)]
            full = name if name[:1] == ("crate",) else parent + name[supers:]
            full = tuple(part for part in full if part != "self")
            names += [name, full, (crate, *full[1:])]
        yield node, names
    for node in root.find_all(kind="attribute", regex=r"\bderive\("):
        yield node, [_parts(name) for name in re.findall(r"\w+(?:::\w+)+", node.text())]


def _rust_place(path: str) -> tuple[str, Name]:
    """The likely name of a file's crate, and the file's module in it."""
    folder, src, rest = f"/{path}".rpartition("/src/")
    module = _parts(re.sub(r"(?:\b(?:mod|lib|main))?\.rs$", "", rest)) if src else ()
    return posixpath.basename(folder).replace("-", "_"), ("crate", *module)


def _use_tree(node: SgNode) -> list[Name]:
    """Each path in `a::{b, c::{d as e, *}}`."""
    if node.kind() == "use_list":
        return [name for child in node.children() if child.is_named() for name in _use_tree(child)]
    if group := node.field("list"):
        return [_parts(_field(node, "path")) + name for name in _use_tree(group)]
    if "comment" in node.kind():
        return []
    return [_parts(_field(node, "path") if node.kind() == "use_as_clause" else node.text())]


def _rust_module(module: str, _path: str) -> list[Name]:
    if "src/" in module:
        return [_rust_place(module)[1]]
    return [_parts(module.replace("-", "_"))]


# For each grammar: its reader, and what turns a module in a check into names.
_LANGUAGES: dict[str, tuple[_Reader, Callable[[str, str], list[Name]]]] = {
    "python": (_python, _dotted_module),
    **dict.fromkeys(("javascript", "typescript", "tsx"), (_javascript, _specifier)),
    "go": (_go, _go_module),
    "java": (_java, _dotted_module),
    "rust": (_rust, _rust_module),
}
