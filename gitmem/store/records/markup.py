"""Converting a record to Markdown line for line, so that one parser reads every format."""

import re
from collections.abc import Iterator

_GENERATED = r"\s*<!-- ?(?:gitmem:\w+|pensieve:instructions):(start|end) ?-->\s*"
_TOML_MATTER = r"(?s)\A\+\+\+ *\n(.*?\n)\+\+\+"
# Where GitLab, Azure DevOps, VitePress or MkDocs puts a table of contents.
_CONTENTS_MARK = r"(?im)^\[\[?_?toc_?\]\]? *$"
_RST_RULE = r"""([=~^"'*+#`:._-])\1{2,}\s*"""
_RST_LITERAL = r"\.\. (?:code|code-block|sourcecode|parsed-literal|raw|math)::|(?!\.\. ).*::$"
_RST_LINK = r"(?<!`)(:(?:doc|ref):)?`([^`<>\n]{0,300}+)(?:<([^`<>\n]{1,500}+)>)?`(?(1)|__?)"
_ADOC_LINK = r"(?:\b(?:link|xref):|\b(?=https?://))([^\s\[\]]{1,500}+)\[([^\[\]]{0,300}+)\]"
_ADOC_CROSS_REFERENCE = r"<<([^<>,]{1,300}+)(?:, *([^<>]{1,300}+))?>>"
_FACT = r"(?i)(?:(?:adr|page|decision)[_-])?(status|date|revdate|tags|(?:super[sc]ede|replace).*)"
_LOG = (
    r"(?i)(?:^|/)(?:(?:architectur\w+|design|tech(?:nical)?)[_-])?"
    r"(?:adrs?|decisions|decisions?[_-]?(?:log|records))\.md$"
)


def may_be_a_log(path: str) -> bool:
    """Whether a file is named like a log of all of a team's decisions, such as DECISIONS.md."""
    return re.search(_LOG, path) is not None


def as_markdown(path: str, text: str) -> str:
    """Convert text with LF line ends, and blank what gitmem or Pensieve generated in it."""
    lines = text.split("\n")
    if path.endswith(".rst"):
        return "\n".join(_from_rst(lines))
    if path.endswith((".adoc", ".asciidoc")):
        return "\n".join(_from_asciidoc(lines))
    text = "\n".join(without_generated(lines))
    # Hugo and Zola write front matter in TOML.
    if matter := re.match(_TOML_MATTER, text):
        keys = re.sub(r"(?m)^([\w-]+) *= *", r"\1: ", matter[1])
        text = "---\n" + re.sub(r"(?m)^\[.*", "", keys) + "---" + text[matter.end() :]
    return re.sub(_CONTENTS_MARK, "", text)


def without_generated(lines: list[str]) -> list[str]:
    start = None
    for number, line in enumerate(lines):
        if "<!--" in line and (marker := re.fullmatch(_GENERATED, line)):
            if marker[1] == "end" and start is not None:
                lines[start : number + 1] = [""] * (number + 1 - start)
            start = number if marker[1] == "start" else None
    return lines


def _from_rst(lines: list[str]) -> Iterator[str]:
    named = (re.fullmatch(r"\.\. _`?([^`:]+)`?: *(\S+)\s*", line) for line in lines)
    targets = {match[1].lower(): match[2] for match in named if match}

    def link(match: re.Match[str]) -> str:
        words = match[2].strip()
        target = match[3] or (words if match[1] else targets.get(words.lower()))
        return f"[{words or target}]({target})" if target else words

    levels: dict[str, int] = {}
    # What becomes of lines that are indented past `margin`: they are code, or a comment.
    margin, is_code = None, False
    for above, line, below in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        words = line.strip()
        indent = len(line) - len(line.lstrip())
        if not words or re.fullmatch(_RST_RULE, line):
            yield ""
        elif margin is not None and indent > margin:
            yield f"    {line}" if is_code else ""
        elif re.fullmatch(_RST_RULE, below):
            style = below[0] + ("over" if above.strip() == below.strip() else "")
            level = levels.setdefault(style, len(levels) + 1)
            margin = None
            yield f"{'#' * min(level, 6)} {words.replace('``', '`')}"
        else:
            is_code = re.match(_RST_LITERAL, words) is not None
            is_comment = re.match(r"\.\.(?: (?![\w-]+::)|$)", words)
            margin = indent if is_code or is_comment else None
            words = "" if is_comment else re.sub(r"^\.\. [\w-]+::(?: *\w+$)?", "", words)
            words = re.sub(r"^:([\w -]+): ", r"- \1: ", re.sub(_RST_LINK, link, words))
            yield " " * min(indent, 2) + words.replace("``", "`").replace("#. ", "1. ", 1)


def _from_asciidoc(lines: list[str]) -> Iterator[str]:
    attributes: dict[str, str] = {}
    delimiter = ""
    for line in map(str.rstrip, lines):
        closes = delimiter and line == delimiter
        opens = not delimiter and re.fullmatch(r"([-./])\1{3,}|```\w*", line)
        if opens or closes:
            delimiter = re.sub(r"\w+$", "", line) if opens else ""
            yield "" if line[0] == "/" else "~~~~~~"
        elif delimiter:
            yield "" if delimiter[0] == "/" else line
        elif attribute := re.match(r":([\w-]+): *(.*)", line):
            attributes[attribute[1]] = value = _asciidoc_inline(attribute[2], attributes)[:300]
            fact = re.fullmatch(_FACT, attribute[1])
            yield f"- {fact[1]}: {value}" if fact else ""
        elif re.fullmatch(r"//.*|\[.*\]|\|===+|([=*_+])\1{3,}|--|\+|\w+::\S*\[.*\]", line):
            yield ""
        else:
            line = re.sub(r"^={1,6}(?= )", lambda marks: "#" * len(marks[0]), line)
            line = re.sub(r"^(?:(\*{2,5})|\.{1,5}) ", lambda m: "  * " if m[1] else "1. ", line)
            yield _asciidoc_inline(re.sub(r"^([\w ]{1,40})::(?= |$)", r"\1:", line), attributes)


def _asciidoc_inline(line: str, attributes: dict[str, str]) -> str:
    line = re.sub(r"\{([\w-]+)\}", lambda m: attributes.get(m[1], m[0]), line, count=20)
    for pattern in (_ADOC_LINK, _ADOC_CROSS_REFERENCE):
        line = re.sub(pattern, lambda match: f"[{match[2] or match[1]}]({match[1]})", line)
    return re.sub(r"\[\[[^\[\]]*+\]\]", "", line)
