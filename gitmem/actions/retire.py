"""Removing this worktree's drafts once a teammate's entry says all that they do."""

from gitmem.capture import drafted
from gitmem.capture.writer import Writer
from gitmem.git import listing
from gitmem.git.repo import Repo
from gitmem.refine import transaction
from gitmem.store.ledger import Ledger


def retire_duplicates(repo: Repo) -> list[str]:
    """Move duplicate drafts to the trash, and return a line about each.

    A draft stays if anyone has edited it, staged it or linked to it.
    """
    ledger = Ledger(repo)
    loose = drafted.loose(repo, ledger)
    head = repo.commit_id("HEAD") if loose else None
    if not head or ledger.get("compared", repo.worktree_id) == head:
        return []
    with repo.lock():
        writer, tracked, removed, lines = Writer(repo), set(listing.tracked(repo)), {}, []
        store = writer.store
        for draft in filter(None, map(store.by_path.get, loose)):
            same = writer.originals(draft, store.text(draft))
            shared = [each for each in same if each.path in tracked and not store.is_retired(each)]
            if shared and writer.is_removable(draft):
                removed[draft.path] = store.read(draft.path)
                lines.append(
                    f"removed draft {draft.name}, a duplicate of {shared[0].name}; it is in the "
                    "trash, and `git mem refine --undo` restores it"
                )
        transaction.apply(repo, "self-improve", dict.fromkeys(removed), expected=removed)
        drafted.loose(repo, ledger)
        ledger.put("compared", repo.worktree_id, head)
    return lines
