"""The calls that gitmem makes to Hindsight's HTTP API."""

from collections.abc import Mapping
from typing import Any, TypeVar
from urllib.parse import quote

from gitmem.system import http

TIMEOUT = 15.0
PROBE_TIMEOUT = 2.0
REFLECT_TIMEOUT = 180.0
_BANKS = "/v1/default/banks"
_T = TypeVar("_T")


class Client:
    """One server and the key for it. Every call may raise `http.HttpError`."""

    def __init__(self, url: str, token: str = "") -> None:
        self.url = http.check_url(url)
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def healthy(self) -> bool:
        # No key: the route needs none, and we do not know yet what listens there.
        try:
            answer = http.request("GET", f"{self.url}/health", timeout=PROBE_TIMEOUT)
        except http.HttpError:
            return False
        return answer.get("status") == "healthy"

    def accepts_key(self) -> bool:
        try:
            self.check_key(PROBE_TIMEOUT)
        except http.HttpError:
            return False
        return True

    def check_key(self, timeout: float) -> None:
        """Raise unless the key is accepted. This is the cheapest call that needs a key."""
        self._field(self._call("GET", f"{_BANKS}?limit=1", timeout=timeout), "banks", list)

    def retain(self, bank: str, item: Mapping[str, object], operation: str) -> str:
        """Submit one document, and return the id of the operation that stores it."""
        body = {"items": [item], "async": True, "operation_id": operation}
        answer = self._call("POST", f"{_bank(bank)}/memories", body)
        return self._field(answer, "operation_id", str)

    def operation(self, bank: str, operation: str) -> tuple[str, str]:
        """The state of an operation, and its error if it failed."""
        path = f"{_bank(bank)}/operations/{_quote(operation)}"
        answer = self._call("GET", path, if_missing={"status": "not_found"})
        error = http.one_line(str(answer.get("error_message") or ""), self._headers)
        return self._field(answer, "status", str), error

    def delete(self, bank: str, document: str) -> None:
        self._call("DELETE", f"{_bank(bank)}/documents/{_quote(document)}", if_missing={})

    def document_tagged(self, bank: str, tag: str, containing: str = "") -> str:
        """The id of any one document that has this tag and contains that text, or ""."""
        query = f"limit=1&tags_match=all_strict&tags={_quote(tag)}"
        query += f"&q={_quote(containing)}" if containing else ""
        answer = self._call("GET", f"{_bank(bank)}/documents?{query}", if_missing={"items": []})
        first = next(iter(self._field(answer, "items", list)), None)
        return str(first.get("id", "")) if isinstance(first, dict) else ""

    def recall(self, bank: str, options: object, timeout: float) -> list[dict[str, Any]]:
        path = f"{_bank(bank)}/memories/recall"
        answer = self._call("POST", path, options, timeout, if_missing={"results": []})
        return [item for item in self._field(answer, "results", list) if isinstance(item, dict)]

    def reflect(self, bank: str, question: str, budget: str) -> str:
        body = {"query": question, "budget": budget}
        answer = self._call("POST", f"{_bank(bank)}/reflect", body, REFLECT_TIMEOUT)
        return self._field(answer, "text", str)

    def set_default_missions(self, bank: str, missions: Mapping[str, str]) -> None:
        """Set those of the missions that the bank does not have yet."""
        answer = self._call("GET", f"{_bank(bank)}/config", if_missing={"config": {}})
        current = self._field(answer, "config", dict)
        updates = {key: text for key, text in missions.items() if not current.get(key)}
        if updates:
            self._call("PATCH", f"{_bank(bank)}/config", {"updates": updates})

    def _call(
        self,
        method: str,
        path: str,
        body: object = None,
        timeout: float | None = None,
        if_missing: dict[str, Any] | None = None,
    ) -> dict[str, Any]:
        url, timeout = self.url + path, TIMEOUT if timeout is None else timeout
        try:
            return http.request(method, url, timeout=timeout, body=body, headers=self._headers)
        except http.HttpError as error:
            # A missing bank or document. A missing route, also a 404, means a wrong URL.
            is_missing = error.status == 404 and error.detail.endswith(" not found")
            if is_missing and if_missing is not None:
                return if_missing
            error.advise(_next_step(error))
            raise

    def _field(self, answer: Mapping[str, object], key: str, kind: type[_T]) -> _T:
        value = answer.get(key)
        if not isinstance(value, kind):
            raise http.HttpError(f"{self.url} does not answer as Hindsight does (no `{key}`)")
        return value


def _next_step(error: http.HttpError) -> str:
    if error.refused:
        return "give the right key with `git mem hindsight connect --api-url URL --api-token -`"
    if error.status == 402:
        return "add credit to the Hindsight account; what is queued is kept until then"
    if error.status == 400:
        # The server has said what it lacks, such as an LLM.
        return ""
    return "check that this is the address of Hindsight's API, and that it is running"


def _bank(bank: str) -> str:
    return f"{_BANKS}/{_quote(bank)}"


def _quote(segment: str) -> str:
    return quote(segment, safe="", errors="replace")
