"""A turn ends: its prompt is paired with the reply, and queued for Hindsight in a batch."""

import os
import time
import zlib
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from gitmem.agents import conversation_state, turn_check
from gitmem.agents.conversation_state import ConversationState
from gitmem.agents.event import Event, retains, settings
from gitmem.agents.hosts import END, STOP, TURN_END, Host
from gitmem.capture import transcript
from gitmem.config.load import Config
from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.hindsight.server import bank_name, server_of
from gitmem.text.redact import redact

USER, ASSISTANT = "user", "assistant"
# In characters. A batch that passes its limit by one turn still fits in one document.
MAX_MESSAGE, _MAX_BATCH = 40_000, 100_000
_MAX_RECENT, _MAX_PASTED = 2_000, 1_000_000  # a message in a query, and a prompt with its logs
_MAX_UNANSWERED = 20


def answer(event: Event) -> str:
    if event.name == STOP:
        _finish(event)
    elif event.name == END:
        # What is left is queued, a prompt that got no reply included.
        with event.conversation() as state:
            _take_turn(event, state, "")
            _queue(event.host, state, event.log)
            state.task_terms = []
    conversation_state.prune()
    is_last = event.name == (TURN_END if TURN_END in event.host.events else STOP)
    return turn_check.finish(event) if is_last else ""


def begin(event: Event) -> None:
    """Save the prompt, because no host repeats it at Stop. An interrupted turn gets no Stop."""
    prompt = cleaned(transcript.spoken(event.payload.prompt))
    # A subagent's task was written by the agent, not by the user.
    if prompt and not event.payload.subagent:
        with event.conversation() as state:
            if state.prompts[-1:] != [prompt]:
                state.prompts = [*state.prompts, prompt][-_MAX_UNANSWERED:]


def earlier_messages(event: Event) -> list[str]:
    """The turns that join the prompt in a query, newest first."""
    turns = event.config.agents.recall_context_turns - 1
    if turns < 1:
        return []
    with event.conversation() as state:
        recent = state.recent[-2 * turns :]
    return [text for role, text in reversed(recent) if role in event.config.agents.recall_roles]


def _finish(event: Event) -> None:
    """Close a turn with the agent's reply, and queue the batch if that fills it."""
    config, context_turns = event.config, event.config.agents.recall_context_turns - 1
    if event.payload.subagent or not (retains(event.host, config) or context_turns > 0):
        event.log("this agent's turns are not retained; see `git mem install -h`")
        return
    reply = cleaned(reply_of(event))
    with event.conversation() as state:
        checksum = zlib.crc32(reply.encode())
        if not state.prompts and (not reply or checksum == state.reply):
            event.log("nothing new to retain")
            return
        turn = _take_turn(event, state, reply)
        state.reply = checksum
        recent = state.recent + [[role, text[:_MAX_RECENT]] for role, text in turn]
        state.recent = recent[-2 * context_turns :] if context_turns > 0 else []
        size = sum(len(text) for each in state.batch for _, text in each)
        if len(state.batch) >= config.agents.retain_every_n_turns or size > _MAX_BATCH:
            _queue(event.host, state, event.log)


def resume_sending(event: Event) -> None:
    """Queue what earlier conversations left, and send whatever waits."""
    from gitmem.hindsight import connection, retain

    with suppress(OSError):
        connection.start_daemon(event.config)
    queue_leftovers(event.host, event.log)
    with suppress(OSError):
        for outbox_owner in {event.repo, None}:
            retain.start_sender(outbox_owner, event.config)


def queue_leftovers(host: Host, log: Callable[[str], None]) -> None:
    """Queue every unfinished batch, since ZCode has no SessionEnd, and any host can crash."""
    for path in conversation_state.paths(host.name):
        with conversation_state.edit(path, log) as state:
            _queue(host, state, log)


def _take_turn(event: Event, state: ConversationState, reply: str) -> list[list[str]]:
    messages = ((USER, cleaned("\n\n".join(state.prompts))), (ASSISTANT, reply))
    turn = [[role, text] for role, text in messages if text]
    state.prompts = []
    kept = [message for message in turn if message[0] in event.config.agents.retain_roles]
    if kept and retains(event.host, event.config):
        state.batch.append(kept)
        state.session, state.folder = event.payload.session, event.payload.cwd
        state.server = server_of(event.config).url
        state.bank = bank_name(event.repo, event.config, event.caller)
    return turn


def reply_of(event: Event) -> str:
    """The agent's final reply, from the best source that the host has."""
    if text := event.payload.reply:
        return text
    if event.host.late_transcript:
        _await_transcript(event)
    with suppress(GitmemError, OSError):
        if os.path.isfile(path := event.payload.transcript):
            for role, text in deque(transcript.messages(path), maxlen=1):
                if role == ASSISTANT:
                    return text
    return event.payload.text("responsePreview")


def _await_transcript(event: Event) -> None:
    """Wait, for a second at most, until the transcript is newer than the event."""
    if not event.payload.transcript:
        return
    stamp, happened = event.payload.fields.get("timestamp"), time.time()
    with suppress(TypeError, ValueError):
        is_iso = isinstance(stamp, str)
        happened = datetime.fromisoformat(stamp).timestamp() if is_iso else stamp / 1000
    for _ in range(20):
        with suppress(OSError, ValueError):
            if os.path.getmtime(event.payload.transcript) >= happened:
                return
        time.sleep(0.05)


def own_words(prompt: str) -> str:
    """Return what is kept of a prompt: neither a host's notices nor pasted logs."""
    # Logs go before the last cut, which would lose a rule between two of them.
    text = redact(_shortened(transcript.spoken(prompt), _MAX_PASTED))
    return cleaned(transcript.without_pasted(text))


def cleaned(text: str) -> str:
    """A message redacted, without injected text, and at most MAX_MESSAGE long."""
    # Redact before the last cut, or half a secret could slip past its pattern.
    text = _shortened(transcript.without_injected(text), 2 * MAX_MESSAGE)
    return _shortened(redact(text).strip())


def _shortened(text: str, most: int = MAX_MESSAGE) -> str:
    """Cut out the middle, where pasted logs are. A question or conclusion is first or last."""
    return text if len(text) <= most else f"{text[: most // 2]}\n[…]\n{text[-most // 2 :]}"


def _queue(host: Host, state: ConversationState, log: Callable[[str], None]) -> None:
    """Queue the batch for the server and bank that it was meant for, or leave it waiting."""
    if not state.batch:
        return
    from gitmem.hindsight import retain

    repo = Repo.find(state.folder) if os.path.isdir(state.folder) else None
    # The user's own outbox takes it where .git is read-only.
    for owner in (repo, None) if repo else (None,):
        try:
            config = settings(host, None)
            if not retains(host, config) or server_of(config).url != state.server:
                log(f"{len(state.batch)} turns wait until {state.server} retains them again")
                return
            retain.queue_turn(owner, config, state.bank, _document(config, host, state))
        except GitmemError as error:
            log(str(error))
            continue
        log(f"queued {len(state.batch)} turns for the bank {state.bank}")
        state.batch = []
        with suppress(OSError):
            retain.start_sender(owner, config)
        return


def _document(config: Config, host: Host, state: ConversationState) -> dict[str, object]:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    values = {"session_id": state.session, "conversation_id": state.session}
    values |= {"bank_id": state.bank, "timestamp": now}

    def filled(template: object) -> str:
        text = str(template)
        for name, value in values.items():
            text = text.replace(f"{{{name}}}", value)
        return text

    messages = [message for turn in state.batch for message in turn]
    metadata = {"session_id": state.session, "agent": host.name, "retained_at": now}
    metadata["message_count"] = str(len(messages))
    metadata |= {key: filled(value) for key, value in config.agents.retain_metadata.items()}
    return {
        "content": "\n\n".join(f"[role: {role}]\n{text}\n[{role}:end]" for role, text in messages),
        "timestamp": now,
        "context": config.agents.retain_context or host.name,
        "tags": list(filter(None, map(filled, config.agents.retain_tags))),
        "metadata": metadata,
    }
