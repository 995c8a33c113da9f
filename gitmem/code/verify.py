"""Whether the code that entries cite is still as it was."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from gitmem.code import CHANGED, FRESH, MISSING, MOVED, NOT_CHECKED, STATEMENT, Verdict, anchors
from gitmem.code.moves import Moves
from gitmem.code.outline import Outline
from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.markdown.statements import statements
from gitmem.store import items
from gitmem.store.entry import Entry
from gitmem.store.items import Source
from gitmem.store.records import text_of
from gitmem.store.snapshot import Snapshot
from gitmem.text.wording import one_of

_WORST_LAST = (FRESH, MOVED, CHANGED, MISSING)


def check(repo: Repo, entries: Iterable[Entry], base: str = "") -> list[Verdict]:
    """Every source item of these entries against the work tree, in the entries' order.

    With `base`, only those that got worse since that commit, or that came along already stale.
    """
    moves = Moves(Snapshot.disk(repo))
    judge = _worse_since(Snapshot.commit(repo, base), moves) if base else partial(check_item, moves)
    cited = [(entry, item) for entry in entries if is_watched(entry) for item in entry.sources]
    # File by file, so that each is parsed once.
    by_file = sorted(cited, key=lambda each: each[1])
    verdicts = {(entry.path, item): judge(entry, item) for entry, item in by_file}
    return [verdict for entry, item in cited if (verdict := verdicts[entry.path, item])]


def _worse_since(base: Snapshot, now: Moves) -> Callable[[Entry, str], Verdict | None]:
    """Make a `check_item` that gives nothing for a source that is no worse than at `base`."""
    then = Moves(base)
    inherited = {item for entry in base.store if is_watched(entry) for item in entry.sources}

    def judge(entry: Entry, item: str) -> Verdict | None:
        if item in inherited and _is_unchanged_file(items.parse(item), then, now):
            return None
        verdict, was = check_item(now, entry, item), FRESH
        if item in inherited and verdict.state != FRESH:
            was = check_item(then, entry, item).state
        return verdict if _WORST_LAST.index(verdict.state) > _WORST_LAST.index(was) else None

    return judge


def _is_unchanged_file(source: Source, before: Moves, after: Moves) -> bool:
    """Whether a source is a whole file with the same bytes. This saves parsing most files."""
    if not (source.symbol or source.is_outside):
        with suppress(GitmemError):
            old, new = before.outlines.get(source.path), after.outlines.get(source.path)
            return bool(old and new and old.content == new.content and not old.is_too_big)
    return False


def is_watched(entry: Entry) -> bool:
    return entry.status != "archived"


def check_item(moves: Moves, entry: Entry, item: str) -> Verdict:
    start = Verdict(entry, item, items.parse(item), MISSING)
    if start.source.is_outside:
        return start._replace(detail="the path is outside the repository")
    try:
        return _locate(moves, start)
    except GitmemError as error:
        return start._replace(detail=str(error))


def _locate(moves: Moves, start: Verdict) -> Verdict:
    source = start.source
    if outline := moves.outlines.get(source.path):
        if _has_statement(outline, start.entry):
            return start._replace(state=FRESH)
        return _in_file(moves, start, outline)
    is_file = source.symbol or source.fingerprint
    if not is_file and moves.has_scope(source.path):
        return start._replace(state=FRESH)
    if submodule := moves.submodule_of(source.path):
        return start._replace(state=FRESH, detail=f"{NOT_CHECKED}: {submodule} is not checked out")
    if new_path := moves.renamed(source.path):
        if outline := moves.outlines.get(new_path):
            return _in_file(moves, start, outline)
        if not is_file:
            return start._replace(state=MOVED, current=Source(new_path))
    return _elsewhere(moves, start, "the file is gone" if is_file else "nothing matches it")


def _has_statement(guide: Outline, entry: Entry) -> bool:
    """Whether the words that an entry was adopted from are still there, whatever else changed."""
    wanted = entry.field(STATEMENT)
    if not wanted or not guide.is_text or guide.path != items.parse(entry.sources[0]).path:
        return False
    return any(each.id == wanted for each in statements(text_of(guide.path, guide.content)))


def _in_file(moves: Moves, start: Verdict, outline: Outline) -> Verdict:
    if outline.lacks_parser or outline.is_too_slow:
        return _as_text(moves, start, outline)
    source, name = start.source, start.source.symbol
    if name and not source.fingerprint and outline.lookup(name):
        name = anchors.find_symbol(outline, name)
    group = outline.group(name) if name else []
    if name and not group and not outline.may_hide(name):
        return _elsewhere(moves, start, str(anchors.no_such_symbol(outline, name)))
    fingerprint = outline.fingerprint(name)
    if not fingerprint:
        return start._replace(state=CHANGED, detail=anchors.unreadable(outline))
    detail, renamed = anchors.describe(outline, name), outline.path != source.path
    found = start._replace(
        state=MOVED if renamed else FRESH,
        detail=detail,
        current=Source(outline.path, name, fingerprint),
        line=group[0].first if group else 1,
    )
    if not source.fingerprint:
        return found
    if not source.is_comparable:
        return found._replace(detail=f"{NOT_CHECKED}: its fingerprint is of an unknown version")
    if outline.matches(name, source.fingerprint):
        return found._replace(detail="")
    notes = (f"the file is now {outline.path}" if renamed else "", detail)
    return found._replace(state=CHANGED, detail="; ".join(filter(None, notes)))


def _as_text(moves: Moves, start: Verdict, outline: Outline) -> Verdict:
    """Judge a file that cannot be parsed, although its fingerprint may be of its tokens."""
    source = start.source
    as_text = Source(outline.path, "", outline.raw_fingerprint)
    state = FRESH if outline.path == source.path else MOVED
    if not source.symbol and source.fingerprint in ("", as_text.fingerprint):
        return start._replace(state=state, current=as_text)
    if not source.symbol and source.is_comparable and moves.when_anchored(source, start.entry):
        return start._replace(state=CHANGED, current=as_text)
    if outline.is_too_slow and source.is_comparable:
        then = moves.at(moves.anchoring_commit(source, start.entry)).get(source.path)
        if not then or then.raw_fingerprint != as_text.fingerprint:
            return start._replace(state=CHANGED, current=as_text)
    detail = f"{NOT_CHECKED}: {outline.path} {outline.why_no_symbols}"
    return start._replace(state=state, current=source._replace(path=outline.path), detail=detail)


def _elsewhere(moves: Moves, start: Verdict, why_missing: str) -> Verdict:
    source = start.source
    copies = moves.copies(source, start.entry) if source.is_comparable else []
    if len(copies) == 1:
        return start._replace(state=MOVED, current=copies[0])
    if copies:
        return start._replace(detail=f"the same code is now in {one_of(c.label for c in copies)}")
    return start._replace(detail=why_missing)
