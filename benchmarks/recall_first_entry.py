"""Whether someone who adds one entry, and asks about it in their own words, gets it back.

    python benchmarks/recall_first_entry.py CLONE [--questions FILE]

The question file names the history to clone.
"""

import argparse
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from recall_quality import command, hook, measure, new_repository, plain_bm25, print_table

from gitmem.recall import refresh
from gitmem.store import layout

WAYS = {"plain FTS5 BM25": plain_bm25, "recall": command, "prompt hook": hook}


def gitmem(repo, *args):
    line = [sys.executable, "-m", "gitmem", *args]
    return subprocess.check_output(line, cwd=repo.root, text=True).strip()


def one_at_a_time(repo, entries, off_topic):
    """Each is added to a new store's seeds as a draft, and is removed before the next."""
    gitmem(repo, "init", "--no-hooks")
    rows = {name: ([], [], []) for name in WAYS}
    for entry in entries:
        body = ["--body", entry["body"]] if entry["body"] else []
        path = gitmem(repo, "add", "knowledge", entry["title"], *body)
        refresh.refresh(repo)
        questions = {ask: [layout.name_of(path).removesuffix("/content")] for ask in entry["asks"]}
        for name, way in WAYS.items():
            outcomes = measure(way(repo), questions, off_topic)
            for total, part in zip(rows[name], outcomes, strict=True):
                total += part
        Path(repo.root, path).unlink()
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("clone", type=Path)
    default = Path(__file__).with_name("recall-first-entry.toml")
    parser.add_argument("--questions", type=Path, default=default)
    parser.add_argument("--misses", action="store_true", help="list what recall got wrong")
    args = parser.parse_args()
    labelled = tomllib.loads(args.questions.read_text(encoding="utf-8"))
    entries, off_topic, rows = labelled["entry"], labelled["off_topic"], {}
    with tempfile.TemporaryDirectory() as folder:
        bare = new_repository(Path(folder, "bare"))
        whole = new_repository(Path(folder, "whole"), args.clone, labelled["revision"])
        for case, repo in (("one entry", bare), ("one entry and the history", whole)):
            for name, row in one_at_a_time(repo, entries, off_topic).items():
                rows[f"{name}, {case}"] = row
        refresh.refresh(whole)
        for name, way in WAYS.items() if "questions" in labelled else ():
            rows[f"{name}, commits"] = measure(way(whole), labelled["questions"], off_topic)
    print_table(rows, args.misses)


if __name__ == "__main__":
    main()
