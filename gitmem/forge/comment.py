"""Keeping one gitmem comment on a pull request, and finding which pull request that is."""

import json
import math
import os
import re
from contextlib import suppress
from typing import Any

from gitmem.errors import GitmemError
from gitmem.forge.github import GitHub, rate_limit_wait
from gitmem.system import http

MARKER = "<!-- gitmem:pr -->"
MAX_CHARS = 65_536
_RETRIES = 2


class ReadOnly(GitmemError):
    """The token may not comment on the pull request or, in a private repository, even read it."""


def number_of(github: GitHub, head: str) -> int:
    """Find the pull request that this CI job is for, or else the open one with this commit."""
    if match := re.match(r"refs/pull/(\d+)/", os.environ.get("GITHUB_REF", "")):
        return int(match[1])
    with (
        suppress(OSError, ValueError, LookupError, TypeError),
        open(os.environ["GITHUB_EVENT_PATH"], "rb") as event,
    ):
        return int(json.load(event)["pull_request"]["number"])
    try:
        for pull in github.pages(f"commits/{head}/pulls"):
            if pull.get("state") == "open":
                return int(pull["number"])
    except http.HttpError as error:
        # GitHub's answer for a commit that was never pushed.
        if error.status != 422:
            raise
    raise GitmemError("no open pull request has this commit", "push it, or give --number N")


def keep_current(github: GitHub, number: int, text: str) -> str:
    """Leave exactly one comment with `text`, or none if that is empty. Return what was done."""
    body = f"{MARKER}\n{text}"[:MAX_CHARS] if text else ""
    login = _login(github)

    def wait(error: http.HttpError, failures: int) -> float | None:
        if error.status == 403 and rate_limit_wait(error) is None:
            raise ReadOnly(error.cause, "give it the permission `pull-requests: write`")
        # The comment may have been made though no answer came, or deleted since we looked.
        return http.backoff(failures) if error.status in (0, 404) or error.status >= 500 else None

    return http.retried(lambda _: _reconcile(github, number, body, login), math.inf, _RETRIES, wait)


def _reconcile(github: GitHub, number: int, body: str, login: str) -> str:
    comments = github.pages(f"issues/{number}/comments")
    marked = [c for c in comments if str(c.get("body")).startswith(MARKER)]
    ours = [c for c in marked if _author(c) == login]
    if not body:
        outcome = "nothing is left to say, so removed the comment" if ours else "nothing to say"
    elif not ours:
        posted = github.call("POST", f"issues/{number}/comments", {"body": body})
        # An app other than Actions learns its login only now, so its old comments go here.
        ours = [c for c in marked if _author(c) == _author(posted) != ""]
        outcome = "posted the comment"
    elif (kept := ours.pop(0))["body"].replace("\r\n", "\n").strip() == body.strip():
        outcome = "the comment is current"
    else:
        github.call("PATCH", f"issues/comments/{int(kept['id'])}", {"body": body})
        outcome = "updated the comment"
    for extra in ours:
        github.call("DELETE", f"issues/comments/{int(extra['id'])}")
    return outcome


def _login(github: GitHub) -> str:
    try:
        return str(github.call("GET", "/user").get("login"))
    except http.HttpError as error:
        # An app's token, as in a workflow, belongs to no user.
        if error.status not in (403, 404) or rate_limit_wait(error) is not None:
            raise
        return "github-actions[bot]"


def _author(comment: dict[str, Any]) -> str:
    return str((comment.get("user") or {}).get("login", ""))
