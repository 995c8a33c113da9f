"""After an agent's commit: reminding it to record the reasons that the user gave for that code."""

import os
import re
import shlex
import zlib
from contextlib import suppress

from gitmem.agents.event import Event
from gitmem.capture import sources
from gitmem.errors import GitmemError
from gitmem.git import commits
from gitmem.git.commits import Commit
from gitmem.git.repo import Repo
from gitmem.recall import passages, reasons
from gitmem.recall.reasons import Place
from gitmem.recall.results import CONVERSATION, Reason
from gitmem.store import conversations, items
from gitmem.store.conversations import OWNER, Conversation
from gitmem.store.similarity import SimilarEntries
from gitmem.store.store import Store
from gitmem.system import files
from gitmem.text.sentences import sentences
from gitmem.text.wording import excerpt

_MAX_FILES, _MAX_COMMANDS = 20, 2
_MIN_SCORE = 0.4  # of a passage; it leaves out most of those about code that was only read
_MIN_COVERAGE = 0.6  # an entry with this share of a reason's words already records it
_MAX_TITLE, _MAX_QUOTE = 80, 2_200
_RECORD = (
    "The user gave a reason for the code that you committed, and no entry holds it, so teammates "
    "will not see it. Record it now: keep the quoted words, and improve the title."
)
_NO_STORE = " Ask the user first, as `git mem init` adds files and hooks."


def after_commit(event: Event, repo: Repo, store: Store) -> list[str]:
    """Return the lines that tell the agent to record them. Each reason comes up only once."""
    id = conversations.id_of(event.host.name, event.payload.session)
    if not (commit := _just_made(repo, conversations.read(repo, id))):
        return []
    similar, commands = SimilarEntries(records=True), list[str]()
    for diff in [each for each in commit.files() if each.status != "D"][:_MAX_FILES]:
        starts = [(max(hunk.new_start, 1), max(len(hunk.added), 1)) for hunk in diff.hunks]
        place = Place(diff.path, [(at, at + size - 1) for at, size in starts], rev=commit.id)
        found = reasons.at(repo, store, place, seconds=0, reader=OWNER)
        quoted = [each for each in found if each.kind == CONVERSATION and each.score >= _MIN_SCORE]
        quoted.sort(key=lambda each: (each.date, each.line))
        pairs = [(passage, _claim_new_reason(repo, passage, store, similar)) for passage in quoted]
        if new := [(passage, why) for passage, why in pairs if why]:
            labels = [items.parse(each).label for each in sources.cite(repo, [diff], ())]
            command = _command(new, labels or [diff.path])
            commands.append(command if event.store else f"git mem init && {command}")
        if len(commands) == _MAX_COMMANDS:
            break
    return [_RECORD if event.store else _RECORD + _NO_STORE, *commands] if commands else []


def _just_made(repo: Repo, kept: Conversation) -> Commit | None:
    """Return HEAD, if it was committed in this turn. The shell line may have failed."""
    path = os.path.join(repo.git_dir, "COMMIT_EDITMSG")
    with suppress(GitmemError, OSError):
        commit, message = commits.read(repo, "HEAD"), files.read_text(path)
        is_new = not kept.turns or os.path.getmtime(path) >= kept.turns[-1].time - 1
        if is_new and message and commit.subject in message.text:
            return commit
    return None


def _claim_new_reason(repo: Repo, passage: Reason, store: Store, similar: SimilarEntries) -> str:
    """Return a passage's first reason that no entry has, and mark all such as reminded."""
    prompts = re.findall(r"(?ms)^User: (.*?)(?=^(?:User|Agent): |\Z)", passage.text)
    given = filter(passages.explains, sentences("\n\n".join(prompts)))
    unrecorded = {
        zlib.crc32(each.encode()): each
        for each in given
        if not any(match.covered >= _MIN_COVERAGE for _, match in similar.nearest(store, each))
    }
    with conversations.edit(repo, passage.ref, wait=2) as kept:
        new = [checksum for checksum in unrecorded if checksum not in kept.reminded]
        kept.reminded += new
    return unrecorded[new[0]] if new else ""


def _command(quoted: list[tuple[Reason, str]], labels: list[str]) -> str:
    """Build a `git mem add` that quotes the passages or, if they are too long, their reasons."""
    body = shlex.quote(" ".join(f'On {each.date}: "{each.text}"' for each, _ in quoted))
    if len(body) > _MAX_QUOTE:
        body = shlex.quote(" ".join(f'On {each.date}: "{why}"' for each, why in quoted))
    _, last_reason = quoted[-1]
    title = shlex.quote(excerpt(last_reason, _MAX_TITLE).lstrip("- "))
    cited = [shlex.quote(f"--source={label}") for label in labels]
    return " ".join(["git mem add decision", title, *cited, "--body", body])
