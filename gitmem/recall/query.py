"""Parsing a question or a prompt into weighted terms, with the word lists of `lexicon.toml`."""

import math
import os
import re
import tomllib
from collections.abc import Callable, Collection, Container, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from gitmem.text import words

# People put what they want at the start or the end, and paste logs in between.
_HEAD_CHARACTERS, _TAIL_CHARACTERS = 1200, 500
# The share of texts that we expect to hold a term, and how many documents that guess is worth.
_COMMON_RATE, _RARE_RATE, _GUESS_DOCUMENTS = 0.2, 0.004, 100
_COMMON_IMPORTANCE = 0.35
# Pairs of Chinese characters overlap, so each is less than a word.
_CHINESE_PAIR = 0.7
_SYNONYM, _COMPOUND = 0.6, 0.9
_LONGEST_PASSAGE, _MOST_KEYWORDS, _MOST_TERMS = 10, 4, 30
# On a command line, few people type the question mark.
_QUESTION = (
    r"(?i)\A\W*(?:why|what|when|where|which|how|is|are|does|(?:can|do|did|should) (?:i|we))\b"
    r"|[?？]|为什么|怎么|如何"
)
_LONGEST_ROUTINE = 200
# These make a rule of any words, as in "never push to main".
_BINDING = r"(?i)\b(?:never|always|only|must|not|don.?t|before|because|instead)\b|\d|不要|必须"
# What every traceback says.
_TRACEBACK = r'Traceback \(most recent call last\)|File (?=")|(?<="), line \d+, in (?:<module>)?'
_REPORT = 5
_CLAUSE_END = r"[.?!;:]\s|[\n。？！；]"


class Term(NamedTuple):
    """One stem of a query. `forms` are the indexed terms that match it, each with a fit up to 1.

    `weight` is its inverse document frequency. `importance`, up to 1, is how informative the word
    lists take it to be, whatever the index holds. A term that is not `specific` turns up in text
    on any subject. A proper name that no document has suggests that another project is meant.
    """

    stem: str
    spelling: str
    forms: dict[str, float]
    weight: float
    importance: float
    specific: bool
    is_unknown_name: bool


class Query(NamedTuple):
    """`passages` are the terms of each clause, by stem. A short text is one passage.

    `is_keywords` marks a search for a few words, and `is_order` a chore such as "run tests".
    """

    terms: list[Term]
    passages: list[dict[str, Term]]
    index_size: int
    is_question: bool
    is_keywords: bool
    is_order: bool

    @property
    def asks(self) -> bool:
        """Whether someone is looking for an answer, and not giving a task."""
        return self.is_question or self.is_keywords

    @property
    def forms(self) -> list[str]:
        """The indexed forms of the heaviest terms, by which candidates are found."""
        indexed = sorted((term for term in self.terms if term.forms), key=lambda term: -term.weight)
        return list(dict.fromkeys(form for term in indexed[:_MOST_TERMS] for form in term.forms))

    @property
    def substance(self) -> float:
        """How much it says, where a rare word is 1. A chore has about 1, and a bug report 8."""
        return sum(term.importance for term in self.terms)

    @property
    def is_report(self) -> bool:
        return self.substance >= _REPORT

    def share(self, stems: Container[str]) -> float:
        """How much of the query these stems are, by importance."""
        return sum(term.importance for term in self.terms if term.stem in stems) / self.substance


class _Token(NamedTuple):
    stem: str
    spelling: str
    clause: int
    share: float
    is_code: bool = False
    is_name: bool = False


class _Lexicon:
    """The word lists, stemmed."""

    def __init__(self) -> None:
        with open(os.path.join(os.path.dirname(__file__), "lexicon.toml"), "rb") as file:
            lists = tomllib.load(file)
        self.filler = set(words.stems(lists["filler"].split()))
        self.imperatives = set(lists["imperatives"].split())
        self.chores = set(words.stems(lists["chores"].split()))
        self.common = set(words.stems(lists["common"].split()))
        self.importance = dict.fromkeys(self.common, _COMMON_IMPORTANCE)
        for importance, text in lists["frequent"].items():
            self.importance.update(dict.fromkeys(words.stems(text.split()), float(importance)))
        self.synonyms: dict[str, list[str]] = {}
        for line in lists["synonyms"].splitlines():
            group = words.stems(line.split())
            for stem in group:
                self.synonyms.setdefault(stem, []).extend(group)


_lexicon = cache(_Lexicon)


def parse(text: str, size: int, count: Callable[[Collection[str]], dict[str, int]]) -> Query:
    """Parse a text. `count` says how many of the `size` documents hold each of some terms."""
    tokens = list(_tokens(text))
    forms = _forms(tokens)
    counts = count({form for each in forms.values() for form in each})
    terms: dict[str, Term] = {}
    ignored = set(_across_words(tokens, counts))
    for token in tokens:
        if token.stem not in terms and token.stem not in ignored:
            indexed = {form: fit for form, fit in forms[token.stem].items() if form in counts}
            documents = max((counts[form] * fit for form, fit in indexed.items()), default=0)
            terms[token.stem] = _term(token, indexed, documents, size)
    found = list(terms.values())
    is_question = bool(re.search(_QUESTION, text))
    is_order = is_task(text) and all(term.importance < 1 for term in found)
    is_keywords = _is_keywords(text) and not is_order
    return Query(found, _passages(tokens, terms), size, is_question, is_keywords, is_order)


def is_rare(stem: str) -> bool:
    """Whether the word lists take a term to name a subject."""
    return _lexicon().importance.get(stem, 1) > _COMMON_IMPORTANCE and stem not in _lexicon().filler


def is_task(prompt: str) -> bool:
    """Whether a prompt opens with a command, as "add a docstring" does."""
    first = re.match(r"(?i)(?:(?:please|now|(?:can|could) you|let's)\W+)*(\w*)", prompt)
    return bool(first and first[1].lower() in _lexicon().imperatives)


def is_routine(prompt: str) -> bool:
    """Whether a prompt only steers, as "thanks" and "run the tests" do. In doubt, it does not."""
    if len(prompt) > _LONGEST_ROUTINE or re.search(_BINDING, prompt):
        return False
    stems = [token.stem for token in _tokens(prompt)]
    others = [stem for stem in stems if stem not in _lexicon().chores]
    return not others or (len(others) == 1 and len(stems) > 2 and not is_rare(others[0]))


def _term(token: _Token, forms: dict[str, float], documents: float, size: int) -> Term:
    stem, spelling, _, share, is_code, is_name = token
    is_small_number = stem.isdigit() and len(stem) < 3
    specific = is_code or not (stem in _lexicon().common or is_small_number)
    guess = _RARE_RATE if specific else _COMMON_RATE
    rate = (documents + guess * _GUESS_DOCUMENTS) / (size + _GUESS_DOCUMENTS)
    weight = -math.log(min(rate, 0.8)) * share
    listed = _COMMON_IMPORTANCE if is_small_number else _lexicon().importance.get(stem, 1)
    importance = share if is_code else share * listed
    is_unknown_name = is_name and specific and not forms
    return Term(stem, spelling, forms, weight, importance, specific, is_unknown_name)


def _is_keywords(text: str) -> bool:
    stems = [words.terms_of(word) for word in words.split(text[:_HEAD_CHARACTERS])]
    filler = _lexicon().filler
    return len(stems) <= _MOST_KEYWORDS and all(each and each[0] not in filler for each in stems)


def _passages(tokens: list[_Token], terms: dict[str, Term]) -> list[dict[str, Term]]:
    if sum(term.importance for term in terms.values()) <= _LONGEST_PASSAGE:
        return [terms]
    passages: list[dict[str, Term]] = []
    clause, room = -1, 0.0
    for token in tokens:
        if term := terms.get(token.stem):
            if token.clause != clause or room <= 0:
                passages.append({})
                clause, room = token.clause, _LONGEST_PASSAGE
            passages[-1][term.stem] = term
            room -= term.importance
    return passages


def _tokens(text: str) -> Iterator[_Token]:
    text = re.sub(_TRACEBACK, " ", text)
    if len(text) > _HEAD_CHARACTERS + _TAIL_CHARACTERS:
        text = f"{text[:_HEAD_CHARACTERS]}\n{text[-_TAIL_CHARACTERS:]}"
    for number, clause in enumerate(re.split(_CLAUSE_END, text)):
        for place, word in enumerate(words.split(clause)):
            stems = words.terms_of(word)
            is_code = f"{word}()" in clause or f"`{word}`" in clause
            is_name = word.isalpha() and any(map(str.isupper, word if place else word[1:]))
            for at, stem in enumerate(stems):
                if stem in _lexicon().filler and not is_code:
                    continue
                if words.is_unspaced(word):
                    yield _Token(stem, stem, number, _CHINESE_PAIR)
                elif at == 0:
                    yield _Token(stem, word, number, 1, is_code, is_name)
                else:
                    # An identifier's parts follow it, and together count as much again.
                    yield _Token(stem, word, number, 1 / max(2, len(stems) - 1))


def _forms(tokens: list[_Token]) -> dict[str, dict[str, float]]:
    """For each stem: itself, its synonyms, and compounds, as "pidfile" is of "pid file"."""
    synonyms = _lexicon().synonyms
    forms = {stem: dict.fromkeys(synonyms.get(stem, ()), _SYNONYM) for stem, *_ in tokens}
    pairs = [(a, b) for a, b in pairwise(tokens) if a.share == b.share == 1]
    joined = words.stems([(a.spelling + b.spelling).lower() for a, b in pairs])
    for (first, second), compound in zip(pairs, joined, strict=True):
        forms[first.stem][compound] = forms[second.stem][compound] = _COMPOUND
    return {stem: each | {stem: 1} for stem, each in forms.items()}


def _across_words(tokens: list[_Token], indexed: Container[str]) -> Iterator[str]:
    """Yield the Chinese pairs that no document has, and that overlap one that some do."""
    for first, second in pairwise(token.stem for token in tokens):
        overlap = words.is_unspaced(first) and first[-1] == second[0]
        if overlap and (first in indexed) != (second in indexed):
            yield second if first in indexed else first
