"""Combining the text of entries sentence by sentence, for merging and compression."""

import itertools
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from gitmem.checks import parser as check_parser
from gitmem.markdown import frontmatter, sections
from gitmem.markdown.document import BULLET, CODE, HEADING, ITEM, Block, parse
from gitmem.markdown.links import inert
from gitmem.markdown.sections import Section
from gitmem.refine import links
from gitmem.refine.links import MERGE_INTO
from gitmem.store import items, write
from gitmem.store.entry import Entry, check_blocks
from gitmem.store.findings import ERROR, WARNING
from gitmem.store.layout import BY_HOOK, CAPTURED
from gitmem.system import files
from gitmem.text.sentences import sentence_key, sentence_spans

MERGED_FROM = "Merged from:"

# These describe one file, and would be untrue of another, so they are never merged.
_FILE_TAGS = ("seed", CAPTURED, BY_HOOK, "maxim", "decision", "knowledge", "pipeline")
_FILE_KEYS = ("id", "type", "title", "name", "status", "created", "updated", "reviewed", "commit")
_JOINED_KEYS = ("tags", "sources", "applies", "supersedes")
_MARGIN = rf"(?m)^[ \t>]*+(?:{BULLET})?"


class Sentence(NamedTuple):
    """A sentence and its offsets in its block. `key` ignores wrapping, markers and emphasis."""

    start: int
    end: int
    text: str
    key: str


def sentences(block: Block) -> list[Sentence]:
    """Split a block into sentences. One with code, a table or a comment stays whole."""
    text = block.text
    if block.kind in (CODE, HEADING) or re.search(r"(?m)```|~~~|<!--|^\s*\|", text):
        return [Sentence(0, len(text), text, " ".join(text.split()))]
    # Blockquote markers become spaces, which keeps every offset.
    unquoted = re.sub(r"(?m)^[ \t>]+", lambda marks: " " * len(marks[0]), text)
    found = []
    for start, end in sentence_spans(unquoted):
        sentence = unquoted[start:end].lstrip()
        if plain := " ".join(re.sub(_MARGIN, "", sentence).split()):
            found.append(Sentence(end - len(sentence), end, plain, sentence_key(plain)))
    return found


def sentence_keys(text: str) -> set[str]:
    return {sentence.key for block in parse(text).blocks for sentence in sentences(block)}


def joined(blocks: list[Block]) -> str:
    """Blocks as Markdown again. Neighbouring items make one list."""
    gaps = ("\n" if _is_tight(*pair) else "\n\n" for pair in itertools.pairwise(blocks))
    return "".join(block.text + next(gaps, "") for block in blocks)


def _is_tight(above: Block, below: Block) -> bool:
    """Whether no blank line belongs between two blocks."""
    return above.kind == HEADING or above.kind == below.kind == ITEM


def tags_of(entries: Sequence[Entry]) -> list[str]:
    return list(dict.fromkeys(t for entry in entries for t in entry.tags if t not in _FILE_TAGS))


def sources_of(entries: Sequence[Entry]) -> list[str]:
    """One item for each piece of code. The first fingerprint stays, so no warning is lost."""
    by_label: dict[str, str] = {}
    for item in (item for entry in entries for item in entry.sources):
        label = items.parse(item).label
        if label not in by_label or (items.parse(item).fingerprint and by_label[label] == label):
            by_label[label] = item
    return list(by_label.values())


def scope_of(entries: Sequence[Entry]) -> list[str]:
    """Globs for where any of them applies. The last to match wins, so their order stays."""
    globs: list[str] = []
    for entry in entries:
        if not set(entry.applies) <= set(globs):
            globs += entry.applies
    return globs


def with_checks_pinned(text: str, entry: Entry, target: Entry, applies: Sequence[str]) -> str:
    """Write into an entry's checks each default that would change in `target` under `applies`.

    A check takes its scope, severity and message from its entry, and a merge must keep all three.
    """
    lines, in_target = files.split_lines(text), {block for _, block in target.check_blocks}
    for fence, block in reversed(check_blocks(parse(files.with_lf(text)))):
        defaults: dict[str, object] = {}
        if list(applies) != entry.applies:
            defaults["in"] = entry.applies or ["**"]
        if (entry.layer == "maxim") != (target.layer == "maxim"):
            defaults["severity"] = ERROR if entry.layer == "maxim" else WARNING
        if block not in in_target:
            defaults["message"] = entry.title
        with suppress(check_parser.Invalid):
            written = check_parser.Fields(block).lines
            at = fence + min(written.values()) - 1
            _, margin, rest = re.split(r"""^([^\w"']*)""", lines[at], maxsplit=1)
            end = ", " if block.lstrip().startswith("{") else files.newline_of(text) + margin
            missing = (key for key in defaults if key not in written)
            added = (f"{k}: {json.dumps(defaults[k], ensure_ascii=False)}{end}" for k in missing)
            lines[at] = "".join([margin, *added, rest])
    return "".join(lines)


def merge(text: str, winner: Entry, other_text: str, loser: Entry) -> str:
    """Add to the winner's `text` what only the loser's `other_text` says, which has LF ends."""
    known = sentence_keys(files.with_lf(text)) | {sentence_key(winner.title)}
    rest: list[Block] = []
    headings: list[Section] = []
    blocks = [block for block in parse(other_text).blocks if block.kind != HEADING]
    for section in sections.sections(other_text):
        if section.level > 1 or section.title not in ("", loser.title):
            headings = [above for above in headings if above.level < section.level] + [section]
        unique = _new_blocks((b for b in blocks if section.start <= b.start < section.end), known)
        if unique and (extended := _added_to_section(text, section, unique)):
            text = extended
        elif unique:
            lowered = (f"{'#' * min(h.level + 1, 6)} {h.title}" for h in headings)
            rest += [Block(HEADING, 0, 0, heading) for heading in lowered]
            rest, headings = rest + unique, []
    text, conflicts = _with_fields_of(text, winner, loser)
    rest += conflicts
    commit = loser.field("commit")
    origin = f" (commit {commit})" if commit and commit[:7] not in text else ""
    note = f"{MERGED_FROM} {inert(loser.title)}{origin}"
    if rest:
        return write.append(text, f"## {note}\n\n{joined(rest)}")
    return write.append(text, note) if origin or sentence_key(loser.title) not in known else text


def _with_fields_of(text: str, winner: Entry, loser: Entry) -> tuple[str, list[Block]]:
    """Add the loser's front matter. Where the winner has another value, return it as an item."""
    conflicts = []
    for key, value in loser.fields.items():
        as_text = loser.field(key)
        if key in (*_JOINED_KEYS, MERGE_INTO, *_FILE_KEYS) or winner.field(key) == as_text:
            continue
        if winner.fields and key not in winner.fields:
            text = frontmatter.set_field(text, key, value)
        elif value:
            conflicts.append(Block(ITEM, 0, 0, f"- {key}: {' '.join(as_text.split())}"))
    if tags := [tag for tag in tags_of([loser]) if tag not in winner.tags]:
        text = frontmatter.set_field(text, "tags", [*winner.tags, *tags])
    if loser.sources:
        text = frontmatter.set_field(text, "sources", sources_of([winner, loser]))
    if loser.applies:
        text = frontmatter.set_field(text, "applies", scope_of([winner, loser]))
    return text, conflicts


def _new_blocks(blocks: Iterable[Block], known: set[str]) -> list[Block]:
    """The blocks that have a sentence which is not in `known`. Adds those sentences to it."""
    unique = []
    for block in blocks:
        if new := {sentence.key for sentence in sentences(block)} - known:
            known |= new
            unique.append(block)
    return unique


def _added_to_section(text: str, section: Section, blocks: list[Block]) -> str:
    """The text with blocks at the end of its top section of the same name, or "" if it has none."""
    plain, is_links = files.with_lf(text), section.key == sections.LINKS
    for home in sections.sections(plain):
        is_top = home.level == section.level == 2 and home.key not in sections.CONCLUSIONS
        if home.key == section.key and (is_top or is_links):
            above = [block for block in parse(plain).blocks if block.start < home.end][-1]
            gap = "" if _is_tight(above, blocks[0]) else "\n"
            return write.insert(text, home.end, gap + joined(blocks))
    return write.append(text, f"## {section.title}\n{joined(blocks)}") if is_links else ""


def citing(text: str, extracted: set[str], name: str) -> str:
    """Put a link to `name` in place of the sentences with these keys, or else list one."""
    plain, newline = files.with_lf(text), files.newline_of(text)
    lines, pointer = files.split_lines(text), f"See [[{name}]]."
    replaced = {}
    for block in movable_blocks(plain, (*sections.CONCLUSIONS, sections.LINKS)):
        new = block.text
        backwards = reversed(sentences(block))
        for is_extracted, group in itertools.groupby(backwards, lambda s: s.key in extracted):
            run = list(group)
            if is_extracted and sum(len(sentence.key) for sentence in run) > len(pointer) // 2:
                replaced[block] = new = new[: run[-1].start] + pointer + new[run[0].end :]
    link_only = [block for block, new in replaced.items() if links.is_link_row(new)]
    above = {lower: upper for upper, lower in itertools.pairwise(link_only)}
    for block, new in reversed(replaced.items()):
        if block in above and not "".join(lines[above[block].end : block.start]).strip():
            # One link replaces a whole run of blocks.
            del lines[above[block].end : block.end]
        else:
            lines[block.start : block.end] = [f"{new}\n".replace("\n", newline)]
    return "".join(lines) if replaced else write.add_links(text, [name], "Based on")


def movable_blocks(text: str, skipped_sections: Sequence[str]) -> list[Block]:
    """The blocks that could be extracted. A check stays, as it applies only in its own entry."""
    skipped = [(s.start, s.end) for s in sections.sections(text) if s.key in skipped_sections]
    checks = [line for line, _ in check_blocks(parse(text))]
    return [
        block
        for block in parse(text).blocks
        if block.kind != HEADING
        and not any(start <= block.start < end for start, end in skipped)
        and not any(block.start < line <= block.end for line in checks)
    ]
