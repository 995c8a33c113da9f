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
# Long enough to sit out the minute that GitHub asks for after a secondary rate limit.
TIMEOUT = 90.0
_SECONDARY_LIMIT_WAIT = 60.0
_MOVED = (301, 302, 307, 308)
_MAX_PAGES, _RETRIES = 100, 3
_NAME = r"[\w-][\w.-]*/(?!\.\.?$)[\w.-]+"
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_T = TypeVar("_T")


class Pull(NamedTuple):
    """`commit` is the one that merging made. `updated` changes with anything in it."""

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
    """Only the environment says where the token goes. A remote can only name the project."""

    def __init__(self, repo: Repo) -> None:
        self.api = _api()
        self.name = _project(repo, self.api)
        token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN", "")).strip()
        self.has_token = bool(token)
        self._headers = _HEADERS | ({"Authorization": f"Bearer {token}"} if token else {})

    def call(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        """`path` is below the project's, unless it starts with a slash."""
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
            step = "run it again when GitHub is in reach"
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
    name = os.environ.get("GITHUB_REPOSITORY", "")
    if name and not re.fullmatch(_NAME, name):
        raise GitmemError("GITHUB_REPOSITORY is not a project's name", "write it as OWNER/NAME")
    if name:
        return name
    places = [each.partition("/")[::2] for each in remote_addresses(repo)]
    places = [(host.lower(), path) for host, path in places if re.fullmatch(_NAME, path)]
    site = (urlsplit(api).hostname or "").removeprefix("api.")
    name = next((path for host, path in places if host.removeprefix("ssh.") == site), "")
    if name or (places and api != PUBLIC_API):
        return name or places[0][1]
    next_step = "set GITHUB_REPOSITORY to OWNER/NAME, or for Enterprise Server set GITHUB_API_URL"
    raise GitmemError(f"no remote names a project on {site}", next_step)


def recent_pulls(github: GitHub) -> Iterator[Pull]:
    """Yield the merged pull requests that people opened, most recently active first."""
    seen = set()
    for found in github.pages("pulls", "state=closed&sort=updated&direction=desc"):
        # One that is edited while we page pushes another onto the next page too.
        if found.get("merged_at") and not _is_bot(found) and found["number"] not in seen:
            seen.add(found["number"])
            yield _pull(found)


def merged_pull(github: GitHub, number: int) -> Pull:
    found = github.call("GET", f"pulls/{number}")
    if not found.get("merged_at"):
        raise GitmemError(f"pull request #{number} is not merged", "name one that is")
    return _pull({**found, "body": ""} if _is_bot(found) else found)


def review_comments(repo: Repo, github: GitHub, pull: Pull) -> list[ReviewComment]:
    """Return people's comments. They are cached, so an interrupted run does not ask again."""

    def ask() -> list[tuple[Any, ...]]:
        listed = github.pages(f"pulls/{pull.number}/comments")
        return [tuple(_review_comment(found)) for found in listed if not _is_bot(found)]

    key = f"{github.api} {github.name} {pull.updated}"
    return [
        ReviewComment(*row) for row in repo.cache(f"pulls/{pull.number}", key, shared=True).get(ask)
    ]


def _pull(found: dict[str, Any]) -> Pull:
    commit = _text(found, "merge_commit_sha")
    return Pull(
        int(found["number"]),
        _text(found, "title"),
        _text(found, "body"),
        _text(found, "html_url"),
        _text(found.get("user") or {}, "login"),
        _text(found, "merged_at")[:10],
        commit if re.fullmatch(r"[0-9a-f]{40,64}", commit) else "",
        _text(found, "updated_at"),
    )


def _review_comment(found: dict[str, Any]) -> ReviewComment:
    on_a_line = found.get("subject_type") != "file"
    return ReviewComment(
        int(found.get("in_reply_to_id") or found["id"]),
        _text(found, "path"),
        _text(found, "body"),
        _text(found, "html_url"),
        _text(found.get("user") or {}, "login"),
        on_a_line and found.get("line", found.get("position")) is None,
    )


def _is_bot(found: dict[str, Any]) -> bool:
    user = found.get("user") or {}
    named_so = re.search(r"(?i)(?:\[bot\]|[-_](?:ro)?bot)$", _text(user, "login"))
    return user.get("type") == "Bot" or named_so is not None


def _text(found: dict[str, Any], key: str) -> str:
    text = str(found.get(key) or "").replace("\r\n", "\n")
    return redact(text.encode(errors="replace").decode())
