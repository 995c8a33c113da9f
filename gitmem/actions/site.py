"""Writing the memory as static pages."""

import os
import re
import textwrap
from collections.abc import Mapping
from datetime import date
from functools import lru_cache, partial
from typing import NamedTuple

from gitmem import lint
from gitmem.actions.stats import trends
from gitmem.actions.verify import verify
from gitmem.checks import load as checks
from gitmem.code import Verdict
from gitmem.code.outline import Outline
from gitmem.config.load import Config
from gitmem.errors import GitmemError
from gitmem.git import commits, history, listing
from gitmem.git.commits import Commit
from gitmem.git.repo import Repo
from gitmem.markdown import sections
from gitmem.markdown.document import Document
from gitmem.recall import reasons
from gitmem.recall.reasons import Place
from gitmem.recall.results import COMMIT
from gitmem.refine import journal
from gitmem.render import outputs
from gitmem.render.outputs import Reader
from gitmem.render.site import INDEX, Project, build, folder
from gitmem.render.site.coverage import Coverage
from gitmem.render.site.hrefs import SiteLinks
from gitmem.render.site.pages import BROKEN, DUE, STALE, Excerpt, Page, catalogue
from gitmem.store import items, layout
from gitmem.store.entry import STORE
from gitmem.store.records import markup
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store
from gitmem.system import Progress, files
from gitmem.text.redact import redact

_MAX_FILE_BYTES = 10 << 20
_EXCERPT_LINES, _EXCERPT_WIDTH = 30, 200
# Cited symbols whose history is read, as each takes several runs of git.
_MAX_TRACED = 200
# A title with more than this in it is a notice or a slogan.
_NAME = r"[\w@.][\w .+#/&'’-]{0,39}"


class Options(NamedTuple):
    """The flags of `site`. `output` and `mermaid` are paths as the user typed them."""

    output: str = ""
    drafts: bool = False
    title: str = ""
    source_url: str = ""
    mermaid: str = ""


class Built(NamedTuple):
    """A summary of the written site. `path` is the absolute path of the first page."""

    path: str
    entries: int
    drafts_left_out: int
    changed: int
    removed: int
    warnings: list[str]


def site(repo: Repo, config: Config, options: Options, progress: Progress) -> Built:
    # A remote's address may hold a token, which every page would then show.
    if options.source_url and not re.fullmatch(r"https?://[^\s/@]+(?:/\S*)?", options.source_url):
        example = "give the repository's page, such as https://github.com/OWNER/NAME"
        raise GitmemError("--source-url is not a web address, or has a login in it", example)
    source_url, mermaid = options.source_url.rstrip("/").removesuffix(".git"), None
    if options.mermaid:
        file = files.read_text(options.mermaid)
        if not file or "mermaid" not in file.text or options.mermaid.endswith(".mjs"):
            advice = "name dist/mermaid.min.js, from the npm package mermaid"
            raise GitmemError(f"{options.mermaid} is missing, or is not Mermaid's script", advice)
        mermaid = file.text.encode()
    output = os.path.abspath(options.output) if options.output else _usual_folder(repo)
    disk, tracked = Snapshot.disk(repo), set(listing.tracked(repo))
    whole = disk.store
    hidden = {} if options.drafts else {e.path: e for e in whole if not e.reviewed}
    private = _private(disk, whole, tracked, is_local=not options.output)
    # Otherwise what lies in one person's work tree would decide which links are broken.
    store = whole.changed(dict.fromkeys(hidden.keys() - tracked | private.keys()))
    shown = [e for e in store.everything() if e.path not in hidden and e.path not in private]
    pages = catalogue(store, shown)
    read = partial(_publishable, disk, tracked)
    # The clock would make the same commit give other bytes tomorrow.
    (head,) = commits.by_id(repo, ["HEAD"]) if repo.commit_id("HEAD") else [Commit()]
    today = date.fromisoformat(head.committed[:10]) if head.committed else date.min
    due = {entry.path for entry in store if entry.is_due(today, config.review.due_days)}
    _add_history(repo, pages)
    _add_code(repo, store, pages, read)
    _add_concerns(config, store, pages, due)
    title, due_drafts = options.title or _name(read), len(due & hidden.keys())
    project = Project(title, head.id, str(today), layout.has_store(repo), due_drafts)
    coverage = Coverage(store, pages, tracked)
    links = SiteLinks(store, pages, coverage, read, source_url)
    loaded = checks.of((page.entry for page in pages.values()), repo)
    enforced = [check for check in loaded.checks if store.is_live(pages[check.path].entry)]
    for path, trend in trends(repo, enforced).items():
        pages[path].trend = trend
    made, warnings = build(project, list(pages.values()), links, loaded, mermaid, progress)
    with repo.lock():
        written = folder.write(output, made)
    warnings += [f"{e.path} has no page: {e.read_error}" for e in store.skipped_records]
    warnings += [f"{p} has no page: {why}" for p, why in sorted(private.items()) if p not in hidden]
    return Built(os.path.join(output, INDEX), len(pages), len(hidden), *written, warnings)


def _usual_folder(repo: Repo) -> str:
    if not layout.has_store(repo):
        # A `.pensieve` made for the site alone would be taken for a store.
        return os.path.join(repo.git_dir, "gitmem", "site")
    usual = journal.own_path(repo, f"{layout.STATE_FOLDER}/site")
    outputs.ignore_state_folder(repo)
    return usual


def _private(disk: Snapshot, store: Store, tracked: set[str], *, is_local: bool) -> dict[str, str]:
    """Return the entries that are no part of the repository, each with the reason."""
    shared = tracked.union(disk.untracked)
    ignored = [entry.path for entry in store if entry.path not in shared]
    # Someone who keeps the whole store out of git may still browse it, in the ignored folder.
    if is_local and len(ignored) == len(store):
        ignored = []
    root, found = os.path.realpath(disk.repo.root), dict.fromkeys(ignored, "git ignores it")
    # A clone's symlink could name an ignored file, such as `.env`, to have it published.
    for entry in store.everything():
        real = os.path.realpath(absolute := os.path.join(root, *entry.path.split("/")))
        if real != absolute and files.relative(real, root) not in tracked:
            found[entry.path] = "git does not track what it links to"
    return found


def _publishable(disk: Snapshot, tracked: set[str], path: str) -> bytes | None:
    """Read a file if git tracks it, but never through a symlink, which could be private."""
    absolute = os.path.join(os.path.realpath(disk.repo.root), *path.split("/"))
    if path not in tracked or os.path.realpath(absolute) != absolute:
        return None
    data = disk.read(path, _MAX_FILE_BYTES + 1, follow=False)
    return data if len(data or b"") <= _MAX_FILE_BYTES else None


def _name(read: Reader) -> str:
    """The README's title. The names of the folder and of the remote differ between clones."""
    path = next(filter(read, ("README.md", "README.rst", "README.adoc")), "")
    text = files.text_of(read(path) or b"")
    heading = Document(redact(markup.as_markdown(path, text))).title[:200]
    title = re.split(r" [-–—|] |: | *!?\[!\[| +!\[", heading)[0]
    name = sections.plain(title).replace("`", "")
    return name if re.fullmatch(_NAME, name) else ""


def _add_history(repo: Repo, pages: Mapping[str, Page]) -> None:
    outside = [path for path, page in pages.items() if page.entry.origin != STORE]
    found = history.by_file(repo, [layout.STORE, *outside])
    for path, page in pages.items():
        page.history = found.get(path, [])


def _add_code(repo: Repo, store: Store, pages: Mapping[str, Page], read: Reader) -> None:
    outlines = lru_cache(maxsize=1)(lambda path: Outline(path, read(path) or b""))
    shown = [verdict for verdict in verify(repo, store) if verdict.entry.path in pages]
    # File by file, so that each is parsed once.
    places = sorted({(now.path, now.symbol) for v in shown if (now := v.current) and now.symbol})
    excerpts = {}
    for number, (path, symbol) in enumerate(places):
        behind = _commits(repo, store, path, symbol) if number < _MAX_TRACED else []
        excerpts[path, symbol] = _excerpt(outlines(path), symbol, behind)
    for verdict in shown:
        page, now = pages[verdict.entry.path], verdict.current
        page.cited.append((verdict, excerpts.get((now.path, now.symbol)) if now else None))
        if verdict.is_stale:
            page.concerns[verdict.summary] = STALE
    for page in pages.values():
        if page.retired:
            unchecked = (Verdict(page.entry, s, items.parse(s), "") for s in page.entry.sources)
            page.cited = [(verdict, None) for verdict in unchecked]


def _commits(repo: Repo, store: Store, path: str, symbol: str) -> list[Commit]:
    """The best three commits behind a symbol. A note of a revert replaces the author."""
    found = reasons.at(repo, store, Place(path, symbols=(symbol,)))
    best = [each for each in found if each.kind == COMMIT and each.date and not each.weak][:3]
    return [Commit(c.ref, author=c.note or c.author, date=c.date, message=c.title) for c in best]


def _excerpt(outline: Outline, symbol: str, behind: list[Commit]) -> Excerpt | None:
    if not (group := outline.group(symbol)):
        return None
    first, last = group[0].first, group[0].last
    lines = redact("\n".join(outline.text.split("\n")[first - 1 : last])).split("\n")
    text = textwrap.dedent("\n".join(line[:_EXCERPT_WIDTH] for line in lines[:_EXCERPT_LINES]))
    return Excerpt(text, first, len(lines[_EXCERPT_LINES:]), behind)


def _add_concerns(config: Config, store: Store, pages: Mapping[str, Page], due: set[str]) -> None:
    current = [p.entry for p in pages.values() if p.entry.origin == STORE and not p.retired]
    for hit in lint.hits(store, lint.errors(config), current):
        pages[hit.entry.path].concerns[hit.problem.message] = BROKEN
    for path in due & pages.keys():
        pages[path].concerns["this draft is due for review"] = DUE
