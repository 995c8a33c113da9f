"""Putting the site in a folder, without harm to any file there that we did not write."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress

from gitmem.errors import GitmemError
from gitmem.system import files
from gitmem.text.keys import digest

MANIFEST = ".gitmem-site.json"
_VERSION, _DIGEST_LENGTH = 1, 20
# A manifest may come with a clone, so it is trusted only for paths that a site can have.
_SITE_PATH = r"(?:[\w-]+/)*[\w-]+\.html|assets/[\w/-]+\.\w+"

# For each file, the digests of what we may have left in it.
Manifest = dict[str, list[str]]


def write(folder: str, site: Mapping[str, bytes]) -> tuple[int, int]:
    """Write all of the site or none, and return how many files changed and were removed."""
    folder = os.path.realpath(folder)
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise GitmemError(f"{folder} is not a folder", "name another with --output")
    old = _read_manifest(folder)
    new = {path: [digest(data, _DIGEST_LENGTH)] for path, data in site.items()}
    current = {path: _digest_on_disk(folder, path) for path in {*old, *new}}
    changed = [path for path in site if current[path] != new[path][0]]
    for path in changed:
        if current[path] is not None and current[path] not in old.get(path, ()):
            raise _conflict(folder, path)
    removed = [path for path in old if path not in new and current[path] in old[path]]
    # If we are killed halfway, the next run accepts both versions as generated.
    _write_manifest(folder, old | {path: [*old.get(path, ()), *new[path]] for path in changed})
    for path in changed:
        files.write(os.path.join(folder, path), site[path], durable=False)
    for path in removed:
        os.unlink(os.path.join(folder, path))
        files.remove_empty_folders(folder, path)
    _write_manifest(folder, {path: new[path] for path in (*changed, *(old.keys() & new))})
    return len(changed), len(removed)


def _digest_on_disk(folder: str, path: str) -> str | None:
    """The digest of a file, None if there is none, or "" for a symlink or an unreadable one."""
    absolute = os.path.join(folder, *path.split("/"))
    if os.path.realpath(absolute) != absolute:
        return ""
    try:
        with open(absolute, "rb") as file:
            return digest(file.read(), _DIGEST_LENGTH)
    except FileNotFoundError:
        return None
    except OSError:
        return ""


def _read_manifest(folder: str) -> Manifest:
    if (current := _digest_on_disk(folder, MANIFEST)) is None:
        return {}
    saved = files.read_state(os.path.join(folder, MANIFEST), _VERSION) if current else None
    with suppress(LookupError, TypeError, AttributeError):
        listed = (saved or {})["files"].items()
        return {p: list(filter(None, sums)) for p, sums in listed if re.fullmatch(_SITE_PATH, p)}
    raise _conflict(folder, MANIFEST)


def _write_manifest(folder: str, manifest: Manifest) -> None:
    text = json.dumps({"version": _VERSION, "files": manifest}, sort_keys=True)
    files.write(os.path.join(folder, MANIFEST), text.encode() + b"\n")


def _conflict(folder: str, path: str) -> GitmemError:
    cause = f"{os.path.join(folder, path)} is not as gitmem wrote it, so nothing was written"
    return GitmemError(cause, "move it away, or name another folder with --output")
