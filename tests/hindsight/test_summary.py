import json

import pytest

from gitmem.git import commits
from tests.support.fake_hindsight import queue
from tests.support.project import Project

RETRY = "class Retrier:\n    def call(self):\n        return {}\n\n\ndef other():\n    pass\n"


@pytest.fixture
def sent(project, hindsight):
    def send():
        assert project.mem("retain").code == 0
        (document,) = hindsight.of_kind("commit").values()
        return document

    return send


def test_a_summary_has_the_reason_the_files_and_the_symbols_but_no_diff(project, sent):
    project.commit("Start", {"retry.py": RETRY.format(1), "old.txt": "a\nb\n"})
    (project.root / "old.txt").unlink()
    changes = {"retry.py": RETRY.format("jitter_value"), "logo.png": b"\0\1"}
    draft = ".pensieve/short-term/decisions/jitter.md"
    commit = queue(project, "Add jitter\n\nClients retried in step.", changes, [draft])
    date = project.git("log", "-1", "--format=%as")
    document = sent()
    assert document["content"] == (
        "Add jitter\n\nClients retried in step.\n\n"
        f"Commit {commit[:12]} by Test Author on {date}.\n"
        "Files:\n"
        "- logo.png (new, binary)\n"
        "- old.txt (deleted, +0 -2)\n"
        "- retry.py (+1 -1): Retrier.call\n"
        "Entries: decisions/jitter"
    )
    assert document["metadata"] == {
        "commit": commit,
        "author": "Test Author",
        "title": "Add jitter",
    }


def test_no_secret_address_or_key_reaches_the_outbox(project, sent, monkeypatch):
    monkeypatch.setenv("HINDSIGHT_API_TOKEN", "opensesame")
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    message = (
        f"Pin left-pad@1.3.0 from git@example.com:org/x\n\nThe old key was {secret}.\n"
        "Ask ops@example.com.\n\nSigned-off-by: Test Author <author@example.com>"
    )
    queue(project, message, {"a.txt": "a"})
    outbox = project.root / ".git/gitmem/state/outbox"
    (item,) = outbox.rglob("*.item")
    assert item.stat().st_mode & 0o777 == 0o600
    for text in (f"{item} {item.read_text()}", json.dumps(sent())):
        assert "left-pad@1.3.0 from git@example.com:org/x" in text
        assert not [word for word in (secret, "ops@", "author@", "opensesame") if word in text]


def test_a_commit_is_sent_after_its_worktree_is_deleted_and_it_is_pruned(project, sent, hindsight):
    project.commit("Start")
    project.git("worktree", "add", "--quiet", "-b", "spike", "../spike")
    spike = Project(project.root.parent / "spike")
    commit = queue(spike, "Try a cache", {"cache.py": "def get():\n    pass\n"})
    project.git("worktree", "remove", "../spike")
    project.git("branch", "-D", "spike")
    project.git("gc", "--quiet", "--prune=now")
    assert project.repo.commit_id(commit) is None
    assert "- cache.py (new, +2 -0)" in sent()["content"]
    assert list(hindsight.banks) == ["coding-agent::project"]


def test_a_patch_too_large_to_read_still_has_exact_counts(project, sent, monkeypatch):
    monkeypatch.setattr(commits, "MAX_PATCH_BYTES", 2000)
    queue(project, "Import data", {f"{n:02}.txt": "row\n" * 100 for n in range(60)})
    content = sent()["content"]
    assert "- 49.txt (+100 -0)" in content and content.endswith("- and 10 more")


def test_a_commit_that_only_changes_the_store_gets_no_summary(project, sent):
    queue(project, "Start", {"-odd name é.txt": "a\n"})
    project.entry("short-term/maxims/x")
    queue(project, "Note a rule")
    assert "- -odd name é.txt (new, +1 -0)" in sent()["content"]
