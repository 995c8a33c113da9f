"""How often `git mem recall` finds the labelled answer, and how often it stays silent.

    python benchmarks/recall_quality.py CLONE STORE [--questions FILE]

The question file names the history to clone and the store (a `.pensieve` folder) that it is about.
"""

import argparse
import re
import shutil
import sqlite3
import subprocess
import tempfile
import tomllib
from pathlib import Path
from unittest import mock

from gitmem.git import commits
from gitmem.git.repo import Repo
from gitmem.recall import refresh, search, vocabulary
from gitmem.store import load

SMALL_STORE = 5


def new_repository(root, clone=None, revision=None):
    """With a clone, it has that history and none of its files."""
    if clone:
        subprocess.run(["git", "clone", "-q", "--shared", "--no-checkout", clone, root], check=True)
        subprocess.run(
            ["git", "-C", root, "update-ref", "--no-deref", "HEAD", revision], check=True
        )
    else:
        subprocess.run(["git", "init", "-q", root], check=True)
    return Repo.find(str(root))


def copy_entries(source, repo, paths):
    for path in paths:
        target = Path(repo.root, path)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / path.removeprefix(".pensieve/"), target)
    refresh.refresh(repo)


def plain_bm25(repo):
    """Whole files and messages, SQLite's Porter stemmer, any of the words, best BM25 first."""
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE t USING fts5(ref UNINDEXED, text, tokenize = porter)")
    store = load.work_tree(repo)
    db.executemany("INSERT INTO t VALUES (?, ?)", [(e.name, store.text(e)) for e in store])
    history = commits.log(repo, "HEAD", patches=False) if repo.commit_id("HEAD") else ()
    db.executemany("INSERT INTO t VALUES (?, ?)", [(c.id, c.message) for c in history])

    def ask(question):
        anything = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
        rows = db.execute("SELECT ref FROM t WHERE t MATCH ? ORDER BY rank LIMIT 5", (anything,))
        return [ref for (ref,) in rows]

    return ask


def command(repo):
    return lambda question: [result.ref for result in search.recall(repo, question).results]


def hook(repo):
    return lambda prompt: [result.ref for result in search.for_prompt(repo, prompt)]


def is_right(ref, labels):
    name = ref.removesuffix("/content")
    return any(name.endswith(label) or name.startswith(label) for label in labels)


def measure(ask, questions, off_topic):
    """Lists of hits and misses: right first, right within three, and silent when off topic."""
    first, within_three = {}, {}
    for question, labels in questions.items():
        right = [is_right(ref, labels) for ref in ask(question)]
        first[question], within_three[question] = any(right[:1]), any(right[:3])
    return list(first.items()), list(within_three.items()), [(p, not ask(p)) for p in off_topic]


def in_small_stores(scratch, source, paths, questions, off_topic):
    """Every entry is in one store of five, with no history."""
    rows = {command: ([], [], []), hook: ([], [], [])}
    count = -(-len(paths) // SMALL_STORE)
    for number in range(count):
        repo = new_repository(scratch / f"small-{number}")
        copy_entries(source, repo, paths[number::count])
        names = list(load.work_tree(repo).by_name)
        answerable = {
            question: labels
            for question, labels in questions.items()
            if any(is_right(name, labels) for name in names)
        }
        for way, totals in rows.items():
            for total, part in zip(totals, measure(way(repo), answerable, off_topic), strict=True):
                total += part
    return {"recall, stores of 5": rows[command], "prompt hook, stores of 5": rows[hook]}


def cell(outcomes):
    good = sum(outcome for _, outcome in outcomes)
    return f"{good}/{len(outcomes)} ({good / len(outcomes):.0%})"


def print_table(rows, misses):
    print("| Method | Right first | Right in the top three | Silent off topic |\n|---|---|---|---|")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(map(cell, row))} |")
    for name, (_, within_three, silent) in rows.items():
        if misses and name.partition(",")[0] == "recall":
            wrong = dict.fromkeys(text for text, good in within_three + silent if not good)
            print(f"\n{name}:", *wrong, sep="\n  ")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("clone", type=Path)
    parser.add_argument("store", type=Path)
    default = Path(__file__).with_name("recall-reporting.toml")
    parser.add_argument("--questions", type=Path, default=default)
    parser.add_argument("--misses", action="store_true", help="list what recall got wrong")
    args = parser.parse_args()
    labelled = tomllib.loads(args.questions.read_text(encoding="utf-8"))
    cases = labelled["questions"], labelled["off_topic"]
    paths = [f".pensieve/{entry.path}" for entry in load.folder(str(args.store.resolve()))]
    with tempfile.TemporaryDirectory() as folder:
        repo = new_repository(Path(folder, "whole"), args.clone, labelled["revision"])
        copy_entries(args.store, repo, paths)
        paths = list(load.work_tree(repo).by_path)
        rows = {"plain FTS5 BM25": measure(plain_bm25(repo), *cases)}
        rows["recall"] = measure(command(repo), *cases)
        with mock.patch.object(vocabulary, "synonyms", dict):
            rows["recall without synonyms"] = measure(command(repo), *cases)
        rows["prompt hook"] = measure(hook(repo), *cases)
        rows |= in_small_stores(Path(folder), args.store, paths, *cases)
    print_table(rows, args.misses)


if __name__ == "__main__":
    main()
