import os
import subprocess

import pytest

from gitmem.agents import tool as tool_hook
from gitmem.git import history
from gitmem.recall import commit_reasons
from tests.support.agent import Agent
from tests.support.project import Project

FILLER = "".join(f"def step_{n}(job):\n    return job.run({n})\n\n\n" for n in range(40))
SEND = "def send_invoice(order):\n    client = connect(order.region)\n{}    return client.reply\n"
FIRST = "    client.post(order, retries=3)\n"
FIXED = "    client.post(order, retries=0)\n"
RULE = "The gateway charges the card on each attempt.\n\nOne attempt per order, whatever happens."
TRAILER = "\n\nSigned-off-by: A <a@example.com>"


def code(line):
    return FILLER + SEND.format(line)


@pytest.fixture
def fix(project, monkeypatch):
    monkeypatch.setattr(tool_hook, "_SECONDS", 30)
    project.commit("Start", {"pay.py": code(FIRST)})
    return project.commit(f"Send invoices once\n\n{RULE}{TRAILER}", {"pay.py": code(FIXED)})


def edit(project, agent, line="    client.post(order, retries=9)\n", path="pay.py"):
    lines = project.read(path).split("\n")
    at = next(n for n, each in enumerate(lines) if "retries" in each or "attempts" in each)
    project.write(path, "\n".join([*lines[:at], line.rstrip("\n"), *lines[at + 1 :]]))
    return agent.use("Edit", file_path=path, old_string=lines[at], new_string=line)


def is_whole(said):
    return all(sentence in said for sentence in RULE.split("\n\n"))


def test_an_edit_is_handed_the_whole_reason_once_with_no_store(project, agent, fix):
    said = edit(project, agent)
    assert is_whole(said) and fix[:12] in said and "Signed-off-by" not in said
    assert edit(project, agent, FIRST) == ""


def test_an_edit_elsewhere_is_not_but_an_insertion_beside_it_is(project, agent, fix):
    project.write("pay.py", code(FIXED).replace("run(3)", "run(33)"))
    assert agent.use("Bash", command="sed -i s/3/33/ pay.py") == ""
    project.write("pay.py", code(FIXED + "    client.post(order)\n"))
    assert is_whole(agent.use("apply_patch", input="*** Update File: pay.py\n+x"))


def test_the_users_own_uncommitted_change_is_not_taken_for_the_agents(project, agent, fix):
    project.write("pay.py", code(FIRST).replace("run(3)", "run(33)"))
    old, new = "    return job.run(3)", "    return job.run(33)"
    assert agent.use("Edit", file_path="pay.py", old_string=old, new_string=new) == ""


def test_writing_a_whole_file_is_answered_for_the_lines_that_it_dropped(project, agent, fix):
    project.write("pay.py", text := code("").replace("run(3)", "run(33)"))
    assert is_whole(agent.use("Write", file_path="pay.py", content=text))


@pytest.mark.parametrize(
    ("tool", "here", "elsewhere"),
    [
        ("Read", {"offset": 165, "limit": 5}, {"limit": 20}),
        ("read_file", {"start_line": 165, "end_line": 170}, {"start_line": 1, "end_line": 9}),
        ("view", {"view_range": [165, -1]}, {"view_range": [1, 9]}),
        ("Bash", {"command": "sed -n 165,170p pay.py"}, {"command": "head pay.py"}),
    ],
)
def test_a_read_gets_what_is_tied_to_its_range(project, agent, fix, tool, here, elsewhere):
    project.write("pay.py", "import os\n" * 4 + code(FIXED))
    path = {} if tool == "Bash" else {"path": "pay.py"}
    assert agent.use(tool, **path, **elsewhere) == ""
    assert is_whole(agent.use(tool, **path, **here))


def test_a_whole_file_gives_what_the_task_points_to_or_the_little_that_it_has(project, agent, fix):
    assert is_whole(Agent(project.root, session="other").use("Read", file_path="pay.py"))
    for n in range(12):
        text = project.read("pay.py").replace(f"run({n})", f"start({n})")
        project.commit(f"Start job {n}\n\nRunning job {n} blocks its worker.", {"pay.py": text})
    assert agent.use("Read", file_path="pay.py") == ""
    said = agent.ask("Customers complain that send_invoice gives up too early")
    said += agent.use("Read", file_path="pay.py")
    assert is_whole(said.partition("blocks its worker")[0])


def bury(project):
    for n in range(12):
        text = project.read("pay.py").replace(f"run({n})", f"start({n})")
        project.commit(f"Start job {n}\n\n{'Running it blocks a worker. ' * 30}", {"pay.py": text})


@pytest.mark.parametrize(
    "report", ["Some people see their card charged twice", "The client's post for a region fails"]
)
@pytest.mark.parametrize("command", ["cat pay.py", "rg -n client pay.py", "sed -n 1,400p pay.py"])
def test_a_symptom_finds_a_buried_commit_by_its_message_or_its_code(
    project, agent, fix, report, command
):
    bury(project)
    assert is_whole(agent.ask(report) + agent.use("Bash", command=command))


@pytest.mark.parametrize(
    ("message", "change"),
    [
        (f"Pin send_invoice down\n\n{RULE}", {"tests/test_pay.py": "assert True\n"}),
        (f"Note the rule of pay.py\n\n{RULE}", {"NOTES": "See the log.\n"}),
        ("Set the policy\n\n    One attempt per order", {"pay.py": code(FIXED)}),
        ("One attempt per order", {"pay.py": code(FIXED)}),
        (f"Send once\n\n{'Some background. ' * 320}{RULE}", {"pay.py": code(FIXED)}),
    ],
    ids=["names-the-symbol", "names-the-file", "no-prose", "terse", "long"],
)
def test_an_unusual_commit_arrives_by_the_read(project, agent, message, change):
    project.commit("Start", {"pay.py": code(FIRST)})
    project.commit(message, change)
    said = agent.ask("An order is lost when the first attempt at its invoice times out")
    assert "One attempt per order" in said + agent.use("Read", file_path="pay.py")


def test_a_reason_outlives_its_file_being_deleted_and_added_again(project, agent, fix):
    project.git("rm", "--quiet", "pay.py")
    project.commit("Drop")
    project.commit("Back", {"pay.py": SEND.format("")})
    assert is_whole(agent.use("Read", file_path="pay.py"))


def test_an_edit_whose_best_reason_was_shown_gets_no_long_second_best(project, agent, fix):
    newer = "Post later\n\n" + "The queue is busy at noon. " * 120
    project.commit(newer, {"pay.py": code("    client.post(order, retries=0, late=1)\n")})
    newest = "Post now\n\n" + "The queue was replaced. " * 190
    project.commit(newest, {"pay.py": code(FIXED + "    client.flush(order)\n")})
    project.write("pay.py", code(FIXED))
    assert "The queue was replaced" in agent.use("Bash", command="sed -i /flush/d pay.py")
    project.write("pay.py", code(""))
    assert "busy at noon" not in agent.use("Bash", command="sed -i /post/d pay.py")


@pytest.mark.parametrize(("author", "is_given"), [("claude[bot]", True), ("renovate[bot]", False)])
def test_a_coding_agents_commit_is_a_reason_and_an_updaters_is_not(
    project, agent, author, is_given
):
    project.commit("Start", {"pay.py": code(FIRST)})
    project.write("pay.py", code(FIXED))
    project.git("commit", "-am", f"Send once\n\n{RULE}", f"--author={author} <a@example.com>")
    assert is_whole(edit(project, agent)) == is_given


def test_the_task_points_to_what_its_symbol_uses_before_the_rest(project, agent):
    text = (
        "LIMIT = 9\n\n\ndef clip_name(name):\n    return name[:LIMIT]\n\n\ndef other():\n    a()\n"
    )
    project.commit("Start", {"a.py": text})
    project.commit("Eight\n\nThe mainframe drops the ninth.", {"a.py": text.replace("9", "8")})
    text = project.read("a.py").replace("a()", "b()")
    project.commit("Call b\n\nThe first is going away.", {"a.py": text})
    agent.send("UserPromptSubmit", prompt="Users say that clip_name cuts too much")
    said = agent.use("Read", file_path="a.py")
    assert said.index("mainframe") < said.index("going away")


def test_a_reason_outlives_a_rename_formatting_a_move_and_a_silent_change(project, agent, fix):
    project.git("mv", "pay.py", "bill.py")
    project.commit("Rename")
    wrapped = SEND.format("    client.post(\n        order,\n        retries=0,\n    )\n")
    project.commit("Format\n\nThe formatter wraps calls now.", {"bill.py": FILLER + wrapped})
    project.commit("Split", {"bill.py": FILLER, "invoice.py": wrapped})
    silent = project.commit("Tidy", {"invoice.py": wrapped.replace("retries", "attempts")})
    said = edit(project, agent, "        attempts=3,", "invoice.py")
    assert is_whole(said) and f"since replaced by {silent[:10]}" in said
    assert "formatter" not in said


def test_an_uncommitted_rename_keeps_its_history(project, agent, fix):
    project.git("mv", "pay.py", "bill.py")
    assert is_whole(edit(project, agent, path="bill.py"))


def test_indentation_alone_can_be_the_fix(project, agent):
    project.commit("Start", {"a.py": "for job in jobs:\n    run(job)\n    connection.commit()\n"})
    why = "A half-done batch must leave no rows behind."
    text = "for job in jobs:\n    run(job)\nconnection.commit()\n"
    project.commit(f"Commit once\n\n{why}", {"a.py": text})
    assert why in agent.use("Read", file_path="a.py", offset=3)


def test_a_subject_alone_can_state_the_rule(project, agent):
    project.commit("Start", {"pay.py": code(FIRST)})
    project.commit("Never post an invoice twice", {"pay.py": code(FIXED)})
    assert "Never post an invoice twice" in edit(project, agent)


def test_a_reverted_commit_comes_with_its_revert(project, agent, fix):
    project.git("revert", "--no-edit", "HEAD")
    revert, said = project.git("rev-parse", "HEAD"), edit(project, agent)
    assert is_whole(said) and f"reverted by {revert[:10]}" in said and revert[:12] in said


def test_the_draft_of_a_reverted_commit_is_not_handed_over_beside_it(project, agent, fix):
    project.git("revert", "--no-edit", fix)
    project.entry("short-term/maxims/never-retry", RULE, sources=["pay.py"], commit=fix[:12])
    said = agent.use("Read", file_path="pay.py")
    assert "reverted by" in said and "Never retry" not in said


@pytest.mark.parametrize("indexed", [False, True])
def test_an_amendment_comes_with_it_unless_it_is_on_another_branch(project, agent, fix, indexed):
    amendment = f"Allow a second attempt\n\nUnlike {fix[:9]} says, keyed requests are safe."
    project.commit(amendment, {"docs.txt": "keys\n"})
    if indexed:
        history.update_index(project.repo)
    said = agent.use("Read", file_path="pay.py")
    assert is_whole(said) and "keyed requests are safe" in said
    project.git("checkout", "--quiet", fix)
    said = Agent(project.root, session="other").use("Read", file_path="pay.py")
    assert is_whole(said) and "keyed" not in said


def test_a_commit_that_a_search_found_gets_its_amendment_too(project, fix):
    later = project.commit("Retry\n\nRequests carry a key by now.", {"pay.py": code(FIRST)})
    found = commit_reasons.Reason("commit", fix, "Send invoices once", RULE)
    [reason] = commit_reasons.with_later(project.repo, [found], 30)
    assert [each.ref for each in reason.later] == [later] and later[:10] in reason.note


def test_an_old_revert_comes_with_a_commit_that_a_search_found(project, fix, monkeypatch):
    monkeypatch.setattr(commit_reasons, "_SEARCHED", 1)
    project.git("revert", "--no-edit", "HEAD")
    revert = project.git("rev-parse", "HEAD")
    project.commit("Go on", {"notes.txt": "More.\n"})
    said = project.mem("recall", "gateway charges the card on each attempt").out
    assert f"reverted by {revert[:10]}" in said


def test_clearing_the_changelog_amends_no_commit_that_a_search_found(project):
    fix = project.commit(f"Send once\n\n{RULE}", {"pay.py": code(FIXED), "CHANGELOG.md": "Once\n"})
    project.commit("Start anew\n\nThe old notes are on the branch.", {"CHANGELOG.md": "Nothing\n"})
    found = commit_reasons.Reason("commit", fix, "Send once", RULE)
    [reason] = commit_reasons.with_later(project.repo, [found], 30)
    assert (reason.later, reason.note) == ((), "")


def test_out_of_time_it_says_less_and_leaves_the_rest_to_a_job(
    project, agent, fix, detached, monkeypatch
):
    monkeypatch.setattr(history, "ignored", lambda _: ())
    monkeypatch.setattr(tool_hook, "_SECONDS", 0.3)
    monkeypatch.setattr("gitmem.git.lineage._File.undo", lambda *_: subprocess.run(["sleep", "9"]))
    assert agent.use("Read", file_path="pay.py") == ""
    assert detached == ["lineage"]


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none", "--filter=tree:0"])
def test_a_shallow_or_partial_clone_gives_less_and_fetches_nothing(project, fix, tmp_path, option):
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "--quiet", option, f"file://{project.root}", str(tmp_path / "clone"))
    clone = Project(tmp_path / "clone")
    packs = sorted(os.listdir(clone.root / ".git/objects/pack"))
    history.update_index(clone.repo)
    said = Agent(clone.root).use("Read", file_path="pay.py")
    assert is_whole(said) == (option == "--filter=blob:none")
    assert clone.mem("why", "pay.py:163").code == 0
    assert sorted(os.listdir(clone.root / ".git/objects/pack")) == packs


def test_a_missing_object_costs_only_the_older_commits(project, agent, fix):
    blob = project.git("rev-parse", "HEAD^:pay.py")
    later = project.commit("Run twice\n\nJob three is flaky.", {"pay.py": code(FIXED) + "x = 1\n"})
    (project.root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert later[:12] in agent.use("Read", file_path="pay.py", offset=165)


def test_a_damaged_index_changes_no_answer(project, agent, fix):
    history.update_index(project.repo)
    graph = project.root / ".git/gitmem/cache/objects/info/commit-graph"
    data = graph.read_bytes()
    graph.unlink()
    graph.write_bytes(data[:1100] + b"\x01" * (len(data) - 1100))
    assert is_whole(edit(project, agent))


def test_an_edit_is_handed_the_rule_for_another_line_of_its_function(project, agent, fix):
    steps = "".join(f"    audit(order, {n})\n" for n in range(9))
    project.commit("Audit", {"pay.py": code(FIXED + steps)})
    agent.ask("Some customers were billed on the wrong day")
    project.write("pay.py", code(FIXED + steps.replace("8)", "88)")))
    assert is_whole(agent.use("Edit", file_path="pay.py"))


def test_a_short_reason_is_whole_even_when_the_turn_has_had_its_share(project, agent, fix):
    essay = "The queue is drained first, because a worker may still hold a job. " * 52
    project.commit(f"Drain the queue\n\n{essay}", {"queue.py": "drain()\n"})
    assert essay.strip() in agent.use("Read", file_path="queue.py", limit=1)
    assert is_whole(agent.use("Read", file_path="pay.py", offset=161, limit=5))
