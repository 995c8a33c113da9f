"""Where an entry's links and images lead on the site. Whatever is not known to be safe is text."""

import base64
import posixpath
import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote

from gitmem.markdown import sections
from gitmem.markdown.document import parse
from gitmem.markdown.links import Link
from gitmem.markdown.sections import plain
from gitmem.render.site.coverage import Coverage
from gitmem.render.site.pages import FileNames, Page
from gitmem.store import layout
from gitmem.store.entry import LIVE, Entry
from gitmem.store.records import markup
from gitmem.store.store import Store
from gitmem.system.files import text_of, with_lf
from gitmem.text.keys import digest
from gitmem.text.paths import PAGES
from gitmem.text.redact import redact

_OUTSIDE = r"(?i)(?:https?://|mailto:)[^\s\\]+"
_HAS_SCHEME = r"[^/?#]*:|[/\\]{2}"
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif")
_EMBEDDED_PICTURE = r"data:image/(?:png|jpeg|gif|webp);base64,[A-Za-z0-9+/=]+"


class LinkTarget(NamedTuple):
    """Where a link leads. `url` is from the site's root or absolute; if empty, `note` says why."""

    url: str
    page: Page | None = None
    note: str = ""
    is_broken: bool = False


class SiteLinks:
    """Resolves links, and collects the `pictures` and other `documents` that they lead to.

    `read` returns a file's bytes only if it may be published.
    """

    def __init__(
        self,
        store: Store,
        pages: Mapping[str, Page],
        coverage: Coverage,
        read: Callable[[str], bytes | None],
        source_url: str,
    ) -> None:
        self._store, self._pages, self._read = store, pages, read
        self.coverage, self.source_url = coverage, source_url
        self.pictures: dict[str, bytes] = {}
        self.documents: dict[str, Page] = {}
        self._names = FileNames()

    def wiki(self, page: Page, link: Link) -> LinkTarget:
        paths = self._store.resolve(link.target, page.entry.path)
        if len(paths) != 1:
            note = "This could mean several entries" if paths else "This link leads nowhere"
            return LinkTarget("", note=note, is_broken=True)
        return self._to_path(paths[0], link.heading)

    def embedded(self, page: Page, link: Link) -> list[str]:
        """Where the picture of `![[link]]` may be: beside the entry, or where lint finds it."""
        paths = self._store.resolve(link.target, page.entry.path)
        return [link.target, *(f"/{quote(path, errors='replace')}" for path in paths)]

    def ordinary(self, page: Page, url: str) -> LinkTarget:
        if re.fullmatch(_OUTSIDE, url):
            return LinkTarget(url)
        if re.match(_HAS_SCHEME, url):
            return LinkTarget("", note="This kind of address is not linked")
        written, _, fragment = url.partition("#")
        # A record's link may outlive a change of format, of folder or of number.
        targets = (link.target for link in page.entry.links if unquote(link.raw) == unquote(url))
        path = next(filter(self._pages.__contains__, targets), self._path_of(page, written))
        # Only entries bring a document in, or one link could publish a whole manual.
        is_entry = page.entry.path in self._pages
        if is_entry and not self.source_url:
            path = self._add_document(path)
        target = self._to_path(path, unquote(fragment))
        if target.page and is_entry and path in self._pages:
            page.link_to(target.page)
        return target

    def _add_document(self, path: str) -> str:
        """Give a page to the document that a link means, if there is one, and return its path."""
        # Jekyll's links name the page that it makes, and GitHub shows a folder's README.
        for name in path, re.sub(r"\.html$", ".md", path), posixpath.normpath(f"{path}/README.md"):
            if name in self.documents or self._store.at(name):
                return name
            if name.endswith(PAGES) and (data := self._read(name)) is not None:
                document = parse(redact(markup.as_markdown(name, with_lf(text_of(data)))))
                title = plain(document.title) or name
                entry = Entry(name, name, title, {}, [], [], [], [], origin="file")
                file = self._names.take(f"files/{name}", ".html")
                self.documents[name] = Page(entry, file, LIVE, document, "")
                return name
        return path

    def _path_of(self, page: Page, url: str) -> str:
        """Resolve a URL to a path. A leading slash means the repository's root, as on GitHub."""
        written = unquote(re.split("[?#]", url)[0])
        if not written:
            return page.entry.path
        path = posixpath.join(posixpath.dirname(page.entry.path), written)
        path = posixpath.normpath(path.lstrip("/"))
        # A pack's links mean its own repository's files, and must not publish this one's.
        is_foreign = page.entry.pack and layout.pack_of(path) != page.entry.pack
        return f"../{page.entry.pack}/{written}" if is_foreign else path

    def picture(self, page: Page, url: str) -> str:
        if re.fullmatch(_EMBEDDED_PICTURE, url):
            return url
        path = self._path_of(page, url)
        suffix = posixpath.splitext(path)[1].lower()
        data = self._read(path) if suffix in (*_PICTURES, ".svg") else None
        if data is None:
            return ""
        if suffix == ".svg":
            data = _published_svg(data)
            # As a file of its own it could be opened, and its scripts would run as the site's.
            return f"data:image/svg+xml;base64,{base64.b64encode(data).decode()}"
        file = f"assets/pictures/{digest(data, 16)}{suffix}"
        self.pictures[file] = data
        return file

    def source(self, path: str) -> str:
        """A file's URL on the forge, or "" if the user gave no source URL."""
        quoted = quote(path, errors="replace")
        return f"{self.source_url}/blob/HEAD/{quoted}" if self.source_url else ""

    def _to_path(self, path: str, fragment: str) -> LinkTarget:
        if page := self._pages.get(path) or self.documents.get(path):
            return LinkTarget(page.url + _fragment(page, fragment), page)
        if path in self._store.by_path:
            return LinkTarget("", note="This leads to a draft, which is not on this site")
        code = "" if path.endswith(PAGES) else self.coverage.url_of(path)
        url = "" if path.startswith("..") else self.source(path) or code
        return LinkTarget(url, note=f"{path} is not on this site")


def _published_svg(data: bytes) -> bytes:
    """Return an SVG without its comments and secrets. The pictures in it stay as they are."""
    text = re.sub(sections.COMMENT, "", data.decode(errors="surrogateescape"))
    parts = re.split(r"(;base64,[^\"')]*)", text)
    parts[::2] = map(redact, parts[::2])
    return "".join(parts).encode(errors="surrogateescape")


def slug(title: str) -> str:
    """A heading's id as GitHub spells it, but never starting with `_`, as the site's own ids do."""
    words = re.sub(r"[^\w\s-]", "", unicodedata.normalize("NFC", plain(title)).lower())
    return re.sub(r"\s", "-", words).lstrip("_") or "section"


def _fragment(page: Page, written: str) -> str:
    anchor = sections.find_anchor(page.document.anchors, written) if written else None
    if anchor is None:
        return ""
    is_repeat = re.fullmatch(rf"{re.escape(slug(anchor))}-\d+", written)
    return "#" + quote(written if is_repeat else slug(anchor))
