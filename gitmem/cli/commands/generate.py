"""`git mem graph`, `sync-instructions` and `site`: write files generated from the store."""

import os
import webbrowser
from contextlib import nullcontext
from pathlib import Path

from gitmem.cli import context, output, progress
from gitmem.cli.context import Args
from gitmem.cli.frame import Block, ExitCode, Hint, Output, argument, needs, number, switch
from gitmem.config.load import SETTINGS
from gitmem.errors import GitmemError
from gitmem.git import listing
from gitmem.render import block, graph, outputs, refresh, routes
from gitmem.store import layout
from gitmem.store.snapshot import Snapshot, load_store
from gitmem.store.store import Store
from gitmem.system import files
from gitmem.text.wording import count

_TARGET = "CLAUDE.md, AGENTS.md or both (default: auto, those that exist, else both)"


@argument("--output", "FILE", "put the graph in this Markdown file; - prints it")
@switch("--check", "write nothing; exit 1 if the file is out of date")
@argument("--focus", "ENTRY", "print only this entry's neighbourhood")
@number("--depth", "follow N links from the focus (default: 1)", least=0)
@needs("--depth", "--focus")
def run_graph(args: Args) -> Output:
    default_path = graph.path(args.repo, args.config)
    if args.output != "-" and (args.output or not args.focus):
        with nullcontext() if args.check else args.repo.lock():
            return list(_write_graph(default_path, args))
    if args.check:
        raise GitmemError("--check needs a file to compare with", "name it with --output FILE")
    drawing = _draw(load_store(args.repo), args, tracked=False)
    return [{"markdown": drawing}, Block(drawing.removesuffix("\n"))]


def _write_graph(default_path: str, args: Args) -> Output:
    repo, store = args.repo, load_store(args.repo)
    path = repo.relative(os.path.realpath(args.output)) if args.output else default_path
    outside = files.is_outside(path)
    if args.output and not outside:
        path = listing.real_path(repo, path)
    absolute = args.output if outside else repo.path(path)
    outputs.require_regular(absolute, path)
    file = files.read_text(absolute, path)
    current = file.encode(file.text) if file else None
    if path != default_path:
        outputs.require_room(path, current, block.GRAPH)
    tracked = not outside and path != layout.GRAPH_FILE
    tracked = tracked and (path == default_path or listing.is_tracked(repo, path))
    drawn = outputs.committable(repo, store) if tracked else store
    data = graph.contents(path, current, _draw(drawn, args, tracked=tracked))
    if not args.check and outside:
        files.write(absolute, data)
    elif not args.check:
        outputs.write(repo, {path: data})
    left_out = sum(entry.path not in drawn.by_path for entry in store)
    name, changed = args.output if outside else path, data != current
    yield {"path": name, "changed": changed, "left_out": left_out}
    yield from _outcome(name, changed, args)
    if left_out and not args.check:
        entries = count(left_out, "untracked entry", "untracked entries")
        yield Hint(f"left out {entries}; to draw a draft, `git add` it and run this again")


def _draw(store: Store, args: Args, *, tracked: bool) -> str:
    if not args.focus:
        return graph.draw(store, tracked=tracked)
    centre = context.entry(args.repo, store, args.focus, records=True)
    depth = 1 if args.depth is None else args.depth
    return graph.draw(store, graph.neighbourhood(store, centre, depth))


def _outcome(path: str, changed: bool, args: Args) -> Output:
    if changed and args.check:
        return [f"{path} is out of date; run `git mem {args.command}` without --check", ExitCode(1)]
    return [f"Wrote {path}" if changed else f"{path} is up to date"]


@argument("--target", None, _TARGET, choices=SETTINGS["routes.target"].choices)
@argument("--file", "FILE", "write this file instead; may be repeated", action="append", default=[])
@switch("--check", "write nothing; exit 1 if a file is out of date")
def run_sync_instructions(args: Args) -> Output:
    repo, config = args.repo, args.settings({"routes.target": args.target})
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
        note = f"routes for {count(len(pipelines), 'pipeline')} in {', '.join(plan)}"
        refresh.write_state(repo, config, store, "sync-instructions", note)
    rows = [{"path": path, "changed": path in changed} for path in plan]
    yield {"files": rows, "pipelines": pipelines}
    for path in plan:
        yield from _outcome(path, path in changed, args)


@argument("--output", "DIR", "where (default: .pensieve/.state/site)", default="")
@switch("--open", "show the first page in a browser")
@switch("--drafts", "give unreviewed drafts pages too")
@argument("--title", "TEXT", "the project's name (default: the README's)", default="")
@argument("--source-url", "URL", "link files and commits to this repository", default="")
@argument("--mermaid", "FILE", "draw diagrams with this mermaid.min.js", default="")
def run_site(args: Args) -> Output:
    # Jinja and Pygments take longer to import than the other commands here take to run.
    from gitmem.actions.site import Options, site

    options = Options(args.output, args.drafts, args.title, args.source_url, args.mermaid)
    built = site(args.repo, args.config, options, progress.bar("Rendering"))
    output.warn(*built.warnings)
    yield {key: value for key, value in built._asdict().items() if key != "warnings"}
    relative = files.relative(built.path)
    path = built.path if files.is_outside(relative) else relative
    entries = count(built.entries, "entry", "entries")
    yield f"Wrote {path}: {entries}" if built.changed or built.removed else f"{path} is up to date"
    if built.drafts_left_out:
        yield Hint(f"left out {count(built.drafts_left_out, 'draft')}; see --drafts")
    address = Path(built.path).as_uri()
    if args.open and not webbrowser.open(address):
        output.warn(f"found no browser to start; open {address}")
