"""Filling in missing front matter from an entry's place, its heading and git's dates."""

import os
import re
from collections.abc import Sequence
from datetime import date

from gitmem import files
from gitmem.git.repo import GitFailed, Repo, split_z
from gitmem.lint.format_rules import REQUIRED
from gitmem.store import dates, frontmatter, layout
from gitmem.store.entry import Entry
from gitmem.store.frontmatter import Value
from gitmem.store.write import slugify

Span = tuple[date, date]


def lacking(entry: Entry) -> list[str]:
    """The keys to fill in. An empty list of tags is a value."""
    if not entry.readable:
        return []
    keys = [key for key in REQUIRED if not entry.fields.get(key)]
    return [key for key in keys if key != "tags" or key not in entry.fields]


def completed(text: str, entry: Entry, span: Span) -> str:
    """`span` is when the file was first and last written."""
    created = entry.created or _date_in_name(entry.name) or span[0]
    slug = layout.slug_of(entry.name)
    values: dict[str, Value] = {
        "id": slug if re.fullmatch(r"[a-z0-9][a-z0-9-]*", slug) else slugify(slug),
        "type": entry.layer,
        "title": entry.title,
        "status": entry.status,
        "created": str(created),
        "updated": str(max(created, span[1])),
        "tags": [],
    }
    if not entry.fields and not frontmatter.parse(files.with_lf(text)).end:
        text = files.newline_of(text) + text
    for key in lacking(entry):
        text = frontmatter.set_field(text, key, values[key])
    return text


def _date_in_name(name: str) -> date | None:
    match = re.match(r"\d{4}-\d\d-\d\d", layout.slug_of(name))
    try:
        return dates.parse(match[0]) if match else None
    except ValueError:
        return None


def history(repo: Repo, folders: Sequence[str]) -> dict[str, Span]:
    """The first and last author date of each file in some folders, following renames."""
    asked = ("log", "-z", "--format=%as", "--name-status", "--find-renames", "--no-merges")
    try:
        words = iter(split_z(repo.git(*asked, "--", *folders)))
    except GitFailed:
        return {}
    spans: dict[str, Span] = {}
    now_called: dict[str, str] = {}
    day = date.max
    for word in map(str.strip, words):
        if word[:1].isdigit():
            day = date.fromisoformat(word)
        elif word:
            old = next(words)
            new = next(words) if word[0] in "RC" else old
            path = now_called.get(new, new)
            if word[0] == "R":
                now_called[old] = path
            first, last = spans.get(path, (day, day))
            spans[path] = min(first, day), max(last, day)
    return spans


def modified(repo: Repo, path: str) -> Span:
    day = date.fromtimestamp(os.path.getmtime(repo.path(path)))
    return day, day
