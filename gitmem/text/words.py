"""Turning English, Chinese, Korean and code into terms that can be compared."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import chain

_MAX_WORD = 64
_ENGLISH_STOPS = """
a about above after again against all almost already also although always am an and another any
anybody anyone anything anyway anywhere are aren as at be because been before being below between
both but by can cannot could couldn did didn do does doesn doing don done down during each eg either
else enough etc even ever every everyone everything few for from further had hadn has hasn have
haven having he her here hers him his how however i ie if in instead into is isn it its itself just
ll may maybe me might more most much must my myself neither never no nobody nor not nothing now of
off often on once only onto or other others ought our ours out over own per perhaps quite rather re
really same shall she should shouldn since so some somebody somehow someone something sometimes
somewhere still such than that the their theirs them then there these they this those though through
thus to too under unless until up upon us ve very via vs was wasn we were weren what whatever when
whenever where whether which while who whom whose why will with within without won would wouldn yet
you your yours
"""
_CHINESE_STOPS = """
为什 什么 怎么 么样 么办 怎样 如何 为何 为啥 哪里 哪个 哪些 是否 是不 不是 有没 没有 能不 不能 可以
应该 我们 你们 他们 它们 这个 那个 这些 那些 这样 那样 这里 那里 一个 一下 一些 因为 所以 但是 而且
或者 还是 就是 如果 时候 已经 请问
"""
_KOREAN_STOPS = """
왜 어떻게 무엇 뭐 어디 언제 누가 어느 어떤 우리 이것 그것 저것 그 저 것 수 등 및 또는
그리고 하지만 때문 위해 대해 있다 있는 있나요 없다 없는 않는다 않다
"""
_STOPS = frozenset((_ENGLISH_STOPS + _CHINESE_STOPS + _KOREAN_STOPS).split())
# Korean attaches these to a noun: particles, the copula, and the forms of "do" that make it a verb.
_KOREAN_ENDINGS = """
이 가 은 는 을 를 의 에 에서 에게 께 께서 한테 로 으로 로서 으로서 로써 으로써 와 과 랑
이랑 도 만 나 이나 부터 까지 보다 처럼 마다 조차 밖에 란 이란 라는 이라는 라고 이라고 들
이다 입니다 인가 인가요 인지 예요 이에요 이고 이며 이면 한다 하다 합니다 해요 했다 했나요
하는 하고 하며 하면 하여 해서 해야 하지 하기 하려면 하나요 하세요 해줘 할 할까요 한 된다
되다 됩니다 됐다 되는 되고 되면 되어 되지 되나요 된 될 들의 들이 들은 들을
"""
_ENDINGS = frozenset(_KOREAN_ENDINGS.split())
_MAX_ENDING = max(map(len, _ENDINGS))
# A pair that contains one of these characters spans two words, with few exceptions.
_PARTICLES = frozenset("的了吗呢吧啊么")
_WORDS_WITH_PARTICLES = ("目的", "的确", "了解")
# Kana and Han, which are written without spaces, and Hangul, whose particles join any word.
_RUNS = "([\u3040-\u30ff\u3400-\u9fff]+|[가-힣]+)"
# Of `https://www.example.com`, only `example` tells two addresses apart.
_WEB_ADDRESS = r"https?://(?:www\.)?(?:git(?:hub|lab)|([\w.-]{1,100}))\.[a-z]+"
# The first two keep the acronyms of `URLs` and `UUIDv4` whole.
_PARTS = r"[A-Z]{2,}s(?![a-z])|[A-Z]{2,}(?=v\d)|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+"


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning, in order and with repeats.

    `maxRetries` and `max_retries` give the same three: the whole name, then each part. Chinese
    gives every pair of neighbouring characters. A term holds only letters and digits.
    """
    return list(chain.from_iterable(map(terms_of, split(text))))


def split(text: str) -> list[str]:
    """Words and identifiers as they are spelled. A run of Chinese is one item."""
    if not text.isascii():
        import unicodedata

        text = " ".join(re.split(_RUNS, unicodedata.normalize("NFKC", text)))
    if "://" in text:
        text = re.sub(_WEB_ADDRESS, r" \1 ", text)
    return re.findall(r"\w+", text)


def is_unspaced(word: str) -> bool:
    return "\u3040" <= word[0] <= "\u9fff"


@lru_cache(maxsize=1 << 17)
def terms_of(word: str) -> tuple[str, ...]:
    """The terms of one item of `split`."""
    if is_unspaced(word):
        pairs = (word[at : at + 2] for at in range(max(1, len(word) - 1)))
        return tuple(filter(_is_content_pair, pairs))
    if len(word) > _MAX_WORD:
        return ()
    if "가" <= word[0] <= "힣":
        return _korean_terms(word)
    if word.isalpha() and word[1:].islower():
        plain = _folded(word)
        return () if plain in _STOPS or not plain else tuple(stems([plain]))
    parts = re.findall(_PARTS, word) if word.isascii() else word.split("_")
    folded = map(_folded, [word.replace("_", ""), *(parts if len(parts) > 1 else [])])
    return tuple(stems([part for part in folded if len(part) > 1 and part not in _STOPS]))


def stems(lower_case_words: list[str]) -> list[str]:
    snowball = _snowball()
    return snowball(lower_case_words) if snowball else list(map(_plain_stem, lower_case_words))


def stemmer_name() -> str:
    """The stemmer in use. Terms can be compared only if the same one made them."""
    return "snowball" if _snowball() else "plain"


def _is_content_pair(pair: str) -> bool:
    return pair not in _STOPS and (_PARTICLES.isdisjoint(pair) or pair in _WORDS_WITH_PARTICLES)


def _korean_terms(word: str) -> tuple[str, ...]:
    """The word without its endings, then its pairs of syllables, since compounds need no space."""
    if word in _STOPS or word in _ENDINGS:
        return ()
    stem = word
    # A noun may itself end like a particle, so it must lose that with or without a real one.
    while len(shorter := _without_ending(stem)) > 1 and shorter != stem:
        stem = shorter
    pairs = [stem[at : at + 2] for at in range(len(stem) - 1)]
    # 키가 is a noun of one syllable and its particle, but 추가 is one word: keep both readings.
    forms = dict.fromkeys([stem, shorter, *pairs])
    return () if stem in _STOPS or stem in _ENDINGS else tuple(forms)


def _without_ending(word: str) -> str:
    starts = range(max(1, len(word) - _MAX_ENDING), len(word))
    return next((word[:at] for at in starts if word[at:] in _ENDINGS), word)


def _folded(word: str) -> str:
    if word.isascii():
        return word.lower()
    import unicodedata

    unaccented = "".join(filter(str.isalnum, unicodedata.normalize("NFD", word.casefold())))
    return unicodedata.normalize("NFC", unaccented)


@cache
def _snowball() -> Callable[[list[str]], list[str]] | None:
    """The Snowball stemmer, or None: PyStemmer is compiled, so a new Python may lack it."""
    try:
        import Stemmer  # type: ignore[import-not-found]
    except ImportError:
        return None
    stem_words: Callable[[list[str]], list[str]] = Stemmer.Stemmer("english", 0).stemWords
    return stem_words


def _plain_stem(word: str) -> str:
    """Strip plurals and tenses only: `retries` matches `retrying`, but `creation` not `create`."""
    if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    if len(word) > 4 and word.endswith(("ed", "ing")) and not word.endswith("eed"):
        root = word[: -2 if word.endswith("ed") else -3]
        word = word if set(root).isdisjoint("aeiouy") else root
    if len(word) > 3 and word.endswith(("e", "y")):
        word = word[:-1] if word.endswith("e") else f"{word[:-1]}i"
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] and word.isalpha() else word
