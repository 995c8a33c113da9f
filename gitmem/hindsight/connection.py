"""Connecting to a server: checking it, saving the choice, and running a local one if asked."""

import os
import subprocess
import time
from shutil import which
from typing import Any

from gitmem.config.load import Config, load, save_user, user_file
from gitmem.config.settings import ZCODE_PROFILE
from gitmem.errors import GitmemError
from gitmem.hindsight.client import Client
from gitmem.hindsight.server import DAEMON, PORT, TOKEN, URL, Server, enabled, server_of, url_in
from gitmem.system import files, http

# A first start downloads Hindsight, PyTorch and two models.
START_TIMEOUT = 900.0
_READY_TIMEOUT = 30.0
_PROVIDERS_WITH_KEYS = ("openai", "anthropic", "gemini", "groq")
# hindsight-embed copies every HINDSIGHT_API_* variable into its profile.
_HIDDEN_FROM_DAEMON = ("HINDSIGHT_API_URL", "HINDSIGHT_API_TOKEN", "GITMEM_", "GIT_DIR")


def connect(
    url: str | None,
    token: str | None = None,
    daemon: bool = False,
    *,
    port: int | None = None,
    bank: str | None = None,
    must_answer: bool = False,
) -> list[str]:
    """Save a server, or the choice of a local daemon, which is started. Returns warnings.

    A server that is down is saved too, unless it `must_answer`. One that refuses the key is not.
    """
    if bool(url) == daemon:
        raise GitmemError("name one server", "give either --api-url URL or --daemon")
    given = {TOKEN: token and token.strip(), PORT: port, "hindsight.bank_id": bank}
    given = {key: value for key, value in given.items() if value is not None}
    address = http.check_url(url) if url else ""
    config = load(None, flags={**given, URL: address, DAEMON: daemon})
    server = server_of(config)
    warnings = []
    try:
        if daemon and not Client(server.url).healthy():
            _embed_command(server)
        else:
            check(server)
    except http.HttpError as error:
        if must_answer or not error.transient:
            raise
        warnings.append(f"{error.cause}; saved unchecked, so try `git mem hindsight status` later")
    values: dict[str, Any] = {URL: address or None, DAEMON: daemon or None}
    if url_in(user_file()) not in ("", server.url):
        values[TOKEN] = None
    save_user(values | {key: value or None for key, value in given.items()})
    start_daemon(config)
    return warnings + _warnings(server, load(None))


def check(server: Server) -> None:
    """Raise unless a Hindsight server answers there, and accepts the key."""
    Client(server.url, server.token).check_key(timeout=10)


def problem(config: Config) -> str:
    """Why the server that is set cannot be used, or "" if it can or none is set."""
    server = server_of(config)
    try:
        if enabled(config):
            check(server)
    except GitmemError as error:
        hint = f"a commit starts the daemon, which logs to {daemon_log()}"
        return f"{error.cause}; {hint}" if server.daemon else str(error)
    return ""


def _warnings(server: Server, saved: Config) -> list[str]:
    warnings = []
    if server.url.startswith("http:") and not http.is_loopback(server.url):
        warnings.append(f"{server.url} is not https, so the key and the text travel unencrypted")
    actual = server_of(saved)
    for key, differs in ((URL, actual.url != server.url), (TOKEN, actual.token != server.token)):
        if differs and saved.origins[key].startswith("$"):
            warnings.append(f"{saved.origins[key]} overrides what was saved; unset it")
    return warnings


def disconnect() -> tuple[bool, list[str]]:
    """Forget the saved server and key. Returns whether there were any, and warnings."""
    changed = save_user(dict.fromkeys((URL, TOKEN, DAEMON)))
    config = load(None)
    origin = config.origins[URL if config[URL] else DAEMON]
    return changed, [f"{origin} still turns Hindsight on; unset it"] if enabled(config) else []


def start_daemon(config: Config) -> None:
    """Start the local daemon in the background, if the user chose one."""
    if enabled(config) and (server := server_of(config)).daemon:
        server.detach("warm")


def wait_for_daemon(server: Server) -> None:
    """Start the daemon and wait for it, unless a healthy server is already on its port."""
    client = Client(server.url)
    if client.healthy():
        return
    with files.lock(os.path.join(_daemon_folder(), "start.lock"), START_TIMEOUT):
        if client.healthy():
            return
        files.write(daemon_log(), b"", mode=0o600)
        port = str(server.daemon["api_port"])
        _embed(server, "profile", "create", server.profile, "--merge", "--port", port)
        _embed(server, "--profile", server.profile, "daemon", "start")
        deadline = time.monotonic() + _READY_TIMEOUT
        while not client.healthy():
            if time.monotonic() > deadline:
                raise _failure(f"the daemon started, but {server.url} is not healthy")
            time.sleep(0.5)


def stop_daemon(server: Server) -> None:
    _embed(server, "--profile", server.profile, "daemon", "stop")


def daemon_log() -> str:
    return os.path.join(_daemon_folder(), "embed.log")


def _embed_command(server: Server) -> list[str]:
    """The command that runs hindsight-embed on this machine. Raises if there is none."""
    version = server.daemon["embed_version"] or "latest"
    installed = ["hindsight-embed"]
    fetched = ["uvx", f"hindsight-embed@{version}"]
    commands = [installed, fetched] if version == "latest" else [fetched, installed]
    if checkout := server.daemon["embed_package_path"]:
        commands = [["uv", "run", "--directory", os.path.expanduser(checkout), "hindsight-embed"]]
    for command in commands:
        if which(command[0]):
            return command
    raise GitmemError(
        f"the daemon needs {' or '.join(command[0] for command in commands)} on PATH",
        "install uv, or connect to a server with --api-url",
    )


def _embed(server: Server, *args: str) -> None:
    # An empty .env, or the server would let one in a folder above override its settings.
    files.write(os.path.join(_daemon_folder(), ".env"), b"")
    try:
        with open(daemon_log(), "ab") as log:
            subprocess.run(
                [*_embed_command(server), *args],
                cwd=_daemon_folder(),
                env=_environment(server),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # It saves the LLM's key in its profile, which others could otherwise read.
                umask=0o077,
                timeout=START_TIMEOUT,
                check=True,
            )
    except (OSError, subprocess.SubprocessError):
        raise _failure(f"`hindsight-embed {' '.join(args)}` failed") from None


def _environment(server: Server) -> dict[str, str]:
    """The daemon's environment. Keys go here, since other users can read a process's arguments."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(_HIDDEN_FROM_DAEMON)}
    settings = server.daemon
    env["HINDSIGHT_EMBED_DAEMON_IDLE_TIMEOUT"] = str(settings["daemon_idle_timeout"])
    if env.get("HINDSIGHT_API_LLM_PROVIDER"):
        return env
    provider = settings["llm_provider"]
    # A key that happens to be set is not consent to use it, except for hindsight-zcode's users.
    if not provider and server.profile == ZCODE_PROFILE:
        provider = next((p for p in _PROVIDERS_WITH_KEYS if env.get(f"{p.upper()}_API_KEY")), "")
    key = env.get(settings["llm_api_key_env"] or f"{provider.upper()}_API_KEY", "")
    llm = {"PROVIDER": provider or "none", "MODEL": settings["llm_model"], "API_KEY": key}
    return env | {f"HINDSIGHT_API_LLM_{name}": value for name, value in llm.items() if value}


def _failure(cause: str) -> GitmemError:
    return GitmemError(f"{cause} (its output is in {daemon_log()})", "fix that, then try again")


def _daemon_folder() -> str:
    return os.path.join(files.user_state(), "daemon")
