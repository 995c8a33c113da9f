"""Where a broken link's target went, as far as git saw, and the repairs that are certain."""

import os
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from gitmem.git import changes, listing
from gitmem.git.changes import Change
from gitmem.git.repo import GitFailed, Repo
from gitmem.lint import LintHit
from gitmem.lint.rules import BROKEN_LINK, UNKNOWN_PREDECESSOR
from gitmem.markdown import frontmatter, sections
from gitmem.markdown.links import SUPERSEDES, Link, replace_links
from gitmem.store import entry as entry_parser
from gitmem.store import layout
from gitmem.store.entry import MISPLACED, Entry, target_of
from gitmem.store.resolve import SKILL_FOLDERS
from gitmem.store.snapshot import load_store
from gitmem.store.store import Store
from gitmem.system import files
from gitmem.text.keys import grouped


class LostTargets:
    """Where files went, by the renames and deletions in `history`, which is oldest first."""

    def __init__(self, repo: Repo, store: Store, history: Sequence[Change]) -> None:
        self._repo = repo
        self._store = store
        self._moves = {change.old_path: change for change in history if change.status in "DR"}
        entries = [entry_parser.parse(path, b"") for path in self._moves if layout.is_entry(path)]
        self._gone = Store(entries, lambda path: b"", lambda: self._moves)

    def old_path(self, entry: Entry, target: str) -> str | None:
        paths = self._gone.resolve(target, entry.path)
        return paths[0] if len(paths) == 1 else None

    def new_path(self, entry: Entry, target: str) -> str | None:
        path = self.old_path(entry, target)
        for _ in self._moves:
            move = self._moves.get(path or "")
            if not move or not self._is_rename(move):
                break
            path = move.path
            if found := self._store.resolve(path):
                return found[0]
        return None

    def _is_rename(self, move: Change) -> bool:
        """Whether a move is a real rename. Git pairs short entries by their front matter alone."""
        if move.status != "R" or not layout.is_entry(move.old_path) or move.old_id == move.new_id:
            return move.status == "R"
        old, new = self._repo.blobs([move.old_id, move.new_id])
        if new is None and move.path in self._store.by_path:
            new = self._store.read(move.path)
        before, after = (entry_parser.parse(move.path, data or b"") for data in (old, new))
        lines = _prose_lines(old)
        return before.title == after.title or 2 * len(lines & _prose_lines(new)) > len(lines)

    @cached_property
    def _on_disk(self) -> Store:
        return load_store(self._repo)

    def explain(self, entry: Entry, target: str) -> str:
        """Say why a link to `target` is broken, or nothing if git does not know."""
        if path := self.new_path(entry, target):
            return f"it was renamed to {path}; run `git mem lint --fix`, then stage this file"
        for path in (*self._on_disk.resolve(target, entry.path), target):
            if reason := self._why_not_tracked(path):
                return reason
        if path := self.old_path(entry, target):
            return f"this change deletes {layout.name_of(path)}; remove the link, or keep the file"
        return ""

    def _why_not_tracked(self, path: str) -> str:
        absolute = os.path.join(self._repo.root, path)
        if not os.path.exists(absolute) or not files.inside(self._repo.root, absolute):
            return ""
        if os.path.isdir(absolute) and not path.startswith(SKILL_FOLDERS):
            return "that is a folder; link to a file in it"
        if listing.is_ignored(self._repo, path):
            return f"{path} exists but git ignores it, so teammates will not have it"
        return f"the file exists but is not staged; run `git add -- {shlex.quote(path)}`"


def _prose_lines(data: bytes | None) -> set[str]:
    lines = sections.body(files.text_of(data or b"")).split("\n")
    return {line for line in lines if line[:1] not in ("", "#") and "[[" not in line}


def _moves_in_history(repo: Repo, targets: Iterable[str]) -> list[Change]:
    """Renames in the store's past and in the work tree, and of targets that are plain paths."""
    if not repo.commit_id("HEAD"):
        return []
    found = changes.log(repo, "--reverse", "--diff-filter=R", paths=[layout.STORE])
    for target in (target for target in targets if "." in target or "/" in target):
        # A target that leads out of the repository is no path to git.
        with suppress(GitFailed):
            for last in changes.log(repo, "--max-count=1", "--diff-filter=D", paths=[target])[:1]:
                found += changes.log(repo, "--no-walk", "--diff-filter=R", last.commit)
    return found + changes.between(repo, "HEAD")


def repairable(repo: Repo, store: Store, found: Sequence[LintHit]) -> list[LintHit]:
    """The hits that have a repair, broken links to renamed files among them."""
    # A file in conflict, or one that does not parse, is for a person to fix first.
    found = [hit for hit in found if all(text == MISPLACED for *_, text in hit.entry.problems)]
    certain = [hit for hit in found if hit.problem.repair is not None]
    broken = [
        (hit, hit.problem.at)
        for hit in found
        if hit.rule.name == BROKEN_LINK and isinstance(hit.problem.at, Link)
    ]
    unknown = [h for h in found if (h.rule.name, h.problem.at) == (UNKNOWN_PREDECESSOR, SUPERSEDES)]
    targets = {link.target for _, link in broken} | {hit.problem.parts[0] for hit in unknown}
    if not targets:
        return certain
    moved = LostTargets(repo, store, _moves_in_history(repo, targets))
    for hit in unknown:
        if moved.new_path(hit.entry, hit.problem.parts[0]):
            written = frontmatter.as_list(hit.entry.fields[SUPERSEDES])
            names = [_renamed(store, moved, hit.entry, item) for item in written]
            certain.append(hit._replace(problem=hit.problem._replace(repair=names)))
    for hit, link in broken:
        if path := moved.new_path(hit.entry, link.target):
            text = store.resolve.respell(link, hit.entry.path, path)
            certain.append(hit._replace(problem=hit.problem._replace(repair=text)))
    return certain


def _renamed(store: Store, moved: LostTargets, entry: Entry, item: str) -> str:
    """An item of `supersedes`, under the name that its entry or record has now."""
    is_lost = not store.resolve(target_of(item), entry.path)
    found = is_lost and store.at(moved.new_path(entry, target_of(item)) or "")
    return store.name_for(found) if found else item


def repaired(store: Store, certain: Sequence[LintHit]) -> dict[str, bytes]:
    """The new content of each file that has a repair."""
    contents = {}
    for path, hits in grouped((hit.entry.path, hit) for hit in certain).items():
        file = entry_parser.decode(path, store.read(path))
        problems = [hit.problem for hit in hits]
        # Links go first, while their positions are still right.
        links = {p.at: str(p.repair) for p in problems if isinstance(p.at, Link)}
        text = replace_links(file.text, links)
        for problem in problems:
            if isinstance(problem.at, str):
                text = frontmatter.set_field(text, problem.at, problem.repair)
        contents[path] = file.encode(text)
    return contents
