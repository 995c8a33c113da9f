"""A client for one project on GitHub's REST API, and reading its merged pull requests."""

import os
import re
import time
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from gitmem.errors import GitmemError
from gitmem.git.repo import Repo, remote_addresses
from gitmem.system import http
from gitmem.text.redact import redact

PUBLIC_API = "https://api.github.com"
# Long enough to wait out the minute that GitHub asks for after a secondary rate limit.
TIMEOUT = 90.0
_SECONDARY_LIMIT_WAIT = 60.0
_MOVED = (301, 302, 307, 308)
_MAX_PAGES, _RETRIES = 100, 3
_NAME = r"[\w-][\w.-]*/(?!\.\.?$)[\w.-]+"
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_T = TypeVar("_T")


class Pull(NamedTuple):
    """A merged pull request. `commit` is the one that merging made; any edit changes `updated`."""

    number: int
    title: str
    body: str
    url: str
    author: str
    merged: str
    commit: str
    updated: str


class ReviewComment(NamedTuple):
    """A person's comment on a line. `thread` is the id of the first comment there.

    It is `outdated` if a later push changed that line.
    """

    thread: int
    path: str
    body: str
    url: str
    author: str
    outdated: bool


class GitHub:
    """A client for one project. Only the environment, never a remote, says where the token goes."""

    def __init__(self, repo: Repo) -> None:
        self.api = _api()
        self.name = _project(repo, self.api)
        token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN", "")).strip()
        self.has_token = bool(token)
        self._headers = _HEADERS | ({"Authorization": f"Bearer {token}"} if token else {})

    def call(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        """Make one request. `path` is relative to the project's URL, unless it starts with `/`."""
        answer = self._send(method, self._url(path), body).json
        return {} if method == "DELETE" else self._expect(answer, dict)

    def pages(self, path: str, query: str = "") -> Iterator[dict[str, Any]]:
        """Yield every item of a list, requesting each page only when it is needed."""
        url = f"{self._url(path)}?{query}&per_page=100".replace("?&", "?")
        for _ in range(_MAX_PAGES):
            answer = self._send("GET", url)
            yield from (self._expect(item, dict) for item in self._expect(answer.json, list))
            link = re.search(r'<([^>]*)>;\s*rel="next"', answer.headers.get("link", ""))
            if link is None:
                return
            url = self._on_our_host(link[1])

    def explain(self, error: GitmemError) -> GitmemError:
        """Add to a failed call's error what the user can do about it."""
        if not isinstance(error, http.HttpError):
            return error
        if (wait := rate_limit_wait(error)) is not None:
            step = f"run it again in {max(1, round(wait / 60))} min; a token raises the limit"
        elif error.transient:
            step = "run it again when GitHub can be reached"
        else:
            step = f"check the number, and that GITHUB_TOKEN or GH_TOKEN has access to {self.name}"
        return GitmemError(error.cause, step)

    def _url(self, path: str) -> str:
        return self.api + (path if path.startswith("/") else f"/repos/{self.name}/{path}")

    def _send(self, method: str, url: str, body: object = None, hops: int = 3) -> http.Reply:
        def wait(error: http.HttpError, failures: int) -> float | None:
            if (seconds := rate_limit_wait(error)) is not None:
                return http.backoff(failures, seconds)
            # After any other failure, a POST may have taken effect.
            return None if method == "POST" else http.wait_if_transient(error, failures)

        attempt = partial(http.send, method, url, body, self._headers)
        try:
            return http.retried(attempt, TIMEOUT, _RETRIES, wait)
        except http.HttpError as error:
            # A project that was renamed answers from its new address.
            if error.status not in _MOVED or not hops:
                raise
            target = self._on_our_host(error.headers.get("location", ""))
        return self._send(method, target, body, hops - 1)

    def _on_our_host(self, url: str) -> str:
        if not url.startswith(f"{self.api}/"):
            cause = f"{self.api} points to another server, which must not get the token"
            raise GitmemError(cause, "check GITHUB_API_URL")
        return url

    def _expect(self, value: object, kind: type[_T]) -> _T:
        if not isinstance(value, kind):
            raise GitmemError(f"{self.api} does not answer as GitHub does", "check GITHUB_API_URL")
        return value


def rate_limit_wait(error: http.HttpError) -> float | None:
    """Return the seconds that GitHub wants us to wait, if this is either of its rate limits."""
    if error.status not in (403, 429):
        return None
    if error.retry_after is not None:
        return error.retry_after
    reset = error.headers.get("x-ratelimit-reset", "")
    if error.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return int(reset) - time.time() + 1
    is_limit = error.status == 429 or "rate limit" in error.detail.lower()
    return _SECONDARY_LIMIT_WAIT if is_limit else None


def _api() -> str:
    try:
        url = http.check_url(os.environ.get("GITHUB_API_URL") or PUBLIC_API)
    except GitmemError as error:
        raise GitmemError(f"GITHUB_API_URL: {error.cause}", f"try {PUBLIC_API}") from None
    if url.startswith("http:") and not http.is_loopback(url):
        raise GitmemError("GITHUB_API_URL would carry the token unencrypted", "use https")
    return url


def _project(repo: Repo, api: str) -> str:
    if name := os.environ.get("GITHUB_REPOSITORY"):
        if not re.fullmatch(_NAME, name):
            raise GitmemError("GITHUB_REPOSITORY is not a project's name", "write it as OWNER/NAME")
        return name
    remotes = (address.partition("/") for address in remote_addresses(repo))
    projects = [(host.lower(), path) for host, _, path in remotes if re.fullmatch(_NAME, path)]
    site = (urlsplit(api).hostname or "").removeprefix("api.")
    on_site = [path for host, path in projects if host.removeprefix("ssh.") == site]
    # An Enterprise Server's API may have another host name than its remotes.
    if names := on_site or [path for _, path in projects if api != PUBLIC_API]:
        return names[0]
    next_step = "set GITHUB_REPOSITORY to OWNER/NAME, or for Enterprise Server set GITHUB_API_URL"
    raise GitmemError(f"no remote names a project on {site}", next_step)


def recent_pulls(github: GitHub) -> Iterator[Pull]:
    """Yield the merged pull requests that people opened, most recently active first."""
    seen = set()
    for pull in github.pages("pulls", "state=closed&sort=updated&direction=desc"):
        # One that is edited while we page pushes another onto the next page too.
        if pull.get("merged_at") and not _is_bot(pull) and pull["number"] not in seen:
            seen.add(pull["number"])
            yield _pull(pull)


def merged_pull(github: GitHub, number: int) -> Pull:
    pull = github.call("GET", f"pulls/{number}")
    if not pull.get("merged_at"):
        raise GitmemError(f"pull request #{number} is not merged", "name one that is")
    return _pull({**pull, "body": ""} if _is_bot(pull) else pull)


def review_comments(repo: Repo, github: GitHub, pull: Pull) -> list[ReviewComment]:
    """Return people's comments. They are cached, so an interrupted run does not ask again."""

    def fetch() -> list[tuple[Any, ...]]:
        listed = github.pages(f"pulls/{pull.number}/comments")
        return [tuple(_review_comment(item)) for item in listed if not _is_bot(item)]

    key = f"{github.api} {github.name} {pull.updated}"
    rows = repo.cache(f"pulls/{pull.number}", key, shared=True).get(fetch)
    return [ReviewComment(*row) for row in rows]


def _pull(data: dict[str, Any]) -> Pull:
    commit = _text(data, "merge_commit_sha")
    return Pull(
        int(data["number"]),
        _text(data, "title"),
        _text(data, "body"),
        _text(data, "html_url"),
        _text(data.get("user") or {}, "login"),
        _text(data, "merged_at")[:10],
        commit if re.fullmatch(r"[0-9a-f]{40,64}", commit) else "",
        _text(data, "updated_at"),
    )


def _review_comment(data: dict[str, Any]) -> ReviewComment:
    on_a_line = data.get("subject_type") != "file"
    return ReviewComment(
        int(data.get("in_reply_to_id") or data["id"]),
        _text(data, "path"),
        _text(data, "body"),
        _text(data, "html_url"),
        _text(data.get("user") or {}, "login"),
        on_a_line and data.get("line", data.get("position")) is None,
    )


def _is_bot(data: dict[str, Any]) -> bool:
    user = data.get("user") or {}
    bot_name = re.search(r"(?i)(?:\[bot\]|[-_](?:ro)?bot)$", _text(user, "login"))
    return user.get("type") == "Bot" or bot_name is not None


def _text(data: dict[str, Any], key: str) -> str:
    text = str(data.get(key) or "").replace("\r\n", "\n")
    return redact(text.encode(errors="replace").decode())
