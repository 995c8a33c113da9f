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
SEMANTIC = ("huggingface_hub>=1", "numpy>=1.26", "onnxruntime>=1.20", "tokenizers>=0.21")


class Pin(NamedTuple):
    """A `repo` and its `rev` in the pre-commit config."""

    url: str
    rev: str


class Origin(NamedTuple):
    """Where gitmem was installed from. A git URL has a `commit`, and maybe a `requested` rev."""

    url: str
    commit: str = ""
    requested: str = ""
    editable: bool = False
    installer: str = "pip"

    @property
    def pin(self) -> Pin | None:
        """A pin that a teammate could use too, or None. It never has a local path or password."""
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
        if metadata.version("mcp").partition(".")[0] == "2":
            return
    next_step = f"add it with `{command_to_add('mcp>=2.4,<3')}`"
    raise GitmemError("the MCP server needs the `mcp` extra", next_step)


def command_to_add(*requirements: str) -> str:
    """The command that installs these packages beside gitmem, whose name on PyPI is not ours."""
    origin = find()
    if os.path.exists(os.path.join(sys.prefix, "pipx_metadata.json")):
        command = ["pipx", "inject", os.path.basename(sys.prefix)]
    elif origin and origin.installer == "uv":
        command = ["uv", "pip", "install", "--python", sys.executable]
    else:
        # gitmem-allow: python-m-imports-from-the-current-folder -- shown to the user, never run
        command = [sys.executable, "-m", "pip", "install"]
    return shlex.join([*command, *requirements])
