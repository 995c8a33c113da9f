"""What a host sent with an event, in any host's spelling."""

import json
import os
import re
import sys
import zlib
from functools import cached_property
from typing import Any

from gitmem.system import files

# In lower case, since hosts differ in that too.
_EDITORS = {
    *("edit", "multiedit", "notebookedit", "replace", "strreplace", "str_replace_editor"),
    *("write", "write_file", "create", "delete", "apply_patch", "applypatch"),
    # VS Code's.
    *("create_file", "createfile", "replace_string_in_file", "multi_replace_string_in_file"),
    *("insert_edit_into_file", "edit_notebook_file", "editfiles", "edit_files"),
}
# A payload with one of these describes one event, and no other has the same bytes.
_EVENT_IDS = ("tool_use_id", "prompt_id", "generation_id", "timestamp")
# Gemini CLI and Copilot put what a hook said at the start in front of the prompt.
_ECHOED_CONTEXT = r"(?s)\A(?:<(hook_context|gitmem_memory)>.*?</\1>\s*)+"
_COMMIT = r"\bgit\s[^;&|\n]{0,300}?\bcommit\b"
_MAX_FILES = 20


class Payload:
    """A hook's standard input, parsed. A field that is missing, or of the wrong type, is empty.

    `files` are the absolute paths that a tool call reads or, if it `edits`, may have changed.
    `ranges` has the first and last lines that it read of each, unless that was the whole file.
    """

    def __init__(self, stdin: bytes) -> None:
        """Raises ValueError unless `stdin` holds a JSON object."""
        self.fields = json.loads(files.text_of(stdin))
        if not isinstance(self.fields, dict):
            raise ValueError("not a JSON object")
        self.session = self.text("session_id", "sessionId", "conversation_id")[:200]
        self.subagent = self.text("agent_id", "agentId")[:200]
        self.event_id = zlib.crc32(stdin) if any(map(self.fields.get, _EVENT_IDS)) else 0
        self.prompt = re.sub(_ECHOED_CONTEXT, "", self.text("prompt", "user_prompt"))
        self.reply = self.text("responseText", "last_assistant_message", "prompt_response", "text")
        self.transcript = self.text("transcript_path", "transcriptPath")
        roots = self.fields.get("workspace_roots")
        root = roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""
        workspace = os.environ.get("ZCODE_PROJECT_DIR") or root
        self.cwd = os.path.abspath(self.text("cwd") or workspace or os.curdir)
        self.project_folder = workspace or self.cwd
        self.ranges: dict[str, list[tuple[int, int]]] = {}
        named, self.edits = self._tool_call()
        paths = dict.fromkeys(os.path.join(self.cwd, path) for path in named if "\0" not in path)
        self.files = list(paths)[:_MAX_FILES]

    def text(self, *names: str) -> str:
        """Return the first of these fields that has any text."""
        return _text(self.fields, *names)

    @cached_property
    def quoted(self) -> str:
        """The texts that the tool was given, among which are the lines that an edit changes."""
        arguments = self._arguments()
        edits = arguments.get("edits")
        calls = [arguments, *(edits if isinstance(edits, list) else ())]
        values = (value for call in calls if isinstance(call, dict) for value in call.values())
        return "\n".join(value for value in values if isinstance(value, str))

    @property
    def commits(self) -> bool:
        """Whether a tool call looks like `git commit`."""
        return "git" in self.quoted and re.search(_COMMIT, self.quoted) is not None

    @property
    def quotes_what_it_replaces(self) -> bool:
        """Whether the call has the old text, unlike one that writes a whole file."""
        has_old_text = any(key.startswith(("old", "edits")) for key in self._arguments())
        return has_old_text or "*** Update File:" in self.quoted

    def _tool_call(self) -> tuple[list[str], bool]:
        """Return the paths that a tool call names and whether it edits, and fill in `ranges`."""
        arguments = self._arguments()
        edits = self.text("tool_name", "toolName").lower() in _EDITORS
        if path := _text(arguments, "file_path", "filePath", "notebook_path", "path"):
            self.ranges[os.path.join(self.cwd, path)] = _range(arguments)
            return [path], edits
        listed = arguments.get("files") or arguments.get("replacements")
        if edits and isinstance(listed, list):
            items = (each if isinstance(each, dict) else {"path": each} for each in listed)
            return list(filter(None, (_text(item, "filePath", "path") for item in items))), True
        text = _text(arguments, "command", "patch", "patchText", "input")
        if not text:
            return [], edits
        # The prompt's hook does without it.
        from gitmem.agents import shell

        if edits:
            return re.findall(shell.PATCHED, text), True
        folder = _text(arguments, "workdir", "dir_path", "working_directory")
        read, written, self.ranges = shell.files_in(text, os.path.join(self.cwd, folder))
        return written + read, bool(written)

    def _arguments(self) -> dict[str, Any]:
        spellings = ("tool_input", "toolInput", "toolArgs")
        given: object = next(filter(None, map(self.fields.get, spellings)), None)
        if isinstance(given, str):
            # Copilot passes on the model's text: JSON, or a bare patch.
            try:
                given = json.loads(given)
            except (ValueError, RecursionError):
                given = {"patch": given}
        return given if isinstance(given, dict) else {}


def _range(arguments: dict[str, Any]) -> list[tuple[int, int]]:
    """Return the lines read, from a first and a last line or from an offset and a count."""
    first, last = arguments.get("start_line"), arguments.get("end_line")
    if isinstance(pair := arguments.get("view_range"), list):
        first, last, *_ = [*pair, 0, 0]
    numbers = (first, last, arguments.get("offset"), arguments.get("limit"))
    first, last, offset, limit = (max(n, 0) if isinstance(n, int) else 0 for n in numbers)
    first = first or offset or 1
    last = last or (first + limit - 1 if limit else sys.maxsize)
    return [(first, last)] if first <= last and (first, last) != (1, sys.maxsize) else []


def _text(fields: dict[str, Any], *names: str) -> str:
    found = next((v for v in map(fields.get, names) if isinstance(v, str) and v.strip()), "")
    # JSON can hold half a surrogate pair, which no file or request can.
    return found.encode(errors="replace").decode()
