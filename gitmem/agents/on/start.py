"""A conversation starts, resumes or was compacted."""

from contextlib import suppress

from gitmem.agents import conversation, overview, turns
from gitmem.agents.event import Event
from gitmem.hindsight import daemon, sender
from gitmem.recall import refresh

# After these, what we injected is no longer in the model's context.
_FORGETTING = ("compact", "clear")


def answer(event: Event) -> str:
    with suppress(OSError):
        daemon.warm(event.config)
    if event.payload.text("source") in _FORGETTING:
        with event.conversation() as state:
            state.shown, state.compacted = [], True
    turns.queue_leftovers(event.host, event.log)
    conversation.prune()
    with suppress(OSError):
        for outbox_owner in {event.repo, None}:
            sender.start(outbox_owner, event.config)
    if not event.store:
        return ""
    try:
        return overview.inject(event, event.store, remind=True)
    finally:
        # Afterwards, so that it does not compete with the hook for the processor.
        refresh.start(event.store)
