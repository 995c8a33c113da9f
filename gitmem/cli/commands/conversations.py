"""`git mem conversations`: list, show, forget and import the conversations that are kept."""

from typing import Any

from gitmem.agents import importing
from gitmem.cli import output
from gitmem.cli.context import Args
from gitmem.cli.frame import Block, Hint, Output, argument, switch
from gitmem.errors import GitmemError
from gitmem.recall import index
from gitmem.store import conversations
from gitmem.store.conversations import OWNER, Conversation, minute_of
from gitmem.text.wording import count, excerpt


def _summary(conversation: Conversation) -> dict[str, Any]:
    return {
        "id": conversation.id,
        "host": conversation.host,
        "session": conversation.session,
        "date": minute_of(conversation.turns[-1].time),
        "title": excerpt(conversation.turns[0].prompt, 60),
        "turns": len(conversation.turns),
    }


def run_conversations_list(args: Args) -> Output:
    """List what is kept, the newest first."""
    conversations.prune(args.repo)
    found = []
    for id in conversations.listed(args.repo):
        with output.only_warning():
            found.append(conversations.read(args.repo, id))
    with_turns = [kept for kept in found if kept.turns]
    rows = list(map(_summary, sorted(with_turns, key=lambda kept: -kept.turns[-1].time)))
    yield {"conversations": rows}
    for row in rows:
        size = count(row["turns"], "turn")
        yield f"{row['id']}  {row['date']}  {row['host']:<8} {size:>9}  {row['title']}"
    if not rows:
        yield Hint("none is kept; see `git mem install HOST` and `git mem conversations import`")


@argument("id", "ID", "its id, or the start of that")
def run_conversations_show(args: Args) -> Output:
    """Print one conversation."""
    kept, turns = conversations.read(args.repo, importing.resolve(args.repo, args.id)), []
    yield f"Conversation {kept.id} with {kept.host}"
    for number, turn in enumerate(kept.turns, 1):
        date = minute_of(turn.time)
        code = list(dict.fromkeys([*(turn.named or ()), *turn.edited, *turn.read]))
        turns.append({"date": date, "prompt": turn.prompt, "reply": turn.reply, "code": code})
        yield from ("", "  ".join([f"Turn {number}", date, *code]))
        for speaker, text in (("User", turn.prompt), ("Agent", turn.reply)):
            if text:
                yield Block(f"  {speaker}: " + output.safe(text).replace("\n", "\n    "))
    yield _summary(kept) | {"turns": turns}


@argument("ids", "ID", "as `list` shows it", nargs="*")
@switch("--all", "all of this repository's")
def run_conversations_forget(args: Args) -> Output:
    """Delete conversations, and every copy that gitmem has."""
    if bool(args.ids) == args.all:
        raise GitmemError("it is not clear what to forget", "give either ids or --all")
    named = {importing.resolve(args.repo, typed) for typed in args.ids}
    ids = sorted(named or conversations.listed(args.repo))
    importing.forget(args.repo, ids)
    yield {"forgotten": ids}
    yield f"Forgot {count(len(ids), 'conversation')}."
    yield "The agents' own transcripts, entries, and what Hindsight already has, remain."


@argument("files", "FILE", "only these", nargs="*")
def run_conversations_import(args: Args) -> Output:
    """Read Claude Code's and Codex's transcripts of this repository."""
    imported = importing.import_transcripts(args.repo, args.files)
    output.warn(*imported.warnings)
    if imported.turns:
        index.using(args.repo, lambda opened: opened.sync_conversations(args.repo, OWNER))
    yield imported._asdict()
    if imported.transcripts:
        new = count(imported.turns, "new turn")
        new += f" of {count(imported.conversations, 'conversation')}" if imported.turns else ""
        left = f", and left out {imported.forgotten} that you forgot" if imported.forgotten else ""
        yield f"Read {count(imported.transcripts, 'transcript')}. Kept {new}{left}."
    else:
        yield "Claude Code and Codex have no transcript of this repository."
    if imported.turns and not args.config.agents.keep_hosts:
        output.note("no agent is handed them until you run `git mem install HOST`")
