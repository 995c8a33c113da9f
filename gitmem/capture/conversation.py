"""Turn a conversation with an agent, and the change that it led to, into drafts."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from gitmem.capture import change, mentions, transcript
from gitmem.capture.draft import Draft
from gitmem.capture.transcript import Message
from gitmem.git import commits
from gitmem.git.commits import Commit
from gitmem.git.repo import Repo
from gitmem.redact import redact
from gitmem.signals import mechanical
from gitmem.signals.lessons import Quote, find_lessons
from gitmem.signals.markers import message_markers
from gitmem.signals.prose import MAX_MESSAGE, passages, unwrap
from gitmem.signals.reasons import best_reason, gist
from gitmem.signals.titles import comment_title, statement
from gitmem.words import terms

MAX_DRAFTS = 3

_MAX_QUOTED = 900
# Added to a passage's score. An agent explains everything, and guesses aloud between tool calls.
_BY_USER, _BY_AGENT, _WHILE_WORKING, _ABOUT_THE_CHANGE = 0.04, -0.06, -0.06, 0.04
_SAME_LESSON = 0.5
_PASSING = (
    r"(?i)\b(?:let me|let's|I'll|I will|I'm going to|I need to|I (?:can't|cannot|couldn't)"
    r"|I (?:think|suspect|guess|forgot|accidentally|mistakenly)|my (?:mistake|earlier|previous)"
    r"|might|maybe|perhaps|probably|likely|would you|do you want"
    r"|can you|could you|if you|for now|sandbox)\b|让我|我来|我先|可能|也许|要不要|暂时|帮我"
)
_SPEAKERS = {"user": "the user", "assistant": "the agent"}


class Conversation(NamedTuple):
    """`messages` are redacted. `change` has no id unless it is a commit."""

    name: str
    messages: list[Message]
    change: Commit
    code: list[mentions.ChangedFile]


def read(repo: Repo, path: str, commit: Commit | None = None) -> Conversation:
    """Without a commit, the change is what is uncommitted, or else the last commit."""
    messages = [Message(role, redact(text)) for role, text in transcript.messages(path)]
    if commit is None:
        commit = commits.uncommitted(repo)
        if not any(map(mechanical.is_authored, commit.files())) and repo.commit_id("HEAD"):
            commit = commits.read(repo, "HEAD")
    return Conversation(
        os.path.basename(path), messages, commit, mentions.changed_files(repo, commit)
    )


def drafts(repo: Repo, talk: Conversation, threshold: float) -> list[Draft]:
    """Every explicit marker, then the few best reasons, each about something else."""
    marked = list(marked_drafts(repo, talk))
    # Of equals the later wins: a conversation corrects itself.
    found = sorted(_reasoned(talk), key=lambda draft: draft.score)[::-1]
    chosen: list[Draft] = []
    for draft in found:
        if draft.score < threshold or len(chosen) == MAX_DRAFTS:
            break
        if not any(_same_lesson(draft, other) for other in marked + chosen):
            chosen.append(with_sources(talk, draft))
    return marked + (chosen or _from_diff(repo, talk, threshold, explicit=False))


def marked_drafts(repo: Repo, talk: Conversation) -> Iterator[Draft]:
    for role, text in talk.messages:
        # The first line stands in for a commit's subject.
        message = "Conversation\n\n" + re.sub(
            r"(?m)^(?:[-*] )?\*\*(\w+)(?::\*\*|\*\*:)", r"\1:", text
        )
        for lesson in find_lessons(message, [], 1) if message_markers(message) else ():
            parts = (lesson.type, lesson.title, lesson.quotes, lesson.score, lesson.signal)
            yield with_sources(talk, Draft(*parts, lesson.gist, origin(talk, role)))
    yield from _from_diff(repo, talk, 1, explicit=True)


def origin(talk: Conversation, role: str = "") -> str:
    speaker = f"Said by {_SPEAKERS[role]} in" if role else "From"
    return f"{speaker} the conversation `{talk.name.replace('`', '')}`"


def with_sources(talk: Conversation, draft: Draft) -> Draft:
    cited = mentions.sources(talk.code, f"{draft.title}\n{draft.text}")
    return draft._replace(sources=cited, commit=talk.change.id) if cited else draft


def _from_diff(repo: Repo, talk: Conversation, threshold: float, *, explicit: bool) -> list[Draft]:
    """What the comments of an uncommitted change teach. A commit's are the hook's to capture."""
    if talk.change.id:
        return []
    found = change.drafts_of(repo, talk.change, talk.change.files(), threshold)
    return [draft for draft in found if draft.explicit == explicit]


def _reasoned(talk: Conversation) -> Iterator[Draft]:
    roles = [message.role for message in talk.messages]
    for (role, text), following in zip(talk.messages, [*roles[1:], "user"], strict=False):
        weight = _BY_USER if role == "user" else _BY_AGENT + _WHILE_WORKING * (following == role)
        for passage in passages(text[:MAX_MESSAGE]):
            reason = best_reason(passage, "message")
            if reason is None or re.search(_PASSING, reason.text):
                continue
            plain = reason._replace(text=_plain(reason.text), passage=_plain(passage))
            title = comment_title(plain) or statement(_plain(gist(reason)))
            score = (
                reason.score
                + weight
                + _ABOUT_THE_CHANGE * bool(mentions.sources(talk.code, passage))
            )
            is_whole = len(passage) <= _MAX_QUOTED and not re.search(_PASSING, passage)
            quote = Quote(passage if is_whole else gist(reason))
            yield Draft(
                reason.signal.type,
                title,
                (quote,),
                min(0.99, round(score, 2)),
                "conversation",
                gist(reason),
                origin(talk, role),
            )


def _plain(markdown: str) -> str:
    return unwrap(markdown.replace("**", ""))


def _same_lesson(one: Draft, other: Draft) -> bool:
    ours, theirs = set(terms(one.gist or one.text)), set(terms(other.gist or other.text))
    return len(ours & theirs) >= _SAME_LESSON * min(len(ours), len(theirs))
