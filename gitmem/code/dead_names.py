"""Names, paths and scripts that a text mentions, and that history proves dead.

A name that is not in the code may be an example, or another project's. So it is dead only if the
code had it when the line was written, and has lost it since.
"""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

from gitmem.code import GONE, MISSING, MOVED, Verdict
from gitmem.code.moves import Moves
from gitmem.code.outline import MAX_PARSED_BYTES, Outline
from gitmem.errors import GitmemError
from gitmem.git import history, listing
from gitmem.git.changes import Change
from gitmem.git.repo import Repo
from gitmem.markdown.document import Document
from gitmem.store import items
from gitmem.store.entry import CHECK_INFO, Entry
from gitmem.store.items import Source
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store
from gitmem.text.paths import extension, is_foreign, is_prose

PATH, NAME, SCRIPT = "path", "name", "script"

# A code span that is one name, such as `Pool.take(fresh=True)`, `MAX_SIZE` or `--dry-run`.
_NAMING = r"(?:--|[@$.])?((?:[A-Za-z_][\w-]*+(?:\.|::|#|->)?)++)(?:[(<\[=].*)?"
_SHORTEST = 4
_RUNNER = r"\b(npm(?= run )|pnpm|yarn|bun|make|just)(?: run)? ([A-Za-z][\w:.-]*\w)"
# These need no script, although one may once have had the name.
_BUILT_IN = (
    r"\b(?:pnpm|yarn|bun) (?:install|add|ci|publish|pack|version|audit|link)\b|bun (?:test|build)"
)
# The files in which a runner looks for a script, and how they define one.
_MAKE = (r"(?i)(?:gnu)?makefile|.*\.mk", r"(?m)^(?:[\w.-]+ +)*{}(?: +[\w.-]+)* *:(?!=)")
_JUST = (r"(?i)\.?justfile|.*\.just", r"(?m)^(?:@|alias )?{}(?: [^:\n]*)?:")
_NPM = (r"package\.json", r'(?s)"scripts"\s*:.*?"{}"\s*:')
# How a project makes a name its own where no parser can tell: by a keyword, as a key, or in quotes.
_KEYWORD = r"\b(?:def|class|fun|func|fn|function|const|let|var|val|type|struct|enum|define) +"
_DEFINED = (
    rf"(?m){_KEYWORD}{{0}}\b"
    r"""|^[ \t]*(?:(?:pub|export|readonly) )?{0}\??[ \t]*(?::| =)|["'](?:--)?{0}["']"""
)
_WORD_BYTES = bytes(b if re.match(rb"\w", bytes([b])) else 32 for b in range(256))
_MOST_HOPS, _MOST_PATHS, _FEW = 5, 200, 20


class Mention(NamedTuple):
    """`runner` is the program that runs a script."""

    entry: Entry
    line: int
    kind: str
    name: str
    runner: str = ""


class DeadName(NamedTuple):
    """`commit` removed it from the file `was_in`, or is empty if that is not committed yet."""

    mention: Mention
    commit: str
    was_in: str
    moved_to: str = ""

    @property
    def place(self) -> str:
        return f"{self.mention.entry.path}:{self.mention.line}"

    @property
    def summary(self) -> str:
        _, _, kind, name, runner = self.mention
        what = f"`{name}` was removed from {self.was_in}"
        if kind == PATH:
            what = f"{name} " + (f"moved to {self.moved_to}" if self.moved_to else "was deleted")
        when = f"in {self.commit[:10]}" if self.commit else "in the work tree"
        return f"{f'the {runner} script ' if runner else ''}{what} {when}"

    @property
    def verdict(self) -> Verdict:
        """The name in the form in which `verify` lists cited code."""
        entry, name = self.mention.entry, self.mention.name
        gone = Verdict(entry, name, Source(self.was_in), MISSING, is_prose=True)
        return gone._replace(state=MOVED, current=Source(self.moved_to)) if self.moved_to else gone

    def as_json(self) -> dict[str, object]:
        entry, line, kind, name, _ = self.mention
        place = {"path": entry.path, "line": line, "name": name, "commit": self.commit or None}
        return {**place, "kind": kind, "message": self.summary}


def watched(store: Store) -> list[Entry]:
    """The team's own entries that are not retired."""
    return [entry for entry in store.own if not store.is_retired(entry)]


def find(repo: Repo, store: Store, entries: Iterable[Entry], base: str = "") -> list[DeadName]:
    """Return the dead names in these texts. With `base`, only those that died after it."""
    mentions = [each for e in entries if e.readable for each in _mentions(e, store.text(e))]
    if not mentions or not repo.commit_id("HEAD"):
        return []
    # A partial clone would fetch each old version of each file by itself.
    is_partial = repo.is_partial()
    disk = Snapshot.disk(repo)
    absent = _absent(disk, [each for each in mentions if each.kind == PATH or not is_partial])
    by_file = groupby(absent, lambda each: each.entry.path)
    written = [pair for _, own in by_file for pair in _written(repo, list(own), is_partial)]
    found = _Past(disk).deaths(written if is_partial else list(_likely(disk, written)))
    dead = [x for x in found if not (base and x.commit and history.contains(repo, base, x.commit))]
    # A line's paths come before its names, and `old_tool.py` is both.
    unique: dict[tuple[str, str], DeadName] = {}
    for one in dead:
        stem = posixpath.basename(one.mention.name.rstrip("/")).partition(".")[0]
        unique.setdefault((one.place, stem or one.mention.name), one)
    return list(unique.values())


def _mentions(entry: Entry, text: str) -> Iterator[Mention]:
    document = Document(text)
    lines = document.body_lines(document.uncommented)
    code = [re.findall(r"`([^`]{1,300})`", line) for line in lines]
    for fence in (each for each in document.fences if CHECK_INFO not in each.info):
        for index, line in enumerate(fence.text.splitlines(), fence.line):
            if index < len(lines):
                lines[index], code[index] = line, [f"$ {line.partition('#')[0]}"]
    examples = "\n".join(fence.text for fence in document.fences)
    # A text that defines a name in an example means that one.
    invented = set(re.findall(rf"{_KEYWORD}(\w+)", examples))
    relative = partial(posixpath.relpath, start=posixpath.dirname(entry.path) or ".")
    accepted = entry.listed(GONE)
    cited: dict[str, list[str]] = {}
    for each in entry.citations:
        cited.setdefault(posixpath.basename(items.cited_path(each)), []).append(each)
    for number, (line, spans) in enumerate(zip(lines, code, strict=True), 1):
        parts = {part.strip("@").rstrip(".") for part in re.findall(r"[\w.@+-]+", line)}
        paths = [path for part in parts for path in cited.get(part, ())]
        found = [
            (PATH, path, "") for path in sorted(paths) if path in line or relative(path) in line
        ]
        for span in spans:
            found += [
                (SCRIPT, name, runner)
                for runner, name in re.findall(_RUNNER, re.sub(_BUILT_IN, "", span))
            ]
            if naming := re.fullmatch(_NAMING, span, re.ASCII):
                names = re.findall(r"\w+(?:-\w+)*", naming[1])
                found += [(NAME, name, "") for name in names if len(name) >= _SHORTEST]
        for kind, name, runner in dict.fromkeys(found):
            if name not in invented and not any(items.ends_with(x, name) for x in accepted):
                yield Mention(entry, number, kind, name, runner)


def _absent(disk: Snapshot, mentions: Sequence[Mention]) -> list[Mention]:
    """The mentions of what the work tree does not have."""
    listed = "".join(f"/{path}/\n" for path in disk.paths)
    parts = set(re.split("[/\n]", listed))
    names = {each.name for each in mentions if each.kind == NAME}
    names -= _names_in(os.fsencode(listed), names)
    code = sorted(filter(_is_code, disk.paths))
    for path in code:
        if names:
            names -= _names_in(_read(disk, path), names)

    @cache
    def manifests(runner: str) -> list[bytes]:
        return [_read(disk, path) for path in code if _is_manifest(runner, path)]

    def is_there(each: Mention) -> bool:
        if each.kind == NAME:
            return each.name not in names
        if each.kind == SCRIPT:
            return any(_defines_script(each, data) for data in manifests(each.runner))
        on_disk = (os.path.lexists(os.path.join(disk.repo.root, p)) for p in _readings(each))
        # A text may name `b/c` for `a/b/c`.
        path = items.cited_path(each.name)
        return (posixpath.basename(path) in parts and f"/{path}/" in listed) or any(on_disk)

    return [each for each in mentions if not is_there(each)]


def _names_in(data: bytes, names: Collection[str]) -> set[str]:
    """Which of the names a file has. `--dry-run` may be made from `dry_run`."""
    if len(names) <= _FEW:
        # Looking for each is then quicker than splitting the file into words.
        names = [x for x in names if any(y.encode() in data for y in {x, x.replace("-", "_")})]
    if not names:
        return set()
    words = set(data.translate(_WORD_BYTES).decode().split())
    dashed = (name for name in names if "-" in name)
    return words.intersection(names) | {
        name
        for name in dashed
        if name.replace("-", "_") in words
        or (name.rpartition("-")[2] in words and name.encode() in data)
    }


def _read(snapshot: Snapshot, path: str) -> bytes:
    with suppress(GitmemError):
        return _if_text(snapshot.read(path, MAX_PARSED_BYTES, follow=False))
    return b""


def _if_text(data: bytes | None) -> bytes:
    return data if data and b"\0" not in data[:8000] else b""


@cache
def _is_code(path: str) -> bool:
    """A name that only prose, others' code or test data still has is not in the code."""
    return not (is_prose(path) or is_foreign(path) or path.endswith((".lock", ".patch")))


def _is_manifest(runner: str, path: str) -> bool:
    pattern = {"make": _MAKE, "just": _JUST}.get(runner, _NPM)[0]
    return bool(re.fullmatch(pattern, posixpath.basename(path)))


def _defines_script(script: Mention, data: bytes) -> bool:
    pattern = {"make": _MAKE, "just": _JUST}.get(script.runner, _NPM)[1]
    return bool(re.search(pattern.format(re.escape(script.name)).encode(), data))


def _readings(mention: Mention) -> list[str]:
    """What a path may mean: from the root, or from the folder of the text."""
    path = items.cited_path(mention.name)
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(mention.entry.path), path))
    return [each for each in (path, beside) if not Source(each).is_outside]


def _written(repo: Repo, own: list[Mention], is_partial: bool) -> list[tuple[Mention, str]]:
    """Pair each mention in one file with the commit that wrote its line, or else with HEAD."""
    path = listing.real_path(repo, own[0].entry.path)
    if is_partial:
        last = history.of_path(repo, "HEAD", path, 1, follow=False)
        return [(each, last[0].commit if last else "HEAD") for each in own]
    commits = history.line_origins(repo, path, {each.line for each in own})
    return [(each, commits.get(each.line, "HEAD")) for each in own]


def _likely(disk: Snapshot, written: list[tuple[Mention, str]]) -> Iterator[tuple[Mention, str]]:
    """Leave out what only looks like a path, such as `a.run`. Each commit would cost a diff."""
    asked = {
        f"{rev}:{path}" for each, rev in written if each.kind == PATH for path in _readings(each)
    }
    existed, kinds = history.existing(disk.repo, asked), set(map(extension, disk.paths)) - {""}
    for each, rev in written:
        is_path = extension(items.cited_path(each.name)) in kinds or "/" in each.name
        if each.kind != PATH or is_path or any(f"{rev}:{x}" in existed for x in _readings(each)):
            yield each, rev


class _Past:
    """Finds what an old commit had. Only a file that has changed since can hold a dead name."""

    def __init__(self, disk: Snapshot) -> None:
        self._repo, self._moves = disk.repo, Moves(disk)
        self._differences = cache(partial(history.differences, disk.repo))
        self._changed, self._code = cache(self._changed_since), cache(self._code_at)
        self._text = cache(lambda blob: disk.repo.blobs([blob])[0] or b"")
        # The names still to judge, and which of them each blob that was read has.
        self._names = Counter[str]()
        self._names_by_blob: dict[str, set[str]] = {}

    def deaths(self, written: Sequence[tuple[Mention, str]]) -> Iterator[DeadName]:
        """Yield the dead among these mentions, each given with the commit that wrote it."""
        self._names.update(each.name for each, _ in written if each.kind == NAME)
        for mention, rev in written:
            if dead := self._death(mention, rev):
                yield dead
            self._names -= Counter([mention.name] if mention.kind == NAME else [])

    def _changed_since(self, rev: str) -> dict[str, Change]:
        """The files of a commit that the work tree has changed or lacks."""
        found = {**self._differences("HEAD"), **self._differences(rev)}
        for path, change in self._differences("HEAD").items():
            if change.status == "D" and found[path].status != "A":
                found[path] = found[path]._replace(status="D")
        return {path: change for path, change in found.items() if change.status != "A"}

    def _code_at(self, rev: str) -> dict[str, set[str]]:
        """The names that each changed file of code had. Each blob is read once."""
        blobs = {path: each.old_id for path, each in self._changed(rev).items() if _is_code(path)}
        unread = set(blobs.values()) - self._names_by_blob.keys()
        for blob, data in history.small_blobs(self._repo, unread, MAX_PARSED_BYTES):
            self._names_by_blob[blob] = _names_in(_if_text(data), self._names)
        return {path: self._names_by_blob.get(blob, set()) for path, blob in blobs.items()}

    def _death(self, mention: Mention, written: str) -> DeadName | None:
        held = self._holders(mention, written)
        own = [path for path in held if mention.kind != NAME or self._owns(mention, path, written)]
        # What git ignores now is made by a build, or by each person for themselves.
        if not own or (mention.kind == PATH and listing.is_ignored(self._repo, own[0])):
            return None
        commit = "" if self._holders(mention, "HEAD") else self._remover(mention, written, held)
        if commit is None:
            return None
        is_file = mention.kind == PATH and items.ends_with(own[0], items.cited_path(mention.name))
        moved_to = self._moves.renamed(own[0]) if is_file else ""
        return DeadName(mention, commit, own[0], moved_to)

    def _holders(self, mention: Mention, rev: str) -> list[str]:
        """The files that were or had the name at that commit."""
        if mention.kind == NAME:
            return [path for path, names in self._code(rev).items() if mention.name in names]
        if mention.kind == SCRIPT:
            changed = self._changed(rev).values()
            manifests = (each for each in changed if _is_manifest(mention.runner, each.path))
            return [x.path for x in manifests if _is_code(x.path) and self._had(mention, x.old_id)]
        deleted = [path for path, each in self._changed(rev).items() if each.status == "D"]
        starts = tuple(f"{path}/" for path in _readings(mention))
        ending = f"/{items.cited_path(mention.name)}"
        # A short form counts only where it can have meant just one file.
        short = [path for path in deleted if path.endswith(ending) and not is_foreign(path)]
        exact = [path for path in deleted if f"{path}/".startswith(starts)]
        return exact or (short if len(short) == 1 else [])

    def _owns(self, mention: Mention, path: str, rev: str) -> bool:
        """Whether the file defined the name. A library's name lives on when its last use goes."""
        data = self._text(self._changed(rev)[path].old_id)
        is_defined = re.search(_DEFINED.format(mention.name).encode(), data)
        return bool(is_defined or Outline(path, data).lookup(mention.name))

    def _had(self, mention: Mention, blob: str) -> bool:
        if mention.kind == SCRIPT:
            return _defines_script(mention, self._text(blob))
        return mention.kind == PATH or bool(_names_in(self._text(blob), [mention.name]))

    def _remover(self, mention: Mention, rev: str, held: list[str]) -> str | None:
        """The commit after which no file had the name, which may have moved before that."""
        text = "" if mention.kind == PATH else mention.name
        for _ in range(_MOST_HOPS):
            edits = history.removals(self._repo, f"{rev}..HEAD", held[:_MOST_PATHS], text)
            if not (rev := next((x.commit for x in edits if self._had(mention, x.old_id)), "")):
                break
            if not (held := self._holders(mention, rev)):
                return rev
        return None
