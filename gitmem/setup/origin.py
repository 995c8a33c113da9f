"""This copy of gitmem: where its installer got it (PEP 610), and how to add an extra to it."""

import json
import os
import re
import shlex
import sys
from contextlib import suppress
from importlib import metadata
from typing import NamedTuple
from urllib.parse import urlsplit

from gitmem.errors import GitmemError
from gitmem.git.repo import without_credentials

DISTRIBUTION = "gitmem-hooks"
_SDK, _SDK_MAJOR = "mcp>=2.4,<3", "2"
SEMANTIC = ("huggingface_hub>=1", "numpy>=1.26", "onnxruntime>=1.20", "tokenizers>=0.21")


class Pin(NamedTuple):
    """A `repo` and its `rev` in the pre-commit config."""

    url: str
    rev: str


class Origin(NamedTuple):
    """`commit` is set only for a git URL, and `requested` only if that URL named a revision."""

    url: str
    commit: str = ""
    requested: str = ""
    editable: bool = False
    installer: str = "pip"

    @property
    def pin(self) -> Pin | None:
        """What a teammate could install too: never a path on this machine, or a password."""
        if not self.commit or urlsplit(self.url).scheme in ("", "file"):
            return None
        rev = self.requested if is_release(self.requested) else self.commit
        return Pin(without_credentials(self.url), rev)


def is_release(rev: str) -> bool:
    return re.fullmatch(r"v?\d+(?:\.\d+)+", rev) is not None


def find() -> Origin | None:
    try:
        distribution = metadata.distribution(DISTRIBUTION)
        record = json.loads(distribution.read_text("direct_url.json") or "")
    except (metadata.PackageNotFoundError, ValueError):
        return None
    vcs = record.get("vcs_info", {})
    return Origin(
        record["url"],
        vcs.get("commit_id", ""),
        vcs.get("requested_revision", ""),
        record.get("dir_info", {}).get("editable", False),
        (distribution.read_text("INSTALLER") or "pip").strip(),
    )


def require_mcp() -> None:
    with suppress(metadata.PackageNotFoundError):
        if metadata.version("mcp").partition(".")[0] == _SDK_MAJOR:
            return
    next_step = f"add it with `{command_to_add(_SDK)}`"
    raise GitmemError("the MCP server needs the `mcp` extra", next_step)


def command_to_add(*requirements: str) -> str:
    """The command that installs these packages. It never names us: that PyPI name is taken."""
    found = find()
    if os.path.exists(os.path.join(sys.prefix, "pipx_metadata.json")):
        command = ["pipx", "inject", os.path.basename(sys.prefix)]
    elif found and found.installer == "uv":
        command = ["uv", "pip", "install", "--python", sys.executable]
    else:
        # gitmem-allow: python-m-imports-from-the-current-folder -- shown to the user, never run
        command = [sys.executable, "-m", "pip", "install"]
    return shlex.join([*command, *requirements])
