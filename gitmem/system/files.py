"""Reading and writing files so that nothing is lost."""

import _thread
import json
import os
import re
import stat
import sys
import time
from collections.abc import Container, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, NamedTuple

from gitmem.errors import GitmemError, NewerFormat

# Seconds that a command waits for other writers. Hooks pass a shorter time.
LOCK_WAIT = 60.0
# The write locks that this process holds, as (thread, folder).
_held: set[tuple[int, str]] = set()


class Text(NamedTuple):
    """A decoded file, with its own line ends, and what it takes to write it back as it was."""

    text: str
    encoding: str = "utf-8"
    bom: str = ""

    def encode(self, text: str) -> bytes:
        return (self.bom + text).encode(self.encoding)


def encoding_of(data: bytes) -> str:
    """The codec for a file that starts with these bytes: UTF-8, UTF-16 or UTF-32."""
    # What looks like UTF-32 with no byte order mark is binary. Stored fingerprints rely on that.
    return json.detect_encoding(data).replace("32-", "16-")


def text_of(data: bytes) -> str:
    """Decode a file that we only read. It never fails, and CRLF becomes LF."""
    return data.decode(encoding_of(data), "replace").replace("\r\n", "\n")


def decode(data: bytes, name: str) -> Text:
    """Decode a file that we may write back, or raise if that could change its bytes."""
    encoding = encoding_of(data).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        # These two codecs would write this machine's byte order, not the file's.
        encoding += "-le" if data[0] == 0xFF else "-be"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if b"\0" not in data:
            line = data.count(b"\n", 0, error.start) + 1
            raise GitmemError(f"{name} is not UTF-8 (line {line})", "save it as UTF-8") from None
        text = "\0"
    if "\0" in text:
        raise GitmemError(f"{name} is binary, not text", "replace it with text, or move it away")
    bom = "\ufeff" if text.startswith("\ufeff") else ""
    return Text(text.removeprefix(bom), encoding, bom)


def read_text(path: str, name: str = "") -> Text | None:
    """Return None if there is no such file. `name` is what an error calls it."""
    try:
        with open(path, "rb") as file:
            return decode(file.read(), name or path)
    except FileNotFoundError:
        return None
    except OSError as error:
        cause = f"cannot read {name or path}: {error.strerror}"
        raise GitmemError(cause, "check the file and its permissions") from None


def text_or_empty(path: str) -> str:
    """Return a file's text, or "" if it cannot be read, for a caller that only looks in it."""
    with suppress(GitmemError):
        return (read_text(path) or Text("")).text
    return ""


def read_state(path: str, version: int) -> dict[str, Any] | None:
    """Return the fields of a state file: an empty dict if it is missing, and None if damaged."""
    try:
        with open(path, "rb") as file:
            return parse_state(file.read(), path, version)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise GitmemError(f"cannot read {path}: {error.strerror}", "check the file") from None


def parse_state(data: bytes, name: str, version: int) -> dict[str, Any] | None:
    """Return the fields of versioned JSON, or None if it is damaged. Raises NewerFormat."""
    try:
        fields: dict[str, Any] = json.loads(data)
        is_newer = fields.pop("version") > version
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        return None
    if is_newer:
        raise NewerFormat(name)
    return fields


def write_state(path: str, version: int, fields: Mapping[str, Any], durable: bool = True) -> None:
    """Write a state file that only its owner can read."""
    write(path, json.dumps({"version": version, **fields}).encode(), mode=0o600, durable=durable)


def names_in(folder: str) -> list[str]:
    """The sorted names in a folder, or [] if it is missing."""
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def newline_of(text: str) -> str:
    match = re.search(r"\r\n|\n|\r", text)
    return match[0] if match else "\n"


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def split_lines(text: str) -> list[str]:
    """Lines with their ends. `str.splitlines` would also split at form feeds and U+2028."""
    return re.findall(r"[^\r\n]*(?:\r\n|\n|\r)|[^\r\n]+", text)


def inside(root: str, path: str) -> bool:
    """Whether `path`, with every symlink followed, is under `root` and outside `.git`."""
    inner = relative(os.path.realpath(path), os.path.realpath(root))
    return not is_outside(inner) and ".git" not in inner.lower().split("/")


def relative(path: str, start: str = ".") -> str:
    """`path` from `start`, with git's slashes. On another drive, it stays absolute."""
    try:
        path = os.path.relpath(path, start)
    except ValueError:
        path = os.path.abspath(path)
    return path.replace(os.path.sep, "/")


def is_outside(path: str) -> bool:
    """Whether what `relative` returned lies outside its `start`."""
    return path.partition("/")[0] == ".." or os.path.isabs(path)


@contextmanager
def _staged_copy(path: str, data: bytes, mode: int | None, durable: bool) -> Iterator[str]:
    folder = os.path.dirname(path) or "."
    temporary = os.path.join(folder, f".gitmem-{os.urandom(6).hex()}.tmp")
    try:
        os.makedirs(folder, exist_ok=True)
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
        with open(os.open(temporary, flags, 0o666 if mode is None else mode), "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if mode is not None:
            os.chmod(temporary, mode)
        yield temporary
    except OSError as error:
        raise write_error(path, error) from None
    finally:
        with suppress(OSError):
            os.unlink(temporary)


def write_error(path: str, error: OSError) -> GitmemError:
    return GitmemError(f"cannot write {path}: {error.strerror}", "check free space and permissions")


def write(path: str, data: bytes, *, mode: int | None = None, durable: bool = True) -> bool:
    """Replace a file atomically, through symlinks, keeping its mode. False if it held `data`."""
    path = os.path.realpath(path)
    with suppress(OSError):
        found = os.stat(path)
        if mode is None:
            mode = stat.S_IMODE(found.st_mode)
        if found.st_size == len(data) and mode == stat.S_IMODE(found.st_mode):
            with open(path, "rb") as file:
                if file.read() == data:
                    return False
    with _staged_copy(path, data, mode, durable) as temporary:
        _replace(temporary, path)
    return True


def _replace(source: str, target: str) -> None:
    if sys.platform == "win32":
        # Windows refuses for as long as an editor or a virus scanner has the target open.
        for _ in range(20):
            with suppress(PermissionError):
                os.replace(source, target)
                return
            time.sleep(0.05)
    os.replace(source, target)


def create(path: str, data: bytes, *, mode: int | None = None) -> bool:
    """Write a new file atomically. False, with nothing written, if the name is taken."""
    with _staged_copy(path, data, mode, durable=True) as temporary:
        try:
            os.link(temporary, path)
        except OSError:
            if os.path.lexists(path):
                return False
            # Some file systems have no hard links.
            os.rename(temporary, path)
    return True


def remove_empty_folders(root: str, path: str, kept: Container[str] = ()) -> None:
    """Remove the folders above a path from `root`, up to the first that is in use or `kept`."""
    with suppress(OSError):
        while (path := path.rpartition("/")[0]) and path not in kept:
            os.rmdir(os.path.join(root, path))


def link(target: str, path: str) -> None:
    """Make a symlink; on Windows, where few users may, a copy will do."""
    try:
        os.symlink(target, path)
    except OSError:
        if sys.platform == "win32" and not os.path.lexists(path):
            import shutil

            source = os.path.join(os.path.dirname(path), target)
            (shutil.copytree if os.path.isdir(source) else shutil.copy2)(source, path)
        else:
            raise


class Busy(GitmemError):
    """Another process holds a lock."""


@contextmanager
def write_lock(folder: str, wait: float) -> Iterator[None]:
    """Keep other writers out, from a read to the write that depends on it. Re-entrant.

    There is one for each clone, `Repo.lock`, and one for the user's own files, `user_lock`.
    On POSIX the folder itself is locked, which also works where a sandbox makes it read-only.
    """
    holder = (_thread.get_ident(), folder)
    if holder in _held:
        yield
        return
    with lock(os.path.join(folder, "gitmem.lock" if sys.platform == "win32" else ""), wait):
        _held.add(holder)
        try:
            yield
        finally:
            _held.remove(holder)


def user_lock(wait: float = LOCK_WAIT) -> AbstractContextManager[None]:
    """The write lock for files outside any repository. Take `Repo.lock` first if you need both."""
    return write_lock(user_state(), wait)


@contextmanager
def lock(path: str, timeout: float = 10) -> Iterator[None]:
    """Lock a file, or a folder if `path` ends in a slash. The system frees it if we are killed.

    Use it directly only to run one background job at a time. Edits take `write_lock`.
    """
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        flags = os.O_RDWR | os.O_CREAT if os.path.basename(path) else os.O_RDONLY
        descriptor = os.open(path, flags, 0o666)
    except OSError as error:
        raise write_error(path, error) from None
    try:
        deadline = time.monotonic() + timeout
        while not _try_lock(descriptor):
            if time.monotonic() >= deadline:
                raise Busy(f"another gitmem process holds {path}", "try again when it is done")
            time.sleep(0.01)
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    # The filelock package imports asyncio, which alone would double a hook's start-up time.
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def user_folder(variable: str, default: str) -> str:
    """Our folder under an XDG base directory, such as `XDG_STATE_HOME` or `~/.local/state`."""
    base = os.environ.get(variable, "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser(default), "gitmem")


def user_state() -> str:
    return user_folder("XDG_STATE_HOME", "~/.local/state")
