"""Instruction files: where each applies, and the pages that they import or link to."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Mapping

from gitmem.markdown import links
from gitmem.markdown.document import Document
from gitmem.markdown.frontmatter import Value
from gitmem.store.entry import INSTRUCTIONS, Entry
from gitmem.store.records import discover, references
from gitmem.text import globs
from gitmem.text.paths import PAGES

# The key that holds a rule's globs: for Cursor, for Claude Code and for Copilot.
_SCOPE_KEYS = ("globs", "paths", "applyto")
_IMPORT = r"(?<![^\s(*])@([\w.][^\s()*,;#]{0,300}+)"
# Instructions name these so that they are kept up to date, not so that they are obeyed.
_NOT_A_GUIDE = (
    r"(?i)(?:^|/)(?:change(?:log|s)|history|news|release[_-]?notes|licen[cs]e|authors|todo"
    r"|code[_-]of[_-]conduct|[^/]*template)(?:\.\w+$|/)"
)


def parse(entry: Entry, document: Document, matter: Mapping[str, Value], loaded_as: str) -> Entry:
    """Read an instruction file. `loaded_as` is the path by which an agent finds it.

    The fields `imports` and `refers_to` are the pages that it points to, which need not exist.
    """
    place = discover.INSTRUCTION_FILE.fullmatch(loaded_as)
    matter = matter if place and place["rule"] else {}
    always = str(matter.get("alwaysapply")).lower()
    scope = [glob for key in _SCOPE_KEYS for glob in globs.split(matter.get(key, []))]
    description = matter.get("description") or ""
    # Cursor's agent asks for such a rule by its description. Without one, only a person can.
    is_on_request = always == "false" and not scope
    scope = [] if always == "true" else scope
    if place and (folder := place["folder"].rstrip("/")) and not is_on_request:
        scope = [_within(folder, glob) for glob in scope] or [globs.under(folder)]
    imports = [name.rstrip(".:") for name in re.findall(_IMPORT, document.visible)]
    imports = [name for name in imports if name.endswith(PAGES)]
    fields: dict[str, Value] = {"applies": scope, "description": description}
    is_off = is_on_request and not description
    if not is_off:
        fields["imports"] = _paths(entry.path, imports)
        fields["refers_to"] = _referred_to(entry)
    # A file with only our block in it, or only the name of another file, counts as empty.
    is_empty = re.fullmatch(r"(?:\s|#.*+|@?[\w./-]+\.md\b)*+", document.body)
    return entry._replace(
        title=document.title or (isinstance(description, str) and description) or entry.path,
        fields=fields,
        citations=list(dict.fromkeys(entry.citations + imports)),
        links=[link for link in entry.links if link.relation != links.SUPERSEDES],
        origin=discover.NEITHER if is_off or is_empty else INSTRUCTIONS,
    )


def with_pointed_to(
    entries: Iterable[Entry], pages: Collection[str], read: Callable[[list[str]], list[Entry]]
) -> list[Entry]:
    """Add the pages that instruction files import or refer to, with the scope of those files.

    An imported page is part of its importer, so its own pointers are followed too. Those of a
    page that is only referred to are not: they would soon lead to every page there is.
    """
    by_path = {entry.path: entry for entry in entries}
    pointing = [e for e in by_path.values() if not re.fullmatch(discover.CONTRIBUTING, e.path)]
    imported = {entry.path for entry in pointing}
    # A page that only looked like a record by its path has no origin, and may be read again.
    taken = {path for path, page in by_path.items() if page.origin or "imports" in page.fields}
    scopes: dict[str, list[list[str]]] = {}
    while pointing:
        following = []
        for entry in pointing:
            imports = entry.listed("imports")
            for path in (*imports, *entry.listed("refers_to")):
                is_new = path not in taken and path in pages and discover.is_team_page(path)
                if is_new or path in scopes:
                    scopes.setdefault(path, []).append(entry.applies)
            following += [path for path in imports if path in scopes or path in by_path]
        by_path |= {entry.path: entry for entry in read(sorted(scopes.keys() - taken))}
        taken.update(scopes)
        for path in scopes.keys() & by_path.keys():
            applies = dict.fromkeys(glob for scope in scopes[path] for glob in scope)
            fields = {**by_path[path].fields, "applies": list(applies) if all(scopes[path]) else []}
            by_path[path] = by_path[path]._replace(fields=fields)
        pointing = [by_path[path] for path in sorted(by_path.keys() & set(following) - imported)]
        imported.update(following)
    return [by_path[path] for path in sorted(by_path)]


def _referred_to(entry: Entry) -> list[str]:
    """The pages that a file links to, or names as in "Read `docs/style.md` first"."""
    from urllib.parse import unquote

    targets = (link.target for link in entry.links if link.relation == references.TO_A_FILE)
    linked = [unquote(re.split("[#?]", target)[0]).removeprefix("mdc:") for target in targets]
    named = [name for name in entry.citations if "readme." not in name.lower()]
    pages = [name for name in (*linked, *named) if name.endswith(PAGES)]
    return _paths(entry.path, [name for name in pages if not re.search(_NOT_A_GUIDE, name)])


def _paths(origin: str, names: Iterable[str]) -> list[str]:
    """What each name may mean: a file beside `origin` or, if it has a folder, from the root."""
    paths = []
    for name in names:
        paths.append(posixpath.join(posixpath.dirname(origin), name).lstrip("/"))
        if "/" in name and not name.startswith(("./", "../")):
            paths.append(name.lstrip("/"))
    return list(dict.fromkeys(map(posixpath.normpath, paths)))


def _within(folder: str, glob: str) -> str:
    """A glob of a rule in a subfolder, from the repository root."""
    mark, glob = ("!", glob[1:]) if glob.startswith("!") else ("", glob)
    if glob.startswith(f"{folder}/"):
        return mark + glob
    anywhere = globs.under(folder)
    start = posixpath.dirname(anywhere) if "/" in glob.rstrip("/") else anywhere
    return f"{mark}{start}/{glob.removeprefix('./').lstrip('/')}"
