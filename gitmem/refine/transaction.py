"""Changing several files entirely or not at all, and undoing that.

Every old and new file is first copied into the journal folder, which is the only step that needs
disk space. Renames then put the new files in place, and a last rename, of the journal folder into
the trash, completes the run. A journal folder that is still there is rolled back.
"""

import os
import shutil
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from gitmem.errors import GitmemError
from gitmem.git.listing import real_path
from gitmem.git.repo import Repo
from gitmem.refine import journal
from gitmem.refine.journal import PENDING, TRASH, File, Run, Step, digest, matches, read_file
from gitmem.store import layout
from gitmem.store.write import require_resolved
from gitmem.system import files
from gitmem.text.keys import fold

Contents = Mapping[str, File | None]
Pairs = dict[str, tuple[File | None, File | None]]
# Gets the files that an undo would restore, and the time of the run in nanoseconds.
UndoCheck = Callable[[Contents, int], None]

# `git mem doctor` calls a store EMPTY if one of these is missing.
_KEPT_FOLDERS = {
    f"{layout.STORE}/{term}{folder}".rstrip("/")
    for term in ("", layout.SHORT_TERM)
    for folder in ("", *layout.LAYERS)
}


class Undone(NamedTuple):
    """An undo's runs, oldest first, and files. `left` are generated files edited since then."""

    labels: list[str]
    restored: list[str]
    removed: list[str]
    left: list[str]


def apply(
    repo: Repo,
    label: str,
    changes: Mapping[str, bytes | File | None],
    *,
    expected: Mapping[str, bytes | None] = {},
    derived: Collection[str] = (),
    joins: int = 0,
    packs: bool = False,
) -> int:
    """Make the changes, and return the run's number, or 0 if they changed nothing.

    Bytes are written through a symlink and keep the file's mode; a `File` is put there as it is;
    None removes. Nothing is written unless each `expected` path still has those bytes, or is
    absent for None: an editor takes no lock. Later edits to a `derived` path do not block an undo.
    The files of a pack are refused without `packs`.
    """
    if not changes:
        return 0
    with repo.lock():
        roll_back(repo)
        for path, data in expected.items():
            found = read_file(repo, path if data is None else real_path(repo, path))
            if (found.data if found else None) != data:
                happened = "already exists" if data is None else "was changed meanwhile"
                raise GitmemError(f"{path} {happened}, so nothing was written", "try again")
        wanted: dict[str, File | None] = {}
        generated = set()
        for path, value in changes.items():
            place = real_path(repo, path) if isinstance(value, bytes) else journal.real(repo, path)
            old = read_file(repo, place) or File(b"")
            wanted[place] = File(value, old.mode) if isinstance(value, bytes) else value
            if not journal.may_change(repo, place):
                raise GitmemError(f"{place} is neither in a store nor Markdown", "edit it by hand")
            if not packs:
                layout.refuse_pack(path)
            if path in derived:
                generated.add(place)
            elif layout.is_entry(path) and not layout.pack_of(path):
                require_resolved(path, files.text_of(old.data), repo)
        pairs = _differences(repo, wanted)
        return _commit(repo, Run(label, [], joins, []), pairs, generated) if pairs else 0


def undo(repo: Repo, *, only: int = 0, check: UndoCheck | None = None) -> Undone:
    """Undo the last run that is not yet undone, with those that it joins.

    `only` names the last run, and undoes that one alone. `check` refuses by raising.
    """
    with repo.lock():
        roll_back(repo)
        runs = _last_runs(repo, only)
        wanted: dict[str, File | None] = {}
        left = set()
        for number, run in runs.items():
            journal.require_trusted(repo, _folder(number), run)
            for index, step in enumerate(run.steps):
                now = wanted[step.path] if step.path in wanted else read_file(repo, step.path)
                if matches(now, step.after) or matches(now, step.before):
                    wanted[step.path] = _old_file(repo, _folder(number), index, step)
                elif step.derived:
                    left.add(step.path)
                else:
                    raise GitmemError(
                        f"{step.path} was changed after `{run.label}`, so nothing was undone",
                        f"take that change back, or copy the old files from {_folder(number)}",
                    )
        pairs = _differences(repo, {path: wanted[path] for path in sorted(wanted.keys() - left)})
        if check:
            record = journal.own_path(repo, f"{_folder(min(runs))}/{journal.RECORD}")
            check({path: new for path, (_, new) in pairs.items()}, os.stat(record).st_mtime_ns)
        _commit(repo, Run("undo", [], 0, list(runs)), pairs, ())
    restored = [path for path, (_, new) in pairs.items() if new]
    removed = [path for path in pairs if path not in restored]
    return Undone([run.label for run in reversed(runs.values())], restored, removed, sorted(left))


def recover(repo: Repo) -> str:
    """Roll back a killed run, unless it may be in a stash: then do so once that is popped."""
    with repo.lock():
        run = journal.interrupted(repo)
        if run and not journal.applied(repo, run) and repo.commit_id("refs/stash"):
            return ""
        return roll_back(repo)


def roll_back(repo: Repo) -> str:
    """Restore the files of a killed run. Return what to tell the user, or "" if there was none."""
    with repo.lock():
        folder, run = journal.own_path(repo, PENDING), journal.interrupted(repo)
        if run is None:
            # No file is touched before the record is written.
            shutil.rmtree(folder, ignore_errors=True)
            return ""
        edited = []
        for index, step in reversed(journal.started(repo, run).items()):
            now = read_file(repo, step.path)
            if step.before != step.after and matches(now, step.after):
                _old_file(repo, PENDING, index, step)  # Raises if the copy is damaged.
                _put(repo, step.path, journal.copy_name(index, step, "old"), remove=not step.before)
            elif not step.derived and not matches(now, step.before):
                edited.append(step.path)
        _remove_empty_folders(repo, run)
        notice = f"`{run.label}` was interrupted, and is now rolled back"
        if edited:
            kept = f"{TRASH}/interrupted-{os.urandom(4).hex()}"
            os.renames(folder, journal.own_path(repo, kept))
            return f"{notice}, except for {', '.join(edited)}, changed since (old files: {kept})"
        os.unlink(os.path.join(folder, journal.RECORD))
        shutil.rmtree(folder)
        return notice


def _differences(repo: Repo, wanted: Contents) -> Pairs:
    """The old and new file of each path that would change."""
    pairs = {path: (read_file(repo, path), new) for path, new in wanted.items()}
    return {
        path: (old, new)
        for path, (old, new) in pairs.items()
        if digest(old) != digest(new) or (old and new and old.data != new.data)
    }


def _commit(repo: Repo, run: Run, pairs: Pairs, derived: Collection[str]) -> int:
    """Journal the changes, make them, and return the run's number."""
    # Files are created, changed and then removed, so that even half a run has lost nothing.
    # Only what is in the way of a new file, perhaps in another letter case, is removed first.
    written = [PurePosixPath(fold(path)) for path, (_, new) in pairs.items() if new]
    needed = {str(place) for path in written for place in (path, *path.parents)}

    def order(path: str) -> tuple[bool, bool, bool]:
        old, new = pairs[path]
        in_the_way = new is None and fold(path) in needed
        return not in_the_way, new is None, old is not None

    for path in sorted(pairs, key=order):
        old, new = pairs[path]
        run.steps.append(Step(path, digest(old), digest(new), path in derived))
    number = max(_numbers(repo), default=0) + 1
    try:
        journal.begin(repo, run, [pairs[step.path] for step in run.steps])
        for index, step in enumerate(run.steps):
            _put(repo, step.path, journal.copy_name(index, step, "new"), remove=not step.after)
        journal.sync_folders(repo, list(pairs))
        os.rename(journal.own_path(repo, PENDING), journal.own_path(repo, _folder(number)))
    except BaseException:
        roll_back(repo)
        raise
    _remove_empty_folders(repo, run)
    return number


def _put(repo: Repo, path: str, copy: str, *, remove: bool) -> None:
    """Move one of the journal's copies to `path`, or remove both."""
    source, target = os.path.join(repo.root, PENDING, copy), os.path.join(repo.root, path)
    try:
        if remove:
            with suppress(FileNotFoundError):
                os.unlink(source)
            os.unlink(target)
        else:
            os.makedirs(os.path.dirname(target), exist_ok=True)
            os.replace(source, target)
    except OSError as error:
        raise files.write_error(path, error) from None


def _remove_empty_folders(repo: Repo, run: Run) -> None:
    kept = {journal.real(repo, f"{folder}/.") for folder in _KEPT_FOLDERS}
    for step in run.steps:
        files.remove_empty_folders(repo.root, step.path, kept)


def _old_file(repo: Repo, folder: str, index: int, step: Step) -> File | None:
    old = read_file(repo, f"{folder}/{journal.copy_name(index, step, 'old')}")
    if not matches(old, step.before):
        raise journal.damaged(folder)
    return old


def _folder(number: int) -> str:
    return f"{TRASH}/{number:06}"


def _numbers(repo: Repo) -> list[int]:
    """The runs in the trash, newest first."""
    names = files.names_in(journal.own_path(repo, TRASH))
    return sorted((int(name) for name in names if name.isascii() and name.isdigit()), reverse=True)


def _last_runs(repo: Repo, only: int) -> dict[int, Run]:
    """The newest run that is not undone, then each that it joins with no other run between."""
    runs: dict[int, Run] = {}
    undone: set[int] = set()
    wanted = only
    for number in _numbers(repo):
        if number in undone:
            continue
        run = journal.load(repo, _folder(number))
        undone.update(run.undoes)
        if run.undoes:
            continue
        if wanted not in (0, number):
            break
        runs[number], wanted = run, run.joins
        if only or not wanted:
            break
    if not runs:
        raise GitmemError("there is nothing to undo", f"each run is kept in {TRASH}")
    return runs
