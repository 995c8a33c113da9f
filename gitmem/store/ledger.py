"""What this clone has already done, and which commits are the same change."""

import os
from contextlib import suppress

from gitmem.errors import GitmemError
from gitmem.git import commits
from gitmem.git.repo import GitFailed, Repo
from gitmem.system import files
from gitmem.text.keys import digest

_HEADER = b"gitmem-ledger 1\n"


class Ledger:
    """An append-only map from (kind, key) to a value, none of which contains a tab or line end.

    A record is one write of `\\nKIND\\tKEY\\tVALUE\\t`. So worktrees can write at once, and
    a record that a full disk cut short lacks its last tab and is ignored.
    """

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._path = os.path.join(repo.state_dir, "ledger")
        self._read()

    def _read(self) -> None:
        try:
            with open(self._path, "rb") as file:
                self._data = file.read()
        except (FileNotFoundError, NotADirectoryError):
            self._data = b""
        if self._data and not self._data.startswith(_HEADER):
            cause = f"{self._path} is damaged or was written by a newer gitmem"
            raise GitmemError(cause, "run `git mem upgrade`, or move that file away")

    def get(self, kind: str, key: str) -> str | None:
        start = os.fsencode(f"\n{kind}\t{key}\t")
        end = len(self._data)
        while (at := self._data.rfind(start, 0, end)) >= 0:
            line_end = self._data.find(b"\n", at + 1)
            value = self._data[at + len(start) : line_end if line_end >= 0 else None]
            if value.endswith(b"\t"):
                return os.fsdecode(value[:-1])
            end = at
        return None

    def items(self, kind: str) -> dict[str, str]:
        records = (row.partition(b"\n")[0] for row in self._data.split(f"\n{kind}\t".encode())[1:])
        complete = (os.fsdecode(row).split("\t") for row in records if row.count(b"\t") == 2)
        return {key: value for key, value, _ in complete}

    def put(self, kind: str, key: str, value: str = "") -> None:
        record = os.fsencode(f"\n{kind}\t{key}\t{value}\t")
        if not self._data:
            files.create(self._path, _HEADER)
        try:
            with open(self._path, "ab") as file:
                file.write(record)
        except OSError as error:
            raise files.write_error(self._path, error) from None
        self._data += record

    def claim(self, kind: str, key: str) -> bool:
        """Record a key and return True, unless this or another process already has."""
        with self._repo.lock():
            self._read()
            if self.get(kind, key) is not None:
                return False
            self.put(kind, key)
            return True


def change_key(
    repo: Repo, ledger: Ledger, commit: commits.Commit, *, fresh: bool = False, replaces: str = ""
) -> str:
    """Return and record an id for a change that survives amend, rebase and cherry-pick.

    The author and author date survive those, so they make the key, and every clone arrives at
    the same one. `fresh` says that the commit was just made from nothing; `replaces` names the
    commit that it amends. `commit` must have been read with its patch.
    """
    if known := ledger.get("change", commit.id):
        return known
    # `place` counts the commits by the same author, with the same date, that lead up to this one.
    stamp, place = _digest(commit.email, commit.date), 0
    if commit.parents and (known := ledger.get("place", commit.parents[0])):
        parent_stamp, parent_place = known.split()
        place = int(parent_place) + 1 if parent_stamp == stamp else 0
    elif commit.parents:
        walk = ("--first-parent", "--max-count=1000", commit.parents[0])
        # A damaged clone may lack an ancestor.
        with suppress(GitFailed):
            for ancestor in commits.log(repo, *walk, patches=False):
                if _digest(ancestor.email, ancestor.date) != stamp:
                    break
                place += 1
    ledger.put("place", commit.id, f"{stamp} {place}")

    default_key = _digest(commit.email, commit.date, str(place))
    edits = [line for line in commit.patch.split(b"\n") if line[:1] in (b"+", b"-")]
    aliases = [_digest(default_key, commit.subject)]
    if edits:
        aliases.append(_digest(default_key, b"\n".join(edits).decode("latin-1")))

    key = None
    if replaces:
        key = change_key(repo, ledger, commits.read(repo, replaces))
    elif not fresh:
        key = next(filter(None, (ledger.get("like", other) for other in aliases)), None)
    if key is None:
        # Two branches can each gain a commit in one second, and a shallow clone can lack earlier
        # commits of that second, one of which has this key elsewhere.
        miscounted = repo.is_shallow() and not repo.commit_id(f"{commit.id}~{place + 1}")
        is_free = not miscounted and ledger.claim("taken", default_key)
        key = default_key if is_free else _digest(default_key, commit.id)
    for alias in aliases:
        ledger.put("like", alias, key)
    ledger.put("change", commit.id, key)
    return key


def _digest(*parts: str) -> str:
    return digest("\0".join(parts), 16)
