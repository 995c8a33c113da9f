"""Dividing a conversation into passages: what the person said on one subject, and about which code.

Nothing here judges what the words mean. It leaves out only what cannot be a reason.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from gitmem.recall.query import is_routine, is_task
from gitmem.store.conversations import PASTED, Conversation, Turn
from gitmem.text.cues import cues
from gitmem.text.paths import is_test

# How strongly a turn is tied to code.
SAID, REPLIED = 1.0, 0.8  # the person named it, or the agent did
EDITED, READ = 0.9, 0.6  # by the agent
_CARRIED = 0.7  # the turns before were about it
# A passage's prior: it states a rule or a reason, only gives tasks, or does neither.
DECIDING, TASK, NEUTRAL = 1.05, 0.55, 0.9
_MAX_FILES_READ = 5  # an agent that reads more in a turn is only searching
_LONG_PASSAGE = 1_200  # characters, past which a passage drops the lines that only ask
_MAX_PASSAGE, _MAX_PROPOSAL = 3_200, 4_000  # characters
_PROPOSAL_TAIL = 500  # the last characters of a reply, which show whether it proposes something
_SHORT_ANSWER_WORDS, _MAX_AGREEMENT_WORDS, _TRIVIAL_WORDS = 12, 40, 2  # in a prompt
_MAX_NAMES = 60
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
    """What the person said on one subject, with each proposal that they agreed to.

    `turns` count from 0. `about` gives the strength of each tie: to `PATH`, to `PATH#SYMBOL`, or
    to `#NAME` for a name that was not found in the repository at the time.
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


def only_asks(text: str) -> bool:
    """Whether a passage's text has nothing but the person's questions."""
    return all(map(_is_question, re.split(r"\n\n(?=User: |Agent: )", text)))


def explains(text: str) -> bool:
    """Whether the words give a cause or a purpose."""
    return not _EXPLAINS.isdisjoint(cues(text))


def prior_of(passage: Passage) -> float:
    """Return a factor for a passage's score, by how likely it is to state a decision."""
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
    return list(dict.fromkeys(found))[:_MAX_NAMES]


def of(conversation: Conversation) -> list[Passage]:
    """Divide a conversation. A turn continues the passage before, unless it is about other code.

    Where only a reply names other code, the person may not have changed the subject, so the words
    also go into the `earlier` passage. No passage spans a compaction, since a conversation is shown
    only the turns that it has lost.
    """
    passages: list[Passage] = []
    current, earlier, turns = Passage([], [], {}), None, conversation.turns
    for number, turn in enumerate(turns):
        before = turns[number - 1] if number else None
        if before and before.time <= conversation.compacted < turn.time:
            current, earlier = _continuation(current), None
        if not (lines := _lines(turn, before)):
            continue
        ties, length = _ties(turn), sum(map(len, lines))
        if before and len(lines) > 1:
            # An agreement is about what was proposed, whatever the agent then goes on to touch.
            ties = {item: min(tie, _CARRIED) for item, tie in ties.items()}
            ties |= _ties(before, SAID if re.match(_AGREES, turn.prompt) else REPLIED)
        if len(current.text) + length > _LONG_PASSAGE:
            current.lines[:] = [each for each in current.lines if not _is_question(each)]
        # What opens a conversation is about the first code that is settled on.
        is_early = len(passages) < 2 and len(current.text) < _LONG_PASSAGE
        is_opening = is_early and not _has_subject(current.about)
        if not is_opening and _changes_subject(current.about, ties):
            current, earlier = Passage([], [], {}), earlier or current
        elif len(current.text) + length > _MAX_PASSAGE:
            current = _continuation(current)
        if earlier and (_has_subject(ties) or len(earlier.text) + length > _LONG_PASSAGE):
            earlier = None
        if not current.turns:
            passages.append(current)
        for each in filter(None, (current, earlier)):
            each.turns.append(number)
            each.lines.extend(lines)
        for item, tie in ties.items():
            current.about[item] = max(tie, current.about.get(item, 0))
    return [each for each in passages if not all(map(_needs_context, each.lines))]


def _continuation(passage: Passage) -> Passage:
    """An empty passage on the same subject."""
    return Passage([], [], {k: min(passage.about[k], _CARRIED) for k in _strongest(passage.about)})


def _has_subject(ties: dict[str, float]) -> bool:
    """Whether they show a subject. A reply names much in passing, and any work touches tests."""
    paths = (split(item)[0] for item, tie in ties.items() if tie != REPLIED)
    return any(path and not is_test(path) for path in paths)


def _changes_subject(before: dict[str, float], ties: dict[str, float]) -> bool:
    """Two symbols of one file are different subjects, but either goes on from the whole file."""
    old, new = _strongest(before), _strongest(ties)
    old_files, new_files = ({split(item)[0] for item in each} for each in (old, new))
    return bool(new) and old.isdisjoint({*ties, *new_files}) and new.isdisjoint(old_files)


def _lines(turn: Turn, before: Turn | None) -> list[str]:
    """Return a turn's lines: none if it is routine, and an answer after what it answers."""
    reply, user_line = before.reply if before else "", f"User: {turn.prompt}"
    prompt = turn.prompt.replace(PASTED, "").strip()
    length = len(prompt.split())
    is_report = before and (before.edited or is_routine(before.prompt))
    agrees = length <= _MAX_AGREEMENT_WORDS and re.match(_AGREES, prompt)
    is_short = length <= _SHORT_ANSWER_WORDS
    proposes = re.search(_PROPOSES, reply[-_PROPOSAL_TAIL:]) or (is_short and not is_report)
    if agrees and proposes and 0 < len(reply) <= _MAX_PROPOSAL:
        return [f"Agent: {reply}", user_line]
    if is_routine(prompt):
        return []
    if is_short and reply.endswith(("?", "？")):
        question = reply if len(reply) <= _LONG_PASSAGE else re.split(r"\n|\. ", reply)[-1]
        return [f"Agent: {question}", user_line]
    return [user_line]


def _is_question(line: str) -> bool:
    """Whether it only asks, which says little without the agent's answer."""
    # A tag, as in "Retry twice, ok?", follows a statement too.
    has_statement = re.search(r"[.!:;]\s|\n|, (?!or )[\w']+(?: \w+)?\?$", line[len("User: ") :])
    return line.endswith("?") and not has_statement and not _decides(line)


def _needs_context(line: str) -> bool:
    """Whether a line is only a question, or a few words such as "address 3"."""
    said = line.removeprefix("User: ")
    is_trivial = len(said.split()) <= _TRIVIAL_WORDS and said.isascii() and not names_in(said)
    return bool(is_trivial or re.fullmatch(_ONLY_ASKS, said)) and not _decides(line)


def _ties(turn: Turn, replied: float = REPLIED) -> dict[str, float]:
    ties = dict.fromkeys(turn.read if len(turn.read) <= _MAX_FILES_READ else (), READ)
    said = names_in(turn.prompt)
    said_parts = {part for name in said for part in re.split(r"[/.]", name)}
    found = {item: last_name(item) for item in turn.named or ()}
    for name in [*names_in(turn.reply), *said]:
        if set(found.values()).isdisjoint(re.split(r"[/.]", name)):
            ties[f"#{name}"] = SAID if name in said else REPLIED
    ties |= dict.fromkeys(found, replied) | dict.fromkeys(turn.edited, EDITED)
    return ties | {item: SAID for item, last in found.items() if last in said_parts}


def _strongest(ties: dict[str, float]) -> set[str]:
    """The code with the strongest ties."""
    strongest = max((tie for item, tie in ties.items() if split(item)[0]), default=0)
    return narrowest(item for item, tie in ties.items() if tie == strongest)


def narrowest(items: Iterable[str]) -> set[str]:
    """Return the items that are in the repository, but no file of which a symbol is there too."""
    found = {item: split(item) for item in items if not item.startswith("#")}
    return found.keys() - {path for path, symbol in found.values() if symbol}


def split(item: str) -> tuple[str, str]:
    """Return the path and the symbol of what a passage is tied to. Either may be empty."""
    path, sign, symbol = item.rpartition("#")
    return (path, symbol) if sign else (item, "")


def last_name(item: str) -> str:
    """The name of a symbol without its class, or of a file without its folder and extension."""
    path, symbol = split(item)
    return symbol.rpartition(".")[2] or path.rpartition("/")[2].lstrip(".").partition(".")[0]
