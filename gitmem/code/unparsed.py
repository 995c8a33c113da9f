"""Symbols and tokens of code that its grammar cannot parse, read from its words and indentation.

Grammars lag behind their languages, so such code is often valid. Entries store the hash of
`tokens`, so its output is frozen like that of `canonical/`.
"""

import re

from gitmem.code.symbols import MAX_NESTING, Symbol
from gitmem.text.languages import COMMENTS, LEXEMES, Language

_MODIFIERS = (
    r"(?:(?:export|default|declare|abstract|async|pub(?:\([^)]*\))?|unsafe|public|protected|private"
    r"|internal|static|final|sealed|partial|readonly|override|get|set|const(?= (?:enum|fn) )) +)*"
)
_HOLDERS = "class|interface|enum|namespace|module|struct|trait|mod|record|impl"
_DEFINITION = (
    rf"{_MODIFIERS}(?P<keyword>{_HOLDERS}|type|const|let|var|function\*?|def|fn|func) +"
    r"(?:\(\w* *\*?(?P<receiver>\w+)[^)]*\) *|\w+ for |self\.)?(?P<name>[\w$]+)"
)
# A method or a field, perhaps after its type.
_MEMBER = rf"{_MODIFIERS}(?:[\w.\[\]]+(?:<.*>)? +)?(?P<name>#?[\w$]+)[?!]? *(?P<after>[(<:=])"
# A line that carries on the definition above it, although it is indented no further.
_CONTINUES = r"[])}>({|&=.?:]|(?:end|where|rescue|ensure)\b"
_LONGEST_HEAD = 300


def definitions(text: str, language: Language) -> list[Symbol]:
    """Find definitions by indentation: each runs until a line that is indented no further."""
    code = re.sub(LEXEMES[COMMENTS[language.grammar][0]], _on_one_line, text)
    found: list[Symbol] = []
    # Each block that is still open: its indentation, name and first line, and its keyword if it
    # can have members.
    blocks: list[tuple[int, str, int, str]] = []
    last = decorated = 0
    for number, line in enumerate([*code.split("\n"), "$"], 1):
        if not (head := line.lstrip()[:_LONGEST_HEAD]):
            continue
        indent = len(line) - len(line.lstrip())
        continues = head[0] == "\0" or bool(re.match(_CONTINUES, head))
        while head[0] != "\0" and blocks and blocks[-1][0] >= indent + continues:
            _, name, first, _ = blocks.pop()
            found += [Symbol(name, first, last)] if name else []
        if not continues and (not blocks or (blocks[-1][3] and len(blocks) < MAX_NESTING)):
            _, outer, _, holder = blocks[-1] if blocks else (0, "", 0, "")
            name, keyword = _defined(head, outer, holder)
            blocks.append((indent, name, decorated or number, keyword))
            decorated = (decorated or number) if head.startswith(("@", "#[")) else 0
        last = number
    return sorted(found, key=lambda symbol: symbol.first)


def _on_one_line(lexeme: re.Match[str]) -> str:
    """Drop a comment, and mark each further line of a string with a NUL."""
    line_ends = lexeme[0].count("\n")
    return "\n" * line_ends if lexeme["comment"] else '""' + "\n\0" * line_ends


def _defined(head: str, outer: str, outer_keyword: str) -> tuple[str, str]:
    """The full name that a line defines, if any, and its keyword if it can have members."""
    if match := re.match(_DEFINITION, head):
        name = ".".join(filter(None, (outer, match["receiver"], match["name"])))
        return name, match["keyword"] if match["keyword"] in _HOLDERS.split("|") else ""
    member = re.match(_MEMBER, head) if outer else None
    # As in a parsed file, only a class's fields are symbols.
    if member and (outer_keyword == "class" or member["after"] in "(<"):
        return f"{outer}.{member['name']}", ""
    return "", ""


def tokens(text: str, language: Language) -> list[str]:
    """Tokens without comments, layout, choice of quotes, semicolons and trailing commas."""
    found: list[str] = []
    lexemes = LEXEMES[COMMENTS[language.grammar][0]]
    indentation = r"|^[ \t]+(?=[^\s#])" if language.grammar == "python" else ""
    for match in re.finditer(rf"(?m){lexemes}|[\w$]+|\S{indentation}", text):
        token = f'"{match[0][1:-1]}"' if match["string"] else match[0]
        if token in (")", "]", "}", ">") and found[-1:] == [","]:
            found.pop()
        is_key = token == ":" and language.members and found[-2:-1] not in ([], ["?"], ["case"])
        if is_key:
            found[-1] = found[-1].strip('"')
        # A formatter that wraps a union puts a bar before its first type.
        is_leading = token in "|&" and "".join(found[-1:]) in ("=", ":", "(", "<", ",", "extends")
        if not (match["comment"] or token == ";" or is_leading):
            found.append(token)
    return found
