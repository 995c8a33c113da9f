import pytest

from gitmem import cli
from gitmem.cli import output


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_every_command_has_help(project, command):
    result = project.mem(command, "-h")
    assert (result.code, result.out.split()[:4]) == (0, ["usage:", "git", "mem", command])


def test_git_finds_the_command(project):
    assert "self-improve" in project.git("mem", "-h")


def test_a_slip_in_a_command_gets_a_guess(project):
    result = project.mem("lnit")
    assert result.code == 2
    assert "is not a git mem command" in result.err
    assert "did you mean refine?" in project.mem("refin").err


@pytest.mark.parametrize("command", ["lint", "list", "status", "graph", "verify", "refine"])
def test_bad_places_get_one_line_with_the_next_step(project, command):
    no_store, no_repository = project.mem(command), project.mem(command, cwd="..")
    assert (no_store.code, no_repository.code) == (2, 2)
    assert no_store.err.endswith("run `git mem init`\n")
    assert no_repository.err.startswith("gitmem: error: not inside a git work tree")
    assert no_store.err.count("\n") == no_repository.err.count("\n") == 1


def test_a_bug_is_one_line_and_exit_3(project, monkeypatch, capsys):
    project.entry("maxims/a")
    monkeypatch.setattr(output, "one_line", lambda text: text if "bug" in text else 1 / 0)
    assert cli.main(["list"]) == 3
    assert capsys.readouterr().err.count("\n") == 1


def test_a_terminal_that_is_not_utf_8_gets_escapes(project):
    project.entry("maxims/缓存", title="缓存")
    env = {"PYTHONIOENCODING": "ascii"}
    assert project.run("git", "mem", "list", env=env).code == 0
    listed = project.run("git", "mem", "list", "--format", "json", env=env).json
    assert listed["entries"][0]["title"] == "缓存"


def test_links_to_names_outside_ascii_resolve_in_any_locale(project):
    project.entry("maxims/缓存", "[[缓存]]", id="cache")
    env = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert project.run("git", "mem", "lint", env=env).code == 0


def test_a_closed_pipe_is_quiet(project):
    project.entry("maxims/a", "word\n" * 100_000)
    assert project.run("sh", "-c", "git mem show a | head -1").err == ""


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("refine --undo a", "--undo does not go with ENTRY"),
        ("refine --undo --compress", "--undo does not go with --compress"),
        ("refine --apply x --with claude", "--apply does not go with --with"),
        ("self-improve HEAD --pull 3", "REV does not go with --pull"),
        ("self-improve --transcript x --pull 3", "--transcript does not go with --pull"),
        ("self-improve --apply x", "give --history with it"),
        ("check --stdin-filename a --replay 3", "--stdin-filename does not go with --replay"),
        ("lint --root . --since HEAD", "--since does not go with --root"),
        ("graph --depth 0", "give --focus with it"),
        ("pr --number 3", "give --post with it"),
        ("install claude --api-token x", "give --api-url or --daemon with it"),
        ("why a --limit -1", "give 0 or more"),
    ],
)
def test_flags_that_do_not_fit_are_refused_before_anything_is_done(project, words, said):
    result = project.mem(*words.split())
    assert (result.code, said in result.err, project.snapshot()) == (2, True, {})


@pytest.mark.parametrize("command", ["list", "recall pelican", "pack list", "conversations list"])
def test_advice_for_a_person_does_not_come_with_json(project, command):
    project.mem("init", "--no-hooks")
    words = [*command.split(), *["--due"] * (command == "list")]
    as_text, as_json = project.mem(*words), project.mem(*words, "--format=json")
    assert (as_text.out, as_text.err.count("\n")) == ("", 1)
    assert (bool(as_json.json), as_json.err) == (True, "")
