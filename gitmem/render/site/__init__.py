"""Building the files of the site, which needs no server and makes no request."""

import itertools
import json
import posixpath
import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache
from html import unescape
from importlib import resources
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from gitmem.checks.load import Loaded
from gitmem.markdown.links import replace_links, scan
from gitmem.render.site.body import TIMEOUT, Renderer, highlighted, with_code
from gitmem.render.site.coverage import Coverage
from gitmem.render.site.hrefs import SiteLinks
from gitmem.render.site.pages import KINDS, SHELVES, Page, topics
from gitmem.system import Progress
from gitmem.text import globs
from gitmem.text.keys import grouped
from gitmem.text.languages import GRAMMARS
from gitmem.text.redact import redact
from gitmem.text.wording import count, excerpt

INDEX = "index.html"
_MAX_SUMMARY = 240
# assets/search.js splits a question in the same way. Scripts without spaces stay in whole runs.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(f"[{_UNSPACED}]+|[^\\W_{_UNSPACED}]+")
# The `Retries` of `maxRetries`.
_CAMEL_CASE_PART = r"[A-Z](?<=[a-z].)[a-z]+"
_TAG, _BREAK = r"<[^>]*>", r"<br>|</(?:t[dh]|li|summary|figcaption)>"


class Project(NamedTuple):
    """The facts shown about the whole project. `hidden_due` counts due drafts that have no page."""

    name: str
    commit: str
    date: str
    has_store: bool
    hidden_due: int


def build(
    project: Project,
    pages: list[Page],
    links: SiteLinks,
    checks: Loaded,
    mermaid: bytes | None,
    progress: Progress,
) -> tuple[dict[str, bytes], list[str]]:
    """Return the content of each file, and warnings."""
    environment = _environment(pages)
    environment.globals |= {"project": project, "site_links": links, "has_mermaid": bool(mermaid)}
    assets = (resources.files(__name__) / "assets").iterdir()
    files = {f"assets/{file.name}": file.read_bytes() for file in assets}
    if mermaid:
        files["assets/mermaid.js"] = mermaid

    def add(file: str, template: str, **values: Any) -> None:
        root = Markup("../" * file.count("/"))
        html = environment.get_template(template).render(root=root, **values)
        files[file] = html.encode(errors="replace")

    def caption(page: Page, line: int) -> str:
        path = page.entry.path
        check = next((c for c in checks.checks if (c.path, c.line) == (path, line)), None)
        later = (bad.message for bad in checks.broken if bad.path == path and bad.line >= line)
        template = environment.get_template("check.html")
        return template.render(page=page, check=check, problem=next(later, ""))

    # Every body comes first, since its ordinary links are backlinks of other pages.
    renderer, bodies = Renderer(links, caption), {}
    for done, page in enumerate(pages):
        progress(done, len(pages))
        bodies[page], page.summary = renderer.body(page), _summary(page, links)
    for page, body in bodies.items():
        add(page.file, "entry.html", page=page, body=body)
    for page in links.documents.values():
        add(page.file, "document.html", page=page, body=renderer.body(page))
    for folder in links.coverage.folders.values():
        add(folder.file, "code.html", folder=folder)
    kinds = list(dict.fromkeys(page.kind for page in pages))
    by_shelf = grouped((page.shelf, page) for page in pages)
    shelves = {shelf: by_shelf[shelf] for shelf in SHELVES if shelf in by_shelf}
    add(INDEX, "index.html", pages=pages, kinds=kinds, shelves=shelves)
    add("all.html", "all.html", shelves=shelves)
    add("map.html", "map.html", topics=topics(pages), kinds=kinds)
    # Search uses the text of each page's HTML, so it cannot publish what the page hides.
    texts = {
        page: unescape(re.sub(_TAG, "", re.sub(_BREAK, " ", bodies[page].html))) for page in pages
    }
    files["assets/memory.js"] = _script("memory", _search_data(texts, links.coverage))
    files["assets/texts.js"] = _script("texts", [" ".join(text.split()) for text in texts.values()])
    problem = f"is shown unformatted: it nests too deeply, or took over {TIMEOUT} s"
    warnings = [f"{page.entry.path} {problem}" for page in pages if bodies[page].is_plain]
    return files | links.pictures, warnings


def _environment(pages: list[Page]) -> jinja2.Environment:
    redacted = cache(redact)
    environment = jinja2.Environment(
        # Each value in a page is redacted here. What is already markup was redacted as text.
        finalize=lambda value: redacted(value) if type(value) is str else value,
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    numbers = {page: number for number, page in enumerate(pages)}
    environment.globals |= {"KINDS": KINDS, "SHELVES": SHELVES, "numbers": numbers}
    environment.filters |= {
        "count": count,
        "with_breaks": lambda path: Markup("/<wbr>").join(redacted(path).split("/")),
        "with_code": cache(lambda text: Markup(with_code(text))),
        "highlighted": lambda code, path: Markup(highlighted(code, file=posixpath.basename(path))),
        "redacted": redacted,
        "most_linked_first": lambda pages: sorted(pages, key=lambda page: -len(page.backlinks)),
        "newest_first": lambda pages: sorted(pages, key=lambda p: (p.date, p.file), reverse=True),
        "in_order": lambda pages: sorted(pages, key=numbers.__getitem__),
    }
    return environment


def _summary(page: Page, links: SiteLinks) -> str:
    """A page's summary on one line, with titles for links, or "" if it only repeats the title."""
    line, words = page.summary, {}
    for link in scan(line).links:
        target = links.wiki(page, link).page
        words[link] = link.raw.partition("|")[2] or (target.title if target else link.target)
    line = excerpt(replace_links(line, words), _MAX_SUMMARY)
    return "" if line.rstrip(".") == page.title.rstrip(".") else line


def _script(name: str, data: object) -> bytes:
    """Return data as a script, since a page on `file://` may not fetch any."""
    value = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return f"var {name} = {value};\n".encode(errors="replace")


def _search_data(bodies: Mapping[Page, str], coverage: Coverage) -> dict[str, Any]:
    numbers = {page: number for number, page in enumerate(bodies)}
    paths = sorted({path for scope in coverage.scopes for path in scope})
    places = {path: number for number, path in enumerate(paths)}
    return {
        "kinds": {kind: words.name for kind, words in KINDS.items()},
        "entries": [
            {
                "url": page.url,
                "kind": page.kind,
                "standing": page.standing,
                "title": page.title,
                "number": page.number,
                "badges": page.badges,
                "summary": page.summary,
                "date": page.date,
                "dateLabel": page.date_label,
                "tags": page.tags,
                "successors": [numbers[newer] for newer in page.successors or page.replaced_by],
                "head": _words(page.title, *page.tags),
                "lead": _words(page.summary, *map(redact, [page.entry.name, *page.entry.sources])),
                "body": _words(text),
            }
            for page, text in bodies.items()
        ],
        "paths": list(map(redact, paths)),
        "scopes": [
            {"runs": _runs([places[path] for path in scope]), "entries": [numbers[p] for p in tied]}
            for scope, tied in coverage.scopes.items()
        ],
        # For a file that does not exist yet. The parts are `within`, `files` and `excepted`.
        "globs": [
            {
                "parts": [globs.expressions(list(map(redact, part))) for part in scope[:3]],
                "suffixes": scope.languages and [s for s in GRAMMARS if scope.may_parse(f".{s}")],
                "entries": [numbers[page] for page in tied],
            }
            for scope, tied in coverage.open_ended
            if tied
        ],
    }


def _words(*texts: str) -> str:
    """Each word once, after a space, so that a search for ` word` finds the start of one."""
    text = " ".join(texts)
    text += " " + " ".join(re.findall(_CAMEL_CASE_PART, text))
    text = unicodedata.normalize("NFKD", text).lower()
    text = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", text))
    return " ".join(["", *dict.fromkeys(_WORD.findall(text)), ""])


def _runs(numbers: Sequence[int]) -> list[tuple[int, int]]:
    """The first and last of each run. A folder's files are neighbours, so runs are few."""
    groups = itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    runs = ([number for _, number in group] for _, group in groups)
    return [(run[0], run[-1]) for run in runs]
