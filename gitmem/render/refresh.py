"""Bringing the graph, the routes and state.md up to date after the store changed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import date
from typing import NamedTuple

from gitmem.config.load import Config
from gitmem.errors import GitmemError
from gitmem.git import listing
from gitmem.git.repo import Repo
from gitmem.render import graph, outputs, routes
from gitmem.store import layout
from gitmem.store.snapshot import Snapshot, load_store
from gitmem.store.store import Store
from gitmem.system import files
from gitmem.text.wording import excerpt

_MAX_NOTE = 300


class Refreshed(NamedTuple):
    """A refresh's result. `written` are the changed files to commit: routes and a tracked graph."""

    written: list[str]
    warnings: list[str]


def refresh(
    repo: Repo,
    config: Config,
    event: str,
    note: str = "",
    *,
    hook: bool = False,
    store: Store | None = None,
) -> Refreshed:
    """Update the generated files after the command named `event`.

    The caller's work is done by now, so a file that cannot be updated is only a warning. A `hook`
    changes no tracked file, and gives up if another process is writing.
    """
    wait = 0.2 if hook else files.LOCK_WAIT
    with suppress(files.Busy) if hook else nullcontext(), repo.lock(wait):
        store = load_store(repo) if store is None else store
        return write(repo, *plan(repo, config, store, event, note, hook=hook))
    return Refreshed([], [])


def write(repo: Repo, planned: outputs.Plan, warnings: list[str]) -> Refreshed:
    """Write what can be written, and add a warning for each failure."""
    written = []
    for path, data in planned.items():
        with _warning(warnings, f"{path} was"):
            written += outputs.write(repo, {path: data})
    return Refreshed([path for path in written if path not in outputs.PRIVATE], warnings)


def plan(
    repo: Repo, config: Config, store: Store, event: str, note: str = "", *, hook: bool = False
) -> tuple[outputs.Plan, list[str]]:
    """Return what `refresh` would write if `store` were in the work tree, and its warnings."""
    planned: outputs.Plan = {}
    warnings: list[str] = []
    committable = None if hook else outputs.committable(repo, store)

    def read(path: str) -> bytes | None:
        # The graph and the routes may share a file.
        return planned.get(path) or Snapshot.disk(repo).read(path)

    with _warning(warnings, "the graph was"):
        drawn = committable if config.graph.output else store
        if config.graph.enabled and drawn is not None:
            planned |= graph.plan(repo, config, drawn, read)
    with _warning(warnings, "the routes were"):
        if config.routes.enabled and committable is not None:
            # Other commands keep a block current, but never add one to a file that has none.
            introduce = event in ("init", "migrate")
            routed = routes.plan(repo, config, committable, read, introduce=introduce)
            warnings += routes.warnings(repo, outputs.stale(routed, read))
            planned |= routed
    with _warning(warnings, f"{layout.STATE_FILE} was"):
        planned |= _state(repo, config, store, event, note, hook=hook)
    return planned, warnings


@contextmanager
def _warning(warnings: list[str], subject: str) -> Iterator[None]:
    try:
        yield
    except GitmemError as error:
        warnings.append(f"{subject} not updated: {error}")


def write_state(repo: Repo, config: Config, store: Store, event: str, note: str = "") -> None:
    """Update only state.md, for a command that changes no entry."""
    with repo.lock():
        outputs.write(repo, _state(repo, config, store, event, note))


def _state(
    repo: Repo, config: Config, store: Store, event: str, note: str = "", *, hook: bool = False
) -> outputs.Plan:
    """Plan state.md: replace the sections that we share with Pensieve, and keep any others."""
    tracked = listing.is_tracked(repo, layout.STATE_FILE)
    if tracked and hook:
        return {}
    # Notes and counts differ by day and by machine, so they would keep a tracked file dirty.
    note = "" if tracked else note.replace(f"{repo.root}/", "").replace(repo.root, ".")
    days, drafts = config.review.due_days, [entry for entry in store if entry.short_term]
    # gitmem-allow: maxims/same-input-same-bytes -- a tracked state.md gets no count
    due = sum(entry.is_due(date.today(), days) for entry in drafts)
    totals = [f"Total: {len(drafts)}", f"Due for refine: {due} (created {days}+ days ago)"]
    sections = {
        "Lifecycle State": [
            f"Last Event: {event}",
            f"Last Note: {excerpt(note, _MAX_NOTE) or '(none)'}",
        ],
        "Project Paths": [
            f"User Data: `{layout.STORE}/`",
            f"Runtime State: `{layout.STATE_FOLDER}/`",
        ],
        "Short-Term": ["See `git mem status`"] if tracked else totals,
        "Graph": [f"See `{graph.path(repo, config)}`, drawn by `git mem graph`"],
    }
    file = files.read_text(repo.path(layout.STATE_FILE), layout.STATE_FILE) or files.Text("")
    text = file.text or "# Pensieve Project State\n"
    for heading, items in sections.items():
        text = _with_section(text, heading, items)
    return {layout.STATE_FILE: file.encode(text)}


def _with_section(text: str, heading: str, items: list[str]) -> str:
    newline = files.newline_of(text)
    section = newline.join([f"## {heading}", *(f"- {item}" for item in items), ""])
    match = re.search(rf"(?ms)^## {heading}[ \t]*\r?$.*?(?=^##? |\Z)", text)
    if match is None:
        return text.rstrip("\r\n") + newline * 2 + section
    rest = text[match.end() :]
    return text[: match.start()] + section + (newline + rest if rest else "")
