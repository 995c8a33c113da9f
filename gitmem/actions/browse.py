"""Looking at the memory: a list of it, one piece of it, or its totals."""

import re
from collections import Counter
from datetime import date
from typing import Any

from gitmem.actions.verify import verify
from gitmem.config.load import Config
from gitmem.git.repo import Repo
from gitmem.store import entry as entry_parser
from gitmem.store import layout, packs, usage
from gitmem.store.entry import INSTRUCTIONS, LIVE, RECORD, Entry, split_tags
from gitmem.store.snapshot import Snapshot, load_store
from gitmem.store.store import Store
from gitmem.system import files
from gitmem.text.keys import fold

_ORDER = [*layout.FOLDERS, RECORD, INSTRUCTIONS]


def listing(
    repo: Repo, config: Config, records: bool, layer: str | None, tag: str
) -> tuple[list[dict[str, Any]], list[Entry]]:
    """Describe the chosen entries, maxims first, and return those that cannot be read too.

    `records` adds decision records, as decisions, and instruction files.
    """
    store = _store_with_records(repo) if records else load_store(repo)
    entries = store.everything() if records else list(store)
    tags = set(map(_tag_key, split_tags(tag)))
    chosen = [
        entry
        for entry in sorted(entries, key=lambda entry: (_ORDER.index(entry.kind), entry.name))
        if layer in (None, "decision" if entry.origin == RECORD else entry.layer)
        and tags <= set(map(_tag_key, entry.tags))
    ]
    rows = [_describe(store, config, entry) for entry in chosen]
    unreadable = [entry for entry in chosen if not entry.readable]
    unreadable += store.skipped_records if records else []
    return rows, unreadable


def show(repo: Repo, config: Config, typed: str) -> dict[str, Any]:
    """Describe one entry, with its text and links. `successors` are what replaces it today."""
    store = _store_with_records(repo)
    # A search gives a section of an instruction file or a log as PATH:LINE.
    typed = re.sub(r"(\.\w+):\d+$", r"\1", typed)
    entry = store.find(typed, repo.relative(typed), records=True)
    entry.require_readable()
    links = [
        {
            "target": link.target,
            "entry": (target := store.target(entry, link)) and target.name,
            "relation": link.relation or None,
            "line": link.line,
        }
        for link in entry.links
    ]
    others = (each for each in store.everything() if each is not entry)
    linking = [e for e in others if any(store.target(e, link) is entry for link in e.links)]
    return _describe(store, config, entry) | {
        "copied_from": packs.origin(store, entry.pack) if entry.pack else None,
        "links": links,
        "linked_from": [each.name for each in linking],
        "replaces": [each.name for each in store.replaces(entry)],
        "partly_replaced_by": [each.name for each in store.partly_replaced_by(entry)],
        "successors": [each.name for each in store.successors(entry)],
        "text": files.with_lf(entry_parser.decode(entry.path, store.read(entry.path)).text),
    }


def as_text(shown: dict[str, Any]) -> str:
    """Format the result of `show`, starting with whether the entry is still in force."""
    head = [shown["path"]]
    if shown["pack"]:
        head.append(f"Copied from {shown['copied_from']}")
    if newer := shown["superseded_by"]:
        later = [name for name in shown["successors"] if name not in newer]
        then = f", and since then by {', '.join(later)}" if later else ""
        head.append(f"Superseded by {', '.join(newer)}{then}")
    elif shown["standing"] != LIVE:
        head.append(f"Standing: {shown['standing']}")
    if newer := shown["partly_replaced_by"]:
        head.append(f"Partly replaced by {', '.join(newer)}")
    related = {"Replaces:": shown["replaces"], "Linked from:": shown["linked_from"]}
    lists = ["\n  ".join([heading, *names]) for heading, names in related.items() if names]
    return "\n\n".join(["\n".join(head), shown["text"].rstrip(), *lists])


def _store_with_records(repo: Repo) -> Store:
    """Load the store, which need not exist if there are records, as before `init`."""
    store = Snapshot.disk(repo).store
    if not len(store) and not store.records:
        layout.require_store(repo)
    return store


def _describe(store: Store, config: Config, entry: Entry) -> dict[str, Any]:
    return {
        "entry": entry.name,
        "path": entry.path,
        "type": entry.kind,
        "title": entry.title,
        "status": entry.status,
        "short_term": entry.short_term,
        "due": entry.is_due(date.today(), config.review.due_days),
        "created": entry.created and str(entry.created),
        "tags": entry.tags,
        "sources": entry.sources,
        "applies": entry.applies,
        "origin": "pack" if entry.pack else entry.origin,
        "pack": entry.pack or None,
        "standing": store.standing(entry),
        "superseded_by": [each.name for each in store.superseded_by(entry)],
    }


def _tag_key(tag: str) -> str:
    return fold(tag.removeprefix("#"))


def status(repo: Repo, config: Config) -> dict[str, Any]:
    """Count the store's entries, and the `records` and `instructions` outside it."""
    store = load_store(repo)
    kinds = Counter(entry.kind for entry in store.everything())
    return {
        "entries": len(store),
        "layers": {layer: kinds[layer] for layer in layout.FOLDERS},
        "short_term": sum(entry.short_term for entry in store),
        "due": sum(entry.is_due(date.today(), config.review.due_days) for entry in store),
        "retired": sum(map(store.is_retired, store)),
        "stale": len({each.entry.path for each in verify(repo, store) if each.is_stale}),
        "unreadable": sum(not entry.readable for entry in store),
        "records": kinds[RECORD],
        "instructions": kinds[INSTRUCTIONS],
        "usage": _usage(repo, store),
    }


def _usage(repo: Repo, store: Store) -> dict[str, Any]:
    """How often agents were given each live entry and record, the most used first."""
    used = usage.read(repo)
    entries = [each for each in store.everything() if each.origin != INSTRUCTIONS]
    times = Counter({each.name: used.of(each.name).times for each in entries})
    unused = [each for each in entries if used.since and not times[each.name]]
    unused.sort(key=lambda each: "seed" in each.tags)
    # Hooks never give agents what is retired or mined, so its count means nothing.
    never = [each.name for each in unused if not (each.mined or store.is_retired(each))]
    return {"since": used.since, "counts": dict((+times).most_common()), "never": never}
