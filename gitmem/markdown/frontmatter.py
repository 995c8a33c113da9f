"""Reading front matter as its author meant it, and changing one key of it.

Real entries are often not valid YAML (`title: A: B`), so each key is read on its own, and every
scalar stays text. YAML itself is loaded only for a value that is not plain.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from gitmem.errors import GitmemError
from gitmem.system import files

Value = str | list[str]

MAX_NESTING = 20
_PROSE_KEYS = ("title", "description")
_LIST_KEYS = ("tags", "sources", "applies", "supersedes")
_OUR_KEYS = "|".join(("id", "type", "title", "status", "created", "updated", *_LIST_KEYS))
_OUR_KEY_LINE = rf"(?im)^[ \t]*+(?:{_OUR_KEYS})[ \t]*[:：]"
_NO_COLON = rf"({_OUR_KEYS})(?: *=| +[\[\"'])"
# TOML's marks, too many dashes, or the code fence of a chat's answer.
_OTHER_OPENING = rf"\s*+(?:\+\+\+|-{{4,}}|—+|```\w*+(?:\n---)?) *\n(?:{_OUR_KEYS}) *[:=]"
_OPENING = r"\ufeff?\s*+(?:(?:#[ \t].*|<!--.*-->[ \t]*)\n\s*+){0,3}---[ \t\xa0]*\n"
_CLOSING = r"\n(?:---|\.\.\.)[ \t\xa0]*(?:\n|\Z)"
_KEY = r"""["']?(\w[\w .-]*+)["']?[ \t]*(?::(?!//)|：)\s*"""
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+')"""
_PLAIN = r"(?![-?:,\[\]{}#&*!|>'\"%@`\s])(?!.*(?:: | #|[:\s]$))[^\x00-\x1f]+"
# To YAML, `#billing #retries` is a comment. To a notes app, and to its user, it is two tags.
_BARE_TAGS = r"""(?![\["'|>*&])(?:[^#\n]|#(?=\S)|(?<=\S)#)++"""
_HASH_TAGS = rf"""(?:(\[[^][\n"']*+\])|({_BARE_TAGS}))(?:\s*+#.*)*+\Z"""
_NOT_TEXT = r"(?i)true|false|yes|no|on|off|null|~|=|<<|[-+.]?(?:\d[\d_.:a-fox+-]*|\.?inf|\.?nan)"


class FrontMatter(NamedTuple):
    """A document's parsed front matter. Line numbers count from 0.

    `end` is the first line after the block, or 0 with no block, and `offset` is where it starts.
    `lines` has the first line of each key. A problem is a line and what is wrong on it.
    """

    fields: dict[str, Value]
    lines: dict[str, int]
    start: int
    end: int
    problems: list[tuple[int, str]]
    offset: int = 0


def parse(text: str) -> FrontMatter:
    """Parse the front matter of a text with LF line ends."""
    opening = re.match(_OPENING, text)
    if opening is None:
        problem = (0, "front matter must stand between two lines of ---, with nothing around it")
        return FrontMatter({}, {}, 0, 0, [problem] if re.match(_OTHER_OPENING, text) else [])
    start = opening[0].count("\n") - 1
    closing = re.compile(_CLOSING).search(text, opening.end() - 1)
    block = text[opening.end() : closing.start() if closing else None]
    # Below the title, `---` is more often a rule than front matter.
    if (start or not closing) and not re.match(_OUR_KEY_LINE, block.lstrip("\n")):
        return FrontMatter({}, {}, 0, 0, [])
    if closing is None:
        return FrontMatter({}, {}, 0, 0, [(start, "front matter is never closed; end it with ---")])
    lines = block.split("\n") if closing.start() >= opening.end() else []
    matter = FrontMatter({}, {}, start, start + len(lines) + 2, [], closing.end())
    _read_keys(lines, matter)
    return matter


def _read_keys(lines: list[str], matter: FrontMatter) -> None:
    raw: dict[str, str] = {}
    key = ""
    for number, line in enumerate(lines, matter.start + 1):
        if match := _key_on(line, raw.get(key)):
            key = match[1].rstrip().lower()
            if key in raw:
                matter.problems.append((number, f"{key} is set twice; remove one"))
            raw[key], matter.lines[key] = line.lstrip()[match.end() :], number
        elif typo := re.match(_NO_COLON, line):
            matter.problems.append((number, f"write a colon after {typo[1]}"))
        elif key:
            raw[key] += "\n" + line
    for key, value in raw.items():
        try:
            matter.fields[key] = _value(key, value.rstrip())
        except ValueError as error:
            matter.fields[key] = ""
            matter.problems.append((matter.lines[key], f"{key} {error}"))


def _key_on(line: str, value_above: str | None) -> re.Match[str] | None:
    """Match the key that a line starts. An indented line is one only if gitmem knows the key."""
    if line[:1] in " \t" and value_above is not None:
        opens_block = value_above[:1] in ("", "\n", "|", ">")
        if opens_block or not re.match(_OUR_KEY_LINE, line):
            return None
    return re.match(_KEY, line.lstrip())


def _as_yaml_list(raw: str) -> str:
    """Replace curly quotes, wide brackets and Markdown bullets with YAML's own marks."""
    raw = re.sub(r"(?<![^\s,\[【])[“‘]([^“”‘’\"'\n]*+)[”’](?![^\s,\]】，])", r"'\1'", raw)
    raw = re.sub(r"\A[【［](.*)[】］]\Z", r"[\1]", raw)
    raw = re.sub(r"(?m)^([^\S\n]*+)[*+•–] ", r"\1- ", raw)
    if raw[:1] == "[" and "]" not in raw:
        raise ValueError("opens a list that is never closed; end it with ]")
    return f"\n{raw}" if raw.startswith("- ") else raw


def _value(key: str, raw: str) -> Value:
    raw = _as_yaml_list(raw) if key in _LIST_KEYS else raw
    if key == "tags" and "#" in raw and (tags := re.match(_HASH_TAGS, raw)):
        return _flow_list(tags[1].replace(" #", ",#")) if tags[1] else tags[2].strip()
    if raw[:1] in "|>" and re.match(r"[|>][-+\d]*[ \t]*(?:#.*)?\n", raw):
        return _load_yaml(raw).rstrip("\n")
    if "\n" in raw or raw[:1] == "#":
        lines = [line.strip() for line in raw.split("\n")]
        if key in _PROSE_KEYS and raw[:1] == "#":
            return lines[0]
        lines = [line for line in lines if line and line[0] != "#"]
        if lines and all(line[0] == "-" for line in lines):
            return [item for line in lines if (item := _scalar(line[1:].strip()))]
        raw = " ".join(line if key in _PROSE_KEYS else _uncommented(line) for line in lines)
    if key in _PROSE_KEYS:
        # `title: Fix #12` and `title: [draft]` mean what they say.
        return _scalar(raw) if re.fullmatch(_QUOTED + r"(?:\s+#.*)?", raw) else raw
    if raw[:1] in "*&" and re.match(r"[*&]\w", raw):
        raise ValueError("uses a YAML anchor or alias, which is not expanded; write the value out")
    raw = _uncommented(raw)
    if raw in ("~", "null", "Null", "NULL"):
        return ""
    return _flow_list(raw) if raw[:1] == "[" and raw[-1] == "]" else _scalar(raw)


def _flow_list(raw: str) -> Value:
    inner = raw[1:-1]
    if raw.startswith("[" * MAX_NESTING):
        raise ValueError(f"nests {MAX_NESTING} or more lists; write one flat list")
    if inner[:1] == "[":
        return raw
    if '"' not in inner and "'" not in inner:
        return as_list(inner)
    return [_scalar(part.strip()) for part in re.findall(rf"\s*+({_QUOTED}|[^,]+)", inner)]


def _uncommented(raw: str) -> str:
    """Strip a trailing comment. `[#a, #b]` has none: people write tags that way."""
    if " #" not in raw and "\t#" not in raw:
        return raw
    for match in re.finditer(rf"(?<![^\s,\[]){_QUOTED}|\s(#\s)|(?<=[^,\s])\s++(#)", raw):
        if match[1] or match[2]:
            return raw[: match.start()].rstrip()
    return raw


def _scalar(raw: str) -> str:
    raw = _uncommented(raw)
    if raw[:1] not in ('"', "'") or not re.fullmatch(_QUOTED, raw):
        return raw
    if raw[0] == "'":
        return raw[1:-1].replace("''", "'")
    return _load_yaml(raw) if "\\" in raw else raw[1:-1]


def _load_yaml(raw: str) -> str:
    """Load a block scalar, or a quoted one with escapes. Neither can nest or use an alias."""
    import yaml
    from frontmatter.default_handlers import YAMLHandler

    try:
        value = YAMLHandler().load(f"key: {raw}", Loader=yaml.BaseLoader)["key"]
        return str(value).encode(errors="replace").decode()
    except (yaml.YAMLError, ValueError, OverflowError):
        return raw[1:-1] if raw[0] == '"' else " ".join(raw.partition("\n")[2].split())


def format_value(key: str, value: Value) -> str:
    """Valid YAML on one line, which a line-by-line parser reads too."""
    if isinstance(value, list):
        return "[" + ", ".join(_quote(item, in_list=True) for item in value) + "]"
    if key in ("created", "updated", "reviewed") and re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        return value
    return f'"{value}"' if key == "commit" and value.isalnum() else _quote(value)


def _quote(text: str, *, in_list: bool = False) -> str:
    plain = text.isprintable() and re.fullmatch(_PLAIN, text) and not re.fullmatch(_NOT_TEXT, text)
    is_date = re.match(r"\d{4}-\d+-\d+(?:$|[Tt ]+\d)", text)
    if plain and not is_date and not (in_list and re.search(r"""[,\[\]{}?"']""", text)):
        return text
    if text.isprintable() and "'" not in text and ('"' in text or "\\" in text):
        return f"'{text}'"
    escaped = (c if c.isprintable() else f"\\U{ord(c):08x}" for c in text.replace("\\", "\\\\"))
    return '"' + "".join(escaped).replace('"', '\\"') + '"'


def render(fields: Mapping[str, Value]) -> str:
    lines = [line for key, value in fields.items() for line in _lines(key, value)]
    return "\n".join(["---", *lines, "---", ""])


def _lines(key: str, value: Value) -> list[str]:
    if items := _separated_items(key, value):
        return [f"{key}:", *items]
    return [f"{key}: {format_value(key, value)}"]


def _separated_items(key: str, value: Value) -> list[str]:
    """A line for each of several fingerprints, since two branches may each update one.

    Git merges edits only with a line between them, and Pensieve ends a list at a blank or comment.
    """
    if key != "sources" or isinstance(value, str) or sum("@v" in item for item in value) < 2:
        return []
    return [f"  - {text}" for item in value for text in ('""', _quote(item))][1:]


def set_field(text: str, key: str, value: Value | None) -> str:
    """Set one key, or remove it with None. Every other byte stays, line ends included."""
    matter = parse(files.with_lf(text))
    newline = files.newline_of(text)
    if not matter.end:
        if matter.problems:
            raise GitmemError("the front matter is never closed", "end it with a line of ---")
        return text if value is None else render({key: value}).replace("\n", newline) + text
    if matter.fields.get(key) == value:
        return text
    for line, problem in matter.problems:
        if line == matter.lines.get(key):
            raise GitmemError(f"line {line + 1}: {problem}")
    lines = files.split_lines(text)
    first = matter.lines.get(key, matter.end - 1)
    last = min((n for n in matter.lines.values() if n > first), default=matter.end - 1)
    # Blank lines and comments before the next key belong to that key.
    while last > first + 1 and (not lines[last - 1].strip() or lines[last - 1][0] == "#"):
        last -= 1
    old = lines[first:last]
    lines[first:last] = [] if value is None else _rewritten(old, key, value, newline)
    return "".join(lines)


def set_fields(text: str, fields: Mapping[str, Value | None]) -> str:
    for key, value in fields.items():
        text = set_field(text, key, value)
    return text


def _rewritten(old: list[str], key: str, value: Value, newline: str) -> list[str]:
    if not old:
        return [line + newline for line in _lines(key, value)]
    line = old[0].rstrip("\r\n")
    match = re.match(r"\s*" + _KEY, line)
    assert match
    rest = line[match.end() :].rstrip()
    items = [row for row in old[1:] if row.lstrip()[:1] == "-"]
    if items and isinstance(value, list) and value and rest[:1] in ("", "#"):
        return [old[0], *_rewritten_items(key, old[1:], items, value, newline)]
    head = re.sub(r"[:：]$", ": ", match[0])
    spaced = [item + newline for item in _separated_items(key, value)]
    first = head.rstrip() if spaced else head + format_value(key, value)
    comments = [] if rest[:1] in ("|", ">") else _comments_in(key, old[1:], newline)
    return [first + _comment(key, rest) + old[0][len(line) :], *spaced, *comments]


def _comments_in(key: str, rows: list[str], newline: str) -> list[str]:
    """The comments on a value's later lines, each on a line of its own."""
    return [
        row if row.lstrip()[0] == "#" else f"  {comment.lstrip()}{newline}"
        for row in rows
        if (comment := _comment(key, row.strip())) or row.lstrip()[:1] == "#"
    ]


def _comment(key: str, raw: str) -> str:
    """The comment after the value on a key's line, with the space before it."""
    if key in _PROSE_KEYS and raw[:1] not in "\"'":
        return ""
    if key == "tags" and (tags := re.match(_HASH_TAGS, raw)):
        return raw[len((tags[1] or tags[2]).rstrip()) :]
    return f" {raw}" if raw[:1] == "#" else raw[len(_uncommented(raw)) :]


def _rewritten_items(
    key: str, old: list[str], items: list[str], value: list[str], newline: str
) -> list[str]:
    """Rewrite a block list as a block list, keeping its comments and its unchanged lines."""
    indent = items[0][: items[0].index("-")]
    written = {_scalar(item.strip()[1:].strip()): item for item in items}
    spacer = written.pop("", "") if key == "sources" else ""
    # Add no spacers to a list that already has fingerprints: two branches would both add them.
    if not spacer and not _separated_items(key, list(written)):
        spacer = f'{indent}- ""{newline}'
    gone = [item for item in written if item not in value]
    added = [item for item in value if item not in written]
    for item in added:
        # An item that has a new fingerprint, or has moved, keeps its comment.
        earlier = [name for name in gone if name.partition("@")[0] == item.partition("@")[0]]
        earlier = earlier or ([gone[added.index(item)]] if len(gone) == len(added) else [])
        comment = _comment(key, written[earlier[0]].strip()[1:].strip()) if earlier else ""
        written[item] = f"{indent}- {_quote(item)}{comment}{newline}"
    between = spacer if _separated_items(key, value) else ""
    new = [written[item] + between for item in value[:-1]] + [written[value[-1]]]
    rows = []
    for row in old:
        if row not in items:
            rows.append(row)
        elif new and row != spacer:
            rows.append(new.pop(0))
    return rows + new


def as_list(value: Value) -> list[str]:
    """A list, also where someone wrote `tags: a, b`."""
    if isinstance(value, list):
        return value
    return [item for part in value.split(",") if (item := part.strip())]
