"""Examining a repository: its store, and whether everything around it is set up."""

import os
import platform
import time
from collections.abc import Iterable, Iterator
from datetime import date
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

from gitmem.actions.lint import with_repairs
from gitmem.actions.verify import verify
from gitmem.code import FRESH, NOT_CHECKED, dead_names
from gitmem.config.load import Config, load
from gitmem.errors import GitmemError
from gitmem.git import listing
from gitmem.git.repo import Repo
from gitmem.hindsight import connection
from gitmem.hindsight.outbox import status
from gitmem.recall import embedding
from gitmem.render import graph, outputs, refresh, routes
from gitmem.setup import githooks, init, origin, pensieve
from gitmem.setup.agents import reach
from gitmem.setup.githooks import framework, hookconfig, lefthook, scripts
from gitmem.store import layout
from gitmem.store.entry import RECORD_STATUSES
from gitmem.store.findings import ERROR, WARNING, tally
from gitmem.store.snapshot import Snapshot, load_store
from gitmem.store.store import Store
from gitmem.text.wording import count

INFO = "info"
NO_STORE, NO_FOLDER, NO_SEED = "missing-store", "missing-folder", "missing-seed"
INIT, MIGRATE = "git mem init", "git mem migrate"
_JJ_WARNING = (
    "jj runs no git hooks, so its commits are not checked; "
    "run `git mem check --since origin/main` before you push, and in CI"
)
_NESTED_WARNING = (
    f"this store is not read, so its checks do not run; move its entries to {layout.STORE}/ "
    "at the root, and scope them with `applies`"
)
# Compiled libraries that a new Python may have no build of: (module, severity, what needs it).
# The bounds are pyproject.toml's, as another version might give other fingerprints.
_OPTIONAL = {
    "ast-grep-py>=0.51,<0.52": ("ast_grep_py", WARNING, "verifying symbols, and syntax checks"),
    "PyStemmer": ("Stemmer", INFO, "matching other forms of a word"),
}


class Issue(NamedTuple):
    """One finding, with the `command` that fixes it if there is one."""

    severity: str
    rule: str
    message: str
    command: str | None = None
    path: str | None = None
    line: int | None = None


class Diagnosis(NamedTuple):
    """The report: a line for each of the `checks`, and the `next` command to run."""

    state: str
    status: str
    checks: dict[str, str]
    findings: list[Issue]
    next: str | None


# A check yields its issues, and its line in the report.
_Check = Iterator[Issue | str]


def examine(repo: Repo) -> Diagnosis:
    """Run every check; one that cannot run is a finding. Only state.md is written."""
    config, settings = _settings(repo)
    store = load_store(repo) if layout.has_store(repo) else None
    checks: dict[str, Iterable[Issue | str]] = {
        "Store": _structure(repo, store),
        "Settings": settings,
    }
    for name, check in _STORE_CHECKS.items():
        checks[name] = ["not checked"] if store is None else check(repo, config, store)
    checks |= {name: check(repo, config) for name, check in _SETUP_CHECKS.items()}
    lines, issues = dict.fromkeys(checks, "could not be checked"), []
    for name, items in checks.items():
        try:
            for item in items:
                if isinstance(item, Issue):
                    issues.append(item)
                else:
                    lines[name] = item
        except GitmemError as error:
            severity = WARNING if name in _SETUP_CHECKS else ERROR
            issues.append(Issue(severity, "unchecked", str(error)))
    diagnosis = _diagnosis(lines, issues)
    summary = f"{diagnosis.state}, {diagnosis.status}"
    try:
        if store is not None:
            refresh.write_state(repo, config, store, "doctor", summary)
    except GitmemError as error:
        diagnosis.findings.append(Issue(INFO, "state-file", str(error)))
    return diagnosis


def _diagnosis(lines: dict[str, str], issues: list[Issue]) -> Diagnosis:
    errors = [issue for issue in issues if issue.severity == ERROR]
    warnings = [issue for issue in issues if issue.severity == WARNING]
    infos = [issue for issue in issues if issue.severity == INFO]
    rules = {issue.rule for issue in errors}
    if rules & {NO_STORE, NO_FOLDER}:
        state = "EMPTY"
    elif NO_SEED in rules:
        state = "SEEDED"
    else:
        state = "DRIFTED" if errors else "ALIGNED"
    status = "FAIL" if errors else "PASS_WITH_WARNINGS" if warnings else "PASS"
    commands = [issue.command for issue in errors or warnings if issue.command]
    # Migration fixes much at once, and may fix the rest.
    next_step = MIGRATE if MIGRATE in commands else next(iter(commands), None)
    return Diagnosis(state, status, lines, errors + warnings + infos, next_step)


def _settings(repo: Repo) -> tuple[Config, list[Issue | str]]:
    try:
        config = load(repo.root)
    except GitmemError as error:
        return Config(), ["unreadable; using defaults", Issue(ERROR, "config", str(error))]
    issues = [Issue(WARNING, "config", warning) for warning in config.warnings]
    changed = sum(map(config.is_set, config.origins))
    return config, [f"{changed} set" if changed else "defaults", *issues]


def _structure(repo: Repo, store: Store | None) -> _Check:
    init.require_checked_out(repo)
    older = [folder.path for folder in pensieve.find(repo) if folder.data]
    for path in older:
        yield Issue(ERROR, "legacy-store", "an older store, which nothing reads", MIGRATE, path)
    tracked = init.tracked_files(repo)
    if store is None:
        hidden = layout.hidden_store_error(repo)
        fix = MIGRATE if older else f"git restore {layout.STORE}" if tracked else INIT
        yield Issue(ERROR, NO_STORE, str(hidden or "there is no store"), None if hidden else fix)
        yield "none"
        return
    for name in pensieve.current_store(repo).data:
        path = f"{layout.STORE}/{name}"
        yield Issue(ERROR, "legacy-name", "Pensieve has since renamed this file", MIGRATE, path)
    # `init` adds no seed to a store that Pensieve made.
    fix = MIGRATE if older or init.seeded_by_pensieve(repo) else INIT
    for folder in init.missing_folders(repo):
        # Git drops empty folders, so a tracked store may lack those.
        if any(s == listing.TRACKED and path.startswith(f"{folder}/") for s, path in tracked):
            message = "this folder is missing, though git tracks files in it"
            yield Issue(ERROR, NO_FOLDER, message, f"git restore {folder}", folder)
        elif not tracked:
            yield Issue(ERROR, NO_FOLDER, "this folder is missing", fix, folder)
    nested = listing.states(repo, f"*/{layout.STORE}/*.md", f":!{layout.STORE}/", new=True)
    for folder in sorted({path.partition(f"/{layout.STORE}/")[0] for _, path in nested}):
        yield Issue(WARNING, "nested-store", _NESTED_WARNING, path=f"{folder}/{layout.STORE}")
    if pensieve.notes(repo):
        message = "our subagent does not read these notes until you migrate"
        yield Issue(INFO, "pensieve-notes", message, MIGRATE, pensieve.THEIR_NOTES)
    for name in init.missing_seeds(repo):
        yield Issue(ERROR, NO_SEED, "this seed is missing", fix, init.seed_path(name))
    links = sum(len(entry.links) for entry in store)
    yield f"{count(len(store), 'entry', 'entries')}, {count(links, 'link')}"


def _records(repo: Repo, config: Config, store: Store) -> _Check:
    """Check the team's own records. gitmem only reads them, so no finding is an error."""
    for record in store.skipped_records:
        _, _, problem = record.problems[0]
        yield Issue(WARNING, "skipped-record", f"skipped: {problem}", path=record.path)
    for dead in dead_names.find(repo, store, store.instructions):
        yield Issue(WARNING, f"source-{dead.state}", dead.summary, path=dead.entry.path)
    for record in store.records.values():
        if record.status not in RECORD_STATUSES and store.is_live(record):
            message = f'"{record.status}" is not a known status, so it counts as live'
            yield Issue(INFO, "unknown-status", message, path=record.path)
    is_set, is_on = config.is_set("records.paths"), bool(config.records.paths)
    if is_set and is_on and not store.records:
        yield Issue(WARNING, "config", "records.paths matches no record")
    yield init.describe_records(store) or ("off" if is_set and not is_on else "none found")


def _lint(repo: Repo, config: Config, store: Store) -> _Check:
    findings = with_repairs(repo, config, store)
    for found, repairable in findings:
        fix = MIGRATE if MIGRATE in found.message else "git mem lint --fix" if repairable else None
        yield Issue(found.severity, found.rule, found.message, fix, found.path, found.line)
    yield tally([found for found, _ in findings]) or "no problems"


def _sources(repo: Repo, config: Config, store: Store) -> _Check:
    verdicts = verify(repo, store)
    for verdict in verdicts:
        if verdict.state != FRESH:
            fix = "git mem verify" if verdict.is_stale else "git mem verify --fix"
            rule = f"source-{verdict.state}"
            yield Issue(WARNING, rule, verdict.summary, fix, verdict.entry.path)
    states = [verdict.shown_state for verdict in verdicts]
    rest = f", {states.count(NOT_CHECKED)} {NOT_CHECKED}" if NOT_CHECKED in states else ""
    yield f"{states.count(FRESH)} of {len(states)} fresh{rest}" if states else "no entry cites code"


def _review(repo: Repo, config: Config, store: Store) -> _Check:
    due = [entry for entry in store if entry.is_due(date.today(), config.review.due_days)]
    yield from (Issue(WARNING, "due", "due for review", "git mem refine", e.path) for e in due)
    yield f"{sum(entry.short_term for entry in store)} short-term, {len(due)} due"


def _routes(repo: Repo, config: Config, store: Store) -> _Check:
    if not config.routes.enabled:
        yield "off"
        return
    plan = routes.plan(repo, config, outputs.committable(repo, store), Snapshot.disk(repo).read)
    yield from _generated(repo, plan, "stale-routes", "git mem sync-instructions")
    yield from (Issue(WARNING, "hidden-routes", text) for text in routes.warnings(repo, plan))
    for path in pensieve.with_block(repo, config):
        message = "Pensieve's block stays until you migrate"
        yield Issue(INFO, "pensieve-block", message, MIGRATE, path)


def _graph(repo: Repo, config: Config, store: Store) -> _Check:
    if config.graph.enabled and config.graph.output:
        plan = graph.plan(repo, config, outputs.committable(repo, store), Snapshot.disk(repo).read)
        yield from _generated(repo, plan, "stale-graph", "git mem graph")
    else:
        yield "not tracked" if config.graph.enabled else "off"


def _generated(repo: Repo, plan: outputs.Plan, rule: str, command: str) -> _Check:
    stale = outputs.stale(plan, Snapshot.disk(repo).read)
    yield from (Issue(WARNING, rule, "our block is out of date", command, path) for path in stale)
    yield "out of date" if stale else f"current in {', '.join(plan)}"


def _libraries(repo: Repo, config: Config) -> _Check:
    advice = "add it if it has a build for this Python, or install gitmem with 3.11 to 3.14"
    lacking = []
    for requirement, (module, severity, use) in _OPTIONAL.items():
        if not find_spec(module):
            lacking.append(requirement.partition(">")[0])
            message = f"{lacking[-1]} is needed for {use}; {advice}"
            yield Issue(severity, "missing-library", message, origin.command_to_add(requirement))
    summary = f"{' and '.join(lacking)} missing" if lacking else "complete"
    yield f"{summary}, on Python {platform.python_version()}"


def _search(repo: Repo, config: Config) -> _Check:
    if not config.recall.semantic:
        yield f"by words; `{embedding.FETCH}` adds meaning"
    elif fault := embedding.fault(config.recall.model):
        add_extra = origin.command_to_add(*origin.SEMANTIC)
        fix = embedding.FETCH if embedding.is_installed() else add_extra
        yield Issue(WARNING, "search-model", fault, fix)
        yield "by words alone"
    else:
        yield f"by words and meaning ({config.recall.model})"


def _git_hooks(repo: Repo, config: Config) -> _Check:
    warning = partial(Issue, WARNING, "git-hooks")
    if fault := scripts.switched_off(repo):
        yield from ("switched off", warning(str(fault)))
        return
    if os.path.isdir(f"{repo.root}/.jj"):
        yield warning(_JJ_WARNING, path=".jj")
    file = hookconfig.read(repo)
    ours = hookconfig.configured(file)
    working = {stage: name for stage in scripts.STAGES if (name := githooks.caller(repo, stage))}
    is_direct = bool(scripts.with_block(repo))
    wanted = set(scripts.STAGES) if is_direct else {*working, *ours.stages, *lefthook.stages(repo)}
    if not wanted:
        yield from ("not set up", warning("no gitmem hook is configured", INIT, file.name))
        return
    needs_direct = scripts.redirection(repo) and not githooks.uses_lefthook(repo)
    fix = f"{INIT} --direct" if needs_direct else INIT
    for stage in sorted(wanted - working.keys(), key=scripts.STAGES.index):
        yield warning(f"the {stage} hook is not installed, or cannot start", fix)
    for script, reason in framework.harmful_scripts(repo, file):
        yield warning(f"pre-commit's {script.stage} script {reason}", INIT)
    for stage in lefthook.filtered_stages(repo):
        yield warning(f"lefthook skips gitmem when the `files` of {stage} lists none", INIT)
    yield from map(warning, githooks.problems(repo))
    if ours.stages and ours.pin is None:
        pin = f"{INIT} --repo URL --rev REV"
        message = f"with `repo: local`, teammates must install gitmem; `{pin}` pins it"
        yield Issue(INFO, "unpinned", message, path=file.name)
    how = {"directly" if name == scripts.DIRECT else f"by {name}" for name in working.values()}
    yield f"{' and '.join(working)}, run {' and '.join(sorted(how))}" if how else "not installed"


def _agent_hooks(repo: Repo, config: Config) -> _Check:
    summaries = []
    for host, integrations, routed, last_used in reach.survey(repo, config):
        working = dict.fromkeys(kind for kind, _, problem in integrations if not problem)
        state = ", ".join(working) or ("blocked" if integrations else "not installed")
        summaries.append(f"{host.name} ({state}{f'; reads {routed}' if routed else ''})")
        for kind, path, problem in integrations:
            if problem:
                yield Issue(WARNING, "agent-hooks", f"{host.title}'s {kind}: {problem}", path=path)
        if last_used:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(last_used))
            yield Issue(INFO, "agent-reach", f"hooks last answered {host.title} on {when}")
    yield ", ".join(summaries) or "none; `git mem install HOST` adds them"


def _hindsight(repo: Repo, config: Config) -> _Check:
    queue = status(repo, config)
    yield from (Issue(WARNING, "hindsight", f"{label}: {text}") for label, text in queue.stuck())
    if problem := connection.problem(config):
        severity = INFO if queue.daemon else WARNING
        yield Issue(severity, "hindsight", problem, "git mem hindsight status")
    elif queue.last_error:
        message = f"the last delivery failed: {queue.last_error}"
        yield Issue(WARNING, "hindsight", message, "git mem retain")
    state = "is not usable" if problem else f"is up; bank {queue.bank}"
    yield f"{queue.url} {state}; {queue.queued} queued" if queue.enabled else "off"


_STORE_CHECKS = {
    "Records": _records,
    "Lint": _lint,
    "Sources": _sources,
    "Review": _review,
    "Routes": _routes,
    "Graph": _graph,
}
_SETUP_CHECKS = {
    "Libraries": _libraries,
    "Search": _search,
    "Git hooks": _git_hooks,
    "Agent hooks": _agent_hooks,
    "Hindsight": _hindsight,
}
