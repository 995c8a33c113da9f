"""An entry as HTML. Our parser finds the links, headings and comments; mistune renders the rest."""

import itertools
import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from html import escape
from typing import Any, NamedTuple
from urllib.parse import quote

import mistune
import pygments
from mistune import BlockParser, BlockState
from mistune.plugins.url import parse_url_link
from mistune.util import striptags, unescape
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.util import ClassNotFound

from gitmem.markdown import sections
from gitmem.markdown.document import OWN_ID, TAG_ID, Heading
from gitmem.markdown.links import Link
from gitmem.markdown.sections import plain
from gitmem.render.site.hrefs import LinkTarget, SiteLinks, slug
from gitmem.render.site.pages import Page
from gitmem.store.entry import CHECK_INFO, STORE
from gitmem.system.process import OutOfTime, time_limit
from gitmem.text.redact import redact

TIMEOUT = 5
_MAX_HIGHLIGHTED = 50_000
_FORMATTER = HtmlFormatter(nowrap=True)
# mistune's pattern ends before the last bracket of `/wiki/Go_(game)`, and includes CJK punctuation.
_URL = (
    r"https?://(?:[^\s<()\u3000-\u3003\uff08\uff09\uff01\uff0c\uff1a\uff1b\uff1f]|\([^\s<()]*+\))+"
    r"""(?<![.,:;!?"'*\]])"""
)
# What we render ourselves is hidden from mistune as a number between two Unicode noncharacters.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_PLACEHOLDER = re.compile(f"{_OPEN}([0-9]+){_CLOSE}")
_URL_PLACEHOLDER = re.compile(f"{quote(_OPEN)}([0-9]+){quote(_CLOSE)}")
_REMOVED = "\0"
_CODE_SPAN = re.compile(r"(?<!`)(`++)([^`]++)\1")
# A header and the rule under it. A rule without a pipe or a colon underlines a heading.
_TABLE = (
    r"^ {0,3}\S[^\n]*+\n {0,3}(?=[^\n]*[|:])(?!-[ \t])"
    r"\|?(?:[ \t]*+:?-++:?[ \t]*+(?:\||$))++[ \t]*+\n"
)
_ENDS_TABLE = "blank_line indent_code fenced_code atx_heading thematic_break block_quote list"
# HTML that only formats. It is kept with only these attributes, and any other stays text.
_INLINE_TAGS = "a b strong i em u s del ins sub sup small kbd code span"
_BLOCK_TAGS = "p div center details summary ul ol li table thead tbody tr th td"
_ATTRIBUTES = "align colspan rowspan start"
# A tag that the entry's author wrote, as `inline_html` marks it: `<?name escaped-source>`.
_ENTRY_TAG = re.compile(r"</?\?(\w+) ([^>]*)>")


class Body(NamedTuple):
    """An entry's text as safe HTML. `contents` has each section's id and title."""

    html: str
    contents: list[tuple[str, str]]
    has_diagram: bool = False
    is_plain: bool = False


class Renderer(mistune.HTMLRenderer):
    """Renders each page in turn. `caption` gives the HTML that explains the check at a line."""

    def __init__(self, links: SiteLinks, caption: Callable[[Page, int], str]) -> None:
        super().__init__(escape=True)
        self._links, self._caption = links, caption
        plugins = ["table", "strikethrough", "task_lists", "footnotes"]
        self._markdown = mistune.create_markdown(renderer=self, plugins=plugins)
        self._markdown.inline.register("url_link", _URL, parse_url_link)
        block = self._markdown.block
        block.register("table", _TABLE, _parse_table)
        block.register("block_html", "(?!)", lambda *_: None)
        for rules in (block.rules, block.block_quote_rules, block.list_rules):
            # Without `raw_html`, the lines around a tag are Markdown like any others.
            rules[:] = [*(r for r in rules if r not in ("raw_html", "table", "nptable")), "table"]

    def body(self, page: Page) -> Body:
        self._page, self._root = page, "../" * page.file.count("/")
        # The source text and the HTML of each placeholder. One that an entry forged is empty.
        self._hidden: dict[str, tuple[str, str]] = defaultdict(lambda: ("", ""))
        self._contents: list[tuple[str, str]] = []
        self._ids: dict[str, int] = {}
        self._has_diagram = False
        try:
            with time_limit(TIMEOUT):
                html = self._pair_tags(str(self._markdown(self._source())))
        except (OutOfTime, RecursionError):
            text = re.sub(sections.COMMENT, "", page.document.body)
            return Body(_pre(escape(text)), [], is_plain=True)
        # A placeholder that is left is in code or an attribute, and gets its source text back.
        html = _PLACEHOLDER.sub(lambda match: escape(self._hidden[match[1]][0]), html)
        # mistune's plugins leave these out, which the keyboard and screen readers need.
        html = html.replace("<table>", '<table tabindex="0">')
        html = html.replace('type="checkbox"', 'type="checkbox" aria-label="Done"')
        return Body(html, self._contents, self._has_diagram)

    def _source(self) -> str:
        """The Markdown for mistune, with placeholders for what we render ourselves."""
        document = self._page.document
        prose = document.prose
        parts, done = [], 0
        for start, end, html in sorted(self._replacements(), key=lambda span: span[:2]):
            if start >= max(done, document.matter.offset):
                number = str(len(self._hidden))
                self._hidden[number] = prose[start:end], html
                mark = f"{_OPEN}{number}{_CLOSE}" if html else _REMOVED
                parts += [prose[done:start], mark, f"\n{_REMOVED}" * prose.count("\n", start, end)]
                done = end
        edited = "".join([*parts, prose[done:]]).split("\n")
        lines = [
            new.replace(_REMOVED, "") if new else old
            for new, old in zip(edited, document.lines, strict=True)
            if _REMOVED not in new or new.replace(_REMOVED, "").strip()
        ]
        return "\n".join(lines[document.matter.end :])

    def _replacements(self) -> Iterator[tuple[int, int, str]]:
        """Yield the start and end of each span that we render ourselves, and its HTML."""
        document = self._page.document
        lines = document.prose.split("\n")
        starts = [0, *itertools.accumulate(len(line) + 1 for line in lines)]
        for heading in document.headings:
            start, anchor = starts[heading.start], self._anchor(heading.title, heading.level)
            if self._is_title(heading):
                yield start, starts[heading.end] - 1, anchor
            else:
                marks = re.match(r" *(?:#+\s+)?", lines[heading.start])
                offset = start + (marks.end() if marks else 0)
                yield offset, offset, anchor
        for offset, title in document.nested_headings.items():
            yield offset, offset, self._anchor(title)
        for link in document.links:
            start = starts[link.line - 1] + link.column - 1
            end = start + len(f"[[{link.raw}]]")
            is_embedded = document.prose[start - 1 : start] == "!"
            yield start - 1 if is_embedded else start, end, self._wiki(link, is_embedded)
        for start, end in document.comments:
            yield start, end, ""
        for start, end in document.literals:
            if document.prose[start] == "$":
                yield start, end, f'<code class="maths">{escape(document.prose[start:end])}</code>'
        visible = document.visible
        for match in re.finditer(OWN_ID, visible):
            yield *match.span(), self._anchor(match[1])
        for match in re.finditer(TAG_ID, visible):
            empty = re.compile(r" */?>\s?</(?:a|span)>| */>").match(visible, match.end())
            end = empty.end() if empty else match.start()
            yield match.start(), end, self._anchor("".join(match.groups("")))

    def _is_title(self, heading: Heading) -> bool:
        """Whether a heading only repeats the page's title, and so is left out."""
        entry = self._page.entry
        if heading.level > 1 or heading is not self._page.document.headings[0]:
            return False
        return entry.origin != STORE or slug(heading.title) == slug(entry.title)

    def _anchor(self, title: str, level: int = 0) -> str:
        id = first = slug(title)
        while id in self._ids:
            self._ids[first] += 1
            id = f"{first}-{self._ids[first]}"
        self._ids[id] = 0
        if level == 2:
            self._contents.append((id, plain(title)))
        return f'<span id="{id}"></span>'

    def _wiki(self, link: Link, is_embedded: bool) -> str:
        alias = link.raw.partition("|")[2].strip()
        if is_embedded:
            for address in self._links.embedded(self._page, link):
                if picture := self._picture(address, alias or link.target):
                    return picture
        target = self._links.wiki(self._page, link)
        name = target.page.title if target.page and link.target else link.target
        words = alias or " › ".join(filter(None, (name, link.heading)))
        return self._link(target, with_code(words))

    def _link(self, target: LinkTarget, html: str, title: str | None = None) -> str:
        if not target.url:
            kind = "broken" if target.is_broken else "unlinked"
            return f'<span class="{kind}" title="{escape(target.note)}">{html}</span>'
        is_outside = ":" in target.url.partition("/")[0]
        attributes = f'href="{"" if is_outside else self._root}{escape(target.url)}"'
        attributes += ' rel="noreferrer"' if is_outside else ""
        attributes += f' title="{escape(title)}"' if title else ""
        attributes += ' class="retired"' if target.page and target.page.retired else ""
        return f"<a {attributes}>{html or escape(target.url)}</a>"

    def _picture(self, url: str, alt: str) -> str:
        file = self._links.picture(self._page, url)
        root = "" if file.startswith("data:") else self._root
        return f'<img src="{root}{file}" alt="{escape(alt)}">' if file else ""

    def text(self, text: str) -> str:
        return _PLACEHOLDER.sub(lambda match: self._hidden[match[1]][1], escape(unescape(text)))

    def inline_html(self, html: str) -> str:
        """Render an allowed tag, or mark it for `_pair_tags` if it needs an end tag."""
        name = re.split(r"[\s/>]", html.lstrip("</").lower())[0]
        if name == "br":
            return "<br>"
        if name == "img" and (source := _attribute(html, "src")):
            return self.image(escape(_attribute(html, "alt")), source)
        if name not in f"{_INLINE_TAGS} {_BLOCK_TAGS}".split():
            return self.text(escape(html))
        return f"<{'/' if html[1] == '/' else ''}?{name} {escape(html)}>"

    def _pair_tags(self, html: str) -> str:
        """Pair the tags that the author wrote. One unpaired in its element stays text."""
        parts = re.split(r"(</?\??\w[^>]*>)", html)
        opened: list[tuple[str, int]] = []
        for at in range(1, len(parts), 2):
            name = parts[at].strip("</>").split()[0]
            if parts[at][1] != "/":
                if name not in ("br", "hr", "img", "input"):
                    opened.append((name, at))
                continue
            # An end tag also ends the entry's tags inside it, as `</ul>` does an `<li>`.
            depth = len(opened) - 1
            while depth > 0 and opened[depth][0] != name and opened[depth][0].startswith("?"):
                depth -= 1
            if opened and opened[depth][0] == name:
                if name.startswith("?"):
                    parts[at] = "".join(self._keep_tag(parts, n) for _, n in opened[depth:][::-1])
                del opened[depth:]
        return _ENTRY_TAG.sub(lambda tag: self.text(tag[2]), "".join(parts))

    def _keep_tag(self, parts: list[str], at: int) -> str:
        """Turn one of the entry's start tags into markup, and return its end tag."""
        name, written = _ENTRY_TAG.findall(parts[at])[0]
        value = partial(_attribute, unescape(written))
        if name == "a":
            parts[at], end = self.link(_REMOVED, value("href") or "#").split(_REMOVED)
            return end
        kept = (f' {key}="{escape(value(key))}"' for key in _ATTRIBUTES.split() if value(key))
        parts[at] = f"<{name}{''.join(kept)}>"
        return f"</{name}>"

    def link(self, text: str, url: str, title: str | None = None) -> str:
        url = _URL_PLACEHOLDER.sub(lambda match: quote(self._hidden[match[1]][0], "$&=?/#"), url)
        target = self._links.ordinary(self._page, unescape(url))
        return self._link(target, re.sub(r"</?a\b[^>]*>", "", text), title)

    def image(self, text: str, url: str, title: str | None = None) -> str:
        """Render an image. One from outside the repository would be a request, so it is linked."""
        words = unescape(striptags(text))
        return self._picture(url, words) or self.link(escape(words) or "Image", url, title)

    def codespan(self, text: str) -> str:
        html, coverage = f"<code>{escape(text)}</code>", self._links.coverage
        path = coverage.cited_by(text) if text in self._page.entry.citations else ""
        url = coverage.url_of(path) if path else ""
        return self._link(LinkTarget(url), html) if url else html

    def paragraph(self, text: str) -> str:
        not_a_paragraph = rf'<span id="[^"]*"></span>\Z|</?\?(?:{_BLOCK_TAGS.replace(" ", "|")}) '
        return text if re.match(not_a_paragraph, text) else f"<p>{text}</p>\n"

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        tag, anchor = f"h{max(level, 2)}", re.match(r'<span id="([^"]*)"></span>', text)
        if not anchor:
            return f"<{tag}>{text}</{tag}>\n" if text else ""
        link = f'<a class="anchor" href="#{anchor[1]}" aria-label="Link to this section"></a>'
        return f'<{tag} id="{anchor[1]}">{text[anchor.end() :]}{link}</{tag}>\n'

    def block_quote(self, text: str) -> str:
        if alert := re.match(r"<p>\[!(NOTE|TIP|IMPORTANT|WARNING|CAUTION)\]\s*", text):
            text = f"<p><strong>{alert[1].capitalize()}.</strong> {text[alert.end() :]}"
        return f"<blockquote>\n{text}</blockquote>\n"

    def block_code(self, code: str, info: str | None = None) -> str:
        words = (info or "").lower().split() or [""]
        if words[0] == "mermaid":
            self._has_diagram = True
            caption = "<figcaption>A Mermaid diagram, shown as its source</figcaption>"
            return f'<figure class="diagram">{caption}{_pre(escape(code))}</figure>\n'
        if CHECK_INFO in words:
            blocks = self._page.entry.check_blocks
            line = next((line for line, text in blocks if redact(text).split() == code.split()), 0)
            caption = self._caption(self._page, line)
            return f'<figure class="check">{caption}{highlighted(code, "yaml")}</figure>\n'
        return highlighted(code if info else textwrap.dedent(code), words[0])


def _parse_table(block: BlockParser, match: re.Match[str], state: BlockState) -> int | None:
    """Read a table as GitHub does. mistune's own rule gives up at a short or a long row."""
    head, rule = map(_cells, match[0].split("\n")[:2])
    if len(head) != len(rule):
        return None
    aligns = [{":-": "left", "-:": "right", "::": "center"}.get(c[0] + c[-1]) for c in rule]

    def row(cells: list[str], kind: str) -> dict[str, Any]:
        children = []
        for align, text in itertools.zip_longest(aligns, cells[: len(aligns)]):
            attrs = {"align": align, "head": kind == "table_head"}
            children.append({"type": "table_cell", "text": text or "", "attrs": attrs})
        return {"type": kind, "children": children}

    rows, position, ends = [], match.end(), block.compile_sc(_ENDS_TABLE.split())
    while position < state.cursor_max and not ends.match(state.src, position):
        line = state.src[position : state.src.find("\n", position) + 1 or None]
        if line.strip() == "|":
            break
        rows.append(row(_cells(line), "table_row"))
        position += len(line)
    body = [{"type": "table_body", "children": rows}] if rows else []
    state.append_token({"type": "table", "children": [row(head, "table_head"), *body]})
    return position


def _cells(line: str) -> list[str]:
    cells = re.split(r"(?<!\\)\|", re.sub(r"^\||(?<!\\)\|$", "", line.strip()))
    return [cell.strip().replace("\\|", "|") for cell in cells]


def _attribute(tag: str, name: str) -> str:
    value = re.search(rf"""(?i)\s{name}\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""", tag)
    return unescape("".join(value.groups(""))) if value else ""


def with_code(text: str) -> str:
    """Plain text as redacted HTML, with its code spans set as code."""
    return _CODE_SPAN.sub(r"<code>\2</code>", escape(redact(text)))


@lru_cache(maxsize=1024)
def highlighted(code: str, language: str = "", file: str = "") -> str:
    lexer = _lexer(language, file) if len(code) <= _MAX_HIGHLIGHTED else None
    return _pre(pygments.highlight(code, lexer, _FORMATTER) if lexer else escape(code))


@cache
def _lexer(language: str, file: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(file) if file else get_lexer_by_name(language)
    except ClassNotFound:
        return None


def _pre(html: str) -> str:
    return f'<pre class="code" tabindex="0"><code>{html.rstrip()}</code></pre>\n'
