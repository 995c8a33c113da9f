"""Sending the outbox to its server, in the background or while the user waits."""

import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property

from gitmem.errors import GitmemError, NewerFormat
from gitmem.git.repo import GitFailed, Repo
from gitmem.hindsight import connection, documents
from gitmem.hindsight.client import Client
from gitmem.hindsight.documents import Mirror
from gitmem.hindsight.outbox import ASIDE, DELETE, PUT, SUMMARIZE, Item, Outbox
from gitmem.hindsight.server import Server, digest, origin_tag
from gitmem.system import Progress, files, http

MAX_IN_FLIGHT = 24
MAX_ATTEMPTS = 5
OPERATION_LIFETIME = 6 * 3600
_MAX_REMEMBERED_BANKS = 200
_MAX_ERRORS_IN_A_ROW = 3
_RUNNING = ("pending", "processing")
_BAD_ITEM = (400, 413, 422)
# Each kind's retain strategy. Hindsight's coding agents define these in the bank that we share, and
# default to `git`, which would read an entry as a diff. A bank that lacks one uses its default.
_STRATEGIES = {"commit": "git", "entry": "document", "turn": "conversation"}
# Seconds that a sender retries while nothing is stored. After that, the next commit starts one.
BACKGROUND_TIMEOUT, FOREGROUND_TIMEOUT = 60.0, 20.0
# An LLM can take minutes over a document that the server has accepted.
OPERATION_TIMEOUT = 600.0
_LOCK_WAIT = 120.0
_OVERLOADED = (429, 503)


class Delivery:
    """Sends one outbox to its server, and counts the documents that are `stored`."""

    def __init__(self, repo: Repo | None, server: Server) -> None:
        self.repo, self.server = repo, server
        self.outbox = Outbox.of(repo, server)
        self.stored = 0
        self._repository_id = cache(self._find_repository_id)
        self._errors_in_a_row = 0
        self._origin_tags = [origin_tag(repo)] if repo else []

    @cached_property
    def _client(self) -> Client:
        return Client(self.server.url, self.server.token)

    def drain(self, report: Progress | None = None) -> GitmemError | None:
        """Make passes until nothing is left to wait for, and return what ended them early.

        A `report` means that a user is waiting, so an outage ends the run at once.
        """
        outbox, last_progress = self.outbox, time.monotonic()
        while queued := outbox.queued():
            if report:
                report(self.stored, self.stored + len(queued))
            health = outbox.health()
            wait = health.next_try - time.time()
            # A wait beyond any that we set means that the clock was put back, and is ignored.
            if http.MAX_BACKOFF < wait <= http.MAX_RETRY_AFTER:
                return GitmemError(health.error, f"it asks us to try again in {wait:.0f} s")
            if 0 < wait <= http.MAX_BACKOFF:
                # In short sleeps, because `git mem retain` may end the back-off early.
                time.sleep(min(wait, 0.5))
                continue
            idle = time.monotonic() - last_progress
            try:
                is_waiting = self.step()
            except http.HttpError as error:
                failures = health.failures + 1
                next_try = time.time() + http.backoff(failures, error.retry_after)
                outbox.update_health(
                    error=error.cause, refused=error.refused, failures=failures, next_try=next_try
                )
                may_retry = error.status in _OVERLOADED if report else error.transient
                if not may_retry or idle >= (FOREGROUND_TIMEOUT if report else BACKGROUND_TIMEOUT):
                    return error
                is_waiting = True
            except GitmemError as error:
                # For the next hook to report, as when the daemon does not start.
                if not isinstance(error, files.Busy):
                    outbox.update_health(error=error.cause)
                return error
            if not set(queued).issubset(outbox.queued()):
                last_progress, idle = time.monotonic(), 0
            elif not is_waiting and outbox.queued() == queued:
                break
            if idle > OPERATION_TIMEOUT:
                return GitmemError("the server is still working on what it accepted", "try later")
            time.sleep(min(0.1 + idle / 5, 5) if is_waiting else 0)
        return None

    def step(self) -> bool:
        """Make one pass, and return whether to wait for more. A server fault raises HttpError."""
        if self.server.daemon:
            connection.wait_for_daemon(self.server)
        with self.outbox.lock(_LOCK_WAIT):
            waiting = self._errors_in_a_row = 0
            for writes in self.outbox.by_document():
                with suppress(NewerFormat):
                    waiting += 1 if self._advance(writes) else 0
                if waiting >= MAX_IN_FLIGHT:
                    break
            self.outbox.update_health(error="", refused=False, failures=0, next_try=0)
        return bool(waiting)

    def prepare_all(self) -> set[str]:
        """Build the document of each queued commit, and return the names of the queued items."""
        names = self.outbox.queued()
        for name in names:
            with self.outbox.lock(_LOCK_WAIT), suppress(NewerFormat):
                self._prepare(name)
        return set(names)

    def _prepare(self, name: str) -> Item | None:
        """Return the item ready to send, or None if it is damaged or there is nothing to send."""
        item = self.outbox.read(name)
        if item is None or item.action != SUMMARIZE or self.repo is None:
            return item
        # A pruned commit, or a partial clone that is offline, must not hold up the summary.
        with suppress(GitFailed, NewerFormat):
            mirror = Mirror(self.repo, self.outbox, item.server, item.bank)
            mirror.follow_default_branch()
            if item.payload["touches_store"]:
                mirror.follow_commit(item.payload["id"])
        document = documents.commit_document(self.repo, item.payload)
        if document is None:
            self.outbox.remove(name)
            return None
        item = item._replace(action=PUT, payload=document)
        self.outbox.save(name, item)
        return item

    def _advance(self, writes: list[str]) -> bool:
        """Take one document's next step, and return whether it is still to be waited for."""
        *older, name = writes
        for old_name in older:
            old = self.outbox.read(old_name)
            # A write that is under way could land after the one that replaces it.
            if old and old.operation and self._state(old)[0] in _RUNNING:
                return True
            self.outbox.remove(old_name)
        if name.endswith(ASIDE):
            return False
        if (item := self._prepare(name)) is None:
            with suppress(FileNotFoundError):
                self.outbox.set_aside(name)
            return False
        if not item.operation and 0 < item.due - time.time() <= http.MAX_BACKOFF:
            return True
        try:
            is_waiting = self._confirm(name, item) if item.operation else self._send(name, item)
        except http.HttpError as error:
            if error.status in _BAD_ITEM:
                return self._failed(name, item._replace(attempts=MAX_ATTEMPTS), error.cause)
            # A 500 or a broken connection may be this item's fault, if the server otherwise works.
            self._errors_in_a_row += 1
            by_item = error.status in (0, 409, 500) and self._errors_in_a_row < _MAX_ERRORS_IN_A_ROW
            if by_item and self._client.accepts_key():
                return self._failed(name, item, error.cause)
            raise
        self._errors_in_a_row = 0
        return is_waiting

    def _state(self, item: Item) -> tuple[str, str]:
        state, error = self._client.operation(item.bank, item.operation)
        if state in _RUNNING and time.time() > item.due:
            return "never finished", ""
        return state, error

    def _confirm(self, name: str, item: Item) -> bool:
        """Check on an item's operation, and return whether to keep waiting for the item."""
        state, error = self._state(item)
        if state in _RUNNING:
            return True
        # A cancelled operation was stopped on purpose, by someone on the server.
        if state in ("completed", "cancelled"):
            self.outbox.remove(name)
            self.stored += 1 if state == "completed" else 0
            return False
        return self._failed(name, item, f"the server's operation ended as: {error or state}")

    def _send(self, name: str, item: Item) -> bool:
        document = self._document_id(item)
        if item.action == DELETE:
            self._client.delete(item.bank, document)
            self.outbox.remove(name)
            self.stored += 1
            return False
        self._set_missions(item.bank)
        # Saved first, so that after a crash we ask how it went and do not send it twice. Always
        # a new id: the server answers a used one with success, and stores nothing.
        item = item._replace(operation=str(uuid.uuid4()), due=time.time() + OPERATION_LIFETIME)
        self.outbox.save(name, item)
        tags = [*item.payload["tags"], "gitmem", f"gitmem:{item.kind}", *self._origin_tags]
        body = {**item.payload, "document_id": document, "tags": tags}
        body["strategy"] = _STRATEGIES[item.kind]
        try:
            operation = self._client.retain(item.bank, body, item.operation)
        except http.HttpError as error:
            if 0 < error.status < 500 or error.status == 503:
                self.outbox.save(name, item._replace(operation="", due=0))
            raise
        self.outbox.save(name, item._replace(operation=operation))
        return True

    def _document_id(self, item: Item) -> str:
        prefix = f"gitmem:{self._repository_id(item.bank)}:{item.kind}:"
        if item.kind == "commit" and self.repo and self.repo.is_shallow():
            # Where history is cut off, a commit's key may not be the one that full clones give it.
            phrase = documents.commit_phrase(item.payload["metadata"]["commit"])
            sent = self._client.document_tagged(item.bank, "gitmem:commit", phrase)
            if sent.startswith(prefix):
                return sent
        return prefix + item.key

    def _failed(self, name: str, item: Item, error: str) -> bool:
        """Count a failure against an item, and return whether it gets another attempt."""
        attempts = item.attempts + 1
        due = time.time() + http.backoff(attempts)
        self.outbox.save(name, item._replace(operation="", due=due, attempts=attempts, error=error))
        if attempts >= MAX_ATTEMPTS:
            self.outbox.set_aside(name)
        return attempts < MAX_ATTEMPTS

    def _set_missions(self, bank: str) -> None:
        done = self.outbox.health().banks
        if bank in done or not self.server.missions:
            return
        try:
            self._client.set_default_missions(bank, self.server.missions)
        except http.HttpError as error:
            # The next write tries again, unless the server has switched its config API off.
            if error.transient or error.status == 401:
                return
        self.outbox.update_health(banks=[*done, bank][-_MAX_REMEMBERED_BANKS:])

    def _find_repository_id(self, bank: str) -> str:
        if self.repo is None:
            return "none"
        if known := documents.repository_id(self.repo):
            return known
        # A clone with no first commit takes the id that others used, else one from the origin.
        tag = self._origin_tags[0]
        parts = self._client.document_tagged(bank, tag).split(":")  # gitmem:ID:KIND:KEY
        return parts[1] if len(parts) > 3 else tag.rpartition(":")[2]


def send_in_background(repo: Repo | None, server: Server) -> None:
    """Empty the outbox, unless another sender is already at work."""
    delivery = Delivery(repo, server)
    outbox = delivery.outbox
    with suppress(files.Busy):
        while True:
            with outbox.sender_lock():
                _adopt(outbox, server.url)
                # Before any wait or request: the commits may be gone when the server is back.
                seen = delivery.prepare_all()
                if delivery.drain():
                    delivery.prepare_all()
                    return
            # Whoever queued while we held the lock could not start a sender.
            if seen.issuperset(outbox.queued()):
                return


def send_now(
    repo: Repo | None, server: Server, bank: str, report: Progress
) -> tuple[int, GitmemError | None]:
    """Send everything, ignoring back-off. Returns how many were stored, and what stopped us."""
    delivery = Delivery(repo, server)
    outbox = delivery.outbox
    for other in outbox.others():
        # Wait for its sender, which may be about to learn that the old key is refused.
        with suppress(files.Busy), other.sender_lock(3 if other.address == outbox.address else 0):
            pass
    _adopt(outbox, server.url, lambda other: other.key == outbox.key)
    with outbox.lock(_LOCK_WAIT):
        outbox.update_health(failures=0, next_try=0)
        for name in outbox.aside():
            outbox.requeue(name, outbox, server.url)
        if repo:
            with suppress(GitFailed):
                Mirror(repo, outbox, server.url, bank).follow_default_branch()
    error = delivery.drain(report)
    return delivery.stored, error


def redirect(repo: Repo | None, server: Server) -> None:
    """Move to this server's outbox what was queued for a server that it has replaced."""
    outbox = Outbox.of(repo, server)
    _adopt(outbox, server.url, lambda other: other.profile == outbox.profile)


def discard(repo: Repo | None, server: Server) -> int:
    """Drop what was set aside, or queued for a server or key that is no longer set."""
    outbox, dropped = Outbox.of(repo, server), 0
    for box in (outbox, *outbox.held()):
        with box.lock(_LOCK_WAIT):
            names = box.aside() if box is outbox else box.names()
            for name in names:
                with suppress(NewerFormat):
                    box.read(name)
                    box.remove(name)
                    dropped += 1
    return dropped


def _adopt(outbox: Outbox, url: str, also: Callable[[Outbox], bool] = lambda _: False) -> None:
    """Take over the items queued for this server under another key, and from outboxes in `also`.

    A key may select an account, so items move only if their key was missing or refused.
    """
    for other in outbox.others():
        with suppress(NewerFormat):
            is_rekeyed = (outbox.profile, outbox.address) == (other.profile, other.address)
            had_no_key = other.key == digest(url, "")
            if also(other) or (is_rekeyed and (had_no_key or other.health().refused)):
                with other.lock(_LOCK_WAIT):
                    for name in other.names():
                        other.requeue(name, outbox, url)
