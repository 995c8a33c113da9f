"""`git mem retain` and `hindsight`: send commits to a Hindsight server, manage it, and ask it."""

from gitmem.cli import context, output, progress
from gitmem.cli.context import Args
from gitmem.cli.frame import Block, ExitCode, Output, argument, at_most_one, formats, switch
from gitmem.config.load import user_file
from gitmem.errors import GitmemError
from gitmem.git import history
from gitmem.hindsight import connection, delivery, retain
from gitmem.hindsight.client import Client
from gitmem.hindsight.outbox import status
from gitmem.hindsight.server import bank_name, enabled, require, server_of
from gitmem.system import http
from gitmem.text.wording import count

_RANGE = (
    "commits as for git log, such as main..HEAD, or HEAD for the whole history; "
    "without it, send what is queued or set aside"
)


@argument("range", "RANGE", _RANGE, nargs="?")
@switch("--wait", "wait until RANGE is stored, and fail if it is not")
@at_most_one(
    switch("--redirect", "also send what was queued for an earlier server or key"),
    switch("--discard", "first drop what was set aside, or queued for an earlier server or key"),
)
def run_retain(args: Args) -> Output:
    repo = args.repo if args.range else args.repo_if_any
    config, server = args.config, require(args.config)
    http.check_url(server.url)
    total = history.count(args.repo, args.range) if args.range else 0
    if args.discard:
        output.note(f"discarded {count(delivery.discard(repo, server), 'item')}")
    if args.redirect:
        delivery.redirect(repo, server)
    if args.range:
        show = progress.bar("Reading commits")
        for done, _ in enumerate(retain.queue_range(args.repo, config, args.range), 1):
            show(done, total)
    if args.range and not args.wait:
        retain.start_sender(repo, config)
        yield {"stored": 0, **status(repo, config)._asdict()}
        yield f"Queued {count(total, 'commit')}, to be sent in the background."
        return
    bank = bank_name(repo, config)
    stored, error = delivery.send_now(repo, server, bank, progress.bar("Sending"))
    left = status(repo, config)
    yield {"stored": stored, **left._asdict()}
    if stored:
        yield f"Sent {count(stored, 'document')} to {left.bank}."
    elif not left.unsent:
        yield f"Nothing is left to send to {left.bank}."
    if left.queued:
        cause = error or left.last_error or "they came in just now"
        output.error(f"{count(left.queued, 'document')} still queued: {cause}")
    output.error(*(f"{label.lower()}: {text}" for label, text in left.stuck()))
    yield ExitCode(left.unsent > 0)


@at_most_one(
    argument("--api-url", "URL", "the address of a Hindsight API"),
    switch("--daemon", "run a server on this machine"),
)
@argument("--api-token", "T", "its key; - reads standard input")
@argument("--bank", "NAME", "one bank for every repository")
@argument("--port", "N", "the daemon's port (9077)", type=int)
@switch("--wait", "wait until the daemon is up")
@formats()
def run_hindsight_connect(args: Args) -> Output:
    """Check a server and save it, for all your repositories."""
    if args.port is not None and not (args.daemon and 1024 <= args.port <= 65535):
        raise GitmemError("--port is the daemon's", "give --daemon and a port from 1024 to 65535")
    token = args.api_token and context.text_or_stdin(args.api_token)
    warnings = connection.connect(
        args.api_url, token, args.daemon, port=args.port, bank=args.bank, must_answer=True
    )
    repo, config = args.repo_if_any, args.settings()
    server = server_of(config)
    if args.daemon and args.wait and server.daemon:
        connection.wait_for_daemon(server)
    if args.daemon and not args.wait:
        yield "Using a local daemon. Unless it is running, it now starts in the background."
    else:
        yield f"Connected to {args.api_url or server.url}."
    yield f"Saved in {user_file()}: new commits are sent wherever gitmem's hooks run."
    if repo:
        bank = bank_name(repo, config)
        yield f"The bank here is {bank}; `git mem retain HEAD --wait` adds the history."
    output.warn(*warnings)
    retain.start_sender(repo, config)


@switch("--stop-daemon", "also stop the daemon")
@formats()
def run_hindsight_disconnect(args: Args) -> Output:
    """Forget the saved server and key."""
    server = server_of(args.config)
    managed = enabled(args.config) and server.daemon
    if args.stop_daemon and not managed:
        raise GitmemError("no daemon is in use", "leave out --stop-daemon")
    if args.stop_daemon:
        connection.stop_daemon(server)
    changed, warnings = connection.disconnect()
    yield "Disconnected. The server keeps what it has." if changed else "No server was saved."
    if managed and not args.stop_daemon:
        yield f"The daemon runs on until `hindsight-embed --profile {server.profile} daemon stop`."
    output.warn(*warnings)


def run_hindsight_status(args: Args) -> Output:
    """Check the server, and show the bank, the queue and the last error."""
    queue, problem = status(args.repo_if_any, args.config), connection.problem(args.config)
    rows = queue.rows()
    if queue.enabled:
        rows.insert(1, ("Server", problem or "up"))
    yield {**queue._asdict(), "reachable": queue.enabled and not problem, "problem": problem}
    yield from output.rows(rows)


@argument("question", "QUESTION", "what to ask", nargs="+")
def run_hindsight_reflect(args: Args) -> Output:
    """Have the server's LLM answer from the bank."""
    server, bank = require(args.config), bank_name(args.repo_if_any, args.config)
    question, budget = " ".join(args.question), args.config.hindsight.recall_budget
    answer = Client(server.url, server.token).reflect(bank, question, budget)
    return [{"answer": answer}, Block(answer)]
