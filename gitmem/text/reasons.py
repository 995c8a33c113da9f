"""Finding where a commit message explains itself."""

import re
from collections.abc import Set
from typing import NamedTuple

from gitmem.text.cues import cues
from gitmem.text.sentences import BULLET, is_wide, item_spans, sentence_spans, sentences

MAX_MESSAGE = 20_000


class Signal(NamedTuple):
    """A kind of reason. Each item of `needs` lists cues, of which a text must have one."""

    name: str
    layer: str
    needs: tuple[str, ...]
    strong: bool = True


class Reason(NamedTuple):
    """An explanation: `text` is the one or two sentences of `passage` with the cues, verbatim."""

    text: str
    passage: str
    signal: Signal


_WHY = "reason consequence"
_TROUBLE = f"{_WHY} avoidance purpose inference cause symptom limitation"
# The first that matches wins. The cues `breaking`, `revert` and `fix` come from the message's form.
_SIGNALS = (
    Signal("breaking-change", "decision", ("breaking",)),
    Signal("revert", "decision", ("revert", _TROUBLE)),
    Signal("rule", "maxim", ("rule", _WHY)),
    Signal("choice", "decision", ("rejection",)),
    Signal("root-cause", "knowledge", ("symptom", "reason")),
    Signal("choice", "decision", ("contrast", _WHY)),
    Signal("constraint", "knowledge", ("obligation", _WHY)),
    Signal("replacement", "decision", ("replacement", f"{_WHY} limitation")),
    Signal("workaround", "knowledge", ("workaround",)),
    Signal("limitation", "knowledge", ("limitation", _WHY)),
    Signal("root-cause", "knowledge", ("fix", "cause reason")),
    Signal("reason", "decision", (f"{_WHY} avoidance purpose",)),
    Signal("reason", "decision", (f"{_TROUBLE} obligation",), strong=False),
)
# Fewer words, as in "fix it because it was broken", explain nothing.
_MIN_WORDS = 7
# A subject names causes and symptoms only to say what was fixed.
_EXPLAINS_IN_SUBJECT = frozenset({"reason", "consequence", "workaround"})
_STATED = f"{_WHY} workaround avoidance purpose inference cause rule obligation contrast rejection"
# These cues in a subject also count for the first paragraph.
_ANNOUNCED = frozenset({"replacement", "contrast", "workaround", "symptom"})
_FIXES = ("fix", "bug", ":bug:", "hotfix", "correct", "resolve", "修复", "修正", "解决")
_BREAKING = (
    r"(?m)^(?:BREAKING[^:\n]*|Breaking(?: change)?|破坏性变更|不兼容变更)[:：]"
    r"(?!\s*(?i:no|none|n/a|无)\W*$)|^This is a (?:breaking|backwards-incompatible) change"
)
_FOOTER = (
    r"(?:[\w-]+-(?:by|id|to|on)|cc|refs?|see|link|bug|pr|issue|related|changelog)\s*:"
    r"|(?:close|reopen|fixe?|resolve|ref|see|follow-up to|pr)[sd]?:?\s+"
    r"(?:\S*#\d|http|gh-|[\da-f]{7})"
    r"\S*(?:\s*$|[,\s]+(?:#|\(|and |close|fix))"
    r"|\[\d+\]|\(cherry picked|🤖"
    r"|this reverts commit \w+(?:\.$|, reversing|$)|changes made to \w+\.$"
)
_NOT_PROSE = (
    *("```", "~~~", ">", "|", "$ ", "# ", "##", "---"),
    *("warning: ", "error: ", "error[", "fatal: ", "--> ", "Traceback ("),
)
_UNFINISHED = ("fixup!", "squash!", "amend!", "wip:", "wip ", "[wip]")
_MERGES = ("merge branch", "merge pull request", "merge remote", "merge tag", "合并分支")
_AGENT = r"(?:\w+ )?(?:claude|codex|copilot|cursor|gemini|opencode|aider)(?: code| cli| agent)?"
_TRAILER = (
    r"(?im)^(?:[a-z-]+-(?:by|id|on|at)|cc|git-svn-id): .*\n?|^\(cherry picked from .*"
    # A coding agent's signature, but not "Generated with protoc 3.21".
    r"|^🤖 ?generated .*\n?|^[^\w\n]*+generated (?:with|by) "
    rf"(?:\[{_AGENT}\]|{_AGENT})(?: ?[(<]?https?://\S++)?[^\w\n]*+$\n?"
)
_MIN_PROSE_WORDS, _MIN_SUBJECT_WORDS = 4, 9
_CHINESE_WRAP = r"(?<=[\u3000-\u9fff\uff00-\uffef])[^\S\n]*+\n\s*+(?=[\u3000-\u9fff\uff00-\uffef])"


def has_prose(message: str) -> bool:
    """Return whether a message's body has real sentences, whether or not they give a reason."""
    subject, body = split_message(message)
    # A squashed message lists the subjects that went into it.
    least = _MIN_SUBJECT_WORDS if pull_request(subject) else _MIN_PROSE_WORDS
    return any(
        max(map(length, block.split("\n* "))) >= (least if block[0] == "*" else _MIN_PROSE_WORDS)
        for block in passages(without_trailers(body))
        if block not in subject
    )


def states_a_reason(subject: str) -> bool:
    """Return whether a subject is long enough to explain, or has the cues of a reason or rule."""
    headline = split_label(subject)[1]
    is_explicit = length(headline) >= _MIN_PROSE_WORDS and cues(headline) & {*_STATED.split()}
    return bool(is_explicit) or length(headline) >= _MIN_SUBJECT_WORDS


def without_trailers(body: str) -> str:
    return re.sub(_TRAILER, "", body).strip()


def pull_request(subject: str) -> int | None:
    """The number that a forge appends to the subject of a squashed commit."""
    match = re.search(r"\(#(\d{1,9})\)$", subject)
    return int(match[1]) if match else None


def is_machine_made(subject: str, author: str) -> bool:
    """Whether a commit is a merge, a fixup, unfinished or a bot's. Its markers are ignored."""
    name = author.lower()
    if name.endswith(("[bot]", "-bot", " bot")) or name.startswith(("dependabot", "renovate")):
        return True
    return subject.lower().startswith(_UNFINISHED + _MERGES)


def rank(reason: Reason) -> int:
    """A sort key that puts the clearest reason first."""
    return _SIGNALS.index(reason.signal) if reason.signal.strong else len(_SIGNALS)


def message_reasons(message: str) -> list[Reason]:
    """Return the best reason of each paragraph that has one, and then of the subject."""
    subject, body = split_message(message)
    label, headline = split_label(subject)
    # A squashed message lists the subjects that went into it, which describe interim states.
    blocks = [
        block
        for block in passages(body)
        if not (subject.endswith(")") and block.startswith("* ") and "\n" not in block)
        and not block.startswith('Revert "')
    ]
    context = {"revert"} if is_revert(message) else set()
    announced = context or cues(headline) & _ANNOUNCED | ({"fix"} if is_fix(subject) else set())
    reasons = []
    for block in blocks:
        is_first = block is blocks[0]
        given = announced if is_first else context
        breaks = re.match(_BREAKING, block) or (label.endswith("!") and is_first)
        reasons.append(_best(block, {"breaking"} if breaks else given))
    if label.endswith("!"):
        reasons.append(_best(headline, {"breaking"}))
    # A revert quotes the reverted subject, with any reasons in it.
    elif cues(headline) & _EXPLAINS_IN_SUBJECT and not ("revert" in context and '"' in subject):
        reasons.append(_best(headline, context))
    return [reason for reason in reasons if reason]


def _best(passage: str, given: Set[str]) -> Reason | None:
    """Return the clearest reason in one or two sentences of a passage, with the `given` cues."""
    if not cues(passage) and "breaking" not in given:
        return None
    spans = sentence_spans(passage)
    cued = [cues(passage[start:end]) for start, end in spans]
    items = {start for start, _ in item_spans(passage)}
    runs = [(index, index) for index in range(len(spans))]
    # Cues in neighbouring sentences are usually about one thing; in neighbouring items, rarely.
    runs += [(index - 1, index) for index in range(1, len(spans)) if spans[index][0] not in items]
    reasons = []
    for first, last in runs:
        text = passage[spans[first][0] : spans[last][1]]
        present = given | cued[first] | cued[last]
        matching = (s for s in _SIGNALS if not any(present.isdisjoint(n.split()) for n in s.needs))
        if (signal := next(matching, None)) and not text.endswith(("?", "？")):
            is_short = length(text) < _MIN_WORDS and given.isdisjoint(("breaking", "revert"))
            if is_short or "doubt" in present:
                signal = signal._replace(strong=False)
            reasons.append(Reason(text, passage, signal))
    return min(reasons, key=rank, default=None)


def is_fix(subject: str) -> bool:
    return any(text.lower().startswith(_FIXES) for text in (subject, split_label(subject)[1]))


def is_revert(message: str) -> bool:
    """Whether a message is a revert's. A plain `revert:` may only be a component's name."""
    if re.match(r"(?i)revert(?:s? |ed|(?::|\(.*:).*:)|回滚|回退|撤销", message):
        return True
    # A squashed message lists the reverts that were made along the way.
    return "\nThis reverts commit " in message and "\n* " not in message


def reverted(message: str) -> list[str]:
    """Return what a message reverts: the first seven digits of ids, and subjects that it quotes."""
    ids = re.findall(r"\breverts?:?\s+(?:commit\s+)?([0-9a-f]{7})", message.lower())
    subject = message.partition("\n")[0] if is_revert(message) else ""
    return ids + re.findall(r'"(.+)"', subject) + re.findall(r'"(.+?)"', subject)


def undoes(message: str, commit_id: str, subject: str) -> bool:
    """Return whether a message reverts the commit with this id and subject."""
    return not {commit_id[:7], subject}.isdisjoint(reverted(message))


def split_message(message: str) -> tuple[str, str]:
    """Return the subject and the body. If the first line runs on, the body is all of it."""
    message = message[:MAX_MESSAGE].replace("\r\n", "\n").strip()
    subject, _, body = message.partition("\n")
    if body[:1].islower() and subject[-1] not in ".:":
        return sentences(message.partition("\n\n")[0])[0], message
    return subject.strip(), body


def split_label(subject: str) -> tuple[str, str]:
    """Split `fix(api)!: text`, `api: text` or `[api] text` into the label and the text.

    A leading gitmoji or issue number is neither.
    """
    if subject.startswith((":", "#")):
        subject = re.sub(r"^(?::\w+:\s*|#\d+\b[:,]?\s*)+", "", subject) or subject
    labels = r"(?:\[[^\]]{1,30}\]:?\s*|[^\s:：(]{1,40}(?:\([^)]*\))?!?(?::\s+|：\s*))+"
    match = re.match(labels, subject)
    if not match or match.end() == len(subject):
        return "", subject
    return match[0].strip(" :："), subject[match.end() :]


def passages(body: str) -> list[str]:
    """Return paragraphs and lists, verbatim, without code, pasted output, quotations or footers."""
    blocks: list[list[str]] = [[]]
    fenced = listed = checklist = hidden = False
    for line in body.split("\n"):
        text = line.strip()
        fenced ^= text.startswith(("```", "~~~"))
        listed = bool(BULLET.match(line)) or (listed and bool(blocks[-1]))
        # A pull request's template ends up in a squashed message, wrapped.
        checklist = bool(text) and (checklist or text.lower().startswith(("- [ ]", "- [x]")))
        pasted = line.startswith(("    ", "\t")) and not listed
        hidden |= text.startswith("<!--")
        if fenced or checklist or hidden or pasted or not _is_prose(text):
            blocks.append([])
        else:
            blocks[-1].append(line)
        hidden &= "-->" not in text
    return ["\n".join(block).strip() for block in blocks if block]


def _is_prose(line: str) -> bool:
    has_words = any(map(str.isalnum, line)) and not line.startswith(_NOT_PROSE)
    return has_words and not re.match(_FOOTER, line.lower())


def unwrap(text: str) -> str:
    """Put a text on one line. Chinese lines are joined without a space."""
    return " ".join((text if text.isascii() else re.sub(_CHINESE_WRAP, "", text)).split())


def length(text: str) -> int:
    """Count words. A Chinese word has one or two characters."""
    words = len(text.split())
    return words if text.isascii() else words + sum(map(is_wide, text)) * 3 // 5
