import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.checks import NO_PRINT, NO_REQUESTS, SLOW, STALLS, WHY, places, rule
from tests.support.project import Project
from tests.support.refine import apply

OLD = "def f():\n    print('old')\n    return 1\n"
PAIR = "changes: [api/**]\nwith: [docs/api.md]\nmessage: Document it."
FROZEN = "frozen: [migrations/**]"
NAMED = "named: '\\d{4}_\\w+\\.sql'\nin: [migrations/**]"


@pytest.fixture
def ruled(project):
    rule(project, "maxims/no-print", NO_PRINT)
    project.commit("Start", {"src/a.py": OLD})
    return project


@pytest.fixture
def branch(project):
    for name, text in (("documented", PAIR), ("frozen", FROZEN), ("numbered", NAMED)):
        rule(project, f"maxims/{name}", text)
    project.commit("Start", {"api/a.py": "1", "docs/api.md": "1", "migrations/0001_a.sql": "1"})
    project.git("checkout", "--quiet", "-b", "topic")
    return project


def test_a_refusal_teaches(ruled):
    ruled.write("src/a.py", OLD + "print('new')\n")
    result = ruled.mem("check")
    assert result.code == 1
    assert result.out.splitlines() == [
        "src/a.py:4:1: error: Use the logger. [maxims/no-print]",
        "    | print('new')",
        "  Rule:  No print (.pensieve/maxims/no-print.md)",
        f"  Why:   {WHY}",
        "  Waive: on the line or above it, write  # gitmem-allow: maxims/no-print -- REASON",
        "1 check: 1 error",
    ]


def test_old_violations_are_only_listed_by_all(ruled):
    assert ruled.mem("check") == (0, "1 check: no new violations\n", "")
    assert places(ruled, "--all") == ["src/a.py:2"]
    assert ruled.mem("check", "--all").code == 1


@pytest.mark.parametrize(
    "files",
    [
        {"src/a.py": "import os\n\n" + OLD},
        {"src/a.py": OLD.replace("    ", "\t")},
        {"src/a.py": OLD.replace("'old'", "'edited', file=log")},
        {"src/a.py": OLD.replace("\n", "\r\n")},
        {"src/a.py": "", "src/b.py": 'x = 1\nprint("old")\n'},
        {"tools/free.py": "print(1)\n"},
    ],
)
def test_what_is_not_new(ruled, files):
    ruled.commit(files=files)
    assert places(ruled, "--since", "HEAD~") == []


def test_a_violation_removed_from_one_file_pays_for_no_other(ruled):
    ruled.write("src/a.py", "")
    ruled.write("src/b.py", "print('another')\n")
    assert places(ruled) == ["src/b.py:1"]


def test_a_rename_is_followed_and_a_copy_is_new(ruled):
    ruled.git("mv", "src/a.py", "src/b.py")
    assert places(ruled) == places(ruled, "--staged") == []
    ruled.write("src/c.py", OLD)
    assert places(ruled) == ["src/c.py:2"]


def test_a_file_that_moves_into_scope_brings_its_violations(ruled):
    ruled.commit(files={"tools/t.py": "print(1)\n"})
    ruled.git("mv", "tools/t.py", "src/t.py")
    assert places(ruled, "--staged") == ["src/t.py:1"]


def test_a_folder_can_move_together_with_its_check(ruled):
    ruled.git("mv", "src", "lib")
    rule(ruled, "maxims/no-print", NO_PRINT.replace("src/", "lib/"))
    assert places(ruled) == []


def test_staged_reads_both_the_code_and_the_checks_from_the_index(ruled):
    ruled.write("src/a.py", OLD + "print(2)\n")
    ruled.git("add", "src")
    ruled.write("src/a.py", OLD)
    ruled.entry("maxims/no-print", "No check.")
    assert (places(ruled, "--staged"), places(ruled)) == (["src/a.py:4"], [])


def test_before_the_first_commit_everything_is_new(project):
    rule(project, "maxims/no-print", NO_PRINT)
    project.write("src/a.py", OLD)
    assert places(project) == ["src/a.py:2"]
    project.git("add", "--all")
    assert places(project, "--staged") == ["src/a.py:2"]


def test_severity_and_scope_come_from_the_entry(project):
    rule(project, "decisions/2026-01-05-client", NO_REQUESTS, applies=["src/**"])
    for path in ("src/a.py", "src/net/client.py", "tools/a.py", "src/a.js"):
        project.write(path, "# requests.get(a)\nx = 'requests.get(a)'\nrequests.post(\n  a,\n)\n")
    (finding,) = project.mem("check", "--format=json").json["findings"]
    assert (finding["path"], finding["line"], finding["severity"]) == ("src/a.py", 3, "warning")
    assert finding["entry"] == "decisions/2026-01-05-client"
    assert [project.mem("check", *strict).code for strict in ([], ["--strict"])] == [0, 1]


def test_entries_may_quote_what_they_forbid(project):
    rule(project, "maxims/no-todo", "forbid: TODO\nfails: [TODO]\nin: ['**']")
    project.entry("maxims/other", "TODO")
    assert places(project, "--all") == []


def test_only_live_entries_are_enforced(ruled):
    rule(ruled, "short-term/maxims/draft", "forbid: return\nfails: [return]")
    rule(ruled, "maxims/archived", "forbid: return\nfails: [return]", status="archived")
    ruled.entry("maxims/print-freely", supersedes=["maxims/no-print"])
    ruled.commit()
    ruled.write("src/b.py", OLD)
    assert places(ruled) == []
    tried = ruled.mem("check", "draft")
    assert (tried.code, "src/b.py:3:5: warning" in tried.out) == (0, True)


def test_a_waiver_needs_a_reason(ruled):
    lines = [
        "print(1)  # gitmem-allow: no-print -- the banner",
        "print(2)",
        "# gitmem-allow: maxims/no-print -- usage",
        "print(3)",
        "print(4)  # gitmem-allow: no-print",
        "print(5)  # gitmem-allow: no-print -- REASON",
        "print(6)  # gitmem-allow: other -- why not",
        "print('# gitmem-allow: no-print -- in a string')",
    ]
    ruled.write("src/b.py", "\n".join(lines))
    report = ruled.mem("check", "--format=json").json
    assert [each["line"] for each in report["findings"]] == [2, 5, 6, 7, 8]
    assert "gives no reason" in report["findings"][1]["message"]
    assert report["waived"] == [
        {"path": "src/b.py", "line": 1, "entry": "maxims/no-print", "reason": "the banner"},
        {"path": "src/b.py", "line": 4, "entry": "maxims/no-print", "reason": "usage"},
    ]


@pytest.mark.parametrize(
    ("between", "flagged"),
    [
        ("# before logging starts\n# pylint: disable-next=bad-builtin", []),
        ("setup()", ["src/b.py:3"]),
        ("\n# Another comment.", ["src/b.py:4"]),
        ("# print(0)", ["src/b.py:3"]),
    ],
)
def test_a_waiver_reaches_past_the_rest_of_its_comment_and_no_further(ruled, between, flagged):
    ruled.write("src/b.py", f"# gitmem-allow: no-print -- a banner, shown\n{between}\nprint(1)\n")
    assert places(ruled) == flagged


def test_a_misspelled_waiver_is_pointed_out(ruled):
    ruled.write("src/b.py", "print(1)  # gitmem-allow: no-prnt -- a banner\n")
    assert "Use the logger. (its waiver is for no-prnt)" in ruled.mem("check").out
    assert "the waiver for no-prnt waives nothing" in ruled.mem("check", "--all").out


def test_a_wrapped_match_is_shown_by_both_ends(project):
    rule(project, "maxims/typed", "pattern: $X as any\nlanguage: ts\nfails: a as any")
    project.write("a.ts", "const a = {\n  b: 1,\n} as any;\n")
    assert "| const a = { … } as any;" in project.mem("check").out


def test_a_huge_file_in_another_language_is_not_missed(project):
    rule(project, "maxims/client", NO_REQUESTS)
    project.write("data.json", "[0]\n" * 1_000_001)
    assert project.mem("check", "--strict").code == 0


def test_a_submodule_has_no_lines(ruled):
    ruled.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},src/vendored")
    result = ruled.mem("check", "--staged", "--strict")
    assert (result.code, result.err) == (0, "")


def test_counting_stops_in_a_file_of_nothing_but_matches(ruled):
    ruled.commit(files={"src/many.py": "print(1)\n" * 10_001})
    ruled.write("src/many.py", "print(1)\n" * 10_002)
    result = ruled.mem("check")
    assert result.code == 0
    assert "src/many.py: maxims/no-print did not check this file, which has 10,000" in result.err


def test_waiving_an_old_violation_makes_no_room_for_another(ruled):
    waived = OLD.replace("')", "')  # gitmem-allow: no-print -- old")
    ruled.write("src/a.py", waived + "print('new')\n")
    assert places(ruled) == ["src/a.py:4"]


def test_all_lists_waivers_and_those_that_waive_nothing(ruled):
    text = "print(1)  # gitmem-allow: no-print -- banner\nx = 1  # gitmem-allow: no-print -- gone\n"
    page = "```\nx  # gitmem-allow: no-print -- an example\n```\n"
    ruled.commit(files={"src/a.py": text, "README.md": page})
    assert ruled.mem("check", "--format=json").json["waived"] == []
    assert ruled.mem("check", "--all").out.splitlines() == [
        "src/a.py:2:1: warning: the waiver for no-print waives nothing; remove it [unused-waiver]",
        "src/a.py:1: waived: banner [maxims/no-print]",
        "1 check: 1 warning, 1 waived",
    ]


def test_pair_frozen_and_name_warn_until_since_enforces_them(branch):
    for path in ("api/a.py", "migrations/0001_a.sql", "migrations/b.sql", "migrations/0002_c.sql"):
        branch.write(path, path)
    expected = ["api/a.py:1", "migrations/0001_a.sql:1", "migrations/b.sql:1"]
    assert (places(branch), branch.mem("check").code) == (expected, 0)
    branch.commit()
    result = branch.mem("check", "--since", "main")
    assert (places(branch, "--since", "main"), result.code) == (expected, 1)
    assert "This file changed without docs/api.md. Document it." in result.out
    assert "Gitmem-Allow: maxims/frozen -- REASON" in result.out
    assert ": `api/a.py`. This file changed without" in branch.mem("pr", "--since", "main").out
    branch.commit(
        "Finish\n\nGitmem-Allow: frozen -- never ran\nGitmem-Allow: numbered", {"docs/api.md": "2"}
    )
    report = branch.mem("check", "--since", "main", "--format=json").json
    assert [each["entry"] for each in report["findings"]] == ["maxims/numbered"]
    assert [each["reason"] for each in report["waived"]] == ["never ran"]
    assert "migrations/0001_a.sql: waived: never ran" in branch.mem("check", "--since=main").out


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (("rm", "migrations/0001_a.sql"), "was deleted"),
        (("mv", "migrations/0001_a.sql", "a.sql"), "was renamed from migrations/0001_a.sql"),
        (("update-index", "--chmod=+x", "migrations/0001_a.sql"), "no new violations"),
    ],
)
def test_what_thaws_a_frozen_file(branch, command, said):
    branch.git(*command)
    assert said in branch.mem("check", "--staged").out


@pytest.mark.parametrize("path", ["migrations", "migrations/0001_a.sql"])
def test_why_tells_of_an_entry_whose_check_covers_a_path(branch, path):
    said = branch.mem("why", path).out
    assert "maxims/frozen" in said and "maxims/numbered" in said


def test_touching_a_frozen_file_is_no_edit(branch):
    os.utime("migrations/0001_a.sql", (1, 1))
    assert places(branch) == places(branch, "--since", "main") == []


@pytest.mark.parametrize(
    ("text", "fields", "how", "hides"),
    [
        (None, {}, "was removed", True),
        (NO_PRINT, {"status": "archived"}, "is now retired", True),
        (NO_PRINT + "severity: warning", {}, "only warns", True),
        (NO_PRINT + "except: [src/b.py]", {}, "no longer covers src/b.py", True),
        (NO_PRINT + "except: [src/later/**]", {}, "no longer covers src/later/**", False),
        (NO_PRINT.replace("\\(", "\\(x"), {}, "looks for something else", True),
        (NO_PRINT + "typo: 1", {}, "is now broken", True),
    ],
)
def test_a_branch_cannot_weaken_a_check_unseen(ruled, text, fields, how, hides):
    rule(ruled, "maxims/no-print", *filter(None, [text]), **fields)
    ruled.commit(files={"src/b.py": "print(1)\n"})
    (weakened,) = ruled.mem("check", "--since", "HEAD~", "--format=json").json["weakened_checks"]
    assert (weakened["entry"], weakened["how"]) == ("maxims/no-print", how)
    assert [each["path"] for each in weakened["hidden"]] == ["src/b.py"] * hides
    result = ruled.mem("check", "--since", "HEAD~", "--strict")
    assert (result.code, how in result.out) == (1, True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("no-print", NO_PRINT.replace("src/**", "**")),
        ("no-print", NO_PRINT.replace("\\('", "\\(|pprint'").replace("the logger", "log")),
        ("renamed", NO_PRINT),
    ],
)
def test_what_weakens_nothing(ruled, name, text):
    os.remove(".pensieve/maxims/no-print.md")
    rule(ruled, f"maxims/{name}", text)
    assert ruled.mem("check", "--format=json").json["weakened_checks"] == []


@pytest.mark.parametrize(
    ("was", "now", "how"),
    [
        ("src/cli/**", "src/ui/**", []),
        ("src/cli/a.py", "src/ui/a.py", []),
        ("src/cli", "src", ["no longer covers src/b.py"]),
    ],
)
def test_an_exception_may_follow_its_files(project, was, now, how):
    rule(project, "maxims/no-print", f"{NO_PRINT}except: ['{was}']")
    project.commit(files={"src/cli/a.py": "print(1)\n", "src/b.py": "b = 1\n"})
    project.git("mv", "src/cli", "src/ui")
    rule(project, "maxims/no-print", f"{NO_PRINT}except: ['{now}']")
    weakened = project.mem("check", "--format=json").json["weakened_checks"]
    assert [each["how"] for each in weakened] == how


def test_one_more_alternative_weakens_nothing_and_one_fewer_does(project):
    def weakened(looks_for):
        rule(project, "maxims/calls", f"{looks_for}\nlanguage: python\nfails: a()")
        found = project.mem("check", "--format=json").json["weakened_checks"]
        project.commit()
        return [each["how"] for each in found]

    assert weakened("pattern: a()") == []
    assert weakened("rule: {any: [{pattern: a()}, {pattern: b()}]}") == []
    assert weakened("rule: {any: [{pattern: c()}, {pattern: a()}, {pattern: b()}]}") == []
    assert weakened("rule: {any: [{pattern: a()}]}") == ["looks for something else"]


def test_a_broken_check_is_an_error_only_in_the_change_that_brings_it(ruled):
    rule(ruled, "maxims/bad", "forbid: '('\nfails: [x]")
    result = ruled.mem("check")
    assert (result.code, "[invalid-check]" in result.out) == (1, True)
    ruled.commit()
    result = ruled.mem("check")
    assert (result.code, result.err.count("\n"), "not enforced" in result.err) == (0, 1, True)


def test_a_slow_pattern_is_stopped_and_the_others_still_run(ruled):
    rule(ruled, "maxims/a-slow", SLOW)
    ruled.commit()
    ruled.write("src/b.py", STALLS + "print(1)\n")
    ruled.write("src/c.py", "aaaa\n")
    result = ruled.mem("check", "--format=json")
    assert [each["path"] for each in result.json["findings"]] == ["src/b.py", "src/c.py"]
    assert "src/b.py: maxims/a-slow did not check this file, which takes too long" in result.err


def test_files_that_stall_a_check_fail_a_branch_and_do_not_switch_it_off(ruled):
    rule(ruled, "maxims/a-slow", SLOW)
    ruled.commit()
    ruled.commit(files={f"a{number}.txt": STALLS for number in range(4)} | {"z.txt": "aaaa\n"})
    found = ruled.mem("check", "--since=HEAD~", "--format=json").json["findings"]
    assert [each["rule"] for each in found] == ["unchecked-file"] * 4 + ["maxims/a-slow"]


def test_a_branch_fails_on_a_file_too_large_to_check_until_it_is_exempt(ruled):
    ruled.commit(files={"src/huge.py": "x = 1\n" * 700_000})
    for command in ("check", "pr"):
        result = ruled.mem(command, "--since=HEAD~")
        assert (result.code, "src/huge.py" in result.out, "except" in result.out) == (1, True, True)
    rule(ruled, "maxims/no-print", f"{NO_PRINT}except: [src/huge.py]")
    assert ruled.mem("check", "--since=HEAD~").code == 0


def test_a_branch_fails_while_a_check_cannot_run(ruled):
    rule(ruled, "maxims/bad", "forbid: '('\nfails: [x]")
    ruled.commit()
    ruled.commit(files={"src/b.py": ""})
    result = ruled.mem("check", "--since=HEAD~")
    assert (result.code, "maxims/bad.md" in result.out, "archived" in result.out) == (1, True, True)


@pytest.mark.parametrize(
    ("pattern", "before", "after", "flagged"),
    [
        (r": any\b", "f(a: any, b: any)", "f(\n  a: any,\n  b: any,\n  c: int,\n)", []),
        (r": any\b", "f(a: any, b: int)", "f(a: any, b: any)", ["a.ts:1"]),
        (r"^\s*log\(", "if (a) log(1)", "if (a)\n  log(1);", []),
        (r"^\s*log\(", "// log(1)", "log(1)", ["a.ts:1"]),
        ('from "x"', "import a from 'x'", 'import a from "x";', []),
        (r"now\(\)", "f(now)", "f(now())", ["a.ts:1"]),
        (r" +$", "f()", "f() ", ["a.ts:1"]),
        (r"log\(", "log(1) // gitmem-allow: a -- fine", "log(1)", ["a.ts:1"]),
    ],
)
def test_layout_alone_makes_nothing_new(project, pattern, before, after, flagged):
    example = ': any\nlog(now()) from "x" '
    rule(project, "maxims/a", f"forbid: '{pattern}'\nfails: {json.dumps([example])}")
    project.commit(files={"a.ts": before})
    project.write("a.ts", after)
    assert places(project) == flagged


def test_waivers_outlive_a_rename_and_a_merge_of_their_entry(ruled):
    ruled.entry("maxims/output")
    ruled.commit(files={"src/a.py": "print(1)  # gitmem-allow: no-print -- the banner\n"})
    assert ruled.mem("mv", "no-print", "use-the-logger").code == 0
    assert ruled.mem("check", "--all", "--strict").out.endswith("no violations, 1 waived\n")
    apply(ruled, {"entry": "use-the-logger", "action": "merge", "into": "maxims/output"})
    assert "waived: the banner [maxims/output]" in ruled.mem("check", "--all").out


def test_a_trailer_waives_nothing_that_came_after_it(branch):
    trailer = "Gitmem-Allow: frozen, numbered, documented -- it never ran"
    done = {"api/a.py": "2", "migrations/0001_a.sql": "2", "migrations/b.sql": "b"}
    branch.commit("Edit", done)
    branch.commit(f"Explain\n\n{trailer}")
    branch.commit("More", {"migrations/b.sql": "bb", "other.py": ""})
    assert places(branch, "--since=main") == []
    branch.commit("Later", {"api/b.py": "3", "migrations/c.sql": "c"})
    branch.write("migrations/0001_a.sql", "3")
    expected = ["api/a.py:1", "migrations/0001_a.sql:1", "migrations/c.sql:1"]
    assert places(branch, "--since=main") == expected


def test_where_a_fork_is_unsafe_python_is_started_anew(ruled):
    ruled.write("src/b.py", "print(1)\n")
    with ThreadPoolExecutor(1) as other_thread:
        assert other_thread.submit(places, ruled).result() == ["src/b.py:1"]


def test_a_match_may_move_between_two_checks_that_look_for_the_same(ruled):
    rule(ruled, "maxims/no-print-in-lib", NO_PRINT.replace("src/", "lib/"))
    ruled.commit()
    ruled.git("mv", "src", "lib")
    assert places(ruled, "--staged") == []


def test_odd_files(ruled, tmp_path):
    (tmp_path / "outside.py").write_text("print(1)\n")
    os.symlink(tmp_path / "outside.py", "src/link.py")
    ruled.write("src/binary.py", b"\x89\0\0print(1)\n")
    ruled.write("src/latin.py", b"# caf\xe9\nprint(1)\n")
    ruled.write("src/wide.py", "print(1)\n".encode("utf-16"))
    ruled.write("src/huge.py", "print(1)\n" * 500_000)
    ruled.write("src/ü b\n.py", "é = 1; print(1)")
    for mode in ([], ["--staged"]):
        result = ruled.mem("check", "--format=json", *mode)
        found = [(each["path"], each["line"], each["column"]) for each in result.json["findings"]]
        assert found == [("src/latin.py", 2, 1), ("src/wide.py", 1, 1), ("src/ü b\n.py", 1, 8)]
        assert (
            "src/huge.py: maxims/no-print did not check this file, which is over 4 MB" in result.err
        )
        ruled.git("add", "--all")


def test_a_secret_that_a_check_finds_is_not_printed(project):
    rule(project, "maxims/no-keys", "forbid: 'AKIA[A-Z0-9]{16}'\nfails: [AKIAAAAAAAAAAAAAAAAA]")
    project.write("a.py", f"key = 'AKIA{'Q7RZ2' * 3}X'\n")
    result = project.mem("check")
    assert (result.code, "Q7RZ2" in result.text) == (1, False)


def test_formats(ruled):
    ruled.write("src/b.py", "print(1)\nprint(1)\n")
    github = ruled.mem("check", "--format=github").out
    head = "::error file=src/b.py,line=1,col=1,title=maxims/no-print::Use the logger. (src/b.py:1)"
    assert github.startswith(f"{head}%0ARule:  No print")
    (run,) = ruled.mem("check", "--format=sarif").json["runs"]
    assert {"id": "maxims/no-print", "shortDescription": {"text": "No print"}} in (
        run["tool"]["driver"]["rules"]
    )
    assert [each["ruleId"] for each in run["results"]] == ["maxims/no-print"] * 2
    first, second = ruled.mem("check", "--format=gitlab").json
    assert (first["check_name"], first["severity"]) == ("maxims/no-print", "major")
    assert second["location"] == {"path": "src/b.py", "lines": {"begin": 2}}
    assert first["fingerprint"] != second["fingerprint"]
    ruled.write("src/b.py", "\n\nprint(1)\n")
    assert ruled.mem("check", "--format=gitlab").json[0]["fingerprint"] == first["fingerprint"]


def test_replay_follows_first_parents_and_runs_a_named_draft(project, tmp_path):
    root = project.commit("Root", {"src/a.py": OLD})
    project.commit("Indent", {"src/a.py": OLD.replace("    ", "  ")})
    project.git("checkout", "--quiet", "-b", "topic")
    project.commit("On the branch", {"src/b.py": "print(2)\n"})
    project.git("checkout", "--quiet", "main")
    project.commit("Nothing")
    project.git("merge", "--quiet", "--no-edit", "topic")
    merge = project.git("rev-parse", "HEAD")
    rule(project, "short-term/maxims/no-print", NO_PRINT)
    assert project.mem("check", "--replay=9", "--format=json").json == {"replay": []}
    (row,) = project.mem("check", "no-print", "--replay=9", "--format=json").json["replay"]
    assert (row["entry"], row["commits"], row["flagged"]) == ("maxims/no-print", 4, [merge, root])
    result = project.mem("check", "no-print", "--replay=2")
    assert result.code == 0
    assert result.out.startswith("maxims/no-print: would have flagged 1 of the last 2 commits\n")
    assert "src/b.py:1: print(2)" in result.out
    project.commit()
    project.git("clone", "--quiet", "--depth=1", f"file://{project.root}", tmp_path / "shallow")
    shallow = Project(tmp_path / "shallow").mem("check", "no-print", "--replay=9")
    assert ("flagged 0 of the last 0" in shallow.out, "shallow" in shallow.err) == (True, True)


def test_promoting_a_check_says_what_it_would_have_flagged(project):
    project.commit("Start", {"src/a.py": ""})
    project.commit("Print", {"src/a.py": OLD})
    rule(project, "short-term/maxims/no-print", NO_PRINT)
    result = apply(project, {"entry": "no-print", "action": "promote"})
    assert "is now enforced, and would have flagged 1 of the last 2 commits" in result.out
    assert places(project, "--all") == ["src/a.py:2"]


def test_replay_honours_trailers(branch):
    flagged = branch.commit("Edit", {"migrations/0001_a.sql": "2"})
    branch.commit("Again\n\nGitmem-Allow: frozen -- a typo", {"migrations/0001_a.sql": "3"})
    (row,) = branch.mem("check", "frozen", "--replay=3", "--format=json").json["replay"]
    assert row["flagged"] == [flagged]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["no-prnt"], "did you mean maxims/no-print?"),
        (["plain"], "has no check"),
        (["--replay=0"], "--replay cannot be 0"),
        (["--replay=1", "--format=sarif"], "use text or json"),
        (["--since=nowhere"], "unknown revision"),
    ],
)
def test_bad_arguments(ruled, options, said):
    ruled.entry("maxims/plain")
    result = ruled.mem("check", *options)
    assert (result.code, said in result.err) == (2, True)


def test_a_branch_fails_while_the_check_of_a_record_cannot_run(ruled):
    block = "```yaml gitmem-check\nforbid: '('\nfails: [x]\n```\n"
    ruled.write("docs/adr/0001-x.md", f"# 1. Use x\n\nStatus: accepted\n\n## Decision\n\n{block}")
    assert ruled.mem("check").code == 0
    ruled.commit()
    result = ruled.mem("check", "--since=HEAD~")
    assert (result.code, "docs/adr/0001-x.md" in result.out) == (1, True)


def test_a_file_that_only_moves_may_come_to_import_what_is_forbidden(project):
    rule(project, "maxims/a", "imports: [app.web]")
    project.commit(files={"lib/order.py": "from . import web\n", "app/web.py": ""})
    project.git("mv", "lib/order.py", "app/order.py")
    assert project.mem("check", "--staged").code == 1


def test_a_rename_on_the_branch_makes_no_old_violation_new(ruled):
    base = ruled.git("rev-parse", "HEAD")
    ruled.git("mv", "src/a.py", "src/b.py")
    ruled.commit("Rename")
    assert ruled.mem("check", "--since", base).code == 0
    ruled.write("src/b.py", OLD + "print('new')\n")
    assert "1 check: 1 error" in ruled.mem("check", "--since", base).out
