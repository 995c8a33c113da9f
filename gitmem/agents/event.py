"""One call from a host, with what its handler needs."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple

from gitmem.agents import conversation_state
from gitmem.agents.conversation_state import ConversationState
from gitmem.agents.hosts import AFTER_FAILURE, AFTER_TOOL, BEFORE_TOOL, PROMPT, Host
from gitmem.agents.payload import Payload
from gitmem.agents.preloaded import is_loaded
from gitmem.config.load import ZCODE_FILE, Config, load
from gitmem.git.repo import Repo
from gitmem.hindsight import server
from gitmem.recall.context_block import TURN_SHARE, ContextBlock
from gitmem.store import usage
from gitmem.store.snapshot import Disk

# Seconds kept back from a slow step, to answer with what the others found.
_RESERVE_SECONDS = 0.7
_MAX_ANSWERED = 20


class Event(NamedTuple):
    """One call of a hook. `store` is `repo` if that has a store, and `deadline` is monotonic.

    Every step reads the same `disk`, because finding its records walks the whole work tree.
    """

    host: Host
    name: str
    payload: Payload
    repo: Repo | None
    store: Repo | None
    disk: Disk | None
    config: Config
    deadline: float
    log: Callable[[str], None]

    @property
    def seconds_left(self) -> float:
        """How long a step can take, and still leave time to answer without it."""
        return max(self.deadline - time.monotonic() - _RESERVE_SECONDS, 0.001)

    @property
    def caller(self) -> server.Caller:
        return server.Caller(self.host.name, self.payload.session, self.payload.project_folder)

    def conversation(self) -> AbstractContextManager[ConversationState]:
        session = self.payload.session
        path = conversation_state.path_of(self.host.name, session, self.payload.subagent)
        return conversation_state.edit(path, self.log)

    @contextmanager
    def block(self) -> Iterator[ContextBlock]:
        """Yield a block that skips what this conversation has seen, and records what it takes."""
        event_id = self.payload.event_id if self.name in (PROMPT, AFTER_TOOL, AFTER_FAILURE) else 0
        unnamed = nullcontext(ConversationState({}))
        with self.conversation() if self.payload.session else unnamed as state:
            if event_id in state.answered:
                # Our hook is registered twice, as by both the user and the project.
                yield ContextBlock((), most=0)
                return
            block = ContextBlock(state.shown, share=TURN_SHARE - state.spent)
            yield block
            new = block.shown.difference(state.shown)
            names = [key.removeprefix("entry:") for key in new if key.startswith("entry:")]
            if names and self.repo:
                usage.record(self.repo, names)
            state.shown = sorted(block.shown)
            if self.name in (PROMPT, BEFORE_TOOL, AFTER_TOOL, AFTER_FAILURE):
                state.spent += len(block.text())
            if event_id and block.text():
                state.answered = [*state.answered, event_id][-_MAX_ANSWERED:]

    def host_loads(self, path: str) -> bool:
        """Whether the model already has this instruction file."""
        return self.repo is not None and is_loaded(self.host, self.repo, self.payload.cwd, path)


def settings(host: Host, repo: Repo | None) -> Config:
    config = load(repo.root if repo else None, zcode=host.hindsight_zcode)
    if host.hindsight_zcode:
        server.inherit_zcode(config)
    return config


def wants_retaining(host: Host, config: Config) -> bool:
    """Whether the user opted in to sending this host's conversations to Hindsight."""
    if config.is_set("agents.auto_retain"):
        return bool(config.agents.auto_retain)
    if host.hindsight_zcode and os.path.exists(os.path.expanduser(ZCODE_FILE)):
        return True
    return host.name in config.agents.retain_hosts


def retains(host: Host, config: Config) -> bool:
    return server.enabled(config) and wants_retaining(host, config)
