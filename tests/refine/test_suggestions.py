from datetime import date

from gitmem.code import anchors
from gitmem.store import usage
from tests.support.refine import apply, errors

POOL = "The connection pool deadlocks when a worker forks while holding the checkout mutex."
RETRY = "def retry(call):\n    return call()\n"


def plan(project, *args):
    rows = project.mem("refine", "--plan", "--format", "json", *args).json["entries"]
    return {row["entry"]: row for row in rows}


def answer(row, id):
    question = next(question for question in row["questions"] if question["id"] == id)
    return question["answer"], question["evidence"]


def citing_retry(project, name):
    project.commit(files={"retry.py": RETRY})
    body = "## Summary\nCall once.\n\n- Invalidation condition: calls become idempotent"
    project.entry(name, body, sources=[anchors.resolve(project.repo, "retry.py#retry").item])


def test_only_due_drafts_are_reviewed_unless_more_are_asked_for(project):
    project.entry("short-term/maxims/due", "Old.", created="2020-01-01")
    project.entry("short-term/maxims/new", "New.", created=str(date.today()))
    project.entry("short-term/maxims/seed", "Seed.", created="2020-01-02", tags=["seed"])
    project.entry("maxims/long", "Long.")
    assert list(plan(project)) == ["maxims/due"]
    assert list(plan(project, "long", "new", "long")) == ["maxims/long", "maxims/new"]
    assert list(plan(project, "--short-term")) == ["maxims/due", "maxims/seed", "maxims/new"]
    assert list(plan(project, "--all"))[3:] == ["maxims/long"]


def test_a_draft_on_busy_code_that_still_holds_is_promoted(project):
    for number in range(2):
        project.commit(files={"retry.py": f"{RETRY}# {number}\n"})
    citing_retry(project, "short-term/knowledge/once/content")
    row = plan(project, "once")["knowledge/once/content"]
    assert answer(row, "Q1") == ("yes", "no entry links here; retry.py changed in 3 recent commits")
    assert answer(row, "Q2") == ("yes", "cites retry.py#retry")
    assert answer(row, "Q3")[0] == "no"
    assert answer(row, "Q4")[0] == "yes" and "calls become idempotent" in answer(row, "Q4")[1]
    assert answer(row, "Q5") == ("no", "lacks When to Use")
    assert row["suggested"] == "promote"


def test_a_file_named_in_prose_that_is_lost_is_only_a_doubt(project):
    project.entry("short-term/maxims/once", "See `retry.py`, or any `x.py`.")
    project.commit(files={"src/retry.py": RETRY, "a/x.py": "", "b/x.py": ""})
    project.git("rm", "src/retry.py")
    row = plan(project, "once")["maxims/once"]
    assert row["suggested"] == "unknown" and "was deleted" in answer(row, "Q4")[1]


def test_what_cannot_be_computed_is_left_to_the_person(project):
    project.entry("short-term/maxims/hunch", "Fridays feel risky.")
    row = plan(project, "hunch")["maxims/hunch"]
    assert [question["answer"] for question in row["questions"]] == [
        *("unknown", "unknown", "no", "unknown", "no")
    ]
    assert (row["suggested"], row["verdict"]) == ("unknown", None)


def test_changed_code_is_a_doubt_and_only_a_draft_goes_with_code_that_is_gone(project):
    citing_retry(project, "short-term/maxims/draft")
    project.entry("maxims/settled", POOL, sources=project.store.by_name["maxims/draft"].sources)
    project.write("retry.py", RETRY.replace("call()", "call(2)"))
    assert {row["suggested"] for row in plan(project, "--all").values()} == {"unknown"}
    project.write("retry.py", "class Client:\n    def retry(self):\n        pass\n")
    assert {row["suggested"] for row in plan(project, "--all").values()} == {"unknown"}
    project.git("rm", "--force", "retry.py")
    rows = plan(project, "--all")
    assert answer(rows["maxims/settled"], "Q4")[0] == "no"
    assert [row["suggested"] for row in rows.values()] == ["delete", "unknown"]


def test_of_entries_that_cover_each_other_the_settled_one_stays(project):
    project.entry("knowledge/pool/content", POOL)
    project.entry("short-term/knowledge/again/content", f"{POOL} Seen twice.")
    project.entry("short-term/knowledge/third/content", f"{POOL} Seen thrice.")
    project.entry("short-term/knowledge/empty/content", "## Summary\n<!-- to do -->")
    project.entry("short-term/knowledge/rule/content", "Pin versions.", type="maxim")
    rows = plan(project, "--all")
    assert {name.split("/")[1]: row["suggested"] for name, row in rows.items()} == {
        "again": "merge",
        "third": "merge",
        "empty": "delete",
        "rule": "retype",
        "pool": "keep",
    }
    assert rows["knowledge/again/content"]["into"] == "knowledge/pool/content"
    apply(project, *(row["verdict"] for row in rows.values()))
    assert sorted(project.store.by_name) == ["knowledge/pool/content", "maxims/rule"]
    assert not errors(project)


def test_new_evidence_for_an_entry_is_merged_into_it(project):
    project.entry("knowledge/pool/content", POOL)
    marked = {"merge-into": "knowledge/pool/content"}
    project.entry("short-term/knowledge/hang/content", "Gunicorn hung on Tuesday.", **marked)
    row = plan(project, "hang")["knowledge/hang/content"]
    assert (row["suggested"], row["into"]) == ("merge", "knowledge/pool/content")


def test_drafts_marked_as_evidence_for_each_other_still_make_a_plan_that_applies(project):
    project.entry("short-term/maxims/a", "One.", **{"merge-into": "maxims/b"})
    project.entry("short-term/maxims/b", "Two.", **{"merge-into": "maxims/a"})
    apply(project, *filter(None, (row["verdict"] for row in plan(project, "--all").values())))
    assert len(project.store) == 1


def test_a_chinese_decision_meets_its_format(project):
    headings = ["一句话结论", "上下文", "考虑过的替代方案", "结果"]
    body = "".join(f"## {heading}\n文字。\n\n" for heading in headings)
    project.entry("maxims/a", "Text.")
    project.entry("decisions/d", f"{body}## 探索减负\n- 失效条件：换了数据库\n- 基于：[[maxims/a]]")
    row = plan(project, "d")["decisions/d"]
    assert answer(row, "Q5")[0] == "yes" and answer(row, "Q4")[1].endswith(": 换了数据库")


def test_one_unreadable_file_is_named_and_the_rest_are_reviewed(project):
    project.write(".pensieve/short-term/maxims/bad.md", b"caf\xe9")
    project.entry("short-term/maxims/good", "Text.")
    rows = plan(project, "--all")
    assert "not UTF-8" in rows["maxims/bad"]["reason"] and "maxims/good" in rows


def test_drafts_are_not_alike_for_having_one_author_and_day(project):
    source = "## Source\n- Commit `9fceb02d0ae5` by Wilhelmina Featherstonehaugh, 2021-05-17"
    project.entry("short-term/maxims/a", f"Bound pools.\n\n{source}")
    project.entry("short-term/maxims/b", f"Escape titles.\n\n{source}")
    assert answer(plan(project, "b")["maxims/b"], "Q3") == ("no", "no entry is close to it")


def test_a_mined_draft_is_judged_by_its_score_until_someone_adds_to_it(project):
    texts = {
        "lasting": ("0.97", "> Locks are lost on fork."),
        "slight": ("0.62", "> The label was misspelt."),
        "middling": ("0.80", "> Proxies drop headers."),
        "fair": ("0.75", "> Clocks skew."),
        "decent": ("0.85", "> Disks fill."),
        "unscored": ("", "> Caches outlive deploys."),
        "edited": ("0.62", "> Timers drift.\n\nSo use the monotonic clock."),
    }
    for number in range(3):
        project.commit(files={"retry.py": f"{RETRY}# {number}\n"})
    fields = {
        "tags": ["captured"],
        "sources": [anchors.resolve(project.repo, "retry.py#retry").item],
    }
    for slug, (score, text) in texts.items():
        project.entry(f"short-term/maxims/{slug}", f"## Guidance\n{text}", score=score, **fields)
    rows = plan(project, "--short-term")
    assert {name.partition("/")[2]: row["suggested"] for name, row in rows.items()} == {
        "lasting": "promote",
        "slight": "delete",
        "middling": "unknown",
        "fair": "unknown",
        "decent": "unknown",
        "unscored": "unknown",
        "edited": "promote",
    }
    apply(project, rows["maxims/lasting"]["verdict"])
    assert "score" not in project.store.by_name["maxims/lasting"].fields
    # The handful that is left is soon read, as `--history` assumes when it writes slight ones.
    assert plan(project, "slight")["maxims/slight"]["suggested"] == "unknown"


def test_use_by_agents_is_shown_backs_a_draft_and_follows_a_new_name(project):
    fields = {"tags": ["captured"], "score": "0.75", "commit": "9fceb02d0ae5"}
    project.entry("short-term/maxims/used", "## Guidance\n> Clocks skew.", **fields)
    project.entry("maxims/idle", "Disks fill.")
    assert [row["used"] for row in plan(project, "--all").values()] == [None, None]
    for _ in range(3):
        usage.record(project.repo, ["maxims/used"])
    apply(project, {"entry": "used", "action": "retitle", "title": "Skew"})
    project.mem("mv", "skew", "clocks")
    used, idle = plan(project, "--all").values()
    assert (used["used"], used["suggested"], idle["used"]) == (3, "promote", 0)
    assert "handed to agents 3 times" in answer(used, "Q1")[1]
    assert "never handed to an agent" in answer(idle, "Q1")[1] and idle["suggested"] == "keep"
    assert "in this clone: 1. Never: 1." in " ".join(project.mem("refine", "--all").out.split())
