"""Keeping a conversation's turns in its repository, and looking up the code that they name."""

import time
from collections.abc import Iterable
from operator import attrgetter

from gitmem.agents.event import Event
from gitmem.agents.hosts import COMPACT, END, PROMPT, START, STOP
from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.store import conversations
from gitmem.store.conversations import Reader, Turn
from gitmem.store.snapshot import Snapshot
from gitmem.system import files

_LOCK_SECONDS, _LOOKUP_SECONDS = 2, 0.5
_MAX_FILES = 50
_MAX_MEANINGS = 3  # a name that means more places is ambiguous


def reader(event: Event) -> Reader | None:
    """Return who reads kept turns, or None if this host keeps none. A subagent has seen none."""
    if event.host.name not in event.config.agents.keep_hosts:
        return None
    id = conversations.id_of(event.host.name, event.payload.session)
    return Reader("" if event.payload.subagent else id)


def forgets(event: Event) -> bool:
    """Whether from now on the model lacks the earlier turns, and what we injected."""
    return event.name == COMPACT or event.payload.text("source") in ("compact", "clear")


def keep(event: Event, repo: Repo) -> None:
    """Save what an event adds to its conversation at once, since there may be no later event."""
    id = conversations.id_of(event.host.name, event.payload.session)
    try:
        if event.name in (START, END):
            conversations.prune(repo)
        _record(event, repo, id)
        if event.name in (STOP, END) and event.disk:
            _look_up(event.disk, id)
    except GitmemError as error:
        event.log(f"keeping the turn: {error}")


def _record(event: Event, repo: Repo, id: str) -> None:
    payload, prompt, reply = event.payload, "", ""
    # A subagent's task and report are the agent's words, but its files count for the turn.
    if event.name in (PROMPT, STOP) and not payload.subagent:
        from gitmem.agents import turns

        if event.name == PROMPT:
            prompt = turns.own_words(payload.prompt)
        else:
            reply = turns.cleaned(turns.reply_of(event))
    with conversations.edit(repo, id, _LOCK_SECONDS) as kept:
        kept.host, kept.session = event.host.name, payload.session
        last = kept.turns[-1] if kept.turns else None
        if prompt:
            # Our hook may be registered twice.
            if not last or (last.prompt, last.reply) != (prompt, ""):
                kept.turns.append(Turn(time.time(), prompt))
        elif forgets(event) and not payload.subagent:
            kept.compacted = time.time()
        elif last and reply not in last.reply:
            # The agent goes on after a background task, or when a hook sends it back.
            reply = turns.cleaned(f"{last.reply}\n\n{reply}")
            kept.turns[-1] = last._replace(reply=reply, named=None)
        elif last:
            kept.turns[-1] = touching(last, map(repo.relative, payload.files), payload.edits)


def touching(turn: Turn, paths: Iterable[str], edits: bool) -> Turn:
    """Return the turn with these files added to those that the agent read or edited."""
    inside = [path for path in paths if not files.is_outside(path)]
    touched = list(dict.fromkeys([*(turn.edited if edits else turn.read), *inside]))[:_MAX_FILES]
    return turn._replace(edited=touched) if edits else turn._replace(read=touched)


def _look_up(disk: Snapshot, id: str) -> None:
    """Fill in the code that new turns name. The search is slow, so it runs outside the lock."""
    waiting = [turn for turn in conversations.read(disk.repo, id).turns if turn.named is None]
    key = attrgetter("time", "prompt", "reply")
    found = {key(turn): turn.named for turn in with_code(disk, waiting, _LOOKUP_SECONDS)}
    with conversations.edit(disk.repo, id, _LOCK_SECONDS) as kept:
        kept.turns = [turn._replace(named=found.get(key(turn), turn.named)) for turn in kept.turns]


def with_code(disk: Snapshot, turns: list[Turn], seconds: float) -> list[Turn]:
    """Return the turns, each with the files and symbols of the work tree that it names.

    A symbol that is not found in `seconds` is later matched by its name alone.
    """
    # Only the end of a turn needs these.
    from gitmem.recall import named_code
    from gitmem.recall.passages import names_in

    names = [[*names_in(turn.prompt), *names_in(turn.reply)] for turn in turns]
    wanted = {name for each in names for name in each}
    meanings = named_code.meanings(disk, wanted, seconds) if wanted else {}

    def locate(turn: Turn, its_names: list[str]) -> Turn:
        places = [meanings[name] for name in its_names]
        near = {*turn.read, *turn.edited, *(items[0] for items in places if len(items) == 1)}
        found = []
        for items in places:
            likely = [item for item in items if item.partition("#")[0] in near] or items
            if len(likely) <= _MAX_MEANINGS:
                found += likely
        return turn._replace(named=list(dict.fromkeys(found)))

    return list(map(locate, turns, names))
