"""One host's files, for a user or a project: its configs, and our guides."""

import json
import os
import zlib
from pathlib import Path
from typing import NamedTuple

from gitmem.agents import hosts
from gitmem.agents.hosts import PLUGIN_SCRIPT, ConfigPlace, Host
from gitmem.git.repo import Repo
from gitmem.markdown import frontmatter, sections
from gitmem.setup import configfile
from gitmem.setup.agents.parts import HooksPart, ServerPart
from gitmem.setup.configfile import ConfigFile
from gitmem.system import files

Part = HooksPart | ServerPart
SKILL, _SUBAGENT = "skills/gitmem/SKILL.md", "agents/gitmem-recall"


class Target(NamedTuple):
    """A host's files for this user, or with `project`, for everyone in that repository."""

    host: Host
    project: Repo | None = None

    @property
    def root(self) -> str | None:
        return self.project.root if self.project else None

    def path(self, place: ConfigPlace) -> str:
        return self.project.path(place.project) if self.project else self.host.path(place)

    def name(self, place: ConfigPlace) -> str:
        """The path as a message gives it."""
        if self.project:
            return place.project
        path, home = self.path(place), os.path.expanduser("~") + os.sep
        return f"~/{path.removeprefix(home)}" if path.startswith(home) else path

    def parts(self) -> list[tuple[Part, ConfigPlace]]:
        """The parts that we add to the host's config files, each with the file that it goes in."""
        hooks, server = self.host.hooks, self.host.server
        places = [server.file, *filter(None, [server.other_file])]
        existing = [place for place in places if os.path.exists(self.path(place))]
        with_server = [place for place in existing if self.mentions(place, "git-mem mcp")]
        server_part = (ServerPart(server), (with_server or existing or places)[0])
        return [(HooksPart(self.host, hooks), hooks.file), server_part] if hooks else [server_part]

    def mentions(self, place: ConfigPlace, command: str) -> bool:
        """Whether the file contains this text, even if it does not parse."""
        return command in files.text_or_empty(self.host.path(place, self.root))

    def read(self, place: ConfigPlace, part: Part) -> ConfigFile:
        """Parse a config. Raises GitmemError if it is invalid, or `part` cannot be added to it."""
        comments, commas = self.host.syntax != hosts.STRICT, self.host.syntax == hosts.JSONC
        file = configfile.read(self.path(place), self.name(place), comments=comments, commas=commas)
        part.check(file)
        return file

    def check(self) -> None:
        """Raise now any GitmemError that editing these files would raise."""
        for part, place in self.parts():
            file = self.read(place, part)
            file.with_value(part.added(file.value))
        for place in guides_for(self.host):
            self.path(place)

    def delete(self, place: ConfigPlace) -> None:
        """Delete a file, and the folders that this empties, up to the host's own."""
        path, top = self.path(place), self.path(self.host.folder)
        os.unlink(path)
        if path.startswith(top + os.sep):
            above = os.path.dirname(top)
            files.remove_empty_folders(above, files.relative(path, above))


def guides_for(host: Host) -> dict[ConfigPlace, str]:
    """The text of each file that we write whole: the skill, the subagent and any hook script."""
    texts = {} if host.hooks else {PLUGIN_SCRIPT: _packaged(PLUGIN_SCRIPT)}
    texts |= {SKILL: _packaged(SKILL), _SUBAGENT + host.subagent_suffix: _subagent(host)}
    return {
        host.folder / path: f"{text}\n{_checksum_comment(path, text)}\n"
        for path, text in texts.items()
    }


def _subagent(host: Host) -> str:
    text = _packaged(f"{_SUBAGENT}.md")
    if host.subagent_fields is None:
        return text
    packaged, body = frontmatter.parse(text).fields, sections.body(text)
    fields = {key: packaged[key] for key in ("name", "description")} | dict(host.subagent_fields)
    if host.subagent_suffix == ".toml":
        lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in fields.items())
        return f"{lines}developer_instructions = '''\n{body}\n'''\n"
    return f"{frontmatter.render(fields)}\n{body}\n"


def is_unedited_guide(path: str) -> bool:
    """Whether some version of gitmem wrote this file, and nobody has edited it since."""
    text, _, checksum = files.with_lf(files.text_or_empty(path)).rstrip("\n").rpartition("\n")
    return checksum == _checksum_comment(path, text)


def _packaged(path: str) -> str:
    return (Path(__file__).parent / "guides" / path).read_text("utf-8")


def _checksum_comment(path: str, text: str) -> str:
    checksum = (
        f"From `git mem install`, which leaves an edited copy alone: {zlib.crc32(text.encode())}"
    )
    comments = {".toml": f"# {checksum}", ".js": f"// {checksum}"}
    return comments.get(os.path.splitext(path)[1], f"<!-- {checksum} -->")
