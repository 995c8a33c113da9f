"""What a team has already written down: its guides, their statements, and its linters' settings."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from gitmem.code import STATEMENT
from gitmem.errors import GitmemError
from gitmem.markdown.frontmatter import as_list
from gitmem.markdown.statements import Statement, statements
from gitmem.render.routes import AGENTS, CODEX_LIMIT
from gitmem.store import items, layout, records
from gitmem.store.entry import MAX_ENTRY_BYTES, RECORD, Entry
from gitmem.store.records.discover import CONTRIBUTING, INSTRUCTION_FILE
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store
from gitmem.system import files
from gitmem.text.keys import letters
from gitmem.text.paths import extension, is_foreign, is_sample
from gitmem.text.redact import capped

_ZCODE_LIMIT = 102_400
# A shorter statement could be in an entry by chance.
_MIN_LETTERS = 20
_DOCUMENTATION = ("doc/", "docs/", "documentation/", "website/")
# Linked documentation with more statements than this is a manual, not a list of rules.
_MAX_LINKED = 200
_LINTER_FILE = (
    r"(?i)\.?(?:eslint|oxlint|biome|ruff|flake8|pylint|mypy|pyright|golangci|clippy|rubocop|swiftlint"
    r"|stylelint|checkstyle|pmd|detekt|phpcs|phpstan|semgrep|sgconfig|importlinter|clang-tidy"
    r"|pre-commit-config|dependency-cruiser)(?:rc|config)?(?:\.config)?(?:\.\w+)?"
)
# Files with other settings too, and the tables in them that are a linter's.
_SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "Cargo.toml")
_LINTER_TABLE = (
    r"(?m)^\[+(?:tool\.|workspace\.)?(?:ruff|flake8|pylint|mypy|pyright|importlinter|lints)\b"
    r".*(?:\n(?!\[).*)*"
)


class Rule(NamedTuple):
    """A statement in a guide. `entries` have a check for it, and are live or drafts."""

    guide: Entry
    statement: Statement
    applies: list[str]
    entries: list[Entry]


def chosen(disk: Snapshot, paths: Sequence[str]) -> list[Entry]:
    """The instruction files, or those under `paths`. Any file that is named is read as a guide."""
    instructions = disk.store.instructions
    named: dict[str, Entry] = {}
    for path in paths:
        under = [entry for entry in instructions if items.covers(path, entry.path)]
        if not under and path in disk.paths:
            data = disk.read(path, MAX_ENTRY_BYTES + 1) or b""
            under = [records.parse(path, data, RECORD)._replace(origin=RECORD)]
        if not under:
            raise GitmemError(f"there is no guide at {path}", "name a file that holds rules")
        named |= {entry.path: entry for entry in under}
    # What agents load comes before the pages that it points to, and the root before the rest.
    return sorted(
        named.values() if paths else instructions,
        key=lambda e: (not INSTRUCTION_FILE.fullmatch(e.path), e.path.count("/"), e.path),
    )


def manual(store: Store) -> list[Entry]:
    """The pages of documentation that guides only link to, if they are too long to be rules."""
    imported = {path for e in store.instructions for path in as_list(e.fields.get("imports", []))}
    pages = [
        page
        for page in store.instructions
        if page.path.startswith(_DOCUMENTATION) and page.path not in imported
        if not (INSTRUCTION_FILE.fullmatch(page.path) or re.fullmatch(CONTRIBUTING, page.path))
    ]
    return pages if sum(len(statements(store.text(page))) for page in pages) > _MAX_LINKED else []


def rules(store: Store, guides: Sequence[Entry]) -> dict[str, Rule]:
    """Each statement by its id. A repeated one is listed once, with all its guides' scopes."""
    checking = [e for e in store.everything() if e.check_blocks and not store.is_retired(e)]
    # An adopted entry matches only by its statement's id, though another guide may say the same.
    words = {e.path: "" if e.field(STATEMENT) else letters(store.text(e)) for e in checking}
    by_id: dict[str, Rule] = {}
    for guide in guides:
        for item in statements(store.text(guide)):
            if same := by_id.get(item.id):
                # An empty scope is the whole repository.
                both = [*same.applies, *guide.applies] if same.applies and guide.applies else []
                by_id[item.id] = same._replace(applies=list(dict.fromkeys(both)))
                continue
            key = letters(item.text)
            entries = [
                entry
                for entry in checking
                if entry.field(STATEMENT) == item.id
                or (words[entry.path] and key == letters(entry.title))
                or (entry is guide and any(item.example == text for _, text in entry.check_blocks))
                or (entry is not guide and len(key) > _MIN_LETTERS and key in words[entry.path])
            ]
            by_id[item.id] = Rule(guide, item, guide.applies, entries)
    return by_id


def cut_offs(disk: Snapshot) -> Iterator[dict[str, object]]:
    """Where a host stops reading. Codex joins the files from the root down to where it starts."""
    by_folder = {
        posixpath.dirname(path): path
        for name in (AGENTS, "AGENTS.override.md")
        for path in sorted(disk.paths)
        if posixpath.basename(path) == name and _is_project_file(path)
    }
    data = {folder: disk.read_or_empty(path, MAX_ENTRY_BYTES) for folder, path in by_folder.items()}
    for folder, path in by_folder.items():
        parents = (other for other in data if other != folder and items.covers(other or ".", path))
        above = sum(len(data[parent]) for parent in parents)
        for host, limit, used in (("Codex", CODEX_LIMIT, above), ("ZCode", _ZCODE_LIMIT, 0)):
            room = max(0, limit - used)
            if data[folder][room:].strip():
                line = data[folder].count(b"\n", 0, room) + 1
                yield {"path": path, "line": line, "host": host, "limit": limit}


def _is_project_file(path: str) -> bool:
    return not is_foreign(path) and not is_sample(path) and "workflows/" not in path


def linters(disk: Snapshot) -> dict[str, str]:
    """The settings in each linter's file, those nearest the root first."""
    found = {}
    for path in sorted(disk.paths, key=lambda path: (path.count("/"), path)):
        name = posixpath.basename(path)
        is_whole = re.fullmatch(_LINTER_FILE, name) and extension(name) not in ("md", "py", "go")
        if (is_whole or name in _SHARED_FILES) and _is_project_file(path):
            text = files.with_lf(files.text_of(disk.read_or_empty(path, MAX_ENTRY_BYTES)))
            text = text if is_whole else "\n".join(re.findall(_LINTER_TABLE, text))
            lines = filter(None, map(str.rstrip, text.split("\n")))
            if settings := [line for line in lines if not line.lstrip().startswith(("#", "//"))]:
                found[path] = "\n".join(settings)
    return found


def excerpts(texts: dict[str, str], room: int) -> str:
    """Join as many of the files as fit in `room` characters, giving none more than half."""
    parts: list[str] = []
    for path, text in texts.items():
        if (left := room - sum(map(len, parts))) > room // 10:
            parts.append(f"--- {path}\n{capped(text, min(left, room // 2))}")
    return "\n".join(parts)


def folders(paths: Collection[str], room: int) -> str:
    """The largest folders, with their commonest kinds of file, from which to write globs."""
    kinds: dict[str, Counter[str]] = {}
    for parts in (path.split("/") for path in paths if not path.startswith(f"{layout.STORE}/")):
        for depth in range(1, len(parts)):
            kinds.setdefault("/".join(parts[:depth]), Counter())[extension(parts[-1])] += 1
    lines = []
    # Of two folders of one size, the one nearer the root says more.
    weight = {folder: counts.total() / 3 ** folder.count("/") for folder, counts in kinds.items()}
    for folder in sorted(kinds, key=lambda name: (-weight[name], name)):
        common = ", ".join(f"{n} {kind or 'other'}" for kind, n in kinds[folder].most_common(3))
        line = f"{folder}/ ({common})"
        room -= len(line) + 1
        if room < 0:
            break
        lines.append(line)
    return "\n".join(sorted(lines))
