"""The cache of parsed entries and records, which every snapshot of a work tree shares."""

import marshal
import os
from collections.abc import Callable, Mapping
from typing import Any

from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.markdown.links import Link
from gitmem.store import items, records
from gitmem.store.entry import Entry, parse, unreadable
from gitmem.text import globs

# What a file is parsed as. `records.discover` has the other kinds.
ENTRY = "entry"

# Raise the number whenever the same entry, record or check block would parse differently.
VERSION = 17
# Room for a file's versions on disk, in the index and in a few commits.
_KEYS_PER_FILE = 6


def parsed(
    repo: Repo, stamps: Mapping[str, str], kinds: Mapping[str, str], read: Callable[[str], bytes]
) -> list[Entry]:
    """Return the entry for each file, in order of path, and parse only content that is new.

    A row is keyed by git's blob id for the content. A file's stamp, if it has one, is a second key
    for the row, which saves reading the file. The entries' globs are saved as pathspec reads them.
    """
    if not stamps:
        return []
    cache = repo.cache("parsed", VERSION)
    saved: tuple[dict[tuple[str, str], dict[str, bytes]], Any] | None = cache.read()
    rows, translated = saved or ({}, {})
    globs.translated.update(translated)
    entries, has_new_rows = [], False
    for path, stamp in sorted(stamps.items()):
        kind = kinds[path]
        versions = rows.get((path, kind), {})
        if stamp in versions:
            entries.append(_unpack(versions[stamp]))
            continue
        try:
            data = read(path)
            # Imported late, since most commits find every file by its stamp.
            from hashlib import sha1

            blob = sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()
            if blob in versions:
                entry = _unpack(versions[blob])
            else:
                entry = parse(path, data) if kind == ENTRY else records.parse(path, data, kind)
        except GitmemError as error:
            entry = unreadable(path, error)
            entries.append(entry if kind == ENTRY else records.skipped(entry, kind))
            continue
        entries.append(entry)
        sources = [items.parse(item).path for item in entry.sources if globs.is_glob(item)]
        globs.translate(entry.applies)
        globs.translate(sources)
        for within, files, excepted, _ in entry.check_scopes:
            for patterns in (within, files, excepted):
                globs.translate(patterns)
        # Git's filters can make the same blob readable later, as git-crypt does once unlocked.
        if entry.readable and (stamp or blob not in versions):
            plain = (*entry[:4], [tuple(link) for link in entry.links], *entry[5:])  # For marshal.
            row = versions.pop(blob, None) or marshal.dumps(plain)
            versions |= {key: row for key in (stamp, blob) if key}
            rows[path, kind] = dict(list(versions.items())[-_KEYS_PER_FILE:])
            has_new_rows = True
    if has_new_rows or len(globs.translated) > len(translated):
        gone = {path for path, _ in rows if path not in stamps}
        gone = {path for path in gone if not os.path.lexists(os.path.join(repo.root, path))}
        cache.write(({file: rows[file] for file in rows if file[0] not in gone}, globs.translated))
    return entries


def _unpack(row: bytes) -> Entry:
    # Every commit unpacks every entry, and `_make` takes twice as long.
    entry = tuple.__new__(Entry, marshal.loads(row))
    entry.links[:] = [tuple.__new__(Link, link) for link in entry.links]
    return entry
