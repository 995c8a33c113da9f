"""Queueing commits and conversation turns, and starting the background sender. Hooks call this."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from gitmem.config.load import Config
from gitmem.git import commits
from gitmem.git.commits import Commit
from gitmem.git.repo import Repo
from gitmem.hindsight import documents
from gitmem.hindsight.outbox import PUT, SUMMARIZE, Item, Outbox, status
from gitmem.hindsight.server import bank_name, enabled, server_of
from gitmem.store.ledger import Ledger, change_key
from gitmem.store.snapshot import Snapshot
from gitmem.system import files
from gitmem.text.keys import grouped


def queue_commit(
    repo: Repo, config: Config, commit: Commit, key: str, entries: Sequence[str] = ()
) -> None:
    """Queue a commit, read with its patch. `key` names the change, and `entries` are its drafts.

    A commit that only changes the store gets no summary, but must be queued to mirror its entries.
    """
    if enabled(config):
        server = server_of(config)
        facts = documents.commit_facts(commit, entries)
        item = Item(server.url, bank_name(repo, config), "commit", key, SUMMARIZE, facts)
        Outbox.of(repo, server).add(item)


def queue_range(repo: Repo, config: Config, revisions: str) -> Iterator[None]:
    """Queue each commit of a range but the merges, oldest first, yielding after each."""
    server, bank, ledger = server_of(config), bank_name(repo, config), Ledger(repo)
    outbox = Outbox.of(repo, server)
    drafted = grouped((e.field("commit")[:7], e.name) for e in Snapshot.disk(repo).store)
    for commit in commits.in_range(repo, revisions, oldest_first=True):
        key = change_key(repo, ledger, commit)
        if not commit.parents and repo.is_shallow():
            # Where the history is cut off, git shows every file as new.
            commit = commit._replace(patch=b"", truncated=False)
        facts = documents.commit_facts(commit, drafted.get(commit.id[:7], ()))
        outbox.add(Item(server.url, bank, "commit", key, SUMMARIZE, facts))
        yield


def queue_turn(repo: Repo | None, config: Config, bank: str, document: dict[str, object]) -> None:
    """Queue part of a conversation, which the caller has redacted, as a document of its own."""
    server, key = server_of(config), os.urandom(12).hex()
    Outbox.of(repo, server).add(Item(server.url, bank, "turn", key, PUT, document))


def discard_turns(repo: Repo, sessions: Collection[tuple[str, str]]) -> None:
    """Remove the unsent turns of these hosts' sessions from every outbox that could have them."""
    for folder in (repo.state_dir, files.user_state()):
        # No outbox is named "--", so the others are all of them.
        for outbox in Outbox(os.path.join(folder, "outbox", "--")).others():
            with outbox.lock(files.LOCK_WAIT):
                for name in outbox.names():
                    metadata = outbox.describe(name).payload.get("metadata", {})
                    if (metadata.get("agent"), metadata.get("session_id")) in sessions:
                        outbox.remove(name)


def start_sender(repo: Repo | None, config: Config) -> None:
    """Send the outbox in the background, unless it is empty."""
    if enabled(config):
        server = server_of(config)
        outbox = Outbox.of(repo, server)
        if outbox.queued() or any(other.address == outbox.address for other in outbox.others()):
            with suppress(files.Busy):
                # A sender that is running looks for new items before it ends.
                with outbox.sender_lock():
                    pass
                server.detach("send", repo.common_dir if repo else "")


def queue_warning(repo: Repo | None, config: Config) -> str:
    """One line about what the last sender ran into, or "". It asks no server."""
    queue, see = status(repo, config), "see `git mem hindsight status`"
    if queue.last_error:
        queued = f"documents queued for later: {queue.queued}"
        return f"the last send to Hindsight failed: {queue.last_error}; {queued}, {see}"
    stuck = queue.unsent - queue.queued if queue.enabled else 0
    return f"documents that cannot be sent to Hindsight: {stuck}, {see}" if stuck else ""
