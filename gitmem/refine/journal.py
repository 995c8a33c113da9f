"""The record of one run: which files it changes, with a copy of each as it was.

An agent's sandbox or a cloned repository can write the folder that has these records. So one
that is read back may name only the kinds of file that we write, and never through a symlink.
"""

import json
import os
import posixpath
import stat
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from gitmem.errors import GitmemError
from gitmem.git import listing
from gitmem.git.repo import Repo
from gitmem.store import layout
from gitmem.system import files
from gitmem.text import keys

VERSION = 1
PENDING = layout.JOURNAL
TRASH = f"{layout.STATE_FOLDER}/trash"
RECORD = "run.json"
AGENT_NOTES = ".claude/agent-memory/"

_SKILLS = (".claude/skills/pensieve/", ".agents/skills/pensieve/", "skills/pensieve/")
_STORES = (f"{layout.STORE}/", ".claude/pensieve/", *_SKILLS)
_HIDDEN_INSTRUCTIONS = (".claude/CLAUDE.md", ".github/copilot-instructions.md")


class File(NamedTuple):
    """A file's bytes and `st_mode`. For a symlink, `data` is its target."""

    data: bytes
    mode: int | None = None

    @property
    def is_symlink(self) -> bool:
        return stat.S_ISLNK(self.mode or 0)


class Step(NamedTuple):
    """One file's change, as digests, with "" for no file. A `derived` file is generated."""

    path: str
    before: str
    after: str
    derived: bool


class Run(NamedTuple):
    """One command's changes. `joins` is the number of a run that is undone with it, or 0."""

    label: str
    steps: list[Step]
    joins: int
    undoes: list[int]


def digest(file: File | None) -> str:
    """Identify a file's content. Line ends are ignored, since git may convert them."""
    return _hash(file, file.data.replace(b"\r\n", b"\n")) if file else ""


def matches(file: File | None, recorded: str) -> bool:
    """Whether a file has a recorded digest. Version 1 allows that to be of any line ends."""
    if file is None:
        return not recorded
    crlf = file.data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    return recorded in (digest(file), _hash(file, file.data), _hash(file, crlf))


def _hash(file: File, data: bytes) -> str:
    return ("symlink:" if file.is_symlink else "") + keys.digest(data)


def real(repo: Repo, path: str) -> str:
    """`path` with the symlinks among its folders followed, but not a symlink at `path` itself."""
    folder, name = posixpath.split(path)
    real_folder = files.relative(os.path.realpath(repo.path(folder)), os.path.realpath(repo.root))
    return posixpath.normpath(posixpath.join(real_folder, name))


def read_file(repo: Repo, path: str) -> File | None:
    """A file exactly as it is. To move one, remove it and write this value elsewhere."""
    absolute = os.path.join(repo.root, real(repo, path))
    try:
        mode = os.lstat(absolute).st_mode
        if stat.S_ISLNK(mode):
            return File(os.fsencode(os.readlink(absolute)), mode)
        if not stat.S_ISREG(mode):
            raise GitmemError(f"{path} is not a regular file", "move it away")
        with open(absolute, "rb") as file:
            return File(file.read(), mode)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise GitmemError(f"cannot read {path}: {error.strerror}", "check the file") from None


def may_change(repo: Repo, path: str) -> bool:
    """Whether a run may name this path: one in a store, an agent's note, or visible Markdown."""
    parts = path.split("/")
    if "\0" in path or any(part.lower() in ("", ".", "..", ".git") for part in parts):
        return False
    if f"{path.lower()}/".startswith((f"{PENDING}/", f"{TRASH}/")):
        return False
    visible = not any(part.startswith(".") for part in parts)
    # The store may be a symlink to a folder such as docs/memory.
    in_store = path.startswith(posixpath.dirname(real(repo, layout.STATE_FILE)) + "/")
    is_markdown = path.lower().endswith(".md") and (visible or path.startswith(AGENT_NOTES))
    is_known = path.startswith(_STORES) or path in _HIDDEN_INSTRUCTIONS
    allowed = is_markdown or is_known or (visible and in_store)
    folder = os.path.join(repo.root, *parts[:-1])
    return allowed and files.inside(repo.root, folder) and real(repo, path) == path


def own_path(repo: Repo, path: str) -> str:
    """The absolute path of something in the state folder. Raises if a symlink leads there."""
    absolute = os.path.realpath(repo.path(layout.STORE)) + path.removeprefix(layout.STORE)
    if os.path.realpath(absolute) != os.path.normpath(absolute):
        raise GitmemError(f"{path} is, or lies behind, a symlink", "remove the symlink")
    return absolute


def copy_name(index: int, step: Step, side: str) -> str:
    """Name a step's old or new file so that a person can find it, and no tool reads it."""
    return f"{index}-{layout.slug_of(layout.name_of(step.path))[:50]}.{side}"


def begin(repo: Repo, run: Run, copies: Sequence[tuple[File | None, File | None]]) -> None:
    """Write each step's old and new file to the pending folder, and then the record.

    A removal gets an empty new file, so that every step has one until it is started.
    """
    folder = own_path(repo, PENDING)
    if not os.path.exists(ignore := own_path(repo, f"{layout.STATE_FOLDER}/.gitignore")):
        files.create(ignore, b"*\n")
    try:
        os.makedirs(own_path(repo, TRASH), exist_ok=True)
        os.mkdir(folder)
        for index, (step, (old, new)) in enumerate(zip(run.steps, copies, strict=True)):
            if old:
                _write_copy(os.path.join(folder, copy_name(index, step, "old")), old)
            _write_copy(os.path.join(folder, copy_name(index, step, "new")), new or File(b""))
    except OSError as error:
        raise files.write_error(PENDING, error) from None
    record = {"version": VERSION, **run._asdict(), "steps": [s._asdict() for s in run.steps]}
    files.create(os.path.join(folder, RECORD), json.dumps(record, indent=1).encode())
    sync_folders(repo, [f"{PENDING}/{RECORD}", PENDING])


def _write_copy(path: str, file: File) -> None:
    if file.is_symlink:
        os.symlink(os.fsdecode(file.data), path)
    else:
        files.create(path, file.data, mode=None if file.mode is None else file.mode & 0o777)


def sync_folders(repo: Repo, paths: Sequence[str]) -> None:
    """Flush the folders that hold these paths. Windows and some network file systems cannot."""
    for folder in {posixpath.dirname(path) for path in paths}:
        with suppress(OSError), ExitStack() as stack:
            descriptor = os.open(os.path.join(repo.root, folder), os.O_RDONLY)
            stack.callback(os.close, descriptor)
            os.fsync(descriptor)


def load(repo: Repo, folder: str) -> Run:
    """The record in a folder, checked for its shape. `require_trusted` checks what it names."""
    path = f"{folder}/{RECORD}"
    own_path(repo, path)
    record = files.parse_state((read_file(repo, path) or File(b"")).data, folder, VERSION) or {}
    try:
        steps = [Step(**step) for step in record["steps"]]
        run = Run(record["label"], steps, record["joins"], list(record["undoes"]))
    except (TypeError, KeyError):
        raise damaged(folder) from None
    texts = [run.label, *(text for s in steps for text in (s.path, s.before, s.after))]
    numbers = [run.joins, *run.undoes]
    if not all(type(text) is str for text in texts) or not all(type(n) is int for n in numbers):
        raise damaged(folder)
    return run


def interrupted(repo: Repo) -> Run | None:
    """The run that has started to change files and has not finished."""
    if not os.path.lexists(os.path.join(own_path(repo, PENDING), RECORD)):
        return None
    run = load(repo, PENDING)
    require_trusted(repo, PENDING, run)
    return run


def started(repo: Repo, run: Run) -> dict[int, Step]:
    """The steps of the interrupted run that were started, by their index."""
    folder = own_path(repo, PENDING)
    return {
        index: step
        for index, step in enumerate(run.steps)
        if not os.path.lexists(os.path.join(folder, copy_name(index, step, "new")))
    }


def applied(repo: Repo, run: Run) -> set[str]:
    """The paths that still have what the interrupted run wrote. Git may have restored some."""
    steps = started(repo, run).values()
    return {step.path for step in steps if matches(read_file(repo, step.path), step.after)}


def require_trusted(repo: Repo, folder: str, run: Run) -> None:
    """Refuse a record that came with a clone, or that names a file which gitmem never writes."""
    if listing.is_tracked(repo, real(repo, folder), any_case=True):
        cause = f"{folder} is tracked by git, so it may record no run of yours"
        raise GitmemError(cause, "remove it with `git rm -r`")
    for step in run.steps:
        with suppress(ValueError):
            if may_change(repo, step.path):
                continue
        cause = f"{folder} names {step.path}, which gitmem does not write"
        raise GitmemError(cause, "look inside that folder, then remove it")


def damaged(folder: str) -> GitmemError:
    return GitmemError(f"{folder} is damaged", "copy out any file that you need, then remove it")
