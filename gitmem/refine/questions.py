"""The five questions of a review, answered as far as the repository can answer them."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from gitmem.code import MISSING, Verdict
from gitmem.lint.rules import PIPELINE_SECTIONS
from gitmem.markdown import links, sections
from gitmem.refine.evidence import Evidence, Neighbour
from gitmem.store import items, layout
from gitmem.store.entry import Entry
from gitmem.text.wording import count, first_few, shortened

YES, NO, UNKNOWN = "yes", "no", "unknown"
QUESTIONS = {
    "Q1": "Would deleting it cause a repeated mistake or repeated exploration?",
    "Q2": "Does code, a document or an experiment back it?",
    "Q3": "Does another entry already cover it?",
    "Q4": "Does its context still hold?",
    "Q5": "Does it meet its layer's format?",
}

# Adding a file and touching it once more does not yet show that people keep coming back to it.
_OFTEN = 3
# Entries that overlap this much are too close to call distinct.
_MIN_CLOSE_OVERLAP = 0.5
# Below the low score and above the high one, capture was right more than four times in five.
_LOW_SCORE, _HIGH_SCORE = 0.7, 0.92
_SOURCE = "^source|reference|evidence|来源|参考"
_CONCLUSION = "conclusion|statement|summary|tl;dr|^rule|结论"
# A part's usual heading, and a pattern for the headings that people give it.
_PARTS = {
    "maxim": {
        "One-line Conclusion": _CONCLUSION,
        "Guidance": "guid|how to|fix|pattern|做法|指导|指引",
        "Boundaries": "boundar|exception|when|limit|边界|例外",
    },
    "decision": {
        "One-line Conclusion": _CONCLUSION,
        "Context": "^context$|background|problem|背景|问题",
        "Alternatives Considered": "alternativ|option|rejected|方案",
        "Consequence": "consequence|result|outcome|trade-?off|结果|影响",
        "Exploration Reduction": "exploration|invalidat|探索|失效",
    },
    "knowledge": {
        "Source": _SOURCE,
        "Summary": _CONCLUSION,
        "When to Use": "when to|applica|使用|适用",
    },
    "pipeline": PIPELINE_SECTIONS,
}
_INVALIDATION = r"(?i)(?:invalidation(?: condition)?s?|失效条件)[*_ ]*[:：][*_ ]*(.+(?:\n +\S.*)*)"
_SOURCE_HEADINGS = f"{_SOURCE}|discovered|quote"


class Answer(NamedTuple):
    id: str
    answer: str
    facts: list[str]


def needed(evidence: Evidence, entry: Entry, text: str) -> Answer:
    if is_blank(text):
        return Answer("Q1", NO, ["it says nothing beyond its title"])
    linking = dict.fromkeys(other.name for other, _ in evidence.store.inbound(entry))
    facts = [f"linked from {first_few(linking)}" if linking else "no entry links here"]
    facts += filter(None, [evidence.usage.describe(entry.name)])
    wanted = bool(linking) or evidence.usage.of(entry.name).times >= _OFTEN
    if not wanted and is_only_mined(entry, text):
        answer, score = UNKNOWN, entry.field(layout.SCORE)
        if re.fullmatch(r"[01]\.\d+", score):
            if float(score) >= _HIGH_SCORE:
                answer = YES
            elif float(score) < _LOW_SCORE and evidence.has_many_drafts:
                answer = NO
        return Answer("Q1", answer, [*facts, f"it was mined, with a score of {score or 'none'}"])
    scopes = (items.parse(item).path for item in entry.sources)
    edits, path = max(((evidence.changes(scope), scope) for scope in scopes), default=(0, ""))
    if path:
        facts.append(f"{path} changed in {count(edits, 'recent commit')}")
    return Answer("Q1", YES if wanted or edits >= _OFTEN else UNKNOWN, facts)


def is_only_mined(entry: Entry, text: str) -> bool:
    """Whether it is only quotes from an unmarked commit, whose citations then prove nothing."""
    return entry.mined and all(
        line.startswith(">") or not line.strip()
        for part in sections.sections(text)
        if part.key != sections.LINKS and not re.search(_SOURCE_HEADINGS, part.key)
        for line in part.text.split("\n")
    )


def backed(evidence: Evidence, entry: Entry, text: str) -> Answer:
    cited = [items.parse(item).label for item in entry.sources]
    facts = [f"cites {first_few(cited)}"] if cited else []
    if commit := entry.field("commit"):
        facts.append(f"captured from commit {commit[:12]}")
    # No text is quoted here: in a fragment of it, a secret could no longer be recognized.
    if not commit and any(re.search(_SOURCE_HEADINGS, key) for key in _filled_sections(text)):
        facts.append("it has a Source section")
    based = [evidence.store.target(entry, e) for e in entry.links if e.relation == links.BASED_ON]
    if not facts and any(based):
        facts.append(f"based on {first_few(other.name for other in based if other)}")
    if not facts and re.search(r"https?://\S", text):
        facts.append("it refers to a URL")
    return Answer("Q2", YES if facts else UNKNOWN, facts or ["it names no source"])


def covered(neighbours: Sequence[Neighbour]) -> Answer:
    close = UNKNOWN if any(other.overlap >= _MIN_CLOSE_OVERLAP for other in neighbours) else NO
    answer = YES if any(other.covers for other in neighbours) else close
    facts = [f"{other.entry.name} {other.why}" for other in neighbours]
    return Answer("Q3", answer, facts or ["no entry is close to it"])


def still_true(evidence: Evidence, entry: Entry, checks: Sequence[Verdict], text: str) -> Answer:
    stale = [check for check in checks if check.is_stale]
    listed = [check for check in checks if not check.is_prose]
    if evidence.store.is_retired(entry):
        newer = first_few(other.name for other in evidence.store.superseded_by(entry))
        return Answer("Q4", UNKNOWN, [f"superseded by {newer}" if newer else "it is archived"])
    if revert := evidence.reverted.get(entry.name):
        answer = UNKNOWN
        facts = [f"commit {revert.commit[:12]} reverted the one that it came from"]
    elif stale:
        facts = [check.summary for check in stale[:3]]
        gone = (c.state == MISSING and not evidence.still_occurs(c.source) for c in listed)
        answer = NO if listed and all(gone) else UNKNOWN
    elif any(check.source.is_comparable for check in listed):
        answer, facts = YES, [check.summary for check in checks[:3]]
    else:
        answer, facts = UNKNOWN, ["it has no fingerprinted source to verify"]
    if condition := _invalidation(text):
        facts.append(f"invalidation condition: {shortened(condition, 200)}")
    return Answer("Q4", answer, facts)


def complete(entry: Entry, text: str) -> Answer:
    if stated := stated_layer(entry):
        return Answer("Q5", NO, [f"its type is {stated}, but its layer is {entry.layer}"])
    if gaps := _missing_parts(entry, text):
        return Answer("Q5", NO, [f"lacks {first_few(gaps, limit=9)}"])
    return Answer("Q5", YES, ["no part of its format is missing"])


def _filled_sections(text: str) -> dict[str, str]:
    """The text of each section below the title that has any text or a subsection, by its key."""
    parts = sections.sections(text)
    texts: dict[str, str] = {}
    for section, below in zip_longest(parts, parts[1:]):
        has_subsection = below is not None and below.level > section.level
        if section.level > 1 and (section.text.strip() or has_subsection):
            texts.setdefault(section.key, section.text)
    return texts


def _missing_parts(entry: Entry, text: str) -> list[str]:
    headings = list(_filled_sections(text))
    if entry.sources or entry.field("commit"):
        headings.append("source")
    lacking = [
        part
        for part, pattern in _PARTS[entry.layer].items()
        if not any(re.search(pattern, heading) for heading in headings)
    ]
    has_triggers = re.search("(?i)trigger|触发词", entry.field("description"))
    if entry.layer == "pipeline" and not has_triggers:
        lacking.append("trigger words in its description")
    if entry.layer in ("decision", "pipeline") and not entry.links:
        lacking.append("a link")
    if not entry.fields:
        lacking.append("front matter")
    return lacking


def stated_layer(entry: Entry) -> str:
    """The layer that the front matter names, if that is another than its folder's."""
    stated = layout.layer_named(entry.field("type"))
    return stated if stated in layout.FOLDERS and stated != entry.layer else ""


def _invalidation(text: str) -> str:
    """The condition under which the entry says that it stops being true."""
    if match := re.search(_INVALIDATION, text):
        return sections.plain(match[1])
    bodies = _filled_sections(text)
    return sections.plain(next((bodies[k] for k in bodies if re.match("invalidat|失效", k)), ""))


def is_blank(text: str) -> bool:
    """Whether there is nothing but headings and comments."""
    body = "".join(section.text for section in sections.sections(text))
    return not re.search(r"\w", re.sub(sections.COMMENT, "", body))
