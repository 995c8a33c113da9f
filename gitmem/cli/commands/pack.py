"""`git mem pack`: share entries between repositories."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from gitmem.actions import packs
from gitmem.checks import where
from gitmem.cli import COULD_NOT_RUN, output, progress
from gitmem.cli.context import Args
from gitmem.cli.frame import ExitCode, Hint, Output, argument
from gitmem.errors import GitmemError
from gitmem.store import layout
from gitmem.store.packs import names
from gitmem.store.snapshot import load_store
from gitmem.text.wording import count, first_few

# A pack's row in the JSON, and its lines for a person.
_Described = tuple[dict[str, Any], Iterable[str]]


@argument("url", "URL", "a git repository that has a store")
@argument("--rev", "REV", "its branch, tag or commit; HEAD by default", default="")
@argument("--name", "NAME", "the pack's name; the repository's by default", default="")
def run_pack_add(args: Args) -> Output:
    """Copy a repository's live entries into the store, at one commit."""
    add = partial(packs.add, args.repo, args.config, args.url, args.rev)
    return _for_each_pack([args.name], lambda name: _change(add(name)))


@argument("name", "NAME", "only this pack", nargs="?")
@argument("--rev", "REV", "follow this branch, tag or commit from now on")
@argument("--url", "URL", "fetch from this address from now on", default="")
def run_pack_update(args: Args) -> Output:
    """Move the pin, and show what changed and what it would have flagged."""
    chosen = [args.name] if args.name else names(load_store(args.repo))
    if chosen[1:] and (args.url or args.rev is not None):
        raise GitmemError("--rev and --url are for one pack", f"name one of {', '.join(chosen)}")
    update = partial(packs.update, args.repo, args.config, rev=args.rev, url=args.url)
    return _for_each_pack(chosen, lambda name: _change(update(name)))


@argument("name", "NAME", "the pack")
def run_pack_remove(args: Args) -> Output:
    """Remove a pack, and the links to its entries."""
    remove = partial(packs.remove, args.repo, args.config)
    return _for_each_pack([args.name], lambda name: _change(remove(name)))


def run_pack_list(args: Args) -> Output:
    """Show each pack's origin, pin and local changes."""
    store = load_store(args.repo)
    return _for_each_pack(names(store), lambda name: _state(packs.describe(store, name)))


def _for_each_pack(chosen: list[str], step: Callable[[str], _Described]) -> Output:
    """Run `step` for each pack. One that cannot be read or reached does not stop the others."""
    rows = []
    for name in chosen:
        try:
            # Git may ask for a password.
            with progress.paused():
                row, lines = step(name)
            rows.append(row)
            yield from lines
        except GitmemError as error:
            output.error(str(error))
            yield ExitCode(COULD_NOT_RUN)
    yield {"packs": rows}
    if not chosen:
        yield Hint("there are no packs; `git mem pack add URL` copies another repository's entries")


def _state(pack: dict[str, Any]) -> _Described:
    pin = pack["commit"][:10] + (f" ({pack['rev']})" if pack["rev"] else "")
    size = count(pack["entries"], "entry", "entries")
    changed = [key for key in ("superseded", "edited") if pack[key]]
    local = [f"  {key} here: {first_few(pack[key])}" for key in changed]
    return pack, [f"{pack['name']}: {size} from {pack['url']} at {pin}", *local]


def _change(outcome: packs.Outcome) -> _Described:
    pack, old, new, changes, rewritten, replays, warnings = outcome
    output.warn(*warnings)
    pins = {"commit": new.commit if new else None, "previous": old.commit if old else None}
    row = {"name": pack, **pins, "changes": changes, "rewritten": rewritten}
    return row | {"replay": [each.as_json() for each in replays]}, _lines(outcome)


def _lines(outcome: packs.Outcome) -> Iterator[str]:
    pack, old, new, *_ = outcome
    if new and new == old:
        other = f"; it follows {new.rev}, and --rev names another" if new.rev else ""
        yield f"{pack} is up to date at {new.commit[:10]}{other}"
        return
    if old and new:
        same = "" if outcome.changes else ": no entry changed"
        yield f"Updated {pack} from {old.commit[:10]} to {new.commit[:10]}{same}"
    else:
        yield f"Added {pack} from {new.url} at {new.commit[:10]}" if new else f"Removed {pack}"
    for change in outcome.changes:
        after = f" (now {change['successor']})" if change["successor"] else ""
        if newer := change["superseded_by"]:
            after += f" (superseded here by {first_few(newer)})"
        yield f"  {change['change']:8}{change['entry']}: {change['title']}{after}"
    yield from (f"  rewrote {path}" for path in outcome.rewritten)
    for rule in outcome.replays:
        yield f"{rule.entry}: {rule.summary}"
        flagged = [
            f"{c.id[:10]} {c.subject} ({where(*found[0].place)})" for c, found in rule.flagged
        ]
        command = f"git mem check {rule.entry} --replay {rule.commits}"
        yield from output.indented(flagged, most=5, see=f"; see `{command}`")
    folder = f"{layout.STORE}/{layout.PACKS}{pack}/"
    others = " and the rewritten files" if outcome.rewritten else ""
    yield f"Commit {folder}{others}, or take this back with `git mem refine --undo`."
