"""Showing how far a long command has come, or at least that it is still at work."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from gitmem.system import Progress

DELAY_SECONDS = 1.0
LINE_SECONDS = 30.0


class _Spinner:
    """A label, with a bar once there is a total. A timer starts it, since rich is slow to load."""

    def __init__(self, label: str, done: int = 0, total: int = 0) -> None:
        self.state = label, done, total
        self._display = ExitStack()
        self._timer = threading.Timer(DELAY_SECONDS, self._show)
        self._timer.start()

    def _show(self) -> None:
        from rich import columns, console, live, progress_bar, spinner

        wheel = spinner.Spinner("line")

        def render() -> Any:
            label, done, total = self.state
            if not total:
                return columns.Columns([wheel, label])
            bar = progress_bar.ProgressBar(total, done, width=30)
            return columns.Columns([wheel, label, bar, f"{done}/{total}"])

        terminal = console.Console(stderr=True, highlight=False)
        # By default it would send standard output, which may be a pipe, to the terminal.
        shown = live.Live(
            console=terminal, get_renderable=render, transient=True, redirect_stdout=False
        )
        self._display.enter_context(shown).refresh()

    def erase(self) -> None:
        self._timer.cancel()
        self._timer.join()
        self._display.close()


_spinner: _Spinner | None = None


@contextmanager
def spinner(label: str) -> Iterator[None]:
    """On a terminal, show `label` from a second on until the result is printed."""
    global _spinner
    if sys.stderr.isatty():
        _spinner = _Spinner(label)
    try:
        yield
    finally:
        stop()


def stop() -> None:
    global _spinner
    current, _spinner = _spinner, None
    if current:
        current.erase()


@contextmanager
def paused() -> Iterator[None]:
    """Hide the spinner while something else uses the terminal, or we wait for the user."""
    global _spinner
    current = _spinner
    stop()
    try:
        yield
    finally:
        _spinner = _Spinner(*current.state) if current else None


def bar(label: str) -> Progress:
    """Return a callback that shows on the spinner how much is done.

    Off a terminal it prints a line now and then, so that the run does not look hung.
    """
    last = time.monotonic()

    def show(done: int, total: int) -> None:
        nonlocal last
        if _spinner:
            _spinner.state = label, done, total
        elif not sys.stderr.isatty() and time.monotonic() - last >= LINE_SECONDS:
            last = time.monotonic()
            sys.stderr.write(f"{label}: {done} of {total}\n")

    return show
