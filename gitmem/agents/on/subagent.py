"""A subagent starts, with nothing of its parent's context."""

from gitmem.agents import overview
from gitmem.agents.event import Event
from gitmem.agents.guides import SUBAGENT

# Codex calls its searching subagent explorer.
_SEARCHERS = ("explore", "explorer", "plan", SUBAGENT)


def answer(event: Event) -> str:
    # A plugin's subagent is named PLUGIN:NAME.
    kind = event.payload.text("agent_type").rpartition(":")[2].lower()
    if not event.store or kind not in _SEARCHERS:
        return ""
    return overview.inject(event, event.store, remind=False)
