"""The one kind of cache file: it is used only if it is whole and was made for the same key."""

import marshal
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar, cast

from gitmem.errors import GitmemError
from gitmem.system import files

T = TypeVar("T")


class Cache(Generic[T]):
    """A file that caches one plain value (no named tuples). `key` names what it was made from.

    A file that is missing, damaged or for another key reads as None, and the next write
    repairs it. A cache is optional, so a failure to write is silent.
    """

    def __init__(self, path: str, key: object) -> None:
        self.path = path
        self._key = key

    def read(self) -> T | None:
        try:
            with open(self.path, "rb") as file:
                header, data = file.readline(), file.read()
        except OSError:
            return None
        return cast(T, marshal.loads(data)) if header == self._header(data) else None

    def write(self, value: T) -> None:
        data = marshal.dumps(value)  # type: ignore[arg-type]
        with suppress(GitmemError):
            files.write(self.path, self._header(data) + data, durable=False)

    def get(self, build: Callable[[], T]) -> T:
        value = self.read()
        if value is None:
            value = build()
            self.write(value)
        return value

    def _header(self, data: bytes) -> bytes:
        return f"gitmem-cache {self._key} {marshal.version} {zlib.crc32(data)}\n".encode()
