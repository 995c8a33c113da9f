"""Removing this worktree's drafts once a teammate's entry says all that they do."""

from gitmem.capture import drafted
from gitmem.git import listing
from gitmem.git.repo import Repo
from gitmem.markdown.sections import prose
from gitmem.refine import transaction
from gitmem.store.ledger import Ledger
from gitmem.store.similar import SimilarEntries
from gitmem.store.snapshot import load_store


def retire_duplicates(repo: Repo) -> list[str]:
    """Move them to the trash, and return a line about each.

    A draft stays if anyone has edited it, staged it or linked to it.
    """
    ledger = Ledger(repo)
    loose = drafted.loose(repo, ledger)
    head = repo.commit_id("HEAD") if loose else None
    if not head or ledger.get("compared", repo.worktree_id) == head:
        return []
    with repo.lock():
        store, tracked = load_store(repo), set(listing.tracked(repo))
        similar, removed, lines = SimilarEntries(), {}, []
        for each in loose:
            draft = store.by_path.get(each.path)
            if not draft or each.path in tracked or store.inbound(draft):
                continue
            data, text, commit = store.read(each.path), store.text(draft), draft.field("commit")
            likely = [entry for entry, _ in similar.nearest(store, prose(text, draft.title))]
            likely += [entry for entry in store if commit and entry.field("commit") == commit]
            shared = (e for e in likely if e.path in tracked and not store.is_retired(e))
            same = [e for e in shared if drafted.is_duplicate(draft, text, e, store.text(e))]
            if same and drafted.digest(data) == each.digest:
                removed[each.path] = data
                lines.append(
                    f"removed draft {draft.name}, a duplicate of {same[0].name}; it is in the "
                    "trash, and `git mem refine --undo` restores it"
                )
        transaction.apply(repo, "self-improve", dict.fromkeys(removed), expected=removed)
        drafted.loose(repo, ledger)
        ledger.put("compared", repo.worktree_id, head)
    return lines
