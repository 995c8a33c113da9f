"""Setting a repository up, checking it, and keeping it current."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field

from gitmem.errors import GitmemError
from gitmem.system import files


@dataclass
class SetupOutcome:
    """What a set-up step did: a line in `done` for each change, and the paths to commit."""

    done: list[str] = field(default_factory=list)
    to_stage: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)


def run_program(
    name: str, command: Sequence[str], cwd: str | None = None, timeout: float | None = None
) -> str:
    """Return what a program prints, or raise GitmemError with the line that says why it failed."""
    try:
        done = subprocess.run(command, cwd=cwd, input=b"", capture_output=True, timeout=timeout)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitmemError(f"cannot run {name}: {error}", "check that it is installed") from None
    output = files.text_of(done.stdout + done.stderr)
    if done.returncode:
        lines = (files.text_of(done.stderr) or output).strip().split("\n")
        reason = next((line for line in lines if "error" in line.lower()), lines[-1])
        raise GitmemError(f"{name} failed: {reason}", "fix that, then try again")
    return output
