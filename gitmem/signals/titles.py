"""Choose a title that states the conclusion, using only the author's words."""

import re
from collections.abc import Iterator

from gitmem.signals.cues import cues
from gitmem.signals.prose import is_wide, length, sentences, split_label, unwrap, word_set
from gitmem.signals.reasons import Reason

MAX_WIDTH = 120

_LEAD_IN = (
    r"(?i)(?:(?:note|nb|n\.b\.|warning|important|caution|hack|xxx|safety|root cause|reason"
    r"|problem|what|why|breaking[ -]changes?|注意|警告"
    r"|重要|根因|根本原因|问题原因|原因|问题)\s*[:：]"
    r"|(?:however|unfortunately|also|but|and|so|currently|additionally|in particular|therefore"
    r"|in addition|furthermore|thus|instead|specifically|namely|in fact|apparently)\b,?"
    r"|(?:note|(?:it )?turns out|the (?:problem|issue|bug|root cause|reason) (?:is|was))"
    r"(?: that|,))\s*"
)
_JOINT = (
    r",? (?:because|since|so that|otherwise|or else|due to|in order to|to avoid|to prevent)\b"
    r"|, (?:so|which|as|but|causing|leading|resulting|making|meaning|and (?:the|it|we|this))\b"
    r"|[;:] | [-–—]+ |—|[，；：]"
)
# A sentence that opens with one of these leans on an earlier one, and cannot stand as a title.
_DEPENDENT = word_set(
    "this that these those it it's its they they're their there here which such both otherwise"
    " because since as i i'm i've let's now then see doing fix fixes fixed due by to"
    " with without for e.g. i.e. previously before after prior"
)
_POINTERS = word_set("this these those here above below it them commit patch pr")
_SUBORDINATE = word_set("if when while although though once unless whenever even in on")
_DANGLING = word_set("so and but or is was that just only mainly mostly e.g. i.e.")
# What was done is the subject's to say; these sentences tell no finding.
_ACTIONS = word_set(
    "add adds added remove removes removed delete update updates updated change changed replace"
    " switch move make handle note"
)
_FRAGMENTS = word_set("otherwise because since which that or of else than")
_FINDINGS = frozenset({"limitation", "obligation", "workaround"})
_REPAIRS = ("fix", "bug", "hotfix", "correct", "resolve", "修复", "修正", "解决")


def statement(text: str) -> str:
    """The first sentence of `text` as a title, cut at a clause if it is long."""
    sentence = _without_lead_in(unwrap(sentences(text)[0]))
    return _tidy(_fitting(sentence) or _truncated(sentence))


def message_title(subject: str, reason: Reason) -> tuple[str, str]:
    """The layer and title for a commit's lesson.

    A choice is stated by the subject, which says what was chosen. A fact is stated by a sentence
    of the explanation, when one holds it whole and is about the same thing as the subject.
    """
    title = headline(subject)
    text = split_label(subject)[1]
    repairs = subject.lower().startswith(_REPAIRS) or text.lower().startswith(_REPAIRS)
    is_fact = reason.signal.type == "knowledge" or (reason.signal.name == "reason" and repairs)
    vague = length(text) < 4
    if is_fact or vague or reason.signal.name == "breaking-change":
        for fact in _conclusions(reason):
            if fact.split()[0].lower() in _ACTIONS:
                continue
            if vague or not _topic(fact).isdisjoint(_topic(subject)):
                title = fact
                break
    return "knowledge" if is_fact else "decision", title


def comment_title(reason: Reason) -> str | None:
    """A comment's conclusion, else its opening. None for a fragment of an older comment."""
    openings = [statement(reason.text), statement(reason.passage)]
    title = next(_conclusions(reason), None) or next(filter(_stands_alone, openings), openings[1])
    if title.endswith("…") or length(title) < 4 or title.split()[0].lower() in _FRAGMENTS:
        return None
    return title


def _conclusions(reason: Reason) -> Iterator[str]:
    """The sentences of a reason that still carry a finding once cut to fit, and stand alone."""
    for sentence in sentences(reason.text):
        title = _fitting(_without_lead_in(unwrap(sentence)))
        if title and _stands_alone(title):
            found = cues(title)
            if not found.isdisjoint(_FINDINGS) or ("symptom" in found and len(found) > 1):
                yield _tidy(title)


def _topic(text: str) -> set[str]:
    """Crude stems, enough to tell whether two sentences share a subject."""
    stems = {word[:5] for word in re.findall(r"[a-z]{4,}", text.lower())}
    pairs = {text[i : i + 2] for i in range(len(text) - 1) if is_wide(text[i])}
    return (stems | pairs) - {"when", "with", "from", "that", "this", "修复", "问题"}


def headline(subject: str) -> str:
    """A commit's subject without its conventional type and pull request number."""
    label, text = split_label(re.sub(r"\s*\((?:#|gh-)\d+\)", "", subject))
    if conventional := re.fullmatch(
        r"(?i)(?:fix|feat|perf|refactor|chore|build|ci|docs?|tests?|style|revert)(?:\((.*)\))?!?",
        label,
    ):
        label = conventional[1] or ""
    text = _fitting(text) or _truncated(text)
    return f"{label}: {text.rstrip('.。')}" if label and "[" not in label else _tidy(text)


def _without_lead_in(sentence: str) -> str:
    while (match := re.match(_LEAD_IN, sentence)) and match.end() < len(sentence):
        sentence = sentence[match.end() :]
    return sentence


def _fitting(sentence: str) -> str | None:
    """The sentence, or its longest run of whole clauses that fits."""
    if _width(sentence) <= MAX_WIDTH:
        return sentence
    sentence = re.sub(r" \([^()]* [^()]*\)|（[^（）]*）", "", sentence)
    if _width(sentence) <= MAX_WIDTH:
        return sentence
    heads = [sentence[: joint.start()] for joint in re.finditer(_JOINT, sentence[:200])]
    whole = [h for h in heads if _width(h) <= MAX_WIDTH and length(h) >= 4 and _is_whole(h)]
    return whole[-1] if whole else None


def _is_whole(clause: str) -> bool:
    if clause.split()[-1].lower() in _DANGLING:
        return False
    if clause.count("`") % 2 or clause.count("(") != clause.count(")") or clause.count('"') % 2:
        return False
    return clause.split()[0].lower() not in _SUBORDINATE or "," in clause


def _stands_alone(title: str) -> bool:
    words = [word.strip(",.") for word in title.lower().split()]
    if length(title) < 6 or title.endswith((":", "：", "?")) or re.search(r"://|#\d", title):
        return False
    if title.startswith(("这", "该", "此", "它", "否则", "因此", "所以", "导致")):
        return False
    return words[0] not in _DEPENDENT and _POINTERS.isdisjoint(words[:8])


def _truncated(sentence: str) -> str:
    head = sentence[:MAX_WIDTH]
    while _width(head) >= MAX_WIDTH:
        head = head[:-1]
    if not is_wide(head[-1]):
        head = head.rpartition(" ")[0] or head
    return head.rstrip(" ,;:") + "…"


def _width(text: str) -> int:
    return len(text) + sum(map(is_wide, text))


def _tidy(title: str) -> str:
    title = title.rstrip(" .,;:!。，；：！") or title
    first = title.split()[0]
    # `npm` and `os.fork` are names; only words known to be ordinary get a capital.
    return title[0].upper() + title[1:] if first.isalpha() and first.islower() else title
