"""From entries' blocks to checks that are known to work."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from gitmem.checks import FORMERLY, INVALID, Check, CheckBlock, Fault
from gitmem.git.repo import Repo
from gitmem.store import layout, parse_cache
from gitmem.store.entry import Entry
from gitmem.store.findings import ERROR, WARNING
from gitmem.store.store import Store

# For a block's text: a problem, its line, and if there is none, the CheckBlock as a tuple.
_Parsed = tuple[str, int, tuple[Any, ...]]
# Lint and the checks themselves both ask, within one commit.
_parsed: dict[str, _Parsed] = {}
_MAX_CACHED = 2000


class Loaded(NamedTuple):
    checks: list[Check]
    broken: list[Fault]


def live(repo: Repo, store: Store) -> Loaded:
    return of((e for e in store.everything() if e.check_blocks and store.is_live(e)), repo)


def of(entries: Iterable[Entry], repo: Repo | None = None) -> Loaded:
    """The checks of these entries, whether or not they are enforced. `repo` gives the cache."""
    with_checks = [entry for entry in entries if entry.check_blocks]
    _parse_new({text for entry in with_checks for _, text in entry.check_blocks}, repo)
    loaded = Loaded([], [])
    for entry in with_checks:
        for line, text in entry.check_blocks:
            problem, offset, values = _parsed[text]
            if problem:
                loaded.broken.append(Fault(entry.path, line + offset, entry.name, INVALID, problem))
                continue
            block = CheckBlock(*values)
            severity = block.severity or (ERROR if entry.layer == "maxim" else WARNING)
            block = block._replace(within=block.within or tuple(entry.applies), severity=severity)
            former = former_names(entry)
            loaded.checks.append(Check(entry.name, entry.path, line, entry.title, block, former))
    return loaded


def former_names(entry: Entry) -> tuple[str, ...]:
    """The earlier names that waivers may still use for an entry, with its pack's prefix."""
    prefix = f"{layout.PACKS}{entry.pack}/" if entry.pack else ""
    return tuple(prefix + name for name in entry.listed(FORMERLY))


def _parse_new(texts: Collection[str], repo: Repo | None) -> None:
    """Fill `_parsed`. Trying a block on its examples starts a process, so the result is cached."""
    if all(text in _parsed for text in texts):
        return
    cache = repo and repo.cache("checks", parse_cache.VERSION)
    saved: dict[str, _Parsed] = (cache and cache.read()) or {}
    _parsed.update(saved)
    if new := sorted(text for text in texts if text not in _parsed):
        # YAML is slow to import, and a block seldom changes.
        from gitmem.checks import parser
        from gitmem.code.symbols import HAS_PARSER

        for text, result in zip(new, parser.parse(new), strict=True):
            if isinstance(result, CheckBlock):
                _parsed[text] = "", 0, tuple(result)
            else:
                _parsed[text] = str(result), result.line, ()
            # A timeout may come from a busy machine, so it is not cached.
            if _parsed[text][0] != parser.SLOW_EXAMPLES:
                saved[text] = _parsed[text]
        if cache and HAS_PARSER:
            cache.write(dict(list(saved.items())[-_MAX_CACHED:]))
