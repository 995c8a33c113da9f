"""Working out the repairs that are certain."""

from collections.abc import Sequence

from gitmem.git.repo import Repo
from gitmem.lint import broken_links
from gitmem.lint.rules import BROKEN_LINK, UNKNOWN_PREDECESSOR
from gitmem.lint.run import LintHit
from gitmem.markdown import frontmatter
from gitmem.markdown.links import SUPERSEDES, Link, replace_links
from gitmem.store import entry as entry_parser
from gitmem.store.entry import MISPLACED, Entry, target_of
from gitmem.store.store import Store
from gitmem.text.keys import grouped


def repairable(repo: Repo, store: Store, found: Sequence[LintHit]) -> list[LintHit]:
    """The hits that have a repair, broken links to renamed files among them."""
    # A file in conflict, or one that does not parse, is for a person to fix first.
    found = [hit for hit in found if all(each[2] == MISPLACED for each in hit.entry.problems)]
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
    moved = broken_links.LostTargets(repo, store, broken_links.in_history(repo, targets))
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


def _renamed(store: Store, moved: broken_links.LostTargets, entry: Entry, item: str) -> str:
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
        # Links go first, while their positions still hold.
        links = {each.at: str(each.repair) for each in problems if isinstance(each.at, Link)}
        text = replace_links(file.text, links)
        for problem in problems:
            if isinstance(problem.at, str):
                text = frontmatter.set_field(text, problem.at, problem.repair)
        contents[path] = file.encode(text)
    return contents
