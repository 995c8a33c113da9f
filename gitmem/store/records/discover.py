"""Telling decision records and instruction files from a repository's other files, by path."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Sequence

from gitmem.store import layout
from gitmem.store.entry import INSTRUCTIONS, RECORD
from gitmem.store.records import markup
from gitmem.text import globs
from gitmem.text.paths import PAGES, is_foreign, is_sample

# The kinds of path, besides INSTRUCTIONS and RECORD. These are then judged by their text: a
# file among records needs a status or a decision, and one elsewhere needs both.
AMONG_RECORDS, ELSEWHERE, LOG = "among", "elsewhere", "log"
# The origin of a file whose text shows that it is neither a record nor instructions in force.
NEITHER = ""

_ADR_CONFIG_FILES = (".adr-dir", ".log4brains.yml")
_ADR_FOLDER = r"""(?m)^[ \t-]*adrFolder:[ \t"']*([^"'#\n]+)"""
RULE_FOLDERS = (".cursor/rules", ".claude/rules", ".github/instructions")
# No other file affects what is found, except a symlink to a folder of rules.
ENDINGS = (*PAGES, ".mdc", ".cursorrules", *_ADR_CONFIG_FILES)

INSTRUCTION_FILE = re.compile(
    r"(?P<folder>(?:[^/]+/)*?)(?:"
    r"AGENTS(?:\.override)?\.md|(?:\.claude/)?CLAUDE\.md|GEMINI\.md|\.cursorrules"
    r"|\.github/copilot-instructions\.md|(?P<rule>\.cursor/rules/.+\.mdc?|\.claude/rules/.+\.md"
    r"|\.github/instructions/.+\.instructions\.md))"
)
CONTRIBUTING = r"(?i)(?:\.github/|docs?/(?:source/)?)?contribut(?:ing|e)\.\w+"
# A leading date does not count: it usually marks a blog post, and there can be thousands.
_NUMBER_FIRST = r"(?:[a-z]{2,5}-)?\d{3,4}[_-]\D"
_MAY_BE_A_RECORD = re.compile(f"adr|decision|/{_NUMBER_FIRST}")
_RECORD_FOLDER = (
    r"(?i)(?:^|/)(?:[^/]*[ _.-])?(?:m?adrs?|decisions?|(?:adr|decisions?)[ _-]?(?:record|log)s?)/"
)
_DESIGN_PAGE = r"(?i)(?<![a-z])(?:architecture|designs?|internals)(?![a-z]|[ _-](?:system|tokens))"
_NOT_A_CURRENT_DESIGN = (
    r"(?i)(?:^|/)(?:_?(?:archived?|deprecated|obsolete|superseded|rejected|drafts|blog|skills)"
    r"|\.(?!github/)\w+)/|template\."
)
_ATTACHMENTS = r"(?i)(?:^|/)_?(?:assets|attachments|diagrams|images?|img|partials|templates?)/"
_NUMBERED = (
    r"(?i)(?:(?:[a-z]+[ _-])?(?:m?adr|dr|decision)[ _-]?(?:[a-z]+[ _-])??|[a-z]{2,5}-?(?=\d{3}))?"
    r"(?:\d{4}-\d\d-\d\d[_-](?=0\d\d))?(\d{4}[_-]\d\d[_-]\d\d|\d+)[a-z]?(?![a-z\d])[ _.-]*(.*)"
)
_NOT_A_RECORD = (
    r"(?i)[_.]?(?:(?:m?adrs?|decisions?|records?)[ _-])*(?:readme|index|toc|summary|nav|changelog"
    r"|contributing|agents|claude|gemini|template(?:[ _.-](?:adr|bare|minimal|short|long|full))*)"
    r"(?:\.[a-z-]{2,5})?"
)
_PLACEHOLDER = (
    r"(?i)template|guide|^_|^(?:empty|blank|example|sample)[ _-]adr"
    r"|^(?:adr[ _-]?)?(?:nnn|yyyy|xxxx?[ _-]title)"
)


def name_of(path: str) -> str:
    return posixpath.splitext(path)[0]


def stem_of(path: str) -> str:
    """The part of a record's path that names it, which is its folder if it has its own."""
    folder, stem = posixpath.split(name_of(path))
    name = posixpath.basename(folder)
    return name if stem.lower() in ("readme", "index") and re.fullmatch(_NUMBERED, name) else stem


def numbered(stem: str) -> tuple[str, str]:
    """The number without its leading zeros, or "", and the words after it."""
    match = re.fullmatch(_NUMBERED, stem)
    return (match[1].lstrip("0") or "0", match[2]) if match else ("", stem)


def prefix_of(stem: str) -> str:
    """The text before the number, in lower case, such as `adr` or `ci`."""
    return re.split(r"[ _#-]*\d", stem.lower())[0]


def label_of(path: str) -> str:
    """What people call a record: `ADR 7`, or `CI-007` in a series. A date is no such name."""
    match = re.fullmatch(_NUMBERED, stem := stem_of(path))
    if not match or len(match[1]) > 5:
        return ""
    return stem[: match.end(1)] if _series(stem) else f"ADR {int(match[1])}"


def in_series(name: str, paths: Collection[str], origin: str = "") -> list[str]:
    """Of the records with one number, those that a name such as `CI-007` or `ADR-7` may mean.

    In the record `origin`, a name without a series means that record's series, or else none.
    """
    prefix, wanted = prefix_of(name), _series(name)
    series = {path: _series(stem_of(path)) for path in paths}
    if exact := [path for path in paths if prefix and prefix_of(stem_of(path)) == prefix]:
        return exact
    if wanted:
        return [path for path in paths if wanted <= series[path]]
    same_series = [path for path in paths if series[path] == _series(stem_of(origin))]
    return same_series or [path for path in paths if not (origin and series[path])]


def _series(stem: str) -> set[str]:
    return set(re.findall("[a-z]+", prefix_of(stem))) - {"adr", "madr", "decision", "record"}


def collection_of(path: str) -> str:
    """The folder of records above a path, or "". Each such folder has its own numbering."""
    return path[: folder.end()] if (folder := re.search(_RECORD_FOLDER, path)) else ""


def is_team_page(path: str) -> bool:
    """Whether a page is neither vendored, nor in the store, nor in a folder of rules."""
    return not is_foreign(path) and not is_among_rules(path)


def is_among_rules(path: str) -> bool:
    """Whether a path is a folder of rules, or in one."""
    is_likely = "/rules" in path or "/instructions" in path
    return is_likely and any(f"/{folder}/" in f"/{path}/" for folder in RULE_FOLDERS)


def is_design_page(path: str) -> bool:
    """Whether its name or folder says that a page describes the architecture or a design."""
    return (
        path.endswith(PAGES)
        and re.search(_DESIGN_PAGE, path) is not None
        and is_team_page(path)
        and not is_sample(path)
        and not re.search(_NOT_A_CURRENT_DESIGN, path)
    )


def behind_symlink(symlink: str, folder: str, paths: Iterable[str]) -> dict[str, str]:
    """The rules in a folder that a symlink leads to, each with the path that an agent knows."""
    known_as = {p: symlink + p.removeprefix(folder) for p in paths if p.startswith(f"{folder}/")}
    rules = (path for path, name in known_as.items() if INSTRUCTION_FILE.fullmatch(name))
    return {path: f"{INSTRUCTIONS} {known_as[path]}" for path in rules}


def discover(paths: Iterable[str], read: Callable[[str], str]) -> dict[str, str]:
    """Return the kind of each path that may be a record. `read` reads ADR tools' config files."""
    store = f"{layout.STORE}/"
    candidates = [path for path in paths if path.endswith(ENDINGS) and not path.startswith(store)]
    declared = []
    for path in candidates:
        is_config = path.rpartition("/")[2] in _ADR_CONFIG_FILES
        if is_config and not is_sample(path) and not is_foreign(path):
            text, beside = read(path), posixpath.dirname(path)
            is_plain = path.endswith(".adr-dir")
            named = text.strip().split("\n")[:1] if is_plain else re.findall(_ADR_FOLDER, text)
            declared += [posixpath.join(beside, name.strip()) for name in named if name.strip()]
    folders = tuple(f"{posixpath.normpath(folder)}/" for folder in declared)
    pairs = ((path, _kind_of(path, folders)) for path in candidates)
    kinds = {path: kind for path, kind in pairs if kind and not is_foreign(path)}
    collected = {path for path in kinds if path.startswith(folders) or collection_of(path)}
    strays = [path for path in kinds.keys() - collected if kinds[path] == RECORD]
    # A note may be named after the record that it discusses.
    numbers = {numbered(stem_of(path))[0] for path in collected} if strays else set()
    return kinds | {path: AMONG_RECORDS for path in strays if numbered(stem_of(path))[0] in numbers}


def chosen(paths: Iterable[str], patterns: Sequence[str]) -> dict[str, str]:
    """Return the kind of each path that the team's `records.paths` selects."""
    kinds = {}
    for path in paths:
        if path.startswith(f"{layout.STORE}/") or not globs.matches(patterns, path):
            continue
        is_wanted = path in patterns or not _is_template_or_index(stem_of(path))
        if _is_instructions(path):
            kinds[path] = INSTRUCTIONS
        elif path.endswith(PAGES) and is_wanted:
            kinds[path] = RECORD
    return kinds


def _is_instructions(path: str) -> bool:
    is_guide = "contribut" in path.lower() and re.fullmatch(CONTRIBUTING, path)
    return bool(is_guide or INSTRUCTION_FILE.fullmatch(path))


def _kind_of(path: str, declared: tuple[str, ...]) -> str:
    if _is_instructions(path):
        return INSTRUCTIONS
    # Each rule below needs one of these, and a repository may have thousands of other pages.
    if not (path.startswith(declared) or _MAY_BE_A_RECORD.search(f"/{path.lower()}")):
        return ""
    if markup.may_be_a_log(path):
        return "" if is_sample(path) else LOG
    stem = stem_of(path)
    # An unnumbered record may have a folder to itself, but so may a component with an index.
    heads_a_folder = stem.lower() in ("readme", "index")
    if heads_a_folder:
        path = posixpath.dirname(path) + posixpath.splitext(path)[1]
        stem = stem_of(path)
    if not path.endswith(PAGES) or _is_template_or_index(stem):
        return ""
    has_number = bool(numbered(stem)[0] or re.match(r"(?i)adr[ _-]?x+[ _-]", stem))
    folder = re.search(_RECORD_FOLDER, path)
    if path.startswith(declared) or (folder and not is_sample(path[: folder.start() + 1])):
        if folder and re.search(_ATTACHMENTS, path[folder.end() - 1 :]):
            return ""
        if heads_a_folder:
            return ELSEWHERE
        return RECORD if has_number else AMONG_RECORDS
    if heads_a_folder or is_sample(path) or re.search(_ATTACHMENTS, path):
        return ""
    if re.match(r"(?i)(?:[a-z]+[_-])?adr(?![a-z])", stem):
        return RECORD if has_number else ELSEWHERE
    return ELSEWHERE if re.match(_NUMBER_FIRST, stem.lower()) else ""


def _is_template_or_index(stem: str) -> bool:
    """Whether a file is a template, an index or a guide. A record may be about templates."""
    number, words = numbered(stem)
    if re.fullmatch(_NOT_A_RECORD, words):
        return True
    if number:
        return number == "0" and "template" in words.lower()
    return re.search(_PLACEHOLDER, stem) is not None
