"""How often each entry and record was used. The counts never leave this clone."""

import json
import os
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.system import files
from gitmem.text.wording import count

# The counters, each in a file of its own.
HANDED = "usage"  # The entry was given to an agent.
REFUSED = "refused"  # Its check refused a commit.
TOLD = "told"  # An agent was told that it broke the check.
# A count is not worth keeping an agent waiting.
_LOCK_WAIT = 0.2


class Use(NamedTuple):
    times: int = 0
    last: str = ""


class Usage(NamedTuple):
    """Uses by entry name. `since` is the day on which counting began, or "" if it has not."""

    since: str
    uses: dict[str, Use]

    def of(self, name: str) -> Use:
        return self.uses.get(name, Use())

    def describe(self, name: str) -> str:
        times, last = self.of(name)
        if times:
            return f"handed to agents {count(times, 'time')}, last on {last}"
        return f"never handed to an agent since {self.since}" if self.since else ""


def read(repo: Repo, counter: str = HANDED) -> Usage:
    with suppress(OSError, AttributeError, LookupError, TypeError, ValueError):
        with open(_path(repo, counter), "rb") as file:
            saved = json.load(file)
        uses = {name: Use(int(times), str(last)) for name, (times, last) in saved["uses"].items()}
        return Usage(str(saved["since"]), uses)
    return Usage("", {})


def record(repo: Repo, names: Collection[str], counter: str = HANDED) -> None:
    """Count one use of each name. It never raises."""
    if names:
        with suppress(GitmemError), _editing(repo, counter) as usage:
            today = time.strftime("%Y-%m-%d")
            usage.uses.update({name: Use(usage.of(name).times + 1, today) for name in names})


def carry(repo: Repo, renamed: Mapping[str, str]) -> None:
    """Copy the counts of renamed entries to their new names. The old ones stay, for an undo."""
    for counter in (HANDED, REFUSED, TOLD):
        for old in read(repo, counter).uses.keys() & renamed.keys():
            with suppress(GitmemError), _editing(repo, counter) as usage:
                usage.uses[renamed[old]] = max(usage.of(old), usage.of(renamed[old]))


@contextmanager
def _editing(repo: Repo, counter: str) -> Iterator[Usage]:
    with repo.lock(_LOCK_WAIT):
        since, uses = read(repo, counter)
        usage = Usage(since or time.strftime("%Y-%m-%d"), uses)
        yield usage
        files.write(_path(repo, counter), json.dumps(usage._asdict()).encode(), durable=False)


def _path(repo: Repo, counter: str) -> str:
    return os.path.join(repo.state_dir, f"{counter}-1.json")
