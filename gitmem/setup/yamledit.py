"""The editor of YAML text for `configfile`, at the positions that the parser reports.

Loading and dumping would lose comments, or at best re-indent the file.
"""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode

FORMAT = "YAML"
# A line is broken at the first space past this column, which keeps it within yamllint's 80.
_WIDTH = 60


class _Loader(yaml.BaseLoader):
    """Loads every scalar but `true` and `false` as text, since a `rev` may be all digits."""


_Loader.add_implicit_resolver("bool", re.compile("(?:true|false)$"), "tf")
_Loader.add_constructor("bool", lambda _, node: node.value == "true")


class _Dumper(yaml.SafeDumper):
    """Writes as people write these files: lists indented, and a list of words on one line."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_sequence(self, tag: str, sequence: Any, flow_style: Any = None) -> Any:
        are_words = all(isinstance(item, str) for item in sequence)
        return super().represent_sequence(tag, sequence, are_words)

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> ScalarNode:
        is_long_text = len(value) > _WIDTH and " " in value
        return super().represent_scalar(tag, value, ">" if is_long_text else style)


def load(text: str) -> Any:
    try:
        return yaml.load(text, _Loader) or {}
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"line {mark.line + 1}" if mark else str(error)) from None


def add(text: str, path: Sequence[str | int], value: Any, before: str | None) -> str:
    """Add an item at the end of a list, or a key above the key `before`, or else at the end."""
    if text and not text.endswith("\n"):
        text += "\n"
    key = path[-1]
    _, parent = _find(text, path[:-1])
    added = [value] if isinstance(key, int) else {key: value}
    if parent is None or not parent.value:
        return replace(text, path[:-1], added) if path[:-1] else text + _block(added)
    if parent.flow_style:
        if isinstance(value, dict | list) or isinstance(parent, MappingNode):
            raise ValueError("only a word fits in a collection that is written on one line")
        at = parent.value[-1].end_mark.index
        return f"{text[:at]}, {_scalar(value)}{text[at:]}"
    at = _line_end(text, parent)
    if isinstance(key, int):
        last = parent.value[-1]
        dash = text[_item_start(text, last) :].partition("-")[0] + "- "
        dash = dash.ljust(last.start_mark.column)
        item = _block(value, len(dash)) if isinstance(value, dict) else f"{_scalar(value)}\n"
        return text[:at] + dash + item.lstrip(" ") + text[at:]
    if before:
        at = _line_start(text, _find(text, (*path[:-1], before))[0].start_mark.index)
        # Above the comments that lead into that key too, unless they head the file.
        above = re.sub(r"(?m)(?:^ *#.*\n)+\Z", "", text[:at])
        at = len(above) if above.strip("-\n ") else at
    return text[:at] + _block(added, parent.value[0][0].start_mark.column) + text[at:]


def replace(text: str, path: Sequence[str | int], value: Any) -> str:
    key, node = _find(text, path)
    head, tail = text[: node.start_mark.index], text[node.end_mark.index :]
    if not isinstance(value, dict | list):
        return head + _scalar(value) + tail
    comment, _, tail = tail.partition("\n")
    return f"{head.rstrip(' ')}{comment}\n{_block(value, key.start_mark.column + 2)}{tail}"


def remove(text: str, path: Sequence[str | int]) -> str:
    text = text.removesuffix("\n") + "\n"
    _, parent = _find(text, path[:-1])
    key, node = _find(text, path)
    if parent.flow_style:
        head, tail = text[: key.start_mark.index], text[node.end_mark.index :]
        if head.rstrip().endswith(","):
            return head.rstrip()[:-1] + tail
        return head + re.sub(r"^\s*,\s*", "", tail)
    tail = text[_line_end(text, node) :]
    if isinstance(parent, MappingNode):
        return text[: _line_start(text, key.start_mark.index)] + tail
    head = text[: _item_start(text, node)]
    if len(parent.value) == 1:
        head = re.sub(r":((?: +#.*)?\n(?: *(?:#.*)?\n)*)\Z", r": []\1", head)
    return head + tail


def _find(text: str, path: Sequence[str | int]) -> tuple[Any, Any]:
    """Return the nodes of the key and of the value at `path`. An item of a list is both."""
    load(text)  # An earlier edit may have left it invalid.
    node: Any = yaml.compose(text, _Loader)
    key = node
    for step in path:
        if isinstance(step, int):
            key = node = node.value[step]
        else:
            key, node = {pair[0].value: pair for pair in node.value}[step]
    return key, node


def _block(value: Any, column: int = 0) -> str:
    """Write a list or a mapping that starts at this column."""
    text = yaml.dump(value, Dumper=_Dumper, sort_keys=False, width=_WIDTH - column)
    return textwrap.indent(text, " " * column)


def _scalar(value: str | bool) -> str:
    """Write a scalar, quoted only where needed, as for a commit id that looks like a number."""
    return yaml.safe_dump(value, width=1 << 20).removesuffix("...\n").strip()


def _item_start(text: str, item: Node) -> int:
    """The start of the line with an item's dash."""
    return _line_start(text, text.rfind("-", 0, item.start_mark.index))


def _line_start(text: str, index: int) -> int:
    return text.rfind("\n", 0, index) + 1


def _line_end(text: str, node: Node) -> int:
    """The index just past a node's last line. Its end mark lies beyond the comments after it."""
    start, end = node.start_mark.index, node.end_mark.index
    while not isinstance(node, ScalarNode) and not getattr(node, "flow_style", False):
        last = node.value[-1]
        key, node = last if isinstance(last, tuple) else (None, last)
        if node.start_mark.index < (key.start_mark.index if key else start):
            # An alias has the marks of its anchor, so all that can be done is to skip comments.
            return len(re.sub(r"(?m)(?:^ *(?:#.*)?\n)* *\Z", "", text[:end]))
        start = node.start_mark.index
    # A `|` or `>` value takes in the blank lines after it.
    end = node.end_mark.index
    keeps_blank_lines = text.startswith(("|+", ">+"), node.start_mark.index)
    return end if keeps_blank_lines else text.index("\n", len(text[:end].rstrip())) + 1
