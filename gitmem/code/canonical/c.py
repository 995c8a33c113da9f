"""Tokens of C and C++ that clang-format does not change.

Macros defeat the grammar, and its error recovery depends on layout, so this reads the text alone.
"""

import re
from collections.abc import Iterator

_COMMENT_OR_LITERAL = re.compile(
    r"""//(?:\\\n|[^\n])* | /\*.*?(?:\*/|\Z) | R"([^\s()\\]{0,16})\(.*?\)\1"
    | "(?:\\.|[^"\\\n])*" | (?<![\da-fA-F])'(?:\\.|[^'\\\n])*' """,
    re.VERBOSE | re.DOTALL,
)
_HASH = re.compile(r"\s*#")
_BLOCK_COMMENT = r"(?P<block> /\*.*?\*/ ) | (?P<unclosed> /\* ) |"
_OTHER_TOKEN = r"""(?P<comment> //[^\n]* )
    | (?P<directive> ^[ \t]*\#[ \t]*(?:define[ \t]+\w+\(?|\w*) )
    | (?:u8|[uUL])?R"(?P<fence>[^\s()\\]{0,16})\(.*?\)(?P=fence)"
    | (?P<string> (?:u8|[uUL])?"(?:\\.|[^"\\\n])*" )
    | '(?:\\.|[^'\\\n])*'
    | (?P<number> \.?\d(?:[eEpP][+-]|'?[\w.])* )
    | \w+ | \n | \+\+ | -- | -> | :: | && | \|\| | \#\# | << | [-+*/%&|^!=<]= | \S"""
_FLAGS = re.VERBOSE | re.DOTALL | re.MULTILINE


def tokens(text: str) -> list[str]:
    out: list[str] = []
    directive, after_string = -1, False
    for match in _matches(text.replace("\\\n", "") + "\n"):
        token, group = match[0], match.lastgroup
        if group in ("block", "comment") or (token == "\n" and directive < 0):
            continue
        if token == "\n":
            out[directive:] = [" ".join(out[directive:]) + "\n"]
            directive = -1
        elif group == "directive":
            directive = len(out)
            out.append("#" + " ".join(token.strip()[1:].split()))
        elif group == "string" and after_string and _joins(out[-1], token):
            out[-1] = out[-1][:-1] + token.partition('"')[2]
        elif token == "}" and out[-1:] == [","]:
            out[-1] = token
        else:
            out.append(token.lower() if group == "number" and "_" not in token else token)
        after_string = group == "string"
    return _sort_includes(out)


def _matches(text: str) -> Iterator[re.Match[str]]:
    """Yield the tokens. After an unclosed comment, stop looking for more, which is quadratic."""
    for match in re.finditer(_BLOCK_COMMENT + _OTHER_TOKEN, text, _FLAGS):
        if match.lastgroup == "unclosed":
            yield from re.compile(_OTHER_TOKEN, _FLAGS).finditer(text, match.start())
            return
        yield match


def _joins(left: str, right: str) -> bool:
    """Whether two adjacent literals can be joined into one, as clang-format splits long ones."""
    prefix, _, rest = right.partition('"')
    # `"\x1" "2"` is two characters and `"\x12"` is one.
    runs_on = re.search(r'\\(x[\da-fA-F]+|[0-7]{1,2})"$', left) and re.match(r"[\da-fA-F]", rest)
    return left.startswith(prefix) and not runs_on


def for_parser(text: str) -> str:
    """The text without what misleads the grammar, with every other character in its place."""

    def blank(match: re.Match[str]) -> str:
        # The grammar ends a `#define` at its first comment, even at a `/*` inside a string.
        if match[0][0] != "/":
            return match[0].replace("/*", "  ")
        if match[0][1] == "*" and not match[0].endswith("*/", 2):
            # It would search to the end again from every later opening.
            return "/*" + match[0][2:].replace("/*", "/ ")
        spaces = re.sub(r"[^\n]", " ", match[0])
        return spaces.replace(" \n", "\\\n") if _in_directive(text, match.start()) else spaces

    text = _COMMENT_OR_LITERAL.sub(blank, text)
    # With space after it, a `#define` that has no value would take the next line for one.
    text = re.sub(r"(#[ \t]*define[ \t]+\w+(?:\([^()]*\))?)((?:[ \t]|\\\n)+)\n", r"\1\n\2", text)
    return _without_export_macros(text)


def _in_directive(text: str, position: int) -> bool:
    start = text.rfind("\n", 0, position) + 1
    return text.endswith("\\\n", 0, start) or bool(_HASH.match(text, start, position))


def _without_export_macros(text: str) -> str:
    """Blank the macro in `class API Name {`, which the grammar would take for a function."""
    pattern = r"\b(class|struct)(\s+[A-Z][A-Z\d_]+)(?=\s+(?!final\b)\w+\s*(?:final\s*)?[:{])"
    return re.sub(pattern, lambda match: match[1] + re.sub(r"\S", " ", match[2]), text)


def _sort_includes(out: list[str]) -> list[str]:
    start = 0
    for end, token in enumerate([*out, ""]):
        if not token.startswith("#include "):
            out[start:end] = sorted(out[start:end])
            start = end + 1
    return out
