"""Promote, supersede, keep, merge, delete, move and compress, each as changes to a workspace."""

import itertools
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from gitmem.checks import FORMERLY
from gitmem.checks import parser as check_parser
from gitmem.errors import GitmemError
from gitmem.markdown.document import parse
from gitmem.markdown.frontmatter import Value, set_fields
from gitmem.markdown.links import Link
from gitmem.refine import evidence, links, merging
from gitmem.refine.journal import File
from gitmem.refine.workspace import Workspace
from gitmem.store import entry as entry_parser
from gitmem.store import layout, write
from gitmem.store.entry import Entry
from gitmem.store.layout import BY_HOOK
from gitmem.system import files

_PAST = {
    "promote": "promoted",
    "supersede": "superseding",
    "keep": "kept",
    "merge": "merged",
    "retype": "retyped",
    "retitle": "retitled",
    "delete": "deleted",
    "compress": "compressed",
    "extract": "extracted",
    "edit": "edited",
    "mv": "renamed",
}
# What a layer puts before a slug.
_PREFIX = rf"\d{{4}}-\d\d-\d\d-|{write.PIPELINE_PREFIX}"
_UNLINKABLE = r"""[\[\]#|`\\<>:"?*%\x00-\x1f\x7f\ud800-\udfff]|(?:^|/)[ .]|[ .](?:/|$)"""
_MAX_PART_BYTES = 200


class Outcome(NamedTuple):
    """What became of `entries`, by name. `path` is the resulting entry, or "" if there is none.

    `links` are those that were rewritten or taken out, and `files` moved or went with the entry.
    """

    action: str
    entries: list[str]
    path: str
    links: Sequence[tuple[Entry, Link]] = ()
    files: Sequence[str] = ()

    @property
    def headline(self) -> str:
        names, name = ", ".join(self.entries), layout.name_of(self.path)
        if self.action == "supersede":
            return f"{name} supersedes {', '.join(self.entries[1:])}"
        joint = "into" if self.action in ("merge", "compress", "extract") else "to"
        result = f" {joint} {name}" if name and name != names else ""
        return f"{_PAST[self.action].capitalize()} {names}{result}"


def tally(outcomes: Sequence[Outcome]) -> str:
    counts = Counter(outcome.action for outcome in outcomes)
    return ", ".join(f"{counts[action]} {past}" for action, past in _PAST.items() if counts[action])


def promote(space: Workspace, entries: Sequence[Entry]) -> list[Outcome]:
    outcomes = []
    for entry in entries:
        path = layout.path_of(write.promoted_name(space.repo, entry), short_term=False)
        if space.changes.get(path) and path != entry.path:
            path = layout.path_of(entry.name, short_term=False)
        if path == entry.path and entry.status != "draft":
            outcomes.append(Outcome("keep", [entry.name], path))
        else:
            fields = {"status": "active", links.MERGE_INTO: None, layout.SCORE: None}
            attached = _relocate(space, entry, path, fields)
            outcomes.append(Outcome("promote", [entry.name], path, files=attached))
    moved, relinked = dict(space.leads_to), defaultdict(list)
    for source, link in space.relink():
        relinked[moved.get(link.target, source.path)].append((source, link))
    return [
        done._replace(links=[pair for path in (done.path, *done.files) for pair in relinked[path]])
        for done in outcomes
    ]


def supersede(space: Workspace, entry: Entry, older: Sequence[Entry]) -> Outcome:
    """Add older entries to `supersedes`, which takes effect once the entry is promoted."""
    store = space.store
    store.refuse_cycle(entry, older)
    if names := [store.name_for(old) for old in older if old not in store.claimed_by(entry)]:
        space.edit(entry.path, partial(write.add_supersedes, entry=entry, names=names))
    return Outcome("supersede", [entry.name, *(old.name for old in older)], entry.path)


def keep(space: Workspace, entries: Sequence[Entry]) -> list[Outcome]:
    """Mark entries as reviewed, so that they are not due again for another period."""
    reverted = evidence.reverted(space.repo, entries)
    for entry in entries:
        fields: dict[str, Value] = {}
        if (revert := reverted.get(entry.name)) and revert.is_unreviewed(entry):
            fields["reviewed"] = str(max(space.today, revert.day))
        elif entry.fields and entry.is_due(space.today, space.config.review.due_days):
            fields["reviewed"] = str(space.today)
        if entry.short_term and BY_HOOK in entry.tags:
            fields["tags"] = [tag for tag in entry.tags if tag != BY_HOOK]
        if fields:
            space.edit(entry.path, partial(set_fields, fields=fields))
    return [Outcome("keep", [entry.name], entry.path) for entry in entries]


def delete(space: Workspace, entries: Sequence[Entry]) -> list[Outcome]:
    before = space.store
    attached = {entry.path: _attachments(space, entry) for entry in entries}
    for path in itertools.chain(attached, *attached.values()):
        space.remove(path)
    dropped = defaultdict(list)
    for source, link in space.relink():
        for path in before.resolve(link.target, source.path):
            dropped[path].append((source, link))
    outcomes = []
    for entry in entries:
        cut = [pair for path in (entry.path, *attached[entry.path]) for pair in dropped[path]]
        outcomes.append(Outcome("delete", [entry.name], "", cut, attached[entry.path]))
    return outcomes


def destination(entry: Entry, typed: str, today: date) -> str:
    """The path that `mv` means by a slug, a name, a layer's folder, or a path from the root.

    Only a path, or a name that starts with short-term/, says where the entry is in its review.
    """
    wanted = typed.removeprefix("[[").removesuffix("]]").rstrip("/")
    short_term = entry.short_term
    if wanted.startswith((f"{layout.STORE}/", layout.SHORT_TERM)):
        short_term = wanted.removeprefix(f"{layout.STORE}/").startswith(layout.SHORT_TERM)
    name = layout.name_of(wanted)
    folder, _, rest = name.partition("/")
    folder = layout.FOLDERS.get(folder, folder)
    if folder not in layout.LAYERS:
        if rest or not name:
            folders = ", ".join(f"{known}/" for known in layout.LAYERS)
            raise GitmemError(f"{typed} is not a name for an entry", f"start with one of {folders}")
        prefix = re.match(_PREFIX, layout.slug_of(entry.name))
        if prefix and not re.match(_PREFIX, name):
            name = prefix[0] + name
        home = entry.name.removesuffix("/content")
        name = f"{posixpath.dirname(home)}/{name}{entry.name.removeprefix(home)}"
    elif not rest:
        layer = layout.LAYERS[folder]
        name = next(write.names_for(layer, _plain_slug(entry), entry.created or today))
    elif folder == "knowledge" and not rest.endswith("/content") and not wanted.endswith(".md"):
        name = f"{folder}/{rest}/content"
    else:
        name = f"{folder}/{rest}"
    path = layout.path_of(name, short_term=short_term)
    too_long = any(len(part.encode(errors="replace")) > _MAX_PART_BYTES for part in name.split("/"))
    is_valid = layout.is_entry(path) and layout.is_portable(name) and "//" not in name
    if not is_valid or too_long or re.search(_UNLINKABLE, name):
        advice = f"try one that works everywhere, such as {write.slugify(layout.slug_of(name))}"
        raise GitmemError(f"{typed} cannot be an entry's name", advice)
    return path


def move(space: Workspace, entry: Entry, path: str, action: str = "mv") -> Outcome:
    name = layout.name_of(path)
    if path == entry.path:
        raise GitmemError(f"{entry.name} has that name already", "choose another")
    if taken_by := space.holder(name, but=entry.path):
        raise GitmemError(f"{taken_by} already exists", "choose another name, or merge the two")
    fields: dict[str, Value] = {}
    old_slug = layout.slug_of(layout.without_suffix(entry.name, entry.field("id")))
    # A draft's suffix is not part of its id, so that promotion can drop it.
    slug = layout.slug_of(name).removesuffix(layout.slug_of(entry.name).removeprefix(old_slug))
    if slug != old_slug:
        fields = {key: write.as_id(slug) for key in ("id", "name") if entry.field(key) == old_slug}
    if not name.startswith(f"{layout.FOLDERS[entry.layer]}/") and entry.fields:
        fields["type"] = layout.LAYERS[name.partition("/")[0]]
    short_term = path == layout.path_of(name, short_term=True)
    if short_term != entry.short_term:
        fields["status"] = "draft" if short_term else "active"
    fields |= _former_names([entry], name)
    attached = _relocate(space, entry, path, fields)
    return Outcome(action, [entry.name], path, space.relink(), attached)


def retype(space: Workspace, entry: Entry, layer: str) -> Outcome:
    if layer != entry.layer:
        name = _free_name(space, layer, _plain_slug(entry), entry)
        return move(space, entry, layout.path_of(name, short_term=entry.short_term), "retype")
    if entry.fields:
        space.edit(entry.path, partial(set_fields, fields={"type": layer}))
    return Outcome("retype", [entry.name], entry.path)


def retitle(space: Workspace, entry: Entry, title: str) -> Outcome:
    """Change a title. A draft is renamed to match; a reviewed entry keeps its known name."""
    title = " ".join(title.split())

    def change(text: str) -> str:
        lines, newline = files.split_lines(text), files.newline_of(text)
        heading = next((h for h in parse(files.with_lf(text)).headings if h.level == 1), None)
        if heading:
            lines[heading.start : heading.end] = [f"# {title}{newline}"]
        titled = "title" in entry.fields or not heading
        # A person who retitles a draft has judged it, so its score no longer matters.
        return set_fields("".join(lines), {"title": title if titled else None, layout.SCORE: None})

    space.edit(entry.path, change)
    name = _free_name(space, entry.layer, write.slugify(title), entry)
    if entry.reviewed or name == entry.name:
        return Outcome("retitle", [entry.name], entry.path)
    path = layout.path_of(name, short_term=entry.short_term)
    return move(space, space.store.by_path[entry.path], path, "retitle")


def merge(space: Workspace, loser: Entry, winner: Entry) -> Outcome:
    store, scope = space.store, merging.scope_of([winner, loser])
    # Links between the two go now, so that only whole sentences are compared.
    moves = links.Moves(store, store, {})
    respelled, dropped = moves.wiki_links(loser._replace(path=winner.path), loser.path)
    loser_text = files.with_lf(links.rewrite(space.read(loser.path).text, respelled, dropped))
    loser_text, _ = links.with_files_moved(loser_text, loser.path, winner.path, space.existing)
    loser_text = merging.with_checks_pinned(loser_text, loser, winner, scope)

    def merged(text: str) -> str:
        pinned = merging.with_checks_pinned(text, winner, winner, scope)
        new = merging.merge(pinned, winner, loser_text, loser)
        changed = {layout.SCORE: None, "updated": str(space.today)} if new != text else {}
        return set_fields(new, {key: changed[key] for key in changed if key in winner.fields})

    space.edit(winner.path, merged)
    return _replace(space, "merge", [loser], winner.path)


def compress(
    space: Workspace, entries: Sequence[Entry], new: write.NewEntry, *, keep_them: bool
) -> Outcome:
    """Write `new` to short-term, in place of the entries or as what they are based on."""
    name = _free_name(space, new.layer, write.slugify(new.title))
    path = layout.path_of(name, short_term=True)
    new = new._replace(tags=[*new.tags, *merging.tags_of(entries)])
    if keep_them:
        text = write.render(new, name, space.today)
    else:
        new = new._replace(sources=merging.sources_of(entries), applies=merging.scope_of(entries))
        text = _with_links_and_checks(space, entries, path, write.render(new, name, space.today))
    data = text.encode(errors="replace")
    entry_parser.decode("the new entry", data)
    space.write(path, data)
    space.relink()
    if not keep_them:
        return _replace(space, "compress", entries, path)
    cite = partial(merging.citing, extracted=merging.sentence_keys(new.body), name=name)
    for entry in entries:
        space.edit(entry.path, cite)
    return Outcome("extract", [entry.name for entry in entries], path)


def _former_names(entries: Sequence[Entry], name: str) -> dict[str, Value]:
    """The field that keeps waivers working, on any branch, once these entries are called `name`."""
    checked = [entry for entry in entries if entry.check_blocks]
    names = (n for e in checked for n in (*e.listed(FORMERLY), e.name))
    former = [old for old in dict.fromkeys(names) if old != name]
    return {FORMERLY: former} if former else {}


def _free_name(space: Workspace, layer: str, slug: str, entry: Entry | None = None) -> str:
    names = write.names_for(layer, slug, (entry.created if entry else None) or space.today)
    return next(name for name in names if not space.holder(name, but=entry.path if entry else ""))


def _plain_slug(entry: Entry) -> str:
    """The slug without its layer's prefix, so that it suits any other layer."""
    return write.as_id(re.sub(f"^(?:{_PREFIX})", "", layout.slug_of(entry.name)))


def _own_folder(path: str) -> str:
    """The folder that only this entry lives in, or "" if it has none."""
    name = layout.name_of(path)
    return posixpath.dirname(path) if re.fullmatch("knowledge/.+/content", name) else ""


def _attachments(space: Workspace, entry: Entry) -> list[str]:
    """The other files in an entry's own folder, such as source/, but not other entries' files."""
    if not (folder := _own_folder(entry.path)):
        return []
    root = Path(space.repo.root)
    on_disk = (file for file in (root / folder).rglob("*") if file.is_symlink() or file.is_file())
    paths = {file.relative_to(root).as_posix() for file in on_disk}
    paths.update(path for path in space.changes if path.startswith(f"{folder}/"))
    entries = set(filter(layout.is_entry, paths))
    nested = tuple(f"{_own_folder(path)}/" for path in entries if _own_folder(path) != folder)
    kept = (path for path in paths - entries if space.changes.get(path, b"") is not None)
    return sorted(path for path in kept if not path.startswith(nested))


def _relocate(
    space: Workspace, entry: Entry, path: str, fields: Mapping[str, Value | None]
) -> list[str]:
    """Set an entry's fields and move it. Return the new paths of the files that go with it."""
    file = space.file(entry.path)
    data = write.edited(entry.path, space.read(entry.path), partial(set_fields, fields=fields))
    if path == entry.path:
        space.write(path, data)
        return []
    if file and file.is_symlink:
        raise GitmemError(f"{entry.path} is a symlink", "move it by hand, so that it keeps working")
    if space.file(path):
        next_step = "merge the two, or rename one with `git mem mv`"
        raise GitmemError(f"moving {entry.path} would overwrite {path}", next_step)
    space.move(entry.path, path, File(data, file.mode if file else None))
    return _move_attachments(space, entry, path)


def _move_attachments(space: Workspace, entry: Entry, path: str) -> list[str]:
    """Move an entry's own files beside `path`, overwriting none. They stay if it has no folder."""
    source, target = _own_folder(entry.path), _own_folder(path)
    attached = _attachments(space, entry) if target else []
    for old in attached:
        file = space.file(old)
        stem, extension = posixpath.splitext(target + old.removeprefix(source))
        names = (stem + (f"-{n}" if n > 1 else "") + extension for n in itertools.count(1))
        space.move(old, next(new for new in names if space.file(new) in (None, file)), file)
        # A Markdown link may name a folder, such as source/.
        for folder in PurePosixPath(old.removeprefix(f"{source}/")).parents:
            space.leads_to[str(source / folder)] = str(target / folder)
    return [space.leads_to[old] for old in attached]


def _replace(space: Workspace, action: str, entries: Sequence[Entry], path: str) -> Outcome:
    """Remove entries. The one at `path` takes over their inbound links and what they supersede."""
    merged = {path, *(entry.path for entry in entries)}
    claimed = (old for entry in entries for old in space.store.claimed_by(entry))
    if older := [old for old in claimed if old.path not in merged]:
        supersede(space, space.store.by_path[path], older)
    kept = space.store.by_path[path]
    if former := _former_names([kept, *entries], kept.name):
        space.edit(path, partial(set_fields, fields=former))
    attached = []
    for entry in entries:
        space.remove(entry.path, replacement=path)
        attached += _move_attachments(space, entry, path)
    relinked = [pair for pair in space.relink() if pair[0].path != path]
    return Outcome(action, [entry.name for entry in entries], path, relinked, attached)


def _with_links_and_checks(space: Workspace, entries: Sequence[Entry], path: str, text: str) -> str:
    """Add the entries' checks to the text that replaces them, and the links that it lacks."""
    for _, copied in (block for entry in entries for block in entry.check_blocks):
        text = text.replace(f"{check_parser.fenced(copied)}\n", "")
    new = entry_parser.parse(path, text.encode(errors="replace"))
    for entry in entries:
        pinned = merging.with_checks_pinned(space.store.text(entry), entry, new, new.applies)
        for _, block in entry_parser.check_blocks(parse(pinned)):
            text = write.append(text, check_parser.fenced(block))
    seen = {entry.path for entry in entries}
    seen.update(other for link in new.links for other in space.store.resolve(link.target, path))
    for entry in entries:
        for link in entry.links:
            if (target := space.store.target(entry, link)) and target.path not in seen:
                seen.add(target.path)
                text = write.add_links(text, [target.name], link.relation.capitalize() or "Related")
    return text
