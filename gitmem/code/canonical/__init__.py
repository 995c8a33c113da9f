"""Fingerprints: the hash of a file's text, or of tokens that a formatter cannot change.

Each module here reduces one language to such tokens. Users' entries store the hashes, so any change
to the output for code that already parsed needs a new fingerprint version; tests/code/golden/
exists to catch one.
"""

import codecs
import hashlib
import io
from collections.abc import Callable, Iterable, Iterator

from gitmem.code.canonical import go, java, javascript, python, ruby, rust, shell
from gitmem.store.items import VERSION
from gitmem.system import files

# By grammar. C, C++ and Markdown are read from their text, and not from a syntax tree.
STYLES = {
    "bash": shell.STYLE,
    "csharp": java.CSHARP,
    "go": go.STYLE,
    "java": java.JAVA,
    **dict.fromkeys(("javascript", "typescript", "tsx"), javascript.STYLE),
    "python": python.STYLE,
    "ruby": ruby.STYLE,
    "rust": rust.STYLE,
}
# Starts to read a file, anew on each call.
Chunks = Callable[[], Iterable[bytes]]


def of_tokens(tokens: Iterable[str]) -> str:
    return _hash(["".join(f"{len(token)}:{token}" for token in tokens).encode()])


def of_file(chunks: Chunks, head: bytes) -> str:
    """Hash a file's text in any encoding and line ends, or else its bytes, in bounded memory."""
    # Source files come in any encoding, and Latin-1 tells all bytes apart.
    for encoding in (files.encoding_of(head), "latin-1"):
        try:
            length = _length(_decoded(chunks, encoding))
        except ValueError:
            continue
        return _hash(_as_token(_decoded(chunks, encoding), length))
    return _hash(chunks())


def _decoded(chunks: Chunks, encoding: str) -> Iterator[str]:
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    yield from map(decoder.decode, chunks())
    yield decoder.decode(b"", final=True)


def _length(pieces: Iterable[str]) -> int:
    """The text's length without its final line ends. Raises ValueError if it is binary."""
    length = read = 0
    for piece in pieces:
        if "\0" in piece:
            raise ValueError("binary")
        if kept := len(piece.rstrip("\n")):
            length = read + kept
        read += len(piece)
    return length


def _as_token(pieces: Iterable[str], length: int) -> Iterator[bytes]:
    yield f"{length}:".encode()
    for piece in pieces:
        yield piece[: max(length, 0)].encode()
        length -= len(piece)


def _hash(chunks: Iterable[bytes]) -> str:
    hashed = hashlib.sha256()
    for chunk in chunks:
        hashed.update(chunk)
    return f"{VERSION}:{hashed.hexdigest()[:8]}"
