"""What our hooks remember between the events of one conversation.

It lives in the user's state folder, because prompts are private and `.git` may be read-only.
"""

import json
import os
import re
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from gitmem.errors import GitmemError
from gitmem.system import files

KEEP_DAYS = 7
_VERSION = 1


class ConversationState:
    """`shown` names what was injected, and `spent` counts its characters since the last prompt.

    `task_terms` are checksums from the last prompt that set a task.
    `prompts` wait for a reply, and `batch` for the outbox.
    `recent` holds the last messages as [role, text]. `session`, `folder`, `server` and
    `bank` say where the batch belongs. `reply` is the checksum of the last reply, and `answered`
    has those of the last events that got an answer. `violations` were in the work tree when it had
    the checksum `work_tree`, and `may_send_back` is false once we have prolonged this turn.
    """

    def __init__(self, fields: dict[str, Any]) -> None:
        self.session: str = fields.get("session", "")
        self.shown: list[str] = fields.get("shown", [])
        self.spent: int = fields.get("spent", 0)
        self.task_terms: list[int] = fields.get("task_terms", [])
        self.compacted: bool = fields.get("compacted", False)
        self.prompts: list[str] = fields.get("prompts", [])
        self.recent: list[list[str]] = fields.get("recent", [])
        self.batch: list[list[list[str]]] = fields.get("batch", [])
        self.folder: str = fields.get("folder", "")
        self.server: str = fields.get("server", "")
        self.bank: str = fields.get("bank", "")
        self.reply: int = fields.get("reply", 0)
        self.answered: list[int] = fields.get("answered", [])
        self.work_tree: int = fields.get("work_tree", 0)
        self.violations: list[str] = fields.get("violations", [])
        self.may_send_back: bool = fields.get("may_send_back", True)


def private_folder(name: str) -> str:
    """A folder in the user's state that nobody else can enter, created if need be."""
    folder = os.path.join(files.user_state(), name)
    with suppress(OSError):
        os.makedirs(folder, mode=0o700, exist_ok=True)
    return folder


def path_of(host: str, session: str, subagent: str = "") -> str:
    """A subagent has a context of its own, so it is a conversation of its own."""
    plain = re.sub(r"[^A-Za-z0-9-]", "", session)[:64]
    checksum = zlib.crc32(f"{session}\0{subagent}".encode())
    return os.path.join(private_folder("conversations"), f"{host}-{plain}-{checksum:08x}.json")


def read(path: str) -> ConversationState:
    return ConversationState(files.read_state(path, _VERSION) or {})


@contextmanager
def edit(path: str, log: Callable[[str], None]) -> Iterator[ConversationState]:
    """Hosts run hooks side by side, so hold this briefly. Where it fails, hooks do without."""
    with ExitStack() as stack:
        try:
            stack.enter_context(files.user_lock(wait=2))
            conversation = read(path)
        except GitmemError as error:
            log(str(error))
            yield ConversationState({})
            return
        before = json.dumps(vars(conversation))
        yield conversation
        try:
            if json.dumps(vars(conversation)) != before:
                files.write_state(path, _VERSION, vars(conversation), bool(conversation.batch))
        except GitmemError as error:
            log(str(error))


def last_used(host: str) -> float:
    """When a hook last noted anything of this host's conversations, or 0."""
    with suppress(OSError):
        return max(map(os.path.getmtime, paths(host)), default=0)
    return 0


def prune(host: str = "", keep_days: int = KEEP_DAYS) -> None:
    """Forget the idle conversations of one host or all, except those with unsent turns."""
    oldest = time.time() - keep_days * 86400
    for path in paths(host):
        with suppress(OSError, GitmemError):
            if os.path.getmtime(path) <= oldest and not read(path).batch:
                os.unlink(path)


def delete(host: str, session: str) -> None:
    """Delete the state of a conversation and of its subagents, and what a killed hook left."""
    own = path_of(host, session).rpartition("-")[0]
    with files.user_lock():
        for path in paths(""):
            if path.rpartition("-")[0] == own or path.endswith(".tmp"):
                os.unlink(path)


def clear_tasks(host: str = "") -> None:
    """Drop what is noted of the last prompts, which is noted even for a host that keeps none."""
    for path in paths(host):
        with edit(path, lambda error: None) as state:
            state.task_terms = []


def paths(host: str) -> list[str]:
    """The files of one host's conversations, or of all."""
    folder = private_folder("conversations")
    return [os.path.join(folder, name) for name in files.names_in(folder) if name.startswith(host)]
