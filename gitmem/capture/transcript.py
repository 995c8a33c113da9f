"""Reading what was said in a transcript of Claude Code, Codex, Copilot or ZCode."""

import io
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from gitmem.errors import GitmemError
from gitmem.store.conversations import PASTED
from gitmem.system import files

# A longer line is a tool's output or an image, and parsing it takes five times its size.
MAX_LINE = 8_000_000

# What we, Hindsight and the hosts put into a conversation under a person's role.
_INJECTED_TAGS = (
    "gitmem_memory|hindsight_memories|relevant_memories|system-reminder|task-notification"
    "|(?:local-)?command-[a-z]+|bash-(?:input|stdout|stderr)|ide_[a-z_]+|user-prompt-submit-hook"
    "|environment_context|user_instructions|INSTRUCTIONS|hook_prompt|turn_aborted|skill"
    "|user_shell_command|subagent_notification|teammate-message|cross-session-message"
)
_OPENER = rf"<({_INJECTED_TAGS})(?: [^<>]{{0,300}})?>|<!-- (gitmem:routes):start -->"
_INJECTED_STARTS = (
    "This session is being continued from",
    "# AGENTS.md instructions",
    "Stop hook feedback:",
    "[Request interrupted",
)
# Other types of line, such as Claude Code's copies of its requests, can hold a message too.
_LINE_TYPES = (None, "user", "assistant", "message", "response_item")
_NOT_SPOKEN = ("isMeta", "isCompactSummary", "isApiErrorMessage")
_TEXT_BLOCKS = ("text", "input_text", "output_text")
_CALL_BLOCKS = ("tool_use", "function_call", "custom_tool_call")
# Claude Code puts what the person types on refusing a tool call into the call's result.
_REFUSAL = r"(?s)The user doesn't want to proceed .{0,300}?the user said:\n(.+?)(?:\n\nNote: .*)?"
# Codex's editor extension lists the open files before the prompt.
_EDITOR_CONTEXT = r"(?s)\A\s*# Context from my IDE setup:.*?\n## My request for Codex:"

_EXCEPTION = r"[\w.]*(?:Error|Exception|Warning)(?::|$)"
_LOG_LINE = (
    r"\W{0,3}(?:\d{4}[-/]\d\d[-/]\d\d[T ]\d|(?:[A-Z][a-z]{2} +\d+ )?\d\d:\d\d:\d\d|\d+%\])"
    r"|\W{0,3}(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|FAIL|FAILED|PASS|PASSED)\b(?! [a-z]+ )"
    r"|\s*(?:Traceback \(|File \".*\", line \d|at \S+ ?\(|at \S+:\d|npm (?:ERR|WARN|error|warn))"
    rf"|{_EXCEPTION}|(?:error|warning|fatal|panic)(?:\[\w+\])?: "
    r"|\S+:\d+:|\S+::\S+ +[A-Z]{4}|E {3}|\$ \S|[=_-]{4,}.*[=_-]{4}$|\s*\d* +\| |\s*--> "
)
# Any kind of output has few plain words. This many such lines in a row were not typed.
_MIN_OUTPUT_LINES = 25


class Message(NamedTuple):
    role: str  # `user` or `assistant`.
    text: str


class Step(NamedTuple):
    """One line of a transcript. The last four fields carry over from earlier lines."""

    message: Message | None
    calls: list[tuple[str, object]]  # Each tool call's name and arguments.
    host: str
    session: str
    folder: str
    timestamp: str


def messages(path: str, too_long: Callable[[int], None] = lambda number: None) -> Iterator[Message]:
    """Yield what was said, without tool calls, their output, thinking and injected text."""
    return filter(None, map(_message, _records(path, too_long)))


def steps(path: str) -> Iterator[Step]:
    """Yield the lines between the person and the agent. A subagent's are left out."""
    step = Step(None, [], "claude", "", "", "")
    for record in _records(path, lambda number: None):
        inner = _inner(record)
        if record.get("type") == "session_meta" and not step.session:
            if "subagent" in str(inner.get("source")):
                return
            step = step._replace(host="codex", session=str(inner.get("id") or ""))
        if not record.get("isSidechain"):
            is_context = record.get("type") in ("session_meta", "turn_context")
            blocks = inner["content"] if isinstance(inner.get("content"), list) else [inner]
            calls = [
                (str(block.get("name")), block.get("input") or block.get("arguments"))
                for block in blocks
                if isinstance(block, dict) and block.get("type") in _CALL_BLOCKS
            ]
            step = step._replace(
                message=_message(record),
                calls=calls,
                session=str(record.get("sessionId") or step.session),
                folder=str((inner if is_context else record).get("cwd") or step.folder),
                timestamp=str(record.get("timestamp") or step.timestamp),
            )
            yield step


def _records(path: str, too_long: Callable[[int], None]) -> Iterator[dict[str, Any]]:
    """Yield each line's JSON object, and pass the number of any over MAX_LINE to `too_long`.

    A line that does not parse is skipped, as the host may still be writing the last one.
    """
    has_text = has_records = False
    try:
        with open(path, "rb") as raw:
            file = io.TextIOWrapper(raw, files.encoding_of(raw.peek(4)), "replace", "\n")
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE), ""), 1):
                if len(line) >= MAX_LINE and not line.endswith("\n"):
                    too_long(number)
                    while line and not line.endswith("\n"):
                        line = file.readline(MAX_LINE)
                    continue
                line = line.removeprefix("\ufeff")
                has_text |= not line.isspace()
                try:
                    record = json.loads(line)
                except (ValueError, RecursionError):
                    continue
                if isinstance(record, dict):
                    has_records = True
                    yield record
    except OSError as error:
        raise GitmemError(f"cannot read {path}: {error.strerror}", "check the path") from None
    if has_text and not has_records:
        next_step = "give the .jsonl file of Claude Code, Codex or ZCode"
        raise GitmemError(f"{path} is not a transcript", next_step)


def spoken(text: str) -> str:
    """Return a message without what a host put into it, or "" if it is all a host's notice."""
    if text.lstrip().startswith(_INJECTED_STARTS):
        return ""
    return without_injected(re.sub(_EDITOR_CONTEXT, "", files.with_lf(text)))


def without_pasted(text: str) -> str:
    """Put PASTED in the place of each log or trace, and keep what was written around it."""
    lines = text.split("\n")
    is_log: list[bool] = []
    for line in lines:
        # Source lines in a trace, and the rest of a long message, are indented.
        is_continued = is_log[-1:] == [True] and line[:1].isspace()
        is_log.append(is_continued or re.match(_LOG_LINE, line[:300]) is not None)
    kept: list[str] = []
    for is_prose, group in groupby(zip(lines, is_log, strict=True), lambda each: _is_prose(*each)):
        run = list(group)
        logged = [at for at, (_, logs) in enumerate(run) if logs]
        texts = [line for line, _ in run]
        # A person may list exceptions, and say what to do about each.
        if len(logged) > 1 and not all(re.match(_EXCEPTION, texts[at]) for at in logged):
            texts[logged[0] : logged[-1] + 1] = [PASTED]
        if not is_prose and sum(map(bool, texts)) >= _MIN_OUTPUT_LINES:
            texts = [PASTED]
        kept += texts
    return re.sub(rf"```\w*\n{re.escape(PASTED)}\n```", PASTED, "\n".join(kept)).strip()


def _is_prose(line: str, is_log: bool) -> bool:
    words = line[:300].split()
    plain = sum(word.strip("`*'\",.:;!?()").replace("'", "").isalpha() for word in words)
    is_sentence = not line[:1].isspace() and (2 * plain > len(words) > 1 or plain > 5)
    is_wide = not line.isascii() and bool(re.search("[\u3040-\u9fff]{4}", line[:300]))
    return not is_log and (is_sentence or is_wide or bool(re.match(r"\s*(?:[-*]|\d+[.)]) ", line)))


def without_injected(text: str) -> str:
    if "<" not in text:
        return text.strip()
    opener = re.compile(_OPENER)
    kept, copied, position = [], 0, 0
    unclosed = set()
    while match := opener.search(text, position):
        closer = f"</{match[1]}>" if match[1] else f"<!-- {match[2]}:end -->"
        end = -1 if closer in unclosed else text.find(closer, match.end())
        before = text[match.start() - 1 : match.start()]
        # A host cuts a long block short. In a sentence, a lone tag is only being talked about.
        if before == "`" or (end < 0 and before not in ("", "\n")):
            if end < 0:
                unclosed.add(closer)
            position = match.end()
            continue
        kept.append(text[copied : match.start()])
        copied = position = len(text) if end < 0 else end + len(closer)
    return ("".join(kept) + text[copied:]).strip()


def _inner(record: dict[str, Any]) -> dict[str, Any]:
    inner = record.get("payload") or record.get("message") or record
    return inner if isinstance(inner, dict) else {}


def _message(record: dict[str, Any]) -> Message | None:
    if record.get("type") in ("user.message", "assistant.message") and "agentId" not in record:
        # Copilot's form. A subagent's messages are in the same file.
        record = {"type": record["type"].partition(".")[0], "message": record.get("data")}
    elif isinstance(queued := record.get("attachment"), dict):
        # What the person types while Claude Code works is attached to its next step.
        is_prompt = queued.get("type") == "queued_command"
        record = queued | {"type": "user", "content": queued.get("prompt") if is_prompt else ""}
    if record.get("type") not in _LINE_TYPES or any(record.get(flag) for flag in _NOT_SPOKEN):
        return None
    inner = _inner(record)
    role, content = inner.get("role") or record.get("type"), inner.get("content")
    texts = map(_text_of, content if isinstance(content, list) else [content])
    text = "\n\n".join(filter(None, (spoken(each) for each in texts if isinstance(each, str))))
    if role not in ("user", "assistant") or not text:
        return None
    return Message(role, text.encode(errors="replace").decode())


def _text_of(block: object) -> object:
    if not isinstance(block, dict):
        return block
    if block.get("is_error") and (refusal := re.fullmatch(_REFUSAL, str(block.get("content")))):
        return refusal[1]
    return block.get("text") if block.get("type") in _TEXT_BLOCKS else None
