"""Names, paths and scripts that a text mentions, and that history proves dead.

A name that is not in the code may be an example, or another project's. So it is dead only if the
code had it when the line was written, and has lost it since.
"""

import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

from gitmem.code import GONE, MISSING, NAME, PATH, SCRIPT, Verdict
from gitmem.code.dead_paths import Removals
from gitmem.code.outline import MAX_PARSED_BYTES, Outline
from gitmem.git import changes, history, listing
from gitmem.git.repo import BlobReader, Repo
from gitmem.markdown.document import Document
from gitmem.store.entry import CHECK_INFO, Entry
from gitmem.store.items import Source
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store
from gitmem.text.paths import is_foreign, is_prose

# A code span that is one name, such as `Pool.take(fresh=True)`, `MAX_SIZE` or `--dry-run`.
_NAMING = r"(?:--|[@$.])?((?:[A-Za-z_][\w-]*+(?:\.|::|#|->)?)++)(?:[(<\[=].*)?"
_MIN_NAME_LENGTH = 4
_RUNNER = r"\b(npm(?= run )|pnpm|yarn|bun|make|just)(?: run)? ([A-Za-z][\w:.-]*\w)"
# These need no script, although one may once have had the name.
_BUILT_IN = (
    r"\b(?:pnpm|yarn|bun) (?:install|add|ci|publish|pack|version|audit|link)\b|bun (?:test|build)"
)
# The files in which a runner looks for a script, and how they define one.
_MAKE = (r"(?i)(?:gnu)?makefile|.*\.mk", r"(?m)^(?:[\w.-]+ +)*{}(?: +[\w.-]+)* *:(?!=)")
_JUST = (r"(?i)\.?justfile|.*\.just", r"(?m)^(?:@|alias )?{}(?: [^:\n]*)?:")
_NPM = (r"package\.json", r'(?s)"scripts"\s*:.*?"{}"\s*:')
# How code defines a name, where no parser can tell: by a keyword, as a key, or in quotes.
_KEYWORD = r"\b(?:def|class|fun|func|fn|function|const|let|var|val|type|struct|enum|define) +"
_DEFINED = (
    rf"(?m){_KEYWORD}{{0}}\b"
    r"""|^[ \t]*(?:(?:pub|export|readonly) )?{0}\??[ \t]*(?::| =)|["'](?:--)?{0}["']"""
)
_WORD_BYTES = bytes(b if re.match(rb"\w", bytes([b])) else 32 for b in range(256))
# The search for a name's removal follows this many moves, each in this many files.
_MAX_MOVES, _MAX_PATHS = 5, 200
_FEW_NAMES = 20


class Mention(NamedTuple):
    """A path, name or script on a line of a text. `runner` is the program that runs a script."""

    entry: Entry
    line: int
    kind: str
    name: str
    runner: str = ""


def watched(store: Store) -> list[Entry]:
    return [entry for entry in store.own if not store.is_retired(entry)]


def find(repo: Repo, store: Store, entries: Iterable[Entry], base: str = "") -> list[Verdict]:
    """Return the dead names in these texts. With `base`, only those that died after it."""
    texts = [entry for entry in entries if entry.readable]
    if not texts or not repo.commit_id("HEAD"):
        return []
    disk = Snapshot.disk(repo)
    removals = Removals.in_history(disk, base)
    mentions = [each for text in texts for each in _mentions(text, store.text(text), removals)]
    # A partial clone would fetch each old version of each file by itself.
    is_partial = repo.is_partial()
    absent = _absent(disk, [each for each in mentions if each.kind == PATH or not is_partial])
    past = _Past(repo, {each.name for each in absent if each.kind == NAME})
    # A line's paths come before its names, and `old_tool.py` is both.
    found: dict[tuple[str, int, str], Verdict] = {}
    for path, in_file in groupby(absent, lambda each: each.entry.path):
        for each, rev in _blamed(repo, list(in_file), is_partial):
            if each.kind == PATH:
                dead = _dead_path(repo, removals, each, rev)
            else:
                dead = past.dead(each, rev)
            if dead and not (base and dead.commit and history.contains(repo, base, dead.commit)):
                stem = posixpath.basename(each.name.rstrip("/")).partition(".")[0]
                found.setdefault((path, each.line, stem or each.name), dead)
    return list(found.values())


def as_json(dead: Verdict) -> dict[str, object]:
    place = {"path": dead.entry.path, "line": dead.line, "name": dead.item}
    return {**place, "commit": dead.commit or None, "kind": dead.kind, "message": dead.summary}


def _mentions(entry: Entry, text: str, removals: Removals) -> Iterator[Mention]:
    """Yield a text's names and scripts, and those of its paths that may mean a removed one."""
    document = Document(text)
    lines = document.body_lines(document.uncommented)
    code = [re.findall(r"`([^`]{1,300})`", line) for line in lines]
    for fence in (each for each in document.fences if CHECK_INFO not in each.info):
        for index, line in enumerate(fence.text.splitlines(), fence.line):
            if index < len(lines):
                lines[index], code[index] = line, [f"$ {line.partition('#')[0]}"]
    examples = "\n".join(fence.text for fence in document.fences)
    # A text that defines a name in an example means that one.
    ignored = {*re.findall(rf"{_KEYWORD}(\w+)", examples), *entry.listed(GONE)}
    paths = sorted(path for path in entry.citations if removals.meant_by(entry, path))
    for number, (line, spans) in enumerate(zip(lines, code, strict=True), 1):
        found = [(PATH, path, "") for path in paths if _has_path(entry, line, path)]
        for span in spans:
            for runner, name in re.findall(_RUNNER, re.sub(_BUILT_IN, "", span)):
                found.append((SCRIPT, name, runner))
            if naming := re.fullmatch(_NAMING, span, re.ASCII):
                names = re.findall(r"\w+(?:-\w+)*", naming[1])
                found += [(NAME, name, "") for name in names if len(name) >= _MIN_NAME_LENGTH]
        for kind, name, runner in dict.fromkeys(found):
            if name not in ignored:
                yield Mention(entry, number, kind, name, runner)


def _has_path(entry: Entry, line: str, path: str) -> bool:
    """Whether a line of a text names the path, from the root or from the text's folder."""
    spellings = path, posixpath.relpath(path, posixpath.dirname(entry.path) or ".")
    return any(re.search(rf"(?<![\w-]){re.escape(each)}(?!\.?[\w-])", line) for each in spellings)


def _absent(disk: Snapshot, mentions: Sequence[Mention]) -> list[Mention]:
    """Leave out the names and scripts that the work tree has."""
    names = {each.name for each in mentions if each.kind == NAME}
    names -= _names_in(os.fsencode("\n".join(disk.paths)), names)
    code = sorted(filter(_is_code, disk.paths))
    for path in code:
        if names:
            names -= _names_in(_read(disk, path), names)

    @cache
    def manifests(runner: str) -> list[bytes]:
        return [_read(disk, path) for path in code if _is_manifest(runner, path)]

    def is_absent(each: Mention) -> bool:
        if each.kind == SCRIPT:
            return not any(_defines_script(each, data) for data in manifests(each.runner))
        return each.kind == PATH or each.name in names

    return list(filter(is_absent, mentions))


def _names_in(data: bytes, names: Collection[str]) -> set[str]:
    """Which of the names a file has. `--dry-run` may be made from `dry_run`."""
    if len(names) <= _FEW_NAMES:
        # Looking for each is then quicker than splitting the file into words.
        names = [n for n in names if any(s.encode() in data for s in {n, n.replace("-", "_")})]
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
    return _if_text(snapshot.read_or_empty(path, MAX_PARSED_BYTES, follow=False))


def _if_text(data: bytes | None) -> bytes:
    return data if data and b"\0" not in data[:8000] else b""


@cache
def _is_code(path: str) -> bool:
    """Whether a file counts as the project's code: not prose, vendored code or test data."""
    return not (is_prose(path) or is_foreign(path) or path.endswith((".lock", ".patch", ".snap")))


def _is_manifest(runner: str, path: str) -> bool:
    pattern = {"make": _MAKE, "just": _JUST}.get(runner, _NPM)[0]
    return bool(re.fullmatch(pattern, posixpath.basename(path)))


def _defines_script(script: Mention, data: bytes) -> bool:
    pattern = {"make": _MAKE, "just": _JUST}.get(script.runner, _NPM)[1]
    return bool(re.search(pattern.format(re.escape(script.name)).encode(), data))


def _blamed(repo: Repo, mentions: list[Mention], is_partial: bool) -> list[tuple[Mention, str]]:
    """Pair each mention in one file with the commit that wrote its line, or else with HEAD."""
    path = listing.real_path(repo, mentions[0].entry.path)
    if is_partial:
        (last,) = history.ids(repo, "HEAD", limit=1, paths=[path]) or ["HEAD"]
        return [(each, last) for each in mentions]
    commits = history.line_origins(repo, path, {each.line for each in mentions})
    return [(each, commits.get(each.line, "HEAD")) for each in mentions]


def _dead_path(repo: Repo, removals: Removals, mention: Mention, written: str) -> Verdict | None:
    meant = removals.meant_by(mention.entry, mention.name)
    path, commit = next(iter(meant.items()))
    existed = any(listing.object_id(repo, written, each) for each in meant)
    # What git ignores now is made by a build, or by each person for themselves.
    if not existed or listing.is_ignored(repo, path):
        return None
    return removals.verdict(mention.entry, mention.name, path, commit)._replace(line=mention.line)


class _Past:
    """Finds which of `names` an old commit had. Only a file that has changed since can matter."""

    def __init__(self, repo: Repo, names: Collection[str]) -> None:
        self._repo, self._names = repo, names
        self._differences = cache(partial(changes.between, repo, renames=False))
        self._code = cache(self._code_at)
        self._text = cache(lambda blob: repo.blobs([blob])[0] or b"")
        self._names_by_blob: dict[str, set[str]] = {}

    def dead(self, mention: Mention, written: str) -> Verdict | None:
        """The verdict on a name or a script, if the commit that wrote the mention defined it."""
        files = self._files_with(mention, written)
        path = next((each for each in files if self._defines(mention, each, files[each])), "")
        if not path:
            return None
        is_in_head = self._files_with(mention, "HEAD")
        commit = "" if is_in_head else self._removing_commit(mention, written, [*files])
        if commit is None:
            return None
        entry, line, kind, name, _ = mention
        return Verdict(entry, name, Source(path), MISSING, line=line, kind=kind, commit=commit)

    def _code_at(self, rev: str) -> dict[str, str]:
        """The blob of each file of code in a commit that the work tree has changed or lacks."""
        both = (*self._differences("HEAD"), *self._differences(rev, "HEAD"))
        changed = {each.path: each for each in both}.values()
        return {c.path: c.old_id for c in changed if c.status != "A" and _is_code(c.path)}

    def _files_with(self, mention: Mention, rev: str) -> dict[str, str]:
        """The files that had the name at that commit, with their blobs."""
        blobs = self._code(rev)
        if mention.kind == SCRIPT:
            manifests = (path for path in blobs if _is_manifest(mention.runner, path))
            return {path: blobs[path] for path in manifests if self._had(mention, blobs[path])}
        # Each blob is read once, for all the names.
        with BlobReader(self._repo) as reader:
            for blob in set(blobs.values()) - self._names_by_blob.keys():
                data = reader.read(blob, MAX_PARSED_BYTES) or b""
                text = _if_text(data) if len(data) < MAX_PARSED_BYTES else b""
                self._names_by_blob[blob] = _names_in(text, self._names)
        names = self._names_by_blob
        return {path: blob for path, blob in blobs.items() if mention.name in names[blob]}

    def _defines(self, mention: Mention, path: str, blob: str) -> bool:
        """Whether the file defined the name. A library's name lives on when its last use goes."""
        data = self._text(blob)
        if mention.kind == SCRIPT or re.search(_DEFINED.format(mention.name).encode(), data):
            return True
        return bool(Outline(path, data).lookup(mention.name))

    def _had(self, mention: Mention, blob: str) -> bool:
        if mention.kind == SCRIPT:
            return _defines_script(mention, self._text(blob))
        return bool(_names_in(self._text(blob), [mention.name]))

    def _removing_commit(self, mention: Mention, rev: str, paths: list[str]) -> str | None:
        """The commit after which no file had the name, which may have moved before that."""
        for _ in range(_MAX_MOVES):
            selection = ("--no-renames", f"-S{mention.name}", f"{rev}..HEAD")
            edits = changes.log(self._repo, *selection, paths=paths[:_MAX_PATHS])
            rev = next((edit.commit for edit in edits if self._had(mention, edit.old_id)), "")
            if not rev:
                break
            if not (paths := [*self._files_with(mention, rev)]):
                return rev
        return None
