"""Find where a message explains itself."""

from typing import NamedTuple

from gitmem.signals.cues import cues
from gitmem.signals.prose import (
    item_spans,
    length,
    passages,
    sentence_spans,
    split_label,
    split_message,
    unwrap,
    word_set,
)
from gitmem.signals.table import Signal, weigh

_NAMED_ONLY = 0.47
_EXPLAINING_SUBJECT = 8
# What a subject announces, its body explains: "Replace A with B", then "A is unmaintained".
_ANNOUNCED = frozenset({"replacement", "contrast", "workaround", "symptom", "testing"})

_BREAKING = ("BREAKING", "Breaking change:", "破坏性变更", "不兼容变更")
_LEANING = word_set(
    "this that that's these those it it's its they they're their there here which such both so"
    " otherwise then doing e.g. i.e. therefore thus hence instead however but"
)
_LEANING_CHINESE = ("这", "该", "此", "它", "否则", "因此", "所以", "导致", "不然")


class Reason(NamedTuple):
    text: str
    """The sentences that hold the cues, verbatim."""
    passage: str
    score: float
    signal: Signal


def find_reason(message: str) -> Reason | None:
    """The part of a commit message that best says why, if any part does."""
    best = max(message_reasons(message), key=lambda reason: reason.score, default=None)
    return best._replace(text=unwrap(best.text)) if best else None


def message_reasons(message: str) -> list[Reason]:
    """The best reason of each passage that has one, in the message's order."""
    subject, body = split_message(message)
    label, headline = split_label(subject)
    reverts = is_revert(message)
    announced = frozenset({"revert"}) if reverts else cues(headline) & _ANNOUNCED
    # A squashed message repeats the subjects that went into it.
    blocks = [block for block in passages(body) if not _repeats(block, headline)]
    # A revert's subject is the reverted commit's, and so are any reasons in it.
    quoted = (reverts and '"' in subject) or (bool(blocks) and blocks[0].startswith(subject))
    found = [] if quoted else [_subject_reason(headline)]
    flagged = _flags_breaking(label) and not any(block.startswith(_BREAKING) for block in blocks)
    for passage in blocks:
        breaking = passage.startswith(_BREAKING) or (flagged and passage is blocks[0])
        given = announced | {"breaking"} if breaking else announced
        found.append(best_reason(passage, "message", given))
    return [reason for reason in found if reason]


def _repeats(passage: str, headline: str) -> bool:
    said = split_label(unwrap(passage).removeprefix("* "))[1]
    return said in unwrap(headline) or (said.startswith('Revert "') and said.endswith(('"', ")")))


def _subject_reason(headline: str) -> Reason | None:
    """Subjects name causes and symptoms to say what was fixed; only a few cues explain."""
    reason = best_reason(headline, "message")
    explaining = {"reason", "consequence"}
    if length(headline) >= _EXPLAINING_SUBJECT:
        explaining |= {"avoidance", "purpose", "workaround"}
    if reason and cues(headline).isdisjoint(explaining):
        return reason._replace(score=min(reason.score, _NAMED_ONLY))
    return reason


def best_reason(passage: str, where: str, given: frozenset[str] = frozenset()) -> Reason | None:
    """The strongest run of sentences in a passage. `given` are cues that its context supplies."""
    if not given & {"revert", "breaking"} and not cues(passage):
        return None
    spans = sentence_spans(passage)
    found = [cues(passage[start:end]) for start, end in spans]
    items = {start for start, _ in item_spans(passage)}
    runs = [(index, index) for index in range(len(spans))]
    # Cues in neighbouring sentences are usually about one thing; in neighbouring items, rarely.
    runs += [
        (index, index + 1)
        for index, (_, end) in enumerate(spans[:-1])
        if spans[index + 1][0] not in items or passage[end - 1] in ":："
    ]
    best = None
    for first, last in runs:
        text = passage[spans[first][0] : spans[last][1]]
        # Talk of tests is an aside, unless they are what the whole change is about.
        together = (given | found[first] | found[last]) - (given & {"testing"})
        weight = weigh(text, together, where)
        if weight and not text.endswith(("?", "？")) and (not best or weight.score > best.score):
            best = Reason(text, passage, weight.score, weight.signal)
    return best


def leans_back(sentence: str) -> bool:
    """Whether a sentence makes no sense without the one before it."""
    first = sentence.split(maxsplit=1)[0].strip(",").lower()
    return first in _LEANING or sentence.startswith(_LEANING_CHINESE)


def gist(reason: Reason) -> str:
    """A reason's sentences, with the one before them if they lean on it."""
    at = reason.passage.find(reason.text)
    before = [start for start, end in sentence_spans(reason.passage) if end <= at]
    if before and leans_back(reason.text):
        return reason.passage[before[-1] : at + len(reason.text)]
    return reason.text


def _flags_breaking(label: str) -> bool:
    return label.endswith("!") or label.lower() == "breaking"


def is_breaking(message: str) -> bool:
    flagged = _flags_breaking(split_label(message.partition("\n")[0])[0])
    return flagged or any(f"\n{footer}" in message for footer in _BREAKING)


def is_revert(message: str) -> bool:
    """A bare `revert:` may only name the part of a project that reverts things."""
    opens = (
        message[:8].lower().startswith(("revert ", "reverts ", "reverted", "回滚", "回退", "撤销"))
    )
    labelled = (
        message[:7].lower() in ("revert:", "revert(") and message.partition("\n")[0].count(":") > 1
    )
    # A squashed message lists the reverts that were made along the way.
    return opens or labelled or ("\nThis reverts commit " in message and "\n* " not in message)
