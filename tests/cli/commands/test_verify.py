import os
from datetime import date

import pytest

from gitmem.code import anchors
from tests.support.cited import CODE, EDITED, OTHER, RETRY, cite, cited_project
from tests.support.project import Project

ENTRY = ".pensieve/decisions/retries.md"


def states(project, *options):
    found = project.mem("verify", "--format", "json", *options).json["sources"]
    return {source["entry"]: source["state"] for source in found}


def test_a_change_shows_its_commit_and_hunk(project):
    culprit = cited_project(project).commit("Try harder", {"src/a.py": EDITED})
    project.commit("Edit something else", {"src/a.py": EDITED.replace("unrelated", "new")})
    result = project.mem("verify")
    assert (result.code, project.mem("verify", "--strict").code) == (0, 1)
    assert f"in {culprit[:10]} Try harder" in result.out
    assert "@@ -5,3 +5,3 @@" in result.out
    assert "-    return job(tries=3)\n    +    return job(tries=5)" in result.out
    assert "unrelated" not in result.out
    assert project.mem("verify", "--format", "json").json["sources"][0]["commit"] == culprit


def test_an_uncommitted_change_says_so(project):
    cited_project(project).write("src/a.py", EDITED)
    assert "not committed yet" in project.mem("verify", cwd="src").out


@pytest.mark.parametrize("init", [(), ("--object-format=sha256",)])
def test_odd_git_settings_change_nothing(tmp_path, monkeypatch, init):
    project = Project.create(tmp_path / "odd", *init)
    monkeypatch.chdir(project.root)
    for setting in ("diff.noprefix=true", "color.ui=always", "diff.renames=false", "grep.column=1"):
        project.git("config", *setting.split("="))
    cite(project, project.write("-é a.py", CODE) + "#retry")
    project.commit()
    project.git("mv", "--", "-é a.py", "-é b.py")
    project.commit()
    culprit = project.commit("Try five times\n\nWe do because three is few.", {"-é b.py": EDITED})
    assert project.mem("verify", "--format", "json").json["sources"][0]["commit"] == culprit
    reasons = project.mem("why", "--format", "json", "./-é b.py#retry").json["results"]
    assert culprit in [reason["ref"] for reason in reasons]


def test_fix_re_anchors_a_move_and_touches_no_other_byte(project):
    cited_project(project)
    before = project.read(ENTRY).replace("tags", "# a comment\ntags").replace("\n", "\r\n")
    project.commit(files={ENTRY: before, "src/a.py": OTHER, "src/b.py": RETRY})
    assert project.mem("verify", "--fix", "--strict").code == 0
    assert project.read(ENTRY) == before.replace("src/a.py", "src/b.py")


@pytest.mark.parametrize("option", [["--fix"], ["--accept", "retries"]])
def test_undo_takes_back_what_was_written(project, option):
    path = ".pensieve/decisions/retries.md"
    before = cited_project(project).read(path)
    project.git("mv", "src/a.py", "src/b.py")
    project.mem("verify", *option)
    assert "src/b.py" in project.read(path)
    assert project.mem("refine", "--undo").code == 0
    assert project.read(path) == before


def test_fix_adds_missing_fingerprints_but_accepts_no_change(project):
    cited_project(project).write("src/a.py", EDITED)
    before = project.read(ENTRY)
    bare = project.entry("maxims/bare", sources=["src/a.py#other", "src", "src/a.py@v9:ff"])
    project.mem("verify", "--fix")
    assert project.read(ENTRY) == before
    first, *rest = project.store.by_path[bare].sources
    assert (first.startswith("src/a.py#other@v1:"), rest) == (True, ["src", "src/a.py@v9:ff"])


def test_accept_records_the_check_for_that_entry_alone(project):
    cite(cited_project(project), "src/a.py", name="maxims/second")
    project.write("src/a.py", EDITED)
    assert project.mem("verify", "--accept", "retries").code == 0
    assert states(project) == {"decisions/retries": "fresh", "maxims/second": "changed"}
    assert f"updated: {date.today()}" in project.read(ENTRY)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (CODE.replace("def retry(job)", "def (retry)"), "grammar cannot read line 5 of src/a.py"),
        (CODE.replace("def retry", "def retry2"), "no symbol retry; did you mean retry2?"),
    ],
)
def test_code_that_cannot_be_found_is_explained_and_damages_no_entry(project, code, message):
    cited_project(project).write("src/a.py", code)
    before = project.snapshot()
    assert message in project.mem("verify", "--fix").out
    refused = project.mem("verify", "--accept", "retries")
    assert (refused.code, message in refused.err) == (1, True)
    assert project.snapshot() == before


def test_bad_items_and_a_bad_entry_are_named_and_the_rest_checked(project):
    cited_project(project).write(".pensieve/maxims/binary.md", b"\xff\x00\x01\x02\x00\x00")
    (project.root / "link.py").symlink_to(project.root / project.write("../outside.py", CODE))
    project.entry("maxims/outside", sources=["../outside.py#retry", "link.py"])
    before = project.snapshot()
    result = project.mem("verify", "--fix")
    assert "outside the repository" in result.out
    assert "leaves the repository" in result.out
    assert "1 fresh, 2 missing" in result.out
    assert "binary.md was not checked" in result.err
    assert project.snapshot() == before


def test_since_reports_only_what_the_branch_invalidated(project):
    cite(cited_project(project), "src/a.py#other", name="maxims/already-stale")
    project.commit(files={"src/a.py": CODE.replace("unrelated", "new")})
    project.git("switch", "-c", "topic")
    assert project.mem("verify", "--since", "main", "--strict").code == 0
    project.entry("maxims/born-stale", sources=["gone.py"])
    project.commit(files={"src/a.py": EDITED.replace("unrelated", "newer")})
    expected = {"decisions/retries": "changed", "maxims/born-stale": "missing"}
    assert states(project, "--since", "main") == expected
    assert project.mem("verify", "--since", "main", "--strict").code == 1
    assert project.mem("verify", "--since", "nowhere").code == 2


def test_a_squash_merge_keeps_anchors_fresh(project):
    project.commit()
    project.git("switch", "-c", "topic")
    cited_project(project).git("switch", "main")
    project.git("merge", "--squash", "topic")
    project.commit()
    assert states(project) == {"decisions/retries": "fresh"}


def test_a_prose_citation_is_reported_once_its_file_goes(project):
    cite(project, body="See `a.py:5`, `never/there.py` and `os.path`.")
    project.commit(files={"src/a.py": CODE})
    base = project.commit(files={"src/a.py": EDITED})
    assert states(project) == {}
    project.git("rm", "src/a.py")
    project.commit()
    assert states(project) == states(project, "--since", base) == {"decisions/retries": "missing"}
    assert states(project, "--since", "HEAD") == {}
    project.mem("verify", "--accept", "retries")
    assert "gone: [src/a.py]" in project.read(ENTRY)
    cite(project, body="We deleted `src/a.py`.", name="decisions/deletion")
    assert states(project) == {}
    project.commit()
    assert states(project) == {}


def test_fix_respells_a_prose_citation_of_a_renamed_file(project):
    cite(project, body="See `a.py::retry`.")
    project.commit(files={"src/a.py": CODE})
    project.git("mv", "src/a.py", "src/b.py")
    project.mem("verify", "--fix")
    assert "See `src/b.py::retry`." in project.read(ENTRY)


def test_annotations_point_at_the_changed_code(project):
    cited_project(project).write("src/a.py", EDITED)
    line = project.mem("verify", "--format", "github").out
    assert line.startswith("::warning file=src/a.py,line=5,")
    assert ENTRY in line
    [result] = project.mem("verify", "--format", "sarif", "--strict").json["runs"][0]["results"]
    assert (result["ruleId"], result["level"]) == ("source-changed", "error")


def test_the_brief_for_a_pull_request(project):
    cite(cited_project(project), "src/a.py#other", name="maxims/nearby")
    for name in ("maxims/deleted", "maxims/archived", "maxims/idle", "short-term/maxims/promoted"):
        project.entry(name)
    base = project.commit()
    assert "No entry was" in project.mem("verify", "--since", base, "--format", "markdown").out
    project.git("rm", ".pensieve/maxims/deleted.md")
    project.git("mv", ".pensieve/short-term/maxims/promoted.md", ".pensieve/maxims")
    project.entry("maxims/archived", status="archived")
    project.entry("knowledge/new/content", "Quite unlike the rest. " * 20, title="<b> [a](b) @all")
    project.commit(files={"src/a.py": EDITED})
    os.utime(project.root / ".pensieve/maxims/idle.md", (0, 0))
    text = project.mem("verify", "--since", base, "--format", "markdown").out
    assert [row for row in text.split("\n") if row.startswith(("- ", "**"))] == [
        "**May no longer be true**",
        "- [Retries](./.pensieve/decisions/retries.md): `src/a.py#retry` changed.",
        "**Applies here**",
        "- [Nearby](./.pensieve/maxims/nearby.md) (`src/a.py`).",
        "**Changes to the memory**",
        "- Retired the maxim [Archived](./.pensieve/maxims/archived.md) (archived).",
        "- Retired the maxim Deleted (deleted).",
        "- Added the knowledge [\\<b\\> \\[a\\](b) @\u200ball]"
        "(./.pensieve/knowledge/new/content.md).",
        "- Edited the unreviewed draft [Promoted](./.pensieve/maxims/promoted.md) (promoted).",
    ]


@pytest.mark.parametrize("format", ["text", "json", "markdown"])
def test_before_the_first_commit(project, format):
    cite(project, project.write("a.py", CODE) + "#retry", body="See `b.py`.")
    project.write("a.py", OTHER)
    assert "missing" in project.mem("verify", "--format", format).out


def test_branches_that_accept_different_sources_on_different_days_merge(project, monkeypatch):
    project.commit(files={"a.py": CODE, "b.py": CODE})
    cite(project, "a.py#retry", "b.py#retry")
    project.commit()
    for day, (branch, path) in enumerate([("one", "a.py"), ("two", "b.py")], 1):
        today = type("date", (), {"today": lambda day=day: date(2026, 3, day)})
        monkeypatch.setattr("gitmem.actions.verify.date", today)
        project.git("checkout", "--quiet", "-b", branch, "main")
        project.write(path, EDITED)
        project.mem("verify", "--accept", "retries")
        project.commit()
    project.git("merge", "--no-edit", "one")
    assert project.mem("verify", "--strict").out == "2 sources: 2 fresh\n"


def test_sources_on_one_line_are_read_and_spread_out_when_rewritten(project):
    project.write("a.py", CODE)
    old = [anchors.resolve(project.repo, place).item for place in ("a.py#retry", "a.py#other")]
    text = project.read(project.entry("decisions/retries", sources=["x"]))
    project.write(ENTRY, text.replace("[x]", f"[{', '.join(old)}]  # Ours").replace("\n", "\r\n"))
    assert project.mem("verify", "--strict").out == "2 sources: 2 fresh\n"
    project.write("a.py", EDITED)
    project.mem("verify", "--accept", "retries")
    new = anchors.resolve(project.repo, "a.py#retry").item
    spread = f'sources:  # Ours\r\n  - {new}\r\n  - ""\r\n  - {old[1]}\r\n---'
    assert spread in project.read(ENTRY)
