"""A pack's manifest: where its entries were copied from, and the digest of each."""

import json
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from gitmem.errors import GitmemError
from gitmem.git.repo import without_credentials
from gitmem.store import layout
from gitmem.store.store import Store
from gitmem.system import files
from gitmem.text import keys

VERSION = 1
EDITED, ADDED, DELETED = "edited", "added", "deleted"


class Manifest(NamedTuple):
    """The content of a pack's `pack.json`.

    `rev` is what an update follows, or "" for the default branch. `commit` is the pin. `entries`
    has the digest of each entry, by its name in the pack's own repository.
    """

    url: str
    rev: str
    commit: str
    entries: dict[str, str]

    def encode(self) -> bytes:
        return json.dumps({"version": VERSION, **self._asdict()}, indent=2).encode() + b"\n"


def manifest_path(pack: str) -> str:
    return f"{layout.STORE}/{layout.PACKS}{pack}/pack.json"


def names(store: Store) -> list[str]:
    """The packs that have an entry or a manifest."""
    packs = {entry.pack for entry in store}
    manifests = [p for p in store.other_files() if p == manifest_path(layout.pack_of(p))]
    packs.update(map(layout.pack_of, manifests))
    return sorted(packs - {""})


def read(store: Store, pack: str) -> Manifest:
    """Read a manifest and check its shape. It comes with a clone, so its values are untrusted."""
    path = manifest_path(pack)
    record = files.parse_state(store.read(path), path, VERSION) or {}
    with suppress(KeyError, AttributeError):
        manifest = Manifest(*(record[key] for key in Manifest._fields))
        texts = [manifest.url, manifest.rev, manifest.commit, *manifest.entries.values()]
        if all(isinstance(text, str) and text.isprintable() for text in texts):
            return manifest
    raise GitmemError(f"{path} is damaged", "restore it, or remove the pack and add it again")


def origin(store: Store, pack: str) -> str:
    """Say where a pack is from, as far as its manifest can be read."""
    with suppress(GitmemError):
        manifest = read(store, pack)
        return f"{without_credentials(manifest.url)} at {manifest.commit[:10]}"
    return f"the pack {pack}"


def digest(data: bytes) -> str:
    """Identify an entry's text, but not its encoding or line ends, which git and editors change."""
    lines = files.with_lf(files.text_of(data)).strip().split("\n")
    return keys.digest("\n".join(map(str.rstrip, lines)), 16)


@lru_cache(maxsize=32)
def edits(store: Store, pack: str) -> dict[str, str]:
    """What was done to the copy since it was made: EDITED, ADDED or DELETED, by path."""
    listed = read(store, pack).entries
    copied = {layout.in_pack(pack, layout.path_of(n, short_term=False)): listed[n] for n in listed}
    changes = {path: DELETED for path in copied if path not in store.by_path}
    for entry in (entry for entry in store if entry.pack == pack):
        if entry.path not in copied:
            changes[entry.path] = ADDED
        elif not entry.readable or digest(store.read(entry.path)) != copied[entry.path]:
            changes[entry.path] = EDITED
    return changes
