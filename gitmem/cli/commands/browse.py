"""`git mem list`, `show`, `status` and `config`: look at the store and its settings."""

import json
from collections.abc import Iterator
from typing import Any

from gitmem.actions import browse
from gitmem.cli import output
from gitmem.cli.context import Args
from gitmem.cli.frame import Block, Hint, Output, argument, switch
from gitmem.config.load import SETTINGS, plain_key, suggestion
from gitmem.errors import GitmemError
from gitmem.hindsight import outbox
from gitmem.store import layout
from gitmem.store.entry import LIVE, STORE
from gitmem.text.redact import redact_json
from gitmem.text.wording import count, first_few


@switch("--all", "also decision records and instruction files")
@argument("--type", None, "only this layer", type=layout.layer_named, choices=layout.FOLDERS)
@argument("--tag", "TAG", "only entries with this tag", default="")
@switch("--short-term", "only unreviewed entries")
@switch("--due", "only entries due for review")
def run_list(args: Args) -> Output:
    args.retire_duplicates()
    rows, unreadable = browse.listing(args.repo, args.config, args.all, args.type, args.tag)
    output.warn(*(f"{entry.path}: {entry.read_error}" for entry in unreadable))
    for key in filter(args.has, ("short_term", "due")):
        rows = [row for row in rows if row[key]]
    yield {"entries": rows}
    width = min(max((len(row["entry"]) for row in rows), default=0), 56)
    yield from (f"{row['entry']:{width}}  {row['title']}{_mark(row)}" for row in rows)
    if not rows:
        yield Hint("no entry matches; `git mem add` writes one")


def _mark(row: dict[str, Any]) -> str:
    if row["superseded_by"]:
        return f"  (superseded by {', '.join(row['superseded_by'])})"
    if row["short_term"]:
        return "  (due)" if row["due"] else "  (short-term)"
    is_usual = row["status"] == "active" if row["origin"] == STORE else row["standing"] == LIVE
    return "" if is_usual else f"  ({row['status']})"


@argument("entry", "ENTRY", "anything that a link could say, or a path")
def run_show(args: Args) -> Output:
    shown = browse.show(args.repo, args.config, args.entry)
    return [shown, Block(browse.as_text(shown))]


def run_status(args: Args) -> Output:
    args.retire_duplicates()
    status, queue = browse.status(args.repo, args.config), outbox.status(args.repo, args.config)
    yield status | {"hindsight": queue._asdict()}
    yield from output.rows([*_status_rows(status), *queue.rows()])


def _status_rows(status: dict[str, Any]) -> Iterator[tuple[str, str]]:
    kinds = [count(n, layer, layout.FOLDERS[layer]) for layer, n in status["layers"].items()]
    retired = f", {status['retired']} retired" if status["retired"] else ""
    yield "Entries", f"{status['entries']} ({', '.join(kinds)}){retired}"
    outside = {"decision record": status["records"], "instruction file": status["instructions"]}
    if counts := [count(number, noun) for noun, number in outside.items() if number]:
        yield "Also read", f"{', '.join(counts)}; see `git mem list --all`"
    command = "git mem refine" if status["due"] else "git mem refine --short-term"
    review = f"{status['short_term']}, {status['due']} due; review with `{command}`"
    yield "Short-term", review if status["short_term"] else "none"
    stale = status["stale"]
    yield "Stale", f"{stale}; see why with `git mem verify`" if stale else "none"
    if status["unreadable"]:
        yield "Unreadable", f"{status['unreadable']}; see why with `git mem lint`"
    if used := status["usage"]["counts"]:
        total = count(sum(used.values()), "time")
        yield "Used", f"{len(used)}, handed to agents {total} since {status['usage']['since']}"
        yield "Most used", first_few([f"{name} ({times})" for name, times in used.items()])
    if never := status["usage"]["never"]:
        yield "Never used", f"{len(never)}: {first_few(never)}"


@argument("key", "KEY", "one key, or a section such as lint", nargs="?")
def run_config(args: Args) -> Output:
    config, wanted, rows = args.config, plain_key(args.key or ""), []
    for key, setting in SETTINGS.items():
        if wanted in ("", key, key.partition(".")[0]):
            value = "(hidden)" if setting.secret and config[key] else config[key]
            rows.append({"key": key, "value": value, "origin": config.origins[key]})
            assignment = f"{key} = {json.dumps(redact_json(value), ensure_ascii=False)}"
            yield f"{assignment:48}  # {config.origins[key]}"
    if not rows:
        raise GitmemError(f"there is no setting {args.key}", suggestion(wanted))
    yield {"settings": rows}
