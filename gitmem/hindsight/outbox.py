"""The durable queue, with one folder for each server and key and one file for each write."""

import os
import time
from collections import Counter
from contextlib import AbstractContextManager, suppress
from typing import Any, NamedTuple

from gitmem.config.load import Config
from gitmem.errors import NewerFormat
from gitmem.git.repo import Repo
from gitmem.hindsight.server import Server, bank_name, digest, enabled, server_of
from gitmem.system import files
from gitmem.text.keys import grouped
from gitmem.text.redact import redact, redact_json

VERSION = 1
PUT, DELETE, SUMMARIZE = "put", "delete", "summarize"
_QUEUED, ASIDE = ".item", ".aside"
_MAX_LISTED = 5


class Item(NamedTuple):
    """One write to one document, already redacted.

    `payload` is a retain item for PUT, and a commit's facts for SUMMARIZE, which the sender turns
    into a PUT. `operation` is set from just before the request until its outcome is known. `due`
    is then when we stop waiting for it, and otherwise the earliest time for the next attempt.
    """

    server: str
    bank: str
    kind: str
    key: str
    action: str
    payload: dict[str, Any]
    operation: str = ""
    due: float = 0
    attempts: int = 0
    error: str = ""


class Health(NamedTuple):
    """How the last attempt went, and the banks whose missions have been set."""

    error: str = ""
    refused: bool = False
    failures: int = 0
    next_try: float = 0
    banks: tuple[str, ...] = ()


class Outbox:
    """One server's queue, in a folder named by digests of the profile, address and key.

    An item's name is its time and a digest of its document. Anyone may add one; only the holder
    of `lock` changes or removes one.
    """

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.profile, self.address, self.key = os.path.basename(folder).split("-")

    @classmethod
    def of(cls, repo: Repo | None, server: Server) -> "Outbox":
        name = f"{digest(server.profile)}-{digest(server.url)}-{digest(server.url, server.token)}"
        return cls(os.path.join(repo.state_dir if repo else files.user_state(), "outbox", name))

    def others(self) -> list["Outbox"]:
        """The outboxes beside this one, for other servers or keys, that are not empty."""
        parent, this = os.path.split(self.folder)
        names = (name for name in files.names_in(parent) if name != this and name.count("-") == 2)
        boxes = (Outbox(os.path.join(parent, name)) for name in names)
        return [box for box in boxes if box.names()]

    def held(self) -> list["Outbox"]:
        """Those of `others` that this profile filled, under an earlier server or key."""
        return [other for other in self.others() if other.profile == self.profile]

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def lock(self, timeout: float) -> AbstractContextManager[None]:
        return files.lock(self.path("items.lock"), timeout)

    def sender_lock(self, timeout: float = 0) -> AbstractContextManager[None]:
        """The lock that the one background sender keeps for as long as it runs."""
        return files.lock(self.path("sender.lock"), timeout)

    def names(self) -> list[str]:
        return [name for name in files.names_in(self.folder) if name.endswith((_QUEUED, ASIDE))]

    def queued(self) -> list[str]:
        return [name for name in self.names() if name.endswith(_QUEUED)]

    def aside(self) -> list[str]:
        return [name for name in self.names() if name.endswith(ASIDE)]

    def by_document(self) -> list[list[str]]:
        """The names of each document's writes, oldest first."""
        groups = grouped((_stem(name).partition("-")[2], name) for name in self.names())
        return list(groups.values())

    def add(self, item: Item) -> None:
        item = item._replace(key=redact(item.key), payload=redact_json(item.payload))
        self.save(f"{time.time_ns():020}-{digest(item.bank, item.kind, item.key)}{_QUEUED}", item)

    def read(self, name: str) -> Item | None:
        """Return an item, or None if it is gone or damaged."""
        try:
            return Item(**files.read_state(self.path(name), VERSION) or {})
        except TypeError:
            return None

    def describe(self, name: str) -> Item:
        """The item, or for a file that cannot be read, a stand-in whose `error` says why."""
        error = "it is damaged"
        try:
            if item := self.read(name):
                return item
        except NewerFormat as newer:
            error = str(newer)
        return Item("another server", "", "file", self.path(name), "", {}, error=error)

    def save(self, name: str, item: Item) -> None:
        files.write_state(self.path(name), VERSION, item._asdict())

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.path(name))

    def set_aside(self, name: str) -> None:
        os.replace(self.path(name), self.path(_stem(name) + ASIDE))

    def requeue(self, name: str, target: "Outbox", url: str) -> None:
        """Reset an item's attempts and queue it here or in another outbox, in the same order."""
        with suppress(NewerFormat):
            if item := self.read(name):
                self.save(name, item._replace(server=url, operation="", due=0, attempts=0))
                os.makedirs(target.folder, exist_ok=True)
                os.replace(self.path(name), target.path(_stem(name) + _QUEUED))

    def health(self) -> Health:
        try:
            return Health(**files.read_state(self.path("health.json"), VERSION) or {})
        except TypeError:
            return Health()

    def update_health(self, **changes: Any) -> None:
        health = self.health()._replace(**changes)
        files.write_state(self.path("health.json"), VERSION, health._asdict())


def _stem(name: str) -> str:
    return name.rpartition(".")[0]


class QueueStatus(NamedTuple):
    """What is waiting to be sent. `set_aside` has each refused item's kind, key, title and error.

    `held` counts, by address, what was queued for a server or key that is no longer set.
    """

    enabled: bool
    url: str
    daemon: bool
    bank: str
    queued: int
    set_aside: list[dict[str, str]]
    held: dict[str, int]
    last_error: str

    @property
    def unsent(self) -> int:
        return self.queued + len(self.set_aside) + sum(self.held.values())

    def rows(self) -> list[tuple[str, str]]:
        """The labelled lines that the status commands print."""
        if not self.enabled:
            off = [("Hindsight", "off; `git mem hindsight connect` turns it on")]
            return off + [("Held", f"{n} queued for {url}") for url, n in self.held.items()]
        waiting = f"{self.queued} waiting; `git mem retain` sends now"
        rows = [
            ("Hindsight", f"{self.url} (local daemon)" if self.daemon else self.url),
            ("Bank", self.bank),
            ("Queue", waiting if self.queued else "empty"),
        ]
        if self.last_error:
            rows.append(("Last error", self.last_error))
        return rows + self.stuck()

    def stuck(self) -> list[tuple[str, str]]:
        """The rows for what will not be sent unless the user acts."""
        rows = [
            ("Set aside", f"{item['kind']} {item['title'] or item['key']}: {item['error']}")
            for item in self.set_aside[:_MAX_LISTED]
        ]
        if self.set_aside:
            step = "`git mem retain` tries again, and `git mem retain --discard` gives up"
            rows.append(("Set aside", f"{len(self.set_aside)} in all; {step}"))
        for url, count in self.held.items():
            where = "with another key" if url == self.url else f"for {url}"
            step = "`git mem retain --redirect` sends to this server, and `--discard` gives up"
            rows.append(("Held", f"{count} queued {where}; {step}"))
        return rows


def status(repo: Repo | None, config: Config) -> QueueStatus:
    """The state of the queue, from the settings and the outbox alone. It asks no server."""
    server = server_of(config)
    outbox = Outbox.of(repo, server)
    held: Counter[str] = Counter()
    boxes = outbox.held() if enabled(config) else [outbox, *outbox.held()]
    for box in boxes:
        if names := box.names():
            held[box.describe(names[0]).server] += len(names)
    if not enabled(config):
        return QueueStatus(False, "", False, "", 0, [], dict(held), "")
    queued = outbox.queued()
    try:
        error = outbox.health().error if queued else ""
    except NewerFormat as newer:
        error = str(newer)
    errors = (outbox.describe(name).error for name in queued[:_MAX_LISTED])
    error = error or next(filter(None, errors), "")
    aside = []
    for item in map(outbox.describe, outbox.aside()):
        title = item.payload.get("metadata", {}).get("title", "")
        aside.append({"kind": item.kind, "key": item.key, "title": title, "error": item.error})
    bank, daemon = bank_name(repo, config), bool(server.daemon)
    return QueueStatus(True, server.url, daemon, bank, len(queued), aside, dict(held), error)
