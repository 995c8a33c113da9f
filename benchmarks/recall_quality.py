"""How often recall finds the labelled record, and how often the prompt hook speaks needlessly.

    python benchmarks/recall_quality.py CLONE... [--set FILE] [--model FOLDER] [--keep FOLDER]

The set names the repositories to clone. Each is searched as it is after `git mem init`, with its
own decision records and its whole history.
"""

import argparse
import posixpath
import re
import sqlite3
import subprocess
import sys
import tempfile
import tomllib
from collections import defaultdict
from pathlib import Path

from gitmem.actions import index, recall
from gitmem.config.load import Config
from gitmem.git import commits
from gitmem.git.repo import Repo
from gitmem.hindsight.server import Caller
from gitmem.recall.search import Options
from gitmem.store.snapshot import Snapshot

SETS = Path(__file__).with_name("recall")
DOCUMENTS = ("*.md", "*.mdc", "*.rst", "*.adoc", ".adr-dir")
PRELOADED = ("AGENTS.md", "CLAUDE.md")


def gitmem(repo, *args):
    line = [sys.executable, "-m", "gitmem", *args]
    return subprocess.run(line, cwd=repo.root, text=True, capture_output=True, check=True).stdout


def new_repository(root, clone=None, revision=None, files=("/nothing",)):
    """With a clone, it has that history and those of its files."""
    steps = [("init", "-q", root)]
    if clone:
        steps = [
            ("clone", "-q", "--shared", "--no-checkout", clone, root),
            ("-C", root, "sparse-checkout", "set", "--no-cone", "/.pensieve", *files),
            ("-C", root, "checkout", "-q", "--detach", revision),
        ]
    for step in steps:
        subprocess.run(["git", *step], check=True, capture_output=True)
    repo = Repo.find(str(root))
    gitmem(repo, "init", "--no-hooks")
    return repo


def plain_bm25(repo, *, history):
    """Whole files and messages, SQLite's Porter stemmer, any of the words, best BM25 first."""
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE t USING fts5(ref UNINDEXED, text, tokenize = porter)")
    store = Snapshot.disk(repo).store
    texts = [(e.name, store.text(e)) for e in store.everything() if e.origin != "instructions"]
    if history and repo.commit_id("HEAD"):
        texts += [(each.id, each.message) for each in commits.log(repo, "HEAD", patches=False)]
    db.executemany("INSERT INTO t VALUES (?, ?)", texts)

    def ask(question):
        anything = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
        rows = db.execute("SELECT ref FROM t WHERE t MATCH ? ORDER BY rank LIMIT 5", (anything,))
        return [ref for (ref,) in rows]

    return ask


def command(repo, config):
    return lambda text: [each.ref for each in recall.for_question(repo, config, text).results]


def hook(repo, config):
    def ask(text):
        options = Options(loads=lambda entry: entry.path in PRELOADED)
        answer = recall.for_prompt(Snapshot.disk(repo), config, text, 1, Caller(), options)
        return [each.ref for each in answer.results]

    return ask


class Table:
    """Each cell is a list of texts, with whether each counted."""

    def __init__(self):
        self.cells = defaultdict(lambda: defaultdict(list))

    def add(self, row, column, text, counts):
        self.cells[row][column].append((text, counts))

    def print(self):
        columns = list(dict.fromkeys(column for row in self.cells.values() for column in row))
        print(f"| Method | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
        for name, row in self.cells.items():
            print(f"| {name} | {' | '.join(share(row.get(column)) for column in columns)} |")
        print()

    def print_cases(self, counts, *columns):
        for name, row in self.cells.items():
            for column in columns if "BM25" not in name else ():
                texts = [repr(text) for text, each in row.get(column, ()) if each == counts]
                print(f"{name}, {column}:", *texts, sep="\n  ")


def share(cell):
    count = sum(counts for _, counts in cell or ())
    return f"{count / len(cell):.1%} ({count}/{len(cell)})" if cell else ""


def is_right(ref, labels):
    return "/" in ref and posixpath.basename(ref).startswith(tuple(labels.split()))


def measure_search(table, name, ask, cases):
    for labels, question, task in cases:
        for kind, text in (("Questions", question), ("Tasks", task)):
            right = [is_right(ref, labels) for ref in ask(text)]
            table.add(name, f"{kind}: first", text, any(right[:1]))
            table.add(name, f"{kind}: top three", text, any(right[:3]))


def measure_hook(table, name, ask, repository, labelled):
    for labels, question, task in repository["cases"]:
        for kind, text in (("tasks", task), ("questions", question)):
            table.add(name, f"Finds, of {kind}", text, any(is_right(r, labels) for r in ask(text)))
    for labels, text in repository.get("indirect", ()):
        table.add(name, "Finds, if indirect", text, any(is_right(r, labels) for r in ask(text)))
    for kind in ("chores", "prompts"):
        for text in labelled[kind]:
            table.add(name, f"Speaks, of {kind}", text, bool(ask(text)))


def configs(model):
    yield "by words", Config()
    if model:
        config = Config()
        config.set("recall.semantic", True, "--model")
        config.set("recall.model", model, "--model")
        yield "by meaning", config


def described(clone, labelled):
    for repository in labelled["repository"]:
        asked = ["git", "-C", clone, "cat-file", "-e", repository["revision"]]
        if subprocess.run(asked, capture_output=True).returncode == 0:
            return repository
    names = ", ".join(repository["name"] for repository in labelled["repository"])
    sys.exit(f"{clone} is not a full clone of any of {names}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("clones", nargs="+", type=Path, metavar="CLONE")
    parser.add_argument("--set", type=Path, default=SETS / "reporting.toml")
    parser.add_argument("--model", help="also search by meaning, with the model in this folder")
    parser.add_argument("--keep", type=Path, help="keep the indexes here, for the next run")
    parser.add_argument("--misses", action="store_true", help="list what went wrong")
    args = parser.parse_args()
    labelled = tomllib.loads(args.set.read_text(encoding="utf-8"))
    searches, hooks = Table(), Table()
    for clone in args.clones:
        repository = described(clone, labelled)
        cases = repository["cases"]
        with tempfile.TemporaryDirectory() as folder:
            root = Path(args.keep or folder, posixpath.basename(repository["name"]))
            if not root.exists():
                new_repository(root, clone, repository["revision"], DOCUMENTS)
            repo = Repo.find(str(root))
            for name, history in (("BM25, records only", False), ("BM25, with history", True)):
                measure_search(searches, name, plain_bm25(repo, history=history), cases)
            for name, config in configs(args.model):
                index.build(repo, config)
                measure_search(searches, f"`recall` {name}", command(repo, config), cases)
                measure_hook(hooks, f"Hook {name}", hook(repo, config), repository, labelled)
    searches.print()
    hooks.print()
    if args.misses:
        searches.print_cases(False, "Questions: top three", "Tasks: top three")
        hooks.print_cases(False, "Finds, of tasks")
        hooks.print_cases(True, "Speaks, of chores", "Speaks, of prompts")


if __name__ == "__main__":
    main()
