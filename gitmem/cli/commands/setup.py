"""`git mem init`, `doctor`, `migrate` and `upgrade`: set a repository up and keep it so."""

import os
import shlex

from gitmem import __version__
from gitmem.cli import output
from gitmem.cli.context import Args
from gitmem.cli.frame import Block, ExitCode, Output, argument, at_most_one, formats, switch
from gitmem.git.repo import without_credentials
from gitmem.markdown.statements import statements
from gitmem.render import refresh
from gitmem.setup import githooks, init, origin, upgrade
from gitmem.setup.doctor import INFO, Issue, examine
from gitmem.setup.migrate import Migration
from gitmem.store import layout
from gitmem.store.findings import ERROR, WARNING
from gitmem.store.snapshot import load_store
from gitmem.system import files

_HEADINGS = {ERROR: "Must fix", WARNING: "Should fix", INFO: "Info"}
_URL = "gitmem's git URL, for pre-commit (default: the one it was installed from)"


@at_most_one(
    switch("--direct", "install plain git hooks, without pre-commit"),
    switch("--no-hooks", "install no git hook, and edit the pre-commit config only for --repo"),
)
@argument("--repo", "URL", _URL, dest="url")
@argument("--rev", "TAG", "the tag or commit of gitmem to fetch")
def run_init(args: Args) -> Output:
    """It overwrites nothing, and adopts a Pensieve store as it is."""
    with (repo := args.repo).lock():
        hooks = githooks.plan(repo, args.url, args.rev, hooks=not args.no_hooks, direct=args.direct)
        outcome = init.run(repo, args.config, hooks)
    yield vars(outcome)
    yield from outcome.done or ["Nothing to change."]
    if args.format == "text":
        output.warn(*outcome.warnings)
    yield from (Block(f"\n{hint}") for hint in outcome.hints)
    if not outcome.done:
        return
    yield from ("", "Next:")
    store = load_store(repo)
    if any(statements(store.text(guide)) for guide in store.instructions):
        yield "  git mem adopt --with claude      # or codex, gemini: draft checks from your guides"
        yield "  git mem refine --short-term      # promote the drafts that you agree with"
    if paths := [files.relative(os.path.join(repo.root, path)) for path in outcome.to_stage]:
        yield f"  git add {shlex.join(paths)}"
        yield "  git commit -m 'Add project memory'"
    if repo.commit_id("HEAD"):
        yield "  git mem self-improve --history   # draft entries from past commits"
    yield "  git mem install claude           # give an agent the memory; -h lists the others"


@switch("--strict", "exit 1 if the status is FAIL")
def run_doctor(args: Args) -> Output:
    """It changes no entry, and ends with the command to run next."""
    diagnosis = examine(args.repo)
    yield diagnosis._asdict() | {"findings": [issue._asdict() for issue in diagnosis.findings]}
    yield from (f"State:  {diagnosis.state}", f"Status: {diagnosis.status}", "")
    yield from (f"{name:<13}{line}" for name, line in diagnosis.checks.items())
    for severity, heading in _HEADINGS.items():
        found = [issue for issue in diagnosis.findings if issue.severity == severity]
        yield from ("", f"{heading} ({len(found)})")
        for rule in dict.fromkeys(issue.rule for issue in found):
            lines = [_issue_line(issue) for issue in found if issue.rule == rule]
            yield from output.indented(lines, most=8, see="; --format json lists them all")
    by_hand = "nothing to do" if diagnosis.status == "PASS" else "fix the above"
    yield from ("", f"Next: {diagnosis.next or by_hand}")
    yield ExitCode(args.strict and diagnosis.status == "FAIL")


def _issue_line(issue: Issue) -> str:
    place = f"{issue.path}:{issue.line}" if issue.line else issue.path
    text = f"{issue.message} [{issue.rule}]"
    return f"{place}: {text}" if place else text


@switch("--dry-run", "list the changes; make none")
def run_migrate(args: Args) -> Output:
    """It moves legacy folders into .pensieve/, restores missing folders and seeds, fills in front
    matter, and replaces Pensieve's instruction block. `git mem refine --undo` takes it back.
    """
    with args.repo.lock():
        migration = Migration(args.repo, args.config)
        backup, warnings = ("", []) if args.dry_run else migration.apply()
    output.warn(*warnings)
    actions = [action._asdict() for action in migration.actions]
    yield {"dry_run": args.dry_run, "actions": actions, "backup": backup or None}
    for verb, path, why, to in migration.actions:
        yield f"{verb:6}  {path}" + (f" -> {to}" if to else "") + (f"  ({why})" if why else "")
    if not migration.needed:
        yield "Nothing to migrate."
    elif args.dry_run:
        yield from ("", "Nothing was changed. To make these changes, run `git mem migrate`.")
    elif backup:
        yield from ("", f"The old files are in {backup}; `git mem refine --undo` restores them.")
        yield "Next: git mem doctor"


@argument("--rev", "TAG", "go to this tag, branch or commit")
@switch("--dry-run", "say what would change")
@formats()
def run_upgrade(args: Args) -> Output:
    """It reinstalls from the same URL or path with the same installer, and moves our `rev` in the
    pre-commit config. It touches no entry.
    """
    repo, installed_from = args.repo_if_any, origin.find()
    reinstall = upgrade.plan_reinstall(installed_from, args.rev)
    repin = upgrade.plan_repin(repo, installed_from, args.rev) if repo else None
    if repo and layout.has_store(repo) and not args.dry_run:
        # Now, because the installer replaces the modules that this imports as it goes.
        note = f"from gitmem {__version__}"
        refresh.write_state(repo, args.config, load_store(repo), "upgrade", note)
    if repo and not args.dry_run and upgrade.refresh_direct_hooks(repo):
        yield "The direct hooks run the installed gitmem, so they follow it"
    source = without_credentials(reinstall.source)
    if not reinstall.commands:
        yield reinstall.reason
    elif args.dry_run:
        yield f"Would install {source}"
    else:
        output.note(f"installing {source}")
        upgrade.install(reinstall)
        yield f"Installed {source}"
    if not (repo and repin):
        return
    change = f"our rev in {repin.file} from {repin.old.rev} to {repin.new.rev}"
    if repin.new == repin.old:
        yield f"Our rev in {repin.file} is up to date"
    elif args.dry_run:
        yield f"Would move {change}"
    else:
        upgrade.write_repin(repo, repin)
        yield f"Moved {change}; stage it before you commit"
