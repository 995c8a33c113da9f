"""Examining a repository: its store, and whether everything around it is set up."""

import os
import platform
import time
from collections.abc import Callable, Iterator
from datetime import date
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

from gitmem.actions.lint import with_repairs
from gitmem.actions.verify import verify
from gitmem.code import FRESH, NOT_CHECKED, dead_names
from gitmem.config import load as config_load
from gitmem.config.load import Config
from gitmem.errors import GitmemError
from gitmem.git import listing
from gitmem.git.repo import Repo
from gitmem.hindsight import connection
from gitmem.hindsight.outbox import status
from gitmem.hindsight.server import server_of
from gitmem.recall import embedding
from gitmem.render import graph, outputs, refresh, routes
from gitmem.setup import githooks, init, origin, pensieve
from gitmem.setup.agents import reach
from gitmem.setup.githooks import framework, hookconfig, lefthook, scripts
from gitmem.store import layout
from gitmem.store.entry import RECORD_STATUSES
from gitmem.store.findings import ERROR, WARNING
from gitmem.store.snapshot import Snapshot, load_store
from gitmem.store.store import Store
from gitmem.text.wording import count

MUST_FIX, SHOULD_FIX, INFO = ERROR, WARNING, "info"
NO_STORE, NO_FOLDER, NO_SEED = "missing-store", "missing-folder", "missing-seed"
INIT, MIGRATE = "git mem init", "git mem migrate"
_JJ = (
    "jj runs no git hooks, so its commits are not checked; "
    "run `git mem check --since origin/main` before you push, and in CI"
)
# Compiled libraries that a new Python may have no build of: the module, and what goes with it.
# The bounds are pyproject.toml's, as another version might give other fingerprints.
_OPTIONAL = {
    "ast-grep-py>=0.51,<0.52": ("ast_grep_py", SHOULD_FIX, "verifying symbols, and syntax checks"),
    "PyStemmer": ("Stemmer", INFO, "matching other forms of a word"),
}


class Issue(NamedTuple):
    """`command` is what to run about it, if a command helps."""

    severity: str
    rule: str
    message: str
    command: str = ""
    path: str = ""
    line: int = 0


class Result(NamedTuple):
    """`summary` is the check's one line in the report."""

    summary: str
    items: list[Issue]


class Diagnosis(NamedTuple):
    checks: dict[str, Result]

    def items(self, severity: str) -> list[Issue]:
        found = (item for result in self.checks.values() for item in result.items)
        return [item for item in found if item.severity == severity]

    @property
    def state(self) -> str:
        rules = {item.rule for item in self.items(MUST_FIX)}
        if rules & {NO_STORE, NO_FOLDER}:
            return "EMPTY"
        if NO_SEED in rules:
            return "SEEDED"
        return "DRIFTED" if rules else "ALIGNED"

    @property
    def status(self) -> str:
        if self.items(MUST_FIX):
            return "FAIL"
        return "PASS_WITH_WARNINGS" if self.items(SHOULD_FIX) else "PASS"

    @property
    def next_step(self) -> str:
        """The command for the worst findings, or "" if they have none or need none."""
        worst = self.items(MUST_FIX) or self.items(SHOULD_FIX)
        commands = [item.command for item in worst if item.command]
        # Migration fixes much at once, and may fix the rest.
        return MIGRATE if MIGRATE in commands else next(iter(commands), "")


def examine(repo: Repo) -> Diagnosis:
    """Run every check; one that cannot run is a finding. Only state.md is written."""
    config, settings = _settings(repo)
    store = load_store(repo) if layout.has_store(repo) else None
    checks = {"Store": _run_check(partial(structure, repo, store), MUST_FIX)}
    checks["Settings"] = settings
    for name, check in _STORE_CHECKS.items():
        checks[name] = Result("not checked", [])
        if store is not None:
            checks[name] = _run_check(partial(check, repo, config, store), MUST_FIX)
    for name, probe in _SETUP_CHECKS.items():
        checks[name] = _run_check(partial(probe, repo, config), SHOULD_FIX)
    diagnosis = Diagnosis(checks)
    if store is not None:
        try:
            refresh.write_state(
                repo, config, store, "doctor", f"{diagnosis.state}, {diagnosis.status}"
            )
        except GitmemError as error:
            checks["Store"].items.append(Issue(INFO, "state-file", str(error)))
    return diagnosis


def _settings(repo: Repo) -> tuple[Config, Result]:
    try:
        config = config_load.load(repo.root)
    except GitmemError as error:
        item = Issue(MUST_FIX, "config", str(error))
        return Config(), Result("unreadable; using defaults", [item])
    items = [Issue(SHOULD_FIX, "config", warning) for warning in config.warnings]
    changed = sum(map(config.is_set, config.origins))
    return config, Result(f"{changed} set" if changed else "defaults", items)


def _run_check(check: Callable[[], Result], severity: str) -> Result:
    try:
        return check()
    except GitmemError as error:
        return Result("could not be checked", [Issue(severity, "unchecked", str(error))])


def structure(repo: Repo, store: Store | None) -> Result:
    init.require_checked_out(repo)
    items = [
        Issue(MUST_FIX, "legacy-store", "an older store, which nothing reads", MIGRATE, f.path)
        for f in pensieve.find(repo)
        if f.data
    ]
    if store is None:
        if error := layout.hidden_store_error(repo):
            return Result("none", [*items, Issue(MUST_FIX, NO_STORE, str(error))])
        fix = f"git restore {layout.STORE}" if init.tracked_files(repo) else INIT
        fix = MIGRATE if items else fix
        return Result("none", [*items, Issue(MUST_FIX, NO_STORE, "there is no store", fix)])
    # `init` adds no seed to a store that Pensieve made.
    fix = MIGRATE if items or init.seeded_by_pensieve(repo) else INIT
    items += [
        Issue(MUST_FIX, "legacy-name", "Pensieve has since renamed this file", MIGRATE, path)
        for path in (f"{layout.STORE}/{name}" for name in pensieve.own_store(repo).data)
    ]
    items += _lost_folders(repo, fix)
    items += _nested_stores(repo)
    if pensieve.notes(repo):
        message = "our subagent does not read these notes until you migrate"
        items.append(Issue(INFO, "pensieve-notes", message, MIGRATE, pensieve.THEIR_NOTES))
    items += [
        Issue(MUST_FIX, NO_SEED, "this seed is missing", fix, init.seed_path(name))
        for name in init.missing_seeds(repo)
    ]
    links = sum(len(entry.links) for entry in store)
    return Result(f"{count(len(store), 'entry', 'entries')}, {count(links, 'link')}", items)


def _nested_stores(repo: Repo) -> Iterator[Issue]:
    message = (
        f"this store is not read, so its checks do not run; move its entries to {layout.STORE}/ "
        "at the root, and scope them with `applies`"
    )
    rows = listing.states(repo, f"*/{layout.STORE}/*.md", f":!{layout.STORE}/", new=True)
    for folder in sorted({path.partition(f"/{layout.STORE}/")[0] for _, path in rows}):
        yield Issue(SHOULD_FIX, "nested-store", message, path=f"{folder}/{layout.STORE}")


def _lost_folders(repo: Repo, fix: str) -> Iterator[Issue]:
    """Find missing folders. Git drops empty ones, so those of a tracked store do not count."""
    rows = init.tracked_files(repo)
    for folder in init.LAYER_FOLDERS:
        if os.path.isdir(repo.path(folder)):
            continue
        if any(state == listing.TRACKED and path.startswith(f"{folder}/") for state, path in rows):
            message = "this folder is missing, though git tracks files in it"
            yield Issue(MUST_FIX, NO_FOLDER, message, f"git restore {folder}", folder)
        elif not rows:
            yield Issue(MUST_FIX, NO_FOLDER, "this folder is missing", fix, folder)


def records(repo: Repo, config: Config, store: Store) -> Result:
    """Check the team's own records. gitmem only reads them, so no finding is an error."""
    items = [
        Issue(SHOULD_FIX, "skipped-record", f"skipped: {each.problems[0][2]}", "", each.path)
        for each in store.skipped_records
    ]
    items += [
        Issue(SHOULD_FIX, f"source-{dead.state}", dead.summary, "", dead.entry.path)
        for dead in dead_names.find(repo, store, store.instructions)
    ]
    for each in store.records.values():
        if each.status not in RECORD_STATUSES and store.is_live(each):
            message = f'"{each.status}" is not a known status, so it counts as live'
            items.append(Issue(INFO, "unknown-status", message, "", each.path))
    is_chosen = config.is_set("records.paths")
    if is_chosen and config.records.paths and not store.records:
        items.append(Issue(SHOULD_FIX, "config", "records.paths matches no record"))
    return Result(
        init.describe_records(store) or ("off" if is_chosen and not items else "none found"), items
    )


def lint(repo: Repo, config: Config, store: Store) -> Result:
    items = []
    for found, repairable in with_repairs(repo, config, store):
        fix = MIGRATE if MIGRATE in found.message else "git mem lint --fix" if repairable else ""
        items.append(Issue(found.severity, found.rule, found.message, fix, found.path, found.line))
    errors = sum(item.severity == MUST_FIX for item in items)
    summary = f"{count(errors, 'error')}, {count(len(items) - errors, 'warning')}"
    return Result(summary if items else "no problems", items)


def sources(repo: Repo, config: Config, store: Store) -> Result:
    checks, items = verify(repo, store), []
    for check in (each for each in checks if each.state != FRESH):
        rule, fix = f"source-{check.state}", "git mem verify" + ("" if check.is_stale else " --fix")
        items.append(Issue(SHOULD_FIX, rule, check.summary, fix, check.entry.path))
    states = [check.shown_state for check in checks]
    summary = f"{states.count(FRESH)} of {len(checks)} fresh"
    if NOT_CHECKED in states:
        summary += f", {states.count(NOT_CHECKED)} {NOT_CHECKED}"
    return Result(summary if checks else "no entry cites code", items)


def review(repo: Repo, config: Config, store: Store) -> Result:
    drafts = [entry for entry in store if entry.short_term]
    due = [entry for entry in drafts if entry.is_due(date.today(), config.review.due_days)]
    items = [Issue(SHOULD_FIX, "due", "due for review", "git mem refine", e.path) for e in due]
    return Result(f"{len(drafts)} short-term, {len(due)} due", items)


def routes_block(repo: Repo, config: Config, store: Store) -> Result:
    if not config.routes.enabled:
        return Result("off", [])
    read, sync = Snapshot.disk(repo).read, "git mem sync-instructions"
    planned = routes.plan(repo, config, outputs.committable(repo, store), read)
    stale = outputs.stale(planned, read)
    items = [
        Issue(SHOULD_FIX, "stale-routes", "the routes are not current", sync, p) for p in stale
    ]
    items += [Issue(SHOULD_FIX, "hidden-routes", text) for text in routes.warnings(repo, planned)]
    items += [
        Issue(INFO, "pensieve-block", "Pensieve's block stays until you migrate", MIGRATE, path)
        for path in pensieve.with_block(repo, config)
    ]
    return Result("out of date" if stale else f"current in {', '.join(planned)}", items)


def tracked_graph(repo: Repo, config: Config, store: Store) -> Result:
    if not (config.graph.enabled and config.graph.output):
        return Result("not tracked" if config.graph.enabled else "off", [])
    read, path = Snapshot.disk(repo).read, graph.path(repo, config)
    if outputs.stale(graph.plan(repo, config, outputs.committable(repo, store), read), read):
        item = Issue(SHOULD_FIX, "stale-graph", "the graph is not current", "git mem graph", path)
        return Result("out of date", [item])
    return Result(f"current in {path}", [])


def libraries(repo: Repo, config: Config) -> Result:
    advice = "add it if it has a build for this Python, or install gitmem with 3.11 to 3.14"
    lacking = {}
    for requirement, (module, severity, use) in _OPTIONAL.items():
        if not find_spec(module):
            name, fix = requirement.partition(">")[0], origin.command_to_add(requirement)
            message = f"{name} is needed for {use}; {advice}"
            lacking[name] = Issue(severity, "missing-library", message, fix)
    summary = f"{' and '.join(lacking)} missing" if lacking else "complete"
    return Result(f"{summary}, on Python {platform.python_version()}", list(lacking.values()))


def search(repo: Repo, config: Config) -> Result:
    if not config.recall.semantic:
        return Result(f"by words; `{embedding.FETCH}` adds meaning", [])
    if fault := embedding.fault(config.recall.model):
        fix = (
            embedding.FETCH if embedding.is_installed() else origin.command_to_add(*origin.SEMANTIC)
        )
        return Result("by words alone", [Issue(SHOULD_FIX, "search-model", fault, fix)])
    return Result(f"by words and meaning ({config.recall.model})", [])


def git_hooks(repo: Repo, config: Config) -> Result:
    warning = partial(Issue, SHOULD_FIX, "git-hooks")
    if fault := scripts.switched_off(repo):
        return Result("switched off", [warning(str(fault))])
    file, found = hookconfig.read(repo), scripts.find(repo)
    ours = hookconfig.configured(file)
    working = {stage: name for stage in found if (name := githooks.caller(repo, stage))}
    is_direct = any(map(scripts.has_block, found.values()))
    wanted = {*found} if is_direct else {*working, *ours.stages, *lefthook.stages(repo)}
    bypassed = [warning(_JJ, path=".jj")] if os.path.isdir(f"{repo.root}/.jj") else []
    if not wanted:
        missing = warning("no gitmem hook is configured", INIT, file.name)
        return Result("not set up", [missing, *bypassed])
    needs_direct = scripts.redirection(repo) and not githooks.uses_lefthook(repo)
    fix = f"{INIT} --direct" if needs_direct else INIT
    items = [
        warning(f"the {stage} hook is not installed, or cannot start", fix)
        for stage in found
        if stage in wanted and stage not in working
    ]
    items += [
        warning(f"pre-commit's {script.stage} script {reason}", INIT)
        for script, reason in framework.harmful_scripts(repo, file)
    ]
    items += [
        warning(f"lefthook skips gitmem when the `files` of {stage} lists none", INIT)
        for stage in lefthook.filtered_stages(repo)
    ]
    items += [*map(warning, githooks.problems(repo)), *bypassed]
    if ours.stages and ours.pin is None:
        pin = f"{INIT} --repo URL --rev REV"
        message = f"with `repo: local`, teammates must install gitmem; `{pin}` pins it"
        items.append(Issue(INFO, "unpinned", message, path=file.name))
    how = {"directly" if name == scripts.DIRECT else f"by {name}" for name in working.values()}
    summary = f"{' and '.join(working)}, run {' and '.join(sorted(how))}"
    return Result(summary if working else "not installed", items)


def agent_hooks(repo: Repo, config: Config) -> Result:
    summaries, items = [], []
    for host, integrations, routed, last_used in reach.survey(repo, config):
        working = dict.fromkeys(each.kind for each in integrations if not each.problem)
        state = ", ".join(working) or ("blocked" if integrations else "not installed")
        summaries.append(f"{host.name} ({state}{f'; reads {routed}' if routed else ''})")
        items += [
            Issue(SHOULD_FIX, "agent-hooks", f"{host.title}'s {kind}: {problem}", path=path)
            for kind, path, problem in integrations
            if problem
        ]
        if last_used:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(last_used))
            items.append(Issue(INFO, "agent-reach", f"hooks last answered {host.title} on {when}"))
    return Result(", ".join(summaries) or "none; `git mem install HOST` adds them", items)


def hindsight(repo: Repo, config: Config) -> Result:
    found = status(repo, config)
    items = [Issue(SHOULD_FIX, "hindsight", f"{label}: {text}") for label, text in found.stuck()]
    if not found.enabled:
        return Result("off", items)
    try:
        connection.check(server_of(config))
    except GitmemError as error:
        if found.daemon:
            items.append(Issue(INFO, "hindsight", "the daemon is down; the next commit starts it"))
        else:
            items.append(Issue(SHOULD_FIX, "hindsight", str(error), "git mem hindsight status"))
        return Result(f"{found.url} is not usable; {found.queued} queued", items)
    if found.last_error:
        message = f"the last delivery failed: {found.last_error}"
        items.append(Issue(SHOULD_FIX, "hindsight", message, "git mem retain"))
    return Result(f"{found.url} is up; bank {found.bank}; {found.queued} queued", items)


_STORE_CHECKS = {
    "Records": records,
    "Lint": lint,
    "Sources": sources,
    "Review": review,
    "Routes": routes_block,
    "Graph": tracked_graph,
}
_SETUP_CHECKS = {
    "Libraries": libraries,
    "Search": search,
    "Git hooks": git_hooks,
    "Agent hooks": agent_hooks,
    "Hindsight": hindsight,
}
