import pytest

CODE = (
    "import arrow\n\ndef send_mail():\n    return arrow.utcnow()\n\ndef keep_going():\n    pass\n"
)
GUIDE = """\
Call `mail.send_mail()`, then `keep_going`, as in `my_example()`. Never use `utcnow`.
Run `make lint-all` and `npm run bundle`, after `npm install`.
"""
SCRIPTS = '{"scripts": {"bundle": "x", "install": "y"}}\n'


def dead(project, command="verify", *arguments):
    found = project.mem(command, *arguments, "--format", "json").json["dead_names"]
    return [(each["path"], each["line"], each["name"], each["commit"]) for each in found]


@pytest.fixture
def team(project):
    project.entry("maxims/small-steps", "Ship one change at a time.")
    files = {"mail.py": CODE, "Makefile": "lint-all:\n\ttrue\n", "package.json": SCRIPTS}
    project.commit("Start", {**files, "AGENTS.md": GUIDE})
    return project


def test_only_what_the_project_had_and_lost_is_dead(team):
    assert dead(team) == []
    rewritten = {"mail.py": "def keep_going():\n    pass\n", "CHANGELOG.md": "No send_mail.\n"}
    first = team.commit("Drop mail", rewritten)
    second = team.commit("Drop scripts", {"Makefile": "lint:\n\ttrue\n", "package.json": "{}\n"})
    team.commit("Tell of it", {"AGENTS.md": f"{GUIDE}\n`send_mail` is no more.\n"})
    scripts = [("AGENTS.md", 2, "lint-all", second), ("AGENTS.md", 2, "bundle", second)]
    assert dead(team) == dead(team, "adopt") == [("AGENTS.md", 1, "send_mail", first), *scripts]
    assert dead(team, "verify", "--since", first) == scripts


def test_a_name_that_moved_dies_with_its_last_file(team):
    team.commit("Copy", {"post.py": CODE})
    team.commit("Move", {"mail.py": "pass\n"})
    assert dead(team) == []
    team.write("post.py", "keep_going = None\n")
    assert dead(team) == [("AGENTS.md", 1, "send_mail", None)]
    commit = team.commit("Drop")
    assert dead(team) == [("AGENTS.md", 1, "send_mail", commit)]


def test_a_name_that_a_guide_defines_in_its_example_is_its_own(team):
    team.commit(
        "Teach", {"AGENTS.md": "Write `send_mail` so:\n\n```py\ndef send_mail(): ...\n```\n"}
    )
    team.commit("Drop", {"mail.py": "pass\n"})
    assert dead(team) == []


def test_an_entrys_dead_name_can_be_accepted(team):
    team.entry("maxims/mail", "Only `send_mail` may send.")
    team.commit("Note", {"AGENTS.md": "Be kind.\n"})
    team.commit("Drop", {"mail.py": "pass\n"})
    assert [name for _, _, name, _ in dead(team)] == ["send_mail"]
    assert "dead-name" in team.mem("verify", "--format", "github").out
    team.mem("verify", "--accept", "maxims/mail")
    assert dead(team) == []


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none", "--filter=tree:0"])
def test_a_clone_that_lacks_history_says_so(team, tmp_path, option):
    team.commit("Drop", {"mail.py": "pass\n"})
    team.git("config", "uploadpack.allowFilter", "true")
    team.git("clone", "--quiet", option, team.root.as_uri(), tmp_path / "clone")
    result = team.mem("adopt", cwd=tmp_path / "clone")
    assert (result.code, "dead names may be missed" in result.err) == (0, True)


def test_a_path_is_dead_in_each_spelling_if_it_existed_when_its_line_was_written(project):
    guide = "See `lib/old/`, `old/a.py` and `out.txt`.\nAlso `../lib/b.py`, `later.py`, `ab.py`.\n"
    project.entry("maxims/small-steps", "Keep `lib/old/` small.")
    files = dict.fromkeys(["lib/old/a.py", "lib/b.py", "out.txt", "ab.py"], "")
    project.commit("Start", {**files, "app/AGENTS.md": guide})
    project.commit("Add", {"later.py": "pass\n"})
    project.git("rm", "-r", "lib", "later.py", "out.txt")
    commit = project.commit("Drop", {".gitignore": "out.txt\n"})
    assert dead(project) == [
        ("app/AGENTS.md", 1, "lib/old/", commit),
        ("app/AGENTS.md", 1, "old/a.py", commit),
        ("app/AGENTS.md", 2, "../lib/b.py", commit),
        (".pensieve/maxims/small-steps.md", 13, "lib/old/", commit),
    ]
    assert project.mem("verify", "--strict").code == 0
    project.mem("verify", "--accept", "small-steps")
    assert len(dead(project)) == 3
