"""Why is this code as it is? The entries that cover it, then the reasons in its history."""

import re

from gitmem.code import anchors, verify
from gitmem.code.moves import Moves
from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.markdown import sections
from gitmem.markdown.document import parse
from gitmem.recall import reasons
from gitmem.recall.commit_reasons import GONE
from gitmem.recall.reasons import ELSEWHERE, Place
from gitmem.recall.results import COMMIT, CONVERSATION, Reason
from gitmem.store import items
from gitmem.store.conversations import Reader
from gitmem.store.entry import INSTRUCTIONS, RECORD
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store
from gitmem.text.reasons import pull_request

_MAX_POINTERS = 3
_ORDER = ("maxim", "decision", RECORD, "knowledge", "pipeline", INSTRUCTIONS, CONVERSATION)


def why(
    repo: Repo, typed: str, limit: int, reader: Reader | None = None
) -> tuple[Place, list[Reason], int]:
    """Explain `PATH`, `PATH:LINE` or `PATH#SYMBOL`, with at most `limit` commits.

    The returned number counts the entries that cover only other parts of the same file.
    """
    disk = Snapshot.disk(repo)
    place = _locate(Moves(disk), typed)
    found = reasons.at(repo, disk.store, place, reader=reader)
    here = [each for each in found if each.kind != COMMIT and each.how != ELSEWHERE]
    past = [each for each in found if each.kind == COMMIT]
    unexplained = [each for each in past if each.weak and not each.note.startswith(GONE)]
    advice = "No reason given; `git mem self-improve --pull {}` looks for one."
    pulled = [each for each in unexplained if pull_request(each.title)][:_MAX_POINTERS]
    pointers = [each._replace(text=advice.format(pull_request(each.title))) for each in pulled]
    shown = _with_later([each for each in past if not each.weak] + pointers, limit)
    nearby = len(found) - len(here) - len(past)
    return place, _entries(repo, disk.store, place, here) + shown, nearby


def _locate(disk: Moves, typed: str) -> Place:
    """Read `PATH`, `PATH:LINE`, `PATH:FIRST-LAST` or `PATH#SYMBOL`."""
    lines = re.fullmatch(r"(.+?)(?::|#L)(\d{1,9})(?:[-,]L?(\d{1,9})|:\d*)?", typed)
    for source in anchors.readings(disk.repo, lines[1] if lines else typed):
        outline = disk.outlines.get(source.path)
        if outline and lines and outline.is_too_big:
            raise GitmemError(f"{source.path} {outline.why_no_symbols}", "ask about the whole file")
        if outline and lines:
            first, last = sorted((int(lines[2]), int(lines[3] or lines[2])))
            count = len(outline.numbered(""))
            if not 1 <= first <= count:
                cause = f"{source.path} has no line {first}"
                raise GitmemError(cause, f"choose one from 1 to {count}")
            return Place(source.path, [(first, min(last, count))])
        if outline and source.symbol:
            return Place(source.path, symbols=(anchors.find_symbol(outline, source.symbol),))
        if outline or (disk.has_scope(source.path) and not (lines or source.symbol)):
            return Place(source.path if outline else f"{source.path}/")
    raise anchors.no_such_file(items.parse(lines[1] if lines else typed).path, disk.snapshot.paths)


def _entries(repo: Repo, store: Store, place: Place, found: list[Reason]) -> list[Reason]:
    """Sort the entries by kind, fill in their text, and add a note to each that is stale."""
    entries = {each.path: entry for each in found if (entry := store.at(each.path))}
    verdicts = verify.check(repo, entries.values())
    stale = {each.entry.path: each.summary for each in reversed(verdicts) if each.is_stale}
    answers = []
    for each in sorted(found, key=lambda each: _ORDER.index(each.type or each.kind)):
        text = reasons.text_of(store, each)
        if each.kind == INSTRUCTIONS:
            # Their conclusion is about something else, so quote the line that names the file.
            name = place.path.removesuffix("/").rpartition("/")[2]
            blocks = parse(store.text(entries[each.path])).blocks
            lines = (line for block in blocks for line in re.split(r"\n(?=\W)", block.text))
            text = sections.plain(next((line for line in lines if name in line), "")) or text
        note = stale.get(each.path, each.note)
        answers.append(each._replace(text=text, stale=each.path in stale, note=note))
    return answers


def _with_later(past: list[Reason], limit: int) -> list[Reason]:
    """The best commits, each followed by its revert or amendment unless that is listed already."""
    by_ref = {each.ref: each for each in past}
    shown: dict[str, Reason] = {}
    for reason in past:
        if len(shown) < limit:
            shown |= {each.ref: by_ref.get(each.ref, each) for each in (reason, *reason.later)}
    return list(shown.values())
