import os
import shutil

import pytest
import yaml

from gitmem.setup import init, origin
from gitmem.setup.origin import Origin
from tests.support.project import Project

CONFIG = ".pre-commit-config.yaml"
URL = "https://example.com/gitmem.git"
COMMIT = "a1" * 20


def our_source(project):
    return yaml.safe_load(project.read(CONFIG))["repos"][-1]


def test_a_new_store_has_clean_seeds_routes_and_no_maxims(project):
    project.commit()
    result = project.mem("init", "--no-hooks")
    assert "git mem self-improve --history" in result.out
    assert sorted(entry.name for entry in project.store) == sorted(init.SEEDS)
    assert (project.root / ".pensieve/maxims").is_dir()
    assert project.mem("lint", "--strict").code == 0
    assert project.read("AGENTS.md").count(".pensieve/pipelines/run-when-") == 3
    assert not (project.root / CONFIG).exists()
    assert not (project.root / ".git/hooks/pre-commit").exists()


@pytest.mark.parametrize("name", init.SEEDS)
def test_a_seed_has_front_matter_that_is_valid_yaml(name):
    matter = yaml.safe_load(init.seed_content(name).split(b"---\n")[1])
    assert matter["id"] in name


def test_generated_files_are_ignored_but_not_an_entry_called_state(project):
    project.mem("init", "--no-hooks")
    project.entry("maxims/state")
    untracked = project.git("ls-files", "--others", "--exclude-standard").split("\n")
    assert [path for path in untracked if "state" in path] == [".pensieve/maxims/state.md"]
    assert "Last Event: init" in project.read(".pensieve/state.md")


def test_a_second_run_changes_nothing(project):
    project.mem("init")
    hook = project.read(".git/hooks/pre-commit")
    before = project.snapshot()
    assert project.mem("init").text == "Nothing to change.\n"
    assert project.snapshot() == before
    assert project.read(".git/hooks/pre-commit") == hook


def test_an_edited_seed_stays_and_a_lost_one_returns(project):
    project.mem("init", "--no-hooks")
    edited, lost = map(init.seed_path, list(init.SEEDS)[:2])
    project.write(edited, project.read(edited) + "\nOur own step.\n")
    os.unlink(lost)
    assert f"Added {lost}" in project.mem("init", "--no-hooks").out
    assert project.read(edited).endswith("Our own step.\n")


def test_a_pensieve_store_is_adopted_as_it_is(project):
    project.entry("pipelines/run-when-committing", "Theirs.", tags=["pensieve"])
    project.write(".pensieve/.gitignore", "# Runtime state\r\n.state/\r\n")
    project.write(".pensieve/state.md", "# Pensieve Project State\n")
    block = "<!-- pensieve:instructions:start -->\nTheirs.\n<!-- pensieve:instructions:end -->\n"
    project.commit(files={"CLAUDE.md": block})
    assert "Adopted" in project.mem("init", "--no-hooks").out
    assert project.git("status", "--short", ".pensieve") == "M .pensieve/state.md"
    assert project.read("CLAUDE.md").startswith(block)


def test_no_seed_is_planted_where_a_legacy_store_would_clash_with_it(project):
    project.write(".claude/skills/pensieve/pipelines/review.md", "# Review\n")
    assert "git mem migrate" in project.mem("init", "--no-hooks").err
    assert len(project.store) == 0


def test_from_a_subfolder_the_paths_to_stage_work_there(project):
    project.write("src/a.py", "")
    lines = project.mem("init", "--no-hooks", cwd="src").out.split("\n")
    project.git(*next(line for line in lines if "git add" in line).split()[1:], cwd="src")
    assert "AGENTS.md" in project.git("ls-files")


@pytest.mark.parametrize(
    ("installed", "expected"),
    [
        (Origin(URL, COMMIT), (URL, COMMIT)),
        (Origin(URL, COMMIT, "main"), (URL, COMMIT)),
        (Origin(URL, COMMIT, "v1.4.0"), (URL, "v1.4.0")),
        (Origin(URL.replace("//", "//me:word@"), COMMIT), (URL, COMMIT)),
        (Origin("ssh://git@example.com/g.git", COMMIT), ("ssh://git@example.com/g.git", COMMIT)),
        (Origin("file:///home/me/gitmem", COMMIT), ("local", None)),
        (Origin("https://example.com/gitmem.whl"), ("local", None)),
        (None, ("local", None)),
    ],
)
def test_the_config_names_only_a_source_that_teammates_can_reach(
    project, monkeypatch, installed, expected
):
    monkeypatch.setattr(origin, "find", lambda: installed)
    project.git("config", "core.hooksPath", "elsewhere")
    out = project.mem("init").out
    source = our_source(project)
    assert (source["repo"], source.get("rev")) == expected
    assert ("--repo URL --rev REV" in out) == (source["repo"] == "local")


def test_pinning_later_replaces_the_local_hooks(project):
    project.mem("init")
    project.mem("init", "--repo", URL, "--rev", "v1.0")
    project.mem("init", "--rev", "v1.1")
    hooks = [{"id": "gitmem"}, {"id": "gitmem-post-commit"}]
    repos = yaml.safe_load(project.read(CONFIG))["repos"]
    assert repos == [{"repo": URL, "rev": "v1.1", "hooks": hooks}]


@pytest.mark.parametrize(
    ("args", "config", "cause"),
    [
        (["--repo", URL], "", "add --rev"),
        (["--rev", "v1.0"], "", "add --repo"),
        ([], "repos:\n\t- repo: x\n", "not valid YAML (line 2)"),
    ],
)
def test_a_refusal_comes_before_anything_is_written(project, monkeypatch, args, config, cause):
    monkeypatch.setattr(origin, "find", lambda: None)
    project.write(CONFIG, config)
    result = project.mem("init", *args)
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert cause in result.err
    assert project.snapshot() == {CONFIG: config.encode()}


def test_a_store_that_is_a_symlink_out_of_the_repository_is_refused(project, tmp_path):
    (tmp_path / "outside").mkdir()
    (project.root / ".pensieve").symlink_to(tmp_path / "outside")
    assert "outside the work tree" in project.mem("init", "--no-hooks").err
    assert not list((tmp_path / "outside").iterdir())


@pytest.mark.parametrize("command", ["init", "migrate", "doctor"])
def test_a_store_that_a_sparse_checkout_hides_is_not_seeded_anew(project, command):
    project.mem("init", "--no-hooks")
    project.commit()
    project.git("sparse-checkout", "set", "src")
    assert "git sparse-checkout add .pensieve" in project.mem(command).text
    assert not (project.root / ".pensieve/pipelines").exists()


def test_files_that_git_ignores_are_not_offered_for_staging(project):
    project.write(".gitignore", "CLAUDE.md\n.pensieve/\n")
    result = project.mem("init", "--no-hooks")
    assert "git add AGENTS.md\n" in result.out
    assert "stays on this machine" in result.err


def test_outside_a_repository_it_says_so(home):
    assert "not inside a git work tree" in Project(home).mem("init").err


def test_a_teammate_without_gitmem_is_warned_and_ci_fails(project, tmp_path):
    project.mem("init")
    project.git("add", "--all")
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in ("git", "sh", "bash", "dirname", "pre-commit"):
        (tools / name).symlink_to(shutil.which(name))
    without = {"PATH": str(tools)}
    assert project.run("git", "commit", "-m", "First", env={**without, "CI": "true"}).code == 1
    committed = project.run("git", "commit", "-m", "First", env=without)
    assert (committed.code, committed.text.count("warning: git-mem is not on PATH")) == (0, 1)
    assert "Failed" not in committed.text
    assert project.run("pre-commit", "run", "--all-files", env=without).code == 1


def test_written_rules_are_adopted_and_reviewed_before_the_first_commit(project):
    project.commit(files={"AGENTS.md": "Never call `print` in the workers.\n"})
    steps = project.mem("init", "--no-hooks").out.partition("Next:\n")[2].splitlines()
    commands = [step.partition("#")[0].strip() for step in steps]
    assert commands[:2] == ["git mem adopt --with claude", "git mem refine --short-term"]
    assert commands[2].startswith("git add ")


def test_our_own_routes_are_no_rules_to_adopt(project):
    out = project.mem("init", "--no-hooks").out
    assert "AGENTS.md" in out
    assert "git mem adopt" not in out


@pytest.mark.parametrize(("stage", "is_started"), [("pre-commit", True), ("pre-push", False)])
def test_it_says_when_the_teams_other_hooks_start_to_run(project, stage, is_started):
    hook = {"id": "tidy", "name": "tidy", "entry": "true", "language": "system", "stages": [stage]}
    project.write(CONFIG, yaml.safe_dump({"repos": [{"repo": "local", "hooks": [hook]}]}))
    lines = project.mem("init").out.splitlines()
    note = f"; the other hooks in {CONFIG} now run at every commit too" if is_started else ""
    assert f"Installed the pre-commit hook{note}" in lines
    assert "Installed the post-commit hook" in lines
