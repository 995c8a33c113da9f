"""What the person says is kept, and handed to later conversations."""

import json
import os
import re
import time

import pytest

from gitmem.agents import dispatch, hosts
from gitmem.recall.commit_reasons import Task
from gitmem.store import conversations
from tests.support.agent import Agent
from tests.support.http import closed_port
from tests.support.mcp import Client

CODE = "def round_cents(amount):\n    return amount\n\n\ndef format_total(amount):\n    return 0\n"
RULE = "In round_cents, halves go towards zero, because the ledger at Quillbank truncates them."
MORE = "Refunds are the exception: those go away from zero."
LOG = """\
Traceback (most recent call last):
  File "app/mail.py", line 3, in send_mail
    post(message)
ValueError: the header must be ASCII
2026-01-05 10:00:01 ERROR worker exited because of the above
"""


@pytest.fixture(autouse=True)
def billing(agent, project, monkeypatch):
    monkeypatch.setenv("GITMEM_AGENTS_KEEP_HOSTS", ",".join(set(hosts.NAMES) - {"opencode"}))
    project.commit("Start", {"app/money.py": CODE, "app/mail.py": "def send_mail():\n    pass\n"})


def talk(agent, *messages):
    for prompt, reply in zip(messages[::2], messages[1::2], strict=True):
        agent.ask(prompt)
        agent.reply(reply)


def read(project, path="app/money.py", host="claude", session="later", **arguments):
    return Agent(project.root, host, session).use("Read", file_path=path, **arguments)


def said(project, place):
    found = project.mem("why", place, "--format", "json").json["results"]
    return "\n".join(each["text"] for each in found if each["kind"] == "conversation")


def listed(project):
    return project.mem("conversations", "list", "--format", "json").json["conversations"]


def test_every_way_in_finds_the_words_in_a_repository_with_no_store(agent, project):
    talk(agent, RULE, "Understood.", "run the tests", "They pass.", MORE, "Noted.")
    later = Agent(project.root, "codex", "prompted")
    project.write("app/money.py", CODE.replace("return amount", "return round(amount)"))
    with Client(project.root, name="claude-code") as client:
        answers = [client.call("recall", query="Quillbank"), client.call("why", target="app")]
    answers += [
        later.ask("Why does the Quillbank ledger differ from round_cents?"),
        read(project),
        Agent(project.root, session="edits").use("Edit", file_path="app/money.py"),
        project.mem("recall", "Quillbank", "ledger").out,
        project.mem("why", "app/money.py#round_cents").out,
    ]
    for answer in answers:
        assert f"User: {RULE} User: {MORE}" in " ".join(answer.split())
    assert not (project.root / ".pensieve").exists()


def test_a_host_that_does_not_keep_leaves_nothing_and_is_handed_nothing(agent, project):
    talk(Agent(project.root, "opencode"), MORE, "Noted.")
    assert listed(project) == []
    talk(agent, RULE, "Understood.")
    assert read(project, host="opencode") == ""
    assert Agent(project.root, "opencode").ask("Why does the Quillbank ledger truncate?") == ""
    for name in ("opencode", "unknown"):
        with Client(project.root, name=name) as client:
            assert "truncates" not in client.call("recall", query="Quillbank")
            assert "truncates" not in client.call("why", target="app/money.py")


@pytest.mark.parametrize("host", sorted(set(hosts.NAMES) - {"opencode"}))
def test_each_host_keeps_its_turns(project, host):
    events = hosts.named(host).events
    for event, field in ((hosts.PROMPT, {"prompt": RULE}), (hosts.STOP, {"text": "Understood."})):
        payload = Agent(project.root, host).payload(events[event], **field)
        dispatch.handle(host, events[event], payload.encode(), print)
    (kept,) = listed(project)
    (turn,) = project.mem("conversations", "show", kept["id"], "--format", "json").json["turns"]
    assert (kept["host"], turn["prompt"], turn["reply"]) == (host, RULE, "Understood.")


def test_install_says_that_it_keeps_and_a_no_lasts(project, monkeypatch):
    monkeypatch.delenv("GITMEM_AGENTS_KEEP_HOSTS")
    assert "Conversations are kept" in project.mem("install", "claude", "codex").out
    assert "Conversations are not kept" in project.mem("install", "codex", "--no-keep").out
    assert "Conversations are not kept" in project.mem("install", "codex").out
    assert project.config.agents.keep_hosts == ["claude"]
    project.mem("install", "codex", "--keep")
    assert project.config.agents.keep_hosts == ["claude", "codex"]


def test_a_killed_agent_loses_no_prompt(agent, project):
    agent.ask(RULE)
    agent.ask(RULE)
    agent.ask(MORE)
    assert said(project, "app/money.py") == f"User: {RULE}\n\nUser: {MORE}"


def test_turns_are_about_what_they_name_or_touch(agent, project):
    talk(agent, "One thing before we start: money is never a float.", "Understood.")
    talk(agent, RULE, "Done.", "Use ROUND_TOWARDS_ZERO as its name.", "Done.")
    agent.ask("Bounces must never be retried, because the relay bans us.")
    agent.use("Edit", file_path="app/mail.py")
    agent.reply("Done.")
    agent.ask("Totals show two places, as auditors ask.")
    agent.use("Edit", file_path="app/money.py")
    agent.reply("I changed `format_total`.")
    rounding = said(project, "app/money.py#round_cents")
    assert re.findall("float|Quillbank|TOWARDS|Bounces|Totals", rounding) == [
        *("float", "Quillbank", "TOWARDS")
    ]
    assert re.findall("Quillbank|Bounces|Totals", said(project, "app/mail.py")) == ["Bounces"]
    assert re.findall("Quillbank|Totals", said(project, "app/money.py:5")) == ["Totals"]


def test_a_comment_that_says_function_defines_nothing(agent, project):
    prose = '"""Return a function that sends, or a\nclass for the whole batch."""\n'
    project.commit("Explain", {"app/mail.py": f"{prose}def send_mail():\n    pass\n"})
    talk(agent, "Never write `that` or `for` in a heading, because legal objects.", "Understood.")
    assert said(project, "app/mail.py") == ""


def test_ties_follow_a_renamed_file_and_a_moved_symbol(agent, project):
    talk(agent, "In mail.py never retry, because the relay bans us.", "Done.", RULE, "Done.")
    project.git("mv", "app/mail.py", "app/post.py")
    project.commit("Move", {"app/cents.py": CODE, "app/money.py": "X = 1\n"})
    assert "relay bans" in read(project, "app/post.py")
    assert RULE in read(project, "app/cents.py")


@pytest.mark.parametrize("answer", ["yes", "Go with the second.", "ok, but only for euros", "B"])
def test_an_agreement_comes_with_what_it_agrees_to(agent, project, answer):
    proposal = "In round_cents we could (A) round up or (B) truncate. I suggest B."
    talk(agent, "How should we round?", proposal, answer, "I changed mail.py.", "thanks", "Sure.")
    assert said(project, "app/money.py").endswith(f"Agent: {proposal}\n\nUser: {answer}")


def test_an_amendment_comes_with_what_it_amends_and_stands(agent, project, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time", lambda: 1_767_600_000.0)
        talk(agent, RULE, "Understood.")
    change = "Change of plan: the Quillbank ledger no longer truncates, so halves go to even."
    talk(Agent(project.root, session="second"), change, "Understood.")
    given = read(project)
    assert re.search(rf"(?s)the latest, which stands.*{change}.*2026-01-05.*{RULE}", given)


@pytest.mark.parametrize("tag", ["ok", "will you"])
def test_an_amendment_that_ends_in_a_question_mark_still_amends(agent, project, tag):
    talk(agent, RULE, "Understood.")
    amendment = f"Have round_cents send halves to even for the Quillbank ledger, {tag}?"
    talk(Agent(project.root, session="second"), amendment, "Done.")
    given = read(project)
    assert amendment in given and "which stands" in given


def test_a_question_on_which_the_agent_edited_the_code_amends(agent, project):
    talk(agent, RULE, "Understood.")
    request = "Can round_cents send halves to even for the Quillbank ledger now?"
    second = Agent(project.root, session="second")
    second.ask(request)
    second.use("Edit", file_path="app/money.py")
    second.reply("Done.")
    given = read(project)
    assert request in given and "which stands" in given


def test_a_later_question_does_not_amend_a_rule(agent, project):
    talk(agent, RULE, "Understood.")
    question = "It's Friday, can round_cents send halves towards zero for the Quillbank ledger?"
    talk(Agent(project.root, session="second"), question, "Yes.")
    asked = Agent(project.root, session="third").ask(question)
    for given in (read(project), asked):
        assert RULE in given
        assert "which stands" not in given and "amend it" not in given


def test_notices_logs_and_routine_prompts_are_no_reasons(agent, project):
    notice = "<task-notification>\nround_cents failed because of a timeout\n</task-notification>"
    for prompt in (notice, "run the tests", LOG, "commit and push", "What does round_cents do?"):
        agent.ask(prompt)
        agent.use("Edit", file_path="app/money.py")
        agent.reply("I looked at round_cents.")
    assert read(project) == ""


@pytest.mark.parametrize("form", ["{log}{rule}", "{rule}\n{log}", "```\n{log}```\n{rule}\n{log}"])
def test_a_rule_beside_a_pasted_log_is_kept(agent, project, form):
    talk(agent, form.format(log=LOG * 400, rule=RULE), "Understood.")
    assert RULE in (given := read(project))
    assert "worker" not in given
    assert read(project, "app/mail.py") == ""


def test_a_conversation_gets_its_own_turns_only_after_a_compaction(agent, project):
    talk(agent, RULE, "Understood.")
    assert agent.ask("Why does the Quillbank ledger truncate?") == ""
    assert read(project, session=agent.session) == ""
    agent.start("compact")
    agent.ask(MORE)
    assert RULE in (given := read(project, session=agent.session))
    assert MORE not in given


def test_what_is_kept_is_redacted_private_and_unpublished(agent, project):
    secret = "ghp_" + "aB3dE6gH9" * 4
    project.entry("maxims/measure-first")
    project.commit()
    project.git("tag", "base")
    talk(agent, f"{RULE} Use {secret}", f"Used {secret}")
    project.commit("Round", {"app/money.py": CODE.replace("return amount", "return 1")})
    assert "Quillbank" in project.mem("recall", "Quillbank").out
    assert project.mem("site").code == 0
    assert "Quillbank" not in project.mem("pr", "--since", "base").text
    assert holders(secret, project.root) == []
    for path in holders("Quillbank", project.root):
        assert (path.relative_to(project.root).parts[0], path.stat().st_mode & 0o77) == (".git", 0)


def holders(text, *folders):
    found = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in found if text.lower().encode() in path.read_bytes().lower()]


def test_forgetting_leaves_no_copy(agent, project, home, tmp_path, monkeypatch):
    project.git("worktree", "add", "-q", tmp_path / "linked")
    monkeypatch.setenv("HINDSIGHT_AUTO_RECALL", "false")
    monkeypatch.setenv("GITMEM_AGENTS_RETAIN_HOSTS", "claude")
    with closed_port() as port:
        monkeypatch.setenv("HINDSIGHT_API_URL", f"http://127.0.0.1:{port}")
        talk(Agent(project.root, session="other"), "Never retry in mail.py.", "Understood.")
        talk(agent, RULE, "Understood.")
        agent.ask("And tell Quillbank about the change today")
        agent.ask("Find where Quillbank is called in here", agent_id="child")
    for folder in (project.root, tmp_path / "linked"):
        assert "Quillbank" in project.mem("recall", "--local", "halves", cwd=folder).out
    assert len(holders("Quillbank", project.root, home)) >= 5
    assert project.mem("conversations", "forget", agent.session).code == 0
    assert holders("Quillbank", project.root, home) == []
    assert "Never retry" in said(project, "app/mail.py")
    project.mem("conversations", "forget", "--all")
    assert holders("Never retry", project.root, home) == listed(project) == []


@pytest.mark.parametrize("end", ["SessionEnd", "conversations forget --all", "uninstall opencode"])
def test_a_host_that_does_not_keep_leaves_only_checksums_and_not_for_good(project, home, end):
    project.mem("install", "opencode")
    secret, other = "ghp_" + "aB3dE6gH9" * 4, Agent(project.root, "opencode")

    def noted():
        paths = (home / ".local/state/gitmem/conversations").glob("*.json")
        return {term for path in paths for term in json.loads(path.read_text())["task_terms"]}

    other.ask(f"{RULE} Use {secret}")
    assert noted() == Task.of(f"{RULE} Use [REDACTED]").terms
    assert holders("Quillbank", project.root, home) == []
    other.send(end) if end == "SessionEnd" else project.mem(*end.split())
    assert noted() == set()


@pytest.mark.parametrize("words", [("forget",), ("forget", "x", "--all"), ("show", "../x")])
def test_an_unclear_id_changes_nothing(agent, project, words):
    talk(agent, RULE, "Understood.")
    assert project.mem("conversations", *words).code == 2
    assert len(listed(project)) == 1


def test_the_oldest_goes_past_each_limit(agent, project, monkeypatch):
    talk(Agent(project.root, session="old"), MORE, "Noted.")
    (old,) = project.root.glob(".git/gitmem/conversations/*")
    os.utime(old, (time.time() - 366 * 86400,) * 2)
    monkeypatch.setattr(conversations, "MAX_BYTES", 600)
    agent.start()
    talk(agent, *(text for number in range(9) for text in (f"Rule {number}", "Noted.")))
    (kept,) = listed(project)
    assert 1 < kept["turns"] < 9
    assert kept["title"] == f"Rule {9 - kept['turns']}"


@pytest.mark.parametrize("content", ['{"version": 2}', "{", '{"version": 1, "turns": [3]}'])
def test_a_newer_or_damaged_file_is_left_alone(agent, project, content):
    talk(agent, MORE, "Noted.")
    (path,) = project.root.glob(".git/gitmem/conversations/*")
    path.write_text(content)
    talk(agent, MORE, "Noted.")
    talk(Agent(project.root, session="other"), RULE, "Understood.")
    assert (path.read_text(), RULE in read(project)) == (content, True)
    assert path.name in project.mem("conversations", "list").err


def test_the_first_format_opens(project):
    turn = {"time": 1767600000.0, "prompt": RULE, "reply": "", "read": [], "edited": []}
    turn |= {"named": ["app/money.py#round_cents"]}
    fields = {"version": 1, "host": "claude", "session": "s", "compacted": 0, "turns": [turn]}
    project.write(".git/gitmem/conversations/0123456789.json", json.dumps(fields))
    assert RULE in read(project)


def commits(agent, project, value):
    project.commit("Round", {"app/money.py": CODE.replace("return amount", f"return {value}")})
    return agent.use("Bash", command="git add -A && git commit -m Round")


def test_a_commit_brings_one_reminder_whose_command_runs(agent, project):
    project.entry("maxims/measure-first")
    talk(agent, f"{RULE} Don't use `$(round)`.", "Done.", "Rename format_total.", "Done.")
    agent.ask("commit")
    (command,) = re.findall(r"(?m)^git mem add .*", commits(agent, project, 1))
    assert commits(agent, project, 2) == commits(Agent(project.root, session="b"), project, 3) == ""
    written = project.read(project.run("sh", "-c", command).out.strip())
    assert f"{RULE} Don't use `$(round)`." in written
    assert "app/money.py#round_cents@" in written


def test_no_reminder_without_a_new_reason_or_a_commit(agent, project):
    project.entry("decisions/2026-01-05-halves", RULE)
    talk(agent, RULE, "Done.", "Make round_cents return one.", "Done.")
    talk(agent, "Never retry in mail.py, because the relay bans us.", "Understood.")
    assert commits(agent, project, 1) == ""
    project.commit("Earlier", {"app/mail.py": "X = 1\n"})
    os.utime(project.root / ".git/COMMIT_EDITMSG", (time.time() - 60,) * 2)
    assert agent.use("Bash", "PostToolUseFailure", command="git commit -m Refused") == ""


def test_much_talk_about_a_file_does_not_crowd_out_its_commits(project):
    why = "Totals are whole cents, because the printer has no decimal point."
    project.commit(f"Print cents\n\n{why}", {"app/money.py": CODE.replace("0", "100")})
    for n in range(12):
        talk(Agent(project.root, session=f"talk{n}"), f"{RULE} That is rule {n}.", "Understood.")
    assert why in read(project)


def test_a_file_that_was_split_off_does_not_inherit_the_talk_about_the_rest(agent, project):
    taxes = "".join(f"def tax_{n}(amount):\n    return amount * {n}\n" for n in range(20))
    project.commit("Add taxes", {"app/money.py": CODE + taxes})
    project.commit("Split", {"app/money.py": CODE, "app/taxes.py": taxes})
    talk(agent, RULE, "Understood.")
    assert RULE not in read(project, "app/taxes.py")


def test_a_long_reply_does_not_make_other_words_match_a_prompt(agent, project):
    report = "The crawler leaks memory until the kernel kills it, as its queue is unbounded"
    filler = " ".join(f"item{n}" for n in range(600))
    talk(agent, "Keep the banner green, because marketing asked.", f"{filler}. {report}.")
    assert Agent(project.root, session="later").ask(report) == ""


def test_words_about_a_function_or_a_field_come_where_it_is_defined(agent, project):
    users = {f"app/use{n}.py": "print(Order.paid_at, round_cents(1))\n" for n in range(30)}
    project.commit("Use", {**users, "app/order.py": "class Order:\n    paid_at = None\n"})
    talk(agent, "Never clear paid_at in round_cents, because the audit reads it.", "Done.")
    [id] = conversations.listed(project.repo)
    named = conversations.read(project.repo, id).turns[0].named
    assert named == ["app/money.py#round_cents"]
    assert "the audit reads it" in said(project, "app/order.py#Order.paid_at")
    assert "the audit reads it" not in said(project, "app/use1.py")
