"""How records point at each other and at code: by link, by file name or by number."""

import posixpath
import re
from collections.abc import Collection, Iterable

from gitmem.markdown.document import Document
from gitmem.markdown.links import Link
from gitmem.store.records import discover
from gitmem.text.keys import grouped

SUCCESSION_KEYS = ("supersedes", "superseded_by", "partly_supersedes", "partly_superseded_by")
# The relation of an ordinary Markdown link, until `connected` finds its record.
TO_A_FILE = "file"

_LINK = (
    r"\[\[(?P<wiki>[^\[\]|#\n]{1,300}+)[^\[\]\n]{0,300}+\]\]"
    r"|\[(?P<text>[^\[\]\n]{1,300}+)\]"
    r"(?:\((?P<target>(?:[^()\n]|\([^()\n]{0,99}+\)){0,500}+)\)|\[(?P<label>[^\[\]\n]{0,99}+)\])?"
    r"|<?(?P<url>https?://[^\s<>|]{1,500}[\w/])>?"
)
_DEFINITION = r"(?m)^ {0,3}\[([^\[\]\n]{1,99}+)\]: *<?([^\s<>]+)"
_PLACEHOLDER = r"\0(\d+)\0"
_PREFIX = r"(?:[a-z]+-)?m?adr[ _-]?(?:[a-z]+-)?#?|decision |record |[a-z]{2,5}-?(?=\d{3})"
_BY_NAME = rf"(?:{_PREFIX})?\d+(?:[-_][\w+-]+)?(?:\.[a-z]+)?"
ANY = rf"{_PLACEHOLDER}|{_BY_NAME}"
_LIST_SO_FAR = r"(?:.*\badrs?\b)?(?:[\s\d,:#&\[\]|-]|and)*"
# "Replaces 3 cron jobs"
_A_COUNT = r"[1-9]\d* (?!(?:and|on|in|as|at|since|because)\b)[a-z]"
# MADR's template has this link, and records keep it.
_SAMPLE_LINK = r"\d+-example\.md\t"
_EXTENSION = r"(?i)(?:/(?:index|readme))?(?:\.(?:md|markdown|mdx|rst|adoc|asciidoc|html?))?/?$"
# As in `0001-x.zh-CN.md`.
_LANGUAGE = r"\.([a-z]{2}(?:[_-]\w{2,4})?)\.\w+$"
_PATH = r"(?<![\w./@:~$*{}<>-])(?:\.\.?/)*+[\w.@+-]++(?:/[\w.@+-]++)*+/?(?![\w*{<$/])"
# Only backticks tell where `app/[id]/page.tsx` or `Web Site/Site.cs` starts and ends.
_IN_TICKS = r"(?<![^\s(*])`((?=[^`\n]*?[ \[(])(?:[\w.@+()\[\] -]{1,99}+/)++[\w.@+\[\] -]{1,99}+)`"
_IN_A_FORGE = r"https?://\S{1,200}?/(?:blob|tree)/[^/\s]+/([\w./@+-]*\w)"


class Links:
    """Replaces a document's links with placeholders, so that their words are not read as prose.

    A reference is a link's target and its text, with a tab between them. Either may be empty.
    """

    def __init__(self, prose: str) -> None:
        self._defined = {label.lower(): url for label, url in re.findall(_DEFINITION, prose)}
        self._found: list[tuple[str, str]] = []

    def target(self, link: re.Match[str]) -> str:
        if link["target"] is not None:
            # Hugo's `{{< relref "path" >}}`.
            if link["target"].startswith("{{") and link["target"].count('"') == 2:
                return link["target"].split('"')[1]
            return link["target"].partition(' "')[0].strip(" <>")
        label = link["label"] or link["text"] or ""
        return link["wiki"] or link["url"] or self._defined.get(label.lower(), "")

    def set_aside(self, line: str) -> str:
        def marker(link: re.Match[str]) -> str:
            if not (target := self.target(link)):
                return link[0]
            self._found.append((target, link["text"] or ""))
            return f"\0{len(self._found) - 1}\0"

        return re.sub(_LINK, marker, line.replace("\0", ""))

    def words(self, line: str) -> str:
        """The line with a leading link as its text, as in `[Accepted](…)`, and others as `…`."""
        line = re.sub(rf"^\W*?{_PLACEHOLDER}", lambda m: self._found[int(m[1])][1].lower(), line)
        return re.sub(_PLACEHOLDER, "…", line)

    def references(self, text: str) -> list[str]:
        """Return a text's references. A bare number counts only in an opening list of them."""
        references = []
        for match in re.finditer(rf"{_PLACEHOLDER}|(?<![\w.-]){_BY_NAME}(?!\w|\.\d)", text):
            if match[1]:
                references.append("\t".join(self._found[int(match[1])]))
            elif not match[0][0].isdigit() or re.match(r"\d+[-_][a-z]", match[0]):
                references.append(f"{match[0]}\t{match[0]}")
            elif match[0].isdigit() and re.fullmatch(_LIST_SO_FAR, text[: match.start()]):
                is_a_count = re.match(_A_COUNT, text[match.start() :]) and "adr" not in text
                if not is_a_count:
                    references.append(f"\t{match[0]}")
        return [item for item in references if not re.match(_SAMPLE_LINK, item)]


class RecordFinder:
    """Finds the path of the record that a reference means."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_key = grouped((key, path) for path in paths for key in _keys(path))

    def linked(self, target: str, origin: str) -> str:
        """Return the record that a link means, even after a change of format, folder or number."""
        if not self._by_key:
            return ""
        path = re.split("[#?]", target)[0]
        if "%" in path:
            # Its import is a twentieth of an agent's hook.
            from urllib.parse import unquote

            path = unquote(path)
        base = _without_extension(path)
        stem = re.split("[/:]", base)[-1]
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(origin.lower()), base))
        number, words = discover.numbered(stem)
        keys = [("path", beside), ("path", base.lstrip("/")), ("stem", stem)]
        if number and "://" not in target:
            keys.append(("words", words))
        nearest = (self._nearest(self._by_key.get(key, []), origin) for key in keys)
        return next(filter(None, nearest), "")

    def named(self, reference: str, origin: str, likely: Collection[str] = ()) -> str:
        """Return the record that a reference means. Of several with one number, a `likely` one."""
        target, _, text = reference.partition("\t")
        if (path := self.linked(target, origin)) or "://" in target:
            return path
        stem = posixpath.basename(_without_extension(target))
        # `2-factor` in a sentence is no record's number, but a broken link's may well be.
        is_numbered = text or stem.startswith(("0", "adr"))
        spellings = (text.replace("#", ""), stem if is_numbered else "")
        names = (re.sub(r"(?i)^record |:.*", "", name) for name in spellings)
        found = (self._nearest(self._numbered(name, origin), origin, likely) for name in names)
        return next(filter(None, found), "")

    def _numbered(self, name: str, origin: str) -> list[str]:
        """The records with a name's number and series. So `RFC-822` is seldom one."""
        paths = self._by_key.get(("number", discover.numbered(name)[0]), [])
        if ("path", _without_extension(origin)) not in self._by_key:
            return discover.in_series(name, paths)
        if folder := discover.collection_of(origin):
            paths = [path for path in paths if discover.collection_of(path) in (folder, "")]
        return discover.in_series(name, paths, origin)

    def _nearest(self, paths: list[str], origin: str, likely: Collection[str] = ()) -> str:
        """Return the closest of these records, or "" if two are equally close."""

        def distance(path: str) -> tuple[int, int, bool, bool]:
            shared = posixpath.commonprefix([path, origin]).count("/")
            up, down = origin.count("/") - shared, path.count("/") - shared
            is_translated = re.findall(_LANGUAGE, path) != re.findall(_LANGUAGE, origin)
            return up, down, is_translated, path not in likely

        paths = sorted((path for path in paths if path != origin), key=distance)
        is_unique = len(paths) == 1 or (paths and distance(paths[0]) < distance(paths[1]))
        return paths[0] if is_unique else ""


def file_links(document: Document) -> list[Link]:
    """The ordinary Markdown links and web addresses of a page, with their targets as written."""
    reader, links = Links(document.uncommented), []
    for number, line in enumerate(document.uncommented.split("\n"), 1):
        for link in re.finditer(_LINK, line):
            if not link["wiki"] and (target := reader.target(link)):
                links.append(Link(target, "", TO_A_FILE, number, link.start() + 1, target))
    return links


def in_message(message: str) -> list[str]:
    """References in a commit's message: `ADR-7` or a file's name, but no number alone."""
    by_number = r"(?i)(?<![\w-])((?:[a-z]+-)?m?adr[ _-]?(?:[a-z]+-)?#?\d+)(?![\w.-]*\w)"
    names = re.findall(by_number, message)
    words = (word.strip("()[]<>`'\",.;:") for word in message.split() if len(word) < 300)
    files = [word for word in words if re.search(r"(?i)\d[_-][a-z]|\.(?:md|rst|adoc)$", word)]
    return [*(f"{name}\t{name}" for name in names), *(f"{file}\t" for file in files)]


def _keys(path: str) -> list[tuple[str, str]]:
    stem = discover.stem_of(path).lower()
    number, words = discover.numbered(stem)
    keys = {"path": _without_extension(path), "stem": stem, "words": words, "number": number}
    return [(kind, key) for kind, key in keys.items() if key]


def _without_extension(path: str) -> str:
    return re.sub(_EXTENSION, "", path, count=1).lower()


def paths_named(path: str, text: str) -> list[str]:
    """What looks like a file or a folder, in prose, in code or in a link."""
    words = [word for word in text.split() if len(word) < 500 and ("/" in word or "." in word)]
    paths = re.findall(_IN_A_FORGE, " ".join(words))
    paths += [span for span in re.findall(_IN_TICKS, text) if re.search(r"\.\w{1,8}$", span)]
    for word in re.findall(_PATH, " ".join(word.partition("://")[0] for word in words)):
        word = word.rstrip(".")
        if word.startswith("../"):
            word = posixpath.normpath(posixpath.join(posixpath.dirname(path), word))
        if re.search(r"\w/|\w\w\.[a-z]\w{0,7}$", word) and len(word) <= 200:
            paths.append(word.removeprefix("./"))
    return list(dict.fromkeys(paths))
