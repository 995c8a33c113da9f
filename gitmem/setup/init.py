"""Setting a repository up: a store with its folders, seed entries and .gitignore, and the hooks.

Nothing is overwritten, so a second run changes nothing.
"""

import os
import posixpath
from collections import Counter
from pathlib import Path

import gitmem
from gitmem.config.load import Config
from gitmem.errors import GitmemError
from gitmem.git import listing
from gitmem.git.listing import real_path
from gitmem.git.repo import Repo
from gitmem.render.refresh import refresh
from gitmem.setup import SetupOutcome, githooks, pensieve
from gitmem.store import entry, layout
from gitmem.store.entry import INSTRUCTIONS, PROPOSED, RECORD, RETIRED
from gitmem.store.snapshot import load_store
from gitmem.store.store import Store
from gitmem.store.write import is_taken
from gitmem.system import files
from gitmem.text.wording import count, first_few

# Each seed's name in a store, and its file in pipelines/.
SEEDS = {
    "pipelines/run-when-committing": "run-when-committing.md",
    "pipelines/run-when-refactoring": "run-when-refactoring.md",
    "pipelines/run-when-reviewing-code": "run-when-reviewing-code.md",
    "knowledge/taste-review/content": "taste-review.md",
}
LAYER_FOLDERS = [f"{layout.STORE}/{folder}" for folder in layout.LAYERS]
IGNORE_FILE = f"{layout.STORE}/.gitignore"


def run(repo: Repo, config: Config, hooks: githooks.Plan) -> SetupOutcome:
    """Set the repository up. The caller must hold the repository's lock."""
    outcome = SetupOutcome()
    require_checked_out(repo)
    if not layout.has_store(repo) and (error := layout.hidden_store_error(repo)):
        raise error
    _set_up_store(repo, outcome)
    refreshed = refresh(repo, config, "init")
    outcome.done.extend(f"Updated {path}" for path in refreshed.written)
    outcome.to_stage.extend(refreshed.written)
    outcome.warnings.extend(refreshed.warnings)
    githooks.install(repo, hooks, outcome)
    store = load_store(repo)
    outcome.warnings += [f"{e.path} is skipped: {e.read_error}" for e in store.skipped_records]
    if store.records:
        outcome.hints.append(
            f"Found {describe_records(store)}.\n"
            'They are read where they are: try `git mem recall "QUESTION"` or `git mem list --all`.'
        )
    ignored = [path for path in outcome.to_stage if listing.is_ignored(repo, path)]
    if layout.STORE in ignored:
        outcome.warnings.append(f"git ignores {layout.STORE}/, so the memory stays on this machine")
    outcome.to_stage = [path for path in outcome.to_stage if path not in ignored]
    return outcome


def describe_records(store: Store) -> str:
    records = [record for record in store.records.values() if record.origin == RECORD]
    instructions = [file.path for file in store.records.values() if file.origin == INSTRUCTIONS]
    parts = []
    if records:
        folders = {(posixpath.dirname(record.path) or ".") + "/" for record in records}
        outermost = [top for top in sorted(folders) if not top.startswith(tuple(folders - {top}))]
        standings = Counter(map(store.standing, records))
        others = ", ".join(f"{standings[s]} {s}" for s in (PROPOSED, RETIRED) if standings[s])
        found = f"{count(len(records), 'decision record')} in {first_few(outermost)}"
        parts.append(f"{found} ({others})" if others else found)
    if instructions:
        nearest = first_few(sorted(instructions, key=lambda path: path.count("/")))
        parts.append(f"{count(len(instructions), 'instruction file')} ({nearest})")
    return " and ".join(parts)


def _set_up_store(repo: Repo, outcome: SetupOutcome) -> None:
    is_new = not layout.has_store(repo)
    adopted = seeded_by_pensieve(repo)
    old_stores = [folder.path for folder in pensieve.find(repo) if folder.data]
    make_folders(repo)
    added = []
    if not adopted and not old_stores:
        for name in missing_seeds(repo):
            if files.create(repo.path(seed_path(name)), seed_content(name)):
                added.append(seed_path(name))
    if is_new:
        contents = " with three pipelines and the review criteria" if added else ""
        outcome.done.append(f"Created {layout.STORE}/{contents}")
    else:
        outcome.done.extend(f"Added {path}" for path in added)
    has_pensieve_state = adopted and os.path.lexists(repo.path(layout.STATE_FILE))
    if ignore := ignore_file(repo, state_file=not has_pensieve_state):
        files.write(repo.path(IGNORE_FILE), ignore)
        if not is_new:
            outcome.done.append(f"Updated {IGNORE_FILE}")
    if outcome.done:
        outcome.to_stage.append(layout.STORE)
    if adopted:
        entries = len(load_store(repo))
        outcome.hints.append(f"Adopted the Pensieve store as it is, with its {entries} entries.")
    outcome.warnings.extend(
        f"{path}/ holds an older Pensieve store; `git mem migrate` moves it in"
        for path in old_stores
    )


def seed_content(name: str) -> bytes:
    package = Path(gitmem.__file__).parent
    # The wheel has pipelines/ as seeds/. An editable install runs from the checkout.
    folder = package / "seeds" if (package / "seeds").is_dir() else package.parent / "pipelines"
    return (folder / SEEDS[name]).read_bytes().replace(b"\r\n", b"\n")


def seed_path(name: str) -> str:
    return layout.path_of(name, short_term=False)


def missing_seeds(repo: Repo) -> list[str]:
    return [name for name in SEEDS if not is_taken(repo, name)]


def seeded_by_pensieve(repo: Repo) -> bool:
    """Whether the store has seed entries, and none of them is tagged `gitmem`."""
    present = [path for path in map(seed_path, SEEDS) if os.path.isfile(repo.path(path))]
    for path in present:
        with open(repo.path(path), "rb") as file:
            if "gitmem" in entry.parse(path, file.read(entry.MAX_ENTRY_BYTES)).tags:
                return False
    return bool(present)


def tracked_files(repo: Repo) -> list[tuple[str, str]]:
    """The state and the path of each file of the store in the index."""
    return listing.states(repo, real_path(repo, layout.STORE))


def require_checked_out(repo: Repo) -> None:
    """Refuse a sparse checkout that hides the store, where a seed would replace the team's."""
    for state, path in tracked_files(repo):
        if state == listing.LEFT_OUT and not os.path.lexists(repo.path(path)):
            cause = f"this sparse checkout leaves out files of {layout.STORE}/"
            raise GitmemError(cause, f"run `git sparse-checkout add {layout.STORE}`")


def missing_folders(repo: Repo) -> list[str]:
    return [folder for folder in LAYER_FOLDERS if not os.path.isdir(repo.path(folder))]


def make_folders(repo: Repo) -> None:
    short_term = [f"{layout.STORE}/{layout.SHORT_TERM}{folder}" for folder in layout.LAYERS]
    for path in LAYER_FOLDERS + short_term:
        os.makedirs(repo.path(path), exist_ok=True)


def ignore_file(repo: Repo, *, state_file: bool) -> bytes | None:
    """The store's .gitignore with the lines that it lacks, or None if it lacks none."""
    file = files.read_text(repo.path(IGNORE_FILE), IGNORE_FILE) or files.Text("")
    listed = {line.strip().strip("!/") for line in files.split_lines(file.text)}
    # Without its slash, the pattern would also hide an entry such as maxims/state.md.
    wanted = [".state/", "/state.md"] if state_file else [".state/"]
    lines = [line for line in wanted if line.strip("/") not in listed]
    if not lines:
        return None
    newline = files.newline_of(file.text)
    gap = newline if file.text and not file.text.endswith(("\n", "\r")) else ""
    return file.encode(file.text + gap + "".join(line + newline for line in lines))
