"""The one HTTP policy: JSON over http or https, a hard deadline, no redirects, one back-off."""

import ipaddress
import json
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from gitmem import __version__
from gitmem.errors import GitmemError
from gitmem.text.redact import redact_json

MAX_RESPONSE_BYTES = 32 * 1024 * 1024
MAX_BACKOFF = 60.0
MAX_RETRY_AFTER = 3600.0
_MAX_DETAIL = 200
T = TypeVar("T")


class HttpError(GitmemError):
    """A request failed. `status` is 0 when no usable answer came; `detail` is the server's text."""

    def __init__(
        self, cause: str, status: int = 0, detail: str = "", headers: Mapping[str, str] = {}
    ) -> None:
        super().__init__(cause)
        self.status = status
        self.detail = detail
        self.headers = headers
        self.retry_after = _retry_after(headers.get("retry-after"))

    def advise(self, next_step: str) -> None:
        """Add what the user can do, which only the caller knows."""
        GitmemError.__init__(self, self.cause, next_step)

    @property
    def refused(self) -> bool:
        """Whether the server rejected the key."""
        return self.status in (401, 403)

    @property
    def transient(self) -> bool:
        """Whether the same request may succeed later."""
        return self.status in (0, 408, 429) or self.status >= 500


class Reply(NamedTuple):
    json: Any  # None for a body that is empty or is not JSON.
    headers: Mapping[str, str]  # Names are in lower case.


def check_url(url: str) -> str:
    """Return a base URL without its trailing slash, or say why it cannot be one."""
    example = "give one such as http://localhost:8888"
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    # The URL is not quoted back: a mistyped one may hold a password.
    if not usable or not url.isprintable() or " " in url.strip():
        raise GitmemError("the server address is not an http or https URL", example)
    if "@" in parts.netloc or parts.query or parts.fragment:
        cause = "the server address holds a user name, password, query or fragment"
        raise GitmemError(cause, "give the plain address, and the key as a token")
    return url.strip().rstrip("/")


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def backoff(failures: int, retry_after: float | None = None) -> float:
    """Seconds to wait after that many failures in a row: Retry-After, or else 1, 2, 4..."""
    if retry_after is not None:
        return min(max(retry_after, 1.0), MAX_RETRY_AFTER)
    return min(2.0 ** min(failures - 1, 20), MAX_BACKOFF)


def wait_if_transient(error: HttpError, failures: int) -> float | None:
    return backoff(failures, error.retry_after) if error.transient else None


def request(
    method: str,
    url: str,
    *,
    timeout: float,
    body: object = None,
    headers: Mapping[str, str] = {},
    retries: int = 0,
) -> dict[str, Any]:
    """`send` with retries, for a server that always answers with a JSON object."""
    answer = retried(partial(send, method, url, body, headers), timeout, retries).json
    if not isinstance(answer, dict):
        raise HttpError(f"{_origin(url)} answered with something other than a JSON object")
    return answer


def retried(
    attempt: Callable[[float], T],
    timeout: float,
    retries: int,
    wait_for: Callable[[HttpError, int], float | None] = wait_if_transient,
) -> T:
    """Call `attempt` with the seconds that are left of `timeout`, and again after an HttpError.

    `wait_for` gives the seconds until a retry after so many failures, or None for no retry.
    """
    deadline, failures = time.monotonic() + timeout, 0
    while True:
        try:
            return attempt(deadline - time.monotonic())
        except HttpError as error:
            failures += 1
            wait = wait_for(error, failures)
            if failures > retries or wait is None or time.monotonic() + wait >= deadline:
                raise
            time.sleep(wait)


def send(method: str, url: str, body: object, headers: Mapping[str, str], timeout: float) -> Reply:
    """Send JSON, redacted, and return what comes back, or raise HttpError.

    `timeout` includes the name look-up. No error quotes a header's value.
    """
    check_url(url.partition("?")[0])
    if not all(value.isascii() and value.isprintable() for value in headers.values()):
        raise GitmemError("the API key holds a character that HTTP cannot carry", "copy it again")
    # httpx times each read, not the request, and cannot interrupt a name look-up: only a thread
    # that can be abandoned gives a deadline.
    deadline = time.monotonic() + timeout
    from concurrent.futures import Future

    import httpx

    outcome: Future[Reply] = Future()

    def exchange() -> None:
        try:
            outcome.set_result(_exchange(deadline, method, url, body, headers))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=exchange, daemon=True).start()
    try:
        return outcome.result(deadline - time.monotonic())
    except (httpx.TimeoutException, TimeoutError):
        raise HttpError(f"{_origin(url)} did not answer within {round(timeout, 1):g} s") from None
    # A bad proxy variable, certificate file or host name gives one of the last four.
    except (httpx.HTTPError, httpx.InvalidURL, ImportError, OSError, ValueError) as error:
        raise HttpError(f"cannot reach {_origin(url)} ({one_line(str(error), headers)})") from None


def _exchange(
    deadline: float, method: str, url: str, body: object, headers: Mapping[str, str]
) -> Reply:
    import httpx

    defaults = {"User-Agent": f"gitmem/{__version__}", "Accept": "application/json"}
    if body is not None:
        defaults["Content-Type"] = "application/json"
    # A transport of our own ignores the proxy variables: a proxy's loopback is another machine.
    # Loading the certificates takes longer than a plain local request does.
    direct = httpx.HTTPTransport(verify=not url.startswith("http:")) if is_loopback(url) else None
    timeout = max(deadline - time.monotonic(), 0.001)
    data = None if body is None else json.dumps(redact_json(body)).encode()
    with (
        # A redirect would carry the key or the text to a host that the user never named.
        httpx.Client(follow_redirects=False, transport=direct, timeout=timeout) as client,
        client.stream(method, url, content=data, headers={**defaults, **headers}) as response,
    ):
        content = bytearray()
        for chunk in response.iter_bytes():
            content += chunk
            if time.monotonic() > deadline:
                raise TimeoutError
            if len(content) > MAX_RESPONSE_BYTES:
                raise HttpError(f"{_origin(url)} answered with over {MAX_RESPONSE_BYTES >> 20} MB")
    try:
        answer = json.loads(content)
    except (ValueError, RecursionError):
        answer = None
    status = response.status_code
    if response.is_success:
        return Reply(answer, dict(response.headers))
    if target := response.headers.get("Location", "").partition("?")[0]:
        answer = f"it redirects to {target}, and redirects are not followed"
    detail = one_line(_detail(answer), headers)
    cause = f"{_origin(url)} answered {status}" + (f" ({detail})" if detail else "")
    raise HttpError(cause, status, detail, dict(response.headers))


def _detail(answer: object) -> str:
    """The message in an error body, without the input that a validation error echoes."""
    if isinstance(answer, dict):
        answer = list(filter(None, map(answer.get, ("detail", "error", "message", "msg"))))
    if isinstance(answer, list) and answer:
        return _detail(answer[0])
    return answer if isinstance(answer, str) else ""


def _retry_after(value: str | None) -> float | None:
    if value is None:
        return None
    from email.utils import parsedate_to_datetime

    try:
        if value.strip().isdecimal():
            return float(value)
        return parsedate_to_datetime(value).timestamp() - time.time()
    except (ValueError, OverflowError):
        return None


def one_line(text: str, headers: Mapping[str, str]) -> str:
    """Make a server's text safe to print: short, on one line, and without the key we sent."""
    for name, value in headers.items():
        if value.split() and any(word in name.lower() for word in ("auth", "key", "token")):
            text = text.replace(value.split()[-1], "[key]")
    text = "".join(c if c.isprintable() else " " for c in text[: _MAX_DETAIL * 2])
    return " ".join(text.split())[:_MAX_DETAIL]


def _origin(url: str) -> str:
    return "/".join(url.partition("?")[0].split("/")[:3])
