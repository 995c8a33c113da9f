"""`git mem install`, `uninstall` and `mcp`: connect coding agents to the memory."""

import sys
from argparse import BooleanOptionalAction

from gitmem.agents.hosts import NAMES, named
from gitmem.cli import context, output, progress
from gitmem.cli.commands import hook
from gitmem.cli.context import Args
from gitmem.cli.frame import ExitCode, Output, argument, at_most_one, formats, needs, switch
from gitmem.setup import agents, githooks, origin
from gitmem.setup.agents.target import Target

GIT = "git"
_KEEP = "keep this agent's conversations in .git/ and hand it earlier ones (the default)"
_RETAIN = "send this agent's conversations to Hindsight; naming a server implies it"
_PARTS = (
    "one part: lint, check, verify, graph, sync-instructions or catch-up before the commit; "
    "self-improve or retain after it"
)


@argument("hosts", "HOST", ", ".join(NAMES), nargs="+", choices=NAMES)
@switch("--project", "write this repository's config, not the user's")
@at_most_one(
    argument("--api-url", "URL", "connect to this Hindsight server"),
    switch("--daemon", "run a local Hindsight server"),
)
@argument("--api-token", "TOKEN", "the server's key; - reads stdin")
@switch("--keep", _KEEP, BooleanOptionalAction)
@switch("--retain", _RETAIN, BooleanOptionalAction)
@needs("--api-token", "--api-url", "--daemon")
@formats()
def run_install(args: Args) -> Output:
    targets, repo = _targets(args), args.repo_if_any
    token = args.api_token and context.text_or_stdin(args.api_token).strip()
    choices = agents.Choices(args.api_url, token, args.daemon, args.retain, args.keep)
    warnings = agents.prepare(targets, choices)
    if choices.names_server:
        yield "Saved the server. Repositories that have our git hooks now send it"
        yield "summaries of their commits too; `git mem hindsight disconnect` forgets it."
    for target in targets:
        report = agents.install(target, choices, repo)
        yield from (f"{target.host.title}:", *output.indented(report.done))
        warnings += report.warnings
    output.warn(*dict.fromkeys(warnings))


def _targets(args: Args) -> list[Target]:
    """Return the hosts' targets, all checked first so that a bad config changes no other."""
    project = args.repo if args.project else None
    targets = [Target(named(name), project) for name in dict.fromkeys(args.hosts) if name != GIT]
    for target in targets:
        target.check()
    return targets


@argument("hosts", "HOST", ", ".join([*NAMES, GIT]), nargs="+", choices=(*NAMES, GIT))
@switch("--project", "change this repository's config, not the user's")
@formats()
def run_uninstall(args: Args) -> Output:
    repo = args.repo if GIT in args.hosts else args.repo_if_any
    for target in _targets(args):
        done = agents.uninstall(target, repo)
        if done:
            done.append(f"Your settings are kept. Next: restart {target.host.title}.")
        else:
            done.append(f"Nothing of ours is in {target.name(target.host.folder)}")
        other = Target(target.host, None if args.project else repo)
        if other != target and other.host.has_our_hooks(other.root):
            name, flag = other.name(other.host.hook_file), "without" if args.project else "with"
            done.append(f"{name} still has our hooks; uninstall {flag} --project")
        yield from (f"{target.host.title}:", *output.indented(done))
    if GIT in args.hosts:
        done = githooks.uninstall(args.repo)
        kept = "The store and the routes stay; `git mem sync-instructions` keeps the routes current"
        yield "Git:"
        yield from output.indented([*done, kept] if done else ["None of our hooks is installed"])


@argument("folder", "FOLDER", "the repository to serve (default: the current one)", nargs="?")
@formats()
def run_mcp(args: Args) -> Output:
    """It speaks the Model Context Protocol on standard input and output, with the tools recall,
    why, show, check, remember, plan and apply. `git mem install HOST` has an agent start it.
    """
    progress.stop()
    origin.require_mcp()
    # The SDK is optional, and takes a second to import.
    from gitmem.mcp import server

    if sys.stdin.isatty():
        output.note("waiting for an MCP client on standard input; Ctrl-D ends this")
    server.serve(args.folder or ".")
    return []


# For the help. A hook has no time to load argparse, so `hook.dispatch` reads these itself.
@argument("caller", "STAGE|HOST", "pre-commit, post-commit, or an agent")
@argument("event", "EVENT", "the agent's name for the event", nargs="?")
@argument("--only", "PART", _PARTS)
@formats()
def run_hook(args: Args) -> Output:
    yield ExitCode(hook.dispatch([args.caller, *filter(None, [args.event])]))
