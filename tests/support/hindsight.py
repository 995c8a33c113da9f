"""A real Hindsight server for the tests in tests/real/."""

import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest

from tests.support.http import closed_port

SCRIPT = Path(__file__).parents[1] / "real" / "hindsight-server.sh"
# Taken before any test seals HOME: installing needs the machine's own registry settings.
ENVIRONMENT = dict(os.environ)


class RealServer:
    """Knows its address before it starts, so that a test can begin with an outage."""

    def __init__(self, installation, port, database_port, token):
        self.installation = installation
        self.url = f"http://127.0.0.1:{port}"
        self.database_port = database_port
        self.token = token
        self._environment = {
            **ENVIRONMENT,
            "HS_DIR": str(installation),
            "HS_PORT": str(port),
            "HS_PG_PORT": str(database_port),
            "HS_API_KEY": token,
        }

    def start(self):
        """Unless it is running. It takes one retain at a time, so that a test can overload it."""
        limit = "HINDSIGHT_API_ADMISSION_RETAIN_MAX"
        self._script("start", f"{limit}_IN_FLIGHT=1", f"{limit}_WAIT_MS=1")

    def stop(self):
        self._script("stop")

    def model_settings(self):
        return dict(line.split("=", 1) for line in self._script("settings").splitlines())

    def call(self, method, bank, path, **options):
        url = f"{self.url}/v1/default/banks/{quote(bank, safe='')}{path}"
        headers = {"Authorization": f"Bearer {self.token}"}
        return httpx.request(method, url, headers=headers, timeout=60, trust_env=False, **options)

    def documents(self, bank):
        """The bank's documents by id, each with `original_text`, `tags` and `document_metadata`."""
        listing = self.call("GET", bank, "/documents?limit=1000")
        if listing.status_code == 404:
            return {}
        ids = [item["id"] for item in listing.raise_for_status().json()["items"]]
        return {i: self.call("GET", bank, f"/documents/{quote(i, safe='')}").json() for i in ids}

    def wait_for_documents(self, bank, count=1):
        """The documents, once a detached sender has delivered that many."""
        deadline = time.monotonic() + 90
        while len(documents := self.documents(bank)) < count:
            assert time.monotonic() < deadline, f"{bank} holds only {sorted(documents)}"
            time.sleep(0.3)
        return documents

    def _script(self, *arguments):
        done = subprocess.run(
            ["bash", SCRIPT, *arguments], env=self._environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout


@contextmanager
def stopped_server(tool_cache):
    """A RealServer on ports of its own, not started yet, and stopped afterwards."""
    with closed_port() as port, closed_port() as database_port:
        installation = Path(tool_cache) / "hindsight"
        server = RealServer(installation, port, database_port, token="key-of-the-test-server")
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture
def hindsight_server(shared_hindsight):
    """It wants its `token`. Give each test a bank of its own."""
    shared_hindsight.start()
    return shared_hindsight
