"""Finding the files and symbols that a prompt or a turn names, and their best reasons."""

import os
import posixpath
import re
import stat
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import filterfalse, pairwise
from operator import itemgetter

from gitmem.recall.query import Query, is_task
from gitmem.recall.reasons import Place
from gitmem.recall.results import COMMIT, Reason
from gitmem.store.snapshot import Snapshot
from gitmem.text import words
from gitmem.text.keys import grouped
from gitmem.text.languages import language_of
from gitmem.text.paths import is_test

_MAX_PLACES, _MAX_NAMES, _MAX_COMMITS = 3, 16, 4
_AMBIGUOUS = 3  # about this many files with one name or definition, and the name means none
# The substance that a prompt needs besides the names. "Add a docstring to" has too little for a
# task. Any other prompt needs only as much as "returns the wrong value".
_MIN_TASK_SUBSTANCE, _MIN_SUBSTANCE = 1.4, 0.5
_LATER_PLACE_WEIGHT = 0.8  # multiplies a commit's score, for each place that was named earlier
_MIN_SHARE = 0.2  # of the best commit's score
_MAX_FILE_BYTES, _MAX_LINE = 1_000_000, 250  # the second on each side of a name
# For `bytes.translate`: turns all but the characters of words into spaces.
_ONLY_WORDS = bytes(c if c > 127 or chr(c).isalnum() or chr(c) == "_" else 32 for c in range(256))
_HEADERS = (".h", ".hh", ".hpp", ".d.ts", ".pyi")
_PATH = r"(?<![\w./@+-])[\w./@+-]{1,300}\.[A-Za-z]\w{0,30}\b"
# Called, quoted, qualified, in a traceback, or spelled as no word is.
_NAME = (
    r"(?<!\w)(?=(\w{3,64}+))(?:\1[(`]|(?<=\w\.)\1|(?<=::)\1|(?<=, in )\1|\1\.\w+\("
    r"|\w*?(?:_|[a-z][A-Z])\w*)"
)
_TEST_AFFIX = r"^(?:test_|[Tt]est(?=[A-Z]))|(?:[_.](?:test|spec)|Tests?)(?=\.\w+$|$)"
_KEYWORDS = "def class function func fn fun sub struct enum interface trait module define type"
_MODIFIERS = r"""abstract async const data declare default enum export extern final friend inline
internal local open override partial private protected pub public readonly record sealed static
suspend typedef unsafe case "C" @\w+ pub\(\w+\)"""
# What comes before a name where it is defined: a keyword, or a type with no call around it. Only
# modifiers precede the keyword, or "a function that" in a comment would define `that`.
_KEYWORD_PREFIX = (
    rf"^\s*#?(?:(?:{'|'.join(_MODIFIERS.split())}) +)*"
    rf"(?:{'|'.join(_KEYWORDS.split())}) +(?:\([^)]*\) *|self\.)?$"
)
# Such prose can also wrap just before the keyword.
_PROSE = r" (?!extends|implements)[a-z]+ [a-z]"
_TOP_LEVEL_PREFIX = r"(?:\w[\w *&:<>,]*[ *&:])?"
_METHOD_PREFIX = r"\s+(?:public|private|protected|static|async|override)\b[^=(]*"
_PARAMETERS_AND_BRACE = r"^\([^()]*\)(?:: [^=;]*)? *\{\s*$"


def places(disk: Snapshot, prompt: str, query: Query, seconds: float) -> list[Place]:
    """Return the symbols, then files, that a prompt names. In a report, any rare word may."""
    code = set(words.split(" ".join(re.findall(_PATH, prompt) + re.findall(_NAME, prompt))))
    substance = sum(term.importance for term in query.terms if term.spelling not in code)
    needed = _MIN_TASK_SUBSTANCE if is_task(prompt) else _MIN_SUBSTANCE
    if substance < needed and not re.match(r"(?i)\W*why\b", prompt):
        return []
    paths, spelled = _named_files(disk, prompt), list(_code_names(prompt))
    rare = sorted((term for term in query.terms if term.importance == 1), key=lambda t: -t.weight)
    plain = [term.spelling for term in rare if not paths and query.is_report]
    names = list(dict.fromkeys([*spelled, *plain]))[:_MAX_NAMES]
    non_tests = sorted(filterfalse(is_test, disk.paths if names else ()))
    defined = _definitions(disk, names, non_tests, seconds)
    symbols: dict[str, list[str]] = {}
    for name in [name for name in names if name in defined and name in spelled] or names:
        files = defined.get(name, [])
        files = [path for path in files if path in paths] or files
        # A header only declares what another file defines.
        files = [path for path in files if not path.endswith(_HEADERS)] or files
        files = [path for path in files if _stem(path) in prompt.lower()] or files
        if len(files) <= _AMBIGUOUS:
            for path in files:
                symbols.setdefault(path, []).append(name)
    ordered = sorted(
        symbols, key=lambda path: (path not in paths, path.endswith(_HEADERS), -len(symbols[path]))
    )
    found = [Place(path, symbols=tuple(symbols[path])) for path in ordered]
    paths = paths or ([] if set(spelled) & defined.keys() else _modules(non_tests, names))
    found += [Place(path) for path in paths if path not in symbols]
    return found[:_MAX_PLACES]


def meanings(disk: Snapshot, names: Collection[str], seconds: float) -> dict[str, list[str]]:
    """Map each name to the files that it is a path or a module of, or else to `PATH#SYMBOL`s."""
    by_stem = _by_stem(disk)
    found = {name: _paths_of(name.removeprefix(f"{disk.repo.root}/"), by_stem) for name in names}
    symbols = [name for name in names if not (found[name] or "/" in name)]
    for name, paths in _definitions(disk, symbols, sorted(disk.paths), seconds).items():
        found[name] = [f"{path}#{name.rpartition('.')[2]}" for path in paths]
    # What no file defines may be a module's name.
    return {n: found[n] or [p for p in by_stem.get(n, ()) if language_of(p, "")] for n in names}


def _paths_of(name: str, by_stem: dict[str, list[str]]) -> list[str]:
    typed = f"/{name.lstrip('./')}"
    module = typed if "/" in name else typed.replace(".", "/")
    paths = [p for p in by_stem.get(_stem(name), ()) if f"/{p}".endswith((typed, f"/{name}"))]
    stems = by_stem.get(_stem(module), ()) if "/" in module[1:] else ()
    paths = paths or [p for p in stems if f"/{p}".rpartition(".")[0].endswith(module)]
    return [typed[1:]] if typed[1:] in paths else paths


def best(by_place: list[list[Reason]]) -> list[Reason]:
    """Return every entry and kept turn, and then the few best commits."""
    others, commits = [], []
    for at, found in enumerate(by_place):
        others += [reason for reason in found if reason.kind != COMMIT]
        commits += [(r.score * _LATER_PLACE_WEIGHT**at, r) for r in found if r.kind == COMMIT]
    commits.sort(key=itemgetter(0), reverse=True)
    min_score = _MIN_SHARE * max((score for score, _ in commits), default=0)
    return others + [commit for score, commit in commits[:_MAX_COMMITS] if score >= min_score]


def _named_files(disk: Snapshot, prompt: str) -> list[str]:
    """Return the files in a prompt. A test means the file that it tests, and `a.b.f` a module."""
    typed = list(dict.fromkeys(re.findall(_PATH, prompt)))[: 2 * _MAX_NAMES]
    if not typed:
        return []
    by_stem, found = _by_stem(disk), []
    for text in typed:
        name = re.sub(_TEST_AFFIX, "", posixpath.basename(text))
        tested = posixpath.join(posixpath.dirname(text), name)
        same = [p for p in by_stem.get(_stem(name), ()) if posixpath.basename(p) == name]
        if "/" not in text and not same:
            modules = (p for part in text.split(".")[:-1] for p in by_stem.get(part, ()))
            same = [p for p in modules if language_of(p, "")]
        same = [path for path in same if not is_test(path)] or same
        closest = max((_shared_parts(path, tested) for path in same), default=0)
        best = [path for path in same if _shared_parts(path, tested) == closest]
        found += sorted(best) if len(best) < _AMBIGUOUS else []
    return sorted(dict.fromkeys(found), key=lambda path: not language_of(path, ""))


def _modules(paths: list[str], names: Collection[str]) -> list[str]:
    """The code files that are called by one of the names, as in "the billing module"."""
    by_stem = grouped((_stem(path).lower(), path) for path in paths if language_of(path, ""))
    named = (by_stem.get(name, []) for name in dict.fromkeys(map(str.lower, names)))
    return [path for same in named if len(same) < _AMBIGUOUS for path in same]


def _by_stem(disk: Snapshot) -> dict[str, list[str]]:
    return grouped((_stem(path), path) for path in sorted(disk.paths))


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


def _shared_parts(path: str, typed: str) -> int:
    return len(set(path.split("/")) & set(re.split(r"[/.]", typed)))


def _code_names(prompt: str) -> Iterator[str]:
    """Yield the names spelled as code. `test_split_words` may mean `split_words` or `split`."""
    for name in re.findall(_NAME, prompt):
        if (tested := re.sub(_TEST_AFFIX, "", name)) == name:
            yield name
        else:
            ends = [each.start() for each in re.finditer(r"_|(?<=[a-z])[A-Z]|$", tested)]
            yield from (tested[:end] for end in reversed(ends[:3]) if end > 2)


def _definitions(
    disk: Snapshot, names: list[str], paths: list[str], seconds: float
) -> dict[str, list[str]]:
    """Map each name to the files that seem to define it, searching for at most `seconds`.

    For `a.f`, the file must also be or define `a`. Not `git grep`, which many names slow down.
    """
    by_last = grouped((name.rpartition(".")[2].encode(), name) for name in names)
    found, deadline = [], time.monotonic() + seconds
    for path in paths:
        if not names or time.monotonic() >= deadline:
            break
        absolute, data = f"{disk.repo.root}/{path}", b""
        with suppress(OSError):
            if language_of(path, "") and stat.S_ISREG(os.lstat(absolute).st_mode):
                with open(absolute, "rb") as file:
                    data = file.read(_MAX_FILE_BYTES)
        # Splitting a file into words takes as long as looking for about twenty of them.
        if len(names) <= _MAX_NAMES and not any(last in data for last in by_last):
            continue
        present = by_last.keys() & data.translate(_ONLY_WORDS).split()
        for name in [n for last in present if _has_definition(last, data) for n in by_last[last]]:
            owner = name.rpartition(".")[0].rpartition(".")[2]
            if owner in ("", *re.split(r"[/.]", path)) or _has_definition(owner.encode(), data):
                found.append((name, path))
    return grouped(found)


def _has_definition(word: bytes, data: bytes) -> bool:
    for before, after in pairwise(data.split(word)):
        if not (before[-1:] + after[:1]).translate(_ONLY_WORDS).strip():
            start, end = before[-_MAX_LINE:].split(b"\n")[-1], after[:_MAX_LINE].split(b"\n")[0]
            if _defines(start.decode(errors="replace"), end.decode(errors="replace")):
                return True
    return False


def _defines(before: str, after: str) -> bool:
    if (after.rstrip().endswith(";") and "=" not in after) or re.match(_PROSE, after):
        return False
    if re.search(_KEYWORD_PREFIX, before):
        # In C, `struct name value` only uses the type.
        return not (re.search(r"(?:struct|enum) +$", before) and re.match(r" +[\w*]", after))
    if re.fullmatch(_TOP_LEVEL_PREFIX, before) and re.match(r" *(?:\(|=[^=]|: \w.*=)", after):
        return True
    opens_a_body = before.isspace() and re.search(_PARAMETERS_AND_BRACE, after)
    return after.startswith("(") and bool(opens_a_body or re.fullmatch(_METHOD_PREFIX, before))
