"""Which server, key and bank to use, and what a repository is called in all of its clones."""

import json
import os
from typing import Any, NamedTuple

from gitmem.config.load import SETTINGS, ZCODE_FILE, Config, read_toml, read_zcode, user_file
from gitmem.config.settings import ZCODE_DEFAULTS, ZCODE_PROFILE
from gitmem.errors import GitmemError
from gitmem.git.repo import Repo, remote_address
from gitmem.system import process
from gitmem.text import keys

URL, TOKEN = "hindsight.api_url", "hindsight.api_token"
DAEMON, PORT = "hindsight.daemon", "hindsight.api_port"
_DAEMON_SETTINGS = (
    *("api_port", "embed_version", "embed_package_path", "daemon_idle_timeout"),
    *("llm_provider", "llm_model", "llm_api_key_env"),
)
_SERVER_VARIABLE = "GITMEM_DETACHED_SERVER"
ID_LENGTH = 16
_MAX_HOPS = 4
_MAX_NAME_BYTES = 192


class Server(NamedTuple):
    """A Hindsight server. `daemon` has the settings to start it, and is empty unless we run it."""

    url: str
    token: str
    profile: str
    missions: dict[str, str]
    daemon: dict[str, Any]

    def detach(self, job: str, git_dir: str = "") -> None:
        """Run a job in the background, for exactly this server.

        It does not read the settings again, which may have changed or be another host's. The key
        travels in the environment, which, unlike the arguments, other users cannot read.
        """
        env = {_SERVER_VARIABLE: json.dumps(self)} | ({"GIT_DIR": git_dir} if git_dir else {})
        # Not the work tree, which may be deleted before the job is done.
        process.detach(job, git_dir, cwd=git_dir or os.sep, env=env)

    @classmethod
    def of_this_job(cls) -> "Server":
        """The server that `detach` passed to this process."""
        return cls(*json.loads(os.environ.pop(_SERVER_VARIABLE)))


def enabled(config: Config) -> bool:
    """Whether the user asked for Hindsight. Until then, no port is probed and nothing is queued."""
    return bool(config.hindsight.api_url or config.hindsight.daemon)


def require(config: Config) -> Server:
    if not enabled(config):
        raise GitmemError(
            "no Hindsight server is set",
            "run `git mem hindsight connect --api-url URL`, or set HINDSIGHT_API_URL",
        )
    return server_of(config)


def server_of(config: Config) -> Server:
    settings = config.hindsight
    url = settings.api_url.rstrip("/")
    daemon = {} if url else {name: config[f"hindsight.{name}"] for name in _DAEMON_SETTINGS}
    url = url or _daemon_url(settings.api_port)
    missions = {"reflect_mission": settings.bank_mission, "retain_mission": settings.retain_mission}
    missions = {key: text for key, text in missions.items() if text}
    return Server(url, _token_for(config, url), settings.profile, missions, daemon)


def _token_for(config: Config, url: str) -> str:
    """The key to send to `url`, or "" if the key was set together with another address."""
    origin = config.origins[TOKEN]
    if origin != config.origins[URL] and url_in(origin) not in ("", url):
        return ""
    return config.hindsight.api_token


def url_in(origin: str) -> str:
    """The address in one config file, or in the environment, whatever overrides it."""
    url = ""
    if origin == ZCODE_FILE:
        url = read_zcode().get("hindsightApiUrl") or ""
    elif origin == user_file():
        saved = read_toml(user_file(), user_file())
        port = saved.get(PORT, SETTINGS[PORT].default)
        url = saved.get(URL) or (_daemon_url(port) if saved.get(DAEMON) else "")
    elif origin.startswith("$"):
        url = os.environ.get(SETTINGS[URL].variable) or os.environ.get(SETTINGS[URL].env, "")
    return url.strip().rstrip("/")


def _daemon_url(port: int) -> str:
    return f"http://127.0.0.1:{port}"


def inherit_zcode(config: Config) -> None:
    """For ZCode's hooks: keep a hindsight-zcode user's bank and daemon, if they had them."""
    if os.path.exists(os.path.expanduser(ZCODE_FILE)):
        for key, value in ZCODE_DEFAULTS.items():
            if not config.is_set(key):
                config.set(key, value, "hindsight-zcode's default")


def digest(*parts: str) -> str:
    text = "\0".join(parts).encode(errors="backslashreplace")
    return keys.digest(text, ID_LENGTH)


def origin(repo: Repo) -> str:
    """Where the repository comes from: `host/path`, or a folder. Local clones are followed."""
    folder = repo.common_dir
    for _ in range(_MAX_HOPS):
        urls = repo.remote_urls(folder)
        url = urls.get("remote.origin.url") or next(iter(urls.values()), "")
        if not url:
            break
        if address := remote_address(url):
            return address
        path = os.path.join(_home_of(folder), url.removeprefix("file://"))
        inner = os.path.join(path, ".git")
        folder = os.path.realpath(inner if os.path.isdir(inner) else path)
    return _home_of(folder).removesuffix(".git")


def _home_of(git_dir: str) -> str:
    """The folder `x` for `x/.git` and `x/.bare`, or else the git directory itself."""
    parent, last = os.path.split(git_dir)
    return parent if last in (".git", ".bare") else git_dir


def origin_tag(repo: Repo) -> str:
    """The tag on all of a repository's documents, from which a shallow clone learns its id."""
    return f"gitmem:origin:{digest(origin(repo).lower())}"


class Caller(NamedTuple):
    """Who is asking: an agent host, its session, and the project's folder if outside git."""

    agent: str = ""
    session: str = ""
    folder: str = ""


COMMAND_LINE = Caller()


def bank_name(repo: Repo | None, config: Config, caller: Caller = COMMAND_LINE) -> str:
    if config.hindsight.dynamic_bank_id:
        fields = config.hindsight.dynamic_bank_granularity or ["agent", "project"]
        parts = {
            "agent": config.hindsight.agent_name or caller.agent or "gitmem",
            "session": caller.session or "unknown",
            "user": config.hindsight.user_id or "anonymous",
        }
        name = "::".join(parts.get(field) or _project(repo, config, caller) for field in fields)
    else:
        name = config.hindsight.bank_id or f"coding-agent::{_project(repo, config, caller)}"
    prefix = config.hindsight.bank_id_prefix
    return _valid_name(f"{prefix}-{name}" if prefix else name)


def _project(repo: Repo | None, config: Config, caller: Caller) -> str:
    if repo is None:
        return os.path.basename(os.path.abspath(caller.folder)) or "unknown"
    # hindsight-zcode named banks after the main work tree's folder, and its users keep theirs.
    by_folder = config.hindsight.profile == ZCODE_PROFILE
    place = _home_of(repo.common_dir).removesuffix(".git") if by_folder else origin(repo)
    return os.path.basename(place) or "unknown"


def _valid_name(name: str) -> str:
    """Make a bank name that the server accepts: short, with no slash or control character."""
    safe = "".join(c if c.isprintable() and c != "/" else "-" for c in name)
    # A URL would lose `.` and `..`.
    if len(safe.encode()) <= _MAX_NAME_BYTES and safe.strip("."):
        return safe
    start = safe.encode()[: _MAX_NAME_BYTES - ID_LENGTH - 1].decode(errors="ignore")
    return f"{start}-{digest(name)}"
