"""Find which kinds of cue a text holds, by table look-up: a hook cannot afford big patterns."""

import re
from functools import cache
from itertools import product

from gitmem.signals import vocabulary

_TOKEN = re.compile(r"`[^`]*`|https?://\S+|[a-z0-9]\w*(?:['.]\w+)*|[,:;(]|[.!?](?!\S)|\s-+\s|—")
_CLAUSE_ENDS = frozenset(":;(.!?—")

_Phrases = dict[str, list[tuple[list[str], str]]]


def cues(text: str) -> frozenset[str]:
    """The kinds of cue in `text`: the row names of the vocabulary."""
    found = _english_cues(text)
    if not text.isascii():
        found |= _chinese_cues(text)
    return frozenset(found - {"nothing"})


def _english_cues(text: str) -> set[str]:
    tokens = _tokens(text)
    phrases = _english()
    found = set()
    position = 0
    while position < len(tokens):
        step = 1
        for phrase, kind in phrases.get(tokens[position], ()):
            if tokens[position : position + len(phrase)] == phrase:
                found.add(kind)
                # The last word may open another phrase: "since we | we cannot".
                step = len(phrase) if kind == "nothing" else max(1, len(phrase) - 1)
                break
        position += step
    return found


def _tokens(text: str) -> list[str]:
    tokens = ["^"]
    for token in _TOKEN.findall(text.lower().replace("’", "'")):
        if token[0] == "`" or "_" in token or "://" in token:
            tokens.append("_")
        elif token[0].isdigit() or (token[-1].isdigit() and token[0] == "v"):
            tokens.append("0")
        elif token in _CLAUSE_ENDS or token[0].isspace():
            tokens += (token, "^")
        else:
            tokens.append(token)
    return [*tokens, "."]


@cache
def _english() -> _Phrases:
    """Phrases by their first word, longest first."""
    phrases: _Phrases = {}
    for kind, row in vocabulary.ENGLISH.items():
        for pattern in row.split("|"):
            for words in product(*(choice.split("/") for choice in pattern.split())):
                phrases.setdefault(words[0], []).append((list(words), kind))
    for candidates in phrases.values():
        candidates.sort(key=lambda candidate: -len(candidate[0]))
    return phrases


def _chinese_cues(text: str) -> set[str]:
    phrases = _chinese()
    for phrase in phrases["nothing"]:
        text = text.replace(phrase, " ")
    return {kind for kind, row in phrases.items() if any(phrase in text for phrase in row)}


@cache
def _chinese() -> dict[str, list[str]]:
    return {
        kind: [phrase.strip() for phrase in row.split("|")]
        for kind, row in vocabulary.CHINESE.items()
    }
