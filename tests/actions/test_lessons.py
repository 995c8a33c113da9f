import json

import pytest

from tests.support.mcp import Client
from tests.support.model import material_of, model_answering

WHY = "The gateway charged a customer twice for one retried payment."
PLAIN = "def pay(order):\n    return gateway.charge(order)\n"
RETRIED = "def pay(order):\n    return retrying(gateway.charge, order)\n"
CHECK = {"pattern": "retrying(gateway.charge, $$$)", "language": "python", "fails": [RETRIED]}
CASES = ("empty_field", "quoted_comma", "trailing_space")


@pytest.fixture
def project(project):
    project.entry("maxims/be-brief")
    project.commit("Start", {"pay.py": PLAIN, "rows.py": parser([])})
    return project


def parser(cases):
    steps = "".join(f"    row = handle_{case}(row)\n" for case in cases)
    return f"def parse(row):\n{steps}    return row\n\n\ndef close():\n    pass\n"


def revert(project):
    tried = project.commit("Retry payments", {"pay.py": RETRIED})
    message = f'Revert "Retry payments"\n\nThis reverts commit {tried}.\n\n{WHY}'
    return tried, project.commit(message, {"pay.py": PLAIN})


def fix_repeatedly(project):
    return [
        project.commit(f"Fix {case.replace('_', ' ')}", {"rows.py": parser(CASES[:number])})
        for number, case in enumerate(CASES, 1)
    ]


def history(project, *flags):
    result = project.mem("self-improve", "--history", "--format=json", *flags)
    assert result.code == 0, result.text
    return result.json


def lesson(commit, **fields):
    words = {"type": "decision", "title": "Never retry a charge", "conclusion": "It bills twice."}
    return {"episode": f"revert-{commit[:12]}", "evidence": [WHY], **words, **fields}


def applied(project, *proposals, flags=()):
    file = project.root.parent / "answers.json"
    file.write_text(json.dumps({"proposals": proposals}))
    return history(project, "--apply", str(file), *flags)


def test_a_revert_and_repeated_fixes_are_drafted_with_no_model(project):
    (tried, undone), fixes = revert(project), fix_repeatedly(project)
    drafts = {draft["signal"]: draft for draft in history(project)["drafts"]}
    assert (drafts["revert"]["commit"], drafts["revert"]["evidence"]) == (undone, [WHY])
    assert tried[:12] in project.read(drafts["revert"]["path"])
    assert drafts["repeated-fix"]["sources"][0].startswith("rows.py#parse@")
    assert all(fix[:12] in project.read(drafts["repeated-fix"]["path"]) for fix in fixes)
    assert history(project)["drafts"] == []
    assert project.mem("lint").code == project.mem("verify", "--strict").code == 0


def test_a_revert_whose_change_was_made_again_teaches_nothing(project):
    revert(project)
    project.commit("Retry again", {"pay.py": RETRIED})
    assert history(project)["drafts"] == history(project, "--plan")["episodes"] == []


def test_the_plan_gathers_each_episodes_commits_and_changes_nothing(project):
    (tried, undone), fixes = revert(project), fix_repeatedly(project)
    episodes = {each["kind"]: each for each in history(project, "--plan")["episodes"]}
    assert episodes["revert"]["commits"] == [undone, tried]
    assert "-    return retrying(" in episodes["revert"]["text"]
    assert episodes["repeated-fix"]["commits"] == fixes[::-1]
    assert all(f"+    row = handle_{case}" in episodes["repeated-fix"]["text"] for case in CASES)
    assert project.git("status", "--porcelain") == ""


def test_a_proved_check_stops_the_mistake_once_it_is_promoted(project):
    _, undone = revert(project)
    project.git("mv", "pay.py", "billing.py")
    project.commit("Move")
    [draft] = applied(project, lesson(undone, check={**CHECK, "in": ["billing.py"]}))["drafts"]
    verdicts = project.root.parent / "verdicts.json"
    verdicts.write_text(json.dumps({"verdicts": [{"entry": draft["path"], "action": "promote"}]}))
    assert project.mem("refine", "--apply", str(verdicts)).code == 0
    project.commit("Keep it")
    project.write("billing.py", RETRIED)
    assert "billing.py:2" in project.mem("check").text


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"evidence": ["Payments must never be retried."]}, "not in the evidence"),
        ({"episode": "revert-0000"}, "no such episode"),
        ({"title": None}, "lacks title"),
        ({"check": {"forbid": "sleep", "fails": ["sleep()"]}}, "does not match before"),
        ({"check": {"forbid": "gateway", "fails": ["gateway"]}}, "still matches after"),
        ({"check": {"frozen": ["pay.py"]}}, "cannot match a fix"),
        ({"check": {**CHECK, "fails": ["pay()"]}}, "pay()"),
    ],
)
def test_a_proposal_that_is_not_proved_is_rejected_and_the_rest_go_on(project, fields, reason):
    _, undone = revert(project)
    outcome = applied(project, lesson(undone, **fields), "nonsense", lesson(undone))
    assert len(outcome["drafts"]) == 1
    assert any(reason in each["reason"] for each in outcome["rejected"])


def test_a_second_run_asks_only_about_what_is_new(project, monkeypatch):
    _, undone = revert(project)
    with model_answering(monkeypatch, {"proposals": [lesson(undone)]}) as server:
        assert len(history(project, "--llm")["drafts"]) == 1
        assert history(project, "--llm")["drafts"] == []
    assert [WHY in material_of(request) for request in server.requests] == [True]
    fix_repeatedly(project)
    [episode] = history(project, "--plan")["episodes"]
    skip = {"episode": episode["id"], "skip": "They share no cause."}
    applied(project, skip, flags=["--dry-run"])
    assert history(project, "--plan")["episodes"] == [episode]
    assert applied(project, skip)["declined"] == [
        {"episode": skip["episode"], "reason": skip["skip"]}
    ]
    assert history(project, "--plan")["episodes"] == []
    assert len(history(project, "--plan", "--force")["episodes"]) == 2


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_lesson_replaces_only_a_draft_that_nobody_touched(project, is_edited):
    _, undone = revert(project)
    [quoted] = history(project)["drafts"]
    if is_edited:
        project.write(quoted["path"], project.read(quoted["path"]) + "\nAsk billing first.\n")
    assert bool(history(project, "--plan")["episodes"]) != is_edited
    assert len(applied(project, lesson(undone))["drafts"]) == 1
    assert (project.root / quoted["path"]).exists() == is_edited


def test_a_lesson_leaves_a_staged_draft_alone(project):
    _, undone = revert(project)
    [quoted] = history(project)["drafts"]
    project.git("add", quoted["path"])
    assert len(applied(project, lesson(undone))["drafts"]) == 1
    assert (project.root / quoted["path"]).exists()


@pytest.mark.parametrize("suffix", [":rows.py", "^{tree}", ""], ids=["blob", "tree", "commit"])
def test_a_missing_object_costs_only_the_lessons_that_need_it(project, suffix):
    message = "Fix the hang\n\nThe parser hung because an empty field never ended."
    damaged = project.commit(message, {"rows.py": parser(CASES[:1])})
    project.commit("Tidy", {"rows.py": parser(CASES[:2])})
    project.commit("Note", {"notes.txt": "notes\n"})
    _, undone = revert(project)
    gone = project.git("rev-parse", damaged + suffix).strip()
    (project.root / ".git/objects" / gone[:2] / gone[2:]).unlink()
    result = project.mem("self-improve", "--history", "--format=json")
    assert result.code == 0, result.text
    assert [draft["commit"] for draft in result.json["drafts"]] == [undone]
    assert "left out a part of history" in result.err


def test_a_marked_or_binding_comment_is_found_in_todays_code(project):
    marked = project.commit("Pay", {"pay.py": f"# Gotcha: amounts are in cents here\n{PLAIN}"})
    comment = "# Keep this in sync with the writer,\n# otherwise the last row is lost.\n"
    binding = project.commit("Rows", {"rows.py": comment + parser([])})
    project.commit("Out", {"out.py": "# We must flush first, otherwise rows are lost.\nflush()\n"})
    assert [draft["commit"] for draft in history(project)["drafts"]] == [marked, binding]


def test_repeated_fixes_are_asked_about_however_many_commits_explain_themselves_better(project):
    fix_repeatedly(project)
    for part in ("export", "login", "search", "upload", "mail"):
        why = f"Two {part} threads would race, and silently corrupt the index, because the kernel"
        message = f"Avoid the {part} race\n\n{why} drops our lock. So we must never share it."
        project.commit(message, {f"{part}.py": f"take_the_{part}_lock()\n"})
    assert "repeated-fix" not in str(history(project, "--dry-run", "--limit=5"))
    assert history(project, "--plan", "--limit=5")["episodes"][0]["kind"] == "repeated-fix"


def test_an_agent_takes_the_same_steps_over_mcp(project):
    _, undone = revert(project)
    with Client(project.root) as client:
        [episode] = json.loads(client.call("plan", task="history"))["episodes"]
        proposals = [lesson(undone, check=CHECK), lesson(undone, evidence=["It is invented here."])]
        outcome = json.loads(client.call("apply", task="history", proposals=proposals))
        assert json.loads(client.call("plan", task="history"))["episodes"] == []
    assert outcome["drafts"][0]["check"]
    assert "gitmem-check" in project.read(outcome["drafts"][0]["path"])
    assert [each["episode"] for each in outcome["rejected"]] == [episode["id"]]


def test_a_lesson_from_repeated_fixes_credits_only_those_that_it_quotes(project):
    _, quoted, newest = fix_repeatedly(project)
    proposal = lesson(newest, episode=f"repeated-fix-{newest[:12]}", evidence=["Fix quoted comma"])
    [draft] = applied(project, proposal)["drafts"]
    assert (draft["commit"], newest[:12] in project.read(draft["path"])) == (quoted, False)
    applied(project, proposal | {"title": "Quote each comma"})
    assert [entry.title for entry in project.store if entry.short_term] == ["Quote each comma"]
