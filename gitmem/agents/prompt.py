"""The user submits a prompt."""

import os
import posixpath
import time
from functools import partial

from gitmem.actions import recall
from gitmem.agents import keeping, turns
from gitmem.agents.event import Event, retains
from gitmem.capture.transcript import spoken
from gitmem.recall.commit_reasons import Task
from gitmem.recall.query import is_routine
from gitmem.recall.results import Reason
from gitmem.recall.search import Options
from gitmem.store.entry import Entry
from gitmem.text import globs
from gitmem.text.redact import redact

_MIN_BYTES = 5
_MAX_QUERY, _MAX_TASK = 20_000, 4_000


def answer(event: Event) -> str:
    config, prompt = event.config, spoken(event.payload.prompt)
    query = prompt[:_MAX_QUERY]
    if retains(event.host, config) or config.agents.recall_context_turns > 1:
        query = "\n\n".join([query, *turns.earlier_messages(event)])
        turns.begin(event)
    reader = keeping.reader(event)
    with event.conversation() as state:
        state.spent = 0
        if prompt and not is_routine(prompt):
            task = Task.of(redact(prompt[:_MAX_QUERY])[:_MAX_TASK])
            state.task_terms = sorted(task.terms)
    if not event.host.injects_on_prompt:
        return ""
    if not config.agents.auto_recall or len(prompt[:_MIN_BYTES].encode()) < _MIN_BYTES:
        event.log("no recall: it is switched off, or the prompt is too short")
        return ""
    excluded_session = "" if state.compacted or event.payload.subagent else event.payload.session
    loads = partial(_is_in_context, event, state.shown)
    options = Options(loads=loads, reader=reader, shown=state.shown)
    found = recall.for_prompt(
        event.disk, config, query, event.seconds_left, event.caller, options, excluded_session
    )
    event.log(found.warning or f"{len(found.results)} memories clear the relevance floor")
    return _inject(event, found.results) if found.results else ""


def _is_in_context(event: Event, shown: list[str], entry: Entry) -> bool:
    """Whether the host has loaded an instruction file. A scoped one loads with a file in scope."""
    if not (event.repo and event.host_loads(entry.path)):
        return False
    start = event.repo.relative(os.path.realpath(event.payload.cwd))
    is_above = f"{start}/".startswith(f"{posixpath.dirname(entry.path)}/")
    opened = (key.split(":")[1] for key in shown if key.startswith(("read:", "edit:")))
    return not entry.applies or is_above or any(globs.matches(entry.applies, p) for p in opened)


def _inject(event: Event, results: list[Reason]) -> str:
    now = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime())
    store = event.disk.store if event.disk and any(each.path for each in results) else None
    with event.block() as block:
        new = [each for each in results if each.key not in block.shown]
        block.section(event.config.agents.recall_preamble, f"Current time: {now}")
        block.add_reasons(store, new[: event.config.agents.recall_limit], insist=True)
    return block.text()
