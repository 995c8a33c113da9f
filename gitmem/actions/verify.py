"""Verifying the store against the code, and bringing its anchors up to date."""

from collections.abc import Sequence
from datetime import date

from gitmem.code import Verdict, anchors, dead_names, dead_paths
from gitmem.code import verify as sources
from gitmem.code.anchors import Repair
from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.refine import transaction
from gitmem.store.entry import Entry
from gitmem.store.store import Store
from gitmem.text.keys import grouped


def verify(repo: Repo, store: Store, *, base: str = "") -> list[Verdict]:
    """Judge each source, and each path in prose that broke. With `base`, only what got worse."""
    entries = [entry for entry in store if not store.is_retired(entry)]
    verdicts = sources.check(repo, entries, base) + dead_paths.in_entries(repo, entries, base)
    return sorted(verdicts, key=lambda verdict: verdict.entry.path)


def fix(repo: Repo, store: Store, verdicts: Sequence[Verdict]) -> tuple[list[Repair], list[str]]:
    """Re-anchor moved code and add missing fingerprints. Returns the repairs, and errors."""
    wanted = grouped((each[0].entry.path, each) for each in anchors.repairs(verdicts, accept=False))
    old, new, errors = {}, {}, []
    for path, repairs in wanted.items():
        try:
            old[path] = store.read(path)
            new[path] = anchors.repaired(store.by_path[path], old[path], repairs)
        except GitmemError as error:
            errors.append(str(error))
    transaction.apply(repo, "verify --fix", new, expected=old)
    return [repair for path in new for repair in wanted[path]], errors


def accept(repo: Repo, store: Store, entries: Sequence[Entry]) -> tuple[list[str], list[str]]:
    """Record that these entries are true of the code. Returns their paths, and errors."""
    verdicts = sources.check(repo, entries) + dead_paths.in_entries(repo, entries)
    verdicts += dead_names.find(repo, store, entries)
    old, new, errors = {}, {}, []
    for entry in entries:
        of_entry = [verdict for verdict in verdicts if verdict.entry.path == entry.path]
        if lost := [v for v in of_entry if v.is_stale and not (v.current or v.is_prose)]:
            advice = "fix the code or `sources`"
            errors += [f"cannot accept {entry.name}: {v.summary}; {advice}" for v in lost]
            continue
        old[entry.path] = store.read(entry.path)
        new[entry.path] = anchors.accepted(entry, old[entry.path], of_entry, date.today())
    transaction.apply(repo, "verify --accept", new, expected=old)
    return list(new), errors
