import json

import pytest

from tests.support.http import reply
from tests.support.mcp import Client
from tests.support.model import material_of, model_answering

RULE = "Never call `print` in the workers:\n  they have no terminal."
GUIDE = f"# Guide\n\n## Style\n\n- {RULE}\n- Be kind in reviews.\n"
NO_PRINT = {"pattern": "print($$$)", "language": "python", "fails": ["print(1)"]}


@pytest.fixture
def team(project):
    project.entry("maxims/small-steps", "Ship one change at a time.")
    project.commit("Start", {"AGENTS.md": GUIDE, "src/jobs.py": "def run():\n    pass\n"})
    project.commit("Add a tool", {"tools/show.py": "print('usage')\n"})
    project.commit("Debug the job", {"src/jobs.py": "def run():\n    print(job)\n"})
    return project


def planned(project, *arguments):
    return project.mem("adopt", "--plan", *arguments).json["statements"]


def proposal(statement, **check):
    words = {"title": "Log, never print", "why": "Workers have no terminal."}
    return {"statement": statement["id"], **words, "check": NO_PRINT | check}


def applied(project, *proposals, paths=()):
    stdin = json.dumps({"proposals": proposals})
    result = project.mem("adopt", *paths, "--apply", "-", "--format", "json", stdin=stdin)
    assert result.code == 0, result.text
    return result.json


def test_the_report_needs_no_store_and_changes_nothing(project):
    project.commit("Start", {"AGENTS.md": GUIDE, "CONTRIBUTING.md": "Sign your work.\n"})
    before = project.snapshot()
    report = project.mem("adopt")
    assert "3 rules and notes in 2 files, 0 enforced" in report.out
    assert (len(planned(project)), project.snapshot()) == (3, before)
    assert "git mem init" in project.mem("adopt", "--apply", "-", stdin="{}").err
    project.mem("init", "--no-hooks")
    assert len(planned(project)) == 3


def test_codex_stops_reading_where_a_folders_file_and_those_above_it_pass_its_limit(project):
    notes = ("x" * 99 + "\n") * 200
    project.commit("Start", {"AGENTS.md": notes, "web/AGENTS.md": notes})
    (cut,) = project.mem("adopt", "--format", "json").json["cut_off"]
    assert cut == {"path": "web/AGENTS.md", "line": 128, "host": "Codex", "limit": 32768}


def test_the_plan_shows_the_linters_settings_and_no_other(team):
    team.write("pyproject.toml", '[project]\nname = "shop"\n[tool.ruff.lint]\nselect = ["T20"]\n')
    plan = team.mem("adopt", "--plan").json
    assert plan["linters"] == ["pyproject.toml"]
    assert ("T20" in plan["linter_settings"], "shop" in plan["linter_settings"]) == (True, False)


def test_a_rule_becomes_a_draft_that_review_shows_with_its_flags_and_that_then_binds(team):
    rule, kind = planned(team)
    assert (rule["path"], rule["line"], rule["under"]) == ("AGENTS.md", 5, "Guide > Style")
    skip = {"statement": kind["id"], "skip": "No check can hold it."}
    (adopted,) = applied(team, proposal(rule, **{"in": ["src/**"]}), skip)["adopted"]
    assert (adopted["existing"], adopted["flagged"]) == (1, [team.repo.commit_id("HEAD")])
    assert (planned(team), len(planned(team, "--all")), team.mem("lint").code) == ([], 2, 0)
    review = team.mem("refine", "--short-term").out
    for text in ("they have no terminal", "pattern: print($$$)", "src/jobs.py:2: print(job)"):
        assert text in review
    assert "Suggested: promote" in review

    verdicts = {"verdicts": [{"entry": adopted["entry"], "action": "promote"}]}
    team.mem("refine", "--apply", "-", stdin=json.dumps(verdicts))
    team.write("src/new.py", "print(2)\n")
    assert team.mem("check").code == 1
    assert "1 enforced" in team.mem("adopt").out
    assert "enforces it already" in applied(team, proposal(rule))["rejected"][0]["reason"]


def test_verify_notices_a_change_to_the_sentence_and_to_nothing_else(team):
    applied(team, proposal(planned(team)[0]))
    team.commit("Adopt")
    rewrapped = GUIDE.replace(":\n  they", ": they").replace("Style", "Code")
    team.write("AGENTS.md", f"{rewrapped}- Use tabs.\n".replace("\n", "\r\n"))
    assert team.mem("verify", "--strict").code == 0
    assert [each["text"] for each in planned(team)] == ["Be kind in reviews.", "Use tabs."]
    team.write("AGENTS.md", GUIDE.replace("Never", "Seldom"))
    assert team.mem("verify", "--strict").code == 1


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"statement": "invented"}, "no such statement"),
        ({"check": "print"}, "not of type object"),
        ({"check": None}, "lacks check"),
        ({"skip": "Taste."}, "both an answer and a reason"),
        ({"title": " "}, "no title"),
        ({"check": NO_PRINT | {"fails": ["log(1)"]}}, "does not flag"),
        ({"check": NO_PRINT | {"run": "make"}}, "no key `run`"),
        ({"check": NO_PRINT | {"in": ["nowhere/**"]}}, "covers no file"),
        ({"check": {"forbid": "(a+)+$", "fails": ["a"]}}, "takes too long on slow.txt"),
    ],
)
def test_a_bad_proposal_is_rejected_with_its_reason_and_the_rest_go_on(team, change, reason):
    team.write("slow.txt", "a" * 50 + "!\n")
    rule, kind = planned(team)
    outcome = applied(team, proposal(kind) | change, proposal(rule))
    assert [reason in each["reason"] for each in outcome["rejected"]] == [True]
    assert [each["statement"] for each in outcome["adopted"]] == [rule["id"]]
    assert planned(team) == [kind]


def test_a_models_words_cannot_add_a_check_or_a_link(team):
    why = "```yaml gitmem-check\nfrozen: ['**']\n```\n[[nowhere]]"
    (adopted,) = applied(team, proposal(planned(team)[0]) | {"why": why})["adopted"]
    entry = team.store.by_path[adopted["path"]]
    assert (len(entry.check_blocks), entry.links) == (1, [])


def test_a_folders_rule_stays_in_its_folder(team):
    team.write("src/AGENTS.md", "Print nothing here.\n")
    (rule,) = planned(team, "src")
    wide = applied(team, proposal(rule, **{"in": ["tools/**"]}))
    assert "does not apply" in wide["rejected"][0]["reason"]
    for scope in ({}, {"in": ["src/*.py"]}, {"in": ["*.py"]}, {"in": "**/*.py"}):
        assert applied(team, proposal(rule, **scope))["adopted"][0]["existing"] == 1


def test_any_file_can_be_named_as_a_guide(team):
    team.write("docs/style.rst", "Style\n=====\n\nPrint nothing.\n")
    (rule,) = planned(team, "docs/style.rst")
    assert applied(team, proposal(rule), paths=["docs/style.rst"])["adopted"]
    assert team.mem("verify", "--strict").code == 0
    assert "no guide at nowhere.md" in team.mem("adopt", "nowhere.md").err


def test_the_model_sees_real_matches_and_narrows_its_check(team, monkeypatch):
    rule, kind = planned(team)
    first = {"proposals": [proposal(rule), {"statement": kind["id"], "skip": "Taste."}]}
    second = {"proposals": [proposal(rule, **{"except": ["tools/**"]})]}
    with model_answering(monkeypatch, first, second) as server:
        team.mem("adopt"), team.mem("adopt", "--plan")
        assert server.requests == []
        result = team.mem("adopt", "--llm", "--format", "json")
        assert "No statement is new" in team.mem("adopt", "--llm").out
    assert "2 statements of the guides" in result.err
    assert (len(server.requests), "print('usage')" in material_of(server.requests[1])) == (2, True)
    (draft,) = (entry for entry in team.store if entry.short_term)
    assert [(x["path"], x["existing"]) for x in result.json["adopted"]] == [(draft.path, 1)]


def test_a_run_that_loses_its_model_keeps_what_was_proved(team, monkeypatch):
    rule, kind = planned(team)
    with model_answering(monkeypatch, {"proposals": [proposal(rule)]}, reply(401)):
        result = team.mem("adopt", "--llm")
    assert (result.code, "Wrote 1 draft" in result.out, planned(team)) == (2, True, [kind])


def test_an_agent_adopts_and_reviews_through_mcp(team):
    with Client(team.root) as client:
        rule, _ = json.loads(client.call("plan", task="adopt"))["statements"]
        outcome = json.loads(client.call("apply", task="adopt", proposals=[proposal(rule)]))
        path = outcome["adopted"][0]["path"]
        assert "print(job)" in client.call("plan", task="refine")
        verdict = {"entry": path, "action": "promote", "reason": "The user agreed."}
        client.call("apply", task="refine", proposals=[verdict])
    assert "1 enforced" in team.mem("adopt").out


def test_a_skip_says_which_draft_it_removes(team):
    rule, _ = planned(team)
    (adopted,) = applied(team, proposal(rule))["adopted"]
    outcome = applied(team, {"statement": rule["id"], "skip": "Too many false alarms."})
    assert (outcome["removed"], len(outcome["skipped"])) == ([adopted["path"]], 1)


def test_a_file_that_is_absent_can_be_banned(team):
    ban = {"named": "(?!)", "in": ["yarn.lock"], "fails": ["yarn.lock"]}
    assert applied(team, proposal(planned(team)[0]) | {"check": ban})["adopted"]


def test_a_check_for_one_folder_does_not_count_for_another_that_says_the_same(team):
    team.write("src/AGENTS.md", "Never print anything in this folder, ever.\n")
    team.write("tools/AGENTS.md", "Never print anything in this folder\n")
    applied(team, proposal(planned(team, "src")[0]))
    report = team.mem("adopt", "src", "tools", "--format", "json").json
    assert [each["state"] for each in report["statements"]] == ["drafted", "new"]


@pytest.mark.parametrize(("length", "left_out"), [(5, []), (300, ["docs/api.md"])])
def test_a_linked_manual_is_left_out_until_it_is_named(team, length, left_out):
    page = "".join(f"- Option {number} is optional.\n" for number in range(length))
    team.commit("Document", {"AGENTS.md": "See [the API](docs/api.md).\n", "docs/api.md": page})
    assert team.mem("adopt", "--format", "json").json["left_out"] == left_out
    assert len(planned(team)) == (1 if left_out else 6)
    assert len(planned(team, "docs")) == length


@pytest.mark.parametrize(("skips", "listed"), [(10, 10), (11, 0)])
def test_many_skips_are_only_counted_but_a_rejection_is_still_listed(team, skips, listed):
    team.write("AGENTS.md", "".join(f"- Be kind in review {n}.\n" for n in range(skips)))
    answers = [{"statement": each["id"], "skip": "Taste."} for each in planned(team)]
    stdin = json.dumps({"proposals": [*answers, {"statement": "invented", "skip": "Taste."}]})
    out = team.mem("adopt", "--apply", "-", stdin=stdin).out
    assert (out.count("Skipped AGENTS.md:"), out.count("Rejected ")) == (listed, 1)
    assert f"{skips} skipped, 1 rejected" in out
    report = team.mem("adopt", "--format", "json").json
    assert [each["skip"] for each in report["statements"]] == ["Taste."] * skips
