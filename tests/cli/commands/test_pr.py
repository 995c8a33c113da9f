import re

import mistune
import pytest

from gitmem.render.brief import MAX_ROWS
from tests.support.branches import BREAKING, CHECK, CODE, branch
from tests.support.checks import SLOW, STALLS, rule

__all__ = ["branch"]


def headings(text):
    return re.findall(r"(?m)^\*\*(.*)\*\*$", text)


def test_a_branch_that_the_memory_has_no_word_on_gets_no_brief(branch):
    branch.commit(files={"other.py": "x = 1\n"})
    branch.entry("short-term/maxims/not-committed", applies=["*"])
    result = branch.mem("pr")
    assert (result.code, result.out) == (0, "")


def test_the_most_important_comes_first_and_no_entry_is_told_twice(branch):
    branch.entry("decisions/write-more", supersedes=["decisions/keep-docs-short"], applies=["d*/"])
    branch.entry("maxims/old", applies=["lib/**"])
    waived = "requests.get(a)  # gitmem-allow: use-the-client -- it is a health probe\n"
    branch.commit(files={**BREAKING, "src/b.py": waived, "lib/client.py": CODE.replace("1", "3")})
    text = branch.mem("pr").out
    order = ["Breaks a rule", "Waives a check", "May no longer be true", "Changes to the memory"]
    assert headings(text) == order
    assert "`src/api.py:1`. Use the shared client. It holds the timeouts." in text
    assert "Reason: it is a health probe." in text and "`lib/client.py#send` changed" in text
    assert "Retired the decision *Keep docs short* (superseded by decisions/write-more)" in text
    assert "```mermaid" in text
    found = branch.mem("pr", "--since", "main", "--format", "json").json
    assert found["applies"][:2] == ["maxims/old", "maxims/use-the-client"]
    assert [each["path"] for each in found["findings"]] == ["src/api.py"]
    assert [each["source"].partition("@")[0] for each in found["stale"]] == ["lib/client.py#send"]
    assert {each["change"] for each in found["changed_entries"]} == {"added", "retired"}


def test_what_applies_is_what_the_changed_code_is_under(branch):
    branch.commit(files={"docs/a.md": "Hi\n", "lib/client.py": CODE.replace("2", "4")})
    assert branch.mem("pr", "--format", "json").json["applies"] == ["decisions/keep-docs-short"]
    assert "*Keep docs short* (`docs/a.md`). Nobody reads long ones." in branch.mem("pr").out


def test_a_change_beside_an_entrys_point_is_no_news_and_hides_no_later_one(branch):
    code = "def fetch(url):\n    check(url)\n    return get(url, timeout=30)\n"
    branch.commit(files={"lib/fetch.py": code})
    branch.entry(
        "decisions/wait", "A longer timeout gains nothing.", sources=["lib/fetch.py#fetch"]
    )
    branch.mem("verify", "--fix")
    branch.commit()

    def stale_after(new):
        branch.git("branch", "--force", "main")
        branch.commit(files={"lib/fetch.py": new})
        return len(branch.mem("pr", "--format", "json").json["stale"])

    code = code.replace("    check", "    count(url)\n    check")
    assert [stale_after(code.replace("30", limit)) for limit in ("30", "60", "90")] == [0, 1, 0]


def test_what_the_base_gained_meanwhile_is_not_the_branchs(branch):
    branch.git("switch", "--quiet", "main")
    branch.commit(files=BREAKING)
    branch.git("switch", "--quiet", "topic")
    branch.commit(files={"other.py": ""})
    assert branch.mem("pr").out == ""


@pytest.mark.parametrize(
    "edit", [{"body": "No check."}, {"applies": ["lib/**"]}, {"status": "archived"}]
)
def test_a_check_cannot_be_weakened_unseen(branch, edit):
    branch.entry("maxims/use-the-client", **{"body": CHECK, "applies": ["src/**"], **edit})
    branch.commit(files=BREAKING)
    text = branch.mem("pr").out
    assert headings(text)[0] == "Weakens a check" and "which hides `src/api.py:1`" in text
    assert len(branch.mem("pr", "--format", "json").json["weakened_checks"]) == 1


def test_a_large_branch_keeps_to_the_length_and_counts_the_rest(branch):
    for number in range(40):
        branch.entry(f"maxims/rule-{number}", "Long. " * 200, applies=["lib/**"])
    branch.commit()
    branch.git("branch", "--force", "main")
    branch.entry("maxims/new")
    branch.commit(files={"lib/a.py": ""} | {f"src/{n}.py": "requests.get(a)\n" for n in range(30)})
    text = branch.mem("pr").out
    assert len(re.findall(r"(?m)^- (?!and)", text)) == MAX_ROWS
    assert "and 27 more" in text and "- and 30 more" in text and "Added the maxim" in text
    assert len(text) < 4000


def test_an_entrys_text_stays_text(branch):
    secret = "ghp_" + "aB3xK9mQ2" * 4
    hostile = f"@team a@b #12 <img src=x> [a](http://e.com) www.e.com `x` --> {secret}"
    branch.entry("maxims/new", title=hostile)
    branch.commit()
    text = branch.mem("pr").out
    assert secret not in text and not re.search(r"@\w|#12", text)
    row = text.partition("<details>")[0]
    assert not re.search("<(a|img|code)", mistune.create_markdown(False, plugins=["url"])(row))


def test_in_a_workflow_places_are_links(branch, monkeypatch):
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://git.example.com")
    monkeypatch.setenv("GITHUB_REPOSITORY", "acme/widgets")
    head = branch.commit(files={"src/a (b).py": "requests.get(a)\n"})
    link = f"(https://git.example.com/acme/widgets/blob/{head}/src/a%20%28b%29.py#L1)"
    assert link in branch.mem("pr").out


def test_the_graph_has_a_legend_only_for_marks_that_it_shows(branch):
    branch.entry("maxims/new")
    branch.commit()
    assert "<summary>Graph</summary>\n\n```mermaid" in branch.mem("pr").out
    branch.entry("maxims/newer", supersedes=["maxims/new"])
    branch.commit()
    assert "a faded one" in branch.mem("pr").out


@pytest.mark.parametrize(
    ("block", "row"),
    [
        ("forbid: x\nfails: x", ""),
        (
            "forbid: x\nfails: x\nin: app/web/**",
            "- *Be brief* (`app/a.py`). Output must reach the log collector.",
        ),
        ("forbid: x\nfails: x\nexcept: app/a.py", ""),
        ("pattern: f()\nlanguage: go\nfails: f()", ""),
    ],
    ids=["ran", "elsewhere", "excepted", "another language"],
)
def test_only_a_check_that_ran_on_the_change_is_said_to_hold(branch, block, row):
    rule(branch, "maxims/be-brief", block, applies=["app/**"])
    base = branch.commit()
    branch.commit(files={"app/a.py": "a = 1\n"})
    assert branch.mem("pr", "--since", base).out.strip().rpartition("\n")[2] == row


def test_findings_and_waivers_read_as_they_do_from_check(branch):
    rule(branch, "maxims/keep", "frozen: lib/**")
    rule(branch, "maxims/broken", "forbid: x")
    branch.commit("Edit\n\nGitmem-Allow: keep -- not released", {"lib/client.py": ""})
    brief, check = (
        branch.mem(each, "--since=main", "--format=json").json for each in ("pr", "check")
    )
    assert [each["entry"] for each in brief["findings"]] == ["maxims/broken"]
    assert (brief["findings"], brief["waived"]) == (check["findings"], check["waived"])


def test_in_a_fork_what_upstream_gained_is_not_the_branchs(branch):
    branch.git("update-ref", "refs/remotes/origin/main", "main")
    branch.git("update-ref", "refs/remotes/upstream/main", branch.commit(files=BREAKING))
    branch.commit(files={"docs/a.md": "Hi\n"})
    assert headings(branch.mem("pr").out) == ["Applies here"]


def test_a_check_that_was_stopped_is_not_said_to_hold(branch):
    rule(branch, "maxims/slow", SLOW, applies=["app/**"])
    base = branch.commit()
    branch.commit(files={"app/a.txt": STALLS})
    assert "- *Slow* (`app/a.txt`)." in branch.mem("pr", "--since", base).out


def test_moving_a_bracket_counts_as_rewriting_a_line(branch):
    branch.commit(files={"pay.py": "fee = total\n"})
    why = "The discount applies before tax, because the invoice is audited that way."
    fix = branch.commit(f"Discount first\n\n{why}", {"pay.py": "fee = (total - off) * tax\n"})
    branch.git("branch", "--force", "main")
    branch.commit(files={"pay.py": "fee = total - (off * tax)\n"})
    assert fix[:10] in branch.mem("pr").out


def test_the_reasons_for_rewritten_lines_are_folded_and_their_markup_is_text(branch):
    why = "Thanks @octocat: the gateway charges on <b>each</b> attempt."
    branch.commit(files={"pay.py": "a = 1\n\nretries = 3\n"})
    fix = branch.commit(f"Try once\n\n{why}", {"pay.py": "a = 1\n\nretries = 0\n"})
    branch.git("branch", "--force", "main")
    branch.commit(files={"pay.py": "a = 2\n\nretries  =  0\n"})
    assert branch.mem("pr").out == ""
    branch.commit(files={"pay.py": "a = 2\n\nretries = 5\n"})
    folded = branch.mem("pr").out.partition("<details>")[2]
    assert f"- {fix[:10]} Try once (`pay.py`)." in folded and "attempt." in folded
    assert "@octocat" not in folded and "<b>" not in folded
