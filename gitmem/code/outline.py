"""One version of one file: its symbols, and the fingerprint of each and of the whole."""

import re
from functools import cached_property, partial
from typing import TYPE_CHECKING

from gitmem.code import canonical, symbols, unparsed
from gitmem.code.canonical import c, markdown, python, stream
from gitmem.code.symbols import Symbol
from gitmem.errors import GitmemError
from gitmem.markdown.sections import is_named
from gitmem.store.snapshot import Snapshot
from gitmem.system import files
from gitmem.text.keys import grouped
from gitmem.text.languages import Language, language_of
from gitmem.text.paths import is_markdown

if TYPE_CHECKING:
    from ast_grep_py import SgNode

MAX_PARSED_BYTES = 2_000_000
# A syntax tree takes some fifty times the memory of its source.
_CACHED_BYTES = 1_000_000

_C = ("c", "cpp")


class Outline:
    """A file and its symbols. If too big to parse, `content` is its start, and `chunks` all."""

    def __init__(self, path: str, content: bytes, chunks: canonical.Chunks | None = None) -> None:
        self.path = path
        self.content = content
        self.is_too_big = len(content) > MAX_PARSED_BYTES
        self.text = "" if self.is_too_big else _decode(content)
        self.is_text = not self.is_too_big and "\0" not in self.text
        self.is_markdown = self.is_text and is_markdown(path)
        self._written_in = language_of(path, self.text) if self.is_text else None
        self.lacks_parser = bool(self._written_in) and not symbols.HAS_PARSER
        self._chunks = chunks if chunks and self.is_too_big else lambda: [content]
        self._fingerprints: dict[str, str] = {}

    @cached_property
    def is_too_slow(self) -> bool:
        """Whether it is code that would stall the parser: minified, or junk."""
        if not self._written_in:
            return False
        grammar = self._written_in.grammar
        return symbols.is_minified(self.text) or symbols.stalls_parser(self.text, grammar)

    @property
    def language(self) -> Language | None:
        """Its language, or None if it cannot be parsed as code."""
        return None if self.lacks_parser or self.is_too_slow else self._written_in

    @property
    def why_no_symbols(self) -> str:
        """Why it cannot have symbols, as a phrase to follow its path, or "" if it can."""
        if self.language or self.is_markdown:
            return ""
        if self.lacks_parser:
            return "cannot be parsed without ast-grep-py"
        if self.is_too_big:
            return f"is too large to parse (over {MAX_PARSED_BYTES // 1_000_000} MB)"
        if self.is_too_slow:
            return "is minified" if symbols.is_minified(self.text) else "takes too long to parse"
        return "is in a language whose symbols we do not read"

    @cached_property
    def symbols(self) -> dict[str, list[Symbol]]:
        """Definitions by full name. After a syntax error, indentation fills in for the grammar."""
        found = dict(self._parsed_symbols)
        if not (self.language and self.error_line):
            return found
        indented = _by_name(unparsed.definitions(self.text, self.language))
        for name, group in self._parsed_symbols.items():
            # Indentation does not find nested functions, so their absence there proves nothing.
            is_comparable = self.is_broken and (name in indented or "." not in name)
            if is_comparable and _is_misread(group, indented.get(name, [])):
                del found[name]
        return found | {name: group for name, group in indented.items() if name not in found}

    @cached_property
    def _parsed_symbols(self) -> dict[str, list[Symbol]]:
        if self.is_markdown:
            listed = [Symbol(*section) for section in markdown.sections(self.text)]
        else:
            listed = symbols.definitions(self._root, self.language) if self.language else []
        return _by_name(listed)

    @cached_property
    def error_line(self) -> int:
        """Where the first syntax error is, or 0."""
        return symbols.syntax_error(self._root) if self.language else 0

    @property
    def is_broken(self) -> bool:
        """Whether a syntax error keeps its tree from being fingerprinted. It may be valid code."""
        return bool(self.language and not self.language.lenient and self.error_line)

    def lookup(self, typed: str) -> list[str]:
        """The full names that a person may mean: `call` for `Retrier.call`, a heading's slug."""
        if typed in self.symbols:
            return [typed]
        if self.is_markdown:
            wanted = markdown.slug(typed.lstrip("# "))
            found = [title for title in self.symbols if markdown.slug(title) == wanted]
            return found or [title for title in self.symbols if is_named(title, typed)]
        name = symbols.dotted(typed)
        if name in self.symbols:
            return [name]
        longer = [full for full in self.symbols if full.endswith(f".{name}")]
        if longer or not (self.language and self.language.namespaces and "." in name):
            return longer
        shorter = [full for full in self.symbols if name.endswith(f".{full}")]
        return sorted(shorter, key=len)[-1:]

    def group(self, name: str) -> list[Symbol]:
        """The definitions of a full name. A formatter may respell the emphasis in a heading."""
        names = self.lookup(name) if self.is_markdown else [name]
        return self.symbols.get(names[0], []) if len(names) == 1 else []

    def owners(self) -> dict[int, str]:
        """For each line in a symbol, the innermost one that is not local to a function."""
        outer = (s for group in self.symbols.values() for s in group if not s.local)
        ordered = sorted(outer, key=lambda symbol: symbol.first - symbol.last)
        names = {range(symbol.first, symbol.last + 1): symbol.name for symbol in ordered}
        return {line: name for lines, name in names.items() for line in lines}

    def may_hide(self, name: str) -> bool:
        """Whether a symbol that was not found may be there, behind a syntax error."""
        return self.is_broken and name.rpartition(".")[2] in self.text

    def fingerprint(self, name: str = "") -> str:
        """The fingerprint of a symbol, or of the whole file. "" if the symbol is absent."""
        if name not in self._fingerprints:
            self._fingerprints[name] = self._of_symbol(name) if name else self._of_whole()
        return self._fingerprints[name]

    def matches(self, name: str, fingerprint: str) -> bool:
        """Whether the code has this fingerprint, even one taken while it did not parse."""
        if not name:
            return fingerprint in (self.raw_fingerprint, self.fingerprint())
        if fingerprint == self.fingerprint(name):
            return True
        if not (self.language and self.group(name)):
            return False
        parsed = self._parsed_symbols.get(name, [])
        return fingerprint in (self._of_words(name), self._of_nodes(parsed))

    def excerpt(self, name: str) -> list[str]:
        return list(self.numbered(name).values())

    def numbered(self, name: str) -> dict[int, str]:
        """The lines of a symbol, or of the file, by number."""
        lines = self._lines
        if not name:
            return dict(enumerate(lines, 1))
        spans = (range(s.first, min(s.last, len(lines)) + 1) for s in self.group(name))
        return {number: lines[number - 1] for span in spans for number in span}

    def code_lines(self, name: str) -> list[str]:
        """The lines of a symbol, or of the file, without comments, docstrings and blank ones."""
        lines = (self._uncommented[number - 1] for number in self.numbered(name))
        return [line for line in lines if line.strip()]

    @cached_property
    def raw_fingerprint(self) -> str:
        return canonical.of_file(self._chunks, self.content)

    def _of_whole(self) -> str:
        if self.is_markdown:
            return canonical.of_tokens(markdown.tokens(self.text))
        if self.language is None or self.is_broken:
            return self.raw_fingerprint
        return canonical.of_tokens([*self._pragmas.values(), *self._tokens([self._root])])

    def _of_symbol(self, name: str) -> str:
        group = self.group(name)
        if not group:
            return ""
        if self.is_markdown:
            return canonical.of_tokens(markdown.tokens("\n".join(self.excerpt(name))))
        return self._of_nodes(group) or self._of_excerpt(name) or self._of_words(name)

    def _of_excerpt(self, name: str) -> str:
        """Fingerprint a symbol by itself, so that a neighbour's syntax error has no effect."""
        alone = Outline(self.path, "\n".join([*self.excerpt(name), ""]).encode())
        return alone._of_nodes(alone._parsed_symbols.get(name, []))

    def _of_words(self, name: str) -> str:
        assert self.language
        return canonical.of_tokens(unparsed.tokens("\n".join(self.excerpt(name)), self.language))

    def _of_nodes(self, group: list[Symbol]) -> str:
        """Fingerprint the definitions' syntax trees, or return "" if they have errors."""
        nodes = [each for s in group for node in s.nodes for each in symbols.with_context(node)]
        if not nodes or (any(map(symbols.syntax_error, nodes)) and self.is_broken):
            return ""
        return canonical.of_tokens([*self._pragmas_of(group), *self._tokens(nodes)])

    @cached_property
    def _root(self) -> "SgNode":
        assert self._written_in
        grammar = self._written_in.grammar
        return symbols.parse(c.for_parser(self.text) if grammar in _C else self._code, grammar)

    @cached_property
    def _code(self) -> str:
        is_python = self._written_in and self._written_in.grammar == "python"
        return python.for_parser(self.text) if is_python else self.text

    @cached_property
    def _pragmas(self) -> dict[int, str]:
        """The comments that change what the code does, by line, without their spacing."""
        assert self.language
        return {
            self.text.count("\n", 0, match.start()) + 1: "".join(match[0].split())
            for match in re.finditer(self.language.pragma, self.text, re.MULTILINE)
        }

    def _pragmas_of(self, group: list[Symbol]) -> list[str]:
        """The pragmas in the comment just above a Go definition, such as `//go:embed`."""
        found = []
        for line in (symbol.first for symbol in group if self._pragmas):
            while line > 1 and self._lines[line - 2].lstrip().startswith("//"):
                line -= 1
                if line in self._pragmas:
                    found.append(self._pragmas[line])
        return found

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n") if self.text else []

    @cached_property
    def _uncommented(self) -> list[str]:
        if not self.language:
            return self._lines
        text = self.text
        remarks = self._root.find_all(any=[{"kind": k} for k in self.language.remarks])
        pieces, position = [], 0
        for start, end in map(symbols.span, remarks):
            is_code = text[start] not in "#/=" and not python.is_docstring(text, start)
            if start >= position and not is_code:
                pieces += [text[position:start], "\n" * text.count("\n", start, end)]
                position = end
        return "".join([*pieces, text[position:]]).split("\n")

    def _tokens(self, nodes: list["SgNode"]) -> list[str]:
        assert self.language
        if self.language.grammar in _C:
            return c.tokens("\n".join(self.text[slice(*symbols.span(node))] for node in nodes))
        trees = (stream.build(node, self._code) for node in nodes)
        return stream.tokens(trees, canonical.STYLES[self.language.grammar])


class Outlines:
    """The outlines of a snapshot's files. The last few stay parsed."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._recent: dict[str, Outline] = {}
        self._cached_bytes = 0

    def get(self, path: str) -> Outline | None:
        if path not in self._recent:
            # To follow a symlink in git, a snapshot would first list the whole commit.
            head = self.snapshot.read(path, MAX_PARSED_BYTES + 1, follow=self.snapshot.rev is None)
            if head is None:
                return None
            self._cached_bytes += len(head)
            if self._cached_bytes > _CACHED_BYTES:
                self._recent, self._cached_bytes = {}, len(head)
            self._recent[path] = Outline(path, head, partial(self.snapshot.chunks, path))
        return self._recent[path]


def _by_name(listed: list[Symbol]) -> dict[str, list[Symbol]]:
    return grouped((symbol.name, symbol) for symbol in listed if symbol.name)


def _is_misread(parsed: list[Symbol], indented: list[Symbol]) -> bool:
    """Whether a syntax error is in these definitions, or has cut them short or hidden one."""
    covered = {line for each in parsed for line in range(each.first, each.last + 1)}
    if any(each.last not in covered for each in indented):
        return True
    return any(symbols.syntax_error(node) for each in parsed for node in each.nodes)


def _decode(content: bytes) -> str:
    """Decode a source file, falling back on Latin-1, which tells all bytes apart."""
    try:
        return files.with_lf(files.decode(content, "").text)
    except GitmemError:
        return files.with_lf(content.decode("latin-1"))
