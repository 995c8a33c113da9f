"""Keeping a conversation's turns in its repository, and looking up the code that they name."""

import time
from collections.abc import Iterable

from gitmem.agents.event import Event
from gitmem.agents.hosts import COMPACT, END, PROMPT, START, STOP
from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.store import conversations
from gitmem.store.conversations import Reader, Turn
from gitmem.store.snapshot import Snapshot
from gitmem.system import files

_LOCK_SECONDS, _LOOKUP_SECONDS = 2, 0.5
_MOST_FILES = 50
# A name that means more places than this is ambiguous.
_MOST_MEANINGS = 3


def reader(event: Event) -> Reader | None:
    """None unless this host's conversations are kept. A subagent has seen no turn."""
    if event.host.name not in event.config.agents.keep_hosts:
        return None
    own = conversations.id_of(event.host.name, event.payload.session)
    return Reader("" if event.payload.subagent else own)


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
            kept.turns[-1] = last._replace(
                reply=turns.cleaned(f"{last.reply}\n\n{reply}"), named=None
            )
        elif last:
            kept.turns[-1] = touching(last, map(repo.relative, payload.files), payload.edits)


def touching(turn: Turn, paths: Iterable[str], edits: bool) -> Turn:
    """The turn, with these files among those that the agent read or edited."""
    inside = [path for path in paths if not files.is_outside(path)]
    touched = list(dict.fromkeys([*(turn.edited if edits else turn.read), *inside]))[:_MOST_FILES]
    return turn._replace(edited=touched) if edits else turn._replace(read=touched)


def _look_up(disk: Snapshot, id: str) -> None:
    """Outside the lock, as a search of a large repository is slow."""
    waiting = [turn for turn in conversations.read(disk.repo, id).turns if turn.named is None]
    found = {turn[:3]: turn.named for turn in with_code(disk, waiting, _LOOKUP_SECONDS)}
    with conversations.edit(disk.repo, id, _LOCK_SECONDS) as kept:
        kept.turns = [turn._replace(named=found.get(turn[:3], turn.named)) for turn in kept.turns]


def with_code(disk: Snapshot, turns: list[Turn], seconds: float) -> list[Turn]:
    """The turns, each with the files and symbols of the work tree that it names.

    A symbol that is not found in `seconds` is later matched by its name alone.
    """
    # Only the end of a turn needs these.
    from gitmem.recall import named_code
    from gitmem.recall.passages import names_in

    names = [[*names_in(turn.prompt), *names_in(turn.reply)] for turn in turns]
    wanted = {name for each in names for name in each}
    meanings = named_code.meanings(disk, wanted, seconds) if wanted else {}

    def named(turn: Turn, own: list[str]) -> list[str]:
        near = {*turn.read, *turn.edited}
        near.update(items[0] for name in own if len(items := meanings[name]) == 1)
        found = []
        for items in map(meanings.__getitem__, own):
            likely = [item for item in items if item.partition("#")[0] in near] or items
            found += likely if len(likely) <= _MOST_MEANINGS else []
        return list(dict.fromkeys(found))

    return [turn._replace(named=named(turn, own)) for turn, own in zip(turns, names, strict=True)]
