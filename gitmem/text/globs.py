"""The one glob dialect: that of .gitignore, through pathspec, plus `{a,b}` and a leading `./`.

Importing pathspec takes 16 ms, so what it makes of a glob is saved with the parsed entries.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache

_BRACES = re.compile(r"(?<!\\)\{([^{}]*,[^{}]*)\}")
_MAX_EXPANSIONS = 256
# Each star can double the backtracking of the pattern that a glob becomes.
_MAX_STARS = 8

# For each valid line of a .gitignore: its regular expression, and whether a match is included.
translated: dict[str, list[tuple[str, bool]]] = {}


def is_glob(path: str) -> bool:
    return any(mark in path for mark in "*?[") or bool(_BRACES.search(path))


def matches(globs: Sequence[str], path: str) -> bool:
    """Whether a path from the repository root is among the globs. No globs match nothing."""
    path = path.removeprefix("./").removeprefix("/")
    # As in pathspec, the last match decides, but one of the file outranks one of its folder.
    hits = [(m, is_in) for regex, is_in in _compiled(tuple(globs)) if (m := regex.search(path))]
    deciding = [is_in for m, is_in in hits if not m.lastgroup] or [is_in for _, is_in in hits]
    return bool(deciding) and deciding[-1]


def translate(globs: Sequence[str]) -> list[tuple[str, bool]]:
    """Regular expressions, each with whether a match is included. Only `!` globs imply `**`."""
    lines = [line for glob in globs if not problem(glob) for line in _expanded(glob)]
    if globs and all(glob.startswith("!") for glob in globs):
        lines.insert(0, "**")
    return [pair for line in lines for pair in _translated(line)]


def expressions(globs: Sequence[str]) -> list[tuple[str, bool]]:
    """As `translate`, in a form that JavaScript reads too. The last that matches decides."""
    return [(re.sub(r"\(\?P<\w+>", "(?:", regex), is_in) for regex, is_in in translate(globs)]


def problem(glob: str) -> str:
    """Why a glob can match nothing, or "" if it is valid. `matches` skips such a glob."""
    if len(re.findall(r"\*+", glob)) > _MAX_STARS:
        return f"has more than {_MAX_STARS} wildcards"
    if ".." in glob.lstrip("!").split("/"):
        return "leaves the repository"
    # Git would accept these three, and match nothing that was meant.
    if "** " in glob or "; " in glob:
        return "is several globs with no comma between them"
    if re.search(r"\\\w", glob):
        return "has a backslash for a slash"
    if glob.endswith("`"):
        return "is in backticks"
    return "" if any(map(_translated, _expanded(glob))) else "is not a glob"


def under(folder: str) -> str:
    """The glob for everything in a folder, whatever characters its name has."""
    return re.sub(r"[][*?{}\\]|^[!#]", r"\\\g<0>", folder) + "/**"


def split(value: str | Iterable[str]) -> list[str]:
    """The globs in `a, b`, or in a list that was cut at each comma. `*.{c,h}` stays whole."""
    globs: list[str] = []
    for part in value.split(",") if isinstance(value, str) else value:
        if globs and globs[-1].count("{") > globs[-1].count("}"):
            globs[-1] += f",{part.strip()}"
        elif part.strip():
            globs.append(part.strip())
    # People quote each glob of a list that has no brackets.
    return [glob for quoted in globs if (glob := quoted.strip("\"'"))]


@cache
def _compiled(globs: tuple[str, ...]) -> list[tuple[re.Pattern[str], bool]]:
    return [(re.compile(regex), is_in) for regex, is_in in translate(globs)]


def _translated(line: str) -> list[tuple[str, bool]]:
    if line not in translated:
        from pathspec import GitIgnoreSpec

        try:
            patterns = GitIgnoreSpec.from_lines([line]).patterns
        except (ValueError, re.error):
            patterns = []
        translated[line] = [(p.regex.pattern, bool(p.include)) for p in patterns if p.regex]
    return translated[line]


def _expanded(glob: str) -> list[str]:
    """Expand braces. Brackets are read both as a class and as a name, as in `app/[id]/`."""
    done: list[str] = []
    pending = [re.sub(r"^(!?)\./", r"\1/", glob)]
    if "[" in glob and not re.fullmatch(r"!?\[[^/]*\]", glob):
        literal = re.sub(r"(?<!\\)[][]", r"\\\g<0>", pending[0])
        folders = re.sub(r"(?<!\\)[][](?=.*/)", r"\\\g<0>", pending[0])
        pending = [literal] if "[[" in glob else [*pending, literal]
        if folders not in pending:
            pending.append(folders)
    while pending and len(done) < _MAX_EXPANSIONS:
        glob = pending.pop()
        if braces := _BRACES.search(glob):
            head, tail = glob[: braces.start()], glob[braces.end() :]
            pending += [head + choice + tail for choice in braces[1].split(",")]
        else:
            done.append(glob)
    return done
