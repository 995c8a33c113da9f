"""Importing conversations from the hosts' own transcripts, and forgetting them for good."""

import glob
import json
import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from datetime import datetime
from difflib import SequenceMatcher
from functools import cache
from typing import NamedTuple

from gitmem.agents import conversation_state, keeping, turns
from gitmem.agents.hosts import CLAUDE, CODEX, NAMES
from gitmem.agents.payload import Payload
from gitmem.capture import transcript
from gitmem.capture.transcript import Step
from gitmem.errors import GitmemError
from gitmem.git import listing
from gitmem.git.repo import Repo
from gitmem.hindsight import retain
from gitmem.recall import index
from gitmem.store import conversations
from gitmem.store.conversations import Conversation, Turn
from gitmem.store.snapshot import Snapshot
from gitmem.system import files
from gitmem.text.wording import one_of

_TRANSCRIPTS = {
    CLAUDE.name: ("projects/*/*.jsonl",),
    CODEX.name: ("sessions/**/*.jsonl", "archived_sessions/**/*.jsonl"),
}
# A hook and a transcript date the same prompt within this many seconds.
_CLOCK_SLACK = 5
_LOOKUP_SECONDS = 60
# Claude Code makes its worktrees here, and deletes them afterwards.
_CLAUDE_WORKTREE = r"^\.claude/worktrees/[^/]+/"


class Imported(NamedTuple):
    """What an import counted. `conversations` gained `turns`; `forgotten` ones were left out."""

    transcripts: int
    conversations: int
    turns: int
    forgotten: int
    warnings: list[str]


def import_transcripts(repo: Repo, named: list[str]) -> Imported:
    """Add the turns that are not kept yet, from these files or from all of this repository's."""
    root_of = _worktree_finder(repo)
    found, warnings = [], []
    for path in named or _transcripts(root_of):
        try:
            found.append(_read(path, root_of, is_named=bool(named)))
        except GitmemError as error:
            if named:
                raise
            warnings.append(str(error))
    forgotten = conversations.forgotten(repo)
    # The original comes before a fork of it, which starts with a copy of its turns.
    wanted = [each for each in found if each.turns and each.id not in forgotten]
    wanted.sort(key=lambda each: each.turns[-1].time)
    all_turns = [turn for conversation in wanted for turn in conversation.turns]
    located = iter(keeping.with_code(Snapshot.disk(repo), all_turns, _LOOKUP_SECONDS))
    gone = {tuple(mark) for marks in forgotten.values() for mark in marks}
    seen = _owners(repo)
    added = []
    for each in wanted:
        new = [next(located) for _ in each.turns]
        while new and _is_copy(new[0], each.id, seen, gone):
            del new[0]
        try:
            with conversations.edit(repo, each.id) as kept:
                before = len(kept.turns)
                kept.host, kept.session = each.host, each.session
                kept.turns = list(_merged(kept.turns, new))
            added.append(max(len(kept.turns) - before, 0))
        except GitmemError as error:
            warnings.append(str(error))
        seen.update({(turn.time, turn.prompt): each.id for turn in new})
    conversations.prune(repo)
    left_out = sum(each.id in forgotten for each in found)
    return Imported(len(found), sum(map(bool, added)), sum(added), left_out, warnings)


def _worktree_finder(repo: Repo) -> Callable[[str], str | None]:
    """Return a function from a folder to its worktree: "" for another clone, None if unknown."""
    worktrees = sorted(listing.worktrees(repo), reverse=True)

    @cache
    def root_of(folder: str) -> str | None:
        if os.path.isdir(folder) and (other := Repo.find(folder)):
            return other.root if other.common_dir == repo.common_dir else ""
        return next((root for root in worktrees if f"{folder}/".startswith(f"{root}/")), None)

    return root_of


def _transcripts(root_of: Callable[[str], str | None]) -> Iterator[str]:
    for host in (CLAUDE, CODEX):
        home = glob.escape(host.path(host.folder))
        for pattern in _TRANSCRIPTS[host.name]:
            for path in sorted(glob.glob(f"{home}/{pattern}", recursive=True)):
                with suppress(GitmemError):
                    folders = (step.folder for step in transcript.steps(path) if step.folder)
                    if root_of(next(folders, "")):
                        yield path


def _read(path: str, root_of: Callable[[str], str | None], *, is_named: bool) -> Conversation:
    """Read a transcript. One that the user names may be from where this clone used to be."""
    said: list[Turn] = []
    step, is_foreign = Step(None, [], CLAUDE.name, "", "", ""), False
    first_folder = ""
    for step in transcript.steps(path):
        first_folder = first_folder or step.folder
        root = root_of(step.folder)
        if is_foreign := (root == "" or (root is None and not is_named)):
            continue
        role, text = step.message or ("", "")
        if role == turns.USER and (prompt := turns.own_words(text)):
            said.append(Turn(_time_of(step, path), prompt))
        elif role == turns.ASSISTANT and said:
            said[-1] = said[-1]._replace(reply=text)
        if not said:
            continue
        for payload in _tool_calls(step):
            start = root or first_folder or "."
            paths = [files.relative(os.path.realpath(file), start) for file in payload.files]
            inside = [re.sub(_CLAUDE_WORKTREE, "", each) for each in paths]
            said[-1] = keeping.touching(said[-1], inside, payload.edits)
    if is_foreign and is_named and not said:
        raise GitmemError(f"{path} is of another repository", f"import it in {step.folder}")
    session = step.session or os.path.realpath(path)
    found = Conversation(conversations.id_of(step.host, session), {})
    found.host, found.session = step.host, session
    found.turns = [turn._replace(reply=turns.cleaned(turn.reply)) for turn in said]
    return found


def _time_of(step: Step, path: str) -> float:
    try:
        return datetime.fromisoformat(step.timestamp).timestamp()
    except ValueError:
        return os.path.getmtime(path)


def _tool_calls(step: Step) -> Iterator[Payload]:
    """Yield each tool call as the payload that its hook would have got."""
    for name, arguments in step.calls:
        if isinstance(arguments, str):
            # Only its transcript has these spellings of Codex's shell tool.
            with suppress(AttributeError, TypeError, ValueError):
                given = json.loads(arguments)
                words = given.get("cmd") or given.get("command")
                arguments = given | {"command": words[-1] if isinstance(words, list) else words}
        fields = {"tool_name": name, "tool_input": arguments, "cwd": step.folder}
        yield Payload(json.dumps(fields).encode())


def _owners(repo: Repo) -> dict[object, str]:
    """Map the time and prompt of each kept turn to its conversation's id."""
    found: dict[object, str] = {}
    for id in conversations.listed(repo):
        with suppress(GitmemError):
            found |= {(turn.time, turn.prompt): id for turn in conversations.read(repo, id).turns}
    return found


def _is_copy(turn: Turn, id: str, owners: dict[object, str], gone: Collection[object]) -> bool:
    """Whether another conversation, kept or forgotten, had this turn."""
    near = range(int(turn.time) - _CLOCK_SLACK, int(turn.time) + _CLOCK_SLACK + 1)
    owner = owners.get((turn.time, turn.prompt), id)
    return owner != id or any((at, turn.checksum) in gone for at in near)


def _merged(kept: list[Turn], new: list[Turn]) -> Iterator[Turn]:
    """Yield the turns of both lists in order, and those with the same prompt only once."""
    old_prompts = ["".join(turn.prompt.split()) for turn in kept]
    new_prompts = ["".join(turn.prompt.split()) for turn in new]
    matcher = SequenceMatcher(None, old_prompts, new_prompts, autojunk=False)
    for how, start, end, new_start, new_end in matcher.get_opcodes():
        ours, theirs = kept[start:end], new[new_start:new_end]
        if how != "equal":
            yield from sorted(ours + theirs, key=lambda turn: turn.time)
            continue
        # The hooks lack the reply of a turn whose agent was killed.
        for one, other in zip(ours, theirs, strict=True):
            yield one if one.reply else other._replace(time=one.time)


def resolve(repo: Repo, typed: str) -> str:
    """Return the id of the kept conversation that a prefix, or a host's session id, names."""
    ids = conversations.listed(repo)
    of_session = [conversations.id_of(host, typed) for host in NAMES]
    found = [id for id in ids if (typed and id.startswith(typed)) or id in of_session]
    if len(found) != 1:
        cause = f"{typed} could be {one_of(found)}" if found else f"no conversation {typed} is kept"
        raise GitmemError(cause, "`git mem conversations list` shows their ids")
    return found[0]


def forget(repo: Repo, ids: Collection[str]) -> None:
    """Delete conversations with every copy: in hooks' state, the outboxes and the indexes."""
    sessions = set()
    for id in ids:
        with suppress(GitmemError):
            kept = conversations.read(repo, id)
            sessions.add((kept.host, kept.session))
    # The conversation itself goes after these, so that a run that fails can be repeated.
    for host, session in sessions:
        conversation_state.delete(host, session)
    conversation_state.clear_tasks()
    retain.discard_turns(repo, sessions)
    index.delete_all(repo)
    for id in ids:
        conversations.forget(repo, id)
    # A hook may have indexed it again meanwhile.
    index.delete_all(repo)
