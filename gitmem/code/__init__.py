"""Whether the code that entries cite still reads the same: the verdict on each source."""

from typing import NamedTuple

from gitmem.store.entry import Entry
from gitmem.store.items import Source

FRESH, MOVED, CHANGED, MISSING = "fresh", "moved", "changed", "missing"
# What a verdict is on: an item of `sources`, or something that the text mentions.
SOURCE, PATH, NAME, SCRIPT = "source", "path", "name", "script"
# The start of `detail` if a source could not be compared. Its state stays fresh.
NOT_CHECKED = "not checked"
# The front matter key that lists the lost files and names which an entry mentions on purpose.
GONE = "gone"
DEAD_NAME = "dead-name"
# The key that holds the id of the statement in a guide from which an entry was adopted.
STATEMENT = "statement"
RULES = {
    f"source-{CHANGED}": "Cited code changed after the entry was last checked",
    f"source-{MOVED}": "Cited code moved unchanged",
    f"source-{MISSING}": "Cited code is gone",
    DEAD_NAME: "A text names what the code once had, and has lost",
}


class Verdict(NamedTuple):
    """The state of one `item` of an entry: a source, or a path, name or script in its text.

    For an item in the text, `source` is the file that it names or that defined it, `commit` removed
    it ("" if uncommitted), and `line` is in the text. For a source, `line` is in the code.
    """

    entry: Entry
    item: str
    source: Source
    state: str
    detail: str = ""
    # The code as it is now, with its present fingerprint, where it was found and parses.
    current: Source | None = None
    line: int = 1
    kind: str = SOURCE
    commit: str = ""

    @property
    def is_prose(self) -> bool:
        return self.kind != SOURCE

    @property
    def is_stale(self) -> bool:
        """Whether the entry may now be untrue. Code that only moved leaves it true."""
        return self.state in (CHANGED, MISSING)

    @property
    def shown_state(self) -> str:
        is_unchecked = self.state == FRESH and self.detail.startswith(NOT_CHECKED)
        return NOT_CHECKED if is_unchecked else self.state

    @property
    def summary(self) -> str:
        if self.is_prose:
            what = "was deleted" if self.kind == PATH else f"was removed from {self.source.path}"
            what = f"moved to {self.current.path}" if self.current else what
            return f"`{self.item}` {what}" + (f" in {self.commit[:10]}" if self.commit else "")
        label = self.source.label or repr(self.item)
        if self.shown_state == NOT_CHECKED:
            return f"{label} was {self.detail}"
        verb = {FRESH: "is fresh", MISSING: "is missing"}.get(self.state, self.state)
        if self.state == MOVED and self.current:
            verb = f"moved to {self.current.label}"
        return f"{label} {verb}" + (f": {self.detail}" if self.detail else "")
