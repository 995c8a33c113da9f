"""A conversation starts: the agent is told the maxims, the entries, and what needs review."""

import os
import re
import shlex
import shutil
import sys
from contextlib import suppress
from datetime import date
from math import inf

from gitmem.agents import conversation_state, keeping
from gitmem.agents.event import Event
from gitmem.agents.hosts import COMPACT, LINK_FOLDER, SUBAGENT
from gitmem.git.repo import Repo
from gitmem.hindsight import server
from gitmem.recall.context_block import ContextBlock, as_data, scope_of
from gitmem.recall.reasons import of_entry
from gitmem.recall.results import entry_key
from gitmem.store import items, layout
from gitmem.store.entry import Entry
from gitmem.store.snapshot import load_store
from gitmem.store.store import Store
from gitmem.system.process import OutOfTime, time_limit
from gitmem.text.wording import count, first_few

_OVERVIEW_KEY = "overview"
# Bytes of a block that the maxims, and then the index, leave unused. This text is paid for in
# every conversation, so the index stops well short of what a host would take.
_FREE_AFTER_MAXIMS, _FREE_AFTER_INDEX = 4_500, 2_500
_MAX_MAXIMS = 40
_VERIFY_SECONDS, _VERIFY_BATCH = 0.4, 10
# Codex calls its searching subagent explorer.
_SEARCHERS = ("explore", "explorer", "plan", "gitmem-recall")
_NOT_KEYWORDS = {"seed", "gitmem", "pensieve", "captured", "by-hook", *layout.FOLDERS}


def answer(event: Event) -> str:
    if keeping.forgets(event):
        with event.conversation() as state:
            state.shown, state.compacted = [], True
    if event.name == SUBAGENT:
        # A plugin's subagent is named PLUGIN:NAME.
        kind = event.payload.text("agent_type", "agentType", "agentName").rpartition(":")[2]
        is_searcher = kind.lower() in _SEARCHERS
        return _overview(event, event.store, remind=False) if event.store and is_searcher else ""
    if event.name == COMPACT:
        return ""
    if server.enabled(event.config):
        from gitmem.agents import turns

        turns.resume_sending(event)
    conversation_state.prune()
    text = _overview(event, event.store, remind=True) if event.store else ""
    if event.repo:
        # Afterwards, so that it does not compete with the hook for the processor.
        from gitmem.recall import index

        index.update_in_background(event.repo)
    return text


def _overview(event: Event, repo: Repo, *, remind: bool) -> str:
    """Return the overview, or nothing if this conversation already has it."""
    with event.conversation() as state:
        # A resumed conversation is spared the search for stale entries.
        remind = remind and _OVERVIEW_KEY not in state.shown
    store, program = load_store(repo), _program()
    entries = [each for each in store if each.readable and not store.is_retired(each)]
    offered = [each for each in entries if event.config.recall.inject_mined or not each.mined]
    reminders = _reminders(event, repo, entries, offered) if remind else []
    with event.block() as block:
        if entries and _OVERVIEW_KEY not in block.shown:
            block.shown.add(_OVERVIEW_KEY)
            _add_maxims(block, store, entries)
            _add_index(block, offered, len(entries))
            block.section()
            for line in reminders:
                block.add(line)
            block.add(f'To search: `{program} recall "QUESTION"`, `{program} why PATH`.')
    return block.text()


def _add_maxims(block: ContextBlock, store: Store, entries: list[Entry]) -> None:
    """Add as many maxims as fit. One with a scope can wait until the agent works there."""
    block.section("Maxims, which hold in the whole project unless they say where they apply:")
    maxims = [each for each in entries if each.layer == "maxim" and each.reviewed]
    broad_first = sorted(maxims, key=lambda each: any(glob[0] != "!" for glob in each.scope))
    for entry in broad_first[:_MAX_MAXIMS]:
        block.add_whole(store, of_entry(entry), reserve=_FREE_AFTER_MAXIMS)


def _add_index(block: ContextBlock, entries: list[Entry], total: int) -> None:
    """List as many entries as fit: maxims and pipelines first, drafts last, and else the newest."""
    folder = layout.STORE
    block.section(f"Index. Where a line fits the task, read {folder}/NAME.md before the code:")
    unseen = [each for each in entries if entry_key(each.name) not in block.shown]
    unseen.sort(key=lambda each: each.field("updated"), reverse=True)
    unseen.sort(key=lambda each: (not each.reviewed, each.layer not in ("maxim", "pipeline")))
    left = total - len(entries) + len(unseen)
    for entry in unseen:
        if not block.add(_index_line(entry), reserve=_FREE_AFTER_INDEX):
            break
        left -= 1
    if left:
        block.add(f"{count(left, 'more entry is', 'more entries are')} not listed.")


def _index_line(entry: Entry) -> str:
    """The entry's name, with its title and tags unless the name already says them."""
    name = entry.path.removeprefix(f"{layout.STORE}/").removesuffix(".md")
    in_name, in_title = (set(re.findall(r"\w+", each.lower())) for each in (name, entry.title))
    title = "" if in_title <= in_name else f": {as_data(entry.title, 100)}"
    tags = [tag for tag in entry.tags if tag not in in_name | in_title | _NOT_KEYWORDS]
    keywords = f" ({as_data(', '.join(tags[:5]), 80)})" if tags else ""
    labels = [] if entry.reviewed else ["unreviewed"]
    if entry.layer == "maxim" and (scope := scope_of(entry)):
        labels.append(scope)
    label = f"[{', '.join(labels)}] " if labels else ""
    return f"- {label}{name}{title}{keywords}"


def _program() -> str:
    """Return our command for the agent's shell, whose PATH lacks the folder that hooks add."""
    link_folder = os.path.expanduser(f"~/{LINK_FOLDER}")
    path = os.pathsep.join(folder for folder in os.get_exec_path() if folder != link_folder)
    return "git mem" if shutil.which("git-mem", path=path) else shlex.quote(sys.argv[0])


def _reminders(event: Event, repo: Repo, entries: list[Entry], offered: list[Entry]) -> list[str]:
    review, today = event.config.review, date.today()
    due = [each.name for each in entries if review.remind and each.is_due(today, review.due_days)]
    stale = _stale(repo, offered, min(_VERIFY_SECONDS, event.seconds_left))
    notices = {
        "Due for review, which `git mem refine` does if the user wishes": due,
        "Stale, as the code they cite has changed (`git mem verify`)": stale,
    }
    return [f"{text}: {first_few(names)}." for text, names in notices.items() if names]


def _stale(repo: Repo, entries: list[Entry], seconds: float) -> list[str]:
    """Return the names of as many stale entries as can be found in `seconds`."""

    def last_changed(entry: Entry) -> float:
        paths = [os.path.join(repo.root, items.parse(each).path) for each in entry.sources]
        return max(os.path.getmtime(path) if os.path.exists(path) else inf for path in paths)

    # The likeliest first. Those that cite the same file come together, so it is parsed once.
    citing = sorted((each for each in entries if each.sources), key=last_changed, reverse=True)
    names = set[str]()
    with suppress(OutOfTime), time_limit(seconds):
        for at in range(0, len(citing), _VERIFY_BATCH):
            from gitmem.code import verify

            verdicts = verify.check(repo, citing[at : at + _VERIFY_BATCH])
            names.update(each.entry.name for each in verdicts if each.is_stale)
    return sorted(names)
