"""Finding entries that could become one, and the form in which a person writes the new entry."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import mean
from typing import NamedTuple

from gitmem.markdown import frontmatter, sections
from gitmem.markdown.document import ITEM, Block
from gitmem.refine import links, merging, verdicts
from gitmem.refine.merging import Sentence
from gitmem.refine.verdicts import Finder, Verdict
from gitmem.store.entry import Entry
from gitmem.store.similarity import SimilarityIndex
from gitmem.store.store import Store
from gitmem.system import files
from gitmem.text import words
from gitmem.text.keys import grouped
from gitmem.text.redact import redact

ABSTRACT, EXTRACT, PRINCIPLE = "abstract", "extract", "principle"

# Two sentences count as the same if they overlap this much.
_MIN_SENTENCE_TERMS, _MIN_SENTENCE_OVERLAP = 4, 0.75
# A passage is worth extracting if three entries repeat it, or if two do and it is long.
_MIN_TERMS_IN_TWO, _MIN_TERMS_IN_THREE = 14, 6
# Entries are neighbours if their whole texts, or their gists (title and conclusion), overlap.
_MIN_TEXT_OVERLAP, _MIN_GIST_OVERLAP = 0.36, 0.2
# A group of only two must be closer. Facts on one subject are often alike, and still distinct.
_MIN_RULE_PAIR_OVERLAP, _MIN_FACT_PAIR_OVERLAP = 0.4, 0.55
_MAX_NEIGHBOURS = 8
# A group's core is the terms that all members have. The share is of an average member's terms.
_MIN_CORE_TERMS, _MIN_CORE_SHARE = 3, 0.25
_SCISSORS = "<!-- ------------------------ >8 ------------------------ -->"
_HELP = f"""\
{_SCISSORS}
Everything from the line above on is left out. Give the new entry a title and a
body; it goes to short-term. An empty or unchanged file changes nothing.

keep: false  The entries go to the trash; links to them lead to the new one.
keep: true   They stay; a link replaces the sentences that the new one holds.
"""


class Candidate(NamedTuple):
    """Entries that could become one, the text that they share, and their rarest common `words`."""

    move: str
    entries: list[Entry]
    shared: str
    words: list[str]

    @property
    def verdict(self) -> Verdict:
        """The verdict as far as it is known: it lacks a title, and perhaps a body."""
        paths = [entry.path for entry in self.entries]
        if self.move == EXTRACT:
            return Verdict("compress", paths, layer="knowledge", body=self.shared, keep=True)
        usual = Counter(entry.layer for entry in self.entries).most_common(1)[0][0]
        return Verdict("compress", paths, layer=usual if self.move == ABSTRACT else "maxim")


def candidates(store: Store, among: Sequence[Entry] = ()) -> list[Candidate]:
    """Find all candidates, or those with a member `among` these entries.

    Starter entries and pipelines are left out: each is read alone, so they repeat on purpose.
    """
    entries = (e for e in store.own if e.readable and not store.is_retired(e))
    gists, wholes, sentences = {}, {}, []
    for entry in entries:
        if entry.layer == "pipeline" or entry.is_starter:
            continue
        # All three are taken while the text's parse is cached.
        text = store.text(entry)
        gists[entry.path] = f"{entry.title}\n{sections.summary(text)}"
        wholes[entry.path] = sections.prose(text, entry.title)
        sentences += [(entry.path, *pair) for pair in _sentences(text)]
    found = [*_patterns(store, gists, wholes), *_repeated_passages(store, sentences)]
    return [c for c in found if not among or any(entry in among for entry in c.entries)]


def _patterns(store: Store, gists: dict[str, str], wholes: dict[str, str]) -> Iterator[Candidate]:
    """Group entries whose title and conclusion are alike, then those alike all through."""
    by_path = store.by_path
    facts = {path for path in gists if by_path[path].layer == "knowledge"}
    used: set[str] = set()
    for compared, least in ((gists, _MIN_GIST_OVERLAP), (wholes, _MIN_TEXT_OVERLAP)):
        index = SimilarityIndex(compared)
        matches = {path: index.neighbours(path, _MAX_NEIGHBOURS) for path in compared}
        near = {p: {m.key: m.overlap for m in matches[p] if m.overlap >= least} for p in compared}
        for path in sorted(near, key=lambda path: -sum(near[path].values())):
            # A rule and the fact behind it share their words, and are apart on purpose.
            is_fact = path in facts
            free = [p for p in near[path] if p not in used and (p in facts) == is_fact]
            group, core = _with_common_core(path, free, index.terms)
            members = [by_path[member] for member in sorted(group)]
            layers = {entry.layer for entry in members}
            is_pair = compared is wholes and len(group) == 2 and len(layers) == 1
            min_overlap = _MIN_FACT_PAIR_OVERLAP if is_fact else _MIN_RULE_PAIR_OVERLAP
            is_pattern = len(group) > 2 or (is_pair and near[path][group[1]] >= min_overlap)
            if is_pattern and path not in used:
                used.update(group)
                are_cases = layers == {"maxim"} or (compared is gists and not is_fact)
                text = "\n".join(f"- {sections.summary(store.text(e)) or e.title}" for e in members)
                # A word that is cut out of a secret would not be recognised on output.
                rarest = index.rarest_words(redact(store.text(by_path[path])), core)
                yield Candidate(PRINCIPLE if are_cases else ABSTRACT, members, text, rarest)


def _with_common_core(
    start: str, near: Sequence[str], terms: Mapping[str, frozenset[str]]
) -> tuple[list[str], frozenset[str]]:
    """Return the entry with those near it that keep a core of common terms, and that core.

    Without a core, a chain of loose matches would make a group.
    """
    group, core = [start], terms[start]
    for path in near:
        size = mean(len(terms[member]) for member in [*group, path])
        if len(core & terms[path]) >= max(_MIN_CORE_TERMS, _MIN_CORE_SHARE * size):
            group.append(path)
            core &= terms[path]
    return group, core


def _repeated_passages(
    store: Store, sentences: list[tuple[str, Block, Sentence]]
) -> Iterator[Candidate]:
    """Find the sentences that several entries have, almost word for word."""
    first: dict[frozenset[str], tuple[Block, Sentence]] = {}
    paths_with: dict[frozenset[str], set[str]] = {}
    by_end: dict[tuple[str, ...], frozenset[str]] = {}
    for path, block, sentence in sentences:
        ordered = words.terms(sentence.text)
        if len(terms := frozenset(ordered)) >= _MIN_SENTENCE_TERMS:
            # A sentence is compared only with the first that starts or ends as it does.
            earlier = [by_end.setdefault(tuple(end), terms) for end in (ordered[:3], ordered[-3:])]
            same = (t for t in earlier if len(t & terms) >= _MIN_SENTENCE_OVERLAP * len(t | terms))
            terms = next((other for other in same if other in first), terms)
            first.setdefault(terms, (block, sentence))
            paths_with.setdefault(terms, set()).add(path)
    passages = grouped((tuple(sorted(paths)), terms) for terms, paths in paths_with.items())
    sizes = {paths: sum(map(len, passage)) for paths, passage in passages.items()}
    for paths in sorted(passages, key=lambda paths: -sizes[paths] * len(paths)):
        least = _MIN_TERMS_IN_THREE if len(paths) > 2 else _MIN_TERMS_IN_TWO
        if len(paths) > 1 and sizes[paths] >= least:
            shared = _as_markdown([first[terms] for terms in passages[paths]])
            yield Candidate(EXTRACT, [store.by_path[path] for path in paths], shared, [])


def _sentences(text: str) -> Iterator[tuple[Block, Sentence]]:
    for block in merging.movable_blocks(text, sections.REFERENCES):
        if not block.text.startswith(("<!--", merging.MERGED_FROM)):
            for sentence in merging.sentences(block):
                if "[[" not in sentence.text or not links.is_link_row(sentence.text):
                    yield block, sentence


def _as_markdown(sentences: Sequence[tuple[Block, Sentence]]) -> str:
    """Join sentences into the paragraphs, items and code that they came from."""
    blocks = []
    for block, pairs in itertools.groupby(sentences, lambda pair: pair[0]):
        kept = [sentence for _, sentence in pairs]
        if kept != merging.sentences(block):
            text = "".join((" " if s.text[0].isascii() else "") + s.text for s in kept).lstrip()
            block = block._replace(text=f"- {text}" if block.kind == ITEM else text)
        blocks.append(block)
    return merging.joined(blocks)


def form(store: Store, candidate: Candidate, verdict: Verdict) -> bytes:
    """The file that the editor opens: the new entry, with the old ones below it."""
    lead = "Summary" if verdict.layer == "knowledge" else "One-line Conclusion"
    body = verdict.body
    if not verdict.title:
        body = f"## {lead}\n{body}" if body else f"## {lead}\n\n\n## Cases\n{candidate.shared}"
    lines = [
        "---",
        f"title: {verdict.title and frontmatter.format_value('title', verdict.title)}",
        f"type: {verdict.layer}",
        f"keep: {str(verdict.keep).lower()}",
        "entries:",
        *(f"  - {verdicts.reference(store, path)}" for path in verdict.entries),
        "---",
        f"\n{body.strip()}\n",
        _HELP,
        *(f"{sections.body(store.text(entry))}\n" for entry in candidate.entries),
    ]
    return "\n".join(lines).encode(errors="replace")


def read_form(text: str, find: Finder) -> Verdict:
    text = files.with_lf(text).partition(_SCISSORS)[0]
    fields = frontmatter.parse(text).fields
    keep = str(fields.get("keep", "false")).lower()
    item = {
        **fields,
        "action": "compress",
        "entries": frontmatter.as_list(fields.get("entries", [])),
        "keep": {"true": True, "yes": True, "false": False, "no": False}.get(keep),
        "body": sections.body(text),
    }
    return verdicts.read(item, find)
