"""Kept conversations: one JSON file for each, which only its owner can read, under `.git`."""

import json
import os
import time
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.system import files
from gitmem.text.keys import digest

VERSION = 1
KEEP_DAYS = 365  # Counted from a conversation's last turn.
MAX_BYTES = 1_000_000  # For one conversation. Its oldest turns are dropped.
MAX_TOTAL_BYTES = 50_000_000  # For all of them. The oldest conversations are deleted.
# Replaces a log that was pasted into a prompt.
PASTED = "[pasted output]"
_KEPT, _FORGOTTEN = ".json", ".forgotten"


class Turn(NamedTuple):
    """The person's prompt and the agent's final reply, redacted. `time` is in Unix seconds.

    `named` is the code that either names, as `PATH` or `PATH#SYMBOL`, or None until looked up.
    """

    time: float
    prompt: str
    reply: str = ""
    read: Collection[str] = ()
    edited: Collection[str] = ()
    named: Collection[str] | None = None

    @property
    def checksum(self) -> int:
        """16 bits of the prompt's CRC: with `time` it identifies the turn, but reveals no words."""
        return zlib.crc32(self.prompt.encode()) & 0xFFFF


class Conversation:
    """The turns of one session with an agent.

    `compacted` is when the host last replaced its turns by a summary, or 0. `reminded` are the
    checksums of the sentences that an agent was told to record in an entry.
    """

    def __init__(self, id: str, fields: dict[str, Any]) -> None:
        self.id = id
        self.host: str = fields.get("host", "")
        self.session: str = fields.get("session", "")
        self.compacted = float(fields.get("compacted", 0))
        self.reminded: list[int] = fields.get("reminded", [])
        self.turns = [Turn(**turn) for turn in fields.get("turns", [])]

    def dump(self) -> bytes:
        turns = [turn._asdict() for turn in self.turns]
        return json.dumps({"version": VERSION, **vars(self), "turns": turns}).encode()


class Reader(NamedTuple):
    """Someone who may read kept turns. `own` is the id of the conversation that they are in."""

    own: str = ""


OWNER = Reader()


def id_of(host: str, session: str) -> str:
    return digest(f"{host}\0{session}", 10)


def minute_of(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))


def folder_of(repo: Repo) -> str:
    return os.path.join(repo.common_dir, "gitmem", "conversations")


def _path(repo: Repo, id: str, suffix: str = _KEPT) -> str:
    return os.path.join(folder_of(repo), id + suffix)


def listed(repo: Repo) -> dict[str, os.stat_result]:
    """The `stat` of each conversation's file, by id, most recently changed first."""
    stats = {}
    with suppress(OSError), os.scandir(folder_of(repo)) as entries:
        for entry in entries:
            with suppress(OSError):
                if entry.name.endswith(_KEPT):
                    stats[entry.name.removesuffix(_KEPT)] = entry.stat()
    return dict(sorted(stats.items(), key=lambda item: -item[1].st_mtime_ns))


def read(repo: Repo, id: str) -> Conversation:
    """Load a conversation, with no turns if none is kept. Raises for a damaged or newer file."""
    path = _path(repo, id)
    if (fields := files.read_state(path, VERSION)) is not None:
        with suppress(TypeError, ValueError):
            return Conversation(id, fields)
    raise GitmemError(f"{path} is damaged", f"run `git mem conversations forget {id}`")


@contextmanager
def edit(repo: Repo, id: str, wait: float = files.LOCK_WAIT) -> Iterator[Conversation]:
    """Yield a conversation, and then save any change to it."""
    # Not the repository's lock, which a review can hold for a long time.
    with files.user_lock(wait):
        conversation = read(repo, id)
        before = conversation.dump()
        yield conversation
        while len(after := conversation.dump()) > MAX_BYTES:
            del conversation.turns[: 1 + len(conversation.turns) // 20]
        if conversation.turns and after != before:
            with suppress(OSError):
                os.makedirs(folder_of(repo), mode=0o700, exist_ok=True)
            files.write(_path(repo, id), after, mode=0o600)


def prune(repo: Repo) -> None:
    """Delete the conversations that are past the limit on age or on total size."""
    oldest, total = time.time() - KEEP_DAYS * 86400, 0
    for id, status in listed(repo).items():
        total += status.st_size
        if status.st_mtime < oldest or total > MAX_TOTAL_BYTES:
            with suppress(OSError):
                os.unlink(_path(repo, id))


def forget(repo: Repo, id: str) -> None:
    """Delete a conversation. Its id, and each turn's time and checksum, stay for `import`."""
    with files.user_lock():
        marks = list(forgotten(repo).get(id, ()))
        with suppress(GitmemError):
            marks += [[int(turn.time), turn.checksum] for turn in read(repo, id).turns]
        files.write_state(_path(repo, id, _FORGOTTEN), VERSION, {"turns": marks})
        # A hook that was killed while it wrote leaves a temporary copy.
        for name in os.listdir(folder_of(repo)):
            if name == id + _KEPT or name.endswith(".tmp"):
                os.unlink(os.path.join(folder_of(repo), name))


def forgotten(repo: Repo) -> dict[str, list[list[int]]]:
    """The time and the checksum of each turn of each forgotten conversation, by id."""
    marks: dict[str, list[list[int]]] = {}
    for name in files.names_in(folder_of(repo)):
        if name.endswith(_FORGOTTEN):
            id = name.removesuffix(_FORGOTTEN)
            marks[id] = (files.read_state(_path(repo, name, ""), VERSION) or {}).get("turns", [])
    return marks
