"""Single keys, a typed line and the editor, for the interactive parts of `git mem refine`."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.text import Text

from gitmem.cli import output, progress
from gitmem.git.repo import Repo

_END_OF_INPUT = ("", "\x04")
_ESCAPE = "\x1b"

if sys.platform == "win32":
    import msvcrt

    def _unbuffer() -> list[Any]:
        return []

    def _restore(saved: list[Any]) -> None:
        pass

    def _is_pending() -> bool:
        return False

    def _read_character() -> str:
        # An arrow or function key is a prefix and then a letter, which is no answer.
        while (key := msvcrt.getwch()) in "\x00\xe0":
            msvcrt.getwch()
        if key == "\x03":
            raise KeyboardInterrupt
        return key

    def _read_line() -> str:
        return sys.stdin.readline()

else:
    import select
    import termios
    import tty

    def _unbuffer() -> list[Any]:
        """Have keys arrive without Enter. Returns what `_restore` needs."""
        saved = termios.tcgetattr(sys.stdin)
        tty.setcbreak(sys.stdin, termios.TCSANOW)
        return saved

    def _restore(saved: list[Any]) -> None:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, saved)

    def _is_pending() -> bool:
        """Whether another character follows at once, as in an arrow key's escape sequence."""
        return bool(select.select([sys.stdin], [], [], 0.05)[0])

    def _read_character() -> str:
        # A Ctrl-C that lands just before a blocking read would go unseen until the next key.
        while not _is_pending():
            pass
        return os.read(sys.stdin.fileno(), 1).decode("ascii", errors="replace")

    def _read_line() -> str:
        # Not through sys.stdin, whose buffer would swallow the keys typed ahead.
        return os.fsdecode(os.read(sys.stdin.fileno(), 4096))


def is_interactive() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back until the block is done."""
    pressed = []
    previous = signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
    if pressed:
        raise KeyboardInterrupt


def _show(prompt: str) -> None:
    rows = "\n".join(output.wrap(prompt, 2))
    Console().print(Text(f"{rows} ", "bold blue"), end="", soft_wrap=True)


class Terminal:
    """The keyboard. It stays unbuffered for the whole review, so no key typed ahead is lost."""

    def __enter__(self) -> None:
        progress.stop()
        self._saved = _unbuffer()

    def __exit__(self, *error: object) -> None:
        _restore(self._saved)

    @contextmanager
    def _line_mode(self) -> Iterator[None]:
        self.__exit__()
        try:
            with progress.paused():
                yield
        finally:
            self.__enter__()

    def key(self, prompt: str) -> str:
        """Read the next key. Enter is ignored, since users of `git add -p` press it after each."""
        _show(prompt)
        while (key := _read_character()) not in _END_OF_INPUT:
            if key == _ESCAPE and _is_pending():
                # An arrow or function key, whose letters must not be taken for answers.
                _read_character()
                while _is_pending() and not "@" <= _read_character() <= "~":
                    pass
            elif key == _ESCAPE or "!" <= key <= "~":
                output.say(key if key != _ESCAPE else "")
                return key
        output.say()
        raise EOFError

    def line(self, prompt: str) -> str:
        with self._line_mode():
            _show(prompt)
            return _read_line().strip()

    def edit(self, repo: Repo, path: str) -> None:
        with self._line_mode():
            repo.edit(path)
