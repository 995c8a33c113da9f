"""How many commit-time warnings a real history raises, and whether a changed fact still does.

Each lesson that capture finds in a commit is taken as a reviewed entry. Undoing that commit changes
its fact, and the next edits of the files that it cites are ordinary work. `--facts` adds entries as
someone would write them, each with an edit that makes it untrue.
"""

import argparse
import tomllib
from collections import Counter
from functools import cache
from itertools import islice
from pathlib import Path

from gitmem.capture import sources
from gitmem.capture.lessons import mine
from gitmem.code.invalidated import Topic, is_touched
from gitmem.code.outline import Outline
from gitmem.git import changes, commits
from gitmem.git.repo import Repo
from gitmem.store import items

LATER_EDITS = 12
THRESHOLD = 0.6


class History:
    def __init__(self, repo, show):
        self.repo, self.show, self.counts = repo, show, Counter()
        self.outline = cache(lambda blob, path: Outline(path, repo.blobs([blob])[0] or b""))

    def later(self, commit, source):
        """The versions before and after each of the next edits that change a source."""
        edits = changes.log(self.repo, "--no-renames", f"{commit}..HEAD", paths=[source.path])
        for edit in edits[::-1][:LATER_EDITS]:
            old, new = (self.outline(blob, source.path) for blob in (edit.old_id, edit.new_id))
            if differ(old, new, source.symbol):
                yield edit.commit, old, new

    def replay(self, kind, topic, commit, cited):
        """One warning for an entry at a commit, as if it were accepted after each."""
        warned = {}
        for source in cited:
            for later, old, new in self.later(commit, source):
                touched = is_touched(topic, old, new, source.symbol)
                warned[later] = warned.get(later) or touched
        self.counts[kind, "changes"] += len(warned)
        self.counts[kind, "warnings"] += sum(warned.values())

    def judge(self, kind, title, caught):
        self.counts[kind, "facts"] += 1
        self.counts[kind, "caught"] += caught
        if self.show and not caught:
            print(f"missed, {kind}: {title}")

    def captured(self, commit, lesson, diffs):
        cited = map(items.parse, sources.cite(self.repo, diffs, lesson.quotes, commit.id))
        cited = [source for source in cited if source.fingerprint]
        undone = [
            (*(self.outline(f"{rev}:{s.path}", s.path) for rev in (commit.id, f"{commit.id}^")), s)
            for s in cited
        ]
        undone = [(now, then, s.symbol) for now, then, s in undone if differ(now, then, s.symbol)]
        if not undone:
            return
        text = "\n\n".join(quote.text for quote in lesson.quotes)
        edited = [line for diff in diffs for h in diff.hunks for line in (*h.removed, *h.added)]
        for kind, lines in (("captured", edited), ("captured, commit gone", ())):
            topic = Topic.of(lesson.title, text, lines)
            self.replay(kind, topic, commit.id, cited)
            caught = any(is_touched(topic, *each) for each in undone)
            self.judge(kind, f"{commit.id[:10]} {lesson.title}", caught)

    def written(self, commit, fact):
        source, topic = items.parse(fact["source"]), Topic.of(fact["title"], fact["body"])
        old = self.outline(f"{commit}:{source.path}", source.path)
        [name] = old.lookup(source.symbol) if source.symbol else [""]
        self.replay("written", topic, commit, [source._replace(symbol=name)])
        code = "\n".join(old.excerpt(name))
        for was, now in fact["untrue"]:
            new = Outline(source.path, old.text.replace(code, code.replace(was, now, 1)).encode())
            assert differ(old, new, name), (fact["title"], was)
            self.judge("written", f"{fact['title']}: {was}", is_touched(topic, old, new, name))


def differ(old, new, name):
    return bool(old.content and old.fingerprint(name)) and (
        old.fingerprint(name) != new.fingerprint(name)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone")
    parser.add_argument("--entries", type=int, default=40, help="how many lessons to take")
    parser.add_argument(
        "--skip", type=int, default=300, help="the newest commits to take none from"
    )
    parser.add_argument("--facts", metavar="PROJECT", help="a table of stale-facts.toml")
    parser.add_argument("--show", action="store_true", help="name each fact that was missed")
    args = parser.parse_args()
    repo = Repo.find(args.clone) or parser.error(f"{args.clone} is not a git work tree")
    past = History(repo, args.show)
    log = commits.log(repo, "--no-merges", "--min-parents=1", f"--skip={args.skip}", "HEAD")
    changes = (mine(commit, THRESHOLD) for commit in log)
    for found in islice((each for each in changes if each.lessons), args.entries):
        past.captured(found.commit, found.lessons[0], found.diffs)
        past.outline.cache_clear()
    if args.facts:
        facts = tomllib.loads(Path(__file__).with_name("stale-facts.toml").read_text())
        project = facts[args.facts]
        for fact in project["entries"]:
            past.written(project["commit"], fact)
    for kind in dict.fromkeys(kind for kind, _ in past.counts):
        n = {name: past.counts[kind, name] for name in ("changes", "warnings", "facts", "caught")}
        print(
            f"{kind}: {n['warnings']} warnings for {n['changes']} changes"
            f" ({n['warnings'] / max(n['changes'], 1):.0%}); {n['caught']} of {n['facts']} facts"
        )


if __name__ == "__main__":
    main()
