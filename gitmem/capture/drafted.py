"""Recognising what was drafted before.

The ledger has a mark (a digest) for the words of each draft, so that a deleted draft stays deleted.
Until it is committed or deleted, a draft is also recorded as loose in its worktree. One that is
removed with its worktree is lost: it was never rejected, and may be drafted again.
"""

import os
from collections.abc import Collection, Sequence

from gitmem.capture.comments import letters
from gitmem.capture.draft import Draft
from gitmem.git.repo import Repo
from gitmem.store.ledger import Ledger
from gitmem.system import files
from gitmem.text import keys

_MAIN = "main"


def mark_of(draft: Draft) -> str:
    return f"{draft.type}:{_digest(letters([draft.quotes[0].text]))}"


def earlier_marks(repo: Repo, ledger: Ledger, key: str, drafts: Sequence[Draft]) -> list[str]:
    """Return, for each draft of a change, the mark under which it was drafted before, or "".

    An earlier draft of the change that matches nothing now was reworded by an amend, and is paired
    with one of the unknown drafts.
    """

    def is_known(mark: str) -> bool:
        return ledger.get("draft", mark) is not None and not is_lost(repo, ledger, mark)

    marks = [mark if is_known(mark) else "" for mark in map(mark_of, drafts)]
    reworded = [mark for mark in marks_of(ledger, key) if is_known(mark) and mark not in marks]
    for index, draft in enumerate(drafts):
        matches = [mark for mark in reworded if mark.startswith(draft.type) or not draft.explicit]
        if matches and not marks[index]:
            marks[index] = matches[0]
            reworded.remove(matches[0])
    return marks


def has_same_words(ledger: Ledger, draft: Draft, *, title: bool) -> bool:
    """Return whether all these quotes were drafted before and, with `title`, under this title.

    A mark covers only the first quote. One that has no entry's name was recorded without its words.
    """
    titles = ledger.get("words", _digest_of_words(draft.text))
    if titles is None:
        return ledger.get("draft", mark_of(draft)) == ""
    return not title or _digest_of_words(draft.title) in titles.split()


def record(ledger: Ledger, key: str, draft: Draft, name: str, replaces: str = "") -> None:
    """Record a draft by its words as well as by its change, since a squash alters the change."""
    ledger.put("draft", mark_of(draft), name)
    words = _digest_of_words(draft.text)
    titles = ledger.get("words", words) or ""
    ledger.put("words", words, f"{titles} {_digest_of_words(draft.title)}")
    if key:
        marks = [mark for mark in marks_of(ledger, key) if mark != replaces]
        ledger.put("drafts", key, " ".join(dict.fromkeys([*marks, mark_of(draft)])))


def record_loose(repo: Repo, ledger: Ledger, draft: Draft, data: bytes) -> None:
    row = f"{_worktree_stamp(repo.git_dir)} {_digest(data)} {draft.path}"
    ledger.put("loose", mark_of(draft), row)


def loose(repo: Repo, ledger: Ledger, committed: Collection[str] = ()) -> list[str]:
    """Return the paths of this worktree's loose drafts. Forget any that are gone or `committed`."""
    here, paths = _worktree_stamp(repo.git_dir), []
    for mark, row in ledger.items("loose").items():
        if row.startswith(f"{here} "):
            path = row.split(" ", 2)[2]
            if path in committed or not os.path.lexists(os.path.join(repo.root, path)):
                ledger.put("loose", mark)
            else:
                paths.append(path)
    return paths


def is_untouched(ledger: Ledger, path: str, data: bytes) -> bool:
    """Return whether a file is a loose draft, exactly as we wrote it."""
    return any(row.endswith(f" {_digest(data)} {path}") for row in ledger.items("loose").values())


def lost(repo: Repo, ledger: Ledger) -> set[str]:
    return {mark for mark in ledger.items("loose") if is_lost(repo, ledger, mark)}


def is_lost(repo: Repo, ledger: Ledger, mark: str) -> bool:
    """Return whether a draft was loose in a worktree that has since been removed."""
    stamp = (ledger.get("loose", mark) or "").partition(" ")[0]
    if stamp in ("", _MAIN, _worktree_stamp(repo.git_dir)):
        return False
    git_dir = os.path.join(repo.common_dir, "worktrees", stamp.rpartition("@")[0])
    link = files.read_text(os.path.join(git_dir, "gitdir"))
    exists = link and os.path.exists(os.path.join(git_dir, link.text.strip()))
    return not exists or _worktree_stamp(git_dir) != stamp


def _digest(data: str | bytes) -> str:
    return keys.digest(data, 16)


def _digest_of_words(text: str) -> str:
    return _digest("".join(text.split()))


def names_of(ledger: Ledger, key: str) -> list[str]:
    """Return the entries that were drafted from a change, before or after any amend."""
    return [name for mark in marks_of(ledger, key) if (name := ledger.get("draft", mark))]


def marks_of(ledger: Ledger, key: str) -> list[str]:
    return (ledger.get("drafts", key) or "").split()


def _worktree_stamp(git_dir: str) -> str:
    """Identify a worktree. Git reuses a removed one's name, but writes `commondir` only once."""
    try:
        created = os.stat(os.path.join(git_dir, "commondir")).st_mtime_ns
    except OSError:
        return _MAIN
    return f"{os.path.basename(git_dir)}@{created}"
