"""The graph: entries and their links as Mermaid diagrams that each render, and that merge well.

Lines are ordered by a hash of the entry's name. Ordered by name, the dated decisions of two
branches would always be inserted at the same place, and conflict.
"""

import re
import zlib
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from gitmem.config.load import Config
from gitmem.git.repo import Repo
from gitmem.markdown import links
from gitmem.render import block, outputs
from gitmem.store import layout
from gitmem.store.entry import INSTRUCTIONS, RECORD, STORE, Entry
from gitmem.store.store import Store
from gitmem.system import files
from gitmem.text.wording import excerpt

# Mermaid refuses 500 edges or 50,000 characters. The margin is for the frame of a diagram.
MAX_EDGES, MAX_BYTES = 499, 48_000

_LEGEND = "A dashed box is a short-term entry, and a faded one is archived.\n"
_SPLIT = "The graph is too large for one diagram: a rounded box has its own links in another one.\n"
_HEADINGS = {
    "maxim": "Maxims (MUST)",
    "decision": "Decisions (WANT)",
    "knowledge": "Knowledge (IS)",
    "pipeline": "Pipelines (HOW)",
    RECORD: "Decision records",
    INSTRUCTIONS: "Instructions",
}
_ARROWS = {
    links.BASED_ON: " -->|based on| ",
    links.LEADS_TO: " ==>|leads to| ",
    links.RELATED: " -.->|related| ",
    links.SUPERSEDES: " -->|supersedes| ",
    "": " --> ",
}
_STYLES = "  classDef shortTerm stroke-dasharray:5 4\n  classDef archived opacity:0.5\n"
# This many edges fit in one diagram even with the longest ids and labels.
_EDGES_PER_PIECE = 40
MAX_TITLE = 80

_PLAIN_NAME = re.compile(r"[a-z]++(?:[/-][a-z0-9]++)++")
_MAX_NAME = 120
_SPECIAL = (
    # Mermaid's own syntax, HTML and KaTeX.
    r"""["#$%&*;<>@\[\\\]^`{|}~]"""
    # An icon (`fa:fa-x`), a URL or a style. A line holding `direction LR` is taken for a statement.
    r"|:(?! )|(?<=direction) "
    # Some versions read every label as Markdown.
    r"|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\d)[.)](?= |$)|(?<=(?i:www))\."
)
_NOTICE = "<!-- Drawn by `git mem graph`, which replaces this block, a merge conflict included. -->"


class _Node(NamedTuple):
    """An entry's box. `edges` has the Mermaid line for each link, by the target node's index."""

    digest: int
    kind: str
    id: str
    label: str
    style: str
    edges: dict[int, str]

    def box(self, *, rounded: bool = False) -> str:
        shape = f'(["{self.label}"])' if rounded else f'["{self.label}"]'
        return f"    {self.id}{shape}{self.style}\n"


class _Piece(NamedTuple):
    """A node with its edges, or with some if it has very many. Pieces are sorted by `key`."""

    key: int
    node: int
    edges: dict[int, str]


def draw(store: Store, entries: Mapping[str, Entry] | None = None, *, tracked: bool = False) -> str:
    """Draw the store, or only `entries`, as Markdown. A `tracked` graph is padded to merge well."""
    graph = _collect(store, nodes(store, tracked=tracked) if entries is None else entries)
    if not graph and not tracked:
        return "There are no entries yet.\n"
    if sum(len(node.edges) for node in graph) <= MAX_EDGES:
        whole = _one_diagram(graph, tracked)
        if len(whole.encode()) <= MAX_BYTES:
            return f"{_LEGEND}\n{whole}"
    return "\n".join([_LEGEND + _SPLIT, *_diagrams(graph, _pieces(graph))])


def nodes(store: Store, *, tracked: bool = False) -> dict[str, Entry]:
    """The entries to draw, by name. A `tracked` graph has only the records that entries link to.

    So adding or editing a record does not outdate a tracked file, and never blocks a commit.
    """
    records: Iterable[Entry] = store.records.values()
    if tracked:
        records = {new.path: new for e in store for new, _ in _edges(store, e)}.values()
    outside = (record for record in records if record.origin != STORE)
    return {e.path if e.name in store.by_name else e.name: e for e in outside} | store.by_name


def neighbourhood(store: Store, centre: Entry, depth: int) -> dict[str, Entry]:
    """The nodes within `depth` links of `centre`, in either direction."""
    entries = nodes(store)
    pairs = [(e.name, target.name) for e in entries.values() for target, _ in _edges(store, e)]
    reached = {centre.name}
    for _ in range(min(depth, len(entries))):
        near = {name for pair in pairs if not reached.isdisjoint(pair) for name in pair}
        if near <= reached:
            break
        reached |= near
    return {key: entry for key, entry in entries.items() if entry.name in reached}


def _edges(store: Store, entry: Entry) -> list[tuple[Entry, str]]:
    """An entry's targets and relations: what it supersedes, or would once adopted, then links."""
    edges = [(old, links.SUPERSEDES) for old in store.claimed_by(entry)]
    targets = ((store.target(entry, link), link.relation) for link in entry.links)
    # A record's "Superseded by" link is the arrow that its successor draws.
    newer = store.superseded_by(entry) if entry.origin == RECORD else ()
    return edges + [(to, relation) for to, relation in targets if to and to not in newer]


def _collect(store: Store, by_name: Mapping[str, Entry]) -> list[_Node]:
    """Return the nodes in order of hash."""
    names = sorted(by_name, key=lambda name: (_digest(name), name))
    ids = list(map(node_id, names))
    indexes = {by_name[name].path: index for index, name in enumerate(names)}
    graph = []
    for index, name in enumerate(names):
        entry = by_name[name]
        relations: dict[int, str] = {}
        for to, relation in _edges(store, entry):
            # A draft that has the name of a long-term entry shares its box.
            target = indexes.get((store.by_name[to.name] if to.origin == STORE else to).path)
            if target is not None and target != index:
                relations[target] = relations.get(target) or relation
        edges = {to: f"  {ids[index]}{_ARROWS[how]}{ids[to]}\n" for to, how in relations.items()}
        style = _style(store, entry)
        graph.append(_Node(_digest(name), entry.kind, ids[index], label(entry.title), style, edges))
    return graph


def _style(store: Store, entry: Entry) -> str:
    if store.is_retired(entry):
        return ":::archived"
    is_draft = entry.short_term if entry.origin == STORE else not entry.reviewed
    return ":::shortTerm" if is_draft else ""


def _one_diagram(graph: list[_Node], padded: bool) -> str:
    def lines(rows: list[tuple[int, str]], indent: str) -> list[str]:
        if padded:
            # Git merges two insertions only if a line lies between them, and a small store has few.
            # So add a comment line for each first hex digit that a hash can have.
            rows += [(digit << 28, f"{indent}%%{digit:x}\n") for digit in range(16)]
        return [text for _, text in sorted(rows)]

    boxes = {
        kind: lines([(node.digest, node.box()) for node in graph if node.kind == kind], "    ")
        for kind in _HEADINGS
        if kind in layout.FOLDERS or any(node.kind == kind for node in graph)
    }
    return _frame(boxes, lines([(n.digest, "".join(n.edges.values())) for n in graph], "  "))


def _frame(boxes: dict[str, list[str]], edges: Iterable[str]) -> str:
    groups = [
        f'  subgraph {layout.FOLDERS.get(layer, layer)}["{_HEADINGS[layer]}"]\n'
        f"{''.join(lines)}  end\n"
        for layer, lines in boxes.items()
        if lines
    ]
    return "".join(["```mermaid\nflowchart LR\n", *groups, *edges, _STYLES, "```\n"])


def _pieces(graph: list[_Node]) -> list[_Piece]:
    """Cut the graph into pieces, each sorted next to its link target with the lowest hash."""
    group_keys: list[int] = []
    pieces = []
    for index, node in enumerate(graph):
        target = min(node.edges, default=index)
        group_keys.append(group_keys[target] if target < index else node.digest)
        edges = list(node.edges.items())
        for start in range(0, len(edges) or 1, _EDGES_PER_PIECE):
            chunk = dict(edges[start : start + _EDGES_PER_PIECE])
            pieces.append(_Piece(group_keys[-1] << 32 | node.digest, index, chunk))
    return sorted(pieces, key=lambda piece: piece.key)


def _diagrams(graph: list[_Node], pieces: list[_Piece]) -> list[str]:
    """Draw pieces, halving the range of keys until it fits, so a new entry changes one diagram."""
    edges = [line for piece in pieces for line in piece.edges.values()]
    if len(edges) <= MAX_EDGES:
        # Each box counts as often as it is named, which leaves room for the largest drawing.
        named = [index for piece in pieces for index in (piece.node, *piece.edges)]
        size = sum(len(graph[index].box(rounded=True).encode()) for index in named)
        if size + sum(map(len, edges)) <= MAX_BYTES:
            sources = {piece.node for piece in pieces}
            boxes: dict[str, list[str]] = {kind: [] for kind in _HEADINGS}
            for index in sorted(set(named)):
                boxes[graph[index].kind].append(graph[index].box(rounded=index not in sources))
            return [_frame(boxes, edges)]
    keys = [piece.key for piece in pieces]
    # Split at the highest bit in which the keys differ.
    bit = (keys[0] ^ keys[-1]).bit_length() - 1
    middle = bisect_left(keys, keys[-1] >> bit << bit) if bit >= 0 else len(keys) // 2
    return _diagrams(graph, pieces[:middle]) + _diagrams(graph, pieces[middle:])


def node_id(name: str) -> str:
    """The entry's name where Mermaid allows it, so that a reader of the source can look it up."""
    if len(name) <= _MAX_NAME and _PLAIN_NAME.fullmatch(name):
        return name
    words = "-".join(re.findall(r"[a-z0-9]+", name[:_MAX_NAME].lower()))
    return f"{words}_{_digest(name):08x}"


def _digest(name: str) -> int:
    # A CRC is linear, so names that differ in one digit would stay in step. Multiplying mixes them.
    return zlib.crc32(name.encode("utf-8", "surrogatepass")) * 0x9E3779B1 & 0xFFFFFFFF


def label(title: str) -> str:
    """Escape a title for the double quotes of a box."""
    # Mermaid's own placeholder for an entity starts with this ligature, escaped or not.
    title = excerpt(title.replace("ﬂ", "fl"), MAX_TITLE)
    return re.sub(_SPECIAL, lambda match: f"#{ord(match[0])};", title) or "…"


def path(repo: Repo, config: Config) -> str:
    """The default file, which git ignores, or else the team's tracked file."""
    if not config.graph.output:
        return layout.GRAPH_FILE
    return outputs.configured_path(repo, "graph.output", config.graph.output)


def plan(repo: Repo, config: Config, store: Store, read: outputs.Reader) -> outputs.Plan:
    target = path(repo, config)
    tracked = target != layout.GRAPH_FILE
    drawing = draw(store, tracked=tracked)
    return {target: contents(target, read(target) if tracked else None, drawing)}


def contents(target: str, current: bytes | None, drawing: str) -> bytes:
    """Return the graph file's new bytes. Any but the default keeps the text around the block."""
    if target == layout.GRAPH_FILE:
        return f"# Project memory\n\n{drawing}".encode()
    file = files.decode(current or b"", target)
    return file.encode(block.splice(file.text, block.GRAPH, f"\n{_NOTICE}\n\n{drawing}\n", target))
