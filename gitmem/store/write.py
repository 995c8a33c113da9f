"""Naming, writing and editing entries."""

import itertools
import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from gitmem.errors import GitmemError
from gitmem.git import listing
from gitmem.git.repo import Repo
from gitmem.markdown import frontmatter, sections
from gitmem.markdown.document import parse
from gitmem.markdown.frontmatter import Value
from gitmem.store import entry as entry_parser
from gitmem.store import layout
from gitmem.store.entry import Entry
from gitmem.system import files
from gitmem.text.keys import digest

_MAX_SLUG = 60
_TRAILING_STOPS = r"(?:-(?:an?|and|as|at|but|by|for|if|in|is|of|on|or|so|that|the|to|when|with))+$"
PIPELINE_PREFIX = "run-when-"


class NewEntry(NamedTuple):
    """An entry that is yet to be written.

    `body` follows the title. `links` and `supersedes` are names. `extra` is front matter. `slug`
    is for a name that is not made from the title alone.
    """

    layer: str
    title: str
    body: str = ""
    tags: Sequence[str] = ()
    sources: Sequence[str] = ()
    links: Sequence[str] = ()
    extra: Mapping[str, Value] = {}
    short_term: bool = True
    applies: Sequence[str] = ()
    supersedes: Sequence[str] = ()
    slug: str = ""


def slugify(title: str) -> str:
    """Lower-case ASCII words: safe as a file name on any system, and valid as an `id`."""
    letters = unicodedata.normalize("NFKD", title.casefold())
    letters = "".join(c for c in letters if not unicodedata.combining(c) and c not in "'’")
    slug = "-".join(re.findall(r"[a-z0-9]+", letters))
    if len(slug) > _MAX_SLUG:
        slug = slug[: _MAX_SLUG + 1].rpartition("-")[0] or slug[:_MAX_SLUG]
        slug = re.sub(_TRAILING_STOPS, "", slug)
    if not slug or _is_reserved(slug) or re.search(r"[^\W_a-z0-9]", letters):
        slug = f"{slug or 'entry'}-{digest(title, 8)}"
    return slug


def as_id(slug: str) -> str:
    """The slug itself if it is a valid `id`, or else the nearest one."""
    return slug if re.fullmatch(layout.ID, slug) else slugify(slug)


def _is_reserved(slug: str) -> bool:
    return slug in ("readme", "content", "source") or not layout.is_portable(slug)


def names_for(layer: str, slug: str, created: date) -> Iterator[str]:
    """The name that an entry should have, then numbered ones in case that is taken."""
    if layer == "decision":
        slug = f"{created}-{slug}"
    elif layer == "pipeline":
        slug = PIPELINE_PREFIX + re.sub(r"^(?:run-)?when-", "", slug)
    for number in itertools.count(2 if _is_reserved(slug) else 1):
        name = f"{layout.FOLDERS[layer]}/{slug}" + (f"-{number}" if number > 1 else "")
        yield f"{name}/content" if layer == "knowledge" else name


def is_taken(repo: Repo, name: str) -> bool:
    return any(os.path.lexists(os.path.join(repo.root, path)) for path in layout.paths_of(name))


def render(new: NewEntry, name: str, today: date) -> str:
    title = " ".join(new.title.split())
    fields: dict[str, Value] = {
        "id": layout.slug_of(name),
        "type": new.layer,
        "title": title,
        "status": "draft" if new.short_term else "active",
        "created": str(today),
        "updated": str(today),
        "tags": list(dict.fromkeys(new.tags)),
    }
    lists = {"applies": new.applies, "supersedes": new.supersedes, "sources": new.sources}
    fields |= {key: list(dict.fromkeys(items)) for key, items in lists.items() if items}
    parts = [frontmatter.render({**fields, **new.extra}), f"# {title}\n"]
    if new.body.strip():
        parts.append(_with_fence_closed(new.body))
    return add_links("\n".join(parts), new.links)


def _with_fence_closed(markdown: str) -> str:
    """Close a code block that is left open, or it would swallow the links that follow."""
    text = files.with_lf(markdown).strip("\n") + "\n"
    longer = parse(f"{text}\nprose")
    return f"{text}{longer.fences[-1].mark}\n" if longer.prose.endswith("\n") else text


def create(repo: Repo, new: NewEntry, today: date | None = None) -> str:
    """Write a new entry under an unused name, and return its path."""
    with repo.lock():
        for path, data in unused_files(repo, new, today or date.today()):
            entry_parser.decode("the new entry", data)
            if files.create(repo.path(path), data):
                break
    return path


def unused_files(repo: Repo, new: NewEntry, today: date) -> Iterator[tuple[str, bytes]]:
    """Yield the paths that a new entry could have, best first, each with the file's content.

    Git refuses to pull over an untracked file, and two teammates may draft the same title. So a
    draft's name gets a suffix unique to this worktree. Its `id` has none, and works in links too.
    """
    suffix = ""
    # The main worktree of a repository with no remote needs none: all its clones have one.
    if new.short_term and (repo.git_dir != repo.common_dir or repo.remote_urls(repo.common_dir)):
        import platform

        place = os.fsencode(f"{platform.node()} {repo.root} {repo.setting('user.email')}")
        suffix = "-" + digest(place, 4)
    for plain in names_for(new.layer, new.slug or slugify(new.title), today):
        stem = plain.removesuffix("/content")
        name = stem + suffix + plain.removeprefix(stem)
        if not is_taken(repo, plain) and not is_taken(repo, name):
            data = render(new, plain, today).encode(errors="replace")
            yield layout.path_of(name, short_term=new.short_term), data


def promoted_name(repo: Repo, entry: Entry) -> str:
    """Return a draft's name without its worktree's suffix, if that name is free.

    A captured draft keeps the suffix, since teammates who mine one history promote the same ones.
    """
    plain = layout.without_suffix(entry.name, entry.field("id"))
    if not entry.short_term or layout.CAPTURED in entry.tags or is_taken(repo, plain):
        return entry.name
    return plain


def edit(repo: Repo, path: str, change: Callable[[str], str]) -> bool:
    """Pass an entry's text, line ends intact, through `change`. Return whether it changed."""
    path = listing.real_path(repo, path)
    with repo.lock():
        file = files.read_text(repo.path(path), path)
        if file is None:
            raise GitmemError(f"{path} is gone", "restore it, or see `git mem list`")
        require_resolved(path, file.text, repo)
        return files.write(repo.path(path), edited(path, file, change))


def edited(path: str, file: files.Text, change: Callable[[str], str]) -> bytes:
    """Return an entry's bytes after `change`, in its own encoding and within the size limit."""
    try:
        data = file.encode(change(file.text))
    except GitmemError as error:
        raise GitmemError(f"{path}: {error.cause}", error.next_step) from None
    entry_parser.decode(path, data)
    return data


def require_resolved(path: str, text: str, repo: Repo | None = None) -> None:
    """Raise for a file in conflict. Markers in code count only if `repo` has the path unmerged."""
    if "<<<<<<<" not in text and ">>>>>>>" not in text:
        return
    lines = parse(files.with_lf(text)).conflicts
    if lines or (repo and listing.is_unmerged(repo, path)):
        place = f"{path}:{lines[0]}" if lines else path
        cause = f"{place} has a merge conflict, so it was not changed"
        raise GitmemError(cause, "resolve it first")


def append(text: str, addition: str) -> str:
    """Add a block at the end of the body, but before the links if they close it."""
    parts = sections.sections(files.with_lf(text))
    links_start = parts[-1].start if parts and parts[-1].key == sections.LINKS else None
    return insert(text, links_start, "\n" + _with_fence_closed(addition))


def add_links(text: str, names: Sequence[str], label: str = "Related") -> str:
    """List links under Context Links, which is added if the entry has none."""
    if not names:
        return text
    rows = "\n".join(f"- {label}: [[{name}]]" for name in dict.fromkeys(names))
    for section in sections.sections(files.with_lf(text)):
        if section.key == sections.LINKS:
            return insert(text, section.end, rows)
    return insert(text, None, f"\n## Context Links\n{rows}")


def add_supersedes(text: str, entry: Entry, names: Sequence[str]) -> str:
    """Add names to the `supersedes` key of an entry's text."""
    new = [name for name in dict.fromkeys(names) if name not in entry.supersedes]
    old = entry.listed("supersedes")
    return frontmatter.set_field(text, "supersedes", old + new) if new else text


def insert(text: str, before_line: int | None, block: str) -> str:
    """Put a block after the last text above a line, or at the end."""
    newline = files.newline_of(text)
    lines = files.split_lines(text)
    at = len(lines) if before_line is None else min(before_line, len(lines))
    while at and not lines[at - 1].strip():
        at -= 1
    head, tail = "".join(lines[:at]), "".join(lines[at:])
    if head and not head.endswith(("\n", "\r")):
        head += newline
    return head + (files.with_lf(block).rstrip("\n") + "\n").replace("\n", newline) + tail
