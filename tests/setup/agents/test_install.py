import json
import os
import subprocess
import tomllib

import pytest

from gitmem.markdown import frontmatter
from gitmem.setup.agents import reach
from tests.conftest import CHECKOUT
from tests.support.agent import Agent, add_decisions
from tests.support.http import reply, serve

CONFIGS = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "zcode": ".zcode/cli/config.json",
}
THEIRS = '"Stop": [{"hooks": [{"type":"command", "command":"say gitmem hook done"}]}]'
SYSTEM_PATH = {"PATH": "/usr/bin:/bin"}
every_host = pytest.mark.parametrize("host", CONFIGS)


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def with_their_hook(host):
    hooks = f'"enabled": false, "events": {{{THEIRS}}}' if host == "zcode" else THEIRS
    return f'{{\r\n\t"model": "caf\\u00e9",  "n": 1.50,\r\n\t"hooks": {{{hooks}}}\r\n}}\r\n'


def handler(home, host, event):
    hooks = json.loads((home / CONFIGS[host]).read_text())["hooks"]
    return hooks.get("events", hooks)[event][-1]["hooks"][0]


def argv(handler):
    if "args" in handler:
        return [handler["command"], *handler["args"]]
    return ["sh", "-c", handler["command"]]


@every_host
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_install_twice_then_uninstall_leaves_the_same_bytes(project, home, host, encoding):
    original = with_their_hook(host).encode(encoding)
    config = put(home / CONFIGS[host], original)
    config.chmod(0o640)

    assert project.mem("install", host).code == 0
    once = config.read_bytes()
    assert '"model": "caf\\u00e9",  "n": 1.50,' in once.decode(encoding)
    assert THEIRS[:-1] in once.decode(encoding)
    assert "already" in project.mem("install", host).out
    assert config.read_bytes() == once
    assert [each.host.name for each in reach.survey(project.repo, project.config)] == [host]

    assert project.mem("uninstall", host).code == 0
    assert config.read_bytes() == original
    assert config.stat().st_mode & 0o777 == 0o640
    assert [path for path in (home / f".{host}").rglob("*") if path.is_file()] == [config]


@every_host
def test_a_hook_added_later_outlives_ours(project, home, host):
    project.mem("install", host)
    config = home / CONFIGS[host]
    value = json.loads(config.read_text())
    mine = {"type": "command", "command": "notify-send done"}
    value["hooks"].get("events", value["hooks"])["Stop"][0]["hooks"].append(mine)
    config.write_text(json.dumps(value))

    project.mem("uninstall", host)

    events = {"Stop": [{"hooks": [mine]}]}
    zcode = {"enabled": True, "maxOutputBytes": 32768, "events": events}
    assert json.loads(config.read_text()) == {"hooks": zcode if host == "zcode" else events}


@pytest.mark.parametrize("command", ["install", "uninstall"])
@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{\n  "model": "x",\n}\n', "line 2, column 15: a trailing comma"),
        ("[]", "not a JSON object"),
        ('{"hooks": []}', "hooks is not an object"),
        ('{"hooks": {"Stop": {}}}', "Stop is not a list"),
    ],
)
def test_a_config_that_cannot_be_merged_stops_everything(project, home, command, text, said):
    config = put(home / CONFIGS["codex"], text)
    result = project.mem(command, "claude", "codex")
    assert (result.code, config.read_text()) == (2, text)
    assert said in result.err
    assert not (home / ".claude").exists()


def test_a_symlinked_config_stays_a_symlink(project, home):
    real = put(home / "dotfiles/settings.json", '{"model": "x"}')
    (home / ".claude").mkdir()
    (home / CONFIGS["claude"]).symlink_to(real)
    project.mem("install", "claude")
    assert (home / CONFIGS["claude"]).is_symlink()
    assert "git-mem hook claude Stop" in real.read_text()


def test_a_moved_config_folder_is_followed(project, home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "elsewhere"))
    assert "trust the hooks with /hooks" in project.mem("install", "codex").out
    assert (home / "elsewhere/hooks.json").exists()
    assert not (home / ".codex").exists()


@every_host
def test_a_project_config_names_no_path_of_this_machine(project, home, host):
    assert project.mem("install", host, "--project").code == 0
    written = project.snapshot()
    assert len(written) == (3 if host == "zcode" else 4)
    for content in written.values():
        assert not any(os.fsencode(path) in content for path in (home, project.root, CHECKOUT))
    assert not (home / f".{host}").exists()
    assert "uninstall with --project" in project.mem("uninstall", host).out
    project.mem("uninstall", host, "--project")
    assert os.listdir(project.root) == [".git"]


def test_a_project_folder_that_leads_outside_is_refused(project, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (project.root / ".claude").mkdir()
    (project.root / ".claude/skills").symlink_to(outside)
    assert project.mem("install", "claude", "--project").code == 2
    assert os.listdir(outside) == []
    assert os.listdir(project.root / ".claude") == ["skills"]


def test_zcode_gets_its_switches_and_timeouts(project, home):
    put(home / CONFIGS["zcode"], with_their_hook("zcode"))
    assert "also lets your other hooks run" in project.mem("install", "zcode").out
    hooks = json.loads((home / CONFIGS["zcode"]).read_text())["hooks"]
    assert (hooks["enabled"], hooks["maxOutputBytes"]) == (True, 32768)
    events = ("SessionStart", "UserPromptSubmit", "Stop")
    assert [handler(home, "zcode", on)["timeoutMs"] for on in events] == [5000, 12000, 15000]
    assert "SubagentStart" not in hooks["events"]


@every_host
def test_the_hook_line_finds_gitmem_and_survives_its_loss(project, home, host):
    add_decisions(project)
    project.mem("install", host)
    command = argv(handler(home, host, "PostToolUse"))
    stdin = Agent(project.root).payload("PostToolUse", tool_input={"file_path": "src/retry.py"})
    assert "charged a customer twice" in project.run(*command, stdin=stdin, env=SYSTEM_PATH).out

    link = home / ".local/share/gitmem/bin/git-mem"
    link.unlink()
    link.symlink_to(home / "moved-away")
    assert project.run(*command, stdin=stdin, env=SYSTEM_PATH)[:2] == (0, "")

    put(home / "moved-away", "#!/bin/sh\nexit 2\n").chmod(0o755)
    assert project.run(*command, stdin=stdin, env=SYSTEM_PATH)[:2] == (0, "")


def test_an_edited_skill_is_neither_replaced_nor_removed(project, home):
    project.mem("install", "claude")
    skill = home / ".claude/skills/gitmem/SKILL.md"
    edited = skill.read_text().replace("# Project memory", "# Our memory")
    skill.write_text(edited)
    for command in ("install", "uninstall"):
        assert (
            "Kept your own ~/.claude/skills/gitmem/SKILL.md" in project.mem(command, "claude").out
        )
        assert skill.read_text() == edited


def test_each_host_can_parse_its_subagent(project, home):
    project.mem("install", "claude", "codex")
    toml = tomllib.loads((home / ".codex/agents/gitmem-recall.toml").read_text())
    matter = frontmatter.parse((home / ".claude/agents/gitmem-recall.md").read_text()).fields
    assert (toml["name"], toml["description"]) == (matter["name"], matter["description"])
    assert "5 entry reads, 2 searches and 10 tool calls" in toml["developer_instructions"]


def test_a_server_turns_retaining_on_for_that_host_only(project, home):
    with serve(lambda _: reply(200, {"banks": []})) as server:
        said = project.mem(
            "install", "claude", "--api-url", server.url, "--api-token", "-", stdin="k\n"
        )
    assert "Conversations are sent to Hindsight" in said.out
    assert server.url in said.out
    assert "their commits too" in said.out
    assert server.requests[0].headers["Authorization"] == "Bearer k"
    assert (home / ".config/gitmem/config.toml").stat().st_mode & 0o777 == 0o600
    assert "Conversations are not sent to Hindsight" in project.mem("install", "codex").out
    project.mem("uninstall", "claude")
    assert "Conversations are sent to Hindsight" in project.mem("install", "claude").out
    assert "not sent to Hindsight" in project.mem("install", "claude", "--no-retain").out
    assert project.config["hindsight.api_url"] == server.url


def test_a_server_that_refuses_us_installs_nothing(project, home):
    with serve(lambda _: reply(401, {"detail": "no"})) as server:
        assert project.mem("install", "claude", "--api-url", server.url).code == 2
    assert os.listdir(home) == [".gitconfig"]


def test_uninstall_git_with_nothing_installed_says_so(project):
    assert project.mem("uninstall", "git")[:2] == (0, "Git:\n  None of our hooks is installed\n")


def test_the_variables_replace_no_saved_server_and_lend_it_no_key(project, home):
    with serve(lambda _: reply(200, {"banks": []})) as chosen, serve(None) as other:
        variables = {"HINDSIGHT_API_URL": other.url, "HINDSIGHT_API_TOKEN": "the-others-key"}
        project.run("git-mem", "install", "claude", "--api-url", chosen.url, env=variables)
        project.run("git-mem", "install", "codex", env=variables)
    saved = project.config.hindsight
    assert (saved.api_url, saved.api_token) == (chosen.url, "")
    assert ("Authorization" in chosen.requests[0].headers, other.requests) == (False, [])


def test_installing_again_keeps_a_matcher_that_the_user_changed(project, home):
    project.mem("install", "claude")
    config = home / CONFIGS["claude"]
    config.write_text(config.read_text().replace("Bash|Read|Edit|Write|MultiEdit|", "Edit|"))
    project.mem("install", "claude")
    [group] = json.loads(config.read_text())["hooks"]["PostToolUse"]
    assert group["matcher"] == "Edit|NotebookEdit"


def test_installs_at_the_same_time_keep_each_others_settings(project, home):
    hosts = ["claude", "codex", "gemini", "zcode"]
    command = ["git-mem", "install", "--retain"]
    running = [subprocess.Popen([*command, host], stdout=subprocess.DEVNULL) for host in hosts]
    assert [each.wait() for each in running] == [0] * len(hosts)
    assert list(project.config.agents.retain_hosts) == hosts
