"""Updating the program from where it came, and our `rev` in the pre-commit config.

Every installer is given a URL or a path: on PyPI, our name belongs to someone else.
"""

import os
import re
import site
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import metadata
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from gitmem.errors import GitmemError
from gitmem.git.repo import GitFailed, Repo, remote_refs, without_credentials
from gitmem.setup import run_program
from gitmem.setup.githooks import hookconfig, scripts
from gitmem.setup.origin import DISTRIBUTION, Origin, Pin, is_release
from gitmem.system import process

_REINSTALL_STEP = (
    "install it again from its git URL or a clone, as in `pipx install --force git+URL`"
)


class Reinstall(NamedTuple):
    """The commands that install `source`, or else the `reason` why there is nothing to do."""

    source: str = ""
    commands: tuple[list[str], ...] = ()
    reason: str = ""


class Repin(NamedTuple):
    """A change of our `rev` in a config `file`. `followed` is the tag or branch of `new`."""

    old: Pin
    new: Pin
    followed: str
    file: str


def plan_reinstall(origin: Origin | None, rev: str | None) -> Reinstall:
    if origin is None:
        reason = f"gitmem has no record of where it was installed from; {_REINSTALL_STEP}"
        return Reinstall(reason=reason)
    if origin.commit:
        refs = _remote_refs(origin.url)
        target = rev or _successor(origin.requested, refs)
        if refs.get(target, target) == origin.commit:
            return Reinstall(reason=f"gitmem is up to date with {without_credentials(origin.url)}")
        source = f"git+{origin.url}" + ("" if target == "HEAD" else f"@{target}")
    elif urlsplit(origin.url).scheme == "file":
        source = url2pathname(urlsplit(origin.url).path)
        if origin.editable:
            return Reinstall(reason=f"gitmem runs from the checkout {source}; run `git pull` there")
        if not os.path.exists(source):
            raise GitmemError(f"gitmem was installed from {source}, which is gone", _REINSTALL_STEP)
    else:
        source = origin.url
    return Reinstall(source, _commands(origin.installer, source))


def _commands(installer: str, source: str) -> tuple[list[str], ...]:
    if os.path.exists(os.path.join(sys.prefix, "pipx_metadata.json")):
        return (["pipx", "install", "--force", source],)
    if os.path.exists(os.path.join(sys.prefix, "uv-receipt.toml")):
        # `uv tool install` removes every package that it is not given again.
        kept = [f"--with={requirement}" for requirement in _installed_for_extras()]
        python = os.path.realpath(sys.executable)
        return (["uv", "tool", "install", "--reinstall", "--python", python, *kept, source],)
    if installer == "uv":
        return (["uv", "pip", "install", "--python", sys.executable, "--refresh", source],)
    for_user = site.ENABLE_USER_SITE and __file__.startswith(site.getusersitepackages())
    pip = [*process.PYTHON, "pip", "install", *(["--user"] if for_user else [])]
    # pip skips new code that kept its version number, and forcing it would upgrade every
    # dependency in what may be a shared environment. So: the dependencies, then only us.
    return [*pip, source], [*pip, "--force-reinstall", "--no-deps", source]


def _installed_for_extras() -> Iterator[str]:
    for line in metadata.requires(DISTRIBUTION) or []:
        requirement, _, marker = line.partition(";")
        if re.search(r"extra == .(?!dev\b)", marker):
            with suppress(metadata.PackageNotFoundError):
                metadata.version(re.split(r"[^\w.-]", requirement)[0])
                yield requirement.strip()


def install(reinstall: Reinstall) -> None:
    """Run the installer. Import nothing afterwards: the files on disk are another version's."""
    for command in reinstall.commands:
        run_program("the installer", command)


def plan_repin(repo: Repo, origin: Origin | None, rev: str | None) -> Repin | None:
    """Choose our new `rev`, or return None if the config does not pin gitmem."""
    file = hookconfig.read(repo)
    old = hookconfig.configured(file).pin
    if old is None:
        return None
    refs = _remote_refs(old.url, repo.root)
    frozen = _frozen_tag(file.text, old)
    followed = frozen[1] if frozen else old.rev
    if not frozen and origin and old.rev == origin.commit and origin.requested in refs:
        followed = origin.requested
    target = rev or _successor(followed, refs)
    if target not in refs and not re.fullmatch(r"[0-9a-f]{7,64}", target):
        url = without_credentials(old.url)
        raise GitmemError(f"{url} has no revision {target}", "name a tag, a branch or a commit")
    # pre-commit fetches a rev only once, so a branch is written as the commit that it is at.
    new = Pin(old.url, target if is_release(target) and not frozen else refs.get(target, target))
    return Repin(old, new, target, file.name)


def write_repin(repo: Repo, repin: Repin) -> None:
    """Read the config again and edit it, since the installer has run in between."""
    with repo.lock():
        file = hookconfig.read(repo)
        if frozen := _frozen_tag(file.text, repin.old):
            text = file.text[: frozen.start(1)] + repin.followed + file.text[frozen.end(1) :]
            file = file.with_text(text)
        hookconfig.with_hooks(file, repin.new).save()


def _frozen_tag(text: str, pin: Pin) -> re.Match[str] | None:
    """Match the tag that `pre-commit autoupdate --freeze` writes in a comment after a commit."""
    return re.search(rf"{re.escape(pin.rev)}['\"]? +# frozen: (\S+)", text)


def refresh_direct_hooks(repo: Repo) -> bool:
    """Point the direct hooks at this copy of gitmem. Returns whether there are any."""
    with repo.lock():
        found = scripts.with_block(repo)
        for script in found:
            scripts.add_block(repo, script)
    return bool(found)


def _successor(current: str, refs: Mapping[str, str]) -> str:
    """The rev to upgrade to: the newest release for a release, the same branch, or else HEAD."""
    if is_release(current):
        releases = [current, *filter(is_release, refs)]
        return max(releases, key=lambda tag: [int(part) for part in tag.lstrip("v").split(".")])
    return current if current in refs else "HEAD"


def _remote_refs(url: str, cwd: str | None = None) -> dict[str, str]:
    try:
        return remote_refs(url, cwd)
    except GitFailed:
        cause = f"cannot reach {without_credentials(url)}"
        raise GitmemError(cause, "see what `git ls-remote` says of it") from None
