"""Which instruction files a host loads by itself, and so need not be injected."""

import os
import posixpath
import re
from itertools import islice

from gitmem.agents.hosts import Host
from gitmem.git.repo import Repo
from gitmem.system import files
from gitmem.text import globs

_MAIN_FILES = ("CLAUDE.md", "AGENTS.md", "GEMINI.md")
_MAX_FILES = 40  # imports may form a cycle


def is_loaded(host: Host, repo: Repo, cwd: str, path: str) -> bool:
    """Whether the host loads the file: itself, as a copy or a link, or through an `@` import."""
    start = files.relative(os.path.realpath(cwd), repo.root).removesuffix(".")
    rules, expands = host.instructions, host.instructions.expands_imports
    configured = _configured(host, repo, rules.setting)
    extra_names = configured[-1] if configured else []
    excluded = [glob for each in _configured(host, repo, rules.exclusions) for glob in each]

    def is_excluded(each: str) -> bool:
        # Unlike in .gitignore, a bare name does not match in every folder.
        return globs.matches([glob for glob in excluded if "/" in glob], f"{repo.root}/{each}")

    def loads(each: str) -> bool:
        is_named = _loads(host, repo.root, start, each) or posixpath.basename(each) in extra_names
        return is_named and not is_excluded(each)

    if is_excluded(path):
        return False
    if loads(path):
        return True
    folders = {posixpath.dirname(path), "", ".claude" if expands else ""}
    reached = list(filter(loads, (posixpath.join(f, n) for f in folders for n in _MAIN_FILES)))
    its_text = files.text_or_empty(os.path.join(repo.root, path))
    for file in islice(reached, _MAX_FILES):
        text = files.text_or_empty(os.path.join(repo.root, file))
        imports = re.findall(r"(?<!\S)@(\S+)", text) if expands else []
        for each in imports:
            imported = posixpath.normpath(posixpath.join(posixpath.dirname(file), each))
            if imported == path:
                return True
            if imported.endswith(".md") and not files.is_outside(imported):
                reached.append(imported)
        if text and text == its_text:
            return True
    return False


def _loads(host: Host, root: str, start: str, path: str) -> bool:
    rules = host.instructions
    folder, name = posixpath.split(path)
    if rules.folders != "all" and folder and not f"{start}/".startswith(f"{folder}/"):
        return False
    while rules.folders == "nearest" and start != folder:
        if os.path.exists(os.path.join(root, start, name)):
            return False
        start = posixpath.dirname(start)
    fallback, *preferred = rules.fallback
    if name == fallback:
        return not any(os.path.exists(f"{root}/{posixpath.join(folder, p)}") for p in preferred)
    return globs.matches(rules.globs, path)


def _configured(host: Host, repo: Repo, keys: tuple[str, ...]) -> list[list[str]]:
    """Return the names under these keys in each of the host's files. The last file wins."""
    values = host.setting(host.hook_file, *keys, root=repo.root) if keys else []
    return [list(map(str, each if isinstance(each, list) else [each])) for each in values]
