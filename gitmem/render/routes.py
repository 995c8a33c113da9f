"""The blocks in instruction files: routes for agents, and rules for review bots."""

import os
import posixpath
import re
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

from gitmem.config.load import Config
from gitmem.errors import GitmemError
from gitmem.git import listing
from gitmem.git.listing import real_path
from gitmem.git.repo import Repo
from gitmem.markdown import sections
from gitmem.markdown.document import parse
from gitmem.render import block, outputs
from gitmem.store import layout
from gitmem.store.entry import Entry
from gitmem.store.store import Store
from gitmem.system import files
from gitmem.text.redact import redact
from gitmem.text.wording import excerpt

CLAUDE, AGENTS = "CLAUDE.md", "AGENTS.md"
# Codex's default `project_doc_max_bytes`.
CODEX_LIMIT = 32_768

# Codex reads this in place of the AGENTS.md beside it.
_OVERRIDE = "AGENTS.override.md"
_NESTED_CLAUDE = f".claude/{CLAUDE}"
# Where a team keeps the file that each clone links to an ignored AGENTS.md.
_SHARED_AGENTS = f".agents/{AGENTS}"
# Claude Code loads this beside AGENTS.md, which a CLAUDE.md would hide.
_CLAUDE_RULE = ".claude/rules/gitmem.md"
_INTRODUCTION = """\
## Project memory

This project's rules, decisions and facts are Markdown files in `.pensieve/`.

- Before exploring or changing code, ask `git mem recall "QUESTION"` or `git mem why PATH[:LINE]`.
- To keep a lesson, run `git mem add decision|knowledge|maxim "TITLE" --body "WHY" --source PATH`,
  or end the commit message with a `Decision:`, `Rejected:`, `Gotcha:` or `Rule:` line.
- Entries under `short-term/` are unreviewed drafts. Without `git mem`, search the folder.
"""
MORE_MAXIMS = f"- More are in `{layout.STORE}/{layout.FOLDERS['maxim']}/`; read them too.\n"
_NOTICE = "<!-- Written by `git mem sync-instructions`. Edit the pipelines, not this block. -->\n"
_TRIGGERS = r"(?i)\btrigger(?:s| words?| phrases?) ?[:：]|触发词 ?[:：]"
_MAX_TRIGGERS, _MAX_PURPOSE, _MAX_MAXIM, _MAX_RULE = 160, 240, 320, 1000


class Bot(NamedTuple):
    """A review bot, which reads `limit` characters of each path. New files start with `header`."""

    paths: tuple[str, ...]
    limit: int
    header: str = ""


BOTS = {
    # Not copilot-instructions.md, which Copilot's coding agent reads too.
    "copilot": Bot(
        tuple(f".github/instructions/gitmem-{n}.instructions.md" for n in range(1, 9)),
        4000,
        '---\napplyTo: "**"\nexcludeAgent: "cloud-agent"\n---\n',
    ),
    "bugbot": Bot((".cursor/BUGBOT.md",), 30_000),
    # Claude states no limit, so it gets Bugbot's.
    "claude": Bot(("REVIEW.md",), 30_000),
}
_MORE_RULES = "- More rules are in `.pensieve/`; read them too.\n"
_REVIEW_INTRODUCTION = """
<!-- Written by `git mem sync-instructions`. Edit the entries, not this block. -->

## Project rules

Flag a change that breaks one of these maxims and decisions, and name its file. A rule with paths
holds only there. Accept code with a `gitmem-allow` comment and a reason.

"""


def plan(
    repo: Repo,
    config: Config,
    store: Store,
    read: outputs.Reader,
    *,
    paths: Sequence[str] = (),
    introduce: bool = True,
) -> outputs.Plan:
    """Plan the blocks of `paths`, or by default of the files that the settings choose.

    Without `introduce`, a file that has no block yet is left out. One file with bad markers fails
    the whole plan, so that none is written.
    """
    wanted, importer = [real_path(repo, path) for path in paths], ""
    for path in wanted:
        outputs.require_room(path, read(path), block.ROUTES)
    if not paths:
        wanted, importer = _targets(repo, config)
    planned: outputs.Plan = {}
    maxims = _maxim_lines(store, config.routes.maxims_budget) if config.routes.maxims else ""
    for path in wanted:
        file = files.decode(read(path) or b"", path)
        if introduce or block.find(file.text, block.ROUTES, path):
            body = _body(store, file.text, maxims)
            planned[path] = file.encode(block.splice(file.text, block.ROUTES, body, path))
    if planned and importer and importer not in wanted:
        file = files.decode(read(importer) or b"", importer)
        if (text := block.remove(file.text, block.ROUTES, importer)) != file.text:
            planned[importer] = file.encode(text)
    if not paths:
        # A bot's file may be a link to one that has the routes.
        bots = config.routes.reviewers
        planned |= _reviews(repo, bots, store, lambda path: planned.get(path) or read(path))
    return planned


def files_with_block(repo: Repo, config: Config) -> list[str]:
    return [path for path in _targets(repo, config)[0] if _has_block(repo, path)]


def warnings(repo: Repo, planned: outputs.Plan) -> list[str]:
    """Warn of what would keep an agent from reading the routes. Call it before writing the plan."""
    messages = []
    agents, override = (os.path.realpath(os.path.join(repo.root, n)) for n in (AGENTS, _OVERRIDE))
    written = {os.path.realpath(repo.path(path)): data for path, data in planned.items()}
    for name, real in ((AGENTS, agents), (_OVERRIDE, override)):
        file = files.decode(written.get(real, b""), name)
        span = block.find(file.text, block.ROUTES, name)
        if span and len(file.encode(file.text[: span.end].rstrip())) > CODEX_LIMIT:
            messages.append(
                f"the routes end past byte {CODEX_LIMIT:,} of {name}, where Codex cuts it off; "
                "move the block, with its markers, nearer the top"
            )
    hidden = agents in written and override not in written and os.path.isfile(override)
    if hidden and not _has_block(repo, _OVERRIDE):
        messages.append(
            f"{_OVERRIDE} hides {AGENTS}, and so the routes, from Codex; "
            f"`git mem sync-instructions --file {_OVERRIDE}` puts them there too"
        )
    if any(MORE_MAXIMS.strip().encode() in data for data in planned.values()):
        messages.append("not every maxim fits in the routes block; raise routes.maxims_budget")
    for path in (path for path, data in planned.items() if _MORE_RULES.strip().encode() in data):
        messages.append(f"not every rule fits in what a review bot reads of {path}; retire some")
    if CLAUDE in planned and not _exists(repo, CLAUDE) and (others := _agents_files(repo)):
        messages.append(
            f"a new {CLAUDE} hides {others[0]} from Claude Code; "
            f"add a line `@{others[0]}` to keep both"
        )
    return messages


def _targets(repo: Repo, config: Config) -> tuple[list[str], str]:
    """The files for the block, and the one, if any, that gets it by importing another."""
    named, importer = config.routes.files, ""
    if named and config.origins["routes.target"] != "command line":
        paths = [outputs.configured_path(repo, "routes.files", path) for path in named]
    else:
        paths, importer = _for_target(repo, config.routes.target)
    # These are kept current only once they have been given a block.
    optional = (_OVERRIDE, _SHARED_AGENTS, _CLAUDE_RULE)
    paths += [real_path(repo, name) for name in optional if _has_block(repo, name)]
    return list(dict.fromkeys(paths)), importer


def _for_target(repo: Repo, setting: str) -> tuple[list[str], str]:
    is_nested = _exists(repo, _NESTED_CLAUDE) and not _exists(repo, CLAUDE)
    claude = _NESTED_CLAUDE if is_nested else CLAUDE
    names = {"claude": [claude], "agents": [AGENTS]}.get(setting, [claude, AGENTS])
    if setting == "auto":
        if present := [name for name in names if _exists(repo, name)]:
            names = present
        elif _agents_files(repo) or _is_reserved(repo, AGENTS):
            # Claude Code reads AGENTS.md files, in any folder, only in a project with no CLAUDE.md.
            names = [AGENTS]
    paths, importer = [real_path(repo, name) for name in names], ""
    if claude in names and _imports_agents(repo, claude):
        paths, importer = [real_path(repo, AGENTS)], paths[0]
    if setting == "auto":
        fallback = _SHARED_AGENTS if _exists(repo, _SHARED_AGENTS) else _CLAUDE_RULE
        paths = [p for p in paths if not _is_reserved(repo, p)] or [real_path(repo, fallback)]
    return paths, importer


def _agents_files(repo: Repo) -> list[str]:
    nested = listing.states(repo, f":(glob)*/**/{AGENTS}", new=True)
    return [AGENTS] if _exists(repo, AGENTS) else [path for _, path in nested]


def _is_reserved(repo: Repo, path: str) -> bool:
    """Whether the name is free but ignored by git, and so meant for a personal or linked file."""
    return not _exists(repo, path) and listing.is_ignored(repo, path)


def _exists(repo: Repo, path: str) -> bool:
    return os.path.lexists(os.path.join(repo.root, path))


def _has_block(repo: Repo, path: str) -> bool:
    with suppress(GitmemError):
        return block.ROUTES in files.text_or_empty(repo.path(path))
    return False


def _imports_agents(repo: Repo, claude: str) -> bool:
    """Whether a CLAUDE.md imports AGENTS.md, or is a link to it."""
    file = files.read_text(repo.path(claude), claude)
    text = files.with_lf(file.text) if file else ""
    agents = posixpath.relpath(AGENTS, posixpath.dirname(claude) or ".")
    # A symlink that was checked out as a plain file contains its target.
    if text.removeprefix("./") == agents:
        return True
    return bool(re.search(rf"(?<!\S)@(?:\./)?{re.escape(agents)}(?!\S)", parse(text).visible))


def is_routed(store: Store, entry: Entry, layer: str = "pipeline") -> bool:
    is_active = entry.layer == layer and entry.readable and entry.status == "active"
    return is_active and store.is_live(entry)


def _body(store: Store, text: str, maxims: str) -> str:
    """Render the routes block. It leaves out a pipeline that Pensieve's block in `text` routes."""
    after_start = text.partition(f"<!-- {block.PENSIEVE}:start -->")[2]
    inside, end, _ = after_start.partition(f"<!-- {block.PENSIEVE}:end -->")
    routed_elsewhere = inside if end else ""
    routes = "".join(
        _route(entry)
        for entry in store
        if is_routed(store, entry) and f"{entry.name}.md" not in routed_elsewhere
    )
    parts = [_NOTICE, _INTRODUCTION]
    if maxims:
        parts += ["Hold to these maxims:\n", maxims]
    if routes:
        parts += ["When a task matches a route, read that pipeline first and follow it:\n", routes]
    # Formatters want a blank line on each side of a comment.
    return "\n".join(["", *parts, ""])


def _maxim_lines(store: Store, budget: int) -> str:
    """List the maxims in `budget` bytes. Conclusions are dropped first, and then whole maxims."""
    maxims = [entry for entry in store if is_routed(store, entry, "maxim")]
    whole = [_maxim(entry, sections.summary(store.text(entry))) for entry in maxims]
    brief = [_maxim(entry, "") for entry in maxims]
    for text in ("".join(whole), "".join(brief)):
        if len(text.encode()) <= budget:
            return text
    sizes = list(accumulate(len(line.encode()) for line in brief))
    return "".join(brief[: bisect_right(sizes, budget - len(MORE_MAXIMS))]) + MORE_MAXIMS


def _reviews(repo: Repo, chosen: list[str], store: Store, read: outputs.Reader) -> outputs.Plan:
    """Give the chosen bots as many rules as they read, and remove the block from other files."""

    def with_block(text: str, lines: str, path: str) -> str:
        return block.splice(text, block.REVIEW, f"{_REVIEW_INTRODUCTION}{lines}\n", path)

    planned = _without_reviews(repo, read)
    rules = _review_lines(store) if chosen else []
    for bot in (BOTS[name] for name in BOTS if name in chosen):
        waiting = list(rules)
        for name in bot.paths:
            if not waiting:
                break
            path = outputs.configured_path(repo, "routes.reviewers", name)
            # A commit could never hold it, and so would be refused for ever.
            if listing.is_ignored(repo, path):
                raise GitmemError(f"git ignores {path}", "track it, or change routes.reviewers")
            file = files.decode(read(path) or b"", path)
            text = file.text or bot.header
            lines, room = "", bot.limit - _size(with_block(text, _MORE_RULES, path))
            for rule in list(waiting):
                if _size(rule) <= room:
                    lines, room = lines + rule, room - _size(rule)
                    waiting.remove(rule)
            lines += _MORE_RULES if waiting and name == bot.paths[-1] else ""
            planned[path] = file.encode(with_block(text, lines, path))
    return planned


def _size(text: str) -> int:
    """The length of text with CRLF ends, so that every checkout divides the rules alike."""
    return len(files.with_lf(text)) + text.count("\n")


def _without_reviews(repo: Repo, read: outputs.Reader) -> outputs.Plan:
    """Plan each bot's files without the block. A file that cannot be read is skipped."""
    emptied = {}
    for bot in BOTS.values():
        for name in bot.paths:
            with suppress(GitmemError):
                if block.REVIEW.encode() in (read(name) or b""):
                    path = real_path(repo, name)
                    file = files.decode(read(path) or b"", name)
                    text = block.remove(file.text, block.REVIEW, name)
                    emptied[path] = b"" if files.with_lf(text) == bot.header else file.encode(text)
    return emptied


def _review_lines(store: Store) -> list[str]:
    """A line for each rule, by priority: maxims, the newest decisions, then starter entries."""
    maxims = [entry for entry in store if is_routed(store, entry, "maxim")]
    decisions = [entry for entry in store if is_routed(store, entry, "decision")]
    decisions.sort(key=lambda entry: layout.slug_of(entry.name), reverse=True)
    rules = sorted(maxims + decisions, key=lambda entry: entry.is_starter)
    return [redact(_maxim(e, sections.summary(store.text(e)), _MAX_RULE)) for e in rules]


def _maxim(entry: Entry, conclusion: str, limit: int = _MAX_MAXIM) -> str:
    text = entry.title
    if conclusion not in text:
        text = conclusion if text in conclusion else f"{text.rstrip('.。')}. {conclusion}"
    places = (("not in " if g[0] == "!" else "in ") + _as_code(g.lstrip("!")) for g in entry.scope)
    scope = f" ({', '.join(places)})" if entry.scope else ""
    return f"- {_as_code(entry.path)}{scope}: {_as_text(text, limit)}\n"


def _route(entry: Entry) -> str:
    purpose, *triggers = re.split(_TRIGGERS, entry.field("description"), maxsplit=1)
    when = "".join(triggers).strip().rstrip(".。")
    when = when or layout.slug_of(entry.name).removeprefix("run-when-").replace("-", " ")
    purpose = _as_text(purpose.strip() or entry.title, _MAX_PURPOSE)
    return f"- When: {_as_text(when, _MAX_TRIGGERS)} → {_as_code(entry.path)}: {purpose}\n"


def _as_code(path: str) -> str:
    safe = (char if char.isprintable() and char not in "`<" else "?" for char in path)
    return f"`{''.join(safe)}`"


def _as_text(text: str, limit: int) -> str:
    """Escape markup, markers, links, and `@path`, which Claude Code would import."""
    text = excerpt(text.replace("`", ""), limit).replace("\\", "\\\\")
    text = text.replace("<", "&lt;").replace("-->", "--&gt;").replace("[", "\\[")
    return re.sub(r"(?<![A-Za-z0-9])@\S+", r"`\g<0>`", text)
