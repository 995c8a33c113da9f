"""Reading the YAML of a `gitmem-check` block, and proving it on its own examples."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import yaml

from gitmem.checks import (
    BY_CONTENT,
    FROZEN,
    IMPORTS,
    NAME,
    PAIR,
    SYNTAX,
    TEXT,
    CheckBlock,
    imports,
    patterns,
)
from gitmem.checks.searcher import TOO_SLOW, Search, Searcher
from gitmem.code import symbols
from gitmem.store.entry import CHECK_INFO, MAX_CHECK_CHARACTERS
from gitmem.store.findings import ERROR, WARNING
from gitmem.store.ties import Globs
from gitmem.text import globs
from gitmem.text.languages import GRAMMARS, LANGUAGES, WITH_IMPORTS
from gitmem.text.wording import shortened

# For each key that decides a block's kind: the kind, and the other keys that only some kinds take.
_KINDS = {
    "forbid": (TEXT,),
    **dict.fromkeys(("pattern", "rule"), (SYNTAX, "language", "constraints", "utils")),
    "imports": (IMPORTS, "language"),
    "changes": (PAIR, "with"),
    "frozen": (FROZEN,),
    "named": (NAME,),
}
_KIND_SPECIFIC_KEYS = ("language", "constraints", "utils", "with")
_KEYS = (*_KINDS, *_KIND_SPECIFIC_KEYS, "in", "except", "message", "severity", "fails", "passes")
_ADVICE_FOR_MISSED_EXAMPLE = {
    SYNTAX: "a pattern must be valid code by itself",
    IMPORTS: "give a whole import statement, and name the module in full",
    TEXT: "a pattern sees one line at a time, without the line's ending",
}
SLOW_EXAMPLES = "the check's pattern takes too long on its own examples; simplify it"


class Invalid(Exception):
    """What is wrong with a block, and on which of its lines, from 1. Zero is the whole block."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line


def read(fields: "Fields") -> CheckBlock:
    """Build a block, or raise Invalid. Its patterns are not run: `_try_examples` does that."""
    key = fields.main_key()
    kind = _KINDS[key][0]
    block = CheckBlock(
        kind,
        within=fields.globs("in"),
        excepted=fields.globs("except"),
        message=" ".join(fields.text("message").split()),
        severity=fields.text("severity").lower(),
    )
    if block.severity not in ("", ERROR, WARNING):
        raise fields.invalid("severity", f"is {block.severity}; write {ERROR} or {WARNING}")
    if kind == SYNTAX:
        config, languages = _config(fields, key), _languages(fields)
        needs = _needs(config["rule"])
        block = block._replace(pattern=json.dumps(config), languages=languages, needs=needs)
    elif kind == IMPORTS:
        block = _with_imports(block, fields)
    elif kind in (TEXT, NAME):
        block = block._replace(pattern=_regex(fields, key))
    else:
        block = block._replace(files=fields.globs(key), partners=fields.globs("with"))
    if kind == PAIR and not block.partners:
        raise fields.invalid(key, "needs `with`: the files that must change too")
    if kind in (TEXT, SYNTAX) and not fields.texts("fails"):
        raise fields.invalid(key, "needs `fails`: an example of what it should find")
    return block


def render(values: Mapping[str, str | list[str]]) -> str:
    """Write the values that are not empty as YAML."""
    given = {key: value for key, value in values.items() if value}
    return yaml.safe_dump(given, sort_keys=False, allow_unicode=True, width=MAX_CHECK_CHARACTERS)


def fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}yaml {CHECK_INFO}\n{text}{fence}"


class Fields:
    """A block's keys. Every scalar is text, so `forbid: no` and `fails: [1.10]` stay as typed."""

    def __init__(self, text: str) -> None:
        node = _mapping(text)
        self.values: dict[str, Any] = {}
        self.lines: dict[str, int] = {}
        for name, value in node.value:
            key, line = str(_plain(name)), name.start_mark.line + 1
            if key in self.values:
                raise Invalid(f"`{key}` is given twice; use a list, or a second block", line)
            if key not in _KEYS:
                raise Invalid(f"a check has no key `{key}`; use {', '.join(_KEYS)}", line)
            self.values[key], self.lines[key] = _plain(value), line

    def invalid(self, key: str, problem: str) -> Invalid:
        return Invalid(f"`{key}` {problem}", self.lines.get(key, 0))

    def main_key(self) -> str:
        keys = [key for key in self.values if key in _KINDS]
        if not keys:
            raise Invalid(f"the check looks for nothing; give it one of {', '.join(_KINDS)}")
        if len(keys) > 1:
            raise self.invalid(keys[1], f"cannot go with `{keys[0]}`; put it in a second block")
        if not self.values[keys[0]]:
            raise self.invalid(keys[0], "is empty; if it starts with #, put it in single quotes")
        for key in self.values:
            if key in _KIND_SPECIFIC_KEYS and key not in _KINDS[keys[0]]:
                raise self.invalid(key, f"means nothing beside `{keys[0]}`; remove it")
        return keys[0]

    def text(self, key: str) -> str:
        value = self.values.get(key, "")
        if not isinstance(value, str):
            raise self.invalid(key, "must be text; put it in single quotes")
        return value

    def texts(self, key: str) -> tuple[str, ...]:
        value = self.values.get(key) or []
        items = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in items):
            raise self.invalid(key, "must be a list of text; put each item in single quotes")
        return tuple(items)

    def globs(self, key: str) -> Globs:
        found = tuple(globs.split([part for each in self.texts(key) for part in each.split(",")]))
        for glob in found:
            if problem := globs.problem(glob):
                raise self.invalid(key, f"has {glob}, which {problem}")
        if not found and key in self.values and key != "except":
            raise self.invalid(key, "is empty; give it a glob, in quotes")
        return found


def _mapping(text: str) -> yaml.MappingNode:
    if len(text) > MAX_CHECK_CHARACTERS:
        raise Invalid(f"the check is longer than {MAX_CHECK_CHARACTERS} characters; split it")
    try:
        for token in yaml.scan(text, yaml.BaseLoader):
            # A tag is how `!glob` reads, and aliases can make a small text a huge value.
            if isinstance(token, yaml.AliasToken | yaml.TagToken):
                problem = "a value that starts with * or ! must be in quotes"
                raise Invalid(problem, token.start_mark.line + 1 if token.start_mark else 0)
        node = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 0
        advice = "put patterns and globs in single quotes"
        raise Invalid(f"the check is not YAML ({error.problem}); {advice}", line) from None
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
        raise Invalid("the check is not YAML; write it as `key: value` lines") from None
    if not isinstance(node, yaml.MappingNode):
        raise Invalid("the check has no keys; write it as `key: value` lines")
    return node


def _plain(node: yaml.Node, key: object = "") -> Any:
    if isinstance(node, yaml.MappingNode):
        return {str(_plain(name)): _plain(value, name.value) for name, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return list(map(_plain, node.value))
    # `reverse`, under `nthChild`, is the one value that ast-grep will not take as text.
    return node.value == "true" if key == "reverse" else node.value


def _regex(fields: Fields, key: str) -> str:
    pattern = fields.text(key).removesuffix("\n")
    if "\b" in pattern:
        raise fields.invalid(key, r"has \b in double quotes, a backspace; use single quotes")
    if key == "named" and not re.search(r"^(?:\(\?\w+\))?(?:\^|\\A)|(?:\$|\\Z)$", pattern):
        flags, rest = re.split(r"^((?:\(\?\w+\))?)", pattern, maxsplit=1)[1:]
        return f"{flags}^(?:{rest})$"
    return pattern


def _config(fields: Fields, key: str) -> dict[str, Any]:
    rule = {"pattern": fields.values[key]} if key == "pattern" else fields.values[key]
    config = {"rule": rule}
    config |= {k: fields.values[k] for k in ("constraints", "utils") if k in fields.values}
    for name, value in config.items():
        if not isinstance(value, dict):
            raise fields.invalid(name, "must hold keys, as in ast-grep; for code, use `pattern`")
    return config


def _with_imports(block: CheckBlock, fields: Fields) -> CheckBlock:
    """Fill in an imports check. A module covers all under it, so a final wildcard is dropped."""
    typed = (name.strip() for each in fields.texts(IMPORTS) for name in each.split(","))
    modules = [re.sub(r"(?:[./:]+\*+|/\.\.\.|/)$", "", name.removeprefix("./")) for name in typed]
    for name in modules:
        if not re.fullmatch(r"[\w@~$#][\w@~$#./:+()\[\]-]*", name) or not re.search(r"\w", name):
            advice = "name a module in full, such as app.web, src/web or crate::web"
            raise fields.invalid(IMPORTS, f"has `{name}`, which is no module; {advice}")
    languages = _languages(fields) if fields.texts("language") else WITH_IMPORTS
    if others := [name for name in languages if name not in WITH_IMPORTS]:
        advice = f"use `pattern`, or {', '.join(WITH_IMPORTS)}"
        raise fields.invalid("language", f"is {others[0]}, whose imports are not read; {advice}")
    words = tuple(dict.fromkeys(word for name in modules for word in imports.last_words(name)))
    pattern = json.dumps({IMPORTS: modules})
    return block._replace(pattern=pattern, languages=languages, needs=(words,))


def _languages(fields: Fields) -> tuple[str, ...]:
    known = ", ".join(each.grammar for each in LANGUAGES)
    if not (names := [name.lower() for name in fields.texts("language")]):
        raise fields.invalid(fields.main_key(), f"needs `language`: one of {known}")
    if unknown := [name for name in names if name not in GRAMMARS]:
        problem = f"is {unknown[0]}, which gitmem cannot parse; use `forbid`, or {known}"
        raise fields.invalid("language", problem)
    return tuple(dict.fromkeys(GRAMMARS[name] for name in names))


def _needs(rule: Any) -> tuple[tuple[str, ...], ...]:
    """Groups of words, such that a match has one of each. A file without them is not parsed."""
    if not isinstance(rule, dict):
        return ()
    needs: list[tuple[str, ...]] = []
    if isinstance(pattern := rule.get("pattern"), str):
        needs += [(word,) for word in re.findall(r"[\w$]+", pattern) if "$" not in word]
    parts = [rule.get(key) for key in ("has", "inside", "follows", "precedes")]
    for part in parts + (rule["all"] if isinstance(rule.get("all"), list) else []):
        needs += _needs(part)
    choices = list(map(_needs, rule["any"])) if isinstance(rule.get("any"), list) else []
    if choices and all(choices):
        longest = (max(choice, key=lambda group: min(map(len, group))) for choice in choices)
        needs.append(tuple(word for group in longest for word in group))
    return tuple(dict.fromkeys(needs))


def parse(texts: Iterable[str]) -> Iterator[CheckBlock | Invalid]:
    """For the text of each block, yield the block or what is wrong with it."""
    with Searcher() as searcher:
        for text in texts:
            try:
                fields = Fields(text)
                block = read(fields)
                if symbols.HAS_PARSER or not block.languages:
                    _try_examples(block, fields, searcher)
                yield block
            except Invalid as problem:
                yield problem


def _try_examples(block: CheckBlock, fields: Fields, searcher: Searcher) -> None:
    """Raise Invalid unless the pattern runs, flags all of `fails`, and none of `passes`."""
    line = fields.lines[fields.main_key()]

    def is_found(search: Search, text: str) -> bool:
        found = searcher.find(text, [search])[search]
        if found == TOO_SLOW:
            raise Invalid(SLOW_EXAMPLES, line)
        if isinstance(found, str):
            what = "ast-grep rule" if search.grammar else "regular expression"
            raise Invalid(f"the check's {what} is invalid: {found.rstrip('.')}", line)
        return bool(found) and block.may_match(text, search.path)

    def flags(example: str, search: Search, context: str) -> bool:
        if block.kind in BY_CONTENT:
            return is_found(search, (context.replace("…", example) + "\n").replace("\r\n", "\n"))
        if block.kind == NAME:
            return not is_found(search, example.rpartition("/")[2] + "\n")
        # For a pair or frozen check, an example is the paths that one change edits.
        paths = example.replace(",", " ").split()
        is_paired = any(globs.matches(block.partners, path) for path in paths)
        return any(map(block.scope.covers, paths)) and not is_paired

    paths = _example_paths(block)
    searches = [Search(block.pattern, g, path) for g in block.languages or [""] for path in paths]
    # An invalid pattern is reported even if there are no examples.
    for search in (each for each in searches if each.pattern):
        is_found(search, "")
    # An example is often one statement or member, which its language does not allow by itself.
    # What must pass is tried in the same contexts in which the other examples failed.
    trials = [(each, context) for each in searches for context in patterns.contexts(each.grammar)]
    used = [(search, "…") for search in searches if search.path == paths[0]]
    for example in fields.texts("fails"):
        if not (trial := next((each for each in trials if flags(example, *each)), None)):
            advice = _ADVICE_FOR_MISSED_EXAMPLE.get(block.kind, "fix one of them")
            problem = f"the check does not flag `{_short(example)}`, which is under `fails`"
            raise Invalid(f"{problem}; {advice}", fields.lines["fails"])
        used.append(trial)
    for example in fields.texts("passes"):
        if any(flags(example, *each) for each in dict.fromkeys(used)):
            problem = f"the check flags `{_short(example)}`, which is under `passes`; narrow it"
            raise Invalid(problem, fields.lines["passes"])


def _example_paths(block: CheckBlock) -> list[str]:
    """Paths at which to try an example's relative import: in scope, or near a module."""
    if block.kind != IMPORTS:
        return [""]
    folders = [re.sub(r"[^/]*[*{].*|[^/]*\.\w+$", "", glob).strip("/") for glob in block.within]
    for module in json.loads(block.pattern)[IMPORTS]:
        parent = re.split(r"/" if "/" in module else r"\.|::", module.replace("crate::", "src::"))
        folders += ["/".join([*parent[:-1], "_"]), "/".join(parent[:-1])]
    return list(dict.fromkeys(f"{folder}/_".lstrip("/") for folder in folders))


def _short(example: str) -> str:
    return shortened(" ".join(example.split()), 60)
