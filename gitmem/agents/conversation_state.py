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
    """What was injected into one conversation, and its turns that wait to go to Hindsight."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.shown: list[str] = fields.get("shown", [])  # the keys of what was injected
        self.spent: int = fields.get("spent", 0)  # its characters since the last prompt
        self.answered: list[int] = fields.get("answered", [])  # checksums of the last events
        self.task_terms: list[int] = fields.get("task_terms", [])  # of the last task: see `Task`
        self.compacted: bool = fields.get("compacted", False)
        self.prompts: list[str] = fields.get("prompts", [])  # those that wait for a reply
        self.reply: int = fields.get("reply", 0)  # the last reply's checksum
        self.recent: list[list[str]] = fields.get("recent", [])  # messages, as [role, text]
        # The turns that wait for the outbox, and where they belong.
        self.batch: list[list[list[str]]] = fields.get("batch", [])
        self.session: str = fields.get("session", "")
        self.folder: str = fields.get("folder", "")
        self.server: str = fields.get("server", "")
        self.bank: str = fields.get("bank", "")
        self.work_tree: int = fields.get("work_tree", 0)  # its checksum when last checked
        self.violations: list[str] = fields.get("violations", [])  # what that check found
        self.may_send_back: bool = fields.get("may_send_back", True)  # at most once in a turn


def private_folder(name: str) -> str:
    """A folder in the user's state that nobody else can enter, created if need be."""
    folder = os.path.join(files.user_state(), name)
    with suppress(OSError):
        os.makedirs(folder, mode=0o700, exist_ok=True)
    return folder


def path_of(host: str, session: str, subagent: str = "") -> str:
    """Return the state's file. A subagent has a separate context, and so a separate file."""
    plain = re.sub(r"[^A-Za-z0-9-]", "", session)[:64]
    checksum = zlib.crc32(f"{session}\0{subagent}".encode())
    return os.path.join(private_folder("conversations"), f"{host}-{plain}-{checksum:08x}.json")


def read(path: str) -> ConversationState:
    return ConversationState(files.read_state(path, _VERSION) or {})


@contextmanager
def edit(path: str, log: Callable[[str], None]) -> Iterator[ConversationState]:
    """Lock, read and save the state, or yield an empty one. Be brief: hooks run in parallel."""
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
    prefix = path_of(host, session).rpartition("-")[0]
    with files.user_lock():
        for path in paths(""):
            if path.rpartition("-")[0] == prefix or path.endswith(".tmp"):
                os.unlink(path)


def clear_tasks(host: str = "") -> None:
    """Drop the last prompts' checksums, which are saved even if conversations are not kept."""
    for path in paths(host):
        with edit(path, lambda error: None) as state:
            state.task_terms = []


def paths(host: str) -> list[str]:
    """The files of one host's conversations, or of all."""
    folder = private_folder("conversations")
    return [os.path.join(folder, name) for name in files.names_in(folder) if name.startswith(host)]
