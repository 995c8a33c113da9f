"""Finding what a change teaches: its markers, its message's reason, or a binding comment.

Secrets are removed before a text is cut up, because half of one matches no pattern.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from gitmem.capture import markers, worth
from gitmem.capture.comments import Comment, added_comments, binding_sentence, letters
from gitmem.capture.draft import Draft, MinedChange, Quote, shortened, statement, summary
from gitmem.git.commits import Commit, FileDiff
from gitmem.text import reasons
from gitmem.text.paths import is_support
from gitmem.text.reasons import Reason, is_fix, is_machine_made, length, split_label, unwrap
from gitmem.text.redact import redact

_MAX_COMMENTS = 300
_MAX_MARKERS = 20
_MAX_QUOTED = 1400
# A longer account of a cause may stray from the fix, so it does not become the title.
_MAX_CAUSE_WORDS = 30

_CONVENTIONAL = r"(?i)(?:fix|feat|perf|refactor|chore|build|ci|docs?|tests?|revert)(?:\((.*)\))?!?"
_TICKET = r"(?i)\s*\((?:#|gh-)\d+\)|[.,]? (?:- )?(?:fixes|closes|refs) #\d+\.?$"
_REFERS_BACK = (
    r"(?i)(?:this|that|these|those|it|its|they|their|there|here|which|such|both|so|otherwise|then"
    r"|therefore|thus|hence|instead|however|but|because|caused)\b|这|该|此|它|否则|因此|所以|导致"
)


def mine(commit: Commit, threshold: float) -> MinedChange:
    """Read a commit's lessons. To learn from other prose about it, make that its message."""
    diffs = commit.files()
    return MinedChange(commit, diffs, find_lessons(commit.message, diffs, threshold, commit.author))


def find_lessons(
    message: str, diffs: Sequence[FileDiff], threshold: float, author: str = ""
) -> list[Draft]:
    """Return a draft for each explicit marker, or else the best that reaches `threshold`."""
    subject = message.partition("\n")[0]
    in_store = bool(diffs) and all(diff.path.startswith(".pensieve/") for diff in diffs)
    if in_store or is_machine_made(subject, author):
        return []
    authored = [diff for diff in diffs if worth.is_authored(diff)]
    # The comments that a revert brings back are not new.
    comments = [] if reasons.is_revert(message) else list(added_comments(authored))
    if marked := _marked_lessons(message, comments, diffs):
        return marked
    found = [*_message_lesson(message, authored), *_binding_lessons(comments, diffs)]
    best = max(found, key=lambda draft: draft.score, default=None)
    if not best or best.score < threshold:
        return []
    is_chore = best.signal != "breaking-change" and worth.is_chore(subject, diffs)
    return [] if is_chore else [best]


def in_message(message: str) -> list[Draft]:
    """Return the lessons of a message, whatever their score, without reading its diff."""
    return _marked_lessons(message, [], []) or list(_message_lesson(message, []))


def of_revert(commit: Commit) -> list[Draft]:
    """Quote what a revert says. Any prose there is its reason, with or without a cue."""
    subject, body = reasons.split_message(redact(commit.message))
    text = "\n\n".join(reasons.passages(body)[:2])[:_MAX_QUOTED]
    draft = Draft("decision", statement(subject), (Quote(text),), 0, "revert", summary(text))
    return [draft] if reasons.has_prose(commit.message) else []


def of_fixes(symbol: str, fixes: Sequence[Commit]) -> Draft:
    """List the fixes of one function, each with its reason, as the cases that it must handle."""
    quotes, titles = [], []
    for fix in fixes:
        subject, found = redact(fix.subject), _message_lesson(fix.message, [])
        titles.append(statement(split_label(re.sub(_TICKET, "", subject) or subject)[1]))
        quotes += [Quote(subject), *(quote for draft in found for quote in draft.quotes[:2])]
    title, gist = f"`{symbol}` has needed repeated fixes", ". ".join(titles) + "."
    return Draft("knowledge", title, tuple(dict.fromkeys(quotes)), 0, "repeated-fix", gist)


def _marked_lessons(
    message: str, comments: list[Comment], diffs: Sequence[FileDiff]
) -> list[Draft]:
    found: list[tuple[markers.Marker, Comment | None]] = []
    if markers.mentions_marker(message):
        found += [(marker, None) for marker in markers.message_markers(redact(message))]
    marked = [comment for comment in comments if markers.mentions_marker(comment.text)]
    removed = _removed(diffs) if marked else ""
    for comment in marked:
        in_comment = markers.comment_markers(redact(comment.text))
        found += [
            (marker, comment) for marker in in_comment if letters([marker.text]) not in removed
        ]
    lessons: dict[tuple[str, str], Draft] = {}
    for (kind, text), place in found[:_MAX_MARKERS]:
        title = statement(text)
        role = "rejected" if kind == "rejected" else "reason"
        if kind == "rejected":
            title = f"Rejected: {title}" if title.isascii() else f"否决：{title}"
        draft = Draft(markers.TYPES[kind], title, (Quote(text, role, place),), 1.0, "marker", text)
        lessons.setdefault((kind, unwrap(text)), draft)
    return _join_rejections(list(lessons.values()))


def _join_rejections(lessons: list[Draft]) -> list[Draft]:
    """Move each rejected alternative into the decision before it, or else the first after it."""
    rejections = [i for i, lesson in enumerate(lessons) if lesson.quotes[0].role == "rejected"]
    decisions = [i for i, d in enumerate(lessons) if d.type == "decision" and i not in rejections]
    joined = dict(enumerate(lessons))
    for index in rejections:
        place = lessons[index].quotes[0].comment
        near = [i for i in decisions if lessons[i].quotes[0].comment == place]
        if near:
            owner = max((i for i in near if i < index), default=near[0])
            quotes = joined[owner].quotes + joined.pop(index).quotes
            joined[owner] = joined[owner]._replace(quotes=quotes)
    return list(joined.values())


def _message_lesson(message: str, diffs: Sequence[FileDiff]) -> Iterator[Draft]:
    """Quote the best paragraph, and as many others that give a reason as fit."""
    # Redaction costs more than the search, and most messages have no reason.
    found = reasons.message_reasons(message)
    if found and (clean := redact(message)) != message:
        message, found = clean, reasons.message_reasons(clean)
    if not found:
        return
    best = min(found, key=reasons.rank)
    subject, body = reasons.split_message(message)
    texts = {best.passage: best.passage if len(best.passage) <= _MAX_QUOTED else best.text}
    blocks = reasons.passages(body)
    # A squashed message starts with its subject again.
    opening = [block for block in blocks[:2] if "\n" in block or not block.startswith("* ")]
    for other in [*opening[:1], *(reason.passage for reason in found)]:
        if other in blocks and len("".join([*texts.values(), other])) <= _MAX_QUOTED:
            texts.setdefault(other, other)
    rejected = {reason.passage for reason in found if "rejection" in reason.signal.needs}
    quotes = tuple(
        Quote(texts[passage], "rejected" if passage in rejected else "reason")
        for passage in sorted(texts, key=message.find)
    )
    text = "\n\n".join(quote.text for quote in quotes)
    paths, signal = [diff.path for diff in diffs], best.signal
    in_support = paths and all(map(is_support, paths))
    is_clear = signal.strong and not (in_support and signal.name != "root-cause")
    # People start with their point, unless that leads into or out of code, which is not quoted.
    complete = (q.text for q in quotes if q.text.endswith((".", "。")) and not q.text[0].islower())
    gist = next(complete, best.text)
    if gist.startswith(("because ", "so ", "which ", "and ")):
        gist = f"{subject} {gist}"
    rating = worth.score(text, subject, paths, is_clear=is_clear)
    yield Draft(signal.layer, _title(subject, best), quotes, rating, signal.name, summary(gist))


def _binding_lessons(comments: list[Comment], diffs: Sequence[FileDiff]) -> Iterator[Draft]:
    by_path = {diff.path: diff for diff in diffs}
    removed = cache(lambda: _removed(diffs))
    for comment in comments[:_MAX_COMMENTS]:
        diff = by_path[comment.path]
        if len(comment.text) > _MAX_QUOTED or not binding_sentence(comment.text, diff):
            continue
        text = redact(comment.text)
        if (sentence := binding_sentence(text, diff)) and letters([sentence]) not in removed():
            title = f"{comment.path.rpartition('/')[2]}: {shortened(sentence)}"
            rating = worth.score(text, "", [diff.path], is_clear=not is_support(diff.path))
            quotes = (Quote(text, comment=comment),)
            yield Draft("knowledge", title, quotes, rating, "constraint", summary(text))


def _removed(diffs: Sequence[FileDiff]) -> str:
    return letters(line for diff in diffs for hunk in diff.hunks for line in hunk.removed)


def _title(subject: str, reason: Reason) -> str:
    """Return the subject, unless a sentence of the reason states a rule or a fix's cause."""
    label, headline = split_label(re.sub(_TICKET, "", unwrap(subject)) or subject)
    diagnoses = reason.signal.layer == "knowledge" and is_fix(subject)
    if reason.signal.layer == "maxim" or (diagnoses and length(reason.passage) <= _MAX_CAUSE_WORDS):
        headline = headline if re.match(_REFERS_BACK, reason.text) else reason.text
    if conventional := re.fullmatch(_CONVENTIONAL, label):
        label = conventional[1] or ""
    if label and "[" not in label and label.lower() not in headline.lower():
        return f"{label}: {shortened(headline)}"
    return statement(headline)
