"""Find where a change's code is now, and cite it."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from itertools import islice, zip_longest

from gitmem.capture import worth
from gitmem.capture.comments import Comment, comment_openers
from gitmem.capture.draft import Draft, MinedChange, Quote
from gitmem.code.anchors import touched
from gitmem.code.outline import Outline
from gitmem.git import history
from gitmem.git.commits import FileDiff
from gitmem.git.repo import Repo
from gitmem.store.items import Source, parse
from gitmem.store.snapshot import Snapshot
from gitmem.system import files
from gitmem.system.process import stoppable
from gitmem.text.keys import without_layout
from gitmem.text.paths import is_manifest, is_support, is_test
from gitmem.text.redact import redact

# Parsing takes up to a second for each megabyte, and a commit is waiting.
_PARSE_BUDGET = 400_000

_MAX_FILES = 3
MAX_SOURCES = 5
# Shorter lines, such as `}` or `return None`, are found anywhere.
_MIN_DISTINCT_LINE = 11
# A file is busy if _BUSY_EDITS of the last _RECENT_COMMITS changed it.
_BUSY_EDITS, _RECENT_COMMITS = 5, 100


def cited_drafts(repo: Repo, change: MinedChange) -> list[Draft]:
    """Return a change's lessons with their sources, and their commit if it is made."""
    commit, diffs, lessons = change
    rev = "HEAD" if commit.id else ""
    budget = _PARSE_BUDGET // max(1, len(lessons))
    drafts = [d._replace(sources=cite(repo, diffs, d.quotes, rev, budget)) for d in lessons]
    if not commit.id:
        return drafts
    subject = redact(commit.subject)[:200]
    origin = f"Commit `{commit.id[:12]}` by {commit.author}, {commit.date[:10]}: {subject}"
    # A date in the future would put off the review.
    day = commit.day if date.min < commit.day <= date.today() else None
    return [draft._replace(origin=origin, commit=commit.id, day=day) for draft in drafts]


def cite(
    repo: Repo,
    diffs: Sequence[FileDiff],
    quotes: Sequence[Quote],
    rev: str = "HEAD",
    budget: int = _PARSE_BUDGET,
) -> tuple[str, ...]:
    """Cite the symbols that the quotes are about, as they are in `rev`, or else in the change.

    Where the change's lines are in no symbol, or not in `rev`, only files are cited, and never a
    busy one. So are files beyond the `budget` of bytes to parse.
    """
    comment = _comment_of(quotes)
    product = [diff for diff in diffs if not is_support(diff.path)]
    if comment and is_test(comment.path) and 0 < len(product) <= _MAX_FILES:
        # A test's comment is about the code under test, which is where the lesson is needed.
        tested = cite(repo, product, [Quote(quote.text) for quote in quotes], rev, budget // 2)
        tests = [diff for diff in diffs if diff not in product]
        return (*tested[:2], *cite(repo, tests, quotes, rev, budget // 2))
    chosen = _subject_files(diffs, quotes)
    then = repo.blobs([diff.blob for diff in chosen])
    if rev:
        now = repo.blobs([f"{rev}:{diff.path}" for diff in chosen])
    else:
        # An unstaged edit has no blob. One to a submodule or to a symlink may not be readable.
        read = Snapshot.disk(repo).read_or_empty
        now = then = [blob or read(d.path) or None for d, blob in zip(chosen, then, strict=True)]
    cited = []
    for diff, content, after_change in zip(chosen, now, then, strict=True):
        if content is None:
            continue
        if len(content) > budget:
            cited.append([str(Source(diff.path))])
        else:
            budget -= len(content)
            cited.append(stoppable(partial(_in_file, diff, quotes, content, after_change)))
    words = set(re.findall(r"\w+", " ".join(quote.text for quote in quotes)))
    # A plain word such as `run` names no symbol.
    names = {word for word in words if "_" in word or word[1:] != word[1:].lower()}
    # The files take turns, so that a large one does not crowd the others out.
    citations = [item for turn in zip_longest(*cited) for item in turn if item]
    symbols = [item for item in citations if parse(item).symbol]
    named = [item for item in symbols if parse(item).symbol.rpartition(".")[2] in names]
    found = (named or symbols or citations)[:MAX_SOURCES]
    others = (d.path for d in diffs if d.status != "D" and worth.is_authored(d))
    return _without_busy_files(repo, found or [str(Source(p)) for p in islice(others, _MAX_FILES)])


def _without_busy_files(repo: Repo, items: Sequence[str]) -> tuple[str, ...]:
    """Drop the citations of whole files that change often, which would always be stale."""
    whole = {source.path for source in map(parse, items) if not source.symbol}
    busy = set(filter(is_manifest, whole))
    if whole - busy:
        edits = history.edits_by_path(repo, _RECENT_COMMITS)
        busy |= {path for path in whole if edits[path] >= _BUSY_EDITS}
    return tuple(item for item in items if parse(item).symbol or parse(item).path not in busy)


def _subject_files(diffs: Sequence[FileDiff], quotes: Sequence[Quote]) -> list[FileDiff]:
    """Choose the files that the quotes are about: those they name, then product code by size."""
    usable = [d for d in diffs if d.status != "D" and d.hunks and worth.is_authored(d)]
    if comment := _comment_of(quotes):
        return [diff for diff in usable if diff.path == comment.path]
    text = " ".join(quote.text for quote in quotes)
    product = [diff for diff in usable if not is_support(diff.path)]
    by_size = sorted(product or usable, key=lambda diff: -diff.added - diff.removed)
    return sorted(by_size, key=lambda diff: diff.path.rpartition("/")[2] not in text)[:_MAX_FILES]


def _in_file(
    diff: FileDiff, quotes: Sequence[Quote], content: bytes, after_change: bytes | None
) -> list[str]:
    """Cite one file. `content` is the file now, and `after_change` is how the change left it."""
    if not after_change or len(after_change) > _PARSE_BUDGET:
        return [str(Source(diff.path))]
    numbers = [number for number, _ in _changed_lines(diff, quotes)]
    if _comment_of(quotes):
        numbers = [_subject_line(diff.path, after_change, number) for number in numbers[-1:]]
    outline = Outline(diff.path, content)
    if content != after_change:
        then = Outline(diff.path, after_change).owners()
        now = {symbol: number for number, symbol in outline.owners().items()}
        numbers = [now[then[number]] for number in numbers if then.get(number) in now]
    return touched(outline, numbers, MAX_SOURCES)


def _subject_line(path: str, content: bytes, number: int) -> int:
    """Find the line that a comment is about: the next code, unless the comment ends its block."""
    lines = files.text_of(content).split("\n")[number - 1 :]
    signs = (*comment_openers(path), "*", "@")
    indent = len(lines[0]) - len(lines[0].lstrip())
    for offset, line in enumerate(lines):
        code = line.lstrip()
        if not code or not code.startswith(signs):
            return number + offset if code and len(line) - len(code) >= indent - 1 else number
    return number


def _comment_of(quotes: Sequence[Quote]) -> Comment | None:
    """Return the comment that all the quotes come from, if there is one."""
    places = {quote.comment for quote in quotes}
    return places.pop() if len(places) == 1 else None


def _changed_lines(diff: FileDiff, quotes: Sequence[Quote]) -> Iterator[tuple[int, str]]:
    """Yield the quoted comment's lines, or else all added ones and a blank for each removal."""
    comment = _comment_of(quotes)
    for hunk in diff.hunks:
        for number, text in enumerate(hunk.added or [""], max(1, hunk.new_start)):
            if not comment or comment.first_line <= number <= comment.last_line:
                yield number, text


def survives(repo: Repo, diffs: Sequence[FileDiff], quotes: Sequence[Quote]) -> bool:
    """Return whether the code that the quotes are about is in HEAD, however it is formatted.

    It is if half of the lines that the change added are there; or, when it only removed lines,
    if most of them have not come back.
    """
    added, removed, chosen = [], [], _subject_files(diffs, quotes)
    for diff, content in zip(chosen, repo.blobs([f"HEAD:{d.path}" for d in chosen]), strict=True):
        lines = set(map(without_layout, files.text_of(content or b"").splitlines()))
        new = [without_layout(text) for _, text in _changed_lines(diff, quotes)]
        distinct = [text for text in new if len(text) >= _MIN_DISTINCT_LINE]
        added += [text in lines for text in distinct or filter(None, new)]
        old = (without_layout(line) for hunk in diff.hunks for line in hunk.removed)
        removed += [bool(lines) and text not in lines for text in old if text]
    unchanged = added or removed
    return bool(unchanged) and 2 * sum(unchanged) >= len(unchanged)
