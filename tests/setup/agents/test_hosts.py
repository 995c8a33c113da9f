"""What every host's install has in common, and each one's documented shape."""

import json
import os
import re
import shutil
import tomllib

import pytest

from gitmem.agents.hosts import NAMES
from gitmem.setup.agents import reach
from gitmem.text import jsonc
from tests.support.agent import WHY_RETRY, add_decisions
from tests.support.mcp import Client

LINE = 'PATH="$HOME/.local/share/gitmem/bin:$PATH" '
SERVER = {"command": "sh", "args": ["-c", f"{LINE}exec git-mem mcp"]}
JSON = '{\n\t"theme": "café",\n\t"%s": {\n\t\t"theirs": {"command": "x"}\n\t}\n}\n'
WITH_COMMENTS = '// mine\n{\n  "%s": {\n    /* why */ "theirs": {"command": "x"} // note\n  }\n}\n'
TOML = '# mine\nmodel = "x"\n\n[mcp_servers.theirs] # note\ncommand = "x"\n'
# Each host's list of servers, as a user may have it, and the keys that lead to the list.
SERVERS = {
    "claude": (".claude.json", JSON % "mcpServers", ["mcpServers"]),
    "codex": (".codex/config.toml", TOML, ["mcp_servers"]),
    "gemini": (".gemini/settings.json", WITH_COMMENTS % "mcpServers", ["mcpServers"]),
    "copilot": (".copilot/mcp-config.json", WITH_COMMENTS % "mcpServers", ["mcpServers"]),
    "opencode": (".config/opencode/opencode.jsonc", WITH_COMMENTS % "mcp", ["mcp"]),
    "cursor": (".cursor/mcp.json", JSON % "mcpServers", ["mcpServers"]),
    "zcode": (".zcode/cli/config.json", '{"mcp": {"servers": {"theirs": {}}}}', ["mcp", "servers"]),
}


def files_in(folder):
    """Without gitmem's own settings, which an uninstall keeps."""
    found = (p for p in folder.rglob("*") if p.is_file() and not p.match("gitmem/config.toml"))
    return {str(p.relative_to(folder)): p.read_bytes() for p in found if ".local" not in p.parts}


def servers(home, host):
    path, _, keys = SERVERS[host]
    value = (tomllib if host == "codex" else jsonc).loads((home / path).read_text())
    for key in keys:
        value = value[key]
    return value


def problems(project):
    found = reach.survey(project.repo, project.config)
    return {
        (r.host.name, way.kind): way.problem for r in found for way in r.integrations if way.problem
    }


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_server_joins_the_users_own_and_leaves_without_a_trace(project, home, newline):
    for path, text, _ in SERVERS.values():
        project.write(home / path, text.replace("\n", newline).encode())
    before = files_in(home)

    assert project.mem("install", *NAMES).code == 0
    once = files_in(home)
    for host, (path, text, _) in SERVERS.items():
        assert list(servers(home, host)) == ["theirs", "gitmem"]
        assert all(word in (home / path).read_text() for word in text.replace("}", "").split())
    project.mem("install", *NAMES)
    assert files_in(home) == once

    assert project.mem("uninstall", *NAMES).code == 0
    assert files_in(home) == before


def test_a_project_gets_files_that_suit_any_machine_and_loses_them_all(project, home):
    assert project.mem("install", *NAMES, "--project").code == 0
    written = project.snapshot()
    assert {".mcp.json", "opencode.json", ".github/hooks/gitmem.json"} <= written.keys()
    assert not any(os.fsencode(home.parent) in content for content in written.values())
    # A teammate has nothing that our install saved.
    shutil.rmtree(home / ".local")
    project.mem("uninstall", *NAMES, "--project")
    assert os.listdir(project.root) == [".git"]


@pytest.mark.parametrize("host", NAMES)
def test_a_list_of_servers_that_does_not_parse_stops_everything(project, home, host):
    path, text, _ = SERVERS[host]
    project.write(home / path, text + "}")
    before = files_in(home)
    result = project.mem("install", *NAMES)
    assert (result.code, path in result.err, "line " in result.err) == (2, True, True)
    assert files_in(home) == before


@pytest.mark.parametrize(
    ("host", "text", "code"),
    [
        ("claude", "// why\n{}", 2),
        ("gemini", '{"a": 1,}', 2),
        ("opencode", '{"a": 1,}', 0),
        ("opencode", "{,}", 2),
        ("opencode", "{} /* open", 2),
        ("opencode", '{"mcp": []}', 2),
        ("codex", "mcp_servers = 1", 2),
        ("codex", 'mcp_servers = { theirs = { command = "x" } }', 0),
        ("codex", 'mcp_servers.theirs.command = "x"\nn = nan\n[tui]\nx = 1', 0),
    ],
)
def test_a_file_is_taken_if_its_host_would_take_it(project, home, host, text, code):
    project.write(home / SERVERS[host][0], text)
    assert project.mem("install", host).code == code
    assert code or "gitmem" in servers(home, host)
    assert project.mem("uninstall", host).code == code
    assert (home / SERVERS[host][0]).read_text().split() == text.split()


def test_what_the_user_wrote_around_our_table_stays(project, home):
    project.mem("install", "codex")
    config = home / ".codex/config.toml"
    tuned = '[mcp_servers.gitmem.env]\nA = "b"\n\n# My colours\n[tui]\ntheme = "dark"\n'
    config.write_text(config.read_text() + tuned)
    assert "Found our MCP server already" in project.mem("install", "codex").out
    project.mem("uninstall", "codex")
    assert config.read_text().strip() == '# My colours\n[tui]\ntheme = "dark"'


def test_codex_passes_the_server_the_variables_that_hooks_get(project, home):
    project.mem("install", "codex")
    config = home / ".codex/config.toml"
    earlier = re.sub(r"(?s)env_vars = \[.*?\]\n", "tool_timeout_sec = 9\n", config.read_text())
    config.write_text(earlier)
    assert "env_vars" not in servers(home, "codex")["gitmem"]

    project.mem("install", "codex")

    server = servers(home, "codex")["gitmem"]
    assert {"XDG_CONFIG_HOME", "HINDSIGHT_API_URL"} <= set(server["env_vars"])
    assert server["tool_timeout_sec"] == 9


def test_a_server_of_the_users_own_by_our_name_is_left(project, home):
    own = '{"mcpServers": {"gitmem": {"command": "/opt/git-mem", "args": ["mcp"]}}}'
    project.write(home / ".claude.json", own)
    assert "Kept your own gitmem server" in project.mem("install", "claude").out
    project.mem("uninstall", "claude")
    assert (home / ".claude.json").read_text() == own


def test_claude_and_copilot_share_a_projects_server_until_both_are_gone(project):
    project.mem("install", "claude", "copilot", "--project")
    assert "for Copilot CLI" in project.mem("uninstall", "claude", "--project").out
    assert json.loads(project.read(".mcp.json")) == {"mcpServers": {"gitmem": SERVER}}
    project.mem("uninstall", "copilot", "--project")
    assert os.listdir(project.root) == [".git"]


def test_copilots_own_list_is_not_hidden_behind_a_new_one(project):
    project.write(".github/mcp.json", JSON % "mcpServers")
    project.mem("install", "copilot", "--project")
    assert "gitmem" in project.read(".github/mcp.json")
    assert not (project.root / ".mcp.json").exists()


@pytest.mark.parametrize(
    ("host", "variable", "paths"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", {".claude.json", "settings.json"}),
        ("gemini", "GEMINI_CLI_HOME", {".gemini/settings.json"}),
        ("copilot", "COPILOT_HOME", {"mcp-config.json", "hooks/gitmem.json"}),
        ("opencode", "XDG_CONFIG_HOME", {"opencode/opencode.json", "opencode/plugins/gitmem.js"}),
    ],
)
def test_a_moved_folder_is_followed(project, home, tmp_path, host, variable, paths):
    project.run("git-mem", "install", host, env={variable: str(tmp_path / "moved")})
    assert paths <= files_in(tmp_path / "moved").keys()
    assert list(files_in(home)) == [".gitconfig"]


def test_zcodes_server_has_its_documented_shape(project, home):
    project.mem("install", "zcode")
    assert servers(home, "zcode") == {"gitmem": {"type": "stdio", **SERVER}}


def test_cursors_files_have_their_documented_shape_and_serve_its_workspace(project, home):
    theirs = {"command": "./hooks/audit.sh"}
    project.write(home / ".cursor/hooks.json", json.dumps({"hooks": {"postToolUse": [theirs]}}))
    add_decisions(project)
    project.mem("install", "cursor")

    config = json.loads((home / ".cursor/hooks.json").read_text())
    ours = {"command": f"{LINE}git-mem hook cursor postToolUse || true", "timeout": 10}
    assert config["version"] == 1
    assert config["hooks"].pop("postToolUse") == [
        theirs,
        ours | {"matcher": "Shell|Read|Write|Delete"},
    ]
    events = {
        "sessionStart",
        "beforeSubmitPrompt",
        "preCompact",
        "afterAgentResponse",
        "stop",
        "sessionEnd",
    }
    assert config["hooks"].keys() == events
    server = servers(home, "cursor")["gitmem"]
    args = [each.replace("${workspaceFolder}", str(project.root)) for each in server["args"]]
    with Client(home, server["command"], *args) as client:
        assert (server["type"], WHY_RETRY in client.call("recall", query="retry")) == (
            "stdio",
            True,
        )


def test_doctor_hears_why_memory_would_not_reach_a_host(project, home, monkeypatch):
    def replace(path, old, new):
        project.write(home / path, (home / path).read_text().replace(old, new, 1))

    project.mem("install", *NAMES)
    untrusted = [("codex", "hooks"), ("gemini", "hooks"), ("gemini", "MCP server")]
    assert list(problems(project)) == untrusted
    project.write(home / ".gemini/trustedFolders.json", json.dumps({"/": "TRUST_FOLDER"}))
    trust = f'[hooks.state."{home}/.codex/hooks.json:stop:0:0"]\ntrusted_hash = "sha256:0"\n'
    replace(".codex/config.toml", "", trust)
    replace(".zcode/cli/config.json", '"enabled": true', '"enabled": false')
    replace(".cursor/hooks.json", "{", "{{")
    replace(".gemini/settings.json", "{", '{"hooksConfig": {"disabled": ["gitmem"]},')
    replace(".config/opencode/opencode.json", '"type"', '"enabled": false, "type"')
    project.write(home / ".copilot/settings.json", '{"disabledMcpServers": ["gitmem"]}')
    project.write(".claude/settings.local.json", '{"disableAllHooks": true}')
    wanted = {
        ("claude", "hooks"): "disableAllHooks",
        ("gemini", "hooks"): "hooksConfig.disabled",
        ("copilot", "MCP server"): "disabledMcpServers",
        ("opencode", "MCP server"): "switched off",
        ("cursor", "hooks"): "not valid",
        ("zcode", "hooks"): "switched off",
    }
    found = problems(project)
    assert found.keys() == wanted.keys()
    assert all(said in found[key] for key, said in wanted.items())

    shutil.rmtree(home / ".local/share")
    monkeypatch.setenv("PATH", os.path.dirname(shutil.which("git")))
    assert "cannot find" in problems(project)["codex", "hooks"]


def test_doctor_tries_the_server_that_hosts_would_start(project, home):
    project.mem("install", "claude")
    link = home / ".local/share/gitmem/bin/git-mem"
    link.unlink()
    project.write(link, '#!/bin/sh\n[ "$1" != mcp ] || { echo "needs the extra" >&2; exit 2; }\n')
    link.chmod(0o755)
    (home / ".gemini").mkdir()

    report = project.mem("doctor", "--format", "json").json

    assert report["checks"]["Agent hooks"] == "claude (hooks), gemini (not installed)"
    said = [each["message"] for each in report["findings"] if each["rule"].startswith("agent-")]
    assert said == [f"Claude Code's MCP server: {link} failed: needs the extra"]


def agents_row(project):
    return project.mem("doctor", "--format", "json").json["checks"]["Agent hooks"]


@pytest.fixture
def server_starts(monkeypatch):
    """Spares a test the second that the trial takes."""
    monkeypatch.setattr(reach, "_trial", lambda repo, kind: "")


def test_doctor_does_not_call_hooks_blocked_that_only_lack_an_event(project, home, server_starts):
    project.mem("install", "claude")
    (home / ".claude.json").unlink()
    settings = home / ".claude/settings.json"
    settings.write_text(settings.read_text().replace("PostToolUseFailure", "Notification"))

    assert agents_row(project) == "claude (hooks)"
    assert "Added our hooks" in project.mem("install", "claude").out
    assert (agents_row(project), problems(project)) == ("claude (hooks, MCP server)", {})


def test_doctor_sees_copilot_served_by_claudes_files_once_it_trusts_them(
    project, home, server_starts
):
    project.mem("install", "claude", "--project")
    project.write(home / ".copilot/config.json", '// Its own\n{"trustedFolders": [7, "/other"]}')
    assert agents_row(project) == "claude (hooks, MCP server), copilot (blocked)"
    project.write(
        home / ".copilot/config.json", json.dumps({"trustedFolders": [str(project.root)]})
    )
    assert agents_row(project) == "claude (hooks, MCP server), copilot (hooks, MCP server)"


def test_a_worktree_has_the_trust_that_codex_gave_the_main_checkout(project, home, tmp_path):
    project.mem("install", "codex", "--project")
    project.commit()
    linked = tmp_path / "linked"
    project.git("worktree", "add", str(linked))
    assert "codex (blocked" in project.mem("doctor", cwd=linked).out
    trust = f'[projects."{project.root}"]\ntrust_level = "trusted"\n'
    trust += f'[hooks.state."{project.root}/.codex/hooks.json:stop:0:0"]\n'
    project.write(home / ".codex/config.toml", trust)
    assert "codex (hooks, MCP server" in project.mem("doctor", cwd=linked).out


@pytest.mark.parametrize(
    ("rules", "trusted"),
    [
        ({"{root}": "TRUST_FOLDER"}, True),
        ({"{root}-beside": "TRUST_PARENT"}, True),
        ({"{root}-beside": "TRUST_FOLDER", "": "TRUST_FOLDER"}, False),
        ({"/": "TRUST_FOLDER", "{root}": "DO_NOT_TRUST"}, False),
    ],
)
def test_doctor_follows_geminis_rules_of_trust(project, home, server_starts, rules, trusted):
    project.mem("install", "gemini")
    rules = {path.format(root=project.root): level for path, level in rules.items()}
    project.write(home / ".gemini/trustedFolders.json", json.dumps(rules))
    assert (problems(project) == {}) == trusted


def test_doctor_says_which_hosts_read_the_routes(project, home):
    project.entry("maxims/small-steps")
    project.mem("sync-instructions", "--target", "agents")
    for folder in (".codex", ".gemini"):
        (home / folder).mkdir()
    assert agents_row(project) == "codex (not installed; reads AGENTS.md), gemini (not installed)"
    project.write("AGENTS.override.md", "Mine.\n")
    project.write(".gemini/settings.json", '{"context": {"fileName": ["AGENTS.md"]}}')
    assert agents_row(project) == "codex (not installed), gemini (not installed; reads AGENTS.md)"


def test_another_tools_hook_is_not_taken_for_ours(project, home):
    hook = {"type": "command", "command": "other hook claude stop"}
    (home / ".claude").mkdir(exist_ok=True)
    (home / ".claude/settings.json").write_text(
        json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}})
    )
    result = project.mem("uninstall", "claude", "--project")
    assert (result.code, "still has our hooks" in result.text) == (0, False)
