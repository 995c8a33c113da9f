"""Dividing a conversation into passages: what the person said on one subject, and about which code.

Nothing here judges what the words mean. It leaves out only what cannot be a reason.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gitmem.recall.query import is_rare, is_routine, is_task
from gitmem.store.conversations import PASTED, Conversation, Turn
from gitmem.text import words
from gitmem.text.cues import cues
from gitmem.text.paths import is_test

# How strongly a turn is tied to code: by who named it, by what the agent did with it, or because
# the turns before were about it.
SAID, EDITED, REPLIED, _CARRIED, READ = 1.0, 0.9, 0.8, 0.7, 0.6
# What a passage is worth if it states a rule or a reason, only gives tasks, or does neither.
DECIDING, TASK, NEUTRAL = 1.05, 0.55, 0.9
# An agent that reads more files than this in a turn is searching.
_MOST_READ = 5
# Characters. Past the first, a passage loses its bare questions and ends at any new subject.
_LONG, _LONGEST, _LONGEST_PROPOSAL = 1_200, 3_200, 4_000
# In words. A longer prompt stands by itself. A reply that proposes does so in its last characters.
_SHORT_ANSWER, _LONGEST_AGREEMENT, _ENDING = 12, 40, 500
_MOST_NAMES, _FEW_WORDS, _SAME_SUBJECT = 60, 2, 3
_KIND_OF_CODE = r"(?i) (?:module|package|function|helper|method|class|decorator)\b"
_WORD = r"[\w@~./\\-]{1,300}+"
_CODE = r"[A-Za-z\d]_|_[A-Za-z]|[a-z][A-Z]|\w\w\.[A-Za-z]|\w/\w"
_AGREES = (
    r"(?i)\W*(?:(?:y|yes|yep|yeah|yup|ok|okay|sure|agreed?|approved|right|correct|exactly|fine"
    r"|good|great|perfect|lgtm|sgtm|proceed|option|both|do (?:it|that|so)|please do|ship it"
    r"|(?:let'?s )?(?:go|do|take|use) (?:ahead|with|for|that|it|the \w+ (?:one|option)|your)"
    r"|(?:that |it )?(?:sounds|looks|works|makes sense)|that's (?:right|it|fine)|i agree"
    r"|the (?:first|second|third|last|former|latter))\b|\+?[a-e\d]\W*$"
    r"|好|可以|对|是的|同意|行|就这)"
)
_PROPOSES = (
    r"(?i)[?？]|\b(?:propos|suggest|recommend|option|should|shall|could|would|i'd|plan)|建议"
)
_ONLY_ASKS = r"(?i)\W*(?:why|what|how|where|which|who|explain|show me)\b(?:[^.!?\n]|\.\w)*+\W*"
_EXPLAINS = {"reason", "avoidance", "purpose", "inference", "consequence", "cause", "rejection"}
_DECIDES = {*_EXPLAINS, "rule", "obligation", "contrast", "replacement", "workaround"}


class Passage(NamedTuple):
    """`turns` are numbers from 0. `text` is the person's words, with each proposal they agreed to.

    `about` gives the strength of each tie: to `PATH`, to `PATH#SYMBOL`, or to `#NAME` for a name
    that was not found in the repository at the time.
    """

    turns: list[int]
    lines: list[str]
    about: dict[str, float]

    @property
    def text(self) -> str:
        return "\n\n".join(self.lines)


def without_speakers(text: str) -> str:
    """A passage's words without the labels that say whose they are."""
    return re.sub(r"(?m)^(?:User|Agent): ", "", text)


def explains(text: str) -> bool:
    """Whether the words give a cause or a purpose."""
    return not _EXPLAINS.isdisjoint(cues(text))


def worth(passage: Passage) -> float:
    """How likely the words are to hold a decision, as a factor for their score."""
    if any(map(_decides, passage.lines)):
        return DECIDING
    return TASK if all(is_task(each.removeprefix("User: ")) for each in passage.lines) else NEUTRAL


def _decides(line: str) -> bool:
    return line.startswith("Agent: ") or not _DECIDES.isdisjoint(cues(line))


def names_in(text: str) -> list[str]:
    """The words that are written as code or as a path, in order."""
    found = []
    for match in re.finditer(_WORD, re.sub(r"https?://\S+", "", text), re.ASCII):
        word = match[0].lstrip("@").rstrip(".-").replace("\\", "/")
        before, after = match.string[match.start() - 1], match.string[match.end() :][:12]
        is_marked = before in "`#" or after.startswith("(") or re.match(_KIND_OF_CODE, after)
        if len(word) > 2 and (is_marked or re.search(_CODE, word)):
            found.append(word)
    return list(dict.fromkeys(found))[:_MOST_NAMES]


def of(conversation: Conversation) -> list[Passage]:
    """A turn continues the passage before, or else joins the last one about the same code.

    Where only a reply names other code, the person may not have changed the subject, so the words
    go into both passages. None spans a compaction, as its conversation is handed only what it lost.
    """
    passages: list[Passage] = []
    current, left, first_open = Passage([], [], {}), None, 0
    for number, turn in enumerate(turns := conversation.turns):
        before = turns[number - 1] if number else None
        if before and before.time <= conversation.compacted < turn.time:
            current, left, first_open = _sequel(current), None, len(passages)
        lines, ties = list(_lines(turn, before)), _ties(turn)
        if not lines:
            continue
        if before and lines[1:]:
            # An agreement is about what was proposed, whatever the agent then goes on to touch.
            ties = {item: min(tie, _CARRIED) for item, tie in ties.items()}
            ties |= _ties(before, SAID if re.match(_AGREES, turn.prompt) else REPLIED)
        if len(current.text + "".join(lines)) > _LONG:
            current.lines[:] = [each for each in current.lines if not _is_question(each)]
        # What opens a conversation is about the first code that is settled on.
        is_opening = len(passages) < 2 and len(current.text) < _LONG and not _is_firm(current.about)
        if not is_opening and _changes_subject(current, turn.prompt, ties):
            same = (each for each in passages[first_open:] if _chief(each.about) == _chief(ties))
            left, current = left or current, [Passage([], [], {}), *same][-1]
        if _is_firm(ties) or left is current or (left and len(left.text + "".join(lines)) > _LONG):
            left = None
        is_next_job = turn.edited and not lines[1:] and len(current.text) > _LONG
        if is_next_job or len(current.text + "".join(lines)) > _LONGEST:
            current = _sequel(current)
        if not current.turns:
            passages.append(current)
        for each in filter(None, (current, left)):
            each.turns.append(number)
            each.lines.extend(lines)
        current.about.update({k: max(v, current.about.get(k, 0)) for k, v in ties.items()})
    return [each for each in passages if not all(map(_is_no_reason, each.lines))]


def _sequel(passage: Passage) -> Passage:
    """An empty passage on the same subject."""
    return Passage([], [], {k: min(passage.about[k], _CARRIED) for k in _chief(passage.about)})


def _is_firm(ties: dict[str, float]) -> bool:
    """Whether they show a subject. A reply names much in passing, and any work touches tests."""
    code = _in_files(ties).items()
    return any(tie != REPLIED and not is_test(_file_of(item) or item) for item, tie in code)


def _changes_subject(passage: Passage, prompt: str, ties: dict[str, float]) -> bool:
    """Whether a turn is about other code, and does not go on in the same words."""
    old, new = _chief(passage.about), _chief(ties)
    # Two symbols of one file are different subjects, but either goes on from the whole file.
    if not new or old & {*ties, *map(_file_of, new)} or new & set(map(_file_of, old)):
        return False
    shared = set(words.terms(prompt)).intersection(words.terms(passage.text))
    return sum(map(is_rare, shared)) < _SAME_SUBJECT or len(passage.text) > _LONG


def _lines(turn: Turn, before: Turn | None) -> Iterator[str]:
    """Nothing for a routine prompt. An agreement or a short answer follows what it answers."""
    reply = before.reply if before else ""
    prompt = turn.prompt.replace(PASTED, "").strip()
    length, is_report = len(prompt.split()), before and (before.edited or is_routine(before.prompt))
    agrees = length <= _LONGEST_AGREEMENT and re.match(_AGREES, prompt)
    is_short = length <= _SHORT_ANSWER
    proposes = re.search(_PROPOSES, reply[-_ENDING:]) or (is_short and not is_report)
    if agrees and proposes and 0 < len(reply) <= _LONGEST_PROPOSAL:
        yield f"Agent: {reply}"
    elif is_routine(prompt):
        return
    elif is_short and reply.endswith(("?", "？")):
        question = reply if len(reply) <= _LONG else re.split(r"\n|\. ", reply)[-1]
        yield f"Agent: {question}"
    yield f"User: {turn.prompt}"


def _is_question(line: str) -> bool:
    """Whether it only asks, which says little without the agent's answer."""
    return line.endswith("?") and not re.search(r"[.!:;]\s|\n", line[6:]) and not _decides(line)


def _is_no_reason(line: str) -> bool:
    """A bare question, or a few words such as "address 3", means something only beside others."""
    said = line.removeprefix("User: ")
    is_slight = len(said.split()) <= _FEW_WORDS and said.isascii() and not names_in(said)
    return bool(is_slight or re.fullmatch(_ONLY_ASKS, said)) and not _decides(line)


def _ties(turn: Turn, replied: float = REPLIED) -> dict[str, float]:
    ties = dict.fromkeys(turn.read if len(turn.read) <= _MOST_READ else (), READ)
    said = names_in(turn.prompt)
    said_parts = {part for name in said for part in re.split(r"[/.]", name)}
    found = {item: last_name(item) for item in turn.named or ()}
    for name in [*names_in(turn.reply), *said]:
        if set(found.values()).isdisjoint(re.split(r"[/.]", name)):
            ties[f"#{name}"] = SAID if name in said else REPLIED
    ties |= dict.fromkeys(found, replied) | dict.fromkeys(turn.edited, EDITED)
    return ties | {item: SAID for item, last in found.items() if last in said_parts}


def _in_files(ties: dict[str, float]) -> dict[str, float]:
    return {item: strength for item, strength in ties.items() if not item.startswith("#")}


def _chief(ties: dict[str, float]) -> set[str]:
    """The code with the strongest ties. A file counts only if none of its symbols does."""
    ties = _in_files(ties)
    best = {item for item, strength in ties.items() if strength == max(ties.values())}
    return best - set(map(_file_of, best))


def last_name(item: str) -> str:
    """The name of a symbol without its class, or of a file without its folder and extension."""
    name = re.split(r"[/#]", item)[-1]
    return name.rpartition(".")[2] if "#" in item else name.lstrip(".").partition(".")[0]


def _file_of(item: str) -> str:
    """The file of a symbol, or nothing for a whole file."""
    return item.rpartition("#")[0]
