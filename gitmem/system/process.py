"""Processes and time limits, each with its POSIX way and its Windows way."""

import marshal
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from subprocess import DEVNULL, PIPE, Popen
from threading import get_ident
from typing import IO, Any, TypeVar

T = TypeVar("T")

# Without -P, a `json.py` in the user's repository would be imported.
PYTHON = (sys.executable, "-X", "utf8", "-P", "-m")
# Git sets these for hooks. The index that they name is gone once `git commit -a` returns.
_HOOK_VARIABLES = ("GIT_INDEX_FILE", "GIT_DIR", "GIT_WORK_TREE", "GIT_PREFIX", "GIT_COMMON_DIR")
_FIRST_DELAY = 0.001  # Seconds until a deadline that has already passed is raised.
_REPEAT_DELAY = 0.1  # Seconds until it is raised again.
# Each answer follows its size: `marshal.load` would read it from a pipe a few bytes at a time.
_SIZE_BYTES = 4

# Each thread's deadline and timer.
_deadlines: dict[int, float | None] = {}
_timers: dict[int, threading.Timer] = {}

if sys.platform == "win32":
    # Or a `git.exe` in the current folder, which is a cloned repository, would be the one to run.
    os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"


def detach(job: str, *args: str, cwd: str, env: Mapping[str, str] | None = None) -> None:
    """Start a job of `actions/background.py`. It shares no pipe, so nothing waits for it."""
    inherited = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    Popen(
        [*PYTHON, "gitmem.actions.background", job, *args],
        cwd=cwd,
        env={**inherited, **(env or {})},
        stdin=DEVNULL,
        stdout=DEVNULL,
        stderr=DEVNULL,
        **own_group(),
    )


def own_group() -> dict[str, Any]:
    """Popen's options for a child that neither our Ctrl-C nor our terminal's closing reaches."""
    if sys.platform == "win32":
        # With DETACHED_PROCESS instead, each git that the child ran would open a window.
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}


def kill_group(child: "Popen[bytes]") -> None:
    """End a child that was started with `own_group`, and all that it started."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True)
        child.kill()
    else:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
    child.wait()


def for_shell(path: str) -> str:
    """A path as `sh` spells it. In its PATH, the colon of `C:` would end the folder."""
    drive, rest = os.path.splitdrive(path)
    root = f"/{drive[0].lower()}" if drive.endswith(":") else drive
    return (root + rest).replace(os.path.sep, "/")


class OutOfTime(BaseException):
    """A time limit has passed. It is no Exception, so that `except Exception` lets it through."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise OutOfTime in the code inside after this long, or sooner under an outer limit.

    A call into compiled code runs to its end first. On Windows, or off the main thread, so does
    a call that waits, which therefore needs a timeout of its own.
    """
    outer = _deadlines.get(get_ident())
    deadline = time.monotonic() + seconds
    try:
        _set_deadline(deadline if outer is None else min(deadline, outer))
        yield
    finally:
        # An outer deadline that has passed is raised again, in case the caller takes it for ours.
        # The delay keeps the caller from catching both as one.
        _set_deadline(outer, _REPEAT_DELAY)


def _set_deadline(deadline: float | None, soonest: float = _FIRST_DELAY) -> None:
    _deadlines[get_ident()] = deadline
    seconds = 0 if deadline is None else max(deadline - time.monotonic(), soonest)
    if sys.platform != "win32":
        # Only the main thread may set a handler.
        with suppress(ValueError):
            signal.signal(signal.SIGALRM, _expire)
            signal.setitimer(signal.ITIMER_REAL, seconds)
            return
    _set_timer(seconds)


def _expire(*_: object) -> None:
    raise OutOfTime


def _set_timer(seconds: float) -> None:
    """Have a timer thread raise OutOfTime in this one, where there is no alarm signal."""
    import ctypes

    if running := _timers.pop(get_ident(), None):
        running.cancel()
    if seconds:
        arguments = (ctypes.c_ulong(get_ident()), ctypes.py_object(OutOfTime))
        timer = threading.Timer(seconds, ctypes.pythonapi.PyThreadState_SetAsyncExc, arguments)
        timer.daemon = True
        _timers[get_ident()] = timer
        timer.start()


def end_after(seconds: float) -> None:
    """End this process after so long, even in compiled code. Zero cancels the limit.

    POSIX counts processor time, so that a busy machine changes nothing.
    """
    if sys.platform == "win32":
        import faulthandler

        faulthandler.cancel_dump_traceback_later()
        if seconds:
            faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, seconds)


class Worker(ExitStack):
    """Runs a generator function in a child process, which can be ended even in compiled code.

    Use it in a `with`. The child starts at the first request, and again after it has ended. Where
    forking is unsafe it is a new Python, which imports the function by its name.
    """

    def __init__(self, function: Callable[..., Iterable[Any]]) -> None:
        super().__init__()
        self._function = function
        self._pipes: tuple[IO[bytes], IO[bytes]] | None = None

    def ask(self, *args: Any, count: int = 1) -> list[Any]:
        """Return the `count` plain values that the function yields, or fewer if the child ends."""
        requests, answers = self._pipes = self._pipes or self._start()
        values = []
        with suppress(EOFError, OSError, ValueError):
            requests.write(marshal.dumps(args))
            requests.flush()
            for _ in range(count):
                size = int.from_bytes(answers.read(_SIZE_BYTES))
                values.append(marshal.loads(answers.read(size)))
            return values
        self._pipes = None
        self.close()
        return values

    def __exit__(self, *details: Any) -> None:
        # Closing flushes any rest of a request to a child that has ended. That must hide no error.
        with suppress(OSError):
            super().__exit__(*details)

    def _start(self) -> tuple[IO[bytes], IO[bytes]]:
        if sys.platform == "win32" or not _may_fork():
            command = [*PYTHON, __name__, self._function.__module__, self._function.__name__]
            child = self.enter_context(Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL))
            self.callback(child.kill)
            assert child.stdin and child.stdout
            return child.stdin, child.stdout
        (reading, to_child), (from_child, writing) = os.pipe(), os.pipe()
        requests = self.enter_context(os.fdopen(to_child, "wb"))
        answers = self.enter_context(os.fdopen(from_child, "rb"))
        with open(reading, "rb") as incoming, open(writing, "wb") as outgoing:
            if not (pid := os.fork()):
                try:
                    requests.close()
                    answers.close()
                    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
                    _serve(self._function, incoming, outgoing)
                finally:
                    os._exit(0)
        self.callback(_kill, pid)
        return requests, answers


def _may_fork() -> bool:
    return sys.platform != "win32" and threading.active_count() == 1


def _kill(pid: int) -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _serve(function: Callable[..., Iterable[Any]], requests: IO[bytes], answers: IO[bytes]) -> None:
    """The child: answer each request, until the pipe closes and reading fails."""
    while True:
        for data in map(marshal.dumps, function(*marshal.load(requests))):
            end_after(0)
            answers.write(len(data).to_bytes(_SIZE_BYTES) + data)
            answers.flush()


def stoppable(work: Callable[[], list[T]]) -> list[T]:
    """Call `work` so that a time limit stops even compiled code. It must return plain values.

    Under a limit it runs in a fork. If the fork fails, it runs again here, to raise its error.
    """
    if _deadlines.get(get_ident()) and _may_fork():
        with suppress(OSError), Worker(lambda: [work()]) as worker:
            if answers := worker.ask():
                return list(answers[0])
    return work()


if __name__ == "__main__":
    _serve(getattr(import_module(sys.argv[1]), sys.argv[2]), os.fdopen(0, "rb"), os.fdopen(1, "wb"))
