"""Linting the store, some of its entries, a commit, or any folder of notes."""

import os
import posixpath
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from gitmem import lint as linter
from gitmem.checks import load
from gitmem.config.load import Config
from gitmem.errors import GitmemError
from gitmem.git import changes
from gitmem.git.changes import Change
from gitmem.git.repo import Repo
from gitmem.lint import fix, rules
from gitmem.lint.fix import LostTargets
from gitmem.store import layout, packs
from gitmem.store.entry import CONFLICT
from gitmem.store.findings import ERROR, Finding
from gitmem.store.snapshot import Snapshot, load_folder, load_store, walk
from gitmem.store.store import Store
from gitmem.system import files


class Linted(NamedTuple):
    """The result of linting. `repaired` has a path for each problem that was repaired."""

    store: Store
    findings: list[Finding]
    warnings: Sequence[str] = ()
    repaired: Sequence[str] = ()


def lint(
    repo: Repo,
    config: Config,
    *,
    staged: bool = False,
    since: str | None = None,
    select: Sequence[str] | None = None,
    repair: bool = False,
) -> Linted:
    """Lint the whole store. `select` names rules to run, whatever the config says."""
    layout.require_store(repo)
    chosen = linter.enabled(config) if select is None else linter.selected(select)
    base = changes.branch_point(repo, since) if since else None
    changed = changes.staged(repo, base) if staged else []
    if base and not staged:
        changed = changes.between(repo, base)

    def examine() -> tuple[Store, list[linter.LintHit]]:
        store = Snapshot.index(repo).store if staged else load_store(repo)
        hits = linter.hits(store, chosen)
        if base and hits:
            hits = linter.introduced(hits, Snapshot.commit(repo, base).store, changed)
        return store, hits

    repaired = []
    if repair:
        # The commit hook never repairs, and does without refine's imports.
        from gitmem.refine import transaction

        with repo.lock():
            store, hits = examine()
            certain = fix.repairable(repo, store, hits)
            old = {hit.entry.path: store.read(hit.entry.path) for hit in certain}
            if transaction.apply(repo, "lint --fix", fix.repaired(store, certain), expected=old):
                repaired = [hit.entry.path for hit in certain]
    if repaired or not repair:
        store, hits = examine()
    warnings = linter.unknown_in(config) + [
        f"{path} is not read as an entry; check its folder, name and letter case"
        for path in sorted(filter(layout.is_misplaced, walk(repo.root, layout.STORE)))
    ]
    warnings += [
        f"every entry of the pack {name} was deleted; restore them, or run `git mem pack remove`"
        for name in sorted({*packs.names(store)} - {entry.pack for entry in store})
    ]
    findings = linter.describe(store, hits, LostTargets(repo, store, changed).explain)
    return Linted(store, findings, warnings, repaired)


def folder(path: str, select: Sequence[str] | None = None) -> Linted:
    """Lint any folder of wiki-linked Markdown, in or out of git."""
    if not os.path.isdir(path):
        raise GitmemError(f"{path!r} is not a folder", "give --root a folder of Markdown")
    root = os.path.realpath(path)
    as_store = os.path.basename(root) == layout.STORE
    root = os.path.dirname(root) if as_store else root
    store = load_folder(root, as_store=as_store)
    repo = Repo.find()
    prefix = files.relative(root, repo.root if repo else ".")
    hits = linter.hits(store, rules.RULES if select is None else linter.selected(select))
    found = linter.describe(store, hits)
    return Linted(store, [f._replace(path=posixpath.normpath(f"{prefix}/{f.path}")) for f in found])


def with_repairs(repo: Repo, config: Config, store: Store) -> list[tuple[Finding, bool]]:
    """Each finding in the store, and whether `lint --fix` repairs it."""
    hits = linter.hits(store, linter.enabled(config))
    certain = {(hit.entry.path, hit.rule.name) for hit in fix.repairable(repo, store, hits)}
    return [(found, (found.path, found.rule) in certain) for found in linter.describe(store, hits)]


def errors_after_edit(config: Config, store: Store, paths: Collection[str]) -> list[Finding]:
    """The errors in the entries at these paths, or left by deleting one of them."""
    gone = [layout.slug_of(layout.name_of(path)) for path in paths if path not in store.by_path]
    entries = [
        entry
        for entry in store
        if entry.path in paths
        or any(slug in link.target for slug in gone for link in entry.links)
        or any(slug in target for slug in gone for target in entry.supersedes)
    ]
    return linter.describe(store, linter.hits(store, linter.errors(config), entries))


def commit(
    head: Snapshot,
    config: Config,
    store: Store,
    staged: Sequence[Change],
    merged: Sequence[Change] | None = None,
    *,
    only_new: bool = True,
) -> list[Finding]:
    """Find what committing `store` would introduce. `merged` is its change from MERGE_HEAD."""
    repo = head.repo
    # Load the checks from the repository's cache now, or the rules would rerun their examples.
    load.of(store, repo)
    chosen = [rule for rule in linter.enabled(config) if rule.at_commit or not only_new]
    paths = {p for change in staged for p in (change.path, change.old_path) if layout.is_entry(p)}
    edited = [entry for entry in store if entry.path in paths or not only_new]
    hits = linter.hits(store, [rule for rule in chosen if not rule.reads_text])
    hits += linter.hits(store, [rule for rule in chosen if rule.reads_text], edited)
    for parent, changed in ((head, staged), (Snapshot.commit(repo, "MERGE_HEAD"), merged)):
        if hits and only_new and changed is not None:
            hits = linter.introduced(hits, parent.store, changed)
    findings = linter.describe(store, hits, LostTargets(repo, store, staged).explain)
    if merged is not None and any(rule.name == CONFLICT for rule in chosen):
        findings += _conflicts_in_code(repo, store, paths)
    return findings


def _conflicts_in_code(repo: Repo, store: Store, paths: set[str]) -> Iterator[Finding]:
    """Yield the conflict markers that a merge left in code blocks, which lint passes over."""
    for path in sorted(paths):
        entry = store.by_path.get(path)
        if not entry or any(rule == CONFLICT for rule, _, _ in entry.problems):
            continue
        before, marker, _ = store.text(entry).partition("\n<<<<<<< ")
        parents = repo.blobs([f"HEAD:{path}", f"MERGE_HEAD:{path}"]) if marker else []
        if marker and not any(b"\n<<<<<<< " in (data or b"") for data in parents):
            message = "the merge left a conflict in this code block; choose the text to keep"
            yield Finding(path, before.count("\n") + 2, 1, CONFLICT, ERROR, message)
