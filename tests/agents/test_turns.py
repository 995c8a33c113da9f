import json
import os
import re
import time

import pytest

from gitmem.agents.turns import MAX_MESSAGE
from tests.support.agent import Agent
from tests.support.http import closed_port
from tests.support.project import Project


@pytest.fixture(autouse=True)
def server_url(monkeypatch):
    monkeypatch.setenv("HINDSIGHT_AUTO_RECALL", "false")
    monkeypatch.setenv("GITMEM_AGENTS_RETAIN_HOSTS", "claude")
    with closed_port() as port:
        monkeypatch.setenv("HINDSIGHT_API_URL", f"http://127.0.0.1:{port}")
        yield


@pytest.fixture
def zcode(agent, home):
    def configured(**settings):
        (home / ".hindsight").mkdir(exist_ok=True)
        (home / ".hindsight/zcode.json").write_text(json.dumps(settings))
        agent.host = "zcode"
        return agent

    return configured


def queued(folder):
    return [json.loads(path.read_text()) for path in sorted(folder.rglob("*.item"))]


def said(folder):
    """The messages of each queued document."""
    contents = (item["payload"]["content"] for item in queued(folder))
    return [re.findall(r"(?s)\[role: \w+\]\n(.*?)\n\[\w+:end\]", text) for text in contents]


def states(home):
    return list((home / ".local/state/gitmem/conversations").glob("*.json"))


def talk(agent, *numbers):
    for number in numbers:
        agent.ask(f"q{number}")
        agent.reply(f"a{number}")


def test_each_turn_is_a_document_of_its_own(agent, project, detached):
    talk(agent, 1, 2)
    first, second = queued(project.root)
    document = first["payload"]
    assert (
        document["content"]
        == "[role: user]\nq1\n[user:end]\n\n[role: assistant]\na1\n[assistant:end]"
    )
    assert (document["context"], document["tags"]) == ("claude", [agent.session])
    assert first["key"] != second["key"]
    assert detached == ["send"] * 2


def test_a_server_alone_does_not_retain_conversations(project, home):
    talk(Agent(project.root, "codex"), 1)
    (state,) = (json.loads(path.read_text()) for path in states(home))
    assert queued(project.root) == state["prompts"] == state["batch"] == []


def test_secrets_and_injected_text_reach_neither_the_disk_nor_the_queue(agent, project, home):
    secret = "ghp_" + "aB3dE6gH9" * 4
    agent.ask(f"use {secret} <hindsight_memories>old</hindsight_memories>")
    (state,) = states(home)
    assert secret not in state.read_text()
    assert (state.stat().st_mode & 0o777, state.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    agent.reply(f"<gitmem_memory>\n- ours\n</gitmem_memory> Used {secret}")
    assert said(project.root) == [["use [REDACTED]", "Used [REDACTED]"]]
    assert "use" not in state.read_text().replace(str(project.root), "")


def test_a_second_stop_reuses_nothing(agent, project):
    talk(agent, 1)
    agent.reply("a1")
    agent.reply("one more thing", stop_hook_active=True)
    assert said(project.root) == [["q1", "a1"], ["one more thing"]]


def test_an_interrupted_prompt_joins_the_next_turn_and_a_subagents_task_does_not(agent, project):
    agent.ask("q0")
    agent.ask("q1")
    agent.ask("q1")
    agent.ask("find x", agent_id="child")
    agent.reply("a1")
    assert said(project.root) == [["q0\n\nq1", "a1"]]


def test_a_huge_prompt_keeps_its_start_and_end(agent, project):
    agent.ask("why? " + "log line\n" * 1_100_000 + " explain")
    agent.reply("because")
    ((prompt, reply),) = said(project.root)
    assert (prompt[:4], prompt[-7:], reply) == ("why?", "explain", "because")
    assert len(prompt) < MAX_MESSAGE + 10


def test_batches_drop_no_turn_at_the_end_of_a_conversation(agent, project, monkeypatch):
    monkeypatch.setenv("GITMEM_AGENTS_RETAIN_EVERY_N_TURNS", "3")
    talk(agent, 1, 2)
    assert said(project.root) == []
    talk(agent, 3, 4)
    assert agent.send("SessionEnd") == ""
    assert said(project.root) == [["q1", "a1", "q2", "a2", "q3", "a3"], ["q4", "a4"]]


def test_zcode_sends_a_part_batch_to_its_own_bank_at_the_next_start(zcode, project, tmp_path):
    talk(zcode(retainEveryNTurns=3, dynamicBankId=True), 1)
    other = Project.create(tmp_path / "other")
    Agent(other.root, "zcode", "session-2").start()
    assert said(project.root) == [["q1", "a1"]]
    assert queued(project.root)[0]["bank"] == "zcode::project"


def test_a_batch_is_not_sent_to_a_server_that_it_was_not_meant_for(zcode, project, monkeypatch):
    agent = zcode(retainEveryNTurns=3)
    talk(agent, 1)
    with monkeypatch.context() as changed:
        changed.setenv("HINDSIGHT_API_URL", "http://127.0.0.1:1")
        agent.start()
        assert said(project.root) == []
    agent.start()
    assert said(project.root) == [["q1", "a1"]]


def test_uninstall_queues_batches_and_forgets_prompts(zcode, project, home):
    project.mem("install", "zcode")
    agent = zcode(retainEveryNTurns=3)
    talk(agent, 1)
    agent.ask("unanswered")
    project.mem("uninstall", "zcode")
    assert (said(project.root), states(home)) == ([["q1", "a1"]], [])


def test_zcodes_settings_shape_the_document(zcode, project):
    agent = zcode(
        bankIdPrefix="team",
        retainRoles=["assistant"],
        retainContext="work",
        retainTags=["in:{bank_id}", "{conversation_id}", "{other}"],
        retainMetadata={"at": "{timestamp}", "n": 1},
    )
    talk(agent, 1)
    (item,) = queued(project.root)
    document, metadata = item["payload"], item["payload"]["metadata"]
    assert (item["bank"], document["context"], said(project.root)) == (
        "team-zcode",
        "work",
        [["a1"]],
    )
    assert document["tags"] == ["in:team-zcode", agent.session, "{other}"]
    assert (metadata["at"], metadata["n"]) == (metadata["retained_at"], "1")
    assert (metadata["message_count"], metadata["session_id"]) == ("1", agent.session)


@pytest.mark.parametrize(
    ("fields", "reply"),
    [
        ({"responseText": "whole", "responsePreview": "part"}, ["whole"]),
        ({"transcript_path": "log.jsonl", "responsePreview": "part"}, ["logged"]),
        ({"responsePreview": "part"}, ["part"]),
        ({}, []),
    ],
)
def test_zcodes_reply_comes_from_the_best_field_it_has(zcode, project, fields, reply):
    message = {"role": "assistant", "content": [{"type": "text", "text": "logged"}]}
    project.write("log.jsonl", json.dumps({"message": message}) + "\n")
    agent = zcode()
    agent.send("UserPromptSubmit", user_prompt="q")
    agent.send("Stop", session_id=None, sessionId=agent.session, **fields)
    assert said(project.root) == [["q", *reply]]


def test_a_git_folder_that_cannot_be_written_loses_no_turn(agent, project, home):
    project.write(".git/gitmem", "a file in the way, since root can write any folder")
    talk(agent, 1)
    assert said(home) == [["q1", "a1"]]
    assert queued(home)[0]["bank"] == "coding-agent::project"


def test_a_turn_outside_git_is_retained_too(home):
    talk(Agent(home), 1)
    assert said(home) == [["q1", "a1"]]


def test_old_prompts_are_pruned_but_unsent_turns_are_not(agent, project, home, monkeypatch):
    monkeypatch.setenv("GITMEM_AGENTS_RETAIN_EVERY_N_TURNS", "3")
    Agent(project.root, session="idle").ask("forgotten")
    talk(Agent(project.root, session="unsent"), 1)
    for state in states(home):
        os.utime(state, (time.time() - 8 * 86400,) * 2)
    talk(agent, 2)
    assert sorted(state.name.split("-")[1] for state in states(home)) == ["session", "unsent"]
