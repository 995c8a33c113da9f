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
# The prior share of documents with a common or a rare term, which counts as so many documents.
_COMMON_RATE, _RARE_RATE, _PRIOR_DOCUMENTS = 0.2, 0.004, 100
_MAX_RATE = 0.8  # so that a term in every document still has some weight
_COMMON_IMPORTANCE = 0.35  # where a rare word has 1
_CHINESE_PAIR_SHARE = 0.7  # pairs of characters overlap, so each is less than a word
_SYNONYM_WEIGHT, _COMPOUND_WEIGHT = 0.6, 0.9  # where the word itself has 1
_MAX_PASSAGE_SUBSTANCE, _MIN_REPORT_SUBSTANCE = 10, 5  # see `Query.substance`
_MAX_KEYWORDS, _MAX_TERMS, _MAX_ROUTINE_CHARACTERS = 4, 30, 200
# On a command line, few people type the question mark.
_QUESTION = (
    r"(?i)\A\W*(?:why|what|when|where|which|how|is|are|does|(?:can|do|did|should) (?:i|we))\b"
    r"|[?？]|为什么|怎么|如何"
)
# These make a rule of any words, as in "never push to main".
_RULE_WORDS = r"(?i)\b(?:never|always|only|must|not|don.?t|before|because|instead)\b|\d|不要|必须"
# The boilerplate of a Python traceback.
_TRACEBACK = r'Traceback \(most recent call last\)|File (?=")|(?<="), line \d+, in (?:<module>)?'
_CLAUSE_END = r"[.?!;:]\s|[\n。？！；]"


class Term(NamedTuple):
    """One stem of a query. `forms` are the indexed terms that match it, with weights up to 1.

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
    """A parsed question or prompt. `passages` are the terms of each clause, or of a short text.

    `is_keywords` marks a search for a few words, and `is_chore` a chore such as "run tests".
    """

    terms: list[Term]
    passages: list[dict[str, Term]]
    index_size: int
    is_question: bool
    is_keywords: bool
    is_chore: bool

    @property
    def asks(self) -> bool:
        """Whether someone is looking for an answer, and not giving a task."""
        return self.is_question or self.is_keywords

    @property
    def forms(self) -> list[str]:
        """The indexed forms of the heaviest terms, by which candidates are found."""
        indexed = sorted((term for term in self.terms if term.forms), key=lambda term: -term.weight)
        return list(dict.fromkeys(form for term in indexed[:_MAX_TERMS] for form in term.forms))

    @property
    def substance(self) -> float:
        """The sum of the terms' importance: about 1 for a chore, and 8 for a bug report."""
        return sum(term.importance for term in self.terms)

    @property
    def is_report(self) -> bool:
        return self.substance >= _MIN_REPORT_SUBSTANCE

    def share(self, stems: Container[str]) -> float:
        """Return the fraction of the query's importance that these stems have."""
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
    """Parse a text. `count` returns how many of the `size` documents have each given term."""
    tokens = list(_tokens(text))
    forms = _forms(tokens)
    counts = count(set().union(*forms.values()))
    terms: dict[str, Term] = {}
    ignored = set(_accidental_pairs(tokens, counts))
    for token in tokens:
        if token.stem not in terms and token.stem not in ignored:
            indexed = {form: match for form, match in forms[token.stem].items() if form in counts}
            documents = max((counts[form] * match for form, match in indexed.items()), default=0)
            terms[token.stem] = _term(token, indexed, documents, size)
    is_question = bool(re.search(_QUESTION, text))
    is_chore = is_task(text) and all(term.importance < 1 for term in terms.values())
    is_keywords = _is_keywords(text) and not is_chore
    passages = _passages(tokens, terms)
    return Query(list(terms.values()), passages, size, is_question, is_keywords, is_chore)


def is_rare(stem: str) -> bool:
    """Whether the word lists take a term to name a subject."""
    return _lexicon().importance.get(stem, 1) > _COMMON_IMPORTANCE and stem not in _lexicon().filler


def is_task(prompt: str) -> bool:
    """Whether a prompt opens with a command, as "add a docstring" does."""
    first = re.match(r"(?i)(?:(?:please|now|(?:can|could) you|let's)\W+)*(\w*)", prompt)
    return bool(first and first[1].lower() in _lexicon().imperatives)


def is_routine(prompt: str) -> bool:
    """Whether a prompt only steers, as "thanks" and "run the tests" do. False if in doubt."""
    if len(prompt) > _MAX_ROUTINE_CHARACTERS or re.search(_RULE_WORDS, prompt):
        return False
    stems = [token.stem for token in _tokens(prompt)]
    others = [stem for stem in stems if stem not in _lexicon().chores]
    return not others or (len(others) == 1 and len(stems) > 2 and not is_rare(others[0]))


def _term(token: _Token, forms: dict[str, float], documents: float, size: int) -> Term:
    stem, spelling, _, share, is_code, is_name = token
    is_small_number = stem.isdigit() and len(stem) < 3
    specific = is_code or not (stem in _lexicon().common or is_small_number)
    prior = _RARE_RATE if specific else _COMMON_RATE
    rate = (documents + prior * _PRIOR_DOCUMENTS) / (size + _PRIOR_DOCUMENTS)
    weight = -math.log(min(rate, _MAX_RATE)) * share
    listed = _COMMON_IMPORTANCE if is_small_number else _lexicon().importance.get(stem, 1)
    importance = share if is_code else share * listed
    is_unknown_name = is_name and specific and not forms
    return Term(stem, spelling, forms, weight, importance, specific, is_unknown_name)


def _is_keywords(text: str) -> bool:
    stems = [words.terms_of(word) for word in words.split(text[:_HEAD_CHARACTERS])]
    filler = _lexicon().filler
    return len(stems) <= _MAX_KEYWORDS and all(each and each[0] not in filler for each in stems)


def _passages(tokens: list[_Token], terms: dict[str, Term]) -> list[dict[str, Term]]:
    if sum(term.importance for term in terms.values()) <= _MAX_PASSAGE_SUBSTANCE:
        return [terms]
    passages: list[dict[str, Term]] = []
    clause, room = -1, 0.0
    for token in tokens:
        if term := terms.get(token.stem):
            if token.clause != clause or room <= 0:
                passages.append({})
                clause, room = token.clause, _MAX_PASSAGE_SUBSTANCE
            passages[-1][term.stem] = term
            room -= term.importance
    return passages


def _tokens(text: str) -> Iterator[_Token]:
    text = re.sub(_TRACEBACK, " ", text)
    if len(text) > _HEAD_CHARACTERS + _TAIL_CHARACTERS:
        text = f"{text[:_HEAD_CHARACTERS]}\n{text[-_TAIL_CHARACTERS:]}"
    for number, clause in enumerate(re.split(_CLAUSE_END, text)):
        for position, word in enumerate(words.split(clause)):
            stems = words.terms_of(word)
            is_code = f"{word}()" in clause or f"`{word}`" in clause
            is_name = word.isalpha() and any(map(str.isupper, word if position else word[1:]))
            for at, stem in enumerate(stems):
                if stem in _lexicon().filler and not is_code:
                    continue
                if words.is_unspaced(word):
                    yield _Token(stem, stem, number, _CHINESE_PAIR_SHARE)
                elif at == 0:
                    yield _Token(stem, word, number, 1, is_code, is_name)
                else:
                    # An identifier's parts follow it, and together count as much again.
                    yield _Token(stem, word, number, 1 / max(2, len(stems) - 1))


def _forms(tokens: list[_Token]) -> dict[str, dict[str, float]]:
    """Map each stem to itself, its synonyms and its compounds, as "pidfile" for "pid file"."""
    synonyms = _lexicon().synonyms
    forms = {stem: dict.fromkeys(synonyms.get(stem, ()), _SYNONYM_WEIGHT) for stem, *_ in tokens}
    pairs = [(a, b) for a, b in pairwise(tokens) if a.share == b.share == 1]
    joined = words.stems([(a.spelling + b.spelling).lower() for a, b in pairs])
    for (first, second), compound in zip(pairs, joined, strict=True):
        forms[first.stem][compound] = forms[second.stem][compound] = _COMPOUND_WEIGHT
    return {stem: others | {stem: 1} for stem, others in forms.items()}


def _accidental_pairs(tokens: list[_Token], indexed: Container[str]) -> Iterator[str]:
    """Yield the Chinese pairs that no document has, and that overlap one that some do."""
    for first, second in pairwise(token.stem for token in tokens):
        overlap = words.is_unspaced(first) and first[-1] == second[0]
        if overlap and (first in indexed) != (second in indexed):
            yield second if first in indexed else first
