import pytest

from gitmem import net
from tests.support import fake_hindsight

hindsight = fake_hindsight.hindsight


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr(net, "backoff", lambda failures, retry_after=None: 0)
