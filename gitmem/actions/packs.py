"""Packs: copying another repository's entries into the store, and updating or removing the copy."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from gitmem import lint
from gitmem.actions import check
from gitmem.checks import Check, load
from gitmem.config.load import Config
from gitmem.errors import GitmemError, NewerFormat
from gitmem.git import clone, listing
from gitmem.git.repo import Repo, without_credentials
from gitmem.refine import journal
from gitmem.refine.workspace import Workspace
from gitmem.store import layout, packs
from gitmem.store.entry import MAX_ENTRY_BYTES, Entry, parse
from gitmem.store.ledger import Ledger
from gitmem.store.packs import Manifest
from gitmem.store.snapshot import load_store
from gitmem.store.store import Store
from gitmem.system import files
from gitmem.text.keys import fold

MAX_ENTRIES, MAX_BYTES = 1000, 10 << 20
REPLAYED_COMMITS = 200
# The ledger's record of an address that someone typed in this clone.
_TRUSTED_URL = "pack-url"
_MAX_PATH_BYTES = 200


class Source(NamedTuple):
    """A pack's repository at one commit. `shared` are the entries of `store` that get copied."""

    manifest: Manifest
    store: Store
    shared: list[Entry]
    warnings: list[str]

    def new_files(self, pack: str, old: Manifest | None) -> dict[str, bytes]:
        """The files that differ from the copy's. The others keep their bytes and line ends."""
        was, now = old.entries if old else {}, self.manifest.entries
        changed = (entry for entry in self.shared if now[entry.name] != was.get(entry.name))
        found = {layout.in_pack(pack, entry.path): self.store.read(entry.path) for entry in changed}
        if self.manifest != old:
            found[packs.manifest_path(pack)] = self.manifest.encode()
        return found


class Outcome(NamedTuple):
    """What a pack command did. `changes` are JSON, and `rewritten` the team's own files."""

    pack: str
    old: Manifest | None
    new: Manifest | None
    changes: list[dict[str, Any]]
    rewritten: list[str]
    replays: list[check.Replayed]
    warnings: list[str]


def add(repo: Repo, config: Config, url: str, rev: str = "", name: str = "") -> Outcome:
    url = _from_root(repo, url)
    last_word = re.split(r"[/\\:]", without_credentials(url).removesuffix(".git").rstrip("/"))[-1]
    name = name or "-".join(re.findall(r"[a-z0-9]+", last_word.removesuffix(".git").lower()))
    if not re.fullmatch(layout.PACK_NAME, name) or not layout.is_portable(name):
        advice = "give --name, of lower-case letters, digits and dashes"
        raise GitmemError(f"`{name}` cannot be a pack's name", advice)
    if name in packs.names(load_store(repo)):
        advice = f"run `git mem pack update {name}`, or give another --name"
        raise GitmemError(f"there is a pack called {name} already", advice)
    return _replace(repo, config, "add", name, None, _fetch(repo, url, rev, {}))


def update(repo: Repo, config: Config, name: str, rev: str | None = None, url: str = "") -> Outcome:
    """Move the pin to where the pack's `rev` is now. `rev` and `url` replace the manifest's."""
    store = _store_with(repo, name)
    old = _unedited(store, name)
    address, proof = _from_root(repo, url), ""
    if not url:
        address = without_credentials(old.url)
        proof = _required_commit(repo, name, old._replace(url=address))
    source = _fetch(repo, address, old.rev if rev is None else rev, old.entries, proof)
    return _replace(repo, config, "update", name, old, source)


def remove(repo: Repo, config: Config, name: str) -> Outcome:
    """Remove a pack, even a damaged one. What was edited in it is kept in the trash."""
    store = _store_with(repo, name)
    try:
        edited = [path for path, how in packs.edits(store, name).items() if how != packs.DELETED]
    except NewerFormat:
        raise
    except GitmemError:
        edited = []
    outcome = _replace(repo, config, "remove", name, None, None)
    outcome.warnings.extend(f"{path} had local edits, and is now in the trash" for path in edited)
    return outcome


def describe(store: Store, name: str) -> dict[str, object]:
    manifest, entries = packs.read(store, name), [entry for entry in store if entry.pack == name]
    return {
        "name": name,
        "url": without_credentials(manifest.url),
        "rev": manifest.rev,
        "commit": manifest.commit,
        "entries": len(entries),
        "superseded": [entry.name for entry in entries if store.superseded_by(entry)],
        "edited": sorted(packs.edits(store, name)),
    }


def _store_with(repo: Repo, name: str) -> Store:
    if name not in packs.names(store := load_store(repo)):
        raise GitmemError(f"there is no pack called {name}", "see `git mem pack list`")
    return store


def _unedited(store: Store, name: str) -> Manifest:
    for path, how in packs.edits(store, name).items():
        advice = "take that back with git, and supersede the entry instead"
        raise GitmemError(f"{path} was {how} here, so {name} was not updated", advice)
    return packs.read(store, name)


def _from_root(repo: Repo, url: str) -> str:
    """Make a relative folder start at the repository root, so that it works from any folder."""
    is_relative = clone.server_of(url) == "" and not (os.path.isabs(url) or "://" in url)
    return repo.relative(url) if is_relative else url


def _required_commit(repo: Repo, name: str, manifest: Manifest) -> str:
    """Refuse a manifest's address, or return the commit, if any, that its repository must have.

    Whoever wrote the manifest may not choose a server for us to contact, nor have us copy from
    a private repository that they cannot read. Knowing one of its commits shows that they can.
    """
    if Ledger(repo).get(_TRUSTED_URL, manifest.url) is not None:
        return ""
    if server := clone.server_of(manifest.url):
        is_known = server in map(clone.server_of, repo.remote_urls(repo.common_dir).values())
    else:
        folder = os.path.join(repo.root, manifest.url.removeprefix("file://"))
        # On Windows, two slashes name a server.
        is_local = server == "" and not re.match(r"[/\\]{2}|file://(?!/\w)|.*%", manifest.url)
        is_known = is_local and not files.inside(repo.root, folder)
    if not is_known or not re.fullmatch(r"[0-9a-f]{40,64}", manifest.commit):
        cause = f"{packs.manifest_path(name)} names {manifest.url}, which this clone has not used"
        raise GitmemError(cause, f"if you trust it, run `git mem pack update {name} --url URL`")
    return manifest.commit


def _fetch(repo: Repo, url: str, rev: str, copied: Mapping[str, str], required: str = "") -> Source:
    """Read a pack. `copied` are the digests of our copy, and `required` a commit it must have."""
    public = without_credentials(url)
    with clone.cloned(url, repo.root, [rev or "HEAD", required or "HEAD"]) as remote:
        if required and remote.commit_id(required) != required:
            cause = f"{public} does not have the pinned commit, so it may be another repository"
            raise GitmemError(cause, "if its history was rewritten, confirm it with --url")
        if not (commit := remote.commit_id(rev or "HEAD")):
            raise GitmemError(f"{public} has no {rev or 'default branch'}", "give a --rev it has")
        contents, warnings = _read_entries(remote, commit)
    entries = (parse(path, data) for path, data in contents.items())
    store = Store(entries, contents.__getitem__, list)
    live = [entry for entry in store if store.is_live(entry) and not entry.is_starter]
    # The team could not repair its copy of an entry that has one of these faults.
    faults = {each.entry: f"its check is broken: {each.message}" for each in load.of(live).broken}
    digests = {}
    for entry in live:
        if not entry.readable:
            faults[entry.name] = entry.read_error
        elif re.fullmatch(rb".*\.md", contents[entry.path]):
            faults[entry.name] = "it holds only a path, like a symlink"
        if entry.name not in faults:
            digests[entry.name] = packs.digest(contents[entry.path])
        elif entry.name in copied:
            # A slip in the pack must not take a working rule away from every team that has it.
            digests[entry.name] = copied[entry.name]
            warnings.append(f"{entry.name} stays as it was: {faults[entry.name]}")
        else:
            warnings.append(f"{entry.name} was not copied: {faults[entry.name]}")
    if not digests:
        cause = f"{public} has no live, reviewed entry of its own at {commit[:10]}"
        cause += f" ({warnings[0]})" if warnings else ""
        raise GitmemError(cause, f"commit one to its {layout.STORE}/, or give another --rev")
    shared = [entry for entry in live if entry.name in digests]
    for hit in lint.hits(store, lint.selected(["secret"]), shared):
        warnings.append(f"{hit.entry.name}:{hit.problem.at} in the pack: {hit.problem.message}")
    return Source(Manifest(public, rev, commit, digests), store, shared, warnings)


def _read_entries(remote: clone.Clone, commit: str) -> tuple[dict[str, bytes], list[str]]:
    """The content of a store's own long-term entries, and a warning for each that is left out."""
    blobs, total, folded, warnings = {}, 0, set(), []
    for path, (mode, blob, size) in remote.files(commit, layout.STORE).items():
        name = layout.name_of(path)
        is_long_term = layout.is_entry(path) and path == layout.path_of(name, short_term=False)
        if not is_long_term or layout.pack_of(path):
            continue
        is_portable = layout.is_portable(path) and path.isprintable()
        if mode == listing.SYMLINK_MODE:
            warnings.append(f"{name} was not copied: it is a symlink")
        elif not is_portable or len(path.encode()) > _MAX_PATH_BYTES or fold(path) in folded:
            warnings.append(f"{name} was not copied: not every system can check its name out")
        else:
            blobs[path], total = blob, total + size
            folded.add(fold(path))
            if size > MAX_ENTRY_BYTES or total > MAX_BYTES or len(blobs) > MAX_ENTRIES:
                limits = f"{MAX_ENTRIES:,} entries, {MAX_BYTES >> 20} MB in all and 1 MB each"
                raise GitmemError(f"at {name}, the pack is over the limit of {limits}", "split it")
    contents = (data or b"" for data in remote.blobs(list(blobs.values())))
    return dict(zip(blobs, contents, strict=True)), warnings


def _replace(
    repo: Repo, config: Config, verb: str, pack: str, old: Manifest | None, source: Source | None
) -> Outcome:
    """Make the copy equal to `source`, or remove it, as one run that can be undone."""
    manifest, warnings = packs.manifest_path(pack), list(source.warnings if source else ())
    with repo.lock():
        space = Workspace(repo, config)
        # The lock was not held while cloning.
        if source and old != (_unedited(space.start, pack) if space.file(manifest) else None):
            raise GitmemError(f"{manifest} was changed meanwhile", "try again")
        wanted = source.new_files(pack, old) if source else {}
        for path, data in wanted.items():
            journal.own_path(repo, path)
            space.write(path, data)
        successors = dict(_dropped(space.start, pack, source))
        for path, successor in successors.items():
            space.remove(path, successor)
        if not source:
            space.remove(manifest)
        relinked = {entry.path for entry, _ in space.relink()}
        note = f"{pack} at {source.manifest.commit[:10]}" if source else f"removed {pack}"
        saved = space.save(f"pack {verb} {pack}", note, packs=True)
        if source:
            Ledger(repo).claim(_TRUSTED_URL, source.manifest.url)
    if source and any(listing.is_ignored(repo, path) for path in (manifest, *list(wanted)[:1])):
        warnings.append("git ignores files of this pack, so teammates will not have them")
    before, after, changes = space.start, space.store, []
    for entry in filter(None, map(after.at, wanted)):
        change = "changed" if entry.path in before.by_path else "added"
        changes.append(_row(entry, change, "", after.superseded_by(entry)))
    for path, successor in successors.items():
        entry, newer = before.by_path[path], after.by_path.get(successor)
        changes.append(_row(entry, "removed", layout.name_of(successor), []))
        if newer and entry.check_blocks and entry.name not in load.former_names(newer):
            warnings.append(f"waivers that name {entry.name} must now name {newer.name}")
    replays, left_out = _replay(repo, before, after, pack)
    warnings += [*saved.warnings, *left_out]
    new, rewritten = source.manifest if source else None, sorted({*relinked, *saved.generated})
    return Outcome(pack, old, new, changes, rewritten, replays, warnings)


def _row(entry: Entry, change: str, successor: str, newer: list[Entry]) -> dict[str, Any]:
    """Describe a changed entry. `successor` took over a removed one's links."""
    what = {"entry": entry.name, "title": entry.title, "change": change}
    return {**what, "successor": successor, "superseded_by": [each.name for each in newer]}


def _dropped(store: Store, pack: str, source: Source | None) -> Iterator[tuple[str, str]]:
    """Yield the path of each copied entry to remove, and of its replacement or ""."""
    shared = {layout.in_pack(pack, e.path): e for e in source.shared} if source else {}
    # A renamed entry is a new file with the same title.
    added = {entry.title: path for path, entry in shared.items() if path not in store.by_path}
    for entry in (entry for entry in store if entry.pack == pack and entry.path not in shared):
        retired = source and source.store.by_path.get(layout.out_of_pack(entry.path))
        newer = source.store.successors(retired) if source and retired else []
        paths = (layout.in_pack(pack, each.path) for each in newer)
        successor = next((path for path in paths if path in shared), "")
        yield entry.path, successor or added.get(entry.title, "")


def _replay(
    repo: Repo, before: Store, after: Store, pack: str
) -> tuple[list[check.Replayed], list[str]]:
    """What the pack's new and changed checks would have flagged in this repository."""

    def checks(store: Store) -> list[Check]:
        return load.of((e for e in store if e.pack == pack and store.is_live(e)), repo).checks

    old, now = {(each.entry, each.block) for each in checks(before)}, checks(after)
    names = {each.entry for each in now if (each.entry, each.block) not in old}
    return check.replay_checks(repo, [c for c in now if c.entry in names], REPLAYED_COMMITS)
