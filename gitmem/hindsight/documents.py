"""The documents that the server is sent: a summary of each commit, and a copy of each entry."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from gitmem.git import commits, history, listing
from gitmem.git.commits import Commit, FileDiff
from gitmem.git.repo import Repo
from gitmem.hindsight.outbox import DELETE, PUT, VERSION, Item, Outbox
from gitmem.hindsight.server import ID_LENGTH, digest
from gitmem.markdown import sections
from gitmem.store import entry as entry_parser
from gitmem.store import layout
from gitmem.store.snapshot import Snapshot
from gitmem.system import files
from gitmem.text.redact import redact
from gitmem.text.wording import first_few

MAX_MESSAGE_CHARS = 50_000
MAX_FILES = 50
MAX_SYMBOLS = 12
_IN_STORE = f"{layout.STORE}/"
# Blob ids by path.
Blobs = dict[str, str]


def repository_id(repo: Repo) -> str:
    """The start of the first commit's id; "" in a shallow or empty clone, which lacks it."""
    # Saved, so that amending the first commit still replaces its document.
    path = os.path.join(repo.state_dir, "repository.json")
    known = str((files.read_state(path, VERSION) or {}).get("id") or "")
    if not known and not repo.is_shallow():
        known = history.root(repo, next(iter(history.default_tips(repo)), "HEAD"))[:ID_LENGTH]
        files.write_state(path, VERSION, {"id": known})
    return known


def commit_facts(commit: Commit, entries: Sequence[str]) -> dict[str, Any]:
    """Collect what a summary needs, in case the commit is pruned first. It has no diff lines."""
    diffs = commit.files()
    code = [diff for diff in diffs if not diff.path.startswith(_IN_STORE)]
    added = [diff.path for diff in diffs if diff.status == "A" and layout.is_entry(diff.path)]
    return {
        "id": commit.id,
        "author": _clean(commit.author),
        "date": commit.date,
        "message": _clean(commit.message[: 2 * MAX_MESSAGE_CHARS])[:MAX_MESSAGE_CHARS],
        "files": [[diff.path, _diffstat(diff)] for diff in code[:MAX_FILES]],
        "file_count": len(code),
        "entries": [layout.name_of(entry) for entry in [*entries, *added][:MAX_FILES]],
        "truncated": commit.truncated,
        "touches_store": len(code) < len(diffs) or commit.truncated,
        "store_only": bool(diffs) and not code and not commit.truncated,
    }


def _clean(text: str) -> str:
    """Remove secrets and e-mail addresses."""
    # Not `pkg@1.2.3`, `git@host:path` or `icon@2x.png`.
    address = r"(?<![\w.+%-])[\w.+%\[\]-]{1,64}@(?!\dx\.)(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,}\b"
    text = re.sub(r" ?<[^<>\s@]{1,64}@[^<>\s]{1,255}>", "", text)
    # A password in a URL looks like an address, and only the redactor knows where it starts.
    return re.sub(rf"{address}(?![\w.-]*:\S)", "[address]", redact(text))


def _diffstat(diff: FileDiff) -> str:
    verb = {"A": "new, ", "D": "deleted, ", "R": f"was {diff.old_path}, "}.get(diff.status, "")
    return verb + ("binary" if diff.binary else f"+{diff.added} -{diff.removed}")


def commit_document(repo: Repo, facts: dict[str, Any]) -> dict[str, Any] | None:
    """Build the retain item from saved facts and git. None if only the store changed."""
    symbols: dict[str, list[str]] = {}
    # Whatever goes wrong here, from a pruned commit to a parser's bug, must not block the queue.
    with suppress(Exception):
        commit = commits.read(repo, facts["id"])
        if facts["truncated"]:
            facts = {**facts, **_file_stats(repo, commit)}
        symbols = _symbols(repo, commit)
    if facts["store_only"]:
        return None
    return {
        "content": _text(facts, symbols),
        "timestamp": facts["date"],
        "context": "git commit",
        "tags": [],
        "metadata": {
            "commit": facts["id"],
            "author": facts["author"],
            "title": facts["message"].partition("\n")[0][:200],
        },
    }


def _file_stats(repo: Repo, commit: Commit) -> dict[str, Any]:
    """Files and line counts for a commit whose patch is too large to read."""
    rows = history.line_counts(repo, commit.id)
    code = [
        [path, "binary" if added == "-" else f"+{added} -{removed}"]
        for added, removed, path in rows
        if not path.startswith(_IN_STORE)
    ]
    store_only = bool(rows) and not code
    return {"files": code[:MAX_FILES], "file_count": len(code), "store_only": store_only}


def _symbols(repo: Repo, commit: Commit) -> dict[str, list[str]]:
    """For each file, the symbols that the commit touched, most lines first."""
    from gitmem.code.outline import Outline

    diffs = [d for d in commit.files() if d.blob and d.hunks and not d.path.startswith(_IN_STORE)]
    diffs = diffs[:MAX_FILES]
    symbols = {}
    for diff, content in zip(diffs, repo.blobs([diff.blob for diff in diffs]), strict=True):
        # A hunk that only removes lines starts at the line before the gap.
        spans = (range(h.new_start, h.new_start + (len(h.added) or 1)) for h in diff.hunks)
        owners = Outline(diff.path, content or b"").owners()
        counts = Counter(owners[line] for span in spans for line in span if line in owners)
        symbols[diff.path] = [name for name, _ in counts.most_common()]
    return symbols


def commit_phrase(commit_id: str) -> str:
    """The words by which a commit's document names it."""
    return f"Commit {commit_id[:12]} by"


def _text(facts: dict[str, Any], symbols: dict[str, list[str]]) -> str:
    # The message leads, because an embedding model reads only the start of a text.
    lines = [facts["message"], ""]
    lines.append(f"{commit_phrase(facts['id'])} {facts['author']} on {facts['date'][:10]}.")
    if facts["files"]:
        lines.append("Files:")
    for path, size in facts["files"]:
        names = symbols.get(path, [])
        touched = f": {first_few(names, MAX_SYMBOLS)}" if names else ""
        lines.append(f"- {path} ({size}){touched}")
    if unlisted := facts["file_count"] - len(facts["files"]):
        lines.append(f"- and {unlisted} more")
    if facts["entries"]:
        lines.append(f"Entries: {', '.join(dict.fromkeys(facts['entries']))}")
    return "\n".join(lines).strip()


class Mirror:
    """Keeps a document in one bank for each committed long-term entry.

    Only what this clone saw change is written or deleted, so a clone that is behind cannot remove
    its teammates' entries. The caller holds the outbox's lock.
    """

    def __init__(self, repo: Repo, outbox: Outbox, url: str, bank: str) -> None:
        self._repo, self._outbox, self._url, self._bank = repo, outbox, url, bank
        self._tip = _default_tip(repo)

    def follow_default_branch(self) -> None:
        """Catch up with the default branch, however it moved: commit, merge, pull or reset."""
        path = self._outbox.path(f"mirror-{digest(self._bank)}.json")
        last = files.read_state(path, VERSION) or {}
        if not self._tip or self._tip == last.get("tip"):
            return
        now = _entries(self._repo, self._tip)
        self._queue(last.get("entries", {}), now, keep=now)
        files.write_state(path, VERSION, {"tip": self._tip, "entries": now})

    def follow_commit(self, commit: str) -> None:
        """Mirror a commit on another branch. It deletes no entry that the default branch has."""
        repo, tip = self._repo, self._tip
        if tip and history.contains(repo, tip, commit):
            return
        parent = repo.commit_id(f"{commit}^")
        before = _entries(repo, parent) if parent else {}
        self._queue(before, _entries(repo, commit), keep=_entries(repo, tip) if tip else before)

    def _queue(self, before: Blobs, after: Blobs, keep: Blobs) -> None:
        """Queue the writes that turn `before` into `after`, but delete no entry of `keep`."""
        changed = [path for path, blob in after.items() if before.get(path) != blob]
        for path, data in zip(changed, self._repo.blobs([after[p] for p in changed]), strict=True):
            entry = entry_parser.parse(path, data or b"")
            if entry.status == "archived":
                if path not in keep or keep[path] == after[path]:
                    self._add(path, DELETE, {})
            elif data and entry.readable:
                self._add(path, PUT, _entry_document(entry, data))
        for path in before:
            if path not in after and path not in keep:
                self._add(path, DELETE, {})

    def _add(self, path: str, action: str, payload: dict[str, Any]) -> None:
        name = layout.name_of(path)
        self._outbox.add(Item(self._url, self._bank, "entry", name, action, payload))


def _entry_document(entry: entry_parser.Entry, data: bytes) -> dict[str, Any]:
    body = sections.body(files.text_of(data)).strip()
    titled = entry.title in body.partition("\n")[0]
    return {
        "content": body if titled else f"# {entry.title}\n\n{body}",
        "timestamp": entry.created.isoformat() if entry.created else "unset",
        "context": f"project {entry.layer}",
        "tags": [f"layer:{entry.layer}"],
        "metadata": {"entry": entry.name, "title": entry.title},
    }


def _entries(repo: Repo, commit: str) -> Blobs:
    """The blob of each long-term entry in a commit, unless it is a symlink or superseded."""
    store = Snapshot.commit(repo, commit).store
    current = {e.path for e in store if not e.short_term and not store.superseded_by(e)}
    listed = listing.in_commit(repo, commit, layout.STORE).items()
    return {path: blob for path, (mode, blob) in listed if path in current and mode[:3] == "100"}


def _default_tip(repo: Repo) -> str:
    """The later of the default branch here and at origin; "" while they have diverged."""
    tips = history.default_tips(repo)
    latest = (tip for tip in tips if all(history.contains(repo, tip, other) for other in tips))
    return next(latest, "")
