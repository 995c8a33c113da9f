import importlib.metadata
import re

import pytest

from gitmem.actions import add
from gitmem.cli import main
from tests.support.agent import ASK_RETRY, RETRIES, WHY_RETRY, Agent, add_decisions
from tests.support.checks import SLOW, STALLS, rule
from tests.support.mcp import Client, ToolFailed

TOKEN = "ghp_" + "a1B2" * 9
NO_PRINT = """Logs go through the logger, which adds the request's id.

```yaml gitmem-check
forbid: 'print\\('
fails: ["print(1)"]
```
"""


@pytest.fixture
def client(project):
    """The SDK is slow to load, so each test is one long conversation."""
    add_decisions(project)
    project.commit("Start")
    with Client(project.root / "src") as client:
        yield client


def test_the_tools_answer_from_the_store_as_it_is_now(project, client):
    tools = client.request("tools/list")["tools"]
    shapes = {
        tool["name"]: (
            list(tool["inputSchema"]["properties"]),
            tool["inputSchema"].get("required", []),
            tool["annotations"]["readOnlyHint"],
        )
        for tool in tools
    }
    options = [each.key for each in (*add.ENTRY_OPTIONS, *add.CHECK_OPTIONS)]
    assert shapes == {
        "recall": (["query", "limit"], ["query"], True),
        "why": (["target"], ["target"], True),
        "show": (["entry"], ["entry"], True),
        "check": (["paths"], [], True),
        "plan": (["task", "paths"], ["task"], True),
        "apply": (["task", "proposals", "paths"], ["task", "proposals"], False),
        "remember": (["type", "title", "body", *options], [], False),
    }
    limit, paths = tools[0]["inputSchema"]["properties"], tools[3]["inputSchema"]["properties"]
    assert (limit["limit"]["minimum"], paths["paths"]["type"]) == (1, "array")
    before = project.snapshot()
    found = f"Retry only idempotent calls (.pensieve/{RETRIES}.md)\n  {WHY_RETRY}\n"
    for limit in (1, None, 10**30):
        assert found in client.call("recall", query=ASK_RETRY, limit=limit)
    assert found in client.call("why", target="src/retry.py#call")
    assert WHY_RETRY in client.call("show", entry=f".pensieve/{RETRIES}.md")
    assert client.call("recall", query="pelican") == "Nothing relevant is recorded."
    assert client.call("check").startswith("no live entry has a check")
    assert project.snapshot() == before

    project.entry("decisions/keys", "The pelican gateway takes request keys.", supersedes=[RETRIES])
    project.entry("maxims/no-print", NO_PRINT)
    project.commit("Change our minds")
    project.write("src/new.py", "print('hello')\n")

    assert "takes request keys" in client.call("recall", query="pelican")
    assert "Superseded by decisions/keys" in client.call("show", entry=RETRIES)
    for paths in ([], None, "src", ["."], ["src"], [str(project.root / "src/new.py")]):
        said = client.call("check", paths=paths)
        assert re.match(r"(?s)src/new.py:1:1: error.*request's id.*1 check: 1 error", said)
    assert client.call("check", paths=["src/retry.py"]) == "1 check: no new violations"


def test_remember_takes_a_scope_and_a_check_and_can_extend_an_entry(project, client):
    rule = {"applies": "tests/**", "forbid": r"time\.sleep", "fails": ["time.sleep(1)"]}
    rest = {"except": ["tests/slow/**"], "tags": None, "long_term": True}
    client.call("remember", type="maxim", title="Never sleep", body="Flaky.", **rule, **rest)
    client.call("remember", into="maxims/never-sleep", body="Wait for the event.")
    for path in ("tests/a.py", "tests/slow/b.py", "src/c.py"):
        project.write(path, "time.sleep(2)\n")
    assert re.findall(r"(?m)^(\S+):1:1:", client.call("check")) == ["tests/a.py"]
    assert "Wait for the event." in client.call("show", entry="maxims/never-sleep")


def test_remember_writes_a_redacted_draft_and_nothing_else(project, client):
    before = project.snapshot()
    lesson = {"title": f"../../Rotate {TOKEN}", "body": f"---\nstatus: active\n---\nUse {TOKEN}."}

    said = client.call("remember", type="maxim", sources=["src/retry.py#call"], **lesson)

    [path] = project.snapshot().keys() - before.keys()
    assert path.startswith(".pensieve/short-term/maxims/")
    assert (path in said, "secret was left out" in said) == (True, True)
    assert TOKEN.lower() not in (path + project.read(path) + said).lower()
    entry = project.store.by_path[path]
    assert (entry.reviewed, entry.sources[0].startswith("src/retry.py#call@")) == (False, True)
    assert project.git("diff", "--cached") == ""


def test_bad_arguments_get_an_error_and_reach_nothing_outside(project, client, tmp_path):
    (outside := tmp_path / "outside.md").write_text("# The private text\n")
    (project.root / "link.md").symlink_to(outside)
    (project.root / ".pensieve/decisions/link.md").symlink_to(outside)
    before = project.snapshot()
    lesson = {"type": "decision", "title": "Title", "body": "Body."}
    for path in ("../outside.md", str(outside), "link.md", "link.md#x", ".git/config", "a\0b"):
        for tool, arguments in (
            ("why", {"target": path}),
            ("show", {"entry": path}),
            ("check", {"paths": [path]}),
            ("remember", {**lesson, "sources": [path]}),
        ):
            with pytest.raises(ToolFailed, match="outside the work tree"):
                client.call(tool, **arguments)
    for tool, arguments, said in (
        ("show", {"entry": "decisions/link"}, "leaves the repository"),
        ("show", {"entry": "knowledge/font"}, "did you mean knowledge/fonts"),
        ("why", {"target": "retry.py"}, "did you mean src/retry.py"),
        ("recall", {"query": "retry", "limit": 0}, "limit"),
        ("check", {"paths": ["src/rety.py"]}, "no file or folder matches src/rety.py"),
        ("remember", {**lesson, "scope": "src"}, "does not take scope, so nothing was done"),
        ("remember", {**lesson, "body": " "}, "the body is empty"),
        ("remember", {**lesson, "type": "../x"}, "use one of maxim"),
    ):
        with pytest.raises(ToolFailed, match=said):
            client.call(tool, **arguments)
    assert "private text" not in client.call("recall", query="private text")
    assert project.snapshot() == before


def test_outside_a_repository_it_starts_and_says_what_to_do(home):
    with Client(home) as client, pytest.raises(ToolFailed, match="git mem mcp FOLDER"):
        client.call("recall", query="anything")


def test_without_the_extra_the_command_says_how_to_add_it(monkeypatch, capsys):
    def absent(name):
        raise importlib.metadata.PackageNotFoundError(name)

    monkeypatch.setattr(importlib.metadata, "version", absent)
    assert main(["mcp"]) == 2
    out, err = capsys.readouterr()
    assert (out, "gitmem-hooks" in err) == ("", False)
    assert re.search(r"needs the `mcp` extra; add it with `.*pip install.* 'mcp>=", err)


NEWER = {
    "_meta": {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
}


def test_a_client_that_gave_up_on_its_probe_while_we_started_is_served(project):
    add_decisions(project)
    impatient = Client(project.root)
    impatient.send(id="probe", method="server/discover", params=NEWER)
    with impatient:
        assert WHY_RETRY in impatient.call("recall", query=ASK_RETRY)


def test_a_client_of_the_newer_protocol_needs_no_handshake(project):
    add_decisions(project)
    client = Client(project.root)
    assert "2026-07-28" in client.request("server/discover", **NEWER)["supportedVersions"]
    result = client.request("tools/call", name="show", arguments={"entry": RETRIES}, **NEWER)
    assert WHY_RETRY in result["content"][0]["text"]
    client.close()


def test_check_follows_a_path_into_another_worktree(project, client, tmp_path):
    project.entry("maxims/no-print", NO_PRINT)
    project.commit(files={".gitignore": "trees/\n"})
    for tree in (project.root / "trees/fix", tmp_path / "beside"):
        project.git("worktree", "add", "--quiet", tree)
        (tree / "src/new.py").write_text("print(1)\n")
        for path in (tree, tree / "src/new.py"):
            assert "src/new.py:1:1: error" in client.call("check", paths=[str(path)])
    assert "To check another worktree" in client.call("check")


def test_a_check_that_never_ends_is_stopped_and_the_server_goes_on(project, client):
    rule(project, "maxims/slow", SLOW)
    project.write("src/long.txt", STALLS)
    assert re.search(r"Warning: .*maxims/slow", client.call("check"))
    assert WHY_RETRY in client.call("recall", query=ASK_RETRY)


def test_a_proposed_record_has_one_label_everywhere(project, client):
    text = "# Shard the pelican table\n\nStatus: draft\n\n## Decision\n\nSplit `src/retry.py`.\n"
    project.commit(files={"docs/adr/0001-shard.md": text})
    question = "Why shard the pelican table?"
    for said in (
        client.call("recall", query=question),
        client.call("why", target="src/retry.py"),
        project.mem("recall", question).out,
        project.mem("why", "src/retry.py").out,
        Agent(project.root, session="asks").ask(question),
        Agent(project.root, session="reads").use("Read", file_path="src/retry.py"),
    ):
        assert "proposed] Shard the pelican table" in said
