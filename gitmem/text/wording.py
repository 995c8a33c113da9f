"""Wording a message: plurals, lists, text cut short, and a guess at the word that was meant."""

from collections import Counter
from collections.abc import Collection, Iterable

from gitmem.text.redact import redact

_SHORTLIST = 30


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def shortened(text: str, limit: int) -> str:
    """Cut text to `limit` characters. It is redacted first: half a secret is not recognized."""
    if len(text) > limit:
        text = redact(text)
    return text if len(text) <= limit else text[: max(limit - 1, 0)].rstrip() + "…"


def excerpt(text: str, limit: int) -> str:
    """Return redacted, printable text on one line, cut at a word's end if there is one near."""
    text = " ".join(redact(text).split())[: limit * 2]
    if not text.isprintable():
        text = "".join(filter(str.isprintable, text))
    if len(text) <= limit:
        return text.strip()
    cut = text.rfind(" ", limit * 3 // 4, limit)
    return text[: cut if cut > 0 else limit - 1].rstrip(" ,;:") + "…"


def first_few(items: Iterable[str], limit: int = 3) -> str:
    """As in "a, b, c and 2 more"."""
    names = list(items)
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def one_of(items: Iterable[str], limit: int = 4) -> str:
    """As in "a, b or c", or "a, b, c or 2 others"."""
    names = list(items)
    if len(names) > limit:
        names[limit - 1 :] = [f"{len(names) - limit + 1} others"]
    *first, last = names
    return f"{', '.join(first)} or {last}" if first else last


def nearest(word: str, known: Collection[str]) -> str | None:
    if word in known:
        return word
    import difflib

    if len(known) > _SHORTLIST:
        # A typo leaves the start, the middle or the end of a word whole.
        size = max(3, len(word) // 3)
        pieces = {word[:size], word[size : 2 * size], word[-size:], word[-2 * size : -size]} - {""}
        shared = Counter(name for piece in pieces for name in known if piece in name)
        known = sorted(shared, key=lambda name: (-shared[name], name))[:_SHORTLIST]
    if close := difflib.get_close_matches(word, known, n=1, cutoff=0.8):
        return close[0]
    # People leave out a decision's date.
    longer = [name for name in known if name.endswith(f"-{word}")]
    return longer[0] if len(longer) == 1 else None
