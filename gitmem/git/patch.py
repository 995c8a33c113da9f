"""Parsing git's patch text, as written with no context lines."""

import codecs
import os
from typing import NamedTuple


class Hunk(NamedTuple):
    old_start: int
    new_start: int
    removed: list[str]
    added: list[str]


class FileDiff(NamedTuple):
    """`status` is A, D, M or R. `blob` is the id of the new content, where git printed one."""

    status: str
    path: str
    old_path: str
    blob: str
    binary: bool
    hunks: list[Hunk]

    @property
    def added(self) -> int:
        return sum(len(hunk.added) for hunk in self.hunks)

    @property
    def removed(self) -> int:
        return sum(len(hunk.removed) for hunk in self.hunks)


def parse(patch: bytes) -> list[FileDiff]:
    return [_file(part) for part in (b"\n" + patch).split(b"\ndiff --git ")[1:]]


def _file(part: bytes) -> FileDiff:
    head, *hunks = part.split(b"\n@@ -")
    names, *lines = head.split(b"\n")
    # Unless it is a rename, the line is `a/PATH b/PATH`, and PATH may hold spaces.
    path = old_path = _unquote(names[len(names) // 2 + 1 :])[2:]
    status, blob, binary = "M", "", False
    for line in lines:
        if line.startswith(b"new file"):
            status = "A"
        elif line.startswith(b"deleted file"):
            status = "D"
        elif line.startswith(b"rename from "):
            status, old_path = "R", _unquote(line[12:])
        elif line.startswith(b"rename to "):
            path = _unquote(line[10:])
        elif line.startswith(b"index ") and status != "D":
            blob = line.partition(b"..")[2].partition(b" ")[0].decode()
        elif line.startswith(b"Binary files"):
            binary = True
    return FileDiff(status, path, old_path, blob, binary, [_hunk(hunk) for hunk in hunks])


def _hunk(data: bytes) -> Hunk:
    header, *lines = data.decode(errors="replace").replace("\r\n", "\n").split("\n")
    old, new, _ = header.split(" ", 2)
    return Hunk(
        int(old.partition(",")[0]),
        int(new.partition(",")[0]),
        [line[1:].removesuffix("\r") for line in lines if line[:1] == "-"],
        [line[1:].removesuffix("\r") for line in lines if line[:1] == "+"],
    )


def _unquote(name: bytes) -> str:
    if name.startswith(b'"') and name.endswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return os.fsdecode(name)
