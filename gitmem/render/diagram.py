"""Drawing entries and their links as Mermaid diagrams that each render, and that merge well.

Lines are ordered by a hash of the entry's name. Ordered by name, the dated decisions of two
branches would always be inserted at the same place, and conflict.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from gitmem.render import mermaid
from gitmem.store import layout, links
from gitmem.store.entry import Entry
from gitmem.store.store import Store

# Mermaid refuses 500 edges or 50,000 characters. The margin is for the frame of a diagram.
MAX_EDGES, MAX_BYTES = 499, 48_000

_LEGEND = (
    "A dashed box is a short-term entry, and a faded one is archived.\n",
    "The graph is too large for one diagram: a rounded box has its own links in another one.\n",
)
_HEADINGS = {
    "maxim": "Maxims (MUST)",
    "decision": "Decisions (WANT)",
    "knowledge": "Knowledge (IS)",
    "pipeline": "Pipelines (HOW)",
}
_ARROWS = {
    links.BASED_ON: " -->|based on| ",
    links.LEADS_TO: " ==>|leads to| ",
    links.RELATED: " -.->|related| ",
    "": " --> ",
}
_STYLES = "  classDef shortTerm stroke-dasharray:5 4\n  classDef archived opacity:0.5\n"
# So many edges fit in one diagram even with the longest ids and labels.
_EDGES_PER_PIECE = 40
_ANCHORS = 16
_ANCHOR_SHIFT = 28


class _Graph(NamedTuple):
    """Parallel lists, in order of hash. An entry is its index in them."""

    digests: list[int]
    layers: list[str]
    boxes: list[str]
    targets: list[list[int]]
    edges: list[list[str]]


class _Piece(NamedTuple):
    """An entry with its edges, or with some of them if it has very many."""

    key: int
    node: int
    targets: list[int]
    edges: list[str]


def draw(store: Store, entries: Iterable[Entry] | None = None, *, tracked: bool = False) -> str:
    """Markdown for the store, or for some of its entries. A `tracked` one is padded for merging."""
    graph = _collect(store, store.by_name.values() if entries is None else entries)
    if not graph.boxes and not tracked:
        return "There are no entries yet.\n"
    if sum(map(len, graph.edges)) <= MAX_EDGES:
        whole = _whole(graph, tracked)
        if len(whole.encode()) <= MAX_BYTES:
            return f"{_LEGEND[0]}\n{whole}"
    return "\n".join(["".join(_LEGEND), *_parts(graph)])


def neighbourhood(store: Store, centre: Entry, depth: int) -> list[Entry]:
    """The entries within `depth` links of one, in either direction."""
    centre = store.by_name[centre.name]
    found, frontier = {centre.name: centre}, [centre]
    while frontier and depth:
        near = [store.target(entry, link) for entry in frontier for link in entry.links]
        near += [source for entry in frontier for source, _ in store.inbound(entry)]
        new = {each.name: store.by_name[each.name] for each in near if each}
        frontier = [entry for name, entry in new.items() if name not in found]
        found |= new
        depth -= 1
    return list(found.values())


def _collect(store: Store, entries: Iterable[Entry]) -> _Graph:
    by_name = {entry.name: entry for entry in entries}
    order = sorted(zip(map(mermaid.digest, by_name), by_name, strict=True))
    names = [name for _, name in order]
    ids = list(map(mermaid.node_id, names))
    index = {name: number for number, name in enumerate(names)}
    graph = _Graph([digest for digest, _ in order], [], [], [], [])
    for number, name in enumerate(names):
        entry, source = by_name[name], f"  {ids[number]}"
        graph.layers.append(entry.layer)
        graph.boxes.append(f'  {source}["{mermaid.label(entry.title)}"]{_style(entry)}\n')
        arrows: dict[int, str] = {}
        for link in entry.links:
            # Most links give the exact name, which is the resolver's first choice too.
            target = index.get(link.target)
            if target is None and (found := store.target(entry, link)):
                target = index.get(found.name)
            if target is not None and target != number and not arrows.get(target):
                arrows[target] = link.relation
        graph.targets.append(list(arrows))
        graph.edges.append([f"{source}{_ARROWS[kind]}{ids[to]}\n" for to, kind in arrows.items()])
    return graph


def _style(entry: Entry) -> str:
    if entry.field("status").lower() == "archived":
        return ":::archived"
    return ":::shortTerm" if entry.short_term else ""


def _whole(graph: _Graph, padded: bool) -> str:
    def lines(nodes: Iterable[int], texts: list[str], indent: str) -> list[str]:
        rows = [(graph.digests[node], texts[node]) for node in nodes]
        if padded:
            # Git merges two insertions only if a line lies between them, and a small store has few.
            rows += [(step << _ANCHOR_SHIFT, f"{indent}%%{step:x}\n") for step in range(_ANCHORS)]
        return [text for _, text in sorted(rows)]

    nodes = range(len(graph.boxes))
    boxes = {
        layer: lines((node for node in nodes if graph.layers[node] == layer), graph.boxes, "    ")
        for layer in _HEADINGS
    }
    return _frame(boxes, lines(nodes, list(map("".join, graph.edges)), "  "))


def _frame(boxes: dict[str, list[str]], edges: list[str]) -> str:
    groups = [
        f'  subgraph {layout.FOLDERS[layer]}["{_HEADINGS[layer]}"]\n{"".join(lines)}  end\n'
        for layer, lines in boxes.items()
        if lines
    ]
    return "".join(["```mermaid\nflowchart LR\n", *groups, *edges, _STYLES, "```\n"])


def _pieces(graph: _Graph) -> list[_Piece]:
    """Sorted so that an entry is next to the one that it follows: its link with the least hash."""
    leaders: list[int] = []
    pieces = []
    for node, targets in enumerate(graph.targets):
        followed = min(targets) if targets else node
        leaders.append(leaders[followed] if followed < node else graph.digests[node])
        key, edges = leaders[node] << 64 | graph.digests[node] << 32, graph.edges[node]
        if len(edges) <= _EDGES_PER_PIECE:
            pieces.append(_Piece(key, node, targets, edges))
            continue
        for start in range(0, len(edges), _EDGES_PER_PIECE):
            some = slice(start, start + _EDGES_PER_PIECE)
            pieces.append(_Piece(key | start, node, targets[some], edges[some]))
    return sorted(pieces)


def _parts(graph: _Graph) -> Iterator[str]:
    """Halve the range of keys until it fits, so that a new entry changes only its own diagram."""
    pieces = _pieces(graph)
    visitors = [box.replace('["', '(["').replace('"]', '"])') for box in graph.boxes]
    size_of = [len(visitor.encode()) for visitor in visitors].__getitem__
    keys = [piece.key for piece in pieces]
    edges = [0, *accumulate(len(piece.edges) for piece in pieces)]
    sizes = [0]
    sizes += accumulate(
        size_of(node) + sum(map(size_of, targets)) + len("".join(lines))
        for _, node, targets, lines in pieces
    )
    pending = [(0, len(pieces))]
    while pending:
        low, high = pending.pop()
        if edges[high] - edges[low] <= MAX_EDGES and sizes[high] - sizes[low] <= MAX_BYTES:
            yield _part(graph, pieces[low:high], visitors)
            continue
        bit = (keys[low] ^ keys[high - 1]).bit_length() - 1
        middle = bisect_left(keys, keys[high - 1] >> bit << bit) if bit >= 0 else low + 1
        pending += [(middle, high), (low, middle)]


def _part(graph: _Graph, pieces: list[_Piece], visitors: list[str]) -> str:
    own = {piece.node for piece in pieces}
    boxes: dict[str, list[str]] = {layer: [] for layer in _HEADINGS}
    layers, own_boxes = graph.layers, graph.boxes
    for node in sorted(own.union(*[piece.targets for piece in pieces])):
        boxes[layers[node]].append(own_boxes[node] if node in own else visitors[node])
    return _frame(boxes, [line for piece in pieces for line in piece.edges])
