"""From a pattern as its author typed it to the ast-grep rule that finds what they meant.

ast-grep parses a pattern as a whole file, and compares token by token. So a pattern is first
written in each of its equivalent spellings, and each of those is parsed in each context where it is
valid code: as a statement, an expression, a type, a member.
"""

import json
import math
import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import product
from typing import Any

from gitmem.code import symbols

_IN_CLASS = ("class X { … }", "class X { … void x() {} }")
_IN_METHOD = ("class X { void x() { … } }", "class X { void x() { …; } }")
_AFTER_TRY = "class X { void x() { try {} … } }"
_C = ("void x() { … }", "void x() { …; }", "int _ = …;", "… _;")
_JAVASCRIPT = ("try {} …", "_ = {…}", "class X { … }", "… class X {}")
_TYPESCRIPT = (*_JAVASCRIPT, "let _: …")
_JSX = "<_ … />"
# Code that makes a whole file of a fragment. `…` marks where the fragment goes.
_CONTEXTS = {
    "c": _C,
    "cpp": _C,
    "csharp": (*_IN_METHOD, *_IN_CLASS, _AFTER_TRY, "class X { object _ = …; }"),
    "css": ("_ { … }", "_ { …; }", "_ { _: …; }", "_ { _: 0 …; }"),
    "dart": ("void x() { … }", "void x() { …; }", "var _ = …;", "class X { … }"),
    "go": ("func _() { … }", "var _ = …", "var _ …", "var _ = T{…}", "import …"),
    "haskell": ("_ = …",),
    "hcl": ("_ = …",),
    "html": ("<a …>",),
    "java": (*_IN_METHOD, *_IN_CLASS, _AFTER_TRY, "class X { Object x = …; }", "class X { … x; }"),
    "javascript": (*_JAVASCRIPT, _JSX),
    "json": ("{…}",),
    "kotlin": ("val _ = …", "… fun _() {}", "val _ = try {} …"),
    "lua": ("_ = …",),
    "markdown": ("…\n",),
    "nix": ("{ … }", "{ …; }"),
    "php": ("<?php …", "<?php …;", "<?php class X { … }", "<?php try {} …"),
    "python": ("_(…)", "try: _\n…", "…\ndef _(): _"),
    "ruby": ("_(…)",),
    "rust": ("fn _f() { … }", "fn _f() { …; }", "type _T = …;"),
    "solidity": ("contract _ { function _() { … } }", "contract _ { function _() { …; } }"),
    "swift": ("let _ = …",),
    "tsx": (*_TYPESCRIPT, _JSX),
    "typescript": _TYPESCRIPT,
    "zig": ("fn _() void { … }", "fn _() void { …; }", "const _ = …;"),
}
_SCRIPTS = ("javascript", "typescript", "tsx")
_QUOTES = {
    **dict.fromkeys(("bash", "css", "dart", "html", "lua", "php", "python", "ruby"), "\"'"),
    **dict.fromkeys(_SCRIPTS, "\"'`"),
    "go": '"`',
    "solidity": "\"'",
    "yaml": "\"'",
}
_ANY_NODES = r"\$\$\$[A-Z_0-9]*"
# `$$$` may match nothing, and then its comma goes too.
_OPTIONAL_ARGUMENTS = rf"{_ANY_NODES}\s*,\s*|,\s*{_ANY_NODES}(?=\s*[^\w\s,])"
# For each grammar, parts of a pattern and the other ways in which code may spell them.
_SPELLINGS = (
    ((*_SCRIPTS, "kotlin", "dart"), r"(?<=[\w)])\.(?=[\w$])", ("?.",)),
    (("ruby",), r"(?<=[\w)])\.(?=[\w$])", ("&.",)),
    (("typescript", "tsx", "csharp", "cpp", "kotlin"), r"(?<=\w)\(", ("<$$$>(",)),
    (_SCRIPTS, r"(?<=\w)\(", ("?.(",)),
    (_SCRIPTS, r"\((\$?\w+)\)(?= =>)", (r"\1",)),
    (_SCRIPTS, r"(?<![\w$])(\$?\w+)(?= =>)", (r"(\1)",)),
    (("rust",), r"(?<=\w)\(", ("::<$$$>(",)),
    (("ruby",), r"\((?:\$\$\$)?\)$", ("",)),
    (("ruby", "elixir"), r"\(([^()]+)\)$", (r" \1",)),
    (("php",), "->", ("?->",)),
    (("rust",), r"![(\[{](\$\$\$[A-Z_]*)[)\]}]", (r"!(\1)", r"![\1]", r"!{\1}")),
    (("yaml",), r"(?<=: )(?!true$|false$|null$)([A-Za-z][\w./:@-]*)$", (r"'\1'", r'"\1"')),
    (("yaml",), r"""["']((?!true.$|false.$)[A-Za-z][\w./:@-]*)["']""", (r"\1",)),
)
_STRING = r"""(?P<quote>["'`])(?:\\.|(?!(?P=quote))[^\\])*(?P=quote)"""
# A formatter puts a value that is too long for its line in brackets.
_WRAPPED = r"^(return |[\w$.]+ = )(?!\$+\w*$)(.+?)(;?)$"
_MAX_SPELLINGS = 100


@cache
def config(pattern: str, grammar: str) -> Any:
    """The configuration to give ast-grep, from a check's JSON, with every pattern expanded."""
    return json.loads(pattern, object_hook=partial(_expanded, grammar))


def contexts(grammar: str) -> tuple[str, ...]:
    """Templates in which `…` marks where a fragment may go. The first is the whole file."""
    return "…", *_CONTEXTS.get(grammar, ())


def _expanded(grammar: str, rule: dict[str, Any]) -> dict[str, Any]:
    """Replace a rule's `pattern` with the alternatives for all its spellings and readings."""
    pattern = rule.get("pattern")
    if not isinstance(pattern, str) or re.fullmatch(r"\s*\$+[A-Z_0-9]*\s*", pattern):
        return rule
    typed, *others = _spellings(pattern.strip(), grammar)
    # What is valid nowhere is left to ast-grep, which tolerates some errors and explains the rest.
    readings: list[object] = [*_readings(typed, grammar)] or [typed]
    # Without its brackets, Ruby's `puts()` would be any use of the name.
    for other in others:
        if not other.isidentifier():
            readings += _readings(other, grammar)
    choices: list[object] = [{"pattern": reading} for reading in readings]
    if grammar == "json" and (pair := re.fullmatch(r'("[^"]*")\s*:\s*\$[A-Z_]+', typed)):
        # `$NAME` is no value in JSON.
        choices = [{"kind": "pair", "has": {"field": "key", "regex": f"^{re.escape(pair[1])}$"}}]
    if grammar == "python" and (call := re.fullmatch(r"([\w$.]+)\(\$(?:\$\$)?[A-Z_]*\)", typed)):
        # A lone generator takes the place of the list of arguments.
        generator = {"has": {"field": "arguments", "kind": "generator_expression"}}
        function = {"field": "function", "pattern": call[1]}
        choices.append({"kind": "call", "has": function, "all": [generator]})
    texts = [{"regex": regex} for regex in _literal_regexes(typed, grammar)]
    rest = {key: value for key, value in rule.items() if key != "pattern"}
    return {**rest, "all": [{"any": choices}, *texts, *rule.get("all", ())]}


def _literal_regexes(pattern: str, grammar: str) -> Iterator[str]:
    """Regular expressions for the literal text that ast-grep would let differ.

    Some grammars keep a string's characters out of the tree, and PHP's `$_GET` looks like `$NAME`.
    """
    if grammar == "php":
        names = re.findall(r"\$(_(?:GET|POST|REQUEST|COOKIE|SESSION|SERVER|FILES|ENV))\b", pattern)
        yield from (rf"\${name}\b" for name in names)
    texts = [match[0][1:-1] for match in re.finditer(_STRING, pattern) if grammar in _QUOTES]
    if grammar == "yaml":
        texts += re.findall(r"(?<=: )[\w./:@-]+$", pattern)
    elif grammar == "markdown":
        texts += pattern.split()
    for text in texts:
        if not re.search(r"[$\\\n]", text):
            yield rf"""(?:^|[\s"'`\[,]){re.escape(text)}(?:$|[\s"'`\]}},:])"""


def is_hindered_by_comments(pattern: str) -> bool:
    """Whether a configuration spells out an argument, which ast-grep misses after a comment."""
    return "comment" not in pattern and bool(re.search(r'"pattern": "[^"]*[,(\[] *[^ $)]', pattern))


def _spellings(pattern: str, grammar: str) -> list[str]:
    """The equivalent ways to write a pattern, starting with the pattern itself."""
    quotes = _QUOTES.get(grammar, "")
    forms: list[tuple[str, tuple[str, ...]]] = [(_OPTIONAL_ARGUMENTS, ("",))]
    forms += [(part, others) for grammars, part, others in _SPELLINGS if grammar in grammars]
    pieces: list[list[str]] = []
    position = 0
    for token in re.finditer("|".join([_STRING, *(part for part, _ in forms)]), pattern):
        choices, inner = [token[0]], token[0][1:-1]
        for part, others in forms:
            if match := re.compile(part).match(pattern, token.start()):
                choices += map(match.expand, others)
        if token["quote"] and token["quote"] in quotes and not re.search(r"""["'`]""", inner):
            choices += [quote + inner + quote for quote in quotes]
        pieces += [[pattern[position : token.start()]], list(dict.fromkeys(choices))]
        position = token.end()
    pieces.append([pattern[position:]])
    # A long pattern has too many. Its dots and brackets are the first to stay as typed.
    for piece in sorted(pieces, key=lambda piece: piece[0] not in ".("):
        if math.prod(map(len, pieces)) > _MAX_SPELLINGS:
            del piece[1:]
    spellings = list(map("".join, product(*pieces)))
    if grammar in ("python", *_SCRIPTS):
        spellings += [re.sub(_WRAPPED, r"\1(\2)\3", each) for each in spellings]
    return list(dict.fromkeys(spellings))


def _readings(pattern: str, grammar: str) -> Iterator[dict[str, str]]:
    """For each tree that the pattern can be, a context in which ast-grep reads it so."""
    # As ast-grep does, make each `$NAME` a word. A lone word is no valid body of a block.
    code = re.sub(rf"(?<=[{{;])\s*{_ANY_NODES}(?=\s*}})", lambda body: " " * len(body[0]), pattern)
    code = re.sub(r"\$+(?=[A-Z_])|\$\$\$", lambda signs: "_" * len(signs[0]), code)
    seen = set()
    for context in contexts(grammar):
        start = context.index("…")
        root = symbols.parse(context.replace("…", code), grammar)
        span = (start, start + len(code) + (grammar == "markdown"))
        whole = [n for n in root.find_all(regex="") if n.is_named() and symbols.span(n) == span]
        if not whole or whole[-1] == root or root.find(kind="ERROR"):
            continue
        kind = whole[-1].kind()
        first = root.find(kind=kind)
        shape = tuple(node.kind() for node in whole[-1].find_all(regex=""))
        is_selected = first and symbols.span(first) == span
        if is_selected and shape not in seen and _is_intended(kind, pattern):
            seen.add(shape)
            yield {"context": context.replace("…", pattern), "selector": kind}


def _is_intended(kind: str, pattern: str) -> bool:
    """Whether a pattern's author can have meant this kind of node: `f(x)` is no declaration."""
    if kind in ("keyword_argument", "jsx_attribute"):
        return " = " not in pattern
    is_declaration = kind.endswith(("_signature", "declaration", "_specifier"))
    if is_declaration and re.fullmatch(r"(?s)[\w$.:<>]+\(.*\);?", pattern):
        return False
    return kind not in ("property_identifier", "field_identifier")
