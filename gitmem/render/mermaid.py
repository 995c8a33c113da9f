"""Spelling names and titles so that Mermaid reads them as text."""

import re
import zlib

MAX_TITLE = 80

_PLAIN_NAME = re.compile(r"[a-z]++(?:[/-][a-z0-9]++)++")
_MAX_NAME = 120
_PLAIN_TITLE = re.compile(r"[A-Za-z][A-Za-z0-9 ,'-]*+")
_SPECIAL = (
    # Mermaid's own syntax, HTML and KaTeX.
    r"""["#$%&*;<>@\[\\\]^`{|}~]"""
    # An icon (`fa:fa-x`), a URL or a style. A line holding `direction LR` is taken for a statement.
    r"|:(?! )|(?<=direction) "
    # Some versions read every label as Markdown.
    r"|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\d)[.)](?= |$)|(?<=(?i:www))\."
)


def node_id(name: str) -> str:
    """The entry's name where Mermaid allows it, so that a reader of the source can look it up."""
    if len(name) <= _MAX_NAME and _PLAIN_NAME.fullmatch(name):
        return name
    words = "-".join(re.findall(r"[a-z0-9]+", name[:_MAX_NAME].lower()))
    return f"{words}_{digest(name):08x}"


def digest(name: str) -> int:
    # A CRC is linear, so names that differ in one digit would stay in step. Multiplying mixes them.
    return zlib.crc32(name.encode("utf-8", "surrogatepass")) * 0x9E3779B1 & 0xFFFFFFFF


def label(title: str) -> str:
    """What goes between the double quotes."""
    if len(title) <= MAX_TITLE and _PLAIN_TITLE.fullmatch(title) and "direction" not in title:
        return title
    # Mermaid's own placeholder for an entity starts with this ligature, escaped or not.
    title = one_line(title.replace("ﬂ", "fl"), MAX_TITLE)
    return re.sub(_SPECIAL, lambda match: f"#{ord(match[0])};", title) or "…"


def one_line(text: str, most: int) -> str:
    """Printable text on one line, cut to `most` characters at a word's end if there is one near."""
    text = " ".join(text.split())[: most * 2]
    if not text.isprintable():
        text = "".join(filter(str.isprintable, text))
    if len(text) <= most:
        return text.strip()
    cut = text.rfind(" ", most * 3 // 4, most)
    return text[: cut if cut > 0 else most - 1].rstrip(" ,;:") + "…"
