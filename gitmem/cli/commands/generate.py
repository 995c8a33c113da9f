"""`git mem graph`, `sync-instructions` and `site`: write files generated from the store."""

import argparse
import os
import webbrowser
from contextlib import nullcontext
from pathlib import Path

from gitmem.cli import context, output, progress
from gitmem.config.load import SETTINGS
from gitmem.errors import GitmemError
from gitmem.git import listing
from gitmem.git.repo import Repo
from gitmem.render import block, graph, outputs, refresh, routes
from gitmem.store import layout
from gitmem.store.snapshot import Snapshot, load_store
from gitmem.store.store import Store
from gitmem.system import files


def configure_graph(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--output", metavar="FILE", help="put the graph in this Markdown file; - prints it")
    add("--check", action="store_true", help="write nothing; exit 1 if the file is out of date")
    add("--focus", metavar="ENTRY", help="print only this entry's neighbourhood")
    add("--depth", type=int, metavar="N", help="follow N links from the focus (default: 1)")
    output.add_format(parser)


def run_graph(args: argparse.Namespace) -> int:
    repo = context.repository()
    usual = graph.path(repo, context.settings(repo))
    printing = args.output == "-" or (args.focus and not args.output)
    if args.depth is not None and (args.depth < 0 or not args.focus):
        raise GitmemError("--depth counts links from one entry", "give 0 or more, and --focus")
    if args.check and printing:
        raise GitmemError("--check needs a file to compare with", "name it with --output FILE")
    if not printing:
        with nullcontext() if args.check else repo.lock():
            return _write_graph(repo, usual, args)
    drawing = _draw(repo, load_store(repo), args, tracked=False)
    if args.format == "json":
        output.print_json({"markdown": drawing})
    else:
        output.say(drawing.removesuffix("\n"))
    return 0


def _write_graph(repo: Repo, usual: str, args: argparse.Namespace) -> int:
    store = load_store(repo)
    path = repo.relative(os.path.realpath(args.output)) if args.output else usual
    outside = files.is_outside(path)
    if args.output and not outside:
        path = listing.real_path(repo, path)
    absolute = args.output if outside else repo.path(path)
    outputs.require_regular(absolute, path)
    file = files.read_text(absolute, path)
    current = file.encode(file.text) if file else None
    if path != usual:
        outputs.require_room(path, current, block.GRAPH)
    tracked = not outside and path != layout.GRAPH_FILE
    tracked = tracked and (path == usual or listing.is_tracked(repo, path))
    drawn = outputs.committable(repo, store) if tracked else store
    data = graph.contents(path, current, _draw(repo, drawn, args, tracked=tracked))
    if not args.check and outside:
        files.write(absolute, data)
    elif not args.check:
        outputs.write(repo, {path: data})
    left_out = sum(entry.path not in drawn.by_path for entry in store)
    name, changed = args.output if outside else path, data != current
    if args.format == "json":
        output.print_json({"path": name, "changed": changed, "left_out": left_out})
    else:
        output.say(_outcome(name, changed, args))
        if left_out and not args.check:
            entries = output.count(left_out, "untracked entry", "untracked entries")
            output.note(f"left out {entries}; to draw a draft, `git add` it and run this again")
    return int(changed and args.check)


def _draw(repo: Repo, store: Store, args: argparse.Namespace, *, tracked: bool) -> str:
    if not args.focus:
        return graph.draw(store, tracked=tracked)
    centre = context.entry(repo, store, args.focus, records=True)
    depth = 1 if args.depth is None else args.depth
    return graph.draw(store, graph.neighbourhood(store, centre, depth))


def _outcome(path: str, changed: bool, args: argparse.Namespace) -> str:
    if changed and args.check:
        return f"{path} is out of date; run `git mem {args.command}` without --check"
    return f"Wrote {path}" if changed else f"{path} is up to date"


def configure_sync_instructions(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--target",
        choices=SETTINGS["routes.target"].choices,
        help="CLAUDE.md, AGENTS.md or both (default: auto, those that exist, else both)",
    )
    add("--file", action="append", default=[], help="write this file instead; may be repeated")
    add("--check", action="store_true", help="write nothing; exit 1 if a file is out of date")
    output.add_format(parser)


def run_sync_instructions(args: argparse.Namespace) -> int:
    repo = context.repository()
    config = context.settings(repo, {"routes.target": args.target})
    with nullcontext() if args.check else repo.lock():
        store = load_store(repo)
        shared, read = outputs.committable(repo, store), Snapshot.disk(repo).read
        plan = routes.plan(repo, config, shared, read, paths=[repo.relative(f) for f in args.file])
        if args.file and args.target:
            plan |= routes.plan(repo, config, shared, read)
        output.warn(*routes.warnings(repo, plan))
        changed = list(outputs.stale(plan, read)) if args.check else outputs.write(repo, plan)
    pipelines = [entry.name for entry in shared if routes.is_routed(shared, entry)]
    if not args.check:
        note = f"routes for {output.count(len(pipelines), 'pipeline')} in {', '.join(plan)}"
        refresh.write_state(repo, config, store, "sync-instructions", note)
    if args.format == "json":
        rows = [{"path": path, "changed": path in changed} for path in plan]
        output.print_json({"files": rows, "pipelines": pipelines})
    else:
        for path in plan:
            output.say(_outcome(path, path in changed, args))
    return int(args.check and bool(changed))


def configure_site(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--output", default="", metavar="DIR", help="where (default: .pensieve/.state/site)")
    add("--open", action="store_true", help="show the first page in a browser")
    add("--drafts", action="store_true", help="give unreviewed drafts pages too")
    add("--title", default="", metavar="TEXT", help="the project's name (default: the README's)")
    add("--source-url", default="", metavar="URL", help="link files and commits to this repository")
    add("--mermaid", default="", metavar="FILE", help="draw diagrams with this mermaid.min.js")
    output.add_format(parser)


def run_site(args: argparse.Namespace) -> int:
    # Jinja and Pygments take longer to import than the other commands here take to run.
    from gitmem.actions.site import Options, site

    repo = context.repository()
    options = Options(args.output, args.drafts, args.title, args.source_url, args.mermaid)
    with progress.bar("Rendering") as advance:
        built = site(repo, context.settings(repo), options, advance)
    output.warn(*built.warnings)
    if args.format == "json":
        counts = {"entries": built.entries, "drafts_left_out": built.drafts_left_out}
        output.print_json({"path": built.path, **counts, **built.written._asdict()})
    else:
        near = files.relative(built.path)
        path = built.path if files.is_outside(near) else near
        entries = output.count(built.entries, "entry", "entries")
        output.say(f"Wrote {path}: {entries}" if any(built.written) else f"{path} is up to date")
        if built.drafts_left_out:
            output.note(f"left out {output.count(built.drafts_left_out, 'draft')}; see --drafts")
    address = Path(built.path).as_uri()
    if args.open and not webbrowser.open(address):
        output.warn(f"found no browser to start; open {address}")
    return 0
