"""Reading what a host sends, in any of the hosts' spellings."""

import json
import os
import re
from typing import Any

_READERS = {"cat", "nl", "sed", "head", "tail", "less", "bat", "awk", "grep", "rg"}
_EDITORS = {"Edit", "Write", "MultiEdit", "NotebookEdit", "apply_patch", "ApplyPatch"}
_MAX_COMMAND = 20_000
_MAX_FILES = 20


class Payload:
    """A field that is missing, or of the wrong type, is empty."""

    def __init__(self, stdin: bytes) -> None:
        """Raises ValueError unless `stdin` holds a JSON object."""
        self._fields = json.loads(stdin.decode("utf-8-sig", "replace"))
        if not isinstance(self._fields, dict):
            raise ValueError("not a JSON object")
        self.session = self.text("session_id", "sessionId", "conversation_id")[:200]
        self.subagent = self.text("agent_id")[:200]
        self.cwd = os.path.abspath(self.text("cwd") or self._workspace() or os.curdir)

    def text(self, *names: str) -> str:
        """The first of these fields that holds any."""
        return _text(self._fields, *names)

    def _workspace(self) -> str:
        roots = self._fields.get("workspace_roots")
        root = roots[0] if isinstance(roots, list) and roots else ""
        return os.environ.get("ZCODE_PROJECT_DIR") or (root if isinstance(root, str) else "")

    @property
    def project_folder(self) -> str:
        return self._workspace() or self.cwd

    @property
    def prompt(self) -> str:
        return self.text("prompt", "user_prompt")

    @property
    def transcript(self) -> str:
        return self.text("transcript_path", "transcriptPath")

    @property
    def edits(self) -> bool:
        return self.text("tool_name", "toolName") in _EDITORS

    def files(self) -> list[str]:
        """The absolute paths that a tool call reads or edits."""
        arguments = self._fields.get("tool_input") or self._fields.get("toolInput")
        if not isinstance(arguments, dict):
            return []
        if path := _text(arguments, "file_path", "filePath", "notebook_path"):
            named = [path]
        elif self.edits:
            patch = _text(arguments, "command", "patch")
            named = re.findall(r"(?m)^\*\*\* (?:\w+ File|Move to): *([^\r\n]+)", patch)
        else:
            named = _read_by(_text(arguments, "command"), self.cwd)
        paths = dict.fromkeys(os.path.join(self.cwd, path) for path in named if "\0" not in path)
        return list(paths)[:_MAX_FILES]


def _text(fields: dict[str, Any], *names: str) -> str:
    found = next((v for v in map(fields.get, names) if isinstance(v, str) and v.strip()), "")
    # JSON can hold half a surrogate pair, which no file or request can.
    return found if found.isascii() else found.encode(errors="replace").decode()


def _read_by(command: str, folder: str) -> list[str]:
    """The files that a shell line hands to a program that prints them."""
    import shlex

    lexer = shlex.shlex(command[:_MAX_COMMAND], posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    found, program = [], ""
    try:
        for word in lexer:
            if not word.strip("();|&\n"):
                program = ""
            elif not program:
                program = os.path.basename(word)
            elif program == "cd":
                folder = os.path.join(folder, word)
            elif program in _READERS and os.path.isfile(os.path.join(folder, word)):
                found.append(os.path.join(folder, word))
    except ValueError:
        # An open quote, as in a here-document: what came before it still counts.
        pass
    return found
