"""Drafting from a conversation's explicit markers, and citing the changed code that it names."""

import os
import re
from collections import deque
from typing import NamedTuple

from gitmem.capture import sources, transcript, worth
from gitmem.capture.comments import CODE_NAME
from gitmem.capture.draft import Draft, MinedChange
from gitmem.capture.lessons import find_lessons, mine
from gitmem.capture.transcript import Message
from gitmem.git import commits
from gitmem.git.commits import Commit
from gitmem.git.repo import Repo
from gitmem.store import items
from gitmem.text.paths import is_support
from gitmem.text.redact import redact
from gitmem.text.wording import count

MAX_MESSAGE = 100_000  # Characters. The start is kept.
MAX_CONVERSATION = 2_000_000  # Characters. The end is kept.
_MAX_FILES = 30
_SPEAKERS = {"user": "the user", "assistant": "the agent"}


class Conversation(NamedTuple):
    """A redacted transcript and its change. `changed` has the change's citations."""

    name: str
    messages: list[Message]
    change: MinedChange
    changed: list[str]
    warnings: list[str]


def read(repo: Repo, path: str, threshold: float, commit: Commit | None = None) -> Conversation:
    """Read a transcript. Its change is `commit`, else what is uncommitted, else HEAD."""
    kept: deque[Message] = deque()
    too_long: list[int] = []
    size = dropped = 0
    for role, text in transcript.messages(path, too_long.append):
        if len(text) > MAX_MESSAGE:
            # Half a secret matches no pattern, so the last word goes too.
            text = text[:MAX_MESSAGE].rpartition(" ")[0] or text[:MAX_MESSAGE]
        kept.append(Message(role, text))
        size += len(text)
        while size > MAX_CONVERSATION:
            size -= len(kept.popleft().text)
            dropped += 1
    messages, warnings = [Message(role, redact(text)) for role, text in kept], []
    if too_long:
        lines, megabytes = count(len(too_long), "line"), transcript.MAX_LINE // 1_000_000
        warnings.append(f"{path}: skipped {lines} of over {megabytes} MB, from line {too_long[0]}")
    if dropped:
        cause = f"{path} is long, so its first {count(dropped, 'message')} went unread"
        warnings.append(f"{cause}; split the file to learn from all of it")

    change = mine(commit or commits.uncommitted(repo), threshold)
    if not commit and not any(map(worth.is_authored, change.diffs)) and repo.commit_id("HEAD"):
        change = mine(commits.read(repo, "HEAD"), threshold)
    diffs = sorted(change.diffs, key=lambda diff: is_support(diff.path))[:_MAX_FILES]
    rev = "HEAD" if change.commit.id else ""
    changed = [item for diff in diffs for item in sources.cite(repo, [diff], (), rev)]
    return Conversation(os.path.basename(path), messages, change, changed, warnings)


def drafts(repo: Repo, talk: Conversation, *, markers_only: bool = False) -> list[Draft]:
    """Return a draft for each marker, and for what the comments of an uncommitted change teach."""
    found = []
    for role, text in talk.messages:
        plain = re.sub(r"(?m)^(?:[-*] )?\*\*(\w+)(?::\*\*|\*\*:)", r"\1:", text)
        # The first line stands in for a commit's subject.
        for draft in find_lessons(f"Conversation\n\n{plain}", [], 1):
            found.append(with_sources(repo, talk, draft._replace(origin=origin(talk, role))))
    # A commit's comments are the hook's to capture.
    in_code = [] if talk.change.commit.id else sources.cited_drafts(repo, talk.change)
    return found + [draft for draft in in_code if draft.explicit or not markers_only]


def origin(talk: Conversation, role: str = "") -> str:
    speaker = f"Said by {_SPEAKERS[role]} in" if role else "From"
    return f"{speaker} the conversation `{talk.name.replace('`', '')}`"


def with_sources(repo: Repo, talk: Conversation, draft: Draft) -> Draft:
    """Cite the changed files that a draft names, or whose code it names."""
    commit, diffs, _ = talk.change
    text = f"{draft.title}\n{draft.text}"
    names = set(re.findall(CODE_NAME, text))
    words = {word.removesuffix("s") for word in re.findall(r"[a-z0-9_-]+", text.lower())}

    cited = [item for item in talk.changed if items.parse(item).symbol.rpartition(".")[2] in names]
    if not cited:
        named = []
        for diff in diffs:
            stem = diff.path.rpartition("/")[2].partition(".")[0].lower().removesuffix("s")
            lines = "\n".join(line for hunk in diff.hunks for line in hunk.added + hunk.removed)
            if (names | words) & {stem, *re.findall(CODE_NAME, lines)}:
                named.append(diff)
        cited += sources.cite(repo, named, (), "HEAD" if commit.id else "")
    chosen = tuple(cited[: sources.MAX_SOURCES])
    return draft._replace(sources=chosen, commit=commit.id) if chosen else draft
