"""Which files are code, in which language, and which nodes of its grammar define a symbol."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gitmem.text.paths import extension


class Language(NamedTuple):
    """How to find a language's symbols, by node kinds of its ast-grep `grammar`."""

    grammar: str
    extensions: tuple[str, ...]
    # Without these, checks can search the language, but its files are cited whole, as text.
    functions: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    # Symbols only outside a function, unless their value is itself a function.
    values: tuple[str, ...] = ()
    # Whether values have members, as an object literal does.
    members: bool = False
    # Blocks that qualify the names inside them without being symbols.
    scopes: tuple[str, ...] = ()
    # Anonymous functions. A symbol outside them wins over one of the same name inside.
    closures: tuple[str, ...] = ()
    # Parents that belong to the definition, and earlier siblings that do.
    wrappers: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()
    # The grammar often rejects valid code (macros, conditional compilation), so a syntax error
    # says little about the file.
    lenient: bool = False
    # Namespaces are left out of names, but people may type them.
    namespaces: bool = False
    # Comments, and the strings that may be documentation.
    remarks: tuple[str, ...] = ("comment",)
    # A pattern for the comment lines that change what the code does.
    pragma: str = r"\A#! ?/.*"
    # Interpreters on a `#!` line, and whole file names, by which a check knows other files.
    programs: tuple[str, ...] = ()
    names: tuple[str, ...] = ()


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


_JAVASCRIPT = Language(
    "javascript",
    _words("js jsx mjs cjs"),
    functions=_words("function_declaration generator_function_declaration method_definition"),
    types=("class_declaration",),
    values=_words("variable_declarator assignment_expression pair field_definition"),
    members=True,
    closures=_words("arrow_function function_expression generator_function"),
    wrappers=_words(
        "export_statement lexical_declaration variable_declaration assignment_expression"
        " parenthesized_expression"
    ),
    attributes=("decorator",),
    programs=_words("node nodejs zx"),
)
_TYPESCRIPT = _JAVASCRIPT._replace(
    grammar="typescript",
    extensions=_words("ts mts cts"),
    functions=_JAVASCRIPT.functions
    + _words("function_signature method_signature abstract_method_signature"),
    types=_words(
        "class_declaration abstract_class_declaration interface_declaration enum_declaration"
        " type_alias_declaration internal_module"
    ),
    values=_words("variable_declarator assignment_expression pair public_field_definition"),
    wrappers=(*_JAVASCRIPT.wrappers, "ambient_declaration"),
    programs=_words("deno bun ts-node tsx"),
)
_C = Language(
    "c",
    ("c",),
    functions=_words("function_definition preproc_function_def"),
    types=_words("struct_specifier union_specifier enum_specifier type_definition"),
    values=_words("declaration preproc_def"),
    lenient=True,
)

LANGUAGES = (
    Language(
        "python",
        _words("py pyi pyw"),
        functions=("function_definition",),
        types=_words("class_definition type_alias_statement"),
        values=_words("assignment augmented_assignment"),
        wrappers=_words("decorated_definition assignment"),
        remarks=_words("comment string"),
        programs=_words("python pypy uv"),
    ),
    _JAVASCRIPT,
    _TYPESCRIPT,
    _TYPESCRIPT._replace(grammar="tsx", extensions=("tsx",), programs=()),
    Language(
        "go",
        ("go",),
        functions=_words("function_declaration method_declaration method_elem"),
        types=_words("type_spec type_alias"),
        values=_words("const_spec var_spec"),
        closures=("func_literal",),
        pragma=r"^[ \t]*//(?:go:(?!generate).*|export \w+$)",
    ),
    Language(
        "rust",
        ("rs",),
        functions=_words("function_item function_signature_item macro_definition"),
        types=_words("struct_item enum_item union_item trait_item type_item mod_item"),
        values=_words("const_item static_item"),
        scopes=("impl_item",),
        attributes=("attribute_item",),
        remarks=_words("line_comment block_comment"),
    ),
    Language(
        "java",
        ("java",),
        functions=_words(
            "method_declaration constructor_declaration compact_constructor_declaration"
        ),
        types=_words(
            "class_declaration interface_declaration enum_declaration record_declaration"
            " annotation_type_declaration"
        ),
        values=_words("variable_declarator enum_constant"),
        members=True,
        closures=_words("lambda_expression object_creation_expression static_initializer"),
        wrappers=_words("field_declaration constant_declaration"),
        remarks=_words("line_comment block_comment"),
    ),
    _C,
    # A header may be either language, and the C++ grammar reads nearly all C.
    _C._replace(
        grammar="cpp",
        extensions=_words("h cc cpp cxx c++ hh hpp hxx h++ ipp inl cu cuh"),
        types=_C.types + _words("class_specifier alias_declaration concept_definition"),
        values=(*_C.values, "field_declaration"),
        closures=("lambda_expression",),
        wrappers=_words("template_declaration linkage_specification"),
        namespaces=True,
    ),
    Language(
        "csharp",
        ("cs",),
        functions=_words(
            "method_declaration constructor_declaration property_declaration"
            " local_function_statement"
        ),
        types=_words(
            "class_declaration struct_declaration interface_declaration enum_declaration"
            " record_declaration delegate_declaration"
        ),
        values=("variable_declarator",),
        closures=_words("lambda_expression operator_declaration indexer_declaration"),
        wrappers=_words("variable_declaration field_declaration"),
        lenient=True,
        namespaces=True,
    ),
    Language(
        "ruby",
        _words("rb rake gemspec"),
        functions=_words("method singleton_method"),
        types=_words("class module"),
        values=_words("assignment operator_assignment"),
        # As in `private def name`.
        wrappers=_words("argument_list call"),
        pragma=r"\A#! ?/.*|^# *frozen_string_literal:.*",
        programs=("ruby",),
        names=_words("Gemfile Rakefile config.ru"),
    ),
    Language(
        "bash",
        _words("sh bash zsh ksh bats"),
        functions=("function_definition",),
        values=("variable_assignment",),
        wrappers=_words("declaration_command redirected_statement"),
        lenient=True,
        programs=_words("sh bash dash ksh zsh ash bats"),
    ),
    Language("css", ("css",)),
    Language("dart", ("dart",), programs=("dart",)),
    Language("elixir", _words("ex exs"), programs=("elixir",)),
    Language("haskell", ("hs",), programs=_words("runghc runhaskell")),
    Language("hcl", _words("hcl tf tfvars tofu nomad")),
    Language("html", _words("html htm")),
    Language("json", ("json",)),
    Language("kotlin", _words("kt kts"), programs=("kotlin",)),
    Language("lua", ("lua",), programs=_words("lua luajit")),
    Language("markdown", _words("md markdown")),
    Language("nix", ("nix",)),
    Language("php", _words("php phtml"), programs=("php",)),
    Language("scala", _words("scala sc sbt"), programs=("scala",)),
    Language("solidity", ("sol",)),
    Language("swift", ("swift",), programs=("swift",)),
    Language("yaml", _words("yaml yml")),
    Language("zig", ("zig",)),
)
# Files of markup whose script blocks are JavaScript or TypeScript.
COMPONENTS = ("vue", "svelte", "astro")
# The grammars that the `imports` kind of check reads.
WITH_IMPORTS = _words("python javascript typescript tsx go rust java")

# The ways to write a comment, the usual one first, by grammar, extension or whole name of a file.
_COMMENTS = {
    ("//", "/* */"): "javascript typescript tsx go rust java c cpp csharp dart kotlin scala"
    " solidity swift zig m mm groovy gradle proto scss sass less jsonc json5 fs v sv mod adoc",
    ("#",): "python ruby bash elixir nix yaml pyx fish pl pm r jl nim cr tcl ps1 toml cfg conf mk"
    " cmake am ac bzl graphql makefile dockerfile containerfile justfile cmakelists.txt"
    " requirements.txt",
    ("//", "/* */", "#"): "php",
    ("#", "//", "/* */"): "hcl",
    ("--", "/* */"): "sql lua haskell elm",
    ("/* */",): "css",
    ("<!-- -->", "//", "/* */"): "html xml svg vue svelte astro csproj props xaml plist",
    ("<!-- -->",): "markdown",
    ("{/* */}",): "mdx",
    ("{# #}",): "j2 jinja jinja2 twig",
    ("<%# %>",): "erb ejs",
    ("(* *)",): "ml mli",
    ("REM",): "bat cmd",
    (";",): "el lisp clj cljs scm rkt ini asm il",
    ("%",): "erl hrl tex",
    ("..",): "rst",
    (): "json jsonl csv tsv ipynb",
}
COMMENTS = {name: forms for forms, names in _COMMENTS.items() for name in names.split()}

# What a check may call each grammar.
GRAMMARS = {
    **{name: lang.grammar for lang in LANGUAGES for name in (lang.grammar, *lang.extensions)},
    "golang": "go",
    "c#": "csharp",
    "shell": "bash",
    "terraform": "hcl",
}
_BY_EXTENSION = {name: language for language in LANGUAGES for name in language.extensions}
_BY_NAME = {name: language for language in LANGUAGES for name in language.names}
_BY_PROGRAM = {name: language for language in LANGUAGES for name in language.programs}
# Stored fingerprints freeze which scripts are read as code: any other was compared as text.
_FINGERPRINTED_PROGRAMS = _words("python node ruby sh bash dash ksh zsh")
# A comment, or a script block. One that is left open ends with the file.
_SCRIPT = (
    r"""(?is)<!--.*?(?:-->|\Z)|<script(?=[\s>])(?P<tag>(?:"[^"]*+"|'[^']*+'|[^>"'<])*+)(?<!/)>"""
    r"(?P<code>.*?)(?:</script|\Z)"
)
# An apostrophe after a word or before a Rust lifetime opens no string.
STRING = (
    r'"""[\s\S]*?"""|' r"'''[\s\S]*?'''|`(?:[^`\\]|\\[\s\S])*+`"
    r"""|"(?:[^"\\\n]|\\[\s\S])*+"|(?<![&<])(?<!\w\w\w)'(?:[^'\\\n]|\\[\s\S])*+'(?!\w)"""
)  # fmt: skip
_BLOCK = r"/\*[\s\S]*?(?:\*/|\Z)"
# For the sign that starts a language's comments, a pattern for its strings and comments. Passing
# over escaped quotes keeps a long line from being searched to its end again at each of them.
LEXEMES = {
    sign: rf"""\\["'`]|(?P<string>{STRING})|(?P<comment>{comment})"""
    for sign, comment in (
        ("#", r"(?<![$\w])#.*"),
        ("//", rf"(?<![\\:])//.*|{_BLOCK}"),
        ("--", rf"--.*|{_BLOCK}"),
    )
}


def language_of(path: str, text: str) -> Language | None:
    """The language in which a file has symbols and is fingerprinted, by extension or `#!` line."""
    language = _BY_EXTENSION.get(extension(path))
    if language and language.functions:
        return language
    return next((_BY_PROGRAM[p] for p in _programs(text) if p in _FINGERPRINTED_PROGRAMS), None)


def written_in(path: str, text: str) -> Language | None:
    """The language of a file for checks, which know more files than fingerprints do."""
    language = _BY_EXTENSION.get(extension(path)) or _BY_NAME.get(path.rpartition("/")[2])
    return language or next((_BY_PROGRAM[p] for p in _programs(text) if p in _BY_PROGRAM), None)


def comment_forms(path: str, text: str = "", unknown: tuple[str, ...] = ()) -> tuple[str, ...]:
    """The ways to write a comment in a file: each an opening sign and, if any, the closing one."""
    language = written_in(path, text)
    name = language.grammar if language else path.rpartition("/")[2].lower()
    return COMMENTS.get(name, COMMENTS.get(extension(path), unknown))


def grammars_for(path: str, text: str) -> tuple[str, ...]:
    """The grammars that can read a file, the best first. With no text, those that may."""
    if (suffix := extension(path)) in COMPONENTS:
        if suffix == "astro" or not text:
            return "typescript", "javascript"
        return tuple(sorted({grammar for _, grammar in scripts_in(path, text)}, reverse=True))
    if suffix == "h":
        return "cpp", "c"
    return (language.grammar,) if (language := written_in(path, text)) else ()


def scripts_in(path: str, text: str) -> Iterator[tuple[tuple[int, int], str]]:
    """The span and the grammar of each script block of a component, in order."""
    front = re.match(r"(?s)\s*---(.*?)\n---", text) if extension(path) == "astro" else None
    if front:
        yield front.span(1), "typescript"
    for block in re.compile(_SCRIPT).finditer(text, front.end() if front else 0):
        if block["code"] and not re.search(r"\btype=\S*(?:json|template|importmap)", block["tag"]):
            lang = re.search(r"""\blang=["']?(tsx?|typescript)\b""", block["tag"])
            yield block.span("code"), GRAMMARS[lang[1]] if lang else "javascript"


def blanked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Replace these spans, which are in order, with spaces. All else keeps its line and column."""
    parts, at = [], 0
    for start, end in spans:
        if start >= at:
            parts += [text[at:start], re.sub(r".+", lambda row: " " * len(row[0]), text[start:end])]
            at = end
    return "".join([*parts, text[at:]])


def _programs(text: str) -> list[str]:
    """The words of a `#!` line, without their folders and versions."""
    words = text[:200].partition("\n")[0].split() if text.startswith("#!") else []
    return [word.rpartition("/")[2].rstrip("0123456789.") for word in words]
