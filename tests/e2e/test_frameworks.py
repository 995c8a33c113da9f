"""The commit loop through the real pre-commit and prek."""

import pytest

from gitmem.store.layout import GRAPH_FILE
from tests.support.hooked import DECISION, Hooked

LINES = "".join(f"line {number}\n" for number in range(30))


@pytest.fixture(params=["pre-commit", "prek"])
def runner(request):
    return request.param


@pytest.fixture
def hooked(project, runner):
    hooked = Hooked(project.root).install(runner)
    hooked.unhooked("Start", {"app.py": LINES, "other.py": LINES})
    return hooked


@pytest.mark.parametrize("format", ["sha1", "sha256"])
def test_the_whole_loop_from_the_first_commit(tmp_path, runner, format):
    hooked = Hooked.create(tmp_path / "a project", f"--object-format={format}").install(runner)
    first = hooked.commit_all(DECISION, {"-app.py": LINES})
    assert (first.code, "gitmem: drafted" in first.text) == (0, True)
    (draft,) = hooked.drafts
    assert hooked.git("rev-parse", "HEAD").startswith(draft.field("commit"))
    assert draft.title in hooked.read(GRAPH_FILE)

    hooked.entry("pipelines/run-when-releasing", f"Based on: [[{draft.name}]]")
    refused = hooked.commit_all()
    assert refused.code == 1
    assert f"git add -- {draft.path}" in refused.text
    assert "git add -- CLAUDE.md AGENTS.md" in refused.text
    hooked.git("add", "--all")
    assert hooked.attempt().code == 0
    assert hooked.git("status", "--porcelain") == ""
    assert hooked.run(runner, "run", "--all-files").code == 0


def test_commit_all_sees_what_it_will_commit(hooked):
    path = ".pensieve/knowledge/taste-review/content.md"
    good = hooked.read(path)
    hooked.write(path, good + "[[gone]]\n")
    assert "[broken-link]" in hooked.attempt("--all").text
    assert hooked.read(path) == good + "[[gone]]\n"
    hooked.write(path, good)
    hooked.write("app.py", "x = 1\n")
    assert hooked.attempt("--all", message=DECISION).code == 0
    assert len(hooked.drafts) == 1


def test_commit_path_leaves_the_rest_of_the_index_alone(hooked):
    broken = hooked.entry("maxims/a", "[[gone]]")
    hooked.git("add", broken)
    hooked.write("app.py", "x = 1\n")
    assert hooked.attempt("--", "app.py", message=DECISION).code == 0
    assert hooked.git("diff", "--cached", "--name-only") == broken
    assert [source.partition("#")[0][:6] for source in hooked.drafts[0].sources] == ["app.py"]


def test_partial_staging_loses_no_unstaged_edit(hooked):
    pipeline = hooked.entry("pipelines/run-when-releasing", "[[taste-review]]")
    hooked.git("add", pipeline, hooked.write("app.py", "staged\n" + LINES))
    unstaged = {
        pipeline: hooked.read(pipeline) + "[[half-written\n[[gone]]\n",
        "app.py": "staged\nunstaged\n" + LINES,
        "other.py": "unstaged\n",
        # Next to the lines that the hook rewrites, which is where a roll-back is needed.
        "AGENTS.md": hooked.read("AGENTS.md") + "unstaged\n",
    }
    for path, text in unstaged.items():
        hooked.write(path, text)
    staged = hooked.staged
    refused = hooked.attempt()
    assert (refused.code, "[[gone]]" in refused.text, hooked.staged) == (1, False, staged)
    assert hooked.read("AGENTS.md").endswith("unstaged\n")

    hooked.mem("sync-instructions")
    hooked.git("add", "AGENTS.md", "CLAUDE.md")
    del unstaged["AGENTS.md"]
    assert hooked.attempt().code == 0
    assert {path: hooked.read(path) for path in unstaged} == unstaged


def test_amend_and_rebase_make_no_second_draft(hooked):
    hooked.git("branch", "base")
    hooked.commit_all(DECISION, {"app.py": "x = 1\n"})
    hooked.attempt("--amend", message=DECISION.replace("Change it", "Say it better"))
    hooked.git("checkout", "--quiet", "base")
    hooked.commit_all(files={"other.py": ""})
    before = hooked.snapshot()[hooked.drafts[0].path]
    assert "gitmem: " not in hooked.run("git", "rebase", "base", "main").text
    assert hooked.git("rev-list", "--count", "main") == "3"
    (draft,) = hooked.drafts
    assert hooked.snapshot()[draft.path] == before


def test_a_linked_worktree_gets_its_own_draft(hooked, tmp_path):
    hooked.git("worktree", "add", "--quiet", tmp_path / "linked")
    linked = Hooked(tmp_path / "linked")
    linked.write("sub/app.py", "x = 1\n")
    linked.git("add", "--all")
    assert linked.attempt(message=DECISION, cwd="sub").code == 0
    assert (len(linked.drafts), len(hooked.drafts)) == (1, 0)


def test_with_only_the_pre_commit_stage(project, runner):
    hooked = Hooked(project.root).install(runner, stages=["pre-commit"])
    hooked.commit_all(DECISION, {"app.py": LINES})
    assert hooked.run(runner, "run", "--all-files").code == 0
    assert hooked.drafts == []
    result = hooked.commit_all(files={"app.py": LINES + "more\n"})
    assert (result.code, "gitmem: drafted" in result.text, len(hooked.drafts)) == (0, True, 1)


def test_in_ci_an_old_error_or_a_stale_file_fails(hooked, runner):
    hooked.entry("pipelines/run-when-releasing", "[[gone]]")
    hooked.unhooked()
    result = hooked.run(runner, "run", "--all-files")
    assert (result.code, "[[gone]]" in result.text, "AGENTS.md" in result.text) == (1, True, True)


def test_a_rebase_starts_no_framework_until_another_hook_needs_the_stage(hooked, runner):
    def rebase():
        return hooked.run("git", "rebase", "--force-rebase", "HEAD~").text

    hooked.mem("init")
    hooked.unhooked(files={"app.py": "x = 1\n"})
    assert "gitmem" not in rebase()
    theirs = "{id: theirs, name: theirs, entry: 'true', language: system, stages: [post-commit]}"
    config = hooked.read(".pre-commit-config.yaml") + f"      - {theirs}\n"
    hooked.unhooked(files={".pre-commit-config.yaml": config})
    hooked.unhooked(files={"app.py": "x = 2\n"})
    assert "theirs" in rebase()
    assert hooked.run(runner, "uninstall", "--hook-type=post-commit").code == 0
    assert not (hooked.root / ".git/hooks/post-commit").exists()
