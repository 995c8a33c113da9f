"""One Hindsight server serves every test, because it is slow to start."""

import pytest

from tests.support.hindsight import stopped_server


def pytest_collection_modifyitems(items):
    """A test that begins with an outage goes first, while there is nothing to stop."""
    items.sort(key=lambda item: "stopped_hindsight" not in item.fixturenames)


@pytest.fixture(scope="session")
def shared_hindsight(tool_cache):
    with stopped_server(tool_cache) as server:
        yield server


@pytest.fixture
def stopped_hindsight(shared_hindsight):
    shared_hindsight.stop()
    return shared_hindsight
