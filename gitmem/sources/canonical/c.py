"""C and C++, steady under clang-format.

Macros defeat the grammar, and its error recovery depends on layout, so this reads the text alone.
"""

import re

_TOKEN = re.compile(
    r"""(?P<comment> //[^\n]* | /\*.*?\*/ )
    | (?P<directive> ^[ \t]*\#[ \t]*(?:define[ \t]+\w+\(?|\w*) )
    | (?:u8|[uUL])?R"(?P<fence>[^\s()\\]{0,16})\(.*?\)(?P=fence)"
    | (?P<string> (?:u8|[uUL])?"(?:\\.|[^"\\\n])*" )
    | '(?:\\.|[^'\\\n])*'
    | (?P<number> \.?\d(?:[eEpP][+-]|'?[\w.])* )
    | \w+ | \n | \+\+ | -- | -> | :: | && | \|\| | \#\# | << | [-+*/%&|^!=<]= | \S""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)


def tokens(text: str) -> list[str]:
    out: list[str] = []
    directive, after_string = -1, False
    for match in _TOKEN.finditer(text.replace("\\\n", "") + "\n"):
        token, group = match[0], match.lastgroup
        if group == "comment" or (token == "\n" and directive < 0):
            continue
        if token == "\n":
            out[directive:] = [" ".join(out[directive:]) + "\n"]
            directive = -1
        elif group == "directive":
            directive = len(out)
            out.append("#" + " ".join(token.strip()[1:].split()))
        elif group == "string" and after_string and token[0] == '"':
            # The compiler joins adjacent literals, and clang-format splits long ones.
            out[-1] = out[-1][:-1] + token[1:]
        elif token == "}" and out[-1:] == [","]:
            out[-1] = token
        else:
            out.append(token.lower() if group == "number" else token)
        after_string = group == "string"
    return _sort_includes(out)


def without_export_macros(text: str) -> str:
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
